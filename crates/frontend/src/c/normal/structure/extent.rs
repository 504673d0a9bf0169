//! The elements that a pointer and a number of bytes stand for.

use super::arguments::{pointee, uncast};
use crate::c::initial::members;
use crate::c::syntax::{Expr, ExprKind};
use crate::c::{Scopes, evaluate};
use crate::{BinaryOp, Extent, Scalar, Type, TypeKind};

/// A run of elements, which may be in rows.
#[derive(Clone)]
pub struct Run<'a> {
    pub start: &'a Expr<'a>,
    /// The lengths of the arrays that `start` points to, outermost first.
    pub rows: Vec<&'a Expr<'a>>,
    pub element: Type,
}

/// The bytes of the numbers in a `ty`, if it holds nothing else and all their bits count.
fn payload(ty: &Type) -> Option<u64> {
    match &ty.kind {
        _ if ty.qualifiers.volatile || ty.qualifiers.atomic => None,
        TypeKind::Scalar(scalar) => (scalar.real() != Scalar::LongDouble).then(|| scalar.size()),
        TypeKind::Array(element, Extent::Constant(length)) => payload(element)?.checked_mul(*length),
        TypeKind::Record(record) if !record.is_union => members(record)
            .into_iter()
            .map(|member| payload(&member.ty).filter(|_| member.bits.is_none()))
            .sum(),
        _ => None,
    }
}

impl<'a> Scopes<'a> {
    /// The ways to see what `pointer` leads to, the one with the most dimensions first.
    pub(super) fn runs(&mut self, pointer: &'a Expr<'a>) -> Vec<Run<'a>> {
        let mut start = uncast(self, pointer);
        match start.kind {
            ExprKind::Address(place)
                if matches!(self.ty(place.ty).kind, TypeKind::Array(..)) && !is_subscripted(place) =>
            {
                start = place
            }
            ExprKind::Address(Expr { kind: ExprKind::Index(base, by), .. }) => {
                start = self.op(base, BinaryOp::Add, by)
            }
            _ => {}
        }
        let starts = Vec::from_iter(std::iter::successors(Some(start), |inner| self.row_of(inner)));
        starts.into_iter().rev().filter_map(|start| self.run(start)).collect()
    }

    /// The address of the row at whose start `pointer` is.
    fn row_of(&mut self, pointer: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
        let (object, subscripts) = match pointer.kind {
            ExprKind::Address(Expr { kind: ExprKind::Element(object, [outer @ .., last]), .. })
                if evaluate(last) == Some(0) =>
            {
                (*object, outer)
            }
            ExprKind::Element(object, subscripts) => (object, subscripts),
            _ => return None,
        };
        let whole = self.named(object, pointer.span);
        let row = subscripts.iter().try_fold(whole, |outer, at| self.index(outer, at, pointer.span).ok())?;
        let ty = self.ty(row.ty);
        (is_subscripted(row) && matches!(ty.kind, TypeKind::Array(..))).then(|| {
            let ty = self.intern(&TypeKind::Pointer(ty.into(), Extent::Unknown).into());
            self.node(ExprKind::Address(row), ty, pointer.span)
        })
    }

    fn run(&mut self, start: &'a Expr<'a>) -> Option<Run<'a>> {
        let mut element = pointee(self.ty(start.ty))?;
        let mut rows = Vec::new();
        while let TypeKind::Array(inner, extent) = element.kind {
            rows.push(self.length(&extent, start.span)?);
            element = *inner;
        }
        // Assignment does not copy padding.
        let may_be_aligned =
            ["aligned", "__aligned__", "_Alignas"].iter().any(|word| self.unit().has_name(word));
        let is_dense =
            payload(&element)? == element.natural_size()? && !(element.record().is_some() && may_be_aligned);
        (is_dense && !start.walk().iter().any(|part| self.is_watched(part))).then_some(Run {
            start,
            rows,
            element,
        })
    }

    /// The size of what the `start` of `run` points to, or with `is_flat` of an element.
    pub(super) fn step_size(&mut self, run: &Run<'a>, is_flat: bool) -> Option<&'a Expr<'a>> {
        let ty = if is_flat { run.element.clone() } else { pointee(self.ty(run.start.ty))? };
        self.size_of(&ty, None, run.start.span).ok()
    }

    /// The element of `run` at these `subscripts` of an array with the rows of `shape`.
    pub(super) fn element_of(
        &mut self,
        run: &Run<'a>,
        shape: &[&'a Expr<'a>],
        subscripts: &[&'a Expr<'a>],
    ) -> Option<&'a Expr<'a>> {
        let mut own = subscripts.to_vec();
        if run.rows.len() != shape.len()
            || !run.rows.iter().zip(shape).all(|(a, b)| crate::c::quotient::is_same(a, b))
        {
            let mut offset = subscripts[0];
            for (length, subscript) in shape.iter().zip(&subscripts[1..]) {
                let first =
                    self.op(self.cast(offset, Scalar::Long), BinaryOp::Mul, self.cast(length, Scalar::Long));
                offset = self.op(first, BinaryOp::Add, subscript);
            }
            own.clear();
            for length in run.rows.iter().rev() {
                evaluate(length).filter(|length| *length > 0)?;
                own.insert(0, self.op(offset, BinaryOp::Rem, length));
                offset = self.op(offset, BinaryOp::Div, length);
            }
            own.insert(0, offset);
        }
        let first = match run.start.kind {
            ExprKind::Address(place) if evaluate(own[0]) == Some(0) => place,
            // More than one would reach into the next members.
            ExprKind::Address(place) if !is_subscripted(place) => return None,
            _ => self.index(run.start, own[0], run.start.span).ok()?,
        };
        own[1..].iter().try_fold(first, |outer, at| self.index(outer, at, run.start.span).ok())
    }
}

fn is_subscripted(place: &Expr) -> bool {
    matches!(place.kind, ExprKind::Element(_, [_, ..]) | ExprKind::Index(..))
}
