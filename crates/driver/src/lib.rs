//! Takes a C file through scopc's stages, for any back end. Start at [`pipeline`].
//!
//! It reads files and runs the preprocessor. It prints nothing, writes nothing and builds nothing.

pub mod assemble;
pub mod attempt;
mod error;
pub mod fallback;
pub mod given;
pub mod harness;
mod illegal;
mod improve;
pub mod lanes;
pub mod model;
mod options;
pub mod pet;
pub mod pipeline;
pub mod report;
pub mod script;
pub mod session;
pub mod splice;
mod stack;
pub mod steering;
pub mod steps;
pub mod tuning;
mod unit;
pub mod views;

pub use assemble::Compiled;
pub use error::Error;
pub use lanes::compile;
pub use options::Options;
pub use stack::with_large_stack;
pub use unit::{Outcomes, Unit, stem};
