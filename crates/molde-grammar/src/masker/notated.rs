//! The mask inside a [notated](crate::notation) object.
//!
//! Markup, numbers and listed strings allow few tokens, which are found by trying. Any other string is
//! *wide*. There the JSON masker judges the [tame](crate::vocabulary::awkward) tokens, and only the
//! awkward ones are tried.

use std::sync::Arc;

use super::interiors::StringState;
use super::json::JsonMasker;
use super::memo::Memo;
use super::walk::{Sought, walk};
use super::writer::MaskWriter;
use crate::json::Json;
use crate::notation::Notated;
use crate::state::{Candidate, State};
use crate::vocabulary::awkward::{AwkwardTokens, Profile};
use crate::vocabulary::interior::{Exits, Interior, InteriorKey, TokenSet};
use crate::vocabulary::trie::Trie;
use crate::{Grammar, Schema, Vocabulary, bits, work};

pub(super) struct NotatedMasker<'a> {
    pub(super) grammar: &'a Grammar,
    pub(super) vocabulary: &'a Vocabulary,
}

/// A candidate in a wide string.
struct Wide<'a> {
    /// The state of which it is the only candidate.
    alone: State,
    json: &'a Json,
    schema: &'a Schema,
    profile: &'a Arc<Profile>,
    tokens: Arc<AwkwardTokens>,
    has_commits: bool,
}

impl NotatedMasker<'_> {
    /// Adds the tokens that the notated candidates of `state` allow. It must write last, since it
    /// also judges some tokens for the state as a whole.
    pub(super) fn write(&self, state: &State, memo: &mut Memo, writer: &mut MaskWriter) {
        let Self { grammar, vocabulary } = *self;
        let Some(rivals) = state.only(|it| it.notated(grammar).is_some()) else { return };
        let rivals = rivals.without_notes(grammar);
        let wide = Vec::from_iter(rivals.candidates.iter().filter_map(|it| self.wide(&rivals, it)));
        wide.iter().for_each(|wide| self.write_wide(wide, memo, writer));
        if let Some(narrow) = rivals.only(|it| !self.is_wide(it)) {
            self.walk(&vocabulary.table().trie, &narrow, writer);
        }
        if !wide.is_empty() && rivals.candidates.len() > 1 {
            self.rejudge_commits(state, &wide, writer);
        }
    }

    fn is_wide(&self, candidate: &Candidate) -> bool {
        candidate.notated(self.grammar).is_some_and(|(notated, _, table)| {
            let has_language = notated.json.string().and_then(|it| it.languages().next()).is_some();
            has_language && notated.place(table).is_some()
        })
    }

    fn wide<'c>(&'c self, state: &State, candidate: &'c Candidate) -> Option<Wide<'c>> {
        let (notated, schema, table) = candidate.notated(self.grammar)?;
        let place = notated.place(table).filter(|_| self.is_wide(candidate))?;
        Some(Wide {
            alone: state.only(|other| std::ptr::eq(other, candidate))?,
            json: &notated.json,
            schema,
            profile: &place.profile,
            tokens: self.vocabulary.awkward(&place.profile),
            has_commits: place.has_commits(),
        })
    }

    fn write_wide(&self, wide: &Wide, memo: &mut Memo, writer: &mut MaskWriter) {
        let masker = JsonMasker::new(wide.schema, self.vocabulary);
        let Some(string) = Self::in_one_language(&masker, wide) else {
            writer.add_words(&self.staying(&masker, wide, memo));
            return self.walk(&wide.tokens.leaving, &wide.alone, writer);
        };
        let key = InteriorKey::Notated(wide.profile.clone(), string.identity().into());
        writer.add_interior(&self.vocabulary.cache().interiors.get_or_insert(key, || {
            let words = work::on_credit(|| self.staying(&masker, wide, memo));
            Interior::weighed(TokenSet::from_words(words), Exits::None)
        }));
        // What a token adds to a free string before it leaves makes no difference.
        let leaving = if string.is_free() { &wide.tokens.tails } else { &wide.tokens.leaving };
        self.walk(leaving, &wide.alone, writer);
    }

    /// Where the string stands, if that is all that the tokens which stay in it depend on.
    fn in_one_language<'m>(masker: &'m JsonMasker, wide: &'m Wide) -> Option<StringState<'m>> {
        let (lexeme, scope) = (wide.json.string()?, wide.json.scope(wide.schema));
        let (source, state) = lexeme.languages().next().filter(|_| lexeme.cursors.len() == 1)?;
        let strings = &masker.vocabulary.index().strings;
        (!lexeme.keeps_text && wide.alone.quotes().next().is_none())
            .then(|| masker.string_state(strings, lexeme, scope, source, state))
    }

    /// The allowed tokens that hold no exit. The tame ones that go on with a quote are left to `quote`.
    fn staying(&self, masker: &JsonMasker, wide: &Wide, memo: &mut Memo) -> Vec<u32> {
        let mut words = vec![0; wide.tokens.tame.len()];
        let unquoted = match wide.alone.quotes().next() {
            Some(_) => wide.json.only_quoted(wide.schema, false),
            None => Some(wide.json.clone()),
        };
        if let Some(json) = unquoted {
            masker.write(&json, memo, &mut MaskWriter::blank(&mut words));
            bits::intersect(&mut words, &wide.tokens.tame);
        }
        self.walk(&wide.tokens.staying, &wide.alone, &mut MaskWriter::over(&mut words));
        words
    }

    /// Rivals were judged apart. But one that commits inside a token ends the others there.
    fn rejudge_commits(&self, state: &State, wide: &[Wide], writer: &mut MaskWriter) {
        let (grammar, trie) = (self.grammar, &*self.vocabulary.table().trie);
        let state = state.clone().without_notes(grammar);
        let rivals = state.candidates.iter().filter_map(|it| it.notated(grammar));
        let rests = rivals.filter_map(|(it, _, table)| Notated::until_commit(it, table));
        let mut rests = Vec::from_iter(rests);
        rests.dedup();
        for (rest, node) in rests.iter().filter_map(|rest| Some((rest, trie.find(rest)?))) {
            trie.ids_from(node).iter().for_each(|&token| writer.remove(token));
            if let Some(committed) = state.after(grammar, rest) {
                writer.add(trie.ids_at(node));
                walk(grammar, (trie, node), &committed, Sought::All, writer);
            }
        }
        let committing = wide.iter().filter(|wide| wide.has_commits);
        for &token in committing.flat_map(|wide| wide.tokens.leaving.ids_from(Trie::ROOT)) {
            match self.vocabulary.text(token).and_then(|text| state.after(grammar, text)) {
                Some(_) => writer.add(&[token]),
                None => writer.remove(token),
            }
        }
    }

    fn walk(&self, trie: &Trie, state: &State, writer: &mut MaskWriter) {
        walk(self.grammar, (trie, Trie::ROOT), state, Sought::All, writer);
    }
}
