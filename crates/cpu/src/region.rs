//! Prints what replaces a region: checks, the guard, the new code, and a place for the original.

use std::collections::HashSet;

use scopc_codegen::{Node, Printer};
use scopc_frontend::{Definition, ExprKind, Region, Storage, TypeKind, VarId, Variable};
use scopc_sched::Checked;
use scopc_scop::{Error, Scop};

use crate::memory::Memory;
use crate::openmp::OpenMp;
use crate::{Probe, definitions, guard, probe};

/// The lines that go around a region's original text.
pub struct Replacement {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// The variables that the region declares and later code uses.
pub fn exported(region: &Region) -> Vec<VarId> {
    let is_exported =
        |id: &VarId| region.variable(*id).storage == Storage::Region && region.variable(*id).live_after;
    region.variable_ids().filter(is_exported).collect()
}

/// The statement that copies a value of the type of `variable`.
fn assignment(variable: &Variable, to: &str, from: &str) -> String {
    match variable.ty.kind {
        TypeKind::Array(..) => format!("__builtin_memcpy({to}, {from}, sizeof {to});"),
        _ => format!("{to} = {from};"),
    }
}

/// `taken` holds the names that new ones must avoid.
pub fn replacement(
    checked: &Checked,
    loops: &[Node],
    taken: &HashSet<String>,
    probe: Probe,
) -> Result<Replacement, Error> {
    let scop = checked.scop();
    let (region, mut printer) = (&scop.region, Printer::new(&scop.region, taken));
    let mut exports = Vec::new();
    for id in exported(region) {
        let copy = printer.fresh(&format!("{}_result", region.variable(id).name));
        printer.line(format!("{};", region.variable(id).ty.writable().declare(&copy)));
        exports.push((id, copy));
    }
    let export = |printer: &mut Printer| {
        for (id, copy) in &exports {
            printer.line(assignment(region.variable(*id), copy, printer.variable(*id)));
        }
    };

    printer.open("");
    definitions::print(&mut printer, region);
    let mut safe = guard::print(&mut printer, scop)?;
    let memory = Memory::allocate(&mut printer, checked, &mut safe)?;
    let line = region.place.line;
    match probe {
        Probe::None => printer.open(&format!("if ({safe})")),
        Probe::Verify => {
            probe::declare(&mut printer);
            printer.open(&format!("if (scopc_probe_enter({line}, {safe}))"));
        }
    }
    new_code(&mut printer, scop, &memory, loops);
    export(&mut printer);
    printer.reopen("else");
    let promises = || {
        region
            .definitions
            .iter()
            .filter_map(|one| if let Definition::Promise(name) = one { Some(name) } else { None })
    };
    promises().for_each(|name| printer.line(format!("#define {name}(...) ((void)0)")));
    let split = printer.position();
    promises().for_each(|name| printer.line(format!("#undef {name}")));
    export(&mut printer);
    printer.close();
    memory.free(&mut printer);
    if probe == Probe::Verify {
        printer.open(&format!("if ({safe})"));
        probe::values(&mut printer, scop, &exports)?;
        printer.line(format!("scopc_probe_leave({line});"));
        printer.close();
    }
    printer.close();

    for (id, copy) in &exports {
        let variable = region.variable(*id);
        if let TypeKind::Array(..) = variable.ty.kind {
            printer.line(format!("{};", variable.ty.writable().declare(&variable.name)));
            printer.line(assignment(variable, &variable.name, copy));
        } else {
            printer.line(format!("{} = {copy};", variable.ty.declare(&variable.name)));
        }
    }
    let (before, after) = printer.finish(split);
    Ok(Replacement { before, after })
}

/// The new code alone.
pub fn loops_text(checked: &Checked, loops: &[Node], taken: &HashSet<String>) -> Result<Vec<String>, Error> {
    let mut printer = Printer::new(&checked.scop().region, taken);
    let memory = Memory::allocate(&mut printer, checked, &mut "1".into())?;
    new_code(&mut printer, checked.scop(), &memory, loops);
    memory.free(&mut printer);
    let end = printer.position();
    Ok(printer.finish(end).0)
}

fn new_code(printer: &mut Printer, scop: &Scop, memory: &Memory, loops: &[Node]) {
    let (region, mut used) = (&scop.region, HashSet::<_>::from_iter(exported(&scop.region)));
    for statement in &scop.statements {
        statement.body.walk(&mut |expr| match &expr.kind {
            ExprKind::Access(access) => used.extend([access.variable]),
            ExprKind::Variable(id) => used.extend([*id]),
            _ => {}
        });
    }
    for id in region
        .variable_ids()
        .filter(|id| region.variable(*id).storage == Storage::Region && used.contains(id))
    {
        let name = printer.rename(id);
        printer.line(format!("{};", region.variable(id).ty.writable().declare(&name)));
    }
    memory.declare(printer);
    printer.nodes(loops, &OpenMp { scop, memory });
}
