//! Calls that let a test harness watch a region. The harness defines these functions:
//!
//! - `scopc_probe_enter(line, safe)` is called with the guard's result, and says whether to run the
//!   new code.
//! - `scopc_probe_value(name, base, first, last, size, element, is_floating)` is then called for each
//!   variable that the region writes and later code may read. It names items `first` to `last` of
//!   `size` bytes each from `base`, made of numbers of `element` bytes.
//! - `scopc_probe_store(name, address, size, kind)` is told of each store of an opaque statement through a pointer, and returns
//!   the address.
//! - `scopc_probe_event("declined")` says that the original runs after all.
//! - `scopc_probe_leave(line)` ends the region.
//! - `scopc_probe_start()` and `scopc_probe_stop()` are for timing.

use std::collections::HashSet;

use scopc_frontend::{
    ExprKind, Origin, Region, Scalar, Span, TypeKind, VarId, Variable, is_library_function,
};
use scopc_scop::{Result, Scop};

use super::guard::{Range, parameter_tests};
use super::tables::for_each_row;
use super::{Replacement, exported};
use crate::{Printer, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Probe {
    #[default]
    None,
    Verify,
}

pub fn declare(printer: &mut Printer) {
    printer.line("extern void scopc_probe_start(void), scopc_probe_stop(void), scopc_probe_leave(int);");
    printer.line("extern int scopc_probe_enter(int, int);");
    printer.line("extern void scopc_probe_event(const char *);");
    printer.line("extern void scopc_probe_value(const char *, const void *, long, long, long, int, int);");
}

/// What a region may write that the probes do not report, each with its place.
pub fn unreported(scop: &Scop) -> Vec<(Span, String)> {
    let region = &scop.region;
    let mut found = Vec::new();
    for statement in region.statements.iter().filter(|statement| statement.is_opaque) {
        statement.body.walk(&mut |expr| match &expr.kind {
            ExprKind::Call(name, _) if name.is_empty() => {
                found.push((expr.span, "what a call through a pointer writes".into()))
            }
            ExprKind::Call(name, _) if !is_library_function(name) => {
                found.push((expr.span, format!("what `{name}` writes")))
            }
            _ => {}
        });
    }
    // Their addresses are not those in the original.
    let own = region.variables.iter().find(|variable| variable.exposed && !variable.is_from_outside());
    if let Some((opaque, own)) =
        region.statements.iter().find(|statement| statement.is_opaque).zip(own).filter(|_| found.is_empty())
    {
        found
            .push((opaque.span, format!("what is written through pointers that may lead to `{}`", own.name)));
    }
    found
}

/// Makes `printer` report the stores of opaque statements, if their places outlast the region.
pub fn watch_stores(printer: &mut Printer, scop: &Scop) {
    let opaque = Vec::from_iter(scop.statement_ids().filter(|id| scop.statement(*id).is_opaque));
    if !opaque.is_empty() && unreported(scop).is_empty() {
        printer.line("extern void *scopc_probe_store(const char *, void *, long, int);");
        printer.watched = opaque;
    }
}

/// Copies the pointers and parameters, which the original may change before the values are reported.
pub fn keep_invariants(printer: &mut Printer, region: &Region, safe: &str) {
    let is_fixed = |variable: &Variable| {
        variable.is_parameter && variable.origin != Origin::Outer
            || variable.ty.is_pointer() && variable.rank > 0 && variable.element.kind != TypeKind::Void
    };
    let has_no_opaque_statement = !region.statements.iter().any(|statement| statement.is_opaque);
    let accessed: HashSet<_> = region
        .statements
        .iter()
        .flat_map(|statement| statement.body.accesses())
        .map(|one| one.0.variable)
        .collect();
    // An opaque statement may change the others.
    let is_kept = |id: &VarId| {
        let one = region.variable(*id);
        has_no_opaque_statement || !one.exposed && (one.is_parameter || accessed.contains(id))
    };
    for id in region
        .variable_ids()
        .filter(is_kept)
        .filter(|id| region.variable(*id).is_from_outside() && is_fixed(region.variable(*id)))
    {
        printer.copy(id, Some(safe));
    }
}

/// Reports the live values. `exports` names the copies of those that the region declares.
pub fn values(printer: &mut Printer, scop: &Scop, exports: &[(VarId, String)]) -> Result<()> {
    for footprint in scop.results()? {
        let variable = scop.region.variable(footprint.variable);
        // After a `return`, what the region declares has no value.
        if scop.region.normal.exit_lines > 0 && !variable.is_from_outside() {
            continue;
        }
        let Range { touched, mut base, first, last, mut size } = Range::new(printer, scop, &footprint)?;
        if footprint.subscripts.is_empty() {
            let name = exports
                .iter()
                .find(|export| export.0 == footprint.variable)
                .map_or(&variable.name, |export| &export.1);
            // A copy of a scalar, since it may be `register`.
            base = variable
                .ty
                .scalar()
                .map_or(format!("(const void *)&{name}"), |ty| format!("({}[]){{{name}}}", ty.name()));
            size = format!("sizeof {name}");
        }
        // Records are compared as bytes.
        let element = variable.element.scalar().map_or(Scalar::UnsignedChar, Scalar::real);
        printer.line(format!(
            "if ({}) scopc_probe_value(\"{}\", {base}, {first}, {last}, {size}, {}, {});",
            touched.as_deref().unwrap_or("1"),
            variable.name,
            element.size(),
            u8::from(!element.is_integer()),
        ));
    }
    for table in scop.guard.tables.iter().filter(|table| table.is_written) {
        let variable = scop.region.variable(table.variable);
        let element = variable.element.scalar().map_or(Scalar::UnsignedChar, Scalar::real);
        let name = Value::Literal(format!("\"{}\"", variable.name));
        let rest = [
            format!("sizeof {}{}", printer.variable(table.variable), "[0]".repeat(variable.rank)),
            element.size().to_string(),
            u8::from(!element.is_integer()).to_string(),
        ]
        .map(Value::Literal);
        for_each_row(printer, scop, table, |row, has_pointers| {
            (!has_pointers).then(|| {
                Value::Call(
                    "scopc_probe_value".into(),
                    [std::slice::from_ref(&name), &row[..], &rest].concat(),
                )
            })
        })?;
    }
    Ok(())
}

/// The lines that time the region as it is written, pragmas included, and report its live values.
pub fn timed(scop: &Scop, taken: &HashSet<String>) -> Result<Replacement> {
    let mut printer = Printer::new(&scop.region, taken);
    // Braces would hide what the region declares, and a region that declares is in a block already.
    let needs_braces = exported(&scop.region).is_empty();
    if needs_braces {
        printer.open("");
    }
    declare(&mut printer);
    let region = &scop.region;
    let mut safe = None;
    if region.normal.has_copies || !scop.guard.scans.is_empty() {
        region.normal.declarations.iter().for_each(|line| printer.line(line));
        let result = safe.insert(super::guard::print(&mut printer, scop, None)?);
        keep_invariants(&mut printer, region, result);
    }
    printer.line("scopc_probe_start();");
    let split = printer.position();
    printer.line("scopc_probe_stop();");
    let tests = safe.map_or_else(
        || parameter_tests(&printer, scop).map(|all| [vec!["1".to_owned()], all].concat()),
        |safe| Ok(vec![safe]),
    )?;
    printer.open(&format!("if ({})", tests.join(" && ")));
    values(&mut printer, scop, &[])?;
    printer.close();
    if needs_braces {
        printer.close();
    }
    Ok(Replacement::new(printer, split))
}
