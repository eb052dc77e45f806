//! Reads the small files that lie beside a model's weights.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::error::{Result, refuse};

pub(super) fn read_optional(folder: &Path, name: &str) -> Result<Option<String>> {
    match fs::read_to_string(folder.join(name)) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => refuse(format!("{name}: {error}")),
    }
}

/// A file that is absent reads as an empty object.
pub(super) fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let text = read_optional(folder, name)?;
    serde_json::from_str(text.as_deref().unwrap_or("{}"))
        .or_else(|error| refuse(format!("{name}: {error}")))
}
