//! The flags of pet's model.

use clap::{Args, ValueEnum};
use scopc_driver::Options;
use scopc_frontend::pet;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Overflow {
    /// Leave the parameter values at which it happens out of the context
    Avoid,
    Ignore,
}

/// pet's flags. As in pet, each has an opposite, and the last one counts.
#[derive(Args)]
#[command(next_help_heading = "pet's model")]
pub struct Model {
    /// Make one statement of each piece of control that depends on data
    #[arg(long, overrides_with_all = ["encapsulate_dynamic_control", "no_encapsulate_dynamic_control"])]
    encapsulate_dynamic_control: bool,
    /// Do not read `if (c) x = a; else x = b;` as `x = c ? a : b`
    #[arg(long, overrides_with_all = ["no_detect_conditional_assignment", "detect_conditional_assignment"])]
    no_detect_conditional_assignment: bool,
    /// Ignore PENCIL's builtins, pragmas and attributes
    #[arg(long, overrides_with_all = ["no_pencil", "pencil"])]
    no_pencil: bool,
    /// What to do about signed overflow
    #[arg(long, value_name = "HOW", default_value = "avoid", overrides_with = "signed_overflow")]
    signed_overflow: Overflow,
    #[arg(long, hide = true)]
    no_encapsulate_dynamic_control: bool,
    #[arg(long, hide = true)]
    detect_conditional_assignment: bool,
    #[arg(long, hide = true)]
    pencil: bool,
}

impl Model {
    pub fn options(&self, input: &Options) -> pet::Options {
        let mut options = pet::Options::default();
        options.autodetect = input.autodetect;
        options.encapsulate_dynamic_control = self.encapsulate_dynamic_control;
        options.detect_conditional_assignment = !self.no_detect_conditional_assignment;
        options.pencil = !self.no_pencil;
        options.avoid_signed_overflow = self.signed_overflow == Overflow::Avoid;
        options
    }
}
