//! Sorts the words of a C compiler's command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The flags of gcc and clang whose value is the next word.
const VALUED: &str = "-o -x -I -D -U -A -B -L -l -T -u -z -e -include -imacros -isystem -iquote -idirafter -iprefix \
    -iwithprefix -iwithprefixbefore -isysroot -imultilib -include-pch -MF -MT -MQ -MJ -Xlinker -Xassembler -Xpreprocessor \
    -Xclang -mllvm --param --sysroot -target -arch -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper -specs \
    --specs --std --for-assembler -imultiarch --serialize-diagnostics -ivfsoverlay -F -framework";

/// gcc's long spellings, each with its short one.
const LONG: &str = "--output -o --language -x --compile -c --assemble -S --preprocess -E --define-macro -D \
    --undefine-macro -U --include -include --imacros -imacros --include-directory -I --include-directory-after -idirafter \
    --library-directory -L --prefix -B --for-linker -Xlinker --force-link -u --dependencies -M --user-dependencies -MM \
    --write-dependencies -MD --write-user-dependencies -MMD --no-warnings -w --shared -shared --static -static \
    --dumpbase -dumpbase --dumpdir -dumpdir --openmp -fopenmp";

/// The most files of arguments that name each other.
const MOST_NESTED: usize = 32;

/// Those with which it makes no code.
const NO_CODE: &str = "-E -M -MM -fsyntax-only -### --help --version";

/// How those start that make it write more files, even when it only checks a file.
const SIDE_FILES: &str = "--coverage -coverage -ftest-coverage -save-temps -fstack-usage -fcallgraph-info -fdump- -fopt-info \
    -fsave-optimization-record -ftime-trace -aux-info --serialize-diagnostics";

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
    /// One that asks for other files beside the code.
    SideFiles,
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
    list.split_whitespace().any(|text| word == text)
}

fn starts_with(word: &OsStr, list: &str) -> bool {
    list.split_whitespace().any(|start| word.as_bytes().starts_with(start.as_bytes()))
}

/// `word`, or the words of the file that it names with an `@`.
fn expanded(word: &OsStr, depth: usize) -> Vec<OsString> {
    let path = word.as_bytes().strip_prefix(b"@").filter(|_| depth < MOST_NESTED).map(OsStr::from_bytes);
    let text = path.and_then(|path| std::fs::read(path).ok()).map(|mut text| {
        text.retain(|byte| *byte != b'\r');
        text
    });
    match text.and_then(|text| shlex::bytes::split(&text)) {
        Some(words) => words.iter().flat_map(|word| expanded(OsStr::from_bytes(word), depth + 1)).collect(),
        None => vec![word.into()],
    }
}

/// `word` in its short spelling, which is two words for `--output=F`.
fn shortened(word: OsString) -> Vec<OsString> {
    let mut parts = word.as_bytes().splitn(2, |byte| *byte == b'=');
    let name = parts.next().unwrap_or_default();
    let all = Vec::from_iter(LONG.split_whitespace());
    match all.chunks(2).find(|pair| pair[0].as_bytes() == name) {
        Some(pair) => {
            [pair[1].as_bytes()].into_iter().chain(parts).map(|part| OsStr::from_bytes(part).into()).collect()
        }
        None => vec![word],
    }
}

impl Line {
    pub fn new(arguments: &[OsString]) -> Line {
        let arguments =
            Vec::from_iter(arguments.iter().flat_map(|word| expanded(word, 0)).flat_map(shortened));
        let mut line = Line { items: Vec::new(), makes_code: true };
        let mut rest = arguments.iter();
        let mut language = None;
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
                _ if starts_with(word, SIDE_FILES) => Kind::SideFiles,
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

    pub fn files(&self) -> usize {
        self.count(Kind::Source) + self.count(Kind::Input)
    }

    pub fn has(&self, flags: &str) -> bool {
        self.items.iter().any(|item| is_among(&item.words[0], flags))
    }

    /// Whether one of the flags `on` comes after all of `off`, if there is any of either.
    pub fn last_of(&self, on: &str, off: &str) -> Option<bool> {
        let mut flags = self.items.iter().rev().map(|item| &item.words[0]);
        flags.find(|flag| is_among(flag, on) || is_among(flag, off)).map(|flag| is_among(flag, on))
    }

    /// The file that the code of `source` ends up in.
    pub fn output(&self, source: &Path) -> PathBuf {
        match &self.items.iter().rfind(|item| item.kind == Kind::Output).map(|item| &item.words[..]) {
            Some([_, path]) => path.into(),
            Some([joined]) => OsStr::from_bytes(&joined.as_bytes()[2..]).into(),
            _ if self.count(Kind::Mode) == 0 => "a.out".into(),
            _ => Path::new(source.file_name().unwrap_or_default()).with_extension(if self.has("-S") {
                "s"
            } else {
                "o"
            }),
        }
    }

    /// Whether the last word on OpenMP turns it on, if there is one.
    pub fn openmp(&self) -> Option<bool> {
        self.items.iter().rev().find_map(|item| match item.words[0].as_bytes() {
            b"-fno-openmp" => Some(false),
            word => (word == b"-fopenmp" || word.starts_with(b"-fopenmp=")).then_some(true),
        })
    }
}
