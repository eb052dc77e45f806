//! JSON values as Python prints them, which is how the SDK writes them into descriptions.

use serde_json::{Number, Value};

/// Python's `str`: a string bare, and anything else as its `repr`.
pub(super) fn str(value: &Value) -> String {
    value.as_str().map_or_else(|| repr(value), str::to_owned)
}

fn repr(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(value) => number(value),
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(repr).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let members =
                members.iter().map(|(key, value)| format!("{}: {}", quoted(key), repr(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
    }
}

/// Rust and Python print floats alike, but for the exponent's sign and width.
fn number(number: &Number) -> String {
    let written = number.to_string();
    let Some(float) = number.as_f64().filter(|_| written.contains(['.', 'e', 'E'])) else {
        return written;
    };
    let shortest = format!("{float:?}");
    match shortest
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => shortest,
    }
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = text.chars().map(|character| match character {
        '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
        _ if character == quote => format!("\\{quote}"),
        _ if is_printable(character) => character.to_string(),
        ..='\u{ff}' => format!("\\x{:02x}", u32::from(character)),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(character)),
        _ => format!("\\U{:08x}", u32::from(character)),
    });
    format!("{quote}{}{quote}", escaped.collect::<String>())
}

/// Rust draws the same line as Python, for a character that does not start its string.
fn is_printable(character: char) -> bool {
    matches!(character, '"' | '\'') || format!(" {character}").escape_debug().count() == 2
}
