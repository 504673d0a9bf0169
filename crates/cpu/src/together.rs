//! Keeps one team for nests that follow each other, and for the loops around them.
//!
//! Starting a team and ending it are two waits for all its threads, and a nest inside one needs only the second. Every thread
//! works out the loops and the shares. The first alone runs the statements between the nests, and the others wait for it only
//! when they come to a nest.

use scopc_codegen::host::THREAD;
use scopc_codegen::{Condition, CounterId, For, Node, Pragma, Relation, Value};
use scopc_frontend::{BinaryOp, VarId};

use crate::openmp::{Touched, is_copied};
use crate::pass::Context;

/// The most tests that decide whether a team starts.
const MOST_TESTS: usize = 12;

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    let mut done = Vec::new();
    let mut rest = &nodes[..];
    while let Some(next) = rest.first() {
        let fitting = rest.iter().take_while(|node| fits(node)).count();
        let count =
            rest[..fitting].iter().rposition(has_nest).filter(|_| has_nest(next)).map(|last| last + 1);
        if let Some((count, team)) = count.and_then(|count| Some((count, in_team(context, &rest[..count])?)))
        {
            done.extend(team);
            rest = &rest[count..];
            continue;
        }
        let mut next = next.clone();
        if nest(&next).is_none() && has_nest(&next) {
            lists(&mut next).into_iter().for_each(|inner| run(context, inner));
        }
        done.push(next);
        rest = &rest[1..];
    }
    *nodes = done;
}

/// The loop, if it starts a team.
fn nest(node: &Node) -> Option<&For> {
    let Node::For(inner) = node else { return None };
    matches!(inner.pragma.as_deref(), Some(Pragma::Threads { .. })).then_some(inner)
}

fn has_nest(node: &Node) -> bool {
    nest(node).is_some() || node.parts().1.into_iter().any(has_nest)
}

fn lists(node: &mut Node) -> Vec<&mut Vec<Node>> {
    match node {
        Node::For(For { body, .. }) | Node::Block(body) => vec![body],
        Node::If { then, otherwise, .. } => vec![then, otherwise],
        _ => Vec::new(),
    }
}

/// Whether all threads get the same from the node's own expressions, whenever they come to them.
fn is_common(node: &Node) -> bool {
    let mut is_common = true;
    for value in node.parts().0 {
        value.walk(&mut |part| is_common &= !matches!(part, Value::Element(_) | Value::Variable(_)));
    }
    is_common
}

/// Whether the node only works out counters, or a table of them. Each thread then has its own.
fn only_counts(node: &Node) -> bool {
    is_common(node)
        && match node {
            Node::Bind { .. } | Node::Comment(_) | Node::Origin(_) | Node::Fence => true,
            Node::Define(definition) => matches!(definition.value, Some(Value::List(_))),
            Node::Do(value) => matches!(value.target(), Some(Value::Int(_))),
            Node::If { .. } | Node::For(_) | Node::Block(_) => node.parts().1.into_iter().all(only_counts),
            _ => false,
        }
}

fn scalar(place: &Value) -> Option<VarId> {
    if let Value::Element(element) = place {
        element.subscripts.is_empty().then_some(element.variable)
    } else {
        None
    }
}

/// Whether the node can be inside a team.
fn fits(node: &Node) -> bool {
    match node {
        _ if nest(node).is_some() || only_counts(node) => true,
        Node::If { .. } | Node::For(_) | Node::Block(_) if has_nest(node) => {
            is_common(node) && node.parts().1.into_iter().all(fits)
        }
        Node::If { .. } | Node::For(_) | Node::Block(_) | Node::Instance(_) => {
            let mut is_plain = true;
            node.each(&mut |part| match part {
                Node::Instance(instance) => is_plain &= !instance.is_opaque,
                // A scalar that threads share would no longer stay in a register.
                Node::For(_) | Node::While(_) => {
                    is_plain &= Touched::by(std::slice::from_ref(part))
                        .targets
                        .iter()
                        .all(|place| scalar(place).is_none())
                }
                _ => {}
            });
            is_plain
        }
        _ => false,
    }
}

/// How often `nodes` would start a team, with a loop for two times.
fn starts<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> usize {
    let each = |node: &'a Node| match node {
        _ if nest(node).is_some() => 1,
        Node::For(inner) => 2 * starts(&inner.body),
        Node::If { then, otherwise, .. } => starts(then).max(starts(otherwise)),
        _ => starts(node.parts().1),
    };
    nodes.into_iter().map(each).sum()
}

/// The conditions under which the nests in `nodes` get several shares, at the ends and in the middle of the loops around them.
/// There are none if some nest always does.
fn tests(nodes: &[Node]) -> Option<Vec<Value>> {
    let mut all = Vec::new();
    let mut has_choice = false;
    for node in nodes {
        let found = match node {
            Node::If { condition, .. } if only_counts(node) => {
                // Its first half says that there are threads.
                let Value::Binary(BinaryOp::And, _, is_large) = condition else { return None };
                has_choice = true;
                vec![(**is_large).clone()]
            }
            _ if has_choice || !has_nest(node) => continue,
            Node::For(inner) if nest(node).is_none() => {
                let middle = (inner.first.clone() + inner.last.clone()).over(2);
                let inside = Vec::from_iter(tests(&inner.body)?.into_iter().map(Node::Do));
                let each =
                    [&inner.first, &middle, &inner.last].map(|at| Node::at(&inside, inner.counter, at));
                each.concat().iter().flat_map(|test| test.parts().0).cloned().collect()
            }
            Node::If { then, otherwise, .. } => [tests(then)?, tests(otherwise)?].concat(),
            Node::Block(body) => tests(body)?,
            _ => return None,
        };
        for test in found {
            all.extend((!all.contains(&test)).then_some(test));
        }
    }
    Some(all)
}

/// Whether the counters that `nodes` set are their own, and neither the `tests` nor what follows can use those.
fn is_closed(nodes: &[Node], tests: &[Value]) -> bool {
    let mut is_closed = !nodes.iter().any(|node| matches!(node, Node::Bind { .. } | Node::Define(_)));
    let mut own = Vec::new();
    for node in nodes {
        node.each(&mut |node| match node {
            Node::Bind { counter, .. } => own.push(*counter),
            Node::Do(value) if let Some(Value::Int(counter)) = value.target() => {
                is_closed &= own.iter().any(|own| own.int() == *counter)
            }
            _ => {}
        });
    }
    is_closed && !tests.iter().any(|test| own.iter().any(|counter| test.mentions(*counter)))
}

/// Those of the nests in `nodes`, which the team has to share.
fn accumulators(nodes: &[Node]) -> Vec<&Value> {
    let mut all = Vec::new();
    for node in nodes {
        node.each(&mut |node| {
            if let Some(Pragma::Threads { reductions, .. }) =
                nest(node).and_then(|inner| inner.pragma.as_deref())
            {
                all.extend(reductions.iter().flat_map(|one| &one.accumulators));
            }
        });
    }
    all
}

/// `nodes` in one team, if that saves a start.
fn in_team(context: &Context, nodes: &[Node]) -> Option<Vec<Node>> {
    let size = context.team.filter(|_| starts(nodes) > 1)?;
    let tests = tests(nodes).unwrap_or_default();
    if tests.len() > MOST_TESTS || !is_closed(nodes, &tests) {
        return None;
    }
    let summed = accumulators(nodes);
    let touched = Touched::by(nodes);
    let is_changed = |id: VarId| {
        summed.contains(&&Value::Variable(id))
            || touched.targets.iter().any(|place| scalar(place) == Some(id))
    };
    let copied =
        touched.variables.iter().copied().filter(|id| is_copied(context, *id, &touched) && !is_changed(*id));
    let mut team = Team {
        copied: copied.collect(),
        is_ahead: context.ids.counter(),
        has_statements: has_statements(nodes),
    };
    team.copied.sort_by_key(|id| &context.scop.region.variable(*id).name);
    let mut body = nodes.to_vec();
    team.share(&mut body);
    if team.has_statements {
        body.insert(0, Node::Bind { counter: team.is_ahead, stem: "is_ahead".into(), value: 0.into() });
    }
    let only_if = tests.into_iter().reduce(|a, b| Value::binary(BinaryOp::Or, a, b));
    Some(vec![Node::Pragma(Pragma::Team { only_if, size, copied: team.copied }.into()), Node::Block(body)])
}

/// Whether some of `nodes` run outside the nests.
fn has_statements<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> bool {
    nodes.into_iter().any(|node| match has_nest(node) {
        true => nest(node).is_none() && has_statements(node.parts().1),
        false => !only_counts(node),
    })
}

struct Team {
    copied: Vec<VarId>,
    /// Whether the threads have passed statements that the first may still be running.
    is_ahead: CounterId,
    has_statements: bool,
}

impl Team {
    fn share(&self, nodes: &mut Vec<Node>) {
        let mark = |value: i128| Node::assign(Value::Int(self.is_ahead.int()), Value::int(value));
        let is_serial = |node: &Node| !has_nest(node) && !only_counts(node);
        let mut done = Vec::new();
        for group in nodes.chunk_by(|a, b| is_serial(a) && is_serial(b)) {
            let mut node = group[0].clone();
            if is_serial(&node) {
                let condition = Value::binary(BinaryOp::Eq, Value::Shared(&THREAD), Value::int(0));
                done.extend([Node::If { condition, then: group.to_vec(), otherwise: Vec::new() }, mark(1)]);
                continue;
            }
            if let Node::For(For { pragma: Some(pragma), .. }) = &mut node
                && let Pragma::Threads { is_in_team, only_if, team, copied, .. } = &mut **pragma
            {
                (*is_in_team, *only_if, *team) = (true, None, None);
                copied.retain(|id| !self.copied.contains(id));
                let is_ahead = Condition::compare(self.is_ahead.int(), Relation::Greater, 0.into());
                let wait =
                    Node::guarded(is_ahead, vec![Node::Pragma(Pragma::Wait.into()), mark(0)], Vec::new());
                done.extend(wait.into_iter().filter(|_| self.has_statements));
            } else if has_nest(&node) {
                lists(&mut node).into_iter().for_each(|inner| self.share(inner));
            }
            done.push(node);
        }
        *nodes = done;
    }
}
