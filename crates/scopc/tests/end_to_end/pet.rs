//! `scopc pet`, and the dumps of pet's model.

use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;
use scopc::pet;
use serde_json::{Value, json};

use crate::support::{Folder, assert_equal, cc, command, path, run, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        the_comparison_sees_bounds_flags_and_orders,
        each_flag_changes_the_model,
        the_form_is_pets,
        a_binary_called_pet_is_pet,
        regions_are_chosen_by_function,
        stored_models_are_dumped,
        faults_in_stored_models_are_named,
        trees_stand_beside_their_lines,
        files_as_people_save_them,
        promises_need_no_definition,
    ]
}

const TWO: &str = "/* Two regions. */
void first(int n, int a[n], int b[n]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    a[i] = i; /* note */
    b[i] += a[i];
  }
#pragma endscop
}
void second(int c[4]) {
#pragma scop
  c[3] = 0;
#pragma endscop
}
";

fn model(flags: &str, source: impl AsRef<[u8]>) -> pet::Scop {
    let printed = scopc(&format!("pet {flags}"), Folder::new().write("a file.c", source)).exits(0).stdout;
    pet::from_yaml(&printed).unwrap().remove(0)
}

/// What pet prints for this was noted by running it.
fn the_form_is_pets() {
    let source = "#define FIFTH 0.2
typedef double real;
void f(int m, int n, int p, const real a[9][9], real *b) {
#pragma scop
  for (int i = 0; i < m; i++) {
    for (int j = 0; j < n; j++)
      if (j < i) b[i * n + j] = FIFTH; else b[i * n + j] = 0.2;
    for (int k = 0; k < p; k++) b[k] += a[0][k];
  }
#pragma endscop
}";
    let printed = scopc("pet", Folder::new().write("f.c", source))
        .exits(0)
        .says("'0.20000000000000001'")
        .says("'0.2'")
        .stdout;
    assert_eq!(crate::pet_suite::bands(&printed), ["[m,p,n]->L_0", "[m,n]->L_1", "[m,p]->L_2"]);
    let scop = pet::from_yaml(&printed).unwrap().remove(0);
    assert_eq!(Vec::from_iter(scop.arrays.iter().map(|array| &array.element_type[..])), ["double", "real"]);
    assert_eq!(scop.statements.len(), 3);
    assert!(printed.contains("b[((j + i2)"), "{printed}");
}

fn the_comparison_sees_bounds_flags_and_orders() {
    let scop = model("", TWO);
    let yaml = pet::to_yaml(&scop).unwrap();
    let edited = |change: &dyn Fn(&mut Value)| {
        let mut data: Value = serde_yaml_ng::from_str(&yaml).unwrap();
        change(&mut data);
        scop.difference(&pet::from_yaml(&data.to_string()).unwrap()[0]).unwrap()
    };
    let replaced =
        |pointer: &str, new: Value| edited(&|data| *data.pointer_mut(pointer).unwrap() = new.clone());
    let swapped = |key: &str| edited(&|data| data[key].as_array_mut().unwrap().swap(0, 1));
    let reordered =
        scop.schedule.to_string().replace("S_0", "S_9").replace("S_1", "S_0").replace("S_9", "S_1");

    assert_eq!(replaced("/statements/0/domain", json!("[n] -> { S_0[k] : -1 < k <= n - 1 }")), None);
    for (difference, expected) in [
        (replaced("/statements/0/domain", json!("[n] -> { S_0[i] : 0 <= i <= n }")), "statements[0]: domain"),
        (replaced("/arrays/1/extent", json!("[n] -> { b[i] : i > 0 }")), "arrays[1]: extent"),
        (replaced("/context", json!("[n] -> { : n > 0 }")), "context"),
        (replaced("/statements/1/body/expr/arguments/0/read", json!(0)), "read: true against false"),
        (replaced("/statements/1/body/expr/arguments/0/reference", json!("__pet_ref_9")), "reference"),
        (replaced("/statements/1/line", json!(5)), "line"),
        (edited(&|data| data["arrays"][0]["live_out"] = json!(1)), "live_out"),
        (swapped("statements"), "statements[0]"),
        (swapped("arrays"), "arrays[0]"),
        (replaced("/schedule", json!(reordered)), "schedule"),
    ] {
        assert!(
            difference.as_ref().is_some_and(|text| text.contains(expected)),
            "{expected}: {difference:?}"
        );
    }
}

fn each_flag_changes_the_model() {
    let region = |code: &str| {
        format!("int f(int);\nvoid g(int n, int a[9]) {{\n#pragma scop\n{code}\n#pragma endscop\n}}\n")
    };
    let count = |flags, code| model(flags, region(code)).statements.len();
    let choice = "if (a[1] > n) a[0] = 1; else a[0] = 2;";
    assert_eq!((count("", choice), count("--no-detect-conditional-assignment", choice)), (1, 3));
    let search = "while (f(a[0])) a[0]++;";
    assert_eq!((count("", search), count("--encapsulate-dynamic-control", search)), (2, 1));
    assert_eq!(count("--encapsulate-dynamic-control --no-encapsulate-dynamic-control", search), 2);

    let context = |flags, code| model(flags, region(code)).context;
    assert_equal(context("", "__pencil_assume(n > 5);"), "[n] -> { : 5 < n < 2^31 }");
    assert_equal(context("--no-pencil", "__pencil_assume(n > 5);"), "[n] -> { : -2^31 <= n < 2^31 }");
    assert_equal(context("--signed-overflow=avoid", "a[n + 9] = 0;"), "[n] -> { : -9 <= n < 2^31 - 9 }");
    assert_equal(context("--signed-overflow=ignore", "a[n + 9] = 0;"), "[n] -> { : -9 <= n < 2^31 }");
    assert_equal(context("-DLEAST=3", "__builtin_assume(n == LEAST);"), "[n] -> { : n = 3 }");

    let plain = "void g(int a[9]) {\n  switch (a[0]) {}\n  a[1] = 1;\n  a[2] = 2;\n  return;\n}\n";
    assert_eq!(&plain[model("--autodetect", plain).bytes], "  a[1] = 1;\n  a[2] = 2;\n");
    scopc("pet", Folder::new().write("plain.c", plain)).exits(1).says("this file has no region");
    scopc("pet", path("tests/refused/goto.c")).exits(1).says("goto.c:7:7");
}

fn a_binary_called_pet_is_pet() {
    let folder = Folder::new();
    let file = path("examples/gather.c");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_scopc"), folder.path("pet")).unwrap();
    let printed = run(Command::new(folder.path("pet")).arg("--pencil").arg(&file)).exits(0).stdout;
    assert_eq!(printed, scopc("pet", &file).stdout);
}

fn regions_are_chosen_by_function() {
    let folder = Folder::new();
    let file = folder.write("two.c", TWO);
    scopc("pet", &file).exits(0).says("the first of 2 regions");
    assert_eq!(pet::from_yaml(&scopc("dump scop", &file).exits(0).stdout).unwrap().len(), 2);
    assert_eq!(model("--function second", TWO).statements[0].line, Some(12));
    assert_eq!(
        scopc("compile --insist --function second", &file).exits(0).stdout.matches("#pragma scop").count(),
        1
    );
    scopc("dump deps --function third", &file).exits(1).says("no function `third` has a region");
}

fn stored(folder: &Folder, change: impl Fn(String) -> String) -> PathBuf {
    folder.write("two.scop", change(scopc("pet", folder.write("two.c", TWO)).exits(0).stdout))
}

fn stored_models_are_dumped() {
    let folder = Folder::new();
    let file = stored(&folder, |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let again = pet::from_yaml(&scopc("dump scop", &file).exits(0).stdout).unwrap();
    assert_eq!(again[0].difference(&model("", TWO)).unwrap(), None);
    scopc("dump expr", &file).exits(0).says("statement S_1  @6\n");
    let deps: Value = serde_json::from_str(&scopc("dump deps --format json", &file).exits(0).stdout).unwrap();
    assert_equal(deps[0]["flow"].as_str().unwrap(), "[n] -> { S_0[i] -> S_1[i] : 0 <= i < n }");
    scopc("dump ast", &file).exits(1).says("dump the C file");
}

fn faults_in_stored_models_are_named() {
    let folder = Folder::new();
    for (old, new, message) in [
        ("statements:", "statement:", "`statements` is missing"),
        ("b[i0]", "b[i0", "`extent` is not in isl's notation"),
        ("operation: +=", "operation: <>", "`<>` is not an operation"),
        ("line: 5", "line: [", "line"),
    ] {
        scopc("dump expr", stored(&folder, |text| text.replace(old, new)))
            .exits(1)
            .says("two.scop")
            .says(message);
    }
    scopc("dump expr", folder.write("empty.scop", "")).exits(1).says("empty.scop");
}

fn trees_stand_beside_their_lines() {
    let file = path("examples/gather.c");
    scopc("dump expr", &file).exits(0).says("statement S_1  @6  out[i] = in[i + 1 + shift[i] % 4];\n");
    let regions: Value = serde_json::from_str(&scopc("dump expr --format json", &file).stdout).unwrap();
    let [write, read] = [0, 1].map(|at| &regions[0][1]["children"][1]["children"][at]);
    assert_eq!(
        (&write["text"], &write["flags"], &write["depth"]),
        (&json!("out"), &json!(["write"]), &json!(1))
    );
    assert_equal(write["must_write"].as_str().unwrap(), "{ S_1[i] -> out[i] }");
    assert_eq!((&read["reference"], &read["children"][0]["text"]), (&json!("__pet_ref_5"), &json!("%")));
    assert_equal(read["may_read"].as_str().unwrap(), "{ S_1[i] -> in[k] : k >= 0 }");
}

fn files_as_people_save_them() {
    let latin1 = TWO.split("note").map(str::as_bytes).collect::<Vec<_>>().join(&b"caf\xe9"[..]);
    let texts = [TWO.replace('\n', "\r\n"), format!("\u{feff}{TWO}"), TWO.replace("  ", "\t")];
    for text in texts.map(String::into_bytes).into_iter().chain([latin1]) {
        let scop = model("", &text);
        assert_eq!(scop.difference(&model("", TWO)).unwrap(), None);
        let region = text[scop.bytes].trim_ascii_end();
        assert!(region.starts_with(b"#pragma scop") && region.ends_with(b"#pragma endscop"));
    }
}

fn promises_need_no_definition() {
    let source =
        "int a[9];\nint main(int n, char **words) {\n#pragma scop\n__pencil_assume(n > 0);\n__pencil_kill(a);
        for (int i = 0; i < 9; i++) a[i] = i + n;\n#pragma endscop\nreturn a[8];\n}\n";
    let folder = Folder::new();
    let file = folder.write("promises.c", source);
    run(command("compile --strict", &file).arg("-o").arg(folder.path("new.c"))).exits(0);
    cc("-fopenmp", &folder.path("new.c"), &folder.path("new")).exits(0);
    run(&mut Command::new(folder.path("new"))).exits(9);
}
