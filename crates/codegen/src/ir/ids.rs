//! Handles for what the new code declares. They get their names when they are printed.

use std::cell::Cell;

use scopc_isl::{PwAff, Result, Space};

use super::{Atom, Int};

/// The counter of a loop, or another integer that bounds and subscripts can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CounterId(u32);

/// A temporary of any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TempId(u32);

/// Gives out the handles for one region. A sum lists its counters in the order in which they were given out, so those of
/// outer loops should come first.
#[derive(Debug, Default)]
pub struct Ids(Cell<u32>);

impl Ids {
    fn next(&self) -> u32 {
        self.0.replace(self.0.get() + 1)
    }

    pub fn counter(&self) -> CounterId {
        CounterId(self.next())
    }

    pub fn counters(&self, count: usize) -> Vec<CounterId> {
        (0..count).map(|_| self.counter()).collect()
    }

    pub fn temporary(&self) -> TempId {
        TempId(self.next())
    }

    pub fn temporaries(&self, count: usize) -> Vec<TempId> {
        (0..count).map(|_| self.temporary()).collect()
    }
}

impl CounterId {
    pub fn int(self) -> Int {
        Atom::Counter(self).into()
    }

    /// The name of the isl parameter that stands for it. No C identifier starts like that.
    pub fn parameter_name(self) -> String {
        format!("@{}", self.0)
    }

    /// That parameter, as a function on `space`.
    pub fn parameter(self, space: &Space) -> Result<PwAff> {
        PwAff::parameter(space, &self.parameter_name())
    }

    pub(crate) fn of_parameter(name: &str) -> Option<CounterId> {
        name.strip_prefix('@')?.parse().ok().map(CounterId)
    }
}
