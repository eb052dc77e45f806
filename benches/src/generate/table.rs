//! The turns of every contender, as a table. Figures are for one record, on average.

use clap::ValueEnum;

use super::{Answer, Contender, Mode, Turn};
use crate::score::Matches;
use crate::task::Task;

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

    /// Seconds a record: the whole request, and its share of a batch.
    fn times(&self) -> [Option<f64>; 2] {
        let whole = |turn: &Turn| turn.elapsed.as_secs_f64() / turn.answers.len() as f64;
        [median(&self.single, whole), median(&self.batch, whole)]
    }

    fn cells(&self, baseline: &Self, task: &Task) -> Vec<String> {
        let name = self.contender.to_possible_value().map(|name| name.get_name().to_owned());
        let units: [fn(f64) -> String; 2] = [milliseconds, |s| format!("{:.2}", 1.0 / s)];
        let times = self.times().into_iter().zip(baseline.times()).zip(units);
        let times =
            times.map(|((own, base), unit)| Some(format!("{} ({:.2}×)", unit(own?), base? / own?)));

        let turns = if self.single.is_empty() { &self.batch } else { &self.single };
        let counts: [fn(&Answer) -> usize; 4] =
            [|a| a.read, |a| a.written, |a| a.wasted, |a| a.passes];
        let counts = counts.map(|count| {
            median(turns, |turn| mean(turn, |answer| count(answer) as f64))
                .map(|n| format!("{n:.1}"))
        });
        let f1 = median(turns, |turn| {
            let mut matches = Matches::default();
            for (record, answer) in task.records.iter().zip(&turn.answers) {
                let value = serde_json::from_str(&answer.text).unwrap_or_default();
                matches.add_fields(&value, &record.expected, &[]);
            }
            matches.f1()
        });
        let cells = [name].into_iter().chain(times).chain(counts);
        let cells = cells.chain([f1.map(|f1| format!("{f1:.2}"))]);
        cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned())).collect()
    }
}

pub(super) fn render(rows: &[Row], task: &Task) -> String {
    let head = "| Contender | Whole request | Records a second \
                | Prompt tokens read | Tokens written | Wasted | Passes | F1 of the fields |";
    let lines = rows.iter().map(|row| format!("| {} |\n", row.cells(&rows[0], task).join(" | ")));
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
