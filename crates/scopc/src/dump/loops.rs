//! Schedule trees and loop trees as data.

use std::collections::HashSet;

use scopc_codegen::host::{NewCode, SCRATCH};
use scopc_codegen::{Node, Printer};
use scopc_cpu::Loops;
use scopc_frontend::Storage;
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
            let (counter, body) = (inner.counter()?.to_string(), schedule(scop, &inner.body)?);
            json!({ "kind": kind, "schedule": counter, "run": run(inner.run), "children": [body] })
        }
    })
}

pub fn ast(scop: &Scop, loops: &Loops, taken: &HashSet<String>) -> Value {
    let mut printer = Printer::new(&scop.region, taken);
    for id in scop
        .region
        .variable_ids()
        .filter(|id| matches!(scop.region.variable(*id).storage, Storage::Region | Storage::Added))
    {
        printer.rename(id);
    }
    printer.definition(SCRATCH, "scratch", "@", &[]);
    loops.declare_team(&mut printer, "1");
    loops.declare(&mut printer);
    list(&mut printer, scop, &loops.nodes)
}

fn list(printer: &mut Printer, scop: &Scop, nodes: &[Node]) -> Value {
    printer.open("");
    let all = nodes.iter().map(|one| node(printer, scop, one)).collect();
    printer.close();
    all
}

fn node(printer: &mut Printer, scop: &Scop, node: &Node) -> Value {
    match node {
        Node::For(inner) => json!({
            "kind": "for",
            "first": printer.int(&inner.first),
            "last": printer.int(&inner.last),
            "step": inner.step,
            "run": run(inner.run),
            "counter": printer.counter(inner.depth, &inner.stem),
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
        Node::Let { temporary, variable, value } => json!({
            "kind": "temporary",
            "value": value.as_ref().map(|value| printer.value(value)),
            "name": printer.temporary(*temporary, *variable),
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
        Node::Bind { depth, stem, value } => {
            json!({ "kind": "index", "value": printer.int(value), "name": printer.counter(*depth, stem) })
        }
        Node::Define { temporary, stem, form, parts } => {
            json!({ "kind": "declaration", "text": printer.definition(*temporary, stem, form, parts) })
        }
        Node::Origin(statement) => json!({ "kind": "origin", "name": scop.statement(*statement).name }),
        Node::Jump(keyword) => json!({ "kind": keyword }),
        Node::Do(value) => json!({ "kind": "expression", "text": printer.value(value) }),
        Node::Block(body) => json!({ "kind": "block", "body": list(printer, scop, body) }),
    }
}
