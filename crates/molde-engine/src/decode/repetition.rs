//! Tells an output that was going round in a circle from one that only needed more tokens.

/// Fewer repeats, or a shorter stretch of them, are common in honest text.
const FEWEST_REPEATS: usize = 3;
const SHORTEST_STRETCH: usize = 48;

/// Longer phrases are not looked for, which keeps the search short.
const LONGEST_PHRASE: usize = 1024;

/// Whether `output` ends in one phrase, again and again.
pub(super) fn is_repeating(output: &[u8]) -> bool {
    (1..=LONGEST_PHRASE).any(|phrase| {
        let stretch = (FEWEST_REPEATS * phrase).max(SHORTEST_STRETCH);
        let tail = output.len().checked_sub(stretch).map(|start| &output[start..]);
        tail.is_some_and(|tail| tail[phrase..] == tail[..stretch - phrase])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_is_told_from_a_long_answer() {
        let counted: String = (0..200).map(|n| format!("{n}, ")).collect();
        let sentence = "The quick brown fox jumps over the lazy dog. ";
        for (output, repeats) in [
            (format!(r#"["pear", {}"app"#, r#""apple", "#.repeat(9)), true),
            (format!("1.{}", "0".repeat(60)), true),
            (sentence.repeat(3), true),
            (sentence.repeat(2), false),
            (sentence.repeat(9) + "And then", false),
            ("[0, 0, 0, 0, 0, ".to_owned(), false),
            (counted, false),
        ] {
            assert_eq!(is_repeating(output.as_bytes()), repeats, "{output}");
        }
    }
}
