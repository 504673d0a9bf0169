//! Prints the test that the rows behind arrays of pointers are distinct.

use scopc_frontend::{BinaryOp, Scalar, UnaryOp};
use scopc_scop::{Result, Scop, Table};

use crate::rows::each_long_row;
use crate::{Printer, Value};

/// Prints a loop that evaluates `body` for each row of `table`, with the row's pointer and its first and last column.
/// `body` is also told whether the row holds further pointers.
pub fn for_each_row(
    printer: &mut Printer,
    scop: &Scop,
    table: &Table,
    body: impl Fn([Value; 3], bool) -> Option<Value>,
) -> Result<()> {
    let (index, rank) = (
        |base: Value, row: &Value| Value::Index(base.into(), row.clone().into()),
        scop.region.variable(table.variable).rank,
    );
    let nodes = each_long_row(&scop.region, &table.elements, &scop.context, &|rows, first, last| {
        body([rows.iter().fold(Value::Variable(table.variable), index), first, last], rows.len() + 1 < rank)
    })?;
    printer.nodes(&nodes);
    Ok(())
}

/// Calls the macro `add` with the start and the end of each row of `table`, and whether it is written.
fn each_span(printer: &mut Printer, scop: &Scop, table: &Table, add: &str) -> Result<()> {
    let element = format!(
        "{}{}",
        printer.variable(table.variable),
        "[0]".repeat(scop.region.variable(table.variable).rank)
    );
    let sum = |a: Value, b: Value| Value::Binary(BinaryOp::Add, a.into(), b.into());
    for_each_row(printer, scop, table, |[row, first, last], has_pointers| {
        let size =
            Value::Literal(format!("(__int128_t)sizeof({})", if has_pointers { "void *" } else { &element }));
        let row = Value::Cast(Scalar::UnsignedLong.into(), row.into());
        let address = |column: Value| {
            sum(row.clone(), Value::Binary(BinaryOp::Mul, size.clone().into(), column.into()))
        };
        let is_written = Value::Literal(u8::from(table.is_written && !has_pointers).to_string());
        Some(Value::Call(add.into(), vec![address(first), sum(address(last), size.clone()), is_written]))
    })
}

/// The names of an array of ranges, of their number, and of the members of each.
struct Spans {
    all: String,
    count: String,
    start: String,
    end: String,
    written: String,
}

/// Prints a merge sort of the ranges by their starts, and returns the name of a pointer to the result. It takes a pass for
/// each doubling of their ascending runs, and as much room again behind them.
fn sort(printer: &mut Printer, Spans { all, count, start, .. }: &Spans) -> String {
    let [from, spare, runs, to, left, middle, right, stop] =
        ["sorted", "spare", "runs", "to", "left", "middle", "right", "stop"].map(|stem| printer.fresh(stem));
    printer.line(format!("__typeof__({all}) {from} = {all}, {spare} = {all} + {count};"));
    printer.open(&format!("for (long {runs} = 2; {runs} > 1;)"));
    printer.line(format!("{runs} = 0;"));
    printer.open(&format!("for (long {to} = 0; {to} < {count}; {runs}++)"));
    let ascends =
        |next: &str| format!("{next} < {count} && {from}[{next} - 1].{start} <= {from}[{next}].{start}");
    printer.line(format!("long {left} = {to}, {middle} = {to} + 1, {right}, {stop};"));
    printer.line(format!("while ({}) {middle}++;", ascends(&middle)));
    printer.line(format!(
        "for ({right} = {middle}, {stop} = {middle} + ({middle} < {count}); {};) {stop}++;",
        ascends(&stop)
    ));
    let is_left = format!(
        "{right} == {stop} || ({left} < {middle} && {from}[{left}].{start} <= {from}[{right}].{start})"
    );
    printer
        .line(format!("while ({to} < {stop}) {spare}[{to}++] = {from}[{is_left} ? {left}++ : {right}++];"));
    printer.close();
    printer.line(format!("{from} = {spare};"));
    printer.line(format!("{spare} = {from} == {all} ? {all} + {count} : {all};"));
    printer.close();
    from
}

/// Clears `safe` unless the test passes. `ends` names the start and end of each of the guard's footprints.
///
/// Rows that were allocated in turn ascend. So a first try takes each ascending run of a table as one range, gaps and
/// all, and only a second takes each row on its own.
pub fn print(printer: &mut Printer, scop: &Scop, safe: &str, ends: &[(String, String)]) -> Result<()> {
    let [all, count, start, end, written, add, tries, own, low, high, at, reach] = [
        "spans",
        "count",
        "start",
        "end",
        "written",
        "scopc_span",
        "tries",
        "own",
        "low",
        "high",
        "at",
        "reach",
    ]
    .map(|stem| printer.fresh(stem));
    let tables = &scop.guard.tables;
    let spans = Spans { all, count, start, end, written };
    let Spans { all, count, start, end, written } = &spans;
    printer.line(
        "/* Nor may any rows. Sort all ranges, and compare each with how far those before it reach. */",
    );
    printer.line(format!("long {count} = {};", ends.len()));
    for table in tables {
        for_each_row(printer, scop, table, |_, _| {
            Some(Value::Unary(UnaryOp::PostIncrement, Value::Symbol(count.clone()).into()))
        })?;
    }
    // A table that is passed twice needs no sort to fail.
    for (a, b) in tables
        .iter()
        .filter(|table| table.is_written)
        .flat_map(|a| tables.iter().map(move |b| (a.variable, b)))
    {
        if a != b.variable && (!b.is_written || a < b.variable) {
            let [a, b] = [a, b.variable].map(|id| printer.variable(id));
            printer.line(format!(
                "if ({count} > {} && (const void *){a} == (const void *){b}) {safe} = 0;",
                ends.len()
            ));
        }
    }
    let cast = if printer.is_cpp { format!("(__typeof__({all}))") } else { String::new() };
    let block = format!("{cast}__builtin_malloc(2 * ({count} + 1) * sizeof *{all})");
    printer.line(format!(
        "struct {{ unsigned long {start}, {end}; int {written}; }} *{all} = {safe} ? {block} : 0;"
    ));
    printer.line(format!("{safe} = 0;"));
    printer.open(&format!("for (int {tries} = 0; {all} && !{safe} && {tries} < 2; {tries}++)"));
    printer.line(format!("long {own} = {};", ends.len()));
    printer.line(format!("unsigned long {low}, {high}, {reach}[2] = {{0, 0}};"));
    // An end outside the address space belongs to a subscript that the data never reaches.
    let clamped = |value: &str| {
        format!("({value}) < 0 ? 0 : ({value}) > (__int128_t)~0UL ? ~0UL : (unsigned long)({value})")
    };
    let last = format!("{all}[{count} - 1]");
    let next = format!("{all}[{count}]");
    printer.line(format!(
        "#define {add}(x, y, z) ({low} = {}, {high} = {}, !{tries} && {count} > {own} && {low} >= {last}.{end} \
         ? ({last}.{end} = {high}, {last}.{written} |= (z)) : ({next}.{start} = {low}, {next}.{end} = {high}, {all}[{count}++].{written} = (z)))",
        clamped("x"),
        clamped("y")
    ));
    printer.line(format!("{count} = 0;"));
    for ((first, last), footprint) in ends.iter().zip(&scop.guard.footprints) {
        printer.line(format!("{add}({first}, {last}, {});", u8::from(footprint.is_written)));
    }
    for table in tables {
        printer.line(format!("{own} = {count};"));
        each_span(printer, scop, table, &add)?;
    }
    printer.line(format!("#undef {add}"));
    let one = format!("{}[{at}]", sort(printer, &spans));
    printer.line(format!("{safe} = 1;"));
    printer.open(&format!("for (long {at} = 0; {at} < {count}; {at}++)"));
    printer.line(format!(
        "if ({one}.{start} < {reach}[1] || ({one}.{written} && {one}.{start} < {reach}[0])) {safe} = 0;"
    ));
    printer
        .line(format!("if ({one}.{end} > {reach}[{one}.{written}]) {reach}[{one}.{written}] = {one}.{end};"));
    printer.close();
    printer.close();
    printer.line(format!("__builtin_free({all});"));
    Ok(())
}
