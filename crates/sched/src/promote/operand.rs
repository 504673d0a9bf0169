//! Finds the tiles in which a product can copy its operands before it updates any element.

use std::collections::HashMap;

use scopc_frontend::Access;
use scopc_isl::{Dim, Map, Result, Set, Space, UnionMap};
use scopc_scop::{Scop, StmtId};

use crate::product::{Formula, Side, products};
use crate::{Row, Tree};

/// `{ Stmt[] -> Stmt[] }`: the pairs of instances of product `id` that cannot share a tile, since one writes an operand of
/// the other.
pub(crate) fn conflicts(
    scop: &Scop,
    id: StmtId,
    loops: &[Row],
    target: &Access,
    row: usize,
    formula: &Formula,
) -> Result<Map> {
    let domain = &scop.statement(id).domain;
    let mut time = Map::from_domain(domain)?;
    for each in loops {
        time = time.flat_range_product(&Map::from_pw_aff(each.function(id))?)?;
    }
    let earlier =
        time.apply_range(&Map::lex_lt(&Space::set(loops.len())?)?)?.apply_range(&time.reverse()?)?;
    let mut all = Map::empty(&earlier.space()?)?;
    for operand in &formula.operands {
        let mut reads = Vec::new();
        operand.expr.walk(&mut |expr| {
            reads.extend(expr.as_access().filter(|access| access.variable == target.variable))
        });
        for read in reads {
            // { Writer[] -> Reader[] }
            let meetings = target.relation.apply_range(&read.relation.reverse()?)?;
            all = all.union(&meetings.intersect(&earlier)?)?;
            match operand.side {
                Side::Rows => all = all.union(&meetings.order_lt(Dim::In, row, Dim::Out, row)?)?,
                Side::Elements => all = all.union(&meetings)?,
                Side::Columns | Side::Fixed => {}
            }
        }
    }
    all.coalesce()
}

/// The tiles that can run their statements one after the other, as [`Tree::statements`] lists them, and each of their
/// [`products`] as one. `instances` has those of a tile, which parameters name. The answer follows from the dependences
/// alone, whatever the scheduler meant.
pub fn untangled(body: &Tree, instances: &HashMap<StmtId, Set>, dependences: &UnionMap) -> Result<Set> {
    let statements = body.statements();
    let mut tangled = Set::empty(&Space::unit()?)?;
    let mut add = |pairs: &Map, source: &StmtId, sink: &StmtId| {
        let inside = pairs.intersect_domain(&instances[source])?.intersect_range(&instances[sink])?;
        inside.params()?.remove_divs()?.union(&tangled).map(|more| tangled = more)
    };
    for (at, source) in statements.iter().enumerate() {
        for sink in &statements[..at] {
            add(
                &dependences.extract_map(&instances[source].space()?.to(&instances[sink].space()?)?)?,
                source,
                sink,
            )?;
        }
    }
    for product in products(body) {
        add(&product.conflicts, &product.statement, &product.statement)?;
    }
    tangled.coalesce()?.complement()
}
