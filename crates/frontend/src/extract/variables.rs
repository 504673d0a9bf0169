//! The variables that a region uses.

use scopc_isl::{Dim, PwAff, Set, Space};

use super::{Extractor, Result};
use crate::c::Object;
use crate::c::syntax::{ExprKind, ObjectId};
use crate::text::scratch::Home;
use crate::{Diagnostic, Extent, Layout, Origin, Span, Storage, VarId, Variable};

impl Extractor<'_> {
    /// The new code has `name` in it where the region starts, and is preprocessed again.
    pub(super) fn check_name(&self, name: &str, is_called: bool, span: Span) -> Result<()> {
        let site = self.scopes.site;
        match site.outline.unit.macros.rewrites(name, is_called, site.offset) {
            true => {
                Err(Diagnostic::unsupported(span, &format!("the name `{name}`, which is also a macro,"))
                    .into())
            }
            false => Ok(()),
        }
    }

    /// The model's variable for `object`, which is used at `span`.
    pub(super) fn variable(&mut self, object: ObjectId, span: Span) -> Result<VarId> {
        if let Some(id) = self.ids.get(&object) {
            return Ok(*id);
        }
        let Object { name, ty, storage, base_pointer, origin, .. } = self.scopes.object(object).clone();
        let site = self.scopes.site;
        for word in name
            .split(|next: char| !next.is_alphanumeric() && next != '_')
            .filter(|_| storage != Storage::Region)
        {
            self.check_name(word, false, span)?;
        }
        let (extents, element) = ty.shape();
        let (rank, element, layout) = match self.form.tables.get(&object) {
            Some(rank) => (*rank, ty.layers().1.clone(), Layout::Table),
            None => (extents.len(), element.clone(), Layout::Declared),
        };
        let is_stored = matches!(origin, Origin::Declared | Origin::Place);
        let exposed = is_stored && storage != Storage::Region && self.is_exposed(object);
        let live_after = match storage {
            Storage::Region => self.scopes.is_top_level(object) && site.is_mentioned_after(&name),
            _ => {
                exposed
                    || !is_stored
                    || ty.is_pointer()
                    || layout == Layout::Table
                    || site.may_mention_later(&name)
            }
        };
        let home = match (storage, ty.is_pointer()) {
            (Storage::Local | Storage::Static, false) => Some(Home::Function),
            (Storage::Global, false) => Some(Home::File),
            (Storage::Local, true) => Some(Home::Heap),
            _ => None,
        };
        let is_scratch = rank > 0
            && origin == Origin::Declared
            && layout == Layout::Declared
            && home.is_some_and(|home| site.is_scratch(&name, rank, home));
        let stem = crate::region::stem(&name);
        let mut tuples = std::iter::once(stem.clone()).chain((0..).map(|number| format!("{stem}_{number}")));
        let tuple = tuples.find(|tuple| !self.tuples.contains(tuple)).expect("the candidates do not end");
        self.tuples.insert(tuple.clone());
        let id = VarId(self.variables.len());
        self.variables.push(Variable {
            extent: Set::universe(&Space::named_set(&tuple, rank)?)?,
            reassigned: site.may_assign(name.trim_matches(['(', '*', ')'])),
            is_relied_on: false,
            origin,
            is_parameter: false,
            name,
            tuple,
            ty,
            element,
            rank,
            layout,
            base_pointer,
            storage,
            exposed,
            live_after,
            is_scratch,
            has_free_layout: false,
            span,
        });
        self.ids.insert(object, id);
        Ok(id)
    }

    /// The value of `object`, which the region does not change, as a function on `space`.
    pub(super) fn parameter(&mut self, object: ObjectId, space: &Space, span: Span) -> Result<PwAff> {
        let id = self.variable(object, span)?;
        let variable = &mut self.variables[id.0];
        if !std::mem::replace(&mut variable.is_parameter, true) {
            let unit = Space::unit()?;
            let range = variable.integer().widest_range();
            let value = PwAff::parameter(&unit, &variable.tuple)?;
            let low = value.ge_set(&PwAff::constant(&unit, *range.start())?)?;
            let high = value.le_set(&PwAff::constant(&unit, *range.end())?)?;
            self.context = self.context.intersect(&low)?.intersect(&high)?;
        }
        Ok(PwAff::parameter(space, &variable.tuple)?)
    }

    /// Gives each array the extent that its declaration states.
    pub(super) fn bound_extents(&mut self) -> Result<()> {
        for at in 0..self.variables.len() {
            let Variable { ty, mut extent, .. } = self.variables[at].clone();
            let space = extent.space()?;
            for (dim, length) in ty.shape().0.into_iter().enumerate() {
                let subscript = PwAff::variable(&space, dim)?;
                // A pointer may point into the middle of an array.
                if dim > 0 || !ty.is_pointer() || *length != Extent::Unknown {
                    extent = extent.intersect(&subscript.ge_set(&PwAff::constant(&space, 0)?)?)?;
                }
                if let Some(length) = self.length(length, &space)? {
                    extent = extent.intersect(&subscript.lt_set(&length)?)?;
                }
            }
            self.variables[at].extent = extent;
        }
        Ok(())
    }

    fn length(&mut self, extent: &Extent, space: &Space) -> Result<Option<PwAff>> {
        let expr = match extent {
            Extent::Constant(length) => return Ok(Some(PwAff::constant(space, *length)?)),
            Extent::Variable(_, at) => self.scopes.lengths[*at].0,
            Extent::Unknown => None,
        };
        // The length is the expression's value at the declaration, so its variables must keep theirs.
        let mut pending = Vec::from_iter(expr);
        while let Some(part) = pending.pop() {
            match part.kind {
                ExprKind::Element(object, _) => {
                    let Object { name, storage, ty, .. } = self.scopes.object(object).clone();
                    let fixed = ty.qualifiers.constant
                        || storage == Storage::Argument && !self.scopes.site.may_assign(&name);
                    if !fixed || self.scopes.visible(&name) != Some(object) {
                        return Ok(None);
                    }
                }
                ExprKind::Unary(_, a) | ExprKind::Cast(a, _) | ExprKind::Convert(a) => pending.push(a),
                ExprKind::Binary(_, a, b) => pending.extend([a, b]),
                ExprKind::Integer(..) => {}
                _ => return Ok(None),
            }
        }
        let Some(expr) = expr else { return Ok(None) };
        let Some(length) = self.affine(expr, &Space::set(0)?)? else { return Ok(None) };
        let length =
            length.value.project_domain_on_params()?.insert_domain(&Space::set(space.dim(Dim::Set)?)?)?;
        let tuple = scopc_isl::Id::new(&space.tuple_name(Dim::Set)?.unwrap_or_default())?;
        Ok(Some(length.set_tuple_id(Dim::In, &tuple)?))
    }
}
