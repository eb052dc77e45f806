//! A model's Jinja chat template, rendered as transformers would render it.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind};
use regex::Regex;
use serde_json::Value;

use super::printing::printed;
use super::tojson;
use crate::LoadError;

const NAME: &str = "chat";

/// A template comes with a model file, so it is not trusted to end. Real ones spend a few hundred
/// instructions on a message.
const FUEL: u64 = 50_000_000;

pub(super) struct Template(Environment<'static>);

impl Template {
    pub fn new(source: &str, bos_token: &str, eos_token: &str) -> Result<Self, LoadError> {
        Self::compile(source, bos_token, eos_token)
            .map_err(|it| LoadError::Template(it.to_string()))
    }

    fn compile(source: &str, bos_token: &str, eos_token: &str) -> Result<Self, Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_fuel(Some(FUEL));
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_filter("tojson", tojson::filter);
        jinja.add_filter("string", printed);
        jinja.set_formatter(|output, _, value| Ok(output.write_str(&printed(value))?));
        jinja.add_test("iterable", |it: &minijinja::Value| !it.is_none() && it.try_iter().is_ok());
        jinja.add_function("raise_exception", |message: String| -> Result<(), Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        jinja.add_function("strftime_now", |format: &str| {
            jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now())
                .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
        });
        jinja.add_global("bos_token", bos_token);
        jinja.add_global("eos_token", eos_token);
        jinja.add_global("add_generation_prompt", true);
        jinja.add_template_owned(NAME, without_generation_tags(source))?;
        Ok(Self(jinja))
    }

    pub fn render(&self, variables: &Value) -> Result<String, Error> {
        self.0.get_template(NAME)?.render(tojson::template_value(variables))
    }
}

/// transformers has a `generation` block that marks text for training. It prints its body.
fn without_generation_tags(source: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\{%[-+]?)\s*(end)?generation\s*([-+]?%\})").expect("the pattern is valid")
    });
    TAG.replace_all(source, "${1} ${2}with ${3}").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_render_as_in_python() {
        let variables = r#"{"v": {"b": "<é😀>", "a": [1, 2.5, null, true], "c": {}}}"#;
        let variables = serde_json::from_str(variables).unwrap();
        for (source, expected) in [
            ("{{ v | tojson }}", r#"{"b": "<é😀>", "a": [1, 2.5, null, true], "c": {}}"#),
            ("{{ v.b | tojson(ensure_ascii=true) }}", r#""<\u00e9\ud83d\ude00>""#),
            (
                "{{ v | tojson(separators=(',', ':'), sort_keys=true) }}",
                r#"{"a":[1,2.5,null,true],"b":"<é😀>","c":{}}"#,
            ),
            ("{{ [[1], {}] | tojson(indent=2) }}", "[\n  [\n    1\n  ],\n  {}\n]"),
            ("{{ [1e-5, 1e16, 2.0] | tojson }} {{ 1.5e-7 }}", "[1e-05, 1e+16, 2.0] 1.5e-07"),
            ("{{ {'a': [1e-5, none, \"'\"]} | string }}", r#"{'a': [1e-05, None, "'"]}"#),
            ("{{ v.a[2] is iterable }}", "False"),
            ("{{ v.b.strip('<>') }}{{ eos_token }}", "é😀</s>"),
            ("  {% if v %}\nx\n  {% endif %}\n", "x\n"),
            ("a {%- generation -%} b {%- endgeneration %}", "ab"),
            ("{{ strftime_now('%Y-%m-%d') | length }}", "10"),
        ] {
            let template = Template::new(source, "<s>", "</s>").unwrap();
            assert_eq!(template.render(&variables).unwrap(), expected, "{source}");
        }
    }
}
