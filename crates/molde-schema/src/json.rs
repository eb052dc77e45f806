//! Reads JSON text without losing any of it.
//!
//! `serde_json` alone keeps only the last of a repeated key, which in a schema would drop an
//! assertion unnoticed. Requests, schema files, records and the model's output are all read here.

use std::collections::HashSet;
use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::{Number, Value};

/// The masks keep to it too. Whatever recurses through a value relies on it.
const MAX_DEPTH: usize = crate::Limits::NESTING;

/// `serde_json` takes an object with such a key for a number, or for more JSON to parse.
const RESERVED_PREFIX: &str = "$serde_json::private::";

/// What `key` adds to a JSON pointer: `a/b` adds `/a~1b`.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Why a text was not read as JSON.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{reason} at line {line} column {column}")]
#[non_exhaustive]
pub struct ParseError {
    /// What is wrong.
    pub reason: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The bytes of that line up to the fault, which is the last of them.
    pub column: usize,
}

/// Parses one value, in which no object has a key twice and nothing nests over 127 levels deep.
///
/// A number with more digits than a 64-bit float holds is refused too, unless the application has
/// turned on `serde_json`'s feature `arbitrary_precision`.
///
/// ```
/// assert_eq!(molde_schema::json::parse(r#"{"minimum": 1}"#)?["minimum"], 1);
/// assert!(molde_schema::json::parse(r#"{"minimum": 1, "minimum": 0}"#).is_err());
/// # Ok::<(), molde_schema::json::ParseError>(())
/// ```
pub fn parse(text: &str) -> Result<Value, ParseError> {
    read(text, keeps_digits)
}

/// The number of values in a text, at all depths, without building any. A value can take fifty
/// times as much memory as its text, so a server asks this first.
pub fn count_values(text: &str) -> usize {
    let mut lexemes = lexemes(text).map(|range| text.as_bytes()[range.start]).peekable();
    let mut count = 0;
    while let Some(first) = lexemes.next() {
        let is_key = lexemes.next_if_eq(&b':').is_some();
        count += usize::from(!is_key && !matches!(first, b'}' | b']'));
    }
    count
}

fn keeps_digits(literal: &str) -> bool {
    literal.parse().map_or(true, |number| is_exact(literal, &number))
}

/// As [`parse`], where the caller's own type decides how many digits a number keeps.
pub fn parse_rounding(text: &str) -> Result<Value, ParseError> {
    read(text, |_| true)
}

fn read(text: &str, keeps_number: fn(&str) -> bool) -> Result<Value, ParseError> {
    let Err((end, reason)) = check_structure(text, keeps_number) else {
        return serde_json::from_str(text).map_err(syntax_error);
    };
    let before = &text[..end];
    // After an error of syntax, the finding means nothing.
    if let Err(error) = serde_json::from_str::<IgnoredAny>(before)
        && !error.is_eof()
    {
        return Err(syntax_error(error));
    }
    let column = before.rsplit('\n').next().map_or(0, str::len);
    Err(ParseError { reason, line: before.matches('\n').count() + 1, column })
}

/// Whether a value that was built in Rust keeps to the depth of those that are parsed.
pub fn is_shallow(value: &Value) -> bool {
    fn is_within(value: &Value, depth: usize) -> bool {
        match value {
            Value::Array(items) => depth > 0 && items.iter().all(|it| is_within(it, depth - 1)),
            Value::Object(map) => depth > 0 && map.values().all(|it| is_within(it, depth - 1)),
            _ => true,
        }
    }
    is_within(value, MAX_DEPTH)
}

fn syntax_error(error: serde_json::Error) -> ParseError {
    let (line, column) = (error.line(), error.column());
    let reason = error.to_string().replace(&format!(" at line {line} column {column}"), "");
    ParseError { reason: format!("not valid JSON: {reason}"), line, column }
}

/// Where each bracket, colon, string, number and keyword lies. Syntax is not its affair.
fn lexemes(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b".+-".contains(&byte);
    let mut bytes = text.bytes().enumerate().peekable();
    std::iter::from_fn(move || {
        let (start, first) =
            bytes.find(|&(_, byte)| is_bare(byte) || b"{}[]:\"".contains(&byte))?;
        if first == b'"' {
            while let Some((_, byte)) = bytes.next().filter(|&(_, byte)| byte != b'"') {
                if byte == b'\\' {
                    bytes.next();
                }
            }
        } else if is_bare(first) {
            while bytes.next_if(|&(_, byte)| is_bare(byte)).is_some() {}
        }
        Some(start..bytes.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// Finds the first bad key, level or number, and gives the offset after it.
fn check_structure(text: &str, keeps_number: fn(&str) -> bool) -> Result<(), (usize, String)> {
    // The keys of each open container, and the lexeme before, which a colon makes a key.
    let (mut open, mut previous) = (Vec::<HashSet<String>>::new(), 0..0);
    for lexeme in lexemes(text) {
        match text.as_bytes()[lexeme.start] {
            b'{' | b'[' if open.len() == MAX_DEPTH => {
                return Err((lexeme.end, format!("the JSON is over {MAX_DEPTH} levels deep")));
            }
            b'{' | b'[' => open.push(HashSet::new()),
            b'}' | b']' => _ = open.pop(),
            b':' => {
                let key = serde_json::from_str(&text[previous.clone()]);
                let (Ok(key), Some(keys)) = (key, open.last_mut()) else { return Ok(()) };
                add_key(keys, key).map_err(|reason| (previous.end, reason))?;
            }
            b'-' | b'0'..=b'9' if !keeps_number(&text[lexeme.clone()]) => {
                let reason =
                    "the number would be rounded without serde_json's `arbitrary_precision`";
                return Err((lexeme.end, reason.to_owned()));
            }
            _ => {}
        }
        previous = lexeme;
    }
    Ok(())
}

/// Whether `number` has all the significant digits of the `literal` that it was read from.
fn is_exact(literal: &str, number: &Number) -> bool {
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    digits(literal) == digits(&number.to_string())
}

fn add_key(keys: &mut HashSet<String>, key: String) -> Result<(), String> {
    if key.starts_with(RESERVED_PREFIX) {
        return Err(format!("the key {key:?} is reserved by the JSON parser"));
    }
    match keys.replace(key) {
        Some(key) => Err(format!("ambiguous JSON: the key {key:?} appears twice in one object")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + "1.5" + &"]".repeat(depth)
    }

    #[test]
    fn what_would_be_lost_is_refused_at_its_place() {
        for (text, reason, line, column) in [
            (r#"{"a": 1, "a": 1}"#, "\"a\" appears twice", 1, 12),
            ("[{\"é\": {\"b\": []},\n \"\\u00e9\" : 2}]", "\"é\" appears twice", 2, 9),
            (r#"{"a\\": "\"", "a\\": 2}"#, "appears twice", 1, 19),
            (r#"{"\u0024serde_json::private::Number": "1"}"#, "is reserved", 1, 36),
            (&nested(128), "over 127 levels deep", 1, 128),
            (r#"{"a": 1 "a": 2}"#, "not valid JSON: expected `,`", 1, 9),
            (r#"{"é"#, "not valid JSON: EOF", 1, 4),
            (":", "not valid JSON", 1, 1),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.reason.contains(reason), "{text}: {error}");
            assert_eq!((error.line, error.column), (line, column), "{text}");
        }
    }

    #[test]
    fn a_number_that_a_float_would_round_is_told_from_one_that_it_holds() {
        for (literal, is_held) in [
            ("0.1", true),
            ("-1.500E+3", true),
            ("0.0", true),
            ("1e22", true),
            ("0.30000000000000004", true),
            ("0.30000000000000001", false),
            ("18446744073709551617", false),
            ("1e-400", false),
        ] {
            let float = Number::from_f64(literal.parse().unwrap()).unwrap();
            assert_eq!(is_exact(literal, &float), is_held, "{literal}");
        }
        let error = read(r#"{"12": [1, -2.5e3]}"#, |literal| literal != "-2.5e3").unwrap_err();
        assert!(error.reason.contains("rounded") && error.column == 17, "{error}");
    }

    #[test]
    fn values_are_counted_outside_strings() {
        for (json, count) in [
            ("1", 1),
            ("[ ]", 1),
            ("[[], {}, -3e5, true]", 5),
            (r#"{"a": [1, 2], "b": {"c": null}}"#, 6),
            (r#"["a,[{", "\",", "\\", 4]"#, 5),
        ] {
            assert_eq!(count_values(json), count, "{json}");
        }
    }

    #[test]
    fn anything_else_is_read_as_serde_json_reads_it() {
        for text in [
            r#"{"a": {"a": "a"}, "b": [{"a": 1}, {"a": 1e99}]}"#,
            r#"{"a": "\"a\": {[", "b": "$serde_json::private::Number"}"#,
            &nested(127),
        ] {
            let value = parse(text).unwrap();
            assert_eq!(value, serde_json::from_str::<Value>(text).unwrap(), "{text}");
            assert!(is_shallow(&value), "{text}");
        }
        assert!(!is_shallow(&vec![parse(&nested(127)).unwrap()].into()));
    }
}
