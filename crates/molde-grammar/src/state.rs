//! Where an output stands in its grammar.
//!
//! Until the text says which section it is in, there are several *threads*, in order of
//! preference. Each carries the boundaries that it has crossed.

use rpds::ListSync;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::grammar::{Node, NodeId};
use crate::json::Json;
use crate::text::{TextState, TextStep};
use crate::{Grammar, TokenId, work};

/// One side of a labelled section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Where it begins.
    Start,
    /// Where it ends.
    End,
}

/// Where a [`Section::Labelled`](crate::Section::Labelled) begins or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Boundary {
    /// The section's label.
    pub label: u32,
    /// Which side this is.
    pub edge: Edge,
    /// The bytes of text before it. Special tokens have none.
    pub offset: usize,
}

/// How the start of an output divides into labelled sections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// How many bytes of text the reading covers.
    pub bytes: usize,
    /// The boundaries in them, in order.
    pub boundaries: Vec<Boundary>,
}

#[derive(Clone, Debug)]
pub(crate) enum Position {
    Literal(u32),
    Json(Json),
    Text(TextState),
    /// At a special token, or at the end.
    Waiting,
}

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    pub(crate) node: NodeId,
    pub(crate) position: Position,
    /// The latest first.
    crossed: ListSync<Boundary>,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    /// Never empty.
    pub(crate) threads: SmallVec<[Thread; 1]>,
    offset: usize,
}

impl State {
    pub(crate) fn start(grammar: &Grammar) -> Self {
        let mut next = Successor::new(grammar, 0);
        next.enter(grammar.start, &ListSync::new_sync());
        next.state
    }

    /// A state with only the chosen threads, if there are any.
    pub(crate) fn only(&self, is_chosen: impl Fn(&Thread) -> bool) -> Option<Self> {
        let threads: SmallVec<_> = self.threads.iter().filter(|t| is_chosen(t)).cloned().collect();
        (!threads.is_empty()).then_some(Self { threads, offset: self.offset })
    }

    /// The JSON value that the output is in, if there is no other reading.
    pub(crate) fn sole_json(&self) -> Option<&Json> {
        match &*self.threads {
            [Thread { position: Position::Json(json), .. }] => Some(json),
            _ => None,
        }
    }

    pub(crate) fn can_stop(&self) -> bool {
        self.threads.iter().any(|thread| thread.node == Grammar::END)
    }

    /// The state after `bytes`, unless no output goes on that way.
    pub(crate) fn after(&self, grammar: &Grammar, bytes: &[u8]) -> Option<Self> {
        let mut state = match &*self.threads {
            [only] => Self { threads: [only.clone()].into(), offset: self.offset },
            _ => self.clone(),
        };
        for &byte in bytes {
            // Nearly all bytes fall inside one JSON value, and move it in place.
            if let [Thread { node, position: Position::Json(json), .. }] = &mut *state.threads
                && let Node::Json(schema, next) = grammar.node(*node)
            {
                json.feed(schema, byte).then_some(())?;
                state.offset += 1;
                if json.can_end(schema) {
                    let mut successor = Successor::new(grammar, state.offset);
                    successor.keep(state.threads.pop()?, *next);
                    state = successor.state;
                }
            } else {
                state = state.step(grammar, byte)?;
            }
        }
        Some(state)
    }

    pub(crate) fn step(&self, grammar: &Grammar, byte: u8) -> Option<Self> {
        work::charge(1 + self.threads.len());
        let mut successor = Successor::new(grammar, self.offset + 1);
        for thread in &self.threads {
            let (position, next) = match (&thread.position, grammar.node(thread.node)) {
                (Position::Literal(at), Node::Literal(bytes, next))
                    if bytes[*at as usize] == byte =>
                {
                    (Position::Literal(at + 1), next)
                }
                (Position::Json(json), Node::Json(schema, next))
                    if let Some(json) = json.step(schema, byte) =>
                {
                    (Position::Json(json), next)
                }
                (Position::Text(state), Node::Text(text, next))
                    if let TextStep::Inside(state) = text.step(*state, byte) =>
                {
                    (Position::Text(state), next)
                }
                _ => continue,
            };
            successor.keep(
                Thread { node: thread.node, position, crossed: thread.crossed.clone() },
                *next,
            );
        }
        successor.finish()
    }

    /// The state after a token that is not text.
    pub(crate) fn after_special(&self, grammar: &Grammar, token: TokenId) -> Option<Self> {
        let mut successor = Successor::new(grammar, self.offset);
        for thread in &self.threads {
            if let Node::Token(wanted, next) = grammar.node(thread.node)
                && *wanted == token
            {
                successor.enter(*next, &thread.crossed);
            }
        }
        successor.finish()
    }

    /// What all threads agree on.
    pub(crate) fn settled(&self) -> Reading {
        let mut readings = self.threads.iter().map(|thread| self.reading(thread));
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
        let complete = self.threads.iter().find(|thread| thread.node == Grammar::END);
        self.reading(complete.unwrap_or(&self.threads[0]))
    }

    fn reading(&self, thread: &Thread) -> Reading {
        let mut boundaries: Vec<_> = thread.crossed.iter().copied().collect();
        boundaries.reverse();
        Reading { bytes: self.offset, boundaries }
    }
}

/// Collects the threads of the next state. Of two that stand at one place, the first stays.
struct Successor<'g> {
    grammar: &'g Grammar,
    state: State,
    entered: FxHashSet<NodeId>,
}

impl<'g> Successor<'g> {
    fn new(grammar: &'g Grammar, offset: usize) -> Self {
        Self {
            grammar,
            state: State { threads: SmallVec::new(), offset },
            entered: FxHashSet::default(),
        }
    }

    fn finish(self) -> Option<State> {
        (!self.state.threads.is_empty()).then_some(self.state)
    }

    /// Adds a thread that has moved, if it can go on, and then `next`, if its section can end.
    fn keep(&mut self, thread: Thread, next: NodeId) {
        let (goes_on, can_end) = match (&thread.position, self.grammar.node(thread.node)) {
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
            (Position::Text(state), _) => (!self.has_text(thread.node, *state), state.can_end()),
            _ => (true, false),
        };
        let crossed = can_end.then(|| thread.crossed.clone());
        self.state.threads.extend(goes_on.then_some(thread));
        if let Some(crossed) = crossed {
            self.enter(next, &crossed);
        }
    }

    fn has_text(&self, node: NodeId, state: TextState) -> bool {
        let is_same =
            |t: &Thread| t.node == node && matches!(t.position, Position::Text(s) if s == state);
        self.state.threads.iter().any(is_same)
    }

    /// Adds the threads that start at `node`.
    fn enter(&mut self, node: NodeId, crossed: &ListSync<Boundary>) {
        let mut stack: SmallVec<[_; 4]> = smallvec::smallvec![(node, crossed.clone())];
        while let Some((node, crossed)) = stack.pop() {
            let is_first = match node {
                Grammar::END => !self.state.can_stop(),
                _ => self.entered.insert(node),
            };
            let position = match self.grammar.node(node) {
                _ if !is_first => continue,
                Node::Fork(options) => {
                    stack.extend(options.iter().rev().map(|&option| (option, crossed.clone())));
                    continue;
                }
                &Node::Mark(label, edge, next) => {
                    stack.push((
                        next,
                        crossed.push_front(Boundary { label, edge, offset: self.state.offset }),
                    ));
                    continue;
                }
                Node::Text(text, next) => {
                    stack.push((*next, crossed.clone()));
                    if self.has_text(node, text.start()) {
                        continue;
                    }
                    Position::Text(text.start())
                }
                Node::Literal(..) => Position::Literal(0),
                Node::Json(..) => Position::Json(Json::start()),
                Node::Token(..) | Node::End => Position::Waiting,
            };
            self.state.threads.push(Thread { node, position, crossed });
        }
    }
}
