//! Names that clash with nothing in the user's file, nor with each other.

use std::collections::HashSet;

use scopc_frontend::{Scalar, VarId};

use crate::{CounterId, TempId};

/// Words that the user's file need not mention, and that a name must still avoid.
const RESERVED: &[&str] = &["asm", "bool", "false", "true", "typeof", "linux", "unix"];

#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Counter(CounterId),
    Temporary(TempId),
    Vector(Scalar),
    Variable(VarId),
    Other,
}

/// The names in scope, innermost last.
pub struct Names<'a> {
    taken: &'a HashSet<String>,
    bound: Vec<(Named, String)>,
}

impl<'a> Names<'a> {
    pub fn new(taken: &'a HashSet<String>) -> Names<'a> {
        Names { taken, bound: Vec::new() }
    }

    /// Binds `what` to `stem`, followed by a number if that is needed.
    pub fn bind(&mut self, what: Named, stem: &str) -> String {
        let joint = if stem.ends_with(|last: char| last.is_ascii_digit()) { "_" } else { "" };
        let is_free = |name: &String| {
            let is_shared = matches!(what, Named::Variable(_)) && name.starts_with("scopc_") && name == stem;
            let is_taken = self.taken.contains(name) || RESERVED.contains(&&name[..]);
            !is_taken && !is_shared && self.bound.iter().all(|one| one.1 != *name)
        };
        let mut candidates =
            std::iter::once(stem.to_owned()).chain((1..).map(|number| format!("{stem}{joint}{number}")));
        let name = candidates.find(is_free).expect("the candidates do not end");
        self.bound.push((what, name.clone()));
        name
    }

    /// The name for a shared definition. It is the same in all regions of a file, and [`Names::bind`] never gives it.
    pub fn shared(&self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.taken.contains(&name) {
            name.push('_');
        }
        name
    }

    pub fn get(&self, what: Named) -> Option<&str> {
        self.bound.iter().rev().find(|one| one.0 == what).map(|one| &one.1[..])
    }

    /// A mark to which [`Names::release`] returns.
    pub fn mark(&self) -> usize {
        self.bound.len()
    }

    pub fn release(&mut self, mark: usize) {
        self.bound.truncate(mark);
    }
}
