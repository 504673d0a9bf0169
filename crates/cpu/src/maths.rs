//! Frees loops from calls of the maths library.
//!
//! Since those may set `errno`, a C compiler neither moves them out of a loop nor makes vectors of a loop that has one.
//! A region does not promise to keep `errno`.

use scopc_codegen::{Condition, For, Node, Printer, Relation, Value};
use scopc_frontend::{BinaryOp, VarId, is_library_function};
use scopc_sched::Run;

/// The number of the first temporary for a call's value.
const CALLS: usize = 6000;

/// Each square root, its name in vector loops, and its type as C, gcc and LLVM spell it.
const ROOTS: [(&str, &str, &str, &str); 2] =
    [("sqrtf", "scopc_sqrtf", "float", "32"), ("sqrt", "scopc_sqrt", "double", "64")];

fn is_straight(node: &Node) -> bool {
    !matches!(node, Node::For(_) | Node::While(_) | Node::Bind { .. })
        && !matches!(node, Node::Instance(one) if one.is_barrier)
        && node.parts().1.into_iter().all(is_straight)
}

/// The calls that have been taken out of one loop.
struct Hoisted {
    depth: usize,
    written: Vec<VarId>,
    calls: Vec<Value>,
}

impl Hoisted {
    /// Unless the loop `is_certain` to compute `value`, computing it must not be able to trap.
    fn is_invariant(&self, value: &Value, is_certain: bool) -> bool {
        let is_fixed = match value {
            Value::Element(one) => {
                !self.written.contains(&one.variable) && (is_certain || one.subscripts.is_empty())
            }
            Value::Int(int) => !int.mentions(self.depth),
            Value::Binary(op, ..) => is_certain || !matches!(op, BinaryOp::Div | BinaryOp::Rem),
            Value::Call(name, _) => is_library_function(name),
            Value::Unary(op, _) => op.step().is_none(),
            Value::Literal(_) | Value::Cast(..) => true,
            _ => false,
        };
        is_fixed && value.operands().into_iter().all(|operand| self.is_invariant(operand, is_certain))
    }

    fn value(&mut self, value: &mut Value, is_certain: bool) {
        if matches!(value, Value::Call(..)) && self.is_invariant(value, is_certain) {
            let at = self.calls.iter().position(|known| known == value).unwrap_or_else(|| {
                self.calls.push(value.clone());
                self.calls.len() - 1
            });
            return *value = Value::Temporary(CALLS + at);
        }
        let branches =
            matches!(value, Value::Conditional(..) | Value::Binary(BinaryOp::And | BinaryOp::Or, ..));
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

fn innermost(inner: &mut For) -> Option<Node> {
    let mut hoisted = Hoisted { depth: inner.depth, written: Vec::new(), calls: Vec::new() };
    for node in &inner.body {
        node.walk(&mut |value| hoisted.written.extend(value.target().and_then(Value::owner)));
    }
    let has_vectors = !matches!(inner.run, Run::InOrder);
    for node in &mut inner.body {
        hoisted.node(node, true);
        node.rewrite(&mut |value| {
            if let (Value::Call(name, _), true) = (value, has_vectors)
                && let Some(root) = ROOTS.iter().find(|one| one.0 == name.trim_start_matches("__builtin_"))
            {
                *name = root.1.into();
            }
        });
    }
    let define = |(at, call): (usize, &Value)| Node::Define {
        temporary: CALLS + at,
        stem: "call".into(),
        form: "__extension__ const __auto_type @ = $".into(),
        parts: vec![call.clone()],
    };
    let calls = hoisted.calls.iter().enumerate().map(define);
    let runs = Condition::compare(inner.first.clone(), Relation::AtMost, inner.last.clone());
    (!hoisted.calls.is_empty()).then(|| {
        Node::Block(Node::guarded(runs, calls.chain([Node::For(inner.clone())]).collect(), Vec::new()))
    })
}

pub fn run(node: &mut Node) {
    match node {
        Node::For(inner) if inner.body.iter().all(is_straight) => {
            if let Some(new) = innermost(inner) {
                *node = new;
            }
        }
        Node::Instance(_) => {}
        _ => node.parts_mut().1.into_iter().for_each(run),
    }
}

/// Defines the square roots that `nodes` call, and returns the names of those macros.
pub fn declare(printer: &mut Printer, nodes: &[Node]) -> Vec<String> {
    let is_called = |name: &str| {
        let mut found = false;
        for node in nodes {
            node.walk(&mut |value| found |= matches!(value, Value::Call(called, _) if called == name));
        }
        found
    };
    let mut macros = Vec::new();
    for (library, name, ty, bits) in ROOTS.into_iter().filter(|one| is_called(one.1)) {
        // gcc merges this with the builtin for the whole file. So it is one that the user's `sqrt` does not become.
        let (own, twin) = (format!("__builtin_sqrtf{bits}"), format!("_Float{bits}"));
        printer.line("#if defined __clang__ && defined __ELF__");
        printer.line(format!(
            "extern {ty} {name}_{bits}({ty}) __asm__(\"llvm.sqrt.f{bits}\") __attribute__((__const__));"
        ));
        printer.line(format!("#define {name}(x) {name}_{bits}(x)"));
        printer.line(format!("#elif __GNUC__ >= 8 && defined __FLT{bits}_MAX__"));
        printer.line(format!("__extension__ extern {twin} {own}({twin}) __attribute__((__const__));"));
        printer.line(format!("#define {name}(x) (({ty}){own}(x))"));
        printer.line("#else");
        printer.line(format!("#define {name}(x) __builtin_{library}(x)"));
        printer.line("#endif");
        macros.push(name.into());
    }
    macros
}
