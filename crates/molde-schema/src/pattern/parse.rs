//! The syntax of ECMA-262 patterns, read as code points.
//!
//! The legacy forms that real schemas use (`\-`, a bare `{`, `[\w-.]`) are accepted. An escaped
//! letter that ECMA-262 does not define is refused, since `\A` and `\z` mean other things elsewhere.
//!
//! Three forms are errors in ECMA-262's Unicode mode, and plainly come from other dialects. They
//! mean what they do there: `{,3}`, `[[:alpha:]]`, and `[a-z&&[^b]]`.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind, Look};

use crate::error::Fault;

const DEEPEST_GROUP: usize = 64;

pub(super) enum Node {
    Set(ClassUnicode),
    Look(Look),
    Ahead { negated: bool, pattern: Box<Node> },
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32> },
}

/// What an escape or a class member stands for. A code point may be a surrogate, which no
/// string holds.
enum Piece {
    CodePoint(u32),
    Set(ClassUnicode),
}

impl Piece {
    fn into_set(self) -> ClassUnicode {
        match self {
            Self::CodePoint(point) => span(point, point),
            Self::Set(set) => set,
        }
    }
}

pub(super) fn parse(source: &str) -> Result<Node, Fault> {
    let mut parser = Parser { rest: source, depth: 0 };
    let node = parser.choice()?;
    if parser.rest.is_empty() { Ok(node) } else { Err(malformed("a `)` closes no group")) }
}

pub(super) fn word_characters() -> ClassUnicode {
    set(&[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')])
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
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

    fn choice(&mut self) -> Result<Node, Fault> {
        let mut options = vec![self.sequence()?];
        while self.eat("|") {
            options.push(self.sequence()?);
        }
        Ok(if options.len() == 1 { options.remove(0) } else { Node::Choice(options) })
    }

    fn sequence(&mut self) -> Result<Node, Fault> {
        let mut nodes = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let node = self.atom()?;
            nodes.push(match self.quantifier()? {
                Some((min, max)) => Node::Repeat { node: Box::new(node), min, max },
                None => node,
            });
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
        self.rest = &self.rest[length..];
        // Laziness changes which match is found, never whether there is one.
        self.eat("?");
        Ok(Some(range))
    }

    fn atom(&mut self) -> Result<Node, Fault> {
        if self.quantifier()?.is_some() {
            return Err(malformed("a quantifier has nothing to repeat"));
        }
        Ok(match self.next()? {
            '^' => Node::Look(Look::Start),
            '$' => Node::Look(Look::End),
            '.' => Node::Set(negated(set(&[('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')]))),
            '(' => self.group()?,
            '[' => Node::Set(self.class()?),
            '\\' if self.eat("b") => Node::Look(Look::WordAscii),
            '\\' if self.eat("B") => Node::Look(Look::WordAsciiNegate),
            '\\' => Node::Set(self.escape()?.into_set()),
            literal => Node::Set(set(&[(literal, literal)])),
        })
    }

    fn group(&mut self) -> Result<Node, Fault> {
        let (is_ahead, negated) = (self.eat("?="), self.eat("?!"));
        if !is_ahead && !negated {
            self.group_prefix()?;
        }
        self.depth += 1;
        if self.depth > DEEPEST_GROUP {
            let reason = format!("a pattern's groups nest more than {DEEPEST_GROUP} deep");
            return Err(Fault::TooComplex(reason));
        }
        let node = self.choice()?;
        self.depth -= 1;
        if !self.eat(")") {
            return Err(malformed("a `)` is missing"));
        }
        Ok(if is_ahead || negated {
            Node::Ahead { negated, pattern: Box::new(node) }
        } else {
            node
        })
    }

    fn group_prefix(&mut self) -> Result<(), Fault> {
        if self.eat("?<=") || self.eat("?<!") {
            return Err(unsupported("it has a lookbehind; rewrite that as a lookahead or a class"));
        }
        if self.eat("?<") || self.eat("?P<") {
            self.until('>')?;
        } else if !self.eat("?:") && self.rest.starts_with('?') {
            return Err(unsupported(
                "it has inline flags; spell them out, as in `[Aa]` for `(?i)a`",
            ));
        }
        Ok(())
    }

    /// A class that holds another is read by Rust's rules, which agree with POSIX, Go and Java
    /// wherever those have the form.
    fn nesting_class(&mut self) -> Result<Option<ClassUnicode>, Fault> {
        let Some(length) = nesting_class_length(self.rest) else { return Ok(None) };
        let (class, rest) = self.rest.split_at(length);
        self.rest = rest;
        let mut characters = class.chars();
        let mut source = String::from("[");
        while let Some(character) = characters.next() {
            source.push(character);
            if character == '\\' {
                // These take in all of Unicode in Rust, and only ASCII elsewhere.
                match characters.next() {
                    Some('d') => source.replace_range(source.len() - 1.., "[:digit:]"),
                    Some('w') => source.replace_range(source.len() - 1.., "[:word:]"),
                    Some('s') => source.replace_range(source.len() - 1.., "[:space:]"),
                    escaped => source.extend(escaped),
                }
            }
        }
        let unreadable = || malformed("a class inside a class cannot be read");
        class_of(&source).map(Some).ok_or_else(unreadable)
    }

    fn class(&mut self) -> Result<ClassUnicode, Fault> {
        if let Some(class) = self.nesting_class()? {
            return Ok(class);
        }
        let is_negated = self.eat("^");
        let mut ranges = Vec::new();
        let mut add = |set: ClassUnicode| ranges.extend_from_slice(set.ranges());
        while !self.eat("]") {
            let first = self.class_member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                add(first.into_set());
                continue;
            }
            match (first, self.class_member()?) {
                (Piece::CodePoint(low), Piece::CodePoint(high)) if low > high => {
                    return Err(malformed("a range in a class is out of order"));
                }
                (Piece::CodePoint(low), Piece::CodePoint(high)) => add(span(low, high)),
                (first, last) => {
                    [first.into_set(), set(&[('-', '-')]), last.into_set()]
                        .into_iter()
                        .for_each(&mut add);
                }
            }
        }
        let class = ClassUnicode::new(ranges);
        Ok(if is_negated { negated(class) } else { class })
    }

    fn class_member(&mut self) -> Result<Piece, Fault> {
        match self.next()? {
            '\\' if self.eat("b") => Ok(Piece::CodePoint(8)),
            '\\' => self.escape(),
            literal => Ok(Piece::CodePoint(literal.into())),
        }
    }

    fn escape(&mut self) -> Result<Piece, Fault> {
        let letter = self.next()?;
        let class = match letter.to_ascii_lowercase() {
            'd' => set(&[('0', '9')]),
            'w' => word_characters(),
            's' => space_characters(),
            'p' if self.eat("{") => property(self.until('}')?)?,
            _ => return self.character_escape(letter).map(Piece::CodePoint),
        };
        Ok(Piece::Set(if letter.is_ascii_uppercase() { negated(class) } else { class }))
    }

    fn character_escape(&mut self, letter: char) -> Result<u32, Fault> {
        let is_next = |test: fn(&char) -> bool| self.rest.starts_with(|next| test(&next));
        Ok(match letter {
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            '0' if !is_next(char::is_ascii_digit) => 0,
            'c' if is_next(char::is_ascii_alphabetic) => u32::from(self.next()?) % 32,
            'x' => self.hex(2)?,
            'u' if self.eat("{") => hex(self.until('}')?)?,
            'u' => self.utf16()?,
            '0'..='9' | 'k' => {
                return Err(unsupported("it has a backreference; list the cases with `|` instead"));
            }
            'a'..='z' | 'A'..='Z' => {
                return Err(malformed(&format!("`\\{letter}` is not an ECMA-262 escape")));
            }
            punctuation => punctuation.into(),
        })
    }

    fn utf16(&mut self) -> Result<u32, Fault> {
        let unit = self.hex(4)?;
        let before = self.rest;
        if (0xD800..0xDC00).contains(&unit)
            && self.eat("\\u")
            && let Ok(low @ 0xDC00..0xE000) = self.hex(4)
        {
            return Ok(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
        }
        self.rest = before;
        Ok(unit)
    }

    fn hex(&mut self, length: usize) -> Result<u32, Fault> {
        let (digits, rest) = self.rest.split_at_checked(length).unwrap_or(("", ""));
        self.rest = rest;
        hex(digits)
    }
}

/// The length of the class that `text` is inside, if it has a POSIX class or an operation on a
/// class. In ECMA-262 the inner `]` would end it, and leave the outer one stray.
fn nesting_class_length(text: &str) -> Option<usize> {
    let (mut depth, mut nests) = (1, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'[' if text[..at].ends_with("&&") || starts_with_posix_class(&text[at..]) => {
                (depth, nests) = (depth + 1, true);
            }
            b']' if depth == 1 => return nests.then_some(at + 1),
            b']' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn starts_with_posix_class(text: &str) -> bool {
    let name = text.strip_prefix("[:").map(|name| name.trim_start_matches('^'));
    let rest = name.map(|name| name.trim_start_matches(|c: char| c.is_ascii_lowercase()));
    rest != name && rest.is_some_and(|rest| rest.starts_with(":]"))
}

/// Reads `{n}`, `{n,}`, `{,m}` or `{n,m}` and gives its length. Any other `{` is a literal.
fn counted(text: &str) -> Option<((u32, Option<u32>), usize)> {
    let end = 1 + text[1..].find(|c: char| !c.is_ascii_digit() && c != ',')?;
    let number = |digits: &str| {
        let is_number = !digits.is_empty() && !digits.contains(',');
        is_number.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let inside = &text[1..end];
    let range = match inside.split_once(',') {
        None => (number(inside)?, number(inside)),
        Some((min, "")) => (number(min)?, None),
        Some(("", max)) => (0, Some(number(max)?)),
        Some((min, max)) => (number(min)?, Some(number(max)?)),
    };
    text[end..].starts_with('}').then_some((range, end + 1))
}

fn hex(digits: &str) -> Result<u32, Fault> {
    let point = u32::from_str_radix(digits, 16).ok();
    point
        .filter(|&point| point <= char::MAX.into() && !digits.starts_with('+'))
        .ok_or_else(|| malformed("a `\\x` or `\\u` escape is not a code point"))
}

fn property(name: &str) -> Result<ClassUnicode, Fault> {
    let unknown = || malformed(&format!("`{name}` is not a Unicode property"));
    class_of(&format!(r"\p{{{name}}}")).ok_or_else(unknown)
}

/// The characters of a class that is written in Rust's syntax.
pub(crate) fn class_of(source: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class(),
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0).into_owned();
            Some(ClassUnicode::new(text.chars().map(|c| ClassUnicodeRange::new(c, c))))
        }
        _ => None,
    }
}

fn space_characters() -> ClassUnicode {
    let mut spaces = set(&[('\t', '\r'), ('\u{2000}', '\u{200A}'), ('\u{2028}', '\u{2029}')]);
    let singles = [' ', '\u{A0}', '\u{1680}', '\u{202F}', '\u{205F}', '\u{3000}', '\u{FEFF}'];
    spaces.union(&set(&singles.map(|space| (space, space))));
    spaces
}

fn set(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(low, high)| ClassUnicodeRange::new(low, high)))
}

/// The characters from one code point to another, less the surrogates.
fn span(low: u32, high: u32) -> ClassUnicode {
    let low = char::from_u32(low).unwrap_or('\u{E000}');
    let high = char::from_u32(high).unwrap_or('\u{D7FF}');
    if low <= high { set(&[(low, high)]) } else { ClassUnicode::empty() }
}

fn negated(mut set: ClassUnicode) -> ClassUnicode {
    set.negate();
    set
}

fn malformed(cause: &str) -> Fault {
    Fault::Invalid(format!("`pattern` is not an ECMA-262 regular expression: {cause}"))
}

fn unsupported(reason: &str) -> Fault {
    Fault::unsupported("pattern", reason)
}
