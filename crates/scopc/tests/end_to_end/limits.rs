//! Large regions, and input beyond the stated limits.

use libtest_mimic::Trial;

use crate::support::{Folder, Ran, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_large_region_is_scheduled_in_parts,
        a_long_body_is_one_statement,
        an_exhausted_budget_gives_a_cheaper_schedule,
        a_hopeless_region_stays_as_written,
        excess_is_refused_by_name,
        deep_but_allowed_input_is_compiled,
        helpers_that_multiply_stay_calls,
    ]
}

fn on_region(words: &str, before: &str, region: &str) -> Ran {
    let text = format!(
        "{before}\nunsigned a[99][99], b[99][99], c[99][99];\n\
         int kernel(int n) {{\nint i = 0, j = 0;\n#pragma scop\n{region}\n#pragma endscop\nreturn i + j;\n}}\n"
    );
    let folder = Folder::new();
    scopc(words, folder.write("large.c", text))
}

fn step(at: usize) -> String {
    let [x, y, z] = [at, at + 1, at + 2].map(|at| ["a", "b", "c"][at % 3]);
    format!("{x}[i][j] = {x}[i][j] * 3 + {y}[i - 1][j] + {z}[i][j + {}];", at % 2)
}

fn a_large_region_is_scheduled_in_parts() {
    let nests: String = (0..60)
        .map(|at| format!("for (i = 1; i < n; i++) for (j = 0; j < n - 1; j++) {}\n", step(at)))
        .collect();
    let region = format!("for (int t = 0; t < 2; t++) {{\n{nests}}}");
    on_region("verify --strict --tile-size 16", "", &region).exits(0).says("the new code ran 2 times");
    let schedule = on_region("dump schedule --tile-size 16", "", &region).exits(0).stdout;
    assert!(schedule.matches("parallel").count() >= 30, "{schedule}");
}

fn a_long_body_is_one_statement() {
    let region = format!(
        "for (int i = 1; i < n; i++) for (int j = 0; j < n - 1; j++) {{\n{}}}",
        (0..100).map(step).collect::<String>()
    );
    on_region("verify --strict --tile-size 8", "", &region).exits(0).says("the new code ran 2 times");
    let schedule = on_region("dump schedule --format json", "", &region).exits(0).stdout;
    assert_eq!(schedule.matches("\"statement\"").count(), 1);
}

/// Statements whose dependences lead isl to numbers of hundreds of bits.
fn scrambling(arrays: impl Fn(usize) -> [&'static str; 2], subscripts: &str) -> String {
    let line = |at: usize| {
        let [to, from] = arrays(at);
        let modulus = at + 17;
        format!("{to}{subscripts} = {from}[(k + i * 5) % {modulus}][(j + {at} * i + 3 * k) % 29] + 1;\n")
    };
    let body: String = (0..12).map(line).collect();
    format!(
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) {{\n{body}}}"
    )
}

fn an_exhausted_budget_gives_a_cheaper_schedule() {
    let region = scrambling(|at| [["a", "b"], ["b", "a"]][at % 2], "[j][k]");
    on_region("verify --strict", "", &region)
        .exits(0)
        .says("the analysis budget ran out, so")
        .says("the new code ran 2 times");
}

fn a_hopeless_region_stays_as_written() {
    let region = scrambling(|_| ["a", "a"], "[(i * 7 + j) % 37][(j * 3 + k) % 41]");
    on_region("compile", "", &region).exits(0).says("the analysis budget ran out").says("stays as written");
}

fn excess_is_refused_by_name() {
    let loops: String = (0..33).map(|at| format!("for (int x{at} = 0; x{at} < 2; x{at}++)\n")).collect();
    for (region, limit) in [
        (format!("i = {}1{};", "(".repeat(300), ")".repeat(300)), "256 brackets"),
        (format!("i = 1{};", " + n".repeat(10_001)), "10000 operators"),
        (format!("i = {}n;", "!".repeat(10_001)), "10000 operators"),
        (loops + "i++;", "32 loops"),
        ("i++;\n".repeat(10_001), "10000 statements"),
    ] {
        on_region("compile --strict", "", &region).exits(1).says(limit).says("large.c:").says("hint:");
    }
    scopc("compile", "/dev/zero").exits(1).says("a file can have 64 MiB");
}

fn deep_but_allowed_input_is_compiled() {
    let chain: String = (0..300).map(|at| format!("if (a[0][0] == {at}) i = {at}; else ")).collect();
    for region in [
        format!("a[0][0] = {}n{};", "(".repeat(250), ")".repeat(250)),
        format!("a[0][0] = 1{};", " + b[1][1]".repeat(1000)),
        chain + "i = -1;",
    ] {
        on_region("compile --strict", "", &region).exits(0);
    }
}

fn helpers_that_multiply_stay_calls() {
    let helpers: String = (1..40)
        .map(|at| format!("int f{at}(int x) {{ return x < 2 ? f{0}(x) + f{0}(x + 1) : x; }}\n", at - 1))
        .collect();
    let before = format!("int f0(int x) {{ return x; }}\n{helpers}");
    on_region("dump ast --strict", &before, "for (i = 0; i < n; i++) a[0][i] = f39(i);")
        .exits(0)
        .says("f39(");
}
