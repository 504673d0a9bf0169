//! Stops the build if a macro or type that the new code has absorbed is defined differently.

use scopc_frontend::{Definition, Extent, Region, Scalar, Type, TypeKind};

use crate::{Printer, Shared};

const ADVICE: &str = "has changed since scopc generated this code: use the same -D flags, or run scopc again";

/// Asserts something about a name. Only C has `_Static_assert`, and only C++ has it without `__extension__`.
static NEED: Shared = Shared {
    stem: "scopc_need",
    lines: |name| vec![format!("#define {name}(x, y) __extension__ _Static_assert(y, x \" {ADVICE}\")")],
};
static NEED_IN_CPP: Shared = Shared {
    stem: "scopc_need",
    lines: |name| vec![format!("#define {name}(x, y) static_assert(y, x \" {ADVICE}\")")],
};

/// The spelling of what its argument expands to.
static TEXT: Shared = Shared {
    stem: "scopc_text",
    lines: |name| {
        vec![
            format!("#define {name}0(...) #__VA_ARGS__"),
            format!("#define {name}(...) {name}0(__VA_ARGS__)"),
        ]
    },
};

/// What the new code needs where the user's file is built as C++.
pub const CPP_SUPPORT: &str = "\
#ifndef _Bool
#define _Bool bool
#endif
template <class A, class B> struct scopc_is_same { enum { value = 0 }; };
template <class A> struct scopc_is_same<A, A> { enum { value = 1 }; };
constexpr bool scopc_is_equal(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a == *b;
}
";

/// C++ has no compatible types, so this tests the elements and the rows of constant length.
fn cpp_type_test(name: &str, ty: &Type) -> Option<String> {
    let (layers, element) = ty.layers();
    let part = |depth: usize| format!("(*(__typeof__({name}) *)0){}", "[0]".repeat(depth));
    let whole = part(layers.len());
    let scalar = element.scalar()?.name();
    let mut test =
        format!("(scopc_is_same<const volatile __typeof__({whole}), const volatile {scalar}>::value)");
    for (depth, layer) in layers.iter().enumerate().skip(1).rev() {
        let TypeKind::Array(_, Extent::Constant(length)) = layer.kind else { break };
        test += &format!(" && sizeof {} == {length} * sizeof {}", part(depth), part(depth + 1));
    }
    Some(test)
}

/// The condition of an `#if` that a macro of the compiler's own is as it was, if `definition` is for one.
fn as_it_was(definition: &Definition) -> Option<String> {
    let is_compilers =
        |name: &str| name.starts_with("__") && name.ends_with("__") || name.starts_with("__ARM_");
    match definition {
        Definition::NoMacro(name) if is_compilers(name) => Some(format!("!defined {name}")),
        Definition::Macro { name, parameters: None, body, .. }
            if is_compilers(name) && body.trim().parse::<u32>().is_ok() =>
        {
            Some(format!("defined {name} && {name} == {}", body.trim()))
        }
        _ => None,
    }
}

/// Declares whether the flags of the build, such as `-march`, leave the region's text as it was. Returns the name,
/// if they could change it.
pub fn declare_target(printer: &mut Printer, region: &Region) -> Option<String> {
    let tests = Vec::from_iter(region.definitions.iter().filter_map(as_it_was));
    let name = (!tests.is_empty()).then(|| printer.fresh("is_same_target"))?;
    printer.line(format!("#if {}", tests.join(" && ")));
    printer.line(format!("enum {{ {name} = 1 }};"));
    printer.line("#else");
    printer.line(format!("enum {{ {name} = 0 }};"));
    printer.line("#endif");
    Some(name)
}

pub fn print(printer: &mut Printer, region: &Region) {
    let was = printer.fresh("scopc_was");
    let is_cpp = printer.is_cpp;
    let need = |name: &str, test: String| {
        format!("{}(\"{name}\", {test});", printer.shared(if is_cpp { &NEED_IN_CPP } else { &NEED }))
    };
    let same = |name: &str, list: &str| {
        let text = printer.shared(&TEXT);
        let is_equal = if is_cpp { "scopc_is_equal" } else { "!__builtin_strcmp" };
        need(&format!("{name}{list}"), format!("{is_equal}({text}({name}{list}), {text}({was}{list}))"))
    };
    let type_check = |name: &str, found| {
        if is_cpp {
            return Some(need(name, cpp_type_test(name, found)?));
        }
        // The C compiler finds the members of a record by itself, and the record may have no name.
        let element =
            format!("__typeof__((*(__typeof__({name}) *)0){})", "[0]".repeat(Type::layers(found).0.len()));
        let spelled = |declarator| {
            Some(comparable(found)?.declare_with(declarator, &|part| part.record().map(|_| element.clone())))
        };
        let is_member = name.contains(['.', '>', '[']);
        let may_be_enum = matches!(found.scalar(), Some(Scalar::Int | Scalar::UnsignedInt));
        Some(match is_member {
            // gcc takes no pointer to a `const` enumeration for one to its integer type.
            _ if may_be_enum && (is_member || found.qualifiers.constant) => {
                need(name, format!("__builtin_types_compatible_p(__typeof__({name}), {})", spelled("")?))
            }
            // A member is `const` where its struct is.
            true => need(
                name,
                format!(
                    "__builtin_types_compatible_p(const __typeof__({name}) *, const __typeof__({}) *)",
                    spelled("")?
                ),
            ),
            false => {
                need(name, format!("__builtin_types_compatible_p(__typeof__({name}) *, {})", spelled("*")?))
            }
        })
    };
    // A macro may have the name of the enumerator or object that it stands for.
    let unexpanded = |name: &str, check: Option<String>| {
        let is_macro =
            |one: &Definition| matches!(one, Definition::Macro { name: other, .. } if other == name);
        match region.definitions.iter().any(is_macro) {
            true => keeping(name, [format!("#undef {name}")].into_iter().chain(check)),
            false => Vec::from_iter(check),
        }
    };
    let mut checks = Vec::new();
    for definition in region.definitions.iter().filter(|definition| as_it_was(definition).is_none()) {
        checks.extend(match definition {
            Definition::Macro { name, parameters, body, stands_alone } => {
                let list = parameters.as_ref().map(|all| format!("({})", all.join(", "))).unwrap_or_default();
                match stands_alone {
                    true => vec![
                        format!("#define {was}{list} {body}"),
                        same(name, &list),
                        format!("#undef {was}"),
                    ],
                    // The preprocessor has changed the spaces around `##`, which count in a definition.
                    false if body.contains('#') => Vec::new(),
                    // Compilers warn about a second definition unless it is the same.
                    false => keeping(name, [format!("#define {name}{list} {body}")]),
                }
            }
            Definition::Promise(_) => Vec::new(),
            Definition::NoMacro(name) => {
                vec![format!("#ifdef {name}"), format!("#error \"{name} {ADVICE}\""), "#endif".into()]
            }
            Definition::Enumerator(name, value) => {
                unexpanded(name, Some(need(name, format!("{name} == {value}"))))
            }
            Definition::Typedef(name, found) | Definition::Object(name, found) => {
                unexpanded(name, type_check(name, found))
            }
        });
    }
    let outside = region.variables.iter().filter(|variable| {
        variable.is_from_outside()
            && matches!(variable.origin, scopc_frontend::Origin::Declared | scopc_frontend::Origin::Place)
    });
    checks.extend(outside.filter_map(|variable| type_check(&variable.name, &variable.ty)));

    printer.line("/* The new code is right only for these macros and types. */");
    let assert = if is_cpp { "static_assert" } else { "__extension__ _Static_assert" };
    printer.line(format!("{assert}(sizeof(long) == 8, \"scopc's code needs a 64-bit target\");"));
    checks.into_iter().for_each(|line| printer.line(line));
}

/// `lines`, after which the macro `name` is as it was.
fn keeping(name: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let pragma = |verb| [format!("#pragma {verb}_macro(\"{name}\")")];
    pragma("push").into_iter().chain(lines).chain(pragma("pop")).collect()
}

/// A type without names in it that is compatible with `ty`. An array of variable length is
/// compatible with one of any length, and the guard tests the lengths that matter.
fn comparable(ty: &Type) -> Option<Type> {
    let kind = match &ty.kind {
        TypeKind::Record(record) if record.members.get().is_none() => return None,
        TypeKind::Scalar(_) | TypeKind::Record(_) => ty.kind.clone(),
        TypeKind::Pointer(target, _) => TypeKind::Pointer(comparable(target)?.into(), Extent::Unknown),
        TypeKind::Array(element, Extent::Variable(..)) => {
            TypeKind::Array(comparable(element)?.into(), Extent::Constant(1))
        }
        TypeKind::Array(element, extent) => TypeKind::Array(comparable(element)?.into(), extent.clone()),
        TypeKind::Void | TypeKind::Function(..) | TypeKind::Opaque(_) => return None,
    };
    Some(Type { kind, ..ty.clone() })
}
