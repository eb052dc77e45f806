//! One page to look at results on, and to correct them. It needs no other file and no network.
//!
//! Users' text reaches the page only as JSON with no `<` in it, and the script puts it only into text
//! nodes. Values travel as JSON text, since a script's numbers would round a long id.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::cells::Cell;
use crate::error::{At, Result};
use crate::eval::{Evaluation, Scores, Tally};
use crate::output::{Line, WholeFile};
use crate::records::Record;

const OPENING: &str = "<!doctype html>\n<!-- molde report -->";
const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

const RUNNERS_UP: usize = 3;

/// A place to write a report. It replaces nothing but another report.
#[derive(Clone, Debug)]
pub struct Report(WholeFile);

/// The names of the prompt's fields, the cells of a value, and those whose confidence counts.
type Layout<'a> = (&'a [String], &'a [Cell], &'a [Cell]);

impl Report {
    /// Checks that a report can go to `path`. It writes nothing.
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        WholeFile::new(path.into(), OPENING).map(Self)
    }

    /// Shows the scored rows beside their labels, under `scores`.
    pub fn write_evaluation(&self, evaluation: &Evaluation, scores: &Scores) -> Result {
        let (labelled, vouched) = (evaluation.labelled, evaluation.labelled.labelled_cells());
        let layout = (labelled.template.names(), &labelled.cells[..], &vouched[..]);
        let least = scores.whole.accepted.map_or(f32::INFINITY, |it| it.confidence);
        let rows =
            labelled.rows.iter().zip(&evaluation.lines).filter_map(|((record, example), line)| {
                let mut row = row(layout, record, line.as_ref()?, Some(&example.expected));
                row["review"] = (line.as_ref()?.confidence(&vouched) < least).into();
                Some(Ok(row))
            });
        self.write(layout, Some(scores), rows)
    }

    pub(crate) fn write_results(
        &self,
        layout: Layout,
        results: impl Iterator<Item = Result<(Record, Line)>>,
    ) -> Result {
        let rows = results.map(|it| it.map(|(record, line)| row(layout, &record, &line, None)));
        self.write(layout, None, rows)
    }

    /// The data is a line about the whole, and then a line for each row.
    fn write(
        &self,
        (names, cells, _): Layout,
        scores: Option<&Scores>,
        rows: impl Iterator<Item = Result<Value>>,
    ) -> Result {
        let path = &self.0.path;
        let columns = Vec::from_iter(cells.iter().map(column));
        let head = json!({ "names": names, "columns": columns, "scores": scores });
        self.0.write(|page: &mut dyn Write| {
            write!(
                page,
                "{PAGE}<style>\n{STYLE}</style>\n<script type=\"application/jsonl\" id=\"data\">"
            )
            .at(path)?;
            for line in [Ok(head)].into_iter().chain(rows) {
                writeln!(page, "{}", line?.to_string().replace('<', "\\u003c")).at(path)?;
            }
            write!(page, "</script>\n<script type=\"module\">\n{SCRIPT}</script>\n").at(path)
        })
    }
}

fn column(cell: &Cell) -> Value {
    let has = |name: &str| cell.types.iter().any(|it| it == name);
    let mut options = Vec::from_iter(cell.options.iter().map(Value::to_string));
    if !options.is_empty() && has("null") && !cell.options.contains(&Value::Null) {
        options.push(Value::Null.to_string());
    }
    options.retain(|_| !cell.is_array);
    let is_text = has("string") && !cell.is_array;
    json!({ "name": cell.name(), "keys": cell.keys, "options": options, "isText": is_text })
}

fn row(
    (names, cells, vouched): Layout,
    record: &Record,
    line: &Line,
    label: Option<&Value>,
) -> Value {
    let span = |source: &Value| {
        let text = names.iter().position(|name| source["field"] == **name).unwrap_or(0);
        json!([text, source["start"], source["end"]])
    };
    let content = |cell: &Cell| {
        let (given, expected) =
            (line.value().and_then(|it| cell.of(it)), label.and_then(|it| cell.of(it)));
        let options =
            line.entries("confidence", cell).filter_map(|leaf| leaf["options"].as_array());
        let others = options.filter(|_| !cell.is_array).flatten().skip(1).take(RUNNERS_UP);
        json!({
            "json": given.map(Value::to_string),
            "probability": line.confidence([cell]),
            "runnersUp": Vec::from_iter(others.map(|it| json!([it["value"].to_string(), it["probability"]]))),
            "spans": Vec::from_iter(line.entries("sources", cell).map(span)),
            "expected": expected.map(Value::to_string),
            "isWrong": expected.is_some_and(|it| !line.has("value") || !Tally::of(cell, given, it).is_right()),
        })
    };
    let why = [line.get("error"), line.get("stop_reason")].into_iter().find(|it| it.is_string());
    json!({
        "id": record.id.to_string(),
        "texts": record.given.as_deref().or(record.fields.as_deref().ok()).unwrap_or_default(),
        "confidence": line.confidence(vouched),
        "review": line.get("review").as_bool(),
        "fault": why.filter(|_| !line.has("value")),
        "cells": Vec::from_iter(cells.iter().map(content)),
    })
}
