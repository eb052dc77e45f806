//! Families of schemas, each aimed at one part of the matcher or the compiler. Sizes are drawn from
//! the small to beyond the limits.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// Makes one schema.
pub type Family = fn(&mut Rng) -> Value;

/// Each family, by name.
pub const FAMILIES: [(&str, Family); 18] = [
    ("unique constant arrays", |random| {
        unique(json!({ "const": (0..size(random, 2000)).collect::<Value>() }))
    }),
    ("unique presets", |random| {
        let keys = size(random, 300);
        let preset = |first: usize| named(keys, |key| (first + key).into());
        unique(json!({ "enum": (0..1 + size(random, 40)).map(preset).collect::<Value>() }))
    }),
    ("unique objects with few values", |random| {
        let keys = size(random, 200);
        let mut item = closed(named(keys, |_| json!({ "const": 0 })));
        item["minProperties"] = (keys - random.usize(..2)).into();
        unique(item)
    }),
    ("unique overlapping rules", |random| {
        let one = |key| json!({ "properties": { format!("k{key}"): { "const": 0 } }, "required": ["k0", "k1"], "maxProperties": 2 });
        let (rules, length) =
            ((0..size(random, 200)).map(one).collect::<Value>(), size(random, 30));
        let part =
            json!({ "type": "object", "anyOf": rules, "additionalProperties": { "const": 0 } });
        unique(json!({ "type": "array", "items": part, "minItems": length, "maxItems": length }))
    }),
    ("unique arrays in unique arrays", |random| {
        let nest = |inner, _| json!({ "type": "array", "uniqueItems": true, "items": inner });
        (0..1 + size(random, 40)).fold(json!({ "type": "boolean" }), nest)
    }),
    ("unique and recursive", |random| {
        let item = json!({ "type": "object", "properties": { "ab": { "$ref": "#" }, "b": {} } });
        json!({ "type": "array", "uniqueItems": true, "minItems": size(random, 200), "items": item })
    }),
    (
        "unique with contains",
        |random| json!({ "type": "array", "uniqueItems": true, "contains": { "const": random.u8(..3) } }),
    ),
    ("unique scarce strings", |random| {
        let length = size(random, 12);
        let mut schema =
            unique(json!({ "type": "string", "pattern": format!("^[ab]{{{length}}}$") }));
        schema["minItems"] = (1_u32 << length).into();
        schema
    }),
    ("unions of patterns", |random| {
        let ends = if random.bool() { ["^", "$"] } else { ["", ""] };
        let branch = |n| {
            let text = json!({ "type": "string", "pattern": format!("{}[a-z ]*{n}x{}", ends[0], ends[1]) });
            json!({ "type": "object", "properties": { "a": text }, "required": ["a"] })
        };
        json!({ "anyOf": (0..size(random, 4000)).map(branch).collect::<Value>() })
    }),
    ("unions of keys", |random| {
        let branch = |n| json!({ "type": "object", "required": [format!("a{n}")], "additionalProperties": { "$ref": "#/$defs/any" } });
        let any = json!({ "anyOf": (0..size(random, 4000)).map(branch).chain([json!({ "type": "null" })]).collect::<Value>() });
        json!({ "$ref": "#/$defs/any", "type": "object", "$defs": { "any": any } })
    }),
    ("unions of numbers", |random| {
        let branch = |n| json!({ "type": "number", "multipleOf": 1.0 + f64::from(n as u32) / 1e7, "not": { "multipleOf": 3 } });
        json!({ "type": "array", "minItems": 50, "items": { "anyOf": (0..size(random, 4000)).map(branch).collect::<Value>() } })
    }),
    ("many keys", |random| {
        let keys = size(random, 20_000);
        let mut schema = closed(named(keys, |_| json!({ "type": "boolean" })));
        if random.bool() {
            schema["minProperties"] = keys.into()
        } else {
            schema["required"] = (0..keys).map(|key| format!("k{key}")).collect()
        }
        schema
    }),
    ("many duties", |random| {
        let keys = size(random, 300);
        let failed = |n| json!({ "not": { "properties": named(keys, |_| json!({ "not": { "const": n } })) } });
        json!({ "type": "object", "properties": named(keys, |_| json!({ "type": "integer" })), "allOf": (0..size(random, 8)).map(failed).collect::<Value>() })
    }),
    ("many counts", |random| {
        let count = size(random, 6);
        let counted =
            |n: usize| json!({ "contains": { "multipleOf": 2 + n }, "minContains": count });
        json!({ "type": "array", "items": { "type": "integer" }, "allOf": (0..size(random, 8)).map(counted).collect::<Value>() })
    }),
    ("long lists", |random| {
        let word = |n| format!("{}{n:b}", "a".repeat(n % 50)).replace('0', "a").replace('1', "b");
        unique(json!({ "enum": (0..size(random, 100_000)).map(word).collect::<Value>() }))
    }),
    ("long forced text", |random| {
        let length = size(random, 60_000);
        json!({ "type": "array", "minItems": size(random, 3000), "items": { "const": "ab ".repeat(length / 3) } })
    }),
    ("long patterns", |random| {
        let pattern =
            format!(r"^(\w+[ ,]?){{0,{}}}\p{{L}}[ab]{{{}}}$", size(random, 300), size(random, 12));
        json!({ "type": "string", "pattern": pattern, "minLength": size(random, 300), "maxLength": 300 + size(random, 300) })
    }),
    ("domain names", |random| {
        let format = ["hostname", "idn-hostname", "email", "idn-email"][random.usize(..4)];
        unique(json!({ "type": "string", "format": format, "pattern": "^(a@)?xn--" }))
    }),
];

/// From 1 to `most`, with each order of magnitude as likely as the next, and `most` itself often.
fn size(random: &mut Rng, most: usize) -> usize {
    ((most as f64).powf(1.3 * random.f64()) as usize).clamp(1, most)
}

fn unique(items: Value) -> Value {
    json!({ "type": "array", "uniqueItems": true, "minItems": 1, "items": items })
}

fn closed(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn named(count: usize, value: impl Fn(usize) -> Value) -> Value {
    (0..count).map(|key| (format!("k{key}"), value(key))).collect::<Map<_, _>>().into()
}
