//! The definitions of the types that the arrays use, laid out as clang prints them.

use crate::pet::TypeDefinition;
use crate::{Alias, Record, Type};

/// The typedef by which `ty` was written, if any.
fn typedef(ty: &Type) -> Option<&Alias> {
    ty.alias.as_deref().filter(|alias| !alias.name.starts_with("enum "))
}

/// `struct tag { members }`, whose closing brace is at `level`.
fn body(record: &Record, level: usize) -> String {
    let mut text =
        [record.keyword()].into_iter().chain(record.tag.as_deref()).collect::<Vec<_>>().join(" ") + " {\n";
    for member in record.members.get().into_iter().flatten() {
        let name = |ty: &Type| match (&ty.alias, ty.record()) {
            (None, Some(inner)) if inner.name().is_none() => Some(body(inner, level + 1)),
            (alias, _) => alias.as_ref().map(|alias| alias.name.clone()),
        };
        let bits = member.bits.map(|bits| format!(" : {bits}")).unwrap_or_default();
        let declaration = member.ty.declare_with(member.name.as_deref().unwrap_or_default(), &name);
        text += &format!("{}{declaration}{bits};\n", "    ".repeat(level + 1));
    }
    text + &"    ".repeat(level) + "}"
}

struct Definitions<'t> {
    /// The element types of the arrays. Only these are defined.
    needed: &'t [&'t Type],
    visited: Vec<String>,
    done: Vec<TypeDefinition>,
}

impl Definitions<'_> {
    fn visit(&mut self, name: String) -> bool {
        let is_new = !self.visited.contains(&name);
        self.visited.push(name);
        is_new
    }

    fn members(&mut self, record: &Record) {
        for member in record.members.get().into_iter().flatten() {
            let element = member.ty.layers().1;
            match element.record() {
                Some(inner) if inner.name().is_none() => self.members(inner),
                _ if self.needed.iter().any(|known| {
                    known.unqualified() == element.unqualified()
                        && known.alias.is_some() == element.alias.is_some()
                }) =>
                {
                    self.add(element)
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, ty: &Type) {
        let (name, definition) = match (typedef(ty), ty.record()) {
            (Some(Alias { name, meaning }), _) if self.visit(name.clone()) => {
                // The typedef brings the record's definition, unless that has been given.
                let own = meaning.record().filter(|record| {
                    meaning.alias.is_none() && (record.tag.is_none() || self.visit(format!("{record:?}")))
                });
                own.into_iter().for_each(|record| self.members(record));
                let text =
                    own.map_or_else(|| meaning.spell(name), |record| format!("{} {name}", body(record, 0)));
                (name, format!("typedef {text}"))
            }
            (None, Some(record @ Record { tag: Some(tag), .. })) if self.visit(format!("{record:?}")) => {
                self.members(record);
                (tag, body(record, 0))
            }
            _ => return,
        };
        self.done.push(TypeDefinition { name: name.clone(), definition });
    }
}

/// Records and then typedefs, in order of name, but each after the types that it uses.
pub fn definitions(elements: &[&Type]) -> Vec<TypeDefinition> {
    let mut sorted = elements.to_vec();
    sorted.sort_by_key(|ty| (typedef(ty).map(|alias| &alias.name), ty.record().map(|record| &record.tag)));
    let mut all = Definitions { needed: elements, visited: Vec::new(), done: Vec::new() };
    sorted.into_iter().for_each(|ty| all.add(ty));
    all.done
}
