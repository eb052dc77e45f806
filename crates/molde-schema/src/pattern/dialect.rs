//! The dialects of regular expressions, and where they give one syntax different meanings.
//!
//! `(?i)^\w+$` is an error in ECMA-262, and fine in Rust, Go and Python. So those three are its
//! *candidates*. Go's `\w` is ASCII and the others' is not, so the pattern has two bounds:
//!
//! | Bound | `\w` is | Used where |
//! |---|---|---|
//! | Inner | What all candidates take | The pattern must match |
//! | Outer | What any of them takes | The pattern must fail |
//!
//! Under a negation, as in `[^\w]` or `(?!\w)`, the bounds change places.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::sets::{ascii_word, class_of, folded, intersection, negated, set, union};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq)]
    pub(super) struct Dialects: u8 {
        /// ECMA-262 with the `u` flag, which is what JSON Schema asks for.
        const UNICODE = 1;
        /// ECMA-262 without it.
        const LEGACY = 1 << 1;
        const RUST = 1 << 2;
        const GO = 1 << 3;
        const PYTHON = 1 << 4;
    }
}

pub(super) const UNICODE: Dialects = Dialects::UNICODE;
pub(super) const LEGACY: Dialects = Dialects::LEGACY;
pub(super) const RUST: Dialects = Dialects::RUST;
pub(super) const GO: Dialects = Dialects::GO;
pub(super) const PYTHON: Dialects = Dialects::PYTHON;

impl Dialects {
    /// What is assumed of a pattern whose syntax only these dialects have.
    pub(super) fn assumption(self) -> String {
        let known = [(LEGACY, "older JavaScript"), (RUST, "Rust"), (GO, "Go"), (PYTHON, "Python")];
        let names = known.iter().filter(|(it, _)| self.contains(*it)).map(|(_, name)| *name);
        let reading = match &Vec::from_iter(names)[..] {
            [] => "mixes dialects; only what all their meanings share is written".to_owned(),
            [only] => format!("is read as {only} reads it"),
            [most @ .., last] => {
                format!("matches only what {} and {last} agree on", most.join(", "))
            }
        };
        format!("the pattern is not ECMA-262's, and {reading}")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bound {
    Inner,
    Outer,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub(super) ignores_case: bool,
    pub(super) is_multiline: bool,
    pub(super) dot_takes_all: bool,
    pub(super) is_verbose: bool,
    pub(super) is_ascii: bool,
}

/// All that decides which characters a piece of syntax stands for.
#[derive(Clone, Copy)]
pub(super) struct Meaning {
    /// Never empty.
    pub(super) candidates: Dialects,
    pub(super) bound: Bound,
    pub(super) flags: Flags,
}

impl Meaning {
    pub(super) fn new(candidates: Dialects, bound: Bound) -> Self {
        Self { candidates, bound, flags: Flags::default() }
    }

    /// The meaning under a negation, if `is_negated`.
    pub(super) fn flipped_if(self, is_negated: bool) -> Self {
        let is_inner = (self.bound == Bound::Inner) != is_negated;
        Self { bound: if is_inner { Bound::Inner } else { Bound::Outer }, ..self }
    }

    /// Characters that are written out, singly or as a range.
    pub(super) fn literal(self, characters: ClassUnicode) -> ClassUnicode {
        if !self.flags.ignores_case {
            return characters;
        }
        if self.flags.is_ascii {
            let ascii = set(&[('\0', '\x7F')]);
            let others = intersection(folded(intersection(characters.clone(), &ascii)), &ascii);
            return union(characters, &others);
        }
        // Python alone takes the Turkish İ and ı for cases of `i`.
        let every_i = set(&[('I', 'I'), ('i', 'i'), ('İ', 'ı')]);
        let has_i = !intersection(every_i.clone(), &characters).ranges().is_empty();
        let characters = folded(characters);
        self.agreed(|dialect| match dialect {
            PYTHON if has_i => union(every_i.clone(), &characters),
            _ => characters.clone(),
        })
    }

    /// `\p{…}`, or `\P{…}` if `is_negated`. ECMA-262 negates before it folds case, and the others after.
    pub(super) fn property(self, characters: &ClassUnicode, is_negated: bool) -> ClassUnicode {
        self.agreed(|candidates| match candidates {
            _ if !is_negated => Self { candidates, ..self }.literal(characters.clone()),
            UNICODE => self.literal(negated(characters.clone())),
            _ => negated(Self { candidates, ..self }.literal(characters.clone())),
        })
    }

    /// What is not a line break.
    pub(super) fn within_line(self) -> ClassUnicode {
        self.agreed(|dialect| match dialect {
            UNICODE | LEGACY => {
                negated(set(&[('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')]))
            }
            _ => negated(set(&[('\n', '\n')])),
        })
    }

    pub(super) fn digit(self) -> ClassUnicode {
        static SETS: LazyLock<Wide> = LazyLock::new(|| Wide::new(r"\d", r"\d"));
        self.agreed(|dialect| self.wide(dialect, &SETS).unwrap_or_else(|| set(&[('0', '9')])))
    }

    pub(super) fn word(self) -> ClassUnicode {
        static SETS: LazyLock<Wide> = LazyLock::new(|| Wide::new(r"\w", r"[\pL\pN_]"));
        self.agreed(|candidates| {
            let ascii = || Self { candidates, ..self }.literal(ascii_word());
            self.wide(candidates, &SETS).unwrap_or_else(ascii)
        })
    }

    pub(super) fn space(self) -> ClassUnicode {
        static SETS: LazyLock<Wide> = LazyLock::new(|| Wide::new(r"\s", r"[\s\x1C-\x1F]"));
        let ascii = set(&[('\t', '\r'), (' ', ' ')]);
        self.agreed(|dialect| match dialect {
            UNICODE | LEGACY => {
                let singles =
                    ['\u{A0}', '\u{1680}', '\u{202F}', '\u{205F}', '\u{3000}', '\u{FEFF}'];
                let runs = set(&[('\u{2000}', '\u{200A}'), ('\u{2028}', '\u{2029}')]);
                union(union(runs, &set(&singles.map(|it| (it, it)))), &ascii)
            }
            GO => set(&[('\t', '\n'), ('\x0C', '\r'), (' ', ' ')]),
            _ => self.wide(dialect, &SETS).unwrap_or_else(|| ascii.clone()),
        })
    }

    /// The class in a dialect that gives it all of Unicode.
    fn wide(self, dialect: Dialects, sets: &LazyLock<Wide>) -> Option<ClassUnicode> {
        match (dialect, self.bound) {
            _ if self.flags.is_ascii => None,
            (RUST, _) => Some(sets.rust.clone()),
            (PYTHON, Bound::Inner) => Some(sets.older_python.clone()),
            (PYTHON, Bound::Outer) => Some(sets.python.clone()),
            _ => None,
        }
    }

    fn agreed(self, meaning_in: impl Fn(Dialects) -> ClassUnicode) -> ClassUnicode {
        self.join(self.candidates.iter().map(meaning_in))
    }

    /// This bound of a set, from what it is in each candidate.
    pub(super) fn join(self, sets: impl IntoIterator<Item = ClassUnicode>) -> ClassUnicode {
        let join = if self.bound == Bound::Inner { intersection } else { union };
        sets.into_iter().reduce(|a, b| join(a, &b)).unwrap_or_else(ClassUnicode::empty)
    }
}

struct Wide {
    rust: ClassUnicode,
    python: ClassUnicode,
    /// Python 3.9 knows only the characters of Unicode 13.
    older_python: ClassUnicode,
}

impl Wide {
    fn new(rust: &str, python: &str) -> Self {
        let [rust, python, older] =
            [rust, python, r"\p{Age=13.0}"].map(|it| class_of(it).expect("it is a valid class"));
        Self { rust, older_python: intersection(older, &python), python }
    }
}
