//! Which forced text is written without asking the model.

use molde_grammar::{Matcher, Outlook, Prospect, TokenId};

use super::Setting;

#[derive(Clone, Copy)]
pub(super) enum Forcing {
    Nothing,
    All,
    /// Not the end of a scalar, nor any part of a quote. Only the model's logits there can show
    /// that it meant to write something else, as `150` where 100 is the most.
    AroundValues,
}

impl Forcing {
    pub fn tokens(self, setting: &Setting, matcher: &Matcher) -> Vec<TokenId> {
        let forced = || matcher.forced_tokens(|text| setting.tokenizer.tokenize(text));
        let open = match self {
            Self::Nothing => return Vec::new(),
            Self::All => None,
            Self::AroundValues if matcher.is_at_notated_scalar() => return Vec::new(),
            Self::AroundValues => matcher.open_scalar(),
        };
        match open {
            None | Some(Outlook { prospect: Prospect::Options, .. }) => forced(),
            Some(Outlook { prospect: Prospect::Quote, .. }) => Vec::new(),
            Some(Outlook { start, .. }) => {
                let mut matcher = matcher.clone();
                let stays = |&token: &TokenId| {
                    matcher.accept(token).is_ok()
                        && matcher.open_scalar().is_some_and(|it| it.start == start)
                };
                forced().into_iter().take_while(stays).collect()
            }
        }
    }
}
