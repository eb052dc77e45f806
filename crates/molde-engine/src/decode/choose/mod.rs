//! Decides between whole values, where greedy decoding would commit to their first tokens.
//!
//! The chooser stands between the logits and the sequence. At each place below it holds the sequence
//! still, asks the model about text that is not written yet, and then writes the winner.
//!
//! | Place | What is compared | File |
//! |---|---|---|
//! | An enum, a boolean, a tool's name | All the options, each less its prior | `options` |
//! | The start of a turn that may call | A call, and an answer without one | `call` |
//! | The turn after results | A new call, and an answer | `repeat` |
//! | The end of a call, or of an option in an array | Another one, and the end of the list | `further` |
//! | A value that the mask fights | The likeliest whole values | `watch`, `repair` |
//! | A quote or a number that may be null | The whole value, and null | `watch`, `absence` |
//! | A quotation mark in copied text | The string's end, and an escaped mark | `escape` |
//!
//! Examples have their say through the `tutor`. Whatever wins goes through the matcher like any other token, so no promise rests on this module.

mod absence;
mod ballot;
mod call;
mod escape;
mod findings;
mod further;
mod memory;
mod options;
mod places;
mod repair;
mod repeat;
mod tutor;
mod verdict;
mod watch;

use std::sync::Arc;

use molde_grammar::{Mask, Matcher, Prospect, TokenId, within_budget};

use self::ballot::Ballot;
use self::escape::Escape;
pub(super) use self::findings::Findings;
pub(crate) use self::memory::Memory;
use self::places::Places;
use self::tutor::Tutor;
use self::verdict::{Verdict, Weights};
use self::watch::{Judgement, Watch};
use super::Setting;
use super::inquiry::{Inquiry, Question};
use super::odds::Odds;
use super::output::continues_number;
use super::sequence::{Sequence, WORK_PER_MASK};
use crate::Request;
use crate::chat::Guide;

/// Integers are weighed as options if there are so few, and examples of them.
const MOST_INTEGERS: usize = 16;

/// A decision that bears on what comes right after it.
#[derive(Clone, Copy)]
enum Latest {
    /// Not to call.
    Decline,
    /// An option from a list that the model has been shown.
    ShownOption,
    /// A number, which is whole as it stands.
    Number,
}

pub(super) struct Chooser {
    setting: Arc<Setting>,
    places: Places,
    inquiry: Option<Inquiry<Verdict>>,
    watch: Option<Watch>,
    escape: Escape,
    tutor: Option<Tutor>,
    /// The user's texts, if the request asks that all be quoted from them.
    source: Option<Arc<str>>,
    /// Whether an answer with no call is prose.
    answers_in_prose: bool,
    /// With the offset in the output at which it ends.
    latest: Option<(Latest, usize)>,
    /// Values that begin before this offset of the output have had their turn.
    next_start: usize,
    findings: Findings,
}

impl Chooser {
    pub fn new(setting: Arc<Setting>, request: &Request, guide: Guide) -> Self {
        Self {
            places: Places::new(setting.clone(), request, guide),
            tutor: Tutor::new(setting.clone(), request),
            setting,
            inquiry: None,
            watch: None,
            escape: Escape::new(request),
            source: request
                .quote
                .then(|| Vec::from_iter(request.quotable_texts()).join("\n").into()),
            answers_in_prose: request.format.is_none(),
            latest: None,
            next_start: 0,
            findings: Findings::default(),
        }
    }

    /// Comes before the first pass.
    pub fn start(&mut self, sequence: &mut Sequence) {
        if sequence.end.is_none() && sequence.tokens_left() > 0 {
            self.tutor.iter().for_each(|tutor| tutor.begin(sequence, self.places.name_stem()));
            self.inquiry = self.places.at_start(sequence);
        }
    }

    pub fn questions(&self) -> &[Question] {
        self.inquiry.as_ref().map_or(&[], |inquiry| &inquiry.questions)
    }

    pub fn hear(&mut self, question: usize, rows: &[&[f32]]) {
        if let Some(inquiry) = &mut self.inquiry {
            rows.iter().for_each(|logits| inquiry.questions[question].hear(logits));
        }
    }

    /// As much of `sequence` as will not be taken back, and so may be sent.
    pub fn settled<'a>(&'a self, sequence: &'a Sequence) -> &'a Sequence {
        let before = self.watch.as_ref().and_then(|watch| watch.before.as_deref());
        before.unwrap_or(sequence)
    }

    pub fn into_findings(self) -> Findings {
        self.findings
    }

    /// As [`Sequence::step`], unless the logits show that the value has gone wrong.
    pub fn step(&mut self, sequence: &mut Sequence, logits: &[f32], mask: &mut Mask) {
        if !sequence.fill_mask(mask) {
            return;
        }
        self.follow_up(sequence, logits, mask);
        if self.places.has_taught_calls() {
            let wanted = Odds::new(logits).best_of(mask.iter());
            self.inquiry = wanted.and_then(|it| further::doubt_call(&self.setting, sequence, it));
            if self.inquiry.is_some() {
                return;
            }
        }
        if watch::is_fight_in_notation(&self.setting, &sequence.matcher, logits, mask) {
            self.findings.fights.insert(sequence.output.bytes());
        }
        let Some(watch) = &mut self.watch else { return sequence.draw_from(logits, mask) };
        if self.tutor.as_mut().is_some_and(|tutor| tutor.at_value(watch, sequence, logits, mask)) {
            return;
        }
        self.inquiry = self.escape.inquiry(&self.setting, sequence, watch.start, logits);
        if self.inquiry.is_some() {
            return;
        }
        match watch.judge(&self.setting, sequence, logits, mask) {
            Judgement::Sound => sequence.draw_from(logits, mask),
            Judgement::Overruled => {
                self.findings.overrule(watch.start);
                sequence.draw_from(logits, mask);
            }
            Judgement::Fought(before) => {
                let (setting, start) = (self.setting.clone(), watch.start);
                let search = move |model| repair::search(model, setting, *before, start);
                self.inquiry = Some(Inquiry::new(search));
            }
            Judgement::Unsupported => {
                let null = watch.null(&self.setting);
                self.go_back(sequence, &null);
            }
        }
    }

    /// Acts on what has been answered, and looks for the next place to decide.
    pub fn proceed(&mut self, sequence: &mut Sequence) {
        loop {
            if self.inquiry.is_none() {
                // A search that runs out of work only leaves the value to plain decoding.
                let _ = within_budget(WORK_PER_MASK, || self.look_ahead(sequence));
            }
            let Some(inquiry) = &mut self.inquiry else { return };
            let verdict = match inquiry.proceed() {
                Some(verdict) => verdict,
                None if inquiry
                    .questions
                    .iter()
                    .all(|it| it.tokens.len() <= self.setting.window) =>
                {
                    return;
                }
                None => Verdict::Open,
            };
            self.conclude(verdict, sequence);
        }
    }

    /// Leaves the place to plain decoding, and says whether there was an inquiry.
    pub fn give_up(&mut self, sequence: &mut Sequence) -> bool {
        let had_inquiry = self.inquiry.is_some();
        self.conclude(Verdict::Open, sequence);
        had_inquiry
    }

    /// Narrows `mask` to what the latest decision leaves, unless the output has gone past it.
    fn follow_up(&self, sequence: &Sequence, logits: &[f32], mask: &mut Mask) {
        let (setting, written) = (&self.setting, sequence.output.bytes());
        match self.latest.and_then(|(latest, end)| (written <= end).then_some(latest)) {
            Some(Latest::Decline) if self.answers_in_prose => call::begin_sentence(setting, mask),
            Some(Latest::ShownOption) => {
                further::doubt_option(setting, &sequence.matcher, logits, mask)
            }
            Some(Latest::Number) => {
                mask.retain(|it| !setting.text(it).first().is_some_and(|&it| continues_number(it)));
            }
            Some(Latest::Decline) | None => {}
        }
    }

    fn look_ahead(&mut self, sequence: &Sequence) {
        let is_over = sequence.end.is_some() || sequence.tokens_left() == 0;
        let outlook = sequence.matcher.outlook().filter(|_| !is_over);
        if let Some(watch) =
            self.watch.take_if(|it| outlook.as_ref().is_none_or(|o| o.start != it.start))
        {
            self.findings.note_support(&watch);
        }
        if is_over {
            return;
        }
        self.inquiry =
            self.places.among_names(sequence, self.tutor.as_ref().and_then(Tutor::field_of_tools));
        let Some(outlook) =
            outlook.filter(|it| it.start >= self.next_start && self.inquiry.is_none())
        else {
            return;
        };
        let field = self.tutor.as_ref().and_then(|tutor| tutor.field(sequence, &outlook));
        let options = match outlook.prospect {
            Prospect::Options => Some(outlook.options()),
            _ => field.as_ref().and_then(|_| outlook.options_with_integers(MOST_INTEGERS)),
        };
        if let Some(options) = options {
            self.next_start = outlook.start + 1;
            self.inquiry = self.places.among_options(sequence, &outlook, (options, field));
        } else if outlook.lead_in.iter().all(|byte| b": ".contains(byte)) {
            self.next_start = outlook.start + 1;
            self.tutor.iter_mut().for_each(|tutor| tutor.await_value(sequence, &outlook));
            self.watch = Some(Watch::new(sequence, &outlook, self.source.clone()));
        }
    }

    fn conclude(&mut self, verdict: Verdict, sequence: &mut Sequence) {
        self.inquiry = None;
        match verdict {
            Verdict::Open => {
                if let Some(watch) = self.watch.take_if(|watch| watch.is_fought) {
                    self.findings.overrule(watch.start);
                }
            }
            Verdict::Write(tokens) => {
                sequence.write(&tokens);
            }
            Verdict::Option(mut ballot) => {
                if !self.tutor.as_mut().is_some_and(|tutor| tutor.at_choice(&mut ballot, sequence))
                {
                    self.elect(&ballot, sequence);
                }
            }
            Verdict::Call { spent, opening } if self.places.pass_over(&spent) => {
                sequence.write(&opening);
            }
            Verdict::Decline | Verdict::Call { .. } => {
                if let Some(grammar) =
                    self.places.without_calls().filter(|_| sequence.finisher.is_none())
                {
                    sequence.matcher = Matcher::with_spans(grammar, &self.setting.vocabulary);
                    self.latest = Some((Latest::Decline, 0));
                }
            }
            Verdict::Repair(tokens, weights) => {
                let start = self.watch.as_ref().map_or(0, |watch| watch.start);
                self.go_back(sequence, &tokens);
                self.findings.note_repair(start, weights);
            }
        }
    }

    fn elect(&mut self, ballot: &Ballot, sequence: &mut Sequence) {
        let through = ballot.through_winner();
        let rest = through.as_bytes().get(sequence.output.bytes()..).unwrap_or_default();
        if !sequence.write(&self.setting.spell(rest)) {
            return;
        }
        let latest = match ballot.winner().parse::<i128>() {
            Ok(_) => Some(Latest::Number),
            Err(_) => self.places.has_shown(&ballot.options).then_some(Latest::ShownOption),
        };
        self.latest = latest.map(|it| (it, ballot.before.len() + ballot.winner().len()));
        let (removed, options) = (ballot.weighed.removed, ballot.listed());
        let probability = ballot.weighed.probabilities[ballot.weighed.best];
        self.findings
            .weights
            .insert(ballot.before.len(), Weights { probability, removed, options });
    }

    /// Writes `tokens` in place of the value that is being watched.
    fn go_back(&mut self, sequence: &mut Sequence, tokens: &[TokenId]) {
        let Some(mut watch) = self.watch.take() else { return };
        self.findings.note_support(&watch);
        match watch.before.take().and_then(|mut it| it.write(tokens).then_some(it)) {
            Some(rewritten) => *sequence = *rewritten,
            None => self.findings.overrule(watch.start),
        }
    }
}
