//! What stops a whole file.

use crate::report::{self, Severity};

/// Why a file has no output. It displays as a message for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn unreadable(error: scopc_frontend::Error) -> Error {
        match error {
            scopc_frontend::Error::Malformed { path, text, diagnostic } => {
                Error(report::render(Severity::Error, &path, &text, &diagnostic))
            }
            other => Error(format!("error: {other}\n")),
        }
    }
}
