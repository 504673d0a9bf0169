//! What the cost models assume about the processor. The constants suit x86-64 and Arm server cores.
//!
//! `docs/architecture.md` says where the other constants of the cost models come from.

/// A processor to tune for. The code is right on any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    pub vector_bytes: i64,
    /// The number of vector registers.
    pub registers: i64,
    /// The bytes of one core's first-level and second-level data caches.
    pub first_cache: i64,
    pub second_cache: i64,
    /// Whether one instruction multiplies pairs of 16-bit integers and adds each pair's products.
    pub adds_pairs: bool,
    /// The threads that the user expects. If absent, the code has to run well on two, and on 64.
    pub cores: Option<u16>,
}

impl Default for Machine {
    fn default() -> Machine {
        Machine {
            vector_bytes: 32,
            registers: 16,
            first_cache: 32 << 10,
            second_cache: 1 << 20,
            adds_pairs: true,
            cores: None,
        }
    }
}

impl Machine {
    /// Those of the vectors that a C compiler makes of a loop. gcc and clang prefer 256 bits where there are wider ones.
    pub(crate) fn loop_vector_bytes(&self) -> f64 {
        self.vector_bytes.min(32) as f64
    }

    /// The registers for the invariants of a loop. The factors of unroll-and-jam have been timed with no more than 16.
    pub(crate) fn loop_registers(&self) -> f64 {
        self.registers.min(16) as f64
    }

    /// The most threads that the code should keep busy.
    pub(crate) fn most_cores(&self) -> f64 {
        self.cores.map_or(MANY_CORES, f64::from)
    }

    /// The bytes that stay near one core.
    pub(crate) fn cache(&self) -> f64 {
        self.second_cache as f64
    }
}

/// Those of a large server.
const MANY_CORES: f64 = 64.0;

/// The most cores that are faster as a wavefront that reads a matrix once than side by side, reading it twice.
pub const STREAMING_CORES: u16 = 4;

/// A team with more threads gains by finer tiles in a wavefront.
pub const CROWD: u16 = 16;

/// The most rows that vectors may run across and get a transposed copy for, which has to stay in the first-level cache.
pub const CROSSWISE_ROWS: u8 = 64;

/// The bytes that one core gets from beyond its own caches in a cycle: 24 GB/s at 3 GHz.
pub const BANDWIDTH: f64 = 8.0;

/// The arithmetic operations, and the loads, that start in one cycle. Haswell, Zen 2 and Neoverse N1 have two
/// vector pipes and two load ports each.
pub const PORTS: f64 = 2.0;

/// The cycles that it takes to enter and leave an innermost loop: about one mispredicted branch.
pub const LOOP_START: f64 = 12.0;

/// The cycles of work in a region that pay for creating threads: 0.7 ms at 3 GHz, several times what `pthread_create` takes.
pub const TEAM_WORK: f64 = 2_000_000.0;

/// The cycles of work that pay for waking them and waiting for them: 20 microseconds, or a few wake-ups through a futex.
pub const THREAD_WORK: f64 = 60_000.0;

/// The threads that a transformation must already pay off with: the fewest that a team has.
pub const THREADS: f64 = 2.0;

/// The cycles that it takes to get a byte of new memory from the system: a page fault of some 4,000 cycles for each 4 KB.
pub const FRESH_BYTE: f64 = 1.0;
