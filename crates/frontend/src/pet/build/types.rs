//! The definitions of the types that the arrays use, laid out as clang prints them.

use crate::pet::TypeDefinition;
use crate::{Alias, Record, Type};

/// The typedef by which `ty` was written, if any.
fn typedef(ty: &Type) -> Option<&Alias> {
    ty.alias.as_deref().filter(|alias| !alias.name.starts_with("enum "))
}

/// `ty` without its typedefs.
fn meaning(ty: &Type) -> &Type {
    typedef(ty).map_or(ty, |alias| meaning(&alias.meaning))
}

/// Whether the definition of `record` stands with its member in another.
pub fn is_inline(record: &Record) -> bool {
    record.name().is_none() || record.is_nested.get()
}

/// clang drops the typedefs and qualifiers of an array's elements, and keeps those behind a pointer.
pub fn element_name(ty: &Type) -> String {
    let (layers, element) = ty.layers();
    match layers.last() {
        None => element.writable().spell(""),
        Some(layer) if layer.is_pointer() => element.spell(""),
        Some(_) => Type { qualifiers: Default::default(), ..meaning(element).clone() }.spell(""),
    }
}

/// The parts of `ty` that may have a definition, and those behind its typedefs.
fn named_parts(ty: &Type) -> Vec<&Type> {
    let (layers, element) = ty.layers();
    let is_deep = layers.len() > 1;
    match layers.into_iter().chain([element]).take(2).find_map(|part| Some((part, typedef(part)?))) {
        Some((part, alias)) => {
            let behind = named_parts(&alias.meaning).into_iter().filter(|inner| typedef(inner).is_some());
            behind.chain([part]).collect()
        }
        // Two layers down, pet sees only records.
        None if is_deep => Vec::from_iter(
            element.record().map(|record| if record.tag.is_some() { meaning(element) } else { element }),
        ),
        None => vec![element],
    }
}

/// `struct tag { members }`, whose closing brace is at `level`.
fn body(record: &Record, level: usize) -> String {
    let mut text =
        [record.keyword()].into_iter().chain(record.tag.as_deref()).collect::<Vec<_>>().join(" ") + " {\n";
    for member in record.members.get().into_iter().flatten() {
        let name = |ty: &Type| match (&ty.alias, ty.record()) {
            (None, Some(inner)) if is_inline(inner) => Some(body(inner, level + 1)),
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
                Some(inner) if is_inline(inner) => self.members(inner),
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
                named_parts(meaning)
                    .into_iter()
                    .filter(|part| typedef(part).is_some())
                    .for_each(|part| self.add(part));
                own.into_iter().for_each(|record| self.members(record));
                let text =
                    own.map_or_else(|| meaning.spell(name), |record| format!("{} {name}", body(record, 0)));
                (name, format!("typedef {text}"))
            }
            (None, Some(record @ Record { tag: Some(tag), .. }))
                if !is_inline(record) && self.visit(format!("{record:?}")) =>
            {
                self.members(record);
                (tag, body(record, 0))
            }
            _ => return,
        };
        self.done.push(TypeDefinition { name: name.clone(), definition });
    }
}

/// Records and then typedefs, in order of name, but each after the types that it uses.
pub fn definitions(types: &[&Type]) -> Vec<TypeDefinition> {
    let elements = &Vec::from_iter(types.iter().flat_map(|ty| named_parts(ty)));
    let mut sorted = elements.to_vec();
    sorted.sort_by_key(|ty| (typedef(ty).map(|alias| &alias.name), ty.record().map(|record| &record.tag)));
    let mut all = Definitions { needed: elements, visited: Vec::new(), done: Vec::new() };
    sorted.into_iter().for_each(|ty| all.add(ty));
    all.done
}
