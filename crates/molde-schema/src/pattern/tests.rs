use super::*;

const LETTERS: [char; 16] =
    ['a', 'b', 'A', 'k', 'K', 'é', 'É', '-', '1', '٣', ' ', '\n', '\r', '\u{A0}', ']', '🦀'];

fn compiled(source: &str) -> Pattern {
    let pattern = compile(source, &mut Budget::new(u64::MAX));
    pattern.unwrap_or_else(|fault| panic!("{source}: {}", fault.reason()))
}

fn refusal(source: &str) -> String {
    compile(source, &mut Budget::new(u64::MAX)).err().map(Fault::reason).unwrap_or_default()
}

/// In each form, `A` and `B` stand for smaller patterns.
fn random_pattern(random: &mut fastrand::Rng, (leaves, forms): (&str, &str), depth: u32) -> String {
    let mut pick = |list: &str| random.choice(Vec::from_iter(list.split(' '))).unwrap().to_owned();
    if depth == 0 {
        return pick(leaves);
    }
    let form = pick(forms);
    let part = |character| match character {
        'A' | 'B' => {
            let depth = random.u32(..depth);
            random_pattern(random, (leaves, forms), depth)
        }
        _ => character.to_string(),
    };
    form.chars().map(part).collect()
}

fn random_text(random: &mut fastrand::Rng) -> String {
    (0..random.usize(..6)).filter_map(|_| random.choice(LETTERS)).collect()
}

#[test]
fn ecma_patterns_agree_with_regress() {
    let leaves = r"a b k é - . \d \W \s [^a] [a-c1] ^ $ \b \B \p{L} \p{Lu} \u{1F980} [] [^]";
    let forms = "(?:A|B) (A)*B (?:A){1,2}?B (?=A)B A(?!B) (?<=A)B A(?<!B) ^(?:A)+$ AB AB AB \
                 (?i:A)B (?ms:A) (?-i:A)";
    let mut random = fastrand::Rng::with_seed(262);
    for _ in 0..2000 {
        let source = random_pattern(&mut random, (leaves, forms), 4);
        let (oracle, pattern) =
            (regress::Regex::with_flags(&source, "u").unwrap(), compiled(&source));
        assert!(pattern.assumption.is_none(), "{source}");
        for text in (0..30).map(|_| random_text(&mut random)) {
            assert_eq!(
                pattern.inner.has(&text),
                oracle.find(&text).is_some(),
                "{source} on {text:?}"
            );
        }
    }
}

#[test]
fn the_regex_crate_lies_between_the_bounds_and_on_them_where_it_is_alone() {
    let leaves = concat!(
        r"a k É \- . \d \w \W \s \S [^\w] ^ $ \A \z \b \B \pL \PL \p{Greek} \x{e9} []a] [^]a] ",
        r"[[:upper:]] [^[:^alpha:]\d] [\w&&[^a]] [\pL--[a-k]] \U0001F980 [\w--\d] [\w\W] [^\s\W]",
    );
    let forms =
        "(?:A|B) (A)*B (?:A){1,2}?B ^(?:A)+$ AB AB AB (?i:A)B A(?i)B (?m)A (?s)A (?-i)A (?U)A";
    let (mut random, mut exact) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let source = random_pattern(&mut random, (leaves, forms), 3);
        if refusal(&source).contains("which is no string") {
            continue;
        }
        let (oracle, pattern) = (regex::Regex::new(&source).unwrap(), compiled(&source));
        let Some(assumption) = &pattern.assumption else { continue };
        let is_alone = assumption.ends_with("as Rust reads it");
        exact += usize::from(is_alone);
        for text in (0..30).map(|_| random_text(&mut random)) {
            let (surely, really) = (pattern.inner.has(&text), oracle.is_match(&text));
            let possibly = pattern.outer.as_ref().unwrap_or(&pattern.inner).has(&text);
            assert!(surely <= really && really <= possibly, "{source} on {text:?}");
            assert!(!is_alone || surely == really, "{source} on {text:?}");
        }
    }
    assert!(exact > 40, "{exact}");
}

#[test]
fn other_dialects_are_read_as_they_were_meant() {
    for (source, yes, no) in [
        (r"^[\w-.]+$", "a-.", "a,"),
        (r"^{a}\-]$", "{a}-]", "a"),
        (r"^a{,2}$", "aa", "a{,2}"),
        (r"^a{,}$", "aaa", "a{,}"),
        (r"^[[:print:]]+$", "a b~", "é]"),
        (r"^[[a-c][0-9]]$", "7", "a7]"),
        (r"^[[a]b$", "[b", "b"),
        (r"^\[[^[\]]*]$", "[a]", "[[]"),
        (r"^\ud83e\udd80$", "🦀", "a"),
        (r"^[^][\b]\cJ\0$", "\n\u{8}\n\0", "a"),
        (r"^[a&&b]\<$", "&<", "c<"),
        (r"^(?<year>\d{2})[]?$", "26", "2"),
        (r"(?i)^\w+$", "Ab_1", "é"),
        (r"(?i)^\W$", "-", "é"),
        (r"\A\w+\Z", "é", "é\n"),
        (r"(?a)\A\w+\Z", "e", "é"),
        (r"(?i)[][x]$", "[", "y"),
        (r"^\Qa.b\E+\p{^L}$", "a.bb1", "axb1"),
        (r"^\012\a$", "\n\u{7}", "012a"),
        ("(?x) ^ a + # letters\n \\  b $", "aa b", "aab"),
        (r"^(?P<n>a)(?#note)b$", "ab", "a"),
        (r"\A(?=\p{Lu})[[:alpha:]]+\z", "Ab", "ab"),
        (r"^[\w--\d]+$", "aé", "a2"),
        (r"^[\w--_]+$", "a2", "_"),
        (r"^[\p{L}--\p{Lu}]+$", "é", "É"),
        (r"^[\pL--\p{Greek}]+$", "é", "α"),
        (r"^[+--\d]+$", ",-2", "a"),
        (r"(?i)^[\w\W]+$", "café", ""),
        (r"^[\s\S]{1,9}\_$", "\u{A0}_", "_"),
        (r"(?iu)\b(café|thé)\b", "THÉ", "thés"),
        (r"^[^\p{Cs}]\P{gc=Surrogate}$", "a🦀", "a"),
        (r"^[\040-\176]+$", " ~", "é"),
        (r"^[\1-\37]\101$", "\nA", " A"),
    ] {
        let pattern = compiled(source);
        assert!(pattern.inner.has(yes), "{source} should match {yes:?}");
        assert!(!pattern.inner.has(no), "{source} should not match {no:?}");
    }
}

#[test]
fn what_cannot_be_enforced_or_is_in_doubt_is_refused() {
    let unenforceable = [r"(a)\1", "(?P<n>a)(?P=n)", "a++", "(?>a)", "(?R)", r"\h"];
    let in_doubt = ["(?i)[a-z--b]", r"\<\pL\>", "(?x)[a b]"];
    let malformed = ["(a", "a)", "[b-a]", "*", "(?i)*", "a{2,1}", "[[:alfa:]]", r"\p{Nope}"];
    for source in unenforceable.iter().chain(&in_doubt).chain(&malformed) {
        assert!(compile(source, &mut Budget::new(u64::MAX)).is_err(), "{source}");
    }
}

#[test]
fn a_refusal_for_a_dialect_names_the_cause() {
    for (source, cause) in [
        (r"[a-z--\d]", "`--` is an operator in Rust"),
        (r"[\w--.]", "`--` is an operator in Rust"),
        (r"^\d{1, 3}\z", "a count with a space"),
        (r"a{ 2 }", "a count with a space"),
        (r"\b{start}a", "write `\\b` instead"),
        (r"[\400]", "octal"),
        (r"(a)\12", "backreference"),
        (r"(?i)\b(café|thé)\b", "Rust, Go and Python agree on, which is no string"),
    ] {
        assert!(refusal(source).contains(cause), "{source}: {}", refusal(source));
    }
}

#[test]
fn a_whole_match_is_read_as_its_pattern_is() {
    for (source, yes, no) in [
        ("(?x) a b # c", "ab", "abc"),
        (r"\Qa.b", "a.b", "axb"),
        (r"(?i)\w+\Z", "é", "é-"),
        ("(?m)a|b", "b", "a\nb"),
    ] {
        let pattern = compiled(&whole_match(source).unwrap());
        assert!(pattern.inner.has(yes) && !pattern.inner.has(no), "{source}");
    }
}
