//! Conjunctions of atoms about a string.

use std::rc::Rc;
use std::sync::Arc;

use super::search::{Connective, Sketch, connective};
use super::{Solver, quotes};
use crate::Spelling;
use crate::dfa::Dfa;
use crate::error::Fault;
use crate::formula::{Automaton, Expr, Formatted, Kinds, StringAtom, Term};
use crate::shape::{Language, Literals, UNBOUNDED};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct StringSketch<'a> {
    among: Option<Rc<[&'a str]>>,
    /// Sorted lists of strings that are left out.
    except: Vec<Rc<[&'a str]>>,
    min: u32,
    max: u32,
    /// Automata that must accept (true) or reject (false).
    automata: Vec<(Automaton, bool)>,
    /// Formats that must hold. Their inner languages are among the automata.
    formats: Vec<Formatted>,
    is_quoted: bool,
}

impl Default for StringSketch<'_> {
    fn default() -> Self {
        let (except, automata, formats) = Default::default();
        Self { among: None, except, min: 0, max: UNBOUNDED, automata, formats, is_quoted: false }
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
            (StringAtom::Matches(automaton), wanted) => self.run(automaton.clone(), wanted),
            (StringAtom::Formatted(format), true) if self.formats.contains(format) => {}
            (StringAtom::Formatted(format), true) => {
                self.run(Automaton(format.0.inner.clone()), true);
                self.formats.push(format.clone());
            }
            // Only a proof asks for what may fail a format. A text that passes the automaton still
            // may, by its domain.
            (StringAtom::Formatted(Formatted(format)), false) => {
                if format.domain.is_none() || self.formats.iter().any(|it| it.0.name == format.name)
                {
                    self.run(Automaton(format.inner.clone()), false);
                }
            }
            (StringAtom::Among(literals), true) => {
                let common = |known: &Rc<[&'a str]>| {
                    let (few, many) = if known.len() < literals.len() {
                        (known, literals)
                    } else {
                        (literals, known)
                    };
                    few.iter()
                        .copied()
                        .filter(|literal| many.binary_search(literal).is_ok())
                        .collect()
                };
                self.among = Some(self.among.as_ref().map_or_else(|| literals.clone(), common));
            }
            (StringAtom::Among(literals), false) => self.except.push(literals.clone()),
            (StringAtom::Quoted, wanted) => self.is_quoted |= wanted,
        }
        Ok(self.min <= self.max && self.among.as_ref().is_none_or(|literals| !literals.is_empty()))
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
    fn run(&mut self, automaton: Automaton, wanted: bool) {
        let test = (automaton, wanted);
        if !self.automata.contains(&test) {
            self.automata.push(test);
        }
    }

    fn listed(&self) -> impl Iterator<Item = &'a str> {
        self.among.iter().flat_map(|literals| literals.iter().copied()).filter(|literal| {
            (self.min..=self.max).contains(&(literal.chars().count() as u32))
                && self.except.iter().all(|literals| literals.binary_search(literal).is_err())
                && self.automata.iter().all(|(dfa, wanted)| dfa.0.accepts(literal) == *wanted)
                && self.formats.iter().all(|format| format.0.accepts(literal))
        })
    }

    fn language(&self, solver: &mut Solver<'_, 'a>) -> Result<Option<Language>, Fault> {
        let mut dfa = Dfa::universal();
        for (Automaton(other), wanted) in &self.automata {
            dfa = solver.product(&dfa, other, *wanted)?;
        }
        let except =
            literals(self.except.iter().flat_map(|literals| literals.iter().copied()).collect());
        solver.budget.spend(except.indices().len())?;
        let domain = self.formats.iter().find_map(|format| format.0.domain);
        let language = Language::new(dfa, (self.min, self.max), except, domain, solver.budget)?;
        Ok(language.map(|language| language.quoted_if(self.is_quoted)))
    }

    /// The language in its formats' plain spelling, unless that leaves no string.
    fn plain_language(&self, solver: &mut Solver<'_, 'a>) -> Result<Option<Language>, Fault> {
        let mut plain = self.clone();
        for Formatted(format) in &self.formats {
            let Some(narrower) = format.plain.clone() else { continue };
            let inner = (Automaton(format.inner.clone()), true);
            plain.automata.retain(|test| *test != inner);
            plain.run(Automaton(narrower), true);
        }
        plain.language(solver)?.map_or_else(|| self.language(solver), |it| Ok(Some(it)))
    }
}

impl<'a> Solver<'_, 'a> {
    /// The strings that satisfy `goal`: those that are listed, and those that are described.
    pub(super) fn strings(
        &mut self,
        goal: &[Term],
        quotes_free_strings: bool,
    ) -> Result<(Literals, Vec<Language>), Fault> {
        let (mut listed, mut languages) = (Vec::new(), Vec::new());
        let is_plain = self.style.spelling == Spelling::Plain;
        for mut sketch in self.sketches::<StringSketch>(goal)? {
            let is_free = sketch.among.is_none() && sketch.automata.iter().all(|test| !test.1);
            sketch.is_quoted |= quotes_free_strings && is_free;
            match &sketch.among {
                Some(_) if sketch.is_quoted => return Err(quotes::on_listed_string()),
                Some(among) => {
                    self.budget.spend(among.len() * (1 + sketch.except.len() / 4))?;
                    listed.extend(sketch.listed());
                }
                None if is_plain && !sketch.formats.is_empty() => {
                    languages.extend(sketch.plain_language(self)?);
                }
                None => languages.extend(sketch.language(self)?),
            }
        }
        self.budget.spend(listed.len() * languages.len())?;
        listed
            .retain(|literal| !languages.iter().any(|it| !it.is_quoted() && it.contains(literal)));
        Ok((literals(listed), languages))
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
            Expr::String(StringAtom::Formatted(Formatted(format))) => format.accepts(text),
            Expr::String(StringAtom::Quoted) => return Err(quotes::on_key()),
            Expr::Waived(_) => return Ok(true),
            Expr::String(StringAtom::Among(literals)) => literals.binary_search(&text).is_ok(),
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

fn literals(mut list: Vec<&str>) -> Literals {
    list.sort_unstable();
    list.dedup();
    Literals::new(list.iter().copied())
}
