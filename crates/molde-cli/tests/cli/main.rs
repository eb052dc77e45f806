//! Runs the real `molde` binary, with the real smollm2-135m where a model is needed. What it prints
//! is judged by the `jsonschema` crate, which shares no code with molde.

mod batch;
mod check;
mod constraints;
mod generate;
mod learning;
mod machine;
mod models;
mod prompts;
mod references;
mod run;
mod sample;
mod support;
