//! Turns the matcher's reading of the output into the events of content blocks.
//!
//! Blocks begin and end where the matcher says, never where a second scan of the text would put
//! them. What is sent is never taken back, so a partial character, trailing whitespace and the
//! beginning of a stop sequence are held until the text after them settles what they are.

use std::ops::ControlFlow::{self, Break, Continue};

use molde_grammar::{Edge, Reading};
use serde_json::Map;

use crate::api::new_id;
use crate::chat::Label;
use crate::stream::Sink;
use crate::{Block, Delta, Event, Request, Stop, StopReason, ToolUse, json};

pub(super) struct Blocks {
    sink: Sink,
    tool_names: Vec<String>,
    stop_sequences: Vec<String>,
    omit_thinking: bool,
    /// Whether the format's value is a string, of which only the text is sent.
    is_bare: bool,
    /// Text that continues a prefill keeps its leading whitespace.
    continues_prefill: bool,
    /// The boundaries and the bytes of the output that have been dealt with.
    boundaries_read: usize,
    bytes_read: usize,
    /// The labelled section that the output is inside.
    section: Option<Label>,
    /// Prose not yet sent, all of a call's input, or the opening quote of a bare string with what
    /// has not been sent of it.
    held: String,
    /// Prose opens its block with its first visible character, so that no block is blank.
    is_open: bool,
    index: usize,
    has_calls: bool,
    /// The bytes of the matcher's transcript that have been given, and those of them not yet sent.
    transcribed: usize,
    transcript: Vec<u8>,
}

impl Blocks {
    pub fn new(request: &Request, sink: Sink) -> Self {
        Self {
            sink,
            tool_names: request.tools.iter().map(|tool| tool.name.clone()).collect(),
            stop_sequences: request.stop_sequences.clone(),
            omit_thinking: request.omit_thinking,
            is_bare: request.format.as_ref().is_some_and(|format| format.is_bare),
            continues_prefill: request.has_prefill(),
            boundaries_read: 0,
            bytes_read: 0,
            section: None,
            held: String::new(),
            is_open: false,
            index: 0,
            has_calls: false,
            transcribed: 0,
            transcript: Vec::new(),
        }
    }

    fn is_thinking(&self) -> bool {
        self.section == Some(Label::Thinking)
    }

    pub fn has_calls(&self) -> bool {
        self.has_calls
    }

    /// Takes what is new in the matcher's transcript. `after` gives it, less so many bytes.
    pub fn transcribe(&mut self, after: impl FnOnce(usize) -> Vec<u8>) {
        let new = after(self.transcribed);
        self.transcribed += new.len();
        self.transcript.extend(new);
    }

    /// Sends what is new in `reading`, which extends the last one. It breaks if that ends the turn.
    pub fn read(&mut self, reading: &Reading, output: &str) -> ControlFlow<Stop> {
        for boundary in reading.boundaries.iter().skip(self.boundaries_read) {
            self.boundaries_read += 1;
            self.read_up_to(boundary.offset, output)?;
            match boundary.edge {
                Edge::Start => self.enter(Label::from_number(boundary.label)),
                Edge::End => self.leave()?,
            }
        }
        self.read_up_to(reading.bytes, output)
    }

    /// Sends the prose that was held back, since nothing more will follow it.
    pub fn flush(&mut self) {
        if matches!(self.section, Some(Label::Text | Label::Thinking)) {
            self.send_prose(self.held.trim_end().len());
        }
    }

    /// Closes the open block, complete or not.
    pub fn close(&mut self) {
        if self.is_open {
            if self.is_thinking() {
                self.send(Delta::Signature { signature: new_id("") });
            }
            self.sink.send(Event::ContentBlockStop { index: self.index });
            self.index += 1;
        }
        (self.section, self.is_open) = (None, false);
        self.held.clear();
    }

    fn enter(&mut self, label: Label) {
        self.section = Some(label);
        if let Some(tool) = label.tool() {
            let (id, name) = (new_id("toolu_"), self.tool_names[tool].clone());
            self.open(Block::ToolUse(ToolUse::new(id, name, Map::new().into())));
        }
    }

    fn leave(&mut self) -> ControlFlow<Stop> {
        if self.section.and_then(Label::tool).is_some() {
            // The line break that ends a notated input.
            self.transcript.drain(..self.transcript.len().min(1));
            // The reply holds the input parsed, so one that cannot be must not be run.
            if !json::parse_rounding(&self.held).is_ok_and(|input| input.is_object()) {
                return Break(StopReason::SchemaEnforcementFailed.into());
            }
            self.has_calls = true;
        }
        self.flush();
        self.close();
        Continue(())
    }

    fn read_up_to(&mut self, end: usize, output: &str) -> ControlFlow<Stop> {
        let end = output.floor_char_boundary(end).max(self.bytes_read);
        let new = &output[self.bytes_read..end];
        self.bytes_read = end;
        match self.section {
            Some(Label::NotatedInput(_)) => self.send_transcribed(),
            _ if new.is_empty() => {}
            None | Some(Label::Afterword) => {}
            Some(Label::Json) if self.is_bare => {
                self.open(Block::text(""));
                self.held += new;
                self.send_unquoted();
            }
            Some(Label::Json) => {
                self.open(Block::text(""));
                self.send(Delta::Text { text: new.to_owned() });
            }
            Some(Label::Input(_)) => self.send_input(new.to_owned()),
            Some(Label::Thinking) => {
                self.held += new;
                self.flush();
            }
            Some(Label::Text) => {
                self.held += new;
                return self.send_text_before_stop();
            }
        }
        Continue(())
    }

    fn send_input(&mut self, partial_json: String) {
        self.held += &partial_json;
        self.send(Delta::InputJson { partial_json });
    }

    /// Sends the whole characters of the transcript's first line.
    fn send_transcribed(&mut self) {
        let line = self.transcript.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let json = line.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
        if !json.is_empty() {
            self.transcript.drain(..json.len());
            self.send_input(json);
        }
    }

    /// Sends nothing while the string ends inside an escape.
    fn send_unquoted(&mut self) {
        let parse = |json: &str| serde_json::from_str::<String>(json).ok();
        if let Some(text) = parse(&self.held).or_else(|| parse(&format!("{}\"", self.held))) {
            self.held.truncate(1);
            if !text.is_empty() {
                self.send(Delta::Text { text });
            }
        }
    }

    fn send_text_before_stop(&mut self) -> ControlFlow<Stop> {
        let (held, stops) = (&self.held, &self.stop_sequences);
        let found = stops.iter().filter_map(|stop| Some((held.find(stop)?, stop))).min();
        if let Some((at, stop)) = found {
            let stop = Stop { sequence: Some(stop.clone()), ..StopReason::StopSequence.into() };
            self.send_prose(at);
            return Break(stop);
        }
        let may_begin_stop = |at: &usize| stops.iter().any(|stop| stop.starts_with(&held[*at..]));
        let undecided = held.char_indices().map(|(at, _)| at).find(may_begin_stop);
        self.send_prose(held[..undecided.unwrap_or(held.len())].trim_end().len());
        Continue(())
    }

    /// Sends the first `length` bytes that are held, unless they would open a blank block.
    fn send_prose(&mut self, length: usize) {
        let prose = &self.held[..length];
        let visible = if self.is_open { prose } else { prose.trim_start() };
        if visible.is_empty() {
            return;
        }
        let text = if self.continues_prefill { prose } else { visible }.to_owned();
        self.held.drain(..length);
        if self.is_thinking() {
            self.open(Block::Thinking { thinking: String::new(), signature: String::new() });
            if !self.omit_thinking {
                self.send(Delta::Thinking { thinking: text });
            }
        } else {
            self.open(Block::text(""));
            self.send(Delta::Text { text });
        }
    }

    fn open(&mut self, content_block: Block) {
        if !std::mem::replace(&mut self.is_open, true) {
            self.sink.send(Event::ContentBlockStart { index: self.index, content_block });
        }
    }

    fn send(&self, delta: Delta) {
        self.sink.send(Event::ContentBlockDelta { index: self.index, delta });
    }
}
