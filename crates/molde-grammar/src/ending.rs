//! A short way to finish a whole output: a shortest path through the grammar's sections.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use crate::grammar::{Node, NodeId};
use crate::json::Json;
use crate::notation::Notated;
use crate::state::{Candidate, Position, State};
use crate::text::TextStep;
use crate::{Grammar, Symbol, TokenId, Vocabulary};

/// The start of a completion: tokens, and then text that a later section may still add to.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Path {
    tokens: Vec<TokenId>,
    text: Vec<u8>,
}

impl Path {
    /// `None` if the vocabulary cannot spell the text before a token.
    fn then(mut self, symbols: Vec<Symbol>, vocabulary: &Vocabulary) -> Option<Self> {
        for symbol in symbols {
            match symbol {
                Symbol::Byte(byte) => self.text.push(byte),
                Symbol::Token(token) => {
                    self.tokens.extend(vocabulary.table().spell(&std::mem::take(&mut self.text))?);
                    self.tokens.push(token);
                }
            }
        }
        Some(self)
    }
}

fn spelled(bytes: &[u8]) -> Vec<Symbol> {
    bytes.iter().copied().map(Symbol::Byte).collect()
}

pub(crate) fn tokens(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    state: &State,
) -> Option<Vec<TokenId>> {
    let entry =
        |path: Path, node: NodeId| Reverse((path.tokens.len() + path.text.len(), node, path));
    let rests = state.candidates.iter().filter_map(|candidate| rest_of_section(grammar, candidate));
    let start = |(rest, next)| Some(entry(Path::default().then(rest, vocabulary)?, next));
    let mut queue: BinaryHeap<_> = rests.filter_map(start).collect();
    let mut reached = FxHashSet::default();
    while let Some(Reverse((_, node, path))) = queue.pop() {
        let (symbols, next) = match grammar.node(node) {
            _ if !reached.insert(node) => continue,
            Node::End => {
                return Some([path.tokens, vocabulary.table().spell(&path.text)?].concat());
            }
            Node::Fork(options) => {
                queue.extend(options.iter().map(|&option| entry(path.clone(), option)));
                continue;
            }
            Node::Mark(.., next) | Node::Text(_, next) => (Some(Vec::new()), next),
            Node::Literal(bytes, next) => (Some(spelled(bytes)), next),
            Node::Token(token, next) => (Some(vec![Symbol::Token(*token)]), next),
            Node::Json(schema, next) => {
                (Json::start().completion(schema).as_deref().map(spelled), next)
            }
            Node::Notated(schema, notation, next) => {
                (notation.completion(schema, &Notated::start()), next)
            }
        };
        let longer = symbols.and_then(|symbols| path.then(symbols, vocabulary));
        queue.extend(longer.map(|path| entry(path, *next)));
    }
    None
}

/// The symbols that finish the candidate's section, and the node after them.
fn rest_of_section(grammar: &Grammar, candidate: &Candidate) -> Option<(Vec<Symbol>, NodeId)> {
    Some(match (&candidate.position, grammar.node(candidate.node)) {
        (Position::Literal(at), Node::Literal(bytes, next)) => {
            (spelled(&bytes[*at as usize..]), *next)
        }
        (Position::Json(json), Node::Json(schema, next)) => {
            (spelled(&json.completion(schema)?), *next)
        }
        (Position::Notated(at), Node::Notated(schema, notation, next)) => {
            (notation.completion(schema, at)?, *next)
        }
        (&Position::Text(mut state), Node::Text(text, next)) => {
            let mut bytes = Vec::new();
            while !state.can_end() {
                let (byte, after) = (0x80..0xC0).find_map(|byte| match text.step(state, byte) {
                    TextStep::Inside(after) => Some((byte, after)),
                    _ => None,
                })?;
                bytes.push(byte);
                state = after;
            }
            (spelled(&bytes), *next)
        }
        _ => (Vec::new(), candidate.node),
    })
}
