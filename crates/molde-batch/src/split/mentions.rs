//! Whether a value stands in a text.

use serde_json::Value;

/// The strings and the numbers in `value`.
pub fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::String(text) if !text.is_empty() => vec![value],
        Value::Number(_) => vec![value],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        _ => Vec::new(),
    }
}

/// How often `text` has this leaf whole, and not as part of a word or of a number.
pub fn mentions(text: &str, leaf: &Value) -> usize {
    let Some(words) = leaf.as_str() else {
        let size = leaf.as_f64().map(f64::abs);
        let figures = text.split(|it: char| !it.is_ascii_digit() && !".,".contains(it));
        // `1,250.00` and `1.250,00` are both 1250.
        let has_size = |figure: &&str| {
            let figure = figure.trim_matches(['.', ',']);
            let readings = [figure.replace(',', ""), figure.replace('.', "").replace(',', ".")];
            size.is_some() && readings.iter().any(|it| it.parse().ok() == size)
        };
        return figures.filter(has_size).count();
    };
    // Other scripts may have no spaces between words.
    let is_joined = |before: &str, after: &str| {
        let is_letter = |it: char| it.is_ascii_alphanumeric();
        before.ends_with(is_letter) && after.starts_with(is_letter)
    };
    let is_whole = |&(at, _): &(usize, &str)| {
        !is_joined(&text[..at], words) && !is_joined(words, &text[at + words.len()..])
    };
    text.match_indices(words).filter(is_whole).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_whole_words_and_numbers_count() {
        for (text, leaf, count) in [
            ("printed in 2026", json!(0), 0),
            ("It is $1,250.00, or 1.250,00 €.", json!(1250), 2),
            ("a pen, a pencil, (pen)", json!("pen"), 2),
            ("東京都", json!("東京"), 1),
        ] {
            assert_eq!(mentions(text, &leaf), count, "{text}");
        }
    }
}
