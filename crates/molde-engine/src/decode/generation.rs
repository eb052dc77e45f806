//! One request while it is generated: its sequence, the chooser that steers it, and the reporter
//! that follows it.

use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;

use molde_grammar::{Mask, TokenId};

use super::choose::Chooser;
use super::draft::Drafter;
use super::inquiry::Question;
use super::reporter::Reporter;
use super::sequence::Sequence;
use super::{Reuse, Setting};
use crate::chat::Turn;
use crate::stream::Sink;
use crate::{Error, Request, Stats, Stop, Usage};

/// Rows of logits, and the index of the question that they answer. Without one, they follow the
/// sequence and then each run of its draft.
pub(super) type Heard<'a> = (Option<usize>, Vec<&'a [f32]>);

pub(crate) struct Generation {
    pub(super) sequence: Sequence,
    pub(super) reuse: Reuse,
    /// `None` under plain decoding.
    chooser: Option<Chooser>,
    drafter: Drafter,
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
        let drafter = Drafter::new(setting.clone(), &prompt, &request.sharing);
        let sequence = Sequence::new(setting.clone(), request, prompt, &turn)?;
        let reporter = Reporter::new(setting.clone(), request, &turn, sink);
        let chooser = turn.guide.map(|guide| Chooser::new(setting, request, guide));
        Ok(Self { sequence, reuse, chooser, drafter, reporter })
    }

    /// Its tokens but for the last, since the logits after that are needed and are never cached.
    pub(super) fn cacheable_tokens(&self) -> &[TokenId] {
        &self.sequence.tokens[..self.sequence.tokens.len() - 1]
    }

    /// What must be answered before the sequence goes on.
    pub(super) fn questions(&self) -> &[Question] {
        self.chooser.as_ref().map_or(&[], Chooser::questions)
    }

    /// The tokens of a question or of the sequence, and how many of the last need logits.
    pub(super) fn line(&self, question: Option<usize>) -> (&[TokenId], usize) {
        let question = question.map(|index| &self.questions()[index]);
        question.map_or((&self.sequence.tokens, 1), |it| (&it.tokens, it.rows()))
    }

    /// Goes on without the answers, and says whether there were questions.
    pub(super) fn drop_questions(&mut self) -> bool {
        self.chooser.as_mut().is_some_and(|chooser| chooser.give_up(&mut self.sequence))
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
        let Self { reporter, sequence, .. } = self;
        self.has_started().then(|| (reporter.usage(sequence), reporter.stats(sequence)))
    }

    /// Sends the first event.
    pub fn announce(&mut self, reused: usize) {
        self.reporter.announce(&self.sequence, reused);
    }

    /// Makes ready for the first pass, which has so many readers.
    pub(super) fn start(&mut self, sharers: usize, token_cost: Option<f32>) -> ControlFlow<Stop> {
        self.drafter.set_token_cost(token_cost);
        self.sequence.start();
        self.chooser.iter_mut().for_each(|chooser| chooser.start(&mut self.sequence));
        self.settle()?;
        self.redraft(sharers);
        Continue(())
    }

    /// Takes its logits of a pass, and breaks if the request is over.
    pub(super) fn advance(
        &mut self,
        heard: &[Heard],
        mask: &mut Mask,
        sharers: usize,
    ) -> ControlFlow<Stop> {
        self.reporter.count_pass();
        for (question, rows) in heard {
            match (question, &mut self.chooser) {
                (Some(index), Some(chooser)) => chooser.hear(*index, rows),
                _ => self.draw(rows, mask)?,
            }
        }
        if !self.questions().is_empty() {
            self.settle()?;
        }
        self.redraft(sharers);
        Continue(())
    }

    /// Draws from the row after the sequence, and then from the one after each run of the draft for
    /// as long as that proves right. If nothing is drawn, the logits are needed again.
    fn draw(&mut self, rows: &[&[f32]], mask: &mut Mask) -> ControlFlow<Stop> {
        let mut runs = std::mem::take(&mut self.sequence.draft).into_iter();
        for logits in rows {
            // All of it is compared, since healing and the chooser replace tokens.
            let expected = runs.next().map(|run| [self.sequence.output_tokens(), &run].concat());
            let written = self.sequence.tokens.len();
            match &mut self.chooser {
                Some(chooser) => chooser.step(&mut self.sequence, logits, mask),
                None => self.sequence.step(logits, mask),
            }
            self.drafter.hear(self.sequence.tokens.get(written).copied());
            self.settle()?;
            let was_guessed = expected.is_some_and(|it| it == self.sequence.output_tokens());
            if !was_guessed || !self.questions().is_empty() {
                break;
            }
        }
        Continue(())
    }

    /// Lets the chooser do all that it can without a pass, and sends what is then final.
    fn settle(&mut self) -> ControlFlow<Stop> {
        let Some(chooser) = &mut self.chooser else { return self.reporter.follow(&self.sequence) };
        chooser.proceed(&mut self.sequence);
        self.reporter.follow(chooser.settled(&self.sequence))
    }

    fn redraft(&mut self, sharers: usize) {
        if self.questions().is_empty() {
            self.drafter.redraft(&mut self.sequence, sharers);
        }
    }

    pub(super) fn count_wasted(&mut self, tokens: usize) {
        self.reporter.wasted_tokens += tokens;
    }

    /// Sends the last events.
    pub fn finish(self, outcome: Result<Stop, Error>) {
        let findings = self.chooser.map(Chooser::into_findings).unwrap_or_default();
        self.reporter.finish(self.sequence, &findings, outcome);
    }
}
