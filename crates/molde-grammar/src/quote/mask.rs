//! The mask of an output that quotes.
//!
//! The masker knows nothing of the text. What it finds without the quoted cursors is right, but for
//! the tokens that have a quotation mark, which may enter or leave a quote. Those are tried one by
//! one, and so are the few that go on as the text does.

use super::passage::Passage;
use crate::masker::{self, Memo};
use crate::state::State;
use crate::vocabulary::trie::Trie;
use crate::{Grammar, TokenId, Vocabulary, bits, work};

pub(crate) fn fill(
    (grammar, passage): (&Grammar, &Passage),
    vocabulary: &Vocabulary,
    state: &State,
    memo: &mut Memo,
    words: &mut [u32],
) {
    match state.without_quotes(grammar) {
        Some(rest) => masker::fill(grammar, vocabulary, &rest, memo, words),
        None => words.fill(0),
    }
    let (table, is_inside) = (vocabulary.table(), state.quotes().next().is_some());
    let mut tried = vec![0; words.len()];
    let mut judge = |token: TokenId, words: &mut [u32]| {
        if bits::has(&tried, token) {
            return;
        }
        bits::insert(&mut tried, token);
        match table.text(token).and_then(|text| state.after(grammar, text)) {
            Some(_) => bits::insert(words, token),
            None => bits::remove(words, token),
        }
    };
    for &token in vocabulary.index().with_quotation_mark(table) {
        if is_inside || bits::has(words, token) {
            judge(token, words);
        }
    }
    for rest in state.quotes().flat_map(|quote| passage.continuations(quote)) {
        let path = rest.iter().scan(Trie::ROOT, |node, &byte| {
            work::spend(1)?;
            *node = table.trie.child(*node, byte)?;
            Some(*node)
        });
        path.flat_map(|node| table.trie.ids_at(node)).for_each(|&token| judge(token, words));
    }
}
