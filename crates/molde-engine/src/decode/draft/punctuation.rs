//! Guesses at the punctuation around values, from what the grammar allows.

use molde_grammar::{Matcher, TokenId};

use super::Setting;
use super::guess::{Guess, Kind, Tail};

/// What may end a value, the likeliest first.
const CLOSINGS: [&str; 6] = ["\",", "\"}", "\"]", ",", "}", "]"];

pub(super) fn guess(setting: &Setting, tail: &Tail, matcher: &mut Matcher) -> Option<Guess> {
    let forced = String::from_utf8(matcher.forced_bytes()).ok()?;
    if forced.is_empty() {
        return (!tail.value().is_empty()).then(|| closing(setting, matcher))?;
    }
    if forced.trim_start_matches([':', ' ']).is_empty() {
        let guess = first_token(setting, matcher, &format!("{forced}\""));
        if let Some(token) = guess.filter(|&token| setting.text(token).ends_with(b"\"")) {
            return Some(Guess { token, kind: Kind::Opening, prior: 0.6 });
        }
    }
    Some(Guess {
        token: first_token(setting, matcher, &forced)?,
        kind: Kind::HeldBack,
        prior: 0.97,
    })
}

fn closing(setting: &Setting, matcher: &mut Matcher) -> Option<Guess> {
    let start = matcher.checkpoint();
    let closing = CLOSINGS.into_iter().find(|it| matcher.accept_bytes(it.as_bytes()).is_ok())?;
    let text = [closing.as_bytes(), &matcher.forced_bytes()].concat();
    matcher.rollback(&start);
    Some(Guess { token: *setting.spell(&text).first()?, kind: Kind::Closing, prior: 0.45 })
}

/// The token that starts `text`, such as the ` "` before a string. There is none if the tokenizer
/// would join it to the letter or digit that follows.
fn first_token(setting: &Setting, matcher: &mut Matcher, text: &str) -> Option<TokenId> {
    let start = matcher.checkpoint();
    let allows = |matcher: &mut Matcher, text: &str| {
        let is_allowed = matcher.accept_bytes(text.as_bytes()).is_ok();
        matcher.rollback(&start);
        is_allowed
    };
    allows(matcher, text).then_some(())?;
    let mut longer = ('a'..='z').chain('A'..='Z').chain('0'..='9').map(|it| format!("{text}{it}"));
    let longer = longer.find(|it| allows(matcher, it));
    let token = *setting.tokenizer.tokenize(longer.as_deref().unwrap_or(text)).first()?;
    text.as_bytes().starts_with(setting.vocabulary.text(token)?).then_some(token)
}
