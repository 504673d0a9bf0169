//! The bodies of statements.

use super::Expr;

/// What one instance of a statement runs. It is an [`Tree::Expression`], unless dynamic control
/// has been encapsulated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Tree {
    Expression(Expr),
    /// Trees in sequence, and whether their declarations end with them.
    Block(Vec<Tree>, bool),
    /// A variable, and its initial value.
    Declaration(Expr, Option<Expr>),
    /// A condition and its branches.
    If(Expr, Box<Tree>, Option<Box<Tree>>),
    For(Box<Loop>),
    /// A loop with a condition, or `for (;;)`.
    While(Option<Expr>, Box<Tree>),
    Break,
    Continue,
}

/// `for (variable = initialization; condition; variable += increment) body`
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// Whether the loop declares its variable.
    pub declared: bool,
    pub variable: Expr,
    pub initialization: Expr,
    pub condition: Expr,
    pub increment: Expr,
    pub body: Tree,
}

macro_rules! parts {
    ($name:ident $(, $mutable:tt)?) => {
        /// The tree's own expressions, and the trees directly below it.
        pub fn $name(&$($mutable)? self) -> (Vec<&$($mutable)? Expr>, Vec<&$($mutable)? Tree>) {
            match self {
                Tree::Expression(expr) => (vec![expr], Vec::new()),
                Tree::Block(children, _) => (Vec::new(), Vec::from_iter(children)),
                Tree::Declaration(variable, value) => ([variable].into_iter().chain(value).collect(), Vec::new()),
                Tree::If(condition, then, otherwise) => {
                    let branches = [then].into_iter().chain(otherwise);
                    (vec![condition], branches.map(|branch| &$($mutable)? **branch).collect())
                }
                Tree::For(inner) => {
                    let Loop { variable, initialization, condition, increment, body, .. } = &$($mutable)? **inner;
                    (vec![variable, initialization, condition, increment], vec![body])
                }
                Tree::While(condition, body) => (Vec::from_iter(condition), vec![body]),
                Tree::Break | Tree::Continue => Default::default(),
            }
        }
    };
}

impl Tree {
    parts!(parts);
    parts!(parts_mut, mut);

    /// The outermost expressions at or below this tree, in source order.
    pub fn expressions(&self) -> Vec<&Expr> {
        let (own, below) = self.parts();
        own.into_iter().chain(below.into_iter().flat_map(Tree::expressions)).collect()
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        let (own, below) = self.parts_mut();
        own.into_iter().chain(below.into_iter().flat_map(Tree::expressions_mut)).collect()
    }

    /// What pet's YAML calls this kind of tree.
    pub fn type_name(&self) -> &'static str {
        match self {
            Tree::Expression(_) => "expression",
            Tree::Block(..) => "block",
            Tree::Declaration(_, None) => "declaration",
            Tree::Declaration(_, Some(_)) => "declaration-init",
            Tree::If(_, _, None) => "if",
            Tree::If(_, _, Some(_)) => "if-else",
            Tree::For(_) => "for",
            Tree::While(Some(_), _) => "while",
            Tree::While(None, _) => "infinite-loop",
            Tree::Break => "break",
            Tree::Continue => "continue",
        }
    }
}
