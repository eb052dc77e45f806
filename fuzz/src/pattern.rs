//! A pattern, against the independent ECMA-262 engine `regress`.

use molde::grammar::Grammar;
use molde::schema::{Schema, SchemaError, Style};
use serde_json::{Value, json};

use crate::matcher::accepts;
use crate::schema::{options, walk};
use crate::{parse, random_from};

/// The oracle backtracks, and takes exponential time on longer texts.
const LONGEST_TEXT: usize = 12;

/// The input is an array of strings: a pattern, and texts to try.
pub fn check(input: &[u8]) -> Option<()> {
    let strings: Vec<String> = serde_json::from_value(parse(input)?).ok()?;
    let (pattern, texts) = strings.split_first()?;
    let schema = json!({ "type": "string", "pattern": pattern });
    let grammar = match Schema::compile_with(&schema, &options(Style::WIDEST)) {
        Err(SchemaError::Unsatisfiable { .. }) => None,
        compiled => Some(Grammar::json(&compiled.ok()?)),
    };
    // Nested repeats are too slow for the oracle on any text.
    (pattern.matches(['*', '+', '{']).count() <= 4).then_some(())?;
    let oracle = regress::Regex::with_flags(pattern, "u").ok()?;

    let walked = grammar.as_ref().and_then(|grammar| walk(grammar, random_from(input).u64(..)));
    let walked = walked.map(|text| serde_json::from_str::<String>(&text).unwrap());
    for text in texts.iter().chain(&walked).filter(|text| text.chars().count() <= LONGEST_TEXT) {
        let is_accepted = accepts(grammar.as_ref(), &Value::from(text.as_str()));
        assert_eq!(is_accepted, oracle.find(text).is_some(), "{pattern:?} on {text:?}");
    }
    Some(())
}
