//! Prints declarations.

use scopc_frontend::{Scalar, VarId};

use super::Printer;
use crate::names::Named;
use crate::{Definition, Name, Ty, Value, VectorTypes};

impl Printer<'_> {
    /// Renames a variable of one statement, and returns its declaration.
    pub fn declaration(&mut self, id: VarId, lengths: &[Value]) -> String {
        let mut lengths = lengths.iter().map(|length| format!("({})", self.value(length)));
        let ty = self.region.variable(id).ty.with_lengths(&mut lengths);
        ty.writable().declare(&self.rename(id))
    }

    /// Binds the name of `definition`, and returns its text without the `;`.
    pub fn definition(&mut self, definition: &Definition) -> String {
        let value = definition.value.as_ref().map(|value| self.initialiser(value));
        let name = match &definition.name {
            Name::Temporary(id, stem) => self.temporary(*id, stem),
            Name::Variable(id) => self.rename(*id),
        };
        // C++ converts no `void *` by itself.
        let is_pointer = matches!(definition.ty, Ty::Pointer(_) | Ty::Restricted(_));
        let cast = if self.is_cpp && is_pointer { format!("(__typeof__({name}))") } else { String::new() };
        let value = value.map(|value| format!(" = {cast}{value}")).unwrap_or_default();
        if definition.ty == Ty::Constant {
            return format!("enum {{ {name}{value} }}");
        }
        let only_if = |is_wanted, text| if is_wanted { text } else { "" };
        format!(
            "{}{}{}{}{value}",
            only_if(definition.is_static, "static const "),
            self.declarator(&definition.ty, name),
            only_if(definition.is_aligned, " __attribute__((__aligned__(64)))"),
            only_if(definition.may_be_unused, " __attribute__((__unused__))"),
        )
    }

    fn declarator(&self, ty: &Ty, inner: String) -> String {
        match ty {
            Ty::Source(ty) => format!("{ty} {inner}"),
            Ty::Vector(element) => format!("{} {inner}", self.vector_type(*element)),
            Ty::Pointer(target) => self.declarator(target, format!("*{inner}")),
            Ty::Restricted(target) => self.declarator(target, format!("*__restrict {inner}")),
            Ty::Array(element, length) => {
                let inner = if inner.starts_with('*') { format!("({inner})") } else { inner };
                self.declarator(element, format!("{inner}[{}]", self.int(length)))
            }
            Ty::Inferred => format!("__extension__ const __auto_type {inner}"),
            Ty::Constant => format!("const int {inner}"),
        }
    }

    pub(super) fn vector_type(&self, element: Scalar) -> &str {
        self.names.get(Named::Vector(element)).expect("the verifier has seen its declaration")
    }

    /// Binds the names of `types`, and returns the text of each without the `;`.
    pub fn vector_types(&mut self, types: &VectorTypes) -> Vec<String> {
        let lanes = self.value(&Value::Temporary(types.lanes));
        let typedef = |element: &Scalar| {
            let name = self
                .names
                .bind(Named::Vector(*element), &format!("{}_vector", element.name().replace(' ', "_")));
            format!(
                "typedef {} {name} __attribute__((__vector_size__({lanes} * {}), __aligned__(1), __may_alias__, __unused__))",
                element.name(),
                element.size()
            )
        };
        types.elements.iter().map(typedef).collect()
    }
}
