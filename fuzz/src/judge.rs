//! The `jsonschema` crate as a judge, on the schemas that it and molde read alike.

use jsonschema::Validator;
use serde_json::Value;

/// `None` if the crate cannot read the schema, or is known to read it otherwise than the standard.
pub fn judge(schema: &Value) -> Option<Validator> {
    is_undisputed(schema).then_some(())?;
    jsonschema::options().should_validate_formats(true).build(schema).ok()
}

fn is_undisputed(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_undisputed),
        Value::Object(members) => members.iter().all(|(key, member)| {
            is_undisputed(member)
                && match (key.as_str(), member) {
                    ("pattern", Value::String(pattern)) => is_portable(pattern),
                    ("patternProperties", Value::Object(map)) => map.keys().all(|p| is_portable(p)),
                    // The judge asserts these up to draft 7, where the standard leaves it open.
                    ("contentEncoding" | "contentMediaType", _) => false,
                    // These widen a schema that declares no draft, and the judge knows nothing of them.
                    ("nullable" | "x-nullable" | "x-kubernetes-int-or-string", _) => false,
                    ("format", _) => member != "int-or-string",
                    _ => true,
                }
        }),
        // The judge's arithmetic on huge exponents takes minutes.
        Value::Number(number) => number.as_f64().is_some_and(|n| n == 0.0 || n.is_normal()),
        _ => true,
    }
}

/// Whether Rust's dialect, which the judge uses, reads the pattern as ECMA-262 does. The `pattern`
/// target has the rest.
fn is_portable(pattern: &str) -> bool {
    pattern.chars().all(|c| c.is_alphanumeric() || "^$|()[]*+{},-_".contains(c))
        && ["[[", "[]", "[^]", "--", "{,", "*+", "++", "}+"]
            .iter()
            .all(|odd| !pattern.contains(odd))
        && pattern.split(']').all(|part| part.matches('[').count() < 2)
}
