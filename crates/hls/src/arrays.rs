//! The variables that a design keeps in memory, and the boxes of them that it works on.

use std::collections::{BTreeMap, BTreeSet};

use scopc_codegen::{Int, open_value};
use scopc_frontend::{Scalar, Storage, VarId};
use scopc_isl::{PwAff, Set, Space, Val};
use scopc_sched::{Checked, Instances};
use scopc_scop::offload::{Traffic, accesses, interval, subscript};
use scopc_scop::{Bounds, Result, Scop};

use crate::bounds::{range, range_of, unbounded};
use crate::device::{Datum, WIDEST_BURST};
use crate::model::ceiling;
use crate::pins::Choice;

/// An array is spread over several ports only if it takes this many transfers, and its rows grow by no more than this.
const LONG_TRANSFER: f64 = 1024.0;
const MOST_PADDING: f64 = 1.15;

/// An array, or a scalar that the region writes. One with no `dims` counts as an array of one element.
#[derive(Clone)]
pub struct Array {
    pub element: Datum,
    /// The array whose memory it reads, if it is a [view](crate::views).
    pub home: Option<VarId>,
    /// The subscripts of the model that its memory has.
    pub dims: Vec<usize>,
    /// The least and the greatest value of each.
    pub ranges: Vec<(i64, i64)>,
    /// The elements in one transfer. Boxes start and end at multiples of that along the last dimension.
    pub width: i64,
    /// The ports that each move a part of every transfer.
    pub ports: i64,
    /// All that the region may touch. It is absent for the flag that stray subscripts set.
    pub touched: Option<Set>,
    pub up: Option<Set>,
    pub down: Option<Set>,
    pub is_doubtful: bool,
}

impl Array {
    /// The elements that one port moves at a time.
    pub fn burst(&self) -> i64 {
        self.width / self.ports
    }

    pub fn bits(&self) -> i64 {
        8 * self.element.size()
    }
}

pub struct Arrays {
    pub all: BTreeMap<VarId, Array>,
    /// Says that a subscript from data has left its box. The region's original code then runs instead.
    pub flag: Option<VarId>,
}

impl std::ops::Index<VarId> for Arrays {
    type Output = Array;

    fn index(&self, id: VarId) -> &Array {
        &self.all[&id]
    }
}

impl Arrays {
    /// The array whose memory `id` has.
    pub fn home(&self, id: VarId) -> VarId {
        self[id].home.unwrap_or(id)
    }

    /// A large array gets up to `most_ports`, if `spare` allows that many more ports in all. `views` has the home of each view.
    pub fn new(
        checked: &Checked,
        views: &[VarId],
        pins: &[crate::Pin],
        most_ports: i64,
        spare: i64,
    ) -> Result<Arrays> {
        let scop = checked.scop();
        let statements = checked.tree().statements();
        let every =
            || scop.statements.iter().flat_map(|statement| statement.body.accesses()).map(|one| one.0);
        let ids = BTreeSet::from_iter(
            every()
                .filter(|access| {
                    let is_record = scop.region.variable(access.variable).element.scalar().is_none();
                    access.kind.writes() || !access.subscripts.is_empty() || is_record
                })
                .map(|access| access.variable),
        );
        let mut all = BTreeMap::new();
        for id in ids {
            let variable = scop.region.variable(id);
            let store = checked.stores().iter().find(|store| store.variable == id);
            let dims = Vec::from_iter(
                (0..variable.rank).filter(|dim| store.is_none_or(|store| store.windows[*dim].is_some())),
            );
            let mut touched = Set::empty(&variable.extent.space()?)?;
            for (_, _, elements) in accesses(scop, &statements, id)? {
                touched = touched.union(&elements)?.coalesce()?;
            }
            let mut length = 1;
            let mut ranges = Vec::new();
            for dim in &dims {
                let Some((first, last)) =
                    range(&subscript(&touched, *dim)?.intersect_params(&scop.context)?)?
                else {
                    return Err(unbounded(scop, variable, &touched)?.into());
                };
                length = last - first + 1;
                ranges.push((first, last));
            }
            let (element, widest) = match variable.element.scalar() {
                Some(ty) => (Datum::Number(ty), WIDEST_BURST / ty.size() as i64),
                None => (Datum::Record(id, variable.element.natural_size().unwrap_or(1) as i64), 1),
            };
            let pinned = pins.iter().rev().find_map(|pin| match pin.choice {
                Choice::Burst(width) if pin.subject == variable.name => Some(width),
                _ => None,
            });
            let width = widest.min(pinned.unwrap_or((length as u64).next_power_of_two() as i64));
            let Traffic { mut up, down, is_doubtful, .. } = Traffic::new(scop, &statements, &[], id)?;
            up = up.filter(|_| variable.storage != Storage::Added);
            all.insert(
                id,
                Array {
                    element,
                    home: None,
                    dims,
                    ranges,
                    width,
                    ports: 1,
                    touched: Some(touched),
                    up,
                    down,
                    is_doubtful,
                },
            );
        }
        let mut spare = spare - (all.len() + views.len()) as i64;
        for (id, array) in
            all.iter_mut().filter(|one| one.1.width > 1 && one.1.width * one.1.bits() == 8 * WIDEST_BURST)
        {
            let users = 1 + views.iter().filter(|home| *home == id).count() as i64;
            let mut lengths = array.ranges.iter().rev().map(|(first, last)| last - first + 1);
            let row = lengths.next().unwrap_or(1);
            let rows = lengths.fold(1, i64::saturating_mul);
            let padded = |ports: i64| (ceiling(row, array.width * ports) * ports) as f64;
            let pays = |ports: &i64| {
                *ports <= most_ports.min(spare / users + 1) && padded(*ports) <= MOST_PADDING * padded(1)
            };
            let crosses =
                (array.up.is_some() || array.down.is_some()) && padded(1) * rows as f64 >= LONG_TRANSFER;
            array.ports = [4, 2].into_iter().find(pays).filter(|_| crosses).unwrap_or(1);
            (array.width, spare) = (array.width * array.ports, spare - users * (array.ports - 1));
        }
        let count = scop.region.variables.len();
        for (id, home) in (count..).zip(views) {
            all.insert(VarId(id), Array { home: Some(*home), up: None, down: None, ..all[home].clone() });
        }
        let flag = every().any(|access| access.index.is_none()).then_some(VarId(count + views.len()));
        let plain = Array {
            element: Datum::Number(Scalar::Int),
            home: None,
            dims: Vec::new(),
            ranges: Vec::new(),
            width: 1,
            ports: 1,
            touched: None,
            up: None,
            down: None,
            is_doubtful: false,
        };
        all.extend(flag.map(|flag| (flag, plain)));
        Ok(Arrays { all, flag })
    }
}

/// One dimension of a box.
#[derive(Clone)]
pub struct Side {
    /// The first subscript. It may move with the loops around a stage.
    pub function: PwAff,
    pub first: Int,
    pub length: i64,
    /// The least and the greatest subscript that it ever has.
    pub reach: (i64, i64),
}

/// The elements of `id` that `instances` may touch, and those that they are certain to write.
pub fn footprint(scop: &Scop, instances: &Instances, id: VarId) -> Result<[Set; 2]> {
    let extent = &scop.region.variable(id).extent;
    let [mut touched, mut written] = [Set::empty(&extent.space()?)?, Set::empty(&extent.space()?)?];
    for statement in instances.statements() {
        for (access, _) in
            scop.statement(statement).body.accesses().into_iter().filter(|one| one.0.variable == id)
        {
            let own = instances.of(scop, statement)?;
            if access.index.is_none() {
                touched = touched.union(&extent.intersect_params(&own.params()?)?)?;
                continue;
            }
            let elements = access.relation.intersect_domain(&own)?.range()?;
            touched = touched.union(&elements)?;
            if access.must_write().is_some() {
                written = written.union(&elements)?;
            }
        }
    }
    Ok([touched.coalesce()?, written.coalesce()?])
}

/// A box around the elements of `id` that `instances` touch. `moving` has the parameters at which they run, if the box
/// may move with those.
pub fn sides(
    scop: &Scop,
    instances: &Instances,
    id: VarId,
    array: &Array,
    moving: Option<&Set>,
) -> Result<Vec<Side>> {
    let unit = Space::unit()?;
    let mut all = Vec::new();
    if array.dims.is_empty() {
        return Ok(vec![Side {
            function: PwAff::constant(&unit, 0)?,
            first: 0.into(),
            length: array.width,
            reach: (0, array.width - 1),
        }]);
    }
    let [touched, _] = footprint(scop, instances, id)?;
    for dim in &array.dims {
        let width = if array.dims.last() == Some(dim) { array.width } else { 1 };
        let values = subscript(&touched, *dim)?.intersect_params(&scop.context)?;
        let (first, last) = range(&values)?.expect("the whole array has bounds");
        let (first, length) =
            (first - first.rem_euclid(width), (last.div_euclid(width) - first.div_euclid(width) + 1) * width);
        let still = Side {
            function: PwAff::constant(&unit, first)?,
            first: i128::from(first).into(),
            length,
            reach: (first, first + length - 1),
        };
        let moved = moving
            .map(|runs| moving_side(scop, &subscript(&touched, *dim)?, width, runs))
            .transpose()?
            .flatten();
        all.push(moved.filter(|side| side.length < still.length).unwrap_or(still));
    }
    Ok(all)
}

fn moving_side(scop: &Scop, values: &Set, width: i64, runs: &Set) -> Result<Option<Side>> {
    if values.is_empty()? {
        return Ok(None);
    }
    let Some(found) = values.remove_divs()?.unshifted_hull()?.fixed_box()? else { return Ok(None) };
    let step = Val::int(width)?;
    let line = values.space()?;
    let function = found[0].0.scale_down(&step)?.floor()?.scale(&step)?;
    let offset = PwAff::variable(&line, 0)?.sub(&function.insert_domain(&line.drop_all_params()?)?)?;
    let starts =
        range(&interval(&function, &function)?.intersect_params(runs)?.intersect_params(&scop.context)?)?;
    let (Some((0.., farthest)), Some((low, high))) = (range_of(scop, &offset, values)?, starts) else {
        return Ok(None);
    };
    let length = (farthest / width + 1) * width;
    let first = open_value(&scop.region, &function, &Set::universe(&Space::unit()?)?)?;
    Ok(Some(Side { function, first, length, reach: (low, high + length - 1) }))
}

/// The number of values of the first subscript in `side` up to the last that `instances` touch of `id`, if that varies with the
/// sizes, and its share of all at the `expected` ones.
pub fn used_rows(
    context: &crate::Context,
    instances: &Instances,
    id: VarId,
    side: &Side,
) -> Result<Option<(Int, f64)>> {
    let scop = context.scop;
    let Some(dim) = context.arrays[id].dims.first() else { return Ok(None) };
    let before = PwAff::constant(&Space::unit()?, side.reach.0 - 1)?;
    let values = subscript(&footprint(scop, instances, id)?[0], *dim)?.union(&interval(&before, &before)?)?;
    let mut count = Bounds::of(&values, &scop.context)?.last.sub(&before)?;
    // The bound ignores strides, so it may lie beyond the side.
    let length = PwAff::constant(&Space::unit()?, side.length)?;
    if !scop.context.is_subset(&count.le_set(&length)?)? {
        count = count.min(&length)?;
    }
    let ends = |sizes: &Set| range(&interval(&count, &count)?.intersect_params(sizes)?);
    let (Some((least, most)), Some((_, expected))) = (ends(&scop.context)?, ends(&context.expected)?) else {
        return Ok(None);
    };
    let count = scopc_codegen::value(&scop.region, &count, &scop.context)?;
    Ok((least < most).then_some((count, expected as f64 / most as f64)))
}
