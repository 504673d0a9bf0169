//! `scopc cc`, which stands in for the C compiler.
//!
//! The compiler first checks each file with a region as it is written, which gives the messages and the dependencies
//! of the usual build. It then compiles the output in silence.

mod copy;
mod headers;
mod line;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use scopc_frontend::{Part, Source};
use scopc_sched::Feature;

use crate::toolchain::{self, Workshop};
use crate::{Cpu, Options, cli, lanes, machine};
use line::{Item, Kind, Line};

/// Whether `word` names a program, as a build tool puts one after its launcher.
fn is_program(word: &OsStr) -> bool {
    let is_executable = |path: PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let is_input = Path::new(word)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .split('.')
        .skip(1)
        .any(|end| ["c", "o", "a", "so", "s", "S", "i"].contains(&end));
    let folders = std::env::var_os("PATH").unwrap_or_default();
    match word.as_bytes().contains(&b'/') {
        true => !is_input && is_executable(word.into()),
        false => !is_input && std::env::split_paths(&folders).any(|folder| is_executable(folder.join(word))),
    }
}

fn contains(text: &[u8], part: &str) -> bool {
    String::from_utf8_lossy(text).contains(part)
}

struct Build {
    /// The command that runs the real compiler.
    compiler: Vec<OsString>,
    line: Line,
    options: Options,
    /// Whether the link goes through scopc too, which can then add OpenMP's library.
    sees_the_link: bool,
}

/// The compiler has failed, and has said why.
#[derive(Debug, thiserror::Error)]
#[error("the compiler failed")]
struct Failed(u8);

fn finish(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| toolchain::no_compiler(command, "SCOPC_CC"))?;
    if status.success() { Ok(()) } else { Err(Failed(status.code().unwrap_or(1) as u8).into()) }
}

impl Build {
    fn command(&self, kinds: &[Kind]) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]).args(self.line.words(kinds));
        command
    }

    /// Whether the file at `path` or one of the user's headers has this word.
    fn mentions(&self, path: &Path, word: &str) -> bool {
        headers::texts(path, &self.line.words(&[Kind::Compiling])).iter().any(|text| contains(text, word))
    }

    fn may_have_regions(&self, item: &Item) -> bool {
        let file = item.file.as_ref().filter(|file| item.kind == Kind::Source && file.is_file());
        file.is_some_and(|file| self.options.autodetect || self.mentions(file, "endscop"))
    }

    /// Whether scopc may turn OpenMP on, as far as the flags go.
    fn may_add_openmp(&self) -> bool {
        self.sees_the_link
            && self.line.openmp().is_none()
            && !self.options.steering.choices.without.contains(&Feature::Threads)
    }

    /// The options for `source`, and the flag that its output needs.
    fn options_for(&self, source: &Item, path: &Path) -> Result<(Options, Option<&'static str>)> {
        let mut options = self.options.clone();
        options.compiler =
            Some(shlex::try_join(self.compiler.iter().map(|word| word.to_str().unwrap_or_default()))?);
        options.flags = self.line.words(&[Kind::Compiling]);
        let text = self
            .command(&[Kind::Compiling])
            .args(["-E", "-dD", "-w"])
            .args(&source.words)
            .stderr(Stdio::null())
            .output()?
            .stdout;
        if options.cpu == Cpu::Native && !options.flags.iter().any(|flag| flag == "-march=native") {
            let known = [("__AVX512F__", Cpu::Avx512), ("__AVX2__", Cpu::Avx2), ("__ARM_NEON", Cpu::Neon)];
            options.cpu = known
                .into_iter()
                .find(|one| contains(&text, &format!("#define {} ", one.0)))
                .map_or(Cpu::Sse2, |one| one.1);
        }
        if self.line.openmp() == Some(true) {
            return Ok((options, None));
        }
        let has_own = contains(&text, "#pragma omp") || self.mentions(path, "_OPENMP");
        options.steering.is_serial = has_own;
        let obstacle = match () {
            _ if self.line.openmp() == Some(false)
                || options.steering.choices.without.contains(&Feature::Threads) =>
            {
                None
            }
            _ if has_own => {
                Some("-fopenmp would also turn on its own OpenMP code; add that flag if it should".into())
            }
            _ if !self.sees_the_link => {
                Some("a launcher cannot change the link; add -fopenmp to the build's flags".into())
            }
            _ if let Some(advice) = toolchain::missing_openmp(self.command(&[])) => Some(advice),
            _ => return Ok((options, Some("-fopenmp"))),
        };
        obstacle.iter().for_each(|why: &String| {
            eprintln!("scopc: note: {} gets no threads, since {why}", path.display())
        });
        options.steering.choices.without.insert(Feature::Threads);
        Ok((options, (!has_own).then_some("-fopenmp-simd")))
    }

    /// The `texts` as one, unless the original ones give other tokens that way, as with `__has_include`. `scratch` is
    /// written to.
    fn joined(
        &self,
        parts: &[Part],
        texts: &[Vec<u8>],
        scratch: &Path,
        openmp: Option<&str>,
    ) -> Option<Vec<u8>> {
        let originals = Vec::from_iter(parts.iter().map(|part| part.text.clone()));
        std::fs::write(scratch, headers::joined(parts, &originals, 0)?).ok()?;
        let [apart, together] = [&parts[0].path, scratch].map(|path| {
            let mut command = self.command(&[Kind::Compiling]);
            command.args(openmp).args(["-E", "-P", "-w", "-x", "c"]).arg(cli::output::undashed(path));
            let mut text = command.output().ok().filter(|ran| ran.status.success())?.stdout;
            text.retain(|byte| !byte.is_ascii_whitespace());
            Some(text)
        });
        headers::joined(parts, texts, 0).filter(|_| apart.is_some() && apart == together)
    }

    /// Compiles the new code of `source` with the flags in `goal`. Returns false if it has none.
    fn transformed(&self, source: &Item, path: &Path, goal: &[OsString]) -> Result<bool> {
        let (options, openmp) = self.options_for(source, path)?;
        let all = lanes::rewritten(path, &options, Source::parts)?;
        all.iter().for_each(|one| cli::warn(&one.warnings));
        let (parts, texts): (Vec<_>, Vec<_>) = all.into_iter().map(|one| (one.part, one.text)).unzip();
        let is_changed = |at: usize| parts[at].text != texts[at];
        let workshop = Workshop::new(path)?;
        let copy = workshop.path(path.file_name().unwrap_or_default());
        let has_headers = (1..parts.len()).any(is_changed);
        let joined = has_headers.then(|| self.joined(&parts, &texts, &copy, openmp)).flatten();
        if has_headers && joined.is_none() {
            let why = format!("{}: its headers mean something else in a copy", path.display());
            ensure!(!options.strict, why);
            eprintln!("scopc: warning: {why}, so their regions stay as written");
        }
        match joined {
            Some(text) => std::fs::write(&copy, text)?,
            None if is_changed(0) => {
                std::fs::write(&copy, copy::relocated(&texts[0], path, workshop.headers()))?
            }
            None => return Ok(false),
        }
        let mut command = self.command(&[Kind::Compiling]);
        let folder = path.with_file_name("");
        command.arg(OsString::from_iter([
            "-ffile-prefix-map=".as_ref(),
            workshop.path("").as_os_str(),
            "=".as_ref(),
            folder.join("").as_os_str(),
        ]));
        command
            .arg("-idirafter")
            .arg(workshop.headers())
            .args(openmp)
            .args(goal)
            .args(["-w", "-x", "c"])
            .arg(&copy);
        // With `-o -` the code goes to standard output.
        let ran = command.stdout(Stdio::inherit()).output()?;
        if ran.status.success() {
            return Ok(true);
        }
        let why =
            format!("{}: the compiler rejects the new code, which needs GNU C99 or later", path.display());
        if options.strict {
            bail!("{why}\n{}", String::from_utf8_lossy(&ran.stderr).trim_end());
        }
        eprintln!("scopc: warning: {why}, so the file is built as written");
        Ok(false)
    }

    fn compile(&self, source: &Item, goal: &[OsString]) -> Result<()> {
        let mut check = self.command(&[Kind::Compiling, Kind::Dependencies, Kind::Mode, Kind::Output]);
        finish(check.arg("-fsyntax-only").args(&source.words))?;
        let path = source.file.as_deref().expect("a source is a file");
        if self.may_have_regions(source) && self.transformed(source, path, goal)? {
            return Ok(());
        }
        finish(self.command(&[Kind::Compiling]).args(goal).arg("-w").args(&source.words))
    }

    /// For `-c` and `-S`.
    fn compile_each(&self) -> Result<()> {
        for item in self.line.items.iter().filter(|item| item.file.is_some()) {
            match self.may_have_regions(item) {
                true => self.compile(item, &self.line.words(&[Kind::Mode, Kind::Output]))?,
                false => finish(
                    self.command(&[Kind::Compiling, Kind::Dependencies, Kind::Mode, Kind::Output])
                        .args(&item.words),
                )?,
            }
        }
        Ok(())
    }

    /// The files of C are compiled first, so that OpenMP applies only to the new code and to the link.
    fn link(&self) -> Result<()> {
        let (folder, mut command) = (tempfile::tempdir()?, self.command(&[]));
        let has_others =
            self.line.items.iter().any(|item| item.kind == Kind::Input && item.words[1] != "none");
        for (at, item) in self.line.items.iter().enumerate() {
            match item.kind {
                Kind::Source => {
                    let object = folder.path().join(format!("{at}.o"));
                    self.compile(item, &["-c".into(), "-o".into(), object.clone().into()])?;
                    command.args(["-x", "none"]).arg(object)
                }
                Kind::Dependencies if !has_others => continue,
                _ => command.args(&item.words),
            };
        }
        let adds_openmp = self.may_add_openmp() && toolchain::missing_openmp(self.command(&[])).is_none();
        finish(command.args(adds_openmp.then_some("-fopenmp")))
    }
}

pub fn cc(arguments: &[OsString], mut options: Options) -> Result<ExitCode> {
    options.steering.marks_lines = true;
    let named = arguments.first().filter(|word| is_program(word));
    // Not `CC`, which in a build is this very command.
    let default = machine::tool("SCOPC_CC", "cc");
    let compiler = named.map_or_else(
        || [default.get_program()].into_iter().chain(default.get_args()).map(OsString::from).collect(),
        |word| vec![word.clone()],
    );
    if Path::new(&compiler[0]).file_name() == Some("scopc".as_ref()) && named.is_none() {
        bail!("SCOPC_CC has to name the real C compiler");
    }
    let arguments = &arguments[usize::from(named.is_some())..];
    let build = Build { compiler, line: Line::new(arguments), options, sees_the_link: named.is_none() };
    let line = &build.line;
    let (links, files) = (line.count(Kind::Mode) == 0, line.count(Kind::Source) + line.count(Kind::Input));
    let is_misuse = !links && files > 1 && line.count(Kind::Output) > 0;
    let has_work = line.items.iter().any(|item| build.may_have_regions(item))
        || links
            && build.may_add_openmp()
            && line.items.iter().any(|item| {
                item.kind == Kind::Input
                    || item.words[0].as_bytes().starts_with(b"@")
                    || item.words[0].as_bytes().starts_with(b"-l")
            });
    if !line.makes_code || is_misuse || !has_work {
        let mut command = build.command(&[]);
        let cause = command.args(arguments).exec();
        return Err(cause).context(toolchain::no_compiler(&command, "SCOPC_CC"));
    }
    match if links { build.link() } else { build.compile_each() } {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => error.downcast().map(|Failed(status)| ExitCode::from(status)),
    }
}
