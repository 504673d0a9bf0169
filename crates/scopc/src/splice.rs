//! Puts generated lines around regions, and leaves the rest of the file byte for byte.

use scopc_cpu::Replacement;
use scopc_frontend::{Place, Span};

pub struct Edit {
    whole: Span,
    /// The part of `whole` that stays, between the lines, and the line on which it starts.
    kept: Span,
    kept_line: usize,
    next_line: usize,
    lines: Replacement,
}

impl Edit {
    /// Puts `lines` in place of the pragmas.
    pub fn replacing(place: &Place, lines: Replacement) -> Edit {
        Edit {
            whole: place.whole,
            kept: place.body,
            kept_line: place.body_line,
            next_line: place.next_line,
            lines,
        }
    }

    /// Puts `lines` outside the pragmas.
    pub fn surrounding(place: &Place, text: &[u8], lines: Replacement) -> Edit {
        let pragma_lines =
            text[place.whole.start..place.body.start].iter().filter(|byte| **byte == b'\n').count();
        Edit { kept: place.whole, kept_line: place.body_line - pragma_lines, ..Edit::replacing(place, lines) }
    }
}

/// `edits` are in the order of the file. `#line` keeps `__LINE__` and messages as they were.
pub fn apply(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let (mut output, mut done) = (Vec::new(), 0);
    for edit in edits {
        let end = if text[edit.whole.range()].ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let mut put = |original: &[u8], lines: &[String], next: usize| {
            output.extend(original);
            if !output.ends_with(b"\n") {
                output.extend(end.bytes());
            }
            for line in lines.iter().chain([&format!("#line {next}")]) {
                output.extend(line.bytes().chain(end.bytes()));
            }
        };
        put(&text[done..edit.whole.start], &edit.lines.before, edit.kept_line);
        put(&text[edit.kept.range()], &edit.lines.after, edit.next_line);
        done = edit.whole.end;
    }
    output.extend(&text[done..]);
    output
}
