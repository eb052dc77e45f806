//! All that begins with `(`: groups, lookarounds and flags.

use super::{Parser, malformed, unsupported};
use crate::error::Fault;
use crate::pattern::dialect::{GO, LEGACY, PYTHON, RUST, UNICODE};
use crate::pattern::node::{Direction, Node};

pub(super) const DEEPEST_GROUP: usize = 64;

const AROUNDS: [(&str, Direction, bool); 4] = [
    ("?=", Direction::Ahead, false),
    ("?!", Direction::Ahead, true),
    ("?<=", Direction::Behind, false),
    ("?<!", Direction::Behind, true),
];

impl Parser<'_> {
    /// Reads on from after the `(`. It is `None` for flags, which hold to the end of the group
    /// around them.
    pub(super) fn group(&mut self) -> Result<Option<Node>, Fault> {
        let (outside, is_first) = (self.meaning, self.rest.len() + 1 == self.length);
        let around = AROUNDS.into_iter().find(|(prefix, ..)| self.eat(prefix));
        if let Some((_, _, negated)) = around {
            self.only_in(UNICODE | LEGACY | PYTHON);
            self.meaning = outside.flipped_if(negated);
        } else if self.eat("?<") {
            self.only_in(!PYTHON);
            self.until('>')?;
        } else if self.eat("?P<") {
            self.only_in(RUST | GO | PYTHON);
            self.until('>')?;
        } else if !self.eat("?:") && self.eat("?") && self.flags(is_first)? == ')' {
            return Ok(None);
        }
        self.depth += 1;
        if self.depth > DEEPEST_GROUP {
            let reason = format!("a pattern's groups nest more than {DEEPEST_GROUP} deep");
            return Err(Fault::TooComplex(reason));
        }
        let node = self.choice()?;
        (self.depth, self.meaning) = (self.depth - 1, outside);
        if !self.eat(")") {
            return Err(malformed("a `)` is missing"));
        }
        Ok(Some(match around {
            Some((_, direction, negated)) => Node::around(direction, negated, node),
            None => node,
        }))
    }

    /// Reads `i-s:` or `i-s)`, and gives that last character.
    fn flags(&mut self, is_first: bool) -> Result<char, Fault> {
        let mut is_on = true;
        loop {
            let (letter, flags) = (self.next()?, &mut self.meaning.flags);
            let mut has_no_effect = false;
            let (flag, dialects) = match letter {
                'i' => (&mut flags.ignores_case, !LEGACY),
                'm' => (&mut flags.is_multiline, !LEGACY),
                's' => (&mut flags.dot_takes_all, !LEGACY),
                'x' => (&mut flags.is_verbose, RUST | PYTHON),
                'a' => (&mut flags.is_ascii, PYTHON),
                'U' => (&mut has_no_effect, RUST | GO),
                'u' => {
                    flags.is_ascii = !is_on;
                    (&mut has_no_effect, if is_on { RUST | PYTHON } else { RUST })
                }
                '-' if is_on => {
                    is_on = false;
                    continue;
                }
                ':' => return Ok(letter),
                ')' => {
                    self.only_in(if is_first && is_on { RUST | GO | PYTHON } else { RUST | GO });
                    return Ok(letter);
                }
                'P' => return Err(super::escape::backreference()),
                '>' => return Err(unsupported("it has an atomic group; write `(?:` instead")),
                _ => return Err(unsupported(&format!("`(?{letter}` is no known group or flag"))),
            };
            *flag = is_on;
            self.only_in(dialects);
        }
    }
}
