//! Reads the user's OpenMP: the region becomes what one thread of the team would run, and its loops keep their promises.

use std::collections::HashSet;

use super::Form;
use super::live::Flow;
use super::pass::Pass;
use super::print::Printer;
use crate::c::Scopes;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::text::Directive;
use crate::{Diagnostic, Independence, Span, Storage};

/// The clauses that change nothing in what one thread computes.
const HARMLESS: &str =
    "shared schedule nowait if num_threads proc_bind safelen simdlen aligned nontemporal order collapse";
/// What a team may call to report on itself.
const REPORTS: &str =
    "printf fprintf puts fputs fflush omp_get_num_threads omp_get_max_threads omp_get_num_procs";

pub fn kept(span: Span, why: &str) -> Diagnostic {
    Diagnostic::new(span, format!("{why}, so this code keeps its own OpenMP"))
}

/// Where the walk is in the user's constructs.
#[derive(Clone, Default)]
struct Team {
    /// The variables of which each thread has its own.
    private: HashSet<ObjectId>,
    /// Whether only one thread runs each instance of the statement.
    is_shared_out: bool,
    /// Whether the team starts the region, with all threads, and has only declared variables so far.
    may_report: bool,
}

struct OpenMp<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    form: &'s mut Form<'a>,
    team: Option<Team>,
    /// The tokens whose directives have been read.
    seen: HashSet<usize>,
    refusal: Option<Diagnostic>,
    /// Whether promises may be about other loops than those of the source.
    is_transformed: bool,
}

pub fn run<'a>(
    scopes: &mut Scopes<'a>,
    region: &'a Stmt<'a>,
    form: &mut Form<'a>,
) -> Result<&'a Stmt<'a>, Diagnostic> {
    let site = scopes.site;
    let (transformations, all): (Vec<_>, Vec<_>) = (site.tokens.start..=site.tokens.end)
        .flat_map(|token| site.directives_at(token))
        .partition(Directive::transforms);
    let is_known = |word: &&str| {
        ["parallel", "for", "simd", "single", "master", "barrier", "ivdep", "independent"].contains(word)
    };
    if let Some(other) = all.iter().find(|directive| !directive.words.iter().all(is_known)) {
        return Err(kept(other.span, &format!("scopc does not model `omp {}`", other.words.join(" "))));
    }
    if let Some(barrier) =
        all.iter().find(|one| one.is("barrier") && !all.iter().any(|directive| directive.is("parallel")))
    {
        return Err(kept(barrier.span, "this barrier is for a team that starts outside the region"));
    }
    let StmtKind::Block(statements) = region.kind else { return Ok(region) };
    if all.is_empty() {
        return Ok(region);
    }
    let mut pass = OpenMp {
        scopes,
        form,
        team: None,
        seen: HashSet::new(),
        refusal: None,
        is_transformed: !transformations.is_empty(),
    };
    let kind = StmtKind::Block(pass.list(statements));
    let tokens = (site.tokens.start..=site.tokens.end).filter(|token| !pass.seen.contains(token));
    if let Some(missed) = tokens
        .flat_map(|token| site.directives_at(token))
        .find(|directive| !directive.is("barrier") && !directive.is("independent") && !directive.transforms())
    {
        pass.refusal.get_or_insert(kept(missed.span, "scopc cannot read the statement that this is for"));
    }
    pass.refusal.map_or(Ok(scopes.arena.alloc(region.with(kind))), Err)
}

impl<'a> Pass<'a> for OpenMp<'_, 'a> {
    fn scopes(&mut self) -> &mut Scopes<'a> {
        self.scopes
    }

    /// Every thread evaluates it unless the work is shared out.
    fn expr(&mut self, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let Some(team) = self.team.as_ref().filter(|team| !team.is_shared_out) else { return expr };
        let is_private = |target: &Expr| {
            matches!(target.kind, ExprKind::Element(object, subscripts)
                if team.private.contains(&object) && (subscripts.is_empty() || !self.scopes.object(object).ty.is_pointer()))
        };
        if let Some(effect) = expr
            .walk()
            .into_iter()
            .find(|part| part.is_impure_call() || part.target().is_some_and(|target| !is_private(target)))
        {
            self.refusal.get_or_insert(kept(effect.span, "each thread of the team does this"));
        }
        expr
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> &'a Stmt<'a> {
        let mut all = self.scopes.site.directives_at(statement.tokens.0);
        all.retain(|directive| !directive.is("barrier") && !directive.transforms());
        // What other rewrites have put around a loop has the loop's tokens.
        let is_for_loop =
            all.iter().any(|directive| !matches!(directive.words[..], ["parallel" | "single" | "master"]));
        if is_for_loop && !matches!(statement.kind, StmtKind::For(_)) || !self.seen.insert(statement.tokens.0)
        {
            all.clear();
        }
        let outer = self.team.clone();
        let new = self.construct(statement, &all).unwrap_or_else(|why| {
            self.refusal.get_or_insert(why);
            statement
        });
        let goes_on = matches!(statement.kind, StmtKind::Declare(..) | StmtKind::Declaration(..));
        self.team = outer.map(|team| Team { may_report: team.may_report && goes_on, ..team });
        new
    }
}

impl<'a> OpenMp<'_, 'a> {
    /// The variables of `statement` that the clause with this name lists.
    fn listed(&self, directive: &Directive, name: &str, statement: &'a Stmt<'a>) -> Vec<ObjectId> {
        let names = directive.variables(name);
        let declared = HashSet::<ObjectId>::from_iter(statement.declared());
        let mut all = statement.mentioned();
        all.retain(|object| {
            !declared.contains(object) && names.contains(&&self.scopes.object(*object).name[..])
        });
        all
    }

    /// `body` with its own copies of `private`, and of `copied` with their values.
    fn with_private(
        &mut self,
        body: &'a Stmt<'a>,
        private: &[ObjectId],
        copied: &[ObjectId],
    ) -> (&'a Stmt<'a>, Vec<ObjectId>) {
        let (body, twins) = self.scopes.with_twins(body, &[copied, private].concat());
        let mut all = Vec::new();
        for (at, twin) in twins.iter().enumerate() {
            all.push(match copied.get(at).map(|original| self.scopes.named(*original, body.span)) {
                Some(value) => self.scopes.defined(*twin, value, body),
                None => body.with(StmtKind::Declare(*twin, None)),
            });
        }
        all.push(*body);
        (self.scopes.block(&all, body), twins)
    }

    fn construct(
        &mut self,
        statement: &'a Stmt<'a>,
        directives: &[Directive],
    ) -> Result<&'a Stmt<'a>, Diagnostic> {
        let Some((directive, rest)) = directives.split_first() else {
            self.team.iter_mut().for_each(|team| {
                team.may_report &= statement.parts().0.is_empty() && !statement.is_loop()
                    || matches!(statement.kind, StmtKind::Declare(..))
            });
            return Ok(self.parts(statement));
        };
        let refuse = |why: &str| Err(kept(directive.span, why));
        for (name, operands) in &directive.clauses {
            let is_data = ["private", "firstprivate", "lastprivate", "linear", "reduction"].contains(name);
            let is_shared = *name == "default" && matches!(operands[..], ["shared" | "none"]);
            let has_effects = operands.iter().any(|word| ["=", "++", "--", "inscan", "task"].contains(word));
            if has_effects || !(is_data || is_shared || HARMLESS.split(' ').any(|text| text == *name)) {
                return refuse(&format!("scopc does not model this `{name}` clause"));
            }
        }
        let [private, mut copied, reduced] =
            ["private", "firstprivate", "reduction"].map(|name| self.listed(directive, name, statement));
        let written = super::places::written(statement);
        copied.retain(|object| {
            if self.scopes.object(*object).ty.is_pointer() {
                statement.changed().contains(object)
            } else {
                written.contains(object)
            }
        });
        self.form.regrouped.extend(reduced.iter().map(|object| (*object, statement.span)));
        if directive.is("parallel") {
            if self.team.is_some() {
                return refuse("this team starts inside another");
            }
            self.form.team.get_or_insert(directive.span);
            let is_plain = !directive.clauses.iter().any(|clause| ["if", "num_threads"].contains(&clause.0));
            let may_report = is_plain && statement.tokens.0 == self.scopes.site.tokens.start;
            self.team =
                Some(Team { private: statement.declared().collect(), is_shared_out: false, may_report });
        } else if self.team.is_none()
            && ["for", "single", "master"].into_iter().any(|word| directive.is(word))
        {
            return refuse("this shares work among a team that starts outside the region");
        }
        if directive.words == ["parallel"] {
            if copied.iter().any(|object| {
                self.scopes.object(*object).ty.size().is_none_or(|size| size > 16)
                    || !self.scopes.object(*object).ty.is_pointer()
                        && self.scopes.object(*object).ty.scalar().is_none()
            }) {
                return refuse("each thread changes its own copy of an array or a struct");
            }
            let (whole, twins) = self.with_private(statement, &private, &copied);
            let StmtKind::Block([declarations @ .., inner]) = whole.kind else { return Ok(whole) };
            self.team.iter_mut().for_each(|team| team.private.extend(&twins));
            let inner = self.construct(inner, rest)?;
            return Ok(self.scopes.block(&[declarations, &[*inner]].concat(), whole));
        }
        let team = self.team.clone().unwrap_or_default();
        if directive.is("single") || directive.is("master") {
            return self.alone(statement, directive, &team);
        }
        let is_shared_out = directive.is("for");
        let StmtKind::For(header) = statement.kind else { return refuse("this is for no loop") };
        let is_carried = |object: &ObjectId| {
            team.private.contains(object)
                && header.body.changed().contains(object)
                && !reduced.contains(object)
                && !private.contains(object)
        };
        if !copied.is_empty()
            || is_shared_out && Flow::of(self.scopes, &header.body).reads.iter().any(is_carried)
        {
            return refuse("a value passes from one iteration of each thread to its next");
        }
        self.team.iter_mut().for_each(|team| team.is_shared_out |= is_shared_out);
        let keeps_order =
            directive.clauses.iter().any(|clause| ["safelen", "linear", "lastprivate"].contains(&clause.0))
                || reduced.iter().any(|object| self.scopes.object(*object).ty.scalar().is_none());
        let promise = match is_shared_out || directive.is("independent") {
            _ if keeps_order || self.is_transformed => None,
            true => Some(Independence::Whole),
            false => Some(Independence::Subscripts),
        };
        let last = self.listed(directive, "lastprivate", statement);
        let inner = self.construct(statement, rest)?;
        Ok(self.nest(inner, directive.collapsed(), &Nest { promise, is_shared_out, private, last }))
    }

    /// A statement that one thread runs for all.
    fn alone(
        &mut self,
        statement: &'a Stmt<'a>,
        directive: &Directive,
        team: &Team,
    ) -> Result<&'a Stmt<'a>, Diagnostic> {
        let only_reports = statement.expressions().all(|expr| match expr.kind {
            ExprKind::Call(callee, _) => REPORTS.split(' ').any(|name| name == callee.name),
            _ => {
                expr.target().is_none()
                    && expr
                        .object()
                        .is_none_or(|object| self.scopes.object(object).storage != Storage::Region)
            }
        });
        if team.may_report && only_reports && self.scopes.check(statement).is_ok() {
            let mut printer = Printer::new(self.scopes, &[]);
            printer.statements(&[*statement]);
            let pragmas = ["#pragma omp parallel", "#pragma omp master", "{"].map(String::from);
            self.form.before.extend(pragmas.into_iter().chain(printer.finish()).chain(["}".into()]));
            return Ok(self.scopes.block(&[], statement));
        }
        if !directive.clauses.iter().all(|clause| clause.0 == "nowait")
            || statement.changed().iter().any(|object| {
                team.private.contains(object) && !statement.declared().any(|own| own == *object)
            })
        {
            return Err(kept(directive.span, "one thread changes its own variables here"));
        }
        self.team.iter_mut().for_each(|team| team.is_shared_out = true);
        Ok(self.parts(statement))
    }

    /// Marks the outer `depth` loops of `statement`, and gives them their private variables.
    fn nest(&mut self, statement: &'a Stmt<'a>, depth: usize, nest: &Nest) -> &'a Stmt<'a> {
        let StmtKind::For(header) = statement.kind else { return statement };
        let marks = self.form.marks.entry(statement.tokens.0).or_default();
        (marks.independence, marks.is_threaded) =
            (marks.independence.max(nest.promise), marks.is_threaded || nest.is_shared_out);
        let counted = header.counted();
        let mut private = nest.private.clone();
        private.retain(|object| counted.is_none_or(|counted| counted.counter != *object));
        let body = match header.body.flat()[..] {
            [only] if depth > 1 => self.nest(
                self.scopes.arena.alloc(only),
                depth - 1,
                &Nest { private, last: nest.last.clone(), ..*nest },
            ),
            _ => self.with_private(&header.body, &private, &[]).0,
        };
        let whole = &*self.scopes.arena.alloc(header.around(*body, statement, self.scopes));
        match counted.filter(|counted| {
            nest.is_shared_out && !counted.declares && !nest.last.contains(&counted.counter)
        }) {
            Some(counted) => self.scopes.with_own_counter(whole, counted.counter),
            None => whole,
        }
    }
}

/// What a directive says about its loops.
struct Nest {
    promise: Option<Independence>,
    is_shared_out: bool,
    private: Vec<ObjectId>,
    /// The variables that keep their last value.
    last: Vec<ObjectId>,
}
