//! Statements become nodes, and the variables that they declare get names of their own.

use super::{Read, Reader};
use crate::c::syntax::{Counted, Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::pet::Op;
use crate::pet::term::{For, Node, NodeKind, Term, TermKind};
use crate::{BinaryOp, Diagnostic, UnaryOp};

impl<'a> Reader<'a> {
    pub(super) fn nodes(&mut self, statements: &'a [Stmt<'a>]) -> Read<Vec<Node>> {
        statements.iter().map(|statement| self.node(statement)).collect()
    }

    /// A block that ends the scope of its declarations, after which `last` may add a node.
    pub(super) fn block(
        &mut self,
        statements: &'a [Stmt<'a>],
        last: impl FnOnce(&mut Self) -> Read<Option<Node>>,
    ) -> Read<NodeKind> {
        let mut nodes = self.nodes(statements)?;
        nodes.extend(last(self)?);
        let declarations =
            statements.iter().filter(|statement| matches!(statement.kind, StmtKind::Declaration(..)));
        declarations.flat_map(Stmt::declared).for_each(|object| self.make_unique(object));
        Ok(NodeKind::Block(nodes, true))
    }

    /// Renames the variable of `object` if anything else has its name.
    pub(super) fn make_unique(&mut self, object: ObjectId) {
        let id = self.variable(object);
        let stem = self.scopes.object(object).name.clone();
        let mut name = stem.clone();
        while self.is_in_use(&name, object) {
            name = format!("{stem}_{}", self.renamed);
            self.renamed += 1;
        }
        self.taken.insert(name.clone());
        self.variables[id.0].name = name;
    }

    fn is_in_use(&self, name: &str, except: ObjectId) -> bool {
        let site = self.scopes.site;
        let mut headers = site.parameters.iter().flat_map(|tokens| site.outline.unit.names(tokens.clone()));
        self.taken.contains(name)
            || self.locals.iter().any(|local| *local != except && self.scopes.object(*local).name == name)
            || headers.any(|word| word == name)
            || site.mention_count(name) > 0
            || site.outline.mentions.get(name).is_some_and(|items| items[0] <= site.function)
    }

    fn boxed(&mut self, statement: &'a Stmt<'a>) -> Read<Box<Node>> {
        self.node(statement).map(Box::new)
    }

    pub(super) fn node(&mut self, statement: &'a Stmt<'a>) -> Read<Node> {
        let refuse =
            |what| Err(Diagnostic::new(statement.span, format!("pet's model has no form for {what}")));
        let line = Some(self.scopes.site.outline.unit.origins[statement.tokens.0].line);
        // A function may be inlined twice, and names must differ.
        let label = statement.label.filter(|_| self.open.is_empty()).map(str::to_owned);
        let kind = match statement.kind {
            StmtKind::Expr(expr) => {
                return self
                    .with_inlining(|this| Ok(Node { kind: NodeKind::Expr(this.term(expr)?), line, label }));
            }
            StmtKind::Declare(object, initial) => {
                let value = initial.map(|assignment| self.term(assignment.operands()[1])).transpose()?;
                NodeKind::Declare(self.variable(object), value)
            }
            StmtKind::Declaration(_, true) => return refuse("a declaration that defines a type"),
            StmtKind::Declaration([only], _) => return self.node(only),
            StmtKind::Declaration(all, _) => NodeKind::Block(self.nodes(all)?, false),
            StmtKind::Block(inner) => self.block(inner, |_| Ok(None))?,
            StmtKind::If(test, then, otherwise) => NodeKind::If(
                self.term(test)?,
                self.boxed(then)?,
                otherwise.map(|other| self.boxed(other)).transpose()?,
            ),
            StmtKind::For(Loop { init: None, condition: None, step: None, body }) => {
                NodeKind::While(None, self.boxed(body)?)
            }
            StmtKind::For(header) => match self.scopes.tested(header, statement.span).counted() {
                Some(counted) => self.counted(&counted, statement)?,
                None => return refuse("a `for` loop unless it sets, tests and steps one integer"),
            },
            StmtKind::While(test, body) => NodeKind::While(Some(self.term(test)?), self.boxed(body)?),
            StmtKind::Do(..) => return refuse("`do`"),
            StmtKind::Break => NodeKind::Break,
            StmtKind::Continue => NodeKind::Continue,
            StmtKind::Return(_) => return refuse("`return`"),
            StmtKind::Unsupported(at, _) => return Err(self.scopes.refusals[at].clone()),
        };
        Ok(Node { kind, line, label })
    }

    fn counted(&mut self, header: &Counted<'a>, statement: &Stmt) -> Read<NodeKind> {
        // A label stands between the pragma and the keyword.
        let starts = statement.tokens.0 - if statement.label.is_some() { 2 } else { 0 }..=statement.tokens.0;
        let independent = self.options.pencil
            && self.scopes.site.outline.unit.pragmas.iter().any(|pragma| {
                starts.contains(&pragma.before)
                    && matches!(&pragma.words[..], [a, b] if a.is("pencil") && b.is("independent"))
            });
        Ok(NodeKind::For(Box::new(For {
            variable: self.variable(header.counter),
            declared: header.declares,
            independent,
            first: self.term(header.first)?,
            condition: self.term(header.condition)?,
            increment: self.increment(header.step, header.counter)?,
            body: self.node(header.body)?,
        })))
    }

    /// What `step` adds to `counter`.
    fn increment(&mut self, step: &'a Expr<'a>, counter: ObjectId) -> Read<Term> {
        match (step.kind, step.changed() == Some(counter)) {
            (ExprKind::Unary(op, _), true) if let Some(step) = op.step() => {
                Ok(Term::new(TermKind::Int(step.into()), &crate::Scalar::Int.into()))
            }
            (ExprKind::Assign(Some(BinaryOp::Add), _, value), true) => self.term(value),
            (ExprKind::Assign(Some(BinaryOp::Sub), _, value), true) => {
                let value = self.term(value)?;
                Ok(Term {
                    ty: signed(&value),
                    span: None,
                    kind: TermKind::Op(Op::Unary(UnaryOp::Minus), vec![value]),
                })
            }
            (ExprKind::Assign(None, target, value), true) => {
                let difference =
                    Term::binary(Op::Binary(BinaryOp::Sub), self.term(value)?, self.term(target)?);
                Ok(Term { ty: signed(&difference), ..difference })
            }
            _ => Err(Diagnostic::new(
                step.span,
                "pet's model has no form for a step that does not add to the loop's counter",
            )),
        }
    }
}

/// A type for a step made from `term`, which may go down even if `term` is unsigned.
fn signed(term: &Term) -> crate::Type {
    if term.width().is_some_and(|width| !width.signed) { crate::Scalar::Long.into() } else { term.ty.clone() }
}
