//! What the cost models know about one statement.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use scopc_frontend::{
    Access, BinaryOp, Body, Expr, ExprKind, Layout, Lowering, Subscript, VarId, is_library_function, lowering,
};
use scopc_isl::{Dim, Map, PwAff, Result, Set, Val};
use scopc_scop::{Scop, Statement, StmtId};

use crate::extent::{LONG, extent, open_iterators};
use crate::parallelotope::{Parallelotope, unit};
use crate::row::{Slope, slope};
use crate::{branches, window};

/// The span of a dimension that nothing bounds.
const UNKNOWN_SPAN: f64 = 1024.0;

/// The same for the only loop of a sweep, which has as many points as a plane would.
const UNKNOWN_LINE: f64 = UNKNOWN_SPAN * UNKNOWN_SPAN;

/// The iterations that a loop inside a statement is expected to have.
const INNER_TRIPS: f64 = 32.0;

/// The cycles of a call that no instruction stands for.
const CALL: f64 = 40.0;

/// The floating-point additions in an iteration that outweigh storing and reloading what it gathers: two divisions and
/// a few more operations.
const GATHER_WORK: f64 = 24.0;

/// The expected lengths of arrays.
pub type Lengths = BTreeMap<VarId, Vec<f64>>;

/// The accesses of a statement to one element.
#[derive(Clone, Debug)]
pub struct Reference {
    pub variable: VarId,
    pub bytes: f64,
    /// Absent for a subscript with no one slope.
    pub subscripts: Vec<Option<Slope>>,
    /// The lengths of the array.
    lengths: Vec<f64>,
    pub reads: bool,
    pub writes: bool,
    /// Whether it is a temporary, whose subscripts can be stored in any order.
    pub has_free_layout: bool,
    /// Whether its last subscript has several cases or a division, which vectors cannot follow.
    pub jumps: bool,
    /// The iterator that moves it from row to row, if vectors along that can have a transposed copy.
    pub crosswise: Option<usize>,
}

impl Reference {
    /// Whether iterator `at` moves it along its row, if at all.
    pub fn runs_along(&self, at: usize) -> bool {
        self.subscripts.iter().rev().skip(1).all(|slope| slope.as_ref().is_some_and(|slope| slope[at] == 0))
    }

    /// Whether the instances in `parallelotope` touch its elements twice or more.
    pub fn is_reused(&self, parallelotope: &Parallelotope) -> bool {
        2.0 * self.footprint(parallelotope) < parallelotope.volume() * self.bytes
    }

    /// The bytes touched by the instances in `parallelotope`.
    pub fn footprint(&self, parallelotope: &Parallelotope) -> f64 {
        let spans = self.subscripts.iter().zip(&self.lengths).map(|(subscript, length)| match subscript {
            Some(slope) => parallelotope.span(slope).min(*length),
            None => length.min(UNKNOWN_SPAN),
        });
        spans.product::<f64>().min(parallelotope.volume()) * self.bytes
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    /// The number of values that each iterator is expected to take.
    pub spans: Vec<f64>,
    /// Whether no iterator's bounds depend on another.
    pub is_box: bool,
    /// The iterators whose value follows from the parameters and those before them.
    pub tied: Vec<usize>,
    /// The slopes of those that have only one value, and so need no loop.
    pub still: Vec<Slope>,
    pub references: Vec<Reference>,
    /// The arithmetic of one instance, counted in additions.
    pub operations: f64,
    /// The cycles that its own loops and its calls add. Vectors save none of those.
    pub toil: f64,
    /// Its [`open_iterators`].
    pub open: Vec<usize>,
    /// The cycles from reading a variable that the statement writes to writing it.
    pub latency: f64,
    /// Whether the arithmetic has vector instructions.
    pub has_vectors: bool,
    /// Whether it calls the maths library, which keeps a C compiler from making vectors of the source.
    pub has_calls: bool,
    /// The most iterations of the innermost loop, if its ends move and that is bounded, as in a band matrix.
    width: Option<f64>,
    pub distances: Distances,
    /// Whether no instance depends on another, and the innermost loop moves along the rows of its arrays.
    pub is_elementwise: bool,
}

impl Shape {
    /// `lengths` has those of the arrays so far.
    pub fn new(scop: &Scop, id: StmtId, reassociates: bool, lengths: &mut Lengths) -> Result<Shape> {
        let statement = scop.statement(id);
        let accesses: Vec<_> = statement.body.accesses().into_iter().map(|(access, _)| access).collect();
        let mut references = references(scop, &accesses, lengths)?;
        let mut spans = spans(&statement.domain, &scop.typical, UNKNOWN_SPAN)?;
        let open = open_iterators(scop, id)?;
        window::recognise(&scop.region, &mut references, &mut spans, &open);
        if spans.len() == 2 && open.contains(&1) && spans[1] >= LONG && is_line(&references) {
            spans[1] = UNKNOWN_LINE;
            references
                .iter_mut()
                .for_each(|one| one.lengths.iter_mut().for_each(|length| *length = length.max(UNKNOWN_LINE)));
        }
        let written: Vec<_> = references
            .iter()
            .filter(|reference| reference.writes)
            .map(|reference| reference.variable)
            .collect();
        let mut operations = 0.0;
        let mut latency = 0.0_f64;
        let has_vectors = !statement.is_opaque
            && !statement.body.has_loop()
            && !scop.is_histogram(id)
            && branches::has_vectors(scop, &statement.body, reassociates);
        let mut has_calls = false;
        statement.body.walk(&mut |expr| {
            operations += cost(expr).0;
            latency = latency.max(chain(expr, &written).unwrap_or(0.0));
            if let ExprKind::Call(name, _) = &expr.kind
                && lowering(name) != Lowering::Sign
            {
                has_calls |=
                    is_library_function(name) && expr.operands().into_iter().any(|expr| !is_literal(expr));
            }
        });
        let own =
            scop.dependences.all()?.extract_map(&statement.domain.space()?.map_from_set()?)?.deltas()?;
        let is_box = is_box(&statement.domain)?;
        if is_box && accesses.iter().all(|access| access.certain) {
            mark_crosswise(scop, &mut references);
        }
        let free = statement.domain.free_dims()?;
        let tied = Vec::from_iter((0..free.len()).filter(|at| !free[*at]));
        let mut still = Vec::new();
        for at in &tied {
            still.extend((extent(&statement.domain, *at)? == Some(1)).then(|| unit(free.len(), *at)));
        }
        let crosses_rows = |reference: &Reference| {
            let mut outer = reference.subscripts.iter().rev().skip(1).flatten();
            !reference.has_free_layout && outer.any(|slope| slope.last().is_some_and(|step| *step != 0))
        };
        Ok(Shape {
            is_elementwise: own.is_empty()? && !references.iter().any(crosses_rows),
            spans,
            open,
            toil: toil(&statement.body),
            is_box,
            width: if is_box || free.last() != Some(&true) { None } else { width(&statement.domain)? },
            tied,
            still,
            distances: Distances(own.project_out_all_params()?.coalesce()?),
            references,
            operations,
            latency,
            has_vectors,
            has_calls,
        })
    }

    /// A rough count of the cycles that the instances in `parallelotope` take when they run well.
    pub fn work(&self, parallelotope: &Parallelotope) -> f64 {
        self.instances(parallelotope) * ((self.operations + self.references.len() as f64) / 8.0 + self.toil)
    }

    pub fn instances(&self, parallelotope: &Parallelotope) -> f64 {
        let tied = self.tied.iter().map(|at| parallelotope.span(&unit(self.spans.len(), *at)));
        let last = || parallelotope.span(&unit(self.spans.len(), self.spans.len() - 1));
        let filled = self.width.map_or(1.0, |width| (2.0 * width / last()).min(1.0));
        parallelotope.volume() / tied.product::<f64>() * filled * if self.is_box { 1.0 } else { 0.5 }
    }

    /// The number of loops that its instances need.
    pub fn depth(&self) -> usize {
        self.spans.len() - self.tied.len()
    }

    pub fn element_bytes(&self) -> f64 {
        self.references
            .iter()
            .filter(|reference| !reference.subscripts.is_empty())
            .map(|reference| reference.bytes)
            .fold(1.0, f64::max)
    }
}

/// Whether these are the `references` of a sweep along one line, inside one loop over time, that is not in place.
fn is_line(references: &[Reference]) -> bool {
    let is_along = |one: &Reference| matches!(&one.subscripts[..], [Some(slope)] if slope[..] == [0, 1]);
    let is_fixed = |one: &Reference| {
        one.subscripts.iter().all(|slope| slope.as_ref().is_some_and(|slope| slope[..] == [0, 0]))
    };
    let is_alone =
        |one: &Reference| references.iter().filter(|other| other.variable == one.variable).count() == 1;
    references.iter().any(is_along)
        && references.iter().filter(|one| !one.has_free_layout).all(|one| {
            if one.writes { is_along(one) && is_alone(one) } else { is_along(one) || is_fixed(one) }
        })
}

/// Sets [`Reference::crosswise`] for those whose rows and columns are the last two loops, if the statement fills a matrix
/// in those. Sums along rows are as fast in plain loops.
fn mark_crosswise(scop: &Scop, references: &mut [Reference]) {
    let rows = |reference: &Reference| {
        let [.., Some(row), Some(column)] = &reference.subscripts[..] else { return None };
        let last = row.len().checked_sub(2)?;
        match (&row[last..], &column[last..]) {
            ([1, 0], [0, 1 | -1]) => Some(last),
            ([0, 1], [1 | -1, 0]) => Some(last + 1),
            _ => None,
        }
    };
    if references.iter().all(|reference| !reference.writes || rows(reference).is_some()) {
        for reference in references {
            let is_table = scop.region.variable(reference.variable).layout == Layout::Table;
            reference.crosswise =
                rows(reference).filter(|_| !is_table && [4.0, 8.0].contains(&reference.bytes));
        }
    }
}

/// A rough count of the cycles of one instance on one thread.
pub fn work(statement: &Statement) -> f64 {
    plain_work(&statement.body) + toil(&statement.body)
}

/// Whether `body` loads a floating-point number through a subscript that it has loaded.
pub fn has_gather(body: &Body) -> bool {
    let mut found = false;
    body.walk(&mut |expr| {
        let Some(access) = expr.as_access().filter(|access| !access.kind.writes()) else { return };
        let is_floating = expr.ty.scalar().is_some_and(|ty| !ty.is_integer());
        for subscript in access.subscripts.iter().filter(|_| is_floating) {
            if let Subscript::Dynamic(index) = subscript {
                index.walk(&mut |part| {
                    found |= part.as_access().is_some_and(|access| !access.subscripts.is_empty())
                });
            }
        }
    });
    found
}

/// Whether vectors for the arithmetic of `statements` pay for a loop of its own for their gathers.
pub fn gains_by_gathering(statements: &[&Statement]) -> bool {
    let mut operations = 0.0;
    for statement in statements {
        statement.body.walk(&mut |expr| {
            if expr.ty.scalar().is_some_and(|ty| !ty.is_integer()) {
                operations += cost(expr).0;
            }
        });
    }
    operations >= GATHER_WORK && statements.iter().any(|statement| has_gather(&statement.body))
}

fn is_literal(expr: &Expr) -> bool {
    !matches!(expr.kind, ExprKind::Access(_) | ExprKind::Variable(_) | ExprKind::Affine(..))
        && expr.operands().into_iter().all(is_literal)
}

/// Whether `expr` has one value in the whole region, so that it is computed outside the innermost loop.
pub fn is_fixed(scop: &Scop, expr: &Expr) -> bool {
    let is_own = match &expr.kind {
        ExprKind::Access(one) => one.subscripts.is_empty() && !scop.is_written(one.variable),
        ExprKind::Affine(_, value) => {
            value.dim(Dim::In).and_then(|dims| value.involves_dims(Dim::In, 0, dims)) == Ok(false)
        }
        ExprKind::Call(name, _) => is_library_function(name),
        ExprKind::Variable(_) | ExprKind::Member(..) | ExprKind::Index(..) => false,
        _ => true,
    };
    is_own && expr.operands().into_iter().all(|operand| is_fixed(scop, operand))
}

fn plain_work(body: &Body) -> f64 {
    let mut all = 0.0;
    body.walk(&mut |expr| all += cost(expr).0 + f64::from(expr.as_access().is_some()));
    all / 4.0
}

fn toil(body: &Body) -> f64 {
    let (own, below) = body.parts();
    let mut all: f64 = below.into_iter().map(toil).sum();
    for expr in own {
        expr.walk(&mut |part| {
            all += if matches!(&part.kind, ExprKind::Call(name, _) if matches!(lowering(name), Lowering::Call | Lowering::Series)) {
                CALL
            } else {
                0.0
            }
        });
    }
    if let Body::Loop { .. } = body { INNER_TRIPS * (all + plain_work(body)) } else { all }
}

fn spans(set: &Set, typical: &Set, unknown: f64) -> Result<Vec<f64>> {
    let values = set.intersect_params(&typical.context_of(set)?)?.project_out_all_params()?;
    let span = |at| {
        Ok(match (values.dim_min_val(at)?.to_i64()?, values.dim_max_val(at)?.to_i64()?) {
            (Some(low), Some(high)) => high as f64 - low as f64 + 1.0,
            _ => unknown,
        })
    };
    (0..set.dim(Dim::Set)?).map(span).collect()
}

fn width(domain: &Set) -> Result<Option<f64>> {
    let last = domain.dim(Dim::Set)? - 1;
    let pairs = Map::from_domain_and_range(domain, domain)?;
    let pairs = (0..last).try_fold(pairs, |pairs, at| pairs.equate(Dim::In, at, Dim::Out, at))?;
    Ok(pairs.deltas()?.project_out_all_params()?.dim_max_val(last)?.to_i64()?.map(|most| most as f64 + 1.0))
}

fn is_box(domain: &Set) -> Result<bool> {
    let dims = domain.dim(Dim::Set)?;
    let mut hull = Set::universe(&domain.space()?)?;
    for at in 0..dims {
        hull = hull.intersect(&domain.eliminate(Dim::Set, 0, at)?.eliminate(
            Dim::Set,
            at + 1,
            dims - at - 1,
        )?)?;
    }
    Ok(dims == 0 || hull.is_subset(domain)?)
}

/// The constant terms of the subscripts. They tell most references of a stencil apart, without comparing each pair.
fn offsets(access: &Access) -> Result<Vec<Option<i64>>> {
    let offset = |subscript: &Subscript| match subscript {
        Subscript::Affine(function) => {
            function.only_piece()?.map_or(Ok(None), |function| function.constant()?.to_i64())
        }
        Subscript::Dynamic(_) => Ok(None),
    };
    access.subscripts.iter().map(offset).collect()
}

fn references(scop: &Scop, accesses: &[&Access], lengths: &mut Lengths) -> Result<Vec<Reference>> {
    let (mut found, mut alike) = (Vec::<(&Access, Reference)>::new(), HashMap::<_, Vec<usize>>::new());
    'accesses: for access in accesses {
        let reads = access.kind.reads();
        let writes = access.kind.writes();
        let candidates = alike.entry((access.variable, offsets(access)?)).or_default();
        for at in candidates.iter() {
            let (other, reference) = &mut found[*at];
            if access.is_same_element(other)? {
                (reference.reads, reference.writes) = (reference.reads || reads, reference.writes || writes);
                continue 'accesses;
            }
        }
        let variable = scop.region.variable(access.variable);
        let subscripts = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(function) => slope(function),
            Subscript::Dynamic(_) => Ok(None),
        });
        let reference = Reference {
            variable: access.variable,
            bytes: variable.element.natural_size().unwrap_or(8) as f64,
            subscripts: subscripts.collect::<Result<_>>()?,
            lengths: match lengths.entry(access.variable) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    new.insert(spans(&variable.extent, &scop.typical, f64::INFINITY)?).clone()
                }
            },
            reads,
            writes,
            has_free_layout: variable.has_free_layout,
            jumps: match access.subscripts.last() {
                Some(Subscript::Affine(last)) => {
                    last.only_piece()?.map_or(Ok(true), |piece| piece.involves_locals())?
                }
                _ => false,
            },
            crosswise: None,
        };
        candidates.push(found.len());
        found.push((access, reference));
    }
    Ok(found.into_iter().map(|(_, reference)| reference).collect())
}

/// The throughput cost of the operator at the top of `expr`, in additions, and its latency in cycles.
fn cost(expr: &Expr) -> (f64, f64) {
    let is_integer = expr.ty.scalar().is_some_and(|scalar| scalar.is_integer());
    match &expr.kind {
        ExprKind::Binary(op, ..) | ExprKind::Assign(Some(op), ..) => match op {
            BinaryOp::Div | BinaryOp::Rem => (9.0, 14.0),
            _ => (1.0, if is_integer { 1.0 } else { 4.0 }),
        },
        ExprKind::Unary(..) | ExprKind::Conditional(..) => (1.0, 1.0),
        ExprKind::Call(..) => (20.0, 20.0),
        _ => (0.0, 0.0),
    }
}

/// The cycles from a read of one of `written` to the value of `expr`.
fn chain(expr: &Expr, written: &[VarId]) -> Option<f64> {
    if let Some(access) = expr.as_access() {
        return (access.kind.reads() && written.contains(&access.variable)).then_some(0.0);
    }
    let longest = expr.operands().into_iter().filter_map(|operand| chain(operand, written)).reduce(f64::max);
    longest.map(|cycles| cycles + cost(expr).1)
}

/// `{ Stmt[sink - source] }`: the distances of a statement's dependences on itself.
#[derive(Clone, Debug)]
pub struct Distances(Set);

impl Distances {
    fn function(&self, slope: &[i64]) -> Result<PwAff> {
        let space = self.0.space()?;
        slope.iter().enumerate().try_fold(PwAff::constant(&space, 0)?, |sum, (at, factor)| {
            sum.add(&PwAff::variable(&space, at)?.scale(&Val::int(*factor)?)?)
        })
    }

    fn any_beyond(&self, slope: &[i64], sign: i64, limit: i64) -> Result<bool> {
        let signed = self.function(slope)?.scale(&Val::int(sign)?)?;
        Ok(!self.0.intersect(&signed.gt_set(&PwAff::constant(&self.0.space()?, limit)?)?)?.is_empty()?)
    }

    /// Those along which the function with `slope` does not change.
    pub fn tied(&self, slope: &[i64]) -> Result<Distances> {
        Ok(Distances(self.0.intersect(&self.function(slope)?.zero_set()?)?))
    }

    pub fn any_backwards(&self, slope: &[i64]) -> Result<bool> {
        self.any_beyond(slope, -1, 0)
    }

    pub fn any_longer_than(&self, slope: &[i64], length: i64) -> Result<bool> {
        self.any_beyond(slope, 1, length)
    }
}
