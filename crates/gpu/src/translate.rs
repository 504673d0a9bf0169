//! Divides a schedule between the host and the device.

use scopc_codegen::{Ids, Surroundings, cpp};
use scopc_frontend::{ExprKind, is_library_function};
use scopc_sched::{Checked, Tree};
use scopc_scop::offload::{Abilities, obstacle};
use scopc_scop::{Error, Reach, Result, Scop};

use crate::caller::Caller;
use crate::offload::Offload;
use crate::{Code, Options, kernels, warnings};

/// The most instances without threads that stay on the device between two launches. Beyond that one thread
/// of a GPU takes longer than the transfers.
const LONGEST_SERIAL: f64 = 100_000.0;

/// For each step of the outermost sequence, whether it runs on the device.
fn on_device(scop: &Scop, steps: &[&Tree], can: Abilities) -> Result<Vec<bool>> {
    let instances = scopc_sched::grid::instances(scop)?;
    let mut could = Vec::new();
    for step in steps {
        let mut suits = step.statements().iter().map(|id| instances[id.0]).sum::<f64>() <= LONGEST_SERIAL;
        for id in step.statements() {
            suits = suits && obstacle(scop, id, can)?.is_none();
        }
        could.push(step.has_grid() || suits && matches!(step, Tree::Tile(_)));
    }
    let reaches_a_grid =
        |way: &mut dyn Iterator<Item = usize>| way.take_while(|at| could[*at]).any(|at| steps[at].has_grid());
    let is_between = |at| reaches_a_grid(&mut (0..=at).rev()) && reaches_a_grid(&mut (at..steps.len()));
    // Only the device tests subscripts, and it can decline only before anything has changed.
    let is_all = scop.reach == Reach::Declared && steps.iter().any(|step| step.has_grid());
    Ok((0..steps.len()).map(|at| if is_all { could[at] } else { is_between(at) }).collect())
}

/// Whether the host has nothing to do in the schedule `tree`, which a model with [`Reach::Declared`] needs.
pub fn is_all_on_device(scop: &Scop, tree: &Tree, can: Abilities) -> Result<bool> {
    Ok(tree.has_grid() && !on_device(scop, &tree.steps(), can)?.contains(&false))
}

/// Adds the function that says whether a device can run the region, and returns its name.
fn print_readiness(first_offload: &str, code: &mut Code) -> String {
    let name = format!("{first_offload}_is_ready");
    let declaration = format!("int {name}(void)");
    code.add(Vec::new(), vec![format!("SCOPC_EXPORT {declaration} {{ return scopc_is_ready(); }}")]);
    code.declarations.push(declaration);
    name
}

/// The code for the user's file, and that for the device.
pub fn translate<'a>(
    checked: &Checked<'a>,
    options: &Options,
    file: &Surroundings,
) -> Result<(Caller<'a>, Code)> {
    let scop = checked.scop();
    let steps = checked.tree().steps();
    if scop.reach == Reach::Declared && !is_all_on_device(scop, checked.tree(), options.abilities())? {
        return Err(Error::Intractable("the host cannot test subscripts from data".into()));
    }
    let ids = &Ids::default();
    let placed: Vec<_> = steps.iter().copied().zip(on_device(scop, &steps, options.abilities())?).collect();
    let mut caller = Caller::new(scop);
    let mut on_the_host = Vec::new();
    let mut code = Code::default();
    let mut done = 0;
    for run in placed.chunk_by(|a, b| a.1 && b.1) {
        done += run.len();
        if let [(step, false)] = run {
            caller.run(checked, if let Tree::Tile(body) = step { body } else { step }, ids)?;
            on_the_host.extend(step.statements());
            continue;
        }
        let tree = Tree::Sequence(run.iter().map(|(step, _)| (*step).clone()).collect());
        let later: Vec<_> = steps[done..].iter().flat_map(|step| step.statements()).collect();
        let first_kernel = kernels(file.earlier).len() + code.kernels.len();
        let mut name = format!("scopc_{}_{}_{first_kernel}", cpp::plain(file.stem), scop.region.place.line);
        while file.taken.contains(&name) {
            name.push('_');
        }
        let offload = Offload::new(checked, &tree, &later, options, ids, first_kernel)?;
        if code.kernels.is_empty() {
            caller.ask_first(print_readiness(&name, &mut code));
        }
        offload.print(&name, &mut code)?;
        for id in tree.statements() {
            scop.statement(id).body.walk(&mut |expr| match &expr.kind {
                ExprKind::Call(name, _) if !is_library_function(name) => code.callees.extend([name.clone()]),
                _ => {}
            });
        }
        caller.call(name, offload.arguments());
    }
    code.warnings.extend(warnings::left_on_the_host(
        scop,
        &on_the_host,
        !code.kernels.is_empty(),
        options.abilities(),
    )?);
    Ok((caller.finished(checked, ids)?, code))
}
