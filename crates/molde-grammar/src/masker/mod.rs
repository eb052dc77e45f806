//! Computes masks without trying every token.
//!
//! A mask is an *interior* plus a *patch*. Take the text `{"name": "Jo`, where `age` is required too:
//!
//! | Token | Part | Allowed |
//! |---|---|---|
//! | `hn` | The interior, since it stays inside the string | Yes, as in any free string |
//! | `hn",` | The patch, since it leaves the string | Yes: the stack takes a comma |
//! | `hn"}` | The patch | No: the stack still needs `age` |
//!
//! The interior is nearly all of the mask. It depends on no stack, so it is cached by content and
//! shared between schemas (`interiors`). The patch is small. It is judged on the live stack, by the
//! machine that accepts tokens (`string`, `structure`), and is then kept (`recall`).
//!
//! This file joins the masks of all the sections that the output may be in.

mod exclusions;
mod interiors;
mod json;
mod literals;
mod memo;
mod notated;
mod probe;
mod recall;
mod string;
mod structure;
mod walk;
mod writer;

use self::json::JsonMasker;
pub(crate) use self::memo::Memo;
use self::notated::NotatedMasker;
use self::walk::{Sought, walk};
use self::writer::MaskWriter;
use crate::grammar::Node;
use crate::state::{Position, State};
use crate::vocabulary::interior::Exits;
use crate::vocabulary::trie::{NodeId, Trie};
use crate::{Grammar, TokenId, Vocabulary, bits};

pub(crate) fn fill(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    state: &State,
    memo: &mut Memo,
    words: &mut [u32],
) {
    let width = words.len();
    let mut writer = MaskWriter::blank(words);
    let trie = &*vocabulary.table().trie;
    for candidate in &state.candidates {
        match (&candidate.position, grammar.node(candidate.node)) {
            (Position::Json(json), Node::Json(schema, next)) => {
                let masker = JsonMasker::new(schema, vocabulary);
                if writer.is_blank() {
                    masker.write(json, memo, &mut writer);
                } else {
                    let mut words = vec![0; width];
                    masker.write(json, memo, &mut MaskWriter::blank(&mut words));
                    writer.add_words(&words);
                }
                if *next != Grammar::END
                    && let Some(alone) = state.only(|other| std::ptr::eq(other, candidate))
                {
                    let alone = alone.without_notes(grammar);
                    walk(grammar, (trie, Trie::ROOT), &alone, Sought::LeavingValue, &mut writer);
                }
            }
            (Position::Text(position), Node::Text(text, _)) => {
                let interior = interiors::of_text(vocabulary, text, *position);
                writer.add_interior(&interior);
                let Exits::Terminators(terminators) = &interior.exits else { continue };
                for &token in terminators {
                    if vocabulary
                        .text(token)
                        .is_some_and(|text| state.after(grammar, text).is_some())
                    {
                        writer.add(&[token]);
                    }
                }
            }
            _ => {}
        }
    }
    if let Some(literals) =
        state.only(|candidate| matches!(candidate.position, Position::Literal(_)))
    {
        let literals = literals.without_notes(grammar);
        walk(grammar, (trie, Trie::ROOT), &literals, Sought::All, &mut writer);
    }
    if grammar.has_notation {
        NotatedMasker { grammar, vocabulary }.write(state, memo, &mut writer);
    }
    let is_special =
        |&token: &TokenId| (token as usize) < vocabulary.len() && vocabulary.text(token).is_none();
    state.special_tokens(grammar).filter(is_special).for_each(|token| writer.add(&[token]));
    if state.can_stop() {
        writer.add(&vocabulary.table().ends);
    }
    writer.clear_if_blank();
}

/// Whether some token starts with `prefix` and goes on with bytes that `state` allows.
pub(crate) fn can_extend(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    state: &State,
    prefix: &[u8],
) -> bool {
    fn search(grammar: &Grammar, trie: &Trie, node: NodeId, state: &State) -> bool {
        let possible = state.next_bytes(grammar);
        trie.children(node).filter(|&(byte, _)| bits::has(&possible, byte.into())).any(
            |(byte, child)| {
                let goes_on =
                    |next| !trie.ids_at(child).is_empty() || search(grammar, trie, child, &next);
                state.step(grammar, byte).is_some_and(goes_on)
            },
        )
    }
    let trie = &vocabulary.table().trie;
    trie.find(prefix).is_some_and(|node| search(grammar, trie, node, state))
}
