//! Converts orders from and to isl's schedule trees, whose statements may have other names.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use scopc_isl::{
    Dim, Error, Id, LoopType, MultiUnionPwAff, NodeKind, PwAff, Result, Schedule, ScheduleNode, UnionMap,
    UnionPwAff, UnionSet,
};
use scopc_scop::{Scop, StmtId};

use super::{Member, Order};
use crate::Row;

/// The name that each statement has outside scopc. One that has none is left out.
#[derive(Clone, Debug, Default)]
pub struct Names(pub BTreeMap<StmtId, String>);

impl Names {
    pub fn own(scop: &Scop) -> Names {
        Names(scop.statement_ids().map(|id| (id, scop.statement(id).name.clone())).collect())
    }

    fn statement(&self, name: Option<String>) -> Option<StmtId> {
        self.0.iter().find(|one| Some(one.1) == name.as_ref()).map(|one| *one.0)
    }

    /// The instances of the statements that have names.
    pub fn domain(&self, scop: &Scop, statements: &[StmtId]) -> Result<UnionSet> {
        let mut named = statements.iter().filter_map(|id| Some((scop.statement(*id), self.0.get(id)?)));
        named.try_fold(UnionSet::empty()?, |all, (one, name)| {
            all.add_set(&one.domain.set_tuple_id(&Id::new(name)?)?)
        })
    }

    /// Those of `pairs`, `{ Stmt[] -> Stmt[] }`, that have names at both ends.
    pub fn pairs(&self, scop: &Scop, pairs: &UnionMap) -> Result<UnionMap> {
        let mut all = UnionMap::empty()?;
        for map in pairs.maps()? {
            let space = map.space()?;
            let name = |dim| space.tuple_name(dim).map(|name| self.0.get(&scop.statement_named(&name?)?));
            if let (Some(from), Some(to)) = (name(Dim::In)?, name(Dim::Out)?) {
                all = all.add_map(
                    &map.set_tuple_id(Dim::In, &Id::new(from)?)?.set_tuple_id(Dim::Out, &Id::new(to)?)?,
                )?;
            }
        }
        Ok(all)
    }
}

struct Reader<'a> {
    scop: &'a Scop,
    names: &'a Names,
    /// What the schedule asks for in vain.
    ignored: RefCell<BTreeSet<String>>,
}

impl Reader<'_> {
    fn statements(&self, node: &ScheduleNode) -> Result<Vec<StmtId>> {
        let mut found = Vec::new();
        for set in node.domain()?.sets()? {
            found.extend(self.names.statement(set.tuple_name()?).filter(|_| set.is_empty() != Ok(true)));
        }
        found.sort();
        Ok(found)
    }

    fn member(&self, statements: &[StmtId], parts: Vec<PwAff>, is_parallel: bool) -> Result<Member> {
        let mut functions = BTreeMap::new();
        for part in parts {
            let id = self.names.statement(part.domain_space()?.tuple_name(Dim::Set)?);
            functions.extend(id.filter(|id| statements.contains(id)).map(|id| (id, part)));
        }
        for id in statements {
            let statement = self.scop.statement(*id);
            let name = &self.names.0[id];
            let fault = |what: &str| Error::Failed(format!("a band of the schedule {what} {name}"));
            let function = functions.get_mut(id).ok_or_else(|| fault("has no function for"))?;
            *function = function.set_tuple_id(Dim::In, &Id::new(&statement.name)?)?.drop_unused_params()?;
            for at in 0..function.dim(Dim::Param)? {
                let size = function.domain_space()?.dim_name(Dim::Param, at)?.unwrap_or_default();
                if self.scop.region.parameter(&size).is_none() {
                    return Err(fault(&format!("uses `{size}`, which is not a size of the region, for")));
                }
            }
            if !statement.domain.is_subset(&function.domain()?)? {
                return Err(fault("is not defined for all iterations of"));
            }
            if function.only_piece()?.is_some() {
                *function = function.gist(&function.domain()?)?;
            }
        }
        let (row, is_plain) = Row::of_functions(functions)?;
        Ok(Member { is_plain, ..Member::new(row, is_parallel) })
    }

    /// One band for all that is below `node`, where some statement has several places.
    fn flattened(&self, node: &ScheduleNode, statements: Vec<StmtId>) -> Result<Order> {
        let times =
            node.subtree_schedule()?.maps()?.iter().map(|map| map.function()).collect::<Result<Vec<_>>>()?;
        let member = |at| {
            self.member(&statements, times.iter().map(|time| time.at(at)).collect::<Result<_>>()?, false)
        };
        let rows = (0..times[0].size()?).map(member).collect::<Result<_>>()?;
        Ok(Order::band(rows, false, Order::Leaf(statements)))
    }

    fn order(&self, node: &ScheduleNode) -> Result<Order> {
        let statements = self.statements(node)?;
        match node.kind()? {
            _ if statements.is_empty() => Ok(Order::Leaf(statements)),
            NodeKind::Leaf => Ok(Order::Leaf(statements)),
            NodeKind::Band => {
                let all = node.band_partial_schedule()?;
                let body = self.order(&node.child(0)?)?;
                let inside = body.statements();
                let member = |at| {
                    let copies = (node.band_loop_type(at)? != LoopType::Unroll).then_some(1);
                    Ok(Member {
                        copies,
                        ..self.member(&inside, all.at(at)?.parts()?, node.band_is_coincident(at)?)?
                    })
                };
                for option in node.band_options()?.sets()? {
                    let name = option.tuple_name()?.unwrap_or("isolate".into());
                    self.ignored.borrow_mut().extend((name != "unroll").then(|| format!("option `{name}`")));
                }
                let rows = (0..if inside.is_empty() { 0 } else { all.size()? })
                    .map(member)
                    .collect::<Result<_>>()?;
                Ok(Order::band(rows, node.band_is_permutable()?, body))
            }
            NodeKind::Sequence | NodeKind::Set => {
                let children =
                    (0..node.n_children()?).map(|at| node.child(at)?.child(0)).collect::<Result<Vec<_>>>()?;
                let mut places =
                    children.iter().map(|child| self.statements(child)).collect::<Result<Vec<_>>>()?.concat();
                places.sort();
                if places.windows(2).any(|pair| pair[0] == pair[1]) {
                    return self.flattened(node, statements);
                }
                let mut parts = children.iter().map(|child| self.order(child)).collect::<Result<Vec<_>>>()?;
                parts.retain(|part| !part.statements().is_empty());
                Ok(Order::sequence(parts))
            }
            NodeKind::Mark => {
                self.ignored.borrow_mut().insert(format!("mark `{}`", node.mark()?.name()?));
                self.order(&node.child(0)?)
            }
            _ => self.order(&node.child(0)?),
        }
    }
}

impl Order {
    /// The order that `schedule` gives those of its statements that have `names`, at all their instances. Also the marks and
    /// the options that it leaves out.
    pub fn from_isl(scop: &Scop, schedule: &Schedule, names: &Names) -> Result<(Order, BTreeSet<String>)> {
        let reader = Reader { scop, names, ignored: RefCell::default() };
        Ok((reader.order(&schedule.root()?.child(0)?)?.recognised(&[])?, reader.ignored.take()))
    }

    pub fn to_isl(&self, scop: &Scop, names: &Names) -> Result<Schedule> {
        let has_names = |part: &&Order| part.statements().iter().any(|id| names.0.contains_key(id));
        match self {
            Order::Sequence(parts) if has_names(&self) => {
                let mut all = parts.iter().filter(has_names).map(|part| part.to_isl(scop, names));
                let first = all.next().expect("some part has names")?;
                all.try_fold(first, |all, next| all.sequence(&next?))
            }
            Order::Band(band) if has_names(&self) => {
                let mut rows: Option<MultiUnionPwAff> = None;
                for member in &band.rows {
                    let named = self.statements().into_iter().filter_map(|id| Some((id, names.0.get(&id)?)));
                    let counter = member.counter()?;
                    let parts =
                        named.map(|(id, name)| counter.function(id).set_tuple_id(Dim::In, &Id::new(name)?));
                    let row = MultiUnionPwAff::from_union_pw_aff(&UnionPwAff::from_parts(
                        &parts.collect::<Result<Vec<_>>>()?,
                    )?)?;
                    rows = Some(rows.map_or(Ok(row.clone()), |rows| rows.flat_range_product(&row))?);
                }
                let all = band
                    .body
                    .to_isl(scop, names)?
                    .insert_partial_schedule(&rows.expect("a band has a row"))?;
                let node = all.root()?.child(0)?.band_set_permutable(band.is_permutable)?;
                (0..)
                    .zip(&band.rows)
                    .try_fold(node, |node, (at, one)| {
                        let kind = if one.copies.is_none() { LoopType::Unroll } else { LoopType::Default };
                        node.band_set_coincident(at, one.is_parallel)?.band_set_loop_type(at, kind)
                    })?
                    .schedule()
            }
            _ => Schedule::from_domain(&names.domain(scop, &self.statements())?),
        }
    }
}
