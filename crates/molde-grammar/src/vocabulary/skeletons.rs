//! The tokens that can start outside a string, sorted by their *skeletons*.
//!
//! Only a few thousand tokens are made of JSON's punctuation, and far fewer differ in more than
//! whitespace. A skeleton is a token's bytes up to its first quote, less the whitespace that means
//! nothing. Tokens with one skeleton are judged together. Where any spacing is allowed:
//!
//! | Token | Skeleton | After the quote |
//! |---|---|---|
//! | `},` and ` },` | `},` | |
//! | `},\n` and `},\n\n` | `}, ` | |
//! | `{"` | `{"` | Nothing |
//! | ` {"name` | `{"` | `name` |

use molde_schema::Whitespace;

use super::trie::{Entry, NodeId, Trie};
use crate::json::is_whitespace;

/// What a skeleton keeps of whitespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spacing {
    /// All of it, for the fixed layouts.
    Exact,
    /// One space for a run that ends the token, or follows a number or a constant.
    Loose,
    /// Also one for a leading run, which matters where a number or a constant is still open.
    LooseAfterLexeme,
}

/// A trie of skeletons. `Quoted` is an index of what the tokens have after their quote.
#[derive(Debug)]
pub(crate) struct Skeletons<Quoted> {
    pub(crate) trie: Trie,
    /// For each node that a quote leads to, what follows the quote.
    after_quotes: Vec<Option<Box<Quoted>>>,
    /// The ids that start with whitespace, each with how much, the most first.
    pub(crate) indented: Vec<(u8, u32)>,
}

impl<Quoted> Skeletons<Quoted> {
    pub(super) fn new<'a>(
        entries: impl Iterator<Item = (&'a [u8], u32)>,
        spacing: Spacing,
        index: impl Fn(&[Entry]) -> Quoted,
    ) -> Self {
        let mut split: Vec<_> = entries
            .filter_map(|(bytes, id)| Some((skeleton(bytes, spacing)?, bytes, id)))
            .collect();
        split.sort_unstable();
        let trie = Trie::new(split.iter().map(|((skeleton, _), _, id)| (&**skeleton, *id)));

        let mut after_quotes: Vec<_> = std::iter::repeat_with(|| None).take(trie.len()).collect();
        for group in split.chunk_by(|((a, _), ..), ((b, _), ..)| a == b) {
            let ((skeleton, _), ..) = &group[0];
            if let Some(node) = trie.find(skeleton).filter(|_| skeleton.ends_with(b"\"")) {
                let rests: Vec<Entry> =
                    group.iter().map(|((_, rest), _, id)| (*rest, *id)).collect();
                after_quotes[node as usize] = Some(Box::new(index(&rests)));
            }
        }

        let indent =
            |bytes: &[u8]| bytes.iter().take_while(|&&byte| is_whitespace(byte)).count() as u8;
        let mut indented: Vec<_> =
            split.iter().map(|(_, bytes, id)| (indent(bytes), *id)).collect();
        indented.retain(|(indent, _)| *indent > 0);
        indented.sort_unstable_by(|a, b| b.cmp(a));
        Self { trie, after_quotes, indented }
    }

    #[inline]
    pub(crate) fn after_quote(&self, node: NodeId) -> Option<&Quoted> {
        self.after_quotes[node as usize].as_deref()
    }
}

/// The skeleton of `bytes` and what follows its quote, unless JSON has no place for them.
pub(super) fn skeleton(bytes: &[u8], spacing: Spacing) -> Option<(Vec<u8>, &[u8])> {
    let is_lexeme = |byte: u8| {
        matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.') || b"truefalsnE".contains(&byte)
    };
    let is_structural =
        |byte: u8| is_lexeme(byte) || is_whitespace(byte) || b"{}[]:,".contains(&byte);
    let (head, rest) = match bytes.iter().position(|&byte| !is_structural(byte)) {
        Some(quote) if bytes[quote] == b'"' => bytes.split_at(quote + 1),
        Some(_) => return None,
        None => (bytes, &[][..]),
    };
    let mut skeleton = Vec::new();
    let mut runs = head.chunk_by(|&a, &b| is_whitespace(a) == is_whitespace(b)).peekable();
    while let Some(run) = runs.next() {
        match spacing {
            _ if !is_whitespace(run[0]) => skeleton.extend_from_slice(run),
            Spacing::Exact => skeleton.push((run == b" ").then_some(b' ')?),
            _ if run.len() > Whitespace::LONGEST_RUN.into() => return None,
            _ => {
                let after_lexeme =
                    skeleton.last().map_or(spacing == Spacing::LooseAfterLexeme, |&b| is_lexeme(b));
                skeleton.extend((after_lexeme || runs.peek().is_none()).then_some(b' '));
            }
        }
    }
    Some((skeleton, rest))
}
