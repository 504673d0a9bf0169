//! The structs and unions that a device's code uses. The device has its own definitions, which must match the host's layout.

use std::rc::Rc;

use scopc_frontend::{Record, Region, Scalar, Type, TypeKind, VarId};

use crate::{Printer, cpp};

/// How a device's language spells things. The defaults are those of C++.
pub trait Spelling {
    /// `name`, or one like it that means nothing else.
    fn safe(&self, name: &str) -> String {
        cpp::safe(name)
    }

    /// The name of a member of a struct.
    fn member(&self, name: &str) -> String {
        let name = self.safe(name);
        if cpp::RESERVED.split_whitespace().any(|word| word == name) { name + "_" } else { name }
    }

    fn scalar(&self, ty: Scalar) -> Scalar {
        ty
    }
}

pub struct Records<Dialect> {
    dialect: Dialect,
    /// Tells their tags from those of other regions.
    number: usize,
    /// Each of the source with the device's, after those of its members.
    all: Vec<[Rc<Record>; 2]>,
}

impl<Dialect: Spelling> Records<Dialect> {
    pub fn new(dialect: Dialect, number: usize) -> Self {
        Records { dialect, number, all: Vec::new() }
    }

    /// `ty` as the device spells it. A pointer only holds its place.
    pub fn ty(&mut self, ty: &Type) -> Type {
        let kind = match &ty.kind {
            TypeKind::Scalar(scalar) => TypeKind::Scalar(self.dialect.scalar(*scalar)),
            TypeKind::Array(element, extent) => TypeKind::Array(self.ty(element).into(), extent.clone()),
            TypeKind::Record(record) => TypeKind::Record(self.record(record)),
            _ => TypeKind::Scalar(Scalar::UnsignedLong),
        };
        kind.into()
    }

    fn record(&mut self, record: &Rc<Record>) -> Rc<Record> {
        if let Some([_, known]) = self.all.iter().find(|[source, _]| source == record) {
            return known.clone();
        }
        let mut members = record.members.get().cloned().unwrap_or_default();
        for member in &mut members {
            member.ty = self.ty(&member.ty);
            member.name = member.name.as_ref().map(|name| self.dialect.member(name));
        }
        let stem = record.tag.as_ref().or(record.typedef.get()).map_or("record", String::as_str);
        let tag = format!("{}_{}_{}", self.dialect.safe(stem), self.number, self.all.len());
        let own = Rc::new(Record::defined(record.is_union, tag, members));
        self.all.push([record.clone(), own.clone()]);
        own
    }

    pub fn definitions(&self) -> Vec<String> {
        let each = self.all.iter().flat_map(|[_, record]| {
            let members = record
                .named_members()
                .into_iter()
                .map(|(name, member)| format!("  {};", member.ty.declare(name)));
            let start = format!("{} {{", record.name().unwrap_or_default());
            [start].into_iter().chain(members).chain(["};".into(), String::new()])
        });
        each.collect()
    }
}

/// The tests in C that the elements of variable `id` have the layout that no attribute or pragma has changed.
pub fn layout_tests(printer: &Printer, region: &Region, id: VarId) -> Vec<String> {
    tests_of(&first_element(printer, region, id), &region.variable(id).element)
}

/// As C, for `sizeof` and `__typeof__`.
pub fn first_element(printer: &Printer, region: &Region, id: VarId) -> String {
    let variable = region.variable(id);
    let subscripts = if variable.layout.is_flat() { 1 } else { variable.rank };
    format!("{}{}", printer.variable(id), "[0]".repeat(subscripts))
}

fn tests_of(place: &str, ty: &Type) -> Vec<String> {
    match &ty.kind {
        TypeKind::Array(element, _) => tests_of(&format!("{place}[0]"), element),
        TypeKind::Record(record) => {
            let mut tests = vec![format!("sizeof {place} == {}", ty.natural_size().unwrap_or(0))];
            for ((name, member), offset) in record.named_members().into_iter().zip(record.natural_offsets()) {
                tests.extend(
                    (offset > 0)
                        .then(|| format!("__builtin_offsetof(__typeof__({place}), {name}) == {offset}")),
                );
                tests.extend(tests_of(&format!("{place}.{name}"), &member.ty));
            }
            tests
        }
        _ => Vec::new(),
    }
}
