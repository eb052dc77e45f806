//! Finds tokens by trying them: down a trie, with the state stepped alongside.

use super::writer::MaskWriter;
use crate::json::Phase;
use crate::state::State;
use crate::vocabulary::trie::{CLOSING_BRACKET, Marks, NodeId, QUOTE, Trie};
use crate::{Grammar, bits};

/// Which tokens a walk has to find.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sought {
    All,
    /// Those that get out of a JSON value, into the section after it.
    LeavingValue,
}

/// Adds the tokens below `node` that `state` allows.
pub(super) fn walk(
    grammar: &Grammar,
    (trie, node): (&Trie, NodeId),
    state: &State,
    sought: Sought,
    writer: &mut MaskWriter,
) {
    if trie.below(node).depth == 0 {
        return;
    }
    let possible = state.next_bytes(grammar);
    for (byte, child) in trie.children(node) {
        if bits::has(&possible, byte.into())
            && (sought == Sought::All || may_leave_value(state, trie.marks_from(byte, child)))
            && let Some(next) = state.step(grammar, byte)
        {
            writer.add(trie.ids_at(child));
            let is_inside = next.sole_json().is_some_and(|json| !json.is_unbegun());
            let sought = if is_inside { sought } else { Sought::All };
            walk(grammar, (trie, child), &next, sought, writer);
        }
    }
}

/// A token gets out of a string only by a quote, and out of a container only by a bracket.
fn may_leave_value(state: &State, bytes: Marks) -> bool {
    let Some(json) = state.sole_json() else { return true };
    (json.stack.is_empty() || bytes & CLOSING_BRACKET != 0)
        && (!matches!(json.phase, Phase::String(_)) || bytes & QUOTE != 0)
}
