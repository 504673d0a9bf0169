//! What the cost models assume about the processor. The figures suit x86-64 and Arm server cores.

/// The bytes that stay near one core: its second-level cache.
pub const CACHE: f64 = 1024.0 * 1024.0;

/// The bytes that one core gets from beyond that cache in a cycle.
pub const BANDWIDTH: f64 = 8.0;

pub const VECTOR_BYTES: f64 = 32.0;

/// The values that an innermost loop can keep in registers.
pub const REGISTERS: f64 = 16.0;

/// The arithmetic operations, and the loads, that start in one cycle.
pub const PORTS: f64 = 2.0;

/// The cycles that it takes to enter and leave an innermost loop.
pub const LOOP_START: f64 = 12.0;

/// The cycles of work that pay for starting threads and waiting for them.
pub const THREAD_WORK: f64 = 60_000.0;

/// The threads that a transformation must already pay off with.
pub const THREADS: f64 = 2.0;

/// The cycles that it takes to get a byte of new memory from the system.
pub const FRESH_BYTE: f64 = 1.0;
