//! What a caller can choose about compilation.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

/// How to compile a schema.
///
/// ```
/// use molde_schema::{Draft, KeyOrder, Options, Schema, Style};
/// use serde_json::json;
///
/// let options = Options::default()
///     .with_draft(Draft::Draft7)
///     .with_style(Style::default().with_key_order(KeyOrder::Any))
///     .with_document("age.json", json!({ "type": "integer", "minimum": 0 }));
/// Schema::compile_with(&json!({ "items": { "$ref": "age.json" } }), &options)?;
/// # Ok::<(), molde_schema::SchemaError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// Which of the valid texts may be written.
    pub style: Style,
    /// The draft of a schema that declares none in `$schema`. With neither, the schema is read as
    /// 2020-12 with the habits of OpenAPI and others: see [`standard_form`](crate::standard_form).
    pub draft: Option<Draft>,
    /// Takes `format` and `contentEncoding` for annotations, as most validators do by default.
    pub ignores_formats: bool,
    /// When to give up on a schema.
    pub limits: Limits,
    /// The documents that `$ref` may lead to, by URI. A relative key, such as
    /// `defs/address.json`, is relative to the schema.
    pub documents: BTreeMap<String, Value>,
    /// Reads each string that has no pattern, format or list as if it had `"x-quote": true`.
    pub quote: bool,
}

impl Options {
    /// Sets [`Self::style`].
    #[must_use]
    pub fn with_style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Sets [`Self::draft`].
    #[must_use]
    pub fn with_draft(self, draft: Draft) -> Self {
        Self { draft: Some(draft), ..self }
    }

    /// Sets [`Self::ignores_formats`].
    #[must_use]
    pub fn with_ignores_formats(self, ignores_formats: bool) -> Self {
        Self { ignores_formats, ..self }
    }

    /// Sets [`Self::limits`].
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets [`Self::quote`].
    #[must_use]
    pub fn with_quote(self, quote: bool) -> Self {
        Self { quote, ..self }
    }

    /// Adds one of the [`Self::documents`].
    #[must_use]
    pub fn with_document(mut self, uri: impl Into<String>, document: Value) -> Self {
        self.documents.insert(uri.into(), document);
        self
    }
}

/// Chooses among the spellings of a schema's values. It never admits an invalid value, and leaves
/// every ordinary one within reach.
///
/// The default suits generation: punctuation is forced, and nothing can loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Style {
    /// Whitespace between JSON tokens.
    pub whitespace: Whitespace,
    /// The order of an object's keys.
    pub key_order: KeyOrder,
    /// Keys that the schema allows without naming them.
    pub undeclared_keys: UndeclaredKeys,
    /// The spelling of numbers, escapes and formats.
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

    /// Sets [`Self::whitespace`].
    #[must_use]
    pub const fn with_whitespace(self, whitespace: Whitespace) -> Self {
        Self { whitespace, ..self }
    }

    /// Sets [`Self::key_order`].
    #[must_use]
    pub const fn with_key_order(self, key_order: KeyOrder) -> Self {
        Self { key_order, ..self }
    }

    /// Sets [`Self::undeclared_keys`].
    #[must_use]
    pub const fn with_undeclared_keys(self, undeclared_keys: UndeclaredKeys) -> Self {
        Self { undeclared_keys, ..self }
    }

    /// Sets [`Self::spelling`].
    #[must_use]
    pub const fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }
}

/// Whitespace between JSON tokens. There is never any before or after the whole value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
#[non_exhaustive]
pub enum KeyOrder {
    /// No key comes before a required one that is declared ahead of it. An optional key that was
    /// skipped may still come later.
    #[default]
    Declared,
    /// Required keys as declared, and then optional ones in any order.
    RequiredFirst,
    /// Any.
    Any,
}

/// Keys that the schema allows without naming them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UndeclaredKeys {
    /// Only where the schema asks for them, declares no key, or cannot be met without them.
    #[default]
    WhereAsked,
    /// Wherever the schema allows them.
    Allowed,
}

/// The spelling of numbers, escapes and formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Spelling {
    /// What common parsers read: integers as bare digits, numbers that a 64-bit float can hold,
    /// times with `T` and `Z` in upper case, and one spelling of each key and listed string.
    #[default]
    Plain,
    /// Any that JSON has.
    Any,
}

/// A version of JSON Schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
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

    /// How deeply a value's arrays and objects may nest: the most that `serde_json` parses. Masks
    /// open nothing deeper.
    pub const NESTING: usize = 127;

    /// Sets [`Self::work`].
    #[must_use]
    pub const fn with_work(self, work: u64) -> Self {
        Self { work, ..self }
    }

    /// Sets [`Self::alternatives`].
    #[must_use]
    pub const fn with_alternatives(self, alternatives: u16) -> Self {
        Self { alternatives, ..self }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { work: 20_000_000, alternatives: 4096 }
    }
}
