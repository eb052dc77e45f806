//! Reads the metadata at the start of a GGUF file.
//!
//! No count in the file is trusted: memory grows only with the bytes that are really there.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read};

use super::{MAGIC, Value, code};

/// The metadata of a GGUF file.
#[derive(Debug)]
pub struct Header {
    /// The number of tensors.
    pub tensors: u64,
    values: HashMap<String, Value>,
}

impl Header {
    /// A malformed file gives `InvalidData`, and one that ends early `UnexpectedEof`.
    pub fn read(file: impl Read) -> io::Result<Header> {
        let mut file = Reader(file);
        if file.array()? != MAGIC {
            return Err(malformed("it is not a GGUF file".to_owned()));
        }
        let version = file.u32()?;
        if !(2..=3).contains(&version) {
            return Err(malformed(format!("its GGUF version is {version}, not 2 or 3")));
        }
        let tensors = file.u64()?;
        let mut values = HashMap::new();
        for _ in 0..file.u64()? {
            let key = file.text()?;
            if key.is_empty() {
                return Err(malformed("its metadata has an empty key".to_owned()));
            }
            values.insert(key, file.value()?);
        }
        Ok(Header { tensors, values })
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(key)
    }

    /// The value of a key, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        match self.get(key)? {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// A count, or the largest of them where the file has one for each layer.
    pub fn count(&self, key: &str) -> Option<u32> {
        match self.get(key)? {
            Value::U32(count) => Some(*count),
            Value::Integers(counts) => counts.iter().map(|count| count.cast_unsigned()).max(),
            _ => None,
        }
    }
}

struct Reader<R>(R);

impl<R: Read> Reader<R> {
    fn value(&mut self) -> io::Result<Value> {
        Ok(match self.u32()? {
            code::U32 => Value::U32(self.u32()?),
            code::F32 => Value::F32(f32::from_bits(self.u32()?)),
            code::BOOL => Value::Bool(self.array::<1>()? != [0]),
            code::STRING => Value::String(self.text()?),
            code::ARRAY => match (self.u32()?, self.u64()?) {
                (code::U32 | code::I32, len) => {
                    Value::Integers(self.repeat(len, |file| file.array().map(i32::from_le_bytes))?)
                }
                (code::STRING, len) => Value::Strings(self.repeat(len, Self::string)?),
                (other, len) => self.skip(other, len)?,
            },
            other => self.skip(other, 1)?,
        })
    }

    fn skip(&mut self, code: u32, count: u64) -> io::Result<Value> {
        let width = match code {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            _ => return Err(malformed(format!("its metadata has a value of unknown type {code}"))),
        };
        self.bytes(count.saturating_mul(width)).map(|_| Value::Other)
    }

    fn repeat<T>(&mut self, len: u64, item: fn(&mut Self) -> io::Result<T>) -> io::Result<Vec<T>> {
        (0..len).map(|_| item(self)).collect()
    }

    fn text(&mut self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    fn string(&mut self) -> io::Result<Vec<u8>> {
        let len = self.u64()?;
        self.bytes(len)
    }

    fn bytes(&mut self, len: u64) -> io::Result<Vec<u8>> {
        /// Far above any real value, and small enough that a damaged length fails at once.
        const LONGEST: u64 = 64 << 20;
        if len > LONGEST {
            return Err(malformed("its metadata is damaged".to_owned()));
        }
        let mut bytes = vec![0; len as usize];
        self.0.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn u32(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> io::Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

fn malformed(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}
