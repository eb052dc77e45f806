//! The GGUF file format, in safe Rust: enough to vet a file's metadata and to write a new one.

mod encoding;
mod read;
mod vet;
mod write;

pub use encoding::Encoding;
pub use read::Header;
pub use vet::{vet_tokenizer, vet_weights};
pub(crate) use write::ALIGNMENT;
pub use write::{Tensor, Writer};

const MAGIC: [u8; 4] = *b"GGUF";

/// The format's codes for the types of metadata values.
mod code {
    pub const U32: u32 = 4;
    pub const I32: u32 = 5;
    pub const F32: u32 = 6;
    pub const BOOL: u32 = 7;
    pub const STRING: u32 = 8;
    pub const ARRAY: u32 = 9;
}

/// A metadata value, of the types that molde reads or writes.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A count or a code.
    U32(u32),
    /// A real number.
    F32(f32),
    /// A flag.
    Bool(bool),
    /// A text.
    String(String),
    /// An array of integers.
    Integers(Vec<i32>),
    /// An array of strings, which need not be UTF-8.
    Strings(Vec<Vec<u8>>),
    /// Any other type; its content is skipped.
    Other,
}
