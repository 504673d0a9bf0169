//! Brings calls and jumps to assignments, branches and loops.

mod helper;
mod inline;
mod value;

use super::Form;
use crate::c::Scopes;
use crate::c::syntax::Stmt;

pub fn run<'a>(scopes: &mut Scopes<'a>, region: &'a Stmt<'a>, form: &mut Form<'a>) -> &'a Stmt<'a> {
    inline::run(scopes, region, form)
}
