//! Stops the build if a macro or type that the new code has absorbed is defined differently.

use scopc_codegen::Printer;
use scopc_frontend::{Definition, Extent, Region, Storage, Type, TypeKind};

fn complaint(name: &str) -> String {
    format!(
        "\"scopc generated this code for another {name}: build with the same -D flags, or run scopc again\""
    )
}

pub fn print(printer: &mut Printer, region: &Region) {
    let (text, expanded, expected) =
        (printer.fresh("scopc_text"), printer.fresh("scopc_expanded"), printer.fresh("scopc_was"));
    let has_macros = region.definitions.iter().any(|one| matches!(one, Definition::Macro { .. }));
    if has_macros {
        printer.line(format!("#define {text}(...) #__VA_ARGS__"));
        printer.line(format!("#define {expanded}(...) {text}(__VA_ARGS__)"));
    }
    for definition in &region.definitions {
        match definition {
            Definition::Macro { name, parameters, body } => {
                let list = parameters.as_ref().map(|all| format!("({})", all.join(", "))).unwrap_or_default();
                let arguments = list.replace("...", "0");
                printer.line(format!("#define {expected}{list} {body}"));
                let same = format!(
                    "!__builtin_strcmp({expanded}({name}{arguments}), {expanded}({expected}{arguments}))"
                );
                assert(printer, &same, name);
                printer.line(format!("#undef {expected}"));
            }
            Definition::NoMacro(name) => {
                printer.line(format!("#ifdef {name}"));
                printer.line(format!("#error {}", complaint(name)));
                printer.line("#endif");
            }
            Definition::Enumerator(name, value) => assert(printer, &format!("{name} == {value}"), name),
            Definition::Typedef(name, ty) | Definition::Object(name, ty) => has_type(printer, name, ty),
        }
    }
    if has_macros {
        printer.line(format!("#undef {text}"));
        printer.line(format!("#undef {expanded}"));
    }
    for variable in region.variables.iter().filter(|variable| variable.storage != Storage::Region) {
        has_type(printer, &variable.name, &variable.ty);
    }
}

fn assert(printer: &mut Printer, test: &str, name: &str) {
    printer.line(format!("__extension__ _Static_assert({test}, {});", complaint(name)));
}

fn has_type(printer: &mut Printer, name: &str, ty: &Type) {
    if let Some(ty) = comparable(ty) {
        assert(
            printer,
            &format!("__builtin_types_compatible_p(__typeof__({name}) *, {})", ty.declare("*")),
            name,
        );
    }
}

/// A type without names in it that is compatible with `ty`. An array of variable length is
/// compatible with one of any length, and the guard tests the lengths that matter.
fn comparable(ty: &Type) -> Option<Type> {
    let kind = match &ty.kind {
        TypeKind::Scalar(_) => ty.kind.clone(),
        TypeKind::Pointer(target, _) => TypeKind::Pointer(comparable(target)?.into(), Extent::Unknown),
        TypeKind::Array(element, Extent::Variable(_)) => {
            TypeKind::Array(comparable(element)?.into(), Extent::Constant(1))
        }
        TypeKind::Array(element, extent) => TypeKind::Array(comparable(element)?.into(), extent.clone()),
        TypeKind::Void | TypeKind::Function(_) | TypeKind::Opaque(_) => return None,
    };
    Some(Type { kind, qualifiers: ty.qualifiers })
}
