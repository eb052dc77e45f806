//! `Matcher` and `fill_masks`.
//!
//! One step keeps the GIL: it takes microseconds, and getting the GIL back can take milliseconds.

use molde_grammar::TokenId;
use pyo3::prelude::*;

use crate::bitmask::Bitmask;
use crate::error::{bad_value, stuck};
use crate::grammar::Grammar;
use crate::output::Output;
use crate::vocabulary::{Vocabulary, checked_stops};

/// Follows one output through a grammar, token by token.
#[pyclass(module = "molde_grammar")]
pub struct Matcher(Output);

#[pymethods]
impl Matcher {
    #[new]
    #[pyo3(signature = (grammar, vocabulary, *, stop_tokens=None))]
    fn new(
        grammar: &Grammar,
        vocabulary: &Vocabulary,
        stop_tokens: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let stops = stop_tokens.map(|stops| checked_stops(stops, vocabulary.tokens.len()));
        let stops = stops.transpose()?.unwrap_or_else(|| vocabulary.stops.clone());
        Ok(Self(Output::new(&grammar.compiled, &vocabulary.tokens, stops)))
    }

    #[pyo3(signature = (bitmask, row=0))]
    fn fill_mask(&mut self, bitmask: &Bound<'_, PyAny>, row: usize) -> PyResult<()> {
        self.0.fill_mask(Bitmask::of(bitmask)?.row(row)?).map_err(stuck)
    }

    fn accept(&mut self, token: i64) -> PyResult<bool> {
        self.0.accept(id(token)).map_err(stuck)
    }

    fn accept_tokens(&mut self, tokens: Vec<i64>) -> PyResult<bool> {
        let is_all = |count| count == tokens.len();
        self.0.try_out(&ids(&tokens), is_all).map(is_all).map_err(stuck)
    }

    fn validate_tokens(&mut self, tokens: Vec<i64>) -> PyResult<usize> {
        self.0.try_out(&ids(&tokens), |_| false).map_err(stuck)
    }

    fn rollback(&mut self, count: usize) -> PyResult<()> {
        let accepted = self.0.tokens().len();
        let too_many = || bad_value(format!("cannot roll back {count} of {accepted} tokens"));
        self.0.truncate(accepted.checked_sub(count).ok_or_else(too_many)?).map_err(stuck)
    }

    fn seek(&mut self, tokens: Vec<i64>) -> PyResult<usize> {
        self.0.seek(&ids(&tokens)).map_err(stuck)
    }

    fn reset(&mut self) -> PyResult<()> {
        self.0.truncate(0).map_err(stuck)
    }

    fn fork(&self) -> Self {
        Self(self.0.clone())
    }

    fn forced_bytes(&self) -> Vec<u8> {
        self.0.forced_bytes()
    }

    #[getter]
    fn can_stop(&self) -> bool {
        self.0.can_stop()
    }

    #[getter]
    fn has_stopped(&self) -> bool {
        self.0.has_stopped()
    }
}

/// Fills a row of the bitmask for each matcher, with the GIL released.
#[pyfunction]
#[pyo3(signature = (matchers, bitmask, rows=None))]
pub fn fill_masks(
    matchers: Vec<Option<Bound<'_, Matcher>>>,
    bitmask: &Bound<'_, PyAny>,
    rows: Option<Vec<usize>>,
) -> PyResult<()> {
    let rows = rows.unwrap_or_else(|| (0..matchers.len()).collect());
    if rows.len() != matchers.len() {
        return Err(bad_value("give one row for each matcher"));
    }
    let borrowed = matchers.iter().map(|it| it.as_ref().map(Bound::try_borrow_mut).transpose());
    let mut borrowed = borrowed
        .collect::<Result<Vec<_>, _>>()
        .map_err(|_| bad_value("a matcher is given twice, or another thread is using it"))?;
    let outputs = Vec::from_iter(borrowed.iter_mut().map(|it| it.as_mut().map(|it| &mut it.0)));
    let (py, mut bitmask) = (bitmask.py(), Bitmask::of(bitmask)?);
    py.detach(|| {
        for (output, row) in outputs.into_iter().zip(rows) {
            match output {
                Some(output) => output.fill_mask(bitmask.row(row)?).map_err(stuck)?,
                None => bitmask.row(row)?.fill(u32::MAX),
            }
        }
        Ok(())
    })
}

/// Servers pad drafts with -1. That becomes an id which no vocabulary has.
fn id(token: i64) -> TokenId {
    token.try_into().unwrap_or(TokenId::MAX)
}

fn ids(tokens: &[i64]) -> Vec<TokenId> {
    tokens.iter().copied().map(id).collect()
}
