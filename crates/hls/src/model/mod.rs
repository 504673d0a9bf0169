//! Estimates the cycles and resources of a design. No figure here comes from synthesis.
//!
//! The fixed costs were set from Vitis's reports on gemm and atax.

mod banks;
mod nest;
mod stage;
mod task;

pub use nest::{Limit, NestEstimate};
pub use stage::StageEstimate;
pub use task::{Buffer, TaskEstimate};

/// The cycles to enter and leave a pipelined loop.
pub const ENTRY: f64 = 5.0;

/// The cycles from a write of a bank to the read that gets its value.
pub const ROUND_TRIP: f64 = 3.0;

/// The cycles from one tile to the next, beside the longest of its fill, its nests and its drain.
pub const TURN: f64 = 3.0;

#[derive(Clone)]
pub struct NestChoice {
    /// For each axis.
    pub unroll: Vec<i64>,
    /// The axes, from the outside in.
    pub order: Vec<usize>,
    /// The outermost axis in the pipeline, if the user has chosen it.
    pub pipelined: Option<usize>,
    /// Whether banks get replicas where their reads would slow the pipeline.
    pub replicates: bool,
}

#[derive(Clone)]
pub struct TaskChoice {
    /// A position in the task's slides, and the least size of its tiles.
    pub slide: Option<usize>,
    pub tile: i64,
    /// One for each of the task's nests.
    pub nests: Vec<NestChoice>,
}

pub fn ceiling(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

fn common_multiple(a: i64, b: i64) -> i64 {
    let mut divisor = a;
    let mut rest = b;
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (a / divisor).saturating_mul(b)
}
