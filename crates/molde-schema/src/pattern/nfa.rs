//! A parsed pattern as a Thompson NFA whose bytes are character classes.
//!
//! Spelling each class as one byte keeps UTF-8 out of the automata: `\p{L}` is one transition,
//! not hundreds of states.

use regex_automata::nfa::thompson::{self, NFA};
use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, ClassUnicode, Hir, Look, Repetition,
};

use super::node::{Direction, Node};
use super::sets::ascii_word;
use crate::budget::Budget;
use crate::dfa::Alphabet;
use crate::error::Fault;

const LARGEST_NFA_BYTES: usize = 4 << 20;

/// An NFA in which capture group `i + 1` is empty and stands for `arounds[i]`.
pub(super) struct Program {
    pub(super) nfa: NFA,
    pub(super) arounds: Vec<Around>,
    /// Whether a lookbehind is among them, at any depth.
    pub(super) looks_behind: bool,
}

pub(super) struct Around {
    pub(super) direction: Direction,
    pub(super) negated: bool,
    pub(super) program: Program,
}

/// The classes of characters that `pattern` tells apart, and which of them make up words. With
/// no `\b` in the pattern, none does.
pub(super) fn alphabet(
    pattern: &Node,
    budget: &mut Budget,
) -> Result<(Alphabet, Vec<bool>), Fault> {
    let (mut sets, mut has_boundary) = (Vec::new(), false);
    collect_sets(pattern, &mut sets, &mut has_boundary);
    let words = if has_boundary { ascii_word() } else { ClassUnicode::empty() };
    sets.push(&words);
    sets.sort_unstable_by_key(|set| set.ranges());
    sets.dedup();

    let ranges = sets.iter().flat_map(|set| set.ranges());
    budget.spend(ranges.clone().count().saturating_mul(sets.len()))?;
    let cuts = ranges.flat_map(|range| [range.start() as u32, range.end() as u32 + 1]);
    let alphabet =
        Alphabet::new(cuts, |c| sets.iter().map(|set| contains(set, c)).collect::<Vec<_>>());
    if alphabet.len() > 256 {
        let reason = "a pattern tells more than 256 sets of characters apart; use `enum` for lists";
        return Err(Fault::TooComplex(reason.to_owned()));
    }
    let is_word = alphabet.examples().iter().map(|&example| contains(&words, example)).collect();
    Ok((alphabet, is_word))
}

pub(super) fn program(
    pattern: &Node,
    alphabet: &Alphabet,
    budget: &mut Budget,
) -> Result<Program, Fault> {
    let mut arounds = Vec::new();
    let hir = lower(pattern, alphabet, &mut arounds, budget)?;
    let config = thompson::Config::new().utf8(false).nfa_size_limit(Some(LARGEST_NFA_BYTES));
    let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir).map_err(|_| {
        Fault::TooComplex(
            "a pattern repeats too much; bound its length with `maxLength`".to_owned(),
        )
    })?;
    budget.spend(8 * nfa.states().len())?;
    let looks_behind =
        arounds.iter().any(|it| it.direction == Direction::Behind || it.program.looks_behind);
    Ok(Program { nfa, arounds, looks_behind })
}

fn lower(
    node: &Node,
    alphabet: &Alphabet,
    arounds: &mut Vec<Around>,
    budget: &mut Budget,
) -> Result<Hir, Fault> {
    budget.spend(alphabet.len())?;
    let mut lower_all = |nodes: &[Node]| -> Result<Vec<Hir>, Fault> {
        nodes.iter().map(|node| lower(node, alphabet, arounds, budget)).collect()
    };
    Ok(match node {
        Node::Set(set) => {
            let examples = alphabet.examples().iter().zip(0..=u8::MAX);
            let classes = examples.filter(|(example, _)| contains(set, **example));
            let classes = classes.map(|(_, class)| ClassBytesRange::new(class, class));
            Hir::class(Class::Bytes(ClassBytes::new(classes)))
        }
        Node::Look(look) => Hir::look(*look),
        Node::Sequence(nodes) => Hir::concat(lower_all(nodes)?),
        Node::Choice(nodes) => Hir::alternation(lower_all(nodes)?),
        Node::Repeat { node, min, max } => {
            let sub = Box::new(lower(node, alphabet, arounds, budget)?);
            Hir::repetition(Repetition { min: *min, max: *max, greedy: true, sub })
        }
        &Node::Around { direction, negated, ref pattern } => {
            arounds.push(Around {
                direction,
                negated,
                program: program(pattern, alphabet, budget)?,
            });
            let index = arounds.len() as u32;
            Hir::capture(Capture { index, name: None, sub: Box::new(Hir::empty()) })
        }
    })
}

fn collect_sets<'a>(node: &'a Node, sets: &mut Vec<&'a ClassUnicode>, has_boundary: &mut bool) {
    match node {
        Node::Set(set) => sets.push(set),
        Node::Look(look) => *has_boundary |= !matches!(look, Look::Start | Look::End),
        Node::Around { pattern: node, .. } | Node::Repeat { node, .. } => {
            collect_sets(node, sets, has_boundary);
        }
        Node::Sequence(nodes) | Node::Choice(nodes) => {
            nodes.iter().for_each(|node| collect_sets(node, sets, has_boundary));
        }
    }
}

fn contains(set: &ClassUnicode, character: char) -> bool {
    let ranges = set.ranges();
    let first_not_below = ranges.get(ranges.partition_point(|range| range.end() < character));
    first_not_below.is_some_and(|range| range.start() <= character)
}
