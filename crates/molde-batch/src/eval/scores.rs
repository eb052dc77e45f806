//! The figures of an evaluation.

use std::collections::BTreeMap;

use molde_engine::learn::{Threshold, Trial};
use serde::Serialize;
use serde_json::Value;

use super::agreement::Tally;
use crate::cells::Cell;
use crate::output::Line;

const MOST_CONFUSIONS: usize = 5;

/// For an interval of 95%.
const Z: f64 = 1.96;

/// How good the answers were. It serialises to what `molde eval --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The rows that were scored.
    pub rows: usize,
    /// Those that were not, since they had been learnt from.
    pub skipped: usize,
    /// The share of errors that `accepted` allows.
    pub max_error: f64,
    /// For all the labelled fields of a row together.
    pub whole: Score,
    /// For each field that has labels.
    pub fields: Vec<Score>,
}

/// How good the answers were in one field.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// Such as `address.city`.
    pub field: String,
    /// The rows that have a label for it.
    pub rows: usize,
    /// What `score` is.
    pub measure: Measure,
    /// From 0 to 1.
    pub score: f64,
    /// Wilson's, at 95%.
    pub interval: [f64; 2],
    /// The score of plain decoding with no examples, if that was run.
    pub plain: Option<f64>,
    /// The rows that can be accepted unchecked, if the answers vouch for any.
    pub accepted: Option<Threshold>,
    /// The commonest mistakes.
    pub confusions: Vec<Confusion>,
}

/// A way to score a field.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// The share of rows that are right.
    Accuracy,
    /// For arrays and for fields with null labels, where accuracy would reward saying nothing.
    F1,
}

/// One kind of mistake.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The label.
    pub expected: Value,
    /// The answer, or null if there was none.
    pub given: Value,
    /// How often it was made.
    pub count: usize,
}

/// A label, molde's result, and that of plain decoding.
pub(super) type Outcome<'a> = (&'a Value, &'a Line, Option<&'a Line>);

impl Score {
    /// `None` if no row has a label for `cell`.
    pub(super) fn of_cell(cell: &Cell, outcomes: &[Outcome], max_error: f64) -> Option<Self> {
        let labelled =
            outcomes.iter().filter_map(|&(label, own, plain)| Some((cell.of(label)?, own, plain)));
        let labelled = Vec::from_iter(labelled);
        let count = |is_null| labelled.iter().filter(|it| it.0.is_null() == is_null).count();
        let is_sparse = count(false) > 0 && (cell.is_array || count(true) > 0);
        let measure = if is_sparse { Measure::F1 } else { Measure::Accuracy };
        let given = |line: &Line| line.value().and_then(|value| cell.of(value)).cloned();
        let judge = |expected, line: &Line| {
            let tally = Tally::of(cell, given(line).as_ref(), expected);
            (tally, line.has("value") && tally.is_right())
        };

        let own = Vec::from_iter(labelled.iter().map(|&(expected, own, _)| judge(expected, own)));
        let plain = labelled.iter().map(|&(expected, _, plain)| Some(judge(expected, plain?)));
        let plain = plain.collect::<Option<Vec<_>>>().map(|plain| measure.of(&plain).0);
        let (mut trials, mut mistakes) = (Vec::new(), Vec::new());
        for (&(expected, line, _), &(_, is_right)) in labelled.iter().zip(&own) {
            trials.push(Trial::new(line.confidence([cell]), is_right));
            mistakes.extend((!is_right).then(|| (expected, given(line).unwrap_or_default())));
        }
        let ((score, interval), rows) = (measure.of(&own), labelled.len());
        let (accepted, confusions) =
            (Threshold::for_error(&trials, max_error), commonest(mistakes));
        let field = cell.name();
        (rows > 0).then_some(Self {
            field,
            rows,
            measure,
            score,
            interval,
            plain,
            accepted,
            confusions,
        })
    }

    /// `plain` says which rows plain decoding got right.
    pub(super) fn of_rows(trials: &[Trial], plain: Option<Vec<bool>>, max_error: f64) -> Self {
        let accuracy = |verdicts: Vec<bool>| {
            Measure::Accuracy
                .of(&Vec::from_iter(verdicts.into_iter().map(|it| (Tally::default(), it))))
        };
        let (score, interval) = accuracy(trials.iter().map(|trial| trial.is_right).collect());
        Self {
            field: "whole row".to_owned(),
            rows: trials.len(),
            measure: Measure::Accuracy,
            score,
            interval,
            plain: plain.map(|plain| accuracy(plain).0),
            accepted: Threshold::for_error(trials, max_error),
            confusions: Vec::new(),
        }
    }
}

impl Measure {
    /// The score and its interval, given each row's tally and whether it is right.
    fn of(self, rows: &[(Tally, bool)]) -> (f64, [f64; 2]) {
        if self == Self::Accuracy {
            return wilson(rows.iter().filter(|(_, is_right)| *is_right).count(), rows.len());
        }
        // F1 is a function of the share of hits among hits and misses of both kinds.
        let right = rows.iter().map(|(it, _)| it.right).sum();
        let all = rows.iter().map(|(it, _)| it.given + it.expected - it.right).sum();
        let ((share, interval), f1) = (wilson(right, all), |it: f64| 2.0 * it / (1.0 + it));
        (f1(share), interval.map(f1))
    }
}

fn wilson(hits: usize, count: usize) -> (f64, [f64; 2]) {
    if count == 0 {
        return (1.0, [0.0, 1.0]);
    }
    let (hits, count) = (hits as f64, count as f64);
    let reach = Z * (hits * (count - hits) / count + Z * Z / 4.0).sqrt();
    let end = |reach: f64| ((hits + Z * Z / 2.0 + reach) / (count + Z * Z)).clamp(0.0, 1.0);
    (hits / count, [end(-reach), end(reach)])
}

fn commonest(mistakes: Vec<(&Value, Value)>) -> Vec<Confusion> {
    let mut kinds = BTreeMap::new();
    for (expected, given) in mistakes {
        let key = (expected.to_string(), given.to_string());
        kinds
            .entry(key)
            .or_insert(Confusion { expected: expected.clone(), given, count: 0 })
            .count += 1;
    }
    let mut confusions = Vec::from_iter(kinds.into_values());
    confusions.sort_by_key(|confusion| std::cmp::Reverse(confusion.count));
    confusions.truncate(MOST_CONFUSIONS);
    confusions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons() {
        for (hits, count, expected) in [(81, 263, "0.255 0.366"), (0, 20, "0.000 0.161")] {
            let (_, [low, high]) = wilson(hits, count);
            assert_eq!(format!("{low:.3} {high:.3}"), expected);
        }
    }
}
