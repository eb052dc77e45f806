//! A model's vocabulary as plain data, and text to tokens.

use std::fmt::Debug;

/// A token's index in the vocabulary and in the logits.
pub type TokenId = u32;

/// One entry of the vocabulary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    /// The text, which need not be whole UTF-8; for the other kinds, the spelling.
    pub bytes: Vec<u8>,
    /// What the token is for.
    pub kind: TokenKind,
}

/// What a token is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// Stands for its bytes, which are never empty.
    Text,
    /// Ends a turn or a document, such as `<|im_end|>`.
    End,
    /// Any other marker, such as `<tool_call>`; also padding and suppressed tokens.
    Special,
}

/// A stretch of a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part<'a> {
    /// Trusted text, such as a template's own: a marker's spelling becomes that marker.
    Markup(&'a str),
    /// Untrusted text: it stays text, whatever it spells.
    Text(&'a str),
}

/// A model's vocabulary, its chat template, and its way to split a text.
///
/// Plain text must only ever become [`TokenKind::Text`] tokens. A *marker* is a token of another
/// kind. It gets into a prompt in one way: its spelling stands whole inside a [`Part::Markup`].
pub trait Tokenize: Debug + Send + Sync {
    /// Every token, by id: exactly one for each logit.
    fn tokens(&self) -> &[Token];

    /// Plain text that continues other text: no marker, no BOS and no added space.
    fn tokenize(&self, text: &str) -> Vec<TokenId>;

    /// The model's Jinja chat template.
    fn chat_template(&self) -> Option<&str> {
        None
    }

    /// The template for conversations with tools, if the model has a separate one.
    fn tool_template(&self) -> Option<&str> {
        None
    }

    /// The token that a template calls `bos_token`.
    fn bos(&self) -> Option<TokenId> {
        None
    }

    /// The token that a template calls `eos_token`. Any [`TokenKind::End`] token ends a turn.
    fn eos(&self) -> Option<TokenId> {
        None
    }

    /// The spelling and id of every marker, in no particular order.
    fn markers(&self) -> Vec<(&str, TokenId)> {
        let others = (0..).zip(self.tokens()).filter(|(_, token)| token.kind != TokenKind::Text);
        let spelled =
            others.filter_map(|(id, token)| Some((str::from_utf8(&token.bytes).ok()?, id)));
        spelled.filter(|(spelling, _)| !spelling.is_empty()).collect()
    }

    /// The marker that is spelled so, such as `<|im_start|>` or `<think>`.
    fn marker(&self, spelling: &str) -> Option<TokenId> {
        self.markers().into_iter().find(|(known, _)| *known == spelling).map(|(_, id)| id)
    }

    /// A whole prompt. Text is joined across parts before it is tokenized, so where the parts meet
    /// makes no difference. A model that wants a BOS or a space in front adds them here.
    fn tokenize_prompt(&self, parts: &[Part<'_>]) -> Vec<TokenId> {
        let (markers, mut ids, mut text) = (self.markers(), Vec::new(), String::new());
        for &part in parts {
            let mut rest = match part {
                Part::Markup(markup) => markup,
                Part::Text(plain) => {
                    text += plain;
                    continue;
                }
            };
            while let Some(next) = rest.chars().next() {
                let here = markers.iter().filter(|(spelling, _)| rest.starts_with(spelling));
                if let Some((spelling, id)) = here.max_by_key(|(spelling, _)| spelling.len()) {
                    ids.extend(self.tokenize(&std::mem::take(&mut text)));
                    ids.push(*id);
                    rest = &rest[spelling.len()..];
                } else {
                    text.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        ids.extend(self.tokenize(&text));
        ids
    }
}
