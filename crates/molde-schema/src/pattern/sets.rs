//! Sets of characters.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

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

pub(super) fn set(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(low, high)| ClassUnicodeRange::new(low, high)))
}

/// The characters from one code point to another, less the surrogates.
pub(super) fn span(low: u32, high: u32) -> ClassUnicode {
    let low = char::from_u32(low).unwrap_or('\u{E000}');
    let high = char::from_u32(high).unwrap_or('\u{D7FF}');
    if low <= high { set(&[(low, high)]) } else { ClassUnicode::empty() }
}

pub(super) fn negated(mut set: ClassUnicode) -> ClassUnicode {
    set.negate();
    set
}

pub(super) fn union(mut a: ClassUnicode, b: &ClassUnicode) -> ClassUnicode {
    a.union(b);
    a
}

pub(super) fn intersection(mut a: ClassUnicode, b: &ClassUnicode) -> ClassUnicode {
    a.intersect(b);
    a
}

pub(super) fn ascii_word() -> ClassUnicode {
    set(&[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')])
}

/// Those of `set` that have another case. Folding visits each character, so it is given no others.
pub(super) fn cased(set: &ClassUnicode) -> ClassUnicode {
    static CASED: LazyLock<ClassUnicode> =
        LazyLock::new(|| class_of(r"\p{CWCM}").expect("it is a Unicode property"));
    intersection(set.clone(), &CASED)
}

/// `set` in all cases, by Unicode's simple folding.
pub(super) fn folded(set: ClassUnicode) -> ClassUnicode {
    let mut others = cased(&set);
    others.case_fold_simple();
    union(set, &others)
}
