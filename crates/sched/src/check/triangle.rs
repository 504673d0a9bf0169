//! Finds out whether a loop can be jammed although it has other statements beside its inner loop, as a substitution has.
//!
//! A few of its iterations share most of their inner loops. It can if that common part may run before the rest of those
//! iterations, or after it. That follows from the dependences alone, whatever the scheduler meant.

use std::collections::BTreeMap;

use scopc_isl::{Map, Result};
use scopc_scop::{Scop, StmtId};

use crate::promote::fold::users;
use crate::{Checked, Loop, Step, Tree};

/// The statements in such inner loops, each with whether its inner counter is always after the outer one.
pub fn triangles(checked: &Checked) -> Result<BTreeMap<StmtId, bool>> {
    let scop = checked.scop();
    let mut found = BTreeMap::new();
    // The iterations of the outer loop may share one copy of a temporary.
    let is_folded = |user: &StmtId| {
        checked.stores().iter().any(|store| store.loops > 0 && users(scop, store.variable).contains(user))
    };
    for (leaf, loops) in checked.tree().leaves() {
        if let [.., outer, _] = &loops[..]
            && leaf.jam.first().is_some_and(|factor| *factor > 1)
            && !outer.body.statements().iter().any(is_folded)
        {
            found.extend(side(scop, leaf.statement, &loops)?.map(|is_after| (leaf.statement, is_after)));
        }
    }
    Ok(found)
}

/// Whether the last of the `loops` around `id` is always after the one around it, and not before it. It is absent if the two
/// are no such triangle.
pub(crate) fn side(scop: &Scop, id: StmtId, loops: &[&Loop]) -> Result<Option<bool>> {
    let [around @ .., outer @ Loop { step: Step::Point(_), body: Tree::Sequence(parts), .. }, inner] = loops
    else {
        return Ok(None);
    };
    let others =
        Vec::from_iter(parts.iter().filter(|part| matches!(part, Tree::Leaf(_))).flat_map(Tree::statements));
    if others.len() + 1 != parts.len() || inner.body.statements() != [id] {
        return Ok(None);
    }
    let domain = &scop.statement(id).domain;
    let (row, column) = (outer.counter_of(id)?, inner.counter_of(id)?);
    let is_after = domain.is_subset(&column.gt_set(&row)?)?;
    if !is_after && !domain.is_subset(&column.lt_set(&row)?)? {
        return Ok(None);
    }
    let tied =
        around.iter().try_fold(scop.dependences.all()?, |tied, level| tied.eq_at(&level.counter()?))?;
    for other in others {
        // Each other statement stands at the column of the outer counter.
        let mut ends = [(id, column.clone()), (other, outer.counter_of(other)?)];
        ends.rotate_left(usize::from(!is_after));
        let [(source, from), (sink, to)] = ends;
        let pairs = tied.extract_map(
            &scop.statement(source).domain.space()?.to(&scop.statement(sink).domain.space()?)?,
        )?;
        let columns = pairs.apply_domain(&Map::from_pw_aff(&from)?)?.apply_range(&Map::from_pw_aff(&to)?)?;
        if !columns.is_subset(&Map::lex_le(&columns.space()?.domain()?)?)? {
            return Ok(None);
        }
    }
    Ok(Some(is_after))
}
