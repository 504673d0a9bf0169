//! Finds pet's name for each statement of the optimiser's model, by its place in the source.

use std::collections::BTreeSet;

use scopc_frontend::pet::{self, Expr, ExprKind, Op};
use scopc_frontend::{Diagnostic, Role, Span};
use scopc_isl::{Dim, Schedule};
use scopc_sched::Names;
use scopc_scop::{Result, Scop};

fn add_spans(expr: &Expr, spans: &mut Vec<Span>) {
    spans.extend(expr.span.as_ref().map(|range| Span { start: range.start, end: range.end }));
    expr.arguments().iter().for_each(|inner| add_spans(inner, spans));
}

/// One of pet's statements that does something.
struct Candidate {
    name: String,
    depth: usize,
    spans: Vec<Span>,
    /// The variable that it assigns to, if it is one assignment.
    target: Option<String>,
}

fn candidate(statement: &pet::Statement) -> scopc_isl::Result<Option<Candidate>> {
    let mut spans = Vec::new();
    let mut target = None;
    for expr in statement.expressions() {
        match &expr.kind {
            ExprKind::Op(Op::Kill | Op::Assume, _) => return Ok(None),
            ExprKind::Op(Op::Assign(_), operands) if let Some(access) = operands[0].as_access() => {
                target = access.index.space()?.tuple_name(Dim::Out)?;
            }
            _ => {}
        }
        add_spans(expr, &mut spans);
    }
    Ok(Some(Candidate {
        name: statement.name()?,
        depth: statement.instances()?.dim(Dim::Set)?,
        spans,
        target,
    }))
}

/// pet's models of the text of one region.
pub struct Counterpart<'a>(Vec<&'a pet::Scop>);

impl<'a> Counterpart<'a> {
    pub fn new(all: &'a [pet::Scop], scop: &Scop) -> Counterpart<'a> {
        let whole = scop.region.place.whole;
        Counterpart(
            all.iter().filter(|scop| scop.bytes.start < whole.end && whole.start < scop.bytes.end).collect(),
        )
    }

    fn statements(&self) -> impl Iterator<Item = &'a pet::Statement> {
        self.0.iter().flat_map(|scop| &scop.statements)
    }

    /// Every statement that the user wrote gets a name. One that keeps a counter up to date may get none.
    pub fn names(&self, scop: &Scop) -> Result<Names> {
        let region = &scop.region;
        let mut names = Names::default();
        let mut left: Vec<_> = self
            .statements()
            .filter_map(|statement| candidate(statement).transpose())
            .collect::<Result<_, _>>()?;
        let (written, others): (Vec<_>, Vec<_>) =
            region.statements.iter().partition(|statement| statement.role == Role::Computation);
        for ours in written.into_iter().chain(others) {
            let is_same = |theirs: &Candidate| match ours.role {
                _ if theirs.depth != ours.iterators.len() => false,
                Role::Computation => theirs.spans.iter().any(|span| ours.span.contains(*span)),
                Role::Counter(id) => theirs.target.as_ref() == Some(&region.variable(id).name),
                Role::Kill => false,
            };
            let name = left.iter().position(is_same).map(|at| left.remove(at).name);
            match (scop.statement_named(&ours.name), name) {
                (Some(id), Some(name)) => drop(names.0.insert(id, name)),
                (Some(id), None)
                    if ours.role == Role::Computation && !scop.statement(id).body.accesses().is_empty() =>
                {
                    let message = "pet has no one statement for this, so a schedule cannot name it";
                    return Err(Diagnostic::new(ours.span, message)
                        .with_hint("`scopc dump scop --encapsulate-dynamic-control` shows pet's model")
                        .into());
                }
                _ => {}
            }
        }
        Ok(names)
    }

    /// Fails unless `schedule` is for these statements.
    pub fn check(&self, scop: &Scop, names: &Names, schedule: &Schedule) -> Result<()> {
        let hint = "--save-schedule writes one with this region's statements";
        let fault = |span, message: String| Err(Diagnostic::new(span, message).with_hint(hint).into());
        let mut present = BTreeSet::new();
        for set in schedule.domain()?.sets()? {
            let name = set.tuple_name()?.unwrap_or_default();
            let depth = set.dim(Dim::Set)?;
            let Some(known) = self.statements().find(|statement| statement.name().as_ref() == Ok(&name))
            else {
                return fault(
                    scop.region.place.pragma,
                    format!("the schedule has a statement `{name}`, and this region does not"),
                );
            };
            let loops = known.instances()?.dim(Dim::Set)?;
            if loops != depth {
                return fault(
                    scop.region.place.pragma,
                    format!("{name} is in {depth} loops in the schedule, and in {loops} here"),
                );
            }
            present.insert(name);
        }
        match names
            .0
            .iter()
            .find(|(id, name)| scop.source(**id).role == Role::Computation && !present.contains(*name))
        {
            Some((id, name)) => fault(scop.source(*id).span, format!("the schedule lacks {name}")),
            None => Ok(()),
        }
    }
}
