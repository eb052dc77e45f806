//! The places for labels that a schema declares.
//!
//! This reads the document as a person would, through `properties`, `items`, local references and
//! unions. It decides names and order, and never what is valid.

use serde_json::Value;

use crate::json::pointer_step;

/// References can lead in a circle, or multiply.
const DEEPEST: usize = 16;
const MOST_VISITS: usize = 20_000;

/// A place in a value that is no object, or none with declared members.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// The keys that lead to it. An array's items have the keys of the array.
    pub keys: Vec<String>,
    /// How many of the keys lead to the outermost array that it is in, if it is in one.
    pub array_depth: Option<usize>,
    /// The values that the schema lists for it, with `true` and `false` for a boolean.
    pub options: Vec<Value>,
    /// The names in its `type` keywords.
    pub types: Vec<String>,
    /// The pointers of the subschemas that let it be a string with no pattern or format.
    pub(super) free_strings: Vec<String>,
}

impl Field {
    /// The fields of `schema`, in declared order.
    pub fn all_of(schema: &Value) -> Vec<Self> {
        let mut walk = Walk { root: schema, fields: Vec::new(), visits: 0 };
        walk.visit("", (&[], None), 0);
        let is_object = |field: &Self| {
            let is_inner =
                |it: &Self| it.keys.len() > field.keys.len() && it.keys.starts_with(&field.keys);
            walk.fields.iter().any(is_inner)
        };
        walk.fields.iter().filter(|field| !is_object(field)).cloned().collect()
    }

    /// The keys of its cell in a table, where a whole array is one cell.
    pub fn cell_keys(&self) -> &[String] {
        &self.keys[..self.array_depth.unwrap_or(self.keys.len())]
    }

    /// Its values in `value`: none if that leaves it out, and several if it is in an array.
    pub fn values<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        fn within<'a>(value: &'a Value, keys: &[String]) -> Vec<&'a Value> {
            match (value, keys) {
                (Value::Array(items), _) => items.iter().flat_map(|it| within(it, keys)).collect(),
                (_, []) => vec![value],
                (_, [key, rest @ ..]) => {
                    value.get(key).map_or_else(Vec::new, |it| within(it, rest))
                }
            }
        }
        within(value, &self.keys)
    }
}

struct Walk<'a> {
    root: &'a Value,
    fields: Vec<Field>,
    visits: usize,
}

impl Walk<'_> {
    fn visit(
        &mut self,
        at: &str,
        place @ (keys, array_depth): (&[String], Option<usize>),
        depth: usize,
    ) {
        self.visits += 1;
        let is_in_reach = depth <= DEEPEST && self.visits <= MOST_VISITS;
        let Some(schema) = self.root.pointer(at).filter(|_| is_in_reach) else { return };
        self.note(at, schema, place);
        if let Some(target) = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#')) {
            self.visit(target, place, depth + 1);
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for index in 0..schema[keyword].as_array().map_or(0, Vec::len) {
                self.visit(&format!("{at}/{keyword}/{index}"), place, depth + 1);
            }
        }
        if schema["items"].is_object() {
            self.visit(&format!("{at}/items"), (keys, array_depth.or(Some(keys.len()))), depth + 1);
        }
        for key in schema["properties"].as_object().into_iter().flat_map(|it| it.keys()) {
            let keys = [keys, std::slice::from_ref(key)].concat();
            let at = format!("{at}/properties{}", pointer_step(key));
            self.visit(&at, (&keys, array_depth), depth + 1);
        }
    }

    fn note(&mut self, at: &str, schema: &Value, (keys, array_depth): (&[String], Option<usize>)) {
        let known = self.fields.iter().rposition(|field| field.keys == keys);
        let index = known.unwrap_or_else(|| {
            let (options, types, free_strings) = Default::default();
            self.fields.push(Field {
                keys: keys.to_vec(),
                array_depth,
                options,
                types,
                free_strings,
            });
            self.fields.len() - 1
        });
        let field = &mut self.fields[index];
        field.array_depth = field.array_depth.or(array_depth);
        let listed = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        field.options.extend(listed.cloned());
        let types =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |it| it);
        field.types.extend(types.iter().filter_map(Value::as_str).map(str::to_owned));
        if types.contains(&"boolean".into()) && field.options.is_empty() {
            field.options.extend([true, false].map(Value::from));
        }
        let is_described =
            ["enum", "const", "pattern", "format", "$ref", "allOf", "anyOf", "oneOf"]
                .iter()
                .any(|keyword| schema.get(keyword).is_some());
        if types.contains(&"string".into()) && !is_described {
            field.free_strings.push(at.to_owned());
        }
    }
}
