//! The structs and unions that kernels use. The device has its own definitions, which must match the host's layout.

use std::rc::Rc;

use scopc_frontend::{Record, Type, TypeKind};

use crate::Dialect;

pub struct Records {
    dialect: Dialect,
    /// Tells their tags from those of other offloads.
    number: usize,
    /// Each of the source with the device's, after those of its members.
    all: Vec<[Rc<Record>; 2]>,
}

impl Records {
    pub fn new(dialect: Dialect, number: usize) -> Records {
        Records { dialect, number, all: Vec::new() }
    }

    /// `ty` as the device spells it. A pointer only holds its place.
    pub fn ty(&mut self, ty: &Type) -> Type {
        let kind = match &ty.kind {
            TypeKind::Scalar(scalar) => TypeKind::Scalar(self.dialect.scalar(*scalar)),
            TypeKind::Array(element, extent) => TypeKind::Array(self.ty(element).into(), extent.clone()),
            TypeKind::Record(record) => TypeKind::Record(self.record(record)),
            _ => TypeKind::Scalar(scopc_frontend::Scalar::UnsignedLong),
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

/// The tests in C that `place`, which has type `ty`, has the layout that no attribute or pragma has changed.
pub fn layout_tests(place: &str, ty: &Type) -> Vec<String> {
    match &ty.kind {
        TypeKind::Array(element, _) => layout_tests(&format!("{place}[0]"), element),
        TypeKind::Record(record) => {
            let mut tests = vec![format!("sizeof {place} == {}", ty.natural_size().unwrap_or(0))];
            for ((name, member), offset) in record.named_members().into_iter().zip(record.natural_offsets()) {
                tests.extend(
                    (offset > 0)
                        .then(|| format!("__builtin_offsetof(__typeof__({place}), {name}) == {offset}")),
                );
                tests.extend(layout_tests(&format!("{place}.{name}"), &member.ty));
            }
            tests
        }
        _ => Vec::new(),
    }
}
