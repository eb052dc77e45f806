//! Learns what a template keeps and what it drops, by rendering sentinels through it.
//!
//! Templates drop system text, tools, calls and results without a word. Whatever does not come out
//! of this probe is afterwards written as ordinary text instead. A syntax of calls is the template's
//! own if its grammar takes the calls that the template has rendered.

use molde_grammar::{Grammar, Matcher, Notation, Schema, Symbol, Vocabulary};
use molde_schema::{KeyOrder, Options, Style};
use serde_json::{Value, json};

use super::calls::{Callable, Calls};
use super::conversation::Conversation;
use super::dialect::{Dialect, History, Native};
use super::family::{GENERIC, NATIVE};
use super::instructions::Showing;
use super::markers::Markers;
use super::opening::Opening;
use super::shield::{SEAM, Shield};
use super::syntax::CallSyntax;
use super::template::Template;
use crate::{Block, Message, Request, Role, Tool, ToolUse};

const TOOL: &str = "probe";

pub(super) struct Probe<'a> {
    pub template: &'a Template,
    pub opening: &'a Opening,
    pub shield: &'a Shield,
    pub markers: &'a Markers,
}

impl Probe<'_> {
    /// The dialects that the template renders with nothing lost, best first. The last has no native
    /// calls. The error says why there is none.
    pub fn dialects(&self) -> Result<Vec<Dialect>, String> {
        let taught = |system_role| {
            let dialect = Dialect { system_role, native: None };
            self.render(&dialect).map(|_| dialect)
        };
        let taught = taught(true).or_else(|_| taught(false))?;
        let native = [true, false].into_iter().find_map(|system_role| self.native(system_role));
        Ok(native.into_iter().chain([taught]).collect())
    }

    /// Whether the template shows tools or calls in any way.
    pub fn knows_tools(&self) -> bool {
        let mut renderings = histories().filter_map(|history| self.try_history(true, history));
        renderings.any(|it| it.contains("PURPOSE_") || it.contains("VALUE_"))
    }

    fn native(&self, system_role: bool) -> Option<Dialect> {
        let mut renderings = histories()
            .filter_map(|history| Some((history, self.try_history(system_role, history)?)));
        let (syntax, history, rendered) = renderings.find_map(|(history, rendered)| {
            let (syntax, history) = match rendered.matches("VALUE_").count() {
                0 if rendered.contains("PURPOSE_") => (cued(&rendered)?, History::Written),
                0 | 1 => return None,
                _ => (NATIVE.into_iter().find(|it| reads(it, &rendered).is_some())?, history),
            };
            Some((syntax, history, rendered))
        })?;
        let notation = |layout| Notation::new(layout, |markup| self.markers.symbols(markup));
        let mut terminators = syntax.layout.map(|it| it.terminators()).unwrap_or_default();
        // A marker is not the text that spells it, so a string may hold that.
        terminators.retain(|it| Symbol::text_of(&self.markers.symbols(it)).is_some());
        let notation = syntax.layout.as_ref().map(notation).transpose().ok()?;
        let declares_tools = rendered.contains("PURPOSE_");
        let has_text_apart = rendered.find("ASIDE_") > rendered.find("SECOND_");
        let native =
            Native { syntax, notation, terminators, declares_tools, history, has_text_apart };
        Some(Dialect { system_role, native: Some(native) })
    }

    /// The probe with its tools and calls left to the template.
    fn try_history(&self, system_role: bool, history: History) -> Option<String> {
        let (syntax, notation, terminators) = (GENERIC, None, Vec::new());
        let native = Native {
            syntax,
            notation,
            terminators,
            declares_tools: true,
            history,
            has_text_apart: false,
        };
        self.render(&Dialect { system_role, native: Some(native) }).ok()
    }

    /// The probe, unless that loses a message.
    fn render(&self, dialect: &Dialect) -> Result<String, String> {
        let (opening, shield, request) = (self.opening, self.shield, &request());
        let conversation =
            Conversation { request, dialect, opening, shield, showing: Showing::AsWritten };
        let (variables, _) = conversation.variables(&request.messages, false);
        let rendered = self.template.render(&variables).map_err(|error| error.to_string())?;
        let rendered = rendered.replace(SEAM, "");
        let sentinels = ["SYSTEM_", "QUESTION_", "ANSWER_", "FIRST_", "SECOND_"];
        if sentinels.iter().all(|sentinel| rendered.contains(sentinel)) {
            Ok(rendered)
        } else {
            Err("it leaves messages out of the prompt".to_owned())
        }
    }
}

/// The usual one first.
fn histories() -> impl Iterator<Item = History> {
    (0..8).map(|bits| History::Listed {
        has_input_as_text: bits & 1 != 0,
        has_null_content: bits & 2 != 0,
        one_per_message: bits & 4 != 0,
    })
}

fn cued(rendered: &str) -> Option<&'static CallSyntax> {
    NATIVE.into_iter().find(|syntax| syntax.cue.is_some_and(|cue| rendered.contains(cue)))
}

/// Whether `rendered` has calls in `syntax` with exactly the probe's input.
fn reads(syntax: &CallSyntax, rendered: &str) -> Option<()> {
    let after_question = &rendered[rendered.find("QUESTION_")?..];
    let calls = &after_question[after_question.find(&syntax.through_name(TOOL))?..];
    let options = Options::default().with_style(Style::default().with_key_order(KeyOrder::Any));
    let input = &Schema::compile_with(&json!({ "const": input() }), &options).ok()?;
    let markers = &Markers::default();
    let notation = syntax.layout.map(|layout| Notation::new(&layout, |it| markers.symbols(it)));
    let notation = notation.transpose().ok()?;
    let tools = vec![Callable { index: 0, name: TOOL, input }];
    let section =
        Calls { syntax, notation: notation.as_ref(), markers, tools, most: None }.section();
    let mut matcher = Matcher::new(&Grammar::new(&section).ok()?, &Vocabulary::bytes());
    let mut ends = calls.bytes().map_while(|byte| {
        matcher.accept_bytes(&[byte]).ok()?;
        Some(matcher.can_stop())
    });
    ends.any(|can_stop| can_stop).then_some(())
}

fn input() -> Value {
    json!({ "flag": true, "items": [1, { "key": null }, "x"], "text": "VALUE_" })
}

/// It ends with results, because Mistral's template forgets the system text there.
fn request() -> Request {
    let properties = json!({ "text": { "type": "string", "description": "" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["text"] });
    let calls = ["a", "b"].map(|id| ToolUse::new(id, TOOL, input()));
    let results = Message::tool_results([calls[0].result("FIRST_"), calls[1].result("SECOND_")]);
    Request {
        system: Some("SYSTEM_".into()),
        tools: vec![Tool::new(TOOL, "PURPOSE_", schema)],
        messages: vec![
            Message::user("QUESTION_"),
            Message::assistant("ANSWER_"),
            Message::user("Go on."),
            Message::new(
                Role::Assistant,
                [Block::text("ASIDE_")].into_iter().chain(calls.map(Block::ToolUse)),
            ),
            results,
        ],
        ..Request::default()
    }
}
