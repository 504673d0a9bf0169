//! The instances of a product in one tile, as linear inequalities in the counters of the new code.

use scopc_codegen::{
    Atom, Condition, CounterId, For, Ids, Int, Node, Relation, Substitution, TileOf, Value, expression,
    open_condition, open_ends, open_value,
};
use scopc_frontend::{Expr, Region};
use scopc_isl::{Dim, Id, PwAff, Set};
use scopc_sched::extent;
use scopc_sched::product::Product;
use scopc_scop::{Bounds, Result, Scop};

/// A counter, and its first and last value.
#[derive(Clone)]
pub struct Range {
    pub counter: CounterId,
    pub first: Int,
    pub last: Int,
}

impl Range {
    pub fn length(&self) -> Int {
        self.last.clone() - self.first.clone() + 1
    }

    pub fn is_multiple_of(&self, size: i128) -> bool {
        self.length().as_constant().is_some_and(|length| length % size == 0)
    }
}

/// Sums that are all at least 0.
#[derive(Clone)]
pub struct Inequalities(Vec<Int>);

impl Inequalities {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn only(&self, is_wanted: impl Fn(&Int) -> bool) -> Inequalities {
        Inequalities(self.0.iter().filter(|int| is_wanted(int)).cloned().collect())
    }

    fn at_corners(&self, ranges: &[&Range], sign: i128) -> Inequalities {
        let each = self.0.iter().map(|sum| {
            sum.substituted(&|atom| {
                let range = ranges.iter().find(|range| *atom == Atom::Counter(range.counter))?;
                Some(if sign * sum.factor(atom) > 0 { range.first.clone() } else { range.last.clone() })
            })
        });
        Inequalities(each.collect())
    }

    /// What holds if these hold at all points of a box.
    pub fn throughout(&self, ranges: &[&Range]) -> Inequalities {
        self.at_corners(ranges, 1)
    }

    /// What holds if each of these holds at some point of a box.
    pub fn somewhere(&self, ranges: &[&Range]) -> Inequalities {
        self.at_corners(ranges, -1)
    }

    pub fn condition(&self) -> Condition {
        let each = self.0.iter().map(|sum| Condition::compare(sum.clone(), Relation::AtLeast, 0.into()));
        each.fold(Condition::Always(true), Condition::and)
    }

    /// The part of `range` in which those hold that have its counter.
    pub fn clip(&self, range: &Range) -> Range {
        let mut firsts = vec![range.first.clone()];
        let mut lasts = vec![range.last.clone()];
        for sum in &self.0 {
            let factor = sum.factor(&Atom::Counter(range.counter));
            let rest = sum.clone() - range.counter.int() * factor;
            match factor {
                0 => {}
                1.. => firsts.push(rest.over(factor) * -1),
                _ => lasts.push(rest.over(-factor)),
            }
        }
        Range { counter: range.counter, first: Int::greatest(firsts), last: Int::least(lasts) }
    }
}

pub fn value_at(scop: &Scop, expr: &Expr, iterators: &[Int]) -> Result<Value> {
    let iterator =
        |atom: &Atom| if let Atom::Iterator(at) = atom { iterators.get(*at).cloned() } else { None };
    Ok(expression(&scop.region, expr)?.substituted(&iterator))
}

pub struct Domain {
    /// Whether there are any instances. All the rest holds only then.
    pub exists: Condition,
    /// The value of each of the statement's iterators.
    pub iterators: Vec<Int>,
    /// Of the row, the column, and each counter of the depth, which counts up. Each has the most values that it can have,
    /// but the row need not.
    pub ranges: Vec<(Range, Option<i64>)>,
    /// Of the iterators that stack the rows, and have several values here. No inequality has them.
    pub stack: Vec<Range>,
    /// Beyond the ranges, what holds for the instances, and for their shadows without the depth, the column and the row.
    pub instances: Inequalities,
    pub elements: Inequalities,
    pub rows: Inequalities,
    pub columns: Inequalities,
}

impl Domain {
    /// `expr` at the current row, column and depth.
    pub fn value(&self, scop: &Scop, expr: &Expr) -> Result<Value> {
        value_at(scop, expr, &self.iterators)
    }

    /// The loop over `range`, named after its iterator.
    pub fn each(&self, scop: &Scop, product: &Product, range: &Range, body: Vec<Node>) -> For {
        let iterator =
            self.iterators.iter().position(|int| int.factor(&Atom::Counter(range.counter)).abs() == 1);
        let stem = iterator.map_or("at", |at| &scop.statement(product.statement).iterators[at]);
        For::new(range.counter, stem, range.first.clone(), range.last.clone(), body)
    }

    /// Gives each end of its ranges that is not constant a counter, and returns their definitions.
    pub fn name_ends(&mut self, ids: &Ids) -> Vec<Node> {
        let mut nodes = Vec::new();
        for (range, _) in &mut self.ranges {
            for (stem, end) in [("first", &mut range.first), ("last", &mut range.last)] {
                if end.as_constant().is_none() {
                    let counter = ids.counter();
                    nodes.push(Node::Bind {
                        counter,
                        stem: stem.into(),
                        value: std::mem::replace(end, counter.int()),
                    });
                }
            }
        }
        nodes
    }

    /// `counters` has those for [`Domain::ranges`], and then for the stack. There is none if the instances have gaps.
    pub fn new(scop: &Scop, ids: &Ids, tile: &TileOf, counters: &[CounterId]) -> Result<Option<Domain>> {
        let region = &scop.region;
        let product = tile.product;
        let all = tile.instances.coalesce()?;
        let dims = all.dim(Dim::Set)?;
        let context = tile.context.intersect(&all.params()?)?;
        let alone =
            |at: usize| all.project_out(Dim::Set, at + 1, dims - at - 1)?.project_out(Dim::Set, 0, at);
        let axes = Vec::from_iter(
            [(product.row, 1), (product.column, product.direction)].into_iter().chain(product.depth.clone()),
        );
        let mut iterators = vec![Int::default(); dims];
        let mut ranges = vec![None; axes.len()];
        let mut hull = context.clone();
        let mut stack = Vec::new();
        // isl converts only functions of parameters. These stand for the iterators until it has.
        let stand_ins = ids.counters(dims);
        for (at, value) in iterators.iter_mut().enumerate() {
            let values = alone(at)?;
            let own = axes.iter().position(|axis| axis.0 == at);
            let most = extent(&values.intersect_params(&context)?.intersect_params(&scop.context)?, 0)?;
            let name = stand_ins[at].parameter_name();
            let convex = values.remove_divs()?;
            let iterator = PwAff::parameter(&context.space()?, &name)?;
            // Each least or greatest of several bounds would multiply the pieces.
            hull = match convex.n_basic_set()? {
                1 => hull.intersect(
                    &convex
                        .set_dim_id(Dim::Set, 0, &Id::new(&name)?)?
                        .move_dims(Dim::Param, 0, Dim::Set, 0, 1)?
                        .params()?,
                )?,
                _ => {
                    let Bounds { first, last, .. } = Bounds::of(&values, &context)?;
                    hull.intersect(&iterator.ge_set(&first)?)?.intersect(&iterator.le_set(&last)?)?
                }
            };
            let (first, last) = open_ends(region, &values, &context)?;
            let Some(own) = own else {
                *value = match product.stack.iter().position(|one| *one == at) {
                    _ if most == Some(1) => first,
                    Some(number) => {
                        stack.push(Range { counter: counters[axes.len() + number], first, last });
                        counters[axes.len() + number].int()
                    }
                    None => return Ok(None),
                };
                continue;
            };
            let (first, last) = if axes[own].1 > 0 { (first, last) } else { (last * -1, first * -1) };
            *value = counters[own].int() * axes[own].1.into();
            ranges[own] = Some((Range { counter: counters[own], first, last }, most));
        }
        let mut implied = Vec::new();
        let mut shadow = |without: &[usize]| {
            let mut set = without.iter().try_fold(all.clone(), |set, at| set.eliminate(Dim::Set, *at, 1))?;
            for (at, counter) in stand_ins.iter().enumerate() {
                set = set.set_dim_id(Dim::Set, at, &Id::new(&counter.parameter_name())?)?;
            }
            inequalities(
                region,
                &set.move_dims(Dim::Param, 0, Dim::Set, 0, dims)?.params()?,
                &hull,
                &mut implied,
                &|atom| {
                    stand_ins
                        .iter()
                        .position(|counter| *atom == Atom::Counter(*counter))
                        .map(|at| iterators[at].clone())
                },
            )
        };
        let depth = Vec::from_iter(product.depth.iter().map(|one| one.0));
        let (Some(instances), Some(elements), Some(rows), Some(columns)) =
            (shadow(&[])?, shadow(&depth)?, shadow(&[product.column])?, shadow(&[product.row])?)
        else {
            return Ok(None);
        };
        let all_sums = Vec::from_iter(
            [&instances, &elements, &rows, &columns].into_iter().flat_map(|inequalities| &inequalities.0),
        );
        if all_sums.iter().any(|sum| stack.iter().any(|range| sum.mentions(range.counter))) {
            return Ok(None);
        }
        let exists = open_condition(region, &all.params()?, tile.context)?;
        let ranges = ranges.into_iter().flatten().collect();
        Ok(Some(Domain { exists, iterators, ranges, stack, instances, elements, rows, columns }))
    }
}

/// Those that are exactly `set` within `hull`, if there are such. `implied` collects those that `hull` has been
/// found to imply, which most sets of a tile share.
fn inequalities(
    region: &Region,
    set: &Set,
    hull: &Set,
    implied: &mut Vec<Set>,
    iterators: Substitution,
) -> Result<Option<Inequalities>> {
    let convex = set.remove_divs()?.simple_hull()?;
    if !convex.plain_is_equal(set)? && !convex.intersect(hull)?.is_subset(set)? {
        return Ok(None);
    }
    let mut all = Vec::new();
    let anywhere = Set::universe(&hull.space()?)?;
    for function in convex.inequalities()?.concat() {
        let function = PwAff::from_aff(&function)?;
        let holds = function.nonneg_set()?;
        if implied.iter().any(|known| known.plain_is_equal(&holds) == Ok(true)) {
            continue;
        }
        if hull.is_subset(&holds)? {
            implied.push(holds);
        } else {
            all.push(open_value(region, &function, &anywhere)?.substituted(iterators));
        }
    }
    Ok(Some(Inequalities(all)))
}
