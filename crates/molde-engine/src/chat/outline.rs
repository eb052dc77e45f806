//! A schema as a list of fields in words, which small models follow far better than its JSON.
//!
//! ```text
//! Answer in JSON with these fields:
//! - intent (string): What the customer wants
//! - guests (array of object, optional)
//!   - born (date as YYYY-MM-DD or null)
//! ```
//!
//! The options of an enum are left out, since a small model takes the first of any list that it is
//! shown. The engine weighs them all instead. Every other keyword is kept.

use serde_json::{Map, Value};

use super::tojson::dumps;

/// Longer lists are not weighed, and so are shown.
pub(crate) const MOST_OPTIONS: usize = 10_000;

/// References can make an outline far longer than its schema. Past these, it is given up.
const MOST_PARTS: usize = 2000;
const MOST_BYTES: usize = 1 << 20;
const MOST_KEYWORDS: usize = 64;
const DEEPEST: usize = 12;

/// Keywords that the outline shows in its own way, or that tell a model nothing.
const UNLISTED: [&str; 14] = [
    "$comment",
    "$defs",
    "$id",
    "$schema",
    "anyOf",
    "const",
    "definitions",
    "description",
    "enum",
    "oneOf",
    "properties",
    "required",
    "title",
    "type",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lists {
    Hidden,
    Shown,
}

/// What follows "Answer in JSON", unless the schema has a form that a list cannot show: recursion,
/// other documents, or a union of objects.
pub(super) fn outline(schema: &Value, lists: Lists) -> Option<String> {
    let part = Outliner { root: schema, parts: 0, bytes: 0 }.part(schema, lists, 0)?;
    let heading = match (&*part.summary(), part.lines.is_empty()) {
        ("object", false) => " with these fields:".to_owned(),
        (summary, false) => format!(" ({summary}) with:"),
        (summary, true) => format!(" ({summary})."),
    };
    let lines = [heading].into_iter().chain(part.lines).chain(part.description);
    Some(Vec::from_iter(lines).join("\n"))
}

/// The same for a tool's input, with no heading. It is `None` too if that is not simply an object.
pub(super) fn fields(schema: &Value) -> Option<String> {
    let part = Outliner { root: schema, parts: 0, bytes: 0 }.part(schema, Lists::Shown, 0)?;
    let is_plain = part.summary() == "object" && !part.lines.is_empty();
    let lines = part.lines.iter().chain(&part.description);
    is_plain.then(|| lines.map(|line| format!("\n{line}")).collect())
}

/// `schema` with each format also said in words, in its description.
pub(super) fn with_formats_in_words(schema: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(with_formats_in_words).collect(),
        Value::Object(members) => {
            let is_data = |key: &str| ["const", "default", "enum", "examples"].contains(&key);
            let member = |(key, value): (&String, &Value)| {
                (
                    key.clone(),
                    if is_data(key) { value.clone() } else { with_formats_in_words(value) },
                )
            };
            let mut worded = Map::from_iter(members.iter().map(member));
            if let Some(words) = schema["format"].as_str().and_then(in_words) {
                let own = schema["description"].as_str();
                let both = own.map_or_else(|| words.to_owned(), |own| format!("{own} ({words})"));
                worded.insert("description".to_owned(), both.into());
            }
            worded.into()
        }
        _ => schema.clone(),
    }
}

fn in_words(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "date as YYYY-MM-DD",
        "time" => "time as hh:mm:ssZ",
        "date-time" => "date and time as YYYY-MM-DDThh:mm:ssZ",
        "duration" => "ISO 8601 duration, such as PT2H15M",
        "email" | "idn-email" => "email address",
        "hostname" | "idn-hostname" => "host name",
        "uri" | "iri" => "URL",
        "uuid" => "UUID",
        "ipv4" => "IPv4 address",
        "ipv6" => "IPv6 address",
        _ => return None,
    })
}

/// What is said of one subschema.
#[derive(Default)]
struct Part {
    /// What the value is: any one of these.
    kinds: Vec<String>,
    notes: Vec<String>,
    description: Option<String>,
    /// Its fields, or its options where they have descriptions.
    lines: Vec<String>,
}

impl Part {
    fn summary(&self) -> String {
        let kinds =
            if self.kinds.is_empty() { "any value".into() } else { self.kinds.join(" or ") };
        [&[kinds][..], &self.notes].concat().join(", ")
    }

    /// Adds what is said of a branch, or of an array's items.
    fn absorb(&mut self, inner: Self) -> Option<()> {
        (self.lines.is_empty() || inner.lines.is_empty()).then_some(())?;
        self.lines.extend(inner.lines);
        self.notes.extend(inner.notes);
        let both = Vec::from_iter(self.description.take().into_iter().chain(inner.description));
        self.description = (!both.is_empty()).then(|| both.join(" "));
        Some(())
    }
}

struct Outliner<'a> {
    root: &'a Value,
    parts: usize,
    bytes: usize,
}

type Keywords<'a> = Vec<(&'a str, &'a Value)>;

impl<'a> Outliner<'a> {
    fn part(&mut self, schema: &'a Value, lists: Lists, depth: usize) -> Option<Part> {
        self.parts += 1;
        let keywords = self.keywords(schema, depth).filter(|_| self.parts <= MOST_PARTS)?;
        let get = |wanted| keywords.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value);
        let list = |wanted| get(wanted).and_then(Value::as_array);
        let description = get("description").and_then(Value::as_str).map(str::to_owned);
        let mut part = Part { description, ..Part::default() };

        let types =
            get("type").map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        part.kinds.extend(types.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned));
        if let Some(values) = get("const").map(|it| vec![it]).or(list("enum").map(Vec::from_iter)) {
            part.kinds = kinds_of_options(&values, lists);
        }
        match (list("anyOf"), list("oneOf")) {
            (None, None) => {}
            (Some(branches), None) | (None, Some(branches)) => {
                self.add_branches(&mut part, branches, lists, depth)?;
            }
            (Some(_), Some(_)) => return None,
        }
        let required = list("required").map_or(&[][..], Vec::as_slice);
        let properties = get("properties").and_then(Value::as_object);
        if required.iter().any(|key| {
            !key.as_str().zip(properties).is_some_and(|(key, all)| all.contains_key(key))
        }) {
            return None;
        }
        for (key, property) in properties.into_iter().flatten() {
            let mut field = self.part(property, lists, depth + 1)?;
            field
                .notes
                .extend((!required.iter().any(|it| it == key)).then(|| "optional".to_owned()));
            let description = field.description.as_ref().map(|it| format!(": {it}"));
            part.lines.push(format!(
                "- {key} ({}){}",
                field.summary(),
                description.unwrap_or_default()
            ));
            part.lines.extend(field.lines.iter().map(|line| format!("  {line}")));
        }
        for &(keyword, value) in &keywords {
            self.add_keyword(&mut part, (keyword, value), lists, depth)?;
        }
        let texts = part.kinds.iter().chain(&part.notes).chain(&part.description);
        self.bytes += texts.chain(&part.lines).map(String::len).sum::<usize>();
        (self.bytes <= MOST_BYTES).then_some(part)
    }

    fn add_keyword(
        &mut self,
        part: &mut Part,
        (keyword, value): (&str, &'a Value),
        lists: Lists,
        depth: usize,
    ) -> Option<()> {
        let mut rename =
            |kind: &str, words: String| match part.kinds.iter().position(|it| it == kind) {
                Some(index) => part.kinds[index] = words,
                None => part.notes.push(words),
            };
        match keyword {
            _ if UNLISTED.contains(&keyword) || keyword.starts_with("x-") => {}
            "additionalProperties" if value.is_boolean() => {}
            "format" if let Some(words) = value.as_str().and_then(in_words) => {
                rename("string", words.to_owned())
            }
            "items" if value.is_object() => {
                let item = self.part(value, lists, depth + 1)?;
                let kinds = Part { kinds: item.kinds.clone(), ..Part::default() }.summary();
                rename("array", format!("array of {kinds}"));
                part.absorb(item)?;
            }
            _ => {
                let json = Some(dumps(value)).filter(|json| !json.contains("\"$ref\""))?;
                part.notes.push(format!("{keyword} {json}"));
            }
        }
        Some(())
    }

    fn add_branches(
        &mut self,
        part: &mut Part,
        branches: &'a [Value],
        lists: Lists,
        depth: usize,
    ) -> Option<()> {
        if let Some(values) = branches.iter().map(|it| it.get("const")).collect::<Option<Vec<_>>>()
        {
            part.kinds = kinds_of_options(&values, lists);
            let explained = |it: &'a Value| it["description"].as_str().or(it["title"].as_str());
            if branches.iter().any(|branch| explained(branch).is_some()) {
                let line = |it: &'a Value| {
                    format!("- {}: {}", it["const"], explained(it).unwrap_or_default())
                };
                part.lines.extend(branches.iter().map(line));
            }
            return Some(());
        }
        // Options are weighed only where nothing else could stand.
        let is_null = |branch: &&Value| branch["type"] == "null";
        let is_alone = branches.iter().filter(|it| !is_null(it)).count() == 1;
        part.kinds.clear();
        for branch in branches {
            let branch =
                self.part(branch, if is_alone { lists } else { Lists::Shown }, depth + 1)?;
            (!branch.kinds.is_empty()).then(|| part.kinds.extend(branch.kinds.iter().cloned()))?;
            part.absorb(branch)?;
        }
        Some(())
    }

    /// Its own keywords, and then those of what it refers to.
    fn keywords(&self, schema: &'a Value, depth: usize) -> Option<Keywords<'a>> {
        if *schema == true {
            return Some(Vec::new());
        }
        let is_small = |it: &&Map<_, _>| depth <= DEEPEST && it.len() <= MOST_KEYWORDS;
        let mut all = Keywords::new();
        let mut inherited = Keywords::new();
        for (keyword, value) in schema.as_object().filter(is_small)? {
            let target = match (keyword.as_str(), value.as_array().map(Vec::as_slice)) {
                ("$ref", _) => self.root.pointer(value.as_str()?.strip_prefix('#')?)?,
                ("allOf", Some([only])) => only,
                ("allOf" | "$dynamicRef" | "$recursiveRef", _) => return None,
                _ => {
                    all.push((keyword, value));
                    continue;
                }
            };
            inherited.extend(self.keywords(target, depth + 1)?);
        }
        for (keyword, value) in inherited {
            match all.iter().find(|(own, _)| *own == keyword) {
                None => all.push((keyword, value)),
                Some(&(_, own)) if own == value || ["description", "title"].contains(&keyword) => {}
                Some(_) => return None,
            }
        }
        Some(all)
    }
}

fn kinds_of_options(values: &[&Value], lists: Lists) -> Vec<String> {
    let strings = values.iter().filter(|value| value.is_string()).count();
    let nulls = values.iter().filter(|value| value.is_null()).count();
    if lists == Lists::Hidden
        && (2..MOST_OPTIONS).contains(&strings)
        && strings + nulls == values.len()
    {
        return ["string", "null"][..1 + nulls.min(1)]
            .iter()
            .map(|&kind| kind.to_owned())
            .collect();
    }
    let texts = Vec::from_iter(values.iter().map(|value| dumps(value)));
    vec![if texts.len() == 1 { texts.concat() } else { format!("one of {}", texts.join(", ")) }]
}
