//! Room for recursion. Parsing and isl both go as deep as the input nests.

use rustix::process::{Resource, getrlimit};

const BYTES: u64 = 512 << 20;

/// Runs `work` on a large stack, of which there may be `count` at once. All take at most a quarter of the address space.
pub fn with_stack<T>(count: usize, work: impl FnOnce() -> T) -> T {
    let limit = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    let bytes = BYTES.min(limit / 4 / count as u64) as usize;
    stacker::maybe_grow(bytes / 2, bytes, work)
}

pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    with_stack(1, work)
}
