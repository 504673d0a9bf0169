//! Integer expressions of counters and parameters, kept as normalised sums.
//!
//! They are computed in `long`, and `range` shows that they fit.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use scopc_frontend::{Linear, VarId};

use super::CounterId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Counter(CounterId),
    /// The iterator at this position of a statement. Lowering puts a value in its place.
    Iterator(usize),
    Parameter(VarId),
    Min(Vec<Int>),
    Max(Vec<Int>),
    /// Division that rounds down.
    Floor(Int, i128),
    /// C's `/`.
    Quotient(Int, i128),
    /// C's `%`.
    Remainder(Int, i128),
    Select(Box<Condition>, Int, Int),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Int {
    /// No factor is zero.
    pub(crate) terms: BTreeMap<Atom, i128>,
    pub(crate) constant: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Always(bool),
    Compare(Int, Relation, Int),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

impl From<i128> for Int {
    fn from(constant: i128) -> Int {
        Int { terms: BTreeMap::new(), constant }
    }
}

impl From<&Linear> for Int {
    fn from(linear: &Linear) -> Int {
        let terms = linear.terms.iter().map(|(id, factor)| (Atom::Parameter(*id), (*factor).into()));
        Int { terms: terms.collect(), constant: linear.constant.into() }
    }
}

impl From<Atom> for Int {
    fn from(atom: Atom) -> Int {
        let folded = match &atom {
            Atom::Floor(a, b) if a.terms.values().all(|factor| factor % b == 0) => {
                let terms = a.terms.iter().map(|(atom, factor)| (atom.clone(), factor / b)).collect();
                return Int { terms, constant: a.constant.div_euclid(*b) };
            }
            Atom::Quotient(a, b) => a.as_constant().map(|a| a / b),
            Atom::Remainder(a, b) => a.as_constant().map(|a| a % b),
            Atom::Min(parts) => {
                parts.iter().try_fold(i128::MAX, |least, part| Some(least.min(part.as_constant()?)))
            }
            Atom::Max(parts) => {
                parts.iter().try_fold(i128::MIN, |most, part| Some(most.max(part.as_constant()?)))
            }
            Atom::Select(test, a, b) if let Condition::Always(holds) = **test => {
                return if holds { a } else { b }.clone();
            }
            _ => None,
        };
        folded.map_or_else(|| Int { terms: BTreeMap::from([(atom, 1)]), constant: 0 }, Int::from)
    }
}

impl<T: Into<Int>> Add<T> for Int {
    type Output = Int;

    fn add(mut self, other: T) -> Int {
        let other = other.into();
        for (atom, factor) in other.terms {
            *self.terms.entry(atom).or_default() += factor;
        }
        self.terms.retain(|_, factor| *factor != 0);
        Int { constant: self.constant + other.constant, ..self }
    }
}

impl<T: Into<Int>> Sub<T> for Int {
    type Output = Int;

    fn sub(self, other: T) -> Int {
        self.add(other.into().mul(-1))
    }
}

impl Mul<i128> for Int {
    type Output = Int;

    fn mul(self, by: i128) -> Int {
        let terms = self.terms.into_iter().filter(|_| by != 0).map(|(atom, factor)| (atom, factor * by));
        Int { terms: terms.collect(), constant: self.constant * by }
    }
}

/// Gives the new value of a counter, an iterator or a parameter, or `None` to keep it.
pub type Substitution<'a> = &'a dyn Fn(&Atom) -> Option<Int>;

impl Int {
    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn substituted(&self, with: Substitution) -> Int {
        let all = |parts: &[Int]| parts.iter().map(|part| part.substituted(with)).collect();
        self.with_terms(&mut |atom| {
            Some(match atom {
                Atom::Min(parts) => Atom::Min(all(parts)).into(),
                Atom::Max(parts) => Atom::Max(all(parts)).into(),
                Atom::Floor(a, b) => Atom::Floor(a.substituted(with), *b).into(),
                Atom::Quotient(a, b) => Atom::Quotient(a.substituted(with), *b).into(),
                Atom::Remainder(a, b) => Atom::Remainder(a.substituted(with), *b).into(),
                Atom::Select(test, a, b) => {
                    Atom::Select(test.substituted(with).into(), a.substituted(with), b.substituted(with))
                        .into()
                }
                plain => return with(plain),
            })
        })
    }

    /// With what `change` gives in place of the atoms of its own terms.
    pub fn with_terms(&self, change: &mut dyn FnMut(&Atom) -> Option<Int>) -> Int {
        let each = self
            .terms
            .iter()
            .map(|(atom, factor)| change(atom).unwrap_or_else(|| atom.clone().into()) * *factor);
        each.fold(self.constant.into(), Int::add)
    }

    /// With `value` in place of `counter`.
    pub fn at(&self, counter: CounterId, value: &Int) -> Int {
        self.substituted(&|atom| (*atom == Atom::Counter(counter)).then(|| value.clone()))
    }

    /// The least and the greatest value, if it is a sum of counters that each lie between 0 and their `last`.
    pub fn bounds(&self, last: &dyn Fn(CounterId) -> Option<i128>) -> Option<(i128, i128)> {
        self.terms.iter().try_fold((self.constant, self.constant), |(low, high), (atom, factor)| {
            let most = match atom {
                Atom::Counter(counter) => last(*counter)?,
                Atom::Quotient(a, by) => a.bounds(last).filter(|(low, _)| *low >= 0)?.1 / by,
                Atom::Remainder(a, by) => a.bounds(last).filter(|(low, _)| *low >= 0)?.1.min(by - 1),
                _ => return None,
            };
            Some((low + (most * factor).min(0), high + (most * factor).max(0)))
        })
    }

    /// The most by which it lies below `last`, if some bound of each plainly says so.
    pub fn most_below(&self, last: &Int) -> Option<i128> {
        let bounds =
            |int: &Int, sign: i128| match int.terms.first_key_value().filter(|_| int.terms.len() == 1) {
                Some((Atom::Max(all), 1)) if sign < 0 => {
                    Vec::from_iter(all.iter().map(|one| one.clone() + int.constant))
                }
                Some((Atom::Min(all), 1)) if sign > 0 => {
                    Vec::from_iter(all.iter().map(|one| one.clone() + int.constant))
                }
                _ => vec![int.clone()],
            };
        let lasts = bounds(last, 1);
        let distances = |first: Int| {
            Vec::from_iter(lasts.iter().filter_map(|last| (last.clone() - first.clone()).as_constant()))
        };
        bounds(self, -1).into_iter().flat_map(distances).min()
    }

    /// That of `atom`, where it is a term of its own.
    pub fn factor(&self, atom: &Atom) -> i128 {
        self.terms.get(atom).copied().unwrap_or(0)
    }

    /// Whether one of its terms is a quotient or a remainder.
    pub fn has_division(&self) -> bool {
        self.terms
            .keys()
            .any(|atom| matches!(atom, Atom::Floor(..) | Atom::Quotient(..) | Atom::Remainder(..)))
    }

    /// Whether it is the least or the greatest of some sums, of which one has `counter` as a term and the others lack it.
    pub fn levels_off(&self, counter: CounterId) -> bool {
        let Some((Atom::Min(parts) | Atom::Max(parts), _)) =
            self.terms.first_key_value().filter(|_| self.terms.len() == 1)
        else {
            return false;
        };
        parts.iter().filter(|part| part.mentions(counter)).count() == 1
            && parts.iter().all(|part| part.slope(counter).is_some())
    }

    /// The product of `first` and all `factors`, if those are constants and it does not overflow.
    pub fn constant_product(first: i128, factors: &[Int]) -> Option<i128> {
        factors.iter().try_fold(first, |product, factor| product.checked_mul(factor.as_constant()?))
    }

    /// Whether it never falls as `counter` grows.
    pub fn rises_with(&self, counter: CounterId) -> bool {
        self.terms.iter().all(|(atom, factor)| match atom {
            _ if !Int::from(atom.clone()).mentions(counter) => true,
            Atom::Counter(_) => *factor > 0,
            Atom::Min(parts) | Atom::Max(parts) => {
                *factor > 0 && parts.iter().all(|part| part.rises_with(counter))
            }
            _ => false,
        })
    }

    /// By how much a step of `counter` moves it, if that is a constant.
    pub fn slope(&self, counter: CounterId) -> Option<i128> {
        let factor = self.factor(&Atom::Counter(counter));
        (!(self.clone() - counter.int() * factor).mentions(counter)).then_some(factor)
    }

    /// The largest magnitude among the factors of its terms.
    pub fn largest_factor(&self) -> i128 {
        self.terms.values().map(|factor| factor.abs()).max().unwrap_or(0)
    }

    /// Rounded down. `by` is positive.
    pub fn over(self, by: i128) -> Int {
        if by == 1 { self } else { Atom::Floor(self, by).into() }
    }

    /// The least of `all`, which is not empty, without those that plainly are not.
    pub fn least(all: impl IntoIterator<Item = Int>) -> Int {
        Int::extreme(all, 1, Atom::Min)
    }

    pub fn greatest(all: impl IntoIterator<Item = Int>) -> Int {
        Int::extreme(all, -1, Atom::Max)
    }

    fn extreme(all: impl IntoIterator<Item = Int>, sign: i128, atom: fn(Vec<Int>) -> Atom) -> Int {
        let mut kept: Vec<Int> = Vec::new();
        for next in all {
            match kept.iter_mut().find(|int| int.terms == next.terms) {
                Some(one) => one.constant = sign * (sign * one.constant).min(sign * next.constant),
                None => kept.push(next),
            }
        }
        if kept.len() == 1 { kept.remove(0) } else { atom(kept).into() }
    }

    /// Visits its counters, iterators and parameters.
    pub fn atoms(&self, visit: &mut dyn FnMut(&Atom)) {
        for atom in self.terms.keys() {
            match atom {
                Atom::Min(parts) | Atom::Max(parts) => parts.iter().for_each(|part| part.atoms(visit)),
                Atom::Floor(a, _) | Atom::Quotient(a, _) | Atom::Remainder(a, _) => a.atoms(visit),
                Atom::Select(test, a, b) => {
                    test.atoms(visit);
                    a.atoms(visit);
                    b.atoms(visit);
                }
                plain => visit(plain),
            }
        }
    }

    pub fn mentions(&self, counter: CounterId) -> bool {
        let mut found = false;
        self.atoms(&mut |atom| found |= *atom == Atom::Counter(counter));
        found
    }

    /// The counter that is all of it.
    pub fn as_counter(&self) -> Option<CounterId> {
        match self.terms.first_key_value()? {
            (Atom::Counter(counter), 1) if self.terms.len() == 1 && self.constant == 0 => Some(*counter),
            _ => None,
        }
    }
}

impl Condition {
    pub fn compare(a: Int, relation: Relation, b: Int) -> Condition {
        match (a.clone() - b.clone()).as_constant() {
            Some(difference) => Condition::Always(match relation {
                Relation::Less => difference < 0,
                Relation::AtMost => difference <= 0,
                Relation::Equal => difference == 0,
                Relation::AtLeast => difference >= 0,
                Relation::Greater => difference > 0,
            }),
            None => {
                let common = a.terms.iter().filter(|(atom, factor)| b.factor(atom) == **factor);
                let common = Int {
                    terms: common.map(|(atom, factor)| (atom.clone(), *factor)).collect(),
                    constant: 0,
                };
                Condition::Compare(a - common.clone(), relation, b - common)
            }
        }
    }

    pub fn and(self, other: Condition) -> Condition {
        match (self, other) {
            (Condition::Always(true), rest) | (rest, Condition::Always(true)) => rest,
            (Condition::Always(false), _) | (_, Condition::Always(false)) => Condition::Always(false),
            (a, b) => Condition::And(a.into(), b.into()),
        }
    }

    pub fn atoms(&self, visit: &mut dyn FnMut(&Atom)) {
        match self {
            Condition::Always(_) => {}
            Condition::Compare(a, _, b) => [a, b].into_iter().for_each(|side| side.atoms(visit)),
            Condition::And(a, b) | Condition::Or(a, b) => {
                [a, b].into_iter().for_each(|side| side.atoms(visit))
            }
        }
    }

    pub fn substituted(&self, with: Substitution) -> Condition {
        match self {
            Condition::Always(_) => self.clone(),
            Condition::Compare(a, relation, b) => {
                Condition::compare(a.substituted(with), *relation, b.substituted(with))
            }
            Condition::And(a, b) => a.substituted(with).and(b.substituted(with)),
            Condition::Or(a, b) => match (a.substituted(with), b.substituted(with)) {
                (Condition::Always(false), rest) | (rest, Condition::Always(false)) => rest,
                (Condition::Always(true), _) | (_, Condition::Always(true)) => Condition::Always(true),
                (a, b) => Condition::Or(a.into(), b.into()),
            },
        }
    }
}
