//! What a person means by the text of a cell. Of the readings, the first that the schema allows counts.

use molde_engine::json;
use serde_json::Value;

use super::columns;
use crate::cells::Cell;

/// `None` for an empty cell that cannot be null or an empty array, and so is no label.
pub fn read(text: &str, cell: &Cell, allows: impl Fn(&Value) -> bool) -> Option<Value> {
    if text.is_empty() {
        return [Value::Null, Value::Array(Vec::new())].into_iter().find(allows);
    }
    let mut readings = readings(text, cell);
    if cell.is_array {
        let item = |text: &str| {
            let fits = |it: &Value| allows(&Value::Array(vec![it.clone()]));
            let all = self::readings(text.trim(), cell);
            all.iter()
                .find(|it| cell.options.contains(it) || fits(it))
                .cloned()
                .unwrap_or(text.into())
        };
        readings.push(text.split([',', ';', '|', '\n']).map(item).collect());
    }
    // If none is allowed, the message is to show what was written.
    Some(readings.into_iter().find(allows).unwrap_or_else(|| text.into()))
}

fn readings(text: &str, cell: &Cell) -> Vec<Value> {
    let option = || {
        let names =
            Vec::from_iter(cell.options.iter().map(|it| it.as_str().unwrap_or("").to_owned()));
        Some(cell.options[columns::find(text, &names).ok()??].clone())
    };
    let word = match text.to_lowercase().as_str() {
        "null" => Some(Value::Null),
        "true" | "yes" => Some(true.into()),
        "false" | "no" => Some(false.into()),
        _ => None,
    };
    let digit = ["0", "1"].contains(&text).then(|| (text == "1").into());
    let parsed =
        |text: &str| json::parse(text).ok().filter(|it| !it.is_string()).map(usual_spelling);
    // With three digits after it, a comma may as well part thousands.
    let decimal = text.split_once(',').filter(|(_, fraction)| fraction.len() != 3);
    let decimal = decimal.and_then(|(whole, fraction)| parsed(&format!("{whole}.{fraction}")));
    // molde's own sheets guard some texts with an apostrophe.
    let unguarded = text.strip_prefix('\'').filter(|it| !it.starts_with(char::is_alphabetic));
    let text_itself = Some(unguarded.unwrap_or(text).into());
    [option(), word, parsed(text), text_itself, digit, decimal].into_iter().flatten().collect()
}

/// `4.0` as `4` and `1.25e+01` as `12.5`, since data frames and spreadsheets save numbers so.
pub fn usual_spelling(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(usual_spelling).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, it)| (key, usual_spelling(it))).collect()
        }
        Value::Number(ref number) => {
            // A float holds so few digits exactly.
            let is_short = |text: &String| text.len() <= 15;
            let text = number.to_string();
            let plain = number
                .as_f64()
                .map(|it| it.to_string())
                .filter(|it| is_short(it) && is_short(&text));
            let plain = plain.as_deref().filter(|_| text.contains(['e', 'E']));
            plain.or(text.strip_suffix(".0")).and_then(|it| it.parse().ok()).unwrap_or(value)
        }
        other => other,
    }
}
