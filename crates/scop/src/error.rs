//! Why a region has no model, or no new code.

use scopc_frontend::Diagnostic;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The input has something that scopc does not handle.
    #[error("{}", .0.message)]
    Unsupported(Diagnostic),
    /// The operations that the step was allowed have run out. A cheaper one may succeed.
    #[error("the analysis budget ran out")]
    Budget,
    /// The sets or their numbers are beyond isl, or beyond 64 bits. So may a cheaper step.
    #[error("{0}")]
    Intractable(String),
    /// scopc has broken a rule of its own.
    #[error("{0}")]
    Bug(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Unsupported(diagnostic)
    }
}

impl From<scopc_isl::Error> for Error {
    fn from(error: scopc_isl::Error) -> Error {
        match error {
            scopc_isl::Error::Budget => Error::Budget,
            _ if error.is_misuse() => Error::Bug(error.to_string()),
            _ => Error::Intractable(error.to_string()),
        }
    }
}
