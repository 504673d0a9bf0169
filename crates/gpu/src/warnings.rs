//! What users should know about a region on a GPU.

use scopc_frontend::{Diagnostic, Expr, ExprKind};
use scopc_isl::Result;
use scopc_scop::Scop;
use scopc_scop::offload::obstacle;

/// The functions that round as the host's do.
const EXACT: &str = "abs labs llabs fabs sqrt ceil floor trunc round rint nearbyint lrint lround llrint llround copysign \
    fdim fmax fmin fmod remainder fma ldexp scalbn logb ilogb nextafter inf huge_val";

/// Whether `scop` calls a function whose last bits differ on a GPU.
pub fn has_inexact_calls(scop: &Scop) -> bool {
    let mut found = false;
    for statement in scop.statements.iter().filter(|statement| !statement.is_opaque) {
        statement.body.walk(&mut |expr| {
            if let ExprKind::Call(name, _) = &expr.kind {
                let name = name.trim_start_matches("__builtin_");
                found |= !EXACT
                    .split_whitespace()
                    .any(|exact| name == exact || name.strip_suffix('f') == Some(exact));
            }
        });
    }
    found
}

/// Why loops stay on the host.
pub fn left_on_the_host(scop: &Scop, has_kernels: bool) -> Result<Vec<Diagnostic>> {
    let mut found: Vec<Diagnostic> = Vec::new();
    for id in scop.statement_ids().filter(|id| !scop.statement(*id).iterators.is_empty()) {
        if let Some(mut why) = obstacle(scop, id)? {
            why.message += ", so its loops stay on the host";
            if found.iter().all(|other| other.message != why.message) {
                found.push(why);
            }
        }
    }
    if found.is_empty() && !has_kernels {
        let message =
            "no loop here has enough iterations that can run at once, so the region stays on the host";
        let is_floating = |expr: &Expr| expr.ty.scalar().is_some_and(|ty| !ty.is_integer());
        let mut sums = false;
        for statement in &scop.statements {
            statement.body.walk(&mut |expr| {
                sums |= matches!(expr.kind, ExprKind::Assign(Some(_), ..)) && is_floating(expr)
            });
        }
        found.push(Diagnostic::new(scop.region.place.pragma, message).with_hint(match sums {
            true => "--reassociate lets threads share a floating-point sum; `scopc dump deps` shows the dependences",
            false => "`scopc dump deps` shows the dependences",
        }));
    }
    Ok(found)
}
