//! Punycode (RFC 3492), as far as checking and finishing a label needs it.
//!
//! `mnchen-3ya` is the ASCII letters `mnchen`, a hyphen, and then one number for each letter to
//! insert. A number counts the pairs of a code point and a position to skip: `3ya` puts `ü` second.

const BASE: u32 = 36;
const LEAST_THRESHOLD: u32 = 1;
const GREATEST_THRESHOLD: u32 = 26;
const FIRST_BIAS: u32 = 72;
const FIRST_CODE_POINT: u32 = 128;
const DIGITS: &[u8; BASE as usize] = b"abcdefghijklmnopqrstuvwxyz0123456789";

/// The most bytes of an [`ending`].
pub(super) const LONGEST_ENDING: usize = 9;

/// The text that `code` stands for, in lower case.
pub(super) fn decode(code: &[u8]) -> Option<Vec<char>> {
    let (ascii, numbers) = match code.iter().rposition(|&byte| byte == b'-') {
        Some(hyphen @ 1..) => (&code[..hyphen], &code[hyphen + 1..]),
        _ => (&[][..], code),
    };
    let mut text: Vec<char> = ascii.iter().map(|byte| byte.to_ascii_lowercase().into()).collect();
    let mut digits = numbers.iter().map(u8::to_ascii_lowercase).peekable();
    let (mut point, mut position, mut bias) = (FIRST_CODE_POINT, 0u32, FIRST_BIAS);
    while digits.peek().is_some() {
        let skipped = read_number(&mut digits, bias)?;
        let places = text.len() as u32 + 1;
        bias = next_bias(skipped, places, text.len() == ascii.len());
        position = position.checked_add(skipped)?;
        (point, position) = (point.checked_add(position / places)?, position % places);
        text.insert(position as usize, char::from_u32(point)?);
        position += 1;
    }
    Some(text)
}

/// Bytes that make a valid label of any `length` letters, digits and hyphens. They add an `a`, and
/// put `一` first and third, so that no hyphen stands where a label may have none.
pub(super) fn ending(length: usize) -> Vec<u8> {
    let places = length as u32 + 2;
    let to_first = (u32::from('一') - FIRST_CODE_POINT) * places;
    let mut bytes = b"a-".to_vec();
    write_number(to_first, FIRST_BIAS, &mut bytes);
    write_number(1, next_bias(to_first, places, true), &mut bytes);
    bytes
}

/// A number ends at the first digit that is below its place's threshold.
fn thresholds(bias: u32) -> impl Iterator<Item = u32> {
    let threshold = move |place: u32| (place * BASE).saturating_sub(bias);
    (1..).map(move |place| threshold(place).clamp(LEAST_THRESHOLD, GREATEST_THRESHOLD))
}

fn read_number(digits: impl Iterator<Item = u8>, bias: u32) -> Option<u32> {
    let (mut number, mut weight) = (0u32, 1u32);
    for (byte, threshold) in digits.zip(thresholds(bias)) {
        let digit = DIGITS.iter().position(|&known| known == byte)? as u32;
        number = number.checked_add(digit.checked_mul(weight)?)?;
        if digit < threshold {
            return Some(number);
        }
        weight = weight.checked_mul(BASE - threshold)?;
    }
    None
}

fn write_number(mut number: u32, bias: u32, bytes: &mut Vec<u8>) {
    for threshold in thresholds(bias) {
        let Some(excess) = number.checked_sub(threshold) else { break };
        bytes.push(DIGITS[(threshold + excess % (BASE - threshold)) as usize]);
        number = excess / (BASE - threshold);
    }
    bytes.push(DIGITS[number as usize]);
}

/// Section 6.1: the thresholds follow the size of the last number.
fn next_bias(number: u32, places: u32, is_first: bool) -> u32 {
    const SPAN: u32 = BASE - LEAST_THRESHOLD;
    let damped = number / if is_first { 700 } else { 2 };
    let (mut expected, mut bias) = (damped + damped / places, 0);
    while expected > SPAN * GREATEST_THRESHOLD / 2 {
        (expected, bias) = (expected / SPAN, bias + BASE);
    }
    bias + BASE * expected / (expected + 38)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(code: &[u8]) -> Option<String> {
        decode(code).map(String::from_iter)
    }

    #[test]
    fn labels_decode() {
        for (code, text) in [
            ("mnchen-3ya", Some("münchen")),
            ("P1AI", Some("рф")),
            ("fiqs8s", Some("中国")),
            ("x", None),
            ("-9ca", None),
            ("99999999999a", None),
        ] {
            assert_eq!(decoded(code.as_bytes()).as_deref(), text, "{code}");
        }
    }

    #[test]
    fn an_ending_hides_the_hyphens_of_any_label() {
        for length in 1..60 {
            let (hyphens, ending) = ("-".repeat(length), ending(length));
            let expected = format!("一-一{}a", &hyphens[1..]);
            assert_eq!(decoded(&[hyphens.as_bytes(), &ending].concat()), Some(expected));
            assert!(ending.len() <= LONGEST_ENDING, "{length}");
        }
    }
}
