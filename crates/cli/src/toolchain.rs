//! Builds and runs programs in a temporary folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use scopc_codegen::Tool;
use scopc_driver::Options;
use scopc_frontend::Compiler;
use wait_timeout::ChildExt;

/// The flags that scopc's output is meant for.
pub const FAST: [&str; 3] = ["-O3", NATIVE, "-fopenmp"];
const NATIVE: &str = "-march=native";

/// Keeps the compiler from fusing a product with a sum, which changes the rounding.
pub const EXACT: &str = "-ffp-contract=off";

/// The `options` for a program that runs here, so that its file is read with the macros that it is built with.
pub fn for_this_machine(mut options: Options) -> Options {
    let is_chosen = options.flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"-march="));
    if options.device().is_none() && !is_chosen {
        options.flags.insert(0, NATIVE.into());
    }
    options
}

pub fn command(Tool(variable, default): Tool) -> Command {
    let words = variable.and_then(|name| std::env::var(name).ok()).filter(|words| !words.is_empty());
    Compiler::new(words.as_deref().unwrap_or(default)).command()
}

/// What to do when `command` does not start. The environment variable `variable` can name another.
pub fn no_compiler(command: &Command, variable: &str) -> String {
    format!("cannot run the C compiler `{}`; install gcc, or set {variable}", command.get_program().display())
}

/// What to install, if `compiler` can link a program but not one with OpenMP.
pub fn missing_openmp(compiler: Command) -> Option<String> {
    let workshop = Workshop::new("probe.c".as_ref()).ok()?;
    let source =
        workshop.write("probe.c", "int main(void) {\n#pragma omp parallel\n;\nreturn 0;\n}\n").ok()?;
    let links = |flag: &str| {
        let mut command = Command::new(compiler.get_program());
        command.args(compiler.get_args()).args([flag, "-w", "-o"]).arg(workshop.path("probe")).arg(&source);
        workshop.finish(&mut command, None).is_ok_and(|outcome| outcome.success().is_ok())
    };
    (!links("-fopenmp") && links("-O0")).then(|| {
        format!("`{}` has no OpenMP runtime; install libgomp for gcc (Debian: libgomp1), or libomp for clang (Debian: libomp-dev)", compiler.get_program().display())
    })
}

/// A folder for variants of one source file.
pub struct Workshop {
    folder: tempfile::TempDir,
    source: PathBuf,
}

/// How a command ended, unless it ran out of time, and what it wrote to stderr.
pub struct Outcome {
    pub status: Option<ExitStatus>,
    pub messages: String,
}

impl Outcome {
    pub fn success(&self) -> Result<()> {
        match self.status {
            Some(status) if status.success() => Ok(()),
            Some(status) => bail!("{status}\n{}", self.messages.trim_end()),
            None => bail!("timed out"),
        }
    }
}

impl Workshop {
    pub fn new(source: &Path) -> Result<Workshop> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        Ok(Workshop { folder, source: std::path::absolute(source)? })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), text)
            .with_context(|| format!("cannot write {}", self.path(name).display()))?;
        Ok(self.path(name))
    }

    /// The folder in which the source's own headers are.
    pub fn headers(&self) -> &Path {
        self.source.parent().expect("an absolute path of a file has a parent")
    }

    /// The flags that let a copy of the source in this folder find its headers.
    pub fn include_flags(&self) -> [OsString; 2] {
        ["-iquote".into(), self.headers().into()]
    }

    /// The command that builds the program `name` in this folder.
    pub fn build(
        &self,
        compiler: &Compiler,
        flags: &[&str],
        sources: &[PathBuf],
        name: &str,
    ) -> Result<Command> {
        let mut command = compiler.command();
        let has_processor = command.get_args().any(|flag| flag.as_encoded_bytes().starts_with(b"-march="));
        let flags = flags.iter().filter(|flag| !(has_processor && **flag == NATIVE));
        command.args(flags).args(self.include_flags()).arg("-o").arg(self.path(name));
        for source in sources {
            command.arg(std::path::absolute(source)?);
        }
        command.arg("-lm");
        Ok(command)
    }

    /// Runs a `command` of [`Workshop::build`] with `compiler`. If that lacks OpenMP, the error says so.
    pub fn link(&self, compiler: &Compiler, command: &mut Command, limit: Option<Duration>) -> Result<()> {
        let outcome = self.finish(command, limit)?;
        let is_rejected = outcome.status.is_some_and(|status| !status.success());
        let needs_openmp = command.get_args().any(|argument| argument == "-fopenmp");
        match (is_rejected && needs_openmp).then(|| missing_openmp(compiler.command())).flatten() {
            Some(advice) => bail!(advice),
            None => outcome.success(),
        }
    }

    /// Compiles our own C in `text` to an object file, out of reach of the user's macros.
    pub fn object(&self, options: &Options, name: &str, text: &str) -> Result<PathBuf> {
        let mut command = Options { flags: Vec::new(), ..options.clone() }.c_compiler().command();
        let object = self.path(format!("{name}.o"));
        command.args(["-O1", "-c", "-o"]).arg(&object).arg(self.write(&format!("{name}.c"), text)?);
        self.finish(&mut command, None)?.success().with_context(|| format!("cannot build the {name}"))?;
        Ok(object)
    }

    /// Runs `command` with no input, and discards its standard output.
    pub fn finish(&self, command: &mut Command, limit: Option<Duration>) -> Result<Outcome> {
        let log = self.path("stderr");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let status = match limit {
            Some(limit) => child.wait_timeout(limit)?,
            None => Some(child.wait()?),
        };
        if status.is_none() {
            kill_with_descendants(Pid::from_child(&child));
            child.wait()?;
        }
        Ok(Outcome { status, messages: String::from_utf8_lossy(&fs::read(log)?).into_owned() })
    }

    /// Runs a program that has probes, and returns their report too.
    pub fn probe(&self, command: &mut Command, limit: Option<Duration>) -> Result<(Outcome, String)> {
        let report = self.write("report", "")?;
        let outcome = self.finish(command.env("SCOPC_REPORT", &report), limit)?;
        Ok((outcome, String::from_utf8_lossy(&fs::read(report)?).into_owned()))
    }
}

/// A script or a compiler's driver would leave its children running, and they would slow all that is timed after it. A process
/// group of their own would not get the terminal's interrupt.
fn kill_with_descendants(process: Pid) {
    let id = process.as_raw_nonzero();
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    // It may have ended by now.
    let _ = kill_process(process, Signal::KILL);
    children
        .split_whitespace()
        .filter_map(|child| Pid::from_raw(child.parse().ok()?))
        .for_each(kill_with_descendants);
}
