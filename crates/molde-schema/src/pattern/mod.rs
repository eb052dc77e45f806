//! ECMA-262 patterns as automata over the decoded string.

mod determinize;
mod nfa;
mod parse;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex_syntax::hir::Look;

use self::parse::Node;
pub(crate) use self::parse::class_of;
use crate::budget::Budget;
use crate::dfa::Dfa;
use crate::error::Fault;

/// The cache starts afresh when it holds more than this.
const CACHE_BYTES: usize = 8 << 20;

/// The strings that a pattern matches: those of `dfa` with a length in `min..=max`.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub(crate) dfa: Arc<Dfa>,
    pub(crate) min: u32,
    pub(crate) max: Option<u32>,
}

#[derive(Default)]
struct Cache {
    /// Each pattern with the work that it took.
    patterns: HashMap<String, (Pattern, u64)>,
    bytes: usize,
}

/// Compiles a pattern once per process. A cached one is charged what it first cost, so whether a
/// schema fits its budget does not depend on what came before it.
pub(crate) fn compile(source: &str, budget: &mut Budget) -> Result<Pattern, Fault> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);

    if let Some((pattern, work)) = cache().patterns.get(source) {
        budget.spend(*work as usize)?;
        return Ok(pattern.clone());
    }
    let spent_before = budget.spent();
    budget.spend(16 * source.len())?;
    let mut node = parse::parse(source)?;
    let (min, max) = lift_length(&mut node);
    let pattern = Pattern { dfa: build(&node, budget)?, min, max };

    let mut cache = cache();
    if cache.bytes > CACHE_BYTES {
        *cache = Cache::default();
    }
    cache.bytes += source.len() + size_of::<Dfa>() + 4 * pattern.dfa.size();
    cache.patterns.insert(source.to_owned(), (pattern.clone(), budget.spent() - spent_before));
    Ok(pattern)
}

/// The whole of a pattern as one automaton, not cached.
pub(crate) fn automaton(source: &str, budget: &mut Budget) -> Result<Arc<Dfa>, Fault> {
    build(&parse::parse(source)?, budget)
}

fn build(pattern: &Node, budget: &mut Budget) -> Result<Arc<Dfa>, Fault> {
    let (alphabet, is_word) = nfa::alphabet(pattern, budget)?;
    let program = nfa::program(pattern, &alphabet, budget)?;
    let table = determinize::search(&program, &is_word, budget)?;
    budget.spend(2 * table.next.len())?;
    Ok(Arc::new(Dfa::new(&table, &alphabet)))
}

/// Turns `^[a-z]{3,64}$` into `^[a-z]*$` and a length, which is a counter and not 64 states.
fn lift_length(pattern: &mut Node) -> (u32, Option<u32>) {
    if let Node::Sequence(nodes) = pattern
        && let [Node::Look(Look::Start), middle, Node::Look(Look::End)] = nodes.as_mut_slice()
        && let Node::Repeat { node, min, max } = middle
        && let Node::Set(_) = **node
    {
        return (std::mem::take(min), max.take());
    }
    (0, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(source: &str, text: &str) -> bool {
        let pattern = compile(source, &mut Budget::new(u64::MAX)).unwrap();
        let length = text.chars().count() as u32;
        (pattern.min..=pattern.max.unwrap_or(u32::MAX)).contains(&length)
            && pattern.dfa.accepts(text)
    }

    fn random_pattern(random: &mut fastrand::Rng, depth: u32) -> String {
        const LEAVES: [&str; 16] = [
            "a",
            "b",
            "é",
            "-",
            ".",
            r"\d",
            r"\W",
            r"\s",
            "[^a]",
            "[a-c1]",
            "^",
            "$",
            r"\b",
            r"\B",
            r"\p{L}",
            r"\u{1F980}",
        ];
        if depth == 0 {
            return LEAVES[random.usize(..LEAVES.len())].to_owned();
        }
        let [a, b] = [(); 2].map(|()| {
            let depth = random.u32(..depth);
            random_pattern(random, depth)
        });
        match random.u8(..10) {
            0 => format!("(?:{a}|{b})"),
            1 => format!("({a})*{b}"),
            2 => format!("(?:{a}){{1,2}}?{b}"),
            3 => format!("(?={a}){b}"),
            4 => format!("{a}(?!{b})"),
            5 => format!("^(?:{a})+$"),
            _ => format!("{a}{b}"),
        }
    }

    #[test]
    fn agrees_with_an_independent_engine() {
        let mut random = fastrand::Rng::with_seed(262);
        let letters = ['a', 'b', 'c', 'é', '-', '1', ' ', '\n', '🦀'];
        for _ in 0..1500 {
            let source = random_pattern(&mut random, 4);
            let oracle = regress::Regex::with_flags(&source, "u").unwrap();
            for _ in 0..30 {
                let length = random.usize(..6);
                let text: String = (0..length).filter_map(|_| random.choice(letters)).collect();
                let expected = oracle.find(&text).is_some();
                assert_eq!(matches(&source, &text), expected, "{source} on {text:?}");
            }
        }
    }

    #[test]
    fn reads_legacy_syntax() {
        for (source, yes, no) in [
            (r"^[\w-.]+$", "a-.", "a,"),
            (r"^{a}\-]$", "{a}-]", "a"),
            (r"^a{,2}$", "aa", "a{,2}"),
            (r"^a{,}$", "a{,}", "aa"),
            (r"^[[:print:]]+$", "a b~", "é]"),
            (r"^[^[:^alpha:]\d]$", "Z", "1"),
            (r"^[a-z&&[^b]]$", "a", "b"),
            (r"^[[a]b$", "[b", "b"),
            (r"^\ud83e\udd80$", "🦀", "a"),
            (r"^[^][\b]\cJ\0$", "\n\u{8}\n\0", "a"),
            (r"^[a&&b]\<$", "&<", "c<"),
            (r"^(?<year>\d{2})[]?$", "26", "2"),
        ] {
            assert!(matches(source, yes), "{source} should match {yes:?}");
            assert!(!matches(source, no), "{source} should not match {no:?}");
        }
    }

    #[test]
    fn refuses_what_it_cannot_enforce() {
        for source in [r"(a)\1", "(?<=a)b", "(?i)a", r"\Aa", "(a", "a)", "[b-a]", "*", "a{2,1}"] {
            assert!(compile(source, &mut Budget::new(u64::MAX)).is_err(), "{source}");
        }
    }
}
