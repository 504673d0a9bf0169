//! Builds a region's model from its syntax tree.

mod affine;
mod body;
mod control;
mod declare;
mod effects;
mod expression;
mod jumps;
mod loops;
mod variables;

use std::collections::HashMap;

use bumpalo::Bump;
use scopc_isl::{Schedule, Set, Space, UnionSet};

use crate::c::Scopes;
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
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
    effects: effects::Effects,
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
    scopes.drops_promises = true;
    let statements = scopes.region()?;
    let mut extractor = Extractor {
        scopes,
        counters: Vec::new(),
        effects: Default::default(),
        variables: Vec::new(),
        ids: HashMap::new(),
        statements: Vec::new(),
        assumptions: Vec::new(),
        context: Set::universe(&Space::unit()?)?,
        references: 0,
        loops: 0,
    };
    let region =
        Stmt { kind: StmtKind::Block(statements), span: site.place.body, label: None, tokens: (0, 0) };
    extractor.survey(&region);
    extractor.check_lengths()?;
    let everywhere = Set::universe(&Space::set(0)?)?;
    let body = extractor.block(statements, &everywhere)?;
    let kills = extractor.final_kills(&everywhere)?;
    let schedule = match control::sequence([body, kills])? {
        Some(schedule) => schedule,
        None => Schedule::from_domain(&UnionSet::empty()?)?,
    };
    extractor.bound_extents()?;

    let Extractor { mut scopes, variables, statements, assumptions, context, .. } = extractor;
    let name = site.function_name().to_owned();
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
    /// Records that the model is right only for parameters at which `faulty` is empty. Returns false
    /// instead if that would leave none at which `all` of the instances are not empty too.
    fn assume_empty(&mut self, faulty: &Set, all: &Set, span: Span, otherwise: &str) -> Result<bool> {
        let fails = faulty.params()?;
        if fails.intersect(&self.context)?.is_empty()? {
            return Ok(true);
        }
        let holds = fails.complement()?.coalesce()?;
        let useful = holds.intersect(&self.context)?.intersect(&all.params()?)?;
        if self
            .assumptions
            .iter()
            .try_fold(useful, |left, earlier| left.intersect(&earlier.holds))?
            .is_empty()?
        {
            return Ok(false);
        }
        self.assumptions.push(Assumption { holds, span, otherwise: otherwise.to_owned() });
        Ok(true)
    }
}
