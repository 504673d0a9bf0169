//! Builds a region's model from its syntax tree.

mod affine;
mod body;
mod control;
mod declare;
mod effects;
mod expression;
mod flat;
mod holders;
mod loops;
mod readings;
mod terms;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};

use bumpalo::Bump;
use scopc_isl::{Schedule, Set, Space, UnionSet};

use crate::c::Scopes;
use crate::c::normal::{Form, normalise};
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::limits::MAX_STATEMENTS;
use crate::text::Site;
use crate::{Assumption, Diagnostic, Function, Layout, Region, SourceLoop, Span, Statement, VarId, Variable};
use readings::Reading;
pub use readings::region;

/// In a region with more expression statements than this, neighbouring ones become one.
const MOST_UNGROUPED: usize = 64;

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
    form: Form<'a>,
    /// Whether neighbouring statements become one.
    groups: bool,
    /// The subscripts of arrays that have only one, if they are to be taken apart.
    flat: Option<Vec<terms::Sum>>,
    /// The instances for which an expression is being recognised, if they are known yet.
    instances: Option<Set>,
    /// For each pointer to a struct, the parameters at which the region is certain to go through it.
    holders: BTreeMap<String, Set>,
    tuples: HashSet<String>,
    references: usize,
    loops: Vec<SourceLoop>,
}

/// `needed` is set to the plainest reading that would have come as far.
fn extract<'a>(
    site: &'a Site<'a>,
    arena: &'a Bump,
    reading: Reading,
    needed: &mut Reading,
) -> Result<Region> {
    let mut scopes = Scopes::new(site, arena);
    scopes.drops_promises = true;
    let kind = StmtKind::Block(scopes.statements()?);
    let region = &*arena.alloc(Stmt { kind, span: site.place.body, label: None, tokens: (0, 0) });
    let (region, form) = match reading {
        Reading::Literal => (region, Form::default()),
        _ => normalise(&mut scopes, region, reading == Reading::Reshaped)?,
    };
    scopes.check(region)?;
    scopes.check_top_level()?;
    if !form.tables.is_empty() {
        *needed = Reading::Reshaped;
    } else if form.is_changed {
        *needed = Reading::Simplified;
    }
    let all = region.walk();
    if let Some(excess) = all.get(MAX_STATEMENTS + 1) {
        let message = format!("a region can hold {MAX_STATEMENTS} statements");
        return Err(Diagnostic::new(excess.span, message).with_hint("split it into several").into());
    }
    let mut extractor = Extractor {
        scopes,
        counters: Vec::new(),
        effects: Default::default(),
        variables: Vec::new(),
        ids: HashMap::new(),
        statements: Vec::new(),
        assumptions: Vec::new(),
        context: Set::universe(&Space::unit()?)?,
        form,
        groups: all.iter().filter(|one| matches!(one.kind, StmtKind::Expr(_))).count() > MOST_UNGROUPED,
        flat: (reading == Reading::Reshaped).then(Vec::new),
        instances: None,
        holders: BTreeMap::new(),
        tuples: HashSet::new(),
        references: 0,
        loops: Vec::new(),
    };
    extractor.survey(region);
    extractor.check_lengths()?;
    extractor.check_reliance()?;
    let StmtKind::Block(statements) = region.kind else { unreachable!("passes keep the outermost block") };
    let everywhere = Set::universe(&Space::set(0)?)?;
    let body = extractor.block(statements, &everywhere)?;
    let kills = extractor.final_kills(&everywhere)?;
    let schedule = match control::sequence([body, kills])? {
        Some(schedule) => schedule,
        None => Schedule::from_domain(&UnionSet::empty()?)?,
    };
    extractor.bound_extents()?;
    let holders = extractor.ordered_holders()?;
    let reshaped = extractor.reshape_flat_arrays();
    if reshaped.is_err() || extractor.variables.iter().any(|variable| variable.layout != Layout::Declared) {
        *needed = Reading::Reshaped;
    }
    reshaped?;

    let Extractor { mut scopes, variables, statements, loops, assumptions, context, .. } = extractor;
    let name = site.function_name().to_owned();
    let function = Function { name, parameters: scopes.parameters() };
    let definitions = site.macros().into_iter().chain(scopes.definitions).collect();
    let unit = site.outline.unit;
    Ok(Region {
        place: site.place.clone(),
        function,
        variables,
        statements,
        loops,
        tokens: unit.tokens[site.tokens.clone()]
            .iter()
            .flat_map(|token| [token.text, b" "].concat())
            .collect(),
        tile_sizes: unit.directives(site.tokens.start)?.tile_sizes,
        schedule,
        context,
        assumptions,
        definitions,
        holders,
        plainer: None,
    })
}

impl Extractor<'_> {
    /// Checks what the simplified tree relies on.
    fn check_reliance(&mut self) -> Result<()> {
        let (Form { fixed, unchanged_tables, tables, .. }, span) =
            (&self.form, self.scopes.site.place.pragma);
        if !fixed.iter().chain(tables).all(|object| self.is_fixed(*object))
            || !unchanged_tables.iter().all(|table| tables.contains(table))
            || !tables.is_empty() && self.effects.has_barriers
        {
            return Err(Diagnostic::new(span, "a size or a pointer may change in the region").into());
        }
        // The guard tests that no pointer writes to a parameter, or to a pointer in use.
        for object in fixed.clone() {
            match self.scopes.object(object).ty.is_pointer() {
                true => drop(self.variable(object, span)?),
                false => drop(self.parameter(object, &Space::set(0)?, span)?),
            }
        }
        Ok(())
    }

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
        self.assumptions.push(Assumption { holds, span, otherwise: otherwise.to_owned(), remedy: None });
        Ok(true)
    }
}
