use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Trial;
use scopc::isl::{UnionMap, UnionSet};
use scopc_codegen::Device;

/// A trial for each of some functions, named after it.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::support::trial(format!("{}::{}", module_path!().rsplit("::").next().unwrap(), stringify!($test)), $test)),*]
    };
}
pub(crate) use trials;

pub fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// The trials that `make` finds in `folder`, or one that says that they are skipped.
pub fn shared(folder: &str, make: impl FnOnce(&str) -> Vec<Trial>) -> Vec<Trial> {
    if folder.starts_with("..") && !path(folder).exists() {
        return vec![
            Trial::test(format!("{folder} (skipped: the folder is absent)"), || Ok(()))
                .with_ignored_flag(true),
        ];
    }
    make(folder)
}

/// Whether to run every case of the large suites, as `make test-full` does.
pub fn is_full() -> bool {
    std::env::var_os("SCOPC_FULL").is_some()
}

/// Which part of the large suites a usual run takes. It follows from the commit, unless `SCOPC_TURN` gives it.
pub static TURN: LazyLock<usize> = LazyLock::new(|| {
    let from_commit = || {
        let hash =
            Command::new("git").arg("-C").arg(path("")).args(["rev-parse", "HEAD"]).output().ok()?.stdout;
        usize::from_str_radix(str::from_utf8(hash.get(..4)?).ok()?, 16).ok()
    };
    let given = std::env::var("SCOPC_TURN").map(|text| text.parse().expect("SCOPC_TURN is a number"));
    given.ok().or_else(from_commit).unwrap_or(0)
});

/// The seeds that `SCOPC_SEEDS` names, or else `all` in a full run, and otherwise `some` of those.
pub fn seeds([some, all]: [u64; 2]) -> std::ops::Range<u64> {
    if let Ok(text) = std::env::var("SCOPC_SEEDS") {
        let (first, end) = text.split_once("..").expect("SCOPC_SEEDS is FIRST..END");
        return first.parse().unwrap()..end.parse().unwrap();
    }
    let first = *TURN as u64 % (all / some) * some;
    if is_full() { 0..all } else { first..first + some }
}

/// All of `choices` in a full run, and otherwise the one whose turn it is for case number `at`.
pub fn turns<T>(choices: impl IntoIterator<Item = T>, at: usize) -> Vec<T> {
    let mut all = Vec::from_iter(choices);
    // The low digits have picked the sample.
    if is_full() { all } else { vec![all.swap_remove((at + *TURN / 24) % all.len())] }
}

/// All of `cases` in a full run, and otherwise one in `every`, which divides 24.
pub fn sample<T>(every: usize, cases: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let every = if is_full() { 1 } else { every };
    cases.into_iter().skip(*TURN % every).step_by(every)
}

/// Writes the emulator's header and `emulator.c` into the `inner` folder, and returns the flags to build kernels with.
pub fn emulator(folder: &Folder, inner: &str) -> String {
    let runner = scopc_gpu::Gpu::new(scopc_gpu::Dialect::Cuda, Default::default()).runners().pop().unwrap();
    for (name, text) in runner.headers.iter().chain([&("emulator.c", runner.helper.unwrap().1)]) {
        folder.write(&format!("{inner}/{name}"), text);
    }
    runner.flags.join(" ")
}

/// A file with one region, in a function that takes `parameters`.
pub fn kernel(folder: &Folder, parameters: &str, region: &str) -> PathBuf {
    folder
        .write("kernel.c", format!("void f({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n"))
}

/// A program of PolyBench, with the arguments that go after its file.
#[derive(Clone)]
pub struct Benchmark {
    pub name: String,
    pub file: PathBuf,
    pub flags: String,
    pub helper: Option<PathBuf>,
}

impl Benchmark {
    /// Its flags, with `FLOAT` or `DOUBLE` for its elements. Two kernels always have integers.
    pub fn flags_for(&self, ty: &str) -> String {
        let has_integers = ["floyd-warshall", "nussinov"].iter().any(|name| self.name.ends_with(name));
        if has_integers { self.flags.clone() } else { format!("{} -DDATA_TYPE_IS_{ty}", self.flags) }
    }
}

/// The bundled kernels, and those of the PolyBench/C that `POLYBENCH` names.
pub fn benchmarks() -> Vec<Benchmark> {
    let new = |suite: &str, file: PathBuf, flags: &str, helper| Benchmark {
        name: format!("{suite}/{}", file.file_stem().unwrap().display()),
        flags: flags.to_owned(),
        file,
        helper,
    };
    let mut all =
        Vec::from_iter(c_files(&path("polybench")).into_iter().map(|file| new("polybench", file, "", None)));
    if let Some(root) = std::env::var_os("POLYBENCH").filter(|root| !root.is_empty()).map(PathBuf::from) {
        let (utilities, list) = (root.join("utilities"), root.join("utilities/benchmark_list"));
        let flags = format!("-I{}", utilities.display());
        let helper = Some(utilities.join("polybench.c"));
        let list = std::fs::read_to_string(list).expect("POLYBENCH is the folder of PolyBench/C");
        all.extend(list.lines().map(|line| new("upstream", root.join(line), &flags, helper.clone())));
    }
    all
}

/// A [`sample`] of the shared programs that must compile under `--strict`.
pub fn transformed(every: usize, make: impl Fn(usize, PathBuf) -> Vec<Trial>) -> Vec<Trial> {
    shared("../shared/cases/programs", |folder| {
        let is_wanted =
            |file: &PathBuf| std::fs::read_to_string(file).unwrap().contains("expect: transformed");
        sample(every, c_files(&path(folder)).into_iter().filter(is_wanted))
            .enumerate()
            .flat_map(|(at, file)| make(at, file))
            .collect()
    })
}

/// A path from the root of the repository.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}

pub fn c_files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|file| file.extension() == Some("c".as_ref())).collect();
    files.sort();
    assert!(!files.is_empty(), "no C files in {}", folder.display());
    files
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

pub fn run(command: &mut Command) -> Ran {
    // Tests use more threads than there are cores, where spinning only wastes time.
    let output = command.env("OMP_WAIT_POLICY", "passive").output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    assert!(!text(&output.stderr).contains("internal error: "), "{}", text(&output.stderr));
    Ran {
        status: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
        bytes: output.stdout,
    }
}

/// The binary with `words`, which are split at spaces, and then `file`.
pub fn command(words: &str, file: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scopc"));
    command.args(words.split_whitespace()).arg(file);
    command
}

pub fn scopc(words: &str, file: impl AsRef<OsStr>) -> Ran {
    run(&mut command(words, file))
}

pub fn cc(words: &str, file: &Path, output: &Path) -> Ran {
    run(Command::new("cc").args(words.split_whitespace()).arg(file).arg("-o").arg(output).arg("-lm"))
}

/// What the program prints when the C compiler builds it as it is.
pub fn reference(flags: &str, file: &Path) -> String {
    let folder = Folder::new();
    cc(&format!("-w -fopenmp -ffp-contract=off {flags}"), file, &folder.path("plain")).exits(0);
    run(&mut Command::new(folder.path("plain"))).exits(0).stdout
}

/// Asserts that two sets, or two relations, in isl's notation have the same elements.
#[track_caller]
pub fn assert_equal(found: impl ToString, expected: &str) {
    let found = found.to_string();
    let is_equal = match (found.parse::<UnionMap>(), expected.parse::<UnionMap>()) {
        (Ok(found), Ok(expected)) => found.is_equal(&expected),
        _ => found.parse::<UnionSet>().unwrap().is_equal(&expected.parse().unwrap()),
    };
    assert!(is_equal.unwrap(), "{found} is not {expected}");
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }
}
