//! What the cost models assume about the processor. The constants suit x86-64 and Arm server cores.

/// A processor to tune for. The code is right on any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    pub vector_bytes: i64,
    /// The number of vector registers.
    pub registers: i64,
    /// The bytes of one core's first-level and second-level data caches.
    pub first_cache: i64,
    pub second_cache: i64,
    /// The threads that are expected to share the work.
    pub threads: i64,
}

impl Default for Machine {
    fn default() -> Machine {
        Machine { vector_bytes: 32, registers: 16, first_cache: 32 << 10, second_cache: 1 << 20, threads: 2 }
    }
}

impl Machine {
    /// The bytes that stay near one core.
    pub(crate) fn cache(&self) -> f64 {
        self.second_cache as f64
    }
}

/// The bytes that one core gets from beyond its own caches in a cycle.
pub const BANDWIDTH: f64 = 8.0;

/// The arithmetic operations, and the loads, that start in one cycle.
pub const PORTS: f64 = 2.0;

/// The cycles that it takes to enter and leave an innermost loop.
pub const LOOP_START: f64 = 12.0;

/// The cycles of work in a region that pay for creating threads.
pub const TEAM_WORK: f64 = 2_000_000.0;

/// The cycles of work that pay for waking them and waiting for them.
pub const THREAD_WORK: f64 = 60_000.0;

/// The threads that a transformation must already pay off with.
pub const THREADS: f64 = 2.0;

/// The cycles that it takes to get a byte of new memory from the system.
pub const FRESH_BYTE: f64 = 1.0;
