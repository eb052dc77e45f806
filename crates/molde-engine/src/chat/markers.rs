//! Finds a vocabulary's markers in markup.

use aho_corasick::{AhoCorasick, MatchKind};
use molde_backend::Tokenize;
use molde_grammar::{Section, Symbol, TokenId};

/// The default has none, so all markup is text.
#[derive(Default)]
pub(super) struct Markers {
    finder: Option<AhoCorasick>,
    ids: Vec<TokenId>,
}

enum Piece<'a> {
    Text(&'a str),
    Marker(TokenId),
}

impl Markers {
    pub fn new(tokenizer: &dyn Tokenize) -> Self {
        let (spellings, ids): (Vec<_>, _) = tokenizer.markers().into_iter().unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings);
        Self { finder: finder.ok(), ids }
    }

    /// The marker that is spelled exactly so.
    pub fn id(&self, spelling: &str) -> Option<TokenId> {
        let [Piece::Marker(id)] = self.pieces(spelling)[..] else { return None };
        Some(id)
    }

    pub fn section(&self, markup: &str) -> Section {
        let section = |piece| match piece {
            Piece::Text(text) => Section::Literal(text.to_owned()),
            Piece::Marker(id) => Section::Token(id),
        };
        Section::Sequence(self.pieces(markup).into_iter().map(section).collect())
    }

    /// Markup that ends free text. There a model can also spell the `trigger` that it begins with in
    /// plain tokens. That must count, or the trigger would leak as text with a call unbound behind it.
    pub fn section_after_text(&self, trigger: &str, markup: &str) -> Section {
        let Some(rest) = markup.strip_prefix(trigger) else { return self.section(markup) };
        let spellings = vec![self.section(trigger), Section::Literal(trigger.to_owned())];
        Section::Sequence(vec![Section::Choice(spellings), self.section(rest)])
    }

    pub fn symbols(&self, markup: &str) -> Vec<Symbol> {
        let symbols = |piece| match piece {
            Piece::Text(text) => text.bytes().map(Symbol::Byte).collect(),
            Piece::Marker(id) => vec![Symbol::Token(id)],
        };
        self.pieces(markup).into_iter().flat_map(symbols).collect()
    }

    pub fn tokens(&self, tokenizer: &dyn Tokenize, markup: &str) -> Vec<TokenId> {
        let tokens = |piece| match piece {
            Piece::Text(text) => tokenizer.tokenize(text),
            Piece::Marker(id) => vec![id],
        };
        self.pieces(markup).into_iter().flat_map(tokens).collect()
    }

    fn pieces<'a>(&self, markup: &'a str) -> Vec<Piece<'a>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for found in self.finder.iter().flat_map(|finder| finder.find_iter(markup)) {
            let id = self.ids[found.pattern().as_usize()];
            pieces.extend([Piece::Text(&markup[start..found.start()]), Piece::Marker(id)]);
            start = found.end();
        }
        pieces.push(Piece::Text(&markup[start..]));
        pieces.retain(|piece| !matches!(piece, Piece::Text("")));
        pieces
    }
}
