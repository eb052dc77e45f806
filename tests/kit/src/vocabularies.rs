//! A small tokenizer that is made to fit any template, and where the real ones are.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use molde_engine::backend::{Token, TokenId, TokenKind, Tokenize};
use molde_models::Store;
use regex::Regex;

/// The file of smollm2-135m, which is fetched if it is missing.
pub static SMOLLM2_PATH: LazyLock<PathBuf> =
    LazyLock::new(|| Store::from_env().fetch("smollm2-135m", |_| {}).unwrap());

/// A path in the public corpora. A test that needs one is ignored unless it is asked for by name.
pub fn in_corpora(path: &str) -> PathBuf {
    let root = std::env::var_os("MOLDE_CORPORA").expect("MOLDE_CORPORA names the corpora's folder");
    PathBuf::from(root).join(path)
}

/// Tokens that straddle sections, or stop inside a marker.
const AWKWARD: [&str; 18] = [
    "{\"", "\":", "\",", "\"}", "\"}}", "}}", "}}\n", "}\n</", "}]", "}; {", ">\n", ">\n\n{", ".<",
    "<tool", "_call>", "</th", "ink>", "6]",
];

const BOS: TokenId = 256;
const EOS: TokenId = 257;

/// The 256 bytes, a few awkward tokens, and one token for each marker that a template names.
/// It splits a text by always taking the longest token.
#[derive(Clone, Debug)]
pub struct Fitted {
    tokens: Vec<Token>,
    template: String,
}

/// The tokenizer of a model whose chat template this is.
pub fn fitted_to(template: &str) -> Fitted {
    let marker = r"<[|｜][^<>\s]+>|<\w+\|>|</?(think|tool_call|arg_key|arg_value)>|｜DSML｜|<\w+_of_turn>|\[/?[A-Z_]{4,}\]";
    let markers = Regex::new(marker).unwrap();
    let markers: BTreeSet<_> = markers.find_iter(template).map(|found| found.as_str()).collect();
    let kind_of = |marker| match marker {
        "<|im_end|>" | "<|eot_id|>" | "<|end|>" | "<|return|>" | "<|call|>" => TokenKind::End,
        _ => TokenKind::Special,
    };
    let token = |text: &str, kind| Token { bytes: text.into(), kind };

    let bytes = (0..=u8::MAX).map(|byte| Token { bytes: vec![byte], kind: TokenKind::Text });
    let tokens = bytes
        .chain([token("<s>", TokenKind::Special), token("</s>", TokenKind::End)])
        .chain(AWKWARD.map(|text| token(text, TokenKind::Text)))
        .chain(markers.into_iter().map(|marker| token(marker, kind_of(marker))));
    Fitted { tokens: tokens.collect(), template: template.to_owned() }
}

impl Fitted {
    /// With one more marker.
    #[must_use]
    pub fn with_marker(mut self, spelling: &str) -> Self {
        self.tokens.push(Token { bytes: spelling.into(), kind: TokenKind::Special });
        self
    }
}

impl Tokenize for Fitted {
    fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    fn tokenize(&self, text: &str) -> Vec<TokenId> {
        let (mut rest, mut ids) = (text.as_bytes(), Vec::new());
        while let Some(&byte) = rest.first() {
            let fitting =
                (EOS + 1..).zip(AWKWARD).filter(|(_, it)| rest.starts_with(it.as_bytes()));
            let id = fitting.max_by_key(|(_, it)| it.len()).map_or(byte.into(), |(id, _)| id);
            rest = &rest[self.tokens[id as usize].bytes.len()..];
            ids.push(id);
        }
        ids
    }

    fn chat_template(&self) -> Option<&str> {
        Some(&self.template)
    }

    fn bos(&self) -> Option<TokenId> {
        Some(BOS)
    }

    fn eos(&self) -> Option<TokenId> {
        Some(EOS)
    }
}
