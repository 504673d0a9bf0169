//! The typed loop IR: how a checked schedule becomes one, its verifier and its printer. Also the [`Backend`] trait.

mod backend;
mod body;
mod convert;
pub mod cpp;
pub mod fence;
pub mod host;
mod ir;
mod lower;
mod names;
mod print;
mod range;
pub mod records;
mod rows;
mod span;
mod verify;

pub use backend::{
    Backend, Device, DeviceCode, File, Generated, Project, Runner, Settings, Surroundings, TestBench, Timing,
    Tool, each_of_kind,
};
pub use body::{expression, statement_text};
pub use convert::{condition, open_condition, open_ends, open_value, value};
pub use ir::*;
pub use lower::{
    Crew, Load, SEAT_BYTES, Strip, StripCode, StripCopy, TileOf, Tuning, counter_stem, lower, lower_outline,
    lower_within,
};
pub use print::{Printer, SharedDefinitions};
pub use range::check as check_ranges;
pub use rows::{each_element, each_row};
pub use span::Span;
pub use verify::{Scope, verify};
