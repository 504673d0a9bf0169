//! Prints the run-time test that chooses between the new code and the original.

use scopc_frontend::{Layout, VarId};
use scopc_isl::{PwAff, Result, Set};
use scopc_scop::{Bounds, Footprint, PARAMETER_LIMIT, Scop};

use super::tables;
use crate::{Atom, Condition, Int, Printer, Relation, Value, condition, value};

/// The tests of the parameters, each of which may rely on those before it.
pub fn parameter_tests(printer: &Printer, scop: &Scop) -> Result<Vec<String>> {
    let (region, guard, mut tests) = (&scop.region, &scop.guard, Vec::new());
    let holders = region.holders.iter().map(|(name, readable)| (Some(name), Some(readable)));
    for (holder, readable) in [(None, None)].into_iter().chain(holders) {
        if let Some(readable) = readable.filter(|set| set.is_universe() != Ok(true)) {
            tests.push(printer.condition(&condition(region, readable, &Set::universe(&readable.space()?)?)?));
        }
        for id in guard.wide.iter().filter(|id| region.variable(**id).holder.as_ref() == holder) {
            tests.push(format!("{} <= {PARAMETER_LIMIT}", printer.variable(*id)));
            if !region.variable(*id).integer().is_unsigned() {
                let limit = i128::from(-PARAMETER_LIMIT).into();
                tests.push(printer.condition(&Condition::compare(
                    Atom::Parameter(*id).into(),
                    Relation::AtLeast,
                    limit,
                )));
            }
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
    for footprint in &guard.offsets {
        tests.push(offsets_fit(printer, scop, footprint)?);
    }
    Ok(tests)
}

/// The test that no offset in `footprint` overflows in the new code, or wraps around in the original.
fn offsets_fit(printer: &Printer, scop: &Scop, footprint: &Footprint) -> Result<String> {
    let Layout::Flat { pitches, wraps } = &scop.region.variable(footprint.variable).layout else {
        return Ok("1".into());
    };
    // In `double`, which cannot overflow. Adding 1 to each pitch makes this a bound on the partial sums too.
    let mut largest = String::new();
    for (at, bounds) in footprint.subscripts.iter().enumerate() {
        let magnitude = printer.int(&value(
            &scop.region,
            &bounds.last.max(&bounds.first.neg()?)?.gist_params(&scop.context)?.coalesce()?,
            &scop.context,
        )?);
        largest = match at.checked_sub(1) {
            None => format!("(double)({magnitude})"),
            Some(at) => {
                format!("({largest} * ({}) + ({magnitude}))", printer.int(&(Int::from(&pitches[at]) + 1)))
            }
        };
    }
    let Range { touched, first, .. } = Range::new(printer, scop, footprint)?;
    let fits =
        if *wraps { format!("{largest} < 0x1p32 && {first} >= 0") } else { format!("{largest} < 0x1p52") };
    Ok(touched.map_or(fits.clone(), |touched| format!("({touched} ? {fits} : 1)")))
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
        let Some(rows) = footprint.subscripts.first() else {
            let (base, size) = (format!("&{name}"), format!("sizeof {name}"));
            return Ok(Range { touched: None, base, first: "0".into(), last: "0".into(), size });
        };
        let bound = |end: fn(&Bounds) -> &PwAff| {
            let all = footprint
                .subscripts
                .iter()
                .map(|one| value(&scop.region, end(one), &scop.context).map(Value::Int));
            all.collect::<Result<Vec<_>>>().map(|all| printer.offset(footprint.variable, &all))
        };
        let touched = condition(&scop.region, &rows.first.domain()?, &scop.context)?;
        Ok(Range {
            touched: (touched != Condition::Always(true)).then(|| printer.condition(&touched)),
            base: name.to_owned(),
            first: bound(|one| &one.first)?,
            last: bound(|one| &one.last)?,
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
    let has_ranges = !scop.guard.disjoint.is_empty() || !scop.guard.tables.is_empty();
    if tests.is_empty() && !has_ranges {
        return Ok("1".into());
    }
    if tests.is_empty() {
        tests.push("1".into());
    }
    let safe = printer.fresh("safe");
    conjunction(printer, &format!("int {safe} = "), &tests);
    if !has_ranges {
        return Ok(safe);
    }

    printer.open(&format!("if ({safe})"));
    printer.line("/* The bytes that the region touches through each variable must not overlap. */");
    let mut ends = Vec::new();
    for footprint in &scop.guard.footprints {
        let Range { touched, base, first, last, size } = Range::new(printer, scop, footprint)?;
        let name = scop.region.variable(footprint.variable).stem();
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
    if !scop.guard.tables.is_empty() {
        tables::print(printer, scop, &safe, &ends)?;
    }
    printer.close();
    Ok(safe)
}
