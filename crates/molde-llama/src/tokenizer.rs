//! [`Tokenize`] on llama.cpp, which is kept from ever finding a marker in plain text.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token_type::LlamaTokenAttr as Attribute;
use molde_backend::{Part, Token, TokenId, TokenKind, Tokenize};
use molde_models::gguf::{Header, Value};

use crate::{added, ffi};

/// A model's vocabulary and chat template. Clones share them.
#[derive(Clone)]
pub struct Tokenizer(Arc<Shared>);

struct Shared {
    model: LlamaModel,
    tokens: Vec<Token>,
    markers: HashMap<String, TokenId>,
    /// Finds the markers alone, so that no added text can overlap one and hide it.
    marker_finder: Finder,
    /// Finds all that llama.cpp matches whole instead of merging: the markers, and any added text.
    whole_finder: Finder,
    byte_tokens: [Option<TokenId>; 256],
    space_prefix: bool,
    template: Option<String>,
    tool_template: Option<String>,
}

/// Finds tokens by their spellings. Pattern `i` spells `ids[i]`.
struct Finder {
    automaton: AhoCorasick,
    ids: Vec<TokenId>,
}

impl Finder {
    fn new(ids: Vec<TokenId>, tokens: &[Token]) -> Result<Finder, String> {
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(ids.iter().map(|&id| &tokens[id as usize].bytes))
            .map_err(|error| format!("its markers cannot be indexed: {error}"))?;
        Ok(Finder { automaton, ids })
    }

    fn find(&self, text: &str) -> impl Iterator<Item = (Range<usize>, TokenId)> {
        self.automaton.find_iter(text).map(|found| (found.range(), self.ids[found.pattern()]))
    }
}

/// SentencePiece's stand-in for a space. llama.cpp would read one in the text as a space.
const SPACE_SIGN: char = '\u{2581}';

/// A noncharacter, which no vocabulary has a token for.
const DECOY: &str = "\u{10ffff}";

/// Some of llama.cpp's pre-tokenizers recurse once for each character of a word, so a word or a run
/// of spaces is cut after this many bytes.
const LONGEST_RUN: usize = 1024;

/// llama.cpp counts the bytes of one call in 32 bits.
const LONGEST_CALL: usize = 1 << 28;

impl Tokenizer {
    pub(crate) fn new(model: LlamaModel, header: &Header) -> Result<Tokenizer, String> {
        let ids = 0..model.n_vocab().cast_unsigned();
        let template = header.text("tokenizer.chat_template");
        let tool_template = header.text("tokenizer.chat_template.tool_use");
        let templates = Vec::from_iter(template.into_iter().chain(tool_template));
        let mut tokens = Vec::from_iter(ids.clone().map(|id| describe(&model, id, &templates)));
        let markers: HashMap<String, TokenId> = (0..)
            .zip(&tokens)
            .filter(|(_, token)| token.kind != TokenKind::Text && !token.bytes.is_empty())
            .filter_map(|(id, token)| Some((String::from_utf8(token.bytes.clone()).ok()?, id)))
            .collect();
        for suppressed in
            model.vocab().suppress_tokens().iter().filter_map(|&it| existing(&model, it))
        {
            tokens[suppressed as usize].kind = TokenKind::Special;
        }

        let mut byte_tokens = [None; 256];
        for (id, token) in (0..).zip(&tokens) {
            if let (TokenKind::Text, &[byte]) = (token.kind, token.bytes.as_slice()) {
                byte_tokens[usize::from(byte)] = Some(id);
            }
        }
        let added = ids.filter(|&id| has(&model, id, Attribute::UserDefined));
        let added_text = added.filter(|&id| tokens[id as usize].kind == TokenKind::Text);
        let marker_finder = Finder::new(markers.values().copied().collect(), &tokens)?;
        let whole_ids = markers.values().copied().chain(added_text).collect();
        let whole_finder = Finder::new(whole_ids, &tokens)?;
        let space_prefix = header.text("tokenizer.ggml.model") == Some("llama")
            && header.get("tokenizer.ggml.add_space_prefix") != Some(&Value::Bool(false));
        Ok(Tokenizer(Arc::new(Shared {
            model,
            tokens,
            markers,
            marker_finder,
            whole_finder,
            byte_tokens,
            space_prefix,
            template: template.map(str::to_owned),
            tool_template: tool_template.map(str::to_owned),
        })))
    }

    pub(crate) fn llama(&self) -> &LlamaModel {
        &self.0.model
    }

    /// Every token, by id: exactly one for each logit.
    pub fn tokens(&self) -> &[Token] {
        &self.0.tokens
    }

    /// The marker that is spelled so, such as `<|im_start|>` or `<think>`.
    pub fn marker(&self, spelling: &str) -> Option<TokenId> {
        self.0.markers.get(spelling).copied()
    }

    /// The spelling and id of every marker, in no particular order.
    pub fn markers(&self) -> impl Iterator<Item = (&str, TokenId)> {
        self.0.markers.iter().map(|(spelling, id)| (spelling.as_str(), *id))
    }

    /// The token that a template calls `bos_token`.
    pub fn bos(&self) -> Option<TokenId> {
        existing(self.llama(), self.llama().vocab().bos())
    }

    /// The token that a template calls `eos_token`. Any [`TokenKind::End`] token ends a turn.
    pub fn eos(&self) -> Option<TokenId> {
        existing(self.llama(), self.llama().vocab().eos())
    }

    /// The model's Jinja chat template.
    pub fn chat_template(&self) -> Option<&str> {
        self.0.template.as_deref()
    }

    /// The template for conversations with tools, if the model has a separate one.
    pub fn tool_template(&self) -> Option<&str> {
        self.0.tool_template.as_deref()
    }

    /// Plain text that continues other text: no marker, no BOS and no added space.
    ///
    /// The tokens spell the text exactly, less any byte that the vocabulary has no token for.
    pub fn tokenize(&self, text: &str) -> Vec<TokenId> {
        let mut ids = Vec::new();
        self.push_text(text, &mut ids);
        ids
    }

    /// A whole prompt, as the model saw prompts in training.
    ///
    /// It starts with one BOS if the model wants that, whether or not the markup spells it. Text is
    /// joined across parts before it is tokenized, so where the parts meet makes no difference.
    pub fn tokenize_prompt<'a>(&self, parts: impl IntoIterator<Item = Part<'a>>) -> Vec<TokenId> {
        let mut ids = Vec::new();
        let mut text = String::new();
        for part in parts {
            match part {
                Part::Text(plain) => text.push_str(plain),
                Part::Markup(markup) => {
                    let mut done = 0;
                    for (found, marker) in self.0.marker_finder.find(markup) {
                        text.push_str(&markup[done..found.start]);
                        self.push_segment(&text, Some(marker), &mut ids);
                        text.clear();
                        done = found.end;
                    }
                    text.push_str(&markup[done..]);
                }
            }
        }
        self.push_segment(&text, None, &mut ids);
        let bos = self.bos().filter(|_| self.llama().vocab().should_add_bos());
        if let Some(bos) = bos.filter(|bos| ids.first() != Some(bos)) {
            ids.insert(0, bos);
        }
        ids
    }

    /// Appends the text between two markers, and then the second marker.
    fn push_segment(&self, mut text: &str, next: Option<TokenId>, ids: &mut Vec<TokenId>) {
        let has = |id: Option<&TokenId>, what| id.is_some_and(|&id| has(self.llama(), id, what));
        if has(ids.last(), Attribute::RStrip) {
            text = text.trim_ascii_start();
        }
        if has(next.as_ref(), Attribute::LStrip) {
            text = text.trim_ascii_end();
        }
        if self.0.space_prefix && !text.is_empty() {
            self.push_text(&format!(" {text}"), ids);
        } else {
            self.push_text(text, ids);
        }
        ids.extend(next);
    }

    fn push_text(&self, text: &str, ids: &mut Vec<TokenId>) {
        for (index, mut rest) in text.split(SPACE_SIGN).enumerate() {
            if index > 0 {
                self.push_bytes(SPACE_SIGN.encode_utf8(&mut [0; 4]).as_bytes(), ids);
            }
            // llama.cpp finds user-defined tokens even when told not to, so it must never see one.
            while !rest.is_empty() {
                let (before, id, after) = match self.0.whole_finder.find(rest).next() {
                    Some((found, id)) if self.is_text(id) => (found.start, Some(id), found.end),
                    Some((marker, _)) => {
                        let inside = rest.ceil_char_boundary(marker.start + 1);
                        (inside, None, inside)
                    }
                    None => (rest.len(), None, rest.len()),
                };
                self.push_merged(&rest[..before], ids);
                ids.extend(id);
                rest = &rest[after..];
            }
        }
    }

    fn is_text(&self, id: TokenId) -> bool {
        self.0.tokens[id as usize].kind == TokenKind::Text
    }

    fn push_merged(&self, mut text: &str, ids: &mut Vec<TokenId>) {
        while !text.is_empty() {
            let (piece, rest) = text.split_at(safe_length(text));
            let merged = self.tokenize_without_space(piece);
            // A damaged vocabulary can fail on a text. Single bytes still spell it.
            if merged.is_none() {
                self.push_bytes(piece.as_bytes(), ids);
            }
            for id in merged.into_iter().flatten() {
                match self.0.tokens.get(id as usize) {
                    Some(Token { kind: TokenKind::Text, .. }) => ids.push(id),
                    Some(Token { bytes, .. }) => self.push_bytes(bytes, ids),
                    None => {}
                }
            }
            text = rest;
        }
    }

    /// SentencePiece puts a space before whatever it is given. So it is given a decoy first, which
    /// merges with nothing, and the tokens of the space and the decoy are dropped.
    fn tokenize_without_space(&self, text: &str) -> Option<Vec<TokenId>> {
        if !self.0.space_prefix {
            return ffi::tokenize(self.llama(), text);
        }
        let dropped = ffi::tokenize(self.llama(), DECOY)?.len();
        let ids = ffi::tokenize(self.llama(), &format!("{DECOY}{text}"))?;
        Some(ids.into_iter().skip(dropped).collect())
    }

    fn push_bytes(&self, bytes: &[u8], ids: &mut Vec<TokenId>) {
        ids.extend(bytes.iter().filter_map(|&byte| self.0.byte_tokens[usize::from(byte)]));
    }
}

impl Tokenize for Tokenizer {
    fn tokens(&self) -> &[Token] {
        self.tokens()
    }

    fn tokenize(&self, text: &str) -> Vec<TokenId> {
        self.tokenize(text)
    }

    fn chat_template(&self) -> Option<&str> {
        self.chat_template()
    }

    fn tool_template(&self) -> Option<&str> {
        self.tool_template()
    }

    fn bos(&self) -> Option<TokenId> {
        self.bos()
    }

    fn eos(&self) -> Option<TokenId> {
        self.eos()
    }

    fn markers(&self) -> Vec<(&str, TokenId)> {
        self.markers().collect()
    }

    fn marker(&self, spelling: &str) -> Option<TokenId> {
        self.marker(spelling)
    }

    fn tokenize_prompt(&self, parts: &[Part<'_>]) -> Vec<TokenId> {
        self.tokenize_prompt(parts.iter().copied())
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokenizer").field("tokens", &self.0.tokens.len()).finish_non_exhaustive()
    }
}

/// llama.cpp writes -1 for none, and does not hold all of its default ids against the size. It
/// aborts when it is asked about an id that does not exist.
fn existing(model: &LlamaModel, LlamaToken(id): LlamaToken) -> Option<TokenId> {
    (0..model.n_vocab()).contains(&id).then_some(id.cast_unsigned())
}

fn has(model: &LlamaModel, id: TokenId, attribute: Attribute) -> bool {
    model.vocab().attr(LlamaToken(id.cast_signed())).contains(attribute)
}

fn describe(model: &LlamaModel, id: TokenId, templates: &[&str]) -> Token {
    let token = LlamaToken(id.cast_signed());
    let bytes = model.vocab().token_to_piece(token, true, None);
    let has = |attribute| has(model, id, attribute);
    let is_added_marker = || {
        token == model.vocab().bos()
            || str::from_utf8(&bytes).map_or(true, |it| added::is_marker(it, templates))
    };
    let is_marker =
        [Attribute::Control, Attribute::Unknown, Attribute::Unused].into_iter().any(has)
            || (has(Attribute::UserDefined) && is_added_marker());
    let kind = if model.vocab().is_eog(token) {
        TokenKind::End
    } else if is_marker || bytes.is_empty() {
        TokenKind::Special
    } else {
        TokenKind::Text
    };
    Token { bytes, kind }
}

/// How much of `text` may go to llama.cpp in one call: all of it, unless it is very unusual.
fn safe_length(text: &str) -> usize {
    let (mut run_start, mut in_space) = (0, false);
    for (at, character) in text.char_indices() {
        if character.is_whitespace() != in_space {
            (run_start, in_space) = (at, !in_space);
        }
        if at - run_start >= LONGEST_RUN || at >= LONGEST_CALL {
            return at;
        }
    }
    text.len()
}
