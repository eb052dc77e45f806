//! A short way to finish a whole output: a shortest path through the grammar's sections.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use crate::grammar::{Node, NodeId};
use crate::json::Json;
use crate::state::{Candidate, Position, State};
use crate::text::TextStep;
use crate::{Grammar, TokenId, Vocabulary};

/// The start of a completion: tokens, and then text that a later section may still add to.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Path {
    tokens: Vec<TokenId>,
    text: Vec<u8>,
}

pub(crate) fn tokens(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    state: &State,
) -> Option<Vec<TokenId>> {
    let entry =
        |path: Path, node: NodeId| Reverse((path.tokens.len() + path.text.len(), node, path));
    let rests = state.candidates.iter().filter_map(|candidate| rest_of_section(grammar, candidate));
    let mut queue: BinaryHeap<_> =
        rests.map(|(text, next)| entry(Path { tokens: Vec::new(), text }, next)).collect();
    let mut reached = FxHashSet::default();
    while let Some(Reverse((_, node, mut path))) = queue.pop() {
        let next = match grammar.node(node) {
            _ if !reached.insert(node) => continue,
            Node::End => {
                return Some([path.tokens, vocabulary.table().spell(&path.text)?].concat());
            }
            Node::Fork(options) => {
                queue.extend(options.iter().map(|&option| entry(path.clone(), option)));
                continue;
            }
            Node::Mark(.., next) | Node::Text(_, next) => next,
            Node::Literal(bytes, next) => {
                path.text.extend_from_slice(bytes);
                next
            }
            Node::Token(token, next) => {
                path.tokens.extend(vocabulary.table().spell(&std::mem::take(&mut path.text))?);
                path.tokens.push(*token);
                next
            }
            Node::Json(schema, next) => {
                let Some(value) = Json::start().completion(schema) else { continue };
                path.text.extend(value);
                next
            }
        };
        queue.push(entry(path, *next));
    }
    None
}

/// The bytes that finish the candidate's section, and the node after them.
fn rest_of_section(grammar: &Grammar, candidate: &Candidate) -> Option<(Vec<u8>, NodeId)> {
    Some(match (&candidate.position, grammar.node(candidate.node)) {
        (Position::Literal(at), Node::Literal(bytes, next)) => {
            (bytes[*at as usize..].to_vec(), *next)
        }
        (Position::Json(json), Node::Json(schema, next)) => (json.completion(schema)?, *next),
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
            (bytes, *next)
        }
        _ => (Vec::new(), candidate.node),
    })
}
