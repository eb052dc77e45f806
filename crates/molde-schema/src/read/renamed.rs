//! The keywords that Gemini has other names for.

use serde_json::Value;

/// Each with its standard name.
pub(super) const RENAMED: [(&str, &str); 9] = [
    ("additional_properties", "additionalProperties"),
    ("any_of", "anyOf"),
    ("max_items", "maxItems"),
    ("max_length", "maxLength"),
    ("max_properties", "maxProperties"),
    ("min_items", "minItems"),
    ("min_length", "minLength"),
    ("min_properties", "minProperties"),
    ("ref", "$ref"),
];

pub(super) fn renamed(keyword: &str) -> Option<&'static str> {
    RENAMED.into_iter().find(|(written, _)| *written == keyword).map(|(_, standard)| standard)
}

/// The keyword that Gemini means by this one, if the value suits it.
pub(crate) fn standard_name(keyword: &str, value: &Value) -> Option<&'static str> {
    renamed(keyword).filter(|standard| match (*standard, value) {
        ("$ref", _) => value.as_str().is_some_and(|it| it.starts_with("#/")),
        ("anyOf", _) => value.as_array().is_some_and(|it| !it.is_empty()),
        ("additionalProperties", _) => value.is_object() || value.is_boolean(),
        (_, Value::String(digits)) => digits.parse::<i64>().is_ok(),
        _ => value.is_number(),
    })
}
