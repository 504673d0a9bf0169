//! Prints the test that the rows behind arrays of pointers are distinct.

use scopc_frontend::{BinaryOp, UnaryOp};
use scopc_isl::Result;
use scopc_scop::{Scop, Table};

use crate::{Printer, Value, each_row};

/// Prints a loop that evaluates `body` for each row of `table`, with the row's pointer and its first
/// and last column.
pub fn for_each_row(
    printer: &mut Printer,
    scop: &Scop,
    table: &Table,
    body: impl Fn([Value; 3]) -> Value,
) -> Result<()> {
    let pointer = |row: Value| Value::Index(Value::Variable(table.variable).into(), row.into());
    let nodes = each_row(&scop.region, &table.elements, &scop.context, |[row, first, last]| {
        body([pointer(row), first, last])
    })?;
    printer.nodes(&nodes, &());
    Ok(())
}

/// Clears `safe` unless the test passes. `ends` names the start and end of each of the guard's footprints.
pub fn print(printer: &mut Printer, scop: &Scop, safe: &str, ends: &[(String, String)]) -> Result<()> {
    let [count, spans, add, gap, at, to, moved, reach, start, end, written] =
        ["count", "spans", "scopc_span", "gap", "at", "to", "moved", "reach", "start", "end", "written"]
            .map(|stem| printer.fresh(stem));
    let literal = |text: &str| Value::Literal(text.to_owned());
    printer.line(
        "/* Nor may any rows. Sort all ranges, and compare each with how far those before it reach. */",
    );
    printer.line(format!("long {count} = {};", ends.len()));
    for table in &scop.guard.tables {
        for_each_row(printer, scop, table, |_| Value::Unary(UnaryOp::PostIncrement, literal(&count).into()))?;
    }
    let cast = if printer.is_cpp { format!("(__typeof__({spans}))") } else { String::new() };
    printer.line(format!("struct {{ __int128_t {start}, {end}; int {written}; }} *{spans} = {cast}__builtin_malloc(({count} + 1) * sizeof *{spans}), {moved};"));
    printer.line(format!("{safe} = {safe} && {spans};"));
    printer.open(&format!("if ({safe})"));
    printer.line(format!("#define {add}(x, y, z) ({spans}[{count}].{start} = (x), {spans}[{count}].{end} = (y), {spans}[{count}++].{written} = (z))"));
    printer.line(format!("{count} = 0;"));
    for ((first, last), footprint) in ends.iter().zip(&scop.guard.footprints) {
        printer.line(format!("{add}({first}, {last}, {});", u8::from(footprint.is_written)));
    }
    for table in &scop.guard.tables {
        let size = literal(&format!("(__int128_t)sizeof {}[0][0]", printer.variable(table.variable)));
        let sum = |a: Value, b: Value| Value::Binary(BinaryOp::Add, a.into(), b.into());
        for_each_row(printer, scop, table, |[row, first, last]| {
            let row = Value::Cast(scopc_frontend::Scalar::UnsignedLong.into(), row.into());
            let address = |column: Value| {
                sum(row.clone(), Value::Binary(BinaryOp::Mul, size.clone().into(), column.into()))
            };
            let is_written = literal(if table.is_written { "1" } else { "0" });
            Value::Call(add.clone(), vec![address(first), sum(address(last), size.clone()), is_written])
        })?;
    }
    printer.line(format!("#undef {add}"));
    printer.open(&format!("for (long {gap} = {count}; {gap} > 1;)"));
    printer.line(format!("{gap} = {gap} / 3 + 1;"));
    printer.open(&format!("for (long {at} = {gap}, {to}; {at} < {count}; {at}++)"));
    printer.line(format!("{moved} = {spans}[{at}];"));
    printer.line(format!(
        "for ({to} = {at}; {to} >= {gap} && {spans}[{to} - {gap}].{start} > {moved}.{start}; {to} -= {gap})"
    ));
    printer.line(format!("  {spans}[{to}] = {spans}[{to} - {gap}];"));
    printer.line(format!("{spans}[{to}] = {moved};"));
    printer.close();
    printer.close();
    printer.line(format!("__int128_t {reach}[2] = {{0, 0}};"));
    printer.open(&format!("for (long {at} = 0; {at} < {count}; {at}++)"));
    printer.line(format!("{moved} = {spans}[{at}];"));
    printer.line(format!(
        "if ({moved}.{start} < {reach}[1] || ({moved}.{written} && {moved}.{start} < {reach}[0])) {safe} = 0;"
    ));
    printer.line(format!(
        "if ({moved}.{end} > {reach}[{moved}.{written}]) {reach}[{moved}.{written}] = {moved}.{end};"
    ));
    printer.close();
    printer.close();
    printer.line(format!("__builtin_free({spans});"));
    Ok(())
}
