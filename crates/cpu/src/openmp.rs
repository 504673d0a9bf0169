//! Gives pragmas to the loops that run on threads or with vectors, and each thread its own temporaries.

use std::collections::BTreeSet;

use scopc_codegen::{
    Condition, For, Instance, Node, Operator, Pragma, Reduction, Relation, Shared, TempId, Value,
};
use scopc_frontend::{Storage, VarId};
use scopc_sched::Run;

use crate::pass::Context;
use crate::sweep::{Sweep, divides};

/// The reductions by `fmin` and `fmax`. OpenMP's own `min` and `max` can keep a NaN.
static FMIN: Shared = Shared { stem: "scopc_fmin", lines: |name| declared_reduction(name, "fmin") };
static FMAX: Shared = Shared { stem: "scopc_fmax", lines: |name| declared_reduction(name, "fmax") };

fn declared_reduction(name: &str, function: &str) -> Vec<String> {
    let each = [("float", "f"), ("double", ""), ("long double", "l")].map(|(ty, suffix)| {
        format!(
            "#pragma omp declare reduction({name}: {ty}: omp_out = __builtin_{function}{suffix}(omp_out, omp_in)) \
             initializer(omp_priv = __builtin_nan{suffix}(\"\"))"
        )
    });
    [format!("#ifndef {name}"), format!("#define {name} {name}")]
        .into_iter()
        .chain(each)
        .chain(["#endif".into()])
        .collect()
}

/// What some code uses, and the places that it writes.
#[derive(Default)]
pub struct Touched {
    pub variables: BTreeSet<VarId>,
    temporaries: BTreeSet<TempId>,
    pub targets: Vec<Value>,
}

impl Touched {
    pub fn by(nodes: &[Node]) -> Touched {
        let mut touched = Touched::default();
        for node in nodes {
            node.walk(&mut |value| match value {
                Value::Element(element) => touched.variables.extend([element.variable]),
                Value::Temporary(id) => touched.temporaries.extend([*id]),
                _ => touched.targets.extend(value.target().cloned()),
            });
        }
        touched
    }

    fn writes(&self, id: VarId) -> bool {
        self.targets.iter().any(|target| matches!(target, Value::Element(element) if element.variable == id))
    }
}

pub fn run(context: &Context, nodes: &mut Vec<Node>) {
    // On Intel's processors, compilers use half of a 512-bit vector unless they are asked. Whole ones lower the
    // clock and divide no faster.
    let is_wide = context.vector_bytes > 32 && !nodes.iter().any(|node| divides(context, node));
    let mut mark = |node: &mut Node| {
        let Node::For(inner) = node else { return };
        let pragma = match inner.run {
            Run::InOrder => return,
            _ if inner.instances().iter().any(|instance| instance.is_opaque) => None,
            run if run.has_threads() => threads(context, inner),
            _ => simd(context, inner, is_wide),
        };
        inner.pragma = pragma.map(Box::new);
    };
    nodes.iter_mut().filter(|_| context.has_pragmas).for_each(|node| node.each_mut(&mut mark));
}

fn simd(context: &Context, inner: &For, is_wide: bool) -> Option<Pragma> {
    let scop = context.scop;
    // Compilers vectorise a reduction of integers by themselves, and gcc does it worse under a pragma.
    let is_exact = |instance: &Instance| {
        let accumulator = scop.statement(instance.statement).reduction.map(|reduction| reduction.accumulator);
        accumulator.and_then(|id| scop.region.variable(id).element.scalar()).is_some_and(|ty| ty.is_integer())
    };
    if inner.run == Run::SimdReduction && inner.instances().into_iter().all(is_exact) {
        return None;
    }
    let lanes = Sweep::of(context, inner).filter(|_| is_wide).map(|sweep| sweep.lanes);
    Some(Pragma::Simd { lanes, reductions: reductions(context, inner)? })
}

fn threads(context: &Context, inner: &mut For) -> Option<Pragma> {
    let reductions = reductions(context, inner)?;
    let touched = Touched::by(&inner.body);
    inner.body.splice(..0, context.memory.private_definitions(&touched.variables, &touched.temporaries));
    // A nest with little work has one share.
    let count = inner.last.clone() + 1;
    let counts_shares = count.as_counter().is_some() && inner.first == 0.into();
    let is_summed =
        |id: &VarId| reductions.iter().any(|one| one.accumulators.contains(&Value::Variable(*id)));
    let copied =
        touched.variables.iter().copied().filter(|id| is_copied(context, *id, &touched) && !is_summed(id));
    Some(Pragma::Threads {
        is_in_team: false,
        is_dynamic: inner.run == Run::UnevenThreads,
        only_if: counts_shares.then(|| Condition::compare(count, Relation::Greater, 1.into())),
        team: context.team,
        copied: copied.collect(),
        reductions,
    })
}

/// The function's pointers and scalars that the loop uses and leaves alone. A thread that has its own
/// copy of one need not load it again after each store.
pub fn is_copied(context: &Context, id: VarId, touched: &Touched) -> bool {
    let variable = context.scop.region.variable(id);
    match variable.storage {
        Storage::Global | Storage::Static => false,
        Storage::Added if variable.rank > 0 => context.memory.is_shared_pointer(id),
        _ => variable.ty.is_pointer() || variable.ty.scalar().is_some() && !touched.writes(id),
    }
}

/// The accumulators in a loop, if OpenMP can express them.
fn reductions(context: &Context, inner: &For) -> Option<Vec<Reduction>> {
    let instances = inner.instances();
    let mut all = Vec::new();
    for instance in &instances {
        let Some(reduction) = context.scop.statement(instance.statement).reduction else { continue };
        let is_shared = |other: &&Instance| {
            other.statement != instance.statement
                && Touched::by(&other.body).variables.contains(&reduction.accumulator)
        };
        let mut accumulators = Vec::new();
        match inner.run {
            _ if reduction.is_scalar && instances.iter().any(is_shared) => return None,
            _ if reduction.is_scalar => accumulators.push(Value::Variable(reduction.accumulator)),
            // Each element must be in a register for the whole loop.
            Run::SimdReduction if inner.body.iter().all(|node| matches!(node, Node::Instance(_))) => {
                for target in Touched::by(&instance.body).targets {
                    match &target {
                        _ if accumulators.contains(&target) => {}
                        Value::Variable(_) => {}
                        Value::Temporary(_) => accumulators.push(target),
                        Value::Element(element) if element.subscripts.is_empty() => accumulators.push(target),
                        _ => return None,
                    }
                }
            }
            Run::SimdReduction => return None,
            _ => continue,
        }
        let operator = match reduction.operator {
            "fmin" => Operator::Declared(&FMIN),
            "fmax" => Operator::Declared(&FMAX),
            builtin => Operator::Builtin(builtin),
        };
        let length = context.memory.length(reduction.accumulator).filter(|_| reduction.is_scalar);
        let own = Reduction { operator, accumulators, length };
        all.extend((!all.contains(&own)).then_some(own));
    }
    Some(all)
}
