//! Macros that stand once in a file, however many regions use them.

/// A definition that is printed if some code uses it.
#[derive(Debug)]
pub struct Shared {
    /// Its name, unless the user's file has that. It starts with `scopc_`.
    pub stem: &'static str,
    /// Its lines, from its name. A second copy of them in the same translation unit must do no harm.
    pub lines: fn(name: &str) -> Vec<String>,
}

impl PartialEq for Shared {
    fn eq(&self, other: &Shared) -> bool {
        self.stem == other.stem
    }
}

/// A [`Shared`] that declares a function of a back end's run-time code, and names it.
#[macro_export]
macro_rules! declared {
    ($name:ident, $stem:literal, $returns:literal, $function:literal, $parameters:literal) => {
        static $name: Shared = Shared {
            stem: $stem,
            lines: |name| {
                let declaration = concat!("extern ", $returns, " ", $function, $parameters, ";");
                vec![declaration.into(), format!("#define {name} {}", $function)]
            },
        };
    };
}
