//! Programs that compare the new code with the original. The comparison itself is in `runtime/verify.c`.

mod caller;

use anyhow::ensure;
use scopc_codegen::host::Probe;
use scopc_codegen::{Device, Project, TestBench};
use scopc_sched::Checked;
use scopc_scop::{Result, Scop};

use crate::assemble::{self, Compiled};
use crate::error::Error;
use crate::report::Message;
use crate::splice::{self, Edit};
use crate::unit::{Unit, stem};

pub const RUNTIME: &str = include_str!("../../runtime/verify.c");

/// The file with `edits`, which have probes, and with a `main` that calls the regions `scops` unless it `has_main`.
pub fn program(unit: &Unit, edits: &[Edit], scops: &[Scop], has_main: bool) -> anyhow::Result<Vec<u8>> {
    ensure!(!scops.is_empty(), "there is no new code");
    let mut text = splice::apply(&unit.file.text, edits);
    if !has_main {
        text.extend(caller::main(scops, &unit.file.identifiers)?.bytes());
    }
    Ok(text)
}

/// One region's new code for the user's program, and for a test bench.
pub(crate) struct Both {
    plain: Edit,
    probed: Result<(Edit, Scop)>,
}

impl Both {
    pub fn of(unit: &Unit, checked: &Checked) -> Result<Both> {
        let scop = checked.scop();
        assemble::generate(unit, checked, |code, _| {
            let probed = assemble::replace(unit, scop, code, Probe::Verify).map(|edit| (edit, scop.clone()));
            Ok(Both { plain: assemble::replace(unit, scop, code, Probe::None)?, probed })
        })
    }
}

/// The output with the files for the tools of `device`.
pub(crate) fn project(
    unit: &Unit,
    device: &dyn Device,
    (regions, warnings): (Vec<Both>, Vec<Message>),
) -> Result<Compiled, Error> {
    let (edits, probed): (Vec<_>, Vec<_>) = regions.into_iter().map(|both| (both.plain, both.probed)).unzip();
    let mut compiled = assemble::compiled(unit, &edits, warnings);
    let probed: Result<(Vec<_>, Vec<_>)> = probed.into_iter().collect();
    let bench = probed
        .map_err(Into::into)
        .and_then(|(edits, scops)| program(unit, &edits, &scops, unit.file.defines_main));
    compiled.warnings.extend(
        bench.as_ref().err().map(|why| Message::plain(format!("warning: there is no test bench: {why:#}\n"))),
    );
    let project = Project {
        source: &unit.file.path,
        stem: &stem(&unit.file.path),
        headers: &unit.file.headers,
        flags: &unit.options.flags,
        reassociate: unit.options.reassociate,
        test_bench: bench.ok().map(|program| TestBench { program, runtime: RUNTIME }),
    };
    compiled.files.extend(
        device.project(project, &compiled.device).map_err(|why| Error::new(format!("error: {why}\n")))?,
    );
    Ok(compiled)
}
