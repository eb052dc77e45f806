//! Random schemas that nest every keyword, and random values to try on them. Both draw on so few
//! names and numbers that they often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const NAMES: [&str; 4] = ["a", "b", "ab", "x-"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
const PATTERNS: [&str; 8] =
    ["^a", "b$", "^[ab]$", "^(ab)*$", "^[a-c]{1,2}$", "^x-", "^(?!a).+$", "é|\\n"];

pub fn schema(random: &mut Rng) -> Value {
    let mut root = keywords(random, 3, false);
    root.insert("$defs".to_owned(), json!({ "shared": keywords(random, 1, false) }));
    if let Some(shared) = root["$defs"]["shared"].as_object_mut() {
        shared.remove("$ref");
    }
    root.into()
}

pub fn value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => pick(random, &[Value::Null, true.into(), false.into()]),
        1 | 2 => number(random),
        3 | 4 => pick(random, &["", "a", "b", "ab", "abab", "c", "x-", "é", "a\n"]).into(),
        5 | 6 => (0..random.usize(..4)).map(|_| value(random, depth - 1)).collect(),
        _ => {
            let keys: Vec<_> = (0..random.usize(..4))
                .map(|_| pick(random, &["a", "b", "ab", "x-", "c"]))
                .collect();
            keys.into_iter().map(|key| (key.to_owned(), value(random, depth - 1))).collect()
        }
    }
}

/// A schema with only a few values.
pub fn scarce(random: &mut Rng, depth: u32) -> Value {
    let (choice, flag) = (random.u8(if depth == 0 { 0..4 } else { 3..9 }), random.bool());
    let mut inner = || scarce(random, depth - 1);
    match choice {
        0 => json!({ "const": "a" }),
        1 => json!({ "type": "boolean" }),
        2 => json!({ "type": "integer", "minimum": 1, "maximum": 2 }),
        3 => json!({ "type": "string", "pattern": "^[ab]$" }),
        4 => json!({ "anyOf": [inner(), inner()] }),
        5 => json!({ "type": "array", "items": inner(), "maxItems": 2, "uniqueItems": flag }),
        6 => {
            json!({ "type": "object", "patternProperties": { "^[ab]$": inner() }, "additionalProperties": false })
        }
        _ => json!({
            "type": "object",
            "properties": { "a": inner(), "b": inner() },
            "required": if flag { json!(["a", "b"]) } else { json!(["b"]) },
            "additionalProperties": false,
        }),
    }
}

fn pick<T: Clone>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())].clone()
}

fn number(random: &mut Rng) -> Value {
    pick(random, &["0", "1", "2", "3", "-1", "10", "0.5", "1.5", "-2.25"]).parse().unwrap()
}

fn names(random: &mut Rng) -> Vec<&'static str> {
    NAMES.into_iter().filter(|_| random.u8(..3) == 0).collect()
}

/// `is_inside` says that a value has been entered, so that a reference to the root is no cycle.
fn subschema(random: &mut Rng, depth: u32, is_inside: bool) -> Value {
    match random.u8(..16) {
        0 => random.bool().into(),
        1 if is_inside => json!({ "$ref": "#" }),
        _ => keywords(random, depth, is_inside).into(),
    }
}

fn keywords(random: &mut Rng, depth: u32, is_inside: bool) -> Map<String, Value> {
    let mut schema = Map::new();
    let focus = random.usize(..if depth == 0 { 3 } else { 8 });
    let kind = [
        None,
        Some("number"),
        Some("string"),
        Some("array"),
        Some("array"),
        Some("object"),
        Some("object"),
        None,
    ];
    if let Some(kind) = kind[focus].filter(|_| random.u8(..3) > 0) {
        schema.insert("type".to_owned(), kind.into());
    }
    for _ in 0..random.usize(1..if focus < 3 { 3 } else { 5 }) {
        let members = match focus {
            _ if depth > 0 && random.u8(..5) == 0 => combinator(random, depth - 1, is_inside),
            0 => any_keyword(random),
            1 => number_keyword(random),
            2 => string_keyword(random),
            3 | 4 => array_keyword(random, depth - 1),
            5 | 6 => object_keyword(random, depth - 1, is_inside),
            _ => combinator(random, depth - 1, is_inside),
        };
        schema.extend(members.as_object().cloned().unwrap());
    }
    schema
}

fn any_keyword(random: &mut Rng) -> Value {
    match random.u8(..4) {
        0 => json!({ "type": pick(random, &TYPES) }),
        1 => json!({ "type": [pick(random, &TYPES[..3]), pick(random, &TYPES[3..])] }),
        2 => json!({ "const": value(random, 2) }),
        _ => json!({ "enum": [value(random, 0), value(random, 1), value(random, 0)] }),
    }
}

fn number_keyword(random: &mut Rng) -> Value {
    match random.u8(..5) {
        0 => json!({ "multipleOf": pick(random, &[json!(2), json!(3), json!(0.5)]) }),
        1 => json!({ "type": "integer", "minimum": 0, "maximum": random.u8(..4) }),
        _ => {
            json!({ pick(random, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): number(random) })
        }
    }
}

fn string_keyword(random: &mut Rng) -> Value {
    match random.u8(..5) {
        0 | 1 => json!({ "pattern": pick(random, &PATTERNS) }),
        2 => json!({ "enum": [pick(random, &NAMES), "é", "a\n"] }),
        _ => json!({ pick(random, &["minLength", "maxLength"]): random.u8(..4) }),
    }
}

fn array_keyword(random: &mut Rng, depth: u32) -> Value {
    let (choice, count) = (random.u8(..10), random.u8(..4));
    let mut inner = || subschema(random, depth, true);
    match choice {
        0 | 1 => json!({ "items": inner() }),
        2 => json!({ "prefixItems": [inner(), inner()] }),
        3 => json!({ "minItems": count }),
        4 => json!({ "maxItems": count }),
        5 => json!({ "contains": inner() }),
        6 => {
            json!({ "contains": inner(), if count % 2 == 0 { "minContains" } else { "maxContains" }: count })
        }
        7 => json!({ "unevaluatedItems": inner() }),
        _ => json!({ "uniqueItems": true, "items": inner() }),
    }
}

fn object_keyword(random: &mut Rng, depth: u32, is_inside: bool) -> Value {
    let (name, other, pattern) =
        (pick(random, &NAMES), pick(random, &NAMES), pick(random, &PATTERNS));
    match random.u8(..14) {
        0..3 => {
            json!({ "properties": { name: subschema(random, depth, true), other: subschema(random, depth, true) } })
        }
        3 | 4 => json!({ "required": names(random) }),
        13 => {
            json!({ "properties": { name: subschema(random, 0, true) }, "additionalProperties": false })
        }
        5 => json!({ "additionalProperties": false }),
        6 => {
            json!({ pick(random, &["additionalProperties", "unevaluatedProperties"]): subschema(random, depth, true) })
        }
        7 => json!({ "patternProperties": { pattern: subschema(random, depth, true) } }),
        8 => json!({ "propertyNames": string_keyword(random) }),
        9 => json!({ pick(random, &["minProperties", "maxProperties"]): random.u8(..4) }),
        10 => json!({ "dependentRequired": { name: names(random) } }),
        11 => json!({ "dependentSchemas": { name: subschema(random, depth, is_inside) } }),
        _ => json!({ "unevaluatedProperties": false }),
    }
}

fn combinator(random: &mut Rng, depth: u32, is_inside: bool) -> Value {
    let choice = random.u8(..8);
    let mut inner = || subschema(random, depth, is_inside);
    match choice {
        0 => json!({ "allOf": [inner(), inner()] }),
        1 => json!({ "anyOf": [inner(), inner()] }),
        2 => json!({ "oneOf": [inner(), inner()] }),
        3 => json!({ "oneOf": [inner(), inner(), inner()] }),
        4 => json!({ "not": inner() }),
        5 => json!({ "if": inner(), "then": inner() }),
        6 => json!({ "if": inner(), "then": inner(), "else": inner() }),
        _ => json!({ "$ref": "#/$defs/shared" }),
    }
}
