//! Finds regions in a function that has no pragmas: the outermost loops that have a model without opaque statements.

use std::collections::HashSet;

use bumpalo::Bump;

use crate::c::Scopes;
use crate::c::normal::live::{Flow, Live, after_each};
use crate::c::syntax::{Stmt, StmtKind};
use crate::text::Site;
use crate::{Diagnostic, Layout, Region, Role, Selection, Span, extract, split};

/// Inside the user's team, only a nest this deep can gain, since it gets no threads.
const DEPTH_IN_TEAM: usize = 3;

/// The most statements of neighbouring nests that become one region, so that they can be fused.
const MOST_JOINED: usize = 8;

struct Search<'s, 'a> {
    body: &'a Site<'a>,
    scopes: &'s Scopes<'a>,
    wanted: Selection<'s>,
    /// Each loop or function that is no region, with the reason.
    passed_over: &'s mut Vec<(Span, Diagnostic)>,
}

/// What is known at a place in the function.
#[derive(Clone, Default)]
struct Around {
    /// The variables that are live after the statement, and where a `break` or `continue` in it goes on.
    after: Live,
    jumped: Live,
    is_in_team: bool,
    /// The loops from here inwards that a directive has claimed.
    claimed: usize,
}

/// `body` is all of a function's. It `is_in_team` if only the user's teams call that.
pub fn regions<'a>(
    body: &'a Site<'a>,
    wanted: Selection,
    is_in_team: bool,
    passed_over: &mut Vec<(Span, Diagnostic)>,
) -> Vec<Region> {
    let arena = Bump::new();
    let unit = body.outline.unit;
    if ["for", "while"].into_iter().all(|word| unit.uses(word, body.body()).is_empty()) {
        return Vec::new();
    }
    let mut scopes = Scopes::new(body, &arena);
    let offloaded = unit.pragmas_before(body.body()).iter().find(|pragma| {
        pragma.starts_with("acc")
            || pragma.starts_with("omp") && pragma.words.iter().any(|word| word.is("target"))
    });
    let statements = match offloaded {
        Some(pragma) => {
            Err(Diagnostic::new(unit.line_span(pragma.origin.line), "this function has code for a device"))
        }
        None if unit.is_renumbered => {
            Err(Diagnostic::new(body.place.pragma, "this file has `#line` directives"))
        }
        None => scopes.statements(),
    };
    match statements {
        Ok(statements) => Search { body, scopes: &scopes, wanted, passed_over }
            .list(statements, &Around { is_in_team, ..Around::default() }),
        Err(reason) => {
            passed_over.push((body.place.pragma, reason));
            Vec::new()
        }
    }
}

/// The nests of a marked region, each as a region of its own.
pub fn nests<'a>(marked: &'a Site<'a>, wanted: Selection, is_in_team: bool) -> Vec<Region> {
    let arena = Bump::new();
    let mut scopes = Scopes::new(marked, &arena);
    let Ok(statements) = scopes.statements() else { return Vec::new() };
    let mut search = Search {
        body: marked,
        scopes: &scopes,
        wanted: Selection { judge: None, ..wanted },
        passed_over: &mut Vec::new(),
    };
    search.list(statements, &Around { is_in_team, ..Around::default() })
}

/// Whether a region brings nothing that would hold back its neighbours if they were one.
fn is_plain(region: &Region) -> bool {
    region.reaches.is_empty()
        && region.normal.tests.is_empty()
        && region.loops.iter().all(|source| !source.marks.is_threaded)
        && region.variables.iter().all(|variable| variable.layout != Layout::Table)
}

fn depth(statement: &Stmt) -> usize {
    usize::from(statement.is_loop()) + statement.parts().1.into_iter().map(depth).max().unwrap_or(0)
}

impl<'a> Search<'_, 'a> {
    fn model(&self, first: &Stmt, last: &Stmt, around: &Around) -> Result<Region, Diagnostic> {
        let mut site = self.body.part(first.tokens.0..last.tokens.1 + 1)?;
        let live =
            around.after.iter().chain(&around.jumped).map(|object| self.scopes.object(*object).name.clone());
        if !self.wanted.keeps_loops && self.body.is_body {
            site.know_live(HashSet::from_iter(live));
        }
        let mut region = extract::region(&site, self.wanted)?;
        if !self.wanted.keeps_loops && !self.wanted.is_for_device && split::is_tangled(&region) {
            return Err(Diagnostic::new(
                first.span,
                "too many of the loops in this one have bounds of their own",
            ));
        }
        region.is_in_team = around.is_in_team;
        region.coarse.iter_mut().for_each(|coarse| coarse.is_in_team = around.is_in_team);
        if let Some(opaque) = region
            .statements
            .iter()
            .find(|statement| statement.is_opaque && !region.is_independent(statement))
        {
            return Err(opaque.obstacle.clone().expect("an opaque statement has its cause"));
        }
        if !region
            .statements
            .iter()
            .any(|statement| statement.role == Role::Computation && !statement.iterators.is_empty())
        {
            let obstacle = region.statements.iter().find_map(|statement| statement.obstacle.clone());
            return Err(obstacle
                .unwrap_or_else(|| Diagnostic::new(first.span, "this loop leaves nothing that is used")));
        }
        self.wanted.judge.map_or(Ok(()), |judge| judge(&region)).map(|()| region)
    }

    fn list(&mut self, statements: &'a [Stmt<'a>], around: &Around) -> Vec<Region> {
        let live = after_each(self.scopes, statements, &around.after, &around.jumped);
        let mut found = Vec::new();
        let mut run = Vec::new();
        // A device saves transfers on nests that are one region. Stored schedules are for those too.
        let always_joins = self.wanted.is_for_device || self.wanted.keeps_loops;
        let size = |region: &Region| {
            region.statements.iter().filter(|statement| statement.role == Role::Computation).count()
        };
        for (statement, after) in statements.iter().zip(live) {
            let around = Around { after, ..around.clone() };
            match self.nest(statement, &around) {
                Some(region) if always_joins || self.body.is_body && is_plain(&region) => {
                    let so_far: usize = run.iter().map(|one: &(_, _, Region)| size(&one.2)).sum();
                    if !always_joins && so_far + size(&region) > MOST_JOINED {
                        found.extend(self.joined(std::mem::take(&mut run)));
                    }
                    run.push((statement, around, region));
                }
                other => {
                    found.extend(self.joined(std::mem::take(&mut run)));
                    found
                        .extend(other.map_or_else(|| self.inside(statement, &around), |region| vec![region]));
                }
            }
        }
        found.extend(self.joined(run));
        found
    }

    fn joined(&self, run: Vec<(&Stmt, Around, Region)>) -> Vec<Region> {
        match &run[..] {
            [first, .., last] if let Ok(all) = self.model(first.0, last.0, &last.1) => {
                vec![Region { inner: run.into_iter().map(|one| one.2).collect(), ..all }]
            }
            _ => run.into_iter().map(|one| one.2).collect(),
        }
    }

    /// The region that is all of `statement`.
    fn nest(&mut self, statement: &'a Stmt<'a>, around: &Around) -> Option<Region> {
        let directives = self.body.directives_at(statement.tokens.0);
        let is_team = directives.iter().any(|directive| directive.is("parallel")) && depth(statement) > 0;
        let is_loop = if self.wanted.keeps_loops {
            matches!(statement.kind, StmtKind::For(_))
        } else {
            statement.is_loop()
        };
        if !is_loop && !is_team || around.claimed > 0 || around.is_in_team && depth(statement) < DEPTH_IN_TEAM
        {
            return None;
        }
        let mut region = self
            .model(statement, statement, around)
            .map_err(|why| self.passed_over.push((statement.span, why)))
            .ok()?;
        let loops = statement.walk().into_iter().filter(|statement| statement.is_loop()).count();
        let has_own_loop = region.statements.iter().any(|statement| statement.body.has_loop());
        if self.body.is_body && (loops > depth(statement) || has_own_loop && loops > 1) {
            // What has passed the judge as a whole will hardly fail in its parts.
            let wanted = Selection { judge: None, ..self.wanted };
            region.inner = Search { wanted, passed_over: &mut Vec::new(), ..*self }.inside(statement, around);
        }
        Some(region)
    }

    fn inside(&mut self, statement: &'a Stmt<'a>, around: &Around) -> Vec<Region> {
        let directives = self.body.directives_at(statement.tokens.0);
        let mut around = around.clone();
        let is_openmp = |directive: &&crate::text::Directive| {
            !["ivdep", "independent", "barrier", "flush"].into_iter().any(|word| directive.is(word))
        };
        for directive in directives.iter().filter(is_openmp) {
            if directive.is("simd") || directive.is("atomic") || directive.is("sections") {
                return Vec::new();
            }
            (around.is_in_team, around.claimed) = (true, around.claimed.max(directive.collapsed()));
        }
        if !statement.is_loop() && !matches!(statement.kind, StmtKind::Block(_))
            || statement.is_loop()
            || !directives.is_empty()
        {
            around.claimed = around.claimed.saturating_sub(1);
        }
        if statement.is_loop() {
            around.after.extend(Flow::of_iterations(self.scopes, statement).reads);
            around.jumped = around.after.clone();
        }
        match statement.kind {
            StmtKind::Block(inner) => self.list(inner, &around),
            _ => {
                if !statement.is_loop() && !matches!(statement.kind, StmtKind::If(..)) {
                    around.after.extend(Flow::of(self.scopes, statement).reads);
                    around.jumped.extend(around.after.clone());
                }
                statement
                    .parts()
                    .1
                    .into_iter()
                    .flat_map(|inner| self.list(std::slice::from_ref(inner), &around))
                    .collect()
            }
        }
    }
}
