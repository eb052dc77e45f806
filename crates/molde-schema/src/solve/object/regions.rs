//! Cuts the keys that an object's schema does not name into regions that it treats alike.

use super::{Clause, Flaw, ObjectSketch};
use crate::error::Fault;
use crate::formula::Term;
use crate::shape::{Language, Literals, PLENTY, Region};
use crate::solve::quotes;
use crate::solve::string::StringSketch;
use crate::solve::{Goal, Solver};

/// Tests that overlap make twice as many cells each. This many cells more than tests are too many.
const MOST_OVERLAPS: usize = 32;

/// The regions of one object, and the keys that turned out to be listed one by one.
pub(super) struct Partition {
    regions: Vec<Region>,
    listed: Vec<Literals>,
}

impl Solver<'_, '_> {
    pub(super) fn partition(&mut self, sketch: &ObjectSketch) -> Result<Partition, Fault> {
        let mut partition = Partition { regions: Vec::new(), listed: Vec::new() };
        for cell in self.cells(sketch)? {
            let selects = |clause: &&Clause| {
                clause.keys.matching == Term::TRUE || cell.contains(&clause.keys.matching)
            };
            let goal: Goal = sketch.clauses.iter().filter(selects).map(|c| c.value).collect();
            let is_asked_for = !goal.is_empty();
            let duties = sketch.duties.iter().enumerate().map(|(duty, flaws)| {
                let ways = flaws.iter().filter_map(selected).filter(selects).map(|c| c.value);
                (1 << duty, ways.collect())
            });
            let variants = self.variants(goal, duties)?;
            if variants.is_empty() {
                continue;
            }
            let (literals, keys) = self.strings(&cell, false)?;
            if keys.iter().any(Language::is_quoted) {
                return Err(quotes::on_key());
            }
            partition.listed.push(literals);
            partition.listed.extend(keys.iter().map(|language| language.exceptions().clone()));
            if !keys.is_empty() {
                partition.regions.push(Region { keys, variants, is_asked_for, capacity: PLENTY });
            }
        }
        Ok(partition)
    }

    /// Every way for a key to pass or fail each of the sketch's tests. Where those are too many, as
    /// with eight unanchored patterns, the keys that pass the most tests at once are given up.
    fn cells(&mut self, sketch: &ObjectSketch) -> Result<Vec<Goal>, Fault> {
        let clauses =
            sketch.clauses.iter().chain(sketch.duties.iter().flatten().filter_map(selected));
        let (mut cells, mut tests, mut is_crowded) = (vec![Goal::new()], Goal::new(), false);
        for test in clauses.map(|clause| clause.keys.matching).filter(|&test| test != Term::TRUE) {
            for cell in std::mem::take(&mut cells) {
                for side in [test, !test].into_iter().filter(|&side| !cell.contains(&!side)) {
                    let mut finer = cell.clone();
                    finer.extend((!cell.contains(&side)).then_some(side));
                    if self.may_have::<StringSketch>(&finer)? {
                        cells.push(finer);
                    }
                }
            }
            tests.push(test);
            is_crowded |= cells.len() > tests.len() + MOST_OVERLAPS;
            if is_crowded {
                self.budget.spend(cells.len() * tests.len())?;
                let passed = |cell: &Goal| cell.iter().filter(|side| tests.contains(side)).count();
                cells.sort_by_cached_key(passed);
                cells.truncate(tests.len() + 1);
            }
            self.check_alternatives(cells.len())?;
        }
        Ok(cells)
    }
}

fn selected<'f, 'a>(flaw: &'f Flaw<'a>) -> Option<&'f Clause<'a>> {
    match flaw {
        Flaw::Selected(clause) => Some(clause),
        Flaw::Named(..) => None,
    }
}

impl Partition {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.listed.iter().flat_map(Literals::iter)
    }

    /// The regions, less the keys in `names`. Their capacities are worked out if they matter.
    pub(super) fn regions(&self, names: &Literals, is_counted: bool) -> Vec<Region> {
        let unnamed = |language: &Language| match language.count() {
            PLENTY => PLENTY,
            count => {
                count.saturating_sub(names.iter().filter(|n| language.contains(n)).count() as u32)
            }
        };
        let mut regions = self.regions.clone();
        for region in regions.iter_mut().filter(|_| is_counted) {
            region.capacity = region.keys.iter().map(unnamed).max().unwrap_or(0);
        }
        regions
    }
}
