//! Places in the user's file, and what can go wrong there.

use std::io;
use std::path::PathBuf;

/// A range of bytes in the user's file. Text that came from a macro has the span of the macro's use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.join(other) == self
    }

    /// The smallest span that holds both.
    pub fn join(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// A message about a place in the user's file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub span: Span,
    pub message: String,
    /// What the user can change.
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span, message: message.into(), hint: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn unsupported(span: Span, what: &str) -> Diagnostic {
        Diagnostic::new(span, format!("{what} in a region is not supported"))
            .with_hint("rewrite it, or put the pragmas around the loops that do without it")
    }
}

/// Why a file could not be read at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{}: {what} can have {} MiB; move the regions to a smaller file", path.display(), most >> 20)]
    TooLarge { path: PathBuf, what: &'static str, most: u64 },
    #[error("cannot run the C compiler `{program}`: {cause}; install gcc, or set CC")]
    NoCompiler { program: String, cause: io::Error },
    /// The C compiler rejected the file with these messages.
    #[error("{}: the C compiler rejects this file\n{messages}", path.display())]
    Rejected { path: PathBuf, messages: String },
    #[error("{}: this file is C++, and scopc reads only C; move the loops to a file of C", path.display())]
    NotC { path: PathBuf },
    /// The pragmas do not mark out a region of `text`.
    #[error("{}: {}", path.display(), diagnostic.message)]
    Malformed { path: PathBuf, text: Vec<u8>, diagnostic: Diagnostic },
}
