//! One pair of instances out of a dependence, to show to users.

use scopc_frontend::{Access, Span, VarId};
use scopc_isl::{Dim, Map, Result, Set, UnionMap, Val};

use crate::{Scop, StmtId};

/// Two accesses to one element, of which at least one writes it.
#[derive(Clone, Debug)]
pub struct Meeting {
    pub variable: VarId,
    /// The earlier and the later, each with whether it writes.
    pub accesses: [(Span, bool); 2],
    /// Whether both are made whatever the data, at affine subscripts.
    pub is_certain: bool,
}

#[derive(Clone, Debug)]
pub struct Witness {
    /// The instance that the source runs first, and the one that depends on it.
    pub instances: [(StmtId, Vec<i64>); 2],
    /// Sizes at which both exist.
    pub sizes: Vec<(String, i64)>,
    /// Absent if what orders them is an opaque statement.
    pub meeting: Option<Meeting>,
}

type Filter<'a> = &'a dyn Fn(&Access, &Access) -> bool;

/// The first of `pairs` in which a value passes from one access to another, or else in which two meet at all.
fn meeting(
    scop: &Scop,
    [first, second]: [StmtId; 2],
    pairs: &Map,
    is_wanted: Filter,
) -> Result<(Map, Option<Meeting>)> {
    for passes_value in [true, false] {
        for (early, early_span) in scop.statement(first).body.accesses() {
            for (late, late_span) in scop.statement(second).body.accesses() {
                let writes = [early.kind.writes(), late.kind.writes() && !passes_value];
                if early.variable != late.variable
                    || !is_wanted(early, late)
                    || writes == [false; 2]
                    || passes_value && !late.kind.reads()
                {
                    continue;
                }
                let meeting = pairs.intersect(&early.relation.apply_range(&late.relation.reverse()?)?)?;
                if !meeting.is_empty()? {
                    let accesses = [(early_span, writes[0]), (late_span, writes[1])];
                    return Ok((
                        meeting,
                        Some(Meeting {
                            variable: early.variable,
                            accesses,
                            is_certain: early.certain && late.certain,
                        }),
                    ));
                }
            }
        }
    }
    Ok((pairs.clone(), None))
}

impl Witness {
    /// One of `pairs`, which is `{ Source[] -> Sink[] }`, at small sizes.
    pub fn of(scop: &Scop, pairs: &UnionMap) -> Result<Option<Witness>> {
        Witness::first(scop, pairs, None)
    }

    /// The same among the pairs in which two accesses meet that `is_wanted` picks.
    pub fn through(scop: &Scop, pairs: &UnionMap, is_wanted: Filter) -> Result<Option<Witness>> {
        Witness::first(scop, pairs, Some(is_wanted))
    }

    fn first(scop: &Scop, pairs: &UnionMap, is_wanted: Option<Filter>) -> Result<Option<Witness>> {
        let mut all = Vec::new();
        for map in pairs.maps()? {
            let space = map.space()?;
            let map = map.intersect_params(&scop.context)?;
            let end = |dim| space.tuple_name(dim).map(|name| scop.statement_named(&name?));
            if let (Some(first), Some(second), false) = (end(Dim::In)?, end(Dim::Out)?, map.is_empty()?) {
                all.push(([first, second], map));
            }
        }
        all.sort_by_key(|one| one.0);
        let meetings = all
            .into_iter()
            .map(|(ends, pairs)| Ok((ends, meeting(scop, ends, &pairs, is_wanted.unwrap_or(&|_, _| true))?)));
        let is_found = |one: &Result<(_, (Map, Option<Meeting>))>| {
            is_wanted.is_none() || !matches!(one, Ok((_, (_, None))))
        };
        let Some((ends, (pairs, meeting))) = meetings.into_iter().find(is_found).transpose()? else {
            return Ok(None);
        };
        let count = pairs.dim(Dim::Param)?;
        let depth = pairs.dim(Dim::In)?;
        let flat = pairs.move_dims(Dim::Out, 0, Dim::In, 0, depth)?.range()?;
        let mut points: Set = flat.move_dims(Dim::Set, 0, Dim::Param, 0, count)?;
        for at in 0..count {
            let natural = points.lower_bound_val(Dim::Set, at, &Val::int(0)?)?;
            points = if natural.is_empty()? { points } else { natural };
        }
        let point = points
            .first_point()?
            .ok_or_else(|| scopc_isl::Error::Failed("a dependence has no first pair".into()))?;
        let mut sizes = Vec::new();
        for (at, value) in point[..count].iter().enumerate() {
            sizes.extend(pairs.space()?.dim_name(Dim::Param, at)?.map(|name| (name, *value)));
        }
        let (first, second) = point[count..].split_at(depth);
        Ok(Some(Witness { instances: [(ends[0], first.into()), (ends[1], second.into())], sizes, meeting }))
    }

    /// The iteration of the first or the second instance, as `i = 0, j = 1`.
    pub fn iteration(&self, scop: &Scop, end: usize) -> String {
        let (id, values) = &self.instances[end];
        let each =
            scop.statement(*id).iterators.iter().zip(values).map(|(name, value)| format!("{name} = {value}"));
        Vec::from_iter(each).join(", ")
    }
}
