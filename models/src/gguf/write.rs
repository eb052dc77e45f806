//! Writes a GGUF file as a stream: the header first, then each tensor a few rows at a time.

use std::io::{self, Write};

use half::f16;

use super::{MAGIC, Value, code};

const VERSION: u32 = 3;
const ALIGNMENT: u64 = 32;

/// How a tensor's values are stored. The discriminants are the format's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// 32-bit floats.
    F32 = 0,
    /// Blocks of 32 signed bytes that share one 16-bit scale.
    Q8 = 8,
}

impl Encoding {
    const BLOCK: usize = 32;

    /// Q8_0 for a matrix whose rows are whole blocks. The rest keep their precision.
    pub fn for_shape(shape: &[usize]) -> Encoding {
        match shape {
            [_, columns] if columns.is_multiple_of(Self::BLOCK) => Encoding::Q8,
            _ => Encoding::F32,
        }
    }

    /// Whether `value` survives: Q8_0's scale overflows long before an `f32` does.
    pub fn holds(self, value: f32) -> bool {
        match self {
            Encoding::F32 => value.is_finite(),
            Encoding::Q8 => value.abs() <= f16::MAX.to_f32_const() * 127.0,
        }
    }

    fn bytes(self, values: usize) -> u64 {
        match self {
            Encoding::F32 => values as u64 * 4,
            Encoding::Q8 => (values / Self::BLOCK * (2 + Self::BLOCK)) as u64,
        }
    }

    fn encode(self, values: &[f32], out: &mut Vec<u8>) {
        match self {
            Encoding::F32 => out.extend(values.iter().flat_map(|value| value.to_le_bytes())),
            Encoding::Q8 => {
                for block in values.chunks_exact(Self::BLOCK) {
                    let scale = block.iter().fold(0.0, |max, value| value.abs().max(max)) / 127.0;
                    let inverse = if scale == 0.0 { 0.0 } else { 1.0 / scale };
                    out.extend(f16::from_f32(scale).to_le_bytes());
                    out.extend(block.iter().map(|value| (value * inverse).round() as i8 as u8));
                }
            }
        }
    }
}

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
        let mut offset = 0_u64;
        for Tensor { name, shape, encoding } in tensors {
            put_string(&mut header, name.as_bytes());
            header.extend((shape.len() as u32).to_le_bytes());
            shape.iter().rev().for_each(|&extent| put_len(&mut header, extent));
            header.extend((*encoding as u32).to_le_bytes());
            header.extend(offset.to_le_bytes());
            offset += encoding.bytes(shape.iter().product()).next_multiple_of(ALIGNMENT);
        }
        let mut writer = Writer { out, written: 0, buffer: header };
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
        self.buffer.resize((self.written.next_multiple_of(ALIGNMENT) - self.written) as usize, 0);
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
