//! Writes a region as OpenScop.

use std::collections::BTreeMap;

use scopc_frontend::SourceFile;
use scopc_isl::{Dim, Map, Matrix, PwAff, Space, Val};
use scopc_sched::{Order, Tree};
use scopc_scop::{Result, Scop, StmtId};

use super::openscop::{START, names};

/// The scalar that each opaque statement writes and all others read, which keeps its place among them.
const EFFECTS: &str = "scopc_effects";

/// Each statement's position and counter at each depth of `tree`.
fn add_times(
    scop: &Scop,
    tree: &Tree,
    so_far: &dyn Fn(StmtId) -> Result<Map>,
    all: &mut BTreeMap<StmtId, Map>,
) -> Result<()> {
    for (position, step) in (0..).zip(tree.steps()) {
        let placed = |id: StmtId| -> Result<Map> {
            let constant = PwAff::constant(&scop.statement(id).domain.space()?, position)?;
            Ok(so_far(id)?.flat_range_product(&Map::from_pw_aff(&constant)?)?)
        };
        match step {
            Tree::Loop(inner) => {
                let inside =
                    |id| Ok(placed(id)?.flat_range_product(&Map::from_pw_aff(&inner.counter_of(id)?)?)?);
                add_times(scop, &inner.body, &inside, all)?
            }
            _ => step
                .statements()
                .into_iter()
                .try_for_each(|id| placed(id).map(|map| _ = all.insert(id, map)))?,
        }
    }
    Ok(())
}

struct Writer {
    /// It has all parameters, in their order.
    sizes: Space,
    lines: Vec<String>,
}

impl Writer {
    fn relation(&mut self, kind: &str, map: &Map) -> Result<()> {
        let mut pieces = map.coalesce()?.align_params(&self.sizes)?.matrices()?;
        let sizes = self.sizes.dim(Dim::Param)?;
        if pieces.is_empty() {
            let (outputs, inputs) = (map.dim(Dim::Out)?, map.dim(Dim::In)?);
            let never = [vec![1], vec![0; outputs + inputs + sizes], vec![-1]].concat();
            pieces.push(Matrix { outputs, inputs, locals: 0, rows: vec![never] });
        }
        self.lines.push(kind.into());
        self.lines.extend((pieces.len() > 1).then(|| pieces.len().to_string()));
        for Matrix { outputs, inputs, locals, rows } in pieces {
            let columns = 2 + outputs + inputs + locals + sizes;
            self.lines.push(format!("{} {columns} {outputs} {inputs} {locals} {sizes}", rows.len()));
            self.lines.extend(rows.iter().map(|row| row.iter().map(|value| format!(" {value:3}")).collect()));
        }
        self.lines.push(String::new());
        Ok(())
    }

    fn extension(&mut self, tag: &str, lines: impl IntoIterator<Item = String>) {
        self.lines.extend(
            [format!("<{tag}>")].into_iter().chain(lines).chain([format!("</{tag}>"), String::new()]),
        );
    }
}

/// The relations of statement `id` beside its domain and its scattering. `arrays` has the names so far.
fn accesses(scop: &Scop, id: StmtId, arrays: &mut Vec<String>) -> Result<Vec<(&'static str, Map)>> {
    let statement = scop.statement(id);
    let mut all = Vec::new();
    let mut add = |kind, name: &str, elements: &Map| -> Result<()> {
        arrays.extend((!arrays.iter().any(|other| other == name)).then(|| name.to_owned()));
        let number = Val::int(arrays.iter().take_while(|other| *other != name).count() as i64 + 1)?;
        let array =
            Map::from_domain(&elements.domain()?)?.add_dims(Dim::Out, 1)?.fix_val(Dim::Out, 0, &number)?;
        all.push((kind, array.flat_range_product(elements)?.gist_domain(&statement.domain)?));
        Ok(())
    };
    for (access, _) in statement.body.accesses() {
        let variable = scop.region.variable(access.variable);
        let elements = access.index.as_ref().map_or(Ok(access.relation.clone()), Map::from_multi_pw_aff)?;
        let write = if access.must_write().is_some() { "WRITE" } else { "MAY_WRITE" };
        let kinds = [(access.kind.reads() && !variable.is_parameter, "READ"), (access.kind.writes(), write)];
        kinds
            .into_iter()
            .filter(|one| one.0)
            .try_for_each(|(_, kind)| add(kind, &variable.tuple, &elements))?;
    }
    if scop.statements.iter().any(|other| other.is_opaque) {
        add(
            if statement.is_opaque { "WRITE" } else { "READ" },
            EFFECTS,
            &Map::from_domain(&statement.domain)?,
        )?;
    }
    Ok(all)
}

/// The statements of `scop`, which run in this `order`.
pub fn text(file: &SourceFile, scop: &Scop, order: &Order) -> Result<String> {
    let statements = Vec::from_iter(names(scop).0.into_keys());
    let mut times = BTreeMap::new();
    let start =
        |id: StmtId| Ok(Map::from_domain(&scopc_isl::Set::universe(&scop.statement(id).domain.space()?)?)?);
    add_times(scop, &order.loops(scop)?, &start, &mut times)?;

    let parameters = Vec::from_iter(
        scop.region.variables.iter().filter(|one| one.is_parameter).map(|one| one.tuple.clone()),
    );
    let sizes = parameters
        .iter()
        .try_fold(Space::unit()?, |space, name| space.add_param(&scopc_isl::Id::new(name)?))?;
    let mut writer = Writer { sizes, lines: [START, "", "# Language", "C", ""].map(String::from).into() };
    writer.relation("CONTEXT", &Map::from_range(&scopc_isl::Set::universe(&Space::set(0)?)?)?)?;
    writer.lines.extend(["# Parameters".into(), usize::from(!parameters.is_empty()).to_string()]);
    if !parameters.is_empty() {
        writer.extension("strings", [parameters.join(" ")]);
    }
    writer.lines.extend(["# Statements".into(), statements.len().to_string(), String::new()]);
    let mut arrays = Vec::new();
    for (id, number) in statements.iter().zip(1..) {
        let statement = scop.statement(*id);
        let accesses = accesses(scop, *id, &mut arrays)?;
        writer.lines.extend([
            format!("# Statement {number}"),
            (2 + accesses.len()).to_string(),
            String::new(),
        ]);
        writer.relation("DOMAIN", &Map::from_range(&statement.domain)?)?;
        writer.relation("SCATTERING", &times[id])?;
        accesses.iter().try_for_each(|(kind, map)| writer.relation(kind, map))?;
        let (counters, code) = scopc_codegen::statement_text(&scop.region, statement)?;
        writer.lines.push("1".into());
        let names = (!counters.is_empty()).then(|| counters.join(" "));
        writer.extension("body", [counters.len().to_string()].into_iter().chain(names).chain([code]));
    }
    let numbered = (1..).zip(&arrays).map(|(number, name)| format!("{number} {name}"));
    writer.extension("arrays", [arrays.len().to_string()].into_iter().chain(numbered));
    let place = &scop.region.place;
    let ends = [place.body_line, place.next_line - 1].map(|line| format!("{line} 0"));
    let path = file.path.display().to_string();
    // The format has no quotes.
    if !path.contains(|next: char| next.is_whitespace() || "#<".contains(next)) {
        writer
            .extension("coordinates", [path].into_iter().chain(ends).chain([place.indent.len().to_string()]));
    }
    writer.lines.extend(["</OpenScop>".into(), String::new()]);
    Ok(writer.lines.join("\n"))
}
