//! Renders a diagnostic with its source line.

use std::path::Path;

use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term;
use scopc_frontend::Diagnostic;

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Error,
    Warning,
    /// A warning that a region stays as written.
    Kept,
}

pub fn render(severity: Severity, path: &Path, text: &[u8], reason: &Diagnostic) -> String {
    let offset = |at: usize| String::from_utf8_lossy(&text[..at.min(text.len())]).len();
    let level =
        if severity == Severity::Error { diagnostic::Severity::Error } else { diagnostic::Severity::Warning };
    let kept = (severity == Severity::Kept).then(|| "the region stays as written".to_owned());
    let diagnostic = diagnostic::Diagnostic::new(level)
        .with_message(&reason.message)
        .with_label(Label::primary((), offset(reason.span.start)..offset(reason.span.end)))
        .with_notes(kept.into_iter().chain(reason.hint.iter().map(|hint| format!("hint: {hint}"))).collect());
    let file = SimpleFile::new(path.display().to_string(), String::from_utf8_lossy(text));
    let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
    term::emit_into_string(&config, &file, &diagnostic).expect("the span lies in the file")
}
