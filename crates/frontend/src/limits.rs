//! The sizes beyond which input is refused, so that nothing runs out of time, memory or stack.

/// The bytes of a C file.
pub const MAX_FILE: u64 = 64 << 20;

/// The bytes of a C file after preprocessing.
pub const MAX_PREPROCESSED: u64 = 4 * MAX_FILE;

/// The brackets of any kind around a token.
pub const MAX_NESTING: usize = 256;

/// The operators of one statement.
pub const MAX_OPERATORS: usize = 10_000;

/// The loops around a statement.
pub const MAX_LOOPS: usize = 32;

/// The statements of a region, blocks and loops included.
pub const MAX_STATEMENTS: usize = 10_000;
