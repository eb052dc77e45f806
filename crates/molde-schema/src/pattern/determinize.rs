//! The subset construction, extended to lookarounds.
//!
//! A thread that passes a lookahead takes on a *debt*: the rest of the string must (or must not)
//! be accepted by the lookahead's own table. Debts advance with the thread, and it matches only
//! if all of them hold at the end.
//!
//! A lookbehind runs beside the pattern, with a new thread at every position. It holds where one of
//! those has just matched. In `^[a-z-]+(?<!-)$`, one has after `web-`, and none after `web-a`.

use regex_automata::nfa::thompson::State;
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::nfa::{Around, Program};
use super::node::Direction;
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

impl Thread {
    fn first(program: &Program) -> Self {
        Self { at: program.nfa.start_anchored(), debts: SmallVec::new() }
    }

    fn owing(mut self, debts: impl IntoIterator<Item = Debt>) -> Self {
        self.debts.extend(debts);
        self.debts.sort_unstable();
        self.debts.dedup();
        self
    }

    fn has_matched(&self, program: &Program) -> bool {
        matches!(program.nfa.state(self.at), State::Match { .. })
    }
}

/// Where a program stands at one position.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Scan {
    threads: Vec<Thread>,
    /// One for each lookaround, if the program looks behind. That of a lookahead has no threads,
    /// and serves the lookbehinds inside it.
    arounds: Vec<Scan>,
}

impl Scan {
    fn at_start(program: &Program, is_running: bool) -> Self {
        let arounds = program.arounds.iter().filter(|_| program.looks_behind);
        let arounds = arounds.map(|it| Self::at_start(&it.program, it.runs_beside())).collect();
        Self { threads: Vec::from_iter(is_running.then(|| Thread::first(program))), arounds }
    }

    fn size(&self) -> usize {
        self.threads.len() + self.arounds.iter().map(|it| 1 + it.size()).sum::<usize>()
    }
}

impl Around {
    fn runs_beside(&self) -> bool {
        self.direction == Direction::Behind
    }
}

/// The table of the strings in which `program` matches anywhere.
pub(super) fn search(
    program: &Program,
    is_word: &[bool],
    budget: &mut Budget,
) -> Result<Table, Fault> {
    let mut builder =
        Builder { is_word, budget, tables: Vec::new(), table_of: FxHashMap::default() };
    let restarts = !program.nfa.is_always_start_anchored();
    builder.build(program, (Side::Edge, Scan::at_start(program, true)), restarts)
}

struct Builder<'a> {
    is_word: &'a [bool],
    budget: &'a mut Budget,
    /// Each lookahead's table, for each past that can precede it.
    tables: Vec<Table>,
    table_of: FxHashMap<(*const Program, Side, Scan), u32>,
}

impl Builder<'_> {
    fn build(
        &mut self,
        program: &Program,
        start: (Side, Scan),
        restarts: bool,
    ) -> Result<Table, Fault> {
        let classes = self.is_word.len();
        let next = [NOTHING, EVERYTHING].map(|state| vec![state; classes]).concat();
        let mut table = Table { classes, start: 2, next, accepting: vec![false, true] };

        let (mut subsets, mut numbers) = (vec![start], FxHashMap::default());
        while let Some((before, scan)) = subsets.get_mut(table.accepting.len() - 2) {
            let (before, scan) = (*before, std::mem::take(scan));
            let at_end = self.closure(program, &scan, (before, Side::Edge))?.threads;
            table
                .accepting
                .push(at_end.iter().any(|it| it.has_matched(program) && self.is_paid(it)));

            let before_other = self.closure(program, &scan, (before, Side::Other))?;
            let before_word = if self.is_word.contains(&true) {
                self.closure(program, &scan, (before, Side::Word))?
            } else {
                Scan::default()
            };
            for (&is_word, class) in self.is_word.iter().zip(0..=u8::MAX) {
                let (side, ready) =
                    if is_word { (Side::Word, &before_word) } else { (Side::Other, &before_other) };
                self.budget.spend(1 + ready.size())?;
                let moved = self.advance(program, ready, class, restarts);
                table.next.push(if moved.threads.is_empty() {
                    NOTHING
                } else if moved.threads.iter().any(|t| t.debts.is_empty() && t.has_matched(program))
                {
                    EVERYTHING
                } else {
                    self.budget.spend(4 * moved.size())?;
                    *numbers.entry((side, moved)).or_insert_with_key(|subset| {
                        subsets.push(subset.clone());
                        subsets.len() as u32 + 1
                    })
                });
            }
        }
        Ok(table)
    }

    /// The threads that consume a character or have matched, reached from those of `scan` for free.
    fn closure(
        &mut self,
        program: &Program,
        scan: &Scan,
        sides @ (before, after): (Side, Side),
    ) -> Result<Scan, Fault> {
        // A match of a lookbehind counts at this position alone, so it is taken out of the scan.
        let (mut ready, mut matches) = (Scan::default(), Vec::new());
        for (Around { program, .. }, scan) in program.arounds.iter().zip(&scan.arounds) {
            let mut inner = self.closure(program, scan, sides)?;
            matches
                .push(Vec::from_iter(inner.threads.extract_if(.., |it| it.has_matched(program))));
            ready.arounds.push(inner);
        }
        let (mut stack, mut seen) = (scan.threads.clone(), FxHashSet::default());
        while let Some(thread) = stack.pop() {
            self.budget.spend(2 + thread.debts.len())?;
            if !seen.insert(thread.clone()) {
                continue;
            }
            let to = |at: &StateID| Thread { at: *at, debts: thread.debts.clone() };
            match program.nfa.state(thread.at) {
                State::Union { alternates } => stack.extend(alternates.iter().map(to)),
                State::BinaryUnion { alt1, alt2 } => stack.extend([to(alt1), to(alt2)]),
                State::Look { look, next } => {
                    stack.extend(holds(*look, before, after).then(|| to(next)));
                }
                State::Capture { next, group_index, .. } => {
                    let Some(index) = group_index.as_usize().checked_sub(1) else {
                        stack.push(to(next));
                        continue;
                    };
                    let around = &program.arounds[index];
                    if around.runs_beside() {
                        stack.extend(self.past_lookbehind(to(next), around, &matches[index])?);
                    } else {
                        let past = scan.arounds.get(index).cloned().unwrap_or_default();
                        stack.push(to(next).owing([self.debt(around, before, past)?]));
                    }
                }
                State::Fail => {}
                _ => ready.threads.push(thread),
            }
        }
        Ok(ready)
    }

    /// What becomes of `thread` at a lookbehind that has these `matches`. Each of them counts only
    /// if its own debts are paid, so a negation needs one debt of each to fail.
    fn past_lookbehind(
        &mut self,
        thread: Thread,
        around: &Around,
        matches: &[Thread],
    ) -> Result<Vec<Thread>, Fault> {
        self.budget.spend(matches.len())?;
        if !around.negated {
            return Ok(matches.iter().map(|it| thread.clone().owing(it.debts.clone())).collect());
        }
        matches.iter().try_fold(vec![thread], |threads, matched| {
            self.budget.spend(8 * threads.len() * matched.debts.len())?;
            let failures = matched.debts.iter().map(|&it| Debt { negated: !it.negated, ..it });
            let with = |debt| threads.iter().map(move |thread| thread.clone().owing([debt]));
            Ok(failures.flat_map(with).collect())
        })
    }

    fn debt(&mut self, ahead: &Around, before: Side, past: Scan) -> Result<Debt, Fault> {
        let key = (std::ptr::from_ref(&ahead.program), before, past);
        let table = match self.table_of.get(&key) {
            Some(&table) => table,
            None => {
                let scan = Scan { threads: vec![Thread::first(&ahead.program)], ..key.2.clone() };
                let table = self.build(&ahead.program, (before, scan), false)?;
                self.tables.push(table);
                *self.table_of.entry(key).or_insert(self.tables.len() as u32 - 1)
            }
        };
        Ok(Debt { table, state: self.tables[table as usize].start, negated: ahead.negated })
    }

    /// The scan after a character of `class`, given its [closure](Self::closure).
    fn advance(&self, program: &Program, ready: &Scan, class: u8, restarts: bool) -> Scan {
        let stepped = ready.threads.iter().filter_map(|thread| self.step(program, thread, class));
        let mut threads = Vec::from_iter(stepped.chain(restarts.then(|| Thread::first(program))));
        threads.sort_unstable();
        threads.dedup();
        let arounds = program.arounds.iter().zip(&ready.arounds);
        let arounds =
            arounds.map(|(it, ready)| self.advance(&it.program, ready, class, it.runs_beside()));
        Scan { threads, arounds: arounds.collect() }
    }

    fn step(&self, program: &Program, thread: &Thread, class: u8) -> Option<Thread> {
        let at = match program.nfa.state(thread.at) {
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

    /// Whether the debts hold if the string ends here.
    fn is_paid(&self, thread: &Thread) -> bool {
        thread.debts.iter().all(|debt| {
            self.tables[debt.table as usize].accepting[debt.state as usize] != debt.negated
        })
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
