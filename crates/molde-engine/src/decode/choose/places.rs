//! Finds the places where options are to be weighed, and puts each into the model's terms.

use std::collections::HashSet;
use std::sync::Arc;

use molde_grammar::{Grammar, Outlook, TokenId};

use super::call;
use super::memory::{Blank, Key};
use super::options::{Choice, Correction, Weighed};
use super::verdict::{Verdict, Weights};
use crate::chat::{Guide, Label, MOST_OPTIONS};
use crate::decode::Setting;
use crate::decode::inquiry::Inquiry;
use crate::decode::sequence::Sequence;
use crate::{Request, Sharing, Weight, json};

/// A reply lists so many options of a choice, and others only if they have this probability.
const ALWAYS_LISTED: usize = 16;
const LEAST_LISTED: f32 = 1e-3;

pub(super) struct Places {
    setting: Arc<Setting>,
    guide: Guide,
    salt: Key,
    has_begun: bool,
    /// Tools' names that begin before this offset of the output have had their turn.
    next_name: usize,
}

impl Places {
    pub fn new(setting: Arc<Setting>, request: &Request, guide: Guide) -> Self {
        let salt = if let Sharing::Salted(salt) = &request.sharing { &salt[..] } else { "" };
        Self { salt: setting.memory.key(salt), setting, guide, has_begun: false, next_name: 0 }
    }

    pub fn has_taught_calls(&self) -> bool {
        self.guide.is_taught && !self.guide.names.is_empty()
    }

    /// Whether the prompt has all of these options.
    pub fn has_shown<'a>(&self, mut options: impl Iterator<Item = &'a str>) -> bool {
        options.all(|option| self.guide.preamble.contains(option))
    }

    pub fn without_calls(&self) -> Option<&Grammar> {
        Some(&self.guide.offer.as_ref()?.without_calls)
    }

    /// Whether to call at all, or which tool, if the sequence has come to that.
    pub fn outside_values(&mut self, sequence: &Sequence) -> Option<Inquiry<Verdict>> {
        if !std::mem::replace(&mut self.has_begun, true)
            && let Some(offer) = self.guide.offer.as_ref().filter(|_| sequence.output_length() == 0)
        {
            let (setting, opening) = (self.setting.clone(), offer.opening.clone());
            let (prompt, blank) = (sequence.tokens.clone(), self.blank(&[]));
            return Some(Inquiry::new(|model| {
                call::decide(model, setting, prompt, blank, opening)
            }));
        }
        self.among_names(sequence)
    }

    fn among_names(&mut self, sequence: &Sequence) -> Option<Inquiry<Verdict>> {
        let Guide { names, before_name, .. } = &self.guide;
        if names.len() < 2 || sequence.section().is_some() {
            return None;
        }
        let forced = String::from_utf8(sequence.matcher.forced_bytes()).ok()?;
        let text = [&sequence.output.text[..], &forced].concat();
        let start =
            self.next_name + text.get(self.next_name..)?.rfind(before_name)? + before_name.len();
        let mut options = Vec::from_iter(names.iter().map(|name| format!("\"{name}\"")));
        options.retain(|option| option.starts_with(&text[start - 1..]));
        self.next_name = start;
        let before = &text[..start - 1];
        // A weak model takes the first tool that it was shown.
        let is_first = !before.contains(*before_name);
        let stem = (self.guide.is_taught && is_first).then(|| self.guide.name_stem.clone());
        self.inquiry(sequence, (before, options), stem)
    }

    pub fn among_options(
        &self,
        sequence: &Sequence,
        outlook: &Outlook,
    ) -> Option<Inquiry<Verdict>> {
        let lead_in = str::from_utf8(&outlook.lead_in).ok()?;
        let before = [sequence.output.text.get(..outlook.start - lead_in.len())?, lead_in].concat();
        // Calls in a syntax of their own come with other tools each time, so a prior would not last.
        let has_prior =
            sequence.section().is_none_or(|it| it == Label::Json) || self.guide.is_one_value;
        self.inquiry(
            sequence,
            (&before, outlook.options()),
            has_prior.then(|| self.setting.spell(stem(&outlook.keys()).as_bytes())),
        )
    }

    /// `options` are JSON texts, one of which is to follow `before`. The output may have got part of
    /// the way. With the `stem` of an output that comes to them, they have a prior.
    fn inquiry(
        &self,
        sequence: &Sequence,
        (before, options): (&str, Vec<String>),
        stem: Option<Vec<TokenId>>,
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
        let choice = Choice {
            setting: self.setting.clone(),
            context: self.tokens_of(sequence, anchor),
            prior: stem.map(|stem| (self.blank(&stem), correction)),
            spellings,
        };
        let (before, written) = (before.to_owned(), sequence.output.bytes());
        Some(Inquiry::new(move |model| async move {
            let weighed = choice.weigh(&model).await;
            let whole = [&before[..], &options[weighed.best]].concat();
            // The closing quote is forced, and the tokenizer joins it to what follows.
            let is_open = options
                .iter()
                .filter(|it| it.starts_with(unclosed(&options[weighed.best])))
                .count()
                > 1;
            let whole = if is_open { &whole[..] } else { unclosed(&whole) };
            let rest = choice.setting.spell(whole.as_bytes().get(written..).unwrap_or_default());
            Verdict::Option(rest, Some((before.len(), weights(&options, &weighed))))
        }))
    }

    /// The options as the model is asked about them.
    ///
    /// Unless it has been shown them, it knows `"get weather` far better than `"get_weather"`, and
    /// whether it would end the label there says little. An option that begins another keeps its end.
    fn spoken(&self, options: &[String]) -> Vec<String> {
        let is_shown = self.has_shown(options.iter().map(|it| it.trim_matches('"')));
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
        let cut = |it: &String| {
            if begins_another(unclosed(it)) { it.clone() } else { unclosed(it).to_owned() }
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

fn unclosed(json: &str) -> &str {
    json.strip_suffix('"').unwrap_or(json)
}

/// The shortest output that comes to these keys: `{"address": {"country":`. A record's other values
/// are left out, since they would tell the prior what the input was.
fn stem(keys: &[String]) -> String {
    let members = keys.iter().map(|key| format!("{{{}:", serde_json::Value::from(&key[..])));
    Vec::from_iter(members).join(" ")
}

fn weights(options: &[String], weighed: &Weighed) -> Weights {
    let Weighed { ref probabilities, best, removed } = *weighed;
    let mut order = Vec::from_iter(0..options.len());
    order.sort_by(|&a, &b| {
        (b == best).cmp(&(a == best)).then(probabilities[b].total_cmp(&probabilities[a]))
    });
    let listed = order.into_iter().enumerate().filter_map(|(rank, option)| {
        let probability =
            Some(probabilities[option]).filter(|&it| rank < ALWAYS_LISTED || it >= LEAST_LISTED)?;
        Some(Weight { value: json::parse(&options[option]).ok()?, probability })
    });
    Weights { probability: probabilities[best], removed, options: listed.collect() }
}
