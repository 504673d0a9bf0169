//! The run-time test that a region has enough work for threads.

use scopc_codegen::{Int, Printer, value};
use scopc_isl::{Dim, Result};
use scopc_sched::{Leaf, TEAM_WORK, Tree, work};
use scopc_scop::{Bounds, Scop};

/// The cycles of a region, as a sum of products of a weight and some lengths.
pub struct Load(Vec<(f64, Vec<Int>)>);

/// Appends the leaves of `tree` that run on threads.
fn threaded<'a>(tree: &'a Tree, has_threads: bool, found: &mut Vec<&'a Leaf>) {
    match tree {
        Tree::Leaf(leaf) => found.extend(has_threads.then_some(leaf)),
        Tree::Sequence(parts) => parts.iter().for_each(|part| threaded(part, has_threads, found)),
        Tree::Loop(inner) => threaded(&inner.body, has_threads || inner.run.has_threads(), found),
        Tree::Tile(body) => threaded(body, has_threads, found),
    }
}

impl Load {
    /// There is none if the sizes are constants, which the scheduler has judged.
    pub fn new(scop: &Scop, tree: &Tree) -> Result<Option<Load>> {
        let (mut leaves, mut terms) = (Vec::new(), Vec::<(f64, Vec<Int>)>::new());
        threaded(tree, false, &mut leaves);
        for leaf in leaves {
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
