//! The rewrite that Anthropic's Python SDK applies before it sends a schema.
//!
//! Each step moves the keywords that it understands from `rest` to `kept`. Whatever is left over
//! joins the description, where the model can read it but nothing enforces it.

use serde_json::Value;

use super::{FORMATS, Keywords, Location, Violation, is_primitive, python, type_names};

/// Rewrites a schema as the SDK's `transform_schema` does.
///
/// The result means something else: objects are closed, `oneOf` becomes `anyOf`, and bounds are only
/// described. It can also still fail [`check`](super::check), since recursion passes through.
pub fn transform(schema: &Value) -> Result<Value, Violation> {
    rewrite(schema, &Location::default())
}

fn rewrite(schema: &Value, location: &Location) -> Result<Value, Violation> {
    let rest =
        location.keywords(schema)?.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let mut node = Node { rest, kept: Keywords::new(), location };
    node.rewrite_named("$defs")?;
    if node.keep("$ref", |_| true) {
        node.keep("description", |_| true);
        return Ok(Value::Object(node.kept));
    }

    let types = node.choose_kind()?;
    node.keep("description", |_| true);
    node.keep("title", |_| true);
    if types.iter().any(|name| name == "object") {
        node.kept.insert("properties".to_owned(), Keywords::new().into());
        node.rewrite_named("properties")?;
        node.take("additionalProperties");
        node.kept.insert("additionalProperties".to_owned(), false.into());
        node.keep("required", |_| true);
    }
    if types.iter().any(|name| name == "string") {
        node.rest.retain(|&(key, value)| key != "format" || value != "");
        node.keep("format", |format| FORMATS.iter().any(|known| format == known));
    }
    if types.iter().any(|name| name == "array") {
        if let Some(items) = node.take("items") {
            node.kept.insert("items".to_owned(), rewrite(items, &location.child("items"))?);
        }
        node.keep("minItems", |count| count == 0 || count == 1);
    }
    Ok(node.describe_rest())
}

struct Node<'v, 'p> {
    rest: Vec<(&'v str, &'v Value)>,
    kept: Keywords,
    location: &'p Location<'p>,
}

impl<'v> Node<'v, '_> {
    /// Keeps literals and one combinator, or failing both the type. Gives the types that apply.
    fn choose_kind(&mut self) -> Result<&'v [Value], Violation> {
        let types = self.take("type");
        let combinators = ["anyOf", "oneOf", "allOf"].map(|key| (key, self.take(key)));
        let combinator =
            combinators.iter().find_map(|(key, value)| Some((*key, (*value)?.as_array()?)));

        let literal = self.keep_literals();

        if let Some((key, members)) = combinator {
            let location = self.location.child(key);
            let members = members.iter().enumerate();
            let members =
                members.map(|(index, member)| rewrite(member, &location.child(&index.to_string())));
            self.kept.insert(key.replace("oneOf", "anyOf"), members.collect::<Result<_, _>>()?);
        } else if !literal {
            let Some(types) = types else {
                return self.location.reject("A schema needs a type, a combinator, or literals that are not objects or arrays");
            };
            self.kept.insert("type".to_owned(), types.clone());
        }
        Ok(type_names(types.filter(|_| !literal)))
    }

    fn keep_literals(&mut self) -> bool {
        let listed = |members: &Vec<Value>| !members.is_empty() && members.iter().all(is_primitive);
        let members = self.peek("enum").filter(|value| value.as_array().is_some_and(listed));
        let constant = self.peek("const").filter(|value| is_primitive(value));
        for (key, value) in [("enum", members), ("const", constant)] {
            if let Some(value) = value {
                self.take(key);
                self.kept.insert(key.to_owned(), value.clone());
            }
        }
        members.or(constant).is_some()
    }

    fn peek(&self, key: &str) -> Option<&'v Value> {
        self.rest.iter().find(|(other, _)| *other == key).map(|(_, value)| *value)
    }

    /// Removes a keyword from the rest. As in Python, a null is the same as an absent one.
    fn take(&mut self, key: &str) -> Option<&'v Value> {
        let value = self.peek(key);
        self.rest.retain(|(other, _)| *other != key);
        value.filter(|value| !value.is_null())
    }

    /// Keeps a keyword whose value is supported. Any other goes to the end of the rest.
    fn keep(&mut self, key: &'v str, supported: impl Fn(&Value) -> bool) -> bool {
        match self.take(key) {
            Some(value) if supported(value) => {
                drop(self.kept.insert(key.to_owned(), value.clone()))
            }
            Some(value) => self.rest.push((key, value)),
            None => {}
        }
        self.kept.contains_key(key)
    }

    /// Keeps a keyword that maps names to subschemas.
    fn rewrite_named(&mut self, key: &str) -> Result<(), Violation> {
        let location = self.location.child(key);
        let members = match self.take(key) {
            Some(Value::Object(members)) => members,
            Some(_) => return location.reject(format!("The value of '{key}' is not valid")),
            None => return Ok(()),
        };
        let mut rewritten = Keywords::new();
        for (name, member) in members {
            rewritten.insert(name.clone(), rewrite(member, &location.child(name))?);
        }
        self.kept.insert(key.to_owned(), rewritten.into());
        Ok(())
    }

    fn describe_rest(mut self) -> Value {
        if !self.rest.is_empty() {
            let notes =
                self.rest.iter().map(|(key, value)| format!("{key}: {}", python::str(value)));
            let notes = notes.collect::<Vec<_>>().join(", ");
            let description = match self.kept.get("description") {
                Some(description) => format!("{}\n\n{{{notes}}}", python::str(description)),
                None => format!("{{{notes}}}"),
            };
            self.kept.insert("description".to_owned(), description.into());
        }
        Value::Object(self.kept)
    }
}
