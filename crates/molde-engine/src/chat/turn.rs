//! The grammar of one assistant turn: optional thinking, then free text, one JSON value, or calls.
//!
//! The sections that become content blocks are labelled, so the matcher says where each lies.

use molde_backend::Tokenize;
use molde_grammar::{Grammar, Section, TokenId};

use super::family::{GENERIC, ThinkingSyntax};
use super::prompt::{Prompt, Start};
use crate::schemas::Schemas;
use crate::{Error, Request, ToolChoice, Unenforced};

pub(crate) struct Turn {
    pub grammar: Grammar,
    /// What to force when the thinking budget ends. Empty if there is no thinking.
    pub end_of_thinking: Vec<TokenId>,
    pub unenforced: Vec<Unenforced>,
}

/// What a labelled section holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Label {
    Thinking,
    Text,
    /// The value that the format asked for.
    Json,
    /// Whatever the model would write after its calls. The turn ends where this is sure to begin.
    Afterword,
    /// The input of a call of the request's tool with this index.
    Input(usize),
}

impl Label {
    pub fn from_number(number: u32) -> Self {
        match number {
            0 => Self::Thinking,
            1 => Self::Text,
            2 => Self::Json,
            3 => Self::Afterword,
            _ => Self::Input(number as usize - 4),
        }
    }

    fn on(self, section: Section) -> Section {
        let label = match self {
            Self::Thinking => 0,
            Self::Text => 1,
            Self::Json => 2,
            Self::Afterword => 3,
            Self::Input(tool) => tool as u32 + 4,
        };
        Section::Labelled { label, section: Box::new(section) }
    }
}

pub(super) struct Builder<'a> {
    pub tokenizer: &'a dyn Tokenize,
    pub thinking: Option<&'static ThinkingSyntax>,
    pub request: &'a Request,
    pub prompt: &'a Prompt,
    pub schemas: &'a Schemas,
}

impl Builder<'_> {
    pub fn build(&self) -> Result<Turn, Error> {
        let thinking = self.thinking.filter(|_| self.prompt.start != Start::Answer);
        let sections = thinking.map(|syntax| self.thinking(syntax)).into_iter();
        let turn = Section::Sequence(sections.chain([self.answer()]).collect());
        let grammar =
            Grammar::new(&turn).map_err(|error| Error::invalid("tools", error.to_string()))?;
        let end_of_thinking = thinking.map_or_else(Vec::new, |syntax| {
            let (tokenizer, marker) = (self.tokenizer, syntax.close[0]);
            tokenizer.marker(marker).map_or_else(|| tokenizer.tokenize(marker), |id| vec![id])
        });
        Ok(Turn { grammar, end_of_thinking, unenforced: self.schemas.unenforced.clone() })
    }

    /// All that comes before the answer.
    fn thinking(&self, syntax: &ThinkingSyntax) -> Section {
        let thoughts =
            Label::Thinking.on(Section::Text { excluding: vec![syntax.close[0].into()] });
        let mut thinking = Section::Sequence(vec![thoughts, self.markup_after_text(syntax.close)]);
        if self.prompt.start == Start::Undecided {
            thinking = optional(Section::Sequence(vec![self.markup(syntax.open), thinking]));
        }
        Section::Sequence(vec![thinking, self.markup(syntax.header)])
    }

    fn answer(&self) -> Section {
        let json = self.schemas.format.clone().map(|schema| Label::Json.on(Section::Json(schema)));
        let opening = [self.prompt.calls.open, self.prompt.calls.before_name].concat();
        match (self.calls(), json) {
            (Some(calls), _) if self.request.tool_choice.is_forced() => {
                Section::Sequence(vec![self.markup(&opening), calls])
            }
            // Where a call has no marker, it may also follow the format. It is then a call.
            (Some(calls), Some(json)) => {
                Section::Choice(vec![Section::Sequence(vec![self.markup(&opening), calls]), json])
            }
            (Some(calls), None) => {
                let calls = Section::Sequence(vec![self.markup_after_text(&opening), calls]);
                Section::Sequence(vec![self.free_text(), optional(calls)])
            }
            (None, Some(json)) => json,
            (None, None) => self.free_text(),
        }
    }

    /// Text in which neither a call nor thinking can hide.
    fn free_text(&self) -> Section {
        let (syntax, tools) = (self.prompt.calls, &self.request.tools);
        let mut openers: Vec<String> = match syntax.trigger {
            Some(trigger) if !tools.is_empty() => vec![trigger.to_owned()],
            _ => tools.iter().map(|tool| syntax.through_name(&tool.name) + "\"").collect(),
        };
        // Only the application writes results. The tags are cut short, or their start would leak.
        let tags = ["<tool_response", "</tool_response", "</tool_call"];
        let is_tagged = syntax.trigger == GENERIC.trigger && !tools.is_empty();
        openers.extend(tags.into_iter().filter(|_| is_tagged).map(str::to_owned));
        openers.extend(self.thinking.map(|syntax| syntax.open[0].to_owned()));
        Label::Text.on(Section::Text { excluding: openers })
    }

    /// One call or more, from the first tool's name on; or `None` if the request allows none.
    fn calls(&self) -> Option<Section> {
        let syntax = self.prompt.calls;
        let is_offered = |name: &str| match &self.request.tool_choice {
            ToolChoice::Auto | ToolChoice::Any => true,
            ToolChoice::Tool(chosen) => chosen == name,
            ToolChoice::None => false,
        };
        let tools = self.request.tools.iter().zip(&self.schemas.inputs).enumerate();
        let offered: Vec<_> = tools
            .filter(|(_, (tool, _))| is_offered(&tool.name))
            .map(|(index, (tool, schema))| {
                Section::Sequence(vec![
                    Section::Literal(tool.name.clone() + &syntax.before_input.concat()),
                    Label::Input(index).on(Section::Json(schema.clone())),
                ])
            })
            .collect();
        if offered.is_empty() {
            return None;
        }
        let call =
            Section::Sequence(vec![Section::Choice(offered), self.markup(syntax.after_input)]);
        let between = self.markup(&[syntax.separator, syntax.before_name].concat());
        let more = Section::Repeat {
            section: Box::new(Section::Sequence(vec![between, call.clone()])),
            min: 0,
            max: self.request.max_tool_calls.map(|calls| calls - 1),
        };
        // Were another call the only way to go on, a model that wants to chat would call for ever.
        let excluding = vec![syntax.before_name[0].to_owned()];
        let afterword = Label::Afterword.on(Section::Text { excluding });
        Some(Section::Sequence(vec![call, more, self.markup(syntax.close), afterword]))
    }

    fn markup(&self, markup: &[&str]) -> Section {
        let section = |&piece: &&str| match self.tokenizer.marker(piece) {
            Some(token) => Section::Token(token),
            None => Section::Literal(piece.to_owned()),
        };
        Section::Sequence(markup.iter().map(section).collect())
    }

    /// Markup that ends free text. There a model can also spell its first marker in plain tokens,
    /// and that must count, or the marker would leak as text with a call unbound behind it.
    fn markup_after_text(&self, markup: &[&str]) -> Section {
        let (first, rest) = markup.split_at(1);
        let spellings = vec![self.markup(first), Section::Literal(first.concat())];
        Section::Sequence(vec![Section::Choice(spellings), self.markup(rest)])
    }
}

fn optional(section: Section) -> Section {
    Section::Repeat { section: Box::new(section), min: 0, max: Some(1) }
}
