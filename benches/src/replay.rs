//! Feeds each instance to an engine token by token, as a model would, and times every step.

use std::time::Instant;

use anyhow::{Result, ensure};
use molde_grammar::TokenId;
use molde_llama::Tokenizer;
use serde::Serialize;

use crate::cases::Case;
use crate::engines::Engine;

/// A case whose texts are tokens.
pub struct Tokenized<'a> {
    case: &'a Case,
    valid: Vec<Vec<TokenId>>,
    invalid: Vec<Vec<TokenId>>,
    mask_words: usize,
}

/// What became of one case. It serialises as a result line.
#[derive(Serialize)]
pub struct Outcome {
    /// The case's name.
    pub name: String,
    /// What happened.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Whether the engine did all that the case asks.
    #[serde(skip)]
    pub passes: bool,
}

/// Whether the schema was taken, and what followed.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Verdict {
    /// The instances were replayed.
    Ran(Run),
    /// The schema was refused.
    Refused {
        /// The engine's message.
        refused: String,
        /// Whether it says that no value exists.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        unsatisfiable: bool,
    },
}

/// The times and the mistakes of one replay.
#[derive(Serialize)]
pub struct Run {
    /// From the parsed schema to its first mask.
    pub first_ns: u64,
    /// One mask plus one accept, for each step.
    pub ns: Vec<u64>,
    /// Valid texts that were rejected.
    pub valid_rejected: usize,
    /// Invalid texts that were accepted.
    pub invalid_accepted: usize,
}

impl<'a> Tokenized<'a> {
    /// Tokenizes the case's texts. Where the tokenizer would change a text, its bytes are used.
    pub fn new(case: &'a Case, tokenizer: &Tokenizer) -> Result<Self> {
        let tokens = tokenizer.tokens();
        let spell = |ids: &[TokenId]| -> Vec<u8> {
            ids.iter().flat_map(|&id| &tokens[id as usize].bytes).copied().collect()
        };
        let tokenize = |text: &String| {
            let mut ids = tokenizer.tokenize(text);
            if spell(&ids) != text.as_bytes() {
                let of_byte = |byte| tokens.iter().position(|token| token.bytes == [byte]);
                ids = text.bytes().filter_map(of_byte).map(|id| id as TokenId).collect();
            }
            ensure!(
                spell(&ids) == text.as_bytes(),
                "{}: the vocabulary cannot spell {text:?}",
                case.name
            );
            Ok(ids)
        };
        Ok(Self {
            case,
            valid: case.valid.iter().map(tokenize).collect::<Result<_>>()?,
            invalid: case.invalid.iter().map(tokenize).collect::<Result<_>>()?,
            mask_words: tokens.len().div_ceil(32),
        })
    }

    /// Replays the case.
    pub fn replay<E: Engine>(&self, engine: &E) -> Outcome {
        let mut mask = vec![u32::MAX; self.mask_words];
        engine.prepare();
        let start = Instant::now();
        let matcher = engine.matcher(&self.case.schema).map(|mut matcher| {
            engine.fill_mask(&mut matcher, &mut mask);
            matcher
        });
        let first_ns = start.elapsed().as_nanos() as u64;

        let (verdict, passes) = match matcher {
            Ok(matcher) => {
                let mut ns =
                    Vec::with_capacity(self.valid.iter().chain(&self.invalid).map(Vec::len).sum());
                let mut accepted = |texts: &[Vec<TokenId>]| {
                    texts
                        .iter()
                        .filter(|text| feed(engine, matcher.clone(), text, &mut mask, &mut ns))
                        .count()
                };
                let valid_rejected = self.valid.len() - accepted(&self.valid);
                let invalid_accepted = accepted(&self.invalid);
                let run = Run { first_ns, ns, valid_rejected, invalid_accepted };
                (Verdict::Ran(run), valid_rejected + invalid_accepted == 0)
            }
            Err(refusal) => (
                Verdict::Refused {
                    refused: refusal.reason,
                    unsatisfiable: refusal.is_unsatisfiable,
                },
                refusal.is_unsatisfiable && self.valid.is_empty(),
            ),
        };
        Outcome { name: self.case.name.clone(), verdict, passes }
    }
}

/// Whether every token is in its mask, and the output is complete after the last.
fn feed<E: Engine>(
    engine: &E,
    mut matcher: E::Matcher,
    text: &[TokenId],
    mask: &mut [u32],
    ns: &mut Vec<u64>,
) -> bool {
    let is_fed = text.iter().all(|&token| {
        let start = Instant::now();
        let is_taken = engine.fill_mask(&mut matcher, mask)
            && mask[token as usize / 32] >> (token % 32) & 1 == 1
            && E::accept(&mut matcher, token);
        ns.push(start.elapsed().as_nanos() as u64);
        is_taken
    });
    is_fed && E::can_stop(&mut matcher)
}
