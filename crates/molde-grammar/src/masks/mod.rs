//! Computes masks without trying every token.
//!
//! A mask is an *interior* plus a *patch*. The interior holds the tokens that stay inside the
//! current lexeme. It depends on no stack, so it is cached by content and shared between schemas.
//! The patch holds the few tokens that leave the lexeme; they are judged on the live stack, by
//! the same transition function that accepts them, and are then kept for that place in that schema.

mod between;
mod canvas;
mod interior;
mod listed;
mod patches;
mod probe;
mod recall;
mod shadow;
mod string;

use molde_schema::{Schema, Whitespace};

use self::canvas::Canvas;
pub(crate) use self::interior::{InteriorKey, Shared};
pub(crate) use self::patches::Patches;
pub(crate) use self::probe::characters_in;
use self::recall::Subject;
pub(crate) use self::string::Memo;
use crate::grammar::Node;
use crate::json::escape::Pending;
use crate::json::{Json, Phase};
use crate::state::{Position, State};
use crate::vocabulary::trie::{CLOSING_BRACKET, Marks, NodeId, QUOTE, Trie, mark};
use crate::{Grammar, TokenId, Vocabulary};

/// Computes the part of a mask that stays within one JSON value.
struct Painter<'a> {
    schema: &'a Schema,
    vocabulary: &'a Vocabulary,
    is_loose: bool,
}

pub(crate) fn fill(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    state: &State,
    memo: &mut Memo,
    words: &mut [u32],
) {
    let width = words.len();
    let mut canvas = Canvas::blank(words);
    let trie = &*vocabulary.0.trie;
    for thread in &state.threads {
        match (&thread.position, grammar.node(thread.node)) {
            (Position::Json(json), Node::Json(schema, next)) => {
                let is_loose = schema.style().whitespace == Whitespace::Any;
                let painter = Painter { schema, vocabulary, is_loose };
                // A painter also takes tokens out, so it needs a canvas of its own.
                if canvas.is_blank() {
                    painter.paint(json, memo, &mut canvas);
                } else {
                    let mut words = vec![0; width];
                    painter.paint(json, memo, &mut Canvas::over(&mut words));
                    canvas.add_words(&words);
                }
                if *next != Grammar::END
                    && let Some(alone) = state.only(|other| std::ptr::eq(other, thread))
                {
                    walk(grammar, trie, Trie::ROOT, &alone, true, &mut canvas);
                }
            }
            (Position::Text(position), Node::Text(text, _)) => {
                let interior = interior::of_text(vocabulary, text, *position);
                canvas.add_interior(&interior);
                for &token in &interior.exits {
                    if vocabulary
                        .text(token)
                        .is_some_and(|text| state.after(grammar, text).is_some())
                    {
                        canvas.add(&[token]);
                    }
                }
            }
            _ => {}
        }
    }
    if let Some(literals) = state.only(|thread| matches!(thread.position, Position::Literal(_))) {
        walk(grammar, trie, Trie::ROOT, &literals, false, &mut canvas);
    }
    let is_special =
        |&token: &TokenId| (token as usize) < vocabulary.len() && vocabulary.text(token).is_none();
    special_tokens(grammar, state).filter(is_special).for_each(|token| canvas.add(&[token]));
    canvas.add(if state.can_stop() { &vocabulary.0.ends } else { &[] });
}

/// The special tokens that the grammar asks for at `state`.
pub(crate) fn special_tokens(grammar: &Grammar, state: &State) -> impl Iterator<Item = TokenId> {
    state.threads.iter().filter_map(|thread| match grammar.node(thread.node) {
        Node::Token(token, _) => Some(*token),
        _ => None,
    })
}

/// Whether some token starts with `prefix` and goes on with bytes that `state` allows.
pub(crate) fn can_extend(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    state: &State,
    prefix: &[u8],
) -> bool {
    fn search(grammar: &Grammar, trie: &Trie, node: NodeId, state: &State) -> bool {
        trie.children(node).any(|(byte, child)| {
            let goes_on =
                |next| !trie.ids_at(child).is_empty() || search(grammar, trie, child, &next);
            state.step(grammar, byte).is_some_and(goes_on)
        })
    }
    let trie = &vocabulary.0.trie;
    trie.find(prefix).is_some_and(|node| search(grammar, trie, node, state))
}

/// Adds the tokens below `node` that `state` allows, by trying them. While `is_leaving` a JSON
/// value, those that cannot get out of it are skipped.
fn walk(
    grammar: &Grammar,
    trie: &Trie,
    node: NodeId,
    state: &State,
    is_leaving: bool,
    canvas: &mut Canvas,
) {
    for (byte, child) in trie.children(node) {
        if (!is_leaving || may_leave_value(state, bytes_from(trie, byte, child)))
            && let Some(next) = state.step(grammar, byte)
        {
            canvas.add(trie.ids_at(child));
            let is_inside = next.sole_json().is_some_and(|json| !json.is_unbegun());
            walk(grammar, trie, child, &next, is_leaving && is_inside, canvas);
        }
    }
}

fn bytes_from(trie: &Trie, byte: u8, node: NodeId) -> Marks {
    trie.below(node).marks | mark(byte)
}

/// A token gets out of a string only by a quote, and out of a container only by a bracket.
fn may_leave_value(state: &State, bytes: Marks) -> bool {
    let Some(json) = state.sole_json() else { return true };
    (json.frame.is_none() || bytes & CLOSING_BRACKET != 0)
        && (!matches!(json.phase, Phase::String(_)) || bytes & QUOTE != 0)
}

impl Painter<'_> {
    fn paint(&self, json: &Json, memo: &mut Memo, canvas: &mut Canvas) {
        let mut paint = |canvas: &mut Canvas| match &json.phase {
            Phase::String(lexeme) if lexeme.pending == Pending::None => {
                self.string(&self.vocabulary.0.inside, json, lexeme, Some(memo), canvas);
            }
            Phase::String(lexeme) => self.inside_character(json, lexeme, canvas),
            _ => self.between_lexemes(json, canvas),
        };
        // Text that follows no list of words seldom comes twice.
        match json.string().is_some_and(|lexeme| lexeme.lists().next().is_none()) {
            true => paint(canvas),
            false => self.recall(json, Subject::Mask(&json.phase, json.gap), canvas, paint),
        }
    }

    /// Adds the tokens below `node` that `json` allows, by trying them. With `needed` bytes, only
    /// those that have one before the string ends are sure to be found.
    fn try_all(&self, node: NodeId, json: &Json, needed: Option<Marks>, canvas: &mut Canvas) {
        let trie = &*self.vocabulary.0.trie;
        for (byte, child) in trie.children(node) {
            if needed.is_none_or(|needed| bytes_from(trie, byte, child) & needed != 0)
                && let Some(next) = json.step(self.schema, byte)
            {
                canvas.add(trie.ids_at(child));
                let needed = needed.filter(|_| matches!(next.phase, Phase::String(_)));
                self.try_all(child, &next, needed, canvas);
            }
        }
    }
}
