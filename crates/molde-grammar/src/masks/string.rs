//! The mask inside a string.
//!
//! What follows the closing quote is the same for every *fresh* string of one language, so its
//! tails are judged once, after a stand-in. Only the few contents that would complete a *known*
//! string (a name, an enum member, a key or value written before) are closed one by one.

use std::sync::Arc;

use molde_schema::shape::{PLENTY, StateId, UNBOUNDED};
use smallvec::{SmallVec, smallvec};

use super::interior::{Interior, Shared, StringPlace};
use super::probe::Probe;
use super::{Canvas, Painter, QUOTE};
use crate::json::string::{Fed, Scope, Source, StringLexeme};
use crate::json::{Frame, Json};
use crate::mask;
use crate::vocabulary::inside::Inside;
use crate::vocabulary::trie::{NodeId, Trie};

/// A bitset over the tails of an [`Inside`].
type Tails = SmallVec<[u32; 8]>;

/// Indices of the contents of an [`Inside`].
type Contents = SmallVec<[u32; 8]>;

/// The tails that could follow a fresh string at the last step. They stay the same for as long as
/// the string lasts, and often for the next one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memo(Option<(Arc<Frame>, Source, Tails)>);

impl Painter<'_> {
    /// Adds the ids of `inside` that `json` allows. It stands in `lexeme`, between two characters.
    pub(super) fn string(
        &self,
        inside: &Inside,
        json: &Json,
        lexeme: &StringLexeme,
        mut memo: Option<&mut Memo>,
        canvas: &mut Canvas,
    ) {
        let scope = json.scope(self.schema);
        let is_remembered = lexeme.is_key || scope.frame.is_some_and(Frame::keeps_values);
        let mut known = known_contents(inside, json, lexeme, scope);
        let mut fresh: SmallVec<[(Source, Shared); 2]> = SmallVec::new();
        let mut is_anything = false;
        for (source, state) in lexeme.languages() {
            let interior = self.place(inside, lexeme, scope, source, state).interior();
            interior.tokens.paint(canvas);
            let language = scope.language(source);
            is_anything |= language.dfa().is_universal() && language.lengths().1 == UNBOUNDED;
            // With few strings to choose from, it matters which one is used up.
            let is_choosy = |frame: &Frame| frame.tells_fresh_values_apart(self.schema);
            if is_remembered && (language.count() < PLENTY || scope.frame.is_some_and(is_choosy)) {
                known.extend(
                    (0..inside.contents.len() as u32).filter(|&content| closes(&interior, content)),
                );
            } else if interior.exits.is_empty() || interior.exits.iter().any(|&word| word != 0) {
                fresh.push((source, interior));
            }
        }
        let words = canvas.words();
        if !is_anything {
            self.listed(&inside.stays, lexeme, scope, words);
            drop_shadowed(&inside.stays, Trie::ROOT, lexeme, scope, words);
        }
        if inside.contents.is_empty() {
            return;
        }

        known.sort_unstable();
        known.dedup();
        for (source, interior) in &fresh {
            let tails = self.tails_after_fresh(inside, json, *source, memo.as_deref_mut());
            add_fresh_closers(inside, &tails, interior, &known, words);
        }
        for content in known.iter().map(|&content| &inside.contents[content as usize]) {
            let closed = match &*content.spelled {
                [] => json.close_string(self.schema),
                spelled => {
                    self.after(json, spelled).and_then(|json| json.close_string(self.schema))
                }
            };
            if let Some(tails) = closed.map(|closed| self.tails(inside, &closed)) {
                let allowed = content.closers.iter().filter(|(_, tail)| mask::has(&tails, *tail));
                allowed.for_each(|&(closer, _)| mask::insert(words, closer));
            }
        }
        if is_remembered && !fresh.is_empty() {
            for tangle in inside.tangles.iter().filter(|tangle| tangle.closes_key == lexeme.is_key)
            {
                if self.after(json, &tangle.bytes).is_some() {
                    mask::insert(words, tangle.id);
                } else {
                    mask::remove(words, tangle.id);
                }
            }
        }
    }

    /// Adds the tokens that `json` allows halfway through a character. That is rare, so whatever
    /// no interior covers is simply tried.
    pub(super) fn inside_character(&self, json: &Json, lexeme: &StringLexeme, canvas: &mut Canvas) {
        let scope = json.scope(self.schema);
        let mut unshadowed = 0;
        for (source, state) in lexeme.languages() {
            if !lexeme.is_shadowed(scope, source, &lexeme.text) {
                self.place(&self.vocabulary.0.inside, lexeme, scope, source, state)
                    .interior()
                    .tokens
                    .paint(canvas);
                unshadowed += 1;
            }
        }
        let needed = (unshadowed == lexeme.cursors.len()).then_some(QUOTE);
        self.try_all(Trie::ROOT, json, needed, canvas.words());
    }

    fn place<'a>(
        &'a self,
        inside: &'a Inside,
        lexeme: &StringLexeme,
        scope: Scope<'a>,
        source: Source,
        state: StateId,
    ) -> StringPlace<'a> {
        let language = scope.language(source);
        let probe = Probe { state, length: lexeme.length, pending: lexeme.pending };
        let is_plain = scope.is_plain(source.owner, Some(language));
        StringPlace { vocabulary: self.vocabulary, inside, language, probe, is_plain }
    }

    fn after(&self, json: &Json, bytes: &[u8]) -> Option<Json> {
        let mut json = json.clone();
        bytes.iter().all(|&byte| json.feed(self.schema, byte)).then_some(json)
    }

    fn tails(&self, inside: &Inside, closed: &Json) -> Tails {
        let mut tails = smallvec![0; mask::words_for(inside.tails.len())];
        self.between(inside.after(self.is_loose), Trie::ROOT, closed, &mut tails);
        tails
    }

    fn tails_after_fresh(
        &self,
        inside: &Inside,
        json: &Json,
        source: Source,
        memo: Option<&mut Memo>,
    ) -> Tails {
        let judge = || match json.close_fresh_string(self.schema, source) {
            Some(closed) => self.tails(inside, &closed),
            None => smallvec![0; mask::words_for(inside.tails.len())],
        };
        let (Some(Memo(memo)), Some(frame)) = (memo, &json.frame) else { return judge() };
        match memo {
            Some((known, owner, tails)) if Arc::ptr_eq(known, frame) && *owner == source => {
                tails.clone()
            }
            _ => memo.insert((frame.clone(), source, judge())).2.clone(),
        }
    }

    /// Adds the ids that spell the start of what is left of some listed word.
    fn listed(&self, trie: &Trie, lexeme: &StringLexeme, scope: Scope, words: &mut [u32]) {
        for (owner, range) in lexeme.lists() {
            let list = scope.words(owner);
            // The nodes along the previous word, which the next one starts from.
            let mut path: SmallVec<[NodeId; 32]> = smallvec![Trie::ROOT];
            let mut previous: Option<&[u8]> = None;
            for word in range.filter(|&word| lexeme.permits(scope, owner, word)) {
                let rest = &list.get(word)[lexeme.text.len()..];
                let shared =
                    previous.map_or(0, |p| p.iter().zip(rest).take_while(|(a, b)| a == b).count());
                let mut is_new = previous.replace(rest).is_none();
                if shared >= path.len() {
                    continue;
                }
                path.truncate(shared + 1);
                for depth in shared..=rest.len() {
                    let node = path[depth];
                    if std::mem::replace(&mut is_new, true) {
                        mask::insert_all(words, trie.ids_at(node));
                        self.escapes(trie, node, &rest[..depth], lexeme, scope, words);
                    }
                    let raw = rest.get(depth).filter(|byte| !matches!(byte, ..0x20 | b'"' | b'\\'));
                    let Some(child) = raw.and_then(|&byte| trie.child(node, byte)) else { break };
                    path.push(child);
                }
            }
        }
    }

    /// Adds the ids that go on with an escape from `node`, which `spelled` leads to.
    fn escapes(
        &self,
        trie: &Trie,
        node: NodeId,
        spelled: &[u8],
        lexeme: &StringLexeme,
        scope: Scope,
        words: &mut [u32],
    ) {
        fn visit(
            trie: &Trie,
            node: NodeId,
            lexeme: &StringLexeme,
            scope: Scope,
            words: &mut [u32],
        ) {
            mask::insert_all(words, trie.ids_at(node));
            for (byte, child) in
                trie.children(node).filter(|(byte, _)| lexeme.pending.feed(*byte).is_some())
            {
                if let Some(next) = fed(lexeme, scope, &[byte]) {
                    visit(trie, child, &next, scope, words);
                }
            }
        }
        if trie.below(node).ascii >> b'\\' & 1 == 1
            && let Some(child) = trie.child(node, b'\\')
            && let Some(next) =
                fed(lexeme, scope, spelled).and_then(|next| fed(&next, scope, b"\\"))
        {
            visit(trie, child, &next, scope, words);
        }
    }
}

/// The lexeme after `bytes`, if they keep it open.
fn fed(lexeme: &StringLexeme, scope: Scope, bytes: &[u8]) -> Option<StringLexeme> {
    let mut next = lexeme.clone();
    bytes.iter().all(|&byte| matches!(next.feed(scope, byte), Some(Fed::Inside))).then_some(next)
}

fn closes(interior: &Interior, content: u32) -> bool {
    interior.exits.is_empty() || mask::has(&interior.exits, content)
}

fn add_fresh_closers(
    inside: &Inside,
    tails: &[u32],
    interior: &Interior,
    known: &[u32],
    words: &mut [u32],
) {
    let tails = mask::members(tails.iter().copied()).map(|tail| &inside.tails[tail as usize]);
    if interior.exits.is_empty() && known.is_empty() {
        return tails.for_each(|tail| mask::insert_all(words, &tail.closers));
    }
    let mut contents: SmallVec<[u32; 32]> = match &*interior.exits {
        [] => smallvec![u32::MAX; mask::words_for(inside.contents.len())],
        exits => SmallVec::from_slice(exits),
    };
    known.iter().for_each(|&content| mask::remove(&mut contents, content));
    for tail in tails {
        for (&closer, &content) in tail.closers.iter().zip(&tail.contents) {
            words[closer as usize / 32] |=
                u32::from(mask::has(&contents, content)) << (closer % 32);
        }
    }
}

/// The contents that complete the text to a string that the lexeme treats specially.
fn known_contents(inside: &Inside, json: &Json, lexeme: &StringLexeme, scope: Scope) -> Contents {
    let mut known = Contents::new();
    let mut lists: SmallVec<[_; 2]> = lexeme.lists().map(|(owner, _)| scope.words(owner)).collect();
    lists.extend(lexeme.languages().map(|(source, _)| scope.exceptions(source)));
    lists.dedup_by(|a, b| std::ptr::eq(*a, *b));
    for list in lists.into_iter().filter(|list| !list.is_empty()) {
        intersect(inside, &lexeme.text, |text| list.at_or_after(text), &mut known);
    }
    let compared = Some(&json.compared).filter(|_| scope.frame.is_some_and(Frame::keeps_values));
    for set in compared.into_iter().chain([&lexeme.forbidden]).filter(|set| !set.is_empty()) {
        intersect(inside, &lexeme.text, |text| set.at_or_after(text), &mut known);
    }
    known
}

/// Finds the contents that complete `text` to a member of a sorted set. Each side skips ahead to
/// the other, so the time does not grow with the size of the set.
fn intersect<'s>(
    inside: &Inside,
    text: &[u8],
    at_or_after: impl Fn(&[u8]) -> Option<&'s [u8]>,
    found: &mut Contents,
) {
    let mut whole: SmallVec<[u8; 64]> = SmallVec::from_slice(text);
    let mut index = 0;
    while let Some(content) = inside.contents.get(index) {
        whole.truncate(text.len());
        whole.extend_from_slice(&content.decoded);
        let Some(rest) = at_or_after(&whole).and_then(|member| member.strip_prefix(text)) else {
            break;
        };
        if *rest == *content.decoded {
            found.push(index as u32);
            index += 1;
        } else {
            index += inside.contents[index..].partition_point(|content| *content.decoded < *rest);
        }
    }
}

/// Takes out the ids after which only strings that are ruled out would be left.
fn drop_shadowed(
    trie: &Trie,
    node: NodeId,
    lexeme: &StringLexeme,
    scope: Scope,
    words: &mut [u32],
) {
    if !lexeme.languages().any(|(source, _)| lexeme.is_shadowed(scope, source, &lexeme.text)) {
        return;
    }
    for (byte, child) in trie.children(node) {
        let mut next = lexeme.clone();
        match next.feed(scope, byte) {
            Some(Fed::Inside) => drop_shadowed(trie, child, &next, scope, words),
            Some(Fed::Closed) => {}
            None => trie.ids_from(child).iter().for_each(|&id| mask::remove(words, id)),
        }
    }
}
