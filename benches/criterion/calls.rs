//! Masks inside calls, for each kind of syntax. It needs `MOLDE_CORPORA`, and `make templates` first.
//!
//! The calls are MaskBench's valid instances of functions' schemas, as each template renders them.
//! Every round starts with an empty cache, and its time is that of one mask on average.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use criterion::{Criterion, SamplingMode};
use molde::backend::Part;
use molde::grammar::{Grammar, Mask, Matcher, TokenId};
use molde::{Block, Engine, Message, Request, Role, Tool, ToolChoice, ToolUse};
use molde_bench::cases::{self, Case};
use molde_llama::Tokenizer;
use molde_testkit::scripted::Setup;
use molde_testkit::vocabularies::in_corpora;

/// A template, a vocabulary, and what opens a call.
const SYNTAXES: [[&str; 3]; 5] = [
    ["qwen3", "qwen2", "<tool_call>"],
    ["qwen3_5_think", "qwen2", "<tool_call>"],
    ["glm4_7", "qwen2", "<tool_call>"],
    ["lfm2_2_5_v4", "qwen2", "<|tool_call_start|>"],
    ["gemma4_v10", "gemma-4", "<|tool_call>"],
];

/// The grammar of a call of the case's function, and the tokens of one.
fn call(
    engine: &Engine,
    tokenizer: &Tokenizer,
    opening: &str,
    case: &Case,
) -> Option<(Grammar, Vec<TokenId>)> {
    let tool = Tool::new("act", "", case.schema.clone());
    let request = Request::new("Act.").with_tool(tool).with_tool_choice(ToolChoice::Any);
    let grammar = engine.grammar(&request).ok()?;

    let call = ToolUse::new("1", "act", case.valid.first()?.parse().ok()?);
    let results = Message::tool_results([call.result("")]);
    let past = request.with_message(Message::new(Role::Assistant, [Block::ToolUse(call)]));
    let text = engine.prompt_text(&past.with_message(results)).ok()?;
    let mut tokens = tokenizer.tokenize_prompt([Part::Markup(&text[text.rfind(opening)?..])]);
    tokens.retain(|&token| Some(token) != tokenizer.bos());

    let mut matcher = Matcher::new(&grammar, engine.vocabulary());
    let mut ends =
        tokens.iter().map_while(|&it| matcher.accept(it).ok().map(|()| matcher.can_stop()));
    let last = ends.position(|can_stop| can_stop)?;
    Some((grammar, tokens[..=last].to_vec()))
}

fn mean_mask(engine: &Engine, calls: &[(Grammar, Vec<TokenId>)]) -> Duration {
    let (vocabulary, mut total, mut masks) = (engine.vocabulary(), Duration::ZERO, 0);
    let mut mask = Mask::new(vocabulary);
    vocabulary.clear_cache();
    for (grammar, tokens) in calls {
        let mut matcher = Matcher::with_spans(grammar, vocabulary);
        for &token in tokens {
            let start = Instant::now();
            matcher.fill_mask(&mut mask).unwrap();
            (total, masks) = (total + start.elapsed(), masks + 1);
            matcher.accept(token).unwrap();
        }
    }
    total / masks
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut files = cases::files(&[in_corpora("maskbench")])?;
    files.retain(|file| {
        file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"Glaive"))
    });
    let cases = files.iter().map(|file| cases::read(file)).collect::<Result<Vec<_>>>()?;
    let templates = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("templates");

    let mut group = criterion.benchmark_group("mask in a call");
    // A round has so many masks that criterion should ask for one at a time.
    group.sampling_mode(SamplingMode::Flat).warm_up_time(Duration::from_micros(1));
    group.measurement_time(Duration::from_micros(1));
    for [template, vocabulary, opening] in SYNTAXES {
        let source = std::fs::read_to_string(templates.join(format!("{template}.jinja")));
        let tokenizer = Tokenizer::load(in_corpora(&format!("vocab/{vocabulary}.gguf")))?;
        let engine =
            Setup::over(&tokenizer, &source.context("run `make templates`")?).start().engine;
        let calls = cases.iter().flatten().filter_map(|it| call(&engine, &tokenizer, opening, it));
        let calls = Vec::from_iter(calls);
        group.bench_function(format!("{template}, {} calls", calls.len()), |bencher| {
            bencher.iter_custom(|rounds| (0..rounds).map(|_| mean_mask(&engine, &calls)).sum());
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
