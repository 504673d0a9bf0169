//! One call of `scopc cc`.

use std::ffi::OsString;
use std::process::Command;

use scopc_driver::Options;

use super::line::{Kind, Line};

pub struct Build {
    /// The command that runs the real compiler.
    pub compiler: Vec<OsString>,
    pub arguments: Vec<OsString>,
    pub line: Line,
    pub options: Options,
    /// Whether the link goes through scopc too, which can then add OpenMP's library.
    pub sees_the_link: bool,
}

impl Build {
    pub fn command(&self, kinds: &[Kind]) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]).args(self.line.words(kinds));
        command
    }
}
