//! Any JSON as a schema. It is compiled or refused, and what compiles has no dead end.

use molde::grammar::{Grammar, Vocabulary, WalkError, random_text};
use molde::schema::hosted::{self, Role};
use molde::schema::{Draft, KeyOrder, Limits, Options, Schema, Style, Whitespace, structure};

use crate::{parse, random_from};

/// A hundredth of the default, so that the time goes into new inputs.
const WORK: u64 = 200_000;

pub(crate) static BYTES: std::sync::LazyLock<Vocabulary> =
    std::sync::LazyLock::new(Vocabulary::bytes);

pub(crate) fn options(style: Style) -> Options {
    Options::default().with_style(style).with_limits(Limits::default().with_work(WORK))
}

pub(crate) fn any_style(random: &mut fastrand::Rng) -> Style {
    let compact = Style::default().with_whitespace(Whitespace::Compact);
    let styles = [Style::default(), Style::WIDEST, compact.with_key_order(KeyOrder::Any)];
    styles[random.usize(..styles.len())]
}

/// A random output, unless even the shortest is very long.
pub(crate) fn walk(grammar: &Grammar, seed: u64) -> Option<String> {
    match random_text(grammar, &BYTES, seed) {
        Err(WalkError::TooLong) => None,
        text => Some(text.unwrap()),
    }
}

/// The input is a schema.
pub fn check(input: &[u8]) -> Option<()> {
    let (schema, mut random) = (parse(input)?, random_from(input));
    _ = (hosted::check(&schema, Role::Tool), hosted::transform(&schema));

    let drafts = [Draft::Draft4, Draft::Draft7, Draft::Draft2019, Draft::Draft2020];
    let mut options = options(any_style(&mut random));
    options.draft = random.choice(drafts).filter(|_| random.bool());
    let compiled = Schema::compile_with(&schema, &options).ok()?;
    // The engine caches by structure, so what has the same one must write the same.
    let bare = Schema::compile_with(&structure(&schema), &options).unwrap();
    let seed = random.u64(..);
    assert_eq!(walk(&Grammar::json(&compiled), seed), walk(&Grammar::json(&bare), seed));
    Some(())
}
