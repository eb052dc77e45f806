//! Follows one output through a grammar, token by token.

use crate::grammar::Node;
use crate::json::{Json, Phase};
use crate::masker::{self, Memo};
use crate::spans::ValueSpan;
use crate::state::{Position, State};
use crate::{
    Grammar, MatchError, Outlook, Reading, Schema, TokenId, Vocabulary, bits, ending, quote, work,
};

/// Forced text is cut off here, since a schema can force more than any model could hold.
const MOST_FORCED_BYTES: usize = 4096;

/// Text is accepted in pieces of this size, each with a budget of its own, so it may be any length.
const BYTES_PER_CALL: usize = 256;

/// The state of one output. A clone is a fork, and copies no history.
#[derive(Clone, Debug)]
pub struct Matcher {
    grammar: Grammar,
    vocabulary: Vocabulary,
    state: State,
    memo: Memo,
}

/// A point that a [`Matcher`] can go back to.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    grammar: Grammar,
    state: State,
}

impl Matcher {
    /// A matcher at the start of an output.
    pub fn new(grammar: &Grammar, vocabulary: &Vocabulary) -> Self {
        let (state, memo) = (State::start(grammar, false), Memo::default());
        Self { grammar: grammar.clone(), vocabulary: vocabulary.clone(), state, memo }
    }

    /// A matcher that also notes where each JSON value lies, for [`Self::spans`].
    pub fn with_spans(grammar: &Grammar, vocabulary: &Vocabulary) -> Self {
        let state = State::start(grammar, true);
        Self { state, ..Self::new(grammar, vocabulary) }
    }

    /// Writes the tokens that may come next into `mask`: a [`Mask`](crate::Mask), or any buffer
    /// in its layout. Bits past the vocabulary are cleared. End tokens are allowed exactly when
    /// the output [can stop](Self::can_stop).
    pub fn fill_mask(&mut self, mask: &mut (impl AsMut<[u32]> + ?Sized)) -> Result<(), MatchError> {
        let (given, needed) = (mask.as_mut().len(), bits::words_for(self.vocabulary.len()));
        let split = mask.as_mut().split_at_mut_checked(needed);
        let (words, padding) = split.ok_or(MatchError::MaskTooShort { given, needed })?;
        padding.fill(0);
        let Self { grammar, vocabulary, state, memo } = self;
        let filled = work::call(|| match &grammar.passage {
            None => masker::fill(grammar, vocabulary, state, memo, words),
            Some(passage) => quote::fill((grammar, passage), vocabulary, state, memo, words),
        });
        if let Err(error) = filled {
            *memo = Memo::default();
            words.fill(0);
            return Err(error);
        }
        // Whole blocks are tested at once, which vectorises; most masks stop at the first.
        let is_empty =
            words.chunks(64).all(|block| block.iter().fold(0, |any, word| any | word) == 0);
        if is_empty { Err(MatchError::EmptyMask) } else { Ok(()) }
    }

    /// Moves past `token`.
    pub fn accept(&mut self, token: TokenId) -> Result<(), MatchError> {
        let next = work::call(|| self.after(&self.state, token))?;
        self.state = next.ok_or(MatchError::TokenRejected(token))?;
        Ok(())
    }

    /// Moves past some text, however it might be tokenized.
    pub fn accept_bytes(&mut self, bytes: &[u8]) -> Result<(), MatchError> {
        let mut state = self.state.clone();
        for piece in bytes.chunks(BYTES_PER_CALL) {
            let next = work::call(|| state.after(&self.grammar, piece))?;
            state = next.ok_or(MatchError::TextRejected)?;
        }
        self.state = state;
        Ok(())
    }

    /// How many tokens at the start of `draft` could be accepted.
    pub fn valid_prefix(&self, draft: &[TokenId]) -> usize {
        let states = draft.iter().scan(self.state.clone(), |state, &token| {
            *state = work::call(|| self.after(state, token)).ok()??;
            Some(())
        });
        states.count()
    }

    /// Whether the output so far is complete. It may still be able to grow, as `12` can.
    pub fn can_stop(&self) -> bool {
        self.state.can_stop()
    }

    /// Whether the output is complete, and nothing but an end token can follow.
    pub fn must_stop(&self) -> bool {
        self.state.candidates.iter().all(|candidate| candidate.node == Grammar::END)
    }

    /// The present point, in constant time.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { grammar: self.grammar.clone(), state: self.state.clone() }
    }

    /// Goes back to a checkpoint of this matcher or of a fork of it, in constant time.
    pub fn rollback(&mut self, to: &Checkpoint) {
        if !self.grammar.is(&to.grammar) {
            (self.grammar, self.memo) = (to.grammar.clone(), Memo::default());
        }
        self.state = to.state.clone();
    }

    /// Goes back to the start.
    pub fn reset(&mut self) {
        self.state = State::start(&self.grammar, self.state.landmarks().is_some());
    }

    /// The sections that the output is known to divide into, whatever comes next. It only grows,
    /// so it is safe to stream.
    pub fn settled(&self) -> Reading {
        self.state.settled()
    }

    /// The sections that the whole output divides into if it ends here.
    pub fn preferred(&self) -> Reading {
        self.state.preferred()
    }

    /// The JSON of the [notated](crate::Section::Notated) objects, a line for each, as far as it is
    /// known whatever comes next. The first `skipped` bytes are left out, and cost no time.
    pub fn settled_transcript(&self, skipped: usize) -> Vec<u8> {
        self.state.settled_transcript(skipped)
    }

    /// The same for the [preferred](Self::preferred) reading.
    pub fn preferred_transcript(&self, skipped: usize) -> Vec<u8> {
        self.state.preferred_transcript(skipped)
    }

    /// Whether the output is in a notated object, before a value or inside a number or an unlisted
    /// string. There is no [outlook](Self::outlook) there.
    pub fn is_at_notated_scalar(&self) -> bool {
        let notated = self.state.candidates.iter().filter_map(|it| it.notated(&self.grammar));
        let mut at_places = notated.filter(|(at, _, table)| at.place(table).is_some());
        at_places.any(|(at, ..)| match &at.json.phase {
            Phase::Value { .. } => !at.json.is_unbegun(),
            Phase::Number(_) => true,
            Phase::String(lexeme) => !lexeme.is_key && lexeme.languages().next().is_some(),
            _ => false,
        })
    }

    /// The JSON values of the [preferred](Self::preferred) reading, each before those inside it.
    /// `None` unless the matcher was made [with spans](Self::with_spans), or its grammar quotes.
    ///
    /// ```
    /// use molde_grammar::{Grammar, Matcher, Schema, Vocabulary};
    ///
    /// let grammar = Grammar::json(&Schema::compile(&true.into())?);
    /// let mut matcher = Matcher::with_spans(&grammar, &Vocabulary::bytes());
    /// matcher.accept_bytes(br#"{"tags": [12]}"#)?;
    /// let number = matcher.spans().unwrap().pop().unwrap();
    /// assert_eq!((&*number.pointer, number.range), ("/tags/0", 10..12));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spans(&self) -> Option<Vec<ValueSpan>> {
        self.state.spans()
    }

    /// The bytes that every continuation starts with, up to 4,096. They may end inside a character.
    pub fn forced_bytes(&self) -> Vec<u8> {
        self.follow_forced(|_, _| false)
    }

    /// The scalar that the output is in, or that its forced bytes lead to, unless that is settled.
    /// It needs a matcher [with spans](Self::with_spans).
    ///
    /// ```
    /// use molde_grammar::{Grammar, Matcher, Schema, Vocabulary, parse_json};
    ///
    /// let schema = parse_json(r#"{"type": "object", "required": ["size"],
    ///     "properties": {"size": {"enum": ["S", "M", null]}}}"#)?;
    /// let grammar = Grammar::json(&Schema::compile(&schema)?);
    /// let outlook = Matcher::with_spans(&grammar, &Vocabulary::bytes()).outlook().unwrap();
    /// assert_eq!(outlook.lead_in, br#"{"size": "#);
    /// assert_eq!(outlook.options(), [r#""M""#, r#""S""#, "null"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn outlook(&self) -> Option<Outlook> {
        let mut outlook = None;
        self.follow_forced(|state, forced| {
            outlook = Outlook::at(&self.grammar, state, forced);
            outlook.is_some()
        });
        outlook
    }

    /// The [outlook](Self::outlook) of a string or a number that has begun.
    pub fn open_scalar(&self) -> Option<Outlook> {
        Outlook::at(&self.grammar, &self.state, &[]).filter(|it| it.start < self.state.offset)
    }

    /// The forced bytes, up to the first state that `is_sought`.
    fn follow_forced(&self, mut is_sought: impl FnMut(&State, &[u8]) -> bool) -> Vec<u8> {
        let (mut forced, mut state) = (Vec::new(), self.state.clone());
        // Running out of work only ends the text early.
        let _ = work::shortcut(|| {
            while !is_sought(&state, &forced)
                && forced.len() < MOST_FORCED_BYTES
                && state.special_tokens(&self.grammar).next().is_none()
                && !state.can_stop()
            {
                let step = |byte| Some((byte, state.step(&self.grammar, byte)?));
                let possible = bits::members(state.next_bytes(&self.grammar).into_iter());
                let mut options = possible.map(|byte| byte as u8).filter_map(step);
                let (Some((byte, next)), None) = (options.next(), options.next()) else { break };
                if work::has_run_out() {
                    break;
                }
                forced.push(byte);
                state = next;
            }
        });
        forced
    }

    /// The tokens that can be given to the model without asking it. They are not accepted yet.
    ///
    /// `tokenize` should treat its text as a continuation: no special tokens, and no added space.
    /// Its result is used only if it spells the text. The tail is held back where a longer allowed
    /// token could span it, so that the model still chooses between, say, `"` and `",`.
    pub fn forced_tokens(&self, tokenize: impl FnOnce(&str) -> Vec<TokenId>) -> Vec<TokenId> {
        if let Some(token) = self.forced_special() {
            return vec![token];
        }
        let forced = self.forced_bytes();
        let text = forced.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if text.is_empty() {
            return Vec::new();
        }
        let mut tokens = self.vocabulary.spell(text.as_bytes(), tokenize);
        let count_safe = || {
            let (end, mut offset) = (self.state.after(&self.grammar, &forced)?, 0);
            let safe = tokens.iter().take_while(|&&token| {
                let is_spanned =
                    masker::can_extend(&self.grammar, &self.vocabulary, &end, &forced[offset..]);
                offset += self.vocabulary.text(token).map_or(0, <[u8]>::len);
                !is_spanned
            });
            Some(safe.count())
        };
        tokens.truncate(work::shortcut(count_safe).ok().flatten().unwrap_or(0));
        tokens
    }

    /// Few tokens after which the output [can stop](Self::can_stop), for ending within a budget.
    /// They are found greedily, so fewer may do. `None` if it takes more than 64 KiB, or too
    /// much work to find, or if the grammar [quotes](Grammar::quoting).
    pub fn completion(&self) -> Option<Vec<TokenId>> {
        if self.grammar.passage.is_some() {
            return None;
        }
        let search = || {
            let tokens = ending::tokens(&self.grammar, &self.vocabulary, &self.state)?;
            // A notation may read its text otherwise than it was meant, as `1` for a string.
            let end = || tokens.iter().try_fold(self.state.clone(), |at, &it| self.after(&at, it));
            (!self.grammar.has_notation || end()?.can_stop()).then_some(tokens)
        };
        work::call(search).ok()?
    }

    /// The JSON value that the preferred reading is in, if any.
    pub(crate) fn json(&self) -> Option<(&Json, &Schema)> {
        let candidate = self.state.candidates.first()?;
        match (&candidate.position, self.grammar.node(candidate.node)) {
            (Position::Json(json), Node::Json(schema, _)) => Some((json, schema)),
            _ => None,
        }
    }

    /// The special token that is the only way on.
    fn forced_special(&self) -> Option<TokenId> {
        let Self { grammar, state, .. } = self;
        let mut specials = state.special_tokens(grammar);
        let token = specials.next().filter(|_| !state.can_stop())?;
        let mut bytes = bits::members(state.next_bytes(grammar).into_iter());
        let is_alone = specials.all(|other| other == token)
            && bytes.all(|byte| state.step(grammar, byte as u8).is_none());
        is_alone.then_some(token)
    }

    fn after(&self, state: &State, token: TokenId) -> Option<State> {
        if let Some(text) = self.vocabulary.text(token) {
            return state.after(&self.grammar, text);
        }
        let is_known = (token as usize) < self.vocabulary.len();
        state.after_special(&self.grammar, token).filter(|_| is_known).or_else(|| {
            state
                .only(|candidate| candidate.node == Grammar::END)
                .filter(|_| self.vocabulary.is_end(token))
        })
    }
}
