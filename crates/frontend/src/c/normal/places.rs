//! Makes a variable of each element that gives a size or a pointer and stays in its place, such as `dims[1]`, and
//! an array of what a pointer to one array leads to, such as `*row`.
//!
//! The guard reads such variables before the region starts. It may do so only where the original is certain to. So a
//! *witness* marks each statement that reads one, before later rewrites move the reads around.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Form;
use super::facts::Facts;
use super::pass::{Pass, each};
use super::poly::key;
use super::walk::each_statement;
use crate::c::syntax::{Expr, ExprKind, Loop, ObjectId, Stmt, StmtKind};
use crate::c::{Scopes, evaluate, jumps};
use crate::{Origin, Scalar, Storage, Type, TypeKind};

const WITNESS: &str = "witness";

/// The base pointer that the source is certain to go through where `statement` stands, if it is a witness.
pub fn witnessed<'a>(statement: &Stmt<'a>) -> Option<&'a str> {
    match statement.kind {
        StmtKind::Expr(Expr {
            kind: ExprKind::Cast(Expr { kind: ExprKind::Integer(_, base_pointer), .. }, WITNESS),
            ..
        }) => Some(base_pointer),
        _ => None,
    }
}

impl Scopes<'_> {
    /// The variable whose name is `text`, which names a part of `root`, or of what that leads to through `base_pointer`.
    pub(super) fn place(
        &mut self,
        text: String,
        ty: Type,
        root: ObjectId,
        base_pointer: Option<String>,
    ) -> ObjectId {
        self.objects
            .iter()
            .position(|object| object.origin == Origin::Place && object.name == text)
            .map(ObjectId)
            .unwrap_or_else(|| {
                let owner = self.object(root).clone();
                let storage =
                    if owner.storage == Storage::Global { Storage::Global } else { Storage::Static };
                let object = self.add_object(text, ty, storage, Origin::Place);
                self.objects[object.0].base_pointer = base_pointer.or(owner.base_pointer);
                object
            })
    }
}

/// What the statement evaluates whenever it is reached.
fn first_reads<'a>(statement: &Stmt<'a>) -> Vec<&'a Expr<'a>> {
    let own = match statement.kind {
        StmtKind::For(Loop { init, condition, .. }) => init
            .iter()
            .flat_map(|init| init.flat())
            .flat_map(|statement| statement.parts().0)
            .chain(*condition)
            .collect(),
        StmtKind::Do(body, _) if jumps::has_break(body) => Vec::new(),
        _ => statement.parts().0,
    };
    own.into_iter().flat_map(Expr::unconditional).collect()
}

pub fn witness<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, _: &mut Form<'a>) -> &'a Stmt<'a> {
    let of = |scopes: &mut Scopes<'a>, reads: Vec<&'a Expr<'a>>, at: &Stmt<'a>| {
        let base_pointers = BTreeSet::from_iter(
            reads
                .into_iter()
                .filter_map(Expr::object)
                .filter_map(|object| scopes.object(object).base_pointer.clone()),
        );
        let void = scopes.intern(&TypeKind::Void.into());
        let each = base_pointers.iter().map(|base_pointer| {
            let name = scopes.node(
                ExprKind::Integer(None, scopes.arena.alloc_str(base_pointer)),
                Scalar::Int,
                at.span,
            );
            at.with(StmtKind::Expr(scopes.node(ExprKind::Cast(name, WITNESS), void, at.span)))
        });
        Vec::from_iter(each)
    };
    each_statement(scopes, region, |scopes, statement| {
        let mut all = of(scopes, first_reads(statement), statement);
        let mut whole = *statement;
        if let StmtKind::For(header @ Loop { step: Some(step), body, .. }) = statement.kind
            && let inside @ [_, ..] = &of(scopes, step.unconditional(), statement)[..]
            && !jumps::has_break(body)
        {
            whole = header.around(*scopes.block(&[inside, &[*body]].concat(), body), statement, scopes);
        }
        all.push(whole);
        Some(if all.len() == 1 {
            whole
        } else {
            statement.with(StmtKind::Declaration(scopes.arena.alloc_slice_copy(&all), false))
        })
    })
}

/// Adds what is read outside branches and loops on data.
fn add_certain<'a>(scopes: &Scopes<'a>, facts: &Facts, statement: &Stmt<'a>, found: &mut Vec<&'a Expr<'a>>) {
    let (own, below) = statement.parts();
    found.extend(first_reads(statement));
    let is_fixed =
        |part: &&Expr| part.subscripts().into_iter().all(|subscript| facts.is_invariant(scopes, subscript));
    if own.into_iter().flat_map(Expr::walk).all(|part| is_fixed(&part)) {
        let reached =
            below.iter().position(|statement| statement.jump().is_some()).map_or(below.len(), |at| at + 1);
        below[..reached].iter().for_each(|statement| add_certain(scopes, facts, statement, found));
    }
}

/// The variables whose elements or members the region writes or takes the address of.
pub fn written<'a>(region: &'a Stmt<'a>) -> HashSet<ObjectId> {
    let root = |mut place: &'a Expr<'a>| {
        while let ExprKind::Member(base, _) | ExprKind::Index(base, _) = place.kind {
            place = base;
        }
        place.object()
    };
    let places = region.expressions().filter_map(|expr| {
        if let ExprKind::Address(place) = expr.kind { Some(place) } else { expr.target() }
    });
    places.filter_map(root).collect()
}

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let facts = &Facts::of(scopes, region);
    let written = written(region);
    let mut certain = Vec::new();
    add_certain(scopes, facts, region, &mut certain);
    let mut indices = Vec::from_iter(region.expressions().flat_map(Expr::subscripts));
    for statement in region.walk() {
        match statement.kind {
            StmtKind::Declare(_, Some(store)) | StmtKind::Expr(store)
                if store.changed().is_some_and(|object| facts.is_index(scopes, object)) =>
            {
                indices.extend(matches!(store.kind, ExprKind::Assign(None, ..)).then_some(store))
            }
            _ if statement.is_loop() => indices.extend(statement.parts().0),
            _ => {}
        }
    }
    let is_fixed = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| {
        let ExprKind::Element(array, subscripts @ [_, ..]) = expr.kind else { return false };
        let name = scopes.named(array, expr.span);
        !facts.has_calls
            && !scopes.is_watched(expr)
            && subscripts.iter().chain([&name]).all(|expr| facts.is_invariant(scopes, expr))
    };
    let moving = HashSet::<ObjectId>::from_iter(
        region.expressions().filter(|expr| !is_fixed(scopes, expr)).filter_map(Expr::object),
    );
    let is_assigned =
        |array| region.expressions().filter_map(Expr::target).any(|target| target.object() == Some(array));
    // One text for `grids[from]` and `grids[1 - (1 - from)]`.
    let mut texts = HashMap::new();
    let mut text_of = |scopes: &mut Scopes<'a>, expr: &'a Expr<'a>| -> String {
        texts.entry(key(expr)).or_insert_with(|| scopes.text_of(expr)).clone()
    };
    let mut wanted = HashSet::new();
    for expr in indices
        .into_iter()
        .flat_map(Expr::walk)
        .chain(region.expressions().filter(|expr| scopes.ty(expr.ty).is_pointer()))
        .collect::<Vec<_>>()
    {
        let Some(array) = expr.object().filter(|_| is_fixed(scopes, expr)) else { continue };
        // The rows of a table that is walked through stay its rows.
        if if expr.ty.integer().is_some() {
            !written.contains(&array)
        } else {
            scopes.ty(expr.ty).is_pointer() && !moving.contains(&array) && !is_assigned(array)
        } {
            wanted.insert(text_of(scopes, expr));
        }
    }
    let certain = HashSet::<String>::from_iter(
        certain
            .into_iter()
            .filter(|expr| is_fixed(scopes, expr))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|expr| text_of(scopes, expr)),
    );
    let is_whole = |array| {
        let mut uses = region.expressions().filter(|expr| expr.object() == Some(array));
        uses.all(|expr| matches!(expr.subscripts()[..], [first, _, ..] if evaluate(first) == Some(0)))
    };
    let whole =
        HashSet::<ObjectId>::from_iter(region.mentioned().into_iter().filter(|array| {
            !form.is_for_device && scopes.object(*array).ty.is_pointer() && is_whole(*array)
        }));
    let region = each(scopes, |scopes, expr| {
        let ExprKind::Element(array, subscripts @ [_, ..]) = expr.kind else { return None };
let found = scopes.object(array).clone();
let name = scopes.named(array, expr.span);
        let (object, rest) = if is_fixed(scopes, expr) && let text = text_of(scopes, expr) && wanted.contains(&text) {
            let mut lengths = found.ty.shape().0.into_iter().zip(subscripts);
            let exists = !found.ty.is_pointer()
                && lengths.all(|pair| matches!((pair.0, evaluate(pair.1)), (crate::Extent::Constant(length), Some(at @ 0..)) if at < (*length).into()));
            (exists || certain.contains(&text)).then_some(())?;
            (scopes.place(text.clone(), scopes.ty(expr.ty), array, (!exists).then_some(text)), &[][..])
        } else {
            let TypeKind::Pointer(target, _) = &found.ty.kind else { return None };
            let TypeKind::Array(element, length) = &target.kind else { return None };
            (whole.contains(&array) && found.base_pointer.is_none() && facts.is_invariant(scopes, name) && !scopes.is_watched(expr)).then_some(())?;
            let ty = Type { kind: TypeKind::Pointer(element.clone(), length.clone()), alias: None, ..found.ty.clone() };
            let row = scopes.value(format!("(*{})", found.name), ty);
            scopes.objects[row.0].storage = if scopes.is_reachable(array) { Storage::Local } else { found.storage };
            (row, &subscripts[1..])
        };
        subscripts[..subscripts.len() - rest.len()].iter().chain([&name]).for_each(|expr| form.rely_on(scopes, expr));
        form.has_gained = true;
        Some(scopes.in_place_of(expr, ExprKind::Element(object, rest)))
    })
    .statement(region);
    scopes.with_values(region, &Default::default())
}
