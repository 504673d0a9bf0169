//! Turns initialiser lists, compound literals and statement expressions into variables and assignments.

use lang_c::ast::{CompoundLiteral, Expression, Initializer, Statement};
use lang_c::span::Node;

use super::expression::Lowered;
use super::initial::{Initial, members};
use super::scope::Scopes;
use super::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::{BinaryOp, Diagnostic, Extent, Scalar, Storage, Type, TypeKind};

type Read<T> = Result<T, Diagnostic>;

/// More zeros than this are stored by a loop.
const MOST_SINGLE_ZEROS: u64 = 3;

/// A variable with the statements that declare it and give it its value.
#[derive(Clone)]
pub struct Defined<'a> {
    pub object: ObjectId,
    pub initial: Initial<'a>,
    pub statements: Vec<Stmt<'a>>,
}

impl<'a> Scopes<'a> {
    /// The statements for the declarator `at`. There are none for a `static` constant, which the normal form declares
    /// before the region.
    pub(super) fn initialised(
        &mut self,
        id: ObjectId,
        initializer: &Node<Initializer>,
        at: &Stmt<'a>,
    ) -> Read<Vec<Stmt<'a>>> {
        let ty = self.object(id).ty.clone();
        let known = self.literals.len();
        let is_static =
            std::mem::replace(&mut self.objects[id.0].storage, Storage::Region) == Storage::Static;
        let initial = self.initial(&ty, initializer)?;
        if is_static {
            return self
                .keep_static(Defined { object: id, initial, statements: Vec::new() }, at)
                .map(|()| Vec::new());
        }
        let defined = self.define(id, &initial, at)?;
        let literals = self.declare_literals(known, false)?;
        Ok([literals, defined.statements].concat())
    }

    fn keep_static(&mut self, defined: Defined<'a>, at: &Stmt<'a>) -> Read<()> {
        let site = self.site;
        let name = self.object(defined.object).name.clone();
        if !self.can_stand_outside(&defined) {
            return Err(Diagnostic::unsupported(
                at.span,
                "a `static` constant with an address, a call or a local type",
            ));
        }
        if self.is_top_level(defined.object)
            && site.tokens.contains(&at.tokens.0)
            && site.is_mentioned_after(&name)
        {
            let message = format!("`{name}` is declared in the region and may be used after it");
            return Err(Diagnostic::new(at.span, message).with_hint("declare it before `#pragma scop`"));
        }
        self.constants.push(defined);
        Ok(())
    }

    pub(super) fn compound_literal(&mut self, literal: &Node<CompoundLiteral>) -> Lowered<'a> {
        let at = self.located(Ok(StmtKind::Block(&[])), &[], literal.span);
        let ty = self.type_name(&literal.node.type_name.node);
        let initial = self.listed(&ty, &literal.node.initializer_list, at.span)?;
        let object = self.local("literal", initial.completing(&ty));
        self.objects[object.0].token = at.tokens.0;
        let defined = self.define(object, &initial, &at)?;
        self.unshared.insert(object);
        self.literals.push(defined);
        self.variable(object, at.span)
    }

    /// `({ ...; value; })`, which like a compound literal runs before its statement. So it may change only its own variables.
    pub(super) fn statement_expression(&mut self, block: &Node<Statement>) -> Lowered<'a> {
        let block = self.statement(block);
        let own = Vec::from_iter(block.declared());
        let refusal = Diagnostic::unsupported(block.span, "a statement expression with effects");
        let is_inert = |expr: &Expr| {
            !expr.is_impure_call()
                && expr.target().is_none_or(|target| target.as_variable().is_some_and(|id| own.contains(&id)))
        };
        let leaves =
            |statement: &&Stmt| matches!(statement.kind, StmtKind::Return(_) | StmtKind::Unsupported(..));
        let StmtKind::Block([rest @ .., last @ Stmt { kind: StmtKind::Expr(value), .. }]) = block.kind else {
            return Err(refusal);
        };
        let is_plain =
            block.expressions().all(is_inert) && block.jump().is_none() && !block.walk().iter().any(leaves);
        let object = self.local("value", value.ty.scalar().filter(|_| is_plain).ok_or(refusal)?.into());
        let all = [rest, &[Stmt { kind: StmtKind::Expr(self.store(object, value)), ..*last }]].concat();
        let statements = vec![block.with(StmtKind::Declare(object, None)), *self.block(&all, block)];
        let result = self.named(object, block.span);
        self.literals.push(Defined { object, initial: Initial::Whole(result), statements });
        Ok(result)
    }

    /// An operand that may not be evaluated at the start of its statement. It gives its own literals their values.
    pub(super) fn sequenced(&mut self, operand: &Node<Expression>) -> Lowered<'a> {
        let known = self.literals.len();
        let mut value = self.expression(operand)?;
        for at in (known..self.literals.len()).rev() {
            let literal = self.literals[at].clone();
            if self.is_constant(&literal) {
                continue;
            }
            let stores = self.block(&literal.statements, &literal.statements[0]).walk();
            if !stores[2..]
                .iter()
                .all(|statement| matches!(statement.kind, StmtKind::Block(_) | StmtKind::Expr(_)))
            {
                let what = "a long compound literal or a statement expression after `?`, `&&`, `||` or `,`";
                return Err(Diagnostic::unsupported(value.span, what));
            }
            for store in stores.into_iter().rev().flat_map(|statement| statement.parts().0) {
                value = self.binary(BinaryOp::Comma, store, value, value.span);
            }
            let statements = vec![literal.statements[0].with(StmtKind::Declare(literal.object, None))];
            self.literals[at] =
                Defined { initial: Initial::Parts(Default::default()), statements, ..literal };
        }
        Ok(value)
    }

    /// The statements for the compound literals after the `known` ones. They run before their own statement, which may
    /// be a loop that `repeats` them.
    pub(super) fn declare_literals(&mut self, known: usize, repeats: bool) -> Read<Vec<Stmt<'a>>> {
        let literals = self.literals.split_off(known);
        let is_steady = |defined: &Defined<'a>| {
            defined.statements.len() == 1 && defined.initial.values().is_empty()
                || self.is_constant(defined) && self.object(defined.object).ty.shape().1.qualifiers.constant
        };
        match literals.iter().find(|defined| repeats && !is_steady(defined)) {
            Some(one) => Err(Diagnostic::unsupported(
                one.statements[0].span,
                "a compound literal or a statement expression in a loop's header",
            )),
            None => Ok(literals.into_iter().flat_map(|defined| defined.statements).collect()),
        }
    }

    /// Whether its value is made of numbers, and of the `static` constants of the region.
    fn is_constant(&self, defined: &Defined<'a>) -> bool {
        let is_fixed = |expr: &Expr| match expr.kind {
            ExprKind::Element(id, []) => {
                expr.ty.scalar().is_some() && self.constants.iter().any(|defined| defined.object == id)
            }
            ExprKind::Element(..) | ExprKind::Address(_) => false,
            // Only `INFINITY` and its like are constants in C.
            ExprKind::Call(callee, arguments) => callee.is_pure && arguments.is_empty(),
            _ => true,
        };
        defined.initial.values().into_iter().flat_map(Expr::walk).all(is_fixed)
    }

    /// Whether it could be declared, with its value, before the region.
    fn can_stand_outside(&mut self, defined: &Defined<'a>) -> bool {
        let ty = self.object(defined.object).ty.clone();
        self.is_constant(defined)
            && !ty.has_part(|qualifiers| qualifiers.volatile || qualifiers.atomic)
            && ty.layers().1.record().is_none_or(|record| self.can_name(record))
    }

    fn define(&mut self, object: ObjectId, initial: &Initial<'a>, at: &Stmt<'a>) -> Read<Defined<'a>> {
        let place = self.variable(object, at.span)?;
        let ty = self.object(object).ty.clone();
        let statements = match initial {
            Initial::Whole(value) => {
                vec![at.with(StmtKind::Declare(object, Some(self.assign(None, place, value, at.span))))]
            }
            Initial::Parts(_) => {
                let stores = self.stores(place, &ty, Some(initial), at)?;
                vec![at.with(StmtKind::Declare(object, None)), *self.block(&stores, at)]
            }
        };
        let defined = Defined { object, initial: initial.clone(), statements };
        if matches!(ty.kind, TypeKind::Array(..)) && self.can_stand_outside(&defined) {
            self.constants.push(defined.clone());
        }
        Ok(defined)
    }

    /// The statements that give `place` its `initial` value, or else zero. `ty` is its own type, or that of a member
    /// without a name.
    pub(super) fn stores(
        &mut self,
        place: &'a Expr<'a>,
        ty: &Type,
        initial: Option<&Initial<'a>>,
        at: &Stmt<'a>,
    ) -> Read<Vec<Stmt<'a>>> {
        let mut all = Vec::new();
        let none = Default::default();
        let span = at.span;
        let parts = match initial {
            Some(Initial::Whole(value)) => {
                return Ok(vec![at.with(StmtKind::Expr(self.assign(None, place, value, span)))]);
            }
            Some(Initial::Parts(parts)) => parts,
            None => &none,
        };
        match &ty.kind {
            TypeKind::Array(element, Extent::Constant(length)) => {
                let has_loop = length - parts.len() as u64 > MOST_SINGLE_ZEROS;
                if has_loop {
                    let counter = self.local("at", Scalar::Long.into());
                    let end = self.integer(*length as i64, span);
                    let subscript = self.named(counter, span);
                    let first = self.integer(0, span);
                    let part = self.index(place, subscript, span)?;
                    let zeros = self.stores(part, element, None, at)?;
                    all.push(self.counting(counter, [first, end], *self.block(&zeros, at), at));
                }
                for number in
                    if has_loop { Vec::from_iter(parts.keys().copied()) } else { Vec::from_iter(0..*length) }
                {
                    let part = self.index(place, self.integer(number as i64, span), span)?;
                    all.extend(self.stores(part, element, parts.get(&number), at)?);
                }
            }
            TypeKind::Record(record) => {
                let chosen = parts.keys().next().copied().unwrap_or(0);
                for (number, member) in
                    (0..).zip(members(record)).filter(|one| !record.is_union || one.0 == chosen)
                {
                    // Compilers differ on the other bytes.
                    if record.is_union
                        && (member.bits.is_some() || member.ty.natural_size() != ty.natural_size())
                    {
                        return Err(Diagnostic::unsupported(span, "initialising a part of a union"));
                    }
                    let part = member
                        .name
                        .as_ref()
                        .map_or(Ok(place), |name| self.member_called(place, name, span))?;
                    all.extend(self.stores(part, &member.ty, parts.get(&number), at)?);
                }
            }
            TypeKind::Array(..) => return Err(Diagnostic::unsupported(span, "this initialiser")),
            _ => all.push(at.with(StmtKind::Expr(self.assign(None, place, self.integer(0, span), span)))),
        }
        Ok(all)
    }
}
