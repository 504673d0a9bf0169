//! Brings calls and jumps to assignments, branches and loops.

mod arguments;
mod attributes;
mod cases;
mod constants;
mod direction;
mod exits;
mod extent;
mod gotos;
mod helper;
mod hoist;
mod inline;
mod leave;
mod memory;
mod private;
mod value;

use super::Form;
use crate::c::Scopes;
use crate::c::syntax::Stmt;

/// `region` has been through [`Scopes::literal`].
pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let region = inline::run(scopes, region, form);
    let region = memory::run(scopes, region, form);
    let region = constants::declare(scopes, region, form);
    attributes::trust_pure(scopes, region, form)
}

impl<'a> Scopes<'a> {
    /// `region` after those rewrites without which it has no model.
    pub fn literal(&mut self, region: &'a Stmt<'a>) -> (&'a Stmt<'a>, Form<'a>) {
        let mut form = Form::default();
        let region = gotos::run(self, region);
        let region = exits::run(self, region, &mut form);
        (constants::declare(self, region, &mut form), form)
    }
}
