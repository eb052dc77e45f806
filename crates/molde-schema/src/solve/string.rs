//! Conjunctions of atoms about a string.

use std::rc::Rc;
use std::sync::Arc;

use super::Solver;
use super::search::{Connective, Sketch, connective};
use crate::dfa::Dfa;
use crate::error::Fault;
use crate::formula::{Automaton, Expr, Kinds, StringAtom, Term};
use crate::shape::{Language, UNBOUNDED, Words};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct StringSketch<'a> {
    among: Option<Rc<[&'a str]>>,
    /// Sorted lists of strings that are left out.
    except: Vec<Rc<[&'a str]>>,
    min: u32,
    max: u32,
    /// Automata that must accept (true) or reject (false).
    automata: Vec<(Automaton, bool)>,
}

impl Default for StringSketch<'_> {
    fn default() -> Self {
        Self { among: None, except: Vec::new(), min: 0, max: UNBOUNDED, automata: Vec::new() }
    }
}

impl<'a> Sketch<'a> for StringSketch<'a> {
    const KIND: Kinds = Kinds::STRING;

    fn assume(&mut self, term: Term, atom: &Expr<'a>) -> Result<bool, Fault> {
        let Expr::String(atom) = atom else { return Ok(true) };
        match (atom, !term.is_negated()) {
            (StringAtom::MinLength(min), true) => self.min = self.min.max(*min),
            (StringAtom::MinLength(min), false) => self.max = self.max.min(min - 1),
            (StringAtom::MaxLength(max), true) => self.max = self.max.min(*max),
            (StringAtom::MaxLength(max), false) => self.min = self.min.max(max + 1),
            (StringAtom::Matches(automaton), wanted) => {
                if !self.automata.contains(&(automaton.clone(), wanted)) {
                    self.automata.push((automaton.clone(), wanted));
                }
            }
            (StringAtom::Among(words), true) => {
                let common = |known: &Rc<[&'a str]>| {
                    let (few, many) =
                        if known.len() < words.len() { (known, words) } else { (words, known) };
                    few.iter().copied().filter(|word| many.binary_search(word).is_ok()).collect()
                };
                self.among = Some(self.among.as_ref().map_or_else(|| words.clone(), common));
            }
            (StringAtom::Among(words), false) => self.except.push(words.clone()),
        }
        Ok(self.min <= self.max && self.among.as_ref().is_none_or(|words| !words.is_empty()))
    }

    fn is_viable(&mut self, solver: &mut Solver<'_, 'a>) -> Result<bool, Fault> {
        Ok(match self.among {
            Some(_) => self.listed().next().is_some(),
            None => self.automata.is_empty() || self.language(solver)?.is_some(),
        })
    }

    fn weight(&self) -> usize {
        self.except.len() / 4 + self.automata.len() + self.among.as_ref().map_or(0, |a| a.len() / 4)
    }
}

impl<'a> StringSketch<'a> {
    fn listed(&self) -> impl Iterator<Item = &'a str> {
        self.among.iter().flat_map(|words| words.iter().copied()).filter(|word| {
            (self.min..=self.max).contains(&(word.chars().count() as u32))
                && self.except.iter().all(|words| words.binary_search(word).is_err())
                && self.automata.iter().all(|(dfa, wanted)| dfa.0.accepts(word) == *wanted)
        })
    }

    fn language(&self, solver: &mut Solver<'_, 'a>) -> Result<Option<Language>, Fault> {
        let mut dfa = Dfa::universal();
        for (Automaton(other), wanted) in &self.automata {
            dfa = solver.product(&dfa, other, *wanted)?;
        }
        let except = words(self.except.iter().flat_map(|words| words.iter().copied()).collect());
        solver.budget.spend(except.indices().len())?;
        Language::new(dfa, (self.min, self.max), except, solver.budget)
    }
}

impl<'a> Solver<'_, 'a> {
    /// The strings that satisfy `goal`: those that are listed, and those that are described.
    pub(super) fn strings(&mut self, goal: &[Term]) -> Result<(Words, Vec<Language>), Fault> {
        let (mut listed, mut languages) = (Vec::new(), Vec::new());
        for sketch in self.sketches::<StringSketch>(goal)? {
            match &sketch.among {
                Some(among) => {
                    self.budget.spend(among.len() * (1 + sketch.except.len() / 4))?;
                    listed.extend(sketch.listed());
                }
                None => languages.extend(sketch.language(self)?),
            }
        }
        self.budget.spend(listed.len() * languages.len())?;
        listed.retain(|word| !languages.iter().any(|language| language.contains(word)));
        Ok((words(listed), languages))
    }

    /// Whether `text` satisfies `term`.
    pub(super) fn holds_for(&mut self, term: Term, text: &str) -> Result<bool, Fault> {
        let formula = self.formula;
        let (term, expr) = formula.resolve(term);
        let truth = formula.truth(term);
        if (truth.always | truth.never).has(Kinds::STRING) {
            return Ok(truth.always.has(Kinds::STRING));
        }
        self.budget.spend(1 + text.len() / 16)?;
        if let Some((connective, parts)) = connective(term, expr) {
            let decisive = matches!(connective, Connective::Or);
            for &part in parts {
                if self.holds_for(term.part(part), text)? == decisive {
                    return Ok(decisive);
                }
            }
            return Ok(!decisive);
        }
        let length = || text.chars().count() as u32;
        let holds = match expr {
            Expr::String(StringAtom::MinLength(min)) => length() >= *min,
            Expr::String(StringAtom::MaxLength(max)) => length() <= *max,
            Expr::String(StringAtom::Matches(Automaton(dfa))) => dfa.accepts(text),
            Expr::String(StringAtom::Among(words)) => words.binary_search(&text).is_ok(),
            _ => true,
        };
        Ok(holds != term.is_negated())
    }

    fn product(&mut self, dfa: &Dfa, other: &Arc<Dfa>, wanted: bool) -> Result<Arc<Dfa>, Fault> {
        if dfa.is_universal() && wanted {
            return Ok(other.clone());
        }
        let key = (dfa.fingerprint(), other.fingerprint(), wanted);
        if !self.products.contains_key(&key) {
            self.products.insert(key, Arc::new(dfa.filter(other, wanted, self.budget)?));
        }
        Ok(self.products[&key].clone())
    }
}

fn words(mut list: Vec<&str>) -> Words {
    list.sort_unstable();
    list.dedup();
    Words::new(list.iter().copied())
}
