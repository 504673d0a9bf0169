//! The thread's isl context: its options, its errors and its operation budget.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};

use isl_rs::{Context, LibISLError, Options};

/// A failed isl operation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The operations allowed by [`with_budget`] ran out.
    #[error("the analysis budget ran out")]
    Budget,
    #[error("isl failed: {0}")]
    Failed(String),
}

impl Error {
    /// Whether isl says that its arguments did not fit each other, which no input should bring about.
    #[doc(hidden)]
    pub fn is_misuse(&self) -> bool {
        // isl also calls an argument invalid if it is unbounded, or if one of its own algorithms has made it.
        const SIGNS: [&str; 6] =
            ["don't match", "does not match", "out of bounds", "incompatible", "unaligned", "expecting"];
        matches!(self, Error::Failed(message) if message.starts_with("[Invalid]") && SIGNS.iter().any(|sign| message.contains(sign)))
    }
}

pub type Result<T> = std::result::Result<T, Error>;

unsafe extern "C" {
    safe fn isl_version() -> *const c_char;
    fn isl_options_set_ast_build_detect_min_max(ctx: usize, value: c_int) -> c_int;
}

thread_local! {
    // `isl_ctx_free` leaves a context alone while objects refer to it, so none can dangle.
    static CONTEXT: Context = new_context();
    static MISUSE: Cell<Option<Error>> = const { Cell::new(None) };
}

/// The largest that isl's scheduler uses. Large ones give loops with large strides and long bounds.
pub const USUAL_COEFFICIENT: i32 = 4;

/// The result of `f`, in which the scheduler may use coefficients up to `largest`.
pub fn with_coefficients<T>(largest: i32, f: impl FnOnce() -> T) -> T {
    /// Brings back the usual limit, also after a panic.
    struct Restore;
    impl Drop for Restore {
        fn drop(&mut self) {
            _ = with(|ctx| Options::set_schedule_max_coefficient(ctx, USUAL_COEFFICIENT));
        }
    }
    let _usual = Restore;
    _ = with(|ctx| Options::set_schedule_max_coefficient(ctx, largest));
    f()
}

fn new_context() -> Context {
    const ON_ERROR_CONTINUE: i32 = 1;
    let ctx = Context::alloc();
    let set = [
        Options::set_on_error(&ctx, ON_ERROR_CONTINUE),
        Options::set_schedule_max_coefficient(&ctx, USUAL_COEFFICIENT),
        Options::set_schedule_max_constant_term(&ctx, 20),
        // The bound on coefficients already keeps one loop from standing in for two.
        Options::set_schedule_treat_coalescing(&ctx, 0),
        // The caller decides what to fuse, and passes one component at a time.
        Options::set_schedule_whole_component(&ctx, 1),
    ];
    assert!(set.iter().all(|result| result.is_ok()), "isl refused an option");
    // SAFETY: the context is live.
    unsafe { isl_options_set_ast_build_detect_min_max(ctx.ptr, 1) };
    ctx
}

pub(crate) fn with<T>(f: impl FnOnce(&Context) -> T) -> T {
    CONTEXT.with(f)
}

/// The integer library that isl was built with, such as `IMath-32`.
pub fn version() -> String {
    // SAFETY: isl returns a static string.
    let text = unsafe { CStr::from_ptr(isl_version()) };
    // The sources that isl-rs bundles do not know their own version.
    text.to_string_lossy().trim().trim_start_matches("UNKNOWN-").to_owned()
}

/// Whether isl refuses to allocate. Its last error does not tell: a later one may have replaced it.
fn exhausted(ctx: &Context) -> bool {
    let refused = isl_rs::Val::zero(ctx).is_err();
    ctx.reset_error();
    refused
}

impl From<LibISLError> for Error {
    fn from(error: LibISLError) -> Self {
        failure(error.to_string())
    }
}

/// The error for a failed call. Clears the context's error state.
pub(crate) fn failure(message: String) -> Error {
    let error = with(|ctx| {
        ctx.reset_error();
        if exhausted(ctx) { Error::Budget } else { Error::Failed(message) }
    });
    if error.is_misuse() {
        MISUSE.set(Some(error.clone()));
    }
    error
}

/// The last [misuse](Error::is_misuse) on this thread since this was called, even if its caller has taken it for a no.
pub fn take_misuse() -> Option<Error> {
    MISUSE.take()
}

/// The number of operations so far. isl has no getter, so this bisects on the limit.
fn operations(ctx: &Context) -> u64 {
    let limit = ctx.get_max_operations();
    let mut low = 0;
    let mut high = 1 << 44;
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        ctx.set_max_operations(middle);
        if exhausted(ctx) { low = middle } else { high = middle }
    }
    ctx.set_max_operations(limit);
    low
}

/// Runs `f`, within which isl fails with [`Error::Budget`] after about `budget` operations.
///
/// The count does not depend on the machine or its load. Budgets nest: what an inner one spends
/// counts against the outer one.
pub fn with_budget<T>(budget: u64, f: impl FnOnce() -> T) -> T {
    /// Brings back a limit, also after a panic.
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            with(|ctx| ctx.set_max_operations(self.0));
        }
    }
    let _outer = Restore(with(|ctx| {
        let outer = ctx.get_max_operations();
        let limit = operations(ctx) + budget.max(1);
        ctx.set_max_operations(if outer == 0 { limit } else { limit.min(outer) });
        outer
    }));
    f()
}

/// Repeats a step that the budget refused and that cannot report failure.
pub(crate) fn without_budget<T>(f: impl FnOnce() -> T) -> T {
    with(|ctx| {
        let limit = ctx.get_max_operations();
        ctx.reset_error();
        ctx.set_max_operations(0);
        let result = f();
        ctx.set_max_operations(limit);
        result
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Set;

    fn work() -> Result<Set> {
        let set: Set = "[n] -> { [i, j] : 0 <= i < n and 0 <= 3j <= i }".parse()?;
        set.lexmax()
    }

    #[test]
    fn a_budget_stops_work_and_leaves_the_context_usable() {
        assert_eq!(with_budget(20, work).unwrap_err(), Error::Budget);
        assert!(with_budget(1_000_000, work).is_ok());
    }

    #[test]
    fn an_inner_budget_cannot_exceed_the_outer_one() {
        let nested = with_budget(20, || with_budget(1_000_000, work));
        assert_eq!(nested.unwrap_err(), Error::Budget);
        let after = with_budget(1_000_000, || with_budget(20, work).or_else(|_| work()));
        assert!(after.is_ok());
    }

    #[test]
    fn a_panic_ends_its_budget() {
        assert!(std::panic::catch_unwind(|| with_budget(20, || panic!("a bug"))).is_err());
        assert!(work().is_ok());
    }

    #[test]
    fn misuse_is_an_error_and_not_a_crash() {
        let line: Set = "{ [i] }".parse().unwrap();
        let plane: Set = "{ [i, j] }".parse().unwrap();
        assert!(matches!(line.intersect(&plane), Err(Error::Failed(_))));
        assert!(take_misuse().is_some() && take_misuse().is_none());
        assert!(matches!("{ [i".parse::<Set>(), Err(Error::Failed(_))));
        assert_eq!(line.tuple_name().unwrap(), None);
    }
}
