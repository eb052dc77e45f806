//! Tells the client about a sequence: its events, why it stopped, and what it cost.
//!
//! It only reads the sequence. It can still end the request, since a guard and a stop sequence look
//! at what is sent.

use std::ops::ControlFlow::{self, Break};
use std::sync::Arc;
use std::time::Instant;

use molde_grammar::{Layout, Matcher, Reading, ValueKind, ValueSpan};

use super::Setting;
use super::blocks::Blocks;
use super::choose::Findings;
use super::repetition::is_repeating;
use super::sequence::{End, Sequence};
use crate::api::new_id;
use crate::chat::{Label, Turn};
use crate::stream::Sink;
use crate::{
    Cause, Error, Event, Request, Source, Start, Stats, Stop, StopReason, Unenforced, Usage,
};

pub(super) struct Reporter {
    setting: Arc<Setting>,
    pub sink: Sink,
    model_name: String,
    unenforced: Vec<Unenforced>,
    layout: Option<Layout<'static>>,
    blocks: Blocks,
    /// The bytes of the output that the guard has seen.
    guarded: usize,
    /// The output's JSON values, once they are complete, if the matcher has noted them.
    values: Vec<ValueSpan>,
    /// The tokens of the prompt that were in the cache.
    reused: usize,
    passes: usize,
    pub wasted_tokens: usize,
    submitted: Instant,
    pub started: Option<Instant>,
    pub prompt_read: Option<Instant>,
}

impl Reporter {
    pub fn new(setting: Arc<Setting>, request: &Request, turn: &Turn, sink: Sink) -> Self {
        Self {
            model_name: request.model.as_ref().unwrap_or(&setting.model_name).clone(),
            blocks: Blocks::new(request, sink.clone()),
            setting,
            sink,
            unenforced: turn.unenforced.clone(),
            layout: turn.layout,
            guarded: 0,
            values: Vec::new(),
            reused: 0,
            passes: 0,
            wasted_tokens: 0,
            submitted: Instant::now(),
            started: None,
            prompt_read: None,
        }
    }

    pub fn usage(&self, sequence: &Sequence) -> Usage {
        Usage {
            input_tokens: sequence.prompt_length - self.reused,
            output_tokens: sequence.output_length(),
            cache_creation_input_tokens: 0,
            cache_read_input_tokens: self.reused,
        }
    }

    pub fn stats(&self, sequence: &Sequence) -> Stats {
        let now = Instant::now();
        let (started, prompt_read) = (self.started.unwrap_or(now), self.prompt_read.unwrap_or(now));
        Stats {
            queue_time: started - self.submitted,
            prompt_time: prompt_read - started,
            generation_time: now - prompt_read,
            forced_tokens: sequence.forced_tokens,
            sampled_tokens: sequence.sampled_tokens,
            passes: self.passes,
            wasted_tokens: self.wasted_tokens,
        }
    }

    /// Sends the first event.
    pub fn announce(&mut self, sequence: &Sequence, reused: usize) {
        (self.started, self.reused) = (Some(Instant::now()), reused);
        let (model, usage) = (self.model_name.clone(), self.usage(sequence));
        self.sink.send(Event::MessageStart { message: Start { id: new_id("msg_"), model, usage } });
    }

    pub fn count_pass(&mut self) {
        self.prompt_read.get_or_insert_with(Instant::now);
        self.passes += 1;
    }

    /// Sends what is new in `sequence`, and breaks if the request is over.
    pub fn follow(&mut self, sequence: &Sequence) -> ControlFlow<Stop> {
        let failed = || Stop::from(StopReason::SchemaEnforcementFailed);
        match sequence.end {
            None => {
                self.blocks.transcribe(|skipped| sequence.matcher.settled_transcript(skipped));
                self.publish(&sequence.matcher.settled(), &sequence.output.text)
            }
            Some(End::Complete | End::OutOfTokens) => self.conclude(sequence),
            Some(End::Unspellable) => Break(failed()),
            Some(End::TooCostly) => Break(Stop { cause: Some(Cause::SchemaTooCostly), ..failed() }),
        }
    }

    /// Sends the last events.
    pub fn finish(
        mut self,
        mut sequence: Sequence,
        findings: &Findings,
        outcome: Result<Stop, Error>,
    ) {
        let mut stop = match outcome {
            Ok(stop) => stop,
            Err(error) => return self.sink.fail(error),
        };
        let was_cut =
            matches!(stop.reason, StopReason::MaxTokens | StopReason::ModelContextWindowExceeded);
        // A full cache ends a request from outside, with prose still held back.
        if was_cut {
            self.blocks.flush();
        }
        self.blocks.close();
        stop.unenforced = std::mem::take(&mut self.unenforced);
        let text = &sequence.output.text;
        if was_cut && is_repeating(text.as_bytes()) {
            stop.cause = Some(Cause::Repetition);
        }
        if let Some(trace) = sequence.trace.take() {
            let leaves = self.values.iter().filter(|value| value.children == 0);
            let by_tokens = |leaf| trace.confidence(leaf, text, &self.setting.vocabulary);
            let confidence = |leaf| findings.amend(leaf, by_tokens(leaf));
            stop.confidence = Some(leaves.map(confidence).collect());
            stop.trace = trace.into_steps();
        }
        let ran_on = |value: &ValueSpan| {
            let raw = text.get(value.range.clone()).filter(|_| value.kind == ValueKind::String);
            self.layout.zip(raw).is_some_and(|(layout, raw)| layout.has_swallowed_markup(raw))
        };
        let overruled = self.values.iter().filter(|it| findings.is_overruled(it) || ran_on(it));
        stop.overruled = overruled.map(|value| value.pointer.clone()).collect();
        stop.sources = self.values.iter().filter_map(source_of).collect();
        let (usage, stats) = (self.usage(&sequence), self.stats(&sequence));
        self.sink.send(Event::MessageDelta { stop, usage, stats });
        self.sink.send(Event::MessageStop);
    }

    /// Sends the rest of a turn that is complete or was cut, and says why it stopped.
    fn conclude(&mut self, sequence: &Sequence) -> ControlFlow<Stop> {
        let Sequence { matcher, finisher, output, budget, .. } = sequence;
        let (reading, was_cut) = (matcher.preferred(), sequence.end == Some(End::OutOfTokens));
        // Markup that was only begun must not end a value that was cut.
        let transcript = if matcher.can_stop() {
            Matcher::preferred_transcript
        } else {
            Matcher::settled_transcript
        };
        self.blocks.transcribe(|skipped| transcript(matcher, skipped));
        self.publish(&reading, &output.text)?;
        self.blocks.flush();
        if !was_cut || (finisher.is_some() && matcher.can_stop()) {
            self.values = values_of_turn(&reading, &matcher.spans().unwrap_or_default());
        }
        if let Some(finisher) = finisher.as_ref().filter(|it| was_cut || it.has_stepped_in()) {
            let report = || finisher.report(&self.values, was_cut.then(|| output.bytes()));
            let finished = (!self.values.is_empty()).then(report);
            return Break(Stop { finished, ..budget.reason.into() });
        }
        let natural =
            if self.blocks.has_calls() { StopReason::ToolUse } else { StopReason::EndTurn };
        Break(if was_cut { budget.reason } else { natural }.into())
    }

    /// Nothing reaches the client that the guard has not seen.
    fn publish(&mut self, reading: &Reading, text: &str) -> ControlFlow<Stop> {
        let has_grown = std::mem::replace(&mut self.guarded, text.len()) < text.len();
        let guard = self.setting.guard.as_ref().filter(|_| has_grown);
        if let Some(refusal) = guard.and_then(|guard| guard.check_output(text)) {
            return Break(refusal.into());
        }
        self.blocks.read(reading, text)
    }
}

fn source_of(value: &ValueSpan) -> Option<Source> {
    let molde_grammar::Source { text, characters, .. } = value.source.as_ref()?;
    let pointer = value.pointer.clone();
    Some(Source { pointer, text: *text, start: characters.start, end: characters.end })
}

/// The values of the format, or those of the calls with the call's index in front of each pointer.
fn values_of_turn(reading: &Reading, spans: &[ValueSpan]) -> Vec<ValueSpan> {
    let (mut values, mut calls) = (Vec::new(), 0);
    // A turn's labelled sections never nest, so their boundaries come in pairs.
    for [start, end] in reading.boundaries.as_chunks().0 {
        let root = match Label::from_number(start.label) {
            Label::Json => String::new(),
            Label::Input(_) | Label::NotatedInput(_) => {
                calls += 1;
                format!("/{}", calls - 1)
            }
            Label::Thinking | Label::Text | Label::Afterword => continue,
        };
        // An empty string between markers has no bytes, and may begin where its section ends.
        let [first, last] = [start.offset, end.offset + 1]
            .map(|at| spans.partition_point(|it| it.range.start < at));
        for span in &spans[first..last] {
            let mut value = span.clone();
            value.pointer.insert_str(0, &root);
            values.push(value);
        }
    }
    values
}
