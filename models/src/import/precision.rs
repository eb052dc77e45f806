//! How finely an import keeps its weights.

use std::fmt;

use crate::gguf::Encoding;

/// The format of an import's matrices. A model's name may end in one, as in `smollm2-360m:q8_0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// 16 bits, as most checkpoints are stored. It is fast only with AVX512-BF16.
    Bf16,
    /// 8.5 bits, with no loss of accuracy that the benchmarks can show.
    Q8,
    /// 4.5 bits. It is the smallest and the fastest, and answers are right less often.
    Q4,
}

impl Precision {
    pub(crate) const ALL: [Self; 3] = [Self::Bf16, Self::Q8, Self::Q4];

    /// llama.cpp's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bf16 => "BF16",
            Self::Q8 => "Q8_0",
            Self::Q4 => "Q4_0",
        }
    }

    /// The one with this name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name))
    }

    /// llama.cpp's code for a file that is mostly of it.
    pub(super) fn file_type(self) -> u32 {
        match self {
            Self::Bf16 => 32,
            Self::Q8 => 7,
            Self::Q4 => 2,
        }
    }

    /// Only a matrix whose rows are whole blocks is rounded. One with a row for each token gives the
    /// logits directly, so it keeps 8 bits at least.
    pub(super) fn encoding(self, name: &str, shape: &[usize]) -> Encoding {
        let is_blocks = matches!(shape, [_, columns] if columns.is_multiple_of(Encoding::BLOCK));
        match self {
            _ if !is_blocks => Encoding::F32,
            Self::Bf16 => Encoding::Bf16,
            Self::Q4 if name.starts_with("blk.") => Encoding::Q4,
            Self::Q8 | Self::Q4 => Encoding::Q8,
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
