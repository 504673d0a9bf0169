//! Chooses the block of a product that stays in registers.

use super::{Formula, Side};
use crate::machine::{Machine, PORTS};

/// The factor on the time of a small product if some of its blocks go through a copy.
const EDGES: f64 = 1.3;

/// The rows and vectors of the block that takes the fewest cycles for an instance. If it `is_direct`,
/// the block lies within the sides, or only its last vector moves back.
pub fn block(
    formula: &Formula,
    machine: &Machine,
    lanes: i64,
    [height, width]: [f64; 2],
    is_direct: bool,
    tallest: i64,
) -> (i64, i64) {
    let count = |side| formula.side(side).count() as i64;
    let of_rows = count(Side::Rows);
    let of_columns = count(Side::Columns);
    let instructions = formula.instructions();
    let spare = of_rows + count(Side::Fixed) + if instructions > 1.0 { 2 } else { 1 };
    let blocks = (1..=tallest).flat_map(|rows| (1..=4).map(move |vectors| (rows, vectors)));
    let costs = blocks
        .filter(|(rows, vectors)| {
            rows * vectors == 1 || (rows + of_columns) * vectors + spare <= machine.registers
        })
        .filter(|(rows, vectors)| {
            !is_direct || *rows <= height as i64 && (vectors - 1) * lanes < width as i64
        })
        .map(|(rows, vectors)| {
            let padding = |span: f64, size: i64| (span / size as f64).ceil() * size as f64 / span;
            let work = (rows * vectors) as f64;
            let loads = (rows * of_rows + 2 * vectors * (of_columns + rows * count(Side::Elements))) as f64;
            // With fewer than ten instructions, each update waits for the one before.
            let step = ((work * instructions).max(10.0) + 0.15 * loads) / PORTS;
            let size = (vectors * lanes).min(width as i64).max(1);
            let has_edges = is_direct && (height as i64 % rows != 0 || width as i64 % size != 0);
            let step = if has_edges { EDGES * step } else { step };
            (
                rows,
                vectors,
                step / work / lanes as f64 * padding(height, rows) * padding(width, vectors * lanes),
            )
        });
    let (rows, vectors, _) = costs.min_by(|a, b| a.2.total_cmp(&b.2)).expect("one vector always fits");
    (rows, vectors)
}
