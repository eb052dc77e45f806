//! Where an output stands in its grammar.
//!
//! In a turn of free text or a call, `<tool` may be text, or the start of `<tool_call>`. Until the
//! output says which section it is in, there are several *candidates*, in order of preference.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::bits::{self, ByteSet};
use crate::grammar::{Node, NodeId};
use crate::json::{Json, Phase};
use crate::notation::{Notated, Reader, Table};
use crate::quote::Quote;
use crate::reading::{Boundary, Reading};
use crate::spans::{Landmarks, Site, ValueSpan};
use crate::text::{TextState, TextStep};
use crate::trail::Trail;
use crate::{Grammar, Schema, Symbol, TokenId, work};

#[derive(Clone, Debug)]
pub(crate) enum Position {
    Literal(u32),
    Json(Json),
    Notated(Notated),
    Text(TextState),
    /// At a special token, or at the end.
    Waiting,
}

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) node: NodeId,
    pub(crate) position: Position,
    trail: Trail,
}

impl Candidate {
    pub(crate) fn notated<'a>(
        &'a self,
        grammar: &'a Grammar,
    ) -> Option<(&'a Notated, &'a Schema, &'a Table)> {
        match (&self.position, grammar.node(self.node)) {
            (Position::Notated(at), Node::Notated(schema, notation, _)) => {
                Some((at, schema, &notation.0))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    /// Never empty.
    pub(crate) candidates: SmallVec<[Candidate; 1]>,
    pub(crate) offset: usize,
}

impl State {
    pub(crate) fn start(grammar: &Grammar, has_spans: bool) -> Self {
        let trail = Trail::new(has_spans || grammar.passage.is_some() || grammar.has_notation);
        let mut next = Successor::new(grammar, 0);
        next.enter(grammar.start, &trail);
        next.state
    }

    /// A state with only the chosen candidates, if there are any.
    pub(crate) fn only(&self, is_chosen: impl Fn(&Candidate) -> bool) -> Option<Self> {
        let candidates: SmallVec<_> =
            self.candidates.iter().filter(|it| is_chosen(it)).cloned().collect();
        (!candidates.is_empty()).then_some(Self { candidates, offset: self.offset })
    }

    /// A state that takes the same bytes, and is quicker to step.
    pub(crate) fn without_notes(mut self, grammar: &Grammar) -> Self {
        for candidate in self.candidates.iter_mut().filter(|_| grammar.passage.is_none()) {
            candidate.trail = Trail::new(false);
        }
        self
    }

    /// The JSON value that the output is in, if there is no other reading.
    pub(crate) fn sole_json(&self) -> Option<&Json> {
        match &*self.candidates {
            [Candidate { position: Position::Json(json), .. }] => Some(json),
            _ => None,
        }
    }

    /// The quoted strings that the output may be in.
    pub(crate) fn quotes(&self) -> impl Iterator<Item = Quote> {
        self.candidates.iter().filter_map(|candidate| candidate.trail.quote())
    }

    /// What is left of this state if the JSON string that it is in is no quote.
    pub(crate) fn without_quotes(&self, grammar: &Grammar) -> Option<Self> {
        let mut rest = self.clone();
        rest.candidates.retain(|Candidate { node, position, trail }| {
            let (Position::Json(json), Node::Json(schema, _)) = (position, grammar.node(*node))
            else {
                return true;
            };
            trail.notes.as_mut().and_then(|it| it.quote.take()).is_none()
                || json.only_quoted(schema, false).map(|unquoted| *json = unquoted).is_some()
        });
        (!rest.candidates.is_empty()).then_some(rest)
    }

    pub(crate) fn can_stop(&self) -> bool {
        self.candidates.iter().any(|candidate| candidate.node == Grammar::END)
    }

    /// The state after `bytes`, unless no output goes on that way.
    pub(crate) fn after(&self, grammar: &Grammar, bytes: &[u8]) -> Option<Self> {
        let mut state = match &*self.candidates {
            [only] => Self { candidates: [only.clone()].into(), offset: self.offset },
            _ => self.clone(),
        };
        for &byte in bytes {
            // Nearly all bytes fall inside one JSON value, and move it in place.
            if let [Candidate { node, position: Position::Json(json), trail }] =
                &mut *state.candidates
                && trail.notes.is_none()
                && let Node::Json(schema, next) = grammar.node(*node)
            {
                json.feed(schema, byte).then_some(())?;
                state.offset += 1;
                if json.can_end(schema) {
                    let mut successor = Successor::new(grammar, state.offset);
                    successor.keep(state.candidates.pop()?, *next);
                    state = successor.state;
                }
            } else {
                state = state.step(grammar, byte)?;
            }
        }
        Some(state)
    }

    /// At least the bytes that a [step](Self::step) takes.
    pub(crate) fn next_bytes(&self, grammar: &Grammar) -> ByteSet {
        let mut next = ByteSet::default();
        for candidate in &self.candidates {
            match (&candidate.position, grammar.node(candidate.node)) {
                (Position::Literal(at), Node::Literal(bytes, _)) => {
                    bits::insert(&mut next, bytes[*at as usize].into());
                }
                (Position::Notated(at), Node::Notated(schema, notation, _)) => {
                    at.add_next_bytes(&notation.0, schema, &mut next);
                }
                (Position::Json(json), Node::Json(schema, _)) if !json.stack.is_empty() => {
                    json.add_next_bytes(schema, &mut next);
                }
                (Position::Waiting, _) => {}
                _ => return ByteSet::default().map(|word| !word),
            }
        }
        next
    }

    /// The special tokens that the grammar takes here, perhaps with repeats.
    pub(crate) fn special_tokens<'a>(
        &'a self,
        grammar: &'a Grammar,
    ) -> impl Iterator<Item = TokenId> {
        let awaited = self.candidates.iter().filter_map(|it| match grammar.node(it.node) {
            Node::Token(token, _) => Some(*token),
            _ => None,
        });
        let notated = self.candidates.iter().filter_map(|it| it.notated(grammar));
        let markup = notated.flat_map(|(at, _, table)| at.next_markup(table));
        awaited.chain(markup.filter_map(|symbol| match symbol {
            Symbol::Token(token) => self.after_special(grammar, token).map(|_| token),
            Symbol::Byte(_) => None,
        }))
    }

    pub(crate) fn step(&self, grammar: &Grammar, byte: u8) -> Option<Self> {
        work::charge(1 + self.candidates.len());
        let mut successor = Successor::new(grammar, self.offset + 1);
        for rivals in self.candidates.chunk_by(|a, b| a.node == b.node) {
            successor.read_notation(rivals, Symbol::Byte(byte), self.offset);
            rivals.iter().for_each(|candidate| successor.read_byte(candidate, byte));
        }
        successor.finish()
    }

    /// The state after a token that is not text.
    pub(crate) fn after_special(&self, grammar: &Grammar, token: TokenId) -> Option<Self> {
        let mut successor = Successor::new(grammar, self.offset);
        for rivals in self.candidates.chunk_by(|a, b| a.node == b.node) {
            successor.read_notation(rivals, Symbol::Token(token), self.offset);
            if let Node::Token(wanted, next) = grammar.node(rivals[0].node)
                && *wanted == token
            {
                successor.enter(*next, &rivals[0].trail);
            }
        }
        successor.finish()
    }

    /// The part of the transcript after `skipped` bytes that all candidates agree on.
    pub(crate) fn settled_transcript(&self, skipped: usize) -> Vec<u8> {
        let transcripts = self.candidates.iter().map(|it| it.trail.transcript(skipped));
        let agreed = transcripts.reduce(|mut common, other| {
            common.truncate(common.iter().zip(&other).take_while(|(a, b)| a == b).count());
            common
        });
        agreed.unwrap_or_default()
    }

    pub(crate) fn preferred_transcript(&self, skipped: usize) -> Vec<u8> {
        self.favourite().trail.transcript(skipped)
    }

    /// What all candidates agree on.
    pub(crate) fn settled(&self) -> Reading {
        let mut readings = self.candidates.iter().map(|candidate| self.reading(candidate));
        let first = readings.next().unwrap_or_default();
        readings.fold(first, |mut common, other| {
            let agreed =
                common.boundaries.iter().zip(&other.boundaries).take_while(|(a, b)| a == b).count();
            let disputed =
                common.boundaries.get(agreed).into_iter().chain(other.boundaries.get(agreed));
            common.bytes = disputed.map(|boundary| boundary.offset).fold(common.bytes, usize::min);
            common.boundaries.truncate(agreed);
            common
        })
    }

    pub(crate) fn preferred(&self) -> Reading {
        self.reading(self.favourite())
    }

    /// The values in the preferred reading, if they are being noted.
    pub(crate) fn spans(&self) -> Option<Vec<ValueSpan>> {
        Some(self.landmarks()?.spans(self.offset))
    }

    /// Those of the preferred reading, if they are being noted.
    pub(crate) fn landmarks(&self) -> Option<&Landmarks> {
        Some(&self.favourite().trail.notes.as_ref()?.landmarks)
    }

    fn favourite(&self) -> &Candidate {
        let complete = self.candidates.iter().find(|candidate| candidate.node == Grammar::END);
        complete.unwrap_or(&self.candidates[0])
    }

    fn reading(&self, candidate: &Candidate) -> Reading {
        let mut boundaries: Vec<_> = candidate.trail.boundaries.iter().copied().collect();
        boundaries.reverse();
        Reading { bytes: self.offset, boundaries }
    }
}

/// Collects the candidates of the next state. Of two that stand at one position, the first stays.
struct Successor<'g> {
    grammar: &'g Grammar,
    state: State,
    entered: FxHashSet<NodeId>,
}

impl<'g> Successor<'g> {
    fn new(grammar: &'g Grammar, offset: usize) -> Self {
        Self {
            grammar,
            state: State { candidates: SmallVec::new(), offset },
            entered: FxHashSet::default(),
        }
    }

    fn finish(self) -> Option<State> {
        (!self.state.candidates.is_empty()).then_some(self.state)
    }

    /// Adds what `byte` makes of a candidate that is in no notation.
    fn read_byte(&mut self, candidate: &Candidate, byte: u8) {
        let mut noted = None;
        let (position, next) = match (&candidate.position, self.grammar.node(candidate.node)) {
            (Position::Literal(at), Node::Literal(bytes, next)) if bytes[*at as usize] == byte => {
                (Position::Literal(at + 1), next)
            }
            (Position::Json(json), Node::Json(schema, next)) if json.may_take(byte) => {
                let (passage, site) =
                    (self.grammar.passage.as_ref(), Site::of_byte(self.state.offset - 1));
                let trail = noted.insert(candidate.trail.clone());
                let Some(json) = trail.step(passage, schema, (json, byte), site) else { return };
                (Position::Json(json), next)
            }
            (Position::Text(state), Node::Text(text, next))
                if let TextStep::Inside(state) = text.step(*state, byte) =>
            {
                (Position::Text(state), next)
            }
            _ => return,
        };
        let trail = noted.unwrap_or_else(|| candidate.trail.clone());
        self.keep(Candidate { node: candidate.node, position, trail }, *next);
    }

    /// Adds what the `symbol` at `offset` makes of the candidates in one section, if that is notated.
    fn read_notation(&mut self, rivals: &[Candidate], symbol: Symbol, offset: usize) {
        let (grammar, node) = (self.grammar, rivals[0].node);
        let Node::Notated(schema, notation, next) = grammar.node(node) else { return };
        let reader =
            Reader { table: &notation.0, schema, passage: grammar.passage.as_ref(), offset };
        let rivals = rivals.iter().filter_map(|it| Some((it.notated(grammar)?.0, &it.trail)));
        for (notated, trail) in reader.step(rivals, symbol) {
            self.keep(Candidate { node, position: Position::Notated(notated), trail }, *next);
        }
    }

    /// Adds a candidate that has moved, if it can go on, and then `next`, if its section can end.
    fn keep(&mut self, candidate: Candidate, next: NodeId) {
        let (goes_on, can_end) = match (&candidate.position, self.grammar.node(candidate.node)) {
            (Position::Literal(at), Node::Literal(bytes, _)) => {
                (*at as usize != bytes.len(), *at as usize == bytes.len())
            }
            (Position::Json(json), Node::Json(schema, _)) => {
                let can_end = json.can_end(schema);
                let can_grow = || {
                    !json.is_done()
                        && b"0123456789.eE".iter().any(|&b| json.step(schema, b).is_some())
                };
                (!can_end || can_grow(), can_end)
            }
            (Position::Notated(notated), _) => (!notated.is_done(), notated.is_done()),
            (Position::Text(state), _) => (!self.has_text(candidate.node, *state), state.can_end()),
            _ => (true, false),
        };
        let mut trail = can_end.then(|| candidate.trail.clone());
        // A bare number is ended by the section after it.
        if let Some(Trail { notes: Some(notes), .. }) = &mut trail
            && let Position::Json(Json { phase: Phase::Number(_), .. }) = candidate.position
        {
            notes.landmarks.end_at(self.state.offset);
        }
        self.state.candidates.extend(goes_on.then_some(candidate));
        if let Some(trail) = trail {
            self.enter(next, &trail);
        }
    }

    fn has_text(&self, node: NodeId, state: TextState) -> bool {
        let is_same = |it: &Candidate| {
            it.node == node && matches!(it.position, Position::Text(s) if s == state)
        };
        self.state.candidates.iter().any(is_same)
    }

    /// Adds the candidates that start at `node`.
    fn enter(&mut self, node: NodeId, trail: &Trail) {
        let mut stack: SmallVec<[_; 4]> = smallvec::smallvec![(node, trail.clone())];
        while let Some((node, mut trail)) = stack.pop() {
            let is_first = match node {
                Grammar::END => !self.state.can_stop(),
                _ => self.entered.insert(node),
            };
            let position = match self.grammar.node(node) {
                _ if !is_first => continue,
                Node::Fork(options) => {
                    stack.extend(options.iter().rev().map(|&option| (option, trail.clone())));
                    continue;
                }
                &Node::Mark(label, edge, next) => {
                    let boundary = Boundary { label, edge, offset: self.state.offset };
                    trail.boundaries.push_front_mut(boundary);
                    stack.push((next, trail));
                    continue;
                }
                Node::Text(text, next) => {
                    stack.push((*next, trail.clone()));
                    if self.has_text(node, text.start()) {
                        continue;
                    }
                    Position::Text(text.start())
                }
                Node::Literal(..) => Position::Literal(0),
                Node::Json(..) => Position::Json(Json::start()),
                Node::Notated(..) => Position::Notated(Notated::start()),
                Node::Token(..) | Node::End => Position::Waiting,
            };
            self.state.candidates.push(Candidate { node, position, trail });
        }
    }
}
