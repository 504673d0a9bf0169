//! Frees loops from calls of the maths library.
//!
//! Since those may set `errno`, a C compiler neither moves them out of a loop nor makes vectors of a loop that has one.
//! A region does not promise to keep `errno`.

use scopc_codegen::{Definition, For, Ids, Node, Shared, TempId, Ty, Value};
use scopc_sched::Run;

use crate::invariant::Invariants;
use crate::pass::Context;

/// The square roots that a compiler makes vectors of.
static SQRTF: Shared = Shared { stem: "scopc_sqrtf", lines: |name| square_root(name, "sqrtf", "float", 32) };
static SQRT: Shared = Shared { stem: "scopc_sqrt", lines: |name| square_root(name, "sqrt", "double", 64) };

/// gcc merges a declaration with the builtin for the whole file. So it is of one that the user's `sqrt` does not become.
fn square_root(name: &str, library: &str, ty: &str, bits: u32) -> Vec<String> {
    vec![
        "#if defined __clang__ && defined __ELF__".into(),
        format!("extern {ty} {name}_{bits}({ty}) __asm__(\"llvm.sqrt.f{bits}\") __attribute__((__const__));"),
        format!("#define {name}(x) {name}_{bits}(x)"),
        format!("#elif __GNUC__ >= 8 && defined __FLT{bits}_MAX__"),
        format!(
            "__extension__ extern _Float{bits} __builtin_sqrtf{bits}(_Float{bits}) __attribute__((__const__));"
        ),
        format!("#define {name}(x) (({ty})__builtin_sqrtf{bits}(x))"),
        "#else".into(),
        format!("#define {name}(x) __builtin_{library}(x)"),
        "#endif".into(),
    ]
}

fn is_straight(node: &Node) -> bool {
    !matches!(node, Node::For(_) | Node::While(_) | Node::Bind { .. })
        && !matches!(node, Node::Instance(instance) if instance.is_opaque)
        && node.parts().1.into_iter().all(is_straight)
}

/// The calls that have been taken out of one loop.
struct Hoisted<'a> {
    ids: &'a Ids,
    invariants: Invariants,
    calls: Vec<(TempId, Value)>,
}

impl Hoisted<'_> {
    fn value(&mut self, value: &mut Value, is_certain: bool) {
        if matches!(value, Value::Call(..)) && self.invariants.has(value, is_certain) {
            let known = self.calls.iter().find(|(_, call)| call == value).map(|(id, _)| *id);
            let id = known.unwrap_or_else(|| self.ids.temporary());
            let call = std::mem::replace(value, Value::Temporary(id));
            return self.calls.extend(known.is_none().then_some((id, call)));
        }
        let branches = value.branches();
        for (at, operand) in value.operands_mut().into_iter().enumerate() {
            self.value(operand, is_certain && (at == 0 || !branches));
        }
    }

    fn node(&mut self, node: &mut Node, is_certain: bool) {
        let branches = matches!(node, Node::If { .. });
        let (values, children) = node.parts_mut();
        values.into_iter().for_each(|value| self.value(value, is_certain));
        children.into_iter().for_each(|child| self.node(child, is_certain && !branches));
    }
}

fn vectorise_root(value: &mut Value) {
    if let Value::Call(name, arguments) = value {
        let root = match name.trim_start_matches("__builtin_") {
            "sqrtf" => &SQRTF,
            "sqrt" => &SQRT,
            _ => return,
        };
        *value = Value::Apply(Value::Shared(root).into(), std::mem::take(arguments));
    }
}

fn innermost(ids: &Ids, inner: &For) -> Node {
    let mut hoisted = Hoisted { ids, invariants: Invariants::of(inner), calls: Vec::new() };
    let mut inner = inner.clone();
    for node in &mut inner.body {
        hoisted.node(node, true);
        if inner.run != Run::InOrder {
            node.rewrite(&mut vectorise_root);
        }
    }
    if hoisted.calls.is_empty() {
        return Node::For(inner);
    }
    let runs = inner.runs();
    let calls = hoisted
        .calls
        .into_iter()
        .map(|(id, call)| Definition::temporary(id, "call", Ty::Inferred, Some(call)).node());
    Node::Block(Node::guarded(runs, calls.chain([Node::For(inner)]).collect(), Vec::new()))
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    let change = |inner: &For| inner.body.iter().all(is_straight).then(|| innermost(context.ids, inner));
    nodes.iter_mut().for_each(|node| node.replace_loops(&change));
}
