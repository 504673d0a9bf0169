//! What a region's model takes over from its normal form, beside the statements.

use scopc_isl::Set;

use crate::VarId;

/// What the user has promised about the iterations of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Independence {
    /// Subscripts that are not affine never meet across iterations.
    Subscripts,
    /// Nor does anything that its calls do.
    Whole,
}

/// What it takes for a loop that the source has tiled to run without its tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untiled {
    /// No dependence that it carries goes backwards in another loop.
    Permutable,
    /// It carries no dependence.
    Parallel,
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Marks {
    pub independence: Option<Independence>,
    /// Whether the user's OpenMP shares it among threads.
    pub is_threaded: bool,
    pub untiled: Option<Untiled>,
}

/// What is known about an access whose subscripts are not all affine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reach {
    /// For each subscript, the values that it may take, as a set of one dimension.
    pub values: Vec<Option<Set>>,
    /// Whether it may run through the rows of a flat array. Its last subscript is then all of its offset.
    pub is_stray: bool,
}

/// Code that gives two parameters their values: the least and the greatest that a subscript takes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scan {
    pub ends: [VarId; 2],
    /// The positions of the earlier scans whose results it uses.
    pub needs: Vec<usize>,
    /// Whether what it loads decides where it loads, so that it is safe only if the region cannot change the former.
    pub is_deep: bool,
    pub lines: Vec<String>,
}

/// The normal form as lines of C.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Normal {
    /// The declarations that the other parts and the new code need.
    pub declarations: Vec<String>,
    pub scans: Vec<Scan>,
    /// The conditions under which it is right. The model has them among its assumptions.
    pub tests: Vec<String>,
    /// What runs before the modelled statements, those statements, and what runs after them.
    pub before: Vec<String>,
    pub body: Vec<String>,
    pub after: Vec<String>,
    /// The number of lines at the end of `after` that return from the function, and whether they always do.
    pub exit_lines: usize,
    pub always_returns: bool,
    /// Whether the source changes pointers or integers that the model takes for fixed.
    pub has_copies: bool,
}
