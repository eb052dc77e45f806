//! The texts that an output may quote, and searches in them.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;
use molde_schema::{Schema, SchemaError};

use crate::json::Json;
use crate::json::characters::spell;
use crate::json::cursor::Scope;
use crate::json::string::{Fed, StringLexeme};
use crate::work;

/// Follows each text. No string can hold it, so no quote runs into the next text.
const SEPARATOR: u8 = 0xFF;

/// The texts that quoted strings are copied from. A clone shares them.
///
/// A quote has no whitespace at either end, and cuts no number and no word of a script that has
/// capitals. It may be empty.
///
/// ```
/// use molde_grammar::{Grammar, Matcher, Passage, Schema, Vocabulary};
///
/// let passage = Passage::new(["Fly me to São Paulo"]);
/// let schema = Schema::compile(&serde_json::json!({ "type": "string", "x-quote": true }))?;
/// let grammar = Grammar::json(&passage.fit(&schema)?).quoting(&passage);
///
/// let mut matcher = Matcher::with_spans(&grammar, &Vocabulary::bytes());
/// assert!(matcher.accept_bytes(br#""Lisbon""#).is_err());
/// matcher.accept_bytes("\"São Paulo\"".as_bytes())?;
/// assert_eq!(matcher.spans().unwrap()[0].source.as_ref().unwrap().characters, 10..19);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Passage(Arc<Spelled>);

#[derive(Debug, Default)]
struct Spelled {
    /// The texts as JSON spells them, the last one first.
    bytes: Vec<u8>,
    /// One for each byte.
    places: Vec<Place>,
    /// Where each text's separator is.
    separators: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    /// The index in its text of the character that it is part of.
    character: u32,
    may_start: bool,
    may_end: bool,
}

/// How far a quoted string has got, in bytes of the passage as JSON spells it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quote {
    start: usize,
    pub(super) length: usize,
    /// Where the witness may end.
    end: usize,
}

/// Where a quoted string stands in a [`Passage`].
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// The index of the text. It is the last that has the string.
    pub text: usize,
    /// The string's first place there, in Unicode code points.
    pub characters: Range<usize>,
}

impl Passage {
    /// Takes time and memory in proportion to the texts.
    pub fn new<'a>(
        texts: impl IntoIterator<Item = &'a str, IntoIter: DoubleEndedIterator>,
    ) -> Self {
        let mut all = Spelled::default();
        for text in texts.into_iter().rev() {
            let mut before = ' ';
            for (next, character) in text.chars().map(Some).chain([None]).zip(0..) {
                let after = next.unwrap_or(' ');
                let is_edge = !belong_together(before, after);
                let may_start = is_edge && !after.is_whitespace();
                let may_end = is_edge && !before.is_whitespace();
                all.places.push(Place { character, may_start, may_end });
                match next {
                    Some(next) => all.bytes.extend(spell(next).bytes()),
                    None => all.bytes.push(SEPARATOR),
                }
                let inside = Place { character, may_start: false, may_end: false };
                all.places.resize(all.bytes.len(), inside);
                before = after;
            }
            all.separators.push(all.bytes.len() - 1);
        }
        Self(Arc::new(all))
    }

    /// `schema` without the quotes that these texts have no string for, and without all that needs
    /// them. A grammar of such schemas has no dead ends. Nothing is compiled again.
    pub fn fit(&self, schema: &Schema) -> Result<Schema, SchemaError> {
        let scope = Scope { schema, frame: None };
        schema.without_quotes(|shape, index, language| {
            let lexeme = StringLexeme::of_language(shape, index, language);
            let has_quote = || self.starts(&[], 0).any(|at| self.end(&lexeme, scope, at).is_some());
            // A search that runs out of work proves nothing. The masks then stop honestly.
            !language.contains("") && work::call(has_quote) == Ok(false)
        })
    }

    /// The quote after `byte`, which led to `next`, unless no witness is left.
    pub(super) fn follow(
        &self,
        quote: Quote,
        byte: u8,
        next: &Json,
        schema: &Schema,
    ) -> Option<Quote> {
        let (at, length) = (quote.start + quote.length, quote.length + 1);
        if at < quote.end && self.0.bytes[at] == byte {
            return Some(Quote { length, ..quote });
        }
        let next = next.only_quoted(schema, true)?;
        let (lexeme, scope) = (next.string()?, next.scope(schema));
        let witness =
            |start| Some(Quote { start, length, end: self.end(lexeme, scope, start + length)? });
        self.starts(&[self.text_of(quote), &[byte]].concat(), quote.start).find_map(witness)
    }

    /// Where the quote stands, if it may end as it is.
    pub(super) fn source_of(&self, quote: Quote) -> Option<Source> {
        let Spelled { places, separators, .. } = &*self.0;
        let mut starts = self.starts(self.text_of(quote), 0);
        let start = starts.find(|start| places[start + quote.length].may_end)?;
        let [first, last] = [start, start + quote.length].map(|it| places[it].character as usize);
        let text = separators.len() - 1 - separators.partition_point(|&it| it < start);
        Some(Source { text, characters: first..last })
    }

    /// What follows the quote, at each place where it stands.
    pub(super) fn continuations(&self, quote: Quote) -> impl Iterator<Item = &[u8]> {
        let starts = self.starts(self.text_of(quote), quote.start);
        starts.map(move |start| &self.0.bytes[start + quote.length..])
    }

    fn text_of(&self, quote: Quote) -> &[u8] {
        &self.0.bytes[quote.start..][..quote.length]
    }

    /// The places, from `from` on, where a quote may start with `prefix`. They may overlap.
    fn starts<'a>(&'a self, prefix: &'a [u8], mut from: usize) -> impl Iterator<Item = usize> {
        let (Spelled { bytes, places, .. }, finder) = (&*self.0, Finder::new(prefix));
        let found = std::iter::from_fn(move || {
            let distance = finder.find(bytes.get(from..)?)?;
            work::spend(1 + (distance + prefix.len()) / 256)?;
            from += distance + 1;
            Some(from - 1)
        });
        found.filter(|&start| places.get(start).is_some_and(|place| place.may_start))
    }

    /// The nearest place where a string that has reached `at` may end.
    fn end(&self, lexeme: &StringLexeme, scope: Scope, at: usize) -> Option<usize> {
        let mut lexeme = lexeme.clone();
        for at in at..self.0.bytes.len() {
            if self.0.places[at].may_end && lexeme.can_close(scope) {
                return Some(at);
            }
            let Fed::Inside = lexeme.feed(scope, self.0.bytes[at])? else { break };
        }
        None
    }
}

/// Scripts without capitals often have no spaces, and may be cut anywhere.
fn belong_together(before: char, after: char) -> bool {
    let is_accent = |it| matches!(it, '\u{300}'..='\u{36F}');
    let is_letter = |it: char| it.is_lowercase() || it.is_uppercase() || is_accent(it);
    (is_letter(before) && is_letter(after)) || (before.is_numeric() && after.is_numeric())
}
