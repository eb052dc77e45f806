//! Chooses and spells characters that lead to the end of a string.

use std::ops::RangeInclusive;

use super::cursor::Scope;
use super::string::{StringLexeme, extended, label_ending};
use crate::utf8::first_character;
use crate::work;

/// What it costs to try a character in one language, besides a unit for each of its runs.
const CHARACTER_WORK: usize = 16;

impl StringLexeme {
    /// False only if the closing quote is more than so many characters away.
    pub(super) fn is_near_end(&self, scope: Scope, characters: usize) -> bool {
        let shortest = |(source, state)| scope.language(source).shortest(state, self.length);
        self.lists().next().is_some()
            || self.languages().map(shortest).any(|shortest| shortest as usize <= characters)
    }

    /// One of the characters that bring the closing quote nearest. `pick` chooses among so many.
    pub(crate) fn good_character(
        &self,
        scope: Scope,
        pick: impl FnOnce(usize) -> usize,
    ) -> Option<char> {
        const READABLE: [RangeInclusive<u32>; 4] =
            [0x61..=0x7A, 0x30..=0x39, 0x20..=0x7E, 0..=0x10_FFFF];
        // Far from the end, one character is as good as another.
        let tried_per_run = if self.is_near_end(scope, 64) { 26 } else { 1 };
        // Each with its distance from the end, and then how unreadable it is.
        let mut options: Vec<((u32, u8), char)> = Vec::new();
        for (owner, literals) in self.lists() {
            let permitted = literals.filter(|&literal| self.permits(scope, owner, literal));
            let rests =
                permitted.map(|literal| &scope.literals(owner).get(literal)[self.text.len()..]);
            options.extend(
                rests.filter_map(|rest| Some(((rest.len() as u32, 0), first_character(rest)?))),
            );
        }
        for (source, state) in self.languages() {
            let (language, length) = (scope.language(source), self.length + 1);
            work::spend(CHARACTER_WORK * tried_per_run)?;
            if let Some(rest @ [next, ..]) =
                label_ending(language, &self.text, self.length).as_deref()
            {
                options.push(((rest.len() as u32, 0), char::from(*next)));
                continue;
            }
            let nearest = language.shortest(state, self.length);
            for (range, penalty) in READABLE.into_iter().zip([0, 0, 1, 2]) {
                // A class such as `\p{L}` has hundreds of runs, which are seldom worth a look.
                if options.iter().any(|&(cost, _)| cost < (nearest, penalty)) {
                    break;
                }
                for (run, next) in language
                    .dfa()
                    .steps(state, range)
                    .filter(|(_, next)| language.can_finish(*next, length))
                {
                    work::spend(tried_per_run)?;
                    let texts =
                        run.filter_map(char::from_u32).map(|c| (c, extended(&self.text, c)));
                    let live = texts
                        .filter(|(_, text)| self.can_finish(scope, source, text, next, length));
                    options.extend(live.take(tried_per_run).map(|(character, text)| {
                        let is_taken = self.rules_out(scope, source, &text);
                        (
                            (1 + language.shortest(next, length) + u32::from(is_taken), penalty),
                            character,
                        )
                    }));
                }
            }
        }
        let best = options.iter().map(|(cost, _)| *cost).min()?;
        options.retain(|(cost, _)| *cost == best);
        Some(options[pick(options.len())].1)
    }
}

/// A character in its plain spelling, which every style allows.
pub(crate) fn spell(character: char) -> String {
    match character {
        '"' | '\\' => format!("\\{character}"),
        '\u{8}' => "\\b".to_owned(),
        '\u{C}' => "\\f".to_owned(),
        '\n' | '\r' | '\t' => character.escape_default().to_string(),
        ..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    }
}
