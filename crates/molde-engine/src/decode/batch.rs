//! Decides what one forward pass reads.
//!
//! Those with the least to read go first, so a long prompt takes only what is left over.
//! Logits are asked for only where a token will be drawn, since each row costs a product with the
//! whole vocabulary.

use std::ops::Range;

use super::{Generation, Slots};
use crate::backend::Span;

/// The most tokens of prompts in a pass while another request streams, which waits that long.
const CHUNK_BESIDE_STREAMS: usize = 64;

pub(super) struct Running {
    pub generation: Generation,
    /// `slots[i]` belongs to `sequences[i]`. The lead has one, and later forks may have none yet.
    pub slots: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Batch<'a> {
    pub spans: Vec<Span<'a>>,
    pub shares: Vec<Share>,
}

/// One sequence's part in a pass.
pub(super) struct Share {
    /// The index of its request among the running ones, and its own among that one's sequences.
    pub index: usize,
    pub which: usize,
    /// Its rows of logits: none in mid-prompt; else one, and one for each run of its draft.
    pub rows: Range<usize>,
}

impl<'a> Batch<'a> {
    pub fn plan(running: &'a [Running], slots: &Slots, batch_size: usize) -> Self {
        let writing = running.iter().filter(|run| run.generation.is_writing());
        let mut free = match writing.map(|run| run.slots.len()).sum() {
            0 => batch_size,
            _ if running.len() == 1 => batch_size,
            writing => batch_size.min(writing + CHUNK_BESIDE_STREAMS),
        };
        let mut order = Vec::new();
        for (index, run) in running.iter().enumerate() {
            for (which, (sequence, &slot)) in
                run.generation.sequences.iter().zip(&run.slots).enumerate()
            {
                if sequence.end.is_none() {
                    order.push((index, which, &sequence.tokens[slots.length(slot)..]));
                }
            }
        }
        order.sort_by_key(|(.., unread)| unread.len());

        let (mut batch, mut next_row) = (Self::default(), 0);
        for (index, which, unread) in order {
            let (generation, slot) = (&running[index].generation, running[index].slots[which]);
            // A pass ends where a copy of the slot is to be kept.
            let until_copy = slots.copy_point(&generation.reuse).saturating_sub(slots.length(slot));
            let length = free.min(if until_copy > 0 { until_copy } else { unread.len() });
            if length == 0 {
                break;
            }
            free -= length;
            let mut rows = usize::from(length == unread.len());
            batch.spans.push(Span { sequence: slot, tokens: &unread[..length], logits: rows });
            for tokens in &generation.sequences[which].draft {
                if rows == 0 || tokens.len() > free {
                    break;
                }
                batch.spans.push(Span { sequence: slot, tokens, logits: 1 });
                (free, rows) = (free - tokens.len(), rows + 1);
            }
            batch.shares.push(Share { index, which, rows: next_row..next_row + rows });
            next_row += rows;
        }
        batch
    }
}
