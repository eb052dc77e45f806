//! `Vocabulary`, from bytes or from another library's tokenizer.

use std::sync::Arc;

use molde_grammar::{Token, TokenId};
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::error::bad_value;
use crate::tokenizer::{MOST_TOKENS, token_bytes};

/// A model's tokens, with a cache of masks that all its matchers share.
#[pyclass(module = "molde_grammar", frozen)]
pub struct Vocabulary {
    /// It has no end tokens, since each matcher may have its own.
    pub tokens: molde_grammar::Vocabulary,
    pub stops: Arc<[TokenId]>,
}

#[pymethods]
impl Vocabulary {
    #[new]
    #[pyo3(signature = (tokens, *, stop_tokens, size=None))]
    fn new(
        tokens: Vec<Option<Bound<'_, PyBytes>>>,
        stop_tokens: &Bound<'_, PyAny>,
        size: Option<usize>,
    ) -> PyResult<Self> {
        let texts = tokens.into_iter().map(|token| Some(token?.as_bytes().to_vec()));
        Self::prepare(texts.collect(), stop_tokens, size)
    }

    #[staticmethod]
    #[pyo3(signature = (tokenizer, *, stop_tokens=None, size=None))]
    fn from_huggingface<'py>(
        tokenizer: &Bound<'py, PyAny>,
        stop_tokens: Option<Bound<'py, PyAny>>,
        size: Option<usize>,
    ) -> PyResult<Self> {
        let backend = tokenizer.getattr_opt("backend_tokenizer")?;
        let to_str = backend.as_ref().unwrap_or(tokenizer).getattr_opt("to_str")?;
        let reason = "expected a `tokenizers.Tokenizer`, or a transformers tokenizer backed by one";
        let json: String =
            to_str.ok_or_else(|| PyTypeError::new_err(reason))?.call0()?.extract()?;
        let texts = tokenizer.py().detach(|| token_bytes(&json)).map_err(bad_value)?;
        Self::prepare(texts, &given_or_own(stop_tokens, tokenizer, "eos_token_id"), size)
    }

    #[staticmethod]
    #[pyo3(signature = (encoding, *, stop_tokens=None, size=None))]
    fn from_tiktoken<'py>(
        encoding: &Bound<'py, PyAny>,
        stop_tokens: Option<Bound<'py, PyAny>>,
        size: Option<usize>,
    ) -> PyResult<Self> {
        let count = checked_size(encoding.getattr("n_vocab")?.extract()?)?;
        let text = |id| match encoding.call_method1("decode_single_token_bytes", (id,)) {
            Err(gap) if gap.is_instance_of::<PyKeyError>(encoding.py()) => Ok(None),
            Ok(_) if encoding.call_method1("is_special_token", (id,))?.is_truthy()? => Ok(None),
            bytes => bytes?.extract().map(Some),
        };
        let texts = (0..count).map(text).collect::<PyResult<_>>()?;
        Self::prepare(texts, &given_or_own(stop_tokens, encoding, "eot_token"), size)
    }

    fn __len__(&self) -> usize {
        self.tokens.len()
    }

    #[getter]
    fn mask_words(&self) -> usize {
        self.tokens.len().div_ceil(32)
    }

    #[getter]
    fn stop_tokens(&self) -> Vec<TokenId> {
        self.stops.to_vec()
    }

    fn token_bytes(&self, token: TokenId) -> Option<&[u8]> {
        self.tokens.text(token)
    }
}

impl Vocabulary {
    fn prepare(
        mut texts: Vec<Option<Vec<u8>>>,
        stop_tokens: &Bound<'_, PyAny>,
        size: Option<usize>,
    ) -> PyResult<Self> {
        texts.resize(checked_size(size.unwrap_or(texts.len()))?, None);
        let stops = checked_stops(stop_tokens, texts.len())?;
        let tokens = texts.into_iter().map(|text| text.map_or(Token::Special, Token::Text));
        let tokens = stop_tokens.py().detach(|| molde_grammar::Vocabulary::new(tokens));
        Ok(Self { tokens: tokens.map_err(bad_value)?, stops })
    }
}

/// Takes one id, or any collection of them, as a model's configuration has either.
pub fn checked_stops(given: &Bound<'_, PyAny>, size: usize) -> PyResult<Arc<[TokenId]>> {
    let stops: Vec<i64> = match given.try_iter() {
        Ok(each) => each.map(|stop| stop?.extract()).collect::<PyResult<_>>()?,
        Err(_) => vec![given.extract()?],
    };
    if stops.is_empty() {
        return Err(bad_value("an output needs a token to end with; give `stop_tokens`"));
    }
    let checked = |stop: i64| {
        let id = TokenId::try_from(stop).ok().filter(|&id| (id as usize) < size);
        id.ok_or_else(|| bad_value(format!("the stop token {stop} is not among {size} tokens")))
    };
    stops.into_iter().map(checked).collect()
}

fn checked_size(size: usize) -> PyResult<usize> {
    let checked = Some(size).filter(|size| (1..=MOST_TOKENS).contains(size));
    checked.ok_or_else(|| bad_value(molde_grammar::VocabularyError::Size))
}

fn given_or_own<'py>(
    given: Option<Bound<'py, PyAny>>,
    tokenizer: &Bound<'py, PyAny>,
    attribute: &str,
) -> Bound<'py, PyAny> {
    // tiktoken raises `KeyError` where an encoding has no such token.
    let own = || tokenizer.getattr(attribute).ok().filter(|it| !it.is_none());
    given.or_else(own).unwrap_or_else(|| PyList::empty(tokenizer.py()).into_any())
}
