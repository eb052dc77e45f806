//! Finds the places where options are to be weighed, and puts each into the model's terms.

use std::collections::HashSet;
use std::sync::Arc;

use molde_grammar::{Grammar, Outlook, TokenId};

use super::ballot::{Ballot, unclosed};
use super::call;
use super::memory::{Blank, Key};
use super::options::{Choice, Correction};
use super::repeat::Sequel;
use super::verdict::Verdict;
use crate::chat::{Guide, Label, MOST_OPTIONS, NAME_KEY};
use crate::decode::Setting;
use crate::decode::inquiry::Inquiry;
use crate::decode::sequence::Sequence;
use crate::{Request, Sharing};

pub(super) struct Places {
    setting: Arc<Setting>,
    guide: Guide,
    salt: Key,
    has_shots: bool,
    /// Tools' names that begin before this offset of the output have had their turn.
    next_name: usize,
    /// The tools that are not to be called again.
    spent: Vec<String>,
}

impl Places {
    pub fn new(setting: Arc<Setting>, request: &Request, guide: Guide) -> Self {
        let salt = if let Sharing::Salted(salt) = &request.sharing { &salt[..] } else { "" };
        let has_shots = request.fit.as_ref().is_some_and(|fit| !fit.shots.is_empty());
        Self {
            salt: setting.memory.key(salt),
            setting,
            guide,
            has_shots,
            next_name: 0,
            spent: Vec::new(),
        }
    }

    pub fn has_taught_calls(&self) -> bool {
        self.guide.is_taught && !self.guide.names.is_empty()
    }

    /// Whether the prompt lists all of these options.
    pub fn has_shown(&self, options: &[String]) -> bool {
        !self.has_shots
            && options.iter().all(|it| self.guide.preamble.contains(it.trim_matches('"')))
    }

    pub fn name_stem(&self) -> &[TokenId] {
        &self.guide.name_stem
    }

    pub fn without_calls(&self) -> Option<&Grammar> {
        Some(&self.guide.offer.as_ref()?.without_calls)
    }

    /// Whether to call at all, if that is the engine's to decide.
    pub fn at_start(&self, sequence: &Sequence) -> Option<Inquiry<Verdict>> {
        let offer = self.guide.offer.as_ref().filter(|_| sequence.output_length() == 0);
        if !self.guide.past_calls.is_empty() {
            let sequel = Sequel {
                setting: self.setting.clone(),
                prompt: sequence.tokens[..sequence.prompt_length].to_vec(),
                name_stem: self.guide.name_stem.clone(),
                past: self.guide.past_calls.clone(),
                offer: offer.and_then(|it| Some((it.unasked.clone()?, it.opening.clone()))),
            };
            return Some(Inquiry::new(|model| sequel.decide(model)));
        }
        let offer = offer?;
        let (setting, opening) = (self.setting.clone(), offer.opening.clone());
        let prompt = sequence.tokens.clone();
        Some(Inquiry::new(|model| call::decide(model, setting, prompt, opening)))
    }

    /// Leaves these tools out of the choice, unless there are no others.
    pub fn pass_over(&mut self, spent: &[String]) -> bool {
        let has_others = self.guide.names.iter().any(|name| !spent.contains(name));
        self.spent = if has_others { spent.to_vec() } else { Vec::new() };
        has_others
    }

    /// Which tool, if the sequence has come to that. `field` is for the [`Ballot`] of the first call.
    pub fn among_names(
        &mut self,
        sequence: &Sequence,
        field: Option<String>,
    ) -> Option<Inquiry<Verdict>> {
        let names = &self.guide.names;
        if names.len() < 2 || sequence.section().is_some() {
            return None;
        }
        let forced = String::from_utf8(sequence.matcher.forced_bytes()).ok()?;
        let text = [&sequence.output.text[..], &forced].concat();
        let start = self.next_name + text.get(self.next_name..)?.rfind(NAME_KEY)? + NAME_KEY.len();
        let names = names.iter().filter(|name| !self.spent.contains(name));
        let mut options = Vec::from_iter(names.map(|name| format!("\"{name}\"")));
        options.retain(|option| option.starts_with(&text[start - 1..]));
        self.next_name = start;
        let before = &text[..start - 1];
        if let [only] = &options[..]
            && !self.spent.is_empty()
        {
            let through = [before, only.trim_end_matches('"')].concat();
            let tokens = self.setting.spell(through.as_bytes().get(sequence.output.bytes()..)?);
            return Some(Inquiry::new(|_| async { Verdict::Write(tokens) }));
        }
        // A weak model takes the first tool that it was shown.
        let is_first = !before.contains(NAME_KEY);
        let stem = (self.guide.is_taught && is_first).then(|| self.guide.name_stem.clone());
        self.inquiry(sequence, (before, options), stem, field.filter(|_| is_first))
    }

    pub fn among_options(
        &self,
        sequence: &Sequence,
        outlook: &Outlook,
        (options, field): (Vec<String>, Option<String>),
    ) -> Option<Inquiry<Verdict>> {
        let lead_in = str::from_utf8(&outlook.lead_in).ok()?;
        let before = [sequence.output.text.get(..outlook.start - lead_in.len())?, lead_in].concat();
        // Calls in a syntax of their own come with other tools each time, so a prior would not last.
        let has_prior =
            sequence.section().is_none_or(|it| it == Label::Json) || self.guide.is_one_value;
        let stem = has_prior.then(|| self.setting.spell(stem(&outlook.keys()).as_bytes()));
        self.inquiry(sequence, (&before, options), stem, field)
    }

    /// `options` are JSON texts, one of which is to follow `before`. The output may have got part of
    /// the way. With the `stem` of an output that comes to them, they have a prior.
    fn inquiry(
        &self,
        sequence: &Sequence,
        (before, options): (&str, Vec<String>),
        stem: Option<Vec<TokenId>>,
        field: Option<String>,
    ) -> Option<Inquiry<Verdict>> {
        if !(2..=MOST_OPTIONS).contains(&options.len()) {
            return None;
        }
        // Tokenizers join a value's first byte to the brackets and the space before it.
        let anchor = before.trim_end_matches('[');
        let (anchor, bridge) = before.split_at(anchor.strip_suffix(' ').unwrap_or(anchor).len());
        let texts = Vec::from_iter(self.spoken(&options).iter().map(|it| format!("{bridge}{it}")));
        let spellings =
            self.setting.memory.spellings(&texts, |it| self.setting.spell(it.as_bytes()));
        if spellings.iter().any(Vec::is_empty) {
            return None;
        }
        let correction = match () {
            () if options.iter().any(|it| it == "null") => Correction::WITH_NULL,
            () if options.iter().any(|it| !it.starts_with('"')) => Correction::BOOLEANS,
            () => Correction::STRINGS,
        };
        let probes = field.as_ref().map(|_| self.setting.memory.probes(&self.setting.vocabulary));
        let choice = Choice {
            setting: self.setting.clone(),
            context: self.tokens_of(sequence, anchor),
            prior: stem.map(|stem| (self.blank(&stem), correction)),
            spellings,
            probes: probes.unwrap_or_default(),
        };
        let before = before.to_owned();
        Some(Inquiry::new(move |model| async move {
            Verdict::Option(Ballot { before, options, weighed: choice.weigh(&model).await, field })
        }))
    }

    /// The options as the model is asked about them.
    ///
    /// Unless it has been shown them, it knows `"get weather` far better than `"get_weather"`, and
    /// whether it would end the label there says little. An option that begins another keeps its end.
    fn spoken(&self, options: &[String]) -> Vec<String> {
        let is_shown = self.has_shots || self.has_shown(options);
        let in_words = Vec::from_iter(options.iter().map(|option| option.replace('_', " ")));
        let are_distinct = HashSet::<&String>::from_iter(&in_words).len() == options.len();
        let spoken = if is_shown || !are_distinct { options } else { &in_words };
        let mut sorted = Vec::from_iter(spoken.iter().map(|option| unclosed(option)));
        sorted.sort_unstable();
        let begins_another = |start: &str| {
            sorted
                .get(sorted.partition_point(|it| *it <= start))
                .is_some_and(|it| it.starts_with(start))
        };
        let cut = |it: &String| match it.strip_suffix('"') {
            Some(open) if !begins_another(open) => open.to_owned(),
            None if begins_another(it) => format!("{it},"),
            _ => it.clone(),
        };
        spoken.iter().map(cut).collect()
    }

    /// The sequence's tokens for an output of `text`, of which the real one is a part or an extension.
    fn tokens_of(&self, sequence: &Sequence, text: &str) -> Vec<TokenId> {
        let (mut tokens, mut bytes) = (sequence.tokens.clone(), sequence.output.bytes());
        while bytes > text.len() {
            bytes -= tokens.pop().map_or(bytes, |token| self.setting.text(token).len());
        }
        tokens.extend(self.setting.spell(&text.as_bytes()[bytes..]));
        tokens
    }

    fn blank(&self, output: &[TokenId]) -> Blank {
        let tokens = [&self.guide.blank, output].concat();
        Blank { key: self.setting.memory.key((self.salt, &tokens)), tokens }
    }
}

/// The shortest output that comes to these keys: `{"address": {"country":`. A record's other values
/// are left out, since they would tell the prior what the input was.
fn stem(keys: &[String]) -> String {
    let members = keys.iter().map(|key| format!("{{{}:", serde_json::Value::from(&key[..])));
    Vec::from_iter(members).join(" ")
}
