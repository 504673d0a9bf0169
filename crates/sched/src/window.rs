//! Tells the cost models about windows whose size and step are known only at run time, as in pooling.
//!
//! The model has `in[(y * s + v) * w + x * s + u]` with a dimension for each of the four counters. It would take `x` to
//! jump from row to row, and `u` for a long loop. It is the other way round.

use scopc_frontend::{Layout, Region};

use crate::shape::Reference;

/// The expected size and step. Most windows have 2 or 3, and unrolling by 2 serves both.
const SIDE: i64 = 2;

/// The span from which an iterator is taken to have no known bound.
const OPEN: f64 = 64.0;

/// Adds the step of each window in `references` to its last subscript, and shortens the `spans` of the loops over it.
pub fn recognise(region: &Region, references: &mut [Reference], spans: &mut [f64]) {
    for at in 0..references.len() {
        let Layout::Strided { steps, .. } = &region.variable(references[at].variable).layout else {
            continue;
        };
        let Some(mut slopes) = references[at].subscripts.iter().cloned().collect::<Option<Vec<_>>>() else {
            continue;
        };
        // The window's position is what moves another array along its rows.
        let is_position = |step: &usize| {
            let others = references.iter().filter(|other| other.variable != references[at].variable);
            let mut columns = others.filter_map(|other| other.subscripts.last()?.as_ref());
            slopes[*step].iter().any(|factor| *factor != 0) && columns.any(|column| *column == slopes[*step])
        };
        let Some(step) = steps.iter().copied().find(is_position) else { continue };
        let position = std::mem::replace(&mut slopes[step], vec![0; spans.len()]);
        let column = slopes.last_mut().expect("there is a subscript after each stride");
        for ((factor, span), moves) in column.iter_mut().zip(&mut *spans).zip(position) {
            if *factor != 0 && *span >= OPEN {
                *span = SIDE as f64;
            }
            *factor += SIDE * moves;
        }
        references[at].subscripts = slopes.into_iter().map(Some).collect();
    }
}
