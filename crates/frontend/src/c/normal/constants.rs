//! Puts its first value in the place of a variable such as `const int step = 4`.
//!
//! The value is only a guess from the declaration's tokens. A run-time test, which compilers fold, holds it to the truth.

use super::Form;
use super::facts::Facts;
use super::substitute::Values;
use crate::c::syntax::{Expr, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Extent, Origin, Storage, TypeKind};

/// The longest chain of constants that are defined by others.
const DEEPEST: usize = 8;

fn guess<'a>(scopes: &mut Scopes<'a>, object: ObjectId, depth: usize) -> Option<&'a Expr<'a>> {
    let found = scopes.object(object).clone();
    let tokens = &scopes.unit().tokens;
    let site = scopes.site;
    let ty = found.ty.scalar().filter(|ty| ty.is_integer() && !found.ty.qualifiers.volatile)?;
    let is_set_once =
        found.ty.qualifiers.constant || found.storage == Storage::Local && site.is_set_once(&found.name);
    let is_outside =
        found.origin == Origin::Declared && !matches!(found.storage, Storage::Region | Storage::Argument);
    (is_set_once && is_outside && depth < DEEPEST && tokens.get(found.token + 1)?.is("=")).then_some(())?;
    let length = tokens[found.token + 2..].iter().position(|token| token.is_any(&[",", ";", "{"]))?;
    let items = scopes.parse(found.token + 2..found.token + 2 + length, ";").ok()?;
    let &[Stmt { kind: StmtKind::Expr(initial), .. }] = scopes.items(&items) else { return None };
    let mut values = Values::new();
    for input in initial.walk().into_iter().filter_map(Expr::object) {
        values.insert(input, guess(scopes, input, depth + 1)?);
    }
    let value = evaluate(scopes.substituted(initial, &values)).filter(|value| ty.range().contains(value))?;
    Some(scopes.exact(scopes.integer(value.try_into().ok()?, site.place.pragma), ty))
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = Facts::of(scopes, region);
    let mut values = Values::new();
    let lengths = Vec::from_iter(region.declared().flat_map(|object| scopes.lengths_of(object)));
    let mut all = region.mentioned();
    all.extend(lengths.iter().copied().flat_map(Expr::walk).filter_map(Expr::object));
    for object in all {
        let name = scopes.named(object, region.span);
        let has_moved = form.results.iter().any(|one| one.0 == object) && scopes.site.repeats;
        if !values.contains_key(&object)
            && !has_moved
            && facts.is_invariant(scopes, name)
            && let Some(value) = guess(scopes, object, 0)
        {
            let is_right = scopes.op(name, BinaryOp::Eq, value);
            form.require(scopes, is_right, "a variable has lost its first value");
            values.insert(object, value);
        }
    }
    let steps = region.walk().into_iter().filter_map(|statement| match statement.kind {
        StmtKind::For(header) => header.step,
        _ => None,
    });
    let mut needed = steps.chain(lengths).flat_map(Expr::walk).filter_map(Expr::object);
    form.has_gained |= needed.any(|object| values.contains_key(&object));
    for array in region.declared() {
        let mut ty = scopes.object(array).ty.clone();
        let mut layer = &mut ty;
        while let TypeKind::Array(inner, extent) | TypeKind::Pointer(inner, extent) = &mut layer.kind {
            if let Extent::Variable(_, at) = *extent
                && let Some(length) = scopes.lengths[at].0
                && let Some(length @ 1..) = evaluate(scopes.substituted(length, &values))
            {
                *extent = Extent::Constant(length as u64);
            }
            layer = inner;
        }
        scopes.objects[array.0].ty = ty;
    }
    scopes.with_values(region, &values)
}
