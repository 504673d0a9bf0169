//! Runs one piece of work on a region, within a budget, and survives scopc's own bugs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use scopc_frontend::{Diagnostic, Region};
use scopc_scop::{Error, Result};

/// The isl operations that one attempt at a region may take after the frontend. That is a few seconds.
pub const BUDGET: u64 = 24_000_000;

/// Those added for each of its statements.
const STATEMENT_BUDGET: u64 = 100_000;

/// A panic is a bug. So is a call that isl has rejected, even if the caller has gone on without its result.
pub(crate) fn attempt<T>(region: &Region, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let budget = BUDGET + STATEMENT_BUDGET * region.statements.len() as u64;
    scopc_isl::take_misuse();
    let result =
        catch_unwind(AssertUnwindSafe(|| scopc_isl::with_budget(budget, work))).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Error::Bug(text.unwrap_or("a panic").into())
        })?;
    scopc_isl::take_misuse().map_or(result, |misuse| Err(misuse.into()))
}

/// What to tell the user about `error`.
pub(crate) fn reason(region: &Region, error: Error) -> Diagnostic {
    let at_region = |message| Diagnostic::new(region.place.pragma, message);
    match error {
        Error::Unsupported(reason) => reason,
        Error::Budget | Error::Intractable(_) => {
            at_region(error.to_string()).with_hint("split the region, or simplify its bounds and subscripts")
        }
        Error::Bug(what) => at_region(format!("internal error: {what}"))
            .with_hint("this is a bug in scopc, and not in your code; please report it"),
    }
}
