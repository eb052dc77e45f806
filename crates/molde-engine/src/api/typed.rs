//! Schemas from Rust types, and Rust values from replies.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::{DeserializeOwned, Error as _};
use serde_json::Value;

use super::{Finished, Format, Reply, Tool, ToolUse};
use crate::{Error, json};

impl Format {
    /// The format of `T`. Its doc comments become descriptions, which the model is shown.
    pub fn of<T: JsonSchema>() -> Self {
        Self::new(schema_of::<T>().into())
    }
}

impl Tool {
    /// A strict tool whose input is a `T`, which must serialise as an object.
    pub fn of<T: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        let mut schema = schema_of::<T>();
        // An enum of structs is a union with no `type` of its own.
        schema.ensure_object().entry("type").or_insert_with(|| "object".into());
        Self::new(name, description, schema.into())
    }
}

impl ToolUse {
    /// The input as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        deserialize(&self.input_text())
    }
}

impl Reply {
    /// The text as a `T`, if all of it is the model's own. It is [`Error::Incomplete`] unless the
    /// model ended the turn, and [`Error::Overruled`] if the schema forced a value on it.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        match self.parse_finished()? {
            (_, Some(_)) => Err(Error::Incomplete(Box::new(self.clone()))),
            _ if !self.stop.overruled.is_empty() => Err(Error::Overruled(Box::new(self.clone()))),
            (value, None) => Ok(value),
        }
    }

    /// As [`parse`](Self::parse), but it takes any valid value: one that was overruled, or brought
    /// to an end to [finish](crate::Request::finish) in time. Of the latter it says what that cost.
    pub fn parse_finished<T: DeserializeOwned>(&self) -> Result<(T, Option<&Finished>), Error> {
        if !self.has_value() {
            return Err(Error::Incomplete(Box::new(self.clone())));
        }
        Ok((deserialize(&self.text())?, self.stop.finished.as_ref()))
    }
}

fn schema_of<T: JsonSchema>() -> schemars::Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    settings.into_generator().into_root_schema_for::<T>()
}

/// Where `arbitrary_precision` is on, serde reads a fraction inside a tagged, untagged or flattened
/// type only from a value, and only if it is spelled as an `f64` prints. The text gets the first try.
fn deserialize<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let unreadable = |error| Error::Deserialize(serde_json::Error::custom(error));
    let mut value = json::parse_rounding(text).map_err(unreadable)?;
    serde_json::from_str(text).or_else(|_| {
        respell_fractions(&mut value);
        T::deserialize(value).map_err(Error::Deserialize)
    })
}

fn respell_fractions(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_i64() && !number.is_u64() => {
            if let Some(float) = number.as_f64() {
                *value = float.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(respell_fractions),
        Value::Object(members) => members.values_mut().for_each(respell_fractions),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tagged_enum_takes_any_spelling_of_a_fraction() {
        #[derive(Debug, PartialEq, serde::Deserialize)]
        #[serde(tag = "kind")]
        enum Payment {
            Card { amount: f64 },
        }
        for spelling in ["1.5", "1.50", "15e-1"] {
            let text = format!(r#"{{"kind": "Card", "amount": {spelling}}}"#);
            let payment = deserialize::<Payment>(&text);
            assert_eq!(payment.ok(), Some(Payment::Card { amount: 1.5 }), "{spelling}");
        }
    }
}
