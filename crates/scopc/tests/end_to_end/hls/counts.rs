//! The report says what its cycles rest on, and the simulator's count bears it out.

use libtest_mimic::Trial;

use super::{Design, counts, verified};
use crate::support::{Folder, Ran, command, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        loops_of_unknown_length_make_a_formula,
        sizes_come_from_the_calls_or_are_called_a_guess,
        transfers_follow_the_sizes,
        a_shallow_fifo_costs_cycles,
    ]
}

fn counted(file: &std::path::Path) -> Ran {
    verified("", file);
    run(command("run --target hls", file).env("SCOPC_COUNT", "1")).exits(0)
}

#[track_caller]
fn assert_near([counted, estimated]: [f64; 2]) {
    assert!((estimated / counted - 1.0).abs() < 0.1, "{counted} and {estimated}");
}

fn loops_of_unknown_length_make_a_formula() {
    let folder = Folder::new();
    let program = "int x[256];\nint main(void) {\n#pragma scop
        for (int gap = 1; gap < 256; gap *= 2)
          for (int i = 255; i >= gap; i--) x[i] += x[i - gap];\n#pragma endscop\n}";
    let file = folder.write("scan.c", program);
    let design = Design::new("", &file);
    design.assert_has("#pragma HLS pipeline II=4", 1);
    design
        .ran
        .says(" + 4 T1 cycles")
        .says("a formula")
        .says("T1: all iterations of the loop at line 5, pipelined");
    assert_near(counts(&counted(&file).says("T0 = 8; T1 = 1793")));
}

const STEPS: &str = "void f(int steps, int n, float *a) {\n#pragma scop
    for (int t = 0; t < steps; t++) for (int i = 0; i < n; i++) a[i] = a[i] * a[n - 1 - i] + 1;\n#pragma endscop\n}\n";

fn sizes_come_from_the_calls_or_are_called_a_guess() {
    let folder = Folder::new();
    let file = folder
        .write("called.c", format!("{STEPS}float x[90]; int main(void) {{ int n = 2 * 45; f(7, n, x); }}"));
    let design = Design::new("", &file);
    design.assert_has("loop_tripcount min=7 max=7", 1);
    design.ran.says("steps = 7, n = 90\n");
    assert_near(counts(&counted(&file)));
    Design::new("--param n=0..90", &folder.write("alone.c", STEPS))
        .ran
        .says("steps = 1024 (a guess), n = 90\n");
}

fn transfers_follow_the_sizes() {
    let folder = Folder::new();
    let program = |rows| {
        format!(
            "float x[900][64], y[900][64];\nvoid f(int n) {{\n#pragma scop
        for (int i = 0; i < n; i++) for (int j = 0; j < 64; j++) y[i][j] = x[i][j] + 1;\n#pragma endscop\n}}
        int main(int count, char **words) {{ f(count * {rows}); }}"
        )
    };
    let [few, all] = [30, 900].map(|rows| counts(&counted(&folder.write("rows.c", program(rows))))[0]);
    assert!(few < 0.5 * all, "{few} and {all}");
}

fn a_shallow_fifo_costs_cycles() {
    let folder = Folder::new();
    let design = super::commands::awkward(&folder);
    let count = || {
        let ran =
            run(std::process::Command::new("make").arg("-sBC").arg(design.folder.path("out")).arg("sim"));
        counts(&ran.exits(0))[0]
    };
    let usual = count();
    design.folder.write("out/my_kernel_kernel.cpp", design.kernel.replace(">, 4> ", ">, 1> "));
    assert!(count() > usual);
}
