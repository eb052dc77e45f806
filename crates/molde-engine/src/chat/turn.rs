//! The grammar of one assistant turn: optional thinking, then free text, one JSON value, or calls.

use molde_backend::Tokenize;
use molde_grammar::{Grammar, Layout, Section, TokenId};

use super::calls::{Callable, Calls, optional};
use super::family::GENERIC;
use super::guide::{Guide, Offer};
use super::label::Label;
use super::markers::Markers;
use super::opening::{Opening, ThinkingSyntax, first_tag};
use super::prompt::{Prompt, Start};
use super::results::past_calls;
use crate::schemas::Schemas;
use crate::{Block, Error, Request, Role, ToolChoice, Unenforced};

pub(crate) struct Turn {
    pub grammar: Grammar,
    /// What to force when the thinking budget ends. Empty if there is no thinking.
    pub end_of_thinking: Vec<TokenId>,
    pub unenforced: Vec<Unenforced>,
    pub has_quotes: bool,
    /// How the inputs of calls are written, if not as JSON.
    pub layout: Option<Layout<'static>>,
    /// `None` if the turn is to be decoded token by token.
    pub guide: Option<Guide>,
}

pub(super) struct Builder<'a> {
    pub tokenizer: &'a dyn Tokenize,
    pub markers: &'a Markers,
    pub opening: &'a Opening,
    pub request: &'a Request,
    pub prompt: &'a Prompt,
    /// The tokens of [`Prompt::unasked`].
    pub unasked: Option<Vec<TokenId>>,
    pub schemas: &'a Schemas,
}

impl Builder<'_> {
    /// `blank` is the prompt for a blank input, as tokens and as text, if values are to be weighed.
    pub fn build(&self, blank: Option<(Vec<TokenId>, String)>) -> Result<Turn, Error> {
        let thinking =
            self.opening.thinking.as_ref().filter(|_| self.prompt.start != Start::Answer);
        let sections = thinking.map(|syntax| self.thinking(syntax)).into_iter();
        let answer = self.headed_answer(self.calls());
        let grammar = self.grammar(&Section::Sequence(sections.chain([answer]).collect()))?;
        Ok(Turn {
            grammar,
            end_of_thinking: self.tokens(thinking.map_or("", |syntax| first_tag(&syntax.close))),
            unenforced: self.schemas.unenforced.clone(),
            layout: self.prompt.calls.layout,
            has_quotes: self.schemas.passage.is_some(),
            guide: blank.map(|blank| self.guide(blank)).transpose()?,
        })
    }

    fn grammar(&self, turn: &Section) -> Result<Grammar, Error> {
        let grammar = Grammar::new(turn).map_err(|it| Error::invalid("tools", it.to_string()))?;
        Ok(self.schemas.passage.iter().fold(grammar, |grammar, passage| grammar.quoting(passage)))
    }

    fn tokens(&self, markup: &str) -> Vec<TokenId> {
        self.markers.tokens(self.tokenizer, markup)
    }

    fn guide(&self, (blank, preamble): (Vec<TokenId>, String)) -> Result<Guide, Error> {
        let (syntax, Request { messages, tool_choice, .. }) = (self.prompt.calls, self.request);
        // Where a call has no marker, what looks like its start may be a value with a `name`.
        let is_sure_of_call = syntax.trigger.is_some() || tool_choice.is_forced();
        let has_names = is_sure_of_call && (syntax.quotes_name() || syntax.is_bare());
        let tools = self.callable().filter(|_| has_names);
        let names = Vec::from_iter(tools.map(|tool| tool.name.to_owned()));
        let is_new_request = messages.last().is_some_and(|last| {
            last.role == Role::User
                && last.content.iter().all(|it| matches!(it, Block::Text { .. }))
        });
        let is_open = *tool_choice == ToolChoice::Auto && self.prompt.start == Start::Answer;
        let mut offer = None;
        let is_fresh = is_new_request || self.unasked.is_some();
        if self.prompt.is_taught && is_open && is_fresh && !names.is_empty() {
            let opening = match syntax.trigger.and_then(|trigger| self.markers.id(trigger)) {
                Some(marker) => vec![marker],
                None => self.tokens(&syntax.through_name("")),
            };
            let without_calls = self.grammar(&self.answer(None))?;
            offer = Some(Offer { opening, without_calls, unasked: self.unasked.clone() });
        }
        let has_a_say = offer.is_some() || tool_choice.is_forced() && names.len() > 1;
        let past_calls =
            (self.prompt.is_taught && has_a_say).then(|| past_calls(self.request, syntax));
        Ok(Guide {
            blank,
            preamble,
            names,
            name_stem: self.tokens(syntax.through_name("").trim_end_matches([' ', '"'])),
            is_taught: self.prompt.is_taught,
            is_one_value: syntax.is_bare(),
            offer,
            past_calls: past_calls.unwrap_or_default(),
        })
    }

    fn callable(&self) -> impl Iterator<Item = Callable<'_>> {
        let tools = self.request.tools.iter().zip(&self.schemas.inputs).enumerate();
        let offered = tools.filter(|(_, (tool, _))| self.request.tool_choice.offers(tool));
        offered.filter_map(|(index, (tool, input))| {
            Some(Callable { index, name: &tool.name, input: input.as_ref()? })
        })
    }

    /// `None` if the request allows no call.
    fn calls(&self) -> Option<Calls<'_>> {
        let (syntax, notation) = (self.prompt.calls, self.prompt.notation.as_ref());
        let (tools, most) = (Vec::from_iter(self.callable()), self.request.max_tool_calls);
        (!tools.is_empty()).then_some(Calls {
            syntax,
            notation,
            markers: self.markers,
            tools,
            most,
        })
    }

    /// All that comes before the header.
    fn thinking(&self, syntax: &ThinkingSyntax) -> Section {
        let terminator = first_tag(&syntax.close);
        let mut sections = vec![
            Label::Thinking.on(Section::Text { excluding: vec![terminator.to_owned()] }),
            self.markers.section_after_text(terminator, &syntax.close),
        ];
        // A template trims the answer, and so does not show the line breaks that a model may write.
        if self.opening.header.is_empty() && !syntax.close.ends_with('\n') {
            let section = Section::Literal("\n".to_owned()).into();
            sections.push(Section::Repeat { section, min: 0, max: Some(2) });
        }
        if self.prompt.start == Start::Undecided {
            sections.insert(0, self.markers.section(&syntax.open));
            return optional(Section::Sequence(sections));
        }
        Section::Sequence(sections)
    }

    /// A model's own calls have a header of their own. Taught ones are part of an answer.
    fn headed_answer(&self, calls: Option<Calls>) -> Section {
        if !self.prompt.lacks_header {
            return self.answer(calls);
        }
        let headed =
            |answer| Section::Sequence(vec![self.markers.section(&self.opening.header), answer]);
        match calls {
            Some(calls) if self.prompt.is_taught => headed(self.answer(Some(calls))),
            Some(calls) if self.request.tool_choice.is_forced() => calls.section(),
            calls => {
                let answer =
                    Section::Sequence(vec![self.answer(None), self.sequel(calls.as_ref())]);
                Section::Choice(calls.iter().map(Calls::section).chain([headed(answer)]).collect())
            }
        }
    }

    /// Where messages have headers, free text may end as thoughts do, and calls may follow in another message.
    fn sequel(&self, calls: Option<&Calls>) -> Section {
        let close = self.opening.thinking.as_ref().map_or("", |syntax| &syntax.close);
        let end = self.markers.id(first_tag(close)).filter(|_| self.schemas.format.is_none());
        let Some(end) = end else { return Section::Sequence(Vec::new()) };
        let calls =
            calls.map(|it| Section::Sequence(vec![self.markers.section(close), it.section()]));
        optional(Section::Choice(calls.into_iter().chain([Section::Token(end)]).collect()))
    }

    fn answer(&self, calls: Option<Calls>) -> Section {
        let json = self.schemas.format.clone().map(|schema| Label::Json.on(Section::Json(schema)));
        match (calls, json) {
            (Some(calls), _) if self.request.tool_choice.is_forced() => calls.section(),
            // Where a call has no marker, it may also follow the format. It is then a call.
            (Some(calls), Some(json)) => Section::Choice(vec![calls.section(), json]),
            (Some(calls), None) => {
                Section::Sequence(vec![self.free_text(), optional(calls.section_after_text())])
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
            _ if !syntax.quotes_name() => Vec::new(),
            _ => tools.iter().map(|tool| syntax.through_name(&tool.name) + "\"").collect(),
        };
        // Only the application writes results. The tags are cut short, or their start would leak.
        let tags = ["<tool_response", "</tool_response", "</tool_call", "<tools", "</tools"];
        let is_tagged = syntax.trigger == GENERIC.trigger && !tools.is_empty();
        openers.extend(tags.into_iter().filter(|_| is_tagged).map(str::to_owned));
        let thinking = self.opening.thinking.as_ref();
        openers.extend(thinking.map(|syntax| first_tag(syntax.open.trim_start()).to_owned()));
        Label::Text.on(Section::Text { excluding: openers })
    }
}
