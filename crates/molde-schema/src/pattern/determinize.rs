//! The subset construction, extended to lookaheads.
//!
//! A thread that passes a lookahead takes on a *debt*: the rest of the string must (or must not)
//! be accepted by the lookahead's own table. Debts advance with the thread, and it matches only
//! if all of them hold at the end.

use regex_automata::nfa::thompson::State;
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::nfa::Program;
use crate::budget::Budget;
use crate::dfa::Table;
use crate::error::Fault;

/// The first two states of every table: no continuation is accepted, or every one is.
const NOTHING: u32 = 0;
const EVERYTHING: u32 = 1;

/// What stands on one side of a position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Edge,
    Word,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Debt {
    table: u32,
    state: u32,
    negated: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Thread {
    at: StateID,
    debts: SmallVec<[Debt; 1]>,
}

/// The table of the strings in which `program` matches anywhere.
pub(super) fn search(
    program: &Program,
    is_word: &[bool],
    budget: &mut Budget,
) -> Result<Table, Fault> {
    Builder::new(program, is_word, budget).build(Side::Edge, true)
}

struct Builder<'a> {
    program: &'a Program,
    is_word: &'a [bool],
    budget: &'a mut Budget,
    /// Each lookahead's table, for each side that can precede it.
    tables: Vec<Table>,
    table_of: FxHashMap<(usize, Side), u32>,
}

impl<'a> Builder<'a> {
    fn new(program: &'a Program, is_word: &'a [bool], budget: &'a mut Budget) -> Self {
        Self { program, is_word, budget, tables: Vec::new(), table_of: FxHashMap::default() }
    }

    fn build(mut self, before: Side, is_search: bool) -> Result<Table, Fault> {
        let classes = self.is_word.len();
        let next = [NOTHING, EVERYTHING].map(|state| vec![state; classes]).concat();
        let mut table = Table { classes, start: 2, next, accepting: vec![false, true] };

        let first = Thread { at: self.program.nfa.start_anchored(), debts: SmallVec::new() };
        let restarts = is_search && !self.program.nfa.is_always_start_anchored();
        let mut subsets = vec![(before, vec![first.clone()])];
        let mut numbers = FxHashMap::default();
        let mut moved = Vec::new();
        while let Some((before, threads)) = subsets.get_mut(table.accepting.len() - 2) {
            let (before, threads) = (*before, std::mem::take(threads));
            let at_end = self.closure(&threads, before, Side::Edge)?;
            table.accepting.push(at_end.iter().any(|thread| self.matches_at_end(thread)));

            let before_other = self.closure(&threads, before, Side::Other)?;
            let before_word = if self.is_word.contains(&true) {
                self.closure(&threads, before, Side::Word)?
            } else {
                Vec::new()
            };
            for (&is_word, class) in self.is_word.iter().zip(0..=u8::MAX) {
                let (side, ready) =
                    if is_word { (Side::Word, &before_word) } else { (Side::Other, &before_other) };
                self.budget.spend(1 + ready.len())?;
                moved.clear();
                moved.extend(ready.iter().filter_map(|thread| self.step(thread, class)));
                moved.extend(restarts.then(|| first.clone()));
                moved.sort_unstable();
                moved.dedup();
                table.next.push(if moved.is_empty() {
                    NOTHING
                } else if moved.iter().any(|t| t.debts.is_empty() && self.has_matched(t)) {
                    EVERYTHING
                } else {
                    self.budget.spend(4 * moved.len())?;
                    *numbers.entry((side, moved.clone())).or_insert_with(|| {
                        subsets.push((side, moved.clone()));
                        subsets.len() as u32 + 1
                    })
                });
            }
        }
        Ok(table)
    }

    /// The threads that consume a character or have matched, reached from `threads` for free.
    fn closure(
        &mut self,
        threads: &[Thread],
        before: Side,
        after: Side,
    ) -> Result<Vec<Thread>, Fault> {
        let mut stack = threads.to_vec();
        let (mut seen, mut ready) = (FxHashSet::default(), Vec::new());
        while let Some(thread) = stack.pop() {
            self.budget.spend(2 + thread.debts.len())?;
            if !seen.insert(thread.clone()) {
                continue;
            }
            let to = |at: &StateID| Thread { at: *at, debts: thread.debts.clone() };
            match self.program.nfa.state(thread.at) {
                State::Union { alternates } => stack.extend(alternates.iter().map(to)),
                State::BinaryUnion { alt1, alt2 } => stack.extend([to(alt1), to(alt2)]),
                State::Look { look, next } => {
                    stack.extend(holds(*look, before, after).then(|| to(next)));
                }
                State::Capture { next, group_index, .. } => {
                    let mut thread = to(next);
                    if let Some(ahead) = group_index.as_usize().checked_sub(1) {
                        let debt = self.debt(ahead, before)?;
                        if let Err(place) = thread.debts.binary_search(&debt) {
                            thread.debts.insert(place, debt);
                        }
                    }
                    stack.push(thread);
                }
                State::Fail => {}
                _ => ready.push(thread),
            }
        }
        Ok(ready)
    }

    fn debt(&mut self, index: usize, before: Side) -> Result<Debt, Fault> {
        let ahead = &self.program.aheads[index];
        if !self.table_of.contains_key(&(index, before)) {
            let builder = Builder::new(&ahead.program, self.is_word, self.budget);
            self.tables.push(builder.build(before, false)?);
            self.table_of.insert((index, before), self.tables.len() as u32 - 1);
        }
        let table = self.table_of[&(index, before)];
        Ok(Debt { table, state: self.tables[table as usize].start, negated: ahead.negated })
    }

    fn step(&self, thread: &Thread, class: u8) -> Option<Thread> {
        let at = match self.program.nfa.state(thread.at) {
            State::ByteRange { trans } => trans.matches_byte(class).then_some(trans.next)?,
            State::Sparse(transitions) => transitions.matches_byte(class)?,
            State::Dense(transitions) => transitions.matches_byte(class)?,
            // Whatever follows a match leaves it a match.
            _ => thread.at,
        };
        let mut debts = SmallVec::new();
        for debt in &thread.debts {
            match self.tables[debt.table as usize].row(debt.state)[usize::from(class)] {
                state @ (NOTHING | EVERYTHING) if (state == NOTHING) == debt.negated => {}
                NOTHING | EVERYTHING => return None,
                state => debts.push(Debt { state, ..*debt }),
            }
        }
        debts.sort_unstable();
        debts.dedup();
        Some(Thread { at, debts })
    }

    fn has_matched(&self, thread: &Thread) -> bool {
        matches!(self.program.nfa.state(thread.at), State::Match { .. })
    }

    fn matches_at_end(&self, thread: &Thread) -> bool {
        let is_paid = |debt: &Debt| {
            self.tables[debt.table as usize].accepting[debt.state as usize] != debt.negated
        };
        self.has_matched(thread) && thread.debts.iter().all(is_paid)
    }
}

fn holds(look: Look, before: Side, after: Side) -> bool {
    let is_boundary = (before == Side::Word) != (after == Side::Word);
    match look {
        Look::Start => before == Side::Edge,
        Look::End => after == Side::Edge,
        Look::WordAscii => is_boundary,
        _ => !is_boundary,
    }
}
