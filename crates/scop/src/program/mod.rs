//! A region as a list of statements, in the form that the value analysis reads and the passes edit.

mod edit;
mod flow;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;

pub use edit::{assignment, cast, subscripts};
pub use flow::Range;
use scopc_frontend::{Access, Body, Expr, ExprKind, Layout, Role, VarId, Variable};
use scopc_isl::{
    Dim, Map, MultiUnionPwAff, NodeKind, PwAff, Result, Schedule, ScheduleNode, Set, Space, UnionMap,
    UnionPwAff, UnionSet, Val,
};

use crate::usage::Usage;
use crate::zones::LeftOut;
use crate::{Part, Scop, Statement, dependences};

/// A loop of the source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub id: usize,
    /// 1 if its counter grows, and -1 if it falls.
    pub direction: i64,
}

/// A statement, and the loops around it.
#[derive(Clone, Debug)]
pub struct Placed {
    pub statement: Statement,
    pub loops: Vec<Level>,
    /// The accumulators whose terms the user lets it take in any order.
    pub may_regroup: Vec<VarId>,
    /// Whether the source uses what each instance writes. It only saves a search for dead writes.
    pub was_needed: bool,
}

impl Deref for Placed {
    type Target = Statement;

    fn deref(&self) -> &Statement {
        &self.statement
    }
}

impl Placed {
    pub fn accesses(&self, variable: VarId) -> Vec<&Access> {
        self.body
            .accesses()
            .into_iter()
            .map(|one| one.0)
            .filter(|access| access.variable == variable)
            .collect()
    }

    pub fn writes(&self) -> Vec<&Access> {
        self.body.accesses().into_iter().map(|one| one.0).filter(|access| access.kind.writes()).collect()
    }

    pub fn usage(&self, variable: VarId) -> Usage {
        Usage::of(&self.body, variable)
    }

    /// `{ Stmt[] -> Array[] }`
    pub fn touched(&self, access: &Access) -> Result<Map> {
        access.relation.intersect_domain(&self.domain)
    }

    /// Its target, if it is one assignment or increment that does nothing else.
    pub fn only_write(&self) -> Option<&Access> {
        let Body::Expr(Expr { kind: ExprKind::Assign(_, target, _) | ExprKind::Unary(_, target), .. }) =
            &self.body
        else {
            return None;
        };
        target
            .as_access()
            .filter(|access| access.kind.writes() && !self.is_opaque && self.writes().len() == 1)
    }

    /// Its target and value, if it is one `=` that does nothing else.
    pub fn definition(&self) -> Option<(&Access, &Expr)> {
        let Body::Expr(Expr { kind: ExprKind::Assign(None, _, value), .. }) = &self.body else { return None };
        Some((self.only_write()?, value))
    }

    /// The number of loops around both statements.
    pub fn shared_loops(&self, other: &Placed) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a.id == b.id).count()
    }

    /// `{ Stmt[] -> [iteration] }` for the loop at `depth`.
    fn counter(&self, depth: usize) -> Result<PwAff> {
        PwAff::variable(&self.domain.space()?, depth)?.scale(&Val::int(self.loops[depth].direction)?)
    }

    /// The iterators of the outer `depth` loops.
    pub fn iterators(&self, depth: usize) -> Result<Vec<PwAff>> {
        (0..depth).map(|at| PwAff::variable(&self.domain.space()?, at)).collect()
    }

    /// `{ Stmt[] -> [outer iterators] }`
    pub fn prefix(&self, depth: usize) -> Result<Map> {
        let function = scopc_isl::MultiAff::prefix(&self.domain.space()?, &Space::set(depth)?)?;
        Map::from_multi_aff(&function)?.intersect_domain(&self.domain)
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    pub variables: Vec<Variable>,
    /// In the order of the source.
    pub statements: Vec<Placed>,
    /// The lengths of a table that could stand for each histogram.
    pub tables: HashMap<VarId, Vec<i64>>,
    /// The user's counter variables.
    counters: Vec<VarId>,
    /// The number that the next reference gets.
    references: std::cell::Cell<usize>,
    /// That of the next loop.
    loops: std::cell::Cell<usize>,
    /// Its clones share these.
    flows: Rc<RefCell<HashMap<VarId, flow::KnownFlow>>>,
}

/// Appends the statements below `node`, which is inside `loops`. `count` is the number of loops so far.
fn flatten(
    scop: &Scop,
    node: &ScheduleNode,
    loops: &[Level],
    count: &mut usize,
    found: &mut Vec<Placed>,
) -> Result<()> {
    let mut loops = loops.to_vec();
    match node.kind()? {
        NodeKind::Band => {
            let mut direction = 1;
            for counter in node.band_partial_schedule()?.at(0)?.parts()? {
                let slope = counter
                    .only_piece()?
                    .map(|function| function.coefficient(Dim::In, loops.len())?.to_i64());
                direction = slope.transpose()?.flatten().filter(|slope| *slope != 0).unwrap_or(direction);
            }
            loops.push(Level { id: *count, direction });
            *count += 1;
        }
        NodeKind::Leaf => {
            for set in node.domain()?.sets()? {
                let id = set.tuple_name()?.and_then(|name| scop.statement_named(&name));
                let Some(id) = id else { continue };
                found.push(Placed {
                    statement: scop.statement(id).clone(),
                    loops: loops.clone(),
                    may_regroup: scop.source(id).may_regroup.clone(),
                    was_needed: false,
                });
            }
        }
        _ => {}
    }
    (0..node.n_children()?).try_for_each(|at| flatten(scop, &node.child(at)?, &loops, count, found))
}

/// The order of `statements`, which share `depth` loops.
fn schedule(statements: &[Placed], depth: usize) -> Result<Schedule> {
    let id = |placed: &Placed| placed.loops.get(depth).map(|level| level.id);
    let mut all: Option<Schedule> = None;
    for run in statements.chunk_by(|a, b| id(a).is_some() && id(a) == id(b)) {
        let next = match id(&run[0]) {
            None => Schedule::from_domain(&UnionSet::from_set(&run[0].domain)?)?,
            Some(_) => {
                let counters: Result<Vec<_>> = run.iter().map(|placed| placed.counter(depth)).collect();
                let counter = UnionPwAff::from_parts(&counters?)?;
                schedule(run, depth + 1)?
                    .insert_partial_schedule(&MultiUnionPwAff::from_union_pw_aff(&counter)?)?
            }
        };
        all = Some(all.map_or(Ok(next.clone()), |all| all.sequence(&next))?);
    }
    all.map_or_else(|| Schedule::from_domain(&UnionSet::empty()?), Ok)
}

impl Program {
    pub fn new(scop: &Scop) -> Result<Program> {
        let mut statements = Vec::new();
        let mut references = 0;
        let mut loops = 0;
        flatten(scop, &scop.region.schedule.root()?, &[], &mut loops, &mut statements)?;
        for (access, _) in statements.iter().flat_map(|placed| placed.body.accesses()) {
            references = references.max(access.id.0 + 1);
        }
        let counter = |role| if let Role::Counter(id) = role { Some(id) } else { None };
        let mut tables = HashMap::new();
        for id in scop.region.variable_ids().filter(|id| scop.region.variable(*id).rank > 0) {
            tables.extend(crate::passes::table_lengths(&scop.region, id)?.map(|lengths| (id, lengths)));
        }
        Ok(Program {
            tables,
            variables: scop.region.variables.clone(),
            counters: scop.region.statements.iter().filter_map(|statement| counter(statement.role)).collect(),
            references: references.into(),
            loops: loops.into(),
            flows: Rc::default(),
            statements,
        })
    }

    /// The model of this program, under the guard of the `original` that it came from.
    pub fn scop(&self, original: &Scop) -> Result<Scop> {
        let mut placed = Vec::new();
        for one in &self.statements {
            if !one.domain.intersect_params(&original.context)?.is_empty()? {
                placed.push(one.clone());
            }
        }
        let schedule = schedule(&placed, 0)?;
        let statements: Vec<_> = placed.into_iter().map(|placed| placed.statement).collect();
        let parts = Part::new(&statements, &schedule, usize::MAX)?;
        let dependences = dependences::dependences(
            &original.region,
            &statements,
            &schedule,
            &parts,
            Some(&original.dependences),
        )?;
        let mut scop = Scop { statements, schedule, parts, dependences, ..original.clone() };
        scop.region.variables = self.variables.clone();
        Ok(scop)
    }

    pub fn variable(&self, id: VarId) -> &Variable {
        &self.variables[id.0]
    }

    pub fn variable_ids(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.variables.len()).map(VarId)
    }

    pub fn is_counter(&self, id: VarId) -> bool {
        self.counters.contains(&id)
    }

    /// The positions of the statements that touch `variable`.
    pub fn users(&self, variable: VarId) -> Vec<usize> {
        (0..self.statements.len()).filter(|at| !self.statements[*at].accesses(variable).is_empty()).collect()
    }

    /// Every access to `variable`, with its statement's position.
    pub fn accesses(&self, variable: VarId) -> Vec<(usize, &Access)> {
        let all = self.statements.iter().enumerate();
        all.flat_map(|(at, one)| one.accesses(variable).into_iter().map(move |access| (at, access))).collect()
    }

    pub fn writes(&self, variable: VarId) -> Vec<(usize, &Access)> {
        self.accesses(variable).into_iter().filter(|(_, access)| access.kind.writes()).collect()
    }

    /// Whether the variable may be touched in ways that no access shows.
    pub fn is_hidden(&self, id: VarId) -> bool {
        let variable = self.variable(id);
        let mut is_named = false;
        for statement in &self.statements {
            statement
                .body
                .walk(&mut |expr| is_named |= matches!(expr.kind, ExprKind::Variable(named) if named == id));
        }
        let is_reachable = variable.exposed || variable.ty.is_pointer() || variable.layout == Layout::Table;
        let is_watched = variable.element.qualifiers.volatile || variable.element.qualifiers.atomic;
        is_named || is_watched || is_reachable && self.statements.iter().any(|placed| placed.is_opaque)
    }

    /// Why the contents of a variable cannot be followed.
    pub fn left_out(&self, id: VarId) -> Option<LeftOut> {
        let is_tangled = |placed: &Placed| placed.usage(id).reads_own || placed.usage(id).writes > 1;
        if self.variable(id).element.scalar().is_none() {
            Some(LeftOut::NotNumbers)
        } else if self.is_hidden(id) {
            Some(LeftOut::Hidden)
        } else if self.accesses(id).iter().any(|(_, access)| access.index.is_none()) {
            Some(LeftOut::DynamicSubscript)
        } else {
            self.statements.iter().any(is_tangled).then_some(LeftOut::ReusedInStatement)
        }
    }

    /// Whether the accesses say which statements a variable's values pass between.
    pub fn has_flow(&self, id: VarId) -> bool {
        matches!(self.left_out(id), None | Some(LeftOut::ReusedInStatement))
    }

    pub fn time_space(&self) -> Result<Space> {
        Space::set(2 * self.statements.iter().map(|placed| placed.loops.len()).max().unwrap_or(0) + 1)
    }

    /// `{ Stmt[] -> Time[] }`. Positions in the list alternate with counters, and the first is not negative.
    pub fn time(&self, at: usize) -> Result<Map> {
        let statement = &self.statements[at];
        let time = self.time_space()?;
        let mut map = Map::universe(&statement.domain.space()?.drop_all_params()?.to(&time)?)?;
        for (depth, level) in statement.loops.iter().enumerate() {
            let first = self.statements.iter().position(|other| other.shared_loops(statement) > depth);
            let tie = if level.direction > 0 { Map::equate } else { Map::oppose };
            map = map.fix_val(Dim::Out, 2 * depth, &Val::int(first.unwrap_or(at) as u64)?)?;
            map = tie(&map, Dim::In, depth, Dim::Out, 2 * depth + 1)?;
        }
        for (number, dim) in (2 * statement.loops.len()..time.dim(Dim::Set)?).enumerate() {
            map = map.fix_val(Dim::Out, dim, &Val::int(if number == 0 { at as u64 } else { 0 })?)?;
        }
        map.intersect_domain(&statement.domain)
    }

    /// `{ Stmt[] -> Time[] }` for some statements.
    pub fn times(&self, statements: impl IntoIterator<Item = usize>) -> Result<UnionMap> {
        statements.into_iter().try_fold(UnionMap::empty()?, |all, at| all.add_map(&self.time(at)?))
    }

    /// The position of the statement that `instances` belong to.
    pub fn position(&self, instances: &Set) -> Result<usize> {
        let name = instances.tuple_name()?;
        let found = self.statements.iter().position(|placed| Some(&placed.name) == name.as_ref());
        Ok(found.expect("relations name only statements"))
    }
}
