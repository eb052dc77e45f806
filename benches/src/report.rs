//! The table that sums up a replay.

use std::fmt::{self, Display};

use crate::replay::{Outcome, Run, Verdict};

/// The outcomes of one engine, in the order of the cases.
pub struct Column {
    /// The engine's name.
    pub engine: &'static str,
    /// One for each case.
    pub outcomes: Vec<Outcome>,
}

impl Column {
    /// How many cases pass.
    pub fn passes(&self) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.passes).count()
    }

    /// How many invalid texts were accepted.
    pub fn invalid_accepted(&self) -> usize {
        self.outcomes.iter().filter_map(run).map(|run| run.invalid_accepted).sum()
    }

    /// The times of the chosen cases.
    pub fn times(&self, is_chosen: impl Fn(usize) -> bool) -> Times {
        let chosen = self.outcomes.iter().enumerate().filter(|(case, _)| is_chosen(*case));
        let runs: Vec<_> = chosen.filter_map(|(_, outcome)| run(outcome)).collect();
        let mut steps: Vec<u64> = runs.iter().flat_map(|run| &run.ns).copied().collect();
        let mut firsts: Vec<u64> = runs.iter().map(|run| run.first_ns).collect();
        steps.sort_unstable();
        firsts.sort_unstable();
        Times { steps, firsts }
    }
}

fn run(outcome: &Outcome) -> Option<&Run> {
    match &outcome.verdict {
        Verdict::Ran(run) => Some(run),
        Verdict::Refused { .. } => None,
    }
}

/// Sorted times, in nanoseconds.
pub struct Times {
    /// Of each step.
    pub steps: Vec<u64>,
    /// Of each first mask.
    pub firsts: Vec<u64>,
}

/// The time, in microseconds, that `share` of the sorted times stay within.
pub fn percentile(sorted: &[u64], share: f64) -> f64 {
    let index = (sorted.len().saturating_sub(1) as f64 * share).round() as usize;
    sorted.get(index).map_or(f64::NAN, |&ns| ns as f64 / 1e3)
}

impl Times {
    fn figures(&self) -> [(&'static str, f64); 8] {
        [
            ("Step, mean", self.steps.iter().sum::<u64>() as f64 / 1e3 / self.steps.len() as f64),
            ("Step, p50", percentile(&self.steps, 0.5)),
            ("Step, p90", percentile(&self.steps, 0.9)),
            ("Step, p99", percentile(&self.steps, 0.99)),
            ("Step, p99.9", percentile(&self.steps, 0.999)),
            ("First mask, p50", percentile(&self.firsts, 0.5)),
            ("First mask, p99", percentile(&self.firsts, 0.99)),
            ("First mask, most", percentile(&self.firsts, 1.0)),
        ]
    }
}

/// One or two engines side by side. Times cover the schemas that all of them pass.
pub struct Report<'a>(pub &'a [Column]);

impl Report<'_> {
    /// Whether every engine passes the case with this index.
    pub fn is_common(&self, case: usize) -> bool {
        self.0.iter().all(|column| column.outcomes[case].passes)
    }

    fn counts(
        &self,
        f: &mut fmt::Formatter,
        label: &str,
        count: impl Fn(&Column) -> String,
    ) -> fmt::Result {
        row(f, label, self.0.iter().map(count))
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let runs = |column: &Column, test: fn(&Run) -> bool| {
            column.outcomes.iter().filter_map(run).filter(|run| test(run)).count()
        };
        self.counts(f, "", |column| column.engine.to_owned())?;
        self.counts(f, "Schemas", |column| column.outcomes.len().to_string())?;
        self.counts(f, "Pass", |column| {
            format!(
                "{} ({:.2}%)",
                column.passes(),
                100.0 * column.passes() as f64 / column.outcomes.len() as f64
            )
        })?;
        self.counts(f, "Refuse", |column| {
            column
                .outcomes
                .iter()
                .filter(|outcome| !outcome.passes && run(outcome).is_none())
                .count()
                .to_string()
        })?;
        self.counts(f, "Reject a valid text", |column| {
            runs(column, |run| run.valid_rejected > 0).to_string()
        })?;
        self.counts(f, "Accept an invalid text", |column| {
            runs(column, |run| run.invalid_accepted > 0).to_string()
        })?;

        let times: Vec<_> =
            self.0.iter().map(|column| column.times(|case| self.is_common(case))).collect();
        write_times(f, "that every engine passes", &times)?;
        if let [own, _] = self.0 {
            let alone = own.times(|case| own.outcomes[case].passes && !self.is_common(case));
            write_times(f, &format!("that only {} passes", own.engine), &[alone])?;
        }
        Ok(())
    }
}

fn write_times(f: &mut fmt::Formatter, which: &str, times: &[Times]) -> fmt::Result {
    let Some(first) = times.first().filter(|times| !times.firsts.is_empty()) else { return Ok(()) };
    writeln!(
        f,
        "\nIn µs, on the {} schemas {which} ({} steps):",
        first.firsts.len(),
        first.steps.len()
    )?;
    for (index, (label, own)) in first.figures().into_iter().enumerate() {
        let peer = times.get(1).map(|peer| peer.figures()[index].1);
        let peer = peer.map(|peer| [format!("{peer:.2}"), format!("{:.1}×", peer / own)]);
        row(f, label, [format!("{own:.2}")].into_iter().chain(peer.into_iter().flatten()))?;
    }
    Ok(())
}

fn row(
    f: &mut fmt::Formatter,
    label: &str,
    mut cells: impl Iterator<Item = String>,
) -> fmt::Result {
    write!(f, "{label:<24}")?;
    cells.try_for_each(|cell| write!(f, "{cell:>16}"))?;
    writeln!(f)
}
