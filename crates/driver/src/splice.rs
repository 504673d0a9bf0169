//! Puts generated lines around regions, and leaves the rest of the file byte for byte.

use std::collections::BTreeMap;

use scopc_codegen::host::Replacement;
use scopc_frontend::{Place, Span};

/// The byte-order mark, which has to stay first.
const MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Edit {
    whole: Span,
    /// The part of `whole` that stays, between the lines.
    kept: Span,
    lines: Replacement,
    /// What the lines need at the end of the file.
    support: Vec<&'static str>,
    /// Whether a debugger is to know that those are no lines of the file.
    sets_support_apart: bool,
}

impl Edit {
    /// Puts `lines` in place of the pragmas. `#line` keeps `__LINE__` and messages as they were.
    pub fn replacing(place: &Place, mut lines: Replacement) -> Edit {
        lines.before.push(format!("#line {}", place.body_line));
        lines.after.push(format!("#line {}", place.next_line));
        Edit { whole: place.whole, kept: place.body, lines, support: Vec::new(), sets_support_apart: false }
    }

    /// Puts `lines` in place of the whole region.
    pub fn instead(place: &Place, mut lines: Vec<String>) -> Edit {
        lines.push(format!("#line {}", place.next_line));
        let kept = Span { start: place.whole.end, ..place.whole };
        Edit {
            whole: place.whole,
            kept,
            lines: Replacement { before: lines, after: Vec::new(), shared: Default::default() },
            support: Vec::new(),
            sets_support_apart: false,
        }
    }

    pub fn with_support(self, support: &[&'static str], is_apart: bool) -> Edit {
        Edit { support: support.to_vec(), sets_support_apart: is_apart && !support.is_empty(), ..self }
    }

    /// Puts `lines` outside the pragmas.
    pub fn surrounding(place: &Place, lines: Replacement) -> Edit {
        Edit { whole: place.whole, kept: place.whole, lines, support: Vec::new(), sets_support_apart: false }
    }
}

/// The definitions that the edits share, once each.
fn preamble<'a>(edits: &[&'a Edit]) -> Vec<&'a str> {
    let shared = BTreeMap::from_iter(edits.iter().flat_map(|edit| &edit.lines.shared));
    let mut lines = Vec::from_iter(shared.into_values().flatten().map(String::as_str));
    if !lines.is_empty() {
        lines.insert(0, "/* For the code that scopc has generated below. */");
        // Probes go around pragmas and keep no line in its place.
        lines.extend(edits.iter().any(|edit| edit.kept != edit.whole).then_some("#line 1"));
    }
    lines
}

pub fn apply(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|edit| edit.whole.start);
    let usual_end = if text.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let mut done = if text.starts_with(MARK) { MARK.len() } else { 0 };
    let mut output = text[..done].to_vec();
    for line in preamble(&edits) {
        output.extend(line.bytes().chain(usual_end.bytes()));
    }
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
    let support = std::collections::BTreeSet::from_iter(edits.iter().flat_map(|edit| &edit.support));
    let mark = edits.iter().any(|edit| edit.sets_support_apart).then_some(&"\n#line 1 \"<scopc>\"");
    for line in mark.into_iter().chain(support).flat_map(|text| text.lines()) {
        output.extend(line.bytes().chain(usual_end.bytes()));
    }
    output
}
