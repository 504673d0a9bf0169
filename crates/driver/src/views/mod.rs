//! A region's trees, loops and iterations, for people.

pub mod outline;
pub mod space;
pub mod tree;
pub mod typed;
