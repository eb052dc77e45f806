//! A cursor into a request's JSON that knows its own path, so that every error names its place.
//!
//! Null is absence: clients replay blocks with explicit nulls. The server reads its other APIs with
//! it too, so it is public, but it is no part of the API.
#![allow(missing_docs, reason = "it is hidden")]

use serde_json::{Map, Value};

use crate::Error;

#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub value: &'a Value,
    pub path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn error(&self, reason: impl Into<String>) -> Error {
        Error::invalid(if self.path.is_empty() { "request" } else { &self.path }, reason)
    }

    fn child(&self, step: impl std::fmt::Display, value: &'a Value) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { value, path: format!("{}{dot}{step}", self.path) }
    }

    pub fn get(&self, key: &str) -> Result<Option<Self>, Error> {
        let value = self.object()?.get(key).filter(|value| !value.is_null());
        Ok(value.map(|value| self.child(key, value)))
    }

    /// The first of `keys` that it has.
    pub fn first_of(&self, keys: &[&str]) -> Result<Option<Self>, Error> {
        keys.iter().find_map(|key| self.get(key).transpose()).transpose()
    }

    /// An error if it has any other member.
    pub fn allow_only(&self, keys: &[&str]) -> Result<(), Error> {
        let is_extra =
            |(key, value): &(&String, &Value)| !value.is_null() && !keys.contains(&key.as_str());
        match self.object()?.iter().find(is_extra) {
            Some((key, value)) => {
                Err(self.child(key, value).error("Extra inputs are not permitted"))
            }
            None => Ok(()),
        }
    }

    pub fn required(&self, key: &str) -> Result<Self, Error> {
        self.get(key)?.ok_or_else(|| self.child(key, &Value::Null).error("Field required"))
    }

    /// Reads the member `key`, if there is one.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.get(key)?.as_ref().map(read).transpose()
    }

    /// Reads the boolean member `key`, which is false when absent.
    pub fn flag(&self, key: &str) -> Result<bool, Error> {
        Ok(self.optional(key, Self::boolean)?.unwrap_or(false))
    }

    /// Reads each item of the list member `key`, which is empty when absent.
    pub fn list<T>(
        &self,
        key: &str,
        read: impl FnMut(&Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.optional(key, |list| list.each(read))?.unwrap_or_default())
    }

    pub fn each<T>(
        &self,
        mut read: impl FnMut(&Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let items = self.expect(self.value.as_array(), "a list")?;
        items.iter().enumerate().map(|(index, item)| read(&self.child(index, item))).collect()
    }

    pub fn object(&self) -> Result<&'a Map<String, Value>, Error> {
        self.expect(self.value.as_object(), "an object")
    }

    pub fn str(&self) -> Result<&'a str, Error> {
        self.expect(self.value.as_str(), "a string")
    }

    pub fn string(&self) -> Result<String, Error> {
        self.str().map(str::to_owned)
    }

    pub fn boolean(&self) -> Result<bool, Error> {
        self.expect(self.value.as_bool(), "true or false")
    }

    pub fn unsigned(&self) -> Result<u64, Error> {
        self.expect(self.value.as_u64(), "a non-negative integer")
    }

    /// A count of tokens or calls, also as `256.0`. Counts too large to matter are clamped.
    pub fn count(&self) -> Result<u32, Error> {
        let whole = self.value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        self.expect(whole, "a non-negative integer").map(|number| number as u32)
    }

    pub fn float(&self) -> Result<f32, Error> {
        self.expect(self.value.as_f64(), "a number").map(|number| number as f32)
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(format!("Input should be {what}"))
    }

    fn expect<T>(&self, value: Option<T>, what: &str) -> Result<T, Error> {
        value.ok_or_else(|| self.expected(what))
    }
}
