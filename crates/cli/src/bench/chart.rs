//! The speed-ups of `scopc bench` as a dot chart, on a logarithmic scale.

use html_escape::encode_text;

use super::results::Results;

/// From the last tool back.
const COLOURS: [&str; 4] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7"];

/// In pixels.
const LEFT: f64 = 130.0;
const WIDTH: f64 = 560.0;
const TOP: f64 = 56.0;
const LINE: f64 = 17.0;

pub fn svg(results: &Results) -> String {
    let (tools, rows) = results.ratios();
    let powers = || rows.iter().flat_map(|row| row.1.iter().flatten()).map(|ratio| ratio.log2());
    let low = powers().fold(-1.0, f64::min).floor();
    let high = powers().fold(1.0, f64::max).ceil();
    let x = |power: f64| LEFT + WIDTH * (power - low) / (high - low);
    let bottom = TOP + LINE * rows.len() as f64;
    let text = |x: f64, y: f64, anchor: &str, words: &str| {
        format!(r#"<text x="{x:.0}" y="{:.0}" text-anchor="{anchor}">{}</text>"#, y + 4.0, encode_text(words))
    };
    let dot = |x: f64, y: f64, tool: usize| {
        format!(r#"<circle cx="{x:.0}" cy="{y:.0}" r="4" fill="{}"/>"#, COLOURS[tools.len() - 1 - tool])
    };
    let width = LEFT + WIDTH + 30.0;
    let height = bottom + 10.0;
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(LEFT, 14.0, "start", "Speed-up over the C compiler"),
    ];
    for (tool, name) in tools.iter().enumerate() {
        let start = LEFT + 260.0 + 75.0 * tool as f64;
        parts.extend([dot(start, 14.0, tool), text(start + 9.0, 14.0, "start", name)]);
    }
    for power in (low as i32..=high as i32).map(f64::from) {
        let colour = if power == 0.0 { "#555" } else { "#ddd" };
        parts.push(format!(r#"<path d="M{:.0} {}V{bottom}" stroke="{colour}"/>"#, x(power), TOP - 10.0));
        parts.push(text(x(power), TOP - 19.0, "middle", &power.exp2().to_string()));
    }
    for (at, (name, ratios)) in rows.iter().enumerate() {
        let y = TOP + LINE * at as f64;
        parts.push(format!(r##"<path d="M{LEFT} {y}h{WIDTH}" stroke="#eee"/>"##));
        parts.push(text(LEFT - 12.0, y, "end", name));
        parts.extend(
            ratios
                .iter()
                .enumerate()
                .filter_map(|(tool, ratio)| Some(dot(x(ratio.as_ref()?.log2()), y, tool))),
        );
    }
    parts.join("\n") + "\n</svg>\n"
}
