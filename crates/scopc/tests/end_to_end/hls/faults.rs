//! The simulator stops where hardware would hang. Each test plants one fault in a design, which verifies without it.

use libtest_mimic::Trial;

use super::VERIFY;
use crate::support::{Folder, command, kernel, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_fifo_that_is_too_shallow_deadlocks,
        a_read_of_an_empty_stream,
        data_that_is_left_over,
        a_subscript_beyond_a_buffer
    ]
}

/// Both tasks read `a`, and the second needs all of the first's result before it can start.
const REGION: &str = "for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) b[i][j] = a[i][j] * 2;
    for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) c[i][j] = a[i][j] + b[j][i];";

#[track_caller]
fn planted(fault: &str, message: &str) {
    let folder = Folder::new();
    let file = kernel(&folder, "float a[64][64], float b[64][64], float c[64][64]", REGION);
    let script = folder.write("c++", "sed -E -i \"$FAULT\" kernel.cpp && exec c++ \"$@\"");
    let mut verify =
        command(&format!("{VERIFY} --pin tasks=each --pin S_0.tile.i=4 --pin S_1.tile.i=4"), file);
    verify.env("CXX", format!("sh {}", script.display()));
    assert_eq!(run(verify.env("FAULT", "")).exits(0).stderr, "");
    run(verify.env("FAULT", fault)).exits(1).says(message);
}

fn a_fifo_that_is_too_shallow_deadlocks() {
    planted("s/, [0-9]+> a_to_task1/, 100> a_to_task1/", "scopc simulator: deadlock");
}

fn a_read_of_an_empty_stream() {
    planted("/void .*_load_a/,/^}/s/at < 256/at < 255/", "is read while empty");
}

fn data_that_is_left_over() {
    planted("/void .*_store_c/,/^}/s/at < 256/at < 255/", "1 values are left over in `c_to_store`");
}

fn a_subscript_beyond_a_buffer() {
    planted("s/= a\\[/&4 + /", "the program crashed");
}
