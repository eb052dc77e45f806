//! The `/metrics` page, in Prometheus's text format.
//!
//! Label values come from fixed sets, so they need no escaping and the page cannot grow without
//! bound. The one exception is the pointer of an unenforced keyword, which is escaped and capped.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use molde_engine::{Counters, StopReason};

use crate::{Generation, Record};

/// The upper bounds of the buckets, in seconds, from a cached prefix to the SDKs' timeout.
const BOUNDS: [f64; 14] =
    [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0, 600.0];

/// The pointers that get a label of their own. Later ones are counted together, as `other`.
const MOST_POINTERS: usize = 100;

/// Shown from the start, so that the first of each counts as an increase.
const STOP_REASONS: [StopReason; 7] = [
    StopReason::EndTurn,
    StopReason::ToolUse,
    StopReason::MaxTokens,
    StopReason::StopSequence,
    StopReason::ModelContextWindowExceeded,
    StopReason::Refusal,
    StopReason::SchemaEnforcementFailed,
];

/// What only the server sees. The engine keeps the other counts.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<Totals>);

#[derive(Default)]
struct Totals {
    /// By route and status.
    requests: BTreeMap<(String, u16), u64>,
    /// By their pointer, as a label.
    unenforced: BTreeMap<String, u64>,
    queue: Histogram,
    first_token: Histogram,
    reply: Histogram,
}

impl Metrics {
    pub fn count(&self, record: &Record) {
        let mut totals = self.totals();
        *totals.requests.entry((record.route.clone(), record.status)).or_default() += 1;
        for keyword in &record.unenforced {
            let label = format!("#{:.200}", keyword.pointer).replace(char::is_control, " ");
            let label = label.replace('\\', r"\\").replace('"', r#"\""#);
            let counts = &mut totals.unenforced;
            let has_room = counts.len() < MOST_POINTERS || counts.contains_key(&label);
            *counts.entry(if has_room { label } else { "other".to_owned() }).or_default() += 1;
        }
        if let Some(Generation { stats, .. }) = record.generation {
            totals.queue.add(stats.queue_time);
            totals.first_token.add(stats.queue_time + stats.prompt_time);
            totals.reply.add(record.duration);
        }
    }

    pub fn render(&self, engine: &Counters) -> String {
        let mut page = Page::default();
        let totals = self.totals();

        page.family("http_requests_total", "counter", "Requests, by route and status.");
        for ((route, status), count) in &totals.requests {
            page.sample(format_args!(r#"{{route="{route}",status="{status}"}}"#), count);
        }
        let mut stops = BTreeMap::from(STOP_REASONS.map(|reason| (reason, 0)));
        stops.extend(&engine.stop_reasons);
        page.counters("replies_total", "Replies, by why they stopped.", "stop_reason", stops);

        let unanswered = [
            ("cancelled", engine.cancelled),
            ("failed", engine.failed),
            ("overloaded", engine.overloaded),
        ];
        page.counters("unanswered_total", "Sound requests with no reply.", "cause", unanswered);
        page.family("schema_refusals_total", "counter", "Requests rejected for a schema.");
        page.sample("", engine.schema_refusals);
        let lost = totals.unenforced.iter().map(|(pointer, &count)| (pointer, count));
        page.counters("unenforced_total", "Keywords left out of tools.", "pointer", lost);
        let lookups = [("hit", engine.schema_cache_hits), ("miss", engine.schema_cache_misses)];
        page.counters("schema_cache_total", "Look-ups of compiled schemas.", "result", lookups);
        let read = [("hit", engine.cache_read_input_tokens), ("miss", engine.input_tokens)];
        page.counters("prompt_tokens_total", "Prompt tokens, by the KV cache.", "cache", read);
        let written = [("forced", engine.forced_tokens), ("sampled", engine.sampled_tokens)];
        page.counters("output_tokens_total", "Output tokens, by origin.", "origin", written);

        page.family("queue_depth", "gauge", "Requests waiting for a slot.");
        page.sample("", engine.queue_depth);
        page.family("busy_slots", "gauge", "Requests running.");
        page.sample("", engine.busy_slots);

        page.histogram("queue_seconds", "Time waiting for a slot.", &totals.queue);
        page.histogram("first_token_seconds", "Time from queueing to output.", &totals.first_token);
        page.histogram("reply_seconds", "Time from a request to its reply's end.", &totals.reply);
        page.text
    }

    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Histogram {
    /// For each bound, how many times were at most that.
    within: [u64; BOUNDS.len()],
    count: u64,
    seconds: f64,
}

impl Histogram {
    fn add(&mut self, time: Duration) {
        let seconds = time.as_secs_f64();
        for (within, bound) in self.within.iter_mut().zip(BOUNDS) {
            *within += u64::from(seconds <= bound);
        }
        self.count += 1;
        self.seconds += seconds;
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// The family that samples now belong to.
    name: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.name = name;
        self.text += &format!("# HELP molde_{name} {help}\n# TYPE molde_{name} {kind}\n");
    }

    fn sample(&mut self, suffix: impl Display, value: impl Display) {
        self.text += &format!("molde_{}{suffix} {value}\n", self.name);
    }

    fn counters(
        &mut self,
        name: &'static str,
        help: &str,
        label: &str,
        counts: impl IntoIterator<Item = (impl Display, u64)>,
    ) {
        self.family(name, "counter", help);
        for (value, count) in counts {
            self.sample(format_args!(r#"{{{label}="{value}"}}"#), count);
        }
    }

    fn histogram(&mut self, name: &'static str, help: &str, histogram: &Histogram) {
        self.family(name, "histogram", help);
        for (within, bound) in histogram.within.iter().zip(BOUNDS) {
            self.sample(format_args!(r#"_bucket{{le="{bound}"}}"#), within);
        }
        self.sample(r#"_bucket{le="+Inf"}"#, histogram.count);
        self.sample("_sum", histogram.seconds);
        self.sample("_count", histogram.count);
    }
}
