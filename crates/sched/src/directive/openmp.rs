//! OpenMP's loop transformations as steps. Each acts on the loops that those after it in the source have made.

use scopc_frontend::{Role, SourceLoop, Transformation, TransformationKind as Kind};
use scopc_isl::{Map, PwAff, Set, Space};
use scopc_scop::{Scop, StmtId};

use super::apply::Level;
use super::names::fault;
use super::{Action, Editor};
use crate::{Illegal, Row, Step};

impl Editor {
    pub fn transform(&mut self, scop: &Scop, directive: &Transformation) -> Result<(), Illegal> {
        let loops = scop.region.loops.iter().filter(|source| directive.target.contains(source.header));
        let Some(depth) = loops.clone().map(|source| source.depth).min() else {
            return fault("is for no loop that scopc can count");
        };
        let inside = |source: &SourceLoop| {
            let is_inside = |id: &StmtId| source.statements.contains(&scop.statement(*id).origin);
            let all = Vec::from_iter(scop.statement_ids().filter(is_inside));
            let first = all.iter().find(|id| scop.source(**id).role == Role::Computation);
            first.map(|id| self.state.sharing(*id, depth + 1))
        };
        let nests = Vec::from_iter(loops.filter(|source| source.depth == depth).filter_map(inside));
        let Some(statements) = nests.first() else { return Ok(()) };
        match &directive.kind {
            Kind::Tile(sizes) => {
                for (at, (row, size)) in
                    self.nested(scop, statements, depth, sizes.len())?.into_iter().zip(sizes).enumerate()
                {
                    self.apply(statements, Action::Tile(depth + at, row.0, row.1.saturating_mul(*size)))?;
                }
                Ok(())
            }
            Kind::Interchange(order) => {
                self.nested(scop, statements, depth, order.len())?;
                statements.iter().try_for_each(|id| {
                    let mut all = Vec::from_iter(0..self.state.0[id].levels.len());
                    all.splice(depth..depth + order.len(), order.iter().map(|at| depth + at));
                    self.apply(&[*id], Action::Interchange(all))
                })
            }
            Kind::Reverse => {
                let (row, _) = self.nested(scop, statements, depth, 1)?.remove(0);
                self.apply(statements, Action::Replace(depth, row.reversed()?))
            }
            Kind::Unroll(factor) => {
                self.nested(scop, statements, depth, 1)?;
                self.unroll(scop, statements[0], depth, *factor)
            }
            Kind::Fuse(range) => {
                let Some(nests) = nests.get(range.clone().unwrap_or(0..nests.len())) else {
                    return fault(format!("names more loops than the {} that there are", nests.len()));
                };
                // OpenMP joins the first iterations, whatever their counters.
                for nest in nests {
                    let (row, _) = self.nested(scop, nest, depth, 1)?.remove(0);
                    if let Some(first) = first_value(scop, &row)? {
                        self.apply(nest, Action::Replace(depth, row.moved(&first.neg()?)?))?;
                    }
                }
                self.apply(&nests.concat(), Action::Fuse(depth))
            }
        }
    }

    /// The row and the tile size of `count` loops from `depth` on, which all `statements` share.
    fn nested(
        &self,
        scop: &Scop,
        statements: &[StmtId],
        depth: usize,
        count: usize,
    ) -> Result<Vec<(Row, i64)>, Illegal> {
        let levels = &self.state.0[&statements[0]].levels;
        if levels.len() < depth + count || self.state.sharing(statements[0], depth + count) != statements {
            return fault(format!("needs {count} loops with no statement between them"));
        }
        let one = |depth: usize| {
            let mut all = Row::default();
            for id in statements {
                all.extend(self.naming(scop, *id).row_at(depth)?);
            }
            Ok((all, if let Level::Loop(Step::Tile(_, size), ..) = levels[depth] { size } else { 1 }))
        };
        (depth..depth + count).map(one).collect()
    }
}

/// The least value of `row`, if that is one function of the sizes.
fn first_value(scop: &Scop, row: &Row) -> scopc_isl::Result<Option<PwAff>> {
    let mut values = Set::empty(&Space::set(1)?)?;
    for id in row.statements() {
        values = values.union(&scop.statement(id).domain.apply(&Map::from_pw_aff(row.function(id))?)?)?;
    }
    values.coalesce()?.dim_min(0)?.coalesce()?.only_piece()?.map(|only| PwAff::from_aff(&only)).transpose()
}
