//! Finds a faster order for a region's instances, and checks it.
//!
//! [`schedule`] proposes a [`Tree`]. [`check`] shares no code with it, and is the only source of the
//! [`Checked`] that code generation takes.

mod band;
mod check;
mod choices;
pub mod circuit;
mod cut;
mod estimate;
mod extent;
mod frame;
mod fuse;
mod gain;
mod given;
mod graph;
pub mod grid;
mod local;
mod machine;
mod nest;
mod order;
pub mod product;
mod row;
mod search;
mod serial;
mod shape;
mod store;
mod tile;
mod tree;

pub use check::{Checked, Illegal, check};
pub use choices::{Choices, Feature};
pub use cut::{Cut, cuts};
pub use estimate::estimate;
pub use extent::extent;
pub use gain::{Gain, Gains, gains};
pub use given::{Claim, Names, Order};
pub use graph::among;
pub use local::{Instances, Local, locals};
pub use machine::{Machine, TEAM_WORK, THREAD_WORK};
pub use nest::{Options, schedule};
pub use row::{Row, steps};
pub use shape::{gains_by_gathering, has_gather, work};
pub use store::{STORE_LIMIT, Store, Window};
pub use tree::{Leaf, Loop, Run, Step, Tree};
