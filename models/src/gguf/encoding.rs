//! How a tensor's values are laid out, as llama.cpp reads them.

use half::{bf16, f16};

/// How a tensor's values are stored. The discriminants are the format's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// 32-bit floats.
    F32 = 0,
    /// Blocks of 32 values of four bits that share one 16-bit scale.
    Q4 = 2,
    /// Blocks of 32 signed bytes that share one 16-bit scale.
    Q8 = 8,
    /// The upper 16 bits of floats.
    Bf16 = 30,
}

impl Encoding {
    /// The values that share a scale.
    pub(crate) const BLOCK: usize = 32;

    /// Whether `value` survives: a block's scale overflows long before an `f32` does.
    pub fn holds(self, value: f32) -> bool {
        let largest = match self {
            Self::F32 => f32::MAX,
            Self::Bf16 => bf16::MAX.to_f32_const(),
            Self::Q8 => f16::MAX.to_f32_const() * 127.0,
            Self::Q4 => f16::MAX.to_f32_const() * 8.0,
        };
        value.abs() <= largest
    }

    pub(super) fn bytes(self, values: usize) -> u64 {
        let (values, block) = (values as u64, Self::BLOCK as u64);
        match self {
            Self::F32 => values * 4,
            Self::Bf16 => values * 2,
            Self::Q8 => values / block * (2 + block),
            Self::Q4 => values / block * (2 + block / 2),
        }
    }

    pub(super) fn encode(self, values: &[f32], out: &mut Vec<u8>) {
        let blocks = values.chunks_exact(Self::BLOCK);
        match self {
            Self::F32 => out.extend(values.iter().flat_map(|value| value.to_le_bytes())),
            Self::Bf16 => {
                out.extend(values.iter().flat_map(|&it| bf16::from_f32(it).to_le_bytes()))
            }
            Self::Q8 => blocks.for_each(|block| encode_q8(block, out)),
            Self::Q4 => blocks.for_each(|block| encode_q4(block, out)),
        }
    }
}

fn encode_q8(block: &[f32], out: &mut Vec<u8>) {
    let inverse = put_scale(block.iter().fold(0.0, |max, value| value.abs().max(max)) / 127.0, out);
    out.extend(block.iter().map(|value| (value * inverse).round() as i8 as u8));
}

/// The levels run from -8 to 7, so the scale's sign puts the value farthest from zero at -8. Byte `i`
/// holds the levels of values `i` and `i + 16`, each plus 8.
fn encode_q4(block: &[f32], out: &mut Vec<u8>) {
    let farthest = block.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()));
    let inverse = put_scale(farthest.unwrap_or(0.0) / -8.0, out);
    let level = |value: &f32| (((value * inverse).round() + 8.0) as u8).min(15);
    let (low, high) = block.split_at(block.len() / 2);
    out.extend(low.iter().zip(high).map(|(low, high)| level(low) | level(high) << 4));
}

/// Gives what to multiply the block's values by.
fn put_scale(scale: f32, out: &mut Vec<u8>) -> f32 {
    out.extend(f16::from_f32(scale).to_le_bytes());
    if scale == 0.0 { 0.0 } else { 1.0 / scale }
}
