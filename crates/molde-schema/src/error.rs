//! Why a schema was refused, and where.

use std::fmt;

/// A location in a schema: a JSON pointer, and the document that it points into.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pointer {
    document: Option<String>,
    path: String,
}

impl Pointer {
    pub(crate) fn root_of(document: Option<&str>) -> Self {
        Self { document: document.map(str::to_owned), path: String::new() }
    }

    pub(crate) fn join(mut self, segment: &str) -> Self {
        self.path += &crate::json::pointer_step(segment);
        self
    }

    pub(crate) fn push_escaped(&mut self, segment: &str) {
        self.path.extend(["/", segment]);
    }

    /// The JSON pointer, such as `/properties/age/minimum`. It is empty for a document's root.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The key in [`Options::documents`](crate::Options::documents), or `None` for the schema itself.
    pub fn document(&self) -> Option<&str> {
        self.document.as_deref()
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.document().unwrap_or_default(), self.path)
    }
}

/// Why a schema cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SchemaError {
    /// The schema is well formed, but this use of a keyword cannot be enforced.
    #[error("{at}: cannot enforce `{keyword}`: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// Where the keyword is.
        at: Pointer,
        /// The keyword.
        keyword: String,
        /// The obstacle, and a way around it.
        reason: String,
    },
    /// The schema is not a JSON Schema.
    #[error("{at}: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// Where the fault is.
        at: Pointer,
        /// What was expected there.
        reason: String,
    },
    /// No value satisfies the schema.
    #[error("{at}: no value satisfies this schema")]
    #[non_exhaustive]
    Unsatisfiable {
        /// The innermost part that is required and impossible.
        at: Pointer,
    },
    /// Every value needs a quoted string of which the text has none.
    #[error("{at}: the text has nothing to quote that fits here; allow null for such texts")]
    #[non_exhaustive]
    NothingToQuote {
        /// The string, or a part that holds it.
        at: Pointer,
    },
    /// A reference leads to a document that the caller did not supply.
    #[error("{at}: `$ref` needs the document `{uri}`; nothing is fetched, so supply or inline it")]
    #[non_exhaustive]
    MissingDocument {
        /// Where the reference is.
        at: Pointer,
        /// The key that the document should have in [`Options::documents`](crate::Options::documents).
        uri: String,
    },
    /// The schema is past one of the [`Limits`](crate::Limits).
    #[error("{at}: too complex: {reason}")]
    #[non_exhaustive]
    TooComplex {
        /// The part that was being compiled when the limit was reached.
        at: Pointer,
        /// The limit, and a way to stay under it.
        reason: String,
    },
    /// The caller's [`Meter`](crate::Meter) broke the compilation off.
    #[error("{at}: the compilation was interrupted")]
    #[non_exhaustive]
    Interrupted {
        /// The part that was being compiled.
        at: Pointer,
    },
}

impl SchemaError {
    /// The location in the schema that caused the error.
    pub fn at(&self) -> &Pointer {
        match self {
            Self::Unsupported { at, .. }
            | Self::Invalid { at, .. }
            | Self::Unsatisfiable { at }
            | Self::NothingToQuote { at }
            | Self::MissingDocument { at, .. }
            | Self::TooComplex { at, .. }
            | Self::Interrupted { at } => at,
        }
    }
}

/// A part of a schema that may not mean what its author expects.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// Where the part is.
    pub at: Pointer,
    /// Why it has no effect, or how it was read.
    pub message: String,
}

impl Warning {
    /// The most that one schema gets.
    pub(crate) const MOST: usize = 20;
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.at, self.message)
    }
}

/// A [`SchemaError`] that does not know its location yet. Finding a pointer costs a search of the
/// document, so it is done once, on the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Unsupported { keyword: &'static str, reason: String },
    Invalid(String),
    Unsatisfiable,
    MissingDocument(String),
    TooComplex(String),
    Interrupted,
}

impl Fault {
    pub(crate) fn unsupported(keyword: &'static str, reason: impl Into<String>) -> Self {
        Self::Unsupported { keyword, reason: reason.into() }
    }

    pub(crate) fn expected(what: &str) -> Self {
        Self::Invalid(format!("expected {what}"))
    }

    /// The error's message, without a location.
    pub(crate) fn reason(self) -> String {
        let message = self.at(Pointer::default()).to_string();
        message.trim_start_matches("#: ").to_owned()
    }

    pub(crate) fn at(self, at: Pointer) -> SchemaError {
        match self {
            Self::Unsupported { keyword, reason } => {
                SchemaError::Unsupported { at, keyword: keyword.to_owned(), reason }
            }
            Self::Invalid(reason) => SchemaError::Invalid { at, reason },
            Self::Unsatisfiable => SchemaError::Unsatisfiable { at },
            Self::MissingDocument(uri) => SchemaError::MissingDocument { at, uri },
            Self::TooComplex(reason) => SchemaError::TooComplex { at, reason },
            Self::Interrupted => SchemaError::Interrupted { at },
        }
    }
}
