//! The bodies of callees: inlined if they are `inline`, and summaries of their effects otherwise.

use std::mem::{replace, take};
use std::rc::Rc;

use super::{Read, Reader};
use crate::c::syntax::{Function, ObjectId, Stmt, StmtKind};
use crate::pet::Op;
use crate::pet::term::{Mode, Node, NodeKind, Summary, Term, TermKind, VarId};
use crate::{Type, TypeKind};

/// Calls beyond this many stay calls: a chain of functions that each call the next twice doubles the code.
const MAX_INLINED: usize = 1000;

/// What runs before an expression statement.
#[derive(Default)]
pub struct Inlined {
    /// Each with the rank of its call.
    results: Vec<(usize, VarId)>,
    bodies: Vec<Node>,
}

#[derive(Default)]
pub struct Counts {
    results: usize,
    subscripts: usize,
    calls: usize,
    seen: usize,
}

impl Counts {
    /// The rank of a call whose arguments are yet to be read. A call that the source ends earlier gets a higher one.
    pub fn next_call(&mut self) -> usize {
        self.seen += 1;
        self.seen
    }
}

/// Stands for the value of an inlined call that has none.
const NOTHING: TermKind = TermKind::Int(0);

impl<'a> Reader<'a> {
    /// The expression statement that `read` gives, after the calls that it inlines.
    pub(super) fn with_inlining(&mut self, read: impl FnOnce(&mut Self) -> Read<Node>) -> Read<Node> {
        let outer = self.inlined.replace(Inlined::default());
        let node = read(self);
        let Inlined { mut results, bodies } = replace(&mut self.inlined, outer).unwrap_or_default();
        let node = node?;
        if bodies.is_empty() {
            return Ok(node);
        }
        let is_nothing = matches!(&node.kind, NodeKind::Expr(Term { kind: TermKind::Int(_), ty, .. }) if ty.kind == TypeKind::Void);
        results.sort();
        let declarations =
            results.into_iter().rev().map(|(_, result)| NodeKind::Declare(result, None).into());
        Ok(NodeKind::Block(declarations.chain(bodies).chain((!is_nothing).then_some(node)).collect(), true)
            .into())
    }

    /// The body of `function`. A final `return` assigns to `result`, or only evaluates its operand.
    fn body(&mut self, name: &'a str, function: Function<'a>, result: Option<VarId>) -> Read<Node> {
        let (statements, returned) = match function.body {
            [rest @ .., Stmt { kind: StmtKind::Return(value), .. }] => (rest, *value),
            all => (all, None),
        };
        let last = |this: &mut Self| {
            let Some(value) = returned else { return Ok(None) };
            let value = this.term(value)?;
            let target =
                result.map(|result| Term::variable(result, &this.variables[result.0].ty, Mode::Write));
            let term =
                target.into_iter().fold(value, |value, target| Term::binary(Op::Assign(None), target, value));
            Ok(Some(NodeKind::Expr(term).into()))
        };
        let count = self.locals.len();
        let outer = (take(&mut self.renamed), self.inlined.take());
        self.locals.extend(statements.iter().flat_map(Stmt::declared));
        self.open.push(name);
        let body = statements
            .iter()
            .try_for_each(|statement| self.scopes.check(statement))
            .and_then(|()| self.block(statements, last));
        self.open.pop();
        self.locals.truncate(count);
        (self.renamed, self.inlined) = outer;
        Ok(body?.into())
    }

    /// Inlines a call if that is possible, and gives what stands for its value.
    pub(super) fn inline(
        &mut self,
        name: &'a str,
        arguments: &[Term],
        object: Option<ObjectId>,
        rank: usize,
    ) -> Option<TermKind> {
        self.inlined.as_ref().filter(|_| !self.open.contains(&name) && self.counts.calls < MAX_INLINED)?;
        self.scopes.site.outline.in_header(name, &["inline", "__inline", "__inline__"])?;
        let TypeKind::Function(result, _) = self.scopes.object(object?).ty.kind.clone() else { return None };
        let function =
            self.scopes.function(name).filter(|found| found.parameters.len() == arguments.len())?;
        let changed: Vec<_> =
            function.body.iter().flat_map(Stmt::expressions).filter_map(|expr| expr.changed()).collect();
        let is_pointer = |parameter: &ObjectId| self.scopes.object(*parameter).ty.is_pointer();
        let pairs = || function.parameters.iter().zip(arguments);
        if result.is_pointer()
            || pairs().any(|(one, argument)| {
                is_pointer(one) && (changed.contains(one) || argument.as_pointer().is_none())
            })
        {
            return None;
        }

        self.counts.calls += 1;
        let result = (result.kind != TypeKind::Void).then(|| {
            self.counts.results += 1;
            self.new_variable(format!("__pet_ret_{}", self.counts.results - 1), &result)
        });
        let mut nodes = Vec::new();
        for (parameter, argument) in pairs() {
            if self.scopes.object(*parameter).ty.is_pointer() {
                let pointer = self.fixed(argument.clone(), &mut nodes);
                self.pointers.insert(*parameter, pointer);
            } else {
                self.make_unique(*parameter);
                nodes.push(NodeKind::Declare(self.variable(*parameter), Some(argument.clone())).into());
            }
        }
        nodes.push(self.body(name, function, result).ok()?);
        let inlined = self.inlined.as_mut()?;
        inlined.results.extend(result.map(|result| (rank, result)));
        inlined.bodies.push(NodeKind::Block(nodes, true).into());
        Some(
            result.map_or(NOTHING, |result| {
                Term::variable(result, &self.variables[result.0].ty, Mode::Read).kind
            }),
        )
    }

    /// `pointer` with each subscript in a variable of its own, which one of `nodes` declares.
    fn fixed(&mut self, mut pointer: Term, nodes: &mut Vec<Node>) -> Term {
        match &mut pointer.kind {
            TermKind::Op(_, operand) => *operand = vec![self.fixed(operand.remove(0), nodes)],
            TermKind::Access(reference) => {
                for subscript in reference.path.iter_mut().flat_map(|(_, subscripts)| subscripts) {
                    let ty = Type::from(crate::Scalar::Int);
                    let copy = self.new_variable(format!("__pet_arg_{}", self.counts.subscripts), &ty);
                    self.counts.subscripts += 1;
                    nodes.push(
                        NodeKind::Declare(
                            copy,
                            Some(replace(subscript, Term::variable(copy, &ty, Mode::Read))),
                        )
                        .into(),
                    );
                }
            }
            _ => {}
        }
        pointer
    }

    /// The function that stands for the effects of `name`, if pet's model can hold its body.
    pub(super) fn summary(&mut self, name: &'a str) -> Option<Rc<Summary>> {
        let attribute =
            self.scopes.site.outline.in_header(name, &["pencil_access"]).filter(|_| self.options.pencil);
        let name = attribute.and_then(|tokens| tokens.get(2)?.name()).unwrap_or(name);
        if let Some(known) = self.summaries.get(name) {
            return known.clone();
        }
        // A call from within the function finds this.
        self.summaries.insert(name, None);
        let function = self.scopes.function(name)?;
        let parameters: Vec<_> =
            function.parameters.iter().map(|parameter| self.variable(*parameter)).collect();
        let names = parameters.iter().map(|parameter| self.variables[parameter.0].name.clone()).collect();
        let outer = (replace(&mut self.taken, names), take(&mut self.counts));
        let body = self.body(name, function, None);
        (self.taken, self.counts) = outer;
        let summary = Some(Rc::new(Summary { parameters, body: body.ok()? }));
        self.summaries.insert(name, summary.clone());
        summary
    }
}
