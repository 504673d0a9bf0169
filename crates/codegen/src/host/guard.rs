//! Prints the run-time test that chooses between the new code and the original.

use scopc_frontend::{Layout, Origin, Region, VarId};
use scopc_isl::{PwAff, Set};
use scopc_scop::{Bounds, Footprint, PARAMETER_LIMIT, Result, Scop};

use super::{NewCode, definitions, tables};
use crate::{Atom, Condition, Int, Printer, Relation, Value, condition, value};

/// The tests of the parameters, each of which may rely on those before it.
pub fn parameter_tests(printer: &Printer, scop: &Scop) -> Result<Vec<String>> {
    Ok([readable_tests(printer, scop)?, later_tests(printer, scop, false)?].concat())
}

/// The tests after which all parameters can be read, and are within their limit.
fn readable_tests(printer: &Printer, scop: &Scop) -> Result<Vec<String>> {
    let region = &scop.region;
    let guard = &scop.guard;
    let mut tests = Vec::new();
    let base_pointers = region.base_pointers.iter().map(|(name, readable)| (Some(name), Some(readable)));
    // An invariant may be computed from members, so it waits for all their base pointers.
    let is_late = |id: VarId| {
        region.variable(id).origin == Origin::Value && region.variable(id).name.contains(['>', '['])
    };
    for (base_pointer, readable) in [(None, None)].into_iter().chain(base_pointers) {
        if let Some(readable) = readable.filter(|set| set.is_universe() != Ok(true)) {
            tests.push(printer.condition(&condition(region, readable, &Set::universe(&readable.space()?)?)?));
        }
        let own = guard
            .wide
            .iter()
            .filter(|id| region.variable(**id).base_pointer.as_ref() == base_pointer && !is_late(**id));
        tests.extend(
            own.filter(|id| region.variable(**id).origin != Origin::Outer)
                .flat_map(|id| within_limit(printer, region, *id)),
        );
    }
    tests.extend(
        guard.wide.iter().filter(|id| is_late(**id)).flat_map(|id| within_limit(printer, region, *id)),
    );
    Ok(tests)
}

fn within_limit(printer: &Printer, region: &Region, id: VarId) -> Vec<String> {
    let above = Condition::compare(
        Atom::Parameter(id).into(),
        Relation::AtLeast,
        i128::from(-PARAMETER_LIMIT).into(),
    );
    let above = (!region.variable(id).integer().is_unsigned()).then(|| printer.condition(&above));
    [format!("{} <= {PARAMETER_LIMIT}", printer.variable(id))].into_iter().chain(above).collect()
}

/// The tests of parameters that can all be read and are within their limit: those before the scans, or those after.
fn later_tests(printer: &Printer, scop: &Scop, is_scanned: bool) -> Result<Vec<String>> {
    let region = &scop.region;
    let guard = &scop.guard;
    let mut tests = Vec::new();
    let holds = condition(region, if is_scanned { &guard.scanned } else { &guard.parameters }, &guard.known)?;
    if holds != Condition::Always(true) {
        tests.push(printer.condition(&holds));
    }
    for row in guard.rows.iter().filter(|row| row.is_scanned == is_scanned) {
        let array = first_element(printer, row.variable, row.dim);
        let last = printer.int(&value(region, &row.last, &scop.context)?);
        let fits = format!("{last} < (long)(sizeof {array} / sizeof {array}[0])");
        tests.push(match condition(region, &row.last.domain()?, &scop.context)? {
            Condition::Always(true) => fits,
            touched => format!("({} ? {fits} : 1)", printer.condition(&touched)),
        });
    }
    for footprint in guard.offsets.iter().filter(|footprint| footprint.is_scanned == is_scanned) {
        tests.push(offsets_fit(printer, scop, footprint)?);
    }
    for footprint in guard.distinct.iter().filter(|footprint| footprint.is_scanned == is_scanned) {
        tests.extend(strides_are_apart(printer, scop, footprint)?);
    }
    Ok(tests)
}

/// The tests that each stride that is used exceeds all that the strides up to its own size add.
fn strides_are_apart(printer: &Printer, scop: &Scop, footprint: &Footprint) -> Result<Vec<String>> {
    let Layout::Strided { strides, .. } = &scop.region.variable(footprint.variable).layout else {
        return Ok(Vec::new());
    };
    let mut dims = Vec::new();
    let touched = Range::new(printer, scop, footprint)?.touched;
    for (at, Bounds { first, last, .. }) in footprint.subscripts.iter().enumerate() {
        let span =
            value(&scop.region, &last.sub(first)?.gist_params(&scop.context)?.coalesce()?, &scop.context)?;
        let stride = strides.get(at).map_or(1.into(), Int::from);
        dims.extend(
            (span != 0.into())
                .then(|| (format!("({})", printer.int(&span)), format!("({})", printer.int(&stride)))),
        );
    }
    let test = |(at, (span, stride)): (usize, &(String, String))| {
        let others = dims.iter().enumerate().filter(|other| other.0 != at);
        let below = others
            .map(|(_, (span, other))| format!(" + ({other} <= {stride} ? (double){other} * {span} : 0)"));
        let is_apart = format!("({span} == 0 || {stride} > 0{})", below.collect::<String>());
        touched.as_ref().map_or(is_apart.clone(), |touched| format!("({touched} ? {is_apart} : 1)"))
    };
    Ok(dims.iter().enumerate().map(test).collect())
}

/// The test that no offset in `footprint` overflows in the new code, or wraps around in the original.
fn offsets_fit(printer: &Printer, scop: &Scop, footprint: &Footprint) -> Result<String> {
    let layout = &scop.region.variable(footprint.variable).layout;
    let (Layout::Flat { pitches, wraps } | Layout::Strided { strides: pitches, wraps, .. }) = layout else {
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
            _ if let Layout::Strided { .. } = layout => {
                let stride = pitches.get(at).map_or(1.into(), Int::from);
                format!(
                    "{largest}{}(double)({magnitude}) * ({})",
                    if at == 0 { "" } else { " + " },
                    printer.int(&stride)
                )
            }
            None => format!("(double)({magnitude})"),
            Some(at) => {
                format!("({largest} * ({}) + ({magnitude}))", printer.int(&(Int::from(&pitches[at]) + 1)))
            }
        };
    }
    let Range { touched, first, .. } = Range::new(printer, scop, footprint)?;
    let fits =
        if *wraps { format!("{largest} < 0x1p31 && {first} >= 0") } else { format!("{largest} < 0x1p52") };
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
            let base = format!("&{name}");
            let size = format!("sizeof {name}");
            return Ok(Range { touched: None, base, first: "0".into(), last: "0".into(), size });
        };
        let bound = |end: fn(&Bounds) -> &PwAff| {
            let all = footprint
                .subscripts
                .iter()
                .map(|bounds| value(&scop.region, end(bounds), &scop.context).map(Value::Int));
            all.collect::<Result<Vec<_>>>().map(|all| printer.offset(footprint.variable, &all))
        };
        let touched = condition(&scop.region, &rows.first.domain()?, &scop.context)?;
        Ok(Range {
            touched: (touched != Condition::Always(true)).then(|| printer.condition(&touched)),
            base: name.to_owned(),
            first: bound(|bounds| &bounds.first)?,
            last: bound(|bounds| &bounds.last)?,
            size: format!("sizeof {name}[0]"),
        })
    }
}

/// Prints `prefix`, and then the conjunction of `tests` with one to a line.
fn conjunction(printer: &mut Printer, prefix: &str, tests: &[String]) {
    for (at, test) in tests.iter().enumerate() {
        let start = if at == 0 { prefix } else { "    && " };
        let end = if at + 1 == tests.len() { ";" } else { "" };
        printer.line(format!("{start}{test}{end}"));
    }
}

/// Declares the start and the end of the bytes in `footprint`, and returns their names.
fn declare_ends(printer: &mut Printer, scop: &Scop, footprint: &Footprint) -> Result<(String, String)> {
    let Range { touched, base, first, last, size } = Range::new(printer, scop, footprint)?;
    let name = scop.region.variable(footprint.variable).stem();
    let start = printer.fresh(&format!("{name}_start"));
    let end = printer.fresh(&format!("{name}_end"));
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
    printer.line(format!("__int128_t {end} = {};", only_if_touched(format!("{} + {size}", address(&last)))));
    Ok((start, end))
}

/// Prints the guard, and returns the expression that holds its result. What decides against the new code at small sizes
/// comes first, so that those pay little.
pub fn print(printer: &mut Printer, scop: &Scop, code: Option<&dyn NewCode>) -> Result<String> {
    let guard = &scop.guard;
    let sizes = code.map(|code| code.size_tests(printer)).unwrap_or_default();
    let target = Vec::from_iter(code.and_then(|_| definitions::declare_target(printer, &scop.region)));
    let mut tests =
        [target, readable_tests(printer, scop)?, sizes, later_tests(printer, scop, false)?].concat();
    tests.dedup();
    let has_ranges = !guard.disjoint.is_empty() || !guard.tables.is_empty() || !guard.scans.is_empty();
    let needs_team = code.is_some_and(|code| code.needs_team());
    let mut safe = String::from("1");
    if !tests.is_empty() || has_ranges || needs_team {
        safe = printer.fresh("safe");
        conjunction(
            printer,
            &format!("int {safe} = "),
            &if tests.is_empty() { vec!["1".into()] } else { tests },
        );
    }
    let team = code.and_then(|code| code.declare_team(printer, &safe));
    team.iter().filter(|_| needs_team).for_each(|team| printer.line(format!("{safe} = {team} > 1;")));
    if has_ranges {
        print_ranges(printer, scop, &safe)?;
    }
    Ok(safe)
}

fn print_ranges(printer: &mut Printer, scop: &Scop, safe: &str) -> Result<()> {
    let guard = &scop.guard;
    let mut ends = vec![None; guard.footprints.len()];
    let mut open = 1;
    printer.open(&format!("if ({safe})"));
    printer.line("/* The bytes that the region touches through each variable must not overlap. */");
    for is_scanned in [false, true].into_iter().take(1 + usize::from(!guard.scans.is_empty())) {
        if is_scanned {
            printer.open(&format!("if ({safe})"));
            printer.line("/* The ranges of the subscripts that are known only now. */");
            let scans = guard.scans.iter().map(|at| &scop.region.normal.scans[*at]);
            scans.clone().flat_map(|scan| &scan.lines).for_each(|line| printer.line(line));
            let wide = scans.flat_map(|scan| scan.ends).filter(|end| guard.wide.contains(end));
            let tests = wide
                .flat_map(|id| within_limit(printer, &scop.region, id))
                .chain(later_tests(printer, scop, true)?);
            let tests = Vec::from_iter(tests);
            conjunction(printer, &format!("{safe} = "), &tests);
            printer.open(&format!("if ({safe})"));
            open += 2;
        }
        for (footprint, ends) in
            guard.footprints.iter().zip(&mut ends).filter(|one| one.0.is_scanned == is_scanned)
        {
            *ends = Some(declare_ends(printer, scop, footprint)?);
        }
        let apart = |&(a, b): &(usize, usize)| {
            let is_due = (guard.footprints[a].is_scanned || guard.footprints[b].is_scanned) == is_scanned;
            let (a, b) = ends[a].as_ref().zip(ends[b].as_ref()).filter(|_| is_due)?;
            Some(format!("({} <= {} || {} <= {})", a.1, b.0, b.1, a.0))
        };
        conjunction(printer, &format!("{safe} = "), &Vec::from_iter(guard.disjoint.iter().filter_map(apart)));
    }
    if !guard.tables.is_empty() {
        tables::print(printer, scop, safe, &Vec::from_iter(ends.into_iter().flatten()))?;
    }
    (0..open).for_each(|_| printer.close());
    Ok(())
}
