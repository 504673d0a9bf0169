//! Schedules as files: isl's YAML, with pet's names for the statements.

mod illegal;
mod names;
mod order;
mod save;

pub use order::as_ppcg;
pub(crate) use order::each_schedule;
pub use save::{constraints, saved_schedules};
