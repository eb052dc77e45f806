//! The mask inside a string.
//!
//! The token `son",` is a content (`son`), a quote, and a tail (`,`). Whether `,` may follow does
//! not depend on the string's text, as long as that is *fresh*: nothing that the schema or the
//! output has named. So one stand-in string is closed, and all the tails are judged after it, once.
//!
//! The exception is a *known* text, such as the key `person` after `"per`, an enum's member, or an
//! earlier item of a unique array. The few contents that would complete one are closed one by one.

use std::sync::Arc;

use molde_schema::shape::{Language, PLENTY, StateId};
use smallvec::{SmallVec, smallvec};

use super::exclusions::Exclusions;
use super::interiors::{self, StringState};
use super::json::JsonMasker;
use super::literals;
use super::memo::{Memo, Sources, Tails};
use super::probe::Probe;
use super::recall::{Subject, recall};
use super::writer::MaskWriter;
use crate::json::Json;
use crate::json::cursor::{Cursor, Scope, Source};
use crate::json::string::StringLexeme;
use crate::vocabulary::interior::{Exits, Interior};
use crate::vocabulary::string_tokens::{Content, StringTokens, Tail};
use crate::vocabulary::trie::{Marks, NodeId, QUOTE, Trie};
use crate::{Vocabulary, bits, work};

/// Indices of the contents of an index.
type Contents = SmallVec<[u32; 8]>;

/// Languages of one string that have the same interior.
struct Group {
    interior: Arc<Interior>,
    /// Those that are closed with a stand-in.
    fresh: Sources,
    /// Whether the interior is that of a free string.
    is_free: bool,
    is_plain: bool,
}

impl JsonMasker<'_> {
    /// Adds the ids of `strings` that `json` allows. It stands in `lexeme`, between two characters.
    pub(super) fn in_string(
        &self,
        strings: &StringTokens,
        json: &Json,
        lexeme: &StringLexeme,
        mut memo: Option<&mut Memo>,
        writer: &mut MaskWriter,
    ) {
        let scope = json.scope(self.schema);
        // Such a string must not come twice, so its text matters after it has closed.
        let is_remembered = lexeme.is_key || scope.keeps_values();
        if work::spend(4 * lexeme.cursors.len()).is_none() {
            return;
        }
        let mut known = known_contents(strings, lexeme, scope);
        let groups = self.groups(strings, lexeme, scope, is_remembered, &mut known);
        if known.len() > 1 {
            work::charge(known.len());
            known.sort_unstable();
            known.dedup();
        }

        // First the interiors, with the closers that leave the text fresh.
        for group in &groups {
            if group.fresh.is_empty() || matches!(group.interior.exits, Exits::None) {
                writer.add_interior(&group.interior);
            } else {
                let tails =
                    self.tails_after_fresh(strings, json, &group.fresh, memo.as_deref_mut());
                group.add_with_closers(self.vocabulary, strings, &tails, &known, writer);
            }
        }
        // Then literals and forbidden strings, which interiors know nothing of. A free interior has
        // every literal's tokens already, and no prefix of an endless language is a dead end.
        let is_covered = groups.iter().any(|group| group.is_free) && lexeme.is_endless(scope);
        if !is_covered {
            literals::add(&strings.stays, lexeme, scope, writer);
            for (source, state) in lexeme.languages() {
                let state = self.string_state(strings, lexeme, scope, source, state);
                Exclusions { scope, source, state }.remove(lexeme, writer);
            }
        }
        // Then the closers of known texts.
        for content in known.iter().map(|&content| &strings.contents[content as usize]) {
            let closed = match &*content.spelled {
                [] => json.close_string(self.schema),
                spelled => {
                    self.after(json, spelled).and_then(|json| json.close_string(self.schema))
                }
            };
            if let Some(closed) = closed {
                add_closers_of(content, strings, &self.tails_after(strings, &closed), writer);
            }
        }
        // Last, a stand-in cannot show that a token would go on to repeat this very string.
        if is_remembered && groups.iter().any(|group| !group.fresh.is_empty()) {
            let bridging = strings.bridging[usize::from(lexeme.is_key)].iter();
            for token in bridging.filter(|token| token.may_repeat(&lexeme.text)) {
                match self.after(json, &token.bytes) {
                    Some(_) => writer.add(&[token.id]),
                    None => writer.remove(token.id),
                }
            }
        }
    }

    /// The lexeme's languages by interior. Where no stand-in will do, a language's closing
    /// contents are added to `known`.
    #[inline]
    fn groups(
        &self,
        strings: &StringTokens,
        lexeme: &StringLexeme,
        scope: Scope,
        is_remembered: bool,
        known: &mut Contents,
    ) -> SmallVec<[Group; 1]> {
        let is_choosy = is_remembered
            && scope.frame.is_some_and(|frame| frame.tells_fresh_values_apart(self.schema));
        let mut groups = SmallVec::<[Group; 1]>::new();
        for (source, state) in lexeme.languages().take_while(|_| !work::has_run_out()) {
            work::charge(groups.len() / 16);
            let state = self.string_state(strings, lexeme, scope, source, state);
            let interior = state.interior();
            let index = groups.iter().position(|group| Arc::ptr_eq(&group.interior, &interior));
            let index = index.unwrap_or_else(|| {
                let (is_free, is_plain) = (state.is_free(), state.is_plain);
                groups.push(Group { interior, fresh: Sources::new(), is_free, is_plain });
                groups.len() - 1
            });
            let Group { interior, fresh, .. } = &mut groups[index];
            // With few strings to choose from, it matters which one is used up.
            let is_scarce = is_remembered && state.language.count() < PLENTY;
            if is_choosy || is_scarce || self.checks_labels(state.language, lexeme) {
                work::charge(strings.contents.len() / 8);
                known.extend(
                    (0..strings.contents.len() as u32).filter(|&it| interior.ends_after(it)),
                );
            } else {
                fresh.push(source);
            }
        }
        groups
    }

    /// Whether the next token could end in or after an `xn--` label, where its very text counts.
    #[inline]
    fn checks_labels(&self, language: &Language, lexeme: &StringLexeme) -> bool {
        language.domain().is_some_and(|domain| {
            self.vocabulary.index().may_open_labels || domain.is_at_stake(&lexeme.text)
        })
    }

    /// Adds the tokens that `json` allows halfway through a character. That is rare, so whatever
    /// no interior covers is simply tried.
    pub(super) fn in_character(&self, json: &Json, lexeme: &StringLexeme, writer: &mut MaskWriter) {
        let (scope, strings) = (json.scope(self.schema), &self.vocabulary.index().strings);
        let mut covered = 0;
        for (source, state) in lexeme.languages().take_while(|_| !work::has_run_out()) {
            if !lexeme.begins_exception(scope, source, &lexeme.text)
                && scope.language(source).domain().is_none()
            {
                let state = self.string_state(strings, lexeme, scope, source, state);
                writer.add_interior(&state.interior());
                covered += 1;
            }
        }
        let needed = (covered == lexeme.cursors.len()).then_some(QUOTE);
        self.try_all(Trie::ROOT, json, needed, writer);
    }

    /// Adds the tokens below `node` that `json` allows, by trying them. With `needed` bytes, only
    /// those that have one before the string ends are sure to be found.
    fn try_all(&self, node: NodeId, json: &Json, needed: Option<Marks>, writer: &mut MaskWriter) {
        let trie = &*self.vocabulary.table().trie;
        for (byte, child) in trie.children(node) {
            if needed.is_none_or(|needed| trie.marks_from(byte, child) & needed != 0)
                && let Some(next) = json.step(self.schema, byte)
            {
                writer.add(trie.ids_at(child));
                self.try_all(child, &next, needed.filter(|_| next.string().is_some()), writer);
            }
        }
    }

    pub(super) fn string_state<'a>(
        &'a self,
        strings: &'a StringTokens,
        lexeme: &StringLexeme,
        scope: Scope<'a>,
        source: Source,
        state: StateId,
    ) -> StringState<'a> {
        let language = scope.language(source);
        let probe = Probe { state, length: lexeme.length, pending: lexeme.pending };
        let is_plain = scope.is_plain(source.owner, Some(language));
        StringState { vocabulary: self.vocabulary, strings, language, probe, is_plain }
    }

    fn after(&self, json: &Json, bytes: &[u8]) -> Option<Json> {
        let mut json = json.clone();
        bytes.iter().all(|&byte| json.feed(self.schema, byte)).then_some(json)
    }

    /// The tails that may follow a string that has just `closed`.
    fn tails_after(&self, strings: &StringTokens, closed: &Json) -> Tails {
        let (mut tails, index) = (no_tails(strings), strings.tail_index(self.is_loose));
        self.walk_skeletons(index, Trie::ROOT, closed, &mut MaskWriter::over(&mut tails));
        tails
    }

    /// The tails that may follow any fresh string of `sources`. Only the index of the whole
    /// vocabulary comes with a `memo`, and only its tails are worth keeping.
    fn tails_after_fresh(
        &self,
        strings: &StringTokens,
        json: &Json,
        sources: &Sources,
        memo: Option<&mut Memo>,
    ) -> Tails {
        let close = || json.close_fresh_string(self.schema, sources);
        let (Some(memo), Some(frame)) = (memo, json.stack.top()) else {
            return close().map_or_else(|| no_tails(strings), |it| self.tails_after(strings, &it));
        };
        memo.tails(frame, sources, || {
            let mut tails = no_tails(strings);
            let (subject, writer) = (Subject::Tails(sources), &mut MaskWriter::blank(&mut tails));
            recall(self.vocabulary, self.schema, json, subject, writer, |writer| {
                if let Some(closed) = close() {
                    let index = strings.tail_index(self.is_loose);
                    self.walk_skeletons(index, Trie::ROOT, &closed, writer);
                }
            });
            tails
        })
    }
}

impl Group {
    /// Adds the interior, and each closer of `tails` whose content is not `known`.
    #[inline]
    fn add_with_closers(
        &self,
        vocabulary: &Vocabulary,
        strings: &StringTokens,
        tails: &[u32],
        known: &[u32],
        writer: &mut MaskWriter,
    ) {
        let add_both = |writer: &mut MaskWriter| {
            writer.add_interior(&self.interior);
            add_fresh_closers(strings, tails, &self.interior.exits, known, writer);
        };
        let is_whole_vocabulary = std::ptr::eq(strings, &vocabulary.index().strings);
        if is_whole_vocabulary && self.is_free && known.is_empty() && writer.is_blank() {
            // The commonest step of all is inside a free string. Cached whole, it is a single copy.
            let whole =
                interiors::with_closers(vocabulary, strings, self.is_plain, tails, add_both);
            writer.add_interior(&whole);
        } else {
            add_both(writer);
        }
    }
}

fn no_tails(strings: &StringTokens) -> Tails {
    smallvec![0; bits::words_for(strings.tails.len())]
}

fn add_closers_of(
    content: &Content,
    strings: &StringTokens,
    tails: &[u32],
    writer: &mut MaskWriter,
) {
    // Only the empty content has many closers, and few tails are allowed at any one position.
    if content.spelled.is_empty() {
        bits::for_each(tails, |tail| writer.add(strings.tails[tail as usize].bare_closers()));
    } else {
        let allowed = content.closers.iter().filter(|(_, tail)| bits::has(tails, *tail));
        allowed.for_each(|&(closer, _)| writer.add(&[closer]));
    }
}

fn add_fresh_closers(
    strings: &StringTokens,
    tails: &[u32],
    exits: &Exits,
    known: &[u32],
    writer: &mut MaskWriter,
) {
    let tail_at = |tail: u32| &strings.tails[tail as usize];
    let mut contents: SmallVec<[u32; 32]> = match exits {
        Exits::AllContents if known.is_empty() => {
            return bits::for_each(tails, |tail| writer.add(&tail_at(tail).closers));
        }
        Exits::AllContents => smallvec![u32::MAX; bits::words_for(strings.contents.len())],
        Exits::Contents(contents) => SmallVec::from_slice(contents),
        Exits::None | Exits::Terminators(_) => return,
    };
    known.iter().for_each(|&content| bits::remove(&mut contents, content));
    bits::for_each(tails, |tail| {
        let Tail { closers, contents: own, .. } = tail_at(tail);
        // Runs of closers are added whole: with few known contents, most tails are one run.
        let mut start = 0;
        for (index, _) in own.iter().enumerate().filter(|(_, own)| !bits::has(&contents, **own)) {
            writer.add(&closers[start..index]);
            start = index + 1;
        }
        writer.add(&closers[start..]);
    });
}

/// The contents that complete the text to a string that the lexeme treats specially.
fn known_contents(strings: &StringTokens, lexeme: &StringLexeme, scope: Scope) -> Contents {
    let mut known = Contents::new();
    let mut previous = None;
    for cursor in &lexeme.cursors {
        let list = match *cursor {
            Cursor::Literals { owner, .. } => scope.literals(owner),
            Cursor::Language { source, .. } => scope.exceptions(source),
        };
        if !list.is_empty()
            && previous.replace(list).is_none_or(|previous| !std::ptr::eq(previous, list))
        {
            intersect(strings, &lexeme.text, |text| list.at_or_after(text), &mut known);
        }
    }
    for set in scope.suspect_strings(lexeme.is_key) {
        intersect(strings, &lexeme.text, |text| set.at_or_after(text), &mut known);
    }
    known
}

/// Finds the contents that complete `text` to a member of a sorted set. Each side skips ahead to
/// the other, so the time does not grow with the size of the set.
fn intersect<'s>(
    strings: &StringTokens,
    text: &[u8],
    at_or_after: impl Fn(&[u8]) -> Option<&'s [u8]>,
    found: &mut Contents,
) {
    let mut whole: SmallVec<[u8; 64]> = SmallVec::from_slice(text);
    let mut index = 0;
    while let Some(content) = strings.contents.get(index) {
        work::charge(4);
        whole.truncate(text.len());
        whole.extend_from_slice(&content.decoded);
        let Some(rest) = at_or_after(&whole).and_then(|member| strip_prefix(member, text)) else {
            break;
        };
        if rest.iter().eq(&content.decoded) {
            found.push(index as u32);
            index += 1;
        } else {
            index = strings.first_content_from(rest);
        }
    }
}

/// For short texts, this is quicker than the call to `memcmp` that the standard one makes.
#[inline]
fn strip_prefix<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    text.split_at_checked(prefix.len())
        .filter(|(start, _)| start.iter().eq(prefix))
        .map(|(_, rest)| rest)
}
