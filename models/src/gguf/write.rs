//! Writes a GGUF file as a stream: the header first, then each tensor a few rows at a time.

use std::io::{self, Write};

use super::{Encoding, MAGIC, Value, code};

const VERSION: u32 = 3;
const USUAL_ALIGNMENT: u32 = 32;

/// The key of the number of bytes that each tensor's offset is a multiple of.
pub(crate) const ALIGNMENT: &str = "general.alignment";

/// A tensor's entry in the header.
#[derive(Debug, Clone)]
pub struct Tensor {
    /// As llama.cpp spells it.
    pub name: String,
    /// Outermost first, as in PyTorch.
    pub shape: Vec<usize>,
    /// How its values are stored.
    pub encoding: Encoding,
}

/// After `start`, give each tensor's rows in the header's order, with `end_tensor` after each.
pub struct Writer<W> {
    out: W,
    alignment: u64,
    written: u64,
    buffer: Vec<u8>,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn start(out: W, metadata: &[(&str, Value)], tensors: &[Tensor]) -> io::Result<Self> {
        let mut header = MAGIC.to_vec();
        header.extend(VERSION.to_le_bytes());
        put_len(&mut header, tensors.len());
        put_len(&mut header, metadata.len());
        for (key, value) in metadata {
            put_string(&mut header, key.as_bytes());
            put_value(&mut header, value)?;
        }
        let alignment = u64::from(match metadata.iter().find(|(key, _)| *key == ALIGNMENT) {
            Some(&(_, Value::U32(bytes @ 1..))) => bytes,
            _ => USUAL_ALIGNMENT,
        });
        let mut offset = 0_u64;
        for Tensor { name, shape, encoding } in tensors {
            put_string(&mut header, name.as_bytes());
            header.extend((shape.len() as u32).to_le_bytes());
            shape.iter().rev().for_each(|&extent| put_len(&mut header, extent));
            header.extend((*encoding as u32).to_le_bytes());
            header.extend(offset.to_le_bytes());
            offset += encoding.bytes(shape.iter().product()).next_multiple_of(alignment);
        }
        let mut writer = Writer { out, alignment, written: 0, buffer: header };
        writer.flush_buffer()?;
        writer.end_tensor()?;
        Ok(writer)
    }

    /// Writes whole rows of the current tensor.
    pub fn rows(&mut self, encoding: Encoding, values: &[f32]) -> io::Result<()> {
        encoding.encode(values, &mut self.buffer);
        self.flush_buffer()
    }

    /// Pads the current tensor, so that the next is aligned.
    pub fn end_tensor(&mut self) -> io::Result<()> {
        let padding = self.written.next_multiple_of(self.alignment) - self.written;
        self.buffer.resize(padding as usize, 0);
        self.flush_buffer()
    }

    fn flush_buffer(&mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }
}

fn put_value(out: &mut Vec<u8>, value: &Value) -> io::Result<()> {
    let codes: &[u32] = match value {
        Value::U32(_) => &[code::U32],
        Value::F32(_) => &[code::F32],
        Value::Bool(_) => &[code::BOOL],
        Value::String(_) => &[code::STRING],
        Value::Integers(_) => &[code::ARRAY, code::I32],
        Value::Strings(_) => &[code::ARRAY, code::STRING],
        Value::Other => return Err(io::ErrorKind::InvalidInput.into()),
    };
    out.extend(codes.iter().flat_map(|code| code.to_le_bytes()));
    match value {
        Value::U32(number) => out.extend(number.to_le_bytes()),
        Value::F32(number) => out.extend(number.to_le_bytes()),
        Value::Bool(flag) => out.push(u8::from(*flag)),
        Value::String(text) => put_string(out, text.as_bytes()),
        Value::Integers(items) => {
            put_len(out, items.len());
            out.extend(items.iter().flat_map(|item| item.to_le_bytes()));
        }
        Value::Strings(items) => {
            put_len(out, items.len());
            items.iter().for_each(|item| put_string(out, item));
        }
        Value::Other => {}
    }
    Ok(())
}

fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    put_len(out, bytes.len());
    out.extend(bytes);
}

fn put_len(out: &mut Vec<u8>, len: usize) {
    out.extend((len as u64).to_le_bytes());
}
