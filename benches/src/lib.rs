//! Measures molde on public corpora, beside its peers. This is the only place where they appear.

pub mod cases;
pub mod chart;
mod clients;
pub mod confidence;
pub mod engines;
pub mod faithful;
pub mod generate;
pub mod hostile;
mod llama_server;
pub mod quality;
pub mod replay;
pub mod report;
pub mod walk;
pub mod workload;
