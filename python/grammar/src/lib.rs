//! `molde_grammar._native`: molde's masks for Python. `molde_grammar/_native.pyi` documents it.

mod bitmask;
mod error;
mod grammar;
mod matcher;
mod output;
mod tokenizer;
mod vocabulary;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::error::{MatchError, SchemaError};
    #[pymodule_export]
    use crate::grammar::Grammar;
    #[pymodule_export]
    use crate::matcher::{Matcher, fill_masks};
    #[pymodule_export]
    use crate::vocabulary::Vocabulary;
}
