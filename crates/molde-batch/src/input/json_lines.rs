//! JSON Lines: each line is an object, and `{a.b}` reaches into nested ones.

use molde_engine::json::{self, ParseError};
use serde_json::Value;

use super::columns::{self, ID, Wanted};
use super::lines::Line;
use super::raw::{Found, Id, Raw, Refusal, Row};

pub fn read<'a>(
    lines: impl Iterator<Item = Result<Line, Refusal>> + 'a,
    wanted: Wanted<'a>,
) -> Found<'a> {
    let lines = lines.filter(|line| !line.as_ref().is_ok_and(Line::is_blank));
    Box::new(lines.enumerate().map(move |(index, line)| {
        let Line { number, text, .. } = line?;
        let place = format!("line {number}");
        if index == 0 && text.trim_start().starts_with('[') {
            return Err(format!(
                "{place}: this is a JSON array, not one object a line; `jq -c '.[]'` converts it"
            ));
        }
        let object = match Object::parse(&text) {
            Ok(object) => object,
            Err(fault) => return Ok(Raw::new(place, Id::Unread, number, Err(fault))),
        };
        let id_name = wanted.id.unwrap_or(ID);
        if let Err(ambiguity) = columns::find(id_name, &object.keys) {
            return Ok(Raw::new(place, Id::Absent, number, Err(ambiguity)));
        }
        let id = object.get(id_name).cloned().map_or(Id::Absent, Id::Own);
        let fields = wanted.fields.iter().map(|name| object.get(name).map(as_text)).collect();
        let Object { keys: names, values } = object;
        let whole = wanted.whole.then(|| Row { names: names.into(), values, is_text: false });
        Ok(Raw { whole, ..Raw::new(place, id, number, fields) })
    }))
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A record, with its keys as a row of names.
struct Object {
    keys: Vec<String>,
    values: Vec<Value>,
}

impl Object {
    fn parse(line: &str) -> Result<Self, String> {
        match json::parse(line) {
            Ok(Value::Object(members)) => {
                let (keys, values) = members.into_iter().unzip();
                Ok(Self { keys, values })
            }
            Ok(_) => Err("it is not a JSON object".to_owned()),
            Err(ParseError { reason, column, .. }) => Err(format!("{reason} at column {column}")),
        }
    }

    fn get(&self, name: &str) -> Result<&Value, String> {
        if let Some(position) = columns::find(name, &self.keys)? {
            return Ok(&self.values[position]);
        }
        let mut steps = name.split('.');
        let outer = columns::find(steps.next().unwrap_or_default(), &self.keys)?;
        outer
            .and_then(|position| steps.try_fold(&self.values[position], |at, step| at.get(step)))
            .ok_or_else(|| columns::missing("field", name, &self.keys))
    }
}
