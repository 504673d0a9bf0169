//! Products: statements that update one element for each row and column, over and over, from operands that each
//! lack the row or the column. The operators can be any that vectors have.
//!
//! Within a tile, a back end may first copy the operands of all columns. It then takes a few rows at a time, copies
//! their operands, and keeps blocks of elements in registers. Each element gets its updates in the source's order.

mod formula;
mod tiles;

pub use formula::{Formula, Kind, Operand, Side, Term, mask_type};
use scopc_frontend::{Access, Subscript};
use scopc_isl::{Map, Result};
use scopc_scop::{Scop, StmtId};
pub(crate) use tiles::{COPY, Sizes};

use crate::extent::is_apart;
use crate::machine::{Machine, PORTS};
use crate::promote::operand::conflicts;
use crate::row::slope;
use crate::{Options, Row, Tree};

/// The bytes of the widest vectors, and the fewest updates of a block that pay for a call to code that has them.
const WIDEST: i64 = 64;
const LEAST_CALL: f64 = 16.0;

#[derive(Clone, Debug)]
pub struct Product {
    pub statement: StmtId,
    /// Positions of iterators. The column moves through the element's last subscript.
    pub row: usize,
    pub column: usize,
    /// Those that repeat the rows for the same columns, as a batch does with one matrix of weights.
    pub stack: Vec<usize>,
    /// Those that the element does not depend on, outermost first. Each has 1 if its loop counts up, or else -1.
    pub depth: Vec<(usize, i64)>,
    pub formula: Formula,
    /// The block in registers has this many rows, of this many vectors, of this many elements.
    pub rows: i64,
    pub vectors: i64,
    pub lanes: i64,
    /// Whether those vectors are wider than the machine's, for a back end that looks for such at run time.
    pub is_wide: bool,
    /// `{ Stmt[] -> Stmt[] }`: the pairs that cannot share a tile, since one writes an operand of the other.
    pub(crate) conflicts: Map,
}

/// For each of the statement's iterators, the one subscript of `target` that it moves by single steps, or none if it moves
/// no subscript.
fn positions(target: &Access, dims: usize) -> Result<Option<Vec<Option<usize>>>> {
    let mut found = vec![None; dims];
    for (position, subscript) in target.subscripts.iter().enumerate() {
        let Subscript::Affine(function) = subscript else { return Ok(None) };
        if function.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())? {
            return Ok(None);
        }
        let slope = slope(function)?.unwrap_or_default();
        match Vec::from_iter((0..slope.len()).filter(|at| slope[*at] != 0))[..] {
            [] => {}
            [at] if slope[at] == 1 && found[at].is_none() => found[at] = Some(position),
            _ => return Ok(None),
        }
    }
    Ok(Some(found))
}

/// The rows and vectors of the block that takes the fewest cycles for an instance, and those cycles.
fn block(formula: &Formula, machine: &Machine, lanes: i64, [height, width]: [f64; 2]) -> (i64, i64, f64) {
    let count = |side| formula.side(side).count() as i64;
    let of_rows = count(Side::Rows);
    let of_columns = count(Side::Columns);
    let instructions = formula.instructions();
    let spare = of_rows + count(Side::Fixed) + if instructions > 1.0 { 2 } else { 1 };
    let blocks = (1..=12).flat_map(|rows| (1..=4).map(move |vectors| (rows, vectors)));
    let costs = blocks
        .filter(|(rows, vectors)| {
            rows * vectors == 1 || (rows + of_columns) * vectors + spare <= machine.registers
        })
        .map(|(rows, vectors)| {
            let padding = |span: f64, size: i64| (span / size as f64).ceil() * size as f64 / span;
            let work = (rows * vectors) as f64;
            let loads = (rows * of_rows + 2 * vectors * of_columns) as f64;
            // With fewer than ten instructions, each update waits for the one before.
            let step = ((work * instructions).max(10.0) + 0.15 * loads) / PORTS;
            (
                rows,
                vectors,
                step / work / lanes as f64 * padding(height, rows) * padding(width, vectors * lanes),
            )
        });
    let costs = costs.collect::<Vec<_>>().into_iter();
    if crate::knob("BR", 0.0) > 0.0 {
        return (crate::knob("BR", 0.0) as i64, crate::knob("BV", 0.0) as i64, 0.0);
    }
    costs.min_by(|a, b| a.2.total_cmp(&b.2)).expect("one vector always fits")
}

impl Product {
    /// `spans` has the number of values that each iterator is expected to take, and `loops` the source's.
    pub(crate) fn new(
        scop: &Scop,
        id: StmtId,
        spans: &[f64],
        loops: &[Row],
        options: &Options,
    ) -> Result<Option<Product>> {
        let statement = scop.statement(id);
        let accesses = Vec::from_iter(statement.body.accesses().into_iter().map(|one| one.0));
        let Some(target) = accesses.iter().find(|access| access.kind.writes()) else { return Ok(None) };
        if spans.len() < 3 || statement.is_opaque || loops.len() != spans.len() {
            return Ok(None);
        }
        let Some(positions) = positions(target, spans.len())? else { return Ok(None) };
        let Some(column) =
            positions.iter().position(|one| one.map(|at| at + 1) == Some(target.subscripts.len()))
        else {
            return Ok(None);
        };
        let depth = (0..spans.len()).filter(|at| positions[*at].is_none());
        let depth = Vec::from_iter(depth.map(|at| (at, loops[at].slope(id)[at].signum())));
        let rows = (0..spans.len()).filter(|at| *at != column && positions[*at].is_some());
        let formulas = rows
            .filter_map(|row| Some((row, Formula::new(&scop.region, &statement.body, target, row, column)?)));
        let best = formulas.max_by_key(|(row, _)| spans[*row] as u64);
        let Some((row, formula)) = best.filter(|_| !depth.is_empty() && depth.iter().all(|one| one.1 != 0))
        else {
            return Ok(None);
        };
        let machine = &options.machine;
        let is_wide = options.may_be_wider
            && !scop.region.function.is_inline_definition
            && spans[depth[depth.len() - 1].0] >= LEAST_CALL;
        let lanes = (if is_wide { WIDEST } else { machine.vector_bytes } / formula.widest())
            .min((spans[column] as u64).next_power_of_two() as i64)
            .max(2);
        let (rows, vectors, _) = block(&formula, machine, lanes, [spans[row], spans[column]]);
        let conflicts = conflicts(scop, id, loops, target, row, &formula)?;
        let mut stack = Vec::new();
        let is_in_place = accesses
            .iter()
            .any(|access| access.variable == target.variable && access.is_same_element(target) != Ok(true));
        for at in (0..spans.len())
            .filter(|at| !is_in_place && positions[*at].is_some() && ![row, column].contains(at))
        {
            if !formula.side(Side::Columns).any(|(_, one)| formula::involves(&one.expr, at, 1))
                && is_apart(&statement.domain, at)?
            {
                stack.push(at);
            }
        }
        Ok(Some(Product {
            statement: id,
            row,
            column,
            stack,
            depth,
            formula,
            rows,
            vectors,
            lanes,
            is_wide,
            conflicts,
        }))
    }

    /// The columns of the block in registers.
    pub fn columns(&self) -> i64 {
        self.vectors * self.lanes
    }

    /// The cycles of one instance.
    pub fn cycles(&self) -> f64 {
        1.2 * self.formula.instructions() / PORTS / self.lanes as f64
    }
}

/// The products in `tree` that are not inside a tile of their own.
pub fn products(tree: &Tree) -> Vec<&Product> {
    match tree {
        Tree::Leaf(leaf) => Vec::from_iter(leaf.product.as_deref()),
        Tree::Sequence(parts) => parts.iter().flat_map(products).collect(),
        Tree::Loop(inner) => products(&inner.body),
        Tree::Tile(_) => Vec::new(),
    }
}
