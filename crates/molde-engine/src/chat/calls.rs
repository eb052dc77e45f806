//! The grammar of a turn's calls, in any syntax.

use molde_grammar::{Notation, Schema, Section};

use super::label::Label;
use super::markers::Markers;
use super::syntax::{CallSyntax, Spelling};

/// A tool that may be called, with its index in the request.
pub(super) struct Callable<'a> {
    pub index: usize,
    pub name: &'a str,
    pub input: &'a Schema,
}

pub(super) struct Calls<'a> {
    pub syntax: &'a CallSyntax,
    /// The syntax's layout, compiled.
    pub notation: Option<&'a Notation>,
    pub markers: &'a Markers,
    /// Never empty.
    pub tools: Vec<Callable<'a>>,
    pub most: Option<u32>,
}

impl Calls<'_> {
    /// One call or more, and whatever follows them.
    pub fn section(&self) -> Section {
        self.opened_by(|markup| self.markers.section(markup))
    }

    /// The same, where free text comes before.
    pub fn section_after_text(&self) -> Section {
        let trigger = self.syntax.trigger.unwrap_or_default();
        self.opened_by(|markup| self.markers.section_after_text(trigger, markup))
    }

    fn opened_by(&self, opening: impl Fn(&str) -> Section) -> Section {
        let Self { syntax, markers, .. } = *self;
        let first = self.call(|before_name| opening(&[syntax.open, before_name].concat()));
        let separators = Vec::from_iter(syntax.separators.iter().map(|it| markers.section(it)));
        let more = (!separators.is_empty()).then(|| {
            let call = self.call(|before_name| markers.section(before_name));
            let section = Section::Sequence(vec![Section::Choice(separators), call]).into();
            Section::Repeat { section, min: 0, max: self.most.map(|calls| calls - 1) }
        });
        let close = markers.section(syntax.close);
        let ending =
            [if syntax.may_omit_close { optional(close) } else { close }, self.afterword()];
        Section::Sequence([first].into_iter().chain(more).chain(ending).collect())
    }

    fn call(&self, before_name: impl Fn(&str) -> Section) -> Section {
        let spelled = |call| {
            let spelling = Spelling::of(call);
            let named = |tool: &Callable| {
                let head = self.markup(&spelling.head.replace("$name", tool.name));
                Section::Sequence(vec![head, self.input(tool)])
            };
            Section::Sequence(vec![
                before_name(spelling.before_name),
                Section::Choice(self.tools.iter().map(named).collect()),
                self.markup(spelling.after_input),
            ])
        };
        Section::Choice(self.syntax.calls.iter().copied().map(spelled).collect())
    }

    fn input(&self, tool: &Callable) -> Section {
        let schema = tool.input.clone();
        match self.notation.cloned() {
            Some(notation) => {
                Label::NotatedInput(tool.index).on(Section::Notated(schema, notation))
            }
            None => Label::Input(tool.index).on(Section::Json(schema)),
        }
    }

    /// Markup that may have an id.
    fn markup(&self, markup: &str) -> Section {
        let Some((before, after)) = markup.split_once("$id") else {
            return self.markers.section(markup);
        };
        // Clients get ids of molde's own, so the model's may be any text.
        let following = self.syntax.id[1].chars().chain(after.chars());
        let id = Section::Text { excluding: following.take(1).map(String::from).collect() };
        let [before, open, close, after] = [before, self.syntax.id[0], self.syntax.id[1], after]
            .map(|it| self.markers.section(it));
        Section::Sequence(vec![before, optional(Section::Sequence(vec![open, id, close])), after])
    }

    /// Were another call the only way to go on, a model that wants to chat would call for ever.
    fn afterword(&self) -> Section {
        let CallSyntax { trigger, separators, handover, .. } = *self.syntax;
        let before_name = self.syntax.spelling().before_name;
        let excluding = match trigger.filter(|trigger| before_name.starts_with(trigger)) {
            Some(trigger) => vec![trigger.to_owned()],
            None => {
                let first = before_name.chars().next().unwrap_or('{');
                separators.iter().map(|separator| format!("{separator}{first}")).collect()
            }
        };
        let handover = handover.and_then(|it| self.markers.id(it)).map(Section::Token);
        let text = Label::Afterword.on(Section::Text { excluding });
        Section::Choice(handover.into_iter().chain([text]).collect())
    }
}

pub(super) fn optional(section: Section) -> Section {
    Section::Repeat { section: Box::new(section), min: 0, max: Some(1) }
}
