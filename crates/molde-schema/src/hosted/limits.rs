//! The hosted API's ceilings on one request. Clients match on how these messages start.

use std::iter::Sum;
use std::ops::Add;

const STRICT_TOOLS: usize = 20;
const OPTIONAL_PARAMETERS: usize = 24;
const UNION_PARAMETERS: usize = 16;

/// What one schema counts toward the limits. Each written property counts once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Properties that are absent from their object's `required`.
    pub optional: usize,
    /// Properties that use `anyOf` or a list of types.
    pub unions: usize,
}

impl Add for Counts {
    type Output = Counts;

    fn add(self, other: Counts) -> Counts {
        Counts { optional: self.optional + other.optional, unions: self.unions + other.unions }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Counts>>(counts: I) -> Counts {
        counts.fold(Counts::default(), Add::add)
    }
}

/// The limit that a request exceeds, with the request's own count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LimitError {
    /// More than 20 tools are strict.
    #[error("Too many strict tools ({0}). The limit is {STRICT_TOOLS}; make fewer tools strict.")]
    StrictTools(usize),
    /// More than 24 properties are optional.
    #[error(
        "Schemas contains too many optional parameters ({0}). \
         The limit is {OPTIONAL_PARAMETERS}; make more of them required."
    )]
    OptionalParameters(usize),
    /// More than 16 properties are unions.
    #[error(
        "Schemas contains too many parameters with union types ({0} with anyOf or a type array). \
         The limit is {UNION_PARAMETERS}; give more of them one type."
    )]
    UnionParameters(usize),
}

/// Checks a request, given the sum of the counts of its strict tools and its format.
pub fn check_limits(strict_tools: usize, total: Counts) -> Result<(), LimitError> {
    if strict_tools > STRICT_TOOLS {
        Err(LimitError::StrictTools(strict_tools))
    } else if total.optional > OPTIONAL_PARAMETERS {
        Err(LimitError::OptionalParameters(total.optional))
    } else if total.unions > UNION_PARAMETERS {
        Err(LimitError::UnionParameters(total.unions))
    } else {
        Ok(())
    }
}
