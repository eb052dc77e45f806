//! All that begins with a backslash.

use regex_syntax::hir::{ClassUnicode, Look};

use super::{Parser, malformed, unsupported};
use crate::error::Fault;
use crate::pattern::dialect::{Bound, Dialects, GO, LEGACY, PYTHON, RUST, UNICODE};
use crate::pattern::node::{Direction, Node};
use crate::pattern::sets::{class_of, negated};

/// What an escape or a class member stands for. A code point may be a surrogate, which no
/// string holds.
pub(super) enum Piece {
    CodePoint(u32),
    Set(ClassUnicode),
}

impl Parser<'_> {
    /// Reads on from after a backslash that is in no class.
    pub(super) fn escaped_atom(&mut self, nodes: &mut Vec<Node>) -> Result<(), Fault> {
        if self.eat("Q") {
            self.only_in(GO);
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            for point in quoted.chars().map(u32::from) {
                nodes.push(Node::Set(self.literal(point, point)?));
            }
            return Ok(());
        }
        if ["b{start", "b{end"].iter().any(|it| self.rest.starts_with(it)) {
            return Err(unsupported(r"it has Rust's `\b{start}` or `\b{end}`; write `\b` instead"));
        }
        if let Some(operator) = ["<", ">"].iter().find(|it| self.rest.starts_with(*it)) {
            self.literal_but_in_rust(&format!("\\{operator}"))?;
        }
        let assertion = ["b", "B", "A", "z", "Z"].into_iter().find(|letter| self.eat(letter));
        let (node, dialects) = match assertion {
            Some("A") => (Node::Look(Look::Start), RUST | GO | PYTHON),
            Some("z") => (Node::Look(Look::End), RUST | GO | PYTHON),
            // In Java, Ruby and Perl it may precede a final line break.
            Some("Z") => (self.end(self.meaning.candidates != PYTHON), PYTHON),
            Some(letter) => (self.boundary(letter == "B")?, Dialects::all()),
            None => {
                let piece = self.escape()?;
                (Node::Set(self.set_of(piece)?), Dialects::all())
            }
        };
        self.only_in(dialects);
        nodes.push(node);
        Ok(())
    }

    fn boundary(&mut self, is_negated: bool) -> Result<Node, Fault> {
        let meaning = self.meaning;
        let (word, not_outside) = (meaning.word(), meaning.flipped_if(true).word());
        self.budget.spend(4 * (word.ranges().len() + not_outside.ranges().len()))?;
        let boundary = Node::boundary(is_negated, &word, &not_outside);
        if !(is_negated && meaning.candidates.contains(PYTHON) && meaning.bound == Bound::Inner) {
            return Ok(boundary);
        }
        // Before 3.14, Python's `\B` does not match in an empty string.
        let empty = Node::Sequence(vec![Node::Look(Look::Start), Node::Look(Look::End)]);
        Ok(Node::Sequence(vec![boundary, Node::around(Direction::Ahead, true, empty)]))
    }

    pub(super) fn set_of(&mut self, piece: Piece) -> Result<ClassUnicode, Fault> {
        match piece {
            Piece::CodePoint(point) => self.literal(point, point),
            Piece::Set(set) => Ok(set),
        }
    }

    /// An escape that may stand in a class too.
    pub(super) fn escape(&mut self) -> Result<Piece, Fault> {
        let letter = self.next()?;
        let is_negated = letter.is_ascii_uppercase();
        let meaning = self.meaning.flipped_if(is_negated);
        let signed = |class| if is_negated { negated(class) } else { class };
        let class = match letter.to_ascii_lowercase() {
            'd' => signed(meaning.digit()),
            'w' => signed(meaning.word()),
            's' => signed(meaning.space()),
            'p' => self.property(is_negated)?,
            _ => return self.character_escape(letter).map(Piece::CodePoint),
        };
        self.budget.spend(4 * class.ranges().len())?;
        Ok(Piece::Set(class))
    }

    fn property(&mut self, is_negated: bool) -> Result<ClassUnicode, Fault> {
        let is_braced = self.eat("{");
        let written = if is_braced { self.until('}')?.to_owned() } else { self.next()?.into() };
        let name = written.strip_prefix('^').unwrap_or(&written);
        // ECMA-262 has exact names, and wants `Script=` before that of a script.
        let is_loose = !name.contains('=') && name.starts_with(char::is_lowercase)
            || name.contains([' ', '-', ':'])
            || class_of(&format!(r"\p{{sc={name}}}")).is_some();
        self.only_in(match () {
            () if name != written => GO,
            () if is_loose || !is_braced => RUST | GO,
            () => UNICODE | RUST | GO,
        });
        let unknown = || malformed(&format!("`{name}` is not a Unicode property"));
        let class = match name.trim_start_matches("General_Category=").trim_start_matches("gc=") {
            // No string holds a surrogate.
            "Cs" | "Surrogate" => ClassUnicode::empty(),
            _ => class_of(&format!(r"\p{{{name}}}")).ok_or_else(unknown)?,
        };
        self.charge_folding(&class)?;
        Ok(self.meaning.property(&class, is_negated != (name != written)))
    }

    fn character_escape(&mut self, letter: char) -> Result<u32, Fault> {
        let is_next = |test: fn(&char) -> bool| self.rest.starts_with(|next| test(&next));
        let everywhere = Dialects::all();
        let (point, dialects) = match letter {
            't' => (9, everywhere),
            'n' => (10, everywhere),
            'v' => (11, everywhere),
            'f' => (12, everywhere),
            'r' => (13, everywhere),
            'a' => (7, RUST | GO | PYTHON),
            '0' if !is_next(char::is_ascii_digit) => (0, !RUST),
            '0' => (self.octal(letter)?, LEGACY | GO | PYTHON),
            // Outside a class, fewer than three digits are a backreference.
            '1'..='7' if octal_digits(self.rest) == 2 => {
                (self.octal(letter)?, LEGACY | GO | PYTHON)
            }
            'c' if is_next(char::is_ascii_alphabetic) => {
                (u32::from(self.next()?) % 32, UNICODE | LEGACY)
            }
            'x' if self.eat("{") => (hex(self.until('}')?)?, RUST | GO),
            'x' => (self.hex(2)?, everywhere),
            'u' if self.eat("{") => (hex(self.until('}')?)?, UNICODE | RUST),
            'u' => self.utf16()?,
            'U' if self.eat("{") => (hex(self.until('}')?)?, RUST),
            'U' => (self.hex(8)?, RUST | PYTHON),
            '1'..='9' | 'k' => return Err(backreference()),
            'a'..='z' | 'A'..='Z' => {
                return Err(malformed(&format!("`\\{letter}` is not a known escape")));
            }
            _ if r"^$\.*+?()[]{}|/".contains(letter) => (letter.into(), everywhere),
            _ if letter.is_ascii() => (letter.into(), !UNICODE),
            _ => (letter.into(), LEGACY | PYTHON),
        };
        self.only_in(dialects);
        Ok(point)
    }

    /// Reads on from after the `first` digit.
    pub(super) fn octal(&mut self, first: char) -> Result<u32, Fault> {
        let (digits, rest) = self.rest.split_at(octal_digits(self.rest));
        self.rest = rest;
        let byte = u8::from_str_radix(&format!("{first}{digits}"), 8);
        byte.map(u32::from).map_err(|_| malformed("an octal escape is above `\\377`"))
    }

    fn utf16(&mut self) -> Result<(u32, Dialects), Fault> {
        let unit = self.hex(4)?;
        let before = self.rest;
        if (0xD800..0xDC00).contains(&unit)
            && self.eat("\\u")
            && let Ok(low @ 0xDC00..0xE000) = self.hex(4)
        {
            return Ok((0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00), UNICODE | LEGACY));
        }
        self.rest = before;
        Ok((unit, !GO))
    }

    fn hex(&mut self, length: usize) -> Result<u32, Fault> {
        let (digits, rest) = self.rest.split_at_checked(length).unwrap_or(("", ""));
        self.rest = rest;
        hex(digits)
    }
}

/// How many of the next two characters go on with an octal escape.
fn octal_digits(text: &str) -> usize {
    text.bytes().take(2).take_while(|it| (b'0'..b'8').contains(it)).count()
}

fn hex(digits: &str) -> Result<u32, Fault> {
    let point = u32::from_str_radix(digits, 16).ok();
    point
        .filter(|&point| point <= char::MAX.into() && !digits.starts_with('+'))
        .ok_or_else(|| malformed("a `\\x` or `\\u` escape is not a code point"))
}

pub(super) fn backreference() -> Fault {
    unsupported("it has a backreference; list the cases with `|` instead")
}
