//! The headings and the rows of a sheet, for any kind of file.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::columns::{self, Column};
use super::explode::exploded;
use crate::cells::Cell;
use crate::error::{At, Result};
use crate::origin::Origin;
use crate::output::line::Line;
use crate::records::Record;

type Results<'a> = Box<dyn Iterator<Item = Result<(Record, Line)>> + 'a>;

pub(crate) struct Sheet<'a> {
    pub(super) path: &'a Path,
    pub(super) origin: &'a Origin,
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet has types"))]
    pub(super) schema: &'a Value,
    pub(super) exploded: Option<&'a Cell>,
    results: &'a dyn Fn() -> Result<Results<'a>>,
    /// Those of the results.
    pub(super) columns: Vec<Column>,
    /// Whether members have columns of their own.
    pub(super) nests: bool,
}

/// Where a cell of a sheet comes from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The input's column with this index.
    Input(usize),
    Result(&'a Column),
}

impl<'a> Sheet<'a> {
    /// `results` gives them all, from the first, each time that it is called.
    pub fn new(
        path: &'a Path,
        origin: &'a Origin,
        schema: &'a Value,
        exploded: Option<&'a Cell>,
        results: &'a dyn Fn() -> Result<Results<'a>>,
    ) -> Result<Self> {
        let mut sheet =
            Self { path, origin, schema, exploded, results, columns: Vec::new(), nests: true };
        let mut found = columns::of(sheet.lines()?, true)?;
        if found.is_none() {
            found = columns::of(sheet.lines()?, false)?;
            sheet.nests = false;
        }
        sheet.columns = found.unwrap_or_default();
        if origin.names.iter().any(|name| name.eq_ignore_ascii_case("id")) {
            sheet.columns.retain(|column| column[0] != "id");
        }
        Ok(sheet)
    }

    /// From left to right: an id if the input has none, the input's columns, and the results.
    pub(super) fn sources(&self) -> Vec<Source<'_>> {
        let ids = self.columns.iter().take_while(|column| column[0] == "id").count();
        let [id, results] =
            [&self.columns[..ids], &self.columns[ids..]].map(|it| it.iter().map(Source::Result));
        id.chain((0..self.origin.names.len()).map(Source::Input)).chain(results).collect()
    }

    /// The input keeps its names. A result's that is taken gets `molde.` before it.
    pub(super) fn heading(&self, source: Source) -> String {
        let mut heading = match source {
            Source::Input(index) => return self.origin.names[index].clone(),
            Source::Result(column) => columns::heading(column),
        };
        while self.origin.names.iter().any(|name| name.eq_ignore_ascii_case(&heading)) {
            heading.insert_str(0, "molde.");
        }
        heading
    }

    /// Each comes with the position of its record, and has a value for each of the [sources](Self::sources).
    pub(super) fn for_each_row(&self, mut write: impl FnMut(u64, Vec<Value>) -> Result) -> Result {
        let sources = self.sources();
        for result in (self.results)()? {
            let (record, line) = result?;
            for line in exploded(line, self.exploded) {
                let mut cells: HashMap<_, _> =
                    columns::cells(line, self.nests).into_iter().collect();
                let cell = |source: &Source| match *source {
                    Source::Input(index) => {
                        record.row.get(index).map_or(Ok(Value::Null), |it| it.parse())
                    }
                    Source::Result(column) => Ok(cells.remove(column).unwrap_or_default()),
                };
                write(
                    record.position,
                    sources.iter().map(cell).collect::<Result<_, _>>().at(self.path)?,
                )?;
            }
        }
        Ok(())
    }

    fn lines(&self) -> Result<impl Iterator<Item = Result<Line>>> {
        Ok((self.results)()?.flat_map(|result| match result {
            Ok((_, line)) => exploded(line, self.exploded).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }))
    }
}
