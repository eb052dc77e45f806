//! Where each value lies in the text of a complete turn, and its JSON pointer.
//!
//! The matcher has accepted the text, so nothing here checks it.

use std::ops::Range;

use molde_grammar::Reading;

use crate::chat::Label;

pub(super) struct Node {
    pub pointer: String,
    /// Its bytes in the output.
    pub range: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Kind {
    String,
    Number,
    /// `true`, `false` or `null`.
    Word,
    Object {
        members: usize,
    },
    Array {
        items: usize,
    },
}

impl Node {
    pub fn is_leaf(&self) -> bool {
        !matches!(self.kind, Kind::Object { members: 1.. } | Kind::Array { items: 1.. })
    }
}

pub(super) fn continues_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
}

/// The values of the format or of the calls, each before those inside it.
pub(super) fn outline(reading: &Reading, output: &str) -> Vec<Node> {
    let (mut nodes, mut calls) = (Vec::new(), 0);
    // A turn's labelled sections never nest, so their boundaries come in pairs.
    for [start, end] in reading.boundaries.as_chunks().0 {
        let root = match Label::from_number(start.label) {
            Label::Json => String::new(),
            Label::Input(_) => {
                calls += 1;
                format!("/{}", calls - 1)
            }
            Label::Thinking | Label::Text | Label::Afterword => continue,
        };
        scan(&output.as_bytes()[..end.offset], start.offset, &root, &mut nodes);
    }
    nodes
}

/// Adds the nodes of the value that runs from `at` to the end of `text`.
fn scan(text: &[u8], mut at: usize, root: &str, nodes: &mut Vec<Node>) {
    let (mut open, mut key) = (Vec::<usize>::new(), None::<String>);
    while let Some(&byte) = text.get(at) {
        let start = at;
        at += lexeme_length(&text[start..]);
        let kind = match byte {
            b'{' => Kind::Object { members: 0 },
            b'[' => Kind::Array { items: 0 },
            b'"' => Kind::String,
            b'-' | b'0'..=b'9' => Kind::Number,
            b't' | b'f' | b'n' => Kind::Word,
            b'}' | b']' => {
                open.pop().into_iter().for_each(|container| nodes[container].range.end = at);
                continue;
            }
            _ => continue,
        };
        let pointer = match open.last().map(|&container| &mut nodes[container]) {
            Some(Node { pointer, kind: Kind::Array { items }, .. }) => {
                *items += 1;
                format!("{pointer}/{}", *items - 1)
            }
            Some(Node { pointer, kind: Kind::Object { members }, .. }) => {
                let Some(key) = key.take() else {
                    key = serde_json::from_slice(&text[start..at]).ok();
                    continue;
                };
                *members += 1;
                format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
            }
            _ => root.to_owned(),
        };
        open.extend(matches!(byte, b'{' | b'[').then_some(nodes.len()));
        nodes.push(Node { pointer, range: start..at, kind });
    }
}

fn lexeme_length(text: &[u8]) -> usize {
    match text[0] {
        b'"' => {
            let mut at = 1;
            while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'"') {
                at += if byte == b'\\' { 2 } else { 1 };
            }
            text.len().min(at + 1)
        }
        b'-' | b'0'..=b'9' => text.iter().take_while(|&&byte| continues_number(byte)).count(),
        b't' | b'f' | b'n' => text.iter().take_while(|byte| byte.is_ascii_lowercase()).count(),
        _ => 1,
    }
}
