//! Mends the one place where the masks lead a model off the tokens that it has learnt.
//!
//! A model that wants to indent writes `{`, and is then denied its line break. It has never seen a
//! quote follow that token, since its tokenizer would have made `{"` of the two. So it takes any
//! token with a quote, such as `":`, and the key is nonsense. The quote is all that it meant: that
//! is kept, and the model reads it as it would be tokenized.

use molde_grammar::{Matcher, TokenId};

use super::Setting;

/// What to write for a token that opens a string straight after a bracket.
pub(super) struct Healed {
    pub quote: TokenId,
    /// The one token for the bracket and the quote.
    pub joined: TokenId,
}

pub(super) fn heal(
    setting: &Setting,
    matcher: &Matcher,
    previous: TokenId,
    chosen: TokenId,
) -> Option<Healed> {
    let Setting { vocabulary, tokenizer, .. } = setting;
    let bracket = vocabulary.text(previous).filter(|text| matches!(text, [.., b'{' | b'[']))?;
    vocabulary.text(chosen).filter(|text| text.starts_with(b"\""))?;
    // Where whitespace was allowed, as in prose, the model chose the bare bracket freely.
    if matcher.clone().accept_bytes(b" ").is_ok() {
        return None;
    }
    let only_token = |text: &str| {
        let [token] = tokenizer.tokenize(text)[..] else { return None };
        (vocabulary.text(token) == Some(text.as_bytes())).then_some(token)
    };
    let joined = only_token(&format!("{}\"", str::from_utf8(bracket).ok()?))?;
    Some(Healed { quote: only_token("\"")?, joined })
}
