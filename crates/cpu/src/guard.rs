//! Prints the run-time test that chooses between the new code and the original.

use scopc_codegen::{Atom, Condition, Printer, Relation, condition, value};
use scopc_frontend::VarId;
use scopc_isl::Result;
use scopc_scop::{Footprint, PARAMETER_LIMIT, Scop};

/// The tests of the parameters, each of which may rely on those before it.
pub fn parameter_tests(printer: &Printer, scop: &Scop) -> Result<Vec<String>> {
    let (region, guard, mut tests) = (&scop.region, &scop.guard, Vec::new());
    for id in &guard.wide {
        let name = printer.variable(*id);
        tests.push(format!("{name} <= {PARAMETER_LIMIT}"));
        if !region.variable(*id).integer().is_unsigned() {
            let limit = i128::from(-PARAMETER_LIMIT).into();
            tests.push(printer.condition(&Condition::compare(
                Atom::Parameter(*id).into(),
                Relation::AtLeast,
                limit,
            )));
        }
    }
    let holds = condition(region, &guard.parameters, &guard.known)?;
    if holds != Condition::Always(true) {
        tests.push(printer.condition(&holds));
    }
    for row in &guard.rows {
        let array = first_element(printer, row.variable, row.dim);
        let last = printer.int(&value(region, &row.last, &scop.context)?);
        let fits = format!("{last} < (long)(sizeof {array} / sizeof {array}[0])");
        tests.push(match condition(region, &row.last.domain()?, &scop.context)? {
            Condition::Always(true) => fits,
            touched => format!("({} ? {fits} : 1)", printer.condition(&touched)),
        });
    }
    Ok(tests)
}

fn first_element(printer: &Printer, variable: VarId, subscripts: usize) -> String {
    format!("{}{}", printer.variable(variable), "[0]".repeat(subscripts))
}

/// C text for a range of memory.
pub struct Range {
    /// When the range is not empty, unless that is always.
    pub touched: Option<String>,
    /// A pointer, and the range's first and last element from there.
    pub base: String,
    pub first: String,
    pub last: String,
    /// The size of those elements.
    pub size: String,
}

impl Range {
    pub fn new(printer: &Printer, scop: &Scop, footprint: &Footprint) -> Result<Range> {
        let name = printer.variable(footprint.variable);
        let Some(rows) = &footprint.rows else {
            let (base, size) = (format!("&{name}"), format!("sizeof {name}"));
            return Ok(Range { touched: None, base, first: "0".into(), last: "0".into(), size });
        };
        let bound = |bound| value(&scop.region, bound, &scop.context).map(|bound| printer.int(&bound));
        let touched = condition(&scop.region, &rows.first.domain()?, &scop.context)?;
        Ok(Range {
            touched: (touched != Condition::Always(true)).then(|| printer.condition(&touched)),
            base: name.to_owned(),
            first: bound(&rows.first)?,
            last: bound(&rows.last)?,
            size: format!("sizeof {name}[0]"),
        })
    }
}

/// Prints `prefix`, and then the conjunction of `tests` with one to a line.
fn conjunction(printer: &mut Printer, prefix: &str, tests: &[String]) {
    for (at, test) in tests.iter().enumerate() {
        let (start, end) =
            (if at == 0 { prefix } else { "    && " }, if at + 1 == tests.len() { ";" } else { "" });
        printer.line(format!("{start}{test}{end}"));
    }
}

/// Prints the guard, and returns the expression that holds its result.
pub fn print(printer: &mut Printer, scop: &Scop) -> Result<String> {
    let mut tests = parameter_tests(printer, scop)?;
    if tests.is_empty() && scop.guard.disjoint.is_empty() {
        return Ok("1".into());
    }
    if tests.is_empty() {
        tests.push("1".into());
    }
    let safe = printer.fresh("safe");
    conjunction(printer, &format!("int {safe} = "), &tests);
    if scop.guard.disjoint.is_empty() {
        return Ok(safe);
    }

    printer.open(&format!("if ({safe})"));
    printer.line("/* The bytes that the region touches through each variable must not overlap. */");
    let mut ends = Vec::new();
    for footprint in &scop.guard.footprints {
        let Range { touched, base, first, last, size } = Range::new(printer, scop, footprint)?;
        let name = printer.variable(footprint.variable).to_owned();
        let (start, end) = (printer.fresh(&format!("{name}_start")), printer.fresh(&format!("{name}_end")));
        // In 128 bits, since a subscript that the data never reaches may be far outside the array.
        let address = |row: &str| match row {
            "0" => format!("(unsigned long){base}"),
            _ => format!("(unsigned long){base} + (__int128_t)({row}) * {size}"),
        };
        let only_if_touched = |text| match &touched {
            Some(touched) => format!("{touched} ? {text} : 0"),
            None => text,
        };
        printer.line(format!("__int128_t {start} = {};", only_if_touched(address(&first))));
        printer
            .line(format!("__int128_t {end} = {};", only_if_touched(format!("{} + {size}", address(&last)))));
        ends.push((start, end));
    }
    let apart = |(a, b): &(usize, usize)| {
        format!("({} <= {} || {} <= {})", ends[*a].1, ends[*b].0, ends[*b].1, ends[*a].0)
    };
    conjunction(printer, &format!("{safe} = "), &scop.guard.disjoint.iter().map(apart).collect::<Vec<_>>());
    printer.close();
    Ok(safe)
}
