//! `generate --explain`: who wrote each part of a value, the model or the schema.

use console::Style;
use molde::{Confidence, Origin, Reply, Step};
use unicode_width::UnicodeWidthStr;

/// So many options are shown after the one that was chosen.
const RUNNERS_UP: usize = 3;

const LEGEND: [(Origin, &str); 5] = [
    (Origin::Forced, "forced by the schema"),
    (Origin::Chosen, "chosen by the model"),
    (Origin::Weighed, "weighed as a whole"),
    (Origin::Overruled, "overruled"),
    (Origin::Finished, "finished by the budget"),
];

/// The output marked by origin, then its leaves, then what the model would rather have written.
pub fn explain(reply: &Reply) -> String {
    let legend = LEGEND.map(|(origin, meaning)| mark(origin, meaning)).join("  ");
    let leaves = leaves(reply.stop.confidence.as_deref().unwrap_or_default());
    let wishes: Vec<_> = reply.stop.trace.iter().filter_map(wish).collect();
    let parts = [format!("{}\n{legend}", marked(&reply.stop.trace)), leaves, wishes.join("\n")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// A model's text, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// A JSON pointer as the other messages show one.
pub fn show_pointer(pointer: &str) -> String {
    format!("#{}", printable(pointer))
}

fn marked(trace: &[Step]) -> String {
    let (mut shown, mut bytes) = (String::new(), Vec::new());
    for run in trace.chunk_by(|a, b| a.origin == b.origin) {
        bytes.extend(run.iter().flat_map(|step| &step.bytes));
        // A character that two runs share goes with the second.
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if !text.is_empty() {
            shown += &mark(run[0].origin, &printable(text));
        }
        bytes.drain(..text.len());
    }
    shown
}

/// In colour where there is any, and otherwise in brackets.
fn mark(origin: Origin, text: &str) -> String {
    let plain = Style::new().for_stderr();
    let (style, open, close) = match origin {
        Origin::Chosen => (plain.green(), "‹", "›"),
        Origin::Weighed => (plain.cyan(), "⟨", "⟩"),
        Origin::Overruled => (plain.red().underlined(), "«", "»"),
        Origin::Finished => (plain.yellow().reverse(), "⟦", "⟧"),
        _ => (plain.dim(), "", ""),
    };
    if console::colors_enabled_stderr() {
        style.apply_to(text).to_string()
    } else {
        format!("{open}{text}{close}")
    }
}

fn leaves(leaves: &[Confidence]) -> String {
    let names: Vec<_> = leaves.iter().map(|leaf| show_pointer(&leaf.pointer)).collect();
    let Some(width) = names.iter().map(|name| name.width()).max() else { return String::new() };
    let rows =
        names.iter().zip(leaves).map(|(name, leaf @ Confidence { probability, removed, .. })| {
            let padding = " ".repeat(width - name.width());
            format!("\n{name}{padding}  {probability:11.3}  {removed:7.3}{}", runners_up(leaf))
        });
    let has_options = leaves.iter().any(|leaf| !leaf.options.is_empty());
    let last_heading = if has_options { "  runners-up" } else { "" };
    format!("{:width$}  probability  removed{last_heading}{}", "", rows.collect::<String>())
}

fn runners_up(leaf: &Confidence) -> String {
    let others = leaf.options.iter().skip(1).take(RUNNERS_UP);
    others
        .map(|it| format!("  {} {:.3}", printable(&it.value.to_string()), it.probability))
        .collect()
}

fn wish(step: &Step) -> Option<String> {
    let wanted = step.favourite.as_ref().filter(|_| step.origin == Origin::Overruled)?;
    let written = String::from_utf8_lossy(&step.bytes);
    Some(format!("wrote {written:?} where the model wanted {wanted:?}"))
}
