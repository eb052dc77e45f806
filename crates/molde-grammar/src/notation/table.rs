//! A layout as a table of places and moves.
//!
//! At a *place*, such as "in a key", the text is either *content* or the start of a *move* to another
//! place. A move has a *surface*, which the model writes, and a meaning in JSON.

use std::sync::Arc;

use super::layout::{Form, Layout, Symbol, ValueSyntax};
use crate::bits::{self, ByteSet};
use crate::json::number::NumberLexeme;
use crate::json::{Container, Json};
use crate::vocabulary::awkward::Profile;

pub(super) type PlaceId = usize;

pub(super) const START: PlaceId = 0;
pub(super) const END: PlaceId = 1;
const KEY: PlaceId = 2;

const JSON_CONSTANTS: [&str; 3] = ["true", "false", "null"];
const PYTHON_CONSTANTS: [&str; 3] = ["True", "False", "None"];

#[derive(Debug)]
pub(crate) struct Table {
    pub(super) places: Vec<Place>,
}

#[derive(Debug, Default)]
pub(crate) struct Place {
    pub(super) content: Content,
    pub(super) moves: Vec<Move>,
    /// The bytes that begin a move or a number.
    pub(super) first_bytes: ByteSet,
    /// Whether a member's value that begins here must not be a string.
    pub(super) lacks_strings: bool,
    pub(crate) profile: Arc<Profile>,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) enum Content {
    #[default]
    None,
    Number,
    /// A string in which every character stands for itself.
    Raw,
    /// A string with JSON's escapes, up to this quote.
    Quoted(u8),
}

#[derive(Debug)]
pub(super) struct Move {
    /// Never empty.
    pub(super) surface: Box<[Symbol]>,
    /// With no whitespace.
    pub(super) json: &'static [u8],
    pub(super) to: PlaceId,
    pub(super) within: Within,
    /// After so many symbols, the text can no longer be read in any other way.
    pub(super) commit: Option<usize>,
    /// Whether the surface lies outside the value that it begins or ends.
    pub(super) is_wrapping: bool,
}

/// Where a move may be made.
#[derive(Clone, Copy, Debug)]
pub(super) enum Within {
    Anything,
    /// Not inside a member's array or object.
    Outermost,
    Nested,
    NestedIn(Container),
}

impl Within {
    pub(super) fn holds_at(self, json: &Json) -> bool {
        let is_nested = json.stack.depth() > 1;
        match self {
            Self::Anything => true,
            Self::Outermost => !is_nested,
            Self::Nested => is_nested,
            Self::NestedIn(container) => is_nested && json.stack.container() == Some(container),
        }
    }
}

impl Move {
    fn within(&mut self, within: Within) -> &mut Self {
        self.within = within;
        self
    }

    fn committing(&mut self) -> &mut Self {
        self.commit = Some(self.surface.len());
        self
    }
}

impl Table {
    pub(super) fn new(
        layout: &Layout,
        spell: &dyn Fn(&str) -> Vec<Symbol>,
    ) -> Result<Self, &'static str> {
        if layout
            .forms
            .iter()
            .all(|form| matches!(form.value, ValueSyntax::Text | ValueSyntax::Empty))
        {
            return Err("a notation with no form for numbers");
        }
        let mut builder = Builder { layout, spell, places: Vec::new() };
        for content in [Content::None, Content::None, Content::Raw] {
            builder.place(content);
        }
        builder.add(START, &[layout.open, layout.close].concat(), "{}", END).committing();
        builder.add(START, &[layout.open, layout.before_key].concat(), "{\"", KEY);
        layout.forms.iter().for_each(|form| builder.form(form));

        let mut places = builder.places;
        if places.iter().flat_map(|place| &place.moves).any(|it| it.surface.is_empty()) {
            return Err("a notation with no markup where some is needed");
        }
        places.iter_mut().enumerate().for_each(|(id, place)| place.summarise(id));
        Ok(Self { places })
    }
}

impl Place {
    pub(crate) fn has_commits(&self) -> bool {
        self.moves.iter().any(|it| it.commit.is_some())
    }

    fn summarise(&mut self, own_id: PlaceId) {
        let starts = self.moves.iter().filter_map(|it| Symbol::text_of(&it.surface[..1])).flatten();
        let digits = (0..=u8::MAX).filter(|&it| NumberLexeme::takes(it));
        for byte in starts.chain(digits.filter(|_| self.content == Content::Number)) {
            bits::insert(&mut self.first_bytes, byte.into());
        }
        let leaving = self.moves.iter().filter(|it| it.to != own_id);
        let exits = leaving.filter_map(|it| Symbol::text_of(&it.surface[..it.commit.unwrap_or(1)]));
        let (starts, is_raw) = (self.first_bytes, self.content == Content::Raw);
        self.profile = Profile { starts, exits: exits.collect(), is_raw }.into();
    }
}

struct Builder<'a> {
    layout: &'a Layout<'a>,
    spell: &'a dyn Fn(&str) -> Vec<Symbol>,
    places: Vec<Place>,
}

impl Builder<'_> {
    fn place(&mut self, content: Content) -> PlaceId {
        self.places.push(Place { content, ..Place::default() });
        self.places.len() - 1
    }

    fn add(&mut self, from: PlaceId, surface: &str, json: &'static str, to: PlaceId) -> &mut Move {
        let (surface, json) = ((self.spell)(surface).into(), json.as_bytes());
        let (within, commit, is_wrapping) = (Within::Anything, None, false);
        let moves = &mut self.places[from].moves;
        moves.push(Move { surface, json, to, within, commit, is_wrapping });
        moves.last_mut().expect("one was just pushed")
    }

    fn form(&mut self, form: &Form) {
        let (place, [begin, next, last]) = match form.value {
            ValueSyntax::Text => (self.place(Content::Raw), ["\":\"", "\",\"", "\"}"]),
            ValueSyntax::Empty => (self.place(Content::None), ["\":\"\"", ",\"", "}"]),
            syntax => (self.values(syntax), ["\":", ",\"", "}"]),
        };
        self.add(KEY, form.before, begin, place).committing().is_wrapping = true;

        let Layout { separator, before_key, close, .. } = *self.layout;
        let surfaces = [[form.after, separator, before_key].concat(), [form.after, close].concat()];
        let [a, b] = surfaces.each_ref().map(|surface| (self.spell)(surface));
        let shared = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
        for (surface, (json, to)) in surfaces.iter().zip([(next, KEY), (last, END)]) {
            let closer = self.add(place, surface, json, to).within(Within::Outermost);
            (closer.commit, closer.is_wrapping) = (Some(shared.max(1)), true);
        }
    }

    /// The place between the lexemes of a value. Its moves are all those of the syntax, since the
    /// JSON machine knows which of them may come next.
    fn values(&mut self, syntax: ValueSyntax) -> PlaceId {
        let here = self.place(Content::Number);
        let has_text = self.layout.forms.iter().any(|form| form.value == ValueSyntax::Text);
        self.places[here].lacks_strings = has_text;
        let strings = if has_text { Within::Nested } else { Within::Anything };

        let has_python = matches!(syntax, ValueSyntax::Python | ValueSyntax::Delimited(_));
        let python = PYTHON_CONSTANTS.into_iter().filter(|_| has_python);
        for (surface, json) in python.chain(JSON_CONSTANTS).zip(JSON_CONSTANTS.into_iter().cycle())
        {
            self.add(here, surface, json, here);
        }
        self.add(here, "[", "[", here);
        for close in ["]", "}"] {
            self.add(here, close, close, here).within(Within::Nested);
        }
        match syntax {
            ValueSyntax::Delimited(delimiter) => self.delimited(here, delimiter, strings),
            _ => self.quoted(here, syntax, strings),
        }
        here
    }

    fn quoted(&mut self, here: PlaceId, syntax: ValueSyntax, strings: Within) {
        let space = if syntax == ValueSyntax::CompactJson { "" } else { " " };
        self.add(here, "{", "{", here);
        for mark in [",", ":"] {
            self.add(here, &[mark, space].concat(), mark, here).within(Within::Nested);
            // Masking it would only leave the value to be read as text.
            if self.places[here].lacks_strings && !space.is_empty() {
                self.add(here, mark, mark, here).within(Within::Nested);
            }
        }
        let is_python = syntax == ValueSyntax::Python;
        for quote in ["\""].into_iter().chain(is_python.then_some("'")) {
            let string = self.place(Content::Quoted(quote.as_bytes()[0]));
            self.add(here, quote, "\"", string).within(strings);
            self.add(string, quote, "\"", here);
            if is_python {
                self.add(string, r"\'", "'", string);
                self.add(string, r"\x", r"\u00", string);
            }
        }
    }

    fn delimited(&mut self, here: PlaceId, delimiter: &str, strings: Within) {
        let [key, string] = [(); 2].map(|()| self.place(Content::Raw));
        self.add(here, "{}", "{}", here).committing();
        self.add(here, "{", "{\"", key);
        self.add(here, ",", ",\"", key).within(Within::NestedIn(Container::Object));
        self.add(here, ",", ",", here).within(Within::NestedIn(Container::Array));
        self.add(key, ":", "\":", here).committing();
        self.add(here, delimiter, "\"", string).within(strings);
        self.add(string, delimiter, "\"", here).committing();
    }
}
