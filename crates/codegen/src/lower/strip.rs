//! Lowers one lane of the tiles whose rows or columns are independent solves, for a back end that runs strips of them.

use std::collections::HashMap;

use scopc_frontend::{Access, Scalar, VarId};
use scopc_isl::{Dim, Set};
use scopc_sched::Tree;
use scopc_sched::product::{Product, products};
use scopc_sched::promote::{self, Local};
use scopc_scop::Result;

use super::tile::Axis;
use super::{Lowering, Place};
use crate::{Atom, Condition, Element, Int, Node, TempId, Value, body, open_condition, open_ends};

/// The work of a tile for one of the values from the first to the last of `lanes`.
pub struct Strip<'a> {
    pub product: &'a Product,
    pub lanes: (Int, Int),
    pub copies: Vec<StripCopy>,
    /// It is the same for all lanes. It has their own elements as `pointer[place]`, and only reads any others.
    pub body: Vec<Node>,
}

/// The code for such a tile, and the test that it pays.
pub struct StripCode {
    pub nodes: Vec<Node>,
    pub pays: Condition,
}

/// The elements of one array that a lane has to itself.
pub struct StripCopy {
    pub variable: VarId,
    pub ty: Scalar,
    pub pointer: TempId,
    /// The subscript that is the lane's number.
    pub dim: usize,
    /// For each subscript, the first value that has a place, and the number of values.
    pub sides: Vec<(Int, i128)>,
    /// The first and last value of each in the box to copy in, and in that to write back.
    pub loaded: Vec<(Int, Int)>,
    pub stored: Option<Vec<(Int, Int)>>,
}

impl StripCopy {
    fn others(&self) -> impl Iterator<Item = (usize, &(Int, i128))> {
        self.sides.iter().enumerate().filter(|(dim, _)| *dim != self.dim)
    }

    pub fn places(&self) -> i128 {
        self.others().map(|(_, side)| side.1).product()
    }

    pub fn place(&self, subscripts: &[Int]) -> Int {
        let inner = |outer: Int, (dim, (first, length)): (usize, &(Int, i128))| {
            outer * *length + subscripts[dim].clone() - first.clone()
        };
        self.others().fold(Int::default(), inner)
    }
}

/// The tiles that are in `tiles` for some sizes.
fn at_any_size(tiles: &Set, axes: &[Axis]) -> Result<Set> {
    let mut tiles = tiles.clone();
    let space = tiles.space()?;
    for at in (0..space.dim(Dim::Param)?).rev() {
        let name = space.dim_name(Dim::Param, at)?;
        if axes.iter().all(|axis| name != Some(axis.counter.parameter_name())) {
            tiles = tiles.project_out(Dim::Param, at, 1)?;
        }
    }
    Ok(tiles.remove_divs()?.coalesce()?)
}

impl Lowering<'_> {
    /// The code for the `tangled` tiles of a product. `plain` runs any of them.
    pub(super) fn in_strips(
        &self,
        body: &Tree,
        inside: &Place,
        axes: &[Axis],
        tangled: &Set,
        mut plain: Vec<Node>,
    ) -> Result<Vec<Node>> {
        let statements = body.statements();
        let is_stored = |access: &Access| self.stores.iter().any(|store| store.variable == access.variable);
        let has_stores = statements
            .iter()
            .any(|id| self.scop.statement(*id).body.accesses().iter().any(|one| is_stored(one.0)));
        let sides = Vec::from_iter(axes.iter().filter(|axis| axis.size > 1));
        let Some(tuning) = self.tuning.filter(|_| !has_stores && sides.len() == 3) else { return Ok(plain) };
        let tangled = at_any_size(tangled, axes)?;
        for axis in &sides {
            let crossed = at_any_size(&promote::crossed(self.scop, body, &inside.domains, &axis.row)?, axes)?;
            let tiles = tangled.subtract(&crossed)?.simple_hull()?;
            if tiles.is_empty()? || !tiles.intersect(&crossed)?.intersect(&inside.context)?.is_empty()? {
                continue;
            }
            let mut there = Place { context: inside.context.intersect(&tiles)?, ..inside.clone() };
            for id in &statements {
                there.domains.insert(*id, inside.domains[id].intersect_params(&there.context)?);
            }
            if let Some((exists, strip)) = self.strip(body, there, axis, &sides)?
                && let Some(StripCode { nodes, pays }) = (tuning.strips)(strip)
            {
                let condition = open_condition(&self.scop.region, &tiles, &inside.context)?;
                plain = Node::guarded(condition.and(exists).and(pays), nodes, plain);
            }
        }
        Ok(plain)
    }

    /// With the test that each of its boxes has elements.
    fn strip<'t>(
        &self,
        body: &'t Tree,
        mut there: Place,
        axis: &Axis,
        sides: &[&Axis],
    ) -> Result<Option<(Condition, Strip<'t>)>> {
        let region = &self.scop.region;
        let others = sides.iter().filter(|other| other.counter != axis.counter).map(|other| &other.row);
        let Some(lane) = promote::lane(self.scop, body, &there.domains, &axis.row, others.collect())? else {
            return Ok(None);
        };
        let Some((first, dim)) = lane.locals.first() else { return Ok(None) };
        let along = |elements: &Set, dim: usize| {
            let rank = elements.dim(Dim::Set)?;
            let values =
                elements.project_out(Dim::Set, dim + 1, rank - dim - 1)?.project_out(Dim::Set, 0, dim)?;
            values.remove_divs()?.simple_hull()
        };
        let values = along(&first.touched, *dim)?;
        let mut exist = there.context.clone();
        for (local, _) in &lane.locals {
            for elements in
                [&local.touched, &local.stored].into_iter().filter(|set| set.is_empty() != Ok(true))
            {
                exist = exist.intersect(&elements.params()?.remove_divs()?)?.coalesce()?;
            }
        }
        let exists = open_condition(region, &exist, &there.context)?;
        let context = &exist.simple_hull()?;

        let mut copies = Vec::new();
        for (local @ Local { variable, touched, stored, .. }, dim) in &lane.locals {
            let ends = |elements: &Set| -> Result<Vec<(Int, Int)>> {
                (0..local.sides.len()).map(|dim| open_ends(region, &along(elements, dim)?, context)).collect()
            };
            let has_all_lanes = |elements: &Set| -> Result<bool> {
                Ok(elements.is_empty()?
                    || along(elements, *dim)?
                        .intersect_params(&exist)?
                        .is_equal(&values.intersect_params(&exist)?)?)
            };
            let ty = region.variable(*variable).element.scalar();
            let (Some(ty), true) = (ty, has_all_lanes(touched)? && has_all_lanes(stored)?) else {
                return Ok(None);
            };
            let side = |(first, length): &(_, i64)| {
                Ok((crate::open_value(region, first, context)?, i128::from(*length)))
            };
            copies.push(StripCopy {
                variable: *variable,
                ty,
                pointer: self.ids.temporary(),
                dim: *dim,
                sides: local.sides.iter().map(side).collect::<Result<_>>()?,
                loaded: ends(touched)?,
                stored: (!stored.is_empty()?).then(|| ends(stored)).transpose()?,
            });
        }

        let number = self.ids.counter();
        let one = Axis { size: 1, counter: number, row: axis.row.clone(), count: None };
        let mut statements = HashMap::new();
        for id in lane.tree.statements() {
            let redirect = |access: &Access, element: Element| {
                let own =
                    lane.locals.iter().position(|(local, _)| local.references.contains(&(id, access.id)));
                let int = |subscript: &Value| {
                    if let Value::Int(int) = subscript { Some(int.clone()) } else { None }
                };
                match own.zip(element.subscripts.iter().map(int).collect::<Option<Vec<_>>>()) {
                    Some((at, subscripts)) => {
                        Value::Temporary(copies[at].pointer).index(copies[at].place(&subscripts))
                    }
                    None => Value::Element(element),
                }
            };
            let code = body::template(region, &self.scop.statement(id).body, &redirect)?;
            statements.insert(id, (code, self.statements[&id].1.clone()));
            there.domains.insert(id, there.domains[&id].intersect(&one.within(one.row.function(id))?)?);
        }
        let is_lane = one.within(&scopc_isl::PwAff::variable(&values.reset_tuple_id()?.space()?, 0)?)?;
        there.context = context.intersect(&values.reset_tuple_id()?.intersect(&is_lane)?.params()?)?;
        let nodes =
            Lowering { statements, ..Lowering::new(self.scop, self.ids) }.nodes(&lane.tree, &there)?;

        let mut is_alike = true;
        nodes.iter().for_each(|node| node.atoms(&mut |atom| is_alike &= *atom != Atom::Counter(number)));
        let lanes = open_ends(region, &values, context)?;
        Ok(is_alike.then(|| (exists, Strip { product: products(body)[0], lanes, copies, body: nodes })))
    }
}
