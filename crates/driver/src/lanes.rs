//! Rewrites the functions of a whole program on several threads.
//!
//! isl's objects stay on their thread, so each lane takes its functions all the way from tokens to text. What isl charges
//! to a budget depends on what its thread has done before. So the lanes follow from the file, and not from the number of cores.

use std::path::Path;
use std::thread::ScopedJoinHandle;

use scopc_frontend::{Found, Part, Selection, Source};

use crate::assemble::{self, Compiled};
use crate::error::Error;
use crate::options::Options;
use crate::pipeline;
use crate::report::Message;
use crate::splice::{self, Edit};
use crate::stack::{address_limit, with_large_stack};
use crate::unit::{Unit, no_region, with_selection};

/// The bytes of source that pay for a lane's own pass over the tokens.
const LANE_BYTES: usize = 2048;
const MOST_LANES: usize = 8;

/// A file or a header, and its new text.
pub struct Rewritten {
    pub part: Part,
    pub text: Vec<u8>,
    pub warnings: Vec<Message>,
    has_regions: bool,
}

/// What one lane has made of one part.
type Share = (Part, Option<(Vec<Edit>, Vec<Message>)>);

/// Whether each function can be compiled with no regard to the others.
fn can_split(options: &Options) -> bool {
    let steering = &options.steering;
    options.is_choosy()
        && !options.has_given_order()
        && options.function.is_none()
        && steering.script.is_none()
        && steering.tuning.is_none()
        && steering.context.is_none()
        && steering.skipped.is_empty()
}

/// Rewrites the regions of the file at `path`, on several threads if that gives the same.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    if !can_split(options) {
        return pipeline::compile(&Unit::read(path, options)?);
    }
    let mut all = rewritten(path, options, |source, wanted| vec![source.alone(wanted)])?;
    let Rewritten { part, text, mut warnings, has_regions } = all.remove(0);
    warnings.extend((!has_regions).then(|| no_region(path, &part.text, options)));
    Ok(Compiled { text, files: Vec::new(), device: Vec::new(), warnings })
}

/// Each of the parts that `read` finds in the file at `path`.
pub fn rewritten(
    path: &Path,
    options: &Options,
    read: impl Fn(&Source, Selection) -> Vec<(Part, Found)> + Sync,
) -> Result<Vec<Rewritten>, Error> {
    let source = Source::new(path, &options.c_compiler()).map_err(Error::unreadable)?;
    let count = if can_split(options) { (source.text.len() / LANE_BYTES).clamp(1, MOST_LANES) } else { 1 };
    let lane = |number| {
        with_selection(options, |wanted| {
            let parts =
                read(&source, Selection { lane: Some((number, count)), ..wanted }).into_iter().enumerate();
            let share = |(at, (part, found)): (usize, (Part, Found))| {
                let Some(file) = found else { return Ok((part, None)) };
                let unit = Unit::new(file, options)?;
                let unit = if at == 0 { unit.tuned(wanted)? } else { unit };
                let (edits, warnings) = pipeline::edits(&unit)?;
                Ok((part, Some((edits, [warnings, assemble::idle_flags(&unit)].concat()))))
            };
            parts.map(share).collect::<Result<Vec<Share>, Error>>()
        })
    };
    let mut lanes = std::thread::scope(|scope| {
        let start = |number| scope.spawn(move || with_large_stack(|| lane(number)));
        let join = |scoped_join_handle: ScopedJoinHandle<_>| {
            scoped_join_handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        // Each thread reserves much address space for its stack and its heap.
        match address_limit() {
            Some(_) => (0..count).map(start).map(join).collect::<Result<Vec<_>, _>>(),
            None => Vec::from_iter((0..count).map(start)).into_iter().map(join).collect(),
        }
    })?
    .into_iter();
    let mut all = lanes.next().expect("there is a lane");
    for (at, (_, found)) in lanes.flat_map(|lane| lane.into_iter().enumerate()) {
        if let Some((edits, warnings)) = found {
            let so_far = all[at].1.get_or_insert_default();
            so_far.0.extend(edits);
            so_far.1.extend(warnings);
        }
    }
    let finished = all.into_iter().map(|(part, found)| {
        let has_regions = found.is_some();
        let (edits, warnings) = found.unwrap_or_default();
        Rewritten { text: splice::apply(&part.text, &edits), part, warnings, has_regions }
    });
    Ok(finished.collect())
}
