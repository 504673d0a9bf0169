//! The pairs of instances that the user has promised to be independent.

use scopc_frontend::{Independence, Region};
use scopc_isl::{Dim, Map, Result, UnionMap};

use crate::Statement;

/// `{ Stmt[] -> Stmt[] }`: the pairs in different iterations of one run of a loop with a promise. Loops in which the
/// analysis knows all are left out.
pub fn independent(region: &Region, statements: &[Statement]) -> Result<UnionMap> {
    let mut all = UnionMap::empty()?;
    for (promised, promise) in region.loops.iter().filter_map(|one| Some((one, one.marks.independence?))) {
        let is_inside = |statement: &&Statement| {
            promised.statements.contains(&statement.origin) && statement.iterators.len() > promised.depth
        };
        let inside = Vec::from_iter(statements.iter().filter(is_inside));
        let is_unknown = |statement: &&Statement| {
            statement.body.accesses().iter().any(|(access, _)| access.index.is_none())
        };
        let is_of_use = match inside.iter().any(|statement| statement.is_opaque) {
            true => promise == Independence::Whole,
            false => inside.iter().any(is_unknown),
        };
        for (first, second) in
            inside.iter().filter(|_| is_of_use).flat_map(|a| inside.iter().map(move |b| (a, b)))
        {
            let pairs = Map::universe(&first.domain.space()?.to(&second.domain.space()?)?)?;
            let same_run =
                (0..promised.depth).try_fold(pairs, |pairs, at| pairs.equate(Dim::In, at, Dim::Out, at))?;
            all = all.add_map(&same_run.subtract(&same_run.equate(
                Dim::In,
                promised.depth,
                Dim::Out,
                promised.depth,
            )?)?)?;
        }
    }
    Ok(all)
}
