//! Finds the tokens that spell the start of what is left of a literal: an enum's member, or a key.
//!
//! The sorted literals are a trie too, so this walks two tries side by side. With `green` and `grey`
//! after `"gr`, it follows `e`, then `ee` and `ey`, then `een`, and sees no other token.

use std::ops::Range;

use super::writer::MaskWriter;
use crate::json::cursor::{Owner, Scope};
use crate::json::escape::{Pending, Unit};
use crate::json::string::StringLexeme;
use crate::utf8::first_character;
use crate::vocabulary::trie::{BACKSLASH, NodeId, Trie};
use crate::work;

pub(super) fn add(trie: &Trie, lexeme: &StringLexeme, scope: Scope, writer: &mut MaskWriter) {
    for (owner, range) in lexeme.lists() {
        let is_plain = scope.is_plain(owner, None);
        Walk { trie, lexeme, scope, owner, is_plain, writer }.follow(
            Trie::ROOT,
            range,
            lexeme.text.len(),
        );
    }
}

struct Walk<'a, 'c> {
    trie: &'a Trie,
    lexeme: &'a StringLexeme,
    scope: Scope<'a>,
    owner: Owner,
    is_plain: bool,
    writer: &'a mut MaskWriter<'c>,
}

impl Walk<'_, '_> {
    /// `node` spells the literals in `range` up to byte `depth`. The first of them is permitted.
    fn follow(&mut self, node: NodeId, mut range: Range<u32>, depth: usize) {
        let (trie, list) = (self.trie, self.scope.literals(self.owner));
        self.writer.add(trie.ids_at(node));
        if trie.below(node).depth == 0 {
            return;
        }
        let has_escapes = trie.below(node).marks & BACKSLASH != 0;
        let mut first = range.next();
        while let Some(literal) = first.filter(|_| work::spend(4).is_some()) {
            let rest = &list.get(literal)[depth..];
            if let Some(character) = first_character(rest) {
                let bytes = &rest[..character.len_utf8()];
                range.start = list.run_end(range.clone(), depth, bytes);
                let group = literal..range.start;
                let needs_escape = matches!(character, ..' ' | '"' | '\\');
                if !needs_escape && let Some(next) = self.descend(node, bytes) {
                    self.follow(next, group.clone(), depth + bytes.len());
                }
                if has_escapes
                    && (needs_escape || !self.is_plain)
                    && let Some(backslash) = trie.child(node, b'\\')
                {
                    self.escape(
                        backslash,
                        Pending::Backslash { high: 0 },
                        character,
                        &group,
                        depth + bytes.len(),
                    );
                }
            }
            first = range.find(|&literal| self.lexeme.permits(self.scope, self.owner, literal));
        }
    }

    /// Follows the bytes of one character, and adds the ids that end inside it.
    #[inline]
    fn descend(&mut self, node: NodeId, bytes: &[u8]) -> Option<NodeId> {
        bytes[1..].iter().try_fold(self.trie.child(node, bytes[0])?, |node, &byte| {
            self.writer.add(self.trie.ids_at(node));
            self.trie.child(node, byte)
        })
    }

    /// `node` stands in an escape that is meant to become `character`.
    fn escape(
        &mut self,
        node: NodeId,
        pending: Pending,
        character: char,
        group: &Range<u32>,
        depth: usize,
    ) {
        if !pending.can_become(character, self.is_plain) {
            return;
        }
        self.writer.add(self.trie.ids_at(node));
        // A letter or a digit has no short escape, and those are nearly all that literals hold.
        if pending == (Pending::Backslash { high: 0 }) && character.is_alphanumeric() {
            let hex = Pending::Hex { high: 0, value: 0, digits: 0 };
            return self
                .trie
                .child(node, b'u')
                .map_or((), |child| self.escape(child, hex, character, group, depth));
        }
        for (byte, child) in self.trie.children(node) {
            match pending.feed(byte) {
                Some(Unit::Pending(pending)) => {
                    self.escape(child, pending, character, group, depth)
                }
                Some(Unit::Character { character: spelled, is_plain })
                    if spelled == character && (is_plain || !self.is_plain) =>
                {
                    self.follow(child, group.clone(), depth);
                }
                _ => {}
            }
        }
    }
}
