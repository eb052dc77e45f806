//! Measures molde on public corpora, beside its peers. This is the only place where they appear.

pub mod cases;
pub mod engines;
pub mod replay;
pub mod report;
pub mod walk;
