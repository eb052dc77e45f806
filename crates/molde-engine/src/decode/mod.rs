//! From a prepared request to its events.
//!
//! The `scheduler` gives each request's `generation` some `slots`, and plans a `batch` for each pass.
//! A `sequence` turns the logits into tokens, and the `reporter` turns the tokens into events.
//! Between the logits and the sequence stands `choose`, which looks ahead by an `inquiry`.

mod batch;
mod blocks;
mod budget;
mod choose;
mod draft;
mod finish;
mod forcing;
mod generation;
mod healing;
mod inquiry;
mod odds;
mod output;
mod repetition;
mod reporter;
mod reuse;
mod running;
mod scheduler;
mod sequence;
mod setting;
mod slots;
mod trace;

pub(crate) use self::choose::Memory;
pub(crate) use self::draft::Precedents;
pub(crate) use self::generation::Generation;
pub(crate) use self::reuse::Reuse;
pub(crate) use self::scheduler::DecodeLoop;
pub(crate) use self::setting::Setting;
pub(crate) use self::slots::{Slots, common_prefix};
