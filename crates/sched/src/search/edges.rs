//! The band of a stencil with constant sizes and statements for its far edges.
//!
//! A row has to shift those by a size, and isl's scheduler finds no large constants. So each size gets a parameter meanwhile.

use std::collections::BTreeSet;

use scopc_isl::{Dim, Id, Map, PwAff, Result, Set, Space, UnionMap, Val};
use scopc_scop::{Scop, StmtId};

use super::{LARGEST_OFFSET, SIZE, as_box, lean, outermost, with_constants};
use crate::{Row, graph};

/// The most sizes that get a parameter each.
const MOST_SIZES: usize = 5;

/// It has no rows unless the `deepest` statements are a stencil, and there are others.
pub fn band(scop: &Scop, statements: &[StmtId], dependences: &UnionMap, deepest: usize) -> Result<Vec<Row>> {
    let inner = Vec::from_iter(
        statements.iter().copied().filter(|id| scop.statement(*id).iterators.len() == deepest),
    );
    if inner.len() == statements.len() || lean(&inner, &graph::among(scop, dependences, &inner)?)? <= Some(0)
    {
        return Ok(Vec::new());
    }
    let Some(sizes) = Sizes::of(dependences)? else { return Ok(Vec::new()) };
    let mut general = UnionMap::empty()?;
    for pairs in dependences.maps()? {
        let boxed = if pairs.dim(Dim::In)? == deepest { as_box(&pairs)? } else { None };
        general = general.add_map(&boxed.map_or_else(|| sizes.named(&pairs), Ok)?)?;
    }
    let each = outermost(scop, statements, &general)?.into_iter().map(|row| {
        let functions = statements.iter().map(|id| Ok((*id, sizes.with_values(row.function(*id))?)));
        Ok(Row::of_functions(functions.collect::<Result<Vec<_>>>()?)?.0)
    });
    each.collect()
}

fn name(size: i64) -> String {
    format!("{SIZE} of {size}")
}

/// The parameter for `size`, less its value.
fn excess(space: &Space, size: i64) -> Result<PwAff> {
    PwAff::parameter(space, &name(size))?.sub(&PwAff::constant(space, size)?)
}

struct Sizes(Vec<i64>);

impl Sizes {
    fn of(dependences: &UnionMap) -> Result<Option<Sizes>> {
        let mut constants = BTreeSet::new();
        for pairs in dependences.maps()? {
            for inequality in pairs.wrap()?.inequalities()?.concat() {
                constants.extend(inequality.constant()?.to_i64()?.map(i64::abs));
            }
        }
        let mut sizes = Sizes(Vec::new());
        for constant in constants.into_iter().take_while(|constant| *constant < i64::from(i32::MAX)) {
            if sizes.parts(constant).is_none() {
                sizes.0.push(constant);
            }
            if sizes.0.len() > MOST_SIZES {
                return Ok(None);
            }
        }
        Ok((!sizes.0.is_empty()).then_some(sizes))
    }

    /// The sizes that add up to nearly `constant`, where 0 stands for none. A corner of a grid has two.
    fn parts(&self, constant: i64) -> Option<[i64; 2]> {
        let all = || [0].into_iter().chain(self.0.iter().copied());
        all()
            .flat_map(|a| all().map(move |b| [a, b]))
            .find(|[a, b]| (constant.abs() - a - b).abs() <= LARGEST_OFFSET)
    }

    /// A relation that is `pairs` where the parameters have their values.
    fn named(&self, pairs: &Map) -> Result<Map> {
        with_constants(pairs, &mut |rest, constant| {
            let space = rest.domain_space()?;
            let mut sum = rest.add(&PwAff::constant(&space, constant)?)?;
            let mut are_large = Set::universe(&space)?;
            for size in self.parts(constant).into_iter().flatten().filter(|size| *size > 0) {
                sum = sum.add(&excess(&space, size)?.scale(&Val::int(constant.signum())?)?)?;
                let named = PwAff::parameter(&space, &name(size))?;
                are_large = are_large.intersect(&named.gt_set(&PwAff::constant(&space, LARGEST_OFFSET)?)?)?;
            }
            are_large.intersect(&sum.nonneg_set()?)
        })
    }

    fn with_values(&self, function: &PwAff) -> Result<PwAff> {
        self.0.iter().try_fold(function.clone(), |function, size| {
            // That parameter is then the first.
            let first = function.align_params(&Space::unit()?.add_param(&Id::new(&name(*size))?)?)?;
            let factor = first.only_piece()?.expect("a row is affine").coefficient(Dim::Param, 0)?;
            function.sub(&excess(&function.domain_space()?, *size)?.scale(&factor)?)
        })
    }
}
