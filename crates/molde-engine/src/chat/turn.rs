//! The grammar of one assistant turn: optional thinking, then free text, one JSON value, or calls.
//!
//! The sections that become content blocks are labelled, so the matcher says where each lies.

use molde_backend::Tokenize;
use molde_grammar::{Grammar, Schema, Section, TokenId};

use super::family::{GENERIC, ThinkingSyntax};
use super::guide::{Guide, Offer};
use super::prompt::{Prompt, Start};
use super::results::past_calls;
use crate::schemas::Schemas;
use crate::{Block, Error, Request, Role, Tool, ToolChoice, Unenforced};

pub(crate) struct Turn {
    pub grammar: Grammar,
    /// What to force when the thinking budget ends. Empty if there is no thinking.
    pub end_of_thinking: Vec<TokenId>,
    pub unenforced: Vec<Unenforced>,
    pub has_quotes: bool,
    /// `None` if the turn is to be decoded token by token.
    pub guide: Option<Guide>,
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
    /// The tokens of [`Prompt::unasked`].
    pub unasked: Option<Vec<TokenId>>,
    pub schemas: &'a Schemas,
}

impl Builder<'_> {
    /// `blank` is the prompt for a blank input, as tokens and as text, if values are to be weighed.
    pub fn build(&self, blank: Option<(Vec<TokenId>, String)>) -> Result<Turn, Error> {
        let thinking = self.thinking.filter(|_| self.prompt.start != Start::Answer);
        let sections = thinking.map(|syntax| self.thinking(syntax)).into_iter();
        let answer = self.answer(self.calls());
        let grammar = self.grammar(&Section::Sequence(sections.chain([answer]).collect()))?;
        let end_of_thinking = thinking.map_or_else(Vec::new, |syntax| {
            let (tokenizer, marker) = (self.tokenizer, syntax.close[0]);
            tokenizer.marker(marker).map_or_else(|| tokenizer.tokenize(marker), |id| vec![id])
        });
        Ok(Turn {
            grammar,
            end_of_thinking,
            unenforced: self.schemas.unenforced.clone(),
            has_quotes: self.schemas.passage.is_some(),
            guide: blank.map(|blank| self.guide(blank)).transpose()?,
        })
    }

    fn grammar(&self, turn: &Section) -> Result<Grammar, Error> {
        let grammar = Grammar::new(turn).map_err(|it| Error::invalid("tools", it.to_string()))?;
        Ok(self.schemas.passage.iter().fold(grammar, |grammar, passage| grammar.quoting(passage)))
    }

    fn guide(&self, (blank, preamble): (Vec<TokenId>, String)) -> Result<Guide, Error> {
        let (syntax, Request { messages, tool_choice, .. }) = (self.prompt.calls, self.request);
        // Where a call has no marker, what looks like its start may be a value with a `name`.
        let is_sure_of_call = syntax.trigger.is_some() || tool_choice.is_forced();
        let tools = self.offered().filter(|_| is_sure_of_call);
        let names = Vec::from_iter(tools.map(|(_, tool, _)| tool.name.clone()));
        let is_new_request = messages.last().is_some_and(|last| {
            last.role == Role::User
                && last.content.iter().all(|it| matches!(it, Block::Text { .. }))
        });
        let is_open = *tool_choice == ToolChoice::Auto && self.prompt.start == Start::Answer;
        let mut offer = None;
        let is_fresh = is_new_request || self.unasked.is_some();
        if self.prompt.is_taught && is_open && is_fresh && !names.is_empty() {
            let opening = match self.tokenizer.marker(syntax.open[0]) {
                Some(marker) => vec![marker],
                None => self.tokenizer.tokenize(&syntax.through_name("")),
            };
            let without_calls = self.grammar(&self.answer(None))?;
            offer = Some(Offer { opening, without_calls, unasked: self.unasked.clone() });
        }
        let has_a_say = offer.is_some() || tool_choice.is_forced() && names.len() > 1;
        let past_calls =
            (self.prompt.is_taught && has_a_say).then(|| past_calls(self.request, syntax));
        let past_calls = past_calls.unwrap_or_default();
        let before_name = syntax.before_name.last().copied().unwrap_or_default();
        let (is_taught, is_one_value) = (self.prompt.is_taught, syntax.is_bare());
        let marker = syntax.open.first().and_then(|&open| self.tokenizer.marker(open));
        let markup = [&syntax.open[usize::from(marker.is_some())..], syntax.before_name].concat();
        let text = self.tokenizer.tokenize(markup.concat().trim_end_matches([' ', '"']));
        let name_stem = marker.into_iter().chain(text).collect();
        Ok(Guide {
            blank,
            preamble,
            names,
            before_name,
            name_stem,
            is_taught,
            is_one_value,
            offer,
            past_calls,
        })
    }

    /// The tools that may be called, each with its index and the schema of its input.
    fn offered(&self) -> impl Iterator<Item = (usize, &Tool, &Schema)> {
        let tools = self.request.tools.iter().zip(&self.schemas.inputs).enumerate();
        let usable =
            tools.filter_map(|(index, (tool, schema))| Some((index, tool, schema.as_ref()?)));
        usable.filter(|(_, tool, _)| self.request.tool_choice.offers(tool))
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

    fn answer(&self, calls: Option<Section>) -> Section {
        let json = self.schemas.format.clone().map(|schema| Label::Json.on(Section::Json(schema)));
        let opening = [self.prompt.calls.open, self.prompt.calls.before_name].concat();
        match (calls, json) {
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
        let tags = ["<tool_response", "</tool_response", "</tool_call", "<tools", "</tools"];
        let is_tagged = syntax.trigger == GENERIC.trigger && !tools.is_empty();
        openers.extend(tags.into_iter().filter(|_| is_tagged).map(str::to_owned));
        openers.extend(self.thinking.map(|syntax| syntax.open[0].to_owned()));
        Label::Text.on(Section::Text { excluding: openers })
    }

    /// One call or more, from the first tool's name on; or `None` if the request allows none.
    fn calls(&self) -> Option<Section> {
        let syntax = self.prompt.calls;
        let offered: Vec<_> = self
            .offered()
            .map(|(index, tool, schema)| {
                let name = if syntax.is_bare() { "" } else { &tool.name };
                Section::Sequence(vec![
                    Section::Literal([&[name], syntax.before_input].concat().concat()),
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
        let excluding = vec![syntax.before_name.first().copied().unwrap_or("{").to_owned()];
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
