//! Follows the preprocessor into the files that it includes, by its line markers.

use super::lex::{Kind, Token, lex};

/// One reading of a file.
#[derive(Default)]
pub struct Inclusion {
    pub name: Vec<u8>,
    pub is_system: bool,
    /// The inclusion in whose text its `#include` stands, and the line after that.
    pub returns_to: Option<(usize, usize)>,
    /// Whether it has a `#pragma scop`, and whether it has a loop.
    pub has_marks: bool,
    pub has_loops: bool,
}

/// All inclusions so far. The first is the C file itself.
#[derive(Default)]
pub struct Inclusions {
    pub all: Vec<Inclusion>,
    open: Vec<usize>,
}

impl Inclusions {
    /// Takes note of the marker that says that `line` of the quoted `file` follows. Returns the inclusion that this is
    /// in, unless it is in text of the compiler's own.
    pub fn follow(&mut self, line: usize, file: &Token, flags: &[Token]) -> Option<usize> {
        let name = unquoted(file.text);
        let has = |flag| flags.iter().any(|token| token.is(flag));
        let left = self.open.pop_if(|last| has("2") && *last > 0);
        if has("1") || self.all.is_empty() {
            self.open.push(self.all.len());
            self.all.push(Inclusion { name: name.clone(), is_system: has("3"), ..Default::default() });
        }
        let current = self.open.last().copied().filter(|current| self.all[*current].name == name);
        if let Some(left) = left {
            self.all[left].returns_to = current.map(|parent| (parent, line));
        }
        current
    }

    pub fn is_at_top(&self) -> bool {
        self.open.len() == 1
    }

    pub fn current(&mut self) -> Option<&mut Inclusion> {
        self.all.get_mut(*self.open.last()?)
    }
}

fn unquoted(text: &[u8]) -> Vec<u8> {
    crate::c::string_bytes(&String::from_utf8_lossy(text)).unwrap_or_else(|| text.to_owned())
}

pub fn include_directives(text: &[u8]) -> Vec<Token<'_>> {
    let includes = |token: &Token| {
        token.kind == Kind::Directive
            && token.words().first().is_some_and(|word| word.text.starts_with(b"include"))
    };
    lex(text).into_iter().filter(includes).collect()
}

impl super::Unit<'_> {
    pub fn own_headers(&self) -> Vec<std::path::PathBuf> {
        let own = self.inclusions.iter().skip(1).filter(|one| !one.is_system && !one.name.starts_with(b"<"));
        own.map(|one| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&one.name).into())
            .collect()
    }
}
