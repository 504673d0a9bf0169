//! Branches and blocks become statement domains and a schedule tree.

use bumpalo::Bump;
use scopc_isl::{Id, Schedule, Set, UnionSet};

use super::body::Instances;
use super::{Extractor, Result};
use crate::c::normal::witnessed;
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::{Body, Diagnostic, Role, Span, Statement, Storage};

/// The order of some statements' instances, or `None` if there are no statements.
pub type Order = Option<Schedule>;

fn combine(
    parts: impl IntoIterator<Item = Order>,
    join: fn(&Schedule, &Schedule) -> scopc_isl::Result<Schedule>,
) -> Result<Order> {
    // In pairs, since each join takes time for all statements of both sides.
    let mut parts = Vec::from_iter(parts.into_iter().flatten());
    while parts.len() > 1 {
        let pairs =
            parts.chunks(2).map(|pair| pair.get(1).map_or(Ok(pair[0].clone()), |next| join(&pair[0], next)));
        parts = pairs.collect::<scopc_isl::Result<_>>()?;
    }
    Ok(parts.pop())
}

pub fn sequence(parts: impl IntoIterator<Item = Order>) -> Result<Order> {
    combine(parts, Schedule::sequence)
}

/// Adds `statements`, with those of each declaration in its place.
fn add_separate<'s>(statements: &[Stmt<'s>], all: &mut Vec<Stmt<'s>>) {
    for statement in statements {
        match statement.kind {
            StmtKind::Declaration(inner, _) => add_separate(inner, all),
            _ => all.push(*statement),
        }
    }
}

impl Extractor<'_> {
    /// Adds a statement with the instances in `domain`.
    pub(super) fn add(
        &mut self,
        domain: &Set,
        role: Role,
        span: Span,
        body: impl FnOnce(&mut Self, &Instances) -> Result<Body>,
    ) -> Result<Order> {
        let name = format!("S_{}", self.statements.len());
        let instances = Instances::new(&name, domain)?;
        let body = body(self, &instances)?;
        let domain = domain.set_tuple_id(&Id::new(&name)?)?;
        let order = Schedule::from_domain(&UnionSet::from_set(&domain)?)?;
        let iterators =
            self.counters.iter().map(|counter| self.scopes.object(*counter).name.clone()).collect();
        let regrouped = self.form.regrouped.iter().filter(|one| one.1.contains(span));
        let may_regroup = regrouped.filter_map(|one| self.ids.get(&one.0).copied()).collect();
        self.statements.push(Statement {
            name,
            role,
            iterators,
            domain,
            body,
            may_regroup,
            obstacle: None,
            is_opaque: false,
            span,
        });
        Ok(Some(order))
    }

    fn add_kill(&mut self, object: ObjectId, domain: &Set, span: Span) -> Result<Order> {
        self.add(domain, Role::Kill, span, |this, instances| this.kill(object, instances, span))
    }

    /// Kills the function's variables that nothing reads after the region.
    pub(super) fn final_kills(&mut self, domain: &Set) -> Result<Order> {
        let mut used: Vec<_> = self.ids.iter().map(|(object, id)| (*id, *object)).collect();
        used.sort();
        let mut kills = Vec::new();
        for (id, object) in used {
            let variable = &self.variables[id.0];
            if variable.storage == Storage::Local && !variable.live_after {
                kills.push(self.add_kill(object, domain, self.scopes.site.place.pragma)?);
            }
        }
        combine(kills, Schedule::set)
    }

    /// Adds one statement for all of `statement`.
    pub(super) fn add_whole(&mut self, statement: &Stmt, domain: &Set) -> Result<Order> {
        self.add_kept(statement, domain, self.not_counted(statement))
    }

    /// The same, where `obstacle` says why it is not taken apart.
    fn add_kept(&mut self, statement: &Stmt, domain: &Set, obstacle: Option<Diagnostic>) -> Result<Order> {
        self.note_base_pointers(statement, domain)?;
        let order = self.add(domain, Role::Computation, statement.span, |this, instances| {
            Ok(<[Body; 1]>::try_from(this.bodies(statement, instances)?)
                .map_or_else(Body::Block, |[only]| only))
        })?;
        let opaque = self.is_opaque(statement).then(|| self.why_opaque(statement));
        let added = self.statements.last_mut().expect("it was just added");
        (added.is_opaque, added.obstacle) = (opaque.is_some(), opaque.or(obstacle));
        Ok(order)
    }

    /// Whether `statement` does something, and has no loop and no opaque statement.
    fn is_plain(&self, statement: &Stmt) -> bool {
        let is_loop =
            |part: &&Stmt| matches!(part.kind, StmtKind::For(_) | StmtKind::While(..) | StmtKind::Do(..));
        statement.expressions().next().is_some()
            && !statement.walk().iter().any(is_loop)
            && !self.is_opaque(statement)
    }

    /// `statements` with each run of plain ones as a block.
    fn grouped<'s>(&self, statements: &[Stmt<'s>], arena: &'s Bump) -> Vec<Stmt<'s>> {
        let can_join =
            |statement: &Stmt| !matches!(statement.kind, StmtKind::Declare(..)) && self.is_plain(statement);
        let runs = statements.chunk_by(|a, b| can_join(a) && can_join(b)).map(|run| match run {
            [first, .., last] => Stmt {
                kind: StmtKind::Block(arena.alloc_slice_copy(run)),
                span: first.span.join(last.span),
                ..*first
            },
            _ => run[0],
        });
        runs.collect()
    }

    pub(super) fn block(&mut self, written: &[Stmt], domain: &Set) -> Result<Order> {
        let mut statements = Vec::new();
        let arena = Bump::new();
        add_separate(written, &mut statements);
        for witness in
            statements.extract_if(.., |statement| witnessed(statement).is_some()).collect::<Vec<_>>()
        {
            self.note_base_pointers(&witness, domain)?;
        }
        let statements = if self.groups { self.grouped(&statements, &arena) } else { statements };
        let mut parts = Vec::new();
        let mut ends = Vec::new();
        for (at, statement) in statements.iter().enumerate() {
            let span = statement.span;
            match statement.kind {
                StmtKind::Declare(object, _) if !self.can_hoist(object)? => {
                    parts.push(self.add_whole(
                        &Stmt { kind: StmtKind::Block(&statements[at..]), ..*statement },
                        domain,
                    )?);
                    break;
                }
                StmtKind::Declare(object, initial) => {
                    let id = self.declare(object, statement, Storage::Region)?;
                    parts.push(self.add_kill(object, domain, span)?);
                    if let Some(initial) = initial {
                        parts.push(
                            self.add_whole(&Stmt { kind: StmtKind::Expr(initial), ..*statement }, domain)?,
                        );
                    }
                    if !self.variables[id.0].live_after {
                        ends.push(self.add_kill(object, domain, span)?);
                    }
                }
                StmtKind::Block(_) if self.groups && self.is_plain(statement) => {
                    parts.push(self.add_whole(statement, domain)?)
                }
                StmtKind::Block(inner) => parts.push(self.block(inner, domain)?),
                StmtKind::For(header) if let Some(header) = header.counted() => {
                    parts.push(match self.counted_loop(&header, statement, domain)? {
                        Ok(order) => order,
                        Err(obstacle) => self.add_kept(statement, domain, Some(obstacle))?,
                    })
                }
                StmtKind::If(test, then, otherwise)
                    if let Some(holds) = self.exactly(Self::condition, test, domain)? =>
                {
                    let then = self.block(&[*then], &domain.intersect(&holds)?.coalesce()?)?;
                    let otherwise =
                        self.block(otherwise.copied().as_slice(), &domain.subtract(&holds)?.coalesce()?)?;
                    parts.push(combine([then, otherwise], Schedule::set)?);
                }
                _ => parts.push(self.add_whole(statement, domain)?),
            }
        }
        parts.push(combine(ends, Schedule::set)?);
        sequence(parts)
    }
}
