//! The caller's array of masks, which is written in place.

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;

use crate::error::bad_value;

/// Writable, contiguous rows of `int32`.
pub struct Bitmask {
    buffer: PyBuffer<i32>,
    rows: usize,
    words: usize,
}

impl Bitmask {
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        // A torch tensor has no buffer of its own, but shares its memory with this view.
        let buffer = PyBuffer::get(array).or_else(|_| PyBuffer::get(&array.call_method0("numpy")?));
        let buffer = buffer.map_err(|_| {
            PyTypeError::new_err("a bitmask is an array or a CPU tensor of dtype int32")
        })?;
        if buffer.readonly() || !buffer.is_c_contiguous() {
            return Err(bad_value("a bitmask must be writable and contiguous"));
        }
        let (rows, words) = match *buffer.shape() {
            [words] if words > 0 => (1, words),
            [rows, words] if words > 0 => (rows, words),
            _ => return Err(bad_value("a bitmask has the shape (rows, words) or (words,)")),
        };
        Ok(Self { buffer, rows, words })
    }

    #[allow(unsafe_code, reason = "Python lends its memory only as a pointer")]
    pub fn row(&mut self, row: usize) -> PyResult<&mut [u32]> {
        if row >= self.rows {
            return Err(PyIndexError::new_err(format!(
                "there is no row {row} in a bitmask of {} rows",
                self.rows
            )));
        }
        let start = self.buffer.buf_ptr().cast::<u32>();
        // SAFETY: the buffer is writable, aligned and contiguous, holds this row, and stays in place
        // while we have it. As for any array, the caller keeps other threads off a row being written.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.add(row * self.words), self.words) })
    }
}
