//! Schedules before tiling and mapping, which pass between scopc, PPCG and other users of isl.

mod follow;
mod isl;
mod outline;
mod tiles;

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
    /// The values of the row in one iteration.
    pub size: i64,
    /// Whether the row is affine, with no divisions or cases.
    pub is_plain: bool,
    pub is_parallel: bool,
    /// The factor by which it is unrolled. It is absent for a loop that is unrolled whole.
    pub copies: Option<i64>,
}

impl Member {
    pub fn new(row: Row, is_parallel: bool) -> Member {
        Member { row, size: 1, is_plain: true, is_parallel, copies: Some(1) }
    }

    /// The row whose values are its iterations.
    pub fn counter(&self) -> Result<Row> {
        self.row.coarsened(self.size)
    }

    pub fn limit(&self) -> (Row, i64) {
        (self.row.clone(), self.size)
    }

    pub fn has_points(&self) -> bool {
        self.is_plain && self.size == 1
    }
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
    pub(crate) fn without_row(self, at: usize) -> (Member, Order) {
        let Order::Band(Band { mut rows, is_permutable, body }) = self else {
            unreachable!("only bands have rows")
        };
        (rows.remove(at), Order::band(rows, is_permutable, *body))
    }

    pub(crate) fn sequence(mut parts: Vec<Order>) -> Order {
        if parts.len() == 1 { parts.remove(0) } else { Order::Sequence(parts) }
    }

    /// The same with each member as `change` makes it. Those that it makes none of are left out.
    pub(crate) fn map(&self, change: &mut dyn FnMut(&Member) -> Result<Option<Member>>) -> Result<Order> {
        Ok(match self {
            Order::Leaf(_) => self.clone(),
            Order::Sequence(parts) => {
                Order::Sequence(parts.iter().map(|part| part.map(change)).collect::<Result<_>>()?)
            }
            Order::Band(band) => {
                let rows = band
                    .rows
                    .iter()
                    .filter_map(|member| change(member).transpose())
                    .collect::<Result<_>>()?;
                Order::band(rows, band.is_permutable, band.body.map(change)?)
            }
        })
    }

    pub fn is_unrolled(&self) -> bool {
        match self {
            Order::Leaf(_) => false,
            Order::Sequence(parts) => parts.iter().any(Order::is_unrolled),
            Order::Band(band) => {
                band.rows.iter().any(|member| member.copies != Some(1)) || band.body.is_unrolled()
            }
        }
    }

    /// The same with no loop marked as parallel.
    pub fn unmarked(&self) -> Result<Order> {
        self.map(&mut |member| Ok(Some(Member { is_parallel: false, ..member.clone() })))
    }

    /// This order, and then the statements of `scop` that it lacks.
    pub fn completed(self, scop: &Scop) -> Order {
        let known = self.statements();
        let rest = Vec::from_iter(scop.statement_ids().filter(|id| !known.contains(id)));
        if rest.is_empty() { self } else { Order::Sequence(vec![self, Order::Leaf(rest)]) }
    }

    /// A dependence that it breaks. A wrong order comes before a wrong band, and that before a wrong mark.
    pub fn fault(&self, scop: &Scop) -> Result<Option<(Claim, Witness)>> {
        let mut faults = Vec::new();
        self.add_faults(scop, &scop.dependences.all()?, &mut faults)?;
        faults.sort_by_key(|fault| (fault.0 != Claim::Swaps, fault.0 == Claim::Parallel));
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
                    let counter = member.row.tiles(member.size)?;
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
