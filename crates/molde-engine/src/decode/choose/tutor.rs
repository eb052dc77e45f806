//! Where examples meet the chooser: at each choice, and at each value that may be null.
//!
//! With a fit, the tutor revises the probabilities there. In a lesson, it notes what the model shows
//! there and writes the label. Both see the model at the same token, which is what a readout needs.

use std::sync::Arc;

use molde_grammar::{Mask, Outlook, TokenId};

use super::absence::{Absence, null_share};
use super::ballot::Ballot;
use super::watch::Watch;
use crate::Request;
use crate::chat::Label;
use crate::decode::Setting;
use crate::decode::odds::Odds;
use crate::decode::sequence::{End, Sequence};
use crate::learn::{Fit, LEAST_PROBABILITY, Lesson, NULL, PRESENT, Sight, TOOL, field_name};

pub(super) struct Tutor {
    setting: Arc<Setting>,
    fit: Arc<Fit>,
    /// How alike the prompt is to each example's.
    likeness: Vec<f32>,
    lesson: Option<Lesson>,
    next_cue: usize,
    /// The value whose watch has had no step yet.
    awaited: Option<(String, Outlook)>,
}

impl Tutor {
    pub fn new(setting: Arc<Setting>, request: &Request) -> Option<Self> {
        let fit = request.fit.clone()?;
        let (likeness, lesson) = (fit.likeness(request.sole_prompt()?), request.lesson.clone());
        Some(Self { setting, fit, likeness, lesson, next_cue: 0, awaited: None })
    }

    /// The field of the format's value that the output has come to, if the tutor has work there.
    pub fn field(&self, sequence: &Sequence, outlook: &Outlook) -> Option<String> {
        let is_in_format = sequence.section().is_none_or(|section| section == Label::Json);
        self.attended(field_name(&outlook.keys())).filter(|_| is_in_format)
    }

    pub fn field_of_tools(&self) -> Option<String> {
        self.attended(TOOL.to_owned())
    }

    /// Takes a lesson to its first label. `call` is how a turn begins if that is a tool's name.
    pub fn begin(&self, sequence: &mut Sequence, call: &[TokenId]) {
        match self.lesson.as_ref().map(|lesson| lesson.cues.first()) {
            None => {}
            Some(None) => sequence.end = Some(End::OutOfTokens),
            Some(Some(cue)) if cue.field == TOOL => _ = sequence.write(call),
            Some(Some(_)) => self.write_on(sequence, ""),
        }
    }

    /// Revises the ballot, or else writes the label in its place and is true.
    pub fn at_choice(&mut self, ballot: &mut Ballot, sequence: &mut Sequence) -> bool {
        let (Some(field), state @ [_, ..]) = (&ballot.field, &ballot.weighed.state[..]) else {
            return false;
        };
        if let Some(right) = self.take_cue(field) {
            let likely = ballot.shares().filter(|(_, share)| *share >= LEAST_PROBABILITY / 10.0);
            let options = likely.map(|(option, share)| (option.to_owned(), share)).collect();
            let (field, state, through) =
                (field.clone(), state.to_vec(), ballot.before.clone() + &right);
            self.note(Sight { field, options, right, state });
            self.write_on(sequence, &through);
            return true;
        }
        let shares = Vec::from_iter(ballot.shares());
        if let Some(revised) = self.fit.revise(field, &shares, (state, &self.likeness)) {
            let best = (0..revised.len()).max_by(|&a, &b| revised[a].total_cmp(&revised[b]));
            (ballot.weighed.best, ballot.weighed.probabilities) = (best.unwrap_or(0), revised);
        }
        false
    }

    /// Notes that a watch begins.
    pub fn await_value(&mut self, sequence: &Sequence, outlook: &Outlook) {
        self.awaited = self.field(sequence, outlook).map(|field| (field, outlook.clone()));
    }

    /// Takes the first step of a watched value, and is true if it has written that value.
    pub fn at_value(
        &mut self,
        watch: &mut Watch,
        sequence: &mut Sequence,
        logits: &[f32],
        mask: &Mask,
    ) -> bool {
        let Some((field, outlook)) = self.awaited.take() else { return false };
        let odds = Odds::new(logits);
        let probes = self.setting.memory.probes(&self.setting.vocabulary);
        let state = Vec::from_iter(probes.iter().map(|&token| odds.log_probability(token)));
        let null = null_share(&self.setting, &odds, mask);
        let options = [(NULL, null), (PRESENT, 1.0 - null)];

        if let Some(label) = self.take_cue(&field) {
            if outlook.may_be_null {
                let right = if label == NULL { NULL } else { PRESENT }.to_owned();
                let options = options.map(|(option, share)| (option.to_owned(), share)).into();
                self.note(Sight { field, options, right, state });
            }
            let written = sequence.output.text.get(..outlook.start - outlook.lead_in.len());
            let lead_in = String::from_utf8_lossy(&outlook.lead_in);
            let through = [written.unwrap_or_default(), &lead_in, &label].concat();
            (watch.before, watch.absence) = (None, None);
            self.write_on(sequence, &through);
            return true;
        }
        let revised = self.fit.revise(&field, &options, (&state, &self.likeness));
        let Some(&[null, _]) = revised.as_deref().filter(|_| outlook.may_be_null) else {
            return false;
        };
        watch.absence.insert(Absence::learnt(&outlook, null)).is_settled()
            && sequence.write(&watch.null(&self.setting))
    }

    fn attended(&self, field: String) -> Option<String> {
        let cues = self.lesson.iter().flat_map(|lesson| &lesson.cues[self.next_cue..]);
        (self.fit.revises(&field) || cues.into_iter().any(|cue| cue.field == field))
            .then_some(field)
    }

    /// The next label for `field`. Those before it were forced, or have been passed by.
    fn take_cue(&mut self, field: &str) -> Option<String> {
        let cues = &self.lesson.as_ref()?.cues[self.next_cue..];
        let found = cues.iter().position(|cue| cue.field == field)?;
        self.next_cue += found + 1;
        Some(cues[found].value.clone())
    }

    fn note(&self, sight: Sight) {
        let is_sound = sight.state.iter().all(|it| it.is_finite());
        self.lesson.iter().filter(|_| is_sound).for_each(|lesson| lesson.note(sight.clone()));
    }

    /// Brings the output to `through`, and then to the next label. Where a member without a label
    /// must come first, the model writes that. After the last label the lesson is over.
    fn write_on(&self, sequence: &mut Sequence, through: &str) {
        let Some(next) = self.lesson.as_ref().and_then(|it| it.cues.get(self.next_cue)) else {
            sequence.end = Some(End::OutOfTokens);
            return;
        };
        // An array may also end, so an item is sure to come only once it has begun.
        let is_item = !next.lead.trim_end().ends_with(':') && !next.lead.is_empty();
        let lead = if is_item && next.value.starts_with('"') {
            format!("{}\"", next.lead)
        } else {
            next.lead.trim_end().to_owned()
        };
        for goal in [format!("{through}{lead}"), through.to_owned()] {
            let Some(rest) = goal.strip_prefix(&sequence.output.text) else { continue };
            if sequence.write(&self.unforced(sequence, rest.as_bytes())) {
                return;
            }
        }
    }

    /// The tokens of `text` up to where the rest is forced, which the engine then writes in its own way.
    fn unforced(&self, sequence: &Sequence, mut text: &[u8]) -> Vec<TokenId> {
        let (mut matcher, mut tokens) = (sequence.matcher.clone(), self.setting.spell(text));
        let needed = tokens.iter().position(|&token| {
            let is_forced = matcher.forced_bytes().starts_with(text);
            text = text.get(self.setting.text(token).len()..).unwrap_or_default();
            // A token that is refused stays in, so that nothing is written.
            matcher.accept(token).is_ok() && is_forced
        });
        tokens.truncate(needed.unwrap_or(tokens.len()));
        tokens
    }
}
