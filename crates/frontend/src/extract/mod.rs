//! Builds a region's model from its syntax tree.

mod affine;
mod body;
mod control;
mod variables;

use std::collections::HashMap;

use bumpalo::Bump;
use scopc_isl::{Schedule, Set, Space, UnionSet};

use crate::c::Scopes;
use crate::c::syntax::ObjectId;
use crate::text::{Site, Unit};
use crate::{Assumption, Diagnostic, Function, Region, Span, Statement, VarId, Variable};

/// Why extraction stopped.
enum Stop {
    Refused(Diagnostic),
    Isl(scopc_isl::Error),
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Stop {
        Stop::Refused(diagnostic)
    }
}

impl From<scopc_isl::Error> for Stop {
    fn from(error: scopc_isl::Error) -> Stop {
        Stop::Isl(error)
    }
}

type Result<T> = std::result::Result<T, Stop>;

struct Extractor<'a> {
    scopes: Scopes<'a>,
    /// The counters of the loops around the current statement.
    counters: Vec<ObjectId>,
    variables: Vec<Variable>,
    ids: HashMap<ObjectId, VarId>,
    statements: Vec<Statement>,
    assumptions: Vec<Assumption>,
    context: Set,
    references: usize,
    loops: usize,
}

pub fn region(unit: &Unit, site: &Site) -> std::result::Result<Region, Diagnostic> {
    let size =
        |name| unit.macros.get(name, site.offset).and_then(|found| found.body.first()).map(|size| size.text);
    if size("__SIZEOF_LONG__").is_some_and(|size| size != b"8") {
        return Err(Diagnostic::new(
            site.place.pragma,
            "targets whose `long` is not 64 bits wide are not supported",
        ));
    }
    let arena = Bump::new();
    extract(site, &arena).map_err(|stop| match stop {
        Stop::Refused(diagnostic) => diagnostic,
        Stop::Isl(error) => Diagnostic::new(site.place.pragma, error.to_string()),
    })
}

fn extract<'a>(site: &'a Site<'a>, arena: &'a Bump) -> Result<Region> {
    let mut scopes = Scopes::new(site, arena);
    let statements = scopes.region()?;
    let mut extractor = Extractor {
        scopes,
        counters: Vec::new(),
        variables: Vec::new(),
        ids: HashMap::new(),
        statements: Vec::new(),
        assumptions: Vec::new(),
        context: Set::universe(&Space::unit()?)?,
        references: 0,
        loops: 0,
    };
    let everywhere = Set::universe(&Space::set(0)?)?;
    let body = extractor.block(statements, &everywhere)?;
    let kills = extractor.final_kills(&everywhere)?;
    let schedule = match control::sequence([body, kills])? {
        Some(schedule) => schedule,
        None => Schedule::from_domain(&UnionSet::empty()?)?,
    };
    extractor.bound_extents()?;

    let Extractor { mut scopes, variables, statements, assumptions, context, .. } = extractor;
    let name = site.outline.function_name(&site.outline.items[site.function]).unwrap_or_default().to_owned();
    let function = Function { name, parameters: scopes.parameters() };
    let definitions = site.macros().into_iter().chain(scopes.definitions).collect();
    Ok(Region {
        place: site.place.clone(),
        function,
        variables,
        statements,
        schedule,
        context,
        assumptions,
        definitions,
    })
}

impl Extractor<'_> {
    /// Records that the model is right only for parameters at which `instances` is empty.
    fn assume_empty(&mut self, instances: &Set, span: Span, otherwise: &str) -> Result<()> {
        let fails = instances.params()?;
        if !fails.intersect(&self.context)?.is_empty()? {
            let holds = fails.complement()?.coalesce()?;
            self.assumptions.push(Assumption { holds, span, otherwise: otherwise.to_owned() });
        }
        Ok(())
    }
}
