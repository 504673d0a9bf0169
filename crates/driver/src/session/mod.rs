//! A region that takes steps one at a time, for the library and the Python module.

mod call;
mod region;
mod statement;

pub use region::{Region, regions};
pub use statement::{Access, Dependences, Statement};
