//! Products: statements that update one element for each row and column, over and over, from operands that each
//! lack the row or the column. The operators can be any that vectors have.
//!
//! Within a tile, a back end may first copy the operands of all columns. It then takes a few rows at a time, copies
//! their operands, and keeps blocks of elements in registers. Each element gets its updates in the source's order.

mod block;
mod formula;
mod tiles;
mod window;

use block::block;
pub use formula::{Formula, Kind, Operand, Side, Term, mask_type};
use scopc_frontend::{Access, Expr, Subscript};
use scopc_isl::{Dim, Map, Result, Set};
use scopc_scop::{Scop, StmtId};
pub(crate) use tiles::{COPY, Sizes};
use window::Candidate;
pub use window::{Slide, Window};

use crate::extent::is_apart;
use crate::machine::{Machine, PORTS};
use crate::promote::operand::conflicts;
use crate::row::slope;
use crate::shape::Shape;
use crate::{Options, Row, Tree};

/// The bytes of the widest vectors, and the fewest updates of a block that pay for a call to code that has them.
const WIDEST: i64 = 64;
const LEAST_CALL: f64 = 16.0;

/// The most rows of a block, and of one that slides. That one's code grows with their square.
const TALLEST: i64 = 12;
const TALLEST_SLIDING: i64 = 4;

/// The most values along each side of a product whose operands stay in the first-level cache where they are.
pub(crate) const SMALL: f64 = 32.0;

#[derive(Clone, Debug)]
pub struct Product {
    pub statement: StmtId,
    /// Positions of iterators. The column moves through the element's last subscript.
    pub row: usize,
    pub column: usize,
    /// 1 if that subscript grows with the column, or else -1.
    pub direction: i64,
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
    /// Whether a lane can take two points of the depth, as 16-bit halves.
    pub has_pairs: bool,
    /// Whether an operand reads the array that it updates.
    pub is_in_place: bool,
    /// Whether it is so small, and its columns so plain, that blocks can read the operands where they are.
    pub is_direct: bool,
    /// With one, all blocks do.
    pub window: Option<Window>,
    /// `{ Stmt[] -> Stmt[] }`: the pairs that cannot share a tile, since one writes an operand of the other.
    pub(crate) conflicts: Map,
}

/// A subscript, and the sign of its steps.
type Moved = Option<(usize, i64)>;

/// For each of the statement's iterators, the one subscript of `target` that it moves by single steps, or none if it moves
/// no subscript.
fn positions(target: &Access, dims: usize) -> Result<Option<Vec<Moved>>> {
    let mut found = vec![None; dims];
    for (position, subscript) in target.subscripts.iter().enumerate() {
        let Subscript::Affine(function) = subscript else { return Ok(None) };
        if function.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())? {
            return Ok(None);
        }
        let slope = slope(function)?.unwrap_or_default();
        match Vec::from_iter((0..slope.len()).filter(|at| slope[*at] != 0))[..] {
            [] => {}
            [at] if slope[at].abs() == 1 && found[at].is_none() => found[at] = Some((position, slope[at])),
            _ => return Ok(None),
        }
    }
    Ok(Some(found))
}

/// Whether `expr` is an element that `column` moves along its row.
fn is_plain(expr: &Expr, column: usize) -> Result<bool> {
    let Some(access) = expr.as_access() else { return Ok(false) };
    for (at, subscript) in access.subscripts.iter().rev().enumerate() {
        let Subscript::Affine(function) = subscript else { return Ok(false) };
        if function.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())?
            || slope(function)?.is_none_or(|slope| slope[column] != i64::from(at == 0))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether each operand that depends on the column is one.
fn has_plain_columns(formula: &Formula, column: usize) -> bool {
    let mut moved =
        formula.operands.iter().filter(|operand| matches!(operand.side, Side::Columns | Side::Elements));
    moved.all(|operand| is_plain(&operand.expr, column) == Ok(true))
}

/// Whether iterator `at` takes the same values whatever the others and the parameters are.
fn has_constant_range(domain: &Set, at: usize) -> Result<bool> {
    let others = domain.eliminate(Dim::Set, at, 1)?;
    let values = domain.project_out_all_params()?;
    let values =
        values.eliminate(Dim::Set, 0, at)?.eliminate(Dim::Set, at + 1, domain.dim(Dim::Set)? - at - 1)?;
    values.remove_divs()?.simple_hull()?.intersect(&others)?.is_subset(domain)
}

impl Product {
    /// `loops` are the source's.
    pub(crate) fn new(
        scop: &Scop,
        id: StmtId,
        shape: &Shape,
        loops: &[Row],
        options: &Options,
    ) -> Result<Option<Product>> {
        let (statement, spans) = (scop.statement(id), &shape.spans);
        let accesses = Vec::from_iter(statement.body.accesses().into_iter().map(|one| one.0));
        let Some(target) = accesses.iter().find(|access| access.kind.writes()) else { return Ok(None) };
        if spans.len() < 3 || statement.is_opaque || loops.len() != spans.len() {
            return Ok(None);
        }
        let Some(positions) = positions(target, spans.len())? else { return Ok(None) };
        let Some(column) =
            positions.iter().position(|one| one.map(|(at, _)| at + 1) == Some(target.subscripts.len()))
        else {
            return Ok(None);
        };
        let depth = (0..spans.len()).filter(|at| positions[*at].is_none());
        let depth = Vec::from_iter(depth.map(|at| (at, loops[at].slope(id)[at].signum())));
        if depth.is_empty() || depth.iter().any(|one| one.1 == 0) {
            return Ok(None);
        }
        let rows = (0..spans.len()).filter(|at| *at != column && positions[*at].is_some());
        let across = Vec::from_iter(depth.iter().map(|one| one.0));
        let machine = &options.machine;
        let direction = positions[column].map_or(1, |(_, sign)| sign);
        let is_in_place = accesses
            .iter()
            .any(|access| access.variable == target.variable && access.is_same_element(target) != Ok(true));
        let packed = rows
            .clone()
            .filter_map(|row| {
                Some((
                    row,
                    Formula::new(&scop.region, &statement.body, target, [row, column], &across, None)?,
                ))
            })
            .max_by_key(|(row, formula)| (formula.side(Side::Elements).next().is_none(), spans[*row] as u64));

        let is_open = |at| has_constant_range(&statement.domain, at) == Ok(false);
        let is_large = || {
            across.iter().map(|at| spans[*at]).product::<f64>() >= window::LEAST_POINTS
                || across.iter().any(|at| is_open(*at))
        };
        let may_slide = shape.is_box && !is_in_place && direction == 1 && is_large();
        let windows = rows.filter(|_| may_slide).filter_map(|row| {
            let candidate =
                Candidate { scop, statement, target, row, column, depth: &depth, is_open: &is_open };
            let (formula, window) = candidate.window()?;
            let is_wide = spans[column] * formula.widest() as f64 >= machine.vector_bytes as f64;
            (is_wide && (packed.is_none() || window.down.is_none())).then_some((row, formula, window))
        });
        let best = windows.max_by_key(|(row, _, window)| (window.down.is_none(), spans[*row] as u64));
        let best = best.map(|(row, formula, window)| (row, formula, Some(window)));
        let Some((row, formula, window)) = best.or(packed.map(|(row, formula)| (row, formula, None))) else {
            return Ok(None);
        };
        let conflicts = conflicts(scop, id, loops, target, row, &formula)?;
        let may_copy = window.is_none();
        let has_pairs = may_copy
            && machine.adds_pairs
            && formula.has_short_factors()
            && spans[column] >= 4.0
            && !is_in_place;
        let mut is_direct =
            may_copy && !is_in_place && direction == 1 && !has_pairs && has_plain_columns(&formula, column);
        for at in across.iter().copied().chain([row, column]) {
            is_direct = is_direct && spans[at] <= SMALL && has_constant_range(&statement.domain, at)?;
        }
        let is_wide = options.may_be_wider
            && may_copy
            && !has_pairs
            && formula.side(Side::Elements).next().is_none()
            && !scop.region.function.is_inline_definition
            && spans[depth[depth.len() - 1].0] >= LEAST_CALL;
        let lanes = (if is_wide { WIDEST } else { machine.vector_bytes } / formula.widest())
            .min((spans[column] as u64).next_power_of_two() as i64)
            .max(2);
        let sides = [spans[row], spans[column]];
        let is_direct = is_direct && !is_wide && spans[column] >= 2.0;
        // In place, no vector may reach beyond a row.
        let lanes = if is_direct && lanes as f64 > spans[column] { lanes / 2 } else { lanes };
        let tallest = match window.as_ref().and_then(|window| window.down) {
            Some(down) if is_open(across[down.depth]) => TALLEST_SLIDING,
            Some(down) => TALLEST_SLIDING.min(spans[across[down.depth]] as i64 + 1),
            None => TALLEST,
        };
        let (rows, vectors) = block(&formula, machine, lanes, sides, is_direct, tallest);
        let mut stack = Vec::new();
        for at in (0..spans.len())
            .filter(|at| may_copy && !is_in_place && positions[*at].is_some() && ![row, column].contains(at))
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
            direction,
            stack,
            depth,
            formula,
            rows,
            vectors,
            lanes,
            is_wide,
            has_pairs,
            is_direct,
            is_in_place,
            window,
            conflicts,
        }))
    }

    /// With the block that suits a tile with these `spans`.
    fn within(&self, machine: &Machine, spans: &[f64]) -> Product {
        let sides = [spans[self.row], spans[self.column]];
        let tallest = if self.window.is_some() { self.rows } else { TALLEST };
        let (rows, vectors) = block(&self.formula, machine, self.lanes, sides, self.is_direct, tallest);
        self.with_block([rows, vectors, self.lanes])
    }

    pub fn with_block(&self, [rows, vectors, lanes]: [i64; 3]) -> Product {
        Product { rows, vectors, lanes, ..self.clone() }
    }

    /// How its window slides from row to row, if it does.
    pub fn slide(&self) -> Option<Slide> {
        self.window.as_ref()?.down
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
