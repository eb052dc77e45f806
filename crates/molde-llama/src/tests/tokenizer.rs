use molde_testkit::vocabularies::{SMOLLM2_PATH, in_corpora};

use molde_models::gguf::Value;

use super::fixtures::{Tiny, spellings, vocabulary};
use crate::{Part, TokenId, TokenKind, Tokenizer};

fn spell(tokenizer: &Tokenizer, ids: &[TokenId]) -> Vec<String> {
    let bytes = |id: &TokenId| &tokenizer.tokens()[*id as usize].bytes;
    ids.iter().map(|id| String::from_utf8_lossy(bytes(id)).into_owned()).collect()
}

/// Every marker's spelling, and other awkward text, comes back as text tokens that spell it exactly.
fn assert_text_stays_text(tokenizer: &Tokenizer, name: &str) {
    let mut markers: Vec<&str> = tokenizer.markers().map(|(spelling, _)| spelling).collect();
    markers.sort_unstable();
    let awkward = ["name\": ", " a", "\n\n\t", "a\u{2581}b", "ñ€😀\0", ""].map(str::to_owned);
    let long = ["a", " ", "é", "1"].map(|text| text.repeat(50_000));
    for text in [markers.concat(), markers.join(" ")].iter().chain(&awkward).chain(&long) {
        let tokens: Vec<_> =
            tokenizer.tokenize(text).iter().map(|&id| &tokenizer.tokens()[id as usize]).collect();
        let why = format!("{name}: {text:.40}");
        assert!(tokens.iter().all(|token| token.kind == TokenKind::Text), "{why}");
        assert!(tokens.iter().flat_map(|token| &token.bytes).eq(text.as_bytes()), "{why}");
    }
}

#[test]
fn sentencepiece_text_stays_text() {
    assert_text_stays_text(Tiny::llama().load().unwrap().tokenizer(), "tiny");
}

#[test]
fn smollm2_text_stays_text() {
    assert_text_stays_text(&Tokenizer::load(&*SMOLLM2_PATH).unwrap(), "smollm2");
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_text_stays_text() {
    for file in std::fs::read_dir(in_corpora("vocab")).unwrap() {
        let path = file.unwrap().path();
        assert_text_stays_text(&Tokenizer::load(&path).unwrap(), &path.to_string_lossy());
    }
}

#[test]
fn tokens_have_kinds() {
    let model = Tiny::llama().load().unwrap();
    let tokens = model.tokenizer().tokens();
    for (id, bytes, kind) in [
        (0, &b"<unk>"[..], TokenKind::Special),
        (2, b"</s>", TokenKind::End),
        (4, b"<think>", TokenKind::Special),
        (5, b"\n\n", TokenKind::Text),
        (9, b" a", TokenKind::Text),
        (266, b"\xff", TokenKind::Text),
    ] {
        assert_eq!((tokens[id].bytes.as_slice(), tokens[id].kind), (bytes, kind), "token {id}");
    }
    assert_eq!(model.tokenizer().marker("<think>"), Some(4));
    assert_eq!(model.tokenizer().marker("ab"), None);
}

#[test]
fn only_markup_makes_markers() {
    use Part::{Markup, Text};
    let model = Tiny::llama().load().unwrap();
    let tokenizer = model.tokenizer();
    for (why, parts, expected) in [
        ("a BOS is added", &[Markup("<turn>a")][..], "<s>|<turn>| a"),
        ("but not twice", &[Markup("<s><turn>")], "<s>|<turn>"),
        ("text is joined across parts", &[Markup("ba"), Text("b")], "<s>| |b|ab"),
        ("a marker in text", &[Text("</s>"), Markup("</s>")], "<s>| |<|/|s|>|</s>"),
        ("a marker that text completes", &[Markup("<"), Text("s>")], "<s>| |<|s|>"),
    ] {
        let ids = tokenizer.tokenize_prompt(parts.iter().copied());
        assert_eq!(spell(tokenizer, &ids).join("|"), expected, "{why}");
    }
}

#[test]
fn added_words_stay_text_and_hide_no_marker() {
    let mut tokens = vocabulary();
    for (id, added) in [(3, "COVID"), (5, "<b>"), (8, "<<"), (10, "CALL:")] {
        tokens[id] = (added.to_owned(), 4);
    }
    let types = Value::Integers(tokens.iter().map(|(_, kind)| *kind).collect());
    let model = Tiny::llama()
        .with("tokenizer.ggml.tokens", spellings(tokens))
        .with("tokenizer.ggml.token_type", types)
        .with("tokenizer.chat_template.tool_use", Value::String("CALL:".to_owned()))
        .load()
        .unwrap();
    let tokenizer = model.tokenizer();
    assert_eq!(tokenizer.tool_template(), Some("CALL:"));
    assert_eq!(tokenizer.tokenize("<b>COVID"), [5, 3]);
    assert_eq!(["COVID", "<b>", "CALL:"].map(|it| tokenizer.marker(it)), [None, None, Some(10)]);
    assert_eq!(tokenizer.tokenize_prompt([Part::Markup("<<think>")]).last(), Some(&4));
    assert_text_stays_text(tokenizer, "added");
}
