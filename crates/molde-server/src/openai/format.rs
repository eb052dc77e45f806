//! `response_format`, and the Responses API's `text.format`.

use molde_engine::{Error, Field, Format};
use serde_json::Value;

/// A schema is enforced whether or not it is `strict`.
const AROUND_A_SCHEMA: [&str; 4] = ["schema", "name", "description", "strict"];

pub(super) fn read(format: &Field) -> Result<Option<Format>, Error> {
    let (kind, wrapper) = (format.required("type")?, format.get("json_schema")?);
    match (kind.str()?, &wrapper) {
        ("text", _) => return format.allow_only(&["type"]).map(|()| None),
        ("json_schema" | "json_object", Some(wrapper)) => {
            format.allow_only(&["type", "json_schema", "name", "strict"])?;
            wrapper.allow_only(&AROUND_A_SCHEMA)?;
        }
        ("json_schema" | "json_object", None) => {
            format.allow_only(&[&AROUND_A_SCHEMA[..], &["type"]].concat())?;
            if *kind.value == "json_schema" {
                format.required("schema")?;
            }
        }
        _ => return Err(kind.expected("'text', 'json_object' or 'json_schema'")),
    }
    let holder = wrapper.as_ref().unwrap_or(format);
    let field = holder.get("schema")?;
    let mut schema =
        field.as_ref().map_or_else(|| Format::any_object().schema().clone(), |it| it.value.clone());
    if let (Value::Object(schema), Some(description)) =
        (&mut schema, holder.optional("description", Field::str)?)
    {
        schema.entry("description").or_insert(description.into());
    }
    Ok(Some(Format::new(schema).read_from(field.as_ref().unwrap_or(format))))
}
