//! The mask inside a string.
//!
//! What follows the closing quote is the same for every *fresh* string of one language, so its
//! tails are judged once, after a stand-in. Only the few contents that would complete a *known*
//! string (a name, an enum member, a key or value written before) are closed one by one.

use std::sync::Arc;

use molde_schema::shape::{Language, PLENTY, StateId};
use smallvec::{SmallVec, smallvec};

use super::interior::{self, Interior, Shared, StringPlace};
use super::probe::Probe;
use super::recall::Subject;
use super::shadow::Shadow;
use super::{Canvas, Painter, QUOTE, listed};
use crate::json::cursor::{Cursor, Scope, Source};
use crate::json::string::StringLexeme;
use crate::json::{Frame, Json};
use crate::vocabulary::inside::{Content, Inside, Tail};
use crate::vocabulary::trie::Trie;
use crate::{mask, work};

/// A bitset over the tails of an [`Inside`].
type Tails = SmallVec<[u32; 8]>;

/// Indices of the contents of an [`Inside`].
type Contents = SmallVec<[u32; 8]>;

/// The tails that could follow a fresh string at the last step. They stay the same for as long as
/// the string lasts, and often for the next one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memo(Option<(Arc<Frame>, Sources, Tails)>);

type Sources = SmallVec<[Source; 2]>;

/// Languages that stand at the same place, and so share an interior.
struct Group {
    interior: Shared,
    /// Those that are closed with a stand-in.
    fresh: Sources,
    /// Whether the interior is that of a free string, and if so, of one with plain spelling.
    free: Option<bool>,
}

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
        let is_remembered = lexeme.is_key || scope.keeps_values();
        if work::spend(4 * lexeme.cursors.len()).is_none() {
            return;
        }
        let mut known = known_contents(inside, lexeme, scope);
        let groups = self.groups(inside, lexeme, scope, is_remembered, &mut known);
        if known.len() > 1 {
            work::charge(known.len());
            known.sort_unstable();
            known.dedup();
        }

        for Group { interior, fresh, free } in &groups {
            let can_close = !fresh.is_empty() && interior.has_exits(inside);
            let tails =
                can_close.then(|| self.tails_after_fresh(inside, json, fresh, memo.as_deref_mut()));
            match (tails, free) {
                // The commonest step of all, inside a plain string value, is a single copy.
                (Some(tails), &Some(is_plain)) if canvas.is_blank() && known.is_empty() => {
                    let closers = |canvas: &mut Canvas| {
                        add_fresh_closers(inside, &tails, interior, &[], canvas)
                    };
                    canvas.add_interior(&interior::with_closers(
                        self.vocabulary,
                        inside,
                        interior,
                        is_plain,
                        &tails,
                        closers,
                    ));
                }
                (tails, _) => {
                    canvas.add_interior(interior);
                    tails.inspect(|tails| {
                        add_fresh_closers(inside, tails, interior, &known, canvas)
                    });
                }
            }
        }
        if groups.iter().all(|group| group.free.is_none()) || !lexeme.is_endless(scope) {
            listed::add(&inside.stays, lexeme, scope, canvas);
            for (source, state) in lexeme.languages() {
                let place = self.place(inside, lexeme, scope, source, state);
                Shadow { scope, source, place }.remove(lexeme, canvas);
            }
        }
        for content in known.iter().map(|&content| &inside.contents[content as usize]) {
            let closed = match &*content.spelled {
                [] => json.close_string(self.schema),
                spelled => {
                    self.after(json, spelled).and_then(|json| json.close_string(self.schema))
                }
            };
            if let Some(tails) = closed.map(|closed| self.tails(inside, &closed)) {
                add_closers_of(content, inside, &tails, canvas);
            }
        }
        if is_remembered && groups.iter().any(|group| !group.fresh.is_empty()) {
            let tangles = inside.tangles[usize::from(lexeme.is_key)].iter();
            for tangle in tangles.filter(|tangle| tangle.may_repeat(&lexeme.text)) {
                match self.after(json, &tangle.bytes) {
                    Some(_) => canvas.add(&[tangle.id]),
                    None => canvas.remove(tangle.id),
                }
            }
        }
    }

    /// The lexeme's languages by interior. Where no stand-in will do, a language's closing
    /// contents are added to `known`.
    #[inline]
    fn groups(
        &self,
        inside: &Inside,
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
            let place = self.place(inside, lexeme, scope, source, state);
            let interior = place.interior();
            let index = groups.iter().position(|group| Arc::ptr_eq(&group.interior, &interior));
            let index = index.unwrap_or_else(|| {
                groups.push(Group {
                    interior,
                    fresh: Sources::new(),
                    free: place.is_free().then_some(place.is_plain),
                });
                groups.len() - 1
            });
            let Group { interior, fresh, .. } = &mut groups[index];
            // With few strings to choose from, it matters which one is used up.
            let is_scarce = is_remembered && place.language.count() < PLENTY;
            if is_choosy || is_scarce || self.checks_labels(place.language, lexeme) {
                work::charge(inside.contents.len() / 8);
                known.extend(
                    (0..inside.contents.len() as u32).filter(|&content| closes(interior, content)),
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
            self.vocabulary.0.may_open_labels || domain.is_at_stake(&lexeme.text)
        })
    }

    /// Adds the tokens that `json` allows halfway through a character. That is rare, so whatever
    /// no interior covers is simply tried.
    pub(super) fn inside_character(&self, json: &Json, lexeme: &StringLexeme, canvas: &mut Canvas) {
        let scope = json.scope(self.schema);
        let mut unshadowed = 0;
        for (source, state) in lexeme.languages().take_while(|_| !work::has_run_out()) {
            if !lexeme.begins_exception(scope, source, &lexeme.text)
                && scope.language(source).domain().is_none()
            {
                let place = self.place(&self.vocabulary.0.inside, lexeme, scope, source, state);
                canvas.add_interior(&place.interior());
                unshadowed += 1;
            }
        }
        let needed = (unshadowed == lexeme.cursors.len()).then_some(QUOTE);
        self.try_all(Trie::ROOT, json, needed, canvas);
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
        self.between(
            inside.after(self.is_loose),
            Trie::ROOT,
            closed,
            &mut Canvas::over(&mut tails),
        );
        tails
    }

    fn tails_after_fresh(
        &self,
        inside: &Inside,
        json: &Json,
        sources: &Sources,
        memo: Option<&mut Memo>,
    ) -> Tails {
        let judge = |canvas: &mut Canvas| {
            if let Some(closed) = json.close_fresh_string(self.schema, sources) {
                self.between(inside.after(self.is_loose), Trie::ROOT, &closed, canvas);
            }
        };
        let mut tails = smallvec![0; mask::words_for(inside.tails.len())];
        let (Some(Memo(memo)), Some(frame)) = (memo, &json.frame) else {
            judge(&mut Canvas::over(&mut tails));
            return tails;
        };
        let is_current =
            |(known, of, _): &(_, Sources, _)| Arc::ptr_eq(known, frame) && of == sources;
        memo.take_if(|memo| !is_current(memo));
        let (.., tails) = memo.get_or_insert_with(|| {
            self.recall(json, Subject::Tails(sources), &mut Canvas::blank(&mut tails), judge);
            (frame.clone(), Sources::from_slice(sources), tails)
        });
        Tails::from_slice(tails)
    }
}

fn add_closers_of(content: &Content, inside: &Inside, tails: &[u32], canvas: &mut Canvas) {
    // Only the empty content has many closers, and few tails are allowed at any one place.
    if content.spelled.is_empty() {
        mask::for_each(tails, |tail| canvas.add(inside.tails[tail as usize].bare_closers()));
    } else {
        let allowed = content.closers.iter().filter(|(_, tail)| mask::has(tails, *tail));
        allowed.for_each(|&(closer, _)| canvas.add(&[closer]));
    }
}

fn closes(interior: &Interior, content: u32) -> bool {
    interior.exits.is_empty() || mask::has(&interior.exits, content)
}

fn add_fresh_closers(
    inside: &Inside,
    tails: &[u32],
    interior: &Interior,
    known: &[u32],
    canvas: &mut Canvas,
) {
    let tail_at = |tail: u32| &inside.tails[tail as usize];
    if interior.exits.is_empty() && known.is_empty() {
        return mask::for_each(tails, |tail| canvas.add(&tail_at(tail).closers));
    }
    let mut contents: SmallVec<[u32; 32]> = match &*interior.exits {
        [] => smallvec![u32::MAX; mask::words_for(inside.contents.len())],
        exits => SmallVec::from_slice(exits),
    };
    known.iter().for_each(|&content| mask::remove(&mut contents, content));
    mask::for_each(tails, |tail| {
        let Tail { closers, contents: own, .. } = tail_at(tail);
        // Runs of closers are added whole: with few known contents, most tails are one run.
        let mut start = 0;
        for (index, _) in own.iter().enumerate().filter(|(_, own)| !mask::has(&contents, **own)) {
            canvas.add(&closers[start..index]);
            start = index + 1;
        }
        canvas.add(&closers[start..]);
    });
}

/// The contents that complete the text to a string that the lexeme treats specially.
fn known_contents(inside: &Inside, lexeme: &StringLexeme, scope: Scope) -> Contents {
    let mut known = Contents::new();
    let mut previous = None;
    for cursor in &lexeme.cursors {
        let list = match *cursor {
            Cursor::Words { owner, .. } => scope.words(owner),
            Cursor::Language { source, .. } => scope.exceptions(source),
        };
        if !list.is_empty()
            && previous.replace(list).is_none_or(|previous| !std::ptr::eq(previous, list))
        {
            intersect(inside, &lexeme.text, |text| list.at_or_after(text), &mut known);
        }
    }
    for set in scope.suspect_strings(lexeme.is_key) {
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
            index = inside.first_content_from(rest);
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
