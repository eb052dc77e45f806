//! What a caller can choose about compilation.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

/// How to compile a schema.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Which of the valid texts may be written.
    pub style: Style,
    /// The draft of a schema that declares none in `$schema`.
    pub draft: Draft,
    /// When to give up on a schema.
    pub limits: Limits,
    /// The documents that `$ref` may lead to, by URI. A relative key, such as
    /// `defs/address.json`, is relative to the schema.
    pub documents: BTreeMap<String, Value>,
}

/// Chooses among the texts that a schema allows. A style never admits an invalid value.
///
/// The default suits generation: punctuation is forced, and nothing can loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    /// Whitespace between JSON tokens.
    pub whitespace: Whitespace,
    /// The order of an object's keys.
    pub key_order: KeyOrder,
    /// Keys that the schema allows without naming them.
    pub undeclared_keys: UndeclaredKeys,
    /// The spelling of numbers and escapes.
    pub spelling: Spelling,
}

impl Style {
    /// Every text of every valid value, up to the caps on digits and on runs of whitespace.
    pub const WIDEST: Self = Self {
        whitespace: Whitespace::Any,
        key_order: KeyOrder::Any,
        undeclared_keys: UndeclaredKeys::Allowed,
        spelling: Spelling::Any,
    };
}

/// Whitespace between JSON tokens. There is never any before or after the whole value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Whitespace {
    /// One space after each `:` and `,`, which small models answer best with.
    #[default]
    Spaced,
    /// None.
    Compact,
    /// Any, in runs of at most [`Whitespace::LONGEST_RUN`] bytes.
    Any,
}

impl Whitespace {
    /// The cap on one run of whitespace under [`Whitespace::Any`].
    pub const LONGEST_RUN: u8 = 64;
}

/// The order of an object's keys. No key ever comes twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum KeyOrder {
    /// As the schema declares them, and undeclared keys last.
    #[default]
    Declared,
    /// Required keys, then optional ones, each group as declared.
    RequiredFirst,
    /// Any.
    Any,
}

/// Keys that the schema allows without naming them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum UndeclaredKeys {
    /// Only where the schema asks for them, declares no key, or cannot be met without them.
    #[default]
    WhereAsked,
    /// Wherever the schema allows them.
    Allowed,
}

/// The spelling of numbers and escapes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// Integers as plain digits, no exponents, and one spelling of each key and literal.
    #[default]
    Plain,
    /// Any that JSON has.
    Any,
}

/// A version of JSON Schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Draft {
    /// Draft 4.
    Draft4,
    /// Draft 6.
    Draft6,
    /// Draft 7.
    Draft7,
    /// Draft 2019-09.
    Draft2019,
    /// Draft 2020-12.
    #[default]
    Draft2020,
}

impl Draft {
    const ALL: [Self; 5] =
        [Self::Draft4, Self::Draft6, Self::Draft7, Self::Draft2019, Self::Draft2020];

    fn name(self) -> &'static str {
        match self {
            Self::Draft4 => "4",
            Self::Draft6 => "6",
            Self::Draft7 => "7",
            Self::Draft2019 => "2019-09",
            Self::Draft2020 => "2020-12",
        }
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Draft {
    type Err = UnknownDraft;

    fn from_str(name: &str) -> Result<Self, UnknownDraft> {
        let known = Self::ALL.into_iter().find(|draft| draft.name() == name);
        known.ok_or_else(|| UnknownDraft(name.to_owned()))
    }
}

/// A name that is not one of the [`Draft`]s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown draft `{0}`; the drafts are 4, 6, 7, 2019-09 and 2020-12")]
pub struct UnknownDraft(String);

/// Budgets that turn a hostile schema into a quick [`TooComplex`](crate::SchemaError::TooComplex).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Limits {
    /// Steps of work for the whole compilation, which also bound its memory.
    pub work: u64,
    /// Alternatives of one JSON type at one place. Each costs time at every step of decoding.
    pub alternatives: u16,
}

impl Limits {
    /// How deeply subschemas may nest. It is fixed, because it guards the stack.
    pub const DEPTH: usize = 200;
}

impl Default for Limits {
    fn default() -> Self {
        Self { work: 20_000_000, alternatives: 4096 }
    }
}
