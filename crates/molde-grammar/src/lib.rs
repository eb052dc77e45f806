//! Which tokens may come next, so that a model's output matches a JSON Schema.
//!
//! Four nouns, in the order of use: a [`Vocabulary`] is prepared once per model, a [`Grammar`]
//! once per schema, and a [`Matcher`] once per output, which fills a [`Mask`] at each step. The
//! crate is pure Rust and works with any inference engine.
//!
//! ```
//! use molde_grammar::{Grammar, Mask, Matcher, Schema, Token, Vocabulary};
//!
//! let texts = ["[", "]", "1", "25", ",", " "].map(|text| Token::Text(text.into()));
//! let vocabulary = Vocabulary::new(texts.into_iter().chain([Token::End]))?;
//! let schema = molde_grammar::parse_json(r#"{"type": "array", "items": {"enum": [1, 2]}}"#)?;
//! let grammar = Grammar::json(&Schema::compile(&schema)?);
//!
//! let mut matcher = Matcher::new(&grammar, &vocabulary);
//! let mut mask = Mask::new(&vocabulary);
//! matcher.accept(0)?;
//! matcher.fill_mask(&mut mask)?;
//! assert_eq!(mask.iter().collect::<Vec<_>>(), [1, 2]); // `]` or `1`
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Masks are exact: a text token is allowed when, and only when, its bytes can be accepted one by
//! one. And every allowed token leads to some complete output.

mod bits;
mod ending;
mod error;
mod grammar;
mod json;
mod mask;
mod masker;
mod matcher;
mod notation;
mod outlook;
mod quote;
mod reading;
mod spans;
mod state;
mod text;
mod trail;
mod utf8;
mod vocabulary;
mod walk;
mod work;

pub use molde_schema::json::{ParseError, parse as parse_json};
pub use molde_schema::{self as schema, Schema};

pub use self::error::{GrammarError, MatchError};
pub use self::grammar::{Grammar, Section};
pub use self::mask::Mask;
pub use self::matcher::{Checkpoint, Matcher};
pub use self::notation::{Form, Layout, Notation, Symbol, ValueSyntax};
pub use self::outlook::{Outlook, Prospect};
pub use self::quote::{Passage, Source};
pub use self::reading::{Boundary, Edge, Reading};
pub use self::spans::{ValueKind, ValueSpan};
pub use self::vocabulary::{Token, TokenId, Vocabulary, VocabularyError};
pub use self::walk::{WalkError, random_text};
pub use self::work::{WORK_PER_CALL, within_budget};
