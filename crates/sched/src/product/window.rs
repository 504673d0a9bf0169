//! Sums over a window, as in `out[y][x] += w[v][u] * in[y + v][x + u]`.
//!
//! Panels would repeat each element for every point of the window, so blocks read such operands in place. One that is more than a
//! plain element, as where it is clamped or converted, is first computed once for each position.

use scopc_frontend::{Access, BinaryOp, Expr, ExprKind, Subscript};
use scopc_isl::{Dim, MultiPwAff, PwAff, Result};
use scopc_scop::{Scop, Statement};

use super::formula::{involves, update};
use super::{Formula, Kind, Side, is_plain};

/// The fewest points of a constant window. A smaller one is as fast written out.
pub const LEAST_POINTS: f64 = 16.0;

/// Along a row or a column, the operands depend on a loop of the depth only through a sum or a difference.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// That loop's position in the depth.
    pub depth: usize,
    /// Whether it is a sum.
    pub is_forward: bool,
}

#[derive(Clone, Debug)]
pub struct Window {
    /// Without one, all rows read the same, as the filters of a convolution do.
    pub down: Option<Slide>,
    pub across: Option<Slide>,
    /// The operands that have to be computed first.
    pub copied: Vec<usize>,
}

impl Window {
    /// Whether it slides along the loop at this position of the depth.
    pub fn slides_along(&self, depth: usize) -> bool {
        [self.down, self.across].iter().flatten().any(|slide| slide.depth == depth)
    }
}

/// A statement whose instances fill a box, with the parts of a [`super::Product`].
pub(super) struct Candidate<'a> {
    pub scop: &'a Scop,
    pub statement: &'a Statement,
    pub target: &'a Access,
    pub row: usize,
    pub column: usize,
    pub depth: &'a [(usize, i64)],
    /// Whether the length of an iterator's loop is known only at run time.
    pub is_open: &'a dyn Fn(usize) -> bool,
}

/// The sum of iterators that `expr` is, apart from terms that have none. Failing that, it adds to `found` the functions through
/// which `expr` depends on iterators.
fn sum(expr: &Expr, found: &mut Vec<PwAff>) -> Result<Option<PwAff>> {
    let size = |expr: &Expr| expr.ty.scalar().filter(|ty| ty.is_integer()).map(|ty| ty.size());
    match &expr.kind {
        ExprKind::Affine(_, function) => return Ok(Some(function.clone())),
        ExprKind::Convert(a) if matches!(a.kind, ExprKind::Affine(..)) && size(expr) >= size(a) => {
            return sum(a, found);
        }
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if size(expr).is_some() => {
            let (a, b) = (sum(a, found)?, sum(b, found)?);
            let b = if *op == BinaryOp::Sub { b.map(|b| b.neg()).transpose()? } else { b };
            return match (a, b) {
                (Some(a), Some(b)) => a.add(&b).map(Some),
                (a, b) => Ok(a.or(b)),
            };
        }
        ExprKind::Access(access) => {
            found.extend(access.subscripts.iter().filter_map(|subscript| match subscript {
                Subscript::Affine(function) => Some(function.clone()),
                Subscript::Dynamic(_) => None,
            }))
        }
        _ => {}
    }
    for operand in expr.operands() {
        let own = sum(operand, found)?;
        found.extend(own);
    }
    Ok(None)
}

/// The functions of the iterators whose values decide that of `expr`.
fn functions(expr: &Expr) -> Result<Vec<PwAff>> {
    let mut found = Vec::new();
    let own = sum(expr, &mut found)?;
    Ok(found.into_iter().chain(own).collect())
}

impl Candidate<'_> {
    /// Whether `function` keeps its value from one instance to that so many `steps` further along some iterators.
    fn keeps(&self, function: &PwAff, steps: &[(usize, i64)]) -> Result<bool> {
        let domain = &self.statement.domain;
        let space = domain.space()?;
        let moved = (0..domain.dim(Dim::Set)?).map(|at| {
            let step = steps.iter().find(|one| one.0 == at).map_or(0, |one| one.1);
            PwAff::variable(&space, at)?.add(&PwAff::constant(&space, step)?)
        });
        let shift = MultiPwAff::from_parts(&space, &space, &moved.collect::<Result<Vec<_>>>()?)?;
        let own = function.intersect_domain(domain)?;
        own.ne_set(&own.pullback_piecewise(&shift)?)?.intersect_params(&self.scop.context)?.is_empty()
    }

    /// Whether `expr` stays the same where a step along `axis` is taken back along `slide`, or else by itself.
    fn stays(&self, expr: &Expr, axis: usize, slide: Option<Slide>) -> bool {
        let back = slide.map(|Slide { depth, is_forward }| {
            let (at, direction) = self.depth[depth];
            (at, if is_forward { -direction } else { direction })
        });
        let steps = Vec::from_iter(back.into_iter().chain([(axis, 1)]));
        functions(expr).is_ok_and(|all| all.iter().all(|function| self.keeps(function, &steps) == Ok(true)))
    }

    /// The first way in which all of `loads` slide along `axis`.
    fn slide(&self, loads: &[&Expr], axis: usize) -> Option<Slide> {
        let mut ways = (0..self.depth.len())
            .flat_map(|depth| [true, false].map(|is_forward| Slide { depth, is_forward }));
        ways.find(|way| {
            loads
                .iter()
                .all(|load| involves(load, self.depth[way.depth].0, 1) && self.stays(load, axis, Some(*way)))
        })
    }

    pub fn window(&self) -> Option<(Formula, Window)> {
        let Candidate { row, column, .. } = *self;
        let depth = Vec::from_iter(self.depth.iter().map(|one| one.0));
        let is_deep = |expr: &Expr| depth.iter().any(|at| involves(expr, *at, 1));
        let mut loads = Vec::new();
        let (_, value) = update(&self.scop.region, &self.statement.body, self.target)?;
        value.walk(&mut |expr| {
            loads
                .extend(expr.as_access().filter(|_| involves(expr, column, 1) && is_deep(expr)).map(|_| expr))
        });
        let is_shared = !loads.iter().any(|load| involves(load, row, 1));
        let down = if is_shared { None } else { Some(self.slide(&loads, row)?) };
        // Panels serve the filters of a constant window well.
        let has_open_window = |load: &&Expr| {
            let last = functions(load).ok().and_then(|mut all| all.pop());
            depth.iter().any(|at| {
                last.as_ref().is_some_and(|last| self.keeps(last, &[(*at, 1)]) == Ok(false))
                    && (self.is_open)(*at)
            })
        };
        if is_shared && !loads.iter().any(has_open_window) {
            return None;
        }

        let is_plain = |expr: &Expr| is_plain(expr, column) == Ok(true);
        let split = |is_whole: &dyn Fn(&Expr) -> bool| {
            let formula = Formula::new(
                &self.scop.region,
                &self.statement.body,
                self.target,
                [row, column],
                &depth,
                Some(is_whole),
            )?;
            // gcc widens and narrows the lanes of a vector far better in a plain loop.
            let mut is_even = true;
            formula.value.walk(&mut |term| {
                is_even &= !matches!(&term.kind, Kind::Convert(from) if from.ty.size() != term.ty.size())
            });
            is_even.then_some(formula)
        };
        if let Some(formula) = split(&is_plain) {
            return Some((formula, Window { down, across: None, copied: Vec::new() }));
        }
        if is_shared {
            return None;
        }
        let across = self.slide(&loads, column);
        let slides = |expr: &Expr| {
            self.stays(expr, row, down) && (across.is_none() || self.stays(expr, column, across))
        };
        let formula = split(&|expr| is_plain(expr) || slides(expr))?;
        let copied = formula
            .side(Side::Columns)
            .filter(|(_, operand)| !is_plain(&operand.expr))
            .map(|one| one.0)
            .collect();
        let is_apart = down.zip(across).is_none_or(|(down, across)| down.depth != across.depth);
        let window = Window { down, across, copied };
        let is_known = |at: usize| window.slides_along(at) || !(self.is_open)(depth[at]);
        (is_apart && (0..depth.len()).all(is_known)).then_some((formula, window))
    }
}
