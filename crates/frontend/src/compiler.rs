//! The system's C compiler, which checks and preprocesses the input.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::Error;
use crate::limits::MAX_PREPROCESSED;

/// A C compiler and the flags (`-I`, `-D`, ...) that the user's files need.
#[derive(Clone, Debug)]
pub struct Compiler {
    program: String,
    flags: Vec<OsString>,
}

impl Compiler {
    /// The compiler that `command` runs. It is split into words as a shell would.
    pub fn new(command: &str) -> Compiler {
        let mut words = shlex::split(command).unwrap_or_else(|| vec![command.to_owned()]).into_iter();
        let program = words.next().unwrap_or_else(|| "cc".to_owned());
        Compiler { program, flags: words.map(OsString::from).collect() }
    }

    /// The compiler that `CC` names, or `cc`.
    pub fn from_env() -> Compiler {
        Compiler::new(&std::env::var("CC").unwrap_or_default())
    }

    pub fn with_flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Compiler {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags).stdin(Stdio::null());
        command
    }

    /// Whether the file at `path`, which is not valid C, has the name or the syntax of C++.
    fn is_cpp(&self, path: &Path) -> bool {
        let endings = ["cc", "cp", "cpp", "cxx", "c++", "C", "CPP", "hh", "hpp", "hxx", "cu"];
        path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
            || self.run(&["-fsyntax-only"], "c++", path).is_ok()
    }

    fn run(&self, mode: &[&str], language: &str, path: &Path) -> Result<Vec<u8>, Error> {
        let dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        let argument = if dashed { Path::new(".").join(path) } else { path.to_owned() };
        // The output is built with OpenMP, so the input is read with `_OPENMP` defined.
        let Output { status, stdout, stderr } = (self.command())
            .args(mode)
            .args(["-w", "-fopenmp", "-x", language])
            .arg(argument)
            .output()
            .map_err(|cause| Error::NoCompiler { program: self.program.clone(), cause })?;
        if !status.success() {
            let messages = String::from_utf8_lossy(&stderr).trim_end().to_owned();
            return Err(Error::Rejected { path: path.to_owned(), messages });
        }
        if stdout.len() as u64 > MAX_PREPROCESSED {
            return Err(Error::TooLarge {
                path: path.to_owned(),
                what: "a preprocessed file",
                most: MAX_PREPROCESSED,
            });
        }
        Ok(stdout)
    }

    /// Runs `work` on the preprocessed file, with its macro definitions kept in place.
    ///
    /// The compiler is the judge of what is valid C, and judges meanwhile. So `work` can take anything
    /// that it does not understand for an extension, and not for a mistake.
    pub(crate) fn with_preprocessed<T>(
        &self,
        path: &Path,
        work: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, Error> {
        let result = std::thread::scope(|scope| {
            let check = scope.spawn(|| {
                self.run(&["-fsyntax-only", "-Wno-error=implicit-function-declaration"], "c", path)
            });
            let result = self.run(&["-E", "-dD"], "c", path).map(|preprocessed| work(&preprocessed));
            check.join().expect("running a command does not panic").and(result)
        });
        result.map_err(|error| match error {
            Error::Rejected { path, .. } if self.is_cpp(&path) => Error::NotC { path },
            other => other,
        })
    }
}
