//! Schedules as files.

use libtest_mimic::Trial;

use super::{printed, product, sh, sweep, text};
use crate::support::{
    Folder, assert_equal, benchmarks, command, kernel, path, run, sample, scopc, shared, trial, trials, turns,
};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        a_schedule_is_saved_edited_and_loaded,
        tiles_and_splits_of_the_user_are_kept,
        an_illegal_schedule_names_a_swapped_pair,
        a_false_mark_is_dropped_or_refused,
        flat_maps_load,
        groups_of_statements_load,
        options_are_honoured_or_named,
        a_tiled_band_gives_a_kernel,
        a_saved_schedule_needs_no_private_copies,
        a_schedule_for_other_statements_is_refused,
        each_region_has_a_document,
        constraints_are_the_dependences,
    ];
    all.extend(shared("../shared/cases/schedules", |folder| {
        let file = path(folder).join("symm.ppcg.yaml");
        vec![trial("given::ppcg_reorders_the_live_ranges_of_symm".into(), move || {
            let folder = Folder::new();
            let source = folder.write("symm.c", SYMM);
            for target in ["--tile-size 4", "--target cuda --emulate"] {
                let mut verify = command(&format!("verify --strict {target} --load-schedule"), &file);
                run(verify.arg(&source)).exits(0);
            }
        })]
    }));
    for (at, one) in sample(8, benchmarks().into_iter().enumerate()) {
        all.push(trial(format!("given::round_trip/{}", one.name), move || {
            for target in turns(["c", "cuda"], at / 8) {
                let folder = Folder::new();
                let flags = format!("--strict --target {target} -DMINI_DATASET {}", one.flags);
                let mut save = command(&format!("compile {flags} --save-schedule"), folder.path("s.yaml"));
                run(save.arg(&one.file).arg("-o").arg(folder.path("out"))).exits(0);
                let mut load = command(&format!("verify {flags} --load-schedule"), folder.path("s.yaml"));
                run(load.arg(&one.file).args(&one.helper)).exits(0);
            }
        }));
    }
    all
}

/// With the loops and the statements that the schedule names.
const SYMM: &str = "void symm(int m, int n, double alpha, double c[m][n], double a[m][m], double b[m][n]) {
  int i, j, k;
  double sum;
#pragma scop
  for (i = 0; i < m; i++) for (j = 0; j < n; j++) {
    sum = 0;
    for (k = 0; k < i; k++) { c[k][j] += alpha * b[i][j] * a[i][k]; sum += b[k][j] * a[i][k]; }
    c[i][j] += b[i][j] * a[i][i] + alpha * sum;
  }
#pragma endscop
}
";

/// A schedule for [`sweep`] with one band.
fn band(rows: &[&str], marks: &str) -> String {
    let rows = Vec::from_iter(rows.iter().map(|row| format!("{{ S[i, j] -> [({row})] }}"))).join(", ");
    format!(
        "domain: \"[n] -> {{ S[i, j] : 0 < i < n and 0 <= j < n - 1 }}\"\nchild:\n  schedule: \"[{rows}]\"\n  {marks}\n"
    )
}

fn a_schedule_is_saved_edited_and_loaded() {
    let folder = product();
    sh(&folder, "scopc compile p.c -o plain.c; scopc compile p.c -o saved.c --save-schedule s.yaml").exits(0);
    assert_eq!(text(&folder, "saved.c"), text(&folder, "plain.c"));
    let saved = text(&folder, "s.yaml");
    let edited = saved.replace("[(j)]", "[(-j)]").replace("permutable: 1", "permutable: 0");
    folder.write("my edit.yaml", format!("\u{feff}{}", edited.replace('\n', "\r\n")));
    for command in ["compile -o out.c", "ppcg --target=c -o out.c"] {
        sh(&folder, &format!("scopc {command} p.c --load-schedule='my edit.yaml'")).exits(0);
        assert!(text(&folder, "out.c").contains("[-j"), "{saved}{}", text(&folder, "out.c"));
        assert_eq!(printed(&folder, "out.c"), printed(&folder, "p.c"));
    }
    sh(&folder, "scopc compile p.c --load-schedule s.yaml -o s.yaml").exits(1);
    assert_eq!(text(&folder, "s.yaml"), saved);
}

fn tiles_and_splits_of_the_user_are_kept() {
    let folder = sweep();
    folder.write("tiled.yaml", band(&["floor(i/5)", "floor((i + j)/7)", "i", "j"], ""));
    let halves = r#"domain: "[n] -> { S[i, j] : 0 < i < n and 0 <= j < n - 1 }"
child:
  schedule: "[{ S[i, j] -> [(i)] }]"
  child:
    sequence:
    - filter: "{ S[i, j] : j mod 2 = 1 }"
    - filter: "{ S[i, j] : j mod 2 = 0 }"
"#;
    folder.write("halves.yaml", halves);
    for name in ["tiled", "halves"] {
        sh(&folder, &format!("scopc verify --strict kernel.c --load-schedule {name}.yaml")).exits(0);
    }
    sh(&folder, "scopc compile kernel.c --load-schedule tiled.yaml").exits(0).says("7 * ");
    sh(&folder, "scopc compile kernel.c --load-schedule halves.yaml").exits(0).says("+= 2");
}

fn an_illegal_schedule_names_a_swapped_pair() {
    let folder = sweep();
    folder.write("s.yaml", band(&["j", "i"], ""));
    for command in ["compile -o out", "compile --target cuda -o out", "ppcg --target=c -o out"] {
        sh(&folder, &format!("scopc {command} kernel.c --load-schedule s.yaml"))
            .exits(1)
            .says("swaps S[1, 1] (line 5) and S[2, 0] (line 5)");
        assert!(!folder.path("out").exists());
    }
}

fn a_false_mark_is_dropped_or_refused() {
    let folder = sweep();
    let load = |marks| {
        folder.write("s.yaml", band(&["i", "j"], marks));
        sh(&folder, "scopc verify kernel.c --tile-size 4 --load-schedule s.yaml")
    };
    load("coincident: [ 0, 1 ]").exits(0);
    load("coincident: [ 1, 0 ]").exits(0).says("so its marks are dropped");
    load("permutable: 1").exits(1).says("as permutable");
}

fn flat_maps_load() {
    let folder = sweep();
    let load = |times: &str| {
        folder.write("s.isl", format!("[n] -> {{ S[i, j] -> [{times}] }}"));
        sh(&folder, "scopc verify --strict kernel.c --load-schedule s.isl")
    };
    load("0, floor((i + j)/8), i, 1, j").exits(0);
    load("j, i").exits(1).says("swaps");
    load("i, t").exits(1).says("not a schedule");
}

/// The second expansion has one target for many sources, outside the domain.
fn groups_of_statements_load() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < n; i++) { A: a[i] = i; B: b[i] = a[i] + 1; }\nfor (int i = 0; i < n; i++) \
        for (int j = i; j <= i; j++) C: a[j] += b[i];";
    kernel(&folder, "int n, double a[n], double b[n]", region);
    let schedule = r#"domain: "[n] -> { G[i] : -n < i <= 0; C[i, i] : 0 <= i < n }"
child:
  schedule: "[{ G[i] -> [(i)]; C[i, j] -> [(-j)] }]"
  child:
    sequence:
    - filter: "{ G[i] }"
      child:
        contraction: "{ A[i] -> G[(-i)]; B[i] -> G[(-i)] }"
        expansion: "{ G[i] -> A[-i]; G[i] -> B[-i] }"
        child:
          sequence:
          - filter: "{ A[i] }"
          - filter: "{ B[i] }"
    - filter: "{ C[i, j] }"
      child:
        contraction: "{ C[i, j] -> C[(i), (i)] }"
        expansion: "{ C[i, j] -> C[i, i] }"
"#;
    folder.write("s.yaml", schedule);
    sh(&folder, "scopc verify --strict kernel.c --load-schedule s.yaml").exits(0);
    folder.write("s.yaml", schedule.replace("(-j)", "(-j - 1)"));
    sh(&folder, "scopc compile kernel.c --load-schedule s.yaml").exits(1).says("swaps");
}

fn options_are_honoured_or_named() {
    let folder = sweep();
    let load = |marks| {
        folder.write("s.yaml", band(&["i", "floor(j/4)", "j"], marks));
        sh(
            &folder,
            "scopc verify kernel.c --load-schedule s.yaml; scopc compile kernel.c --load-schedule s.yaml",
        )
        .exits(0)
    };
    let copies = |marks| load(marks).stdout.matches("+ 1;").count();
    assert!(copies("options: \"{ unroll[2] }\"") >= copies("") + 3);
    load("options: \"{ separate[1] }\"").says("is ignored");
    load("child:\n    mark: \"mine\"").says("`mine` is ignored");
}

/// No loop of it is parallel, so only a wavefront has threads.
fn a_tiled_band_gives_a_kernel() {
    let folder = Folder::new();
    let region = "for (int i = 1; i < n; i++) for (int j = 0; j < n - 1; j++) S: a[i][j + 1] += a[i - 1][j + 1] * a[i][j];";
    kernel(&folder, "int n, double a[n][n]", region);
    let points = "permutable: 1\n  child:\n    schedule: \"[{ S[i, j] -> [((i) mod 8)] }, { S[i, j] -> [((j) mod 8)] }]\"";
    for schedule in [band(&["i", "j"], "permutable: 1"), band(&["i - (i) mod 8", "j - (j) mod 8"], points)] {
        folder.write("s.yaml", schedule);
        sh(&folder, "scopc verify --emulate --strict --target cuda kernel.c --load-schedule s.yaml").exits(0);
    }
}

/// With a copy of `sum` for each `i`, the loops could be interchanged.
fn a_saved_schedule_needs_no_private_copies() {
    let folder = Folder::new();
    let region =
        "for (int i = 0; i < n; i++) { sum = 0; for (int j = 0; j < n; j++) sum += a[j][i]; b[i] = sum; }";
    kernel(&folder, "int n, double a[n][n], double b[n], double sum", region);
    for target in ["c", "cuda"] {
        let save = format!("scopc compile kernel.c --target {target} -o {target} --save-schedule s.yaml");
        let load = "scopc ppcg --target=c --no-live-range-reordering kernel.c --load-schedule=s.yaml";
        assert!(!sh(&folder, &format!("{save}; {load}")).exits(0).stderr.contains("schedule"));
    }
}

fn a_schedule_for_other_statements_is_refused() {
    let folder = sweep();
    let good = band(&["i", "j"], "");
    for (text, message) in [
        (good.replace("S[", "T["), "has a statement `T`"),
        ("domain: \"{ }\"".into(), "lacks"),
        (good.replace("schedule:", "shedule:"), "not a schedule"),
        (good.replacen("S[", "S[[", 1), "domain: isl cannot read this value at line 1"),
        (format!("{good}---\n{good}"), "2 schedules"),
        (String::new(), "s.yaml"),
    ] {
        folder.write("s.yaml", text);
        sh(&folder, "scopc compile kernel.c --load-schedule s.yaml").exits(1).says(message);
    }
}

fn each_region_has_a_document() {
    let folder = Folder::new();
    let region = "for (int i = 0; i < n; i++) a[i] += 1;\n#pragma endscop\n#pragma scop\nfor (int i = 1; i < n; i++) a[i] += a[i - 1];";
    kernel(&folder, "int n, double a[n]", region);
    sh(
        &folder,
        "scopc compile kernel.c --save-schedule s.yaml; scopc verify kernel.c --load-schedule s.yaml",
    )
    .exits(0);
    let saved = text(&folder, "s.yaml");
    folder.write("s.yaml", saved.split_once("---").unwrap().0);
    sh(&folder, "scopc compile kernel.c --load-schedule s.yaml").exits(1).says("no schedule for this region");
}

fn constraints_are_the_dependences() {
    let folder = sweep();
    let json = scopc("dump deps --constraints --format json", folder.path("kernel.c")).exits(0).stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let validity: scopc::isl::UnionMap = json[0]["validity"].as_str().unwrap().parse().unwrap();
    let at_nine = validity.intersect_params(&"[n] -> { : n = 9 }".parse().unwrap()).unwrap();
    assert_equal(at_nine, "[n] -> { S[i, j] -> S[i + 1, j - 1] : n = 9 and 0 < i < 8 and 0 < j < 8 }");
}
