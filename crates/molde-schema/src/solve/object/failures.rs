//! Keeps the ways for an object to fail a schema few.
//!
//! "This schema fails" means that a required member is missing, or that one of many is unwanted
//! or has a wrong value. Multiplied out, the failures of `n` schemas would make `kⁿ` rules. So
//! where one name decides, the cases are made exclusive: once a tag is right for one schema, all
//! the others have failed. The other flaws together become one duty.

use super::{Clause, Flaw, ObjectSketch, clause};
use crate::formula::{Expr, Formula, Kinds, ObjectAtom, Term};
use crate::solve::Goal;

/// A choice between flaws becomes a duty while there are fewer duties than this. Each duty
/// doubles the variants of the members that it concerns.
const COMFORTABLE_DUTIES: usize = 6;

impl<'a> ObjectSketch<'a> {
    /// [`Sketch::gather`](crate::solve::search::Sketch::gather) for objects.
    pub(super) fn gather_failures(
        &mut self,
        options: &mut Goal,
        formula: &Formula<'a>,
    ) -> Vec<Self> {
        let mut cases = Vec::new();
        for option in options.clone() {
            let split = match flaw(option, formula) {
                Some(Flaw::Named(name, value)) => {
                    self.split_on_tag(name, value, options, formula).map(|case| vec![case])
                }
                Some(Flaw::Selected(unwanted)) => self.split_on_presence(&unwanted, formula),
                None => None,
            };
            if let Some(split) = split {
                options.retain(|other| *other != option);
                cases.extend(split);
            }
        }
        let flaws: Vec<_> = options.iter().filter_map(|&option| flaw(option, formula)).collect();
        if flaws.len() > 1 && self.duties.len() < COMFORTABLE_DUTIES {
            options.retain(|option| flaw(*option, formula).is_none());
            let mut case = self.clone();
            case.duties.push(flaws);
            cases.push(case);
        }
        cases
    }

    /// To fail `{"kind": "cat", …}`, either `kind` is not `"cat"`, or it is and something else is
    /// wrong. This gives the first case, in which `name` has the `wrong` value, and narrows `self`
    /// to the second. It splits only on a name that is required there or constrained here.
    fn split_on_tag(
        &mut self,
        name: &'a str,
        wrong: Term,
        options: &mut Goal,
        formula: &Formula<'a>,
    ) -> Option<Self> {
        let is_missing = |&option: &Term| matches!(failed_atom(option, formula), Some((_, ObjectAtom::Has(has))) if *has == name);
        let missing = options.iter().position(is_missing).map(|index| options.remove(index));
        let is_constrained =
            self.index_of.get(name).is_some_and(|&at| !self.entries[at].terms.is_empty());
        (missing.is_some() || is_constrained).then(|| {
            let mut case = self.clone();
            case.constrain(name, wrong);
            self.constrain(name, !wrong);
            // An object without the key fails a schema that requires it, and so is of the first case.
            if missing.is_some() {
                self.require(name);
            } else {
                case.require(name);
            }
            case
        })
    }

    /// Where both schemas are closed, an `unwanted` member is one of the names that only this one
    /// has. There is a case for each, if there is just one or the duties are many already.
    fn split_on_presence(&mut self, unwanted: &Clause, formula: &Formula) -> Option<Vec<Self>> {
        let is_all = |term: Term| formula.truth(term).always == Kinds::ALL;
        let closing = self.clauses.iter().find(|clause| clause.closes(formula))?;
        let allowed = closing.keys.except.iter().copied();
        let own: Vec<_> =
            allowed.filter(|n| unwanted.keys.except.binary_search(n).is_err()).collect();
        let is_worthwhile = own.len() <= 1 || self.duties.len() >= COMFORTABLE_DUTIES;
        let case = |name| {
            let mut case = self.clone();
            case.require(name);
            self.constrain(name, Term::FALSE);
            case
        };
        (is_worthwhile && is_all(unwanted.keys.matching) && is_all(unwanted.value))
            .then(|| own.into_iter().map(case).collect())
    }
}

fn failed_atom<'f, 'a>(
    option: Term,
    formula: &'f Formula<'a>,
) -> Option<(Term, &'f ObjectAtom<'a>)> {
    match formula.resolve(option) {
        (term, Expr::Object(atom)) if term.is_negated() => Some((term, atom)),
        _ => None,
    }
}

fn flaw<'a>(option: Term, formula: &Formula<'a>) -> Option<Flaw<'a>> {
    match failed_atom(option, formula)? {
        (term, ObjectAtom::Member { name, value }) => Some(Flaw::Named(name, term.part(*value))),
        (term, ObjectAtom::Members { keys, value }) => {
            Some(Flaw::Selected(clause(term, keys, *value)))
        }
        _ => None,
    }
}
