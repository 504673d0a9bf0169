//! Finds a faster order for a region's instances, and checks it.
//!
//! [`schedule`] proposes a [`Tree`], which a [`Plan`] states as directives. [`check`] shares no code with the
//! scheduler, and is the only source of the [`Checked`] that code generation takes.

mod band;
mod branches;
mod check;
mod choices;
mod cpu;
mod cut;
pub mod dataflow;
mod diamond;
mod directive;
mod estimate;
mod extent;
mod finer;
pub mod forms;
mod fuse;
mod gain;
mod given;
mod graph;
pub mod grid;
mod machine;
mod nest;
mod order;
mod parallelotope;
pub mod product;
pub mod promote;
mod row;
mod running;
mod search;
mod serial;
mod shape;
mod sides;
mod tile;
mod tree;
mod window;

pub use check::{Checked, Illegal, Relay, check, check_box, check_local, triangles};
pub use choices::{Choices, Feature};
pub use cpu::Cpu;
pub use cut::{Cut, cut_rows, cuts};
pub use diamond::{DIVISIONS, Diamonds};
pub use directive::{Action, Directive, Editor, Listing, Nest, Plan, counters};
pub use estimate::estimate;
pub use extent::extent;
pub use finer::finer;
pub use gain::{Gain, Gains, gains};
pub use given::{Claim, Names, Order};
pub use graph::among;
pub use machine::{CROSSWISE_ROWS, CROWD, Machine, STREAMING_CORES, TEAM_WORK, THREAD_WORK};
pub use nest::{Options, schedule};
pub use promote::{Instances, Local, STORE_LIMIT, Store};
pub use row::{Row, steps};
pub use running::running_sums;
pub use shape::{gains_by_gathering, has_gather, work};
pub use tree::{Leaf, Loop, Run, Step, Tree};
