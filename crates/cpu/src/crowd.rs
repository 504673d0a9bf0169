//! A second schedule for large teams.
//!
//! A wavefront that passes over a matrix once keeps only a few threads busy. Many get more from memory with two passes that
//! they all share.

use scopc_codegen::Settings;
use scopc_sched::{Checked, Machine, Options, Plan, STREAMING_CORES, Step, Tree};
use scopc_scop::{Result, Scop};

/// The wavefronts of `tree` that hold several statements with two loops each.
fn joint_streams(scop: &Scop, tree: &Tree) -> usize {
    let is_joint = |step: &&Tree| {
        let statements = step.statements();
        statements.len() > 1 && statements.iter().all(|id| scop.statement(*id).iterators.len() == 2)
    };
    let is_wavefront =
        |step: &&Tree| matches!(step, Tree::Loop(inner) if matches!(inner.step, Step::Wavefront));
    tree.steps().into_iter().filter(is_wavefront).filter(is_joint).count()
}

/// The schedule for more than [`STREAMING_CORES`], if it differs and the user has chosen neither the cores nor the order.
/// Both must do without temporaries, whose memory follows the schedule.
pub fn schedule<'a>(checked: &Checked<'a>, settings: &Settings) -> Result<Option<Checked<'a>>> {
    let (scop, options) = (checked.scop(), &settings.scheduling);
    let streams = joint_streams(scop, checked.tree());
    if streams == 0 || settings.insists || options.machine.cores.is_some() || !checked.stores().is_empty() {
        return Ok(None);
    }
    let machine = Machine { cores: Some(16 * STREAMING_CORES), ..options.machine };
    let tree = scopc_sched::schedule(scop, Options { machine, ..options.clone() })?;
    if joint_streams(scop, &tree) == streams {
        return Ok(None);
    }
    Ok(Some(Plan::of(scop, &tree)?.check(scop)?))
}
