//! A request that has slots, and what each of them is to read in the next pass.
//!
//! A request has one slot of its own. While it has questions, it also borrows *scouts*, so that
//! several are read at once and none overwrites the prompt. How many it gets changes only the time.

use super::Generation;
use super::slots::{Slots, common_prefix};
use crate::backend::ContextError;

/// A question waits a pass if another is about to read so many tokens that it could then share.
const WORTH_WAITING_FOR: usize = 4;

pub(super) struct Running {
    pub generation: Generation,
    /// Its own, and then its scouts.
    pub slots: Vec<usize>,
    pub readers: Vec<Reader>,
}

#[derive(Clone, Copy)]
pub(super) struct Reader {
    pub slot: usize,
    /// The index of the question that it reads, or `None` for the output itself.
    pub question: Option<usize>,
}

impl Running {
    pub fn new(generation: Generation, slot: usize) -> Self {
        Self { generation, slots: vec![slot], readers: Vec::new() }
    }

    pub fn own_slot(&self) -> usize {
        self.slots[0]
    }

    /// Chooses the readers, and gives each all that the cache has of its tokens.
    pub fn prepare(&mut self, slots: &mut Slots) -> Result<(), ContextError> {
        self.readers.clear();
        if self.generation.questions().is_empty() {
            self.add_reader(Reader { slot: self.own_slot(), question: None }, slots)?;
            return self.return_scouts(slots);
        }
        for index in 0..self.generation.questions().len() {
            if let Some(slot) = self.slot_for(index, slots) {
                self.add_reader(Reader { slot, question: Some(index) }, slots)?;
            }
        }
        Ok(())
    }

    /// Takes out of the cache what was guessed and not written, even if the request is over.
    pub fn take_back_draft(&mut self, slots: &mut Slots) -> Result<(), ContextError> {
        let (slot, held) = (self.own_slot(), slots.length(self.own_slot()));
        slots.bring(slot, self.generation.cacheable_tokens(), &[slot], &self.generation.reuse)?;
        self.generation.count_wasted(held.saturating_sub(slots.length(slot)));
        Ok(())
    }

    pub fn return_scouts(&mut self, slots: &mut Slots) -> Result<(), ContextError> {
        // All are returned, even if one fails to be cleared.
        let results = Vec::from_iter(self.slots.drain(1..).map(|scout| slots.return_scout(scout)));
        results.into_iter().collect()
    }

    /// `None` if the question is answered, or has to wait.
    fn slot_for(&mut self, index: usize, slots: &mut Slots) -> Option<usize> {
        let question = self.generation.questions().get(index).filter(|it| it.rows() > 0)?;
        let wanted = &question.tokens[..question.tokens.len() - question.rows()];
        let (_, cached) = slots.best_source(wanted, &self.slots, &self.generation.reuse);
        let will_be_read = |reader: &Reader| {
            let common = common_prefix(self.generation.line(reader.question).0, wanted);
            common >= cached.max(slots.length(reader.slot)) + WORTH_WAITING_FOR
        };
        if self.readers.iter().any(will_be_read) {
            return None;
        }
        let is_free = |slot: &usize| self.readers.iter().all(|reader| reader.slot != *slot);
        if question.is_trunk || !slots.has_scouts() {
            return Some(self.own_slot()).filter(is_free);
        }
        // What a scout holds may serve a later question, so as little as possible is overwritten.
        let lost = |&scout: &usize| slots.length(scout) - slots.usable(scout, wanted);
        let best = self.slots[1..].iter().copied().filter(is_free).min_by_key(lost);
        if best.is_none_or(|scout| lost(&scout) > 0)
            && let Some(scout) = slots.lend_scout(self.slots.len() - 1)
        {
            self.slots.push(scout);
            return Some(scout);
        }
        best
    }

    fn add_reader(&mut self, reader: Reader, slots: &mut Slots) -> Result<(), ContextError> {
        let (tokens, rows) = self.generation.line(reader.question);
        let wanted = &tokens[..tokens.len() - rows];
        slots.bring(reader.slot, wanted, &self.slots, &self.generation.reuse)?;
        self.readers.push(reader);
        Ok(())
    }
}
