//! Tells an added token that is a marker from one that is ordinary text.
//!
//! A GGUF file gives `<tool_call>`, `<b>` and `COVID` the same type, USER_DEFINED. A marker that is
//! taken for text lets a user forge it, and text that is taken for a marker only costs the model
//! its usual spelling. So whatever looks like markup, and is not known to be harmless, is a marker.

/// Those that vocabularies add. `<s>` is left out, since it more often opens a prompt.
const HTML_ELEMENTS: &str = "a b blockquote body br caption code div em footer h1 h2 h3 h4 h5 h6 \
    head hr html i iframe img li ol p pre span strong sub sup table tbody td tfoot th thead title \
    tr u ul";

/// What markers are made of. The last is SentencePiece's space, which no text should hold.
const MARKUP: &str = "<>[]|｜◁▷〈〉⟨⟩《》【】\u{2581}";

/// `templates` are the model's chat templates.
pub(crate) fn is_marker(spelling: &str, templates: &[&str]) -> bool {
    let spelling = spelling.trim();
    if is_everyday(spelling) {
        return false;
    }
    templates.iter().any(|template| template.contains(spelling))
        || (spelling.contains(|it| MARKUP.contains(it)) && !is_html_tag(spelling))
}

/// A word, a number or punctuation. A template spells many of those and means nothing by it, and a
/// model that could not write `"` or `name` could not answer.
fn is_everyday(spelling: &str) -> bool {
    let mut characters = spelling.chars();
    let is_word = characters.next().is_some_and(char::is_alphabetic)
        && characters.all(|it| it.is_alphabetic() && !it.is_uppercase());
    let has_no_letter = spelling.chars().all(|it| it.is_ascii() && !it.is_ascii_alphabetic());
    is_word || (has_no_letter && !spelling.contains("<|") && !spelling.contains("|>"))
}

fn is_html_tag(spelling: &str) -> bool {
    let inside = spelling.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    inside.is_some_and(|it| HTML_ELEMENTS.split(' ').any(|name| name == it.trim_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_what_the_template_spells_are_markers() {
        let template = r#"{{ "user" }} ### {"name": 1} END_TURN: <code>"#;
        for (expected, spellings) in [
            (true, r#"<think> </think> <tool_call> <|"|> [THINK] [/THINK] <arg_key> <channel|>"#),
            (true, "[PAD151646] <unused0> <mask> <s> ◁think▷ <｜User｜> \u{2581}\u{2581}"),
            (true, "END_TURN: <code>"),
            (false, "COVID protein PI:URL covid-19 😀 蛋白 õ <b> </b> <br/> </table>"),
            (false, r#"user name ### " {" 1 < ]"#),
        ] {
            for spelling in spellings.split(' ') {
                assert_eq!(is_marker(spelling, &[template]), expected, "{spelling}");
            }
        }
        assert!(!is_marker("\n\n", &["\n\n"]) && !is_marker("    ", &["    "]));
    }
}
