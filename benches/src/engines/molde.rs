//! molde, through its public matcher.

use std::hint::black_box;

use molde_grammar::{Grammar, Matcher, Schema, TokenId, Vocabulary};
use molde_llama::Tokenizer;
use molde_schema::{Options, SchemaError};
use serde_json::Value;

use super::{Engine, Refusal};

/// molde with one vocabulary and one set of options.
pub struct Molde {
    /// The vocabulary, which holds the cache of masks.
    pub vocabulary: Vocabulary,
    /// How schemas are compiled.
    pub options: Options,
    /// Whether the cache carries over from one schema to the next.
    pub shares_cache: bool,
    /// If each step is also to find the forced tokens, what spells them.
    pub forces_with: Option<Tokenizer>,
}

impl Engine for Molde {
    type Matcher = Matcher;

    fn prepare(&self) {
        if !self.shares_cache {
            self.vocabulary.clear_cache();
        }
    }

    fn matcher(&self, schema: &Value) -> Result<Matcher, Refusal> {
        let schema = Schema::compile_with(schema, &self.options).map_err(|error| Refusal {
            reason: error.to_string(),
            is_unsatisfiable: matches!(error, SchemaError::Unsatisfiable { .. }),
        })?;
        Ok(Matcher::new(&Grammar::json(&schema), &self.vocabulary))
    }

    fn fill_mask(&self, matcher: &mut Matcher, mask: &mut [u32]) -> bool {
        if let Some(tokenizer) = &self.forces_with {
            black_box(matcher.forced_tokens(|text| tokenizer.tokenize(text)));
        }
        matcher.fill_mask(mask).is_ok()
    }

    fn accept(matcher: &mut Matcher, token: TokenId) -> bool {
        matcher.accept(token).is_ok()
    }

    fn can_stop(matcher: &mut Matcher) -> bool {
        matcher.can_stop()
    }
}
