//! The syntax of patterns, in all the dialects at once, read as code points.
//!
//! Each piece of syntax rules out the dialects that lack it, or in which nobody would mean it: `\A`
//! is a plain `A` in older JavaScript. A first reading thus finds the candidates. Unless ECMA-262's
//! Unicode mode is among them, the pattern is read again with their [`Meaning`].

mod class;
mod escape;
mod group;

use regex_syntax::hir::{ClassUnicode, Look};

use super::dialect::{Bound, Dialects, GO, LEGACY, Meaning, PYTHON, RUST, UNICODE};
use super::node::{Direction, Node};
use super::sets::{cased, negated, span};
use crate::budget::Budget;
use crate::error::Fault;

/// The pattern as ECMA-262 means it, and the dialects that have all of its syntax.
pub(super) fn parse(source: &str, budget: &mut Budget) -> Result<(Node, Dialects), Fault> {
    Parser::new(source, Meaning::new(UNICODE, Bound::Inner), Dialects::all(), budget).whole()
}

/// One bound of a pattern that [`parse`] found to be in other `dialects`. If none has all of its
/// syntax, as with Java's or Ruby's, each is a candidate.
pub(super) fn parse_foreign(
    source: &str,
    (dialects, bound): (Dialects, Bound),
    budget: &mut Budget,
) -> Result<Node, Fault> {
    let candidates = if dialects.is_empty() { Dialects::all() } else { dialects };
    Ok(Parser::new(source, Meaning::new(candidates, bound), dialects, budget).whole()?.0)
}

struct Parser<'a> {
    rest: &'a str,
    meaning: Meaning,
    /// The dialects that have not been ruled out.
    possible: Dialects,
    /// Whether `\[` stands anywhere, which a lone `]` may then be the partner of.
    has_escaped_bracket: bool,
    length: usize,
    depth: usize,
    budget: &'a mut Budget,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, meaning: Meaning, possible: Dialects, budget: &'a mut Budget) -> Self {
        let (has_escaped_bracket, length) = (source.contains(r"\["), source.len());
        Self { rest: source, meaning, possible, has_escaped_bracket, length, depth: 0, budget }
    }

    fn whole(mut self) -> Result<(Node, Dialects), Fault> {
        let node = self.choice()?;
        let is_over = self.rest.is_empty();
        is_over.then_some((node, self.possible)).ok_or_else(|| malformed("a `)` closes no group"))
    }

    fn only_in(&mut self, dialects: Dialects) {
        self.possible &= dialects;
    }

    /// For text that is literal everywhere but in Rust. That is plainly no Rust where JavaScript
    /// could read the pattern, and is otherwise in doubt.
    fn literal_but_in_rust(&mut self, text: &str) -> Result<(), Fault> {
        if self.meaning.candidates.contains(RUST) && !self.possible.contains(LEGACY) {
            let reason = format!("`{text}` is an operator in Rust and text elsewhere; rewrite it");
            return Err(unsupported(&reason));
        }
        Ok(())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Result<char, Fault> {
        let mut characters = self.rest.chars();
        let next = characters.next().ok_or_else(|| malformed("it ends too early"))?;
        self.rest = characters.as_str();
        Ok(next)
    }

    fn until(&mut self, end: char) -> Result<&'a str, Fault> {
        let missing = || malformed(&format!("a `{end}` is missing"));
        let (inside, rest) = self.rest.split_once(end).ok_or_else(missing)?;
        self.rest = rest;
        Ok(inside)
    }

    /// Skips comments, and whitespace under `(?x)`.
    fn skip_layout(&mut self) -> Result<(), Fault> {
        loop {
            let is_verbose = self.meaning.flags.is_verbose;
            if self.eat("(?#") {
                self.only_in(PYTHON);
                self.until(')')?;
            } else if is_verbose && self.eat("#") {
                self.rest = self.rest.split_once('\n').unwrap_or_default().1;
            } else if is_verbose && self.rest.starts_with(|it: char| it.is_ascii_whitespace()) {
                self.rest = self.rest.trim_ascii_start();
            } else {
                return Ok(());
            }
        }
    }

    fn choice(&mut self) -> Result<Node, Fault> {
        let mut options = vec![self.sequence()?];
        while self.eat("|") {
            options.push(self.sequence()?);
        }
        Ok(if options.len() == 1 { options.remove(0) } else { Node::Choice(options) })
    }

    fn sequence(&mut self) -> Result<Node, Fault> {
        let mut nodes = Vec::new();
        self.skip_layout()?;
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let is_assertion = ["^", "$", r"\b", r"\B", "(?=", "(?!", "(?<=", "(?<!"]
                .iter()
                .any(|start| self.rest.starts_with(start));
            let before = nodes.len();
            self.atom(&mut nodes)?;
            self.skip_layout()?;
            if nodes.len() > before
                && let Some((min, max)) = self.quantifier()?
                && let Some(last) = nodes.pop()
            {
                self.only_in(if is_assertion { !UNICODE } else { Dialects::all() });
                nodes.push(Node::Repeat { node: Box::new(last), min, max });
                self.skip_layout()?;
            }
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::Sequence(nodes) })
    }

    fn quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>, Fault> {
        let (range, length) = match self.rest.as_bytes().first() {
            Some(b'*') => ((0, None), 1),
            Some(b'+') => ((1, None), 1),
            Some(b'?') => ((0, Some(1)), 1),
            Some(b'{') if let Some(counted) = counted(self.rest) => counted,
            _ => return Ok(None),
        };
        if range.1.is_some_and(|max| max < range.0) {
            return Err(malformed("a `{min,max}` is out of order"));
        }
        if self.rest.starts_with("{,") {
            self.only_in(PYTHON);
        }
        self.rest = &self.rest[length..];
        if self.eat("+") {
            return Err(unsupported("it has a possessive quantifier; leave out the last `+`"));
        }
        // Laziness changes which match is found, never whether there is one.
        self.eat("?");
        Ok(Some(range))
    }

    /// Adds one node, as a rule. `(?i)` adds none, and `\Q…\E` one for each character.
    fn atom(&mut self, nodes: &mut Vec<Node>) -> Result<(), Fault> {
        if self.quantifier()?.is_some() {
            return Err(malformed("a quantifier has nothing to repeat"));
        }
        let flags = self.meaning.flags;
        let node = match self.next()? {
            '^' if flags.is_multiline => self.line_edge(Direction::Behind),
            '$' if flags.is_multiline => self.line_edge(Direction::Ahead),
            '^' => Node::Look(Look::Start),
            '$' => self.end(self.meaning.candidates.contains(PYTHON)),
            '.' if flags.dot_takes_all => Node::Set(negated(ClassUnicode::empty())),
            '.' => Node::Set(self.meaning.within_line()),
            '(' => return self.group().map(|group| nodes.extend(group)),
            '[' => Node::Set(self.class()?),
            '\\' => return self.escaped_atom(nodes),
            literal => {
                match literal {
                    '{' if is_spaced_count(self.rest) => {
                        let reason = "a count with a space in it is text everywhere but in Rust; \
                                      leave out the space, or write `\\{`";
                        return Err(unsupported(reason));
                    }
                    '{' => self.only_in(LEGACY | GO | PYTHON),
                    '}' | ']' => self.only_in(!UNICODE),
                    _ => {}
                }
                Node::Set(self.literal(literal.into(), literal.into())?)
            }
        };
        nodes.push(node);
        Ok(())
    }

    fn line_edge(&self, direction: Direction) -> Node {
        Node::around(direction, true, Node::Set(self.meaning.flipped_if(true).within_line()))
    }

    /// A final line break is never written on the strength of Python's leniency.
    fn end(&self, may_precede_newline: bool) -> Node {
        match self.meaning.bound {
            Bound::Outer if may_precede_newline => Node::end_or_final_newline(),
            _ => Node::Look(Look::End),
        }
    }

    fn literal(&mut self, low: u32, high: u32) -> Result<ClassUnicode, Fault> {
        let characters = span(low, high);
        self.charge_folding(&characters)?;
        Ok(self.meaning.literal(characters))
    }

    fn charge_folding(&mut self, characters: &ClassUnicode) -> Result<(), Fault> {
        const LOOKING_UP: usize = 200;
        if !self.meaning.flags.ignores_case {
            return Ok(());
        }
        let visited: usize = cased(characters).ranges().iter().map(|range| range.len()).sum();
        self.budget.spend(LOOKING_UP + 8 * visited)
    }
}

/// Reads `{n}`, `{n,}`, `{,m}`, `{,}` or `{n,m}` and gives its length. Any other `{` is a literal.
fn counted(text: &str) -> Option<((u32, Option<u32>), usize)> {
    let end = 1 + text[1..].find(|c: char| !c.is_ascii_digit() && c != ',')?;
    let number = |digits: &str| (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX));
    let inside = &text[1..end];
    let range = match inside.split_once(',') {
        None => (number(inside)?, number(inside)),
        Some((_, max)) if max.contains(',') => return None,
        Some((min, max)) => (number(min).unwrap_or(0), number(max)),
    };
    text[end..].starts_with('}').then_some((range, end + 1))
}

/// Whether `text` goes on from a `{` as in `{1, 3}`.
fn is_spaced_count(text: &str) -> bool {
    let is_part = |it: char| it.is_ascii_digit() || it == ',' || it.is_whitespace();
    let (inside, rest) = text.split_at(text.find(|it| !is_part(it)).unwrap_or(0));
    rest.starts_with('}')
        && inside.contains(|it: char| it.is_ascii_digit())
        && inside.matches(',').count() < 2
}

fn malformed(cause: &str) -> Fault {
    Fault::Invalid(format!("`pattern` is not a regular expression: {cause}"))
}

fn unsupported(reason: &str) -> Fault {
    Fault::unsupported("pattern", reason)
}
