//! Finds where a statement's write meets its other references.

use scopc_frontend::{Body, ExprKind};
use scopc_isl::{Map, Result, UnionMap};
use scopc_scop::Statement;

/// `{ Stmt[] -> Stmt[] }`: the dependences of `statement` on itself between its write and a reference
/// with other subscripts. Absent unless the statement is a reduction, or ends in an assignment and writes nothing else but its own variables.
///
/// Direct dependences are enough for a nest that holds this statement alone: when two of its
/// instances touch one element, so does a chain of direct dependences between them, inside the nest.
pub fn conflicts(statement: &Statement, dependences: &UnionMap) -> Result<Option<Map>> {
    let space = statement.domain.space()?.map_from_set()?;
    // Nothing else reaches a reduction's accumulator.
    if statement.reduction.is_some_and(|reduction| !reduction.is_scalar) {
        return Map::empty(&space).map(Some);
    }
    let mut last = &statement.body;
    while let Body::Block(parts) = last
        && let [.., inner] = &parts[..]
    {
        last = inner;
    }
    let Body::Expr(expr) = last else { return Ok(None) };
    let ExprKind::Assign(_, target, _) = &expr.kind else { return Ok(None) };
    let Some(write) = target.as_access().filter(|write| write.certain) else { return Ok(None) };
    let mut meetings = Map::empty(&space)?;
    for (access, _) in statement.body.accesses().into_iter().filter(|(access, _)| access.id != write.id) {
        if access.kind.writes() {
            return Ok(None);
        }
        if access.variable == write.variable && !access.is_same_element(write)? {
            let meeting = write.relation.apply_range(&access.relation.reverse()?)?;
            meetings = meetings.union(&meeting)?.union(&meeting.reverse()?)?;
        }
    }
    Ok(Some(dependences.extract_map(&space)?.intersect(&meetings)?.coalesce()?))
}
