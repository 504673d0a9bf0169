//! The ways in which real programs say things get the code that the plain way gets.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{
    Folder, c_files, command, kernel, path, reference, run, sample, scopc, shared, trial, trials,
};

pub fn trials() -> Vec<Trial> {
    let name = |file: &Path| file.file_name().unwrap().display().to_string();
    let idioms = shared("../shared/cases/idioms", |folder| {
        let case =
            |file: std::path::PathBuf| trial(format!("{folder}/{}", name(&file)), move || idiom(&file));
        sample(2, c_files(&path(folder))).map(case).collect()
    });
    let spellings = sample(3, c_files(&path("kernels/spellings")))
        .map(|file| trial(format!("kernels/spellings/{}", name(&file)), move || spelling(&file)));
    let others = trials![
        explain_opens_with_the_construct_in_the_way,
        explain_says_may_where_it_only_fails_to_prove,
        explain_says_why_autodetect_takes_nothing,
        a_team_keeps_what_cannot_be_modelled,
        a_promise_gives_threads_to_a_scatter,
        expected_sizes_steer_the_threads,
        the_normal_form_has_counted_loops,
        verify_makes_room_for_products_and_strides,
    ];
    idioms.into_iter().chain(spellings).chain(others).collect()
}

/// The lines that `explain` opens with.
fn verdicts(flags: &str, file: &Path) -> String {
    let all = scopc(format!("explain --cpu avx2 {flags}").trim_end(), file).exits(0).stdout;
    all.split("\n\n").next().unwrap().replace("no threads", "none")
}

fn idiom(file: &Path) {
    let verified = scopc("verify --strict --partial --threads 1,5", file).exits(0).stdout;
    assert!(verified.lines().all(|line| line.ends_with("the fallback 0 times")), "{verified}");
    let text = std::fs::read_to_string(file).unwrap();
    let wish = text.lines().next().unwrap();
    let found = verdicts("", file);
    for word in ["threads", "vectors", "register blocks"] {
        assert!(!wish.contains(word) || found.contains(word) || wish.contains("threads or"), "{found}");
    }
    // Some are too small to be worth threads.
    if !found.contains("threads") && !wish.contains("barrier") {
        assert!(verdicts("--tile-size 16", file).contains("threads"), "{found}");
    }
}

fn spelling(file: &Path) {
    let family = file.file_name().unwrap().to_str().unwrap().split('-').next().unwrap();
    let plain = file.with_file_name(format!("{family}-plain.c"));
    assert_eq!(reference("-DSMALL_DATASET", file), reference("-DSMALL_DATASET", &plain));
    let kinds = |file| verdicts("", file).rsplit(':').next().unwrap().to_owned();
    assert_eq!(kinds(file), kinds(&plain));
    scopc("verify --strict --threads 3 -DMEDIUM_DATASET", file)
        .exits(0)
        .says("ran 1 time, the fallback 0 times");
}

fn verdict_on(flags: &str, parameters: &str, region: &str) -> String {
    verdicts(flags, &kernel(&Folder::new(), parameters, region))
}

fn explain_opens_with_the_construct_in_the_way() {
    for (region, cause) in [
        ("for (int i = 0; i < a[i]; i++) a[i + 1] += 2;", "bound"),
        ("for (int i = 1; i < n; i *= 2) a[i] = 1;", "step"),
        ("for (int i = 0; i < n; i++) { a[i] = 1; i += a[i + 1]; }", "body"),
    ] {
        let found = verdict_on("", "int n, int *a", region);
        assert!(found.contains("kernel.c:3: sequential") && found.contains(cause), "{found}");
    }
}

fn explain_says_may_where_it_only_fails_to_prove() {
    let parameters = "int n, const int *restrict at, double a[restrict 1000]";
    let unknown = verdict_on("", parameters, "for (int i = 0; i < n; i++) a[at[i]] *= 0.3;");
    assert!(unknown.contains("may carry a dependence through `a`"), "{unknown}");
    let certain = verdict_on("", parameters, "for (int i = 1; i < n; i++) a[i] *= a[i - 1];");
    assert!(certain.contains("carries a dependence through `a`"), "{certain}");
}

fn explain_says_why_autodetect_takes_nothing() {
    let folder = Folder::new();
    let text = "void note(int);\nvoid f(int n) {\n  for (int i = 0; i < n; i++)\n    note(i);\n}\n";
    let found = verdicts("--autodetect", &folder.write("f.c", text));
    assert!(found.contains("f.c:3: no region: the call of `note` may touch any memory"), "{found}");
}

fn a_team_keeps_what_cannot_be_modelled() {
    let folder = Folder::new();
    let loop_with =
        |body: &str| format!("#pragma omp parallel for\nfor (int i = 0; i < n; i++) {{\n{body}\n}}");
    for region in [
        loop_with("int omp_get_thread_num(void);\na[i] = omp_get_thread_num();"),
        loop_with("#pragma omp critical\na[0] += i;"),
        "#pragma omp for\nfor (int i = 0; i < n; i++) a[i] = i;".to_owned(),
        "#pragma omp parallel\na[0] = n;".to_owned(),
    ] {
        let file = kernel(&folder, "int n, double *a", &region);
        let kept = scopc("compile", &file).exits(0).says("stays as written");
        assert_eq!(kept.bytes, std::fs::read(&file).unwrap(), "{region}");
    }
}

fn a_promise_gives_threads_to_a_scatter() {
    let nest =
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[at[i] * n + j] = i * 0.5 / (j + 1);";
    let found =
        |pragma| verdict_on("--insist", "int n, const int *at, double *a", &format!("{pragma}\n{nest}"));
    for pragma in ["#pragma pencil independent", "#pragma GCC ivdep", "#pragma omp parallel for"] {
        assert!(found(pragma).contains("threads"), "{pragma}: {}", found(pragma));
    }
}

fn expected_sizes_steer_the_threads() {
    let folder = Folder::new();
    let file = |sizes: &str| {
        let nest = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i * m + j] /= b[j * n + i];";
        let pragmas = format!("#pragma scopc expect({sizes})\n#pragma scop");
        folder.write(
            "f.c",
            format!(
                "void f(int n, int m, double *a, double *b) {{\n{pragmas}\n{nest}\n#pragma endscop\n}}\n"
            ),
        )
    };
    assert!(verdicts("", &file("n = 4000, m = 4000")).contains("threads"));
    assert!(verdicts("", &file("n = 4, m = 4")).contains("sequential"));
    scopc("compile --strict", file("rows = 4")).exits(1).says("the function has no size `rows` to expect");
}

fn the_normal_form_has_counted_loops() {
    let folder = Folder::new();
    let file = kernel(&folder, "int n, float *to, const float *from", "while (n-- > 0) *to++ = *from++;");
    let code = scopc("dump normal", file).exits(0).stdout;
    assert!(code.contains("for (long n_1 = 0; n_1 < (long)n; n_1++)"), "{code}");
    assert!(code.contains("to[n_1] = from[n_1];"), "{code}");
}

fn verify_makes_room_for_products_and_strides() {
    for region in [
        "for (int i = 0; i < n * m; i++) y[i] += x[i];",
        "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) y[i] += x[i * n + j * step];",
    ] {
        let folder = Folder::new();
        let file = kernel(&folder, "int n, int m, int step, float *y, const float *x", region);
        let mut verify = command("verify --strict --threads 3", file);
        run(verify.env("CC", "cc -fsanitize=address").env("ASAN_OPTIONS", "detect_leaks=0"))
            .exits(0)
            .says("the new code ran 2 times");
    }
}
