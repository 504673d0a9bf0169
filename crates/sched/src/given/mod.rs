//! Schedules before tiling and mapping, which pass between scopc, PPCG and other users of isl.

mod follow;
mod isl;
mod outline;

pub use isl::Names;
use scopc_isl::{Result, UnionMap};
use scopc_scop::{Scop, StmtId, Witness};

use crate::Row;
use crate::graph::{among, domain};

#[derive(Clone, Debug)]
pub enum Order {
    /// Instances that nothing orders further. They keep the source's order.
    Leaf(Vec<StmtId>),
    Sequence(Vec<Order>),
    Band(Band),
}

#[derive(Clone, Debug)]
pub struct Band {
    /// At least one.
    pub(crate) rows: Vec<Member>,
    pub(crate) is_permutable: bool,
    pub(crate) body: Box<Order>,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub row: Row,
    /// Whether it is affine, with no divisions or cases.
    pub is_plain: bool,
    pub is_parallel: bool,
}

/// What an order says of two instances, against their dependence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    Swaps,
    Parallel,
    Permutable,
}

impl Order {
    fn band(rows: Vec<Member>, is_permutable: bool, body: Order) -> Order {
        if rows.is_empty() { body } else { Order::Band(Band { rows, is_permutable, body: body.into() }) }
    }

    pub fn statements(&self) -> Vec<StmtId> {
        let mut all = match self {
            Order::Leaf(statements) => statements.clone(),
            Order::Sequence(parts) => parts.iter().flat_map(Order::statements).collect(),
            Order::Band(band) => band.body.statements(),
        };
        all.sort();
        all
    }

    /// One row of a band, and the order without it.
    pub(crate) fn without_row(self, at: usize) -> (Row, Order) {
        let Order::Band(Band { mut rows, is_permutable, body }) = self else {
            unreachable!("only bands have rows")
        };
        (rows.remove(at).row, Order::band(rows, is_permutable, *body))
    }

    /// This order, and then the statements of `scop` that it lacks.
    pub fn completed(self, scop: &Scop) -> Order {
        let known = self.statements();
        let rest = Vec::from_iter(scop.statement_ids().filter(|id| !known.contains(id)));
        if rest.is_empty() { self } else { Order::Sequence(vec![self, Order::Leaf(rest)]) }
    }

    /// A dependence that it breaks. A wrong order comes before a wrong mark.
    pub fn fault(&self, scop: &Scop) -> Result<Option<(Claim, Witness)>> {
        let mut faults = Vec::new();
        self.add_faults(scop, &scop.dependences.all()?, &mut faults)?;
        faults.sort_by_key(|fault| fault.0 != Claim::Swaps);
        for (claim, pairs) in faults {
            if let Some(witness) = Witness::of(scop, &pairs)? {
                return Ok(Some((claim, witness)));
            }
        }
        Ok(None)
    }

    /// `tied` has the pairs that nothing outside orders.
    fn add_faults(&self, scop: &Scop, tied: &UnionMap, faults: &mut Vec<(Claim, UnionMap)>) -> Result<()> {
        match self {
            Order::Leaf(_) => {}
            Order::Sequence(parts) => {
                let mut earlier = Vec::new();
                for part in parts {
                    let own = part.statements();
                    let leaving = tied.intersect_domain(&domain(scop, &own)?.universe()?)?;
                    faults
                        .push((Claim::Swaps, leaving.intersect_range(&domain(scop, &earlier)?.universe()?)?));
                    part.add_faults(scop, &among(scop, tied, &own)?, faults)?;
                    earlier.extend(own);
                }
            }
            Order::Band(band) => {
                let mut left = tied.clone();
                for member in &band.rows {
                    let counter = member.row.tiles(1)?;
                    faults.push((Claim::Swaps, left.lex_gt_at(&counter)?));
                    if member.is_parallel {
                        faults.push((Claim::Parallel, left.lex_lt_at(&counter)?));
                    }
                    if band.is_permutable {
                        faults.push((Claim::Permutable, tied.lex_gt_at(&counter)?));
                    }
                    left = left.eq_at(&counter)?;
                }
                band.body.add_faults(scop, &left, faults)?;
            }
        }
        Ok(())
    }
}
