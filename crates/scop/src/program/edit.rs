//! Builds the statements, variables and expressions that passes add.

use scopc_frontend::{Access, AccessKind, Body, Expr, ExprKind, RefId, Scalar, Subscript, VarId};
use scopc_isl::{Dim, Id, Map, MultiAff, MultiPwAff, PwAff, Result, Set};

use super::{Placed, Program};
use crate::Statement;

pub fn assignment(target: Expr, value: Expr) -> Body {
    let ty = target.ty.clone();
    let span = target.span;
    Body::Expr(Expr { kind: ExprKind::Assign(None, target.into(), value.into()), ty, span })
}

/// `value` as a `ty`.
pub fn cast(ty: Scalar, value: &Expr) -> Expr {
    match value.unconverted().clone() {
        // A bit-field is promoted by its width, and not by its type.
        value if value.ty.scalar() == Some(ty) && !matches!(value.kind, ExprKind::Member(..)) => value,
        value => Expr { ty: ty.into(), span: value.span, kind: ExprKind::Cast(value.into()) },
    }
}

pub fn subscripts(index: &MultiPwAff) -> Result<Vec<PwAff>> {
    (0..index.size()?).map(|at| index.at(at)).collect()
}

/// The first of `stem_1`, `stem_2` and so on that is not taken.
fn fresh(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    (1..)
        .map(|number| format!("{stem}_{number}"))
        .find(|name| !is_taken(name))
        .expect("the candidates do not end")
}

impl Program {
    pub fn reference(&self) -> RefId {
        RefId(self.references.replace(self.references.get() + 1))
    }

    pub fn new_loop(&self) -> usize {
        self.loops.replace(self.loops.get() + 1)
    }

    pub fn element_type(&self, variable: VarId) -> Scalar {
        self.variable(variable).element.scalar().expect("passes take only numbers")
    }

    /// Adds a temporary that is named after `like`.
    pub fn temporary(&mut self, like: VarId, element: Scalar, rank: usize) -> Result<VarId> {
        let tuple = fresh(&self.variable(like).stem(), |name| {
            self.variables.iter().any(|variable| variable.tuple == name)
        });
        self.variables.push(self.variable(like).temporary(tuple, element, rank)?);
        Ok(VarId(self.variables.len() - 1))
    }

    /// An access that each of `instances` is certain to make.
    pub fn access(
        &self,
        variable: VarId,
        kind: AccessKind,
        subscripts: &[PwAff],
        instances: &Set,
    ) -> Result<Access> {
        let index = MultiPwAff::from_parts(
            &instances.space()?,
            &self.variable(variable).extent.space()?,
            subscripts,
        )?;
        Ok(Access {
            id: self.reference(),
            variable,
            kind,
            subscripts: subscripts.iter().cloned().map(Subscript::Affine).collect(),
            relation: Map::from_multi_pw_aff(&index)?.intersect_domain(instances)?,
            index: Some(index),
            certain: true,
        })
    }

    /// The same as an expression.
    pub fn element(
        &self,
        variable: VarId,
        kind: AccessKind,
        subscripts: &[PwAff],
        instances: &Set,
    ) -> Result<Expr> {
        let access = self.access(variable, kind, subscripts, instances)?;
        let found = self.variable(variable);
        Ok(Expr { kind: ExprKind::Access(access.into()), ty: found.element.clone(), span: found.span })
    }

    /// Sends the accesses of statement `at` to `from` that `is_moved` picks to `to`, with `leading`
    /// before their subscripts.
    pub fn redirect(
        &mut self,
        at: usize,
        [from, to]: [VarId; 2],
        leading: &[PwAff],
        is_moved: impl Fn(&Access) -> bool,
    ) -> Result<()> {
        let rank = self.variable(to).rank;
        self.move_accesses(at, [from, to], is_moved, |own| [leading, &own].concat()[..rank].to_vec())
    }

    /// The same, with the subscripts that `index` makes of theirs.
    pub fn move_accesses(
        &mut self,
        at: usize,
        [from, to]: [VarId; 2],
        is_moved: impl Fn(&Access) -> bool,
        index: impl Fn(Vec<PwAff>) -> Vec<PwAff>,
    ) -> Result<()> {
        let mut body = self.statements[at].body.clone();
        let mut result = Ok(());
        let moved = |access: &Access| {
            let own = access.index.as_ref().map_or(Ok(Vec::new()), subscripts)?;
            Ok(Access {
                certain: access.certain,
                ..self.access(to, access.kind, &index(own), &access.relation.domain()?)?
            })
        };
        body.rewrite(&mut |expr| {
            if let ExprKind::Access(access) = &mut expr.kind
                && access.variable == from
                && is_moved(access)
            {
                result = result.clone().and_then(|()| moved(access)).map(|new| **access = new);
            }
        });
        self.statements[at].statement.body = body;
        // The mark would name a variable that the statement no longer has.
        self.statements[at].statement.reduction.take_if(|reduction| reduction.accumulator == from);
        if self.statements[at].may_regroup.contains(&from) {
            self.statements[at].may_regroup.push(to);
        }
        result
    }

    /// Rewrites the top of `expr` for the statement `New` of `to_old`, which is `{ New[] -> Old[] }`.
    fn pull_back(&self, expr: &mut Expr, to_old: &MultiPwAff) -> Result<()> {
        match &mut expr.kind {
            ExprKind::Affine(_, value) => *value = value.pullback_piecewise(to_old)?,
            ExprKind::Access(access) => {
                let mut affine = Vec::new();
                for subscript in &mut access.subscripts {
                    if let Subscript::Affine(value) = subscript {
                        *value = value.pullback_piecewise(to_old)?;
                        affine.push(value.clone());
                    }
                }
                (access.id, access.relation) =
                    (self.reference(), Map::from_multi_pw_aff(to_old)?.apply_range(&access.relation)?);
                let space = access.relation.space()?;
                if let Some(index) = &mut access.index {
                    *index = MultiPwAff::from_parts(&space.domain()?, &space.range()?, &affine)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `body` as a part of the statement `New` of `to_old`, which is `{ New[] -> Old[] }`.
    pub fn transplanted(&self, body: &Body, to_old: &MultiPwAff) -> Result<Body> {
        let mut body = body.clone();
        let mut result = Ok(());
        body.rewrite(&mut |expr| result = result.clone().and_then(|()| self.pull_back(expr, to_old)));
        result.map(|()| body)
    }

    /// The body of `old` as a part of a statement with the same iterators, and these `instances`.
    pub fn body_for(&self, old: &Placed, instances: &Set) -> Result<Body> {
        let to_old = Map::from_multi_aff(&MultiAff::prefix(&instances.space()?, &old.domain.space()?)?)?;
        self.narrowed(&old.body, &to_old.function()?, instances)
    }

    /// As [`Program::transplanted`], for just these `instances` of `New`.
    pub fn narrowed(&self, body: &Body, to_old: &MultiPwAff, instances: &Set) -> Result<Body> {
        let mut body = self.transplanted(body, to_old)?;
        let mut result = Ok(());
        body.rewrite(&mut |expr| {
            if let ExprKind::Access(access) = &mut expr.kind {
                let narrowed = result.clone().and_then(|()| access.relation.intersect_domain(instances));
                result = narrowed.map(|relation| access.relation = relation);
            }
        });
        result.map(|()| body)
    }

    /// A new statement with no code, in the outer loops of `like`. `instances` has a dimension for each.
    pub fn beside(&self, like: &Placed, instances: &Set) -> Result<Placed> {
        let source = like.name.splitn(3, '_').take(2).collect::<Vec<_>>().join("_");
        let name = fresh(&source, |name| self.statements.iter().any(|placed| placed.name == name));
        let domain = instances.coalesce()?.set_tuple_id(&Id::new(&name)?)?;
        let depth = domain.dim(Dim::Set)?;
        Ok(Placed {
            was_needed: false,
            loops: like.loops[..depth].to_vec(),
            may_regroup: like.may_regroup.clone(),
            statement: Statement {
                name,
                origin: like.origin,
                iterators: like.iterators[..depth].to_vec(),
                domain,
                body: Body::Block(Vec::new()),
                is_opaque: false,
                reduction: None,
            },
        })
    }

    /// Some instances of `whole` as a statement of their own.
    pub fn piece(&self, whole: &Placed, instances: &Set) -> Result<Placed> {
        let mut piece = self.beside(whole, instances)?;
        piece.statement.body = self.body_for(whole, &piece.domain)?;
        (piece.statement.is_opaque, piece.statement.reduction) = (whole.is_opaque, whole.reduction);
        Ok(piece)
    }
}
