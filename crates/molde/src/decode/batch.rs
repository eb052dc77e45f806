//! Decides what one forward pass reads.
//!
//! Those with the least to read go first, so a long prompt takes only the room that is left over.
//! Logits are asked for only where a token will be drawn, since each row costs a product with the
//! whole vocabulary.

use std::ops::Range;

use super::{Running, Slots};
use crate::backend::Span;

/// The tokens of prompts in a batch while some request is writing: its stream waits that long.
const CHUNK_BESIDE_STREAMS: usize = 64;

#[derive(Default)]
pub(super) struct Batch<'a> {
    pub spans: Vec<Span<'a>>,
    pub shares: Vec<Share>,
}

/// One request's part in a pass.
pub(super) struct Share {
    /// Its index among the running requests.
    pub index: usize,
    /// Its rows of logits: none in mid-prompt; else one, and one for each run of its draft.
    pub rows: Range<usize>,
}

impl<'a> Batch<'a> {
    pub fn plan(running: &'a [Running], slots: &Slots, batch_size: usize) -> Self {
        let unread = |run: &'a Running| &run.generation.tokens()[slots.length(run.slot)..];
        let writing = running.iter().filter(|run| run.generation.is_writing()).count();
        let mut room = match writing {
            0 => batch_size,
            _ if running.len() == 1 => batch_size,
            _ => batch_size.min(writing + CHUNK_BESIDE_STREAMS),
        };
        let mut order: Vec<_> = running.iter().enumerate().collect();
        order.sort_by_key(|(_, run)| unread(run).len());

        let (mut batch, mut next_row) = (Self::default(), 0);
        for (index, run) in order {
            let (unread, sequence) = (unread(run), run.slot);
            // A pass ends where a copy of the slot is to be kept.
            let until_copy =
                slots.copy_point(&run.generation.reuse).saturating_sub(slots.length(sequence));
            let length = room.min(if until_copy > 0 { until_copy } else { unread.len() });
            if length == 0 {
                break;
            }
            room -= length;
            let mut rows = usize::from(length == unread.len());
            batch.spans.push(Span { sequence, tokens: &unread[..length], logits: rows });
            for tokens in &run.generation.draft {
                if rows == 0 || tokens.len() > room {
                    break;
                }
                batch.spans.push(Span { sequence, tokens, logits: 1 });
                (room, rows) = (room - tokens.len(), rows + 1);
            }
            batch.shares.push(Share { index, rows: next_row..next_row + rows });
            next_row += rows;
        }
        batch
    }
}
