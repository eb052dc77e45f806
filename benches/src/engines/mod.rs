//! The engines under test, behind the few calls that a replay makes.

mod llguidance;
mod molde;

use molde_grammar::TokenId;
use serde_json::Value;

pub use self::llguidance::Llguidance;
pub use self::molde::Molde;

/// Why an engine did not take a schema.
pub struct Refusal {
    /// The engine's message.
    pub reason: String,
    /// Whether it says that no value exists.
    pub is_unsatisfiable: bool,
}

/// An engine, set up for one vocabulary.
pub trait Engine {
    /// The state of one output. A clone starts from the same point.
    type Matcher: Clone;

    /// Called before each schema, outside the timing.
    fn prepare(&self) {}

    /// Compiles a schema.
    fn matcher(&self, schema: &Value) -> Result<Self::Matcher, Refusal>;

    /// Writes the mask into the caller's buffer. False if that failed.
    fn fill_mask(&self, matcher: &mut Self::Matcher, mask: &mut [u32]) -> bool;

    /// Moves past a token. False if it was rejected.
    fn accept(matcher: &mut Self::Matcher, token: TokenId) -> bool;

    /// Whether the output is complete.
    fn can_stop(matcher: &mut Self::Matcher) -> bool;
}
