//! The narrower rules of Anthropic's hosted structured outputs, for using molde as a stand-in.
//!
//! molde itself needs none of this. [`check`] and [`check_limits`] reject what the hosted API
//! rejects, and [`transform`] rewrites a schema as its SDK does. Where the hosted behaviour is not
//! published, the most lenient reading is taken.
//!
//! ```
//! use molde_schema::hosted::{Role, check, transform};
//! use serde_json::json;
//!
//! let age = json!({"type": "integer", "minimum": 0});
//! let refusal = check(&age, Role::Format).unwrap_err();
//! assert_eq!(refusal.to_string(), "For 'integer' type, property 'minimum' is not supported");
//! assert_eq!(transform(&age)?, json!({"type": "integer", "description": "{minimum: 0}"}));
//! # Ok::<(), molde_schema::hosted::Violation>(())
//! ```

mod limits;
mod python;
mod subset;
#[cfg(test)]
mod tests;
mod transform;

use serde_json::Value;

pub use self::limits::{Counts, LimitError, check_limits};
pub use self::subset::{Role, check};
pub use self::transform::transform;

const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// Keeps the walks, which recurse, far from the end of the stack.
const DEEPEST: usize = 128;

/// Something in a schema that the hosted API rejects.
///
/// It displays as the reason alone, because the hosted API puts the request's field before it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Violation {
    /// The JSON pointer of the keyword or subschema, such as `/properties/age/minimum`.
    pub at: String,
    /// What is wrong with it.
    pub reason: String,
}

/// The way from the root to the value in hand. It becomes text only when something is wrong.
#[derive(Clone, Copy, Default)]
struct Location<'a> {
    step: Option<(&'a Location<'a>, &'a str)>,
    depth: usize,
}

impl<'a> Location<'a> {
    fn child(&'a self, key: &'a str) -> Location<'a> {
        Location { step: Some((self, key)), depth: self.depth + 1 }
    }

    fn pointer(&self) -> String {
        self.step.map_or_else(String::new, |(parent, key)| {
            parent.pointer() + &crate::json::pointer_step(key)
        })
    }

    fn reject<T>(&self, reason: impl Into<String>) -> Result<T, Violation> {
        Err(Violation { at: self.pointer(), reason: reason.into() })
    }

    /// The keywords of the subschema that stands here.
    fn keywords<'v>(&self, schema: &'v Value) -> Result<&'v Keywords, Violation> {
        match schema {
            _ if self.depth > DEEPEST => self.reject("Schema is too complex for compilation."),
            Value::Object(keywords) => Ok(keywords),
            _ => self.reject("A schema must be an object"),
        }
    }
}

type Keywords = serde_json::Map<String, Value>;

fn is_primitive(value: &Value) -> bool {
    !value.is_object() && !value.is_array()
}

/// The entries of a `type`, which is one name or a list of them.
fn type_names(types: Option<&Value>) -> &[Value] {
    match types {
        Some(Value::Array(names)) => names,
        Some(name) => std::slice::from_ref(name),
        None => &[],
    }
}
