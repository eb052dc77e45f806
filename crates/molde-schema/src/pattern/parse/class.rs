//! All that stands in square brackets.

use regex_syntax::hir::ClassUnicode;

use super::escape::Piece;
use super::group::DEEPEST_GROUP;
use super::{Parser, malformed, unsupported};
use crate::error::Fault;
use crate::pattern::dialect::{GO, LEGACY, Meaning, PYTHON, RUST, UNICODE};
use crate::pattern::sets::{class_of, intersection, negated, union};

const OPERATORS: [&str; 3] = ["&&", "--", "~~"];

impl Parser<'_> {
    /// Reads on from after the `[`, once for each candidate. They differ on `\w` and on `\W`, and
    /// yet agree on `[\w\W]`.
    pub(super) fn class(&mut self) -> Result<ClassUnicode, Fault> {
        let (start, meaning, nests) = (self.rest, self.meaning, self.nests());
        let readings = meaning.candidates.iter().map(|candidates| {
            (self.rest, self.meaning) = (start, Meaning { candidates, ..meaning });
            self.class_body(nests)
        });
        let readings = readings.collect::<Result<Vec<_>, _>>()?;
        self.meaning = meaning;
        Ok(meaning.join(readings))
    }

    /// Whether the class plainly holds others, as `[[:alpha:]_]` and `[a-z&&[^b]]` do. In
    /// ECMA-262 the inner `]` would end it, and leave the outer one stray. `[\w--\d]` counts too.
    fn nests(&self) -> bool {
        let (mut depth, mut is_plain) = (1, false);
        let mut bytes = self.rest.bytes().enumerate();
        while let Some((at, byte)) = bytes.next() {
            match byte {
                b'\\' => {
                    is_plain |= is_difference(&self.rest[at + 1..]);
                    bytes.next();
                }
                b'[' if depth == DEEPEST_GROUP || self.rest[at..].starts_with("[]") => break,
                b'[' => {
                    depth += 1;
                    is_plain |= !self.has_escaped_bracket
                        || posix_class(&self.rest[at..]).is_some()
                        || OPERATORS.iter().any(|it| self.rest[..at].ends_with(it));
                }
                b']' if depth == 1 => return is_plain,
                b']' => depth -= 1,
                _ => {}
            }
        }
        false
    }

    fn class_body(&mut self, nests: bool) -> Result<ClassUnicode, Fault> {
        let (outside, is_negated) = (self.meaning, self.eat("^"));
        self.meaning = outside.flipped_if(is_negated);
        let mut class = ClassUnicode::empty();
        if self.begins_with_literal_bracket() {
            self.only_in(RUST | GO | PYTHON);
            self.member(nests).map(|member| class = member)?;
        }
        class = union(class, &self.members(nests)?);
        while !self.eat("]") {
            self.only_in(RUST);
            let is_difference = self.eat("--");
            if !is_difference && !self.eat("&&") {
                return Err(unsupported("it has `~~` in a class; write that with `--`"));
            }
            self.meaning = outside.flipped_if(is_negated != is_difference);
            let other = self.members(nests)?;
            class = intersection(class, &if is_difference { negated(other) } else { other });
        }
        self.meaning = outside;
        Ok(if is_negated { negated(class) } else { class })
    }

    /// `[]` is an empty class in ECMA-262, and elsewhere the start of one that holds `]`.
    fn begins_with_literal_bracket(&self) -> bool {
        let Some(rest) = self.rest.strip_prefix(']') else { return false };
        let mut bytes = rest.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b']' => return true,
                b'[' => return !self.possible.intersects(UNICODE | LEGACY),
                _ => {}
            }
        }
        false
    }

    /// The members up to the `]`, or to an operator in a class that nests.
    fn members(&mut self, nests: bool) -> Result<ClassUnicode, Fault> {
        let mut ranges = Vec::new();
        while !(self.rest.starts_with(']') || nests && self.operator().is_some()) {
            ranges.extend_from_slice(self.member(nests)?.ranges());
        }
        Ok(ClassUnicode::new(ranges))
    }

    fn operator(&self) -> Option<&'static str> {
        OPERATORS.into_iter().find(|it| self.rest.starts_with(it))
    }

    fn member(&mut self, nests: bool) -> Result<ClassUnicode, Fault> {
        if let Some((name, length)) = posix_class(self.rest).filter(|_| nests) {
            self.only_in(RUST | GO);
            self.rest = &self.rest[length..];
            return self.posix(name);
        }
        if nests && self.eat("[") {
            self.only_in(RUST);
            return self.class_body(nests);
        }
        let (start, first) = (self.rest, self.class_piece()?);
        if self.rest.starts_with("-]") || nests && self.operator().is_some() {
            return self.set_of(first);
        }
        self.operator().map_or(Ok(()), |operator| self.literal_but_in_rust(operator))?;
        if !self.eat("-") {
            return self.set_of(first);
        }
        match (first, self.class_piece()?) {
            (Piece::CodePoint(low), Piece::CodePoint(high)) if low > high => {
                Err(malformed("a range in a class is out of order"))
            }
            (Piece::CodePoint(low), Piece::CodePoint(high)) => self.literal(low, high),
            _ if start[..start.len() - self.rest.len()].contains("--") => Err(unsupported(
                "`--` is an operator in Rust and text elsewhere; write `--[…]`, or one `\\-`",
            )),
            (first, last) => {
                self.only_in(LEGACY | GO);
                let ends = union(self.set_of(first)?, &self.set_of(last)?);
                Ok(union(ends, &self.set_of(Piece::CodePoint('-'.into()))?))
            }
        }
    }

    fn class_piece(&mut self) -> Result<Piece, Fault> {
        self.operator().map_or(Ok(()), |operator| self.literal_but_in_rust(operator))?;
        match self.next()? {
            '\\' if self.eat("b") => {
                self.only_in(UNICODE | LEGACY | PYTHON);
                Ok(Piece::CodePoint(8))
            }
            '\\' if self.eat("-") => Ok(Piece::CodePoint('-'.into())),
            '\\' if self.rest.starts_with(|it| ('1'..'8').contains(&it)) => {
                let first = self.next()?;
                self.only_in(LEGACY | GO | PYTHON);
                self.octal(first).map(Piece::CodePoint)
            }
            '\\' => self.escape(),
            literal => {
                let is_layout = literal == '#' || literal.is_whitespace();
                if is_layout && self.meaning.flags.is_verbose {
                    self.literal_but_in_rust(&format!("[{literal}]"))?;
                }
                Ok(Piece::CodePoint(literal.into()))
            }
        }
    }

    fn posix(&mut self, name: &str) -> Result<ClassUnicode, Fault> {
        let unknown = || malformed(&format!("`[:{name}:]` is not a POSIX class"));
        let class = class_of(&format!("[[:{}:]]", name.trim_start_matches('^')));
        // An unknown name is read as a class of its letters, the colon among them.
        let is_known = |class: &ClassUnicode| {
            class_of(&format!("[{}:]", name.trim_start_matches('^'))).as_ref() != Some(class)
        };
        let class = class.filter(is_known).ok_or_else(unknown)?;
        self.charge_folding(&class)?;
        let class = self.meaning.flipped_if(name.starts_with('^')).literal(class);
        Ok(if name.starts_with('^') { negated(class) } else { class })
    }
}

/// Whether letters or a set are taken from a set, as after the first backslash of `\w--\d`.
fn is_difference(escape: &str) -> bool {
    let rest = match escape.strip_prefix(['p', 'P']) {
        Some(name) if name.starts_with('{') => {
            name[1..].trim_start_matches(|it| it != '}' && it != '\\').strip_prefix('}')
        }
        Some(letter) => letter.get(1..),
        None => escape.strip_prefix(['d', 'D', 's', 'S', 'w', 'W']),
    };
    rest.and_then(|rest| rest.strip_prefix("--")).is_some_and(|taken| {
        taken.trim_start_matches('\\').starts_with(|it: char| it.is_alphanumeric() || it == '_')
    })
}

/// The name in a `[:name:]` at the start of `text`, and the length of all that.
fn posix_class(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix("[:")?;
    let letters = inside.strip_prefix('^').unwrap_or(inside);
    let rest = letters.trim_start_matches(|it: char| it.is_ascii_lowercase());
    let name = &inside[..inside.len() - rest.len()];
    (rest != letters && rest.starts_with(":]")).then_some((name, name.len() + 4))
}
