//! Stops the build if a macro or type that the new code has absorbed is defined differently.

use scopc_codegen::Printer;
use scopc_frontend::{Definition, Extent, Region, Storage, Type, TypeKind};

const ADVICE: &str = "has changed since scopc generated this code: use the same -D flags, or run scopc again";

pub fn print(printer: &mut Printer, region: &Region) {
    let [need, ty, text, same, was] =
        ["scopc_need", "scopc_type", "scopc_text", "scopc_same", "scopc_was"].map(|stem| printer.fresh(stem));
    let type_check = |name: &str, found| Some(format!("{ty}({name}, {});", comparable(found)?.declare("*")));
    let mut checks = Vec::new();
    for definition in &region.definitions {
        match definition {
            // A copy of a macro that mentions itself would expand one step further than it does.
            Definition::Macro { name, body, .. } if words(body).any(|word| word == name) => {}
            Definition::Macro { name, parameters, body } => {
                let list = parameters.as_ref().map(|all| format!("({})", all.join(", "))).unwrap_or_default();
                let arguments = list.replace("...", "0");
                checks.push(format!("#define {was}{list} {body}"));
                checks.push(format!("{same}({name}{arguments}, {was}{arguments});"));
                checks.push(format!("#undef {was}"));
            }
            Definition::NoMacro(name) => {
                checks.extend([
                    format!("#ifdef {name}"),
                    format!("#error \"{name} {ADVICE}\""),
                    "#endif".into(),
                ]);
            }
            Definition::Enumerator(name, value) => {
                checks.push(format!("{need}(\"{name}\", {name} == {value});"))
            }
            Definition::Typedef(name, found) | Definition::Object(name, found) => {
                checks.extend(type_check(name, found))
            }
        }
    }
    let outside = region.variables.iter().filter(|variable| variable.storage != Storage::Region);
    checks.extend(outside.filter_map(|variable| type_check(&variable.name, &variable.ty)));

    printer.line("/* The new code is right only for these macros and types. */");
    printer.line(format!("#define {need}(x, y) __extension__ _Static_assert(y, x \" {ADVICE}\")"));
    printer.line(format!("#define {ty}(x, y) {need}(#x, __builtin_types_compatible_p(__typeof__(x) *, y))"));
    printer.line(format!("#define {text}(...) #__VA_ARGS__"));
    printer.line(format!("#define {same}(x, y) {need}(#x, !__builtin_strcmp({text}(x), {text}(y)))"));
    checks.into_iter().for_each(|line| printer.line(line));
    [need, ty, text, same].iter().for_each(|name| printer.line(format!("#undef {name}")));
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_alphanumeric() && next != '_')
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
