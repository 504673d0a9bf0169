//! What the library shows of a region's statements.

use scopc_isl::{Map, Set, UnionMap};
use scopc_sched::{Editor, counters};
use scopc_scop::{Result, Scop, StmtId};

use crate::report::line_of;
use crate::views::typed;

/// A statement that the new code runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// The name in steps and relations, such as `S_2`.
    pub name: String,
    pub line: usize,
    /// As C.
    pub code: String,
    /// Those of the source's loops around it, outermost first.
    pub counters: Vec<String>,
    /// The names of the loops around it after the steps so far.
    pub loops: Vec<String>,
    pub domain: Set,
    pub accesses: Vec<Access>,
    /// Its expression tree, in the JSON of `scopc dump typed`.
    #[doc(hidden)]
    pub tree: String,
}

/// A reference to an array or a scalar.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// The name in C.
    pub array: String,
    pub reads: bool,
    pub writes: bool,
    /// Whether each instance touches all that the relation gives it.
    pub is_certain: bool,
    /// `{ Stmt[] -> Array[] }`
    pub relation: Map,
}

/// Each is `{ Earlier[] -> Later[] }`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dependences {
    pub flow: UnionMap,
    pub anti: UnionMap,
    pub output: UnionMap,
}

impl Statement {
    /// `text` is that of the file.
    pub(super) fn new(scop: &Scop, editor: &Editor, id: StmtId, text: &[u8]) -> Result<Statement> {
        let own = scop.statement(id);
        let accesses = own.body.accesses().into_iter().map(|(access, _)| {
            Ok(Access {
                array: scop.region.variable(access.variable).name.clone(),
                reads: access.kind.reads(),
                writes: access.kind.writes(),
                is_certain: access.certain,
                relation: access.relation.intersect_domain(&own.domain)?,
            })
        });
        Ok(Statement {
            name: own.name.clone(),
            line: line_of(text, scop.source(id).span),
            code: scopc_codegen::statement_text(&scop.region, own)?.1,
            counters: counters(scop, id),
            loops: editor.loops(scop, id)?,
            domain: own.domain.clone(),
            accesses: accesses.collect::<Result<_>>()?,
            tree: serde_json::json!(typed::body(&scop.region, text, &own.body)).to_string(),
        })
    }
}
