//! The banks that unrolling needs, and the accesses that each bank must serve.

use scopc_frontend::VarId;

use super::{ceiling, common_multiple};
use crate::nest::{Form, Nest, Reference};

/// The loops of a nest, as far as banks depend on them.
pub struct Lanes<'a> {
    pub unroll: &'a [i64],
    /// For each axis, whether its lanes have all its values.
    pub is_whole: &'a [bool],
}

impl Lanes<'_> {
    /// Whether each lane of a subscript keeps to its banks. Otherwise Vitis has to assume that all lanes meet in one.
    fn is_aligned(&self, form: &Form) -> bool {
        let moving =
            form.steps.iter().zip(self.is_whole).filter(|(step, is_whole)| **step != 0 && !**is_whole);
        form.offset.is_some() && moving.count() <= 1
    }

    /// Raises `banks`, those of a buffer with these `lengths`, to what `reference` can use.
    pub fn raise(&self, reference: &Reference, lengths: &[i64], banks: &mut [i64]) {
        for ((form, length), banks) in reference.forms.iter().zip(lengths).zip(banks) {
            let Some(form) = form.as_ref().filter(|form| self.is_aligned(form)) else { continue };
            let unrolled = form.steps.iter().zip(self.unroll).filter(|one| *one.1 > 1);
            let wanted = unrolled.map(|(step, unroll)| step.abs() * unroll).fold(1, i64::max);
            *banks = common_multiple(*banks, wanted).min(*length);
        }
    }

    /// The elements that one bank gives `references`, which differ only by their offsets.
    fn elements(&self, references: &[&Reference], lengths: &[i64], banks: &[i64]) -> i64 {
        let mut count = 1;
        let mut unaligned = 0;
        for (dim, form) in references[0].forms.iter().enumerate() {
            let Some(form) = form.as_ref().filter(|form| self.is_aligned(form)) else {
                let moves = |at: usize| form.as_ref().is_none_or(|form| form.steps[at] != 0);
                unaligned |= (0..self.unroll.len()).map(|at| u64::from(moves(at)) << at).sum::<u64>();
                continue;
            };
            let offsets = || references.iter().filter_map(|reference| reference.forms[dim].as_ref()?.offset);
            let lanes: i64 =
                form.steps.iter().zip(self.unroll).map(|(step, unroll)| step.abs() * (unroll - 1)).sum();
            let span = 1 + lanes + offsets().max().unwrap_or(0) - offsets().min().unwrap_or(0);
            count *= ceiling(span.min(lengths[dim]), banks[dim]);
        }
        (0..self.unroll.len())
            .filter(|at| unaligned >> at & 1 == 1)
            .fold(count, |count, at| count.saturating_mul(self.unroll[at]))
    }

    /// Whether some lane of `reference` may reach any bank.
    pub fn strays(&self, reference: &Reference) -> bool {
        reference.forms.iter().any(|form| form.as_ref().is_none_or(|form| !self.is_aligned(form)))
    }

    /// The reads and the writes of one iteration of `nest` in the busiest bank of `array`. `has_line` says that each element is
    /// read once.
    pub fn accesses(
        &self,
        nest: &Nest,
        array: VarId,
        lengths: &[i64],
        banks: &[i64],
        has_line: bool,
    ) -> [i64; 2] {
        if lengths == banks {
            return [0; 2];
        }
        let is_alike = |a: &Reference, b: &Reference| {
            a.forms.iter().zip(&b.forms).all(|pair| match pair {
                (Some(a), Some(b)) => a.steps == b.steps && a.offset.is_some() && b.offset.is_some(),
                _ => false,
            })
        };
        let mut total = [0; 2];
        for writes in [false, true] {
            let is_wanted = |reference: &&Reference| {
                reference.array == array
                    && !reference.is_repeat
                    && if writes { reference.writes } else { reference.reads }
            };
            let mut left = Vec::from_iter(nest.references.iter().filter(is_wanted).take(if has_line {
                1
            } else {
                usize::MAX
            }));
            while let Some(first) = left.pop() {
                let mut group = Vec::from_iter(left.extract_if(.., |other| is_alike(first, other)));
                group.push(first);
                let apart = self.elements(&[first], lengths, banks).saturating_mul(group.len() as i64);
                total[usize::from(writes)] += self.elements(&group, lengths, banks).min(apart).min(1 << 40);
            }
        }
        total
    }
}
