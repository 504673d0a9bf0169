//! Schedules as files: isl's YAML or flat maps, with pet's names for the statements, and OpenScop.

mod document;
mod export;
mod names;
mod openscop;
mod order;
mod save;

pub use order::as_ppcg;
pub(crate) use order::each_schedule;
pub use save::{Notation, constraints, saved_schedules};
