//! Undoes tiling by hand: a loop over tiles takes single steps, and the loops within a tile give way to their bodies.
//!
//! That changes the order of the iterations. The loop is marked as [`Untiled`], and the model is refused unless its
//! dependences allow the source's order too.

use super::Form;
use super::facts::Facts;
use super::pass::{Pass, each};
use super::poly::Poly;
use super::trips::Steps;
use super::walk::each_statement;
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Scalar, TypeKind, Untiled};

/// `bound` as the bounds that it is the smallest of.
fn minima<'a>(scopes: &mut Scopes<'a>, bound: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    let choice = Poly::of(bound).terms().find_map(|(factor, atoms)| match atoms[..] {
        [atom @ &Expr { kind: ExprKind::Conditional(test, a, b), .. }] if factor == 1 => {
            Some((atom, test, a, b))
        }
        _ => None,
    });
    let Some((atom, test, a, b)) = choice else { return vec![bound] };
    let gap = scopes.wide(b, BinaryOp::Sub, a);
    // The test picks the first where the second is larger, and perhaps where they are equal.
    let is_smallest = matches!(scopes.limits(test).as_deref(), Some([only]) if !only.is_difference
        && matches!(Poly::of(only.distance).plus(&Poly::of(gap), -1).constant(), Some(0 | 1)));
    if !is_smallest {
        return vec![bound];
    }
    let key = super::poly::key(atom);
    let choose = |scopes: &mut Scopes<'a>, chosen| {
        let one = each(scopes, |scopes, part| {
            (super::poly::key(part) == key)
                .then(|| scopes.exact(chosen, part.ty.integer().unwrap_or(Scalar::Long)))
        })
        .expr(bound);
        minima(scopes, one)
    };
    [choose(scopes, a), choose(scopes, b)].concat()
}

struct Untile<'s, 'a> {
    scopes: &'s mut Scopes<'a>,
    facts: &'s Facts,
    tile: Steps<'a>,
    /// The position within the tile, and the points that one value of the tile's counter stands for.
    offset: ObjectId,
    scale: Option<&'a Expr<'a>>,
    /// For each loop over points, where it stands and the ends that it has beside the tile's.
    points: Vec<(Stmt<'a>, Vec<&'a Expr<'a>>)>,
    /// Whether anything is computed outside those.
    has_others: bool,
}

impl<'a> Untile<'_, 'a> {
    /// The body of `statement` in terms of the offset, if it is a loop over the points of a tile.
    fn points(&mut self, statement: &'a Stmt<'a>) -> Option<Stmt<'a>> {
        let steps = self.scopes.steps(self.facts, statement).filter(|steps| steps.is_unit())?;
        let mut lengths = Vec::<&'a Expr<'a>>::new();
        let tile = self.tile.counter;
        for limit in self.scopes.limits(steps.condition)? {
            let end = self.scopes.end_of(limit, steps.counter)?;
            lengths.extend(
                minima(self.scopes, end)
                    .into_iter()
                    .map(|end| self.scopes.wide(end, BinaryOp::Sub, steps.first)),
            );
        }
        let whole = lengths.iter().position(|length| !Poly::of(length).mentions(tile))?;
        let length = self.scopes.without(lengths.remove(whole), tile);
        let scale = match self.tile.is_unit() {
            true => (Poly::of(steps.first).slope(tile)? == Poly::of(length)).then_some(length)?,
            false => (Poly::of(length) == Poly::of(self.scopes.long(self.tile.step)))
                .then(|| self.scopes.one(length.span))?,
        };
        let is_alike = Poly::of(self.scale.get_or_insert(scale)) == Poly::of(scale);
        let is_tile =
            self.facts.is_invariant(self.scopes, length) && evaluate(length).is_none_or(|length| length > 1);
        (is_alike && is_tile && !self.scopes.has_length_in(steps.body, steps.counter)).then_some(())?;
        let offset = self.scopes.named(self.offset, length.span);
        let value = self.scopes.wide(steps.first, BinaryOp::Add, offset);
        self.points.push((*statement, lengths));
        Some(*self.scopes.with_values(steps.body, &self.scopes.giving(steps.counter, value)))
    }

    /// `statement` without its loops over points. What stands outside them has to bear running for each point.
    fn statement(&mut self, statement: &'a Stmt<'a>) -> Option<Stmt<'a>> {
        if let Some(body) = self.points(statement) {
            return Some(body);
        }
        let arena = self.scopes.arena;
        Some(match statement.kind {
            StmtKind::Block(_) | StmtKind::Declaration(..) => {
                let all: Option<Vec<_>> = statement
                    .flat()
                    .into_iter()
                    .map(|statement| self.statement(arena.alloc(statement)))
                    .collect();
                *self.scopes.block(&all?, statement)
            }
            StmtKind::For(header) => {
                evaluate(self.scopes.steps(self.facts, statement)?.step)?;
                let body = self.statement(&header.body)?;
                header.around(body, statement, self.scopes)
            }
            StmtKind::Declare(_, None) => *statement,
            StmtKind::Declare(_, Some(store)) if !self.scopes.has_effects(store.operands()[1]) => {
                self.has_others = true;
                *statement
            }
            _ if super::places::witnessed(statement).is_some() => *statement,
            _ => return None,
        })
    }

    /// Whether `expr` depends on the tile and the offset only through the point that they make.
    fn is_joint(&self, expr: &'a Expr<'a>, scale: &Poly<'a>) -> bool {
        let is_ours =
            |expr: &Expr| [Some(self.tile.counter), Some(self.offset)].contains(&expr.as_variable());
        let poly = Poly::of(expr);
        if expr.ty.integer().is_none() || !is_ours(expr) && poly.atoms().any(|atom| std::ptr::eq(atom, expr))
        {
            return expr.operands().into_iter().all(|operand| self.is_joint(operand, scale));
        }
        let factors = poly.factor_of(self.tile.counter).zip(poly.factor_of(self.offset));
        factors
            .is_some_and(|(tile, offset)| !offset.atoms().any(is_ours) && offset.times(scale) == Some(tile))
            && poly.atoms().all(|atom| is_ours(atom) || self.is_joint(atom, scale))
    }

    /// `body` with a scalar for each of its arrays that has an element for each offset.
    fn with_scalars(&mut self, mut body: &'a Stmt<'a>) -> &'a Stmt<'a> {
        for array in Vec::from_iter(body.declared()) {
            let TypeKind::Array(element, _) = self.scopes.object(array).ty.kind.clone() else { continue };
            let is_own = |expr: &'a Expr<'a>| {
                let [subscript] = expr.subscripts()[..] else { return false };
                Poly::of(subscript).terms().all(|(factor, atoms)| {
                    factor == 1 && atoms.len() == 1 && atoms[0].as_variable() == Some(self.offset)
                })
            };
            let is_addressed = body
                .expressions()
                .any(|expr| matches!(expr.kind, ExprKind::Address(place) if place.object() == Some(array)));
            let mut uses = body.expressions().filter(|expr| expr.object() == Some(array));
            if element.scalar().is_none()
                || is_addressed
                || !uses.all(|expr| is_own(expr) && expr.mentions(self.offset))
            {
                continue;
            }
            let scalar = self.scopes.local(&self.scopes.object(array).name.clone(), *element);
            body = each(self.scopes, |scopes, expr| {
                (expr.object() == Some(array)).then(|| scopes.named(scalar, expr.span))
            })
            .statement(body);
            body = self.scopes.renamed(body, &[(array, scalar)].into());
        }
        body
    }
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    each_statement(scopes, region, |scopes, whole| {
        let tile = scopes.steps(facts, whole).filter(|steps| facts.is_invariant(scopes, steps.step))?;
        let end = scopes.end(&tile)?;
        let offset = scopes.local("offset", Scalar::Long.into());
        let mut pass =
            Untile { scopes, facts, tile, offset, scale: None, points: Vec::new(), has_others: false };
        let body = pass.statement(tile.body)?;
        let scale = pass.scale?;
        // What the source declares outside the loops over points is one variable for them all.
        let inside =
            Vec::from_iter(pass.points.iter().flat_map(|one| pass.scopes.arena.alloc(one.0).declared()));
        let is_shared =
            |object: ObjectId| tile.body.declared().any(|own| own == object) && !inside.contains(&object);
        let body = pass.with_scalars(pass.scopes.arena.alloc(body));
        let writes = pass
            .points
            .iter()
            .flat_map(|one| pass.scopes.arena.alloc(one.0).expressions())
            .filter_map(Expr::target);
        let is_left = |object: &ObjectId| is_shared(*object) && body.declared().any(|own| own == *object);
        if writes
            .flat_map(Expr::walk)
            .filter(|part| part.ty.integer().is_none() || part.as_variable().is_none())
            .filter_map(Expr::object)
            .any(|object| is_left(&object))
            || pass
                .points
                .iter()
                .flat_map(|one| pass.scopes.arena.alloc(one.0).changed())
                .any(|object| is_left(&object))
        {
            return None;
        }
        let own = body.walk().into_iter().flat_map(|statement| statement.parts().0);
        own.into_iter().all(|expr| pass.is_joint(expr, &Poly::of(scale))).then_some(())?;
        let Untile { scopes, points, has_others, .. } = pass;
        // Each further length is what is left of the same range.
        let now = scopes.named(tile.counter, end.span);
        let mut limit = None;
        let start = scopes.wide(now, BinaryOp::Mul, scale);
        for (_, lengths) in &points {
            let own = Vec::from_iter(lengths.iter().map(|length| scopes.wide(length, BinaryOp::Add, start)));
            let polys = |all: &[&'a Expr<'a>]| Vec::from_iter(all.iter().map(|expr| Poly::of(expr)));
            let is_steady = own.iter().all(|expr| {
                !Poly::of(expr).mentions(tile.counter)
                    && expr.walk().into_iter().filter_map(Expr::object).all(|object| {
                        object == tile.counter
                            || !tile.body.changed().contains(&object)
                            || !Poly::of(expr).mentions(object)
                    })
            });
            (is_steady && polys(limit.get_or_insert(own.clone())) == polys(&own)).then_some(())?;
        }
        let changed = tile.body.changed();
        let mut limits = Vec::new();
        for mut one in limit? {
            for object in one
                .walk()
                .into_iter()
                .filter_map(Expr::as_variable)
                .filter(|object| *object == tile.counter || changed.contains(object))
            {
                one = scopes.without(one, object);
            }
            limits.push(one);
        }
        let first = scopes.wide(tile.first, BinaryOp::Mul, scale);
        let mut last = match tile.is_unit() {
            true => scopes.wide(end, BinaryOp::Mul, scale),
            false if limits.iter().any(|one| Poly::of(one) == Poly::of(end)) => end,
            false => scopes.past(&tile, end),
        };
        for expr in limits {
            last = scopes.smaller(last, expr);
        }
        let size = if tile.is_unit() { scale } else { tile.step };
        let is_positive = scopes.wide(size, BinaryOp::Gt, scopes.integer(0, size.span));
        form.require(scopes, is_positive, "a tile has no points");
        form.rely_on(scopes, last);
        form.has_gained = true;
        form.forget_independence(whole);
        let is_direct = matches!(&tile.body.flat()[..], [only] if only.tokens == points[0].0.tokens);
        if !is_direct {
            let needs =
                if points.len() == 1 && !has_others { Untiled::Permutable } else { Untiled::Parallel };
            form.marks.entry(whole.tokens.0).or_default().untiled = Some(needs);
        }
        let name =
            points[0].0.parts().1.first().and_then(|init| init.declared().next()).unwrap_or(tile.counter);
        let counter = scopes.local(&scopes.object(name).name.clone(), Scalar::Long.into());
        let now = scopes.named(counter, end.span);
        let mut values = scopes.giving(offset, now);
        values.extend(scopes.giving(tile.counter, scopes.integer(0, end.span)));
        let body = scopes.with_values(body, &values);
        Some(scopes.counting(counter, [first, last], *body, whole))
    })
}
