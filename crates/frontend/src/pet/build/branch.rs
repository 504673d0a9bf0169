//! `if` statements.

use scopc_isl::{Result, Space};

use super::affine::Condition;
use super::nested::Nested;
use super::part::Part;
use super::skip::Skip;
use super::{Builder, Env};
use crate::pet::term::{Node, NodeKind, Term, TermKind};
use crate::pet::{ExprKind, Op};

/// The target and the value, if `node` is a plain assignment.
fn sides(node: &Node) -> Option<&[Term]> {
    match &node.kind {
        NodeKind::Expr(Term { kind: TermKind::Op(Op::Assign(None), sides), .. }) => Some(sides),
        _ => None,
    }
}

/// Whether the data in a condition can be arguments of the statements that `node` controls.
pub fn is_steady(test: &Term, nested: &Nested, controlled: &[&Node]) -> bool {
    let disturbs = |node: &&Node| {
        let written = node.written();
        node.jumps() || test.references().iter().any(|read| written.contains(&read.variable))
    };
    nested.arguments.is_empty() || !controlled.iter().any(disturbs)
}

impl Builder<'_> {
    pub(super) fn branch(
        &mut self,
        test: &Term,
        then: &Node,
        otherwise: Option<&Node>,
        node: &Node,
        env: &Env,
    ) -> Result<Part> {
        let env = &env.during(node);
        let branches = Vec::from_iter([then].into_iter().chain(otherwise));
        let Some((condition, nested)) = self.condition(test, env)? else {
            return self.tested_branch(test, &branches, node, env);
        };
        // An affine condition only splits the domain.
        if let Some(sides) = sides(then).zip(otherwise.and_then(sides))
            && !nested.arguments.is_empty()
            && let Some(assignment) = self.conditional_assignment(&condition, &nested, sides, node, env)?
        {
            return Ok(assignment);
        }
        if !is_steady(test, &nested, &branches) {
            return self.tested_branch(test, &branches, node, env);
        }
        let mut parts = [Part::default(), Part::default()];
        for (at, branch) in branches.into_iter().enumerate() {
            let taken = nested.set(&if at == 0 { condition.holds.clone() } else { condition.fails()? })?;
            parts[at] = self.node(branch, &env.within(&taken.possible()?)?)?;
            if !taken.arguments.is_empty() {
                parts[at].restrict(&taken, false)?;
                parts[at].may_not_run()?;
            }
        }
        let [then, otherwise] = parts;
        let mut part = self.either(&Skip::Affine(condition.holds), then, otherwise, env)?;
        part.require(&env.domain, &nested.possible(&condition.valid)?)?;
        Ok(part)
    }

    /// A branch whose condition a statement of its own evaluates.
    fn tested_branch(&mut self, test: &Term, branches: &[&Node], node: &Node, env: &Env) -> Result<Part> {
        let value = self.expr(test, env)?;
        let (statement, test) = self.test(value, node.line, env)?;
        let mut parts = [Part::default(), Part::default()];
        for (at, branch) in branches.iter().enumerate() {
            parts[at] = self.node(branch, env)?;
            parts[at].filter(&test, at == 0)?;
            parts[at].may_not_run()?;
        }
        let [then, otherwise] = parts;
        let mut part = self.either(&Skip::Test(test), then, otherwise, env)?;
        Ok(Part { skips: std::mem::take(&mut part.skips), ..statement.then(part)? })
    }

    /// `target = condition ? a : b`, if both assignments have one target.
    fn conditional_assignment(
        &mut self,
        condition: &Condition,
        nested: &Nested,
        (a, b): (&[Term], &[Term]),
        node: &Node,
        env: &Env,
    ) -> Result<Option<Part>> {
        let target = self.expr(&a[0], env)?;
        if !self.options.detect_conditional_assignment || !target.is_equal(&self.expr(&b[0], env)?)? {
            return Ok(None);
        }
        let mut operands =
            vec![nested.clone().access(&env.space()?, &Space::set(1)?, vec![condition.value()?])?.into()];
        for (value, taken) in [(&a[1], condition.holds.clone()), (&b[1], condition.fails()?)] {
            let mut value = self.expr(value, env)?;
            value.restrict_on(&nested.set(&taken)?)?;
            operands.push(value);
        }
        let assignment =
            ExprKind::Op(Op::Assign(None), vec![target, ExprKind::Op(Op::Conditional, operands).into()]);
        self.statement(assignment.into(), node.line, env).map(Some)
    }
}
