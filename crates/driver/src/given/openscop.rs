//! Reads the scatterings of an OpenScop file (Bastoul, "OpenScop: A Specification and a Library for Data Exchange in
//! Polyhedral Compilation Tools"). Its domains, accesses and bodies are not needed, since the source has those.

use anyhow::{Context, Result, bail, ensure};
use scopc_frontend::{Diagnostic, Role};
use scopc_isl::{Dim, Id, Map, Matrix, Schedule, UnionMap};
use scopc_sched::Names;
use scopc_scop::{Scop, StmtId};

pub const START: &str = "<OpenScop>";

/// The most columns of a matrix, and the most pieces of a relation.
const WIDEST: usize = 256;

pub struct Scattering {
    parameters: Vec<String>,
    /// Pluto puts counters of tiles before the statement's own, which only the domain defines.
    domain: Vec<Matrix>,
    times: Vec<Matrix>,
}

/// The lines that are left, without comments, each with its number.
struct Lines<'a>(std::iter::Peekable<std::vec::IntoIter<(usize, &'a str)>>);

impl<'a> Lines<'a> {
    fn next(&mut self) -> Result<(usize, &'a str)> {
        self.0.next().context("the file ends early")
    }

    fn numbers(&mut self, counts: &[usize]) -> Result<Vec<i64>> {
        let (number, line) = self.next()?;
        let all: Option<Vec<_>> = line.split_whitespace().map(|word| word.parse().ok()).collect();
        all.filter(|all| counts.contains(&all.len()))
            .with_context(|| format!("line {number} should have {} numbers", counts[0]))
    }

    fn count(&mut self) -> Result<usize> {
        Ok(self.numbers(&[1])?[0].try_into()?)
    }

    /// The words of the extension that comes next.
    fn extension(&mut self) -> Result<Vec<&'a str>> {
        let (number, first) = self.next()?;
        let tag = first.strip_prefix('<').and_then(|rest| rest.split_once('>'));
        let Some((tag, mut rest)) = tag else { bail!("line {number} should start an extension") };
        let (end, mut words) = (format!("</{tag}>"), Vec::new());
        while !rest.ends_with(&end) {
            words.extend(rest.split_whitespace());
            rest = self.next()?.1;
        }
        words.extend(rest[..rest.len() - end.len()].split_whitespace());
        Ok(words)
    }

    /// The kind of the next relation, its pieces, and the number of its parameters.
    fn relation(&mut self) -> Result<(&'a str, Vec<Matrix>, usize)> {
        let (number, kind) = self.next()?;
        let is_union = self.0.peek().is_some_and(|next| !next.1.contains(char::is_whitespace));
        let (mut pieces, mut sizes) = (Vec::<Matrix>::new(), 0);
        for _ in 0..if is_union { self.count()? } else { 1 } {
            let head = self.numbers(&[6])?.into_iter().map(usize::try_from).collect::<Result<Vec<_>, _>>()?;
            let [rows, columns, outputs, inputs, locals, parameters] = head[..] else {
                unreachable!("there are six")
            };
            let fits = head[1..].iter().all(|count| *count <= WIDEST)
                && columns == 2 + outputs + inputs + locals + parameters;
            let agrees = pieces
                .first()
                .is_none_or(|first| (first.outputs, first.inputs, sizes) == (outputs, inputs, parameters));
            ensure!(fits && agrees, "the columns of the relation at line {number} do not add up");
            let rows = (0..rows).map(|_| self.numbers(&[columns])).collect::<Result<_>>()?;
            pieces.push(Matrix { outputs, inputs, locals, rows });
            sizes = parameters;
        }
        Ok((kind, pieces, sizes))
    }

    fn statement(&mut self, parameters: &[String]) -> Result<Scattering> {
        let line = self.0.peek().map_or(0, |next| next.0);
        let mut found = Scattering { parameters: parameters.into(), domain: Vec::new(), times: Vec::new() };
        for _ in 0..self.count()? {
            let (kind, pieces, sizes) = self.relation()?;
            ensure!(
                sizes == parameters.len(),
                "the statement at line {line} has other parameters than the context"
            );
            match kind {
                "DOMAIN" => found.domain = pieces,
                "SCATTERING" => found.times = pieces,
                _ => {}
            }
        }
        let counts = found.domain.first().zip(found.times.first());
        let agree =
            counts.is_some_and(|(domain, times)| domain.outputs == times.inputs && domain.inputs == 0);
        ensure!(agree, "the statement at line {line} needs a domain and a scattering with the same counters");
        (0..self.count()?).try_for_each(|_| self.extension().map(drop))?;
        Ok(found)
    }
}

/// The statements of each scop in `text`.
pub fn read(text: &str) -> Result<Vec<Vec<Scattering>>> {
    let lines = (1..)
        .zip(text.lines())
        .map(|(number, line)| (number, line.split('#').next().unwrap_or_default().trim()));
    let mut lines = Lines(Vec::from_iter(lines.filter(|line| !line.1.is_empty())).into_iter().peekable());
    let mut all = Vec::new();
    while lines.0.any(|line| line.1 == START) {
        let _language = lines.next()?;
        let (_, _, count) = lines.relation()?;
        let mut parameters = Vec::from_iter((0..count).map(|at| format!("parameter {at}")));
        if lines.count()? > 0 {
            parameters = lines.extension()?.into_iter().map(String::from).collect();
            ensure!(
                parameters.len() == count,
                "it has {count} parameters, and {} names for them",
                parameters.len()
            );
        }
        all.push((0..lines.count()?).map(|_| lines.statement(&parameters)).collect::<Result<_>>()?);
    }
    ensure!(!all.is_empty(), "{START} needs a line of its own");
    Ok(all)
}

/// The statements that OpenScop has: those that the user wrote, which are numbered from 1.
pub fn names(scop: &Scop) -> Names {
    let is_written = |id: &StmtId| {
        scop.source(*id).role == Role::Computation && scop.source(*id).name == scop.statement(*id).name
    };
    let written = scop.statement_ids().filter(is_written);
    Names(written.zip(1..).map(|(id, number)| (id, format!("S{number}"))).collect())
}

impl Scattering {
    /// `{ [counters] -> [time] }` for a statement in `depth` loops.
    fn map(&self, depth: usize) -> scopc_isl::Result<Option<Map>> {
        let Some(added) = self.times[0].inputs.checked_sub(depth) else { return Ok(None) };
        let union = |pieces: Vec<Matrix>| {
            let maps = pieces
                .iter()
                .map(|piece| piece.map(&self.parameters))
                .collect::<scopc_isl::Result<Vec<_>>>()?;
            maps[1..].iter().try_fold(maps[0].clone(), |all, map| all.union(map))
        };
        let mut domain = self.domain.clone();
        domain
            .iter_mut()
            .for_each(|piece| piece.rows.retain(|row| row[1..=added].iter().any(|factor| *factor != 0)));
        let times = union(self.times.clone())?.intersect_domain(&union(domain)?.range()?)?;
        times.project_out(Dim::In, 0, added)?.coalesce().map(Some)
    }
}

/// The schedule that `all` are for the statements with these `names`.
pub fn schedule(scop: &Scop, names: &Names, all: &[Scattering]) -> scopc_scop::Result<Schedule> {
    let hint = "`scopc dump openscop` prints this region's statements";
    let fault = |id: Option<StmtId>, message: String| {
        Diagnostic::new(id.map_or(scop.region.place.pragma, |id| scop.source(id).span), message)
            .with_hint(hint)
    };
    if all.len() != names.0.len() {
        return Err(fault(
            None,
            format!("the OpenScop has {} statements, and this region {}", all.len(), names.0.len()),
        )
        .into());
    }
    let mut times = UnionMap::empty()?;
    for ((id, name), scattering) in names.0.iter().zip(all) {
        let map = scattering
            .map(scop.statement(*id).iterators.len())?
            .filter(|map| map.is_single_valued() == Ok(true));
        let map = map.ok_or_else(|| {
            fault(Some(*id), format!("the scattering of {name} is no function of the counters here"))
        })?;
        times = times.add_map(&map.set_tuple_id(Dim::In, &Id::new(name)?)?)?;
    }
    Ok(Schedule::from_flat(&times)?)
}
