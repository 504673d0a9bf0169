//! Finds the value that an initialiser gives each part of an object.

use std::collections::BTreeMap;

use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;

use super::scope::Scopes;
use super::syntax::{Expr, ExprKind};
use super::{evaluate, literal};
use crate::limits::MAX_STATEMENTS;
use crate::{Diagnostic, Extent, Member, Record, Span, Storage, Type, TypeKind};

type Read<T> = Result<T, Diagnostic>;

/// The position of a part in each array or record around it, outermost first.
type Path = Vec<u64>;

#[derive(Clone)]
pub enum Initial<'a> {
    Whole(&'a Expr<'a>),
    /// The others are zero.
    Parts(BTreeMap<u64, Initial<'a>>),
}

/// The members that take an initial value.
pub fn members(record: &Record) -> Vec<&Member> {
    record
        .members
        .get()
        .into_iter()
        .flatten()
        .filter(|member| member.name.is_some() || member.bits.is_none())
        .collect()
}

fn is_union(ty: &Type) -> bool {
    ty.record().is_some_and(|record| record.is_union)
}

fn part(ty: &Type, at: u64) -> Option<&Type> {
    match &ty.kind {
        TypeKind::Array(element, Extent::Constant(length)) => (at < *length).then_some(element),
        TypeKind::Array(element, Extent::Unknown) => Some(element),
        TypeKind::Record(record) => members(record).get(usize::try_from(at).ok()?).map(|member| &member.ty),
        _ => None,
    }
}

fn part_at<'t>(ty: &'t Type, path: &[u64]) -> Option<&'t Type> {
    path.iter().try_fold(ty, |ty, at| part(ty, *at))
}

fn has_parts(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Array(..) | TypeKind::Record(_))
}

fn holds_text(ty: &Type) -> bool {
    matches!(&ty.kind, TypeKind::Array(element, _) if element.scalar().is_some_and(|ty| ty.size() == 1))
}

/// Moves on to the part that the next value without a designator goes to. The path is empty after the last.
fn advance(ty: &Type, path: &mut Path) {
    while let Some(at) = path.pop() {
        if part_at(ty, path).is_some_and(|owner| !is_union(owner) && part(owner, at + 1).is_some()) {
            return path.push(at + 1);
        }
    }
}

fn path_to(record: &Record, name: &str) -> Option<Path> {
    (0..).zip(members(record)).find_map(|(at, member)| match &member.name {
        Some(own) => (own == name).then(|| vec![at]),
        None => Some([vec![at], path_to(member.ty.record()?, name)?].concat()),
    })
}

impl<'a> Initial<'a> {
    fn set(&mut self, ty: &Type, path: &[u64], value: Initial<'a>) -> Option<()> {
        let [at, rest @ ..] = path else {
            *self = value;
            return Some(());
        };
        let Initial::Parts(parts) = self else { return None };
        parts.retain(|other, _| other == at || !is_union(ty));
        parts.entry(*at).or_insert(Initial::Parts(BTreeMap::new())).set(part(ty, *at)?, rest, value)
    }

    pub fn values(&self) -> Vec<&'a Expr<'a>> {
        match self {
            Initial::Whole(value) => vec![value],
            Initial::Parts(parts) => parts.values().flat_map(Initial::values).collect(),
        }
    }

    /// `ty` with the length that this value gives it, if it has none.
    pub fn completing(&self, ty: &Type) -> Type {
        match (&ty.kind, self) {
            (TypeKind::Array(element, Extent::Unknown), Initial::Parts(parts)) => {
                let length = parts.last_key_value().map_or(0, |(last, _)| last + 1);
                TypeKind::Array(element.clone(), Extent::Constant(length)).into()
            }
            _ => ty.clone(),
        }
    }
}

impl<'a> Scopes<'a> {
    /// `ty` with the length that the initialiser gives it, if it has none and that can be found.
    pub(super) fn completed(&mut self, name: &str, ty: Type, initializer: &Node<Initializer>) -> Type {
        let TypeKind::Array(element, Extent::Unknown) = &ty.kind else { return ty };
        // An earlier declaration may have given a greater length.
        let is_global = self.state.storage == Storage::Global;
        if matches!(element.kind, TypeKind::Opaque(_)) || is_global && self.lookup_outside(name).is_some() {
            return ty;
        }
        // A long table need not be read.
        if let Initializer::List(items) = &initializer.node
            && items.len() > 1
            && items.iter().all(|item| item.node.designation.is_empty())
        {
            let count = |item: &Node<InitializerListItem>| {
                let first = &self.unit().tokens[self.fragment().tokens(item.node.initializer.span).start];
                let is_list = matches!(item.node.initializer.node, Initializer::List(_));
                if first.is_bulk() { first.items() } else { (1, is_list.into()) }
            };
            let (all, lists) =
                items.iter().map(count).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
            if !has_parts(element) || lists == all {
                return TypeKind::Array(element.clone(), Extent::Constant(all as u64)).into();
            }
        }
        let known = self.literals.len();
        let initial = self.initial(&ty, initializer);
        self.literals.truncate(known);
        initial.map_or(ty.clone(), |initial| initial.completing(&ty))
    }

    pub(super) fn initial(&mut self, ty: &Type, initializer: &Node<Initializer>) -> Read<Initial<'a>> {
        match &initializer.node {
            Initializer::List(items) => self.listed(ty, items, self.span(initializer.span)),
            Initializer::Expression(value) => {
                let value = self.expression(value)?;
                self.fitting(ty, value).ok_or_else(|| Diagnostic::unsupported(value.span, "this initialiser"))
            }
        }
    }

    /// `value` as that of a whole `ty`, unless it is only that of the first part.
    fn fitting(&self, ty: &Type, value: &'a Expr<'a>) -> Option<Initial<'a>> {
        match (&ty.kind, value.kind) {
            (TypeKind::Array(_, extent), ExprKind::Text(text)) if holds_text(ty) => {
                let room = if let Extent::Constant(length) = extent { *length } else { u64::MAX };
                let bytes = (0..room).zip(literal::bytes(text)?.into_iter().chain([0]));
                let element = part(ty, 0)?.scalar()?;
                let value =
                    |byte: u8| Initial::Whole(self.cast(self.integer(byte.into(), value.span), element));
                Some(Initial::Parts(bytes.map(|(at, byte)| (at, value(byte))).collect()))
            }
            (TypeKind::Array(..), _) => None,
            (TypeKind::Record(_), _) => (self.ty(value.ty).kind == ty.kind).then_some(Initial::Whole(value)),
            _ => Some(Initial::Whole(value)),
        }
    }

    pub(super) fn listed(
        &mut self,
        ty: &Type,
        items: &[Node<InitializerListItem>],
        span: Span,
    ) -> Read<Initial<'a>> {
        let refusal = |span| Diagnostic::unsupported(span, "this initialiser");
        let mut all = Initial::Parts(BTreeMap::new());
        let is_text = |item: &Node<InitializerListItem>| matches!(&item.node.initializer.node, Initializer::Expression(one) if matches!(one.node, Expression::StringLiteral(_)));
        self.complete(ty.shape().1);
        match items {
            [only] if !has_parts(ty) || holds_text(ty) && is_text(only) => {
                return self.initial(ty, &only.node.initializer);
            }
            _ if !ty.variable_lengths().is_empty() && !ty.is_pointer() => return Err(refusal(span)),
            _ => {}
        }
        let mut path = vec![0];
        for item in items {
            let span = self.span(item.span);
            let mut copies = 1;
            if !item.node.designation.is_empty() {
                (path, copies) =
                    self.designated_part(ty, &item.node.designation).ok_or_else(|| refusal(span))?;
            }
            let depth = path.len();
            let part_of = |path: &Path| part_at(ty, path).filter(|_| !path.is_empty());
            let value = match &item.node.initializer.node {
                Initializer::List(inner) => {
                    self.listed(part_of(&path).ok_or_else(|| refusal(span))?, inner, span)?
                }
                Initializer::Expression(value) => {
                    let value = self.expression(value)?;
                    // Without braces, it goes to the first part that it fits.
                    loop {
                        match self.fitting(part_of(&path).ok_or_else(|| refusal(span))?, value) {
                            Some(value) => break value,
                            None if matches!(value.kind, ExprKind::Text(_))
                                && part_of(&path).is_some_and(holds_text) =>
                            {
                                return Err(refusal(span));
                            }
                            None => path.push(0),
                        }
                    }
                }
            };
            if copies > 1
                && !matches!(value, Initial::Whole(one) if !self.has_effects(one) && depth == path.len())
            {
                return Err(refusal(span));
            }
            for _ in 0..copies {
                all.set(ty, &path, value.clone()).ok_or_else(|| refusal(span))?;
                advance(ty, &mut path);
            }
        }
        Ok(all)
    }

    /// The first part that `designators` select, and the number of parts if they end with a range.
    fn designated_part(&mut self, ty: &Type, designators: &[Node<Designator>]) -> Option<(Path, u64)> {
        let mut path = Path::new();
        let mut count = 1;
        let mut number = |node| u64::try_from(evaluate(self.expression(node).ok()?)?).ok();
        for designator in designators {
            match &designator.node {
                _ if count > 1 => return None,
                Designator::Index(at) => path.push(number(at)?),
                Designator::Member(name) => {
                    path.extend(path_to(part_at(ty, &path)?.record()?, &name.node.name)?)
                }
                Designator::Range(range) => {
                    path.push(number(&range.node.from)?);
                    count = number(&range.node.to)?.checked_sub(*path.last()?)?.checked_add(1)?;
                }
            }
        }
        (count <= MAX_STATEMENTS as u64).then_some((path, count))
    }
}
