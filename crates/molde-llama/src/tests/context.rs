use super::fixtures::{Tiny, feed, logits_from_scratch, options};
use super::{assert_close, assert_fails_with};
use crate::{Context, ContextError, ContextOptions, Span};

/// Logits depend a little on the shape of the batch.
const NOISE: f32 = 0.05;

#[test]
fn sequences_in_one_batch_do_not_mix() {
    for model in [Tiny::llama(), Tiny::gemma3(), Tiny::mamba(), Tiny::lfm2()]
        .map(|tiny| tiny.load().unwrap())
    {
        let mut context = Context::new(&model, &options(3)).unwrap();
        let spans = [
            Span { sequence: 2, tokens: &[20, 21, 22], logits: 2 },
            Span { sequence: 1, tokens: &[30], logits: 0 },
            Span { sequence: 0, tokens: &[40, 41], logits: 1 },
            Span { sequence: 1, tokens: &[31], logits: 1 },
        ];
        context.decode(&spans).unwrap();
        assert_eq!(context.lengths(), [2, 2, 3]);
        for (row, alone) in [&[20, 21][..], &[20, 21, 22], &[40, 41], &[30, 31]].iter().enumerate()
        {
            let expected = logits_from_scratch(&model, alone);
            assert_close(context.logits(row).unwrap(), &expected, NOISE, &format!("row {row}"));
        }
        assert_eq!(context.logits(4), None);
    }
}

#[test]
fn every_model_can_fork_and_start_again() {
    for model in [Tiny::llama(), Tiny::gemma3(), Tiny::mamba(), Tiny::lfm2()]
        .map(|tiny| tiny.load().unwrap())
    {
        let expected = logits_from_scratch(&model, &[20, 21, 22]);
        let mut context = Context::new(&model, &options(2)).unwrap();
        feed(&mut context, 0, &[20, 21]);
        feed(&mut context, 1, &[50, 51, 52, 53]);

        context.fork(0, 1, 2).unwrap();
        assert_close(&feed(&mut context, 1, &[22]), &expected, NOISE, "the fork");
        assert_close(&feed(&mut context, 0, &[22]), &expected, NOISE, "the original");
        context.cut(0, 0).unwrap();
        assert_close(&feed(&mut context, 0, &[20, 21, 22]), &expected, NOISE, "cleared");
    }
}

#[test]
fn only_a_transformer_takes_tokens_back() {
    let model = Tiny::llama().load().unwrap();
    let expected = logits_from_scratch(&model, &[20, 21, 22]);
    let mut context = Context::new(&model, &options(2)).unwrap();
    feed(&mut context, 0, &[20, 21, 90, 91]);
    context.fork(0, 1, 1).unwrap();
    context.cut(0, 2).unwrap();
    assert_close(&feed(&mut context, 0, &[22]), &expected, NOISE, "cut");
    assert_close(&feed(&mut context, 1, &[21, 22]), &expected, NOISE, "forked prefix");

    let mut context = Context::new(&Tiny::mamba().load().unwrap(), &options(2)).unwrap();
    feed(&mut context, 0, &[20, 21]);
    assert_eq!(context.cut(0, 1), Err(ContextError::CannotRewind));
    assert_eq!(context.fork(0, 1, 1), Err(ContextError::CannotRewind));
    assert_eq!(context.lengths(), [2, 0]);
}

#[test]
fn bad_arguments_are_errors_and_change_nothing() {
    let mut context = Context::new(&Tiny::llama().load().unwrap(), &options(2)).unwrap();
    feed(&mut context, 0, &[20]);
    for (sequence, tokens, logits, expected) in [
        (0, &[20; 65][..], 1, "tokens in a batch"),
        (0, &[], 0, "tokens in a batch"),
        (0, &[20, 267], 1, "token id"),
        (0, &[u32::MAX], 1, "token id"),
        (2, &[20], 1, "sequence id"),
        (0, &[20], 2, "rows of logits"),
    ] {
        assert_fails_with(context.decode(&[Span { sequence, tokens, logits }]), expected);
        assert_eq!(context.logits(0), None, "{expected}");
    }
    assert_fails_with(context.cut(usize::MAX, 0), "sequence id");
    assert_fails_with(context.cut(0, 2), "prefix");
    assert_fails_with(context.fork(0, 2, 1), "sequence id");
    assert_eq!(context.lengths(), [1, 0]);
}

#[test]
fn options_are_refused_or_made_safe() {
    let model = Tiny::llama().load().unwrap();
    for (options, expected) in [
        (options(0), "sequences"),
        (options(257), "sequences"),
        (ContextOptions { batch: 0, ..options(1) }, "batch size"),
        (ContextOptions { threads: Some(0), ..options(1) }, "threads"),
        (ContextOptions { capacity: Some(0), ..options(1) }, "context size"),
    ] {
        assert_fails_with(Context::new(&model, &options), expected);
    }
    for (options, capacity) in [
        (ContextOptions { batch: 1, capacity: Some(1), ..options(256) }, 1),
        (
            ContextOptions {
                capacity: Some(usize::MAX),
                flash_attention: Some(false),
                ..options(2)
            },
            1024,
        ),
    ] {
        let mut context = Context::new(&model, &options).unwrap();
        assert_eq!(context.capacity(), capacity);
        feed(&mut context, 1, &[20]);
    }
}

#[test]
fn a_full_cache_stays_intact() {
    let model = Tiny::llama().load().unwrap();
    let options = ContextOptions { capacity: Some(256), batch: 256, ..options(2) };
    let mut context = Context::new(&model, &options).unwrap();
    feed(&mut context, 0, &[20, 21]);
    feed(&mut context, 1, &[30; 250]);
    for sequence in [0, 1] {
        let span = Span { sequence, tokens: &[40; 10], logits: 1 };
        assert_eq!(context.decode(&[span]), Err(ContextError::Full));
    }
    let expected = logits_from_scratch(&model, &[20, 21, 22]);
    assert_close(&feed(&mut context, 0, &[22]), &expected, NOISE, "after the refusal");
}
