//! What a loop asks of the compiler that builds it.

use scopc_frontend::VarId;

use super::{Condition, Int, Shared, TempId, Value};

#[derive(Clone, Debug)]
pub enum Pragma {
    /// So many times, or else whole.
    Unroll(Option<i64>),
    /// The same as once, as gcc spells it.
    Rolled,
    Simd {
        lanes: Option<i128>,
        reductions: Vec<Reduction>,
    },
    /// The same for a loop with a running sum in this temporary. Its body has a [`super::Node::Scan`].
    Scan(TempId),
    /// Before a block that all threads run. Each has its own copy of these variables.
    Team {
        /// No team starts unless this holds.
        only_if: Option<Value>,
        size: TempId,
        copied: Vec<VarId>,
    },
    /// In such a block, each thread waits here for the others.
    Wait,
    Threads {
        /// Whether it is in such a block, and so starts no team of its own.
        is_in_team: bool,
        /// Whether each thread takes the next iteration when it is free.
        is_dynamic: bool,
        /// No team starts unless this holds.
        only_if: Option<Condition>,
        team: Option<TempId>,
        /// The variables of which each thread gets a copy.
        copied: Vec<VarId>,
        reductions: Vec<Reduction>,
    },
}

/// Accumulators of which each thread or lane has its own part.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    pub operator: Operator,
    pub accumulators: Vec<Value>,
    /// The length of each, if they are arrays.
    pub length: Option<Int>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// As OpenMP spells it.
    Builtin(&'static str),
    Declared(&'static Shared),
}
