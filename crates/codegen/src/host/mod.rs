//! Prints what replaces a region in the user's file: checks, the guard, a back end's new code, and a place
//! for the original.

mod definitions;
mod guard;
mod memory;
mod probe;
mod tables;

use std::collections::HashSet;

pub use definitions::CPP_SUPPORT;
pub use memory::{Memory, THREAD};
pub use probe::{Probe, timed, unreported};
use scopc_frontend::{Definition, ExprKind, Origin, Region, Span, Storage, TypeKind, VarId, Variable};
use scopc_scop::{Result, Scop};

use crate::{Node, Printer, SharedDefinitions};

/// A back end's code for a region.
pub trait NewCode {
    /// Whether it names this variable, which the region or a pass declares.
    fn uses(&self, _: VarId) -> bool {
        true
    }

    fn memory(&self) -> &Memory;

    /// All of it, if that is one tree.
    fn tree(&self) -> Option<&[Node]> {
        None
    }

    /// The tests that the sizes are large enough for it, and for it to beat the original.
    fn size_tests(&self, _: &Printer) -> Vec<String> {
        Vec::new()
    }

    /// Whether it beats the original only on several threads.
    fn needs_team(&self) -> bool {
        false
    }

    /// Declares its number of threads, if it has any, and returns the name. The sizes can be read if `safe` holds.
    fn declare_team(&self, _: &mut Printer, _safe: &str) -> Option<String> {
        None
    }

    /// The definitions that it needs at the end of the file.
    fn support(&self) -> &[&'static str] {
        &[]
    }

    /// Whether it may find that the original has to run after all. It has then changed nothing.
    fn may_decline(&self) -> bool {
        false
    }

    /// Prints what has to come before the guard reads any data.
    fn before_guard(&self, _: &mut Printer) {}

    /// The same for the original code.
    fn before_original(&self, _: &mut Printer) {}

    /// Declares what it needs beside its memory, and returns the names of the macros among that.
    fn declare(&self, _: &mut Printer) -> Vec<String> {
        Vec::new()
    }

    /// Prints it. If it may decline, it sets the variable `done` to say that it did not.
    fn print(&self, printer: &mut Printer, done: Option<&str>);
}

/// How the file with the new code will be used.
#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    pub probe: Probe,
    /// Whether it is built as C++, with a header that has [`CPP_SUPPORT`].
    pub is_cpp: bool,
    /// Gives the line of a place in the user's file, if the new code should count as being on its statements' lines.
    pub line_of: Option<&'a dyn Fn(Span) -> usize>,
}

/// The lines that go around a region's original text.
pub struct Replacement {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub shared: SharedDefinitions,
}

impl Replacement {
    /// The original goes before the line at position `split`.
    fn new(mut printer: Printer, split: usize) -> Replacement {
        let shared = printer.take_shared();
        let mut before = printer.finish();
        Replacement { after: before.split_off(split), before, shared }
    }
}

/// The variables that the region declares and later code uses.
fn exported(region: &Region) -> Vec<VarId> {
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
    code: &dyn NewCode,
    taken: &HashSet<String>,
    Style { probe, is_cpp, line_of }: Style,
) -> Result<Replacement> {
    let region = &scop.region;
    let mut printer = Printer::new(&scop.region, taken);
    printer.is_cpp = is_cpp;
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
    code.before_guard(&mut printer);
    region.normal.declarations.iter().for_each(|line| printer.line(line));
    let mut safe = guard::print(&mut printer, scop, Some(code))?;
    if probe == Probe::Verify && region.normal.has_copies {
        probe::keep_invariants(&mut printer, region, &safe);
    }
    code.memory().allocate(&mut printer, &mut safe);
    let done = code.may_decline().then(|| printer.fresh("done"));
    done.iter().for_each(|done| printer.line(format!("int {done} = 0;")));
    let finished = (!region.normal.after.is_empty()).then(|| printer.fresh("finished"));
    finished.iter().for_each(|finished| printer.line(format!("int {finished} = 0;")));
    let line = region.place.line;
    match probe {
        // The compiler should give its registers to the original, whose runs may be short.
        Probe::None if !code.size_tests(&printer).is_empty() => {
            printer.open(&format!("if (__builtin_expect({safe}, 0))"))
        }
        Probe::None => printer.open(&format!("if ({safe})")),
        Probe::Verify => {
            probe::declare(&mut printer);
            probe::watch_stores(&mut printer, scop);
            printer.open(&format!("if (scopc_probe_enter({line}, {safe}))"));
        }
    }
    region.normal.before.iter().for_each(|line| printer.line(line));
    declare_variables(&mut printer, scop, code);
    print_code(&mut printer, code, done.as_deref());
    finished
        .iter()
        .for_each(|finished| printer.line(format!("{finished} = {};", done.as_deref().unwrap_or("1"))));
    export(&mut printer);
    printer.reopen(&done.map_or("else".into(), |done| format!("if (!{done})")));
    if probe == Probe::Verify && code.may_decline() {
        printer.line(format!("if ({safe}) scopc_probe_event(\"declined\");"));
    }
    code.before_original(&mut printer);
    // The region may redefine a macro, so the checks come before its text.
    definitions::print(&mut printer, region);
    printer.line("/* The region as it is written. */");
    let promises = || {
        region.definitions.iter().filter_map(|definition| {
            if let Definition::Promise(name) = definition { Some(name) } else { None }
        })
    };
    promises().for_each(|name| printer.line(format!("#define {name}(...) ((void)0)")));
    // The process that runs the original has to report its values, and must not go on.
    let compare =
        (probe == Probe::Verify && region.normal.exit_lines > 0).then(|| format!("scopc_compare_{line}"));
    compare
        .iter()
        .for_each(|label| printer.line(format!("#define return if ({safe}) goto {label}; else return")));
    if let Some(line_of) = line_of {
        printer.mark_lines(|statement| statement.map_or(line, |id| line_of(scop.source(id).span)));
    }
    let split = printer.position();
    compare.iter().for_each(|_| printer.line("#undef return"));
    promises().for_each(|name| printer.line(format!("#undef {name}")));
    export(&mut printer);
    printer.close();
    code.memory().free(&mut printer);
    let finish = |printer: &mut Printer, lines: &[String]| {
        for finished in finished.iter().filter(|_| !lines.is_empty()) {
            printer.open(&format!("if ({finished})"));
            lines.iter().for_each(|line| printer.line(line));
            printer.close();
        }
    };
    let (after, exit) = region.normal.after.split_at(region.normal.after.len() - region.normal.exit_lines);
    finish(&mut printer, after);
    if probe == Probe::Verify {
        compare.iter().for_each(|label| printer.line(format!("{label}:")));
        printer.open(&format!("if ({safe})"));
        probe::values(&mut printer, scop, &exports)?;
        printer.line(format!("scopc_probe_leave({line});"));
        printer.close();
    }
    finish(&mut printer, exit);
    if region.normal.always_returns {
        printer.line("__builtin_unreachable();");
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
    Ok(Replacement::new(printer, split))
}

/// A printer that has declared the variables of the new code, without any guard.
pub fn prepared<'a>(scop: &'a Scop, code: &dyn NewCode, taken: &'a HashSet<String>) -> Printer<'a> {
    let mut printer = Printer::new(&scop.region, taken);
    code.declare_team(&mut printer, "1");
    code.memory().allocate(&mut printer, &mut "1".into());
    declare_variables(&mut printer, scop, code);
    printer
}

/// The new code alone.
pub fn new_text(scop: &Scop, code: &dyn NewCode, taken: &HashSet<String>) -> Vec<String> {
    let mut printer = prepared(scop, code, taken);
    print_code(&mut printer, code, None);
    code.memory().free(&mut printer);
    printer.take_shared().into_values().flatten().chain(printer.finish()).collect()
}

fn print_code(printer: &mut Printer, code: &dyn NewCode, done: Option<&str>) {
    let macros = code.declare(printer);
    code.print(printer, done);
    macros.iter().for_each(|name| printer.line(format!("#undef {name}")));
}

fn declare_variables(printer: &mut Printer, scop: &Scop, code: &dyn NewCode) {
    let region = &scop.region;
    let mut used = HashSet::new();
    for statement in &scop.statements {
        statement.body.walk(&mut |expr| match &expr.kind {
            ExprKind::Access(access) => used.extend([access.variable]),
            ExprKind::Variable(id) => used.extend([*id]),
            _ => {}
        });
    }
    used.retain(|id| code.uses(*id));
    used.extend(exported(region));
    for id in region
        .variable_ids()
        .filter(|id| region.variable(*id).storage == Storage::Region && used.contains(id))
    {
        let name = printer.rename(id);
        printer.line(format!("{};", region.variable(id).ty.writable().declare(&name)));
    }
    // A compiler would load a member again after each store.
    if !scop.statements.iter().any(|statement| statement.is_opaque) {
        let is_text = |variable: &Variable| {
            matches!(variable.origin, Origin::Place | Origin::Value)
                && (variable.is_parameter
                    || variable.ty.is_pointer() && variable.ty.layers().1.kind != TypeKind::Void)
        };
        region
            .variable_ids()
            .filter(|id| is_text(region.variable(*id)))
            .for_each(|id| printer.copy(id, None));
    }
    printer.nodes(&code.memory().definitions());
}
