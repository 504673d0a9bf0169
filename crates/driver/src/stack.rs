//! Room for recursion. Parsing and isl both go as deep as the input nests.

use rustix::process::{Resource, getrlimit};

const BYTES: u64 = 512 << 20;

/// The bytes of address space that the process may have.
pub fn address_limit() -> Option<u64> {
    getrlimit(Resource::As).current
}

pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    let bytes = address_limit().map_or(BYTES, |limit| BYTES.min(limit / 8)) as usize;
    stacker::maybe_grow(bytes / 2, bytes, work)
}
