//! Accesses, and their arguments.

use std::collections::HashMap;

use scopc_isl::{Dim, Map, MultiAff, MultiPwAff, PwAff, Result, Set, Space, UnionMap, UnionSet, Val};

use super::{Expr, ExprKind};

/// For the arrays with these names, `{ [value] }`: what their elements may hold.
pub type ValueBounds = HashMap<String, Set>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Relation {
    MayRead,
    MayWrite,
    MustWrite,
    Killed,
}

impl Relation {
    pub const ALL: &[Relation] =
        &[Relation::MayRead, Relation::MayWrite, Relation::MustWrite, Relation::Killed];

    /// The key in pet's YAML.
    pub fn name(self) -> &'static str {
        ["may_read", "may_write", "must_write", "killed"][self as usize]
    }
}

/// A reference to elements of an array, or the value of an affine expression.
///
/// With arguments, the domain of the index and the relations is `{ [Stmt[] -> [their values]] }`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// `{ Stmt[] -> Array[] }`, or `{ Stmt[] -> [value] }` for an affine expression.
    pub index: MultiPwAff,
    /// The number of subscripts of an element. A slice has fewer in its index.
    pub depth: usize,
    /// Such as `__pet_ref_0`.
    pub reference: Option<String>,
    pub read: bool,
    pub write: bool,
    pub kill: bool,
    /// The data that the index or the relations depend on.
    pub arguments: Vec<Expr>,
    /// By [`Relation`]. One that is absent follows from the index.
    pub(super) stated: [Option<UnionMap>; 4],
}

/// A set or function on `{ [counters, values of the arguments] }`.
#[derive(Clone)]
pub(super) struct Dependent<T> {
    pub arguments: Vec<Expr>,
    pub value: T,
}

impl Dependent<Set> {
    /// The number of counters.
    pub fn depth(&self) -> Result<usize> {
        Ok(self.value.dim(Dim::Set)? - self.arguments.len())
    }

    /// Where it holds for some values of the arguments.
    pub fn possible(&self) -> Result<Set> {
        match self.arguments.len() {
            0 => Ok(self.value.clone()),
            count => self.value.project_out(Dim::Set, self.depth()?, count),
        }
    }
}

impl From<Set> for Dependent<Set> {
    fn from(value: Set) -> Self {
        Dependent { arguments: Vec::new(), value }
    }
}

/// `{ [instances -> [count values]] }`, or `instances` if there are none.
pub(super) fn with_values(instances: &Space, count: usize) -> Result<Space> {
    if count == 0 { Ok(instances.clone()) } else { instances.to(&Space::set(count)?)?.wrap() }
}

/// The position of `new` among `arguments`, where it is appended unless it is there.
pub(super) fn merge(arguments: &mut Vec<Expr>, new: &Expr) -> Result<usize> {
    for (at, known) in arguments.iter().enumerate() {
        if has_same_value(known, new)? {
            return Ok(at);
        }
    }
    arguments.push(new.clone());
    Ok(arguments.len() - 1)
}

fn has_same_value(known: &Expr, new: &Expr) -> Result<bool> {
    match (known.as_access(), new.as_access()) {
        (Some(known), Some(new)) => new.is_sub_access(known),
        // A call may give another value each time.
        _ => Ok(new.calls().is_empty() && known.is_equal(new)?),
    }
}

/// `{ [instances -> [values of arguments]] }`, within the `bounds` of the arrays that they read.
pub(super) fn bounded(instances: &Set, arguments: &[Expr], bounds: &ValueBounds) -> Result<Set> {
    if arguments.is_empty() {
        return Ok(instances.clone());
    }
    let mut values = Set::universe(&Space::set(0)?)?;
    for argument in arguments {
        let name = argument.as_access().map(Access::array).transpose()?.flatten();
        values = values.flat_product(&match name.and_then(|name| bounds.get(&name)) {
            Some(known) => known.clone(),
            None => Set::universe(&Space::set(1)?)?,
        })?;
    }
    Map::from_domain_and_range(instances, &values)?.wrap()
}

impl Access {
    /// A read of the element, or the value, that `index` gives.
    pub fn reading(index: MultiPwAff) -> Result<Access> {
        Ok(Access {
            depth: index.size()?,
            index,
            reference: None,
            read: true,
            write: false,
            kill: false,
            arguments: Vec::new(),
            stated: Default::default(),
        })
    }

    pub(super) fn of_value(value: &PwAff) -> Result<Access> {
        Access::reading(MultiPwAff::from_parts(
            &value.domain_space()?,
            &Space::set(1)?,
            std::slice::from_ref(value),
        )?)
    }

    /// The name of the array, or `None` for an affine expression.
    pub fn array(&self) -> Result<Option<String>> {
        self.index.space()?.tuple_name(Dim::Out)
    }

    /// The function that this is, if it is an affine expression of the counters and parameters alone.
    pub(super) fn affine(&self) -> Result<Option<PwAff>> {
        (self.arguments.is_empty() && self.array()?.is_none()).then(|| self.index.at(0)).transpose()
    }

    /// `{ Stmt[] }`
    pub(super) fn instances(&self) -> Result<Space> {
        let domain = self.index.space()?.domain()?;
        if self.arguments.is_empty() { Ok(domain) } else { domain.unwrap()?.domain() }
    }

    /// Whether both have the same index, and this one's arguments are the first of `other`'s.
    pub fn is_sub_access(&self, other: &Access) -> Result<bool> {
        let ours = self.index.space()?;
        let theirs = other.index.space()?;
        if self.arguments.len() > other.arguments.len()
            || !ours.range()?.has_equal_tuples(&theirs.range()?)?
            || !self.instances()?.has_equal_tuples(&other.instances()?)?
        {
            return Ok(false);
        }
        for (a, b) in self.arguments.iter().zip(&other.arguments) {
            if !has_same_value(b, a)? {
                return Ok(false);
            }
        }
        self.index.pullback(&MultiAff::prefix(&theirs.domain()?, &ours.domain()?)?)?.is_equal(&other.index)
    }

    pub(super) fn has(&self, relation: Relation) -> bool {
        match relation {
            Relation::MayRead => self.read,
            Relation::MayWrite | Relation::MustWrite => self.write,
            Relation::Killed => self.kill,
        }
    }

    pub(super) fn parameters(&self) -> Result<Space> {
        let own = self.index.space()?.params()?;
        self.stated.iter().flatten().try_fold(own, |all, next| next.space()?.align_params(&all))
    }

    fn change(
        &mut self,
        index: impl FnOnce(&MultiPwAff) -> Result<MultiPwAff>,
        relation: impl Fn(&UnionMap) -> Result<UnionMap>,
    ) -> Result<()> {
        self.index = index(&self.index)?;
        self.stated.iter_mut().flatten().try_for_each(|stated| relation(stated).map(|new| *stated = new))
    }

    fn change_domain(&mut self, function: &MultiAff) -> Result<()> {
        self.change(|index| index.pullback(function), |relation| relation.preimage_domain(function))
    }

    pub(super) fn pull_back(&mut self, function: &MultiAff) -> Result<()> {
        if self.arguments.is_empty() {
            return self.change_domain(function);
        }
        let values = Space::set(self.arguments.len())?;
        self.change_domain(&function.product(&MultiAff::prefix(&values, &values)?)?)
    }

    pub(super) fn align_params(&mut self, model: &Space) -> Result<()> {
        self.change(|index| index.align_params(model), |relation| relation.align_params(model))
    }

    pub(super) fn gist(&mut self, instances: &Set, bounds: &ValueBounds) -> Result<()> {
        let context = bounded(instances, &self.arguments, bounds)?;
        // As in pet, the pieces that remain are simplified only by what is convex in the context.
        let simplified = |subscript: PwAff| {
            let mut used = Set::empty(&subscript.domain_space()?)?;
            for cell in subscript.cells()? {
                if !cell.intersect(&context)?.is_empty()? {
                    used = used.union(&cell)?;
                }
            }
            subscript.intersect_domain(&used)?.gist(&context.simple_hull()?)
        };
        let index = |index: &MultiPwAff| match index.size()? {
            // isl would give an index without subscripts a domain of its own.
            0 => Ok(index.clone()),
            _ if context.n_basic_set()? < 2 => index.gist(&context),
            count => {
                let parts = (0..count).map(|at| simplified(index.at(at)?)).collect::<Result<Vec<_>>>()?;
                MultiPwAff::from_parts(&index.space()?.domain()?, &index.space()?.range()?, &parts)
            }
        };
        self.change(index, |relation| relation.gist_domain(&UnionSet::from_set(&context)?))
    }

    /// Where this access, which is 0 or 1, is `satisfied`.
    pub(super) fn outcome(&self, satisfied: bool) -> Result<Dependent<Set>> {
        if let Some(value) = self.affine()? {
            return Ok((if satisfied { value.non_zero_set() } else { value.zero_set() })?
                .reset_tuple_id()?
                .into());
        }
        let depth = self.instances()?.dim(Dim::Set)?;
        let value =
            Set::universe(&Space::set(depth + 1)?)?.fix_val(Dim::Set, depth, &Val::int(satisfied)?)?;
        Ok(Dependent { arguments: vec![self.clone().into()], value })
    }

    /// Limits the relations to `condition`, whose arguments follow those that the access has.
    pub(super) fn restrict(&mut self, condition: &Dependent<Set>) -> Result<()> {
        for &relation in Relation::ALL.iter().filter(|relation| self.has(**relation)).collect::<Vec<_>>() {
            self.stated[relation as usize] = Some(self.dependent_relation(relation)?);
        }
        let instances = self.instances()?;
        let depth = condition.depth()?;
        let mut arguments = self.arguments.clone();
        let mut holds = condition.value.clone();
        let mut positions = Vec::from_iter(0..depth);
        for argument in &condition.arguments {
            // An access cannot depend on its own value.
            if let ExprKind::Access(access) = &argument.kind
                && access.is_sub_access(self)?
            {
                holds = holds.project_out(Dim::Set, positions.len(), 1)?;
            } else {
                positions.push(depth + merge(&mut arguments, argument)?);
            }
        }
        let domain = with_values(&instances, arguments.len())?;
        self.change_domain(&MultiAff::prefix(&domain, &self.index.space()?.domain()?)?)?;
        self.arguments = arguments;
        let holds =
            UnionSet::from_set(&holds.preimage(&MultiAff::picking(&domain, &holds.space()?, positions)?)?)?;
        self.change(|index| Ok(index.clone()), |relation| relation.intersect_domain(&holds))
    }
}
