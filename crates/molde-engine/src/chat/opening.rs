//! How a model opens its turn, learnt from how its template renders one.
//!
//! A turn is `open THOUGHTS close header ANSWER`, or `header ANSWER`. In gpt-oss, what follows the prompt is:
//!
//! ```text
//! without thoughts                                                           <|channel|>final<|message|>ANSWER
//! with them         <|channel|>analysis<|message|>THOUGHTS<|end|><|start|>assistant<|channel|>final<|message|>ANSWER
//!                   └──────────── open ──────────┘        └──────── close ────────┘└──────── header ─────────┘
//! ```

use serde_json::{Value, json};

use super::template::Template;

/// The keys under which templates look for a message's thoughts, the commonest first.
const THOUGHTS_KEYS: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// The commonest first.
const SWITCHES: [Switch; 3] =
    [Switch::Flag("enable_thinking"), Switch::Flag("thinking"), Switch::Effort];

/// What opens and closes thoughts, for templates that never render any.
const KNOWN_TAGS: [[&str; 2]; 5] = [
    ["<think>\n", "</think>\n\n"],
    ["<|channel>thought\n", "<channel|>"],
    ["[THINK]", "[/THINK]"],
    ["<seed:think>", "</seed:think>"],
    ["<|START_THINKING|>", "<|END_THINKING|>"],
];

/// The variable that turns thinking on and off.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Switch {
    Flag(&'static str),
    Effort,
}

impl Switch {
    pub fn set(self, is_on: bool, variables: &mut Value) {
        match self {
            Self::Flag(name) => variables[name] = is_on.into(),
            Self::Effort => {
                variables["reasoning_effort"] = if is_on { "high" } else { "none" }.into()
            }
        }
    }

    fn works_in(self, template: &Template) -> bool {
        let [on, off] = [true, false].map(|is_on| Trial { template, switch: self, is_on }.prompt());
        // A template that prints any effort does not show that its model knows `none`.
        let messages = json!([{ "role": "user", "content": "QUESTION_" }]);
        let nonsense = json!({ "messages": messages, "tools": null, "reasoning_effort": "?" });
        on != off
            && !off.is_empty()
            && (self != Self::Effort || template.render(&nonsense).is_err())
    }
}

pub(super) struct Opening {
    pub thinking: Option<ThinkingSyntax>,
    pub header: String,
    pub thoughts_key: &'static str,
    pub switch: Switch,
}

pub(super) struct ThinkingSyntax {
    pub open: String,
    pub close: String,
    /// Many templates are shared by models that think and models that cannot. If nothing shows which
    /// this is, the model may think, but is never made to.
    pub is_sure: bool,
}

impl ThinkingSyntax {
    pub fn is_open_after(&self, prompt: &str) -> bool {
        prompt.trim_end().ends_with(self.open.trim_end())
    }

    /// The closing markup alone proves nothing: in gpt-oss it is also how every turn begins.
    pub fn is_over_after(&self, prompt: &str) -> bool {
        prompt
            .trim_end()
            .strip_suffix(self.close.trim_end())
            .is_some_and(|it| self.is_open_after(it))
    }
}

/// `markup` up to the end of its first tag, which is the part that commits a model to it.
pub(super) fn first_tag(markup: &str) -> &str {
    markup.find(['>', ']']).map_or(markup, |end| &markup[..=end])
}

impl Opening {
    pub fn learn(template: &Template) -> Self {
        let found_switch = SWITCHES.into_iter().find(|switch| switch.works_in(template));
        let trial = Trial { template, switch: found_switch.unwrap_or(SWITCHES[0]), is_on: true };
        let prompt = trial.prompt();

        let rendered = |key| Some((key, trial.around_thoughts(key, &prompt)?));
        let rendered = THOUGHTS_KEYS.into_iter().find_map(rendered);
        let thoughts_key = rendered.as_ref().map_or(THOUGHTS_KEYS[0], |(key, _)| key);
        let tags = rendered.map(|(_, tags)| tags).or_else(|| trial.known_tags(&prompt));

        let answered = trial.reply(json!({ "content": "ANSWER_" }));
        let header = answered.split_once("ANSWER_").and_then(|(it, _)| it.strip_prefix(&prompt));
        let is_empty_thought =
            |it: &str| tags.iter().any(|[_, close]| it.contains(first_tag(close)));
        let header = header.filter(|it| !it.trim().is_empty() && !is_empty_thought(it));

        let thinking = tags.as_ref().map(|[open, close]| {
            let close = header.and_then(|it| close.strip_suffix(it)).unwrap_or(close).to_owned();
            let mut syntax = ThinkingSyntax { open: open.clone(), close, is_sure: false };
            syntax.is_sure =
                found_switch.is_some() || header.is_some() || syntax.is_open_after(&prompt);
            syntax
        });
        let header = header.unwrap_or_default().to_owned();
        Self { thinking, header, thoughts_key, switch: trial.switch }
    }
}

/// Renders short conversations. One that the template rejects is empty.
#[derive(Clone, Copy)]
struct Trial<'a> {
    template: &'a Template,
    switch: Switch,
    is_on: bool,
}

impl Trial<'_> {
    fn prompt(self) -> String {
        self.render(&[], true)
    }

    fn reply(self, mut message: Value) -> String {
        message["role"] = "assistant".into();
        self.render(&[message], false)
    }

    fn render(self, more: &[Value], is_prompt: bool) -> String {
        let messages = [&[json!({ "role": "user", "content": "QUESTION_" })], more].concat();
        let mut variables =
            json!({ "messages": messages, "tools": null, "add_generation_prompt": is_prompt });
        self.switch.set(self.is_on, &mut variables);
        self.template.render(&variables).unwrap_or_default()
    }

    /// What the template writes before thoughts under `key`, and from there to the answer.
    fn around_thoughts(self, key: &str, prompt: &str) -> Option<[String; 2]> {
        let rendered = self.reply(json!({ key: "THOUGHTS_", "content": "ANSWER_" }));
        let (before, after) = rendered.split_once("THOUGHTS_")?;
        let close = after.split_once("ANSWER_")?.0.trim_start();
        let open = match before.strip_prefix(prompt).map(str::trim_start) {
            // The prompt has opened them already.
            None | Some("") => &before[before.rfind(['<', '['])?..],
            Some(_) => &before[prompt.len()..],
        };
        (!close.is_empty()).then(|| [open, close].map(str::to_owned))
    }

    /// Those that the template writes into a prompt, or cuts out of a past answer with the thoughts.
    fn known_tags(self, prompt: &str) -> Option<[String; 2]> {
        let prompts = [prompt, &Self { is_on: false, ..self }.prompt()].concat();
        let is_cut = |[open, close]: [&str; 2]| {
            let past =
                json!({ "role": "assistant", "content": format!("{open}THOUGHTS_{close}ANSWER_") });
            let rendered =
                self.render(&[past, json!({ "role": "user", "content": "Go on." })], true);
            rendered.contains("ANSWER_") && !rendered.contains("THOUGHTS_")
        };
        let is_known = |&tags: &[&str; 2]| {
            tags.iter().any(|tag| prompts.contains(first_tag(tag))) || is_cut(tags)
        };
        KNOWN_TAGS.into_iter().find(is_known).map(|tags| tags.map(str::to_owned))
    }
}
