//! All that the driver and the commands know about a target. A new one is a crate with a [`Backend`], and a line in each
//! list of targets.

use std::any::Any;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use scopc_frontend::{Diagnostic, Region};
use scopc_sched::{Checked, Options, Order, Plan};
use scopc_scop::passes::Pass;
use scopc_scop::{Result, Scop};

use crate::host::NewCode;

/// A name within the output's folder, and the text.
pub type File = (String, Vec<u8>);

/// The options for one region that all targets share.
#[derive(Clone, Debug)]
pub struct Settings {
    pub scheduling: Options,
    pub reassociate: bool,
    /// Whether the new code is to run even where the original is expected to be as fast.
    pub insists: bool,
    pub has_pragmas: bool,
}

/// The file that a region is in.
pub struct Surroundings<'a> {
    /// Its name without the ending.
    pub stem: &'a str,
    /// Its bytes, which spans refer to.
    pub text: &'a [u8],
    /// The names that it has.
    pub taken: &'a HashSet<String>,
    /// The device's code for its earlier regions.
    pub earlier: &'a [Box<dyn DeviceCode>],
}

/// The code for one region.
pub struct Generated<'a> {
    pub host: Box<dyn NewCode + 'a>,
    pub device: Option<Box<dyn DeviceCode>>,
}

/// A target. The methods are in the order in which the pipeline calls them.
pub trait Backend: Debug + Send + Sync {
    /// Present if the code runs outside the user's program, on copies of its data.
    fn device(&self) -> Option<&dyn Device> {
        None
    }

    /// Why a region that was only detected is not worth its analysis, if it is not.
    fn hopeless(&self, _: &Region) -> Option<Diagnostic> {
        None
    }

    /// The region for only those sizes that the code will be built for.
    fn narrowed(&self, region: &Region) -> Result<Region> {
        Ok(region.clone())
    }

    fn schedule(&self, scop: &Scop, options: Options) -> Result<Plan>;

    /// The schedule that tiles an `order` from the user, or maps it to a device.
    fn follow(&self, scop: &Scop, options: Options, order: &Order) -> Result<Plan>;

    /// Why it has no code for a schedule in which the user has said how loops run, in words that follow "the script".
    fn misfit(&self, _: &Checked) -> Result<Option<&'static str>> {
        Ok(None)
    }

    /// The order that [`Backend::schedule`] takes before it tiles, for the user to save.
    fn order(&self, scop: &Scop, options: Options) -> Result<Order>;

    /// The groups of passes that are tried one after the other.
    fn rounds(&self) -> &'static [&'static [Pass]];

    /// The cycles that each statement is expected to take.
    fn estimate(&self, checked: &Checked, options: Options) -> Result<Vec<f64>>;

    fn can_generate(&self, _: &Checked) -> Result<bool> {
        Ok(true)
    }

    /// Why the source should stay as it is, if it should.
    fn objection(&self, _: &Checked, _: &Settings) -> Result<Option<Diagnostic>> {
        Ok(None)
    }

    fn generate<'a>(
        &self,
        checked: &Checked<'a>,
        settings: &Settings,
        file: &Surroundings,
    ) -> Result<Generated<'a>>;
}

/// The part of a region's code that is not in the user's file.
pub trait DeviceCode: Any {
    fn lines(&self) -> &[String];

    fn warnings(&self) -> &[Diagnostic];

    /// What `explain` says about the region as a whole.
    fn details(&self) -> Option<String> {
        None
    }

    /// What all its nests get, in a word, if the schedule does not show that.
    fn benefit(&self) -> Option<&'static str> {
        None
    }

    /// What became of a statement's loop, beyond what the schedule shows.
    fn treatment(&self, _statement: &str, _iterator: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Those of `all` that a back end with code of type `T` has generated.
pub fn each_of_kind<T: DeviceCode>(all: &[Box<dyn DeviceCode>]) -> Vec<&T> {
    all.iter().filter_map(|code| (&**code as &dyn Any).downcast_ref()).collect()
}

/// The files of a target whose code runs on a device. Each method gets the code of all regions of one file.
pub trait Device {
    /// Whether all arrays need bounds. A plainer model has only fewer of those, so it is no use trying one.
    fn needs_bounds(&self) -> bool {
        false
    }

    /// What it takes to run the code. The first file has the code itself.
    fn files(&self, stem: &str, code: &[Box<dyn DeviceCode>]) -> Vec<File>;

    /// A message for each of the target's flags that names something which no region has.
    fn idle_flags(&self, regions: &[&Region], code: &[Box<dyn DeviceCode>]) -> Vec<String>;

    fn wants_test_bench(&self) -> bool {
        false
    }

    /// What else the vendor's tools need.
    fn project(&self, _: Project, _: &[Box<dyn DeviceCode>]) -> std::io::Result<Vec<File>> {
        Ok(Vec::new())
    }

    /// All files to write, from the user's file with its new `text` and the `others`.
    fn package(&self, stem: &str, text: &[u8], others: &[File], code: &[Box<dyn DeviceCode>]) -> Vec<File>;

    /// The commands that build the `files` of a package. `path` says where one is, and `compiler` is the user's C compiler.
    fn build_commands(
        &self,
        stem: &str,
        files: &[File],
        path: &dyn Fn(&str) -> OsString,
        compiler: Vec<OsString>,
    ) -> Vec<Vec<OsString>>;

    /// What `--verbose` prints.
    fn report(&self, code: &[Box<dyn DeviceCode>]) -> String;

    /// The sizes that it has chosen, as its flags take them.
    fn choices(&self, _: &[Box<dyn DeviceCode>]) -> String {
        String::new()
    }

    /// The ways to run the code here, best first. The last needs no hardware.
    fn runners(&self) -> Vec<Runner>;

    /// Present if `scopc bench` can prepare a folder that times the code on another machine.
    fn timing(&self) -> Option<Timing> {
        None
    }
}

pub struct Project<'a> {
    pub source: &'a Path,
    pub stem: &'a str,
    /// The user's own headers that it includes.
    pub headers: &'a [std::path::PathBuf],
    /// Those that the C compiler needs for the source.
    pub flags: &'a [OsString],
    pub reassociate: bool,
    pub test_bench: Option<TestBench>,
}

/// A program that compares the new code with the original, and the C that it has to be linked with.
pub struct TestBench {
    pub program: Vec<u8>,
    pub runtime: &'static str,
}

/// A program, by the environment variable that may name another and by its usual name.
#[derive(Clone, Copy)]
pub struct Tool(pub Option<&'static str>, pub &'static str);

/// How to build [`Device::files`] into something that the user's program can be linked with.
pub struct Runner {
    /// As in "on the emulator".
    pub name: &'static str,
    /// It is at hand if each of these succeeds with its argument.
    pub probes: &'static [(Tool, &'static str)],
    /// The flags and the text of a program that also has to build and succeed.
    pub trial: Option<(&'static str, &'static str)>,
    /// What to tell the user if it is taken because no better one is at hand.
    pub excuse: &'static str,
    pub compiler: Tool,
    /// Each is some words.
    pub flags: &'static [&'static str],
    /// The names that the first file and the result get.
    pub source: &'static str,
    pub output: &'static str,
    /// The names and texts of further headers, and of a C file to link.
    pub headers: &'static [(&'static str, &'static str)],
    pub helper: Option<(&'static str, &'static str)>,
    /// The flags that the link needs.
    pub libraries: &'static [&'static str],
    pub counts_launches: bool,
    /// Whether the last bits of a region's results may differ there.
    pub is_inexact: fn(&Scop) -> bool,
}

pub struct Timing {
    /// The first is the script that runs all.
    pub files: Vec<(&'static str, &'static str)>,
    /// The configurations to compare, by the names that the script knows.
    pub variants: Vec<(&'static str, Arc<dyn Backend>)>,
    pub runner: Runner,
}
