//! Sorts the words of a C compiler's command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The flags of gcc and clang whose value is the next word.
const VALUED: &str = "-o -x -I -D -U -A -B -L -l -T -u -z -e -include -imacros -isystem -iquote -idirafter -iprefix \
    -iwithprefix -iwithprefixbefore -isysroot -imultilib -include-pch -MF -MT -MQ -MJ -Xlinker -Xassembler -Xpreprocessor \
    -Xclang -mllvm --param --sysroot -target -arch -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper";

/// Those with which it makes no code.
const NO_CODE: &str = "-E -M -MM -fsyntax-only -### --help --version";

/// The linker's flags, and how its others start.
const LINKER: &str =
    "-shared -pie -no-pie -rdynamic -s -r -u -z -e -Xlinker -nostdlib -nostartfiles -nodefaultlibs";
const LINKER_STARTS: &str = "-l -L -T -Wl, -static -fuse-ld=";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One that says what the C means, or how to compile it.
    Compiling,
    /// One that asks for a file of dependencies.
    Dependencies,
    Linking,
    /// `-c` or `-S`.
    Mode,
    Output,
    /// A file of C.
    Source,
    /// Any other file.
    Input,
}

/// A flag with its value, or a file with the `-x` that it needs.
#[derive(Clone)]
pub struct Item {
    pub kind: Kind,
    pub words: Vec<OsString>,
    pub file: Option<PathBuf>,
}

pub struct Line {
    pub items: Vec<Item>,
    pub makes_code: bool,
}

fn is_among(word: &OsStr, list: &str) -> bool {
    list.split_whitespace().any(|one| word == one)
}

fn starts_with(word: &OsStr, list: &str) -> bool {
    list.split_whitespace().any(|start| word.as_bytes().starts_with(start.as_bytes()))
}

impl Line {
    pub fn new(arguments: &[OsString]) -> Line {
        let (mut line, mut rest, mut language) =
            (Line { items: Vec::new(), makes_code: true }, arguments.iter(), None);
        while let Some(word) = rest.next() {
            let mut words = vec![word.clone()];
            words.extend(is_among(word, VALUED).then(|| rest.next().cloned()).flatten());
            line.makes_code &= !is_among(word, NO_CODE);
            let kind = match word.as_bytes() {
                [b'-', b'x', joined @ ..] => {
                    language = Some(words.get(1).cloned().unwrap_or(OsStr::from_bytes(joined).into()))
                        .filter(|name| name != "none");
                    continue;
                }
                [b'-', b'o', ..] => Kind::Output,
                b"-c" | b"-S" => Kind::Mode,
                _ if starts_with(word, "-M -Wp,-M") => Kind::Dependencies,
                _ if is_among(word, LINKER) || starts_with(word, LINKER_STARTS) => Kind::Linking,
                [b'-', _, ..] | [b'@', ..] => Kind::Compiling,
                _ => {
                    let is_c = language
                        .as_ref()
                        .map_or(Path::new(word).extension() == Some("c".as_ref()), |name| name == "c");
                    words.splice(..0, ["-x".into(), language.clone().unwrap_or("none".into())]);
                    let kind = if is_c && word != "-" { Kind::Source } else { Kind::Input };
                    line.items.push(Item { kind, words, file: Some(word.into()) });
                    continue;
                }
            };
            line.items.push(Item { kind, words, file: None });
        }
        line
    }

    /// The words of the items of these kinds.
    pub fn words(&self, kinds: &[Kind]) -> Vec<OsString> {
        self.items
            .iter()
            .filter(|item| kinds.contains(&item.kind))
            .flat_map(|item| item.words.clone())
            .collect()
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.items.iter().filter(|item| item.kind == kind).count()
    }

    /// Whether the last word on OpenMP turns it on, if there is one.
    pub fn openmp(&self) -> Option<bool> {
        self.items.iter().rev().find_map(|item| match item.words[0].as_bytes() {
            b"-fno-openmp" => Some(false),
            word => (word == b"-fopenmp" || word.starts_with(b"-fopenmp=")).then_some(true),
        })
    }
}
