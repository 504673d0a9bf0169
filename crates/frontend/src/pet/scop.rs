//! A scop and its parts.

use scopc_isl::{Dim, Map, Result, Schedule, Set, Space, UnionMap, UnionSet};

use super::{Access, Expr, Tree, ValueBounds};

/// A static control part: the model of one region.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scop {
    /// The function around the region. pet's YAML does not hold it.
    pub function: Option<String>,
    /// The region's bytes in its file, pragmas included.
    pub bytes: std::ops::Range<usize>,
    /// The white space before the first statement.
    pub indent: String,
    /// The parameter values for which the region's behaviour is defined.
    pub context: Set,
    /// The initial values of the variables named by `#pragma parameter`.
    pub context_value: Set,
    /// The order in which the source runs the statements' instances.
    pub schedule: Schedule,
    /// The types that the arrays need, each after those that it uses.
    pub types: Vec<TypeDefinition>,
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    pub implications: Vec<Implication>,
    pub independences: Vec<Independence>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeDefinition {
    pub name: String,
    /// C text, without the final semicolon.
    pub definition: String,
}

/// An array, a scalar, a member of a struct, or the outcomes of a test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Array {
    /// The parameter values at which its sizes are valid.
    pub context: Set,
    /// Its elements. Those of a member are `{ s_a[s[i] -> a[j]] }`.
    pub extent: Set,
    /// `{ [value] }`: what its elements may hold.
    pub value_bounds: Option<Set>,
    pub element_type: String,
    /// In bytes.
    pub element_size: u64,
    pub element_is_record: bool,
    /// Named by `#pragma live-out`.
    pub live_out: bool,
    /// Each element is written once, before it is read.
    pub uniquely_defined: bool,
    /// Declared in the region.
    pub declared: bool,
    /// Declared in the region and visible after it.
    pub exposed: bool,
    /// Its members are listed as arrays of their own.
    pub outer: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// Absent if the statement stands for no text.
    pub line: Option<usize>,
    /// `{ Stmt[] }`, or `{ [Stmt[] -> [values of the arguments]] }`.
    pub domain: Set,
    pub body: Tree,
    /// The data that decides whether an instance runs.
    pub arguments: Vec<Expr>,
}

/// If an element of a test array holds `satisfied`, so do those that `extension` maps it to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Implication {
    pub satisfied: bool,
    pub extension: Map,
}

/// What `#pragma pencil independent` promises about one loop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Independence {
    /// `{ Stmt[] -> Stmt[] }`: the pairs of instances that do not depend on each other.
    pub filter: UnionMap,
    /// The elements that each iteration has for itself. The promise does not cover them.
    pub local: UnionSet,
}

impl Array {
    pub(super) fn new(extent: Set, element_type: String, element_size: u64) -> Result<Array> {
        Ok(Array {
            context: Set::universe(&Space::unit()?)?,
            extent,
            value_bounds: None,
            element_type,
            element_size,
            element_is_record: false,
            live_out: false,
            uniquely_defined: false,
            declared: false,
            exposed: false,
            outer: false,
        })
    }

    pub fn name(&self) -> Result<String> {
        Ok(self.extent.tuple_name()?.unwrap_or_default())
    }
}

impl Statement {
    /// `{ Stmt[] }`: the instances that run for some values of the arguments.
    pub fn instances(&self) -> Result<Set> {
        if self.arguments.is_empty() { Ok(self.domain.clone()) } else { self.domain.unwrap()?.domain() }
    }

    /// The space of [`Statement::instances`].
    pub(super) fn space(&self) -> Result<Space> {
        let space = self.domain.space()?;
        if self.arguments.is_empty() { Ok(space) } else { space.unwrap()?.domain() }
    }

    pub fn name(&self) -> Result<String> {
        Ok(self.space()?.tuple_name(Dim::Set)?.unwrap_or_default())
    }

    /// The arguments, and then the expressions of the body.
    pub fn expressions(&self) -> Vec<&Expr> {
        self.arguments.iter().chain(self.body.expressions()).collect()
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        self.arguments.iter_mut().chain(self.body.expressions_mut()).collect()
    }

    /// Every access, in the order of the reference ids.
    pub fn accesses(&self) -> Vec<&Access> {
        self.expressions().into_iter().flat_map(Expr::accesses).collect()
    }
}

impl Scop {
    /// The bounds of all arrays that have them.
    pub fn value_bounds(&self) -> Result<ValueBounds> {
        let mut bounds = ValueBounds::new();
        for array in &self.arrays {
            if let Some(values) = &array.value_bounds {
                bounds.insert(array.name()?, values.clone());
            }
        }
        Ok(bounds)
    }

    /// Gives the sets and relations the same parameters, in the same order.
    pub fn align_params(&mut self) -> Result<()> {
        let mut spaces = vec![self.schedule.domain()?.space()?];
        for array in &self.arrays {
            spaces.push(array.extent.space()?);
        }
        for statement in &self.statements {
            spaces.push(statement.domain.space()?);
            for access in statement.accesses() {
                spaces.push(access.parameters()?);
            }
        }
        let all =
            spaces.iter().try_fold(self.context.space()?, |all, next| next.params()?.align_params(&all))?;
        self.context = self.context.align_params(&all)?;
        self.schedule = self.schedule.align_params(&all)?;
        for array in &mut self.arrays {
            array.extent = array.extent.align_params(&all)?;
        }
        for statement in &mut self.statements {
            statement.domain = statement.domain.align_params(&all)?;
            statement.expressions_mut().into_iter().try_for_each(|expr| expr.align_params(&all))?;
        }
        Ok(())
    }
}
