//! One request while it is generated: its sequences, and the reporter that follows the first.
//!
//! The first sequence is the *lead*, and is what the client gets. Any others are forks, which go
//! through the same passes and are never reported. They end with the lead.

use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;

use molde_grammar::{Mask, TokenId};

use super::reporter::Reporter;
use super::sequence::Sequence;
use super::{Reuse, Setting};
use crate::chat::Turn;
use crate::stream::Sink;
use crate::{Error, Request, Stats, Stop, Usage};

pub(super) const LEAD: usize = 0;

pub(crate) struct Generation {
    /// Never empty.
    pub(super) sequences: Vec<Sequence>,
    pub(super) reuse: Reuse,
    reporter: Reporter,
}

impl Generation {
    /// The prompt must be shorter than the window.
    pub fn new(
        setting: Arc<Setting>,
        request: &Request,
        (prompt, reuse): (Vec<TokenId>, Reuse),
        turn: Turn,
        sink: Sink,
    ) -> Result<Self, Error> {
        let sequences = vec![Sequence::new(setting.clone(), request, prompt, &turn)?];
        Ok(Self {
            sequences,
            reuse,
            reporter: Reporter::new(setting, request, turn.unenforced, sink),
        })
    }

    pub(super) fn tokens(&self) -> &[TokenId] {
        &self.sequences[LEAD].tokens
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.reporter.sink.is_cancelled()
    }

    pub(super) fn has_started(&self) -> bool {
        self.reporter.started.is_some()
    }

    /// Whether a client is watching its tokens arrive.
    pub(super) fn is_writing(&self) -> bool {
        self.reporter.prompt_read.is_some()
    }

    /// What it has used so far, unless it has never had a slot.
    pub fn cost(&self) -> Option<(Usage, Stats)> {
        let lead = &self.sequences[LEAD];
        self.has_started().then(|| (self.reporter.usage(lead), self.reporter.stats(lead)))
    }

    /// Sends the first event.
    pub fn announce(&mut self, reused: usize) {
        self.reporter.announce(&self.sequences[LEAD], reused);
    }

    /// Makes ready for the first pass, which so many sequences share.
    pub(super) fn start(&mut self, sharers: usize) -> ControlFlow<Stop> {
        self.sequences.iter_mut().for_each(Sequence::start);
        let lead = &mut self.sequences[LEAD];
        self.reporter.follow(lead)?;
        lead.redraft(sharers);
        Continue(())
    }

    /// Gives one of its sequences the logits of a pass, and breaks if the request is over.
    pub(super) fn advance(
        &mut self,
        which: usize,
        rows: &[&[f32]],
        mask: &mut Mask,
        sharers: usize,
    ) -> ControlFlow<Stop> {
        let (sequence, reporter) = (&mut self.sequences[which], &mut self.reporter);
        if which == LEAD {
            reporter.count_pass();
            sequence.advance(rows, mask, |lead| reporter.follow(lead))?;
        } else {
            sequence.advance(rows, mask, |_| Continue(()))?;
        }
        sequence.redraft(sharers);
        Continue(())
    }

    pub(super) fn count_wasted(&mut self, tokens: usize) {
        self.reporter.wasted_tokens += tokens;
    }

    /// Sends the last events.
    pub fn finish(mut self, outcome: Result<Stop, Error>) {
        self.reporter.finish(self.sequences.swap_remove(LEAD), outcome);
    }
}
