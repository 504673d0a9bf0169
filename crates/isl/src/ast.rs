//! isl's AST builder, which isl-rs lacks. Its trees are returned as plain data.

use std::ffi::c_int;

pub use isl_rs::ASTExprOpType as Op;
use isl_rs::{ASTExpr, ASTExprType, ASTNode};

use crate::wrap::Take;
use crate::{Dim, Error, Id, PwAff, Result, Schedule, Set, Val, context};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Int(i64),
    Parameter(String),
    /// The counter of the loop at this depth of the schedule.
    Counter(usize),
    Op(Op, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    For {
        depth: usize,
        init: Expr,
        condition: Expr,
        step: Expr,
        body: Box<Node>,
    },
    If {
        condition: Expr,
        then: Box<Node>,
        otherwise: Option<Box<Node>>,
    },
    Block(Vec<Node>),
    Mark(String, Box<Node>),
    /// One instance of a statement.
    Instance {
        statement: String,
        iterators: Vec<Expr>,
    },
}

unsafe extern "C" {
    fn isl_ast_build_from_context(set: usize) -> usize;
    fn isl_ast_build_free(build: usize) -> usize;
    fn isl_ast_build_set_iterators(build: usize, names: usize) -> usize;
    fn isl_ast_build_node_from_schedule(build: usize, schedule: usize) -> usize;
    fn isl_ast_build_expr_from_set(build: usize, set: usize) -> usize;
    fn isl_ast_build_expr_from_pw_aff(build: usize, function: usize) -> usize;
    fn isl_ast_node_get_type(node: usize) -> c_int;
}

// `isl_ast_node_type`, which isl-rs numbers from 0 and isl from 1.
const FOR: c_int = 1;
const IF: c_int = 2;
const BLOCK: c_int = 3;
const MARK: c_int = 4;
const USER: c_int = 5;

/// Starts the names of counters. No C identifier does, so none equals a parameter.
const COUNTER: char = '#';

/// The most loops that a schedule may nest.
const MAX_DEPTH: usize = 128;

/// Gives up ownership of an isl-rs object.
macro_rules! give {
    ($raw:expr) => {
        std::mem::ManuallyDrop::new($raw).ptr
    };
}

/// Owns an `isl_ast_build`, or null after a failure, which isl's functions pass on.
struct Build(usize);

impl Build {
    fn new(context: &Set) -> Build {
        // SAFETY: the set is live, and ours to give.
        Build(unsafe { isl_ast_build_from_context(give!(context.raw())) })
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        // SAFETY: nothing else owns the builder.
        unsafe { isl_ast_build_free(self.0) };
    }
}

fn non_null(ptr: usize) -> Result<usize> {
    if ptr == 0 || context::with(|ctx| ctx.last_error()) != isl_rs::Error::None_ {
        return Err(context::failure("the AST builder gave no result".into()));
    }
    Ok(ptr)
}

/// The loops that run `schedule`, for parameters in `context`.
pub fn loops(schedule: &Schedule, context: &Set) -> Result<Node> {
    let mut names = context::with(|ctx| isl_rs::IdList::alloc(ctx, 0))?;
    for depth in 0..MAX_DEPTH {
        names = names.add(Id::new(&format!("{COUNTER}{depth}"))?.raw())?;
    }
    let mut build = Build::new(context);
    // SAFETY: the builder is replaced by the one returned; the list and schedule are ours to give.
    let ptr = unsafe {
        build.0 = isl_ast_build_set_iterators(build.0, give!(names));
        isl_ast_build_node_from_schedule(build.0, give!(schedule.raw()))
    };
    node(&ASTNode { ptr: non_null(ptr)?, should_free_on_drop: true })
}

/// The test for `set`, a set of parameters, where `context` holds.
pub fn condition(set: &Set, context: &Set) -> Result<Expr> {
    let context = context.align_params(&set.space()?)?;
    let set = set.align_params(&context.space()?)?;
    let build = Build::new(&context);
    // SAFETY: the builder is live, and the set is ours to give.
    let ptr = unsafe { isl_ast_build_expr_from_set(build.0, give!(set.raw())) };
    expr(&ASTExpr { ptr: non_null(ptr)?, should_free_on_drop: true })
}

/// The value of `function`, a function of parameters, where it is defined and `context` holds.
pub fn value(function: &PwAff, context: &Set) -> Result<Expr> {
    let (function, context) = match context.has_many_params()? {
        true => {
            let function = function.drop_unused_params()?;
            let space = function.domain_space()?;
            let names =
                (0..space.dim(Dim::Param)?).filter_map(|at| space.dim_name(Dim::Param, at).transpose());
            (function, context.on_params(&names.collect::<Result<_>>()?)?)
        }
        false => (function.clone(), context.clone()),
    };
    let context = context.intersect(&function.domain()?)?;
    let function = function.raw().align_params(context.space()?.raw())?;
    let build = Build::new(&context);
    // SAFETY: the builder is live, and the function is ours to give.
    let ptr = unsafe { isl_ast_build_expr_from_pw_aff(build.0, give!(function)) };
    expr(&ASTExpr { ptr: non_null(ptr)?, should_free_on_drop: true })
}

fn malformed() -> Error {
    Error::Failed("the AST builder gave an unexpected node".into())
}

fn expr(raw: &ASTExpr) -> Result<Expr> {
    match raw.get_type()? {
        ASTExprType::Int => match Val::take(raw.int_get_val()?)?.to_i64()? {
            Some(value) => Ok(Expr::Int(value)),
            None => Err(Error::Failed("a loop bound does not fit 64 bits".into())),
        },
        ASTExprType::Id => {
            let name = Id::take(raw.id_get_id()?)?.name()?;
            let depth = name.strip_prefix(COUNTER).and_then(|depth| depth.parse().ok());
            Ok(depth.map_or(Expr::Parameter(name), Expr::Counter))
        }
        ASTExprType::Op => {
            let arguments = (0..raw.op_get_n_arg()?).map(|at| expr(&raw.op_get_arg(at)?));
            Ok(Expr::Op(raw.op_get_type()?, arguments.collect::<Result<_>>()?))
        }
        ASTExprType::Error => Err(malformed()),
    }
}

fn node(raw: &ASTNode) -> Result<Node> {
    let boxed = |raw: ASTNode| node(&raw).map(Box::new);
    // SAFETY: the node is live.
    Ok(match unsafe { isl_ast_node_get_type(raw.ptr) } {
        FOR => {
            let Expr::Counter(depth) = expr(&raw.for_get_iterator()?)? else {
                return Err(malformed());
            };
            Node::For {
                depth,
                init: expr(&raw.for_get_init()?)?,
                condition: expr(&raw.for_get_cond()?)?,
                step: expr(&raw.for_get_inc()?)?,
                body: boxed(raw.for_get_body()?)?,
            }
        }
        IF => Node::If {
            condition: expr(&raw.if_get_cond()?)?,
            then: boxed(raw.if_get_then_node()?)?,
            otherwise: if raw.if_has_else_node()? { Some(boxed(raw.if_get_else_node()?)?) } else { None },
        },
        BLOCK => {
            let children = raw.block_get_children()?;
            let nodes = (0..children.size()?).map(|at| node(&children.get_at(at)?));
            Node::Block(nodes.collect::<Result<_>>()?)
        }
        MARK => Node::Mark(Id::take(raw.mark_get_id()?)?.name()?, boxed(raw.mark_get_node()?)?),
        USER => {
            let Expr::Op(Op::Call, mut iterators) = expr(&raw.user_get_expr()?)? else {
                return Err(malformed());
            };
            let Expr::Parameter(statement) = iterators.remove(0) else {
                return Err(malformed());
            };
            Node::Instance { statement, iterators }
        }
        _ => return Err(malformed()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_named_like_isls_counters_stays_a_parameter() {
        let schedule =
            r#"{ domain: "[c0] -> { S[i] : 0 <= i < c0 }", child: { schedule: "[{ S[i] -> [(i)] }]" } }"#;
        let tree = loops(&schedule.parse().unwrap(), &"{ : }".parse().unwrap()).unwrap();
        let expected = Node::For {
            depth: 0,
            init: Expr::Int(0),
            condition: Expr::Op(Op::Lt, vec![Expr::Counter(0), Expr::Parameter("c0".into())]),
            step: Expr::Int(1),
            body: Box::new(Node::Instance { statement: "S".into(), iterators: vec![Expr::Counter(0)] }),
        };
        assert_eq!(tree, expected);
    }
}
