//! What keeps a statement on the host.

use scopc_frontend::{
    Body, Diagnostic, Expr, ExprKind, Extent, Layout, Region, Scalar, Storage, Type, TypeKind, Variable,
};
use scopc_isl::Result;

use crate::{Reach, Scop, StmtId};

fn has_declared_size(variable: &Variable) -> Result<bool> {
    Ok(variable.layout == Layout::Declared && variable.extent.is_bounded()?)
}

/// Whether `region` has subscripts from data behind pointers, and could run with [`Reach::Declared`].
pub fn could_test_subscripts(region: &Region) -> Result<bool> {
    let mut has_some = false;
    for (access, _) in region.statements.iter().flat_map(|statement| statement.body.accesses()) {
        let variable = region.variable(access.variable);
        if access.index.is_none() && access.kind != scopc_frontend::AccessKind::Kill {
            if !has_declared_size(variable)? {
                return Ok(false);
            }
            has_some |= variable.ty.is_pointer();
        }
    }
    Ok(has_some && !region.statements.iter().any(|statement| statement.is_opaque))
}

/// What differs between devices.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// Whether its arrays can have sizes that only a scan of the data finds.
    pub has_any_sizes: bool,
    /// Whether the user gives the device its own code for the functions that have summaries.
    pub has_functions: bool,
    /// The most that the variables of one statement may take.
    pub most_local_bytes: u64,
}

/// What the device lacks for a value of type `ty`.
fn lack(ty: &Type) -> Option<&'static str> {
    match &ty.kind {
        _ if ty.qualifiers.volatile || ty.qualifiers.atomic => Some("`volatile` and atomic data"),
        TypeKind::Scalar(Scalar::LongDouble) => Some("`long double`"),
        TypeKind::Scalar(scalar) if scalar.is_complex() => Some("complex numbers"),
        TypeKind::Scalar(_) | TypeKind::Void => None,
        TypeKind::Array(element, Extent::Constant(1..)) => lack(element),
        TypeKind::Array(..) => Some("arrays of variable length that a statement declares"),
        TypeKind::Record(record) => match record.members.get().filter(|all| !all.is_empty()) {
            None => Some("structs without members"),
            Some(members) => members.iter().find_map(|member| match member {
                _ if member.bits.is_some() || member.name.is_none() => {
                    Some("structs with bit-fields or unnamed members")
                }
                _ if member.ty.is_pointer() => None,
                _ => lack(&member.ty),
            }),
        },
        _ => Some("pointers as values"),
    }
}

fn in_expr(scop: &Scop, expr: &Expr, can: Abilities) -> Result<Option<Diagnostic>> {
    let lacking = match &expr.kind {
        ExprKind::Access(access) if access.index.is_none() => {
            let variable = scop.region.variable(access.variable);
            let is_open =
                !has_declared_size(variable)? || variable.ty.is_pointer() && scop.reach == Reach::Anywhere;
            if is_open && !(can.has_any_sizes && super::scanned(scop, access.variable)?.is_some()) {
                let message = format!("this subscript of `{}` has no known range", variable.name);
                let hint = "declare the array with its length, in a region that the device can run whole";
                return Ok(Some(Diagnostic::new(expr.span, message).with_hint(hint)));
            }
            lack(&expr.ty)
        }
        ExprKind::Variable(id) if scop.region.variable(*id).storage == Storage::Statement => {
            lack(&scop.region.variable(*id).ty)
        }
        ExprKind::Address(row) if can.has_functions && matches!(row.kind, ExprKind::Access(_)) => None,
        ExprKind::Call(..) if can.has_functions => None,
        ExprKind::Variable(_) | ExprKind::Address(_) | ExprKind::Text(_) => Some("pointers as values"),
        ExprKind::Call(name, _) if !scopc_frontend::is_library_function(name) => {
            let message = format!("kernels cannot call `{name}`, whose code is on the host");
            let hint = "for OpenCL, `scopc ppcg --opencl-include-file` gives the device its code";
            return Ok(Some(Diagnostic::new(expr.span, message).with_hint(hint)));
        }
        // The operand says what is wrong with a member or an array.
        ExprKind::Member(..) | ExprKind::Index(..) if !expr.ty.is_pointer() => None,
        ExprKind::Convert(_) if expr.ty.is_pointer() => None,
        ExprKind::Integer { value: None, spelling } if !spelling.ends_with('\'') => {
            Some("sizes that only the C compiler knows")
        }
        ExprKind::Unary(op, _) if op.step().is_some() && expr.ty.scalar() == Some(Scalar::Bool) => {
            Some("`++` and `--` on `_Bool`")
        }
        _ => lack(&expr.ty),
    };
    Ok(lacking.map(|what| Diagnostic::new(expr.span, format!("kernels cannot have {what}"))))
}

/// `bytes` counts those of the variables so far.
fn in_declarations(region: &Region, body: &Body, can: Abilities, bytes: &mut u64) -> Option<Diagnostic> {
    if let Body::Declare(id, _) = body {
        let variable = region.variable(*id);
        *bytes = bytes.saturating_add(variable.ty.natural_size().unwrap_or(0));
        let too_much = (*bytes > can.most_local_bytes)
            .then(|| format!("more than {} KiB of variables in each thread", can.most_local_bytes >> 10));
        let what = lack(&variable.ty).map(String::from).or(too_much)?;
        return Some(Diagnostic::new(variable.span, format!("kernels cannot have {what}")));
    }
    body.parts().1.into_iter().find_map(|inner| in_declarations(region, inner, can, bytes))
}

/// Why the device cannot run a statement, if it cannot.
pub fn obstacle(scop: &Scop, id: StmtId, can: Abilities) -> Result<Option<Diagnostic>> {
    let statement = scop.statement(id);
    let mut all = Vec::new();
    statement.body.walk(&mut |expr| all.push(expr));
    if statement.is_opaque {
        let span = all.first().map_or(scop.region.place.pragma, |expr| expr.span);
        return Ok(Some(Diagnostic::new(span, "this statement must keep its place among all others")));
    }
    for expr in all {
        if let Some(found) = in_expr(scop, expr, can)? {
            return Ok(Some(found));
        }
    }
    Ok(in_declarations(&scop.region, &statement.body, can, &mut 0))
}
