//! Reads safetensors files: a length, a JSON index, and then raw little-endian values.
//!
//! The `safetensors` crate reads and checks the index. The values are streamed here, since that
//! crate wants a whole file in memory or mapped.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use safetensors::tensor::{Dtype, Metadata};

use super::error::{ImportError, Result, refuse};

/// The format's own limit.
const LONGEST_INDEX: u64 = 100_000_000;

#[derive(Clone, Copy)]
enum Float {
    F32,
    F16,
    Bf16,
}

impl Float {
    fn width(self) -> usize {
        match self {
            Float::F32 => 4,
            Float::F16 | Float::Bf16 => 2,
        }
    }

    fn decode(self, bytes: &[u8], values: &mut Vec<f32>) {
        let pairs = bytes.as_chunks().0.iter().copied();
        match self {
            Float::F32 => {
                values.extend(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes))
            }
            Float::F16 => values.extend(pairs.map(|pair| f16::from_le_bytes(pair).to_f32())),
            Float::Bf16 => values.extend(pairs.map(|pair| bf16::from_le_bytes(pair).to_f32())),
        }
    }
}

/// A tensor on disk. Its bytes lie within its file and agree with its shape.
pub(super) struct Stored {
    pub shape: Vec<usize>,
    float: Float,
    path: PathBuf,
    start: u64,
}

impl Stored {
    /// Calls `visit` with `length` values at a time, and with the bytes that they took.
    pub fn for_each_chunk(
        &self,
        length: usize,
        mut visit: impl FnMut(&[f32], u64) -> Result<()>,
    ) -> Result<()> {
        let (mut chunks, mut values) = (self.chunks(length)?, Vec::new());
        while chunks.next_into(&mut values)? {
            visit(&values, chunks.bytes.len() as u64)?;
        }
        Ok(())
    }

    /// Whether the values are the same, however they are stored.
    pub fn equals(&self, other: &Stored) -> Result<bool> {
        const LENGTH: usize = 1 << 16;
        let (mut left, mut right) = (self.chunks(LENGTH)?, other.chunks(LENGTH)?);
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        while left.next_into(&mut ours)? && right.next_into(&mut theirs)? {
            if ours != theirs {
                return Ok(false);
            }
        }
        Ok(self.shape == other.shape)
    }

    fn chunks(&self, length: usize) -> Result<Chunks<'_>> {
        let mut file = File::open(&self.path).map_err(reading(&self.path))?;
        file.seek(SeekFrom::Start(self.start)).map_err(reading(&self.path))?;
        let remaining = self.shape.iter().product();
        Ok(Chunks { stored: self, file, length, remaining, bytes: Vec::new() })
    }
}

/// A tensor that is being read, `length` values at a time.
struct Chunks<'a> {
    stored: &'a Stored,
    file: File,
    length: usize,
    remaining: usize,
    bytes: Vec<u8>,
}

impl Chunks<'_> {
    /// Replaces `values` with the next chunk, and tells whether there was one.
    fn next_into(&mut self, values: &mut Vec<f32>) -> Result<bool> {
        let Stored { float, path, .. } = self.stored;
        let count = self.length.min(self.remaining);
        self.remaining -= count;
        self.bytes.resize(count * float.width(), 0);
        self.file.read_exact(&mut self.bytes).map_err(reading(path))?;
        values.clear();
        float.decode(&self.bytes, values);
        Ok(count > 0)
    }
}

/// The tensors of all the files, by name.
pub(super) fn index(paths: &[impl AsRef<Path>]) -> Result<BTreeMap<String, Stored>> {
    let mut tensors = BTreeMap::new();
    for path in paths {
        for (name, stored) in read_index(path.as_ref())? {
            if tensors.insert(name.clone(), stored).is_some() {
                return refuse(format!("the tensor `{name}` is in two files"));
            }
        }
    }
    Ok(tensors)
}

fn reading(path: &Path) -> impl Fn(io::Error) -> ImportError {
    move |cause| ImportError::Read(path.to_owned(), cause)
}

fn read_index(path: &Path) -> Result<Vec<(String, Stored)>> {
    let damaged = || refuse(format!("{} is truncated or damaged", path.display()));
    let mut file = File::open(path).map_err(reading(path))?;
    let file_size = file.metadata().map_err(reading(path))?.len();
    let mut length = [0; 8];
    let length = file.read_exact(&mut length).map_or(u64::MAX, |()| u64::from_le_bytes(length));
    if length > LONGEST_INDEX || 8 + length > file_size {
        return damaged();
    }
    let mut index = vec![0; length as usize];
    file.read_exact(&mut index).map_err(reading(path))?;
    let Ok(index) = serde_json::from_slice::<Metadata>(&index) else { return damaged() };
    let data = 8 + length;
    if index.data_len() as u64 > file_size - data {
        return damaged();
    }
    let stored = |(name, info): (String, &safetensors::tensor::TensorInfo)| {
        let float = match info.dtype {
            Dtype::F32 => Float::F32,
            Dtype::F16 => Float::F16,
            Dtype::BF16 => Float::Bf16,
            other => return refuse(format!("`{name}` is stored as {other}, not F32, F16 or BF16")),
        };
        let start = data + info.data_offsets.0 as u64;
        Ok((name, Stored { shape: info.shape.clone(), float, path: path.to_owned(), start }))
    };
    // In order, so that a refusal always names the same tensor.
    BTreeMap::from_iter(index.tensors()).into_iter().map(stored).collect()
}
