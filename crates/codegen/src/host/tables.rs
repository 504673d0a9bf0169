//! Prints the test that the rows behind arrays of pointers are distinct.

use scopc_frontend::{BinaryOp, UnaryOp};
use scopc_isl::{Dim, Result};
use scopc_scop::{Scop, Table};

use crate::rows::each_long_row;
use crate::{Printer, Value};

/// Prints a loop that evaluates `body` for each row of `table`, with the row's pointer and its first
/// and last column.
pub fn for_each_row(
    printer: &mut Printer,
    scop: &Scop,
    table: &Table,
    body: impl Fn([Value; 3]) -> Value,
) -> Result<()> {
    let index = |base: Value, row: &Value| Value::Index(base.into(), row.clone().into());
    let nodes = each_long_row(&scop.region, &table.elements, &scop.context, &|rows, first, last| {
        body([rows.iter().fold(Value::Variable(table.variable), index), first, last])
    })?;
    printer.nodes(&nodes, &());
    Ok(())
}

/// Calls the macro `add` with the start and the end of each row of `table`, and `rest`.
fn each_span(printer: &mut Printer, scop: &Scop, table: &Table, add: &str, rest: &str) -> Result<()> {
    let subscripts = "[0]".repeat(table.elements.dim(Dim::Set)?);
    let size = Value::Literal(format!("(__int128_t)sizeof {}{subscripts}", printer.variable(table.variable)));
    let sum = |a: Value, b: Value| Value::Binary(BinaryOp::Add, a.into(), b.into());
    for_each_row(printer, scop, table, |[row, first, last]| {
        let row = Value::Cast(scopc_frontend::Scalar::UnsignedLong.into(), row.into());
        let address = |column: Value| {
            sum(row.clone(), Value::Binary(BinaryOp::Mul, size.clone().into(), column.into()))
        };
        Value::Call(
            add.into(),
            vec![address(first), sum(address(last), size.clone()), Value::Literal(rest.into())],
        )
    })
}

/// Clears `safe` unless the test passes. `ends` names the start and end of each of the guard's footprints.
///
/// Rows that were allocated in turn form a few ascending runs. Merging those finds any overlap, and takes a sort only if
/// they are many.
pub fn print(printer: &mut Printer, scop: &Scop, safe: &str, ends: &[(String, String)]) -> Result<()> {
    let [
        count,
        spans,
        spare,
        add,
        width,
        at,
        to,
        left,
        middle,
        right,
        stop,
        moved,
        reach,
        start,
        end,
        written,
    ] = [
        "count",
        "spans",
        "spare",
        "scopc_span",
        "runs",
        "at",
        "to",
        "left",
        "middle",
        "right",
        "stop",
        "moved",
        "reach",
        "start",
        "end",
        "written",
    ]
    .map(|stem| printer.fresh(stem));
    let tables = &scop.guard.tables;
    printer.line(
        "/* Nor may any rows. Sort all ranges, and compare each with how far those before it reach. */",
    );
    printer.line(format!("long {count} = {};", ends.len()));
    for table in tables {
        for_each_row(printer, scop, table, |_| {
            Value::Unary(UnaryOp::PostIncrement, Value::Literal(count.clone()).into())
        })?;
    }
    // A table that is passed twice needs no sort to fail.
    for (a, b) in
        tables.iter().filter(|one| one.is_written).flat_map(|a| tables.iter().map(move |b| (a.variable, b)))
    {
        let is_whole = b.elements.dim(Dim::Set)? == scop.region.variable(b.variable).rank;
        if a != b.variable && is_whole && (!b.is_written || a < b.variable) {
            printer.line(format!(
                "if ({count} > {} && (const void *){} == (const void *){}) {safe} = 0;",
                ends.len(),
                printer.variable(a),
                printer.variable(b.variable)
            ));
        }
    }
    let cast = if printer.is_cpp { format!("(__typeof__({spans}))") } else { String::new() };
    printer.line(format!("struct {{ unsigned long {start}, {end}; int {written}; }} *{spans} = {safe} ? {cast}__builtin_malloc(2 * ({count} + 1) * sizeof *{spans}) : 0, *{spare}, *{moved};"));
    printer.line(format!("{safe} = {spans} != 0;"));
    printer.open(&format!("if ({safe})"));
    // An end outside the address space belongs to a subscript that the data never reaches.
    let clamped = |value: &str| {
        format!("({value}) < 0 ? 0 : ({value}) > (__int128_t)~0UL ? ~0UL : (unsigned long)({value})")
    };
    printer.line(format!(
        "#define {add}(x, y, z) ({spans}[{count}].{start} = {}, {spans}[{count}].{end} = {}, {spans}[{count}++].{written} = (z))",
        clamped("x"),
        clamped("y")
    ));
    printer.line(format!("{count} = 0;"));
    for ((first, last), footprint) in ends.iter().zip(&scop.guard.footprints) {
        printer.line(format!("{add}({first}, {last}, {});", u8::from(footprint.is_written)));
    }
    for table in tables {
        each_span(printer, scop, table, &add, if table.is_written { "1" } else { "0" })?;
    }
    printer.line(format!("#undef {add}"));
    printer.line(format!("{spare} = {spans} + {count};"));
    printer.line(format!("{moved} = {spans};"));
    printer.open(&format!("for (long {width} = 2; {width} > 1;)"));
    printer.line(format!("{width} = 0;"));
    printer.open(&format!("for (long {to} = 0; {to} < {count}; {width}++)"));
    let ascends =
        |next: &str| format!("{next} < {count} && {moved}[{next} - 1].{start} <= {moved}[{next}].{start}");
    printer.line(format!("long {left} = {to}, {middle} = {to} + 1, {right}, {stop};"));
    printer.line(format!("while ({}) {middle}++;", ascends(&middle)));
    printer.line(format!(
        "for ({right} = {middle}, {stop} = {middle} + ({middle} < {count}); {};) {stop}++;",
        ascends(&stop)
    ));
    printer.line(format!(
        "while ({to} < {stop}) {spare}[{to}++] = {moved}[{right} == {stop} || ({left} < {middle} && {moved}[{left}].{start} <= {moved}[{right}].{start}) ? {left}++ : {right}++];"
    ));
    printer.close();
    printer.line(format!("{moved} = {spare};"));
    printer.line(format!("{spare} = {moved} == {spans} ? {spans} + {count} : {spans};"));
    printer.close();
    printer.line(format!("unsigned long {reach}[2] = {{0, 0}};"));
    printer.open(&format!("for (long {at} = 0; {at} < {count}; {at}++, {moved}++)"));
    printer.line(format!("if ({moved}->{start} < {reach}[1] || ({moved}->{written} && {moved}->{start} < {reach}[0])) {safe} = 0;"));
    printer.line(format!(
        "if ({moved}->{end} > {reach}[{moved}->{written}]) {reach}[{moved}->{written}] = {moved}->{end};"
    ));
    printer.close();
    printer.close();
    printer.line(format!("__builtin_free({spans});"));
    Ok(())
}
