//! llguidance at its best: JSON slices, a real tokenizer, and clones that share the lexer's caches.

use std::sync::Arc;

use anyhow::{Context, Result};
use llguidance::api::TopLevelGrammar;
use llguidance::earley::SlicedBiasComputer;
use llguidance::toktrie::{InferenceCapabilities, TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{JsonCompileOptions, Matcher, ParserFactory};
use molde_grammar::TokenId;
use molde_llama::{TokenKind, Tokenizer};
use serde_json::Value;

use super::{Engine, Refusal};

/// llguidance with one vocabulary.
pub struct Llguidance {
    factory: ParserFactory,
    /// In place of its defaults, which allow any whitespace.
    spacing: Option<JsonCompileOptions>,
}

struct Environment {
    trie: TokTrie,
    tokenizer: Tokenizer,
    forces: bool,
}

impl TokenizerEnv for Environment {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<TokenId> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.tokenizer.tokenize(text))
    }

    /// Only with such a tokenizer does a mask look for forced tokens.
    fn tokenize_is_canonical(&self) -> bool {
        self.forces
    }
}

impl Llguidance {
    /// Prepares the vocabulary. If it `forces`, each step also finds the forced tokens.
    pub fn new(tokenizer: &Tokenizer, forces: bool) -> Result<Self> {
        let tokens = tokenizer.tokens();
        let words = tokens.iter().map(|token| match token.kind {
            TokenKind::Text => token.bytes.clone(),
            _ => [&[TokTrie::SPECIAL_TOKEN_MARKER], token.bytes.as_slice()].concat(),
        });
        let end = tokenizer.eos().context("the vocabulary has no end token")?;
        let trie =
            TokTrie::from(&TokRxInfo::new(tokens.len() as u32, end), &words.collect::<Vec<_>>());
        let tokenizer = tokenizer.clone();
        let environment: TokEnv = Arc::new(Environment { trie, tokenizer, forces });
        let slices = SlicedBiasComputer::json_slices();
        let mut factory =
            ParserFactory::new(&environment, InferenceCapabilities::default(), &slices)?;
        factory.quiet();
        Ok(Self { factory, spacing: None })
    }

    /// Allows one space after each comma and colon and none elsewhere, as molde's default style does.
    pub fn with_fixed_spacing(self) -> Self {
        let spacing = JsonCompileOptions {
            item_separator: ", ".into(),
            key_separator: ": ".into(),
            whitespace_flexible: false,
            ..JsonCompileOptions::default()
        };
        Self { spacing: Some(spacing), ..self }
    }
}

impl Engine for Llguidance {
    type Matcher = Matcher;

    fn matcher(&self, schema: &Value) -> Result<Matcher, Refusal> {
        let mut schema = schema.clone();
        if let Some(spacing) = self.spacing.as_ref().filter(|_| schema.is_object()) {
            spacing.apply_to(&mut schema);
        }
        let matcher =
            Matcher::new(self.factory.create_parser(TopLevelGrammar::from_json_schema(schema)));
        match matcher.get_error() {
            Some(reason) => {
                Err(Refusal { is_unsatisfiable: reason.contains("Unsatisfiable"), reason })
            }
            None => Ok(matcher),
        }
    }

    fn fill_mask(&self, matcher: &mut Matcher, mask: &mut [u32]) -> bool {
        let computed = matcher.compute_mask_or_eos();
        computed.map(|computed| mask.copy_from_slice(&computed.as_slice()[..mask.len()])).is_ok()
    }

    fn accept(matcher: &mut Matcher, token: TokenId) -> bool {
        matcher.consume_token(token).is_ok()
    }

    fn can_stop(matcher: &mut Matcher) -> bool {
        matcher.is_accepting().unwrap_or(false)
    }
}
