//! Sums over a window, as in `out[y][x] += w[v][u] * in[y + v][x + u]`.
//!
//! Copies of their operands would repeat each element for every point of the window, so blocks read them in place.

use scopc_frontend::Subscript;
use scopc_isl::Result;

use super::{Formula, Side, has_plain_columns};
use crate::row::{Slope, slope};

/// The fewest points of a constant window. A smaller one is as fast written out.
pub const LEAST_POINTS: f64 = 16.0;

/// How the rows of a block come to use the same vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Window {
    /// A row reads what the one above it has read one step earlier in this loop of the depth, or one step later.
    Sliding { depth: usize, is_downwards: bool },
    /// All rows read the same, as the filters of a convolution do.
    Shared,
}

/// The slopes of the subscripts of each operand of the columns, if those are all plain.
fn slopes(formula: &Formula, column: usize) -> Result<Option<Vec<Vec<Slope>>>> {
    if !has_plain_columns(formula, column)? {
        return Ok(None);
    }
    let mut all = Vec::new();
    for access in formula.side(Side::Columns).filter_map(|(_, operand)| operand.expr.as_access()) {
        let mut own = Vec::new();
        for subscript in &access.subscripts {
            if let Subscript::Affine(function) = subscript {
                own.extend(slope(function)?);
            }
        }
        all.push(own);
    }
    Ok(Some(all))
}

impl Window {
    /// That of a formula which reads its operands in place. `is_open` says whether a loop's length is known only at run time.
    pub(super) fn of(
        formula: &Formula,
        [row, column]: [usize; 2],
        depth: &[(usize, i64)],
        is_open: &dyn Fn(usize) -> bool,
    ) -> Result<Option<Window>> {
        // gcc widens the lanes of a vector far better in a plain loop.
        let is_even =
            formula.side(Side::Columns).all(|(_, operand)| operand.ty.size() as i64 == formula.widest());
        let Some(mut operands) = slopes(formula, column)?.filter(|_| is_even) else { return Ok(None) };
        let moves = |operand: &[Slope], at: usize| operand.iter().any(|slope| slope[at] != 0);
        operands.retain(|operand| depth.iter().any(|one| moves(operand, one.0)));
        if !operands.iter().any(|operand| moves(operand, row)) {
            // Copies serve a constant window well.
            let mut columns = operands.iter().filter_map(|operand| operand.last());
            let has_window = columns.any(|last| depth.iter().any(|(at, _)| last[*at] != 0 && is_open(*at)));
            return Ok(has_window.then_some(Window::Shared));
        }
        let mut ways = (0..depth.len()).flat_map(|depth| [1, -1].map(|sign| (depth, sign)));
        let slides = |(number, sign): &(usize, i64)| {
            let (at, direction) = depth[*number];
            operands.iter().flatten().all(|slope| slope[row] == sign * direction * slope[at])
        };
        Ok(ways.find(slides).map(|(depth, sign)| Window::Sliding { depth, is_downwards: sign > 0 }))
    }
}
