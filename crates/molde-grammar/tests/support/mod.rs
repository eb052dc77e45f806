//! What the tests share: a judge, an awkward vocabulary, and a generator of schemas.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod schemas;

use std::ops::Range;
use std::sync::LazyLock;

use molde_grammar::{Grammar, Mask, Matcher, Schema, Token, Vocabulary};
use molde_schema::{Options, SchemaError, Style};
use serde_json::Value;

pub static BYTES: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::bytes);

/// So many fixed seeds, unless `MOLDE_SEEDS=FROM..TO` names others.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("MOLDE_SEEDS") else { return 0..count };
    let (from, to) = range.split_once("..").expect("MOLDE_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

pub fn compile(schema: &Value, style: Style) -> Result<Grammar, SchemaError> {
    Ok(Grammar::json(&Schema::compile_with(schema, &Options::default().with_style(style))?))
}

pub fn after(grammar: &Grammar, text: &str) -> Option<Matcher> {
    let mut matcher = Matcher::new(grammar, &BYTES);
    matcher.accept_bytes(text.as_bytes()).ok().map(|()| matcher)
}

pub fn accepts(grammar: &Grammar, text: &str) -> bool {
    after(grammar, text).is_some_and(|matcher| matcher.can_stop())
}

/// An independent validator, with formats asserted.
pub fn judge(schema: &Value) -> jsonschema::Validator {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap()
}

/// Checks the mask against accepting each token, and returns it.
pub fn exact_mask(matcher: &mut Matcher, vocabulary: &Vocabulary) -> Result<Mask, String> {
    let mut mask = Mask::new(vocabulary);
    // A dirty buffer shows whether every word is written.
    mask.as_mut().fill(u32::MAX);
    matcher.fill_mask(&mut mask).map_err(|error| error.to_string())?;
    for token in 0..vocabulary.len() as u32 {
        if mask.contains(token) != (matcher.valid_prefix(&[token]) == 1) {
            let text = vocabulary.text(token).map(|text| text.escape_ascii().to_string());
            return Err(format!("token {text:?} is in the mask: {}", mask.contains(token)));
        }
    }
    Ok(mask)
}

/// Every byte, and tokens that cross as many borders as possible: between lexemes, characters,
/// escapes and containers. The last two are a special token and an end token.
pub fn awkward_tokens(count: usize) -> Vec<Token> {
    const PIECES: &str = r#"" " " " , , : : { } [ ] ] } a a b c ab x- 0 1 2 5 10 - . e E+ true false null tr ue l \ \n \" \u 00 61 \u0062 d83e \udd80 é 🦀 ", ": ":" "," "} "] <end> <e nd>"#;
    let mut pieces: Vec<&[u8]> = PIECES.split(' ').map(str::as_bytes).collect();
    pieces.extend([
        &b" "[..],
        b" ",
        b", ",
        b": ",
        b"\n",
        b"\xC3",
        b"\xA9",
        b"\xF0\x9F",
        b"\xA6\x80",
        &[b' '; 30],
    ]);
    let mut random = fastrand::Rng::with_seed(7);
    let mut texts: Vec<Vec<u8>> = (0..=u8::MAX).map(|byte| vec![byte]).collect();
    texts.extend((0..120).map(|number| number.to_string().into_bytes()));
    for _ in 0..count {
        let length = random.usize(1..5);
        texts.push(
            (0..length).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect(),
        );
    }
    let tangled = [
        r#"a":1,"a""#,
        r#"","""#,
        r#"a","a""#,
        r#""a","a"]"#,
        r#"a"],["a"]"#,
        r#"b":1,"b"#,
        "1,1]",
        r#"","a"#,
        r#"a","a"#,
        r#"b", "ab"#,
        r#""],["b"#,
    ];
    texts.extend(tangled.map(Vec::from));
    texts.into_iter().map(Token::Text).chain([Token::Special, Token::End]).collect()
}
