//! A second schedule for large teams.
//!
//! A wavefront that passes over a matrix once keeps only a few threads busy. Many get more from memory with two passes that
//! they all share. Other wavefronts get finer tiles.

use scopc_codegen::{Node, Settings, TempId, Value};
use scopc_frontend::BinaryOp;
use scopc_sched::{CROWD, Checked, Machine, Options, Plan, STREAMING_CORES, Step, Tree};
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

/// The schedule with two passes in place of each such wavefront, if it differs.
fn two_passes(checked: &Checked, options: &Options) -> Result<Option<Tree>> {
    let scop = checked.scop();
    let streams = joint_streams(scop, checked.tree());
    if streams == 0 || !checked.stores().is_empty() {
        return Ok(None);
    }
    let machine = Machine { cores: Some(CROWD), ..options.machine };
    let tree = scopc_sched::schedule(scop, Options { machine, ..options.clone() })?;
    Ok((joint_streams(scop, &tree) != streams).then_some(tree))
}

fn tile_sizes(tree: &Tree) -> Vec<i64> {
    let loops = tree.leaves().into_iter().flat_map(|(_, loops)| loops);
    loops.filter_map(|inner| if let Step::Tile(_, size) = inner.step { Some(size) } else { None }).collect()
}

/// Whether the memory of some temporary follows the tiles.
fn has_windows(checked: &Checked) -> bool {
    checked.stores().iter().any(|store| store.loops > 0 && store.windows.iter().any(Option::is_some))
}

fn privacy(checked: &Checked) -> Vec<(usize, bool)> {
    checked.stores().iter().map(|store| (store.loops, store.is_private)).collect()
}

/// Gives the code for a schedule, or for one of its nests.
type Lower<'a> = &'a dyn Fn(&Checked, &Tree) -> Result<Vec<Node>>;

/// The code of a region that has a second schedule for a large `team`. It has none if the user has chosen the cores, the
/// tiles or the order.
pub fn code(checked: &Checked, settings: &Settings, team: TempId, lower: Lower) -> Result<Option<Vec<Node>>> {
    let (scop, options) = (checked.scop(), &settings.scheduling);
    if settings.insists || options.machine.cores.is_some() {
        return Ok(None);
    }
    let beyond = |threads: u16, then, otherwise| {
        let condition = Value::binary(BinaryOp::Gt, Value::Temporary(team), Value::int(i128::from(threads)));
        vec![Node::If { condition, then, otherwise }]
    };
    if let Some(tree) = two_passes(checked, options)? {
        let other = Plan::of(scop, &tree)?.check(scop)?;
        return Ok(Some(beyond(
            STREAMING_CORES,
            lower(&other, other.tree())?,
            lower(checked, checked.tree())?,
        )));
    }
    if options.is_detected || !options.choices.sizes.is_empty() || has_windows(checked) {
        return Ok(None);
    }
    let Some(tree) = scopc_sched::finer(checked, options.clone())? else { return Ok(None) };
    let other = Plan::of(scop, &tree)?.check(scop)?;
    let [coarse, fine] = [checked, &other].map(|one| one.tree().steps());
    if coarse.len() != fine.len() || has_windows(&other) || privacy(checked) != privacy(&other) {
        return Ok(None);
    }
    let mut nodes = Vec::new();
    for (coarse, fine) in coarse.into_iter().zip(fine) {
        let own = lower(checked, coarse)?;
        nodes.extend(if tile_sizes(coarse) == tile_sizes(fine) {
            own
        } else {
            beyond(CROWD, lower(&other, fine)?, own)
        });
    }
    Ok(Some(nodes))
}
