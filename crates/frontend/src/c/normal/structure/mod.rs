//! Brings calls and jumps to assignments, branches and loops.

mod arguments;
mod attributes;
mod cases;
mod constants;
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

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let region = without_jumps(scopes, region, form);
    let region = inline::run(scopes, region, form);
    let region = memory::run(scopes, region, form);
    let region = constants::declare(scopes, region);
    attributes::trust_pure(scopes, region, form)
}

fn without_jumps<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    let region = gotos::run(scopes, region);
    exits::run(scopes, region, form)
}

impl<'a> Scopes<'a> {
    /// `region` after those rewrites without which it has no model.
    pub fn literal(&mut self, region: &'a Stmt<'a>) -> (&'a Stmt<'a>, Form<'a>) {
        let mut form = Form::default();
        let region = without_jumps(self, region, &mut form);
        (constants::declare(self, region), form)
    }
}
