//! `scopc cc`, which stands in for the C compiler.
//!
//! The user's command runs as it is, while scopc works. That gives the messages, the side files and the status of the
//! usual build. Where there is new code, the compiler then runs on it in silence, and writes the same outputs again.

mod build;
mod copy;
mod headers;
mod line;
mod rewrite;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use build::Build;
use line::{Item, Kind, Line};
use rewrite::Rewritten;
use scopc_codegen::Tool;
use scopc_driver::Options;
use scopc_sched::Feature;

use crate::{terminal, toolchain};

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

/// For each item of the line, its new code.
type Copies = [Option<Rewritten>];

impl Build {
    fn links(&self) -> bool {
        self.line.count(Kind::Mode) == 0
    }

    /// What a link needs for the threads of objects that scopc has compiled earlier.
    fn runtime(&self) -> Vec<&'static str> {
        let has_objects =
            |item: &Item| item.kind == Kind::Input || item.words[0].as_bytes().starts_with(b"-l");
        let is_needed = self.links()
            && self.sees_the_link
            && self.line.openmp().is_none()
            && !self.line.has("-r -nostdlib -nodefaultlibs")
            && !self.options.steering.choices.without.contains(&Feature::Threads)
            && self.line.items.iter().any(has_objects);
        if is_needed && toolchain::missing_openmp(self.command(&[])).is_none() {
            self.openmp_library()
        } else {
            Vec::new()
        }
    }

    /// The flags that link OpenMP, and change no source on the line.
    fn openmp_library(&self) -> Vec<&'static str> {
        if !self.line.items.iter().any(|item| self.may_have_openmp(item)) {
            return vec!["-fopenmp"];
        }
        let version = self.command(&[]).arg("--version").output().map(|ran| ran.stdout).unwrap_or_default();
        vec![
            if String::from_utf8_lossy(&version).contains("clang") { "-lomp" } else { "-lgomp" },
            "-lpthread",
        ]
    }

    /// The user's command.
    fn original(&self, runtime: &[&str]) -> Command {
        let mut command = self.command(&[]);
        command.args(&self.arguments).args(runtime);
        command
    }

    /// The commands that build the new code. `folder` is for objects.
    fn commands(&self, copies: &Copies, runtime: &[&'static str], folder: &Path) -> Vec<Command> {
        let compile = |rewritten: &Rewritten, kinds: &[Kind]| {
            let mut command = self.command(kinds);
            command
                .args(&rewritten.flags)
                .args(rewritten.openmp)
                .args(["-w", "-x", "c"])
                .arg(&rewritten.copy);
            command
        };
        if !self.links() {
            return copies
                .iter()
                .flatten()
                .map(|one| compile(one, &[Kind::Compiling, Kind::SideFiles, Kind::Mode, Kind::Output]))
                .collect();
        }
        let mut all = Vec::new();
        let mut link = self.command(&[]);
        // A flag for the new code must not turn on the OpenMP of another file, nor put its library into an object.
        let is_apart = self.line.has("-r") || self.line.items.iter().any(|item| self.may_have_openmp(item));
        for (at, (item, copy)) in self.line.items.iter().zip(copies).enumerate() {
            match copy {
                Some(one) if is_apart && one.openmp.is_some() => {
                    let mut command = compile(one, &[Kind::Compiling, Kind::SideFiles]);
                    let object = folder.join(format!("{at}.o"));
                    command.args(["-c", "-o"]).arg(&object);
                    all.push(command);
                    link.args(["-x", "none"]).arg(object)
                }
                Some(one) => link.args(&one.flags).args(one.openmp).args(["-x", "c"]).arg(&one.copy),
                None if item.kind == Kind::Dependencies => continue,
                None => link.args(&item.words),
            };
        }
        let has_threads = !self.line.has("-r")
            && copies.iter().flatten().any(|rewritten| rewritten.openmp == Some("-fopenmp"));
        link.arg("-w").args(if has_threads && is_apart { self.openmp_library() } else { runtime.to_vec() });
        all.into_iter().chain([link]).collect()
    }

    /// Builds the new code, and returns what the compiler has printed for `-o -`. The error has its messages.
    fn rebuild(&self, copies: &Copies, runtime: &[&'static str]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let mut printed = Vec::new();
        for mut command in self.commands(copies, runtime, folder.path()) {
            let ran = command.output()?;
            if !ran.status.success() {
                bail!("{}", String::from_utf8_lossy(&ran.stderr).trim_end());
            }
            printed.extend(ran.stdout);
        }
        Ok(printed)
    }

    fn sources(&self) -> impl Iterator<Item = &Path> {
        self.line
            .items
            .iter()
            .filter(|item| self.may_have_regions(item))
            .filter_map(|item| item.file.as_deref())
    }

    /// Removes the code that the user's command has made, so that a build tool does not take it for done.
    fn fail(&self, error: anyhow::Error) -> Result<ExitCode> {
        for output in self
            .sources()
            .map(|source| self.line.output(source))
            .filter(|path| path.is_file() && path != Path::new("-"))
        {
            std::fs::remove_file(&output).with_context(|| format!("cannot remove {}", output.display()))?;
        }
        Err(error)
    }

    fn run(&self, runtime: &[&'static str]) -> Result<ExitCode> {
        let start = |command: &mut Command| {
            command
                .stdout(Stdio::piped())
                .spawn()
                .with_context(|| toolchain::no_compiler(command, "SCOPC_CC"))
        };
        let finish = |ran: Output| {
            terminal::print(&ran.stdout)?;
            Ok(ExitCode::from(ran.status.code().unwrap_or(1) as u8))
        };
        // The user's command has nothing to add where it could only say that the file is not valid, as scopc finds too.
        let is_idle = self.line.has("-w")
            && !self.links()
            && self.line.count(Kind::Dependencies) == 0
            && self.line.files() == 1;
        let original = (!is_idle).then(|| start(&mut self.original(runtime))).transpose()?;
        let mut messages = Vec::new();
        let copy =
            |item| if self.may_have_regions(item) { self.rewritten(item, &mut messages) } else { Ok(None) };
        let copies = self.line.items.iter().map(copy).collect::<Result<Vec<_>>>();
        let has_new = copies.as_ref().is_ok_and(|all| all.iter().any(Option::is_some));
        let original = match original {
            None if !has_new => Some(start(&mut self.original(runtime))?),
            started => started,
        };
        let ran = original.map(|child| child.wait_with_output()).transpose()?;
        if let Some(failed) = ran.as_ref().filter(|ran| !ran.status.success()) {
            return finish(failed.clone());
        }
        terminal::warn(&messages);
        let rejection = match (copies, ran) {
            (Err(error), _) => return self.fail(error),
            (Ok(_), Some(ran)) if !has_new => return finish(ran),
            (Ok(copies), _) => match self.rebuild(&copies, runtime) {
                Ok(printed) => return terminal::print(&printed).map(|()| ExitCode::SUCCESS),
                Err(rejection) => rejection,
            },
        };
        let names = Vec::from_iter(self.sources().map(|source| source.display().to_string())).join(", ");
        let why = format!("{names}: the compiler rejects the new code, which needs GNU C99 or later");
        if self.options.strict {
            return self.fail(anyhow!("{why}\n{rejection}"));
        }
        eprintln!("scopc: warning: {why}, so the file is built as written");
        finish(start(self.original(runtime).arg("-w"))?.wait_with_output()?)
    }
}

pub fn cc(arguments: &[OsString], mut options: Options) -> Result<ExitCode> {
    options.steering.marks_lines = true;
    // There may be several, as in `env LANG=C ccache gcc`.
    let is_setting = |at: usize, word: &OsStr| {
        at > 0
            && word.as_bytes().contains(&b'=')
            && word.as_bytes()[0].is_ascii_alphabetic()
            && !Path::new(word).exists()
    };
    let named = arguments
        .iter()
        .enumerate()
        .take_while(|(at, word)| is_program(word) || is_setting(*at, word))
        .count();
    // Not `CC`, which in a build is this very command.
    let default = toolchain::command(Tool(Some("SCOPC_CC"), "cc"));
    let compiler: Vec<OsString> = match named {
        0 => [default.get_program()].into_iter().chain(default.get_args()).map(OsString::from).collect(),
        _ => arguments[..named].to_vec(),
    };
    if Path::new(&compiler[0]).file_name() == Some("scopc".as_ref()) && named == 0 {
        bail!("SCOPC_CC has to name the real C compiler");
    }
    let arguments = arguments[named..].to_vec();
    let build =
        Build { compiler, line: Line::new(&arguments), arguments, options, sees_the_link: named == 0 };
    let runtime = if build.line.makes_code { build.runtime() } else { Vec::new() };
    // Standard input can be read only once.
    let is_piped = build.line.items.iter().any(|item| item.file.as_deref() == Some("-".as_ref()));
    if build.line.makes_code && !is_piped && build.sources().next().is_some() {
        return build.run(&runtime);
    }
    let mut command = build.original(&runtime);
    Err(command.exec()).context(toolchain::no_compiler(&command, "SCOPC_CC"))
}
