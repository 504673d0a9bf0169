//! Statement bodies: expressions get their accesses and access relations.

use scopc_isl::{Dim, Id, Map, MultiPwAff, PwAff, Set};

use super::affine::Affine;
use super::{Extractor, Result};
use crate::c::syntax::{self, ObjectId, Stmt, StmtKind};
use crate::{
    Access, AccessKind, BinaryOp, Body, Diagnostic, Expr, ExprKind, RefId, Span, Subscript, TypeKind,
};

/// The instances of a statement that evaluate some part of it.
#[derive(Clone)]
pub struct Instances {
    statement: Id,
    /// In the unnamed space of the current counters.
    domain: Set,
    /// Whether all of them do, whatever the data.
    certain: bool,
}

impl Instances {
    pub fn new(statement: &str, domain: &Set) -> Result<Instances> {
        Ok(Instances { statement: Id::new(statement)?, domain: domain.clone(), certain: true })
    }

    fn named(&self, function: &PwAff) -> Result<PwAff> {
        Ok(function.gist(&self.domain)?.coalesce()?.set_tuple_id(Dim::In, &self.statement)?)
    }
}

impl Extractor<'_> {
    fn reference(&mut self) -> RefId {
        self.references += 1;
        RefId(self.references - 1)
    }

    /// The bodies of a statement that is kept whole.
    pub(super) fn bodies(&mut self, statement: &Stmt, instances: &Instances) -> Result<Vec<Body>> {
        let refuse = |what| {
            Err(Diagnostic::unsupported(statement.span, &format!("{what} under a condition on data")).into())
        };
        match statement.kind {
            StmtKind::Expr(expr) => Ok(vec![Body::Expr(self.expr(expr, instances)?)]),
            StmtKind::Declare(object, initial) => {
                self.variable(object, statement.span)?;
                initial.into_iter().map(|initial| Ok(Body::Expr(self.expr(initial, instances)?))).collect()
            }
            StmtKind::Block(inner) => {
                let bodies =
                    inner.iter().map(|inner| self.bodies(inner, instances)).collect::<Result<Vec<_>>>()?;
                Ok(bodies.into_iter().flatten().collect())
            }
            StmtKind::If(test, then, otherwise) => {
                let condition = self.expr(test, instances)?;
                let (taken, skipped) = self.split(test, instances)?;
                let then = self.bodies(then, &taken)?;
                let otherwise =
                    otherwise.map(|other| self.bodies(other, &skipped)).transpose()?.unwrap_or_default();
                Ok(vec![Body::If { condition, then, otherwise }])
            }
            StmtKind::For(_) => refuse("a loop"),
        }
    }

    /// The instances at which `test` may hold, and those at which it may fail.
    fn split(&mut self, test: &syntax::Expr, instances: &Instances) -> Result<(Instances, Instances)> {
        let with = |domain, certain| Instances { domain, certain, ..instances.clone() };
        let all = &instances.domain;
        if let Ok(Affine { value, wraps }) = self.condition(test, &all.space()?)?
            && wraps.intersect(all)?.is_empty()?
        {
            return Ok((
                with(all.intersect(&value)?, instances.certain),
                with(all.subtract(&value)?, instances.certain),
            ));
        }
        let (taken, skipped) = match test.kind {
            syntax::ExprKind::Binary(BinaryOp::And, left, right) => {
                let left = self.split(left, instances)?.0;
                (self.split(right, &left)?.0.domain, all.clone())
            }
            syntax::ExprKind::Binary(BinaryOp::Or, left, right) => {
                let left = self.split(left, instances)?.1;
                (all.clone(), self.split(right, &left)?.1.domain)
            }
            _ => (all.clone(), all.clone()),
        };
        Ok((with(taken, false), with(skipped, false)))
    }

    pub(super) fn expr(&mut self, expr: &syntax::Expr, instances: &Instances) -> Result<Expr> {
        use syntax::ExprKind as C;
        let kind = match expr.kind {
            C::Element(object, _) => match self.counters.iter().rposition(|counter| *counter == object) {
                Some(at) => {
                    let counter = PwAff::variable(&instances.domain.space()?, at)?;
                    ExprKind::Affine(self.reference(), counter.set_tuple_id(Dim::In, &instances.statement)?)
                }
                None => return self.access(expr, AccessKind::Read, instances),
            },
            C::Integer(value, spelling) => ExprKind::Integer { value, spelling: spelling.to_owned() },
            C::Float(spelling) => ExprKind::Float(spelling.to_owned()),
            C::Unary(op, target) if op.step().is_some() => {
                ExprKind::Unary(op, self.access(target, AccessKind::Update, instances)?.into())
            }
            C::Unary(op, operand) => ExprKind::Unary(op, self.expr(operand, instances)?.into()),
            C::Binary(op, left, right) => {
                let first = self.expr(left, instances)?;
                let reached = match op {
                    BinaryOp::And => self.split(left, instances)?.0,
                    BinaryOp::Or => self.split(left, instances)?.1,
                    _ => instances.clone(),
                };
                ExprKind::Binary(op, first.into(), self.expr(right, &reached)?.into())
            }
            C::Assign(op, target, value) => {
                let kind = if op.is_some() { AccessKind::Update } else { AccessKind::Write };
                ExprKind::Assign(
                    op,
                    self.access(target, kind, instances)?.into(),
                    self.expr(value, instances)?.into(),
                )
            }
            C::Conditional(test, then, otherwise) => {
                let condition = self.expr(test, instances)?;
                let (taken, skipped) = self.split(test, instances)?;
                ExprKind::Conditional(
                    condition.into(),
                    self.expr(then, &taken)?.into(),
                    self.expr(otherwise, &skipped)?.into(),
                )
            }
            C::Call(name, arguments) => ExprKind::Call(
                name.to_owned(),
                arguments.iter().map(|argument| self.expr(argument, instances)).collect::<Result<_>>()?,
            ),
            C::Cast(operand) => ExprKind::Cast(self.expr(operand, instances)?.into()),
            C::Convert(operand) => ExprKind::Convert(self.expr(operand, instances)?.into()),
        };
        Ok(Expr { kind, ty: expr.ty.into(), span: expr.span })
    }

    fn access(&mut self, expr: &syntax::Expr, kind: AccessKind, instances: &Instances) -> Result<Expr> {
        let syntax::ExprKind::Element(object, written) = expr.kind else {
            return Err(Diagnostic::unsupported(expr.span, "assigning to this expression").into());
        };
        let (id, variable) = (self.reference(), self.variable(object, expr.span)?);
        let (mut subscripts, mut affine) = (Vec::new(), Vec::new());
        for subscript in written {
            match self.affine(subscript, &instances.domain.space()?)? {
                Ok(found) => {
                    let value =
                        instances.named(&self.without_wrapping(found, &instances.domain, subscript)?)?;
                    affine.push(value.clone());
                    subscripts.push(Subscript::Affine(value));
                }
                Err(_) => subscripts.push(Subscript::Dynamic(self.expr(subscript, instances)?)),
            }
        }
        let domain = instances.domain.set_tuple_id(&instances.statement)?;
        let elements = self.variables[variable.0].extent.space()?;
        let index = (affine.len() == written.len())
            .then(|| MultiPwAff::from_parts(&domain.space()?, &elements, &affine))
            .transpose()?;
        let relation = match &index {
            Some(index) => Map::from_multi_pw_aff(index)?.intersect_domain(&domain)?,
            None => Map::from_domain_and_range(&domain, &Set::universe(&elements)?)?,
        };
        let certain = instances.certain && index.is_some();
        let access = Access { id, variable, kind, subscripts, index, relation, certain };
        Ok(Expr { kind: ExprKind::Access(access.into()), ty: expr.ty.into(), span: expr.span })
    }

    /// The body that kills all of `object`.
    pub(super) fn kill(&mut self, object: ObjectId, instances: &Instances, span: Span) -> Result<Body> {
        let (id, variable) = (self.reference(), self.variable(object, span)?);
        let domain = instances.domain.set_tuple_id(&instances.statement)?;
        let killed = &self.variables[variable.0];
        let relation = Map::from_domain_and_range(&domain, &Set::universe(&killed.extent.space()?)?)?;
        let index = (killed.rank == 0)
            .then(|| MultiPwAff::from_parts(&domain.space()?, &killed.extent.space()?, &[]))
            .transpose()?;
        let access = Access {
            id,
            variable,
            kind: AccessKind::Kill,
            subscripts: Vec::new(),
            index,
            relation,
            certain: true,
        };
        let operand = Expr { kind: ExprKind::Access(access.into()), ty: killed.ty.clone(), span };
        Ok(Body::Expr(Expr { kind: ExprKind::Kill(operand.into()), ty: TypeKind::Void.into(), span }))
    }

    /// The body that gives `counter` its `next` value.
    pub(super) fn counter_update(
        &mut self,
        counter: &syntax::Expr,
        next: &PwAff,
        instances: &Instances,
        span: Span,
    ) -> Result<Body> {
        let target = self.access(counter, AccessKind::Write, instances)?;
        let value = ExprKind::Affine(self.reference(), next.set_tuple_id(Dim::In, &instances.statement)?);
        let value = Expr { kind: value, ty: target.ty.clone(), span };
        Ok(Body::Expr(Expr {
            ty: target.ty.clone(),
            kind: ExprKind::Assign(None, target.into(), value.into()),
            span,
        }))
    }
}
