//! The JSON machine: a lexer that reads bytes, over a stack that knows the rules.
//!
//! JSON's syntax is deterministic, and only the schema branches. So there is a single position, at
//! which each open container lists the rules that it can still meet. The two halves are joined by
//! four events. For `{"tags": [1]}`:
//!
//! | The `lexer` reads | The `stack` is told |
//! |---|---|
//! | `{` | `Open`, an object |
//! | `"tags"` | `Key` |
//! | `: [` | `Open`, an array |
//! | `1]` | `Scalar`, then `Close` |
//! | `}` | `Close` |
//!
//! The stack takes an event only if the value can then be finished. Within a string or a number,
//! the lexeme asks the stack which values it may become, so that no byte leads to a dead end either.
//!
//! | Knows JSON's bytes | Knows only values |
//! |---|---|
//! | `lexer`, `string`, `escape`, `characters`, `number`, `completion` | `stack`, `frame`, `array`, `object`, `cursor`, `membership`, `unique`, `memory`, `search`, `datum` |

mod array;
pub(crate) mod characters;
mod completion;
pub(crate) mod cursor;
mod datum;
pub(crate) mod escape;
mod frame;
mod lexer;
mod membership;
mod memory;
pub(crate) mod number;
mod object;
mod search;
mod set;
mod stack;
pub(crate) mod string;
mod unique;

use molde_schema::shape::ShapeId;
use smallvec::SmallVec;

pub(crate) use self::frame::Frame;
pub(crate) use self::lexer::{Json, Phase, is_whitespace};
pub(crate) use self::stack::Container;

pub(crate) type Shapes = SmallVec<[ShapeId; 4]>;

/// Stands for any string that has not been seen. It is not UTF-8, so it equals none that has.
const STAND_IN: &[u8] = &[0xFF];
