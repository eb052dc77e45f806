//! Reads a notation, one symbol at a time.
//!
//! After `Rome<`, the `<` may be content, or the start of `</value>`. Both readings go on as *rivals*,
//! until one dies or a move *commits*. A move gives its JSON to the machine at its first symbol, so a
//! rival that lives can always be finished.

use smallvec::SmallVec;

use super::layout::Symbol;
use super::table::{Content, END, Move, Place, PlaceId, START, Table};
use crate::bits::{self, ByteSet};
use crate::json::characters::spell;
use crate::json::escape::Pending;
use crate::json::number::NumberLexeme;
use crate::json::{Json, Phase};
use crate::spans::Site;
use crate::trail::Trail;
use crate::{Passage, Schema};

/// A position inside a notated object.
#[derive(Clone, Debug)]
pub(crate) struct Notated {
    pub(crate) json: Json,
    pub(super) place: PlaceId,
    /// The index of the move that is being made from there, and how many of its symbols are read.
    pub(super) making: Option<(usize, usize)>,
}

impl Notated {
    pub(crate) fn start() -> Self {
        Self { json: Json::start(), place: START, making: None }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.place == END
    }

    /// The place, unless this is inside a move.
    pub(crate) fn place<'t>(&self, table: &'t Table) -> Option<&'t Place> {
        self.making.is_none().then(|| &table.places[self.place])
    }

    /// The move that is being made, and how many of its symbols are read.
    pub(super) fn making<'t>(&self, table: &'t Table) -> Option<(&'t Move, usize)> {
        self.making.map(|(index, read)| (&table.places[self.place].moves[index], read))
    }

    /// The bytes of JSON that the next value may begin with, if its place rules some out.
    pub(super) fn openings(&self, table: &Table) -> &'static [u8] {
        let place = self.making(table).map_or(self.place, |(making, _)| making.to);
        match (self.json.stack.depth(), &self.json.phase) {
            (0, Phase::Value { .. }) => b"{",
            (1, Phase::Value { .. }) if table.places[place].lacks_strings => b"0123456789-tfn[{",
            _ => b"",
        }
    }

    /// The text that would make this move commit.
    pub(crate) fn until_commit(&self, table: &Table) -> Option<Vec<u8>> {
        let (making, read) = self.making(table)?;
        Symbol::text_of(making.surface.get(read..making.commit?)?).filter(|text| !text.is_empty())
    }

    /// The symbols of markup that may be next, as far as the table knows.
    pub(crate) fn next_markup(&self, table: &Table) -> impl Iterator<Item = Symbol> {
        let starts = self.place(table).into_iter().flat_map(|place| &place.moves);
        let further = self.making(table).map(|(making, read)| making.surface[read]);
        starts.map(|it| it.surface[0]).chain(further)
    }

    /// Adds at least the bytes that may be next.
    pub(crate) fn add_next_bytes(&self, table: &Table, schema: &Schema, bytes: &mut ByteSet) {
        let Some(place) = self.place(table) else {
            if let Some(Symbol::Byte(byte)) = self.next_markup(table).next() {
                bits::insert(bytes, byte.into());
            }
            return;
        };
        bits::union(bytes, &place.first_bytes);
        let Some(lexeme) = self.json.string() else { return };
        if lexeme.pending != Pending::None || lexeme.languages().next().is_some() {
            return bytes.fill(u32::MAX);
        }
        bits::insert(bytes, b'\\'.into());
        for (owner, mut range) in lexeme.lists() {
            let (literals, depth) = (self.json.scope(schema).literals(owner), lexeme.text.len());
            while !range.is_empty() {
                range.start = match literals.get(range.start).get(depth) {
                    Some(&byte) => {
                        bits::insert(bytes, byte.into());
                        literals.run_end(range.clone(), depth, &[byte])
                    }
                    None => range.start + 1,
                };
            }
        }
    }
}

pub(super) fn is_mid_character(json: &Json) -> bool {
    json.string().is_some_and(|lexeme| lexeme.pending != Pending::None)
}

pub(crate) type Rivals = SmallVec<[(Notated, Trail); 2]>;

pub(crate) struct Reader<'a> {
    pub(crate) table: &'a Table,
    pub(crate) schema: &'a Schema,
    pub(crate) passage: Option<&'a Passage>,
    /// That of the symbol, in the output.
    pub(crate) offset: usize,
}

impl Reader<'_> {
    /// What `symbol` makes of all the readings of one object, in order of preference.
    pub(crate) fn step<'r>(
        &self,
        rivals: impl Iterator<Item = (&'r Notated, &'r Trail)>,
        symbol: Symbol,
    ) -> Rivals {
        let mut next = Rivals::new();
        rivals.for_each(|rival| self.step_one(rival, symbol, &mut next));
        self.commit(&mut next);
        for (notated, _) in &mut next {
            if let Some((making, read)) = notated.making(self.table)
                && read == making.surface.len()
            {
                (notated.place, notated.making) = (making.to, None);
            }
        }
        next
    }

    /// The first rival that commits is left with the moves that began where it did.
    fn commit(&self, rivals: &mut Rivals) {
        let origin = |it: &Notated| (it.place, it.making.map(|(_, read)| read));
        let commits = |it: &&Notated| {
            it.making(self.table).is_some_and(|(making, read)| making.commit == Some(read))
        };
        if let Some(winner) = rivals.iter().map(|(it, _)| it).find(commits).map(origin) {
            rivals.retain(|(it, _)| origin(it) == winner);
        }
    }

    fn step_one(&self, (from, trail): (&Notated, &Trail), symbol: Symbol, next: &mut Rivals) {
        if let Some((making, read)) = from.making(self.table) {
            if making.surface[read] == symbol {
                let making = from.making.map(|(index, read)| (index, read + 1));
                next.push((Notated { making, ..from.clone() }, trail.clone()));
            }
            return;
        }
        let place = &self.table.places[from.place];
        if !is_mid_character(&from.json) {
            let fits = |it: &Move| it.surface[0] == symbol && it.within.holds_at(&from.json);
            let moves = place.moves.iter().enumerate().filter(|(_, it)| fits(it));
            next.extend(moves.filter_map(|begun| self.begin(begun, (from, trail))));
        }
        if let Symbol::Byte(byte) = symbol
            && let Some((json, trail)) = self.content(place.content, (&from.json, trail), byte)
        {
            next.push((Notated { json, place: from.place, making: None }, trail));
        }
    }

    fn begin(
        &self,
        (index, begun): (usize, &Move),
        (from, trail): (&Notated, &Trail),
    ) -> Option<(Notated, Trail)> {
        let length = begun.surface.iter().filter(|it| matches!(it, Symbol::Byte(_))).count();
        let (at, past) = (self.offset, self.offset + length);
        let (begin, end) = if begun.is_wrapping { (past, at) } else { (at, past) };
        let (json, mut trail) =
            self.emit((&from.json, trail), begun.json, Site { at, begin, end })?;
        if begun.to == END {
            trail.transcribe(b'\n');
        }
        let next = Notated { json, place: from.place, making: Some((index, 1)) };
        let (openings, opens) = (next.openings(self.table), |&it| next.json.step(self.schema, it));
        let goes_on = openings.is_empty() || openings.iter().find_map(opens).is_some();
        goes_on.then_some((next, trail))
    }

    fn content(&self, content: Content, from: (&Json, &Trail), byte: u8) -> Option<(Json, Trail)> {
        let emit = |bytes: &[u8]| self.emit(from, bytes, Site::of_byte(self.offset));
        match (content, byte) {
            (Content::None, _) => None,
            (Content::Number, _) => NumberLexeme::takes(byte).then(|| emit(&[byte]))?,
            _ if is_mid_character(from.0) => emit(&[byte]),
            (Content::Quoted(quote), _) if byte == quote => None,
            (_, b'"' | ..b' ') | (Content::Raw, b'\\') => emit(spell(byte.into()).as_bytes()),
            _ => emit(&[byte]),
        }
    }

    /// Gives `bytes` to the JSON machine, with the spaces that its style wants.
    fn emit(&self, from: (&Json, &Trail), bytes: &[u8], site: Site) -> Option<(Json, Trail)> {
        let (mut json, mut trail) = (None, from.1.clone());
        let mut step = |json: &Json, byte| {
            let next = trail.step(self.passage, self.schema, (json, byte), site)?;
            trail.transcribe(byte);
            Some(next)
        };
        for &byte in bytes {
            let next = step(json.as_ref().unwrap_or(from.0), byte)?;
            json = Some(if next.is_spaced(self.schema) { step(&next, b' ')? } else { next });
        }
        Some((json?, trail))
    }
}
