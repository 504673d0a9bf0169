//! OpenScop, in and out.

use libtest_mimic::Trial;

use super::{sh, sweep, text};
use crate::support::{Folder, benchmarks, command, run, sample, trial, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![counters_of_tiles_come_in, the_matrices_are_the_model, a_broken_file_is_refused];
    for one in sample(8, benchmarks()) {
        all.push(trial(format!("openscop::round_trip/{}", one.name), move || {
            let folder = Folder::new();
            let in_folder = |words: &str| {
                let mut own = command(&format!("{words} --strict -DMINI_DATASET {}", one.flags), &one.file);
                own.current_dir(folder.path(""));
                own
            };
            run(&mut in_folder("compile -o out.c --save-schedule new.openscop")).exits(0);
            run(in_folder("verify --load-schedule new.openscop").args(&one.helper)).exits(0);
        }));
    }
    all
}

fn the_matrices_are_the_model() {
    let printed = sh(&sweep(), "scopc dump openscop kernel.c").exits(0).stdout;
    let words = Vec::from_iter(printed.split_whitespace()).join(" ");
    // The columns are the kind, the outputs, the inputs, `n` and the constant.
    for part in [
        "DOMAIN 4 5 2 0 0 1",
        " 1 1 0 0 -1 ",
        " 1 0 -1 1 -2 ",
        "SCATTERING 5 10 5 2 0 1",
        "WRITE 3 8 3 2 0 1",
        "<body> 2 i j a[i][j] = a[i - 1][j + 1] + 1; </body>",
        "<arrays> 1 1 a </arrays>",
    ] {
        assert!(words.contains(part), "{part} is not in {printed}");
    }
}

/// For [`sweep`], with a counter of tiles of 8 along `row`, which is the factors of `i` and `j`, before those two.
fn tiled(row: [i32; 2]) -> String {
    let [i, j] = row;
    format!(
        "<OpenScop>\nC\nCONTEXT\n0 3 0 0 0 1\n1\n<strings>\nn\n</strings>\n1\n2\n\
         DOMAIN\n2 6 3 0 0 1\n1 -8 {i} {j} 0 0\n1 8 {} {} 0 7\n\
         SCATTERING\n3 9 3 3 0 1\n0 -1 0 0 1 0 0 0 0\n0 0 -1 0 0 1 0 0 0\n0 0 0 -1 0 0 1 0 0\n0\n</OpenScop>\n",
        -i, -j
    )
}

fn counters_of_tiles_come_in() {
    let folder = sweep();
    folder.write("s.osl", tiled([1, 1]).replace('\n', "\r\n"));
    let flags = "--strict kernel.c --load-schedule s.osl";
    sh(&folder, &format!("scopc verify {flags}; scopc explain {flags}")).exits(0).says("i + j by 8");
    folder.write("s.osl", tiled([0, 1]));
    sh(&folder, &format!("scopc compile {flags}")).exits(1).says("the schedule swaps S1[");
}

fn a_broken_file_is_refused() {
    let folder = sweep();
    sh(&folder, "scopc dump openscop kernel.c > whole.osl").exits(0);
    let whole = text(&folder, "whole.osl");
    for (broken, why) in [
        (whole[..whole.find("SCATTERING").unwrap()].to_owned(), "ends early"),
        (tiled([1, 1]).replace("2 6 3", "2 7 3"), "do not add up"),
        (tiled([1, 1]).replace("0 0 0 -1 0 0 1", "1 0 0 -1 0 0 1"), "no function"),
        (tiled([1, 1]).replace("</strings>\n1", "</strings>\n0"), "0 statements"),
    ] {
        folder.write("s.osl", broken);
        sh(&folder, "scopc compile kernel.c --load-schedule s.osl").exits(1).says(why);
    }
}
