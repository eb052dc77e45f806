//! What a row of [`family`](super::family) says, and calls written by it.

use molde_grammar::{Layout, Notation, Schema, Symbol};
use molde_schema::{Options, Style};
use serde_json::Value;

use super::tojson::dumps;

/// What comes before a tool's name, in the syntaxes that write it as a JSON string.
pub(crate) const NAME_KEY: &str = r#"{"name": ""#;

/// Calls are written `open call (separator call)* close`.
#[derive(Debug)]
pub(super) struct CallSyntax {
    pub name: &'static str,
    /// The start of the markup, which commits the model to a call. Without one, a tool's name does.
    pub trigger: Option<&'static str>,
    pub open: &'static str,
    /// The spellings of one call, with `$name`, `$input` and perhaps `$id`. molde writes the first.
    pub calls: &'static [&'static str],
    /// The same for a separator. With none, a turn has one call.
    pub separators: &'static [&'static str],
    pub close: &'static str,
    pub may_omit_close: bool,
    /// What stands around an id, which the model may leave out.
    pub id: [&'static str; 2],
    /// How an input is written, if not as JSON.
    pub layout: Option<Layout<'static>>,
    /// The marker with which the model ends a turn of calls, if it has a special one.
    pub handover: Option<&'static str>,
    /// What shows this syntax in a template that declares tools and renders no calls.
    pub cue: Option<&'static str>,
}

/// One spelling of a call, in three parts.
pub(super) struct Spelling {
    pub before_name: &'static str,
    /// From the first `$name` to the input.
    pub head: &'static str,
    pub after_input: &'static str,
}

impl Spelling {
    pub fn of(call: &'static str) -> Self {
        let (before_input, after_input) = call.split_once("$input").unwrap_or((call, ""));
        let (before_name, head) = before_input.split_at(before_input.find("$name").unwrap_or(0));
        Self { before_name, head, after_input }
    }
}

impl CallSyntax {
    pub fn spelling(&self) -> Spelling {
        Spelling::of(self.calls[0])
    }

    /// The first call of a turn, up to the end of the tool's name.
    pub fn through_name(&self, name: &str) -> String {
        [self.open, self.spelling().before_name, name].concat()
    }

    /// Whether a call is its input alone.
    pub fn is_bare(&self) -> bool {
        self.spelling().head.is_empty()
    }

    /// Whether a tool's name is a JSON string, and so can be weighed like an option.
    pub fn quotes_name(&self) -> bool {
        self.spelling().before_name.ends_with(NAME_KEY)
    }

    /// Each call is a name and an input.
    pub fn write_calls(&self, calls: impl IntoIterator<Item = (String, String)>) -> String {
        let Spelling { before_name, head, after_input } = self.spelling();
        let [head, after_input] = [head, after_input].map(|it| it.replace("$id", ""));
        let call = |(name, input): (String, String)| {
            [before_name, &head.replace("$name", &name), &input, &after_input].concat()
        };
        let separator = self.separators.first().copied().unwrap_or_default();
        [self.open, &Vec::from_iter(calls.into_iter().map(call)).join(separator), self.close]
            .concat()
    }

    /// An input that the layout cannot write, such as one that is no object, stays JSON.
    pub fn write_input(&self, input: &Value) -> String {
        let json = dumps(input);
        let notated = self.layout.and_then(|layout| {
            let options = Options::default().with_style(Style::WIDEST);
            let anything = Schema::compile_with(&true.into(), &options).ok()?;
            let notation = Notation::new(&layout, |it| it.bytes().map(Symbol::Byte).collect());
            let symbols = notation.ok()?.write(&anything, json.as_bytes())?;
            String::from_utf8(Symbol::text_of(&symbols)?).ok()
        });
        notated.unwrap_or(json)
    }
}
