//! Gives the arguments of a call the relations that the callee's body implies.

use scopc_isl::{Dim, Map, MultiAff, MultiPwAff, PwAff, Result, Set, Space, UnionMap};

use super::evaluate::member_space;
use super::{Builder, Env};
use crate::pet::access::Dependent;
use crate::pet::relations::{deepened, projection};
use crate::pet::term::{Mode, Summary};
use crate::pet::{Access, Expr, ExprKind, Op, Relation};

const RELATIONS: [Relation; 3] = [Relation::MayRead, Relation::MayWrite, Relation::MustWrite];

/// The space of the variable that `space` is a member of, or `space` itself.
fn root(space: &Space) -> Result<Space> {
    if space.is_wrapping()? { root(&space.unwrap()?.domain()?) } else { Ok(space.clone()) }
}

/// `space` with `new` in the place of its root.
fn grafted(space: &Space, new: &Space) -> Result<Space> {
    if !space.is_wrapping()? {
        return Ok(new.clone());
    }
    let owner = space.unwrap()?.domain()?;
    let member = space.unwrap()?.range()?;
    member_space(
        &grafted(&owner, new)?,
        &member.tuple_name(Dim::Set)?.unwrap_or_default(),
        member.dim(Dim::Set)?,
    )
}

/// `{ Stmt[] -> the caller's elements }`, from `touched`, which is `{ Stmt[] -> the callee's elements }`.
/// The callee's first subscript counts from the element if `is_address`, and selects from the slice if not.
fn translated(touched: &Map, base: &MultiPwAff, is_address: bool) -> Result<Map> {
    let ours = base.space()?.range()?;
    let theirs = touched.space()?.range()?;
    let count = ours.dim(Dim::Set)?;
    let rank = root(&theirs)?.dim(Dim::Set)?;
    let both = Space::set(count + theirs.dim(Dim::Set)?)?;
    let mut subscripts =
        (0..both.dim(Dim::Set)?).map(|at| PwAff::variable(&both, at)).collect::<Result<Vec<_>>>()?;
    if is_address {
        let offset = subscripts.remove(count);
        let last = if ours.is_wrapping()? { ours.unwrap()?.range()? } else { ours.clone() };
        if last.dim(Dim::Set)? > 0 {
            subscripts[count - 1] = subscripts[count - 1].add(&offset)?;
        }
    }
    let elements = grafted(&theirs, &deepened(&ours, rank - usize::from(is_address))?)?;
    let combined = Map::from_multi_pw_aff(&MultiPwAff::from_parts(&both, &elements, &subscripts)?)?;
    Map::from_multi_pw_aff(base)?.flat_range_product(touched)?.apply_range(&combined)
}

/// The access behind a pointer argument, and whether `&` takes its address.
fn pointed(argument: &mut Expr) -> Option<(&mut Access, bool)> {
    let (kind, is_address) = match &mut argument.kind {
        ExprKind::Op(Op::AddressOf, operand) => (&mut operand[0].kind, true),
        kind => (kind, false),
    };
    if let ExprKind::Access(access) = kind { Some((access, is_address)) } else { None }
}

impl Builder<'_> {
    /// For each of [`RELATIONS`], `{ [values of the integer parameters] -> Array[] }`.
    fn effects(&self, summary: &Summary, integers: &[usize]) -> Result<Vec<UnionMap>> {
        let mut callee = Builder::new(self.program, self.options, &summary.body);
        let mut env = integers.iter().try_fold(Env::new()?, |env, _| env.deeper("p"))?;
        for (dim, at) in integers.iter().enumerate() {
            env.values.insert(summary.parameters[*at], PwAff::variable(&env.space()?, dim)?);
        }
        // Their values are not those of the caller's variables, not even in lengths.
        callee.written.extend(&summary.parameters);
        let part = callee.node(&summary.body, &env)?;
        let scop = callee.assembled(part)?;
        let mut calls = UnionMap::empty()?;
        for statement in &scop.statements {
            calls = calls.add_map(&projection(&statement.space()?, &env.space()?)?)?;
        }
        RELATIONS.iter().map(|relation| scop.relation(*relation)?.apply_domain(&calls)).collect()
    }

    pub(super) fn summarise(&mut self, summary: &Summary, arguments: &mut [Expr], env: &Env) -> Result<()> {
        if arguments.len() != summary.parameters.len() {
            return Ok(());
        }
        for argument in arguments.iter_mut().filter(|argument| matches!(argument.kind, ExprKind::Op(..))) {
            if let Some(value) = self.affine(env, None)?.value(argument)? {
                argument.kind = ExprKind::Access(Access::of_value(&value)?.into());
            }
        }
        let is_integer = |at: &usize| self.target(summary.parameters[*at], Mode::Read).width().is_some();
        let integers: Vec<_> = (0..arguments.len()).filter(is_integer).collect();
        let effects = self.effects(summary, &integers)?;
        let values: Vec<_> = integers.iter().map(|at| arguments[*at].clone()).collect();
        for (argument, parameter) in arguments.iter_mut().zip(&summary.parameters) {
            let parameter = &self.program.variables[parameter.0];
            let Some((access, is_address)) = pointed(argument).filter(|_| parameter.ty.is_pointer()) else {
                continue;
            };
            let rank = parameter.ty.layers().0.len();
            // Through a pointer of another type, the callee's subscripts say nothing about ours.
            if access.array()?.is_none()
                || access.depth - access.index.size()? + usize::from(is_address) != rank
            {
                continue;
            }
            let mut own = Vec::new();
            for (at, effect) in effects.iter().enumerate() {
                for touched in effect.maps()? {
                    if root(&touched.space()?.range()?)?.tuple_name(Dim::Set)?.as_ref()
                        == Some(&parameter.name)
                    {
                        own.push((at, touched));
                    }
                }
            }
            let call = self.integer_arguments(access, &values, env)?;
            let mut relations = [UnionMap::empty()?, UnionMap::empty()?, UnionMap::empty()?];
            for (at, touched) in own {
                relations[at] = relations[at].add_map(&translated(
                    &call.apply_range(&touched)?,
                    &access.index,
                    is_address,
                )?)?;
            }
            (access.read, access.write) = (!relations[0].is_empty()?, !relations[1].is_empty()?);
            let [read, may, must] = relations.map(Some);
            access.stated = [read, may, must, None];
        }
        Ok(())
    }

    /// `{ the domain of access -> [values] }`. A value that is not affine becomes an argument of the access.
    fn integer_arguments(&self, access: &mut Access, values: &[Expr], env: &Env) -> Result<Map> {
        let mut known = Vec::new();
        for value in values {
            known.push(match self.affine(env, None)?.value(value)? {
                Some(value) => Ok(value),
                None => {
                    let mut value = value.clone();
                    self.fold(&mut value, env)?;
                    let anywhere = Set::universe(&Space::set(env.counters.len() + 1)?)?;
                    access.restrict(&Dependent { arguments: vec![value.clone()], value: anywhere })?;
                    Err(crate::pet::access::merge(&mut access.arguments.clone(), &value)?
                        .min(access.arguments.len() - 1))
                }
            });
        }
        let domain = access.index.space()?.domain()?;
        let parts = known.into_iter().map(|value| match value {
            Ok(value) => value.pullback(&MultiAff::prefix(&domain, &env.space()?)?),
            Err(position) => PwAff::variable(&domain, env.counters.len() + position),
        });
        Map::from_multi_pw_aff(&MultiPwAff::from_parts(
            &domain,
            &Space::set(values.len())?,
            &parts.collect::<Result<Vec<_>>>()?,
        )?)
    }
}
