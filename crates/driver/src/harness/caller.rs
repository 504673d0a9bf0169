//! Writes a `main` that calls each function with a region, for a file that has none.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use scopc_codegen::Printer;
use scopc_frontend::{Extent, Layout, Linear, Origin, Storage, Type, TypeKind, Variable};
use scopc_scop::Scop;

/// About how many instances the deepest statement gets in the larger of the two calls.
const INSTANCES: f64 = 4e6;

const LARGEST_SIZE: f64 = 300.0;
const SMALL_SIZE: i64 = 3;

/// Every pointer gets at least this many rows, so that the random integers are valid subscripts.
const FEWEST_ROWS: i64 = 64;

/// Fewer, where each has two dimensions or more and their number is declared.
const FEWEST_LARGE_ROWS: i64 = 8;

pub fn main(scops: &[Scop], taken: &HashSet<String>) -> Result<String> {
    let mut printer = Printer::new(&scops[0].region, taken);
    printer.line("extern double scopc_probe_random(void);");
    printer.open("int main(void)");
    for scops in scops.chunk_by(|a, b| a.region.function.name == b.region.function.name) {
        let statements = scops.iter().flat_map(|scop| &scop.statements);
        let depth = statements.map(|statement| statement.iterators.len()).max().unwrap_or(1);
        let name = &scops[0].region.function.name;
        for size in [SMALL_SIZE, INSTANCES.powf(1.0 / depth as f64).min(LARGEST_SIZE) as i64] {
            call(&mut printer, scops, size).with_context(|| {
                format!("cannot make arguments for `{name}`; give the program a `main` that calls it")
            })?;
        }
    }
    printer.line("return 0;");
    printer.close();
    Ok(format!("\n{}\n", printer.finish().join("\n")))
}

/// Calls the function that holds `scops`, with sizes near `size`.
fn call(printer: &mut Printer, scops: &[Scop], size: i64) -> Result<()> {
    let function = &scops[0].region.function;
    let mut sizes = HashMap::new();
    for scop in scops {
        for (name, value) in scop.sample_parameters(size)? {
            sizes.entry(name).and_modify(|known| *known = value.min(*known)).or_insert(value);
        }
    }
    // The value of an invariant such as `h * w` follows from the others, and a bound on it will do.
    let largest = sizes.values().copied().fold(size, i64::max);
    for variable in scops.iter().flat_map(|scop| &scop.region.variables) {
        if let (Origin::Value, Some(value)) = (variable.origin, sizes.get_mut(&variable.tuple)) {
            *value = largest.saturating_pow(variable.name.matches(" * ").count() as u32 + 1);
        }
    }
    let data = Data { scops, size, sizes };
    printer.open("");
    let mut seen = HashSet::new();
    let variables = scops.iter().flat_map(|scop| &scop.region.variables);
    for Variable { name, ty, .. } in
        variables.filter(|variable| variable.storage == Storage::Global && seen.insert(&variable.name))
    {
        let is_fixed =
            if ty.is_pointer() { ty.qualifiers.constant } else { ty.shape().1.qualifiers.constant };
        if !is_fixed && !matches!(ty.kind, TypeKind::Function(..)) {
            data.initialise(printer, name, ty)?;
        }
    }
    let parameters = function.parameters.as_ref().context("its parameters are not understood")?;
    for (name, ty) in parameters {
        printer.line(format!("{};", ty.unqualified().declare(name)));
        data.initialise(printer, name, ty)?;
    }
    let names: Vec<_> = parameters.iter().map(|(name, _)| &name[..]).collect();
    printer.line(format!("{}({});", function.name, names.join(", ")));
    printer.close();
    Ok(())
}

struct Data<'a> {
    scops: &'a [Scop],
    size: i64,
    /// The values of the models' parameters.
    sizes: HashMap<String, i64>,
}

impl Data<'_> {
    fn initialise(&self, printer: &mut Printer, name: &str, ty: &Type) -> Result<()> {
        let (extents, element) = ty.shape();
        let (start, bytes) = match extents.first() {
            None if element.scalar().is_some_and(|scalar| scalar.is_integer()) => {
                printer.line(format!("{name} = {};", self.sizes.get(name).unwrap_or(&self.size)));
                return Ok(());
            }
            Some(extent) if ty.is_pointer() => {
                let has_large_rows = extents.len() > 2 && **extent != Extent::Unknown;
                let (first, last) =
                    self.subscripts(name, 0, if has_large_rows { FEWEST_LARGE_ROWS } else { self.spare() })?;
                let declared = match extent {
                    Extent::Constant(length) => length.to_string(),
                    Extent::Variable(length, _) => format!("({length})"),
                    Extent::Unknown => "0".into(),
                };
                let bytes = format!("({declared} + {}UL) * sizeof *{name}", last - first + 1);
                printer.line(format!("{name} = __builtin_malloc({bytes});"));
                printer.line(format!("{name} += {};", -first));
                (format!("({name} - {})", -first), bytes)
            }
            _ => (format!("&{name}"), format!("sizeof {name}")),
        };
        let is_table = |scop: &Scop| {
            scop.region
                .variables
                .iter()
                .any(|variable| variable.name == name && variable.layout == Layout::Table)
        };
        printer.open("");
        let filled = match &element.kind {
            TypeKind::Pointer(target, _) if self.scops.iter().any(is_table) => {
                let (first, last) = self.subscripts(name, 1, self.spare())?;
                let at = printer.fresh("row");
                let length = format!("{}UL * sizeof **{name}", last - first + 1);
                printer
                    .open(&format!("for (unsigned long {at} = 0; {at} < {bytes} / sizeof(void *); {at}++)"));
                let row = format!("(({} **){start})[{at}]", target.unqualified());
                printer.line(format!("{row} = __builtin_malloc({length});"));
                let filled = fill(printer, &row, &length, target);
                printer.line(format!("{row} += {};", -first));
                printer.close();
                filled
            }
            _ => fill(printer, &start, &bytes, element),
        };
        filled.with_context(|| format!("`{name}` holds other things than numbers"))?;
        printer.close();
        Ok(())
    }

    fn spare(&self) -> i64 {
        FEWEST_ROWS.max(2 * self.size)
    }

    /// Bounds on subscript `dim` of `name`, as C has it, that reach from 0 to `spare` at least.
    fn subscripts(&self, name: &str, dim: usize, spare: i64) -> Result<(i64, i64)> {
        let mut first = 0;
        let mut last = spare;
        for scop in self.scops {
            for id in scop.region.variable_ids().filter(|id| scop.region.variable(*id).name == name) {
                let (mut low, mut high) = scop.subscripts_at(id, dim, &self.sizes)?.unwrap_or_default();
                let bounds = |at| anyhow::Ok(scop.subscripts_at(id, at, &self.sizes)?.unwrap_or_default());
                let value = |linear: &Linear| {
                    let size = |id| self.sizes.get(&scop.region.variable(id).tuple).unwrap_or(&self.size);
                    linear.terms.iter().fold(linear.constant, |sum, (id, factor)| sum + factor * size(*id))
                };
                match &scop.region.variable(id).layout {
                    Layout::Flat { pitches, .. } => {
                        for (at, pitch) in pitches.iter().map(value).enumerate() {
                            let inner = bounds(at + 1)?;
                            (low, high) = (low * pitch + inner.0, high * pitch + inner.1);
                        }
                    }
                    Layout::Strided { strides, .. } => {
                        (low, high) = bounds(strides.len())?;
                        for (at, stride) in strides.iter().map(value).enumerate() {
                            let (a, b) = bounds(at).map(|ends| (ends.0 * stride, ends.1 * stride))?;
                            (low, high) = (low + a.min(b).min(0), high + a.max(b).max(0));
                        }
                    }
                    _ => {}
                }
                (first, last) = (first.min(low), last.max(high));
            }
        }
        Ok((first, last))
    }
}

/// Gives random values to the elements in the `bytes` bytes at `start`, if they are made of numbers.
fn fill(printer: &mut Printer, start: &str, bytes: &str, element: &Type) -> Option<()> {
    let at = printer.fresh("at");
    let ty = element.unqualified();
    let members = match &ty.kind {
        TypeKind::Scalar(_) => None,
        TypeKind::Record(record) => Some(record.name().map(|_| record.named_members())?),
        _ => return None,
    };
    let one = format!("(({ty} *){start})[{at}]");
    printer.open(&format!("for (unsigned long {at} = 0; {at} < {bytes} / sizeof({ty}); {at}++)"));
    if members.is_none() {
        printer.line(format!("{one} = ({ty})scopc_probe_random();"));
    }
    for (name, member) in members.into_iter().flatten() {
        match member.bits {
            Some(_) => printer.line(format!("{one}.{name} = 1;")),
            None if member.ty.is_pointer() => return None,
            None => fill(
                printer,
                &format!("&{one}.{name}"),
                &format!("sizeof {one}.{name}"),
                member.ty.shape().1,
            )?,
        }
    }
    printer.close();
    Some(())
}
