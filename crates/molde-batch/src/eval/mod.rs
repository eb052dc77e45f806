//! Scores answers against labels, on rows that were not learnt from.

mod agreement;
mod scores;

use std::collections::BTreeSet;

use molde_engine::learn::{Example, Study, Trial};
use molde_engine::{Engine, Request};

pub(crate) use self::agreement::Tally;
use self::agreement::agrees;
pub use self::scores::{Confusion, Measure, Score, Scores};
use crate::error::Result;
use crate::output::Line;
use crate::{Labelled, sources};

/// Answers to labelled rows.
#[derive(Debug)]
pub struct Evaluation<'a> {
    pub(crate) labelled: &'a Labelled,
    /// For each row, its result, unless it is not to be scored.
    pub(crate) lines: Vec<Option<Line>>,
    plain: Vec<Option<Line>>,
}

impl<'a> Evaluation<'a> {
    /// Answers each row with `task`, a request with no messages. Rows that its fit has learnt from
    /// are left out. `progress` is called after each answer.
    pub fn run(
        engine: &Engine,
        task: &Request,
        labelled: &'a Labelled,
        mut progress: impl FnMut(),
    ) -> Result<Self> {
        let lines = labelled.rows.iter().map(|_| None).collect();
        let mut evaluation = Self { labelled, lines, plain: Vec::new() };
        let is_new = |it: &Example| task.fit().is_none_or(|fit| !fit.has_learnt(&it.prompt));
        answer(engine, task, (labelled, &mut evaluation.lines), is_new, &mut progress)?;
        Ok(evaluation)
    }

    /// Also answers the rows that are among the examples of `study`, each with a fit that leaves it
    /// out. `task` has no fit. Only the examples that stand in the prompt then remain unscored.
    pub fn cross_validate(
        &mut self,
        engine: &Engine,
        (task, study): (&Request, &Study),
        mut progress: impl FnMut(),
    ) -> Result {
        if self.lines.iter().all(Option::is_some) {
            return Ok(());
        }
        for (fit, part) in study.folds() {
            let prompts = BTreeSet::from_iter(part.iter().map(|example| &example.prompt));
            let (task, is_in_part) =
                (task.clone().with_fit(fit)?, |it: &Example| prompts.contains(&it.prompt));
            answer(engine, &task, (self.labelled, &mut self.lines), is_in_part, &mut progress)?;
        }
        Ok(())
    }

    /// Also answers the scored rows by plain decoding. `task` has no fit.
    pub fn compare_with_plain(
        &mut self,
        engine: &Engine,
        task: &Request,
        mut progress: impl FnMut(),
    ) -> Result {
        let scored = self.labelled.examples().zip(&self.lines).filter(|(_, line)| line.is_some());
        let scored = BTreeSet::from_iter(scored.map(|(example, _)| &example.prompt));
        self.plain = self.lines.iter().map(|_| None).collect();
        // A token is at least a byte, so an answer that is cut here has run away.
        let answers = self.lines.iter().flatten().filter_map(Line::value);
        let values = answers.chain(self.labelled.examples().map(|example| &example.expected));
        let ample = 2 * values.map(|value| value.to_string().len()).max().unwrap_or(0) as u32;
        let max_tokens = task.max_tokens.map_or(ample, |most| most.min(ample));
        let task = task.clone().with_plain(true).with_max_tokens(max_tokens);
        let is_scored = |example: &Example| scored.contains(&example.prompt);
        answer(engine, &task, (self.labelled, &mut self.plain), is_scored, &mut progress)
    }

    /// The outcome of each scored row.
    pub fn trials(&self) -> Vec<Trial> {
        let (cells, vouched) = (&self.labelled.cells, self.labelled.labelled_cells());
        let trial = |(example, line): (&Example, &Option<Line>)| {
            let line = line.as_ref()?;
            Some(Trial::new(
                line.confidence(&vouched),
                agrees(cells, line.value(), &example.expected),
            ))
        };
        self.labelled.examples().zip(&self.lines).filter_map(trial).collect()
    }

    /// The figures. `max_error` is the share of errors that is allowed among rows that nobody checks.
    pub fn scores(&self, max_error: f64) -> Scores {
        let rows = self.labelled.examples().zip(&self.lines).enumerate();
        let outcomes = Vec::from_iter(rows.filter_map(|(row, (example, line))| {
            Some((&example.expected, line.as_ref()?, self.plain.get(row).and_then(Option::as_ref)))
        }));
        let cells = &self.labelled.cells;
        let plain =
            outcomes.iter().map(|&(label, _, plain)| Some(agrees(cells, plain?.value(), label)));
        Scores {
            rows: outcomes.len(),
            skipped: self.lines.len() - outcomes.len(),
            max_error,
            whole: Score::of_rows(&self.trials(), plain.collect(), max_error),
            fields: cells
                .iter()
                .filter_map(|it| Score::of_cell(it, &outcomes, max_error))
                .collect(),
        }
    }
}

/// Cross-validates the examples of `study`, which are those of `labelled`, for a threshold to be found.
///
/// Where all labels are choices, the study has seen enough. Otherwise each example is answered once.
pub fn trials_of(
    engine: &Engine,
    (task, study): (&Request, &Study),
    labelled: &Labelled,
    progress: impl FnMut(),
) -> Result<Vec<Trial>> {
    let foreseen = study.folds().map(|(fit, part)| {
        part.iter().map(|example| study.foresee(&fit, example)).collect::<Option<Vec<_>>>()
    });
    if let Some(parts) = foreseen.collect::<Option<Vec<_>>>() {
        return Ok(parts.concat());
    }
    let lines = labelled.rows.iter().map(|_| None).collect();
    let mut evaluation = Evaluation { labelled, lines, plain: Vec::new() };
    evaluation.cross_validate(engine, (task, study), progress)?;
    Ok(evaluation.trials())
}

/// Fills in the `lines` of the rows that are wanted. A fault of one row is its result, as in a job.
fn answer(
    engine: &Engine,
    task: &Request,
    (labelled, lines): (&Labelled, &mut [Option<Line>]),
    is_wanted: impl Fn(&Example) -> bool,
    progress: &mut impl FnMut(),
) -> Result {
    let task = task.clone().with_confidence(true);
    let rows = labelled.rows.iter().zip(lines).filter(|((_, example), _)| is_wanted(example));
    let (rows, lines): (Vec<_>, Vec<_>) = rows.unzip();
    let replies = engine.create_each(rows.iter().map(|(_, example)| example.request(&task)));
    for ((reply, (record, _)), line) in replies.zip(&rows).zip(lines) {
        *line = Some(match reply {
            Ok(reply) => sources::line_of(record, &reply, labelled.template.names()),
            Err(error) => {
                Line::of_fault(record.id.clone(), &crate::error::of_record(error, &task)?)
            }
        });
        progress();
    }
    Ok(())
}
