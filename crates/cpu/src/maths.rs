//! Frees loops from calls of the maths library.
//!
//! Since those may set `errno`, a C compiler neither moves them out of a loop nor makes vectors of a loop that has one.
//! A region does not promise to keep `errno`.

use scopc_codegen::{Definition, For, Ids, Node, Shared, TempId, Ty, Value};
use scopc_frontend::{Lowering, lowering};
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

/// Starts a function that has no code of its own, so that any other may call it.
pub const INLINE: &str = "extern __inline __attribute__((__gnu_inline__, __always_inline__, __artificial__))";

macro_rules! each_shared {
    ($lines:ident, $prefix:literal: $($function:literal $ty:literal),*) => {
        [$(Shared { stem: concat!($prefix, $function), lines: |name| $lines(name, $function, $ty) }),*]
    };
}

static EXTREMES: [Shared; 4] = each_shared!(extreme, "scopc_inline_": "fmin" "double", "fminf" "float", "fmax" "double", "fmaxf" "float");
static SERIES: [Shared; 10] = each_shared!(
    series, "scopc_vector_": "exp" "double", "expf" "float", "log" "double", "logf" "float", "sin" "double", "sinf" "float",
    "cos" "double", "cosf" "float", "pow" "double", "powf" "float"
);

/// It passes over a NaN. Its first choice is one instruction, and its second is easy to predict.
fn extreme(name: &str, function: &str, ty: &str) -> Vec<String> {
    let test = if function.starts_with("fmin") { '<' } else { '>' };
    vec![
        format!("#ifndef {name}"),
        format!("#define {name} {name}"),
        format!("{INLINE} {ty} {name}({ty} scopc_x, {ty} scopc_y) {{"),
        format!("  {ty} scopc_best = scopc_x {test} scopc_y ? scopc_x : scopc_y;"),
        "  return __builtin_isnan(scopc_y) ? scopc_x : scopc_best;".into(),
        "}".into(),
        "#endif".into(),
    ]
}

/// glibc's `-lm` brings in its functions on vectors.
fn series(name: &str, function: &str, ty: &str) -> Vec<String> {
    let parameters = if function.starts_with("pow") { format!("{ty}, {ty}") } else { ty.into() };
    vec![
        "#if defined __gnu_linux__ && defined __x86_64__ && __GNUC__ >= 6 && !defined __clang__".into(),
        format!(
            "extern {ty} {name}({parameters}) __asm__(\"{function}\") __attribute__((__const__, __nothrow__, __simd__(\"notinbranch\")));"
        ),
        "#else".into(),
        format!("#define {name} __builtin_{function}"),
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

/// Replaces a call by what has vectors. In a loop that runs `in_order`, only the extremes gain by that.
fn replace_call(value: &mut Value, in_order: bool, reassociates: bool) {
    let Value::Call(name, arguments) = value else { return };
    let table: &[&'static Shared] = match lowering(name) {
        Lowering::Extreme => &EXTREMES.each_ref(),
        Lowering::Root if !in_order => &[&SQRTF, &SQRT],
        Lowering::Series if !in_order && reassociates => &SERIES.each_ref(),
        _ => return,
    };
    let name = name.trim_start_matches("__builtin_");
    if let Some(own) = table.iter().find(|own| own.stem.rsplit('_').next() == Some(name)) {
        *value = Value::Apply(Value::Shared(own).into(), std::mem::take(arguments));
    }
}

fn innermost(Context { ids, reassociates, .. }: &Context, inner: &For) -> Node {
    let mut hoisted = Hoisted { ids, invariants: Invariants::of(inner), calls: Vec::new() };
    let mut inner = inner.clone();
    for node in &mut inner.body {
        hoisted.node(node, true);
        node.rewrite(&mut |value| replace_call(value, inner.run == Run::InOrder, *reassociates));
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
    let change = |inner: &For| inner.body.iter().all(is_straight).then(|| innermost(context, inner));
    nodes.iter_mut().for_each(|node| node.replace_loops(&change));
}
