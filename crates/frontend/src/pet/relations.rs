//! The access relations of an access, a statement and a scop.

use scopc_isl::{Dim, Id, Map, MultiAff, Result, Space, UnionMap, UnionSet};

use super::{Access, Relation, Scop, Statement, Tree};

/// `space` with `more` subscripts after its last.
pub(super) fn deepened(space: &Space, more: usize) -> Result<Space> {
    let name = space.tuple_name(Dim::Set)?;
    let plain = match space.is_wrapping()? {
        true => space.unwrap()?.domain()?.to(&deepened(&space.unwrap()?.range()?, more)?)?.wrap()?,
        false => Space::set(space.dim(Dim::Set)? + more)?,
    };
    name.map_or(Ok(plain.clone()), |name| plain.set_tuple_id(Dim::Set, &Id::new(&name)?))
}

/// `{ from -> to }`, where the dimensions of `to` are the first of `from`.
pub(super) fn projection(from: &Space, to: &Space) -> Result<Map> {
    Map::from_multi_aff(&MultiAff::prefix(from, to)?)
}

impl Access {
    /// `{ [Stmt[] -> [values of the arguments]] -> Array[] }`, or `{ Stmt[] -> Array[] }` if there
    /// are no arguments. A slice touches all of its elements.
    ///
    /// Like the index, it is simplified on the assumption that the instance runs.
    pub fn dependent_relation(&self, relation: Relation) -> Result<UnionMap> {
        if !self.has(relation) {
            return UnionMap::empty();
        }
        if let Some(stated) = &self.stated[relation as usize] {
            return Ok(stated.clone());
        }
        let mut elements = Map::from_multi_pw_aff(&self.index)?;
        let range = self.index.space()?.range()?;
        if let Some(more @ 1..) = self.depth.checked_sub(self.index.size()?) {
            elements = elements.apply_range(&projection(&deepened(&range, more)?, &range)?.reverse()?)?;
        }
        UnionMap::from_map(&elements)
    }

    /// `{ Stmt[] -> Array[] }`, for any values of the arguments. So an access with arguments is never
    /// a must-write. An affine expression touches nothing.
    pub fn relation(&self, relation: Relation) -> Result<UnionMap> {
        if self.array()?.is_none() || relation == Relation::MustWrite && !self.arguments.is_empty() {
            return UnionMap::empty();
        }
        let dependent = self.dependent_relation(relation)?;
        if self.arguments.is_empty() {
            return Ok(dependent);
        }
        dependent.apply_domain(&UnionMap::from_map(&projection(
            &self.index.space()?.domain()?,
            &self.instances()?,
        )?)?)
    }

    /// `{ [Stmt[] -> reference[]] -> Array[] }`
    pub fn tagged_relation(&self, relation: Relation) -> Result<UnionMap> {
        self.tag(&self.relation(relation)?)
    }

    fn tag(&self, relation: &UnionMap) -> Result<UnionMap> {
        let tag = self.reference.as_ref().map_or(Space::set(0), |name| Space::named_set(name, 0))?;
        let instances = self.instances()?;
        relation.preimage_domain(&MultiAff::prefix(&instances.to(&tag)?.wrap()?, &instances)?)
    }
}

impl Statement {
    fn collect(&self, relation: Relation, tagged: bool) -> Result<UnionMap> {
        let mut all = UnionMap::empty()?;
        let is_certain = self.arguments.is_empty() && matches!(self.body, Tree::Expression(_));
        if is_certain || matches!(relation, Relation::MayRead | Relation::MayWrite) {
            let instances = UnionSet::from_set(&self.instances()?)?;
            for access in self.accesses() {
                let touched = access.relation(relation)?.intersect_domain(&instances)?;
                all = all.union(&if tagged { access.tag(&touched)? } else { touched })?;
            }
        }
        Ok(all)
    }

    /// `{ Stmt[] -> Array[] }` on the instances that may run. A statement with arguments or with
    /// control inside has no must-writes and no kills.
    pub fn relation(&self, relation: Relation) -> Result<UnionMap> {
        self.collect(relation, false)
    }
}

impl Scop {
    fn collect(&self, relation: Relation, tagged: bool) -> Result<UnionMap> {
        // { Array[] -> Leaf[] }: each element itself, or all of its innermost members.
        let mut leaves = UnionMap::empty()?;
        for array in self.arrays.iter().filter(|array| !array.outer) {
            let leaf = array.extent.space()?;
            let mut owner = leaf.clone();
            loop {
                leaves = leaves
                    .add_map(&projection(&leaf, &owner)?.intersect_domain(&array.extent)?.reverse()?)?;
                if !owner.is_wrapping()? {
                    break;
                }
                owner = owner.unwrap()?.domain()?;
            }
        }
        let mut all = UnionMap::empty()?;
        for statement in &self.statements {
            all = all.union(&statement.collect(relation, tagged)?)?;
        }
        all.apply_range(&leaves)?.coalesce()
    }

    /// `{ Stmt[] -> Array[] }` for all statements, within the extents. An access to a struct whose
    /// members are listed becomes one to its innermost members.
    pub fn relation(&self, relation: Relation) -> Result<UnionMap> {
        self.collect(relation, false)
    }

    /// As [`Scop::relation`], but `{ [Stmt[] -> reference[]] -> Array[] }`.
    pub fn tagged_relation(&self, relation: Relation) -> Result<UnionMap> {
        self.collect(relation, true)
    }
}
