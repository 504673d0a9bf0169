//! Gives an array several buffers, where one nest touches it at places far apart.
//!
//! A *view* is another name for an array's memory, with a port and a box of its own. It takes the reads of one shape that get no
//! value from the same run of their nest, such as the pivot row of a factorisation. Such a nest is a stage by itself.

use scopc_frontend::{Access, ExprKind, RefId, VarId};
use scopc_isl::{Result, UnionMap};
use scopc_sched::{Row, Step, Tree, dataflow, steps};
use scopc_scop::{Scop, StmtId};

/// A read whose subscripts move in another way than those of the writes, or than those of the first read.
pub struct Far {
    pub statement: StmtId,
    reference: RefId,
    array: VarId,
    /// It is the same for the reads of one array in one nest that move alike.
    shape: usize,
    /// Whether it may get a value that the same run has written.
    pub is_met: bool,
}

fn meet(scop: &Scop, around: &[&Row], write: &Access, read: &Access) -> Result<bool> {
    let meetings = write.relation.apply_range(&read.relation.reverse()?)?.intersect_params(&scop.context)?;
    let pairs = UnionMap::empty()?.add_map(&meetings)?.intersect(&scop.dependences.flow)?;
    Ok(!around.iter().try_fold(pairs, |pairs, row| row.ties(&pairs, 1))?.is_empty()?)
}

/// The far reads in the outline `tree` of the arrays that `is_large` picks.
pub fn far_reads(
    scop: &Scop,
    tree: &Tree,
    around: &[&Row],
    is_large: &dyn Fn(VarId) -> bool,
) -> Result<Vec<Far>> {
    let mut found = Vec::new();
    for step in tree.steps() {
        let inside = match step {
            Tree::Loop(inner) if let Step::Point(row) = &inner.step => {
                found.extend(far_reads(scop, &inner.body, &[around, &[row]].concat(), is_large)?);
                continue;
            }
            Tree::Tile(inside) => inside,
            _ => continue,
        };
        let (rows, statements) = dataflow::band(inside);
        let rows = [around, &rows].concat();
        let each = statements
            .iter()
            .flat_map(|id| scop.statement(*id).body.accesses().into_iter().map(|one| (*id, one.0)));
        let mut all = Vec::from_iter(each.filter(|one| is_large(one.1.variable)));
        all.sort_by_key(|one| (one.1.variable, !one.1.kind.writes()));
        for own in all
            .chunk_by(|a, b| a.1.variable == b.1.variable)
            .filter(|own| own.iter().all(|one| one.1.index.is_some()))
        {
            let mut shapes = Vec::new();
            for (statement, access) in own.iter().copied() {
                let moves = steps(statement, access, &rows)?;
                if !shapes.contains(&moves) {
                    shapes.push(moves.clone());
                }
                let shape = shapes.iter().position(|known| *known == moves).unwrap_or(0);
                if shape > 0 && !access.kind.writes() {
                    let mut is_met = false;
                    for write in own.iter().filter(|one| one.1.kind.writes()) {
                        is_met = is_met || meet(scop, around, write.1, access)?;
                    }
                    found.push(Far {
                        statement,
                        reference: access.id,
                        array: access.variable,
                        shape,
                        is_met,
                    });
                }
            }
        }
    }
    Ok(found)
}

/// `scop` with a view for those of `reads` that can have one, and the home of each. The views are its last variables.
pub fn with_views(scop: &Scop, reads: &[Far]) -> (Scop, Vec<VarId>) {
    let mut viewed = scop.clone();
    let mut views = Vec::new();
    for read in reads.iter().filter(|read| !read.is_met) {
        let at = views.iter().position(|view| *view == (read.array, read.shape)).unwrap_or_else(|| {
            let mut variable = scop.region.variable(read.array).clone();
            variable.name = format!("{}_view{}", variable.stem(), read.shape);
            viewed.region.variables.push(variable);
            views.push((read.array, read.shape));
            views.len() - 1
        });
        viewed.statements[read.statement.0].body.rewrite(&mut |expr| match &mut expr.kind {
            ExprKind::Access(access) if access.id == read.reference => {
                access.variable = VarId(scop.region.variables.len() + at)
            }
            _ => {}
        });
    }
    (viewed, views.into_iter().map(|view| view.0).collect())
}
