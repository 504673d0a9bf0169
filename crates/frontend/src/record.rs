//! Structs and unions.

use std::cell::{Cell, OnceCell};

use crate::{Extent, Type, TypeKind};

/// A struct or union. Two are the same type only if they are the same value.
#[non_exhaustive]
pub struct Record {
    pub is_union: bool,
    pub tag: Option<String>,
    /// The first typedef name of a record without a tag.
    pub typedef: OnceCell<String>,
    /// Whether it is defined among the members of another.
    pub(crate) is_nested: Cell<bool>,
    /// Absent until the definition has been read.
    pub members: OnceCell<Vec<Member>>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Absent for padding, and for a record whose members count as those of the outer one.
    pub name: Option<String>,
    pub ty: Type,
    /// The width of a bit-field.
    pub bits: Option<u64>,
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Record {}

impl std::fmt::Debug for Record {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.name().unwrap_or_else(|| self.keyword().to_owned()))
    }
}

impl Record {
    pub fn defined(is_union: bool, tag: String, members: Vec<Member>) -> Record {
        Record {
            is_union,
            tag: Some(tag),
            typedef: OnceCell::new(),
            is_nested: Cell::new(false),
            members: members.into(),
        }
    }

    /// The offset of each member by the System V rules, if none is a bit-field.
    pub fn natural_offsets(&self) -> Vec<u64> {
        let mut end = 0u64;
        let each = self.members.get().into_iter().flatten().map_while(|member| {
            let (size, alignment) = member.ty.natural_layout()?;
            let start = if self.is_union { 0 } else { end.next_multiple_of(alignment) };
            end = start + size;
            Some(start)
        });
        each.collect()
    }

    pub fn keyword(&self) -> &'static str {
        if self.is_union { "union" } else { "struct" }
    }

    /// What C code can call it, if anything.
    pub fn name(&self) -> Option<String> {
        let tagged = self.tag.as_ref().map(|tag| format!("{} {tag}", self.keyword()));
        tagged.or_else(|| self.typedef.get().cloned())
    }

    /// The members that `.` can select.
    pub fn named_members(&self) -> Vec<(&str, &Member)> {
        let mut found = Vec::new();
        for member in self.members.get().into_iter().flatten() {
            match &member.name {
                Some(name) => found.push((&name[..], member)),
                None => found.extend(member.ty.record().into_iter().flat_map(|inner| inner.named_members())),
            }
        }
        found
    }

    /// The size and alignment in bytes by the System V rules, which attributes and pragmas can change.
    fn natural_layout(&self) -> Option<(u64, u64)> {
        let mut bits = 0u64;
        let mut alignment = 1;
        for member in self.members.get()? {
            let (size, own) = member.ty.natural_layout()?;
            let size = size.checked_mul(8)?;
            let next = if self.is_union { 0 } else { bits };
            let fits = member.bits.is_some_and(|width| width > 0 && next % (8 * own) + width <= size);
            let start = if fits { next } else { next.checked_next_multiple_of(8 * own)? };
            bits = bits.max(start.checked_add(member.bits.unwrap_or(size))?);
            if member.name.is_some() || member.bits.is_none() {
                alignment = alignment.max(own);
            }
        }
        Some((bits.div_ceil(8 * alignment) * alignment, alignment))
    }
}

impl Type {
    fn natural_layout(&self) -> Option<(u64, u64)> {
        match &self.kind {
            TypeKind::Record(record) => record.natural_layout(),
            TypeKind::Array(element, extent) => {
                let (size, alignment) = element.natural_layout()?;
                let length = if let Extent::Constant(length) = extent { *length } else { 0 };
                Some((size.checked_mul(length)?, alignment))
            }
            TypeKind::Scalar(scalar) => Some((scalar.size(), scalar.real().size())),
            _ => self.size().map(|size| (size, size)),
        }
    }

    /// The size in bytes if no record in the type is packed or aligned. No code may rely on it.
    pub fn natural_size(&self) -> Option<u64> {
        self.natural_layout().map(|(size, _)| size)
    }
}
