//! The letters and marks that an international domain name surely may have (RFC 5892).

use std::fmt;
use std::iter::once;
use std::sync::LazyLock;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::pattern::class_of;

pub(super) static LETTERS: LazyLock<Letters> = LazyLock::new(Letters::new);

/// What every validator's tables know, less what IDNA leaves out by name.
const ELIGIBLE: &str = r"[\p{Age=9.0}&&[\x80-\uD7A3]
    --[\p{Changes_When_Casefolded}--[ßς]]--\p{Default_Ignorable_Code_Point}
    --[\u0640\u07FA\u1100-\u11FF\u302E\u302F\u3031-\u3035\u303B\uA960-\uA97F]]";

/// The blocks of the scripts that run from right to left.
const LEFTWARD: &str = r"[\u0590-\u08FF]";

/// Thai tones have the highest combining class of the marks that are offered.
const TONE_CLASS: u8 = 107;

pub(super) struct Letters {
    pub(super) left_to_right: Class,
    pub(super) right_to_left: Class,
    /// All the marks of the scripts that run from left to right.
    pub(super) marks: Class,
    /// A letter, a first mark and a second mark are always in normal form C.
    pub(super) first_marks: Class,
    pub(super) second_marks: Class,
}

impl Letters {
    fn new() -> Self {
        let letter = r"[\p{Ll}\p{Lo}\u0E46\u3005\u309D\u309E\u30FC-\u30FE]";
        let mark = r"[\p{Mn}\p{Mc}&&[\u0900-\u19FF]]";
        // These marks merge with some of the letters before them.
        let first_mark = format!(r"[{mark}--[\u093C\u0BD7\u102E]]");
        let is_second = |mark| {
            [0, TONE_CLASS].contains(&canonical_combining_class(mark))
                && is_nfc_quick(once(mark)) == IsNormalized::Yes
        };
        Self {
            left_to_right: Class::new(&format!("[{letter}--{LEFTWARD}]"), |_| true),
            right_to_left: Class::new(&format!("[{letter}&&{LEFTWARD}]"), |_| true),
            marks: Class::new(mark, |_| true),
            first_marks: Class::new(&first_mark, |c| canonical_combining_class(c) <= TONE_CLASS),
            second_marks: Class::new(mark, is_second),
        }
    }
}

/// A set of characters. It is displayed as a class for a pattern.
pub(super) struct Class(ClassUnicode);

impl Class {
    /// The eligible characters of `source` that normalisation leaves alone, and that `qualify`.
    fn new(source: &str, qualify: impl Fn(char) -> bool) -> Self {
        let class = class_of(&format!("(?x)[{source}&&{ELIGIBLE}]")).expect("the class is valid");
        let characters = class.iter().flat_map(|range| range.start()..=range.end());
        let kept = characters.filter(|&c| once(c).nfkc().eq([c]) && qualify(c));
        Self(ClassUnicode::new(kept.map(|c| ClassUnicodeRange::new(c, c))))
    }

    pub(super) fn contains(&self, character: char) -> bool {
        let ranges = self.0.ranges();
        let after = ranges.partition_point(|range| range.end() < character);
        ranges.get(after).is_some_and(|range| range.start() <= character)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = self.0.iter().flat_map(|range| [range.start(), '-', range.end()]);
        write!(f, "[{}]", ranges.collect::<String>())
    }
}
