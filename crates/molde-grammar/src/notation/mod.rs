//! Objects that are not written as JSON, as many models write a tool's input.
//!
//! A *notation* is a second lexer in front of the JSON machine. It reads the model's text and says
//! what that would be in JSON, so every rule of a schema holds in it with no more code:
//!
//! | The model writes | The JSON machine reads |
//! |---|---|
//! | `<key>` | `{"` |
//! | `size` | `size` |
//! | `</key><value>` | `": "`, and as a rival `": ` |
//! | `27" wide` | `27\" wide`. The rival dies at the `"` |
//! | `</value></call>` | `"}` |
//!
//! Each piece of markup is a *move* of a [table](table). The [reader](reader) follows all the moves
//! that the text may be making, and the [writer](writer) goes the other way.

mod layout;
mod reader;
mod table;
mod writer;

use std::sync::Arc;

pub use self::layout::{Form, Layout, Symbol, ValueSyntax};
pub(crate) use self::reader::{Notated, Reader};
pub(crate) use self::table::Table;
use crate::{GrammarError, Schema};

/// A compiled [`Layout`], for [`Section::Notated`](crate::Section::Notated). A clone shares it.
///
/// ```
/// use molde_grammar::{Form, Grammar, Layout, Matcher, Notation, Schema, Section, Symbol};
/// use molde_grammar::{ValueSyntax, Vocabulary};
///
/// let forms = &[Form { before: "=", value: ValueSyntax::Python, after: "" }];
/// let layout = Layout { open: "(", before_key: "", forms, separator: ", ", close: ")" };
/// let notation = Notation::new(&layout, |text| text.bytes().map(Symbol::Byte).collect())?;
/// let grammar = Grammar::new(&Section::Notated(Schema::compile(&true.into())?, notation))?;
///
/// let mut matcher = Matcher::new(&grammar, &Vocabulary::bytes());
/// matcher.accept_bytes(b"(city='Rome', exact=True)")?;
/// assert_eq!(matcher.settled_transcript(0), b"{\"city\": \"Rome\", \"exact\": true}\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Notation(pub(crate) Arc<Table>);

impl Notation {
    /// `spell` gives the symbols of a piece of the layout's markup.
    pub fn new(layout: &Layout, spell: impl Fn(&str) -> Vec<Symbol>) -> Result<Self, GrammarError> {
        Table::new(layout, &spell).map(|table| Self(table.into())).map_err(GrammarError::Impossible)
    }

    /// A JSON object in this notation, if it is valid under `schema` and in its style.
    pub fn write(&self, schema: &Schema, json: &[u8]) -> Option<Vec<Symbol>> {
        writer::write(&self.0, schema, &Notated::start(), json)
    }

    /// Few symbols that finish the object which stands `at` this point.
    pub(crate) fn completion(&self, schema: &Schema, at: &Notated) -> Option<Vec<Symbol>> {
        // The smallest value may be of a type that cannot be written here.
        let (opening, json) = match at.openings(&self.0) {
            [] => (None, at.json.clone()),
            bytes => bytes.iter().find_map(|&it| Some((Some(it), at.json.step(schema, it)?)))?,
        };
        let rest = Vec::from_iter(opening.into_iter().chain(json.completion(schema)?));
        writer::write(&self.0, schema, at, &rest)
    }
}
