//! Renders messages with their source lines.

use std::fmt;
use std::path::{Path, PathBuf};

use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term;
use scopc_frontend::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Error,
    Warning,
    /// A warning that a region stays as written.
    Kept,
    Note,
}

/// An error or a warning. It displays as the command prints it, with the lines of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    pub is_error: bool,
    /// One sentence, without the place.
    pub summary: String,
    /// The place that it is about comes first. One about a flag or a whole file has none.
    pub places: Vec<Place>,
    /// Hints and examples.
    pub details: Vec<String>,
    text: String,
}

/// A piece of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    pub path: PathBuf,
    /// Both count from 1. The column counts characters.
    pub line: usize,
    pub column: usize,
    pub bytes: std::ops::Range<usize>,
    /// What the message says about it. It may be empty.
    pub label: String,
}

impl Message {
    /// One with no place. It is an error unless `text` starts with `warning: `.
    pub(crate) fn plain(text: String) -> Message {
        let summary = text.trim_start_matches("warning: ").trim_start_matches("error: ").trim_end().into();
        Message {
            is_error: !text.starts_with("warning: "),
            summary,
            places: Vec::new(),
            details: Vec::new(),
            text,
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// A message about several places.
#[derive(Clone, Debug)]
pub struct Note {
    pub message: String,
    /// The place that it is about comes first. Each has a label, which may be empty.
    pub marks: Vec<(Span, String)>,
    pub details: Vec<String>,
}

impl Note {
    pub fn new(span: Span, message: impl Into<String>) -> Note {
        Note { message: message.into(), marks: vec![(span, String::new())], details: Vec::new() }
    }

    pub fn with(mut self, detail: impl Into<String>) -> Note {
        self.details.push(detail.into());
        self
    }

    pub fn render(&self, severity: Severity, path: &Path, text: &[u8]) -> Message {
        let offset = |at: usize| String::from_utf8_lossy(&text[..at.min(text.len())]).len();
        let level = match severity {
            Severity::Error => diagnostic::Severity::Error,
            Severity::Warning | Severity::Kept => diagnostic::Severity::Warning,
            Severity::Note => diagnostic::Severity::Note,
        };
        let labels = self.marks.iter().enumerate().map(|(at, (span, label))| {
            let new = if at == 0 { Label::primary } else { Label::secondary };
            new((), offset(span.start)..offset(span.end)).with_message(label)
        });
        let kept = (severity == Severity::Kept).then(|| "the region stays as written".to_owned());
        let diagnostic = diagnostic::Diagnostic::new(level)
            .with_message(&self.message)
            .with_labels_iter(labels)
            .with_notes_iter(kept.into_iter().chain(self.details.clone()));
        let file = SimpleFile::new(path.display().to_string(), String::from_utf8_lossy(text));
        let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
        let place = |(span, label): &(Span, String)| {
            let before =
                text[..span.start.min(text.len())].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            let column = 1 + String::from_utf8_lossy(before).chars().count();
            Place {
                path: path.into(),
                line: line_of(text, *span),
                column,
                bytes: span.range(),
                label: label.clone(),
            }
        };
        Message {
            is_error: severity == Severity::Error,
            summary: self.message.clone(),
            places: self.marks.iter().map(place).collect(),
            text: term::emit_into_string(&config, &file, &diagnostic).expect("the spans lie in the file"),
            details: diagnostic.notes,
        }
    }
}

impl From<&Diagnostic> for Note {
    fn from(reason: &Diagnostic) -> Note {
        reason
            .hint
            .iter()
            .fold(Note::new(reason.span, &reason.message), |note, hint| note.with(format!("hint: {hint}")))
    }
}

pub fn render(severity: Severity, path: &Path, text: &[u8], reason: &Diagnostic) -> Message {
    Note::from(reason).render(severity, path, text)
}

/// The number of the line of `text` on which `span` starts.
pub fn line_of(text: &[u8], span: Span) -> usize {
    1 + text[..span.start.min(text.len())].iter().filter(|byte| **byte == b'\n').count()
}
