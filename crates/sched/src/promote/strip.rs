//! Finds the tiles of a factorisation whose rows, or columns, do not depend on each other.
//!
//! Such a tile solves many systems with one triangle. A back end can copy a strip of them, and give each a lane of its vectors.

use std::collections::{BTreeMap, HashMap};

use scopc_frontend::{Access, Subscript};
use scopc_isl::{Dim, Map, Set, Space, UnionMap, UnionSet};
use scopc_scop::{Scop, StmtId};

use super::{Instances, Local, locals};
use crate::product::products;
use crate::{Illegal, Leaf, Loop, Row, Run, Step, Tree};

/// The most elements of a tile's part of one array.
const LARGEST: i64 = 1 << 18;

/// How one lane runs its part of a tile.
pub struct Lane {
    /// The loops, with the product's depth innermost.
    pub tree: Tree,
    /// What all lanes touch together, each with the subscript that is the lane's number.
    pub locals: Vec<(Local, usize)>,
}

/// The dependences within the tile that has these `instances`.
fn inside(scop: &Scop, body: &Tree, instances: &HashMap<StmtId, Set>) -> scopc_isl::Result<UnionMap> {
    let all = body.statements().iter().try_fold(UnionSet::empty()?, |all, id| all.add_set(&instances[id]))?;
    scop.dependences.all()?.intersect_domain(&all)?.intersect_range(&all)
}

/// The tiles in which some dependence moves along `row`. `instances` has those of a tile, which parameters name.
pub fn crossed(
    scop: &Scop,
    body: &Tree,
    instances: &HashMap<StmtId, Set>,
    row: &Row,
) -> scopc_isl::Result<Set> {
    let (pairs, values) = (inside(scop, body, instances)?, row.tiles(1)?);
    let moving = pairs.lex_lt_at(&values)?.union(&pairs.lex_gt_at(&values)?)?.maps()?;
    moving.iter().try_fold(Set::empty(&Space::unit()?)?, |all, map| all.union(&map.params()?.remove_divs()?))
}

/// The work of one value of `row` in tiles that are not [`crossed`], if the `others` of their rows can order it.
pub fn lane(
    scop: &Scop,
    body: &Tree,
    instances: &HashMap<StmtId, Set>,
    row: &Row,
    mut others: Vec<&Row>,
) -> Result<Option<Lane>, Illegal> {
    let mut statements = body.statements();
    statements.retain(|id| instances[id].is_empty() != Ok(true));
    let Some(product) = products(body).into_iter().find(|one| statements.contains(&one.statement)) else {
        return Ok(None);
    };
    others
        .sort_by_key(|row| product.depth.iter().any(|one| row.source_loop(product.statement) == Some(one.0)));
    let mut left = inside(scop, body, instances)?;
    for other in &others {
        if !other.respects(&left)? {
            return Ok(None);
        }
        left = other.ties(&left, 1)?;
    }
    for (at, id) in statements.iter().enumerate() {
        let mut point = Map::from_pw_aff(row.function(*id))?.intersect_domain(&instances[id])?;
        for other in &others {
            point = point.flat_range_product(&Map::from_pw_aff(other.function(*id))?)?;
        }
        let space = instances[id].space()?;
        let mut is_ordered = point.is_injective()?;
        for sink in &statements[..=at] {
            is_ordered &= left.extract_map(&space.to(&instances[sink].space()?)?)?.is_empty()?;
        }
        if !is_ordered {
            return Ok(None);
        }
    }

    let number = |id: StmtId, access: &Access| {
        let is_row = |one: &Subscript| matches!(one, Subscript::Affine(own) if own.is_equal(row.function(id)) == Ok(true));
        access.subscripts.iter().position(is_row)
    };
    let mut numbers = HashMap::new();
    for id in &statements {
        let accesses = scop.statement(*id).body.accesses();
        numbers
            .extend(accesses.iter().filter_map(|(access, _)| Some(((*id, access.id), number(*id, access)?))));
    }
    let all = Instances::each(BTreeMap::from_iter(statements.iter().map(|id| (*id, instances[id].clone()))));
    // The copies are refused if another reference meets them.
    let Ok(found) = locals(scop, &all, LARGEST, &|id, access| numbers.contains_key(&(id, access.id))) else {
        return Ok(None);
    };
    let mut copies = Vec::new();
    for local in found {
        let dim = numbers[&local.references[0]];
        if local.references.iter().any(|one| numbers[one] != dim)
            || !is_box(&local.touched)?
            || !is_box(&local.stored)?
        {
            return Ok(None);
        }
        copies.push((local, dim));
    }
    let leaves = Tree::Sequence(statements.into_iter().map(|id| Tree::Leaf(Leaf::new(id))).collect());
    let tree = others.into_iter().rfold(leaves, |body, row| {
        Loop::around(Step::Point(row.only(&body.statements())), Run::InOrder, body)
    });
    Ok(Some(Lane { tree, locals: copies }))
}

fn is_box(elements: &Set) -> scopc_isl::Result<bool> {
    let rank = elements.dim(Dim::Set)?;
    let mut whole = Set::universe(&elements.space()?)?;
    for dim in 0..rank {
        let values = elements.eliminate(Dim::Set, 0, dim)?.eliminate(Dim::Set, dim + 1, rank - dim - 1)?;
        whole = whole.intersect(&values.remove_divs()?.simple_hull()?)?;
    }
    whole.intersect_params(&elements.params()?)?.is_subset(elements)
}
