//! When an answer counts as right, and the figures for a whole task.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::workload::scalars;

/// Labels vary in whether a date or a time begins with one of these.
const LEADING_WORDS: [&str; 5] = ["on ", "at ", "in ", "for ", "the "];

/// What an answer gave and what was expected, of things that may be absent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Matches {
    right: usize,
    given: usize,
    expected: usize,
}

impl Matches {
    fn add(&mut self, is_given: bool, is_expected: bool, is_right: bool) {
        self.right += usize::from(is_right && is_expected);
        self.given += usize::from(is_given);
        self.expected += usize::from(is_expected);
    }

    /// Counts the fields of one answer that are not null, and says whether all are right. In
    /// `loose` fields, a leading preposition or article does not count.
    pub fn add_fields(&mut self, answer: &Value, expected: &Value, loose: &[String]) -> bool {
        let mut is_whole = answer.is_object();
        for (pointer, expected) in scalars(String::new(), expected.clone()) {
            let is_loose = loose.iter().any(|key| pointer.strip_prefix('/') == Some(key));
            let given = answer.pointer(&pointer).unwrap_or(&Value::Null);
            let [given, expected] = [given, &expected].map(|it| tidy(it, is_loose));
            self.add(!given.is_null(), !expected.is_null(), given == expected);
            is_whole &= given == expected;
        }
        is_whole
    }

    pub fn f1(self) -> f64 {
        2.0 * self.right as f64 / (self.given + self.expected).max(1) as f64
    }
}

/// An array counts as a set of labels.
fn tidy(value: &Value, is_loose: bool) -> Value {
    if let Value::Array(items) = value {
        return BTreeSet::from_iter(items.iter().map(Value::to_string)).into_iter().collect();
    }
    let Some(text) = value.as_str().map(str::to_lowercase) else { return value.clone() };
    let mut text = text.trim_matches(|it: char| it.is_whitespace() || it.is_ascii_punctuation());
    while let Some(rest) =
        LEADING_WORDS.iter().find_map(|it| text.strip_prefix(it)).filter(|_| is_loose)
    {
        text = rest;
    }
    text.into()
}

/// The mean F1 of all labels that were given or expected, and the share of the commonest answer.
pub(crate) fn of_labels<'a>(
    pairs: impl Iterator<Item = (Option<&'a Value>, &'a Value)>,
) -> (f64, f64) {
    let mut labels = BTreeMap::<String, Matches>::new();
    let mut count = 0_u32;
    for (given, expected) in pairs {
        if let Some(given) = given {
            labels.entry(given.to_string()).or_default().add(true, false, false);
        }
        labels.entry(expected.to_string()).or_default().add(false, true, given == Some(expected));
        count += 1;
    }
    let commonest = labels.values().map(|label| label.given).max().unwrap_or(0);
    let mean_f1 = labels.values().map(|label| label.f1()).sum::<f64>() / labels.len() as f64;
    (mean_f1, commonest as f64 / f64::from(count))
}

/// Whether `calls`, each a name and an input, are the one call that is `expected`, or none for null.
pub(crate) fn calls_are_right(calls: &[(String, Value)], expected: &Value) -> bool {
    let [(name, Value::Object(input))] = calls else {
        return calls.is_empty() && expected.is_null();
    };
    let Some(arguments) = expected["arguments"].as_object() else { return false };
    let has = |list: &Value, wanted: &Value| {
        list.as_array().is_some_and(|list| list.iter().any(|it| is_same_argument(it, wanted)))
    };
    let is_optional =
        |key: &str| expected["optional"].as_array().is_some_and(|it| it.contains(&key.into()));
    expected["name"] == **name
        && input
            .iter()
            .all(|(key, value)| arguments.get(key).is_some_and(|right| has(right, value)))
        && arguments.keys().all(|key| input.contains_key(key) || is_optional(key))
}

/// As the Berkeley Function Calling Leaderboard compares them.
fn is_same_argument(a: &Value, b: &Value) -> bool {
    let bare = |text: &str| text.to_lowercase().replace(|it| " ,./-_*^".contains(it), "");
    match (a, b) {
        (Value::String(a), Value::String(b)) => bare(a) == bare(b),
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_argument(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            let is_in_b = |(key, a)| b.get(key).is_some_and(|b| is_same_argument(a, b));
            a.len() == b.len() && a.iter().all(is_in_b)
        }
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_scored_where_they_are_not_null() {
        let expected = json!({ "city": "The Hague", "when": "on the 5th.", "state": null });
        for (why, answer, is_whole, f1) in [
            ("tidied", json!({ "city": " the hague", "when": "5th", "state": null }), true, 1.0),
            ("only `when` is loose", json!({ "city": "Hague", "when": "5th" }), false, 0.5),
            ("invented", json!({ "city": "The Hague", "when": "5th", "state": "NY" }), false, 0.8),
            ("no answer", Value::Null, false, 0.0),
        ] {
            let mut matches = Matches::default();
            assert_eq!(matches.add_fields(&answer, &expected, &["when".into()]), is_whole, "{why}");
            assert_eq!(matches.f1(), f1, "{why}");
        }
    }

    #[test]
    fn one_answer_for_all_scores_badly() {
        let (a, b) = (json!("a"), Value::Null);
        assert_eq!(of_labels([(Some(&a), &a), (Some(&b), &b)].into_iter()), (1.0, 0.5));
        assert_eq!(of_labels([(Some(&a), &a), (Some(&a), &b)].into_iter()), (1.0 / 3.0, 1.0));
        assert_eq!(of_labels([(None, &b)].into_iter()), (0.0, 0.0));
    }

    #[test]
    fn a_call_needs_its_name_and_each_argument_that_is_not_optional() {
        let arguments = json!({ "city": ["New York", "NYC"], "days": [[2.0]] });
        let expected = json!({ "name": "f", "arguments": arguments, "optional": ["days"] });
        for (name, input, is_right) in [
            ("f", json!({ "city": "new-york", "days": [2] }), true),
            ("f", json!({ "city": "NYC" }), true),
            ("g", json!({ "city": "NYC" }), false),
            ("f", json!({ "days": [2] }), false),
            ("f", json!({ "city": "NYC", "days": [3] }), false),
            ("f", json!({ "city": "NYC", "unit": "C" }), false),
        ] {
            let calls = [(name.to_owned(), input)];
            assert_eq!(calls_are_right(&calls, &expected), is_right, "{calls:?}");
            assert!(!calls_are_right(&calls, &Value::Null));
        }
        assert!(calls_are_right(&[], &Value::Null) && !calls_are_right(&[], &expected));
    }
}
