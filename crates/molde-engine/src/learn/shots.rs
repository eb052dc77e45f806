//! Chooses the *shots*: the examples that stand in the prompt, as earlier turns.
//!
//! They show what a readout cannot: how a value is written, and where a quote begins and ends. So
//! they are chosen to show every field, and every option, about equally often.

use std::collections::HashMap;

use super::script::Script;
use super::sight::{NULL, PRESENT};

/// Every later token attends to the shots, so together they have a budget of bytes.
const MOST_SHOTS: usize = 12;
const BYTES: usize = 2000;

/// Of so few examples, all are shown. Of more, half are left to the readouts.
const ALWAYS_SHOWN: usize = 4;

pub(super) struct Candidate<'a> {
    pub index: usize,
    pub bytes: usize,
    pub script: &'a Script,
}

/// The indices of the shots, for so many `examples` and a context of `window` tokens.
pub(super) fn choose(
    mut candidates: Vec<Candidate>,
    is_listed: impl Fn(&str) -> bool,
    (examples, window): (usize, usize),
) -> Vec<usize> {
    candidates.sort_by_key(|candidate| candidate.bytes);
    let usual = candidates.get(candidates.len() / 2).map_or(0, |it| it.bytes);
    let mut room = BYTES.max(usual).min(window);
    let most = (examples / 2).clamp(ALWAYS_SHOWN, MOST_SHOTS);

    let traits = |script: &Script| {
        let cues = script.cues.iter().map(|cue| {
            let is_open = cue.value != NULL && !is_listed(&cue.field);
            (cue.field.clone(), if is_open { PRESENT.to_owned() } else { cue.value.clone() })
        });
        Vec::from_iter(cues)
    };
    let (mut shown, mut shots) = (HashMap::<_, u32>::new(), Vec::new());
    while shots.len() < most {
        candidates.retain(|candidate| candidate.bytes <= room);
        // A trait is worth less each time. A short example is no better than a usual one.
        let worth = |candidate: &Candidate| {
            let times = traits(candidate.script).into_iter().map(|it| shown.get(&it).copied());
            let news: f32 = times.map(|it| 1.0 / (1 + it.unwrap_or(0)).pow(2) as f32).sum();
            news / (usual + candidate.bytes.abs_diff(usual)) as f32
        };
        let worths = candidates.iter().map(worth).enumerate();
        let Some((best, _)) = worths.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        let best = candidates.remove(best);
        traits(best.script).into_iter().for_each(|it| *shown.entry(it).or_default() += 1);
        room -= best.bytes;
        shots.push(best.index);
    }
    shots
}
