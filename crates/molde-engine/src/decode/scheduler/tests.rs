//! No request forks by itself, so this one is given a fork by hand.

use std::sync::{Arc, Mutex};

use molde_grammar::{Grammar, Schema, TokenId};
use molde_testkit::vocabularies::fitted_to;
use serde_json::json;

use super::*;
use crate::backend::{Backend, Description, Span};
use crate::chat::Turn;
use crate::decode::{Reuse, Setting};
use crate::{Canceller, Request, Shortcuts, stream, vocabulary_of};

/// Its sequence 0 wants `a`, 1 wants `b`, and so on. It keeps the spans of each pass.
struct Stubborn {
    description: Description,
    rows: Vec<Vec<f32>>,
    passes: Arc<Mutex<Vec<Vec<usize>>>>,
}

impl Backend for Stubborn {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        self.passes.lock().unwrap().push(spans.iter().map(|span| span.tokens.len()).collect());
        let row = |span: &Span| {
            let mut row = vec![0.0; self.description.tokenizer.tokens().len()];
            row[usize::from(b'a') + span.sequence] = 1.0;
            row
        };
        self.rows = spans.iter().filter(|span| span.logits > 0).map(row).collect();
        Ok(())
    }

    fn logits(&self, row: usize) -> Option<&[f32]> {
        self.rows.get(row).map(Vec::as_slice)
    }

    fn fork(&mut self, _: usize, _: usize, _: usize) -> Result<(), ContextError> {
        Ok(())
    }
}

#[test]
fn a_fork_shares_the_prompt_and_the_passes_and_goes_its_own_way() {
    let description = Description::new("", fitted_to(""), 100).with_sequences(2).with_rewind(true);
    let setting = Arc::new(Setting {
        model_name: String::new(),
        tokenizer: description.tokenizer.clone(),
        vocabulary: vocabulary_of(&*description.tokenizer).unwrap(),
        window: description.window,
        can_rewind: true,
        guard: None,
        shortcuts: Shortcuts { grammar_drafts: false, prompt_drafts: false, ..Default::default() },
    });
    let schema = Schema::compile(&json!({ "type": "string", "pattern": "^[ab]{4}$" })).unwrap();
    let grammar = Grammar::json(&schema);
    let turn = Turn { grammar, end_of_thinking: Vec::new(), unenforced: Vec::new() };
    let (sink, _events) = stream::channel(Canceller::default());
    let prompt = (vec![TokenId::from(b'?'); 20], Reuse::default());
    let mut generation =
        Generation::new(setting.clone(), &Request::default(), prompt, turn, sink).unwrap();
    generation.sequences.push(generation.sequences[LEAD].clone());

    let passes = Arc::default();
    let model = Stubborn {
        description: description.clone(),
        rows: Vec::new(),
        passes: Arc::clone(&passes),
    };
    let (slots, counters) =
        (Slots::new(Box::new(model), &description, false), SharedCounters::default());
    counters.update(|counters| counters.queue_depth = 1);
    let mut decode = DecodeLoop::new(slots, 256, Mask::new(&setting.vocabulary), 1, counters);
    decode.waiting.push_back(generation);
    (0..3).for_each(|_| decode.round().unwrap());

    let outputs = decode.running[0].generation.sequences.iter().map(|it| &*it.output.text);
    assert_eq!(Vec::from_iter(outputs), ["\"aaa", "\"bb"]);
    decode.round().unwrap();
    assert!(decode.running.is_empty());
    assert_eq!(*passes.lock().unwrap(), [vec![21], vec![1, 1], vec![1, 1], vec![1, 1]]);
    assert!(decode.slots.evict().unwrap() && decode.slots.evict().unwrap(), "a slot is still busy");
}
