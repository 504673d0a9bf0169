//! The model of one region, as written.

use std::collections::BTreeMap;

use scopc_isl::{PwAff, Schedule, Set, Space, Val};

use crate::{Body, Diagnostic, Independence, Marks, Normal, Reach, RefId, Scalar, Span, Type};

/// An index into [`Region::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A parameter of the function.
    Argument,
    /// An automatic variable declared before the region.
    Local,
    /// A `static` variable of the function.
    Static,
    Global,
    /// An automatic variable declared in the region.
    Region,
    /// An automatic variable declared inside one statement of the model.
    Statement,
    /// A temporary that an optimisation added. Its type is that of its elements.
    Added,
}

/// What a variable's name is in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An identifier of the source.
    Declared,
    /// The text of an object that stays in its place throughout the region, such as `p->n` or `dims[1]`.
    Place,
    /// The text of an invariant, such as a product of two sizes. It can be evaluated wherever its inputs can.
    Value,
    /// An identifier that the normal form declares around the region.
    Outer,
}

/// A sum of parameters, each with its factor, and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Linear {
    pub terms: Vec<(VarId, i64)>,
    pub constant: i64,
}

impl Linear {
    /// This sum as a function on `space`.
    pub fn function(&self, variables: &[Variable], space: &Space) -> scopc_isl::Result<PwAff> {
        self.terms.iter().try_fold(PwAff::constant(space, self.constant)?, |sum, (id, factor)| {
            sum.add(&PwAff::parameter(space, &variables[id.0].tuple)?.scale(&Val::int(*factor)?)?)
        })
    }
}

/// How a variable's subscripts in the model lead to an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// As they are in C.
    Declared,
    /// C has one subscript, `(s0 * pitches[0] + s1) * pitches[1] + s2` and so on.
    Flat {
        pitches: Vec<Linear>,
        /// Whether the source computes it in `unsigned` or cuts it to an `int`, where it wraps around.
        wraps: bool,
    },
    /// C has one subscript, `s0 * strides[0] + s1 * strides[1]` and so on, plus the last. No stride need divide another.
    Strided {
        strides: Vec<Linear>,
        wraps: bool,
        /// The positions of those that may be the step of a window, as `s` is in `(y * s + v) * w + x * s + u`.
        steps: Vec<usize>,
    },
    /// Each subscript but the last selects a pointer.
    Table,
}

impl Layout {
    /// Whether C has one subscript for all of the model's.
    pub fn is_flat(&self) -> bool {
        matches!(self, Layout::Flat { .. } | Layout::Strided { .. })
    }
}

/// A pointer counts as the array that it points into.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// The name in C, or the text that selects a member, such as `p->a`.
    pub name: String,
    /// The name in relations. It differs where a region sees two variables of one name.
    pub tuple: String,
    pub ty: Type,
    pub element: Type,
    /// The number of subscripts.
    pub rank: usize,
    pub layout: Layout,
    /// For a member such as `p->a`, the pointer that leads to it.
    pub base_pointer: Option<String>,
    /// The elements that the declaration provides, as far as its sizes are affine.
    pub extent: Set,
    pub storage: Storage,
    pub origin: Origin,
    /// Whether the model takes its value for fixed where no access shows that.
    pub is_relied_on: bool,
    /// Whether the variable is a parameter of the model's sets: an integer that the region does not change.
    pub is_parameter: bool,
    /// Whether a pointer may point at the variable itself.
    pub exposed: bool,
    /// Whether the function may assign to the variable itself outside the region.
    pub reassigned: bool,
    /// Whether code after the region may read the elements.
    pub live_after: bool,
    /// Whether it is an array whose elements nothing reads but the region itself, in this run or a later one.
    pub is_scratch: bool,
    /// Whether it is a temporary whose subscripts can be stored in any order.
    pub has_free_layout: bool,
    /// The first use in the region.
    pub span: Span,
}

pub(crate) fn stem(name: &str) -> String {
    if !name.contains(['-', '.', '[', '(']) {
        return name.to_owned();
    }
    let mut words: Vec<&str> = Vec::new();
    for word in name.split(|next: char| !next.is_alphanumeric() && next != '_') {
        let is_noise = name.starts_with('(')
            && (["int", "long", "unsigned", "void"].contains(&word) || words.contains(&word));
        let is_number = name.starts_with('(') && word.starts_with(|first: char| first.is_ascii_digit());
        words.extend((!word.is_empty() && !is_noise && !is_number).then_some(word));
    }
    words.join("_") + if name.starts_with('(') && words.len() < 2 { "_value" } else { "" }
}

impl Variable {
    /// The name as an identifier.
    pub fn stem(&self) -> String {
        stem(&self.name)
    }

    /// A temporary that is named after this variable, and is called `tuple` in relations.
    pub fn temporary(&self, tuple: String, element: Scalar, rank: usize) -> scopc_isl::Result<Variable> {
        Ok(Variable {
            name: self.stem(),
            extent: Set::universe(&Space::named_set(&tuple, rank)?)?,
            tuple,
            ty: element.into(),
            element: element.into(),
            rank,
            layout: Layout::Declared,
            base_pointer: None,
            storage: Storage::Added,
            origin: Origin::Declared,
            is_relied_on: false,
            is_parameter: false,
            exposed: false,
            reassigned: false,
            live_after: false,
            is_scratch: false,
            has_free_layout: true,
            span: self.span,
        })
    }

    /// The type of a parameter.
    pub fn integer(&self) -> Scalar {
        self.ty.scalar().expect("a parameter is an integer")
    }

    pub fn is_from_outside(&self) -> bool {
        !matches!(self.storage, Storage::Region | Storage::Statement | Storage::Added)
    }
}

/// Why a statement is in the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user wrote it.
    Computation,
    /// It keeps this counter's variable up to date. Inside the loop, the counter is an iterator.
    Counter(VarId),
    /// It marks where a variable has no value.
    Kill,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// The name in relations.
    pub name: String,
    pub role: Role,
    /// The counters of the loops around it, outermost first.
    pub iterators: Vec<String>,
    /// The iterator values for which it runs.
    pub domain: Set,
    pub body: Body,
    /// The accumulators whose terms a `reduction` clause lets it combine in any order.
    pub may_regroup: Vec<VarId>,
    /// Whether it may have effects that its accesses do not show. Each of its instances keeps its
    /// place among all others.
    pub is_opaque: bool,
    /// Why it is opaque, or why the loop that it is has no affine iterations.
    pub obstacle: Option<Diagnostic>,
    pub span: Span,
}

/// A `for` loop whose iterations are an affine set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceLoop {
    /// Its three clauses.
    pub header: Span,
    /// The number of such loops around it.
    pub depth: usize,
    /// The positions in [`Region::statements`] of those inside it.
    pub statements: std::ops::Range<usize>,
    pub counts_down: bool,
    pub marks: Marks,
}

/// A condition on the parameters without which the model is not the program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assumption {
    pub holds: Set,
    pub span: Span,
    /// What happens otherwise.
    pub otherwise: String,
    /// How to do without it, if the source did not bring it.
    pub remedy: Option<&'static str>,
}

/// Something outside the region whose meaning has been copied into the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    /// `parameters` holds the names of a function-like macro's parameters.
    Macro {
        name: String,
        parameters: Option<Vec<String>>,
        body: String,
        /// Whether it can be expanded on its own, with its parameters' names as arguments.
        stands_alone: bool,
    },
    /// A name that a conditional in the region found undefined.
    NoMacro(String),
    /// A function that only promises something to a compiler, and that nothing defines.
    Promise(String),
    Typedef(String, Type),
    Enumerator(String, i128),
    /// An object whose type was used, but not its value.
    Object(String, Type),
}

/// The function around a region.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    pub name: String,
    /// Absent if the function's header uses syntax that scopc cannot read.
    pub parameters: Option<Vec<(String, Type)>>,
    pub result: Option<Type>,
    /// Whether it is `inline` and not `static`, so that it may have no static variables.
    pub is_inline_definition: bool,
}

/// One of OpenMP's directives that transform loops.
#[derive(Clone, Debug)]
pub struct Transformation {
    pub span: Span,
    pub kind: TransformationKind,
    /// The header of its loop, or the block of loops to fuse.
    pub target: Span,
}

/// Loops are numbered from 0.
#[derive(Clone, Debug)]
pub enum TransformationKind {
    Tile(Vec<i64>),
    /// By this factor, or else whole.
    Unroll(Option<i64>),
    Interchange(Vec<usize>),
    Reverse,
    /// These loops, or else all.
    Fuse(Option<std::ops::Range<usize>>),
}

/// Where a region lies in the user's file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Place {
    /// The opening pragma.
    pub pragma: Span,
    /// The region with both pragmas and their line ends.
    pub whole: Span,
    /// The text between the pragmas.
    pub body: Span,
    /// The line by which messages name the region.
    pub line: usize,
    /// The line on which `body` starts.
    pub body_line: usize,
    /// The line on which the text after `whole` starts.
    pub next_line: usize,
    /// The white space before the first statement.
    pub indent: String,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Region {
    pub place: Place,
    pub function: Function,
    pub variables: Vec<Variable>,
    pub statements: Vec<Statement>,
    /// Each before those inside it.
    pub loops: Vec<SourceLoop>,
    /// The preprocessed tokens, with a space after each.
    pub tokens: Vec<u8>,
    /// Those of its `#pragma scopc tile`.
    pub tile_sizes: Vec<u16>,
    /// Those of its `#pragma scopc step`.
    pub steps: Vec<(Span, String)>,
    pub transformations: Vec<Transformation>,
    /// Those of its `#pragma scopc expect`, by their names in C. The first for a name counts.
    pub expected: Vec<(String, i64)>,
    /// Whether its data has to be copied to a device.
    #[doc(hidden)]
    pub is_for_device: bool,
    /// The function's parameters that all calls in the file give a constant, each with the greatest. Only a device has them.
    #[doc(hidden)]
    pub called_with: Vec<(String, i64)>,
    /// Each `#pragma HLS` in it, with its other words in lower case.
    #[doc(hidden)]
    pub hls_pragmas: Vec<(Span, Vec<String>)>,
    pub normal: Normal,
    /// For the accesses whose subscripts are not all affine.
    pub reaches: BTreeMap<RefId, Reach>,
    /// Whether the user's threads run it.
    pub is_in_team: bool,
    /// Whether each innermost long loop has one statement.
    pub is_coarse: bool,
    /// Such a model of the same text, which is cheaper to analyse.
    pub coarse: Option<Box<Region>>,
    /// Whether that is worth trying first.
    pub has_large_body: bool,
    /// The regions that were detected inside it, for when it leads to no better code.
    pub inner: Vec<Region>,
    /// The order in which the source runs the statements' instances.
    pub schedule: Schedule,
    /// What the parameters' types say about their values.
    pub context: Set,
    pub assumptions: Vec<Assumption>,
    pub definitions: Vec<Definition>,
    /// Each pointer to a struct with members among the variables, and the parameters at which those can
    /// be read. A set depends only on the members behind the pointers before it.
    pub base_pointers: Vec<(String, Set)>,
    /// A model of the same text that assumes less, for when this one leads to no code.
    pub plainer: Option<Box<Region>>,
}

impl Region {
    pub fn variable(&self, id: VarId) -> &Variable {
        &self.variables[id.0]
    }

    pub fn variable_ids(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.variables.len()).map(VarId)
    }

    /// Makes the original run wherever `holds`, a set of parameters, does not. `otherwise` says why, if that is always.
    pub fn assume(&mut self, holds: Set, span: Span, otherwise: String, remedy: &'static str) {
        self.assumptions.push(Assumption { holds, span, otherwise, remedy: Some(remedy) });
    }

    /// Whether it has calls such as `__pencil_assume`, which link only where the output defines them away.
    pub fn has_promises(&self) -> bool {
        self.definitions
            .iter()
            .any(|one| matches!(one, Definition::Promise(name) if name.starts_with("__pencil")))
    }

    /// The loops around the statement at this position, outermost first.
    pub fn loops_around(&self, statement: usize) -> impl Iterator<Item = &SourceLoop> {
        self.loops.iter().filter(move |source| source.statements.contains(&statement))
    }

    /// The number of loops around the declaration of a variable, each of whose iterations has its own.
    pub fn own_depth(&self, variable: VarId) -> usize {
        let is_its_kill = |statement: &&Statement| {
            statement.role == Role::Kill
                && statement.body.accesses().iter().any(|(access, _)| access.variable == variable)
        };
        self.statements.iter().find(is_its_kill).map_or(0, |statement| statement.iterators.len())
    }

    /// Whether the user has promised that some loop around `statement` can run it on threads, whatever it calls.
    pub fn is_independent(&self, statement: &Statement) -> bool {
        let at = self.statements.iter().position(|other| other.name == statement.name);
        at.is_some_and(|at| {
            self.loops_around(at).any(|source| source.marks.independence == Some(Independence::Whole))
        })
    }

    /// The variable behind a parameter of the model's sets.
    pub fn parameter(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.is_parameter && variable.tuple == name)
    }
}
