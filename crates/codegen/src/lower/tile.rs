//! The code of one tile, with a version of its own for tiles that lie wholly inside the domain.

use scopc_isl::{Dim, Id, Map, PwAff, Set, Space, Val};
use scopc_sched::{Row, Step, Store, Tree, product, promote};
use scopc_scop::{Result, StmtId};

use super::{Level, Lowering, Place, TileOf, Unit};
use crate::{Atom, CounterId, Node, open_condition};

/// The most kinds of full tile that get their own code.
const MOST_VERSIONS: usize = 3;

/// A loop whose counter is a parameter inside it: it numbers the tiles of `size` values of `row`.
#[derive(Clone)]
pub(super) struct Axis {
    pub row: Row,
    pub size: i64,
    pub counter: CounterId,
    /// Present if a tile takes as many of those as this parameter says.
    pub count: Option<CounterId>,
}

/// A wavefront has no axis: its counter follows from the next two.
pub(super) fn axes(levels: &[Level]) -> Vec<Axis> {
    let axis = |&Level { inner, counter }: &Level| match &inner.step {
        Step::Point(row) => Some(Axis { row: row.clone(), size: 1, counter, count: None }),
        Step::Tile(row, size) => Some(Axis { row: row.clone(), size: *size, counter, count: None }),
        Step::Wavefront => None,
    };
    levels.iter().filter_map(axis).collect()
}

impl Axis {
    /// Where `value` lies in the current tile.
    pub fn within(&self, value: &PwAff) -> Result<Set> {
        let space = value.domain_space()?;
        let offset = value.sub(&self.counter.parameter(&space)?.scale(&Val::int(self.size)?)?)?;
        let count = self.count.map_or_else(|| PwAff::constant(&space, 1), |count| count.parameter(&space))?;
        let is_below = offset.lt_set(&count.scale(&Val::int(self.size)?)?)?;
        Ok(offset.ge_set(&PwAff::constant(&space, 0)?)?.intersect(&is_below)?)
    }
}

/// `set`, a set of parameters, with the counters of `axes` as its dimensions.
fn as_dims(set: &Set, axes: &[Axis]) -> Result<Set> {
    let mut model = Space::unit()?;
    for axis in axes {
        model = model.add_param(&Id::new(&axis.counter.parameter_name())?)?;
    }
    Ok(set.align_params(&model)?.from_params()?.move_dims(Dim::Set, 0, Dim::Param, 0, axes.len())?)
}

/// The place of `body` in one iteration of the loops `around` it, and those iterations as the domain of unit `number`.
pub(super) fn enter(
    body: &Tree,
    place: &Place,
    around: &[Level],
    number: usize,
) -> Result<Option<(Place, Set)>> {
    enter_along(body, place, &axes(around), number)
}

/// The same for loops with these `axes`.
pub(super) fn enter_along(
    body: &Tree,
    place: &Place,
    axes: &[Axis],
    number: usize,
) -> Result<Option<(Place, Set)>> {
    let mut inside = Place { line: None, ..place.clone() };
    inside.outer.extend(axes.iter().map(|axis| axis.counter));
    let mut tiles = Set::empty(&Space::unit()?)?;
    for id in body.statements() {
        let mut domain = place.domains[&id].clone();
        for axis in axes {
            domain = domain.intersect(&axis.within(axis.row.function(id))?)?;
        }
        tiles = tiles.union(&domain.params()?.remove_divs()?)?;
        inside.domains.insert(id, domain);
    }
    // The loops may visit empty tiles: the code inside tests whatever `tiles` does not imply.
    let hull = tiles.simple_hull()?;
    let is_bounded = as_dims(&hull, axes)?.is_bounded()?;
    inside.context = place.context.intersect(&hull)?;
    if inside.context.is_empty()? {
        return Ok(None);
    }
    let visited = if is_bounded { hull } else { tiles.coalesce()? };
    let name = Id::new(&format!("tile {number}"))?;
    Ok(Some((inside, as_dims(&visited, axes)?.set_tuple_id(&name)?)))
}

impl Lowering<'_> {
    pub(super) fn tile(
        &self,
        body: &Tree,
        place: &Place,
        around: &[Level],
        number: usize,
    ) -> Result<Option<Unit>> {
        let Some((inside, domain)) = enter(body, place, around, number)? else { return Ok(None) };
        let code = match self.call {
            Some(call) => call(body, axes(around).iter().map(|axis| axis.counter.int()).collect()),
            None => {
                let of_line = place.line.iter().flat_map(|line| line.axes.iter().cloned());
                self.versions(body, &inside, &Vec::from_iter(of_line.chain(axes(around))))?
            }
        };
        let wait = place
            .line
            .as_ref()
            .and_then(|line| Some(super::relay::wait(line.seat?, around[0].counter.int())));
        Ok(Some(self.unit(domain, place, &inside, wait.into_iter().chain(code).collect())))
    }

    /// The unit for `code`, which runs `inside` the loops that start at `place`.
    pub(super) fn unit(&self, domain: Set, place: &Place, inside: &Place, mut code: Vec<Node>) -> Unit {
        super::fold::follow_tiles(self.stores, &inside.outer, place.outer.len(), &mut code);
        let iterators = inside.outer[place.outer.len()..].iter().copied().map(Atom::Counter).collect();
        Unit { domain, statement: None, iterators, code }
    }

    fn versions(&self, body: &Tree, inside: &Place, axes: &[Axis]) -> Result<Vec<Node>> {
        if let Some((untangled, code)) = self.with_products(body, inside)? {
            if inside.context.is_subset(&untangled)? {
                return Ok(code);
            }
            let condition = open_condition(&self.scop.region, &untangled, &inside.context)?;
            let tangled = inside.context.subtract(&untangled)?;
            let others = self.in_strips(body, inside, axes, &tangled, self.nodes(body, inside)?)?;
            return Ok(Node::guarded(condition, code, others));
        }
        let loops = &|| self.full_or_not(body, inside, axes);
        self.sheared(body, inside, loops)?.map_or_else(loops, Ok)
    }

    fn full_or_not(&self, body: &Tree, inside: &Place, axes: &[Axis]) -> Result<Vec<Node>> {
        let test = |tiles: &Set| open_condition(&self.scop.region, tiles, &inside.context);
        // A share cuts most tiles short, and an upright one loses little by that.
        let is_upright = |id: &StmtId| {
            axes.iter().all(|axis| axis.row.slope(*id).iter().filter(|factor| **factor != 0).count() <= 1)
        };
        let is_lean = self.tuning.is_some_and(|tuning| tuning.is_lean);
        if (inside.is_shared || is_lean) && body.statements().iter().all(is_upright) {
            return self.nodes(body, inside);
        }
        let full = self.full_tiles(body, inside, axes)?;
        let mut code = self.nodes(body, inside)?;
        for full in full.into_iter().rev() {
            let condition = test(&full)?;
            let there = Place { context: inside.context.intersect(&full)?, ..inside.clone() };
            code = Node::guarded(condition, self.nodes(body, &there)?, code);
        }
        Ok(code)
    }

    /// The tiles that can run their products as such, and the code for those.
    fn with_products(&self, body: &Tree, inside: &Place) -> Result<Option<(Set, Vec<Node>)>> {
        let products = product::products(body);
        let statements = body.statements();
        // The loops inside the tile may be what lets a temporary be folded.
        let is_folded = |id: &StmtId| {
            let accesses = self.scop.statement(*id).body.accesses();
            let outside = self.outside_tiles[id];
            let is_inside = |store: &&Store| !store.windows.is_empty() && store.loops > outside;
            self.stores
                .iter()
                .filter(is_inside)
                .any(|store| accesses.iter().any(|one| one.0.variable == store.variable))
        };
        let Some(tuning) = self.tuning.filter(|_| !products.is_empty()) else {
            return Ok(None);
        };
        if statements.len() > 1 && statements.iter().any(is_folded) {
            return Ok(None);
        }
        let untangled = promote::untangled(body, &inside.domains, &self.scop.dependences.all()?)?
            .intersect(&inside.context)?
            .coalesce()?;
        if untangled.is_empty()? {
            return Ok(None);
        }
        let context = inside.context.intersect(&untangled.simple_hull()?)?;
        let mut code = Vec::new();
        for id in &statements {
            let instances = &inside.domains[id];
            if instances.intersect_params(&untangled)?.is_empty()? {
                continue;
            }
            let mut alone = Place { context: context.clone(), ..inside.clone() };
            for (_, domain) in alone.domains.iter_mut().filter(|(other, _)| *other != id) {
                *domain = Set::empty(&domain.space()?)?;
            }
            let plain = &|| self.nodes(body, &alone);
            let tile = |product| (tuning.products)(TileOf { product, instances, context: &context, plain });
            let own =
                products.iter().copied().find(|product| product.statement == *id).map(tile).transpose()?;
            code.extend(own.flatten().map_or_else(plain, Ok)?);
        }
        Ok(Some((untangled, code)))
    }

    /// The tiles that all the deepest statements fill, or failing that, those that each one fills.
    fn full_tiles(&self, body: &Tree, inside: &Place, axes: &[Axis]) -> Result<Vec<Set>> {
        let depth = |id: &StmtId| self.scop.statement(*id).iterators.len();
        let deepest = body.statements().iter().map(depth).max();
        let mut all = inside.context.clone();
        let mut each = Vec::new();
        for id in body.statements().into_iter().filter(|id| Some(depth(id)) == deepest) {
            let full = filled_by(id, inside, axes)?;
            // An array of fixed size may be too small for a full tile.
            if !full.intersect(&self.scop.context.context_of(&full)?)?.is_empty()? {
                all = all.intersect(&full)?;
                each.push(full);
            }
        }
        let mut versions = Vec::new();
        for full in if all.is_empty()? { each } else { vec![all] } {
            let full = full.coalesce()?;
            if full.n_basic_set()? == 1 && !inside.context.is_subset(&full)? && versions.len() < MOST_VERSIONS
            {
                versions.push(full);
            }
        }
        Ok(versions)
    }
}

/// Tiles in which statement `id` has an instance at every point. Any subset of them would do.
fn filled_by(id: StmtId, inside: &Place, axes: &[Axis]) -> Result<Set> {
    let mut position = Map::from_domain(&inside.domains[&id])?;
    let space = Space::set(axes.len())?;
    let mut points = Set::universe(&space)?;
    for (at, axis) in axes.iter().enumerate() {
        position = position.flat_range_product(&Map::from_pw_aff(axis.row.function(id))?)?;
        points = points.intersect(&axis.within(&PwAff::variable(&space, at)?)?)?;
    }
    let gaps = points.subtract(&position.range()?.remove_divs()?)?;
    Ok(inside.context.subtract(&gaps.params()?.remove_divs()?)?)
}
