//! Keeps array elements in temporaries within innermost loops.
//!
//! The C compiler cannot do this itself: it does not know that the guard has ruled out overlaps, nor
//! what the dependences say about two references to one array.

use scopc_codegen::{Definition, Element, For, Int, Node, Ty, Value};
use scopc_frontend::{Storage, VarId};
use scopc_sched::Run;

use crate::pass::Context;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    *nodes = list(context, std::mem::take(nodes));
}

/// Whether `body` has only instances that touch what they name.
pub fn is_plain(body: &[Node]) -> bool {
    body.iter().all(|node| matches!(node, Node::Instance(instance) if !instance.is_opaque))
}

fn list(context: &Context, nodes: Vec<Node>) -> Vec<Node> {
    let each = |node| match node {
        Node::For(inner) if is_plain(&inner.body) => promoted(context, inner),
        Node::For(outer) => vec![Node::For(For { body: list(context, outer.body), ..outer })],
        Node::If { condition, then, otherwise } => {
            vec![Node::If { condition, then: list(context, then), otherwise: list(context, otherwise) }]
        }
        Node::Block(body) => vec![Node::Block(list(context, body))],
        other => vec![other],
    };
    nodes.into_iter().flat_map(each).collect()
}

/// How one iteration uses one element.
pub struct Use {
    pub element: Element,
    pub reads: usize,
    pub writes: usize,
    /// Whether it is touched whatever the data, so that it is safe to load.
    pub certain: bool,
    /// Whether some write depends on the data.
    pub is_masked: bool,
}

impl Use {
    /// Its subscripts, if all are affine.
    pub fn subscripts(&self) -> Option<Vec<Int>> {
        let int = |subscript: &Value| if let Value::Int(int) = subscript { Some(int.clone()) } else { None };
        self.element.subscripts.iter().map(int).collect()
    }
}

pub struct Uses(pub Vec<Use>);

impl Uses {
    pub fn of(body: &mut [Node]) -> Uses {
        let mut uses = Uses(Vec::new());
        body.iter_mut().for_each(|node| uses.node(node, true));
        uses
    }

    fn node(&mut self, node: &mut Node, certain: bool) {
        let branches = matches!(node, Node::If { .. } | Node::While(_));
        let is_tested = !matches!(node, Node::While(_));
        let (values, children) = node.parts_mut();
        for value in values {
            self.value(value, certain && is_tested, (1, 0));
        }
        for child in children {
            self.node(child, certain && !branches);
        }
    }

    fn value(&mut self, value: &mut Value, certain: bool, (reads, writes): (usize, usize)) {
        if let Value::Element(element) = value {
            let at = self.0.iter().position(|usage| usage.element == *element).unwrap_or_else(|| {
                self.0.push(Use {
                    element: element.clone(),
                    reads: 0,
                    writes: 0,
                    certain: false,
                    is_masked: false,
                });
                self.0.len() - 1
            });
            let one = &mut self.0[at];
            (one.reads, one.writes, one.certain) =
                (one.reads + reads, one.writes + writes, one.certain || certain);
            one.is_masked |= writes > 0 && !certain;
        }
        let first = match value {
            Value::Assign(op, ..) => (usize::from(op.is_some()), 1),
            Value::Unary(op, _) if op.step().is_some() => (1, 1),
            _ => (1, 0),
        };
        let branches = value.branches();
        for (at, operand) in value.operands_mut().into_iter().enumerate() {
            self.value(operand, certain && (at == 0 || !branches), if at == 0 { first } else { (1, 0) });
        }
    }

    /// Whether the written elements of `variable` lie at constant distances, and so are distinct.
    fn writes_are_distinct(&self, variable: VarId) -> bool {
        let written = self.0.iter().filter(|usage| usage.writes > 0 && usage.element.variable == variable);
        let Some(all) = written.map(Use::subscripts).collect::<Option<Vec<_>>>() else {
            return false;
        };
        all.iter()
            .all(|one| one.iter().zip(&all[0]).all(|(a, b)| (a.clone() - b.clone()).as_constant().is_some()))
    }
}

fn promoted(context: &Context, mut inner: For) -> Vec<Node> {
    let region = &context.scop.region;
    let uses = Uses::of(&mut inner.body);
    let is_unaliased = match &inner.body[..] {
        [Node::Instance(only)] => only.unaliased_in.contains(&inner.counter),
        _ => false,
    };
    let writes: usize = uses.0.iter().map(|usage| usage.writes).sum();

    let mut before = Vec::new();
    let mut first = Vec::new();
    let mut last = Vec::new();
    let mut after = Vec::new();
    let mut number = 0;
    for one in uses
        .0
        .iter()
        .filter(|usage| usage.certain && region.variable(usage.element.variable).element.scalar().is_some())
    {
        let element = Value::Element(one.element.clone());
        let variable = one.element.variable;
        let Some(subscripts) = one.subscripts() else { continue };
        let is_written = uses.0.iter().any(|other| other.writes > 0 && other.element.variable == variable);
        let is_invariant = !subscripts.iter().any(|subscript| subscript.mentions(inner.counter));
        let is_only = uses.0.iter().filter(|other| other.element.variable == variable).count() == 1;
        // Some processors take long for a masked store, and nothing else sees a store to a temporary.
        let saves_mask = one.is_masked
            && is_only
            && inner.run == Run::Simd
            && region.variable(variable).storage == Storage::Added;
        let is_safe = !is_written
            || saves_mask && !is_invariant
            || is_unaliased && uses.writes_are_distinct(variable)
            || is_only && is_invariant && inner.run == Run::InOrder;
        let is_in_memory = !subscripts.is_empty() || region.variable(variable).exposed;
        let (loads, stores) = match (is_safe && is_in_memory, is_invariant) {
            (true, true) => (&mut before, &mut after),
            (true, false) if one.writes > 0 && writes > 1 || saves_mask => (&mut first, &mut last),
            _ => continue,
        };
        // An element that the loop only writes is loaded too if it is stored after the loop.
        let value = (one.reads > 0 || is_invariant).then(|| element.clone());
        let id = context.ids.temporary();
        let stem = format!("{}_{number}", region.variable(variable).stem());
        loads.push(
            Definition::temporary(
                id,
                stem,
                Ty::Source(region.variable(variable).element.unqualified()),
                value,
            )
            .node(),
        );
        stores.extend((one.writes > 0).then(|| Node::assign(element.clone(), Value::Temporary(id))));
        inner.body.iter_mut().for_each(|node| node.replace(&element, &Value::Temporary(id)));
        number += 1;
    }
    // gcc would make vectors of the terms of several sums, and take them apart again to add them in order.
    let is_floating = |usage: &Use| {
        region.variable(usage.element.variable).element.scalar().is_some_and(|ty| !ty.is_integer())
    };
    if inner.run == Run::InOrder
        && after.len() > 1
        && uses.0.iter().filter(|usage| usage.writes > 0).all(is_floating)
    {
        last.push(Node::Fence);
    }
    inner.body = [first, inner.body, last].concat();
    if before.is_empty() {
        return vec![Node::For(inner)];
    }
    let runs = inner.runs();
    Node::guarded(runs, vec![Node::Block([before, vec![Node::For(inner)], after].concat())], Vec::new())
}
