//! Measures molde on public corpora, beside its peers. This is the only place where they appear.

pub mod answer;
pub mod cases;
pub mod chart;
mod clients;
pub mod confidence;
pub mod engines;
pub mod faithful;
pub mod generate;
pub mod hostile;
mod llama_server;
pub mod passes;
pub mod quality;
pub mod replay;
pub mod report;
mod score;
mod task;
pub mod walk;
pub mod workload;
