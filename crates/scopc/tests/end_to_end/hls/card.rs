//! The way from a design's folder to a card. Stand-ins take the places of Vitis and of the card.

use std::process::Command;

use libtest_mimic::Trial;

use super::commands::awkward;
use super::{Design, counts};
use crate::support::{Folder, Ran, command, kernel, path, run, trial};

/// A trial that is skipped unless the shell command `probe` finds `what` it needs.
fn needing(what: &str, probe: &str, name: &str, test: fn()) -> Trial {
    let is_there =
        Command::new("sh").args(["-c", probe]).output().is_ok_and(|output| output.status.success());
    let skipped = if is_there { String::new() } else { format!(" (skipped: {what} is absent)") };
    trial(format!("hls::card::{name}{skipped}"), test).with_ignored_flag(!is_there)
}

pub fn trials() -> Vec<Trial> {
    let name = |name| format!("hls::card::{name}");
    vec![
        trial(name("a_moved_folder_builds_without_its_source"), a_moved_folder_builds_without_its_source),
        trial(name("each_port_has_a_bank"), each_port_has_a_bank),
        trial(name("too_many_ports_are_refused"), too_many_ports_are_refused),
        trial(
            name("a_synthesis_report_stands_beside_the_estimate"),
            a_synthesis_report_stands_beside_the_estimate,
        ),
        needing(
            "XRT",
            "test -e /usr/include/xrt/xrt/xrt_bo.h",
            "the_host_runs_through_xrt",
            the_host_runs_through_xrt,
        ),
        needing("Tcl", "command -v tclsh", "make_takes_each_step_of_vitis", make_takes_each_step_of_vitis),
    ]
}

fn make(design: &Design, words: &[&str]) -> Ran {
    run(Command::new("make").arg("-sC").arg(design.folder.path("out")).args(words).env_remove("MAKEFLAGS"))
}

fn a_moved_folder_builds_without_its_source() {
    let folder = Folder::new();
    folder.write("my $files #1/common/size.h", "#define N 40\n");
    folder.write("my $files #1/other place/step.h", "#define STEP (BY + 1)\n");
    let program = "#include \"../common/size.h\"\n#include <step.h>\nvoid show(float); float a[N];
        int main(void) {\n#pragma scop\nfor (int i = 0; i < N; i++) a[i] = i * STEP;\n#pragma endscop\nshow(a[7]); }";
    let mut compile =
        command("compile --strict --target hls -DBY=(1+1)", folder.write("my $files #1/src/p.c", program));
    run(compile.arg("-I").arg(folder.path("my $files #1/other place")).arg("-o").arg(folder.path("out")))
        .exits(0);
    std::fs::remove_dir_all(folder.path("my $files #1")).unwrap();
    std::fs::rename(folder.path("out"), folder.path("moved")).unwrap();
    folder.write("show.c", "#include <stdio.h>\nvoid show(float value) { printf(\"got %g\", value); }");
    let ran =
        run(Command::new("make").arg("-sC").arg(folder.path("moved")).args(["sim", "SOURCES=../show.c"]));
    assert!(counts(&ran.exits(0).says("got 21").says("PASSED"))[0] > 0.0);
}

/// Its matrix does not fit, so that the pivot row and column have ports of their own.
fn factorisation(flags: &str) -> Design {
    Design::new(&format!("-DSMALL_DATASET --max-memory 40000 {flags}"), &path("polybench/lu.c"))
}

fn each_port_has_a_bank() {
    let read = |design: Design, top| {
        std::fs::read_to_string(design.folder.path(&format!("out/scopc_{top}_link.cfg"))).unwrap()
    };
    let text = read(factorisation("--device u200"), "lu_9");
    let banks = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("sp=scopc_lu_9_1.a_")));
    assert!(banks.len() == 3 && banks.iter().all(|line| line.ends_with("memory:DDR[0]")), "{text}");
    assert!(text.contains("slr=scopc_lu_9_1:SLR0"), "{text}");

    let design = Design::new("-DMEDIUM_DATASET", &path("polybench/gemm.c"));
    let (ports, top) = (
        design.kernel.matches("interface m_axi").count(),
        design.report["top"].as_str().unwrap()[6..].to_owned(),
    );
    let text = read(design, &top);
    assert!(
        (0..ports).all(|bank| text.contains(&format!(":HBM[{bank}]"))) && !text.contains("slr="),
        "{text}"
    );
}

fn too_many_ports_are_refused() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..33).map(|at| format!("a{at}")));
    let parameters = Vec::from_iter(names.iter().map(|name| format!("int {name}[restrict 8]"))).join(", ");
    let file = kernel(
        &folder,
        &parameters,
        &format!("for (int i = 0; i < 8; i++) a0[i] = {}[i];", names.join("[i] + ")),
    );
    run(&mut command("verify --strict --target hls", file))
        .exits(1)
        .says("needs 33 ports, and no more than 32 link");
}

fn the_host_runs_through_xrt() {
    let design = factorisation("");
    make(&design, &["stand-in"]).exits(0).says("PASSED");
    make(&design, &["host"]).exits(0);

    // The design has a size and a factor among its arguments.
    let design = Design::new("-DMINI_DATASET -DDATA_TYPE_IS_FLOAT", &path("polybench/gemm.c"));
    make(&design, &["stand-in"]).exits(0).says("PASSED");
    let host = std::fs::read_to_string(design.folder.path("out/gemm_card.c")).unwrap();
    design.folder.write("out/gemm_card.c", host.replacen(", 1, 0);", ", 0, 0);", 1));
    make(&design, &["-B", "stand-in"]).exits(2).says("FAILED");
}

/// Prints each command of Vitis, and fails on a file that is not there.
const VITIS: &str = r#"
proc unknown {name args} {
  puts "$name $args"
  if {$name eq "add_files" && ![file exists [lindex $args [expr {[lindex $args 0] eq "-tb"}]]]} { exit 1 }
  if {$name eq "export_design"} { close [open [lindex $args end] w] }
}
source run_hls.tcl"#;

fn make_takes_each_step_of_vitis() {
    let folder = Folder::new();
    let design = awkward(&folder);
    let vitis = format!("VITIS=tclsh {}", design.folder.write("vitis.tcl", VITIS).display());
    let steps = |goal| make(&design, &[goal, &vitis]).exits(0);
    steps("csim")
        .says("set_top scopc_my_kernel_3")
        .says("set_part xcu55c-fsvh2892-2L-e")
        .says("create_clock -period 4.000")
        .says("csim_design");
    assert!(!steps("cosim").says("csynth_design").says("cosim_design").stdout.contains("csim_design"));
    steps("export").says("export_design -format xo");
    make(&design, &["-n", "link"])
        .exits(0)
        .says("v++ --link --target hw --platform xilinx_u55c")
        .says("scopc_my_kernel_3_link.cfg");
    let settings = std::fs::read_to_string(design.folder.path("out/scopc_my_kernel_3.cfg")).unwrap();
    assert!(settings.matches(".file=").count() == 4 && !settings.contains('\''), "{settings}");
}

const SUMMARY: &str = "\u{feff}+ Performance & Resource Estimates:\r
    +---------+------+---------+---------+----------+---------+-----------+------------+-----+\r
    | Modules | Issue| Latency |         |          |         |           |            |     |\r
    | & Loops | Type | (cycles)| Interval| Pipelined|   BRAM  |    DSP    |     LUT    | URAM|\r
    +---------+------+---------+---------+----------+---------+-----------+------------+-----+\r
    |+ TOP*   |     -|   CYCLES|     1000|  dataflow| 60 (1%) |  40 (~0%) | 9000 (~0%) |    -|\r
    | + TOP_task0_work |  -|  77|       77|        no|        -|  40 (~0%) | 5000 (~0%) |    -|\r
    |  o VITIS_LOOP_9_1 | II| 75|        3|       yes|        -|          -|           -|    -|\r
    +---------+------+---------+---------+----------+---------+-----------+------------+-----+\r\n";

fn a_synthesis_report_stands_beside_the_estimate() {
    let folder = Folder::new();
    let design = awkward(&folder);
    let show = || run(&mut command("estimates", design.folder.path("out")));
    show().exits(1).says("csynth.rpt");
    let place = "out/scopc_my_kernel_3/solution/syn/report/csynth.rpt";
    let summary = SUMMARY.replace("CYCLES", &(2.0 * design.cycles()).to_string());
    design.folder.write(place, summary.replace("TOP", "scopc_my_kernel_3"));
    let table = show().exits(0).stdout;
    let row = |start| {
        Vec::from_iter(
            table.lines().find(|line| line.starts_with(start)).unwrap().split_whitespace().rev().take(2),
        )
    };
    assert_eq!(
        [row("cycles")[0], row("DSP")[1], row("task0, work")[1], row("task0, largest II")[1]],
        ["-50.0%", "40", "77", "3"]
    );
    design.folder.write(place, summary);
    show().exits(1).says("it is about `TOP`");
}
