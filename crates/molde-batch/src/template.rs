//! A prompt with holes for a record's fields. What goes into a hole is never read as a template.

use std::str::FromStr;

/// A prompt such as `Extract from: {text}`. `{{` and `}}` stand for braces.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Template {
    source: String,
    /// The text around the holes, so one more than `names`.
    literals: Vec<String>,
    names: Vec<String>,
}

/// Why a text is not a [`Template`].
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TemplateError {
    /// A brace is neither doubled nor around a name. Characters count from 1.
    #[error("the brace at character {0} is not around a column's name; double it to keep it")]
    Brace(usize),
    /// There is no hole.
    #[error("it names no column, so every record would get the same prompt; add one, as {{text}}")]
    NoField,
}

impl Template {
    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    /// The texts around its holes.
    pub fn literals(&self) -> &[String] {
        &self.literals
    }

    /// The name in each hole.
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    /// The prompt with `fields` in its holes. Holes beyond them stay empty.
    pub(crate) fn fill(&self, fields: &[String]) -> String {
        let fields = &fields[..fields.len().min(self.names.len())];
        let field = |hole| fields.get(hole).map_or("", String::as_str);
        self.literals.iter().enumerate().flat_map(|(hole, text)| [text, field(hole)]).collect()
    }
}

impl FromStr for Template {
    type Err = TemplateError;

    fn from_str(source: &str) -> Result<Self, TemplateError> {
        let (mut literals, mut names, mut literal) = (Vec::new(), Vec::new(), String::new());
        let mut rest = source;
        while let Some(brace) = rest.find(['{', '}']) {
            literal.push_str(&rest[..brace]);
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                literal.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let hole = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let is_json = |name: &str| name.trim_start().starts_with('"') && name.contains(':');
            let is_name =
                |name: &str| !(name.trim().is_empty() || name.contains('{') || is_json(name));
            let Some((name, after)) = hole.filter(|(name, _)| is_name(name)) else {
                let before = &source[..source.len() - rest.len()];
                return Err(TemplateError::Brace(before.chars().count() + 1));
            };
            literals.push(std::mem::take(&mut literal));
            names.push(name.trim().to_owned());
            rest = after;
        }
        if names.is_empty() {
            return Err(TemplateError::NoField);
        }
        literals.push(literal + rest);
        Ok(Self { source: source.to_owned(), literals, names })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_filled_once() {
        let fields = ["{b}".to_owned(), "é".to_owned()];
        for (source, expected) in [
            ("{a}", Ok("{b}")),
            ("x { a } y {b c}!", Ok("x {b} y é!")),
            (r#"{{"k": {a}}}"#, Ok(r#"{"k": {b}}"#)),
            (r#"é {"k": 1} {a}"#, Err(TemplateError::Brace(3))),
            (r#"{size 15"} {"nick"}"#, Ok("{b} é")),
            ("{a} {b", Err(TemplateError::Brace(5))),
            ("a} {b}", Err(TemplateError::Brace(2))),
            ("{}", Err(TemplateError::Brace(1))),
            ("{{text}}", Err(TemplateError::NoField)),
        ] {
            let filled = source.parse::<Template>().map(|template| template.fill(&fields));
            assert_eq!(filled, expected.map(str::to_owned), "{source}");
        }
    }
}
