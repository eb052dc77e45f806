//! The mask outside a string: between two lexemes, or inside a number or a constant.
//!
//! It walks the trie of [skeletons](crate::vocabulary::skeletons), and steps the JSON machine along.
//! After `[1`, the path `]`, `,` is the token `],`. Where the machine refuses `}`, all tokens that
//! begin so are skipped. At a quote, `string` takes over for the rest of the token.

use molde_schema::Whitespace;

use super::interiors;
use super::json::JsonMasker;
use super::writer::MaskWriter;
use crate::json::cursor::Scope;
use crate::json::number::NumberLexeme;
use crate::json::{Json, Phase};
use crate::vocabulary::skeletons::Spacing;
use crate::vocabulary::string_tokens::StructuralTokens;
use crate::vocabulary::trie::{DIGIT, NodeId, Trie};

/// Fewer tokens than this are quicker to try than to look up.
const FEWEST_TO_CACHE: usize = 32;

impl JsonMasker<'_> {
    pub(super) fn outside_string(&self, json: &Json, writer: &mut MaskWriter) {
        let spacing = match json.phase {
            _ if !self.is_loose => Spacing::Exact,
            _ if json.is_unbegun() => Spacing::LooseAfterLexeme,
            Phase::Number(_) | Phase::Constant(_) => Spacing::LooseAfterLexeme,
            _ => Spacing::Loose,
        };
        let index = self.vocabulary.index().structural(spacing);
        if self.is_loose && json.gap > 0 {
            self.walk_skeletons(index, Trie::ROOT, &Json { gap: 0, ..json.clone() }, writer);
            let spaces_left = Whitespace::LONGEST_RUN - json.gap;
            let too_long = index.indented.iter().take_while(|(indent, _)| *indent > spaces_left);
            too_long.for_each(|&(_, token)| writer.remove(token));
        } else {
            self.walk_skeletons(index, Trie::ROOT, json, writer);
        }
    }

    /// Adds the ids at and below `node`, which `json` has just been led to.
    pub(super) fn walk_skeletons(
        &self,
        index: &StructuralTokens,
        node: NodeId,
        json: &Json,
        writer: &mut MaskWriter,
    ) {
        if let Phase::String(lexeme) = &json.phase {
            if let Some(strings) = index.after_quote(node) {
                self.in_string(strings, json, lexeme, None, writer);
            }
            return;
        }
        let trie = &index.trie;
        if let Phase::Number(number) = &json.phase
            && trie.below(node).marks & !DIGIT == 0
        {
            return self.digits(trie, node, number, json.scope(self.schema), writer);
        }
        writer.add(trie.ids_at(node));
        for (byte, child) in trie.children(node).filter(|(byte, _)| json.may_take(*byte)) {
            let is_in_lexeme = matches!(json.phase, Phase::Number(_) | Phase::Constant(_));
            // Free whitespace at the end of a token changes nothing that matters here.
            if byte == b' ' && self.is_loose && !is_in_lexeme && trie.below(child).depth == 0 {
                if json.takes_whitespace(self.schema, byte) {
                    writer.add(trie.ids_at(child));
                }
            } else if let Some(next) = json.step(self.schema, byte) {
                self.walk_skeletons(index, child, &next, writer);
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
        writer: &mut MaskWriter,
    ) {
        let ids = trie.ids_from(node);
        if takes_all(trie, node, number, scope) {
            return writer.add(ids);
        }
        let search = || {
            let mut found = Vec::new();
            search_digits(trie, node, number, scope, &mut found);
            found
        };
        match number.identity(scope).filter(|_| ids.len() >= FEWEST_TO_CACHE) {
            Some((rule, prefix)) => {
                let interior =
                    interiors::of_number(self.vocabulary, (trie, node), rule, prefix, search);
                writer.add_interior(&interior);
            }
            None => writer.add(&search()),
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
