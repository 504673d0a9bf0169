//! Terms become expressions: known scalars are substituted, and accesses get their indices.

use scopc_isl::{Dim, Id, MultiPwAff, PwAff, Result, Set, Space, UnionMap};

use super::affine::{Affine, Condition};
use super::nested::Nested;
use super::{Builder, Env};
use crate::pet::term::{Mode, Reference, Term, TermKind, VarId};
use crate::pet::{Access, Expr, ExprKind, Op, Relation};
use crate::{BinaryOp, c};

/// `{ owner_name[owner -> name[]] }`, with `rank` subscripts for the member.
pub fn member_space(owner: &Space, name: &str, rank: usize) -> Result<Space> {
    let whole = format!("{}_{name}", owner.tuple_name(Dim::Set)?.unwrap_or_default());
    owner.to(&Space::named_set(name, rank)?)?.wrap()?.set_tuple_id(Dim::Set, &Id::new(&whole)?)
}

/// `kind` with the type and place of `term`.
fn typed(kind: ExprKind, term: &Term) -> Expr {
    Expr { kind, c_type: Some(term.ty.spell("")), width: term.width(), span: term.span.clone() }
}

impl<'a> Builder<'a> {
    pub(super) fn affine(&self, env: &Env, nested: Option<Nested>) -> Result<Affine<'a>> {
        Ok(Affine { options: self.options, space: env.space()?, nested })
    }

    /// The value of `term`, if it is affine and depends on no data.
    pub(super) fn value(&mut self, term: &Term, env: &Env) -> Result<Option<PwAff>> {
        self.affine(env, None)?.value(&self.substituted(term, env)?)
    }

    /// Where `term` holds, if that is affine in the counters and in the data that it gives.
    pub(super) fn condition(&mut self, term: &Term, env: &Env) -> Result<Option<(Condition, Nested)>> {
        let expr = self.substituted(term, env)?;
        let read = |nested| {
            let mut affine = self.affine(env, Some(nested))?;
            Ok(affine.condition(&expr)?.zip(affine.nested))
        };
        match read(Nested::default())? {
            Some((condition, nested)) if nested.arguments.len() > 1 => {
                read(nested.sorted(&condition.holds.space()?)?)
            }
            found => Ok(found),
        }
    }

    /// `term` as it stands in a statement.
    pub(super) fn expr(&mut self, term: &Term, env: &Env) -> Result<Expr> {
        let mut expr = self.substituted(term, env)?;
        self.fold(&mut expr, env)?;
        Ok(expr)
    }

    /// Makes one access of each largest part that is affine and not a constant.
    pub(super) fn fold(&self, expr: &mut Expr, env: &Env) -> Result<()> {
        if expr.as_access().is_some() || expr.accesses().is_empty() {
            return Ok(());
        }
        if let Some(value) = self.affine(env, None)?.value(expr)? {
            expr.kind = ExprKind::Access(Access::of_value(&value)?.into());
            return Ok(());
        }
        expr.arguments_mut().iter_mut().try_for_each(|argument| self.fold(argument, env))?;
        if let ExprKind::Op(Op::Conditional, operands) = &expr.kind
            && let [Some(test), Some(a), Some(b)] = [0, 1, 2].map(|at| operands[at].as_access())
            && let Some(either) = either(test, a, b)?
        {
            expr.kind = ExprKind::Access(either.into());
        }
        Ok(())
    }

    fn known(&mut self, variable: VarId, env: &Env) -> Result<Option<PwAff>> {
        if let Some(value) = env.values.get(&variable) {
            return value.add_dims(Dim::In, env.counters.len() - value.dim(Dim::In)?).map(Some);
        }
        let is_parameter = !self.written.contains(&variable);
        is_parameter.then(|| PwAff::parameter(&env.space()?, self.name(variable))).transpose()
    }

    pub(super) fn name(&mut self, variable: VarId) -> &'a str {
        let name = &self.program.variables[variable.0].name;
        self.named.insert(name.clone(), variable);
        name
    }

    fn substituted(&mut self, term: &Term, env: &Env) -> Result<Expr> {
        let mut all =
            |terms: &[Term]| terms.iter().map(|term| self.substituted(term, env)).collect::<Result<Vec<_>>>();
        let kind = match &term.kind {
            TermKind::Access(reference) => {
                let scalar =
                    reference.as_scalar().filter(|_| reference.mode == Mode::Read && term.width().is_some());
                match scalar.map(|variable| self.known(variable, env)).transpose()?.flatten() {
                    Some(value) => ExprKind::Access(Access::of_value(&value)?.into()),
                    None => return self.place(term, env),
                }
            }
            TermKind::Op(Op::AddressOf, operand) => {
                ExprKind::Op(Op::AddressOf, vec![self.place(&operand[0], env)?])
            }
            TermKind::Op(op, operands) => ExprKind::Op(*op, all(operands)?),
            TermKind::Call(name, written, summary) => {
                let mut arguments = all(written)?;
                if let Some(summary) = summary {
                    self.summarise(summary, &mut arguments, env)?;
                }
                ExprKind::Call(name.clone(), arguments)
            }
            TermKind::Cast(name, operand) => {
                ExprKind::Cast(name.clone(), self.substituted(operand, env)?.into())
            }
            TermKind::Int(value) => ExprKind::Int(*value),
            TermKind::Double(spelling) => ExprKind::Double(c::float_value(spelling), spelling.clone()),
        };
        Ok(typed(kind, term))
    }

    /// `term` as memory, even if its value is known.
    pub(super) fn place(&mut self, term: &Term, env: &Env) -> Result<Expr> {
        match term.as_reference() {
            Some(reference) => Ok(typed(ExprKind::Access(self.access(reference, env)?.into()), term)),
            None => self.substituted(term, env),
        }
    }

    /// Each term of a sum that is not affine becomes an argument.
    fn subscript(&self, mut written: Expr, nested: &mut Nested, env: &Env) -> Result<PwAff> {
        if let Some(value) = self.affine(env, None)?.value(&written)? {
            return Ok(value);
        }
        if let (ExprKind::Op(Op::Binary(BinaryOp::Add), _), [a, b]) = (&written.kind, written.arguments()) {
            return self.subscript(a.clone(), nested, env)?.add(&self.subscript(b.clone(), nested, env)?);
        }
        self.fold(&mut written, env)?;
        nested.value(&written, &env.space()?)
    }

    pub(super) fn access(&mut self, reference: &Reference, env: &Env) -> Result<Access> {
        let mut nested = Nested::default();
        let mut subscripts = Vec::new();
        let mut valid = Set::universe(&env.space()?)?;
        for term in reference.subscripts() {
            let written = self.substituted(term, env)?;
            let value = self.subscript(written, &mut nested, env)?;
            let value = value.intersect_domain(&valid)?;
            if nested.arguments.is_empty() {
                valid = value.domain()?;
            }
            subscripts.push(value.intersect_domain(&value.nonneg_set()?)?);
        }
        let mut range = Space::named_set(self.name(reference.variable), reference.path[0].1.len())?;
        for (member, subscripts) in &reference.path[1..] {
            range = member_space(&range, member, subscripts.len())?;
        }
        let mut access = nested.access(&env.space()?, &range, subscripts)?;
        access.depth += reference.missing;
        (access.read, access.write) = (reference.mode != Mode::Write, reference.mode != Mode::Read);
        if reference.mode == Mode::Passed {
            let all = access.dependent_relation(Relation::MayRead)?;
            access.stated = [Some(all.clone()), Some(all), Some(UnionMap::empty()?), None];
        }
        Ok(access)
    }
}

/// `test ? a : b` as one access, if the test is affine and both read one array at affine subscripts.
fn either(test: &Access, a: &Access, b: &Access) -> Result<Option<Access>> {
    let is_plain = |access: &Access| {
        access.arguments.is_empty() && !access.write && access.stated.iter().all(Option::is_none)
    };
    let space = a.index.space()?;
    let count = a.index.size()?;
    let Some(test) = test.affine()? else { return Ok(None) };
    if !is_plain(a) || !is_plain(b) || !space.has_equal_tuples(&b.index.space()?)? {
        return Ok(None);
    }
    let parts =
        (0..count).map(|at| test.cond(&a.index.at(at)?, &b.index.at(at)?)).collect::<Result<Vec<_>>>()?;
    Ok(Some(Access {
        index: MultiPwAff::from_parts(&space.domain()?, &space.range()?, &parts)?,
        ..a.clone()
    }))
}

/// The instances at which `expr` has defined behaviour, for some data. `all` is the universe.
pub fn validity(expr: &Expr, all: &Set) -> Result<Set> {
    let valid = |operand| validity(operand, all);
    // Of two operands that `test` chooses between, one is enough.
    let choice = |test: &Expr, taken: Set, skipped: Set| match test
        .as_access()
        .map(Access::affine)
        .transpose()?
        .flatten()
    {
        _ if taken.plain_is_universe()? && skipped.plain_is_universe()? => Ok(taken.intersect(&skipped)?),
        Some(test) => taken.intersect(&test.non_zero_set()?)?.union(&skipped.intersect(&test.zero_set()?)?),
        None => taken.union(&skipped),
    };
    let own = match (&expr.kind, expr.arguments()) {
        (ExprKind::Op(Op::Conditional, _), [test, a, b]) => {
            return valid(test)?.intersect(&choice(test, valid(a)?, valid(b)?)?);
        }
        (ExprKind::Op(Op::Binary(BinaryOp::And), _), [a, b]) => {
            return valid(a)?.intersect(&choice(a, valid(b)?, all.clone())?);
        }
        (ExprKind::Op(Op::Binary(BinaryOp::Or), _), [a, b]) => {
            return valid(a)?.intersect(&choice(a, all.clone(), valid(b)?)?);
        }
        (ExprKind::Access(access), _) if access.index.size()? == 0 => all.clone(),
        (ExprKind::Access(access), []) => access.index.domain()?,
        (ExprKind::Access(access), _) => access.index.domain()?.unwrap()?.domain()?,
        _ => all.clone(),
    };
    expr.arguments().iter().try_fold(own, |known, argument| known.intersect(&valid(argument)?))
}
