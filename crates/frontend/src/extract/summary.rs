//! Calls of a function whose `pencil_access` attribute names another that touches the same elements.
//!
//! Each array argument becomes the address of one access, which stands for all that the callee may do to it.

use std::collections::HashMap;

use scopc_isl::{Map, PwAff};

use super::body::Instances;
use super::reach::Partial;
use super::{Extractor, Result};
use crate::c::syntax::{Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::{AccessKind, Extent, Storage, Subscript, TypeKind};

pub struct Summary<'a> {
    parameters: &'a [ObjectId],
    body: &'a Stmt<'a>,
}

impl<'a> Extractor<'a> {
    /// Reads the summaries of the functions that `region` calls.
    pub(super) fn read_summaries(&mut self, region: &'a Stmt<'a>) {
        for expr in region.expressions() {
            if let ExprKind::Call(callee, _) = expr.kind
                && !self.summaries.contains_key(callee.name)
                && let Some(summary) = self.summary(callee.name, region)
            {
                self.summaries.insert(callee.name, summary);
            }
        }
        for expr in region.expressions() {
            let handed =
                self.handed(expr).into_iter().flatten().filter_map(|(_, argument)| argument.object());
            let handed = Vec::from_iter(handed);
            self.written.extend(&handed);
            self.handed.extend(handed);
        }
    }

    /// There is none unless it touches only numbers of its own, and elements of its parameters.
    fn summary(&mut self, name: &str, at: &Stmt<'a>) -> Option<Summary<'a>> {
        let outline = self.scopes.site.outline;
        let attribute = outline.in_header(name, &["pencil_access"]).filter(|_| !outline.defines(name))?;
        let function = self.scopes.function(attribute.get(2)?.name()?)?;
        let body = self.scopes.block(function.body, at);
        let is_plain = |expr: &Expr| {
            expr.ty.scalar().is_some()
                && !matches!(expr.kind, ExprKind::Call(..))
                && expr.changed().is_none_or(|object| !function.parameters.contains(&object))
                && expr.object().is_none_or(|object| {
                    function.parameters.contains(&object)
                        || self.scopes.object(object).storage == Storage::Region
                })
        };
        let is_read = body.walk().iter().all(|one| !matches!(one.kind, StmtKind::Unsupported(..)));
        (is_read && body.expressions().all(is_plain))
            .then_some(Summary { parameters: function.parameters, body })
    }

    /// The array parameters and their arguments, if `call` has a summary and passes numbers and rows of numbers.
    pub(super) fn handed<'e>(&self, call: &Expr<'e>) -> Option<Vec<(ObjectId, &'e Expr<'e>)>> {
        let ExprKind::Call(callee, arguments) = call.kind else { return None };
        let parameters = self.summaries.get(callee.name)?.parameters;
        let mut arrays = Vec::new();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let (extents, element) = self.scopes.object(*parameter).ty.shape();
            if extents.is_empty() && argument.ty.scalar().is_some() {
                continue;
            }
            let ExprKind::Element(object, subscripts) = argument.kind else { return None };
            let (own, own_element) = self.scopes.object(object).ty.shape();
            let is_row = extents.len() == 1
                && own.len() == subscripts.len() + 1
                && !self.form.tables.contains_key(&object);
            let is_alike = element.scalar().is_some() && element.scalar() == own_element.scalar();
            arrays.push((is_row && is_alike).then_some((*parameter, *argument))?);
        }
        (parameters.len() == arguments.len()).then_some(arrays)
    }

    /// What `call` passes for `parameter`: the address of the first element of `row`.
    pub(super) fn handed_row(
        &mut self,
        call: &Expr,
        parameter: ObjectId,
        row: &Expr,
        instances: &Instances,
    ) -> Result<crate::Expr> {
        let (ExprKind::Call(callee, arguments), ExprKind::Element(object, outer)) = (call.kind, row.kind)
        else {
            unreachable!("`handed` has found them");
        };
        let Summary { parameters, body } = self.summaries[callee.name];
        let uses = Vec::from_iter(body.expressions().filter(|expr| expr.object() == Some(parameter)));
        let writes = body.expressions().any(|expr| expr.target().and_then(Expr::object) == Some(parameter));
        let kind = if writes { AccessKind::Update } else { AccessKind::Read };

        let space = instances.domain.space()?;
        let zero = PwAff::constant(&space, 0)?;
        let mut subscripts = Vec::new();
        for used in uses {
            subscripts.push(self.subscript_at_call(used.operands()[0], parameters, arguments, instances)?);
        }
        let last = match (&subscripts[..], self.scopes.object(parameter).ty.shape().0[0]) {
            ([], _) => Partial::exact(zero.clone()),
            ([Some(first), rest @ ..], _)
                if rest.iter().all(|one| one.as_ref().is_some_and(|one| one.is_equal(first) == Ok(true))) =>
            {
                Partial::exact(first.clone())
            }
            (_, Extent::Constant(length)) => Partial {
                affine: zero.clone(),
                other: Some(Some([zero.clone(), PwAff::constant(&space, *length - 1)?])),
            },
            _ => Partial { affine: zero.clone(), other: Some(None) },
        };

        let variable = self.variable(object, row.span)?;
        let first = self.scopes.integer(0, row.span);
        let mut access = self.access(variable, &[outer, &[first]].concat(), kind, instances)?;
        access.subscripts[outer.len()] = Subscript::Dynamic(self.expr(first, instances)?);
        let mut parts = Vec::new();
        for subscript in outer {
            parts.push(match self.exactly(Self::affine, subscript, &instances.domain)? {
                Some(value) => Partial::exact(value),
                None => Partial { affine: zero.clone(), other: Some(None) },
            });
        }
        parts.push(last);
        let domain = instances.domain.set_tuple_id(&instances.statement)?;
        access.relation = self.reach(access.id, variable, &parts, &domain, false)?;
        (access.index, access.certain) = (None, false);
        let ty = self.variables[variable.0].element.clone();
        let pointer = TypeKind::Pointer(ty.clone().into(), Extent::Unknown).into();
        let element = crate::Expr { kind: crate::ExprKind::Access(access.into()), ty, span: row.span };
        Ok(crate::Expr { kind: crate::ExprKind::Address(element.into()), ty: pointer, span: row.span })
    }

    /// A `subscript` of the summary as a function of the caller's counters, if it is one.
    fn subscript_at_call(
        &mut self,
        subscript: &Expr,
        parameters: &[ObjectId],
        arguments: &[&Expr],
        instances: &Instances,
    ) -> Result<Option<PwAff>> {
        // Each parameter becomes one more counter, tied to its argument.
        let mut values = HashMap::new();
        for object in subscript.walk().into_iter().filter_map(Expr::object) {
            let argument =
                parameters.iter().position(|parameter| *parameter == object).map(|at| arguments[at]);
            let is_exact = |argument: &&Expr| {
                argument.ty.integer().is_some()
                    && argument.ty.scalar() == self.scopes.object(object).ty.scalar()
            };
            let Some(argument) = argument.filter(is_exact) else { return Ok(None) };
            let Some(value) = self.exactly(Self::affine, argument, &instances.domain)? else {
                return Ok(None);
            };
            values.insert(object, value);
        }
        let depth = self.counters.len();
        let mut with_values =
            Map::identity(&instances.domain.space()?.map_from_set()?)?.intersect_domain(&instances.domain)?;
        for (object, value) in parameters.iter().filter_map(|object| Some((object, values.get(object)?))) {
            self.counters.push(*object);
            with_values = with_values.flat_range_product(&Map::from_pw_aff(value)?)?;
        }
        let found = self.exactly(Self::affine, subscript, &with_values.range()?);
        self.counters.truncate(depth);
        found?.map(|value| Ok(value.pullback_piecewise(&with_values.function()?)?)).transpose()
    }
}
