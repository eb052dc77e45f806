//! Guesses the model's next choices, so that one pass can give the logits for several of them.
//!
//! A guess never decides anything. Each token is still drawn from the model's logits for the text
//! before it; a right guess only means that the logits for the next draw are there already.
//! `molde-bench generate` measures what each source of guesses gains.

use molde_grammar::{Matcher, TokenId, Vocabulary};

use super::Setting;
use super::forcing::Forcing;

/// What one more token in a pass costs, as a share of a pass of one token, on a CPU.
const TOKEN_COST: f32 = 0.25;

const LONGEST_DRAFT: usize = 16;

/// Output that has followed the prompt for this many bytes is taken to be copying it.
const LONG_COPY: usize = 20;

/// The chances that each kind of guess is right.
const HELD_BACK: f32 = 0.97;
const FIRST_OF_VALUE: f32 = 0.7;
const REST_OF_WORD: f32 = 0.95;
const NEXT_WORD: f32 = 0.7;
const PUNCTUATION: f32 = 0.2;

/// A guessed token, and the tokens that it would force.
pub(super) type Run = Vec<TokenId>;

struct Guess {
    token: TokenId,
    chance: f32,
}

pub(super) struct Drafter {
    /// The text of the prompt, in which a marker is one byte that no output has.
    prompt: Vec<u8>,
    /// Each token of the prompt, and where its text starts.
    starts: Vec<(TokenId, usize)>,
    forcing: Forcing,
}

impl Drafter {
    pub fn new(prompt: &[TokenId], vocabulary: &Vocabulary, forcing: Forcing) -> Self {
        let starts = Vec::with_capacity(prompt.len());
        let mut drafter = Self { prompt: Vec::new(), starts, forcing };
        for &token in prompt {
            drafter.starts.push((token, drafter.prompt.len()));
            drafter.prompt.extend(vocabulary.text(token).unwrap_or(&[0xFF]));
        }
        drafter
    }

    /// The runs that are worth their cost, of at most `tokens_left` tokens in all, when so many `sharers`
    /// divide the fixed cost of a pass. The matcher is left as it was.
    pub fn draft(
        &self,
        setting: &Setting,
        matcher: &mut Matcher,
        output: &[u8],
        tokens_left: usize,
        sharers: usize,
    ) -> Vec<Run> {
        let start = matcher.checkpoint();
        let mut recent = output[output.len().saturating_sub(LONG_COPY)..].to_vec();
        let (mut runs, mut tokens_left, mut chance) =
            (Vec::new(), tokens_left.min(LONGEST_DRAFT), 1.0);
        while let Some(guess) = self.guess(setting, matcher, &recent)
            && let Some(run) = run_from(guess.token, (setting, self.forcing), matcher, tokens_left)
        {
            chance *= guess.chance;
            let saved = chance * (1.0 - TOKEN_COST) / sharers as f32;
            if saved <= (1.0 - chance) * TOKEN_COST * run.len() as f32 {
                break;
            }
            recent.extend(run.iter().filter_map(|&token| setting.vocabulary.text(token)).flatten());
            tokens_left -= run.len();
            runs.push(run);
        }
        matcher.rollback(&start);
        runs
    }

    fn guess(&self, setting: &Setting, matcher: &mut Matcher, recent: &[u8]) -> Option<Guess> {
        let from_grammar = setting.shortcuts.grammar_drafts.then(|| held_back(setting, matcher));
        let from_prompt = || setting.shortcuts.prompt_drafts.then(|| self.copy(matcher, recent))?;
        from_grammar.flatten().or_else(from_prompt)
    }

    /// What follows in the prompt, where the value being written is found there.
    fn copy(&self, matcher: &Matcher, recent: &[u8]) -> Option<Guess> {
        let recent = &recent[recent.len().saturating_sub(LONG_COPY)..];
        let value = recent.rsplit(|byte| b"\":[".contains(byte)).next()?.trim_ascii_start();
        let needle = if value.is_empty() { recent.last_chunk::<1>()? } else { value };
        let is_found = |&&(token, start): &&(TokenId, usize)| {
            let Some(before) = self.prompt[..start].strip_suffix(needle) else { return false };
            let is_whole = (1..LONG_COPY).contains(&value.len());
            !(is_whole && before.last().is_some_and(is_in_word))
                && matcher.valid_prefix(&[token]) == 1
        };
        let found: Vec<_> = self.starts.iter().filter(is_found).collect();
        let &&(token, start) = found.last()?;
        let agreeing = found.iter().filter(|(other, _)| *other == token).count();
        let chance = match &self.prompt[start..] {
            _ if value.is_empty() => FIRST_OF_VALUE,
            [next, ..] if is_in_word(next) => REST_OF_WORD,
            [_, next, ..] if is_in_word(next) => NEXT_WORD,
            _ => PUNCTUATION,
        };
        Some(Guess { token, chance: chance * agreeing as f32 / found.len() as f32 })
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || (0x80..0xFF).contains(byte)
}

/// Forced text that was held back because a longer token could span it, such as the ` "` before a
/// string. The model nearly always takes it as it is, unless the tokenizer would join it to the
/// letter or digit that follows.
fn held_back(setting: &Setting, matcher: &mut Matcher) -> Option<Guess> {
    let forced = String::from_utf8(matcher.forced_bytes()).ok().filter(|text| !text.is_empty())?;
    let start = matcher.checkpoint();
    let mut texts = ('a'..='z').chain('A'..='Z').chain('0'..='9').map(|c| format!("{forced}{c}"));
    let text = texts.find(|text| matcher.accept_bytes(text.as_bytes()).is_ok());
    matcher.rollback(&start);
    let token = *setting.tokenizer.tokenize(&text?).first()?;
    let is_within = forced.as_bytes().starts_with(setting.vocabulary.text(token)?);
    is_within.then_some(Guess { token, chance: HELD_BACK })
}

/// Moves past `guess` and all that it forces. A run that ends the turn needs no logits.
fn run_from(
    guess: TokenId,
    (setting, forcing): (&Setting, Forcing),
    matcher: &mut Matcher,
    tokens_left: usize,
) -> Option<Run> {
    let (mut run, mut next) = (Vec::new(), vec![guess]);
    while !next.is_empty() {
        next.iter().try_for_each(|&token| matcher.accept(token)).ok()?;
        run.append(&mut next);
        if run.len() > tokens_left || matcher.must_stop() {
            return None;
        }
        next = forcing.tokens(setting, matcher);
    }
    Some(run)
}
