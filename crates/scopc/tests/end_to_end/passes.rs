//! The passes apply where they gain, can be switched off, and get their memory safely.

use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::schedules::nests;
use crate::support::{Folder, cc, path, reference, run, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        temporaries_no_longer_hold_back_threads,
        an_accumulator_gives_the_schedule_of_the_plain_product,
        each_pass_can_be_switched_off,
        no_pass_applies_where_it_gains_nothing,
        only_reductions_are_reduced,
        floating_point_sums_are_regrouped_on_request,
        only_arrays_that_nothing_else_reads_go_away,
        maths_runs_in_vectors_only_if_rounding_may_change,
        without_memory_the_original_runs,
        short_sides_leave_no_thread_idle,
        sweeps_and_closures_get_vectors,
        test_programs_reach_the_code_that_they_are_for,
        ordered_sums_leave_their_terms_to_threads,
    ]
}

/// For each region, the passes that were applied, with what they did.
fn passes(flags: &str, file: &str) -> Vec<Vec<(String, String)>> {
    let text = scopc(&format!("dump passes --strict --format json {flags}"), path(file)).exits(0).stdout;
    let step = |step: &Value| (step["pass"].as_str().unwrap().to_owned(), step["changes"].to_string());
    serde_json::from_str::<Vec<Vec<Value>>>(&text)
        .unwrap()
        .iter()
        .map(|steps| steps.iter().map(step).collect())
        .collect()
}

fn sweeps_and_closures_get_vectors() {
    let code = |file| scopc("compile --strict --cpu avx2", path(file)).exits(0).stdout;
    assert!(code("tests/programs/sweeps.c").matches("_sheared back").count() >= 3);
    let closure = code("polybench/floyd-warshall.c");
    assert!(
        closure.matches("Update one block").count() >= 4 && closure.contains("scopc_min_int(sum"),
        "{closure}"
    );
}

fn test_programs_reach_the_code_that_they_are_for() {
    for (name, text, least) in [
        ("neighbours", "Neighbours along the row", 4),
        ("crosswise", "Fill wide_crosswise", 1),
        ("crosswise", "Write grid_crosswise", 1),
        ("byte_sums", "scopc_total(&", 3),
        ("running_sums", "#pragma omp scan inclusive", 3),
        ("running_sums", "#pragma omp scan exclusive", 1),
        ("substitutions", "matrix[i1 + 7][", 2),
        ("substitutions", "matrix[k1 + 7][", 2),
        ("histograms", "reduction(+: ", 5),
        ("intervals", "Update one block", 2),
    ] {
        let code =
            scopc("compile --insist --cpu avx512", path(&format!("tests/programs/{name}.c"))).exits(0).stdout;
        assert!(code.matches(text).count() >= least, "{name}: {text}");
    }
    let all = passes("", "tests/programs/short_loops.c");
    let unrolled = Vec::from_iter(all.iter().map(|steps| steps.iter().any(|step| step.0 == "unroll")));
    assert_eq!([unrolled[0], unrolled[1], unrolled[3]], [true, false, true]);
    let all = passes("--tile-size 32", "tests/programs/intervals.c");
    let has = |pass: &str| Vec::from_iter(all.iter().map(|steps| steps.iter().any(|step| step.0 == pass)));
    assert_eq!(has("intervals"), [true, true, true, true, false, false, false]);
    assert_eq!(has("hoist")[5..], [true, true]);
}

fn temporaries_no_longer_hold_back_threads() {
    for (kernel, pass) in
        [("ludcmp", "map"), ("symm", "privatise"), ("doitgen", "privatise"), ("deriche", "forward")]
    {
        let file = format!("polybench/{kernel}.c");
        let is_threaded = |nest: &Vec<String>| nest.iter().take(2).any(|one| one == "tile_loop parallel");
        let deepest = |flags| {
            let all = nests(flags, &file);
            let points = |nest: &Vec<String>| nest.iter().filter(|one| one.starts_with("loop")).count();
            let most = all.iter().map(points).max();
            all.iter().filter(|nest| Some(points(nest)) == most && is_threaded(nest)).count()
        };
        assert!(deepest("") > deepest("--disable all"), "{kernel}");
        assert!(passes("", &file)[0].iter().any(|step| step.0 == pass), "{kernel}");
    }
}

fn an_accumulator_gives_the_schedule_of_the_plain_product() {
    let folder = Folder::new();
    let inside = std::fs::read_to_string(path("examples/accumulator.c")).unwrap();
    let outside = inside.replace("double sum", "sum").replace("#pragma scop", "double sum;\n#pragma scop");
    let plain = inside.replace("double sum", "sum").replace("c[i][j] = sum;", "").replace("sum", "c[i][j]");
    let [inside, outside, plain] = [inside, outside, plain]
        .map(|text| {
            scopc("dump ast --format json", folder.write("a.c", text.replace("sum", "total"))).exits(0).stdout
        })
        .map(|json| Vec::from_iter(json.lines().filter(|line| !line.contains("S_")).map(str::to_owned)));
    assert!(plain.concat().contains("parallel") && inside == plain && outside == plain);
}

fn each_pass_can_be_switched_off() {
    let file = "tests/programs/temporaries.c";
    let names = |flags: &str| {
        Vec::from_iter(
            passes(&format!("--tile-size 4 {flags}"), file).concat().into_iter().map(|step| step.0),
        )
    };
    for pass in ["dead-writes", "forward", "map", "privatise"] {
        assert!(
            names("").contains(&pass.into()) && !names(&format!("--disable {pass}")).contains(&pass.into()),
            "{pass}"
        );
        scopc(&format!("verify --strict --threads 3 --tile-size 4 --disable {pass}"), path(file)).exits(0);
    }
    assert!(passes("--disable split", "polybench/ludcmp.c")[0].iter().all(|step| step.0 != "split"));
    assert!(passes("--disable reduce --tile-size 4", "tests/programs/reductions.c")[0].is_empty());
    assert!(names("--disable all").is_empty());
    scopc("compile --disable nothing", path(file)).exits(2).says("privatise");
}

fn no_pass_applies_where_it_gains_nothing() {
    for kernel in ["durbin", "jacobi-2d", "gemm"] {
        assert_eq!(passes("", &format!("polybench/{kernel}.c")), [[]], "{kernel}");
    }
}

fn only_reductions_are_reduced() {
    let count =
        |steps: &Vec<(String, String)>| steps.iter().map(|step| step.1.matches("reduces into").count()).sum();
    let counts: Vec<usize> =
        passes("--tile-size 4", "tests/programs/reductions.c").iter().map(count).collect();
    assert_eq!(counts, [1, 8, 1, 0]);
    let code = scopc("dump ast", path("examples/sum.c")).exits(0).stdout;
    assert!(
        code.lines().any(|line| line.contains("omp parallel for") && line.contains("reduction(+: count")),
        "{code}"
    );
    assert!(code.contains("omp simd reduction(+: count") && !code.contains("reduction(+: total"), "{code}");
}

fn floating_point_sums_are_regrouped_on_request() {
    scopc("dump ast --reassociate", path("examples/sum.c")).exits(0).says("reduction(+: total");
    scopc("verify --strict --reassociate", path("examples/sum.c")).exits(0).says("within the tolerance");
    for kernel in ["durbin", "trisolv", "gesummv"] {
        let file = path(&format!("polybench/{kernel}.c"));
        scopc("dump ast --reassociate", &file).exits(0).says("omp simd reduction(+: ");
        scopc("verify --strict --reassociate --tile-size 8 -DSMALL_DATASET", &file).exits(0);
    }
    let running = "float x[9000], y[9000];
        void f(int n) {\n#pragma scop\nfor (int i = 1; i < n; i++) y[i] = y[i - 1] + x[i] * x[i];\n#pragma endscop\n}
        int main(void) { for (int i = 0; i < 9000; i++) x[i] = i % 17 / 3.0f; f(9000); }";
    let folder = Folder::new();
    let running = folder.write("running.c", running);
    assert!(!scopc("compile --insist", &running).exits(0).stdout.contains("inscan"));
    assert!(scopc("compile --reassociate", &running).exits(0).stdout.contains("inscan"));
    scopc("verify --strict --reassociate", &running).exits(0).says("within the tolerance");
    let cancelling = "double a[999], s;
        int main(void) { for (int i = 0; i < 999; i++) a[i] = 1; a[0] = 1e30, a[500] = -1e30;
        #pragma scop\nfor (int i = 0; i < 999; i++) s += a[i];\n#pragma endscop\n}";
    scopc("verify --reassociate --tile-size 1", Folder::new().write("c.c", cancelling))
        .exits(1)
        .says("`s` differs");
}

/// The new code of a program in `tests/programs/large`, which must print what the original does, and the numbers of threads
/// that had work before each of its marks.
fn busy_threads(name: &str) -> (String, String) {
    let folder = Folder::new();
    let file = path(&format!("tests/programs/large/{name}"));
    let text = scopc("compile --strict --cpu avx2", &file).exits(0).stdout;
    let flags = format!(
        "-O1 -fopenmp -fsanitize=address -fno-builtin-fputs -Wl,--wrap=tanhf,--wrap=fputs -I {} {}",
        path("tests/programs/large").display(),
        path("tests/programs/large/watch.c").display()
    );
    cc(&flags, &folder.write("new.c", &text), &folder.path("new")).exits(0);
    let ran = run(Command::new(folder.path("new")).env("OMP_NUM_THREADS", "5,5")).exits(0);
    assert_eq!(ran.stdout, reference("", &file));
    (text, ran.stderr)
}

fn short_sides_leave_no_thread_idle() {
    let (text, threads) = busy_threads("shares.c");
    assert_eq!(threads, "5|5|5|0|");
    assert_eq!(text.matches("/* Fill panels. */").count(), 2, "two regions are products");
}

fn ordered_sums_leave_their_terms_to_threads() {
    assert_eq!(busy_threads("sums.c").1, "5|5|");
}

fn only_arrays_that_nothing_else_reads_go_away() {
    let folder = Folder::new();
    let region = "\n#pragma scop\nfor (int y = 0; y < n; y++) for (int x = 0; x < n; x++) t[y][x] = a[y][x];\n\
        for (int y = 1; y < n; y++) for (int x = 0; x < n; x++) b[y][x] = t[y][x] - t[y - 1][x];\n#pragma endscop\n";
    let heap = "float (*t)[900] = malloc(900 * sizeof *t);";
    let cases = [
        ("static float t[900][900];", "", "", true),
        ("", heap, "free(t);", true),
        ("float t[900][900];", "", "", false),
        ("", "extern float t[900][900];", "", false),
        ("static float t[900][900]; float *peek(void) { return t[0]; }", "", "", false),
        ("", "static float t[900][900];", "#ifdef DEBUG\nb[0][0] = t[1][1];\n#endif", false),
        ("void *kept;", heap, "kept = t;", false),
        ("void *kept;", "float (*t)[900] = kept = malloc(900 * sizeof *t);", "", false),
    ];
    for (outside, before, after, goes_away) in cases {
        let text = format!(
            "#include <stdlib.h>\n{outside}\nstatic void f(int n, float a[n][n], float b[n][n]) {{\n{before}{region}{after}\n}}\n"
        );
        let passes = scopc("dump passes --tile-size 8", folder.write("stages.c", &text)).exits(0).stdout;
        assert_eq!(passes.contains("pass: overlap"), goes_away, "{text}");
    }
}

fn maths_runs_in_vectors_only_if_rounding_may_change() {
    let folder = Folder::new();
    let text = "#include <math.h>\nvoid f(float *restrict y, float *restrict x) {\n#pragma scop\n\
        for (int i = 0; i < 50000; i++) y[i] = fminf(expf(-x[i]), 0.5f);\n#pragma endscop\n}\n";
    let file = folder.write("maths.c", text);
    for (flags, has_vectors) in [("", false), ("--reassociate", true)] {
        let new = folder.write("new.c", scopc(&format!("compile --strict {flags}"), &file).exits(0).stdout);
        let code =
            run(Command::new("gcc").args(["-O2", "-fopenmp", "-S", "-o", "-"]).arg(new)).exits(0).stdout;
        assert_eq!(code.contains("_ZGV"), has_vectors && cfg!(target_arch = "x86_64"), "{flags}");
        scopc(&format!("verify --strict {flags}"), &file).exits(0);
    }
}

fn without_memory_the_original_runs() {
    let folder = Folder::new();
    let file = path("polybench/doitgen.c");
    let text = scopc("compile --strict -DSMALL_DATASET --tile-size 16", &file).exits(0).stdout;
    assert!(text.contains("__builtin_malloc"));
    let output = |name: &str, text: &str, flags: &str| {
        let flags = format!("-O1 -DSMALL_DATASET -I {} {flags}", path("polybench").display());
        cc(&flags, &folder.write(name, text), &folder.path("program")).exits(0);
        run(&mut Command::new(folder.path("program"))).exits(0).stdout
    };
    let expected = output("plain.c", &std::fs::read_to_string(&file).unwrap(), "");
    assert_eq!(output("failing.c", &text, "-fopenmp -D__builtin_malloc(size)=0"), expected);
    assert_eq!(output("one_thread.c", &text, ""), expected);
}
