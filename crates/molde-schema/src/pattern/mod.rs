//! Patterns as automata over the decoded string.

mod determinize;
mod dialect;
mod nfa;
mod node;
mod parse;
mod sets;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex_syntax::hir::Look;

use self::dialect::{Bound, UNICODE};
use self::node::Node;
pub(crate) use self::sets::class_of;
use crate::budget::Budget;
use crate::dfa::Dfa;
use crate::error::Fault;
use crate::{Limits, Pointer, SchemaError};

/// The cache starts afresh when it holds more than this.
const CACHE_BYTES: usize = 8 << 20;

/// The most work for an outer bound. Few schemas need one, and "any string" is always sound.
const OUTER_WORK: u64 = 200_000;

#[derive(Clone)]
pub(crate) struct Pattern {
    /// The strings that surely match.
    pub(crate) inner: Strings,
    /// All that may, if dialects differ on that.
    pub(crate) outer: Option<Strings>,
    /// How it was read, unless it is ECMA-262's.
    pub(crate) assumption: Option<Arc<str>>,
}

/// Those of `dfa` with a length in `min..=max`.
#[derive(Clone)]
pub(crate) struct Strings {
    pub(crate) dfa: Arc<Dfa>,
    pub(crate) min: u32,
    pub(crate) max: Option<u32>,
}

impl Strings {
    pub(crate) fn has(&self, text: &str) -> bool {
        let length = text.chars().count() as u32;
        (self.min..=self.max.unwrap_or(u32::MAX)).contains(&length) && self.dfa.accepts(text)
    }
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
    let pattern = read(source, budget)?;

    let mut cache = cache();
    if cache.bytes > CACHE_BYTES {
        *cache = Cache::default();
    }
    let bounds = pattern.outer.iter().chain([&pattern.inner]);
    cache.bytes +=
        source.len() + bounds.map(|it| size_of::<Dfa>() + 4 * it.dfa.size()).sum::<usize>();
    cache.patterns.insert(source.to_owned(), (pattern.clone(), budget.spent() - spent_before));
    Ok(pattern)
}

/// A `pattern` that matches only the strings of which `regex` matches the whole.
///
/// ```
/// assert_eq!(molde_schema::whole_match("a|b")?, "^(?:a|b)$");
/// assert!(molde_schema::whole_match("a)|(b").is_err());
/// # Ok::<(), molde_schema::SchemaError>(())
/// ```
pub fn whole_match(regex: &str) -> Result<String, SchemaError> {
    let budget = &mut Budget::new(Limits::default().work);
    let mut check = |source: &str| {
        let parsed = budget.spend(16 * source.len()).and_then(|()| parse::parse(source, budget));
        parsed.map(drop).map_err(|fault| fault.at(Pointer::default()))
    };
    check(regex)?;
    // Python takes flags only at the very start. They may change what `^` and `$` mean.
    let letters = regex.strip_prefix("(?").map(|it| it.trim_start_matches(char::is_alphabetic));
    let (start, body, end) = match letters.and_then(|rest| rest.strip_prefix(')')) {
        Some(body) => (format!(r"{}\A", &regex[..regex.len() - body.len()]), body, r"\z"),
        None => ("^".to_owned(), regex, "$"),
    };
    let mut wrapped = |closer| {
        let whole = format!("{start}(?:{body}{closer}){end}");
        check(&whole).map(|()| whole)
    };
    // A last comment, or a `\Q`, would run on over the closing bracket.
    wrapped("").or_else(|error| wrapped("\n").or_else(|_| wrapped(r"\E")).or(Err(error)))
}

fn read(source: &str, budget: &mut Budget) -> Result<Pattern, Fault> {
    let (node, dialects) = parse::parse(source, budget)?;
    if dialects.contains(UNICODE) {
        let inner = strings(node, Bound::Inner, budget)?;
        return Ok(Pattern { inner, outer: None, assumption: None });
    }
    let inner = parse::parse_foreign(source, (dialects, Bound::Inner), budget)?;
    let outer = parse::parse_foreign(source, (dialects, Bound::Outer), budget)?;
    let outer = (outer != inner).then(|| {
        match budget.within(OUTER_WORK, |budget| strings(outer, Bound::Outer, budget)) {
            Err(Fault::TooComplex(_)) => Ok(Strings { dfa: Dfa::universal(), min: 0, max: None }),
            result => result,
        }
    });
    let (outer, inner) = (outer.transpose()?, strings(inner, Bound::Inner, budget)?);
    let assumption = dialects.assumption();
    if inner.dfa.is_empty() && outer.as_ref().is_some_and(|outer| !outer.dfa.is_empty()) {
        let remedy = r"for a `\w` or `\b` of any script, begin with `(?u)`";
        let reason = format!("{assumption}, which is no string; {remedy}");
        return Err(Fault::unsupported("pattern", reason));
    }
    Ok(Pattern { inner, outer, assumption: Some(assumption.into()) })
}

fn strings(mut pattern: Node, bound: Bound, budget: &mut Budget) -> Result<Strings, Fault> {
    let (min, max) = lift_length(&mut pattern, bound).unwrap_or((0, None));
    Ok(Strings { dfa: build(&pattern, budget)?, min, max })
}

/// The whole of an ECMA-262 pattern as one automaton, not cached.
pub(crate) fn automaton(source: &str, budget: &mut Budget) -> Result<Arc<Dfa>, Fault> {
    build(&parse::parse(source, budget)?.0, budget)
}

fn build(pattern: &Node, budget: &mut Budget) -> Result<Arc<Dfa>, Fault> {
    let (alphabet, is_word) = nfa::alphabet(pattern, budget)?;
    let program = nfa::program(pattern, &alphabet, budget)?;
    let table = determinize::search(&program, &is_word, budget)?;
    budget.spend(2 * table.next.len())?;
    Ok(Arc::new(Dfa::new(&table, &alphabet)))
}

/// Turns `^[a-z]{3,64}$` into `^[a-z]*$` and a length, which is a counter and not 64 states.
fn lift_length(pattern: &mut Node, bound: Bound) -> Option<(u32, Option<u32>)> {
    let Node::Sequence(nodes) = pattern else { return None };
    let [Node::Look(Look::Start), Node::Repeat { node, min, max }, end] = &mut nodes[..] else {
        return None;
    };
    let slack = match end {
        Node::Look(Look::End) => 0,
        // This takes in a few strings too many, as an outer bound may.
        _ if bound == Bound::Outer && *end == Node::end_or_final_newline() => 1,
        _ => return None,
    };
    matches!(**node, Node::Set(_))
        .then(|| (std::mem::take(min), max.take().map(|max| max.saturating_add(slack))))
}
