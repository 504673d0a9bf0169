//! Builds a region's model from its syntax tree.

mod affine;
mod bases;
mod body;
mod control;
mod declare;
mod effects;
mod expression;
mod flat;
mod levels;
mod loops;
mod normal;
mod obstacle;
mod reach;
mod strides;
mod summary;
mod terms;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};

use bumpalo::Bump;
pub use levels::region;
use levels::{Approach, Level, Outlook};
use scopc_isl::{Schedule, Set, Space, UnionSet};

use crate::c::Scopes;
use crate::c::normal::{Form, normalise, openmp, witnessed, written};
use crate::c::syntax::{ObjectId, Stmt, StmtKind};
use crate::limits::MAX_STATEMENTS;
use crate::text::Site;
use crate::{Assumption, Diagnostic, Function, Layout, Region, SourceLoop, Span, Statement, VarId, Variable};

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
    base_pointers: BTreeMap<String, Set>,
    tuples: HashSet<String>,
    references: usize,
    loops: Vec<SourceLoop>,
    /// The arrays whose elements the region writes.
    written: HashSet<ObjectId>,
    reaches: BTreeMap<crate::RefId, crate::Reach>,
    summaries: HashMap<&'a str, summary::Summary<'a>>,
    /// The arrays that a function with a summary gets.
    handed: HashSet<ObjectId>,
    is_coarse: bool,
    largest_body: usize,
}

/// There is no model if the next level would give as good a one.
fn extract<'a>(
    site: &'a Site<'a>,
    arena: &'a Bump,
    approach: Approach,
    outlook: &mut Outlook,
) -> Result<Option<Region>> {
    let Approach { level, is_coarse, insists, is_for_device } = approach;
    let mut scopes = Scopes::new(site, arena);
    let needed = &mut outlook.needed;
    scopes.drops_promises = true;
    let kind = StmtKind::Block(scopes.statements()?);
    let (region, mut form) =
        scopes.literal(arena.alloc(Stmt { kind, span: site.place.body, label: None, tokens: (0, 0) }));
    (form.is_full, form.is_for_device) = (level == Level::Normal, is_for_device);
    scopes.check(region)?;
    let mut region = openmp::run(&mut scopes, region, &mut form)?;
    if let Some(rewrites) = level.rewrites() {
        region = normalise(&mut scopes, region, rewrites, &mut form)?;
    }
    scopes.check(region)?;
    scopes.check_top_level()?;
    if form.is_full {
        *needed = Level::Normal;
        if !form.has_gained && !insists {
            return Ok(None);
        }
    } else if !form.tables.is_empty() {
        *needed = Level::Reshaped;
    } else if form.is_changed || !form.fixed.is_empty() {
        *needed = level.min(Level::Simplified);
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
        groups: all
            .iter()
            .filter(|statement| matches!(statement.kind, StmtKind::Expr(_)) && witnessed(statement).is_none())
            .count()
            > MOST_UNGROUPED,
        flat: (level >= Level::Reshaped).then(Vec::new),
        instances: None,
        base_pointers: BTreeMap::new(),
        tuples: HashSet::new(),
        references: 0,
        loops: Vec::new(),
        written: written(region),
        reaches: BTreeMap::new(),
        summaries: HashMap::new(),
        handed: HashSet::new(),
        is_coarse,
        largest_body: 0,
    };
    extractor.read_summaries(region);
    extractor.survey(region);
    extractor.check_lengths()?;
    if let Some(team) = extractor.form.team.filter(|_| extractor.effects.has_opaque_statements) {
        let Diagnostic { span, message, .. } = extractor.why_opaque(region);
        return Err(openmp::kept(if span == Span::default() { team } else { span }, &message).into());
    }
    extractor.check_reliance(region)?;
    extractor.assume_tests()?;
    let StmtKind::Block(statements) = region.kind else { unreachable!("passes keep the outermost block") };
    let everywhere = Set::universe(&Space::set(0)?)?;
    let body = extractor.block(statements, &everywhere)?;
    outlook.largest_body = extractor.largest_body;
    let kills = extractor.final_kills(&everywhere)?;
    let schedule = match control::sequence([body, kills])? {
        Some(schedule) => schedule,
        None => Schedule::from_domain(&UnionSet::empty()?)?,
    };
    extractor.bound_extents()?;
    let base_pointers = extractor.ordered_base_pointers()?;
    let reshaped = extractor.reshape_flat_arrays();
    if level == Level::Reshaped
        && (reshaped.is_err()
            || extractor.variables.iter().any(|variable| variable.layout != Layout::Declared))
    {
        *needed = Level::Reshaped;
    }
    reshaped?;

    let normal = extractor.normal(region)?;
    let Extractor { mut scopes, variables, statements, loops, reaches, assumptions, context, .. } = extractor;
    let name = site.function_name().to_owned();
    let says = |words| site.outline.in_header(&name, words).is_some();
    let is_inline_definition = says(&["inline", "__inline", "__inline__"]) && !says(&["static"]);
    let function = Function {
        name,
        parameters: scopes.parameters(),
        result: scopes.result_type(),
        is_inline_definition,
    };
    let parameters = function.parameters.iter().flatten().enumerate().filter(|_| is_for_device);
    let called_with =
        parameters.filter_map(|(at, (name, _))| Some((name.clone(), site.called_with(at)?))).collect();
    let definitions = site.macros().into_iter().chain(scopes.definitions).collect();
    let unit = site.outline.unit;
    let directives = unit.directives(site.tokens.start)?;
    Ok(Some(Region {
        place: site.place.clone(),
        function,
        variables,
        statements,
        loops,
        tokens: unit.tokens[site.tokens.clone()]
            .iter()
            .flat_map(|token| [token.text, b" "].concat())
            .collect(),
        tile_sizes: directives.tile_sizes,
        steps: directives.steps,
        transformations: site.transformations()?,
        schedule,
        context,
        assumptions,
        definitions,
        base_pointers,
        expected: site.expected()?,
        is_for_device,
        called_with,
        hls_pragmas: unit.hls_pragmas(site.tokens.start..site.tokens.end + 1),
        normal,
        reaches,
        is_in_team: false,
        is_coarse,
        coarse: None,
        has_large_body: false,
        inner: Vec::new(),
        plainer: None,
    }))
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
        self.assumptions.push(Assumption { holds, span, otherwise: otherwise.to_owned(), remedy: None });
        Ok(true)
    }
}
