//! The variables as kernels have them: under names that their dialect accepts, and with arrays in dense boxes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use scopc_codegen::records::{Records, Spelling};
use scopc_codegen::{Atom, Condition, Element, Int, Value, condition, cpp, value};
use scopc_frontend::{BinaryOp, ExprKind, Extent, Layout, Region, Scalar, Storage, Type, TypeKind, VarId};
use scopc_isl::{Dim, PwAff, Set, Space, Val};
use scopc_sched::{Checked, Store};
use scopc_scop::offload::{accesses, interval, subscript};
use scopc_scop::{Bounds, Reach, Result, Scop, StmtId};

use crate::Dialect;

/// An array whose subscripts all start between 0 and this gets its elements from 0, which keeps rows aligned.
const NEAR_ZERO: i64 = 32;

/// One dimension of an array on the device.
pub struct Axis {
    /// The subscript of the model that it stands for.
    pub dim: usize,
    /// The values that it has room for, as a set of one dimension.
    pub values: Set,
    /// The first and the last, for the host to work out.
    pub ends: [Value; 2],
    /// The first, and their number: constants or parameters of the view.
    pub first: Int,
    pub length: Int,
}

/// The device's copy of a variable. That of a scalar has no axes.
pub struct Array {
    pub axes: Vec<Axis>,
    /// Whether some subscript comes from data.
    pub is_indirect: bool,
    /// Whether the device tests those subscripts.
    pub is_tested: bool,
    /// Whether iterations with different subscripts share its memory.
    pub is_folded: bool,
}

pub struct View {
    pub dialect: Dialect,
    pub records: Records<Dialect>,
    pub region: Region,
    pub arrays: BTreeMap<VarId, Array>,
    pub taken: HashSet<String>,
    /// A pointer to the flag that a subscript from data sets when it leaves its array.
    pub strayed: Option<VarId>,
    /// The number of variables that the region has itself.
    own_variables: usize,
}

impl View {
    /// The view of an offload that runs `statements`, in kernels from number `first_kernel` on.
    pub fn new(
        checked: &Checked,
        statements: &[StmtId],
        dialect: Dialect,
        first_kernel: usize,
    ) -> Result<View> {
        let scop = checked.scop();
        let mut taken: HashSet<_> = cpp::RESERVED.split_whitespace().map(str::to_owned).collect();
        let mut variables = BTreeSet::new();
        let mut own = BTreeSet::new();
        for id in statements {
            scop.statement(*id).body.walk(&mut |expr| match &expr.kind {
                ExprKind::Call(name, _) => {
                    let name = name.trim_start_matches("__builtin_");
                    taken.extend([name, name.strip_suffix('f').unwrap_or(name)].map(String::from))
                }
                ExprKind::Access(access) => {
                    let is_number = scop.region.variable(access.variable).element.scalar().is_some();
                    variables.extend(
                        (access.kind.writes() || !access.subscripts.is_empty() || !is_number)
                            .then_some(access.variable),
                    )
                }
                ExprKind::Variable(id) => own.extend([*id]),
                _ => {}
            });
        }
        let mut view = View {
            dialect,
            records: Records::new(dialect, first_kernel),
            region: scop.region.clone(),
            arrays: BTreeMap::new(),
            taken,
            strayed: None,
            own_variables: scop.region.variables.len(),
        };
        view.region.place.indent.clear();
        for id in scop.region.variable_ids() {
            let mut name = dialect.safe(&scop.region.variable(id).stem());
            if scop.region.variable(id).storage != Storage::Statement {
                name = view.reserve(&name);
            }
            let variable = &mut view.region.variables[id.0];
            (variable.name, variable.layout) = (name, Layout::Declared);
            if variables.contains(&id) || own.contains(&id) || variable.element.scalar().is_some() {
                variable.element = view.records.ty(&variable.element);
                if !variable.ty.is_pointer() {
                    variable.ty = view.records.ty(&variable.ty);
                }
            }
        }
        for id in variables {
            let array = match checked.stores().iter().find(|store| store.variable == id) {
                Some(store) => view.temporary(scop, store)?,
                None => view.array(scop, statements, id)?,
            };
            view.arrays.insert(id, array);
        }
        if view.arrays.values().any(|array| array.is_tested) {
            view.strayed = Some(view.parameter("strayed", Scalar::Int)?);
        }
        Ok(view)
    }

    /// A name like `stem` that nothing else in the offload will have.
    pub fn reserve(&mut self, stem: &str) -> String {
        let mut candidates =
            std::iter::once(stem.to_owned()).chain((1..).map(|number| format!("{stem}_{number}")));
        let name = candidates.find(|name| !self.taken.contains(name)).expect("the candidates do not end");
        self.taken.insert(name.clone());
        name
    }

    fn add(&mut self, name: String, element: Scalar) -> Result<VarId> {
        let id = VarId(self.region.variables.len());
        let mut variable = self.region.variables[0].temporary(format!("variable {}", id.0), element, 0)?;
        variable.name = name;
        self.region.variables.push(variable);
        Ok(id)
    }

    fn parameter(&mut self, stem: &str, ty: Scalar) -> Result<VarId> {
        let name = self.reserve(stem);
        self.add(name, ty)
    }

    /// A variable of a kernel for elements of `like`.
    pub fn local(&mut self, like: VarId, suffix: &str, lengths: &[i64]) -> Result<VarId> {
        let element = self.element(like);
        let id = self.add(format!("{}_{suffix}", self.name(like).trim_end_matches('_')), element)?;
        self.region.variables[id.0].ty = (lengths.iter()).rfold(Type::from(element), |inner, length| {
            TypeKind::Array(inner.into(), Extent::Constant(*length as u64)).into()
        });
        Ok(id)
    }

    /// Whether kernels get this variable of the region by value.
    pub fn is_value(&self, id: VarId) -> bool {
        id.0 < self.own_variables && !self.arrays.contains_key(&id)
    }

    pub fn name(&self, id: VarId) -> &str {
        &self.region.variable(id).name
    }

    pub fn is_number(&self, id: VarId) -> bool {
        self.region.variable(id).element.scalar().is_some()
    }

    pub fn element(&self, id: VarId) -> Scalar {
        self.region.variable(id).element.scalar().expect("structs stay in the device's memory")
    }

    pub fn type_name(&self, id: VarId) -> String {
        self.region.variable(id).element.to_string()
    }

    /// The axis from `first` to `last`, which are defined where the array has elements.
    fn axis(&mut self, scop: &Scop, id: VarId, dim: usize, first: &PwAff, last: &PwAff) -> Result<Axis> {
        let exists = condition(&scop.region, &last.domain()?, &scop.context)?;
        let low = value(&scop.region, first, &scop.context)?;
        let high = value(&scop.region, last, &scop.context)?;
        let stem = self.name(id).trim_end_matches('_').to_owned();
        let mut known = |int: Int, what: &str| match int.as_constant() {
            Some(_) => Ok(int),
            None => self
                .parameter(&format!("{stem}_{what}{dim}"), Scalar::Long)
                .map(|id| Atom::Parameter(id).into()),
        };
        let start = known(low.clone(), "first")?;
        let length = known(high.clone() - low.clone() + 1, "length")?;
        let end = |int: Int, otherwise: Int| match &exists {
            Condition::Always(true) => Value::Int(int),
            _ if int == otherwise => Value::Int(int),
            _ => Value::Conditional(
                Value::Test(exists.clone()).into(),
                Value::Int(int).into(),
                Value::Int(otherwise).into(),
            ),
        };
        let idle = Int::from(low.as_constant().unwrap_or(0));
        let ends = [end(low, idle.clone()), end(high, idle + (length.as_constant().unwrap_or(1) - 1))];
        Ok(Axis { dim, values: interval(first, last)?, ends, first: start, length })
    }

    fn temporary(&mut self, scop: &Scop, store: &Store) -> Result<Array> {
        let mut axes = Vec::new();
        for (dim, window) in store.windows.iter().enumerate() {
            let Some(window) = window else { continue };
            let last = window.first.add(&window.length)?.sub(&PwAff::constant(&Space::unit()?, 1)?)?;
            axes.push(self.axis(scop, store.variable, dim, &window.first, &last)?);
        }
        Ok(Array { is_folded: axes.len() < store.windows.len(), axes, is_indirect: false, is_tested: false })
    }

    fn array(&mut self, scop: &Scop, statements: &[StmtId], id: VarId) -> Result<Array> {
        let variable = scop.region.variable(id);
        let all = accesses(scop, statements, id)?;
        let mut axes = Vec::new();
        let unit = Space::unit()?;
        for dim in 0..variable.rank {
            let mut values = Set::empty(&Space::set(1)?)?;
            for (_, _, elements) in &all {
                values = values.union(&subscript(elements, dim)?.remove_divs()?)?.coalesce()?;
            }
            let Bounds { mut first, mut last, .. } = Bounds::of(&values, &scop.context)?;
            let lowest =
                values.intersect_params(&scop.context)?.project_out_all_params()?.dim_min_val(0)?.to_i64()?;
            let near =
                Set::universe(&values.space()?)?.upper_bound_val(Dim::Set, 0, &Val::int(NEAR_ZERO)?)?;
            let starts_near =
                values.params()?.intersect(&scop.context)?.is_subset(&values.intersect(&near)?.params()?)?;
            match (&variable.layout, variable.ty.shape().0.get(dim)) {
                // The guard keeps subscripts within their rows, and a constant pitch costs no register.
                (Layout::Declared, Some(Extent::Constant(length))) if dim > 0 => {
                    (first, last) = (PwAff::constant(&unit, 0)?, PwAff::constant(&unit, *length - 1)?);
                }
                _ if values.intersect_params(&scop.context)?.is_empty()? => {
                    (first, last) = (PwAff::constant(&unit, 0)?, PwAff::constant(&unit, 0)?);
                }
                _ if starts_near && lowest.is_some_and(|lowest| lowest >= -NEAR_ZERO) => {
                    first = PwAff::constant(&unit, lowest.unwrap_or(0).min(0))?;
                }
                _ => {}
            }
            axes.push(self.axis(scop, id, dim, &first, &last)?);
        }
        let is_indirect = all.iter().any(|(_, access, _)| access.index.is_none());
        Ok(Array {
            axes,
            is_indirect,
            is_tested: is_indirect && variable.ty.is_pointer() && scop.reach == Reach::Declared,
            is_folded: false,
        })
    }

    /// The position of `element` along each axis of its array.
    pub fn position(&self, element: &Element) -> Vec<Value> {
        let array = &self.arrays[&element.variable];
        let along = |axis: &Axis| match element.subscripts[axis.dim].clone() {
            Value::Int(int) => Value::Int(int - axis.first.clone()),
            from_data => {
                let mut at = Value::Cast(Scalar::Long.into(), from_data.into());
                if axis.first != 0.into() {
                    at = Value::Binary(BinaryOp::Sub, at.into(), Value::Int(axis.first.clone()).into());
                }
                match self.strayed.filter(|_| array.is_tested) {
                    Some(flag) => Value::Call(
                        "scopc_within".into(),
                        vec![at, Value::Int(axis.length.clone()), Value::Variable(flag)],
                    ),
                    None => at,
                }
            }
        };
        array.axes.iter().map(along).collect()
    }

    /// The number of elements before `element` in its array.
    pub fn offset(&self, element: &Element) -> Value {
        let mut offset = Value::Int(0.into());
        let zero = Value::Int(0.into());
        for (at, axis) in self.position(element).into_iter().zip(&self.arrays[&element.variable].axes) {
            if offset == zero {
                offset = at;
                continue;
            }
            let pitch = axis
                .length
                .as_constant()
                .map_or(Value::Int(axis.length.clone()), |pitch| Value::Literal(format!("{pitch}L")));
            offset = Value::Binary(BinaryOp::Mul, offset.into(), pitch.into());
            if at != zero {
                offset = Value::Binary(BinaryOp::Add, offset.into(), at.into());
            }
        }
        offset
    }
}
