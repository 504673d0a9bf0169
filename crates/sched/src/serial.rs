//! Loops that keep the source's order, as far as they are still needed.

use scopc_isl::{Result, UnionMap};
use scopc_scop::StmtId;

use crate::graph::{Graph, among};
use crate::nest::{Scheduler, Scope, sequence};
use crate::{Leaf, Loop, Run, Step, Tree};

impl Scheduler<'_> {
    /// The position among the source's loops of the outermost that the statement needs inside `scope`.
    pub fn next_loop(&self, id: StmtId, scope: &Scope) -> Option<usize> {
        let mut rows = self.source_rows.iter();
        rows.position(|row| row.covers(id) && self.is_new(row, &[id], scope, &[]))
    }

    pub fn in_order(&self, statements: &[StmtId], dependences: &UnionMap, scope: &Scope) -> Result<Tree> {
        let scop = self.scop;
        // Neighbours stay in one loop, so that what passes between them stays in registers.
        let shared = |component: &[StmtId]| {
            let first = self.next_loop(component[0], scope);
            first.filter(|_| component.iter().all(|id| self.next_loop(*id, scope) == first))
        };
        let components = Graph::new(scop, dependences)?.components(statements);
        let mut parts = Vec::new();
        for run in components.chunk_by(|a, b| shared(a).is_some() && shared(a) == shared(b)) {
            let mut statements = run.concat();
            statements.sort();
            let dependences = among(scop, dependences, &statements)?;
            let band = self.source_band(&statements, &dependences, scope)?;
            parts.push(match band.into_iter().next() {
                Some(row) => {
                    let body = self.in_order(
                        &statements,
                        &row.ties(&dependences, 1)?,
                        &scope.with([(row.clone(), 1)]),
                    )?;
                    Loop::around(Step::Point(row), Run::InOrder, body)
                }
                None => Tree::Leaf(Leaf::new(statements[0])),
            });
        }
        Ok(sequence(parts))
    }
}
