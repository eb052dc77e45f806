//! The turns of every contender, as a table. Figures are for one record, on average.

use clap::ValueEnum;

use super::{Answer, Contender, Mode, Turn};
use crate::workload::Workload;

pub(super) struct Row {
    pub contender: Contender,
    single: Vec<Turn>,
    batch: Vec<Turn>,
}

impl Row {
    pub fn new(contender: Contender) -> Self {
        Self { contender, single: Vec::new(), batch: Vec::new() }
    }

    pub fn add(&mut self, mode: Mode, turn: Turn) {
        if mode == Mode::Batch { &mut self.batch } else { &mut self.single }.push(turn);
    }

    /// Seconds a record: writing, the whole request, and its share of a batch.
    fn times(&self) -> [Option<f64>; 3] {
        let whole = |turn: &Turn| turn.elapsed.as_secs_f64() / turn.answers.len() as f64;
        [
            median(&self.single, |turn| mean(turn, |answer| answer.writing.as_secs_f64())),
            median(&self.single, whole),
            median(&self.batch, whole),
        ]
    }

    fn cells(&self, baseline: &Self, workload: &Workload) -> Vec<String> {
        let name = self.contender.to_possible_value().map(|name| name.get_name().to_owned());
        let units: [fn(f64) -> String; 3] =
            [milliseconds, milliseconds, |s| format!("{:.2}", 1.0 / s)];
        let times = self.times().into_iter().zip(baseline.times()).zip(units);
        let times =
            times.map(|((own, base), unit)| Some(format!("{} ({:.2}×)", unit(own?), base? / own?)));

        let turns = if self.single.is_empty() { &self.batch } else { &self.single };
        let counts: [fn(&Answer) -> usize; 3] = [|a| a.read, |a| a.written, |a| a.passes];
        let counts = counts.map(|count| {
            median(turns, |turn| mean(turn, |answer| count(answer) as f64))
                .map(|n| format!("{n:.1}"))
        });
        let labels: usize = workload.records.iter().map(|record| record.labels.len()).sum();
        let right = median(turns, |turn| {
            let pairs = workload.records.iter().zip(&turn.answers);
            pairs.map(|(record, answer)| record.score(&answer.text) as f64).sum()
        });
        let cells = [name].into_iter().chain(times).chain(counts);
        let cells = cells.chain([right.map(|right| format!("{right} of {labels}"))]);
        cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned())).collect()
    }
}

pub(super) fn render(rows: &[Row], workload: &Workload) -> String {
    let head = "| Contender | First token to last | Whole request | Records a second \
                | Prompt tokens read | Tokens written | Passes | Fields right |";
    let lines =
        rows.iter().map(|row| format!("| {} |\n", row.cells(&rows[0], workload).join(" | ")));
    format!("{head}\n{}|\n{}", "|---".repeat(8), lines.collect::<String>())
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.0} ms", seconds * 1e3)
}

fn mean(turn: &Turn, measure: impl Fn(&Answer) -> f64) -> f64 {
    turn.answers.iter().map(measure).sum::<f64>() / turn.answers.len() as f64
}

fn median(turns: &[Turn], measure: impl Fn(&Turn) -> f64) -> Option<f64> {
    let mut figures: Vec<_> = turns.iter().map(measure).collect();
    figures.sort_by(f64::total_cmp);
    let upper = figures.get(figures.len() / 2)?;
    Some(upper.midpoint(figures[(figures.len() - 1) / 2]))
}
