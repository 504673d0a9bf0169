//! The work of some loops, as an expression of their sizes.

use scopc_frontend::BinaryOp;
use scopc_isl::{Dim, Set};
use scopc_sched::{Loop, Tree, work};
use scopc_scop::{Result, Scop, StmtId};

use crate::{Int, Value, open_ends};

/// Cycles, as a sum of products of a weight and some lengths.
#[derive(Default)]
pub struct Load(Vec<(f64, Vec<Int>)>);

impl Load {
    /// That of the statements of `tree` that are inside loops with threads, where the parameters are in `context`.
    pub fn within<'a>(
        scop: &Scop,
        tree: &Tree,
        domain: &dyn Fn(StmtId) -> &'a Set,
        context: &Set,
    ) -> Result<Load> {
        let has_threads = |loops: &[&Loop]| loops.iter().any(|inner| inner.run.has_threads());
        Load::of(scop, tree, &|id, loops| has_threads(loops).then(|| domain(id)), context)
    }

    /// That of the statements of `tree` for which `domain` gives instances.
    pub fn of<'a>(
        scop: &Scop,
        tree: &Tree,
        domain: &dyn Fn(StmtId, &[&Loop]) -> Option<&'a Set>,
        context: &Set,
    ) -> Result<Load> {
        let mut domains = Vec::<(Set, f64)>::new();
        let mut load = Load::default();
        for (leaf, loops) in tree.leaves() {
            let Some(own) = domain(leaf.statement, &loops).map(Set::reset_tuple_id).transpose()? else {
                continue;
            };
            let weight = leaf
                .product
                .as_ref()
                .map_or_else(|| work(scop.statement(leaf.statement)), |one| one.cycles());
            match domains.iter_mut().find(|other| other.0.is_equal(&own) == Ok(true)) {
                Some(other) => other.1 += weight,
                None => domains.push((own, weight)),
            }
        }
        for (domain, weight) in domains {
            load.add(scop, &domain, weight, context)?;
        }
        Ok(load)
    }

    /// Adds `weight` for each point of the box around `domain`.
    pub fn add(&mut self, scop: &Scop, domain: &Set, mut weight: f64, context: &Set) -> Result<()> {
        let free = domain.free_dims()?;
        let domain = domain.remove_divs()?;
        let mut lengths = Vec::new();
        let context = context.intersect(&domain.params()?)?;
        if context.is_empty()? {
            return Ok(());
        }
        for at in (0..free.len()).filter(|at| free[*at]) {
            let values =
                domain.project_out(Dim::Set, at + 1, free.len() - at - 1)?.project_out(Dim::Set, 0, at)?;
            let (first, last) = open_ends(&scop.region, &values, &context)?;
            let length = last - first + 1;
            match length.as_constant() {
                Some(length) => weight *= length as f64,
                None => lengths.push(length),
            }
        }
        lengths.sort();
        match self.0.iter_mut().find(|term| term.1 == lengths) {
            Some(term) => term.0 += weight,
            None => self.0.push((weight, lengths)),
        }
        Ok(())
    }

    /// Adds `weight` times the product of `lengths`, unless there is such a term.
    pub fn add_once(&mut self, weight: f64, lengths: Vec<Int>) {
        if self.0.iter().all(|term| term.1 != lengths) {
            self.0.push((weight, lengths));
        }
    }

    pub fn is_constant(&self) -> bool {
        self.0.iter().all(|term| term.1.is_empty())
    }

    /// A `double`.
    pub fn value(&self) -> Value {
        let terms = self.0.iter().map(|(weight, lengths)| {
            lengths.iter().fold(Value::Literal(format!("{weight:.2}")), |all, length| {
                Value::binary(BinaryOp::Mul, all, Value::Int(length.clone()))
            })
        });
        terms.reduce(|a, b| Value::binary(BinaryOp::Add, a, b)).unwrap_or(Value::Literal("0.0".into()))
    }
}
