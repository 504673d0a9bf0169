//! What stops a whole file.

use crate::report::{self, Message, Severity};

/// Why a file has no output. It displays as a message for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", String::from_iter(.0.iter().map(Message::to_string)))]
pub struct Error(pub(crate) Vec<Message>);

#[doc(hidden)]
impl From<Message> for Error {
    fn from(message: Message) -> Error {
        Error(vec![message])
    }
}

impl Error {
    pub(crate) fn new(text: String) -> Error {
        Message::plain(text).into()
    }

    /// For a file beside the source that cannot be read.
    #[doc(hidden)]
    pub fn of_file(cause: anyhow::Error) -> Error {
        Error::new(format!("error: {cause:#}\n"))
    }

    /// The errors, and the warnings that came before them.
    pub fn diagnostics(&self) -> &[Message] {
        &self.0
    }

    pub(crate) fn unreadable(error: scopc_frontend::Error) -> Error {
        match error {
            scopc_frontend::Error::Malformed { path, text, diagnostic } => {
                Error::from(report::render(Severity::Error, &path, &text, &diagnostic))
            }
            other => Error::new(format!("error: {other}\n")),
        }
    }
}
