//! The engine through its public API, on smollm2-135m and on scripted logits.

mod checklist;
mod confidence;
mod drafts;
mod face;
mod faithful;
mod families;
mod finishing;
mod limits;
mod privacy;
mod prompts;
mod scheduling;
mod support;
mod turns;
mod wire;
