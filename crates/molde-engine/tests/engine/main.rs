//! The engine through its public API, on scripted logits. With the feature `llama`, which the
//! workspace turns on, also on smollm2-135m and on real tokenizers.

#[cfg(feature = "llama")]
mod checklist;
mod choices;
mod confidence;
#[cfg(feature = "llama")]
mod drafts;
mod face;
#[cfg(feature = "llama")]
mod faithful;
mod families;
mod finishing;
mod hybrids;
mod jinja;
mod learning;
mod limits;
#[cfg(feature = "llama")]
mod memory;
mod native;
mod offers;
mod outlines;
mod privacy;
mod prompts;
mod quotes;
mod repairs;
mod scheduling;
mod support;
mod thoughts;
mod turns;
mod wire;
