//! A value as the text of a cell, which no spreadsheet runs as a formula or changes as a number.
//!
//! A program that expects `;` sees no quotes in a file with commas, since a quote counts only at
//! the start of a cell. It cuts `"ok;=1+1;"` into cells, one of which is a formula. So a cell may
//! begin after any other separator or a line break, and each such place is guarded like the start.

use serde_json::Value;

/// Makes the text after it plain text.
const GUARD: char = '\'';

const OPENS_A_FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const MAY_END_A_CELL: [char; 6] = [',', ';', '\t', '|', '\n', '\r'];

/// A spreadsheet rounds a number to so many digits.
pub const KEPT_DIGITS: usize = 15;

/// The cell for `value`, in a sheet that is written with `separator`.
pub fn of(value: &Value, separator: char) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => of_text(text, separator),
        Value::Number(number) if has_too_many_digits(number.as_str()) => format!("{GUARD}{number}"),
        Value::Array(_) | Value::Object(_) => of_json(&value.to_string(), separator),
        other => other.to_string(),
    }
}

/// A cell of the input's own table. A number stays as it is written there, so that the two can be joined.
pub fn of_copy(text: &str, separator: char) -> String {
    let is_figure =
        |it: &str| it.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    let is_inert = is_number(text) || text.strip_prefix('-').is_some_and(is_figure);
    if is_inert { text.to_owned() } else { of_text(text, separator) }
}

fn is_number(text: &str) -> bool {
    text.trim().parse::<f64>().is_ok_and(f64::is_finite)
}

pub fn of_text(text: &str, separator: char) -> String {
    if is_number(text) {
        return if survives_as_a_number(text) { text.to_owned() } else { format!("{GUARD}{text}") };
    }
    // At the very start, the guard also goes ahead of what a program would skip.
    let opens_formula = text.trim_start_matches(is_skipped).starts_with(OPENS_A_FORMULA);
    let mut cell = String::from_iter(opens_formula.then_some(GUARD));
    for (character, opens_formula) in formula_starts(text, separator) {
        cell.extend(opens_formula.then_some(GUARD));
        cell.push(character);
    }
    cell
}

/// JSON has escapes of its own, so it keeps its value. Outside its strings a sign begins a number.
fn of_json(json: &str, separator: char) -> String {
    let (mut cell, mut is_in_string, mut is_escaped) = (String::new(), false, false);
    for (character, opens_formula) in formula_starts(json, separator) {
        if opens_formula && is_in_string {
            cell += &format!("\\u{:04x}", u32::from(character));
        } else {
            cell.push(character);
        }
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
    cell
}

fn is_skipped(character: char) -> bool {
    character.is_whitespace() || character.is_control() || character == '"'
}

/// Each character, and whether a program that cuts the cell would take it to start a formula.
fn formula_starts(text: &str, separator: char) -> impl Iterator<Item = (char, bool)> {
    text.chars().scan(false, move |is_at_start, character| {
        let opens_formula = *is_at_start && OPENS_A_FORMULA.contains(&character);
        *is_at_start = *is_at_start && is_skipped(character)
            || MAY_END_A_CELL.contains(&character) && character != separator;
        Some((character, opens_formula))
    })
}

/// Whether a text that reads as a number still says the same once it is one: not `007` or `1e5`.
fn survives_as_a_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let whole = unsigned.split('.').next().unwrap_or_default();
    unsigned.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && (whole == "0" || !whole.starts_with('0'))
        && unsigned.bytes().filter(u8::is_ascii_digit).count() <= KEPT_DIGITS
}

/// Only an integer can be an id, whose last digits matter as much as its first.
fn has_too_many_digits(number: &str) -> bool {
    let digits = number.trim_start_matches('-');
    digits.len() > KEPT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit())
}
