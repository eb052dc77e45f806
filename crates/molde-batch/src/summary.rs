//! What a job's results come to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use molde_engine::Usage;
use serde_json::Value;

use crate::asker::SPLIT_IT;
use crate::cells::Cell;
use crate::output::Line;

/// The results so far, with those of earlier runs.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The records of the input, less those past a limit that have no result.
    pub total: u64,
    /// Those that have a result.
    pub done: u64,
    /// Those that had one before this run.
    pub resumed: u64,
    /// Those that had one, and are tried again in this run.
    pub retried: u64,
    /// Results that this run [retired](crate::Output::retired), since their records changed or left.
    pub retired: u64,
    /// Where this run moved a sheet that an earlier release wrote.
    pub set_aside: Option<PathBuf>,
    /// Results by their stop reason, with `error` for records that never reached the model.
    pub stop_reasons: BTreeMap<String, u64>,
    /// Results with no value.
    pub without_value: u64,
    /// Those of them that were repeating themselves when they were cut.
    pub repeating: u64,
    /// Those of them that do not fit in the context.
    pub too_long: u64,
    /// Values that lack what some parts of their document say.
    pub with_missed_parts: u64,
    /// Values on which the parts of a document disagree.
    pub conflicting: u64,
    /// Values that were brought to an end to fit the budget.
    pub finished: u64,
    /// Values with a part where the schema overruled the model.
    pub overruled: u64,
    /// Results that are marked for review.
    pub to_review: u64,
    /// For each enum and boolean by its name, how often each value came, by its JSON.
    pub options: BTreeMap<String, BTreeMap<String, u64>>,
    /// Tokens of prompts that this run read, not counting those that were shared.
    pub input_tokens: u64,
    /// Tokens that this run wrote.
    pub output_tokens: u64,
}

impl Summary {
    pub(crate) fn spend(&mut self, usage: &[Usage]) {
        self.input_tokens += usage.iter().map(|it| it.input_tokens as u64).sum::<u64>();
        self.output_tokens += usage.iter().map(|it| it.output_tokens as u64).sum::<u64>();
    }

    pub(crate) fn count(&mut self, line: &Line, cells: &[Cell]) {
        self.done += 1;
        *self.stop_reasons.entry(line.stop_reason().unwrap_or("error").to_owned()).or_default() +=
            1;
        self.without_value += u64::from(!line.has("value"));
        self.repeating += u64::from(!line.has("value") && line.was_repeating());
        self.too_long +=
            u64::from(line.get("error").as_str().is_some_and(|it| it.ends_with(SPLIT_IT)));
        self.conflicting += u64::from(line.has("conflicts"));
        self.with_missed_parts += u64::from(line.has("missed"));
        self.finished += u64::from(line.has("finished") && !line.has("missed"));
        self.overruled += u64::from(line.has("overruled"));
        self.to_review += u64::from(*line.get("review") == true);
        for cell in cells.iter().filter(|cell| cell.options.len() > 1) {
            let Some(content) = line.value().and_then(|value| cell.of(value)) else { continue };
            let counts = self.options.entry(cell.name()).or_default();
            let items = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
            // Free text beside an enum is not counted, so memory stays bounded.
            let is_listed = |item: &&Value| item.is_null() || cell.options.contains(item);
            items
                .iter()
                .filter(is_listed)
                .for_each(|it| *counts.entry(it.to_string()).or_default() += 1);
        }
    }
}
