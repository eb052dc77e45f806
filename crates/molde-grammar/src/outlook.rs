//! The scalar that an output is in, or is bound to begin next.
//!
//! A mask says which tokens may come. An engine that decides between whole values also needs to know
//! which values those tokens lead to.

use molde_schema::Schema;
use molde_schema::shape::{Decimal, Language, Shape};

use crate::Grammar;
use crate::grammar::Node;
use crate::json::characters::spell;
use crate::json::{Json, Phase};
use crate::spans::Landmarks;
use crate::state::{Position, State};

/// A scalar that is not settled yet. [`Matcher::outlook`](crate::Matcher::outlook) gives it.
#[derive(Clone, Debug)]
pub struct Outlook {
    /// The offset in the output of its first byte.
    pub start: usize,
    /// The forced bytes that are still to come before it.
    pub lead_in: Vec<u8>,
    /// What it may be.
    pub prospect: Prospect,
    /// Whether it has not begun, and may also be null.
    pub may_be_null: bool,
    json: Json,
    schema: Schema,
    landmarks: Landmarks,
}

/// What a scalar may be.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Prospect {
    /// One of several [options](Outlook::options): listed strings, booleans and null.
    Options,
    /// A quoted string.
    Quote,
    /// Among other things, a string of which nothing is asked but its length.
    FreeString,
    /// Among other things, a number, or a string that has a pattern or a format.
    Described,
}

impl Outlook {
    /// The outlook of `state` as it stands, after the `lead_in` that led there.
    pub(crate) fn at(grammar: &Grammar, state: &State, lead_in: &[u8]) -> Option<Self> {
        let ([candidate], landmarks) = (&*state.candidates, state.landmarks()?) else {
            return None;
        };
        let (Position::Json(json), Node::Json(schema, _)) =
            (&candidate.position, grammar.node(candidate.node))
        else {
            return None;
        };
        let (start, prospect) = match &json.phase {
            Phase::Value { may_close: false } if json.gap > 0 || !json.is_spaced(schema) => {
                (state.offset, before_value(&shapes(json, schema))?)
            }
            Phase::Number(_) => (landmarks.last_begin()?, Prospect::Described),
            Phase::String(lexeme) if !lexeme.is_key => {
                let scope = json.scope(schema);
                let languages = lexeme.languages().map(|(source, _)| scope.language(source));
                let listed = lexeme.lists().map(|(_, literals)| literals.len()).sum();
                (landmarks.last_begin()?, of_strings(languages, listed)?)
            }
            _ => return None,
        };
        let may_be_null = start == state.offset && json.step(schema, b'n').is_some();
        let (json, schema, landmarks) = (json.clone(), schema.clone(), landmarks.clone());
        Some(Self {
            start,
            lead_in: lead_in.to_vec(),
            prospect,
            may_be_null,
            json,
            schema,
            landmarks,
        })
    }

    /// The keys that lead to the scalar, from the outermost in.
    pub fn keys(&self) -> Vec<String> {
        self.landmarks.open_keys()
    }

    /// The listed strings, booleans and null that it may still become, as sorted JSON texts.
    pub fn options(&self) -> Vec<String> {
        let opened = self.json.string().is_none().then(|| self.json.step(&self.schema, b'"'));
        let mut options = Vec::new();
        if opened.is_some() {
            let is_allowed = |it: &&str| self.json.step(&self.schema, it.as_bytes()[0]).is_some();
            options
                .extend(["false", "null", "true"].into_iter().filter(is_allowed).map(Into::into));
        }
        let opened = opened.flatten();
        let json = opened.as_ref().unwrap_or(&self.json);
        let scope = json.scope(&self.schema);
        if let Some(lexeme) = json.string() {
            for (owner, literals) in lexeme.lists() {
                for literal in literals.filter(|&it| lexeme.permits(scope, owner, it)) {
                    let text = String::from_utf8_lossy(scope.literals(owner).get(literal));
                    options.push(format!("\"{}\"", String::from_iter(text.chars().map(spell))));
                }
            }
        }
        options.sort_unstable();
        options.dedup();
        options
    }

    /// The [options](Self::options) and the integers, if it has not begun, can be nothing else, and
    /// has at most so many integers. A rating from 1 to 5 is such a value.
    pub fn options_with_integers(&self, most: usize) -> Option<Vec<String>> {
        matches!(self.json.phase, Phase::Value { .. }).then_some(())?;
        let shapes = shapes(&self.json, &self.schema);
        shapes.iter().all(|shape| shape.languages.is_empty()).then_some(())?;
        let numbers = shapes.iter().flat_map(|shape| &shape.numbers).flat_map(|it| it.examples());
        let integer =
            |number: Decimal| Some(number.to_string().parse::<f64>().ok()?).filter(is_integer);
        let integers = numbers.take(most + 1).map(integer).collect::<Option<Vec<_>>>()?;
        (integers.len() <= most).then_some(())?;
        let mut options = self.options();
        options.extend(integers.iter().map(f64::to_string));
        options.sort_unstable();
        options.dedup();
        Some(options)
    }
}

/// Up to here a float holds every integer exactly.
fn is_integer(number: &f64) -> bool {
    number.fract() == 0.0 && number.abs() < 1e15
}

fn shapes<'a>(json: &Json, schema: &'a Schema) -> Vec<&'a Shape> {
    json.stack.expected(schema).into_iter().map(|id| schema.shape(id)).collect()
}

fn before_value(shapes: &[&Shape]) -> Option<Prospect> {
    let any = |has: fn(&Shape) -> bool| shapes.iter().any(|shape| has(shape));
    if any(|shape| !shape.arrays.is_empty() || !shape.objects.is_empty()) {
        return None;
    }
    let (has_null, languages) = (any(|it| it.null), shapes.iter().flat_map(|it| &it.languages));
    let booleans = [any(|it| it.booleans[0]), any(|it| it.booleans[1])].map(usize::from);
    let listed = shapes.iter().map(|it| it.literals.indices().len()).chain(booleans).sum();
    match of_strings(languages, listed) {
        Some(Prospect::FreeString) => Some(Prospect::FreeString),
        _ if any(|shape| !shape.numbers.is_empty()) => Some(Prospect::Described),
        None if has_null && listed == 1 => Some(Prospect::Options),
        prospect => prospect,
    }
}

/// The prospect of a string that is in one of `languages`, or is one of so many `listed` values.
fn of_strings<'a>(
    languages: impl Iterator<Item = &'a Language>,
    listed: usize,
) -> Option<Prospect> {
    let (quoted, others): (Vec<_>, Vec<_>) = languages.partition(|it| it.is_quoted());
    match (quoted.len(), others.len(), listed) {
        (0, 0, 0 | 1) => None,
        (0, 0, _) => Some(Prospect::Options),
        (_, 0, 0) => Some(Prospect::Quote),
        _ if others.iter().any(|it| it.dfa().is_universal()) => Some(Prospect::FreeString),
        _ => Some(Prospect::Described),
    }
}
