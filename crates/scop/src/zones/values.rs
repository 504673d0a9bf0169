//! Names the values that statements write and read.

use scopc_frontend::{Access, Expr, ExprKind, UnaryOp, VarId};
use scopc_isl::{Dim, Id, Map, Result, Set, Space, UnionMap, UnionSet};

use crate::program::Program;

/// The most copies that a value is followed back through.
const LONGEST_CHAIN: usize = 8;

/// What gives a value its name. Statements are given by their positions.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A statement that assigns the constant.
    Constant(usize),
    Integer,
    Computed(usize),
    /// A statement, and the position of the read among its accesses.
    Loaded(usize, usize),
    Unknown,
}

/// `{ Stmt[] -> Value[] }`, in parts with one origin each.
pub type Named = Vec<(Origin, Map)>;

pub struct Values<'a> {
    program: &'a Program,
    /// The text of each distinct constant that is assigned.
    pub constants: Vec<String>,
}

/// The text of `expr`, if it is made of literals.
fn constant(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Integer { spelling, .. } | ExprKind::Float(spelling) => Some(spelling.clone()),
        ExprKind::Unary(UnaryOp::Minus, operand) => Some(format!("-({})", constant(operand)?)),
        ExprKind::Cast(operand) | ExprKind::Convert(operand) => {
            Some(format!("({}){}", expr.ty, constant(operand)?))
        }
        _ => None,
    }
}

impl<'a> Values<'a> {
    pub fn new(program: &'a Program) -> Values<'a> {
        let mut constants = Vec::new();
        for text in program.statements.iter().filter_map(|placed| constant(placed.definition()?.1)) {
            if !constants.contains(&text) {
                constants.push(text);
            }
        }
        Values { program, constants }
    }

    /// What statement `at` writes through `write`.
    pub fn written(&self, at: usize, write: &Access) -> Result<Named> {
        self.written_for(at, write, &[])
    }

    /// What statement `at` reads through `read`.
    pub fn loaded(&self, at: usize, read: &Access) -> Result<Named> {
        self.loaded_for(at, read, &[])
    }

    /// `chain` holds the copies through which the value is asked for.
    fn written_for(&self, at: usize, write: &Access, chain: &[usize]) -> Result<Named> {
        let program = self.program;
        let statement = &self.program.statements[at];
        let instances = statement.touched(write)?.domain()?;
        let all =
            |name: &str| Map::from_domain_and_range(&instances, &Set::universe(&Space::named_set(name, 0)?)?);
        let ty = program.variable(write.variable).element.scalar();
        let value = statement.definition().map(|one| one.1).filter(|value| value.ty.scalar() == ty);
        let number =
            value.and_then(constant).and_then(|text| self.constants.iter().position(|name| *name == text));
        Ok(vec![match (value.map(|value| &value.kind), number) {
            _ if !write.certain => (Origin::Unknown, all("unknown")?),
            (_, Some(number)) => (Origin::Constant(at), all(&format!("constant_{number}"))?),
            (Some(ExprKind::Affine(_, counter)), _) => {
                let value = Map::from_pw_aff(counter)?.intersect_domain(&instances)?;
                (Origin::Integer, value.set_tuple_id(Dim::Out, &Id::new("integer")?)?)
            }
            (Some(ExprKind::Access(read)), _) if program.left_out(read.variable).is_none() => {
                return self.loaded_for(at, read, &[chain, &[at]].concat());
            }
            // The writes of one statement can have different values.
            _ if statement.writes().len() > 1 => (
                Origin::Computed(at),
                own(&instances, &format!("value_of_{}", program.variable(write.variable).tuple))?,
            ),
            _ => (Origin::Computed(at), own(&instances, "value")?),
        }])
    }

    fn loaded_for(&self, at: usize, read: &Access, chain: &[usize]) -> Result<Named> {
        let program = self.program;
        let statement = &self.program.statements[at];
        let touched = statement.touched(read)?;
        let mut named = Vec::new();
        let latest = self.last_writers(at, read, &touched)?;
        let mut rest = touched.domain()?;
        for (source, write) in program.writes(read.variable) {
            let space = program.statements[source].domain.space()?.to(&statement.domain.space()?)?;
            let from = latest.extract_map(&space.align_params(&latest.space()?)?)?.reverse()?;
            if write.certain && !chain.contains(&source) && chain.len() < LONGEST_CHAIN && !from.is_empty()? {
                rest = rest.subtract(&from.domain()?)?;
                for (origin, value) in self.written_for(source, write, chain)? {
                    named.push((origin, from.apply_range(&value)?));
                }
            }
        }
        let position = statement.body.accesses().iter().position(|(one, _)| one.id == read.id).unwrap_or(0);
        named.push((Origin::Loaded(at, position), own(&rest, &format!("load_{position}"))?));

        let mut merged: Named = Vec::new();
        for (origin, value) in named {
            let space = value.space()?;
            match merged
                .iter_mut()
                .find(|(_, other)| other.space().and_then(|one| one.has_equal_tuples(&space)) == Ok(true))
            {
                Some((_, other)) => *other = other.union(&value)?.coalesce()?,
                None if value.is_empty()? => {}
                None => merged.push((origin, value.coalesce()?)),
            }
        }
        Ok(merged)
    }

    /// `{ Writer[] -> Reader[] }`: the last write before `read` of statement `at`, which has `touched` these elements.
    fn last_writers(&self, at: usize, read: &Access, touched: &Map) -> Result<UnionMap> {
        let program = self.program;
        let variable = read.variable;
        let statement = &program.statements[at];
        let is_only_read =
            statement.accesses(variable).iter().all(|access| access.id == read.id || !access.kind.reads());
        let is_exact = program.writes(variable).iter().all(|one| one.1.certain);
        // The variable's flow is mostly known by now.
        if is_only_read && is_exact && statement.usage(variable).reads_earlier {
            let own = UnionSet::from_set(&touched.domain()?)?;
            return program.flow(variable)?.may_dependence()?.intersect_range(&own);
        }
        let search = program.search(variable, &UnionMap::from_map(touched)?)?;
        search.set_must_source(&program.relations(variable)?[1])?.compute_flow()?.may_dependence()
    }

    /// `{ [Element[] -> Start[]] -> Value[] }`: what the certain writes of `variable` leave there.
    pub fn stored(&self, variable: VarId) -> Result<Vec<Map>> {
        let mut names = Vec::new();
        for (at, write) in self.program.writes(variable).into_iter().filter(|(_, write)| write.certain) {
            let writer = self.program.event(at, write)?.reverse()?;
            for (_, value) in self.written(at, write)? {
                names.push(writer.apply_range(&value)?);
            }
        }
        Ok(names)
    }

    /// `{ Stmt[] -> Element[] }`: the elements of `variable` that hold `value` when statement `at` starts.
    pub fn locations(&self, at: usize, (origin, value): &(Origin, Map), variable: VarId) -> Result<Map> {
        let program = self.program;
        let mut names = self.stored(variable)?;
        if let Origin::Loaded(loader, position) = *origin {
            let read = program.statements[loader].body.accesses()[position].0;
            if read.variable == variable && read.certain {
                let name = own(&program.statements[loader].domain, &format!("load_{position}"))?;
                names.push(program.interval_of(loader, read)?.reverse()?.apply_range(&name)?);
            }
        }
        let space = value.space()?;
        let elements = program.variable(variable).extent.space()?;
        let mut found = Map::empty(&space.domain()?.to(&elements)?)?;
        for name in names {
            if name.space()?.range()?.has_equal_tuples(&space.range()?)? {
                // { Stmt[] -> [Element[] -> Start[]] }
                let wanted = value.apply_range(&name.reverse()?)?;
                let places = wanted.range_factor_domain()?.range_product(&program.time(at)?)?;
                let actual = places.apply_range(&program.intervals(variable, &places.range()?)?)?;
                found = found.union(&wanted.intersect(&actual)?.range_factor_domain()?)?;
            }
        }
        found.coalesce()
    }
}

/// `{ Stmt[] -> [Stmt[] -> name[]] }`
fn own(instances: &Set, name: &str) -> Result<Map> {
    let tag = Set::universe(&Space::named_set(name, 0)?)?;
    Map::from_domain_and_range(instances, &tag)?.domain_map()?.reverse()
}
