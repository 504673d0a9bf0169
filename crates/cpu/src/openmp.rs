//! The pragmas of the loops that run on threads or with vectors.

use std::collections::{BTreeMap, BTreeSet};

use scopc_codegen::host::{Fenced, Memory, SCRATCH};
use scopc_codegen::{Atom, Dialect, For, Instance, Node, Printer, Value};
use scopc_frontend::{Storage, VarId};
use scopc_sched::Run;
use scopc_scop::Scop;

use crate::align;

pub struct OpenMp<'a> {
    pub scop: &'a Scop,
    pub vector_bytes: Option<i64>,
    pub memory: &'a Memory<'a>,
    /// The operators that OpenMP lacks, each with the name that has been declared for it.
    operators: BTreeMap<&'static str, String>,
}

/// The variables that some code uses, and the places that it writes.
#[derive(Default)]
struct Touched {
    used: BTreeSet<VarId>,
    targets: Vec<Value>,
    has_scratch: bool,
}

impl Touched {
    fn by(nodes: &[Node]) -> Touched {
        let mut touched = Touched::default();
        for node in nodes {
            node.walk(&mut |value| match value {
                Value::Element(element) => touched.used.extend([element.variable]),
                Value::Temporary(SCRATCH) => touched.has_scratch = true,
                _ => touched.targets.extend(value.target().cloned()),
            });
        }
        touched
    }

    fn writes(&self, id: VarId) -> bool {
        self.targets.iter().any(|target| matches!(target, Value::Element(element) if element.variable == id))
    }
}

fn instances(nodes: &[Node]) -> Vec<&Instance> {
    let below = nodes.iter().flat_map(|node| match node {
        Node::Instance(instance) => vec![instance],
        Node::For(For { body, .. }) | Node::Block(body) => instances(body),
        Node::If { then, otherwise, .. } => [instances(then), instances(otherwise)].concat(),
        _ => Vec::new(),
    });
    below.collect()
}

fn clause(start: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    if names.is_empty() { String::new() } else { format!(" {start}{})", names.join(", ")) }
}

impl<'a> OpenMp<'a> {
    /// Declares the reductions by `fmin` and `fmax`. OpenMP's own `min` and `max` can keep a NaN.
    pub fn new(
        printer: &mut Printer,
        scop: &'a Scop,
        vector_bytes: Option<i64>,
        memory: &'a Memory<'a>,
    ) -> OpenMp<'a> {
        let used =
            BTreeSet::from_iter(scop.statements.iter().filter_map(|one| Some(one.reduction?.operator)));
        let mut operators = BTreeMap::new();
        for operator in used.into_iter().filter(|one| one.starts_with('f')) {
            let name = printer.fresh(&format!("scopc_{operator}"));
            for (ty, suffix) in [("float", "f"), ("double", ""), ("long double", "l")] {
                printer.line(format!(
                    "#pragma omp declare reduction({name}: {ty}: omp_out = __builtin_{operator}{suffix}(omp_out, omp_in)) \
                     initializer(omp_priv = __builtin_nan{suffix}(\"\"))"
                ));
            }
            operators.insert(operator, name);
        }
        OpenMp { scop, vector_bytes, memory, operators }
    }

    fn operator(&self, operator: &'static str) -> &str {
        self.operators.get(operator).map_or(operator, String::as_str)
    }

    /// The clauses for the accumulators in a loop, if OpenMP can express them.
    fn reductions(&self, printer: &Printer, inner: &For) -> Option<String> {
        let (all, mut clauses) = (instances(&inner.body), BTreeSet::new());
        for instance in &all {
            let Some(reduction) = self.scop.statement(instance.statement).reduction else { continue };
            let is_shared = |other: &&Instance| {
                other.statement != instance.statement
                    && Touched::by(&other.body).used.contains(&reduction.accumulator)
            };
            let names = match inner.run {
                _ if all.iter().any(is_shared) && reduction.is_scalar => return None,
                _ if reduction.is_scalar => {
                    BTreeSet::from([printer.variable(reduction.accumulator).to_owned()])
                }
                // Each element must be in a register for the whole loop.
                Run::SimdReduction if inner.body.iter().all(|node| matches!(node, Node::Instance(_))) => {
                    let name = |target: &Value| match target {
                        Value::Temporary(_) => Some(printer.value(target)),
                        Value::Element(element) if element.subscripts.is_empty() => {
                            Some(printer.value(target))
                        }
                        _ => None,
                    };
                    let targets = Touched::by(&instance.body).targets;
                    targets
                        .iter()
                        .filter(|one| !matches!(one, Value::Variable(_)))
                        .map(name)
                        .collect::<Option<_>>()?
                }
                Run::SimdReduction => return None,
                _ => continue,
            };
            clauses.insert(clause(&format!("reduction({}: ", self.operator(reduction.operator)), names));
        }
        Some(clauses.into_iter().collect())
    }

    /// The function's pointers and scalars that the loop uses and leaves alone. A thread that has its own
    /// copy of one need not load it again after each store.
    fn is_copied(&self, id: VarId, touched: &Touched) -> bool {
        let variable = self.scop.region.variable(id);
        match variable.storage {
            Storage::Global | Storage::Static => false,
            Storage::Added if variable.rank > 0 => self.memory.is_shared_pointer(id),
            _ => variable.ty.is_pointer() || variable.ty.scalar().is_some() && !touched.writes(id),
        }
    }
}

impl Dialect for OpenMp<'_> {
    fn pragma(&self, printer: &Printer, inner: &For) -> Option<String> {
        if inner.run == Run::InOrder || inner.has_barrier() {
            return None;
        }
        // Compilers vectorise a reduction of integers by themselves, and gcc does it worse under a pragma.
        let is_exact = |instance: &&Instance| {
            let reduction = self.scop.statement(instance.statement).reduction;
            reduction
                .and_then(|one| self.scop.region.variable(one.accumulator).element.scalar())
                .is_some_and(|ty| ty.is_integer())
        };
        if inner.run == Run::SimdReduction && instances(&inner.body).iter().all(is_exact) {
            return None;
        }
        let reductions = self.reductions(printer, inner)?;
        if !inner.run.has_threads() {
            let lanes = self
                .vector_bytes
                .and_then(|bytes| align::sweep(self.scop, bytes, inner))
                .map(|sweep| sweep.lanes.to_string());
            return Some(format!("omp simd{}{reductions}", clause("simdlen(", lanes)));
        }
        let touched = Touched::by(&inner.body);
        let copies =
            touched.used.iter().filter(|id| self.is_copied(**id, &touched)).map(|id| printer.variable(*id));
        // A nest with little work has one share.
        let count = inner.last.clone() + 1;
        let is_shared =
            (0..inner.depth).any(|depth| count == Atom::Counter(depth).into()) && inner.first == 0.into();
        let test = is_shared.then(|| format!("{} > 1", printer.int(&count)));
        Some(format!(
            "omp parallel for schedule({}){}{}{}{reductions}",
            if inner.run == Run::Threads { "static" } else { "dynamic" },
            clause("if(", test),
            clause("num_threads(", &self.memory.team),
            clause("firstprivate(", copies),
        ))
    }

    fn enter(&self, printer: &mut Printer, inner: &For, has_pragma: bool) {
        Fenced.enter(printer, inner, has_pragma);
        if has_pragma && inner.run.has_threads() {
            let touched = Touched::by(&inner.body);
            self.memory.declare_private(printer, &touched.used);
            if touched.has_scratch {
                self.memory.declare_scratch(printer, true);
            }
        }
    }
}
