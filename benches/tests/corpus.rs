//! molde on the public corpora in `MOLDE_CORPORA`. `make corpus` runs these.

use std::path::Path;

use molde_bench::cases::{self, Case};
use molde_bench::engines::Molde;
use molde_bench::faithful::Reach;
use molde_bench::replay::Tokenized;
use molde_bench::report::{Column, Report};
use molde_bench::walk::{Findings, Walker};
use molde_grammar::{Grammar, Mask, Matcher, Schema, Vocabulary};
use molde_llama::Tokenizer;
use molde_schema::{Draft, Options, Style};
use molde_testkit::vocabularies::in_corpora;

fn read(folder: &Path, every: usize) -> impl Iterator<Item = Case> + use<> {
    let files = cases::files(&[folder.to_owned()]).unwrap();
    files.into_iter().step_by(every).flat_map(|file| cases::read(&file).unwrap())
}

fn vocabulary(corpora: &Path, name: &str) -> (Tokenizer, Vocabulary) {
    let tokenizer = Tokenizer::load(corpora.join("vocab").join(name)).unwrap();
    let vocabulary = molde::vocabulary_of(&tokenizer).unwrap();
    (tokenizer, vocabulary)
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_conformance_holds_and_nothing_invalid_is_accepted() {
    let corpora = in_corpora("");
    let (tokenizer, vocabulary) = vocabulary(&corpora, "llama-bpe.gguf");
    for (folder, every, draft, least_share) in [
        ("maskbench", 3, Draft::Draft2020, 0.995),
        ("test-suite/draft2020-12", 1, Draft::Draft2020, 0.88),
        ("test-suite/draft2020-12/optional/format", 1, Draft::Draft2020, 0.5),
        ("test-suite/draft7", 1, Draft::Draft7, 0.94),
        ("test-suite/draft4", 1, Draft::Draft4, 0.93),
    ] {
        let options = Options::default().with_style(Style::WIDEST).with_draft(draft);
        let engine = Molde {
            vocabulary: vocabulary.clone(),
            options,
            shares_cache: true,
            forces_with: None,
        };
        let replay = |case: Case| Tokenized::new(&case, &tokenizer).unwrap().replay(&engine);
        let column = Column {
            engine: "molde",
            outcomes: read(&corpora.join(folder), every).map(replay).collect(),
        };
        println!("{folder}\n{}", Report(std::slice::from_ref(&column)));
        assert_eq!(column.invalid_accepted(), 0, "{folder}");
        assert!(column.passes() as f64 >= least_share * column.outcomes.len() as f64, "{folder}");
    }
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_the_default_style_reaches_nearly_every_valid_instance() {
    let corpora = in_corpora("");
    let mut reach = Reach::default();
    read(&corpora.join("maskbench"), 4).for_each(|case| reach.add(&case, Draft::default()));
    println!("{reach}");
    assert!(reach.share() >= 0.995 && reach.instances > 2000, "{reach}");
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_walks_meet_no_dead_end_and_no_invalid_value() {
    let corpora = in_corpora("");
    let (_, vocabulary) = vocabulary(&corpora, "llama-bpe.gguf");
    let walker = Walker { vocabulary, draft: Draft::default(), walks: 2, seed: 0 };
    let mut findings = Findings::default();
    read(&corpora.join("maskbench"), 25).for_each(|case| walker.walk(&case, &mut findings));
    println!("{findings}");
    assert!(findings.is_clean() && findings.valid > 1000, "{findings}");
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_masks_are_exact_on_real_vocabularies() {
    let corpora = in_corpora("");
    for (name, every) in [("llama-bpe.gguf", 701), ("llama-spm.gguf", 397), ("gemma-4.gguf", 1901)]
    {
        let (tokenizer, vocabulary) = vocabulary(&corpora, name);
        let mut mask = Mask::new(&vocabulary);
        for case in read(&corpora.join("maskbench"), every) {
            let options = Options::default().with_style(Style::WIDEST);
            let (Ok(schema), Some(text)) =
                (Schema::compile_with(&case.schema, &options), case.valid.first())
            else {
                continue;
            };
            let mut matcher = Matcher::new(&Grammar::json(&schema), &vocabulary);
            for (step, token) in tokenizer.tokenize(text).into_iter().enumerate().take(24) {
                matcher.fill_mask(&mut mask).unwrap();
                let is_wrong =
                    |&other: &u32| mask.contains(other) != (matcher.valid_prefix(&[other]) == 1);
                let wrong = (0..vocabulary.len() as u32).find(is_wrong);
                assert_eq!(wrong, None, "{name}, {}, step {step}", case.name);
                matcher.accept(token).unwrap();
            }
        }
    }
}
