//! Tells the cost models about windows whose size and step are known only at run time, as in pooling.
//!
//! The model has `in[(y * s + v) * w + x * s + u]` with a dimension for each of the four counters. It would take `x` to
//! jump from row to row, and `u` for a long loop. It is the other way round.

use scopc_frontend::{Layout, Region};

use crate::extent::LONG;
use crate::row::Slope;
use crate::shape::Reference;

/// The expected size and step. Most windows have 2 or 3, and unrolling by 2 serves both.
const SIDE: i64 = 2;

/// Adds the step of each window in `references` to its last subscript, and shortens the `spans` of the loops over it
/// if those are `open`.
pub fn recognise(region: &Region, references: &mut [Reference], spans: &mut [f64], open: &[usize]) {
    for at in 0..references.len() {
        let Some(mut slopes) = references[at].subscripts.iter().cloned().collect::<Option<Vec<_>>>() else {
            continue;
        };
        let offsets = match &region.variable(references[at].variable).layout {
            Layout::Strided { steps, .. } => {
                // The window's position is what moves another array along its rows.
                let is_position = |step: &usize| {
                    let others = references.iter().filter(|other| other.variable != references[at].variable);
                    let mut columns = others.filter_map(|other| other.subscripts.last()?.as_ref());
                    moving(&slopes[*step]).next().is_some() && columns.any(|column| *column == slopes[*step])
                };
                let Some(step) = steps.iter().copied().find(is_position) else { continue };
                let position = std::mem::replace(&mut slopes[step], vec![0; spans.len()]);
                let column = slopes.last_mut().expect("there is a subscript after each stride");
                let offsets = Vec::from_iter(moving(column));
                column.iter_mut().zip(position).for_each(|(factor, moves)| *factor += SIDE * moves);
                references[at].subscripts = slopes.into_iter().map(Some).collect();
                offsets
            }
            // With a constant step it is `in[y + v][x + u]`. A window along one axis may well be long.
            _ => {
                let offset = |slope: &Slope| match Vec::from_iter(moving(slope))[..] {
                    [a, b] => match [a, b].map(|at| moves_a_target(references, at)) {
                        [true, false] => Some(b),
                        [false, true] => Some(a),
                        _ => None,
                    },
                    _ => None,
                };
                Some(Vec::from_iter(slopes.iter().filter_map(offset)))
                    .filter(|all| all.len() > 1)
                    .unwrap_or_default()
            }
        };
        for at in offsets.into_iter().filter(|at| open.contains(at)) {
            spans[at] = if spans[at] >= LONG { SIDE as f64 } else { spans[at] };
        }
    }
}

/// The iterators that `slope` depends on.
fn moving(slope: &Slope) -> impl Iterator<Item = usize> {
    (0..slope.len()).filter(|at| slope[*at] != 0)
}

fn moves_a_target(references: &[Reference], iterator: usize) -> bool {
    let written = references.iter().filter(|reference| reference.writes);
    written.flat_map(|reference| &reference.subscripts).flatten().any(|slope| slope[iterator] != 0)
}
