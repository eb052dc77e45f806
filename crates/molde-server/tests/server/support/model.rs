//! A model whose logits are noise that depends only on the sequence. It never chooses to end its
//! turn, so free text runs to `max_tokens` and only a schema ends anything.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use molde_engine::EngineOptions;
use molde_engine::backend::{
    Backend, ContextError, Description, Span, TokenId, TokenKind, Tokenize,
};
use molde_testkit::vocabularies::{Fitted, fitted_to};

const TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n\
    {% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

static TOKENIZER: LazyLock<Fitted> = LazyLock::new(|| fitted_to(TEMPLATE));

static ROWS: LazyLock<Vec<Vec<f32>>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut logit = |kind| if kind == TokenKind::Text { rng.f32() } else { -1.0 };
    let row = |_| TOKENIZER.tokens().iter().map(|token| logit(token.kind)).collect();
    (0..32).map(row).collect()
});

#[derive(Default)]
pub struct Controls {
    /// The model makes no pass while this is held.
    pub pause: Mutex<()>,
    pub fails: AtomicBool,
}

pub struct Noise {
    controls: Arc<Controls>,
    /// The tokens that all sequences together may hold.
    capacity: usize,
    sequences: Vec<Vec<TokenId>>,
    rows: Vec<usize>,
}

impl Noise {
    pub fn new(options: &EngineOptions, controls: Arc<Controls>) -> Self {
        let capacity = options.context.unwrap_or(1 << 20);
        Self { controls, capacity, sequences: vec![vec![]; options.parallel + 2], rows: vec![] }
    }
}

impl Backend for Noise {
    fn describe(&self) -> Description {
        Description::new("noise", TOKENIZER.clone(), self.capacity)
            .with_sequences(self.sequences.len())
            .with_rewind(true)
    }

    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        drop(self.controls.pause.lock());
        if self.controls.fails.load(Ordering::Relaxed) {
            return Err(ContextError::Failed("out of memory".into()));
        }
        let added: usize = spans.iter().map(|span| span.tokens.len()).sum();
        if added + self.sequences.iter().map(Vec::len).sum::<usize>() > self.capacity {
            return Err(ContextError::Full);
        }
        self.rows.clear();
        for span in spans {
            let sequence = &mut self.sequences[span.sequence];
            sequence.extend(span.tokens);
            for end in sequence.len() + 1 - span.logits..=sequence.len() {
                let mut hasher = DefaultHasher::new();
                sequence[..end].hash(&mut hasher);
                self.rows.push(hasher.finish() as usize % ROWS.len());
            }
        }
        Ok(())
    }

    fn logits(&self, row: usize) -> Option<&[f32]> {
        self.rows.get(row).map(|&row| ROWS[row].as_slice())
    }

    fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        self.sequences[to] = self.sequences[from][..length].to_vec();
        Ok(())
    }
}
