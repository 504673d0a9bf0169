//! Schedule trees and loop trees as data.

use std::collections::HashSet;

use scopc_codegen::host::{self, NewCode};
use scopc_codegen::{Definition, Name, Node, Printer, Ty};
use scopc_isl::Result;
use scopc_sched::{Run, Step, Tree};
use scopc_scop::Scop;
use serde_json::{Value, json};

fn run(run: Run) -> &'static str {
    match run {
        Run::InOrder | Run::Band => "sequential",
        Run::Simd | Run::SimdReduction => "simd",
        Run::Threads | Run::UnevenThreads | Run::Grid | Run::GridReduction => "parallel",
    }
}

pub fn schedule(scop: &Scop, tree: &Tree) -> Result<Value> {
    Ok(match tree {
        Tree::Leaf(leaf) => {
            let statement = scop.statement(leaf.statement);
            json!({ "kind": "statement", "name": statement.name, "domain": statement.domain.to_string(), "jam": leaf.jam, "block": leaf.product.as_ref().map(|one| [one.rows, one.columns()]) })
        }
        Tree::Sequence(parts) => {
            json!({ "kind": "sequence", "children": parts.iter().map(|part| schedule(scop, part)).collect::<Result<Vec<_>>>()? })
        }
        Tree::Tile(body) => json!({ "kind": "tile", "children": [schedule(scop, body)?] }),
        Tree::Loop(inner) => {
            let kind = match inner.step {
                Step::Point(_) => "loop",
                Step::Tile(..) => "tile_loop",
                Step::Wavefront => "wavefront",
            };
            let counter = inner.counter()?.to_string();
            let body = schedule(scop, &inner.body)?;
            json!({ "kind": kind, "schedule": counter, "run": run(inner.run), "children": [body] })
        }
    })
}

/// There is none unless `code` is one tree.
pub fn ast(scop: &Scop, code: &dyn NewCode, taken: &HashSet<String>) -> Option<Value> {
    let nodes = code.tree()?;
    let mut printer = host::prepared(scop, code, taken);
    code.declare(&mut printer);
    Some(list(&mut printer, scop, nodes))
}

/// `nodes` in a scope of their own.
fn list(printer: &mut Printer, scop: &Scop, nodes: &[Node]) -> Value {
    printer.open("");
    let all = printed(printer, scop, nodes);
    printer.close();
    all
}

fn printed(printer: &mut Printer, scop: &Scop, nodes: &[Node]) -> Value {
    nodes.iter().map(|inner| node(printer, scop, inner)).collect()
}

fn definition(printer: &mut Printer, definition: &Definition) -> Value {
    let value = definition.value.as_ref().map(|value| printer.value(value));
    let text = printer.definition(definition);
    match (&definition.name, &definition.ty) {
        (Name::Temporary(id, _), Ty::Source(ty)) if ty.scalar().is_some() => {
            json!({ "kind": "temporary", "value": value, "name": printer.value(&scopc_codegen::Value::Temporary(*id)) })
        }
        _ => json!({ "kind": "declaration", "text": text }),
    }
}

fn node(printer: &mut Printer, scop: &Scop, node: &Node) -> Value {
    match node {
        Node::For(inner) => json!({
            "kind": "for",
            "first": printer.int(&inner.first),
            "last": printer.int(&inner.last),
            "step": inner.step,
            "run": run(inner.run),
            "counter": printer.counter(inner.counter, &inner.stem),
            "body": list(printer, scop, &inner.body),
        }),
        Node::If { condition, then, otherwise } => json!({
            "kind": "if",
            "condition": printer.value(condition),
            "then": list(printer, scop, then),
            "else": list(printer, scop, otherwise),
        }),
        Node::Instance(instance) => json!({
            "kind": "statement",
            "name": scop.statement(instance.statement).name,
            "body": list(printer, scop, &instance.body),
        }),
        Node::Declare(variable, lengths) => {
            json!({ "kind": "declaration", "text": printer.declaration(*variable, lengths) })
        }
        Node::While(inner) => json!({
            "kind": if inner.tests_first { "while" } else { "do" },
            "condition": inner.condition.as_ref().map(|value| printer.value(value)),
            "step": inner.step.as_ref().map(|value| printer.value(value)),
            "body": list(printer, scop, &inner.body),
        }),
        Node::Bind { counter, stem, value } => {
            json!({ "kind": "index", "value": printer.int(value), "name": printer.counter(*counter, stem) })
        }
        Node::Define(inner) => definition(printer, inner),
        Node::Origin(statement) => json!({ "kind": "origin", "name": scop.statement(*statement).name }),
        Node::Jump(jump) => json!({ "kind": jump.keyword() }),
        Node::Vectors(types) => {
            json!({ "kind": "declaration", "text": printer.vector_types(types).join("; ") })
        }
        Node::Copy(copy) => json!({ "kind": "copy", "body": printed(printer, scop, &copy.body) }),
        Node::Barrier => json!({ "kind": "barrier" }),
        Node::Fence | Node::Filled(_) | Node::Hidden(_) | Node::Scan { .. } => json!({ "kind": "fence" }),
        Node::Pragma(pragma) => json!({ "kind": "pragma", "text": printer.pragma(pragma) }),
        Node::Comment(text) => json!({ "kind": "comment", "text": text }),
        Node::Do(value) => json!({ "kind": "expression", "text": printer.value(value) }),
        Node::Block(body) => json!({ "kind": "block", "body": list(printer, scop, body) }),
    }
}
