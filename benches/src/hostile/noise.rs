//! A model that costs nothing, so that the time between two passes is all the engine's.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use molde::backend::{Backend, ContextError, Description, Span, Token, Tokenizer};

const ROWS: usize = 16;
const WINDOW: usize = 8192;

/// Keeps the longest time between two laps.
#[derive(Clone, Default)]
pub(super) struct Stopwatch(Arc<Mutex<(Option<Instant>, Duration)>>);

impl Stopwatch {
    /// Begins a lap, unless the first pass has done so already.
    pub(super) fn start(&self) {
        self.state().0.get_or_insert_with(Instant::now);
    }

    /// Ends the last lap, and makes ready for the next request.
    pub(super) fn longest(&self) -> Duration {
        self.lap();
        std::mem::take(&mut *self.state()).1
    }

    fn lap(&self) {
        let (began, longest) = &mut *self.state();
        let lap = began.replace(Instant::now()).map(|began| began.elapsed());
        *longest = lap.unwrap_or_default().max(*longest);
    }

    fn state(&self) -> MutexGuard<'_, (Option<Instant>, Duration)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Noise {
    tokenizer: Tokenizer,
    rows: Vec<Vec<f32>>,
    length: usize,
    stopwatch: Stopwatch,
}

impl Noise {
    pub(super) fn new(tokenizer: Tokenizer, stopwatch: Stopwatch) -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        // Few letters and much punctuation lead to repeats and to depth, which is what is slow.
        let mut logit = |token: &Token| {
            let is_tame =
                token.bytes.len() < 3 && token.bytes.iter().all(|it| b"ab01\", [{".contains(it));
            let closes = matches!(&*token.bytes, b"]" | b"}" | b"],");
            4.0 * random.f32() + if is_tame || closes { 20.0 } else { 0.0 }
        };
        let rows = (0..ROWS).map(|_| tokenizer.tokens().iter().map(&mut logit).collect()).collect();
        Self { tokenizer, rows, length: 0, stopwatch }
    }
}

impl Backend for Noise {
    fn describe(&self) -> Description {
        Description::new("noise", self.tokenizer.clone(), WINDOW).with_rewind(true)
    }

    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        self.length += spans.iter().map(|span| span.tokens.len()).sum::<usize>();
        self.stopwatch.lap();
        Ok(())
    }

    fn logits(&self, row: usize) -> Option<&[f32]> {
        Some(&self.rows[(self.length + row) % ROWS])
    }

    fn fork(&mut self, _: usize, _: usize, length: usize) -> Result<(), ContextError> {
        self.length = length;
        Ok(())
    }
}
