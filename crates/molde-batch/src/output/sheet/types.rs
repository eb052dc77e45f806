//! The type of a column, from the schema of its values. What has no single type is JSON text.

use arrow_schema::{DataType, Field};
use serde_json::Value;

/// A schema that refers to itself has no end as a type.
const DEEPEST: usize = 8;

/// Up to here a float holds every integer.
const EXACT_INTEGERS: u64 = 1 << 53;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Text,
    Date,
    Integer,
    Number,
    Boolean,
    List(Box<Type>),
    Record(Vec<(String, Type)>),
    Json,
}

impl Type {
    /// `root` is what the references of `schema` point into.
    pub fn of(schema: &Value, root: &Value, depth: usize) -> Self {
        let inner = |schema| Self::of(schema, root, depth + 1);
        let lone = |keyword| schema[keyword].as_array().filter(|it| it.len() == 1).map(|it| &it[0]);
        let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let listed = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        let names =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |it| it);
        let mut types = Vec::from_iter(listed.filter_map(Self::of_scalar));
        if depth > DEEPEST {
            return Self::Json;
        } else if let Some(other) = target.or(lone("allOf")) {
            return inner(other);
        } else if types.is_empty() {
            let named = |name: &str| match name {
                "string" if schema["format"] == "date" => Self::Date,
                "string" => Self::Text,
                "integer" => Self::Integer,
                "number" => Self::Number,
                "boolean" => Self::Boolean,
                "array" => Self::List(inner(&schema["items"]).into()),
                _ => match schema["properties"].as_object().filter(|it| !it.is_empty()) {
                    Some(members) => Self::Record(
                        members.iter().map(|(key, it)| (key.clone(), inner(it))).collect(),
                    ),
                    None => Self::Json,
                },
            };
            let implied =
                schema.get("properties").filter(|_| names == [Value::Null]).map(|_| "object");
            types.extend(
                names
                    .iter()
                    .filter_map(Value::as_str)
                    .chain(implied)
                    .filter(|it| *it != "null")
                    .map(named),
            );
        }
        if types.is_empty() {
            let branches =
                ["anyOf", "oneOf"].map(|it| schema[it].as_array()).into_iter().flatten().flatten();
            types.extend(branches.filter(|it| it["type"] != "null").map(inner));
        }
        types.into_iter().reduce(Self::join).unwrap_or(Self::Json)
    }

    /// `None` for null, which every type has.
    pub fn of_scalar(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_i64() => Self::Integer,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::Text,
            Value::Array(_) | Value::Object(_) => Self::Json,
        })
    }

    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (a, b) if a == b => a,
            (Self::Integer | Self::Number, Self::Integer | Self::Number) => Self::Number,
            (Self::Text | Self::Date, Self::Text | Self::Date) => Self::Text,
            _ => Self::Json,
        }
    }

    /// Whether a column of this type keeps all of `value`.
    pub fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::Null) | (Self::Json, _) => true,
            (Self::Text, Value::String(_)) | (Self::Boolean, Value::Bool(_)) => true,
            (Self::Date, Value::String(text)) => text.len() == "2026-01-01".len(),
            (Self::Integer, Value::Number(number)) => number.is_i64(),
            (Self::Number, Value::Number(number)) if number.as_str().contains(['.', 'e', 'E']) => {
                number.as_f64().is_some()
            }
            (Self::Number, Value::Number(number)) => {
                number.as_i64().is_some_and(|it| it.unsigned_abs() <= EXACT_INTEGERS)
            }
            (Self::List(item), Value::Array(items)) => items.iter().all(|it| item.holds(it)),
            (Self::Record(types), Value::Object(members)) => members.iter().all(|(key, member)| {
                types.iter().any(|(name, of_member)| name == key && of_member.holds(member))
            }),
            _ => false,
        }
    }

    /// `value` with text in place of each part that has no type.
    pub fn spell(&self, value: Value) -> Value {
        match (self, value) {
            (_, Value::Null) => Value::Null,
            (Self::Json, value) => value.to_string().into(),
            (Self::List(item), Value::Array(items)) => {
                items.into_iter().map(|it| item.spell(it)).collect()
            }
            (Self::Record(types), mut value) => {
                types.iter().map(|(key, it)| (key.clone(), it.spell(value[key].take()))).collect()
            }
            (_, value) => value,
        }
    }

    pub fn in_arrow(&self) -> DataType {
        match self {
            Self::Text | Self::Json => DataType::Utf8,
            Self::Date => DataType::Date32,
            Self::Integer => DataType::Int64,
            Self::Number => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::List(item) => DataType::new_list(item.in_arrow(), true),
            Self::Record(types) => DataType::Struct(
                types.iter().map(|(key, it)| Field::new(key, it.in_arrow(), true)).collect(),
            ),
        }
    }
}
