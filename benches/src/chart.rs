//! Draws the percentiles of step time, one line for each engine, as SVG.

use crate::report::{Report, percentile};

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 360.0;
const MARGIN: f64 = 56.0;
const COLOURS: [&str; 2] = ["#0b6e4f", "#b5532a"];
/// The horizontal axis counts nines: p90 is 1, p99 is 2 and p99.9 is 3.
const NINES: f64 = 3.0;
/// The vertical axis spans these powers of ten, in microseconds.
const DECADES: std::ops::RangeInclusive<i32> = -1..=4;

/// The chart of the schemas that every engine passes.
pub fn svg(report: &Report) -> String {
    let (bottom, top) = (f64::from(*DECADES.start()), f64::from(*DECADES.end()));
    let x = |share: f64| MARGIN - (1.0 - share).log10() / NINES * (WIDTH - 3.0 * MARGIN);
    let y = |micros: f64| {
        let height = (micros.log10().clamp(bottom, top) - bottom) / (top - bottom);
        HEIGHT - MARGIN - height * (HEIGHT - 2.0 * MARGIN)
    };
    let text = |x: f64, y: f64, anchor: &str, fill: &str, text: &str| {
        format!(r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}" fill="{fill}">{text}</text>"#)
    };
    let line = |points: &[(f64, f64)], stroke: &str, width: u8| {
        let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        let points = points.join(" ");
        format!(
            r#"<polyline points="{points}" fill="none" stroke="{stroke}" stroke-width="{width}"/>"#
        )
    };

    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">"#
        ),
        format!(r#"<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>"#),
        text(MARGIN, MARGIN / 2.0, "start", "black", "Time for one mask and one accept, in µs"),
    ];
    let (left, right) = (x(0.0), x(0.999));
    for micros in DECADES.map(|decade| 10f64.powi(decade)) {
        parts.push(line(&[(left, y(micros)), (right, y(micros))], "#ddd", 1));
        parts.push(text(left - 6.0, y(micros) + 4.0, "end", "#444", &micros.to_string()));
    }
    for (share, name) in [(0.5, "p50"), (0.9, "p90"), (0.99, "p99"), (0.999, "p99.9")] {
        parts.push(line(&[(x(share), MARGIN), (x(share), HEIGHT - MARGIN)], "#ddd", 1));
        parts.push(text(x(share), HEIGHT - MARGIN + 20.0, "middle", "#444", name));
    }
    for (column, colour) in report.0.iter().zip(COLOURS) {
        let steps = column.times(|case| report.is_common(case)).steps;
        let shares = (1..=100).map(|point| 1.0 - 10f64.powf(-NINES * f64::from(point) / 100.0));
        let points: Vec<_> = shares.map(|share| (x(share), y(percentile(&steps, share)))).collect();
        parts.push(line(&points, colour, 2));
        parts.push(text(
            right + 8.0,
            y(percentile(&steps, 0.999)) + 4.0,
            "start",
            colour,
            column.engine,
        ));
    }
    parts.push("</svg>\n".to_owned());
    parts.join("\n")
}
