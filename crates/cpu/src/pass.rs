//! What the passes on the IR of one region know.

use std::collections::BTreeMap;

use scopc_codegen::host::Memory;
use scopc_codegen::{Ids, Node, TempId};
use scopc_scop::{Scop, StmtId};

pub struct Context<'a> {
    pub scop: &'a Scop,
    pub ids: &'a Ids,
    pub memory: &'a Memory,
    pub team: Option<TempId>,
    pub vector_bytes: i64,
    /// As [`scopc_sched::Machine::adds_pairs`].
    pub adds_pairs: bool,
    /// If not, every version of a loop is taken however small the sizes are at run time.
    pub weighs_sizes: bool,
    /// Whether aligned stores are worth their code.
    pub aligns: bool,
    pub reassociates: bool,
    /// As [`scopc_sched::running_sums`].
    pub running_sums: Vec<StmtId>,
    /// As [`scopc_sched::triangles`].
    pub triangles: BTreeMap<StmtId, bool>,
    pub has_pragmas: bool,
}

pub type Pass = fn(&Context, &mut Vec<Node>);
