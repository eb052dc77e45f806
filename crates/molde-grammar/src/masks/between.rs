//! The mask between two lexemes, or inside a number or a word.

use molde_schema::Whitespace;

use super::{Canvas, Painter, interior};
use crate::json::cursor::Scope;
use crate::json::number::NumberLexeme;
use crate::json::{Json, Phase};
use crate::vocabulary::between::{Between, Spacing};
use crate::vocabulary::trie::{DIGIT, NodeId, Trie};

/// Fewer tokens than this are quicker to try than to look up.
const FEWEST_TO_CACHE: usize = 32;

impl Painter<'_> {
    pub(super) fn between_lexemes(&self, json: &Json, canvas: &mut Canvas) {
        let spacing = match json.phase {
            _ if !self.is_loose => Spacing::Exact,
            _ if json.is_unbegun() => Spacing::LooseAfterLexeme,
            Phase::Number(_) | Phase::Spelling(_) => Spacing::LooseAfterLexeme,
            _ => Spacing::Loose,
        };
        let between = self.vocabulary.between(spacing);
        if self.is_loose && json.gap > 0 {
            self.between(between, Trie::ROOT, &Json { gap: 0, ..json.clone() }, canvas);
            let room = Whitespace::LONGEST_RUN - json.gap;
            let too_long = between.indented.iter().take_while(|(indent, _)| *indent > room);
            too_long.for_each(|&(_, token)| canvas.remove(token));
        } else {
            self.between(between, Trie::ROOT, json, canvas);
        }
    }

    /// Adds the ids at and below `node`, which `json` has just been led to.
    pub(super) fn between(&self, index: &Between, node: NodeId, json: &Json, canvas: &mut Canvas) {
        if let Phase::String(lexeme) = &json.phase {
            if let Some(inside) = index.inside(node) {
                self.string(inside, json, lexeme, None, canvas);
            }
            return;
        }
        let trie = &index.trie;
        if let Phase::Number(number) = &json.phase
            && trie.below(node).marks & !DIGIT == 0
        {
            return self.digits(trie, node, number, json.scope(self.schema), canvas);
        }
        canvas.add(trie.ids_at(node));
        for (byte, child) in trie.children(node).filter(|(byte, _)| json.may_take(*byte)) {
            let is_in_lexeme = matches!(json.phase, Phase::Number(_) | Phase::Spelling(_));
            // Free whitespace at the end of a token changes nothing that matters here.
            if byte == b' ' && self.is_loose && !is_in_lexeme && trie.below(child).depth == 0 {
                if json.takes_whitespace(self.schema, byte) {
                    canvas.add(trie.ids_at(child));
                }
            } else if let Some(next) = json.step(self.schema, byte) {
                self.between(index, child, &next, canvas);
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
        canvas: &mut Canvas,
    ) {
        let ids = trie.ids_from(node);
        if takes_all(trie, node, number, scope) {
            return canvas.add(ids);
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
                canvas.add_interior(&interior);
            }
            None => canvas.add(&search()),
        }
    }
}

fn takes_all(trie: &Trie, node: NodeId, number: &NumberLexeme, scope: Scope) -> bool {
    let depth = trie.below(node).depth.into();
    depth == 0 || number.takes_any_digits(scope, depth)
}

fn search_digits(
    trie: &Trie,
    node: NodeId,
    number: &NumberLexeme,
    scope: Scope,
    found: &mut Vec<u32>,
) {
    found.extend_from_slice(trie.ids_at(node));
    for (digit, child) in trie.children(node) {
        match number.step(scope, digit) {
            Some(next) if takes_all(trie, child, &next, scope) => {
                found.extend_from_slice(trie.ids_from(child));
            }
            Some(next) => search_digits(trie, child, &next, scope, found),
            None => {}
        }
    }
}
