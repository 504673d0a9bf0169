//! Expression statements, declarations, blocks, and trees that are kept whole.

use scopc_isl::{Result, Schedule, Set, UnionMap, UnionSet};

use super::evaluate::validity;
use super::part::{Part, Pending, lifted};
use super::skip::{NOW, Skip};
use super::{Builder, Env};
use crate::pet::term::{Mode, Node, NodeKind, Term, TermKind, VarId};
use crate::pet::{Expr, ExprKind, Loop, Op, Relation, Tree};

impl Builder<'_> {
    /// One statement, which runs wherever `env` may be reached.
    fn add(&mut self, body: Tree, line: Option<usize>, label: Option<&str>, env: &Env) -> Result<Part> {
        let space = env.named_space(label.unwrap_or(&format!("S_{}", self.statements)))?;
        self.statements += 1;
        let mut part = Part {
            order: Some(Schedule::from_domain(&UnionSet::from_set(&lifted(&env.domain, &space)?)?)?),
            ..Part::default()
        };
        if let Tree::Expression(expr) = &body {
            part.require(&env.domain, &validity(expr, &Set::universe(&env.space()?)?)?)?;
            if let ExprKind::Op(Op::Assume, promise) = &expr.kind
                && let Some(promise) = self.affine(env, None)?.condition(&promise[0])?
            {
                part.require(&env.domain, &promise.holds)?;
            }
        }
        part.statements.push(Pending {
            space,
            line,
            domain: env.domain.clone().into(),
            outcomes: Vec::new(),
            behind: None,
            body,
        });
        Ok(part)
    }

    pub(super) fn statement(&mut self, expr: Expr, line: Option<usize>, env: &Env) -> Result<Part> {
        self.add(Tree::Expression(expr), line, None, env)
    }

    pub(super) fn expression_statement(&mut self, term: &Term, node: &Node, env: &Env) -> Result<Part> {
        if let TermKind::Op(Op::Kill, targets) = &term.kind {
            return targets
                .iter()
                .try_fold(Part::default(), |all, target| all.beside(self.kill(target, node.line, env)?));
        }
        let expr = self.expr(term, env)?;
        self.add(Tree::Expression(expr), node.line, node.label.as_deref(), env)
    }

    pub(super) fn target(&self, variable: VarId, mode: Mode) -> Term {
        Term::variable(variable, &self.program.variables[variable.0].ty, mode)
    }

    /// `variable op value`, in which the variable counts as written only.
    pub(super) fn assignment(
        &mut self,
        op: Op,
        variable: VarId,
        value: &Term,
        line: Option<usize>,
        env: &Env,
    ) -> Result<Part> {
        let expr = self.expr(&Term::binary(op, self.target(variable, Mode::Write), value.clone()), env)?;
        self.statement(expr, line, env)
    }

    fn kill(&mut self, target: &Term, line: Option<usize>, env: &Env) -> Result<Part> {
        let mut expr = self.place(target, env)?;
        if let (ExprKind::Access(access), Some(reference)) = (&mut expr.kind, target.as_reference()) {
            let mut elements = UnionSet::empty()?;
            for (array, _) in self.with_members(reference.variable)? {
                elements = elements.add_set(&array.extent)?;
            }
            let killed: UnionMap =
                access.dependent_relation(Relation::MayRead)?.intersect_range(&elements)?;
            (access.read, access.kill, access.stated) = (false, true, [None, None, None, Some(killed)]);
        }
        self.statement(ExprKind::Op(Op::Kill, vec![expr]).into(), line, env)
    }

    pub(super) fn kill_variable(&mut self, variable: VarId, line: Option<usize>, env: &Env) -> Result<Part> {
        self.kill(&self.target(variable, Mode::Read), line, env)
    }

    pub(super) fn declaration(
        &mut self,
        variable: VarId,
        value: Option<&Term>,
        line: Option<usize>,
        env: &Env,
    ) -> Result<Part> {
        let array = self.declared_array(variable, env)?;
        let mut part = self.kill_variable(variable, line, env)?;
        part.invalid.push(env.domain.params()?.subtract(&array.context)?);
        part.arrays.push(array);
        match value {
            Some(value) => part.then(self.assignment(Op::Assign(None), variable, value, line, env)?),
            None => Ok(part),
        }
    }

    /// `inside`, between two kills of a variable that lives no longer.
    pub(super) fn scoped(
        &mut self,
        inside: Part,
        variable: VarId,
        line: Option<usize>,
        env: &Env,
    ) -> Result<Part> {
        let mut start = self.declaration(variable, None, line, env)?;
        let array = std::mem::take(&mut start.arrays);
        let mut part = start.then(inside)?.then(self.kill_variable(variable, line, env)?)?;
        part.arrays.extend(array);
        Ok(part)
    }

    pub(super) fn block(&mut self, children: &[Node], is_scope: bool, env: &Env) -> Result<Part> {
        let mut all = Part::default();
        let mut ends = Part::default();
        let entered = env.domain.clone();
        let mut env = env.clone();
        for child in children {
            if let Some(Skip::Affine(skipped)) = &all.skips[NOW] {
                env = env.narrowed(&env.domain.subtract(skipped)?)?;
            }
            let mut next = self.node(child, &env)?;
            match (&child.kind, is_scope) {
                (NodeKind::Declare(..), false) => next.arrays[0].exposed = true,
                (NodeKind::Declare(..) | NodeKind::Block(_, false), true) => {
                    for (variable, line) in child.declared() {
                        let whole = Env { domain: entered.clone(), ..env.clone() };
                        ends = ends.beside(self.kill_variable(variable, line, &whole)?)?;
                    }
                }
                _ => {}
            }
            env = env.during(child);
            self.learn(child, &mut env)?;
            all = self.followed(all, next, &env)?;
        }
        if let Some(Skip::Test(skipped)) = &all.skips[NOW] {
            ends.filter(skipped, false)?;
        }
        all.then(ends)
    }

    /// Takes note if `node` gives an integer scalar an affine value, or promises something affine.
    fn learn(&mut self, node: &Node, env: &mut Env) -> Result<()> {
        let (variable, value) = match &node.kind {
            NodeKind::Declare(variable, Some(value)) => (Some(*variable), value),
            NodeKind::Expr(Term { kind: TermKind::Op(Op::Assign(None), sides), .. }) => {
                (sides[0].as_reference().and_then(|target| target.as_scalar()), &sides[1])
            }
            NodeKind::Expr(Term { kind: TermKind::Op(Op::Assume, promise), .. }) => {
                if let Some((promise, _)) =
                    self.condition(&promise[0], env)?.filter(|found| found.1.arguments.is_empty())
                {
                    *env = env.within(&promise.holds)?;
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        if let Some(variable) =
            variable.filter(|variable| self.target(*variable, Mode::Read).width().is_some())
            && let Some(value) = self.value(value, env)?
        {
            env.values.insert(variable, value);
        }
        Ok(())
    }

    /// One statement for all of `node`.
    pub(super) fn encapsulated(&mut self, node: &Node, env: &Env) -> Result<Part> {
        let env = env.during(node);
        let tree = self.tree(node, &env)?;
        let whole = self.add(tree, node.line, node.label.as_deref(), &env)?;
        node.declared().try_fold(whole, |inside, (variable, line)| self.scoped(inside, variable, line, &env))
    }

    fn tree(&mut self, node: &Node, env: &Env) -> Result<Tree> {
        Ok(match &node.kind {
            NodeKind::Expr(term) => Tree::Expression(self.expr(term, env)?),
            NodeKind::Declare(variable, value) => Tree::Declaration(
                self.expr(&self.target(*variable, Mode::Write), env)?,
                value.as_ref().map(|value| self.expr(value, env)).transpose()?,
            ),
            NodeKind::Block(children, scoped) => Tree::Block(
                children.iter().map(|child| self.tree(child, env)).collect::<Result<_>>()?,
                *scoped,
            ),
            NodeKind::If(test, then, otherwise) => Tree::If(
                self.expr(test, env)?,
                self.tree(then, env)?.into(),
                otherwise.as_ref().map(|other| self.tree(other, env).map(Box::new)).transpose()?,
            ),
            NodeKind::For(header) => Tree::For(Box::new(Loop {
                declared: header.declared,
                variable: self.expr(&self.target(header.variable, Mode::Write), env)?,
                initialization: self.expr(&header.first, env)?,
                condition: self.expr(&header.condition, env)?,
                increment: self.expr(&header.increment, env)?,
                body: self.tree(&header.body, env)?,
            })),
            NodeKind::While(test, body) => Tree::While(
                test.as_ref().map(|test| self.expr(test, env)).transpose()?,
                self.tree(body, env)?.into(),
            ),
            NodeKind::Break => Tree::Break,
            NodeKind::Continue => Tree::Continue,
        })
    }
}
