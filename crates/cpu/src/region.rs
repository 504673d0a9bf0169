//! Prints what replaces a region: checks, the guard, the new code, and a place for the original.

use std::collections::HashSet;

use scopc_codegen::{For, Node, Printer, Value};
use scopc_frontend::{Definition, Region, Storage, TypeKind, VarId, Variable};
use scopc_sched::Run;
use scopc_scop::{Error, Scop};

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
    scop: &Scop,
    loops: &[Node],
    taken: &HashSet<String>,
    probe: Probe,
) -> Result<Replacement, Error> {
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
    let safe = guard::print(&mut printer, scop)?;
    let line = region.place.line;
    match probe {
        Probe::None => printer.open(&format!("if ({safe})")),
        Probe::Verify => {
            probe::declare(&mut printer);
            printer.open(&format!("if (scopc_probe_enter({line}, {safe}))"));
        }
    }
    new_code(&mut printer, region, loops);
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
pub fn loops_text(region: &Region, loops: &[Node], taken: &HashSet<String>) -> Vec<String> {
    let mut printer = Printer::new(region, taken);
    new_code(&mut printer, region, loops);
    let end = printer.position();
    printer.finish(end).0
}

fn new_code(printer: &mut Printer, region: &Region, loops: &[Node]) {
    for id in region.variable_ids().filter(|id| region.variable(*id).storage == Storage::Region) {
        let variable = region.variable(id);
        let name = printer.rename(id);
        printer.line(format!("{};", variable.ty.writable().declare(&name)));
    }
    printer.nodes(loops, &|printer, inner| pragma(printer, region, inner));
}

fn pragma(printer: &Printer, region: &Region, inner: &For) -> Option<String> {
    let schedule = match inner.run {
        _ if inner.has_barrier() => return None,
        Run::InOrder => return None,
        Run::Simd => return Some("omp simd".into()),
        Run::Threads => "static",
        Run::UnevenThreads => "dynamic",
    };
    let copies: Vec<_> = read_only(region, inner).into_iter().map(|id| printer.variable(id)).collect();
    let clause =
        if copies.is_empty() { String::new() } else { format!(" firstprivate({})", copies.join(", ")) };
    Some(format!("omp parallel for schedule({schedule}){clause}"))
}

/// The function's pointers and scalars that the loop uses and leaves alone. A thread that has its own
/// copy of one need not load it again after each store.
fn read_only(region: &Region, inner: &For) -> Vec<VarId> {
    let (mut used, mut written) = (HashSet::new(), HashSet::new());
    let variable =
        |value: &Value| if let Value::Element(element) = value { Some(element.variable) } else { None };
    Node::For(inner.clone()).rewrite(&mut |value| match value {
        Value::Assign(_, target, _) => written.extend(variable(target)),
        Value::Unary(op, target) if op.step().is_some() => written.extend(variable(target)),
        _ => used.extend(variable(value)),
    });
    let is_copied = |id: &VarId| {
        let variable = region.variable(*id);
        let is_automatic = !matches!(variable.storage, Storage::Global | Storage::Static);
        is_automatic
            && used.contains(id)
            && (variable.ty.is_pointer() || variable.ty.scalar().is_some() && !written.contains(id))
    };
    region.variable_ids().filter(is_copied).collect()
}
