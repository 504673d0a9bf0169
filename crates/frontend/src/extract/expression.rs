//! Expressions get their accesses and access relations.

use scopc_isl::{Dim, Map, MultiPwAff, PwAff, Set};

use super::body::Instances;
use super::reach::Partial;
use super::{Extractor, Result};
use crate::c::syntax::{self, ObjectId};
use crate::{
    Access, AccessKind, BinaryOp, Body, Diagnostic, Expr, ExprKind, RefId, Span, Storage, Subscript,
    TypeKind, VarId,
};

impl Extractor<'_> {
    pub(super) fn reference(&mut self) -> RefId {
        self.references += 1;
        RefId(self.references - 1)
    }

    pub(super) fn expr(&mut self, expr: &syntax::Expr, instances: &Instances) -> Result<Expr> {
        use syntax::ExprKind as C;
        let kind = match expr.kind {
            C::Element(object, _) => match self.counters.iter().rposition(|counter| *counter == object) {
                Some(at) => {
                    let counter = PwAff::variable(&instances.domain.space()?, at)?;
                    ExprKind::Affine(self.reference(), counter.set_tuple_id(Dim::In, &instances.statement)?)
                }
                None => return self.place(expr, AccessKind::Read, instances),
            },
            C::Member(..) | C::Index(..) => return self.place(expr, AccessKind::Read, instances),
            C::Address(operand) => ExprKind::Address(self.named(operand, instances)?.into()),
            C::Text(spelling) => ExprKind::Text(spelling.to_owned()),
            C::Integer(value, spelling) => ExprKind::Integer { value, spelling: spelling.to_owned() },
            C::Float(spelling) => ExprKind::Float(spelling.to_owned()),
            C::Unary(op, target) if op.step().is_some() => {
                ExprKind::Unary(op, self.place(target, AccessKind::Update, instances)?.into())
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
                    self.place(target, kind, instances)?.into(),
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
            C::Call(callee, arguments) => {
                self.check_name(callee.name, true, expr.span)?;
                if callee.name.contains("setjmp") {
                    return Err(Diagnostic::unsupported(expr.span, "`setjmp`").into());
                }
                let rows = self.handed(expr).unwrap_or_default();
                let arguments = arguments.iter().map(|argument| {
                    match rows.iter().find(|row| std::ptr::eq(row.1, *argument)) {
                        Some((parameter, row)) => self.handed_row(expr, *parameter, row, instances),
                        None => self.expr(argument, instances),
                    }
                });
                ExprKind::Call(callee.name.to_owned(), arguments.collect::<Result<_>>()?)
            }
            C::Cast(operand, _) => {
                let ty = self.scopes.ty(expr.ty);
                if !ty.variable_lengths().is_empty() {
                    return Err(Diagnostic::unsupported(
                        expr.span,
                        "a cast to a type with a variable length",
                    )
                    .into());
                }
                self.check_type(&ty, expr.span)?;
                ExprKind::Cast(self.expr(operand, instances)?.into())
            }
            C::Convert(operand) => ExprKind::Convert(self.expr(operand, instances)?.into()),
        };
        Ok(self.typed(kind, expr))
    }

    fn typed(&self, kind: ExprKind, expr: &syntax::Expr) -> Expr {
        Expr { kind, ty: self.scopes.ty(expr.ty), span: expr.span }
    }

    /// The memory that `expr` names, which is not touched here.
    fn named(&mut self, expr: &syntax::Expr, instances: &Instances) -> Result<Expr> {
        let syntax::ExprKind::Element(object, subscripts) = expr.kind else {
            return self.expr(expr, instances);
        };
        let variable = self.variable(object, expr.span)?;
        let ty = self.scopes.object(object).ty.clone();
        let mut all = Expr { kind: ExprKind::Variable(variable), ty, span: expr.span };
        for subscript in subscripts {
            let (TypeKind::Array(ty, _) | TypeKind::Pointer(ty, _)) = all.ty.kind.clone() else { break };
            all = Expr {
                kind: ExprKind::Index(all.into(), self.expr(subscript, instances)?.into()),
                ty: *ty,
                span: expr.span,
            };
        }
        Ok(all)
    }

    /// The memory that `expr` names, which is used in the way of `kind`.
    fn place(&mut self, expr: &syntax::Expr, kind: AccessKind, instances: &Instances) -> Result<Expr> {
        let of_whole = if kind.writes() { AccessKind::Update } else { kind };
        let place = match expr.kind {
            syntax::ExprKind::Member(base, name) => {
                self.check_name(name, false, expr.span)?;
                ExprKind::Member(self.place(base, of_whole, instances)?.into(), name.to_owned())
            }
            syntax::ExprKind::Index(base, subscript) => {
                let of_base = if self.scopes.ty(base.ty).is_pointer() { AccessKind::Read } else { of_whole };
                ExprKind::Index(
                    self.place(base, of_base, instances)?.into(),
                    self.expr(subscript, instances)?.into(),
                )
            }
            syntax::ExprKind::Element(object, subscripts) => {
                let id = self.variable(object, expr.span)?;
                let variable = &self.variables[id.0];
                if subscripts.len() != variable.rank
                    || variable.storage == Storage::Statement
                    || variable.ty.is_pointer() && !self.is_fixed(object)
                {
                    return self.named(expr, instances);
                }
                ExprKind::Access(self.access(id, subscripts, kind, instances)?.into())
            }
            _ => return self.expr(expr, instances),
        };
        Ok(self.typed(place, expr))
    }

    pub(super) fn access(
        &mut self,
        variable: VarId,
        written: &[&syntax::Expr],
        kind: AccessKind,
        instances: &Instances,
    ) -> Result<Access> {
        let id = self.reference();
        let mut subscripts = Vec::new();
        let mut affine = Vec::new();
        let mut parts = Vec::new();
        let space = instances.domain.space()?;
        for subscript in written {
            match self.exactly(Self::affine, subscript, &instances.domain)? {
                Some(value) => {
                    let value = value.gist(&instances.domain)?.coalesce()?;
                    parts.push(Partial::exact(value.clone()));
                    let value = value.set_tuple_id(Dim::In, &instances.statement)?;
                    affine.push(value.clone());
                    subscripts.push(Subscript::Affine(value));
                }
                None => {
                    let other = Some(self.range(subscript, variable, &space)?);
                    parts.push(Partial { affine: PwAff::constant(&space, 0)?, other });
                    subscripts.push(Subscript::Dynamic(self.expr(subscript, instances)?))
                }
            }
        }
        if let ([written], [subscript]) = (written, &subscripts[..]) {
            self.note_sum(id, variable, written, subscript, instances)?;
        }
        let domain = instances.domain.set_tuple_id(&instances.statement)?;
        let elements = self.variables[variable.0].extent.space()?;
        let index = (affine.len() == written.len())
            .then(|| MultiPwAff::from_parts(&domain.space()?, &elements, &affine))
            .transpose()?;
        let relation = match &index {
            Some(index) => Map::from_multi_pw_aff(index)?.intersect_domain(&domain)?,
            None => self.reach(id, variable, &parts, &domain, false)?,
        };
        let certain = instances.certain && index.is_some();
        Ok(Access { id, variable, kind, subscripts, index, relation, certain })
    }

    /// The body that kills all of `object`.
    pub(super) fn kill(&mut self, object: ObjectId, instances: &Instances, span: Span) -> Result<Body> {
        let id = self.reference();
        let variable = self.variable(object, span)?;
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
        let target = self.place(counter, AccessKind::Write, instances)?;
        let value = ExprKind::Affine(self.reference(), next.set_tuple_id(Dim::In, &instances.statement)?);
        let value = Expr { kind: value, ty: target.ty.clone(), span };
        Ok(Body::Expr(Expr {
            ty: target.ty.clone(),
            kind: ExprKind::Assign(None, target.into(), value.into()),
            span,
        }))
    }
}
