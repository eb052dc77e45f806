//! Reads schemas and their instances from case lines, MaskBench files and Test Suite files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A schema, with texts that must pass and texts that must not.
#[derive(Deserialize)]
pub struct Case {
    /// Where the case comes from.
    pub name: String,
    /// The schema.
    pub schema: Value,
    /// JSON texts that satisfy it.
    #[serde(default)]
    pub valid: Vec<String>,
    /// Texts that do not.
    #[serde(default)]
    pub invalid: Vec<String>,
}

/// A MaskBench file, or one group of a Test Suite file.
#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    description: String,
    schema: Value,
    #[serde(default)]
    tests: Vec<Instance>,
}

#[derive(Deserialize)]
struct Instance {
    data: Value,
    valid: bool,
}

/// The files that `paths` name. A folder stands for the JSON files directly in it, by name.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries =
            fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))?;
        let mut inside = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        inside.retain(|file| file.extension().is_some_and(|end| end == "json" || end == "jsonl"));
        ensure!(
            !inside.is_empty(),
            "{} has no .json or .jsonl file directly in it",
            path.display()
        );
        inside.sort();
        files.extend(inside);
    }
    Ok(files)
}

/// The Test Suite's remote documents, by the URIs under which its cases refer to them.
pub fn remotes(folder: &Path) -> Result<BTreeMap<String, Value>> {
    let mut documents = BTreeMap::new();
    let mut open = vec![(folder.to_owned(), "http://localhost:1234".to_owned())];
    while let Some((path, uri)) = open.pop() {
        let unreadable = || format!("cannot read {}", path.display());
        if path.is_dir() {
            for entry in fs::read_dir(&path).with_context(unreadable)? {
                let entry = entry?;
                open.push((entry.path(), format!("{uri}/{}", entry.file_name().display())));
            }
        } else if path.extension().is_some_and(|end| end == "json") {
            let document = serde_json::from_slice(&fs::read(&path)?).with_context(unreadable)?;
            documents.insert(uri, document);
        }
    }
    Ok(documents)
}

/// The cases in one file, in order.
pub fn read(path: &Path) -> Result<Vec<Case>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let parse = |text: &str| -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        for value in
            serde_json::Deserializer::from_str(text.trim_start_matches('\u{FEFF}')).into_iter()
        {
            match value? {
                Value::Array(groups) => {
                    for group in groups {
                        let group: Group = reread(&group)?;
                        let name = format!("{name}: {}", group.description);
                        cases.push(group.into_case(name)?);
                    }
                }
                line if line.get("name").is_some() && line.get("tests").is_none() => {
                    cases.push(reread(&line)?)
                }
                group => cases.push(reread::<Group>(&group)?.into_case(name.to_string())?),
            }
        }
        Ok(cases)
    };
    let cases = fs::read_to_string(path).map_err(Into::into).and_then(|text| parse(&text));
    cases.with_context(|| format!("cannot read cases from {}", path.display()))
}

/// Goes through text, since `from_value` would respell the numbers.
fn reread<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(serde_json::from_str(&value.to_string())?)
}

impl Group {
    fn into_case(self, name: String) -> Result<Case> {
        let mut case = Case { name, schema: self.schema, valid: Vec::new(), invalid: Vec::new() };
        for Instance { data, valid } in self.tests {
            let mut text = Vec::new();
            data.serialize(&mut serde_json::Serializer::with_formatter(&mut text, Spaced))?;
            if valid { &mut case.valid } else { &mut case.invalid }.push(String::from_utf8(text)?);
        }
        Ok(case)
    }
}

/// One space after each `:` and `,`.
struct Spaced;

impl serde_json::ser::Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
