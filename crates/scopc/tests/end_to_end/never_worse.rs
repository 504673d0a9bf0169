//! The output builds and runs wherever the input does, and the original runs where the new code would not gain.

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{
    Folder, c_files, cc, command, kernel, path, reference, run, scopc, shared, trial, trials,
};

const STRICT: &str = "-O2 -march=native -ffp-contract=off -fopenmp -Wall -Wno-unknown-pragmas -Werror";

pub fn trials() -> Vec<Trial> {
    let each = |folder: &str| {
        let name = |file: &Path| format!("{folder}/{}", file.file_name().unwrap().display());
        c_files(&path(folder)).into_iter().map(|file| trial(name(&file), move || case(&file))).collect()
    };
    let cases = ["tests/hazards", "../shared/cases/faults", "../shared/cases/slower"];
    let others = trials![
        a_nest_that_gains_nothing_stays_byte_for_byte,
        only_the_nest_that_gains_is_rewritten,
        small_and_thin_sizes_run_the_original,
        threads_alone_need_a_second_thread,
        a_stream_gets_no_tiles,
        a_stride_of_one_has_its_own_loop,
        windows_get_vectors_along_their_outputs,
        choices_get_vectors_and_no_warning,
        a_function_that_teams_call_gets_no_threads,
        other_flags_of_the_compiler_run_the_original,
        a_32_bit_build_says_why_it_stops,
        fmax_passes_over_a_nan_in_any_order,
        verify_compares_what_opaque_statements_store,
        verify_fails_where_it_cannot_compare,
        scopc_works_in_little_address_space,
        a_long_table_keeps_its_length,
        a_nest_inside_a_loop_with_opaque_statements_gets_threads,
        a_statement_may_have_many_offsets,
    ];
    cases.into_iter().flat_map(|folder| shared(folder, each)).chain(others).collect()
}

/// Runs `program` on four threads, with little room for their stacks if it `is_cramped`.
fn limited(program: &Path, is_cramped: bool) -> String {
    let script = if is_cramped { "ulimit -v 16000; exec \"$0\"" } else { "exec timeout 60 \"$0\"" };
    run(Command::new("sh").args(["-c", script]).arg(program).env("OMP_NUM_THREADS", "4")).exits(0).stdout
}

fn case(file: &Path) {
    let folder = Folder::new();
    let text = std::fs::read_to_string(file).unwrap();
    let expected = reference("-O2 -march=native", file);
    let has_warnings = cc(STRICT, file, &folder.path("old")).status != Some(0);
    for flags in ["", "--insist"] {
        let new = scopc(&format!("compile --strict {flags}"), file).exits(0);
        assert_eq!(new.stderr, "");
        let flags = format!("{STRICT} {}", if has_warnings { "-w" } else { "" });
        cc(&flags, &folder.write("new.c", new.bytes), &folder.path("new")).exits(0);
        assert_eq!(limited(&folder.path("new"), text.contains("ulimit -v")), expected);
    }
}

const RECURRENCE: &str = "for (int i = 1; i < n; i++)\n  a[i] = a[i - 1] * b[i];";
const PRODUCT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) for (int k = 0; k < m; k++)
  c[i * m + j] += a[i * m + k] * b[k * m + j];";
const PARAMETERS: &str = "int n, int m, double *a, double *b, double *c";

fn a_nest_that_gains_nothing_stays_byte_for_byte() {
    let folder = Folder::new();
    let file = kernel(&folder, PARAMETERS, RECURRENCE);
    let kept = scopc("compile --strict", &file).exits(0);
    assert_eq!((kept.bytes, &kept.stderr[..]), (std::fs::read(&file).unwrap(), ""));
    scopc("explain", &file).exits(0).says("stays as written: the new code would gain nothing");
    scopc("compile --strict --insist", &file).exits(0).says("for (long i1 = 1;");
}

fn only_the_nest_that_gains_is_rewritten() {
    let folder = Folder::new();
    let file =
        kernel(&folder, PARAMETERS, &format!("{RECURRENCE}\nfor (int i = 0; i < n; i++) c[i] /= a[i];"));
    scopc("compile --strict", file)
        .exits(0)
        .says(&format!("#pragma scop\n{RECURRENCE}\n"))
        .says("omp parallel");
}

/// Whether the original of `region` runs in a call with these sizes, on so many threads.
fn originals_run(region: &str, calls: &[([u32; 2], u8)]) -> Vec<bool> {
    let folder = Folder::new();
    let text = scopc("compile --strict", kernel(&folder, PARAMETERS, region)).exits(0).stdout;
    let main = "int atoi(const char *);\nstatic double a[1 << 22], b[1 << 22], c[1 << 22];\n\
        int main(int count, char **words) { f(atoi(words[1]), atoi(words[2]), a, b, c); return 0; }\n";
    let marked = folder.write("marked.c", text.replacen("#line 3\n", "__builtin_exit(7);\n", 1) + main);
    cc("-O1 -fopenmp", &marked, &folder.path("marked")).exits(0);
    let each = |(sizes, threads): &([u32; 2], u8)| {
        let mut call = Command::new(folder.path("marked"));
        run(call.args(sizes.map(|size| size.to_string())).env("OMP_NUM_THREADS", threads.to_string())).status
            == Some(7)
    };
    calls.iter().map(each).collect()
}

fn small_and_thin_sizes_run_the_original() {
    assert_eq!(
        originals_run(PRODUCT, &[([2, 2], 2), ([100_000, 3], 2), ([200, 200], 1)]),
        [true, true, false]
    );
    let table = "for (int i = 1; i < n; i++) for (int j = 1; j < m; j++) c[i * m + j] += c[(i - 1) * m + j] * c[i * m + j - 1];";
    assert_eq!(originals_run(table, &[([1_000_000, 4], 2), ([2000, 2000], 2)]), [true, false]);
}

fn threads_alone_need_a_second_thread() {
    let calls = [([4_000_000, 0], 1), ([4_000_000, 0], 2), ([1000, 0], 2)];
    assert_eq!(originals_run("for (int i = 0; i < n; i++) c[i] = a[i] / b[i];", &calls), [true, false, true]);
}

fn a_stream_gets_no_tiles() {
    let folder = Folder::new();
    let nest = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < m; k++)
      c[(i * n + j) * m + k] += a[(i * n + j) * m + k] * b[i * n + j];";
    let code =
        scopc("dump ast --cpu avx2", kernel(&folder, PARAMETERS, nest)).exits(0).says("omp parallel").stdout;
    assert!(code.matches("_tile = ").count() == 1, "{code}");
}

fn a_stride_of_one_has_its_own_loop() {
    let folder = Folder::new();
    let file = kernel(&folder, PARAMETERS, "for (int i = 0; i < n; i++) c[i * m] += a[i];");
    scopc("dump ast", &file).exits(0).says("if (m == 1)");
    scopc("verify --strict --threads 3", &file).exits(0);
}

fn windows_get_vectors_along_their_outputs() {
    for (function, has_step) in [("largest", true), ("weighted", true), ("mirrored", false)] {
        let words = format!("compile --cpu avx2 --function {function}");
        let code = scopc(&words, path("tests/programs/windows.c")).exits(0).stdout;
        let lines = Vec::from_iter(code.lines().map(str::trim));
        let is_middle =
            |pair: &[&str]| pair[0] == "#pragma omp simd" && pair[1].starts_with("for (long x1 = start");
        assert!(lines.windows(2).any(is_middle), "{code}");
        assert_eq!(code.contains("step == 2"), has_step, "{code}");
    }
}

fn choices_get_vectors_and_no_warning() {
    let folder = Folder::new();
    let file = path("tests/programs/choices.c");
    let flags = format!("{STRICT} -iquote {}", file.parent().unwrap().display());
    for (function, selects) in [("activate", 3), ("limit", 1), ("unsafe", 0)] {
        let code =
            scopc(&format!("compile --insist --cpu avx2 --function {function}"), &file).exits(0).stdout;
        let uses =
            code.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.matches("scopc_select_"));
        assert_eq!(uses.count(), selects, "{code}");
        cc(&flags, &folder.write("new.c", code), &folder.path("new")).exits(0);
    }
}

fn a_function_that_teams_call_gets_no_threads() {
    let has_threads = |pragma: &str| {
        let text = format!(
            "void row(int n, double *a) {{ for (int i = 0; i < n; i++) a[i] /= i + 1; }}\n\
             void all(int n, double **a) {{\n{pragma}\nwhile (*a) {{ void next(void); row(n, *a); next(); }}\n}}\n"
        );
        scopc("compile --autodetect", Folder::new().write("rows.c", text))
            .exits(0)
            .stdout
            .contains("scopc_team")
    };
    assert!(has_threads("") && !has_threads("#pragma omp parallel"));
}

fn other_flags_of_the_compiler_run_the_original() {
    let folder = Folder::new();
    let text = "#include <stdio.h>\nstatic int a[9];\nint main(void) {\n#pragma scop\nfor (int i = 0; i < 9; i++)\n\
        #ifdef __FAST_MATH__\na[i] = 1;\n#else\na[i] = 2;\n#endif\n#pragma endscop\nprintf(\"%d\", a[8]);\n}\n";
    let file = folder.write("flags.c", text);
    for read in ["", "-ffast-math"] {
        let new =
            folder.write("new.c", scopc(&format!("compile --strict --insist {read}"), &file).exits(0).bytes);
        assert_eq!([reference("-ffast-math", &new), reference("", &new)], ["1", "2"]);
    }
    scopc("dump ast -ffast-math -O2", &file).exits(0).says("] = 1;");
    assert_eq!(scopc("run --insist --cflag -ffast-math", &file).exits(0).stdout, "1");
}

fn a_32_bit_build_says_why_it_stops() {
    let folder = Folder::new();
    let file = kernel(&folder, PARAMETERS, PRODUCT);
    let new = folder.write("new.c", scopc("compile", &file).exits(0).bytes);
    if cfg!(target_arch = "x86_64") {
        cc("-m32 -fsyntax-only", &new, &folder.path("new")).exits(1).says("needs a 64-bit target");
        scopc("compile --strict -m32", &file).exits(1).says("`long` is not 64 bits wide");
    }
}

fn program(folder: &Folder, before: &str, region: &str) -> PathBuf {
    let text = format!(
        "#include <math.h>\n#include <stdio.h>\n{before}\n#pragma scop\n{region}\n#pragma endscop\n}}\n"
    );
    folder.write("program.c", text)
}

fn fmax_passes_over_a_nan_in_any_order() {
    let folder = Folder::new();
    let before = "double a[4000], most = NAN, none = NAN;\nint main(void) {\nfor (int i = 0; i < 4000; i++) a[i] = i % 3 ? i : NAN;";
    let region = "for (int i = 0; i < 4000; i++) most = fmax(most, a[i]);\nfor (int i = 0; i < 1000; i++) none = fmin(a[3 * i], none);";
    let file = program(&folder, before, region);
    scopc("dump ast --reassociate --tile-size 64", &file).exits(0).says("reduction(scopc_fmax");
    scopc("verify --strict --reassociate --tile-size 64", &file).exits(0).says("2 values are within");
}

const LIST: &str = "struct node { struct node *next; double value; int seen; } nodes[30], *first = nodes;
void visit(struct node *);
__attribute__((weak)) void visit(struct node *node) { node->seen++; }
int main(void) {\nfor (int i = 0; i < 29; i++) nodes[i].next = nodes + i + 1;";

fn verify_compares_what_opaque_statements_store() {
    let folder = Folder::new();
    let walk = |value: &str| {
        format!("for (struct node *at = first; at; at = at->next) at->value = {value}, at->seen++;")
    };
    scopc("verify --strict", program(&folder, LIST, &walk("0.5"))).exits(0).says("60 values are identical");
    let spoil = r#"for word; do case $word in */program.c) sed -i '/scopc_probe_store/s/0\.5/0.25/' "$word";; esac; done; exec cc "$@""#;
    let mut verify = command("verify --strict", program(&folder, LIST, &walk("0.5")));
    run(verify.env("CC", format!("sh {}", folder.write("spoil", spoil).display())))
        .exits(1)
        .says("gives 0.5, the new code 0.25");
}

fn verify_fails_where_it_cannot_compare() {
    let folder = Folder::new();
    let file = program(&folder, LIST, "for (int i = 0; i < 9; i++) visit(first);");
    scopc("verify", &file).exits(1).says("program.c:9: what `visit` writes was not compared");
    scopc("verify --partial", &file).exits(0).says("nothing was compared");
    let idle = program(&folder, "int main(void) {\ndouble a[9];", "for (int i = 0; i < 9; i++) a[i] = i;");
    scopc("verify", idle).exits(1).says("wrote nothing that later code can read");
}

fn scopc_works_in_little_address_space() {
    let folder = Folder::new();
    let functions = String::from_iter(
        (0..8).map(|at| format!("void f{at}({PARAMETERS}) {{\n{PRODUCT}\n}}\n/*{:2000}*/\n", "")),
    );
    let file = folder.write("many.c", functions);
    let mut limited = Command::new("sh");
    limited
        .args([
            "-c",
            "ulimit -v 300000; exec \"$0\" compile --autodetect \"$1\"",
            env!("CARGO_BIN_EXE_scopc"),
        ])
        .arg(&file);
    assert_eq!(
        run(&mut limited).exits(0).stdout,
        scopc("compile --autodetect", &file).exits(0).says("omp parallel").stdout
    );
}

fn a_long_table_keeps_its_length() {
    let table = |count, item: &str| vec![item; count].join(",\n");
    let text = format!(
        "const int t[] = {{{},}};\nconst short u[][2] = {{{}}};\nconst short v[][2] = {{{}}};\nvoid f(int *a) {{\n#pragma scop\n\
         for (int i = 0; i < sizeof t / sizeof *t; i++) a[i] = t[i];\n\
         for (int i = 0; i < sizeof u / sizeof *u; i++) a[i] += u[i][0] * v[i][1];\n#pragma endscop\n}}\n",
        table(30_000, "17"),
        table(20_000, "{3, -1}"),
        table(20_000, "5, 2")
    );
    let folder = Folder::new();
    let file = folder.write("tables.c", text);
    scopc("dump ast", &file).exits(0).says("<= 29999;").says("<= 19999;");
    scopc("verify --strict", &file).exits(0);
}

fn a_statement_may_have_many_offsets() {
    let each = |text: &str| String::from_iter((0..30).map(|at| text.replace('@', &at.to_string())));
    let region = format!("for (int i = 0; i < n; i++) a[i] = 1{};", each(" + b[i + at@]"));
    let calls =
        String::from_iter(["0", "40"].map(|last| format!("f(20, x + 45, x{}, {last});\n", ", 1".repeat(29))));
    let text = format!(
        "void f(int n, double *a, double *b{}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n\
         double x[100];\nint main(void) {{\n{calls}}}\n",
        each(", int at@")
    );
    let folder = Folder::new();
    scopc("verify --strict", folder.write("offsets.c", text))
        .exits(0)
        .says("ran 1 time, the fallback 1 time");
}

fn a_nest_inside_a_loop_with_opaque_statements_gets_threads() {
    let text = "#include <stdio.h>\nstatic void f(int n, double (*a)[n], double (*b)[n]) {\n#pragma scop\n\
        for (int t = 0; t < 5; t++) {\n\
        for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) b[i][j] = a[i - 1][j] / 3 + a[i][j - 1] + j;\n\
        double (*old)[n] = a; a = b; b = old;\n}\n#pragma endscop\n}\n\
        static double x[2][900][900];\nint main(void) { f(900, x[0], x[1]); printf(\"%a %a\\n\", x[0][700][9], x[1][8][800]); }\n";
    let folder = Folder::new();
    let file = folder.write("swapped.c", text);
    scopc("compile --strict", &file).exits(0).says("omp parallel");
    assert_eq!(scopc("run", &file).exits(0).stdout, reference("-O1", &file));
}
