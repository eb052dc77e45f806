//! Decides what one forward pass reads.
//!
//! Those with the least to read go first, so a long prompt takes only what is left over.
//! Logits are asked for only where they are needed, since each row costs a product with the
//! whole vocabulary.

use std::ops::Range;

use super::Slots;
use super::running::{Reader, Running};
use crate::backend::Span;

/// The most tokens in a pass while a request streams, which waits that long. llama.cpp computes
/// attention for 64 tokens at a time, so one more costs as much as all of those.
const CHUNK_BESIDE_STREAMS: usize = 64;

#[derive(Default)]
pub(super) struct Batch<'a> {
    pub spans: Vec<Span<'a>>,
    pub shares: Vec<Share>,
}

/// One reader's part in a pass.
pub(super) struct Share {
    /// The index of its request among the running ones.
    pub index: usize,
    pub reader: Reader,
    /// Its rows of logits, which in mid-prompt are none.
    pub rows: Range<usize>,
}

impl<'a> Batch<'a> {
    pub fn plan(running: &'a [Running], slots: &Slots, batch_size: usize) -> Self {
        let writing = running.iter().filter(|run| run.generation.is_writing());
        let mut free = match writing.map(|run| run.readers.len()).sum::<usize>() {
            0 => batch_size,
            _ if running.len() == 1 => batch_size,
            writing => batch_size.min((2 * writing).next_multiple_of(CHUNK_BESIDE_STREAMS)),
        };
        let mut order = Vec::new();
        for (index, Running { generation, readers, .. }) in running.iter().enumerate() {
            for &reader in readers {
                let (tokens, rows) = generation.line(reader.question);
                order.push((index, reader, &tokens[slots.length(reader.slot)..], rows));
            }
        }
        order.sort_by_key(|(_, _, unread, _)| unread.len());

        let (mut batch, mut next_row) = (Self::default(), 0);
        for (index, reader, unread, rows) in order {
            let (generation, slot) = (&running[index].generation, reader.slot);
            // A pass ends where a copy of the slot is to be kept.
            let length = free.min(unread.len()).min(slots.until_copy(slot).unwrap_or(free));
            if length == 0 {
                break;
            }
            free -= length;
            let mut rows = rows.saturating_sub(unread.len() - length);
            batch.spans.push(Span { sequence: slot, tokens: &unread[..length], logits: rows });
            for tokens in &generation.sequence.draft {
                if rows == 0 || tokens.len() > free {
                    break;
                }
                batch.spans.push(Span { sequence: slot, tokens, logits: 1 });
                (free, rows) = (free - tokens.len(), rows + 1);
            }
            batch.shares.push(Share { index, reader, rows: next_row..next_row + rows });
            next_row += rows;
        }
        batch
    }
}
