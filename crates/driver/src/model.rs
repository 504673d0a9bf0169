//! Adds dependences and run-time tests to what the frontend has found.

use scopc_frontend::Region;
use scopc_scop::offload::could_test_subscripts;
use scopc_scop::{Reach, Result, Scop};

use crate::options::Options;

/// One way to model a region.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub region: &'a Region,
    /// The most statements that are analysed and scheduled together.
    pub largest_part: usize,
}

impl<'a> Model<'a> {
    /// All of `region` as one part.
    pub fn whole(region: &'a Region) -> Model<'a> {
        Model { region, largest_part: usize::MAX }
    }

    pub fn analyse(self, options: &Options) -> Result<Scop> {
        let backend = &options.backend;
        let mut region = backend.narrowed(self.region)?;
        options.steering.narrow(&mut region)?;
        let scop = |reach| Scop::new(region.clone(), options.aliasing(), reach, self.largest_part);
        // A device can test each subscript that depends on data, which keeps it within its array.
        if backend.device().is_some()
            && could_test_subscripts(&region)?
            && let Ok(scop) = scop(Reach::Declared)
            && backend.can_generate(&backend.schedule(&scop, options.scheduling())?.check(&scop)?)?
        {
            return Ok(scop);
        }
        scop(Reach::Anywhere)
    }
}
