//! Integer arithmetic and loop counting on isl objects, for both models of a region.

use scopc_isl::{Dim, Map, PwAff, Result, Set, Space, Val};

use crate::BinaryOp;

pub fn compare(op: BinaryOp, a: &PwAff, b: &PwAff) -> Result<Set> {
    match op {
        BinaryOp::Lt => a.lt_set(b),
        BinaryOp::Gt => a.gt_set(b),
        BinaryOp::Le => a.le_set(b),
        BinaryOp::Ge => a.ge_set(b),
        BinaryOp::Eq => a.eq_set(b),
        _ => a.ne_set(b),
    }
}

/// `a op b` over the integers, if that is affine. Division truncates, as in C.
pub fn arithmetic(op: BinaryOp, a: &PwAff, b: &PwAff) -> Result<Option<PwAff>> {
    let positive = |value: i64| PwAff::constant(&a.domain_space()?, value.unsigned_abs());
    Ok(Some(match op {
        BinaryOp::Add => a.add(b)?,
        BinaryOp::Sub => a.sub(b)?,
        BinaryOp::Mul if let Some(factor) = a.as_constant()? => b.scale(&Val::int(factor)?)?,
        _ => match (op, b.as_constant()?) {
            (BinaryOp::Mul, Some(factor)) => a.scale(&Val::int(factor)?)?,
            (BinaryOp::Div, Some(divisor @ 1..)) => a.tdiv_q(&positive(divisor)?)?,
            (BinaryOp::Div, Some(divisor @ ..=-1)) => a.tdiv_q(&positive(divisor)?)?.neg()?,
            (BinaryOp::Rem, Some(divisor @ (..=-1 | 1..))) => a.tdiv_r(&positive(divisor)?)?,
            (BinaryOp::Shl, Some(bits @ 0..31)) => a.scale(&Val::int(1 << bits)?)?,
            (BinaryOp::Shr, Some(bits @ 0..31)) => a.scale_down(&Val::int(1 << bits)?)?.floor()?,
            (BinaryOp::BitAnd, Some(mask @ 0..0x4000_0000)) if mask & (mask + 1) == 0 => {
                a.mod_val(&Val::int(mask + 1)?)?
            }
            _ => return Ok(None),
        },
    }))
}

/// Where `value` lies in `range`.
pub fn within(value: &PwAff, range: std::ops::RangeInclusive<i128>) -> Result<Set> {
    let bound = |bound: &i128| PwAff::constant(&value.domain_space()?, *bound);
    value.ge_set(&bound(range.start())?)?.intersect(&value.le_set(&bound(range.end())?)?)
}

/// Dimension `depth` of `space`, as the counter of a loop that adds `step` to it.
#[derive(Clone)]
pub struct Counter {
    pub space: Space,
    pub depth: usize,
    pub step: i64,
}

impl Counter {
    /// The counter that is the last dimension of `space`.
    pub fn innermost(space: &Space, step: i64) -> Result<Counter> {
        Ok(Counter { space: space.clone(), depth: space.dim(Dim::Set)? - 1, step })
    }

    pub fn value(&self) -> Result<PwAff> {
        PwAff::variable(&self.space, self.depth)
    }

    /// The counter's value `count` iterations later.
    pub fn after(&self, count: i64) -> Result<PwAff> {
        self.value()?.add(&PwAff::constant(&self.space, i128::from(count) * i128::from(self.step))?)
    }

    /// The values that the counter takes from `first` on, if nothing stops it.
    pub fn from(&self, first: &PwAff) -> Result<Set> {
        let travelled = self.value()?.sub(first)?.scale(&Val::int(self.step.signum())?)?;
        let started = travelled.nonneg_set()?;
        if self.step.abs() == 1 {
            return Ok(started);
        }
        started.intersect(&travelled.mod_val(&Val::int(self.step.abs())?)?.zero_set()?)
    }

    /// `{ [outer, i] -> [outer, i'] }`
    pub fn same_run(&self) -> Result<Map> {
        let all = Map::universe(&self.space.map_from_set()?)?;
        (0..self.depth).try_fold(all, |map, at| map.equate(Dim::In, at, Dim::Out, at))
    }

    /// `{ [outer, i] -> [outer, i'] : i' is i or comes after it }`
    pub fn onward(&self) -> Result<Map> {
        let order = if self.step > 0 { Map::order_le } else { Map::order_ge };
        order(&self.same_run()?, Dim::In, self.depth, Dim::Out, self.depth)
    }

    /// `{ [outer, i] -> [outer, i'] : i' comes after i }`
    pub fn beyond(&self) -> Result<Map> {
        let order = if self.step > 0 { Map::order_lt } else { Map::order_gt };
        order(&self.same_run()?, Dim::In, self.depth, Dim::Out, self.depth)
    }

    /// The `candidates` before the first one that is not in `holds`.
    pub fn reached(&self, candidates: &Set, holds: &Set) -> Result<Set> {
        let failing = candidates.subtract(holds)?;
        let stopped = failing.apply(&self.onward()?)?;
        let never_recovers = stopped.intersect(candidates)?.intersect(holds)?.is_empty()?;
        if never_recovers { candidates.intersect(holds) } else { candidates.subtract(&stopped) }
    }
}
