//! The code of one tile, with a version of its own for tiles that lie wholly inside the domain.

use scopc_isl::{Dim, Id, Map, PwAff, Result, Set, Space, Val, ast};
use scopc_sched::{Loop, Row, Step, Tree, product};
use scopc_scop::StmtId;

use super::{Lowering, Place, TileOf, Unit};
use crate::convert::{Converter, slot_name};
use crate::{Atom, Node};

/// The most kinds of full tile that get their own code.
const MOST_VERSIONS: usize = 3;

/// The row and tile size of each loop that has a slot. A wavefront has none: it follows from others.
pub fn rows<'a>(loops: &[&'a Loop]) -> Vec<(&'a Row, i64)> {
    let row = |inner: &&'a Loop| match &inner.step {
        Step::Point(row) => Some((row, 1)),
        Step::Tile(row, size) => Some((row, *size)),
        Step::Wavefront => None,
    };
    loops.iter().filter_map(row).collect()
}

/// Where `value` lies in the tile of `size` values whose number is in `slot`.
fn within(value: &PwAff, size: i64, slot: usize) -> Result<Set> {
    let space = value.domain_space()?;
    let offset = value.sub(&PwAff::parameter(&space, &slot_name(slot))?.scale(&Val::int(size)?)?)?;
    offset.ge_set(&PwAff::constant(&space, 0)?)?.intersect(&offset.lt_set(&PwAff::constant(&space, size)?)?)
}

/// `set`, a set of parameters, with the `count` slots from `first` on as its dimensions.
fn slots_as_dims(set: &Set, first: usize, count: usize) -> Result<Set> {
    let mut model = Space::unit()?;
    for slot in first..first + count {
        model = model.add_param(&Id::new(&slot_name(slot))?)?;
    }
    set.align_params(&model)?.from_params()?.move_dims(Dim::Set, 0, Dim::Param, 0, count)
}

/// The place of `body` in one iteration of the loops `around` it, and those iterations as the domain of unit `number`.
pub(super) fn enter(
    body: &Tree,
    place: &Place,
    around: &[&Loop],
    number: usize,
) -> Result<Option<(Place, Set)>> {
    let (rows, mut inside) = (rows(around), place.clone());
    (inside.depth, inside.slots) = (place.depth + around.len(), place.slots + rows.len());
    let mut tiles = Set::empty(&Space::unit()?)?;
    for id in body.statements() {
        let mut domain = place.domains[&id].clone();
        for (at, (row, size)) in rows.iter().enumerate() {
            domain = domain.intersect(&within(row.function(id), *size, place.slots + at)?)?;
        }
        tiles = tiles.union(&domain.params()?.remove_divs()?)?;
        inside.domains.insert(id, domain);
    }
    // The loops may visit empty tiles: the code inside tests whatever `tiles` does not imply.
    let hull = tiles.simple_hull()?;
    let is_bounded = slots_as_dims(&hull, place.slots, rows.len())?.is_bounded()?;
    inside.context = place.context.intersect(&hull)?;
    if inside.context.is_empty()? {
        return Ok(None);
    }
    let visited = if is_bounded { hull } else { tiles.coalesce()? };
    let name = Id::new(&format!("tile {number}"))?;
    Ok(Some((inside, slots_as_dims(&visited, place.slots, rows.len())?.set_tuple_id(&name)?)))
}

impl Lowering<'_> {
    pub(super) fn tile(
        &self,
        body: &Tree,
        place: &Place,
        around: &[&Loop],
        number: usize,
    ) -> Result<Option<Unit>> {
        let Some((inside, domain)) = enter(body, place, around, number)? else { return Ok(None) };
        let mut code = match self.call {
            Some(call) => {
                vec![call(body, (place.slots..inside.slots).map(|at| Atom::Slot(at).into()).collect())]
            }
            None => self.versions(body, &inside, &rows(around))?,
        };
        super::fold::follow_tiles(self.stores, place.slots..inside.slots, &mut code);
        Ok(Some(Unit { domain, statement: None, first_slot: place.slots, code }))
    }

    fn versions(&self, body: &Tree, inside: &Place, rows: &[(&Row, i64)]) -> Result<Vec<Node>> {
        let converter = Converter { region: &self.scop.region, depth: 0 };
        if let Some((untangled, code)) = self.with_products(body, inside)? {
            if inside.context.is_subset(&untangled)? {
                return Ok(code);
            }
            let condition = converter.condition(&ast::condition(&untangled, &inside.context)?)?;
            return Ok(Node::guarded(condition, code, self.nodes(body, inside)?));
        }
        // A share cuts most tiles short, and an upright one loses little by that.
        let is_upright = |id: &StmtId| {
            rows.iter().all(|(row, _)| row.slope(*id).iter().filter(|factor| **factor != 0).count() <= 1)
        };
        let is_lean = self.cpu.as_ref().is_some_and(|(cpu, _)| cpu.is_lean);
        if (inside.is_shared || is_lean) && body.statements().iter().all(is_upright) {
            return self.nodes(body, inside);
        }
        let full = self.full_tiles(body, inside, rows)?;
        let mut code = self.nodes(body, inside)?;
        for full in full.into_iter().rev() {
            let condition = converter.condition(&ast::condition(&full, &inside.context)?)?;
            let there = Place { context: inside.context.intersect(&full)?, ..inside.clone() };
            code = Node::guarded(condition, self.nodes(body, &there)?, code);
        }
        Ok(code)
    }

    /// The tiles that can run their products as such, and the code for those.
    fn with_products(&self, body: &Tree, inside: &Place) -> Result<Option<(Set, Vec<Node>)>> {
        let (products, statements) = (product::products(body), body.statements());
        // The loops inside the tile may be what lets a temporary be folded.
        let is_folded = |id: &StmtId| {
            let accesses = self.scop.statement(*id).body.accesses();
            accesses.iter().any(|(one, _)| {
                self.stores.iter().any(|store| store.variable == one.variable && !store.windows.is_empty())
            })
        };
        let Some((cpu, dependences)) = self.cpu.as_ref().filter(|_| !products.is_empty()) else {
            return Ok(None);
        };
        if statements.len() > 1 && statements.iter().any(is_folded) {
            return Ok(None);
        }
        let untangled =
            product::untangled(body, &inside.domains, dependences)?.intersect(&inside.context)?.coalesce()?;
        if untangled.is_empty()? {
            return Ok(None);
        }
        let (context, mut code) = (inside.context.intersect(&untangled.simple_hull()?)?, Vec::new());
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
            let tile = |product| {
                (cpu.products)(TileOf { product, instances, context: &context, depth: inside.depth, plain })
            };
            let own = products.iter().copied().find(|one| one.statement == *id).map(tile).transpose()?;
            code.extend(own.flatten().map_or_else(plain, Ok)?);
        }
        Ok(Some((untangled, code)))
    }

    /// The tiles that all the deepest statements fill, or failing that, those that each one fills.
    fn full_tiles(&self, body: &Tree, inside: &Place, rows: &[(&Row, i64)]) -> Result<Vec<Set>> {
        let depth = |id: &StmtId| self.scop.statement(*id).iterators.len();
        let deepest = body.statements().iter().map(depth).max();
        let (mut all, mut each) = (inside.context.clone(), Vec::new());
        for id in body.statements().into_iter().filter(|id| Some(depth(id)) == deepest) {
            let full = filled_by(id, inside, rows)?;
            if !full.is_empty()? {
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
fn filled_by(id: StmtId, inside: &Place, rows: &[(&Row, i64)]) -> Result<Set> {
    let mut position = Map::from_domain(&inside.domains[&id])?;
    let space = Space::set(rows.len())?;
    let mut points = Set::universe(&space)?;
    for (at, (row, size)) in rows.iter().enumerate() {
        position = position.flat_range_product(&Map::from_pw_aff(row.function(id))?)?;
        points = points.intersect(&within(
            &PwAff::variable(&space, at)?,
            *size,
            inside.slots - rows.len() + at,
        )?)?;
    }
    let gaps = points.subtract(&position.range()?.remove_divs()?)?;
    inside.context.subtract(&gaps.params()?.remove_divs()?)
}
