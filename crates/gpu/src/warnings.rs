//! What users should know about a region on a GPU.

use scopc_frontend::{Diagnostic, Expr, ExprKind};
use scopc_isl::Result;
use scopc_scop::offload::{Abilities, obstacle};
use scopc_scop::{Scop, StmtId};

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

/// The fewest instances of a statement on the host that take long beside a launch and its transfers.
const MANY: f64 = 4096.0;

/// Why loops stay on the host, which runs these `statements`.
pub fn left_on_the_host(
    scop: &Scop,
    statements: &[StmtId],
    has_kernels: bool,
    can: Abilities,
) -> Result<Vec<Diagnostic>> {
    let mut found: Vec<Diagnostic> = Vec::new();
    let mut serial = Vec::new();
    let instances = scopc_sched::grid::instances(scop)?;
    for id in statements.iter().copied().filter(|id| !scop.statement(*id).iterators.is_empty()) {
        match obstacle(scop, id, can)? {
            Some(mut why) => {
                why.message += ", so its loops stay on the host";
                if found.iter().all(|other| other.message != why.message) {
                    found.push(why);
                }
            }
            None => serial.extend((instances[id.0] >= MANY).then_some(id)),
        }
    }
    if found.is_empty() && !has_kernels {
        let message =
            "no loop here has enough iterations that can run at once, so the region stays on the host";
        found.push(Diagnostic::new(scop.region.place.pragma, message).with_hint(hint(scop, statements)));
    } else if has_kernels
        && let Some(id) = serial.iter().max_by(|a, b| instances[a.0].total_cmp(&instances[b.0]))
    {
        let message = "no loop around this statement has enough iterations that can run at once, so it stays on the host";
        found.push(Diagnostic::new(scop.source(*id).span, message).with_hint(hint(scop, &[*id])));
    }
    Ok(found)
}

fn hint(scop: &Scop, statements: &[StmtId]) -> &'static str {
    let is_floating = |expr: &Expr| expr.ty.scalar().is_some_and(|ty| !ty.is_integer());
    let mut sums = false;
    for id in statements {
        let mut visit =
            |expr: &Expr| sums |= matches!(expr.kind, ExprKind::Assign(Some(_), ..)) && is_floating(expr);
        scop.statement(*id).body.walk(&mut visit);
    }
    match sums {
        true => {
            "--reassociate lets threads share a floating-point sum; `scopc dump deps` shows the dependences"
        }
        false => "`scopc dump deps` shows the dependences",
    }
}
