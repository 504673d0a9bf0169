//! Puts generated lines around regions, and leaves the rest of the file byte for byte.

use scopc_codegen::host::Replacement;
use scopc_frontend::{Place, Span};

pub struct Edit {
    whole: Span,
    /// The part of `whole` that stays, between the lines.
    kept: Span,
    lines: Replacement,
    /// What the lines need at the end of the file.
    support: Option<&'static str>,
}

impl Edit {
    /// Puts `lines` in place of the pragmas. `#line` keeps `__LINE__` and messages as they were.
    pub fn replacing(place: &Place, mut lines: Replacement) -> Edit {
        lines.before.push(format!("#line {}", place.body_line));
        lines.after.push(format!("#line {}", place.next_line));
        Edit { whole: place.whole, kept: place.body, lines, support: None }
    }

    /// Puts `lines` in place of the whole region.
    pub fn instead(place: &Place, mut lines: Vec<String>) -> Edit {
        lines.push(format!("#line {}", place.next_line));
        let kept = Span { start: place.whole.end, ..place.whole };
        Edit {
            whole: place.whole,
            kept,
            lines: Replacement { before: lines, after: Vec::new() },
            support: None,
        }
    }

    pub fn with_support(self, support: Option<&'static str>) -> Edit {
        Edit { support, ..self }
    }

    /// Puts `lines` outside the pragmas.
    pub fn surrounding(place: &Place, lines: Replacement) -> Edit {
        Edit { whole: place.whole, kept: place.whole, lines, support: None }
    }
}

pub fn apply(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let (mut output, mut done, mut edits) = (Vec::new(), 0, Vec::from_iter(edits));
    edits.sort_by_key(|edit| edit.whole.start);
    for edit in &edits {
        let end = if text[edit.whole.range()].ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let mut put = |original: &[u8], lines: &[String]| {
            output.extend(original);
            if !output.ends_with(b"\n") {
                output.extend(end.bytes());
            }
            for line in lines {
                output.extend(line.bytes().chain(end.bytes()));
            }
        };
        put(&text[done..edit.whole.start], &edit.lines.before);
        put(&text[edit.kept.range()], &edit.lines.after);
        done = edit.whole.end;
    }
    output.extend(&text[done..]);
    let end = if text.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    for line in edits.iter().find_map(|edit| edit.support).unwrap_or_default().lines() {
        output.extend(line.bytes().chain(end.bytes()));
    }
    output
}
