//! The run-time test that a region has enough work for threads.

use scopc_codegen::{Int, Printer, value};
use scopc_isl::{Dim, Result};
use scopc_sched::{TEAM_WORK, Tree, work};
use scopc_scop::{Bounds, Scop};

/// The cycles of a region, as a sum of products of a weight and some lengths.
pub struct Load(Vec<(f64, Vec<Int>)>);

impl Load {
    /// There is none if the sizes are constants, which the scheduler has judged.
    pub fn new(scop: &Scop, tree: &Tree) -> Result<Option<Load>> {
        let mut terms = Vec::<(f64, Vec<Int>)>::new();
        for (leaf, _) in
            tree.leaves().into_iter().filter(|(_, loops)| loops.iter().any(|inner| inner.run.has_threads()))
        {
            let (statement, mut lengths) = (scop.statement(leaf.statement), Vec::new());
            let mut weight =
                leaf.product.as_ref().map_or_else(|| work(statement), |product| product.cycles());
            let (domain, free) = (statement.domain.remove_divs()?, statement.domain.free_dims()?);
            let context = scop.context.intersect(&domain.params()?)?;
            for at in (0..free.len()).filter(|at| free[*at]) {
                let values = domain.project_out(Dim::Set, at + 1, free.len() - at - 1)?.project_out(
                    Dim::Set,
                    0,
                    at,
                )?;
                let Bounds { first, last, .. } = Bounds::of(&values, &context)?;
                let length = value(&scop.region, &last.sub(&first)?, &context)? + 1;
                match length.as_constant() {
                    Some(length) => weight *= length as f64,
                    None => lengths.push(length),
                }
            }
            lengths.sort();
            match terms.iter_mut().find(|term| term.1 == lengths) {
                Some(term) => term.0 += weight,
                None => terms.push((weight, lengths)),
            }
        }
        Ok(terms.iter().any(|term| !term.1.is_empty()).then_some(Load(terms)))
    }

    /// Declares the result of the test, and returns its name.
    pub fn declare(&self, printer: &mut Printer) -> String {
        let terms = self.0.iter().map(|(weight, lengths)| {
            lengths
                .iter()
                .fold(format!("{weight:.2}"), |all, length| format!("{all} * ({})", printer.int(length)))
        });
        let (sum, name) = (Vec::from_iter(terms).join(" + "), printer.fresh("is_large"));
        printer.line(format!("int {name} __attribute__((__unused__)) = {sum} >= {TEAM_WORK};"));
        name
    }
}
