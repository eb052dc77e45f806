//! The mask between two lexemes, or inside a number or a word.

use molde_schema::Whitespace;

use super::{Canvas, Painter, interior};
use crate::json::cursor::Scope;
use crate::json::number::NumberLexeme;
use crate::json::{Json, Phase};
use crate::mask;
use crate::vocabulary::between::{Between, Spacing};
use crate::vocabulary::trie::{DIGIT, NodeId, Trie};

/// Fewer tokens than this are quicker to try than to look up.
const FEWEST_TO_CACHE: usize = 32;

impl Painter<'_> {
    pub(super) fn between_lexemes(&self, json: &Json, words: &mut [u32]) {
        let spacing = match json.phase {
            _ if !self.is_loose => Spacing::Exact,
            _ if json.is_unbegun() => Spacing::LooseAfterLexeme,
            Phase::Number(_) | Phase::Spelling(_) => Spacing::LooseAfterLexeme,
            _ => Spacing::Loose,
        };
        let between = self.vocabulary.between(spacing);
        if self.is_loose && json.gap > 0 {
            self.between(between, Trie::ROOT, &Json { gap: 0, ..json.clone() }, words);
            let room = Whitespace::LONGEST_RUN - json.gap;
            let too_long = between.indented.iter().take_while(|(indent, _)| *indent > room);
            too_long.for_each(|&(_, token)| mask::remove(words, token));
        } else {
            self.between(between, Trie::ROOT, json, words);
        }
    }

    /// Adds the ids at and below `node`, which `json` has just been led to.
    pub(super) fn between(&self, index: &Between, node: NodeId, json: &Json, words: &mut [u32]) {
        if let Phase::String(lexeme) = &json.phase {
            if let Some(inside) = index.inside(node) {
                self.string(inside, json, lexeme, None, &mut Canvas { words, is_stale: false });
            }
            return;
        }
        let trie = &index.trie;
        if let Phase::Number(number) = &json.phase
            && trie.below(node).marks & !DIGIT == 0
        {
            return self.digits(trie, node, number, json.scope(self.schema), words);
        }
        mask::insert_all(words, trie.ids_at(node));
        for (byte, child) in trie.children(node).filter(|(byte, _)| json.may_take(*byte)) {
            let is_in_lexeme = matches!(json.phase, Phase::Number(_) | Phase::Spelling(_));
            // Free whitespace at the end of a token changes nothing that matters here.
            if byte == b' ' && self.is_loose && !is_in_lexeme && trie.below(child).depth == 0 {
                if json.takes_whitespace(self.schema, byte) {
                    mask::insert_all(words, trie.ids_at(child));
                }
            } else if let Some(next) = json.step(self.schema, byte) {
                self.between(index, child, &next, words);
            }
        }
    }

    /// Adds the ids at and below `node`, where there are only digits.
    fn digits(
        &self,
        trie: &Trie,
        node: NodeId,
        number: &NumberLexeme,
        scope: Scope,
        words: &mut [u32],
    ) {
        let ids = trie.ids_from(node);
        let depth = trie.below(node).depth.into();
        if depth == 0 || number.takes_any_digits(scope, depth) {
            return mask::insert_all(words, ids);
        }
        let search = || {
            let mut found = Vec::new();
            search_digits(trie, node, number, scope, &mut found);
            found
        };
        match number.identity(scope).filter(|_| ids.len() >= FEWEST_TO_CACHE) {
            Some((rule, prefix)) => {
                let interior =
                    interior::of_number(self.vocabulary, (trie, node), rule, prefix, search);
                interior.tokens.paint(&mut Canvas { words, is_stale: false });
            }
            None => mask::insert_all(words, &search()),
        }
    }
}

fn search_digits(
    trie: &Trie,
    node: NodeId,
    number: &NumberLexeme,
    scope: Scope,
    found: &mut Vec<u32>,
) {
    let depth = trie.below(node).depth.into();
    if depth == 0 || number.takes_any_digits(scope, depth) {
        return found.extend_from_slice(trie.ids_from(node));
    }
    found.extend_from_slice(trie.ids_at(node));
    for (digit, child) in trie.children(node) {
        if let Some(next) = number.step(scope, digit) {
            search_digits(trie, child, &next, scope, found);
        }
    }
}
