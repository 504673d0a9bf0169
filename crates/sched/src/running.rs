//! Finds the running sums that may be regrouped, and so can have vectors although each iteration needs the last.

use scopc_frontend::{BinaryOp, Body, Expr, ExprKind};
use scopc_isl::Result;
use scopc_scop::StmtId;

use crate::nest::{Options, Scheduler};
use crate::shape::Reference;
use crate::{Checked, Leaf, Loop, Run, Step};

/// The statements that have one. A back end still has to see that their loops do nothing else in order.
pub fn running_sums(checked: &Checked, options: Options) -> Result<Vec<StmtId>> {
    let scheduler = Scheduler::of(checked, options)?;
    let leaves = checked.tree().leaves().into_iter();
    Ok(leaves
        .filter(|(leaf, loops)| scheduler.is_running_sum(leaf, loops))
        .map(|one| one.0.statement)
        .collect())
}

impl Scheduler<'_> {
    /// Whether the statement adds to the element before its own, or to one that others in its innermost loop read.
    pub fn is_running_sum(&self, leaf: &Leaf, loops: &[&Loop]) -> bool {
        use BinaryOp::{Add, Sub};
        let (id, statement) = (leaf.statement, self.scop.statement(leaf.statement));
        let (Some(Loop { step: Step::Point(row), run: Run::InOrder, body, .. }), Body::Expr(update)) =
            (loops.last().copied(), &statement.body)
        else {
            return false;
        };
        let ExprKind::Assign(op, target, value) = &update.kind else { return false };
        let (Some(access), Some(ty), Some(at)) =
            (target.as_access(), target.ty.scalar(), row.source_loop(id))
        else {
            return false;
        };
        let is_own =
            |expr: &Expr| expr.unconverted().as_access().is_some_and(|one| one.variable == access.variable);
        let adds = match (op, &value.unconverted().kind) {
            (None, ExprKind::Binary(Add | Sub, a, b)) => is_own(a) || is_own(b),
            _ => matches!(op, Some(Add | Sub)),
        };
        let is_free = match ty.is_integer() {
            true => value.unconverted().ty.scalar().is_some_and(|ty| ty.is_integer()),
            false => self.options.reassociates,
        };
        let beside = body.statements();
        let has_vectors = |id: &StmtId| {
            let shape = self.shape(*id);
            let is_plain = |one: &Reference| {
                self.scop.region.variable(one.variable).element.scalar().is_some()
                    && one.runs_along(at)
                    && !one.jumps
                    && one.subscripts.iter().all(Option::is_some)
            };
            shape.has_vectors
                && !shape.has_calls
                && shape.spans.len() == statement.iterators.len()
                && shape.references.iter().all(is_plain)
        };
        let references = beside.iter().flat_map(|id| &self.shape(*id).references);
        adds && is_free
            && [4, 8].contains(&ty.size())
            && leaf.jam.is_empty()
            && statement.reduction.is_none()
            && references.filter(|one| one.variable == access.variable).count() > 1
            && beside.iter().all(has_vectors)
    }
}
