//! Recognises a sweep: a SIMD loop of plain assignments, which walk along rows that it has seen before.

use scopc_codegen::{CounterId, Element, For, Instance, Node, Value};
use scopc_frontend::{BinaryOp, Body, Expr, ExprKind, Scalar, VarId};
use scopc_sched::Run;

use crate::pass::Context;

/// The most elements that one iteration stores.
const MOST_STORES: usize = 6;

/// Whether `counter` moves `element` along its row by single steps, if it moves it.
pub fn step(element: &Element, counter: CounterId) -> Option<bool> {
    let moves = |subscript: &Value| subscript.moves_with(counter);
    match element.subscripts.split_last().filter(|_| element.subscripts.iter().any(moves))? {
        (Value::Int(last), outer) if !outer.iter().any(moves) => Some(last.slope(counter) == Some(1)),
        _ => Some(false),
    }
}

/// Whether all arithmetic on elements of arrays and on local variables in `expr` is in `ty`.
fn is_in(expr: &Expr, ty: Scalar) -> bool {
    let mut has_element = false;
    expr.walk(&mut |part| {
        has_element |= matches!(part.kind, ExprKind::Variable(_))
            || part.as_access().is_some_and(|one| !one.subscripts.is_empty())
    });
    let is_own = |part: &Expr| part.ty.scalar() == Some(ty);
    match &expr.kind {
        ExprKind::Access(_) => true,
        ExprKind::Assign(_, _, value) => is_own(value) && is_in(value, ty),
        _ => !has_element || is_own(expr) && expr.operands().into_iter().all(|one| is_in(one, ty)),
    }
}

/// The same for all of `body`.
pub fn has_one_type(body: &Body, ty: Scalar) -> bool {
    let (own, below) = body.parts();
    own.into_iter().all(|expr| is_in(expr, ty)) && below.into_iter().all(|body| has_one_type(body, ty))
}

pub struct Sweep {
    /// The variables of one iteration.
    pub locals: Vec<VarId>,
    /// Each place and its new value, in their order. A place is a local, or else one of `stores`.
    pub assignments: Vec<(Value, Value)>,
    /// There is at least one. No access after its assignment reaches it through other subscripts.
    pub stores: Vec<Element>,
    /// Their type, and the number of those in a vector.
    pub ty: Scalar,
    pub lanes: i128,
}

/// Whether the two are the same element by their text, or never.
fn is_same_or_apart(a: &Element, b: &Element) -> bool {
    let differs = |pair: (&Value, &Value)| matches!(pair, (Value::Int(a), Value::Int(b)) if (a.clone() - b.clone()).as_constant().is_some_and(|by| by != 0));
    a.variable != b.variable || a == b || a.subscripts.iter().zip(&b.subscripts).any(differs)
}

impl Sweep {
    pub fn of(context: &Context, inner: &For) -> Option<Sweep> {
        let scop = context.scop;
        if inner.run != Run::Simd || inner.step != 1 {
            return None;
        }
        let mut sweep = Sweep {
            locals: Vec::new(),
            assignments: Vec::new(),
            stores: Vec::new(),
            ty: Scalar::Int,
            lanes: 0,
        };
        for node in &inner.body {
            let Node::Instance(Instance { statement, body, is_opaque: false, .. }) = node else {
                return None;
            };
            let known = sweep.stores.len();
            body.iter().try_for_each(|node| sweep.add(node, inner.counter))?;
            // It pays where the data comes from a cache, which takes more loops than the array has, apart from planes that take turns.
            let takes_turns = |subscript: &&Value| matches!(subscript, Value::Int(int) if int.has_division());
            let is_revisited = |store: &Element| {
                let planes = store.subscripts.iter().take_while(takes_turns).count();
                scop.statement(*statement).iterators.len() + planes > store.subscripts.len()
            };
            if !sweep.stores[known..].iter().all(is_revisited) {
                return None;
            }
        }
        let ty = |store: &Element| scop.region.variable(store.variable).element.scalar();
        sweep.ty = ty(sweep.stores.first()?).filter(|ty| *ty != Scalar::Bool)?;
        sweep.lanes = i128::from(context.vector_bytes / sweep.ty.size() as i64);
        let is_uniform = sweep.stores.iter().all(|store| ty(store) == Some(sweep.ty));
        (is_uniform && sweep.stores.len() <= MOST_STORES).then_some(sweep)
    }

    /// The number of rows that `counter` walks along.
    pub fn rows(&self, counter: CounterId) -> usize {
        let mut rows = Vec::new();
        for part in self.assignments.iter().flat_map(|(place, new)| [place, new]) {
            part.walk(&mut |value| match value {
                Value::Element(one) if step(one, counter).is_some() => {
                    let row = (one.variable, &one.subscripts[..one.subscripts.len() - 1]);
                    rows.extend((!rows.contains(&row)).then_some(row));
                }
                _ => {}
            });
        }
        rows.len()
    }

    fn add(&mut self, node: &Node, counter: CounterId) -> Option<()> {
        let (place, new) = match node {
            Node::Block(inner) => return inner.iter().try_for_each(|node| self.add(node, counter)),
            Node::Declare(id, lengths) if lengths.is_empty() && !self.locals.contains(id) => {
                self.locals.push(*id);
                return Some(());
            }
            _ => node.assignment()?,
        };
        let mut is_plain = true;
        for part in [&place, &new] {
            part.walk(&mut |part| match part {
                Value::Element(own) => {
                    is_plain &= step(own, counter) != Some(false)
                        && self.stores.iter().all(|store| is_same_or_apart(store, own))
                }
                _ => is_plain &= part.target().is_none(),
            });
        }
        match &place {
            Value::Variable(id) if self.locals.contains(id) => {}
            Value::Element(element) if step(element, counter).is_some() && !self.stores.contains(element) => {
                self.stores.push(element.clone())
            }
            _ => return None,
        }
        self.assignments.push((place, new));
        is_plain.then_some(())
    }
}

/// Whether a sweep in `node` divides.
pub fn divides(context: &Context, node: &Node) -> bool {
    if let Node::For(inner) = node
        && let Some(sweep) = Sweep::of(context, inner)
    {
        let mut found = false;
        for (_, value) in &sweep.assignments {
            value.walk(&mut |part| found |= matches!(part, Value::Binary(BinaryOp::Div, ..)));
        }
        return found;
    }
    node.parts().1.into_iter().any(|child| divides(context, child))
}
