//! The promises of each command.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Folder, assert_equal, cc, command, path, reference, run, scopc, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        output_is_repeatable_and_keeps_the_rest_of_the_file,
        output_builds_without_warnings,
        output_never_replaces_the_input,
        other_definitions_stop_the_build,
        files_as_people_save_them,
        autodetect_takes_the_loops_that_it_can_model,
        a_helper_pins_its_macros,
        a_failed_run_keeps_the_old_output,
        compiler_flags_apply_in_order,
        bad_usage_and_missing_files,
        run_passes_on_arguments_and_status,
        verify_catches_a_false_promise_about_overlap,
        verify_fails_if_the_new_code_never_runs,
        dumps_of_a_running_sum,
        bench_times_checks_and_averages,
        bench_times_limits_and_draws_a_chart,
        bench_calls_main_again_for_a_limit_and_survives_a_refusal,
        the_library_compiles_like_the_command,
    ]
}

const SCALE: &str = r#"#include <stdio.h>
#ifndef N
#define N 40
#endif
#ifndef REAL
#define REAL double
#endif
#ifndef ROW
#define ROW 64
#endif
static REAL a[64][ROW];
int main(void) {
	/* note */
#pragma scop
	for (int i = 0; i < N; i++)
		for (int j = 0; j < 50; j++) {
			a[i][j] = i * 0.1 + j; /* note */
#ifdef TWICE
			a[i][j] *= 2;
#endif
		}
#pragma endscop
	printf("%a %a %d\n", (double)a[39][7], (double)a[45][7], __LINE__);
}
"#;

fn output_is_repeatable_and_keeps_the_rest_of_the_file() {
    let file = path("polybench/lu.c");
    let source = fs::read_to_string(&file).unwrap();
    let output = scopc("compile --strict", &file).exits(0);
    let (shared, own) = output.stdout.split_once("#line 1\n").unwrap();
    assert!(
        shared.lines().skip(1).all(|line| line.starts_with('#') || line.starts_with("extern ")),
        "{shared}"
    );
    assert!(own.starts_with(source.split_once("#pragma scop\n").unwrap().0));
    let (_, support) = output.stdout.split_once(source.split_once("#pragma endscop\n").unwrap().1).unwrap();
    assert!(support.starts_with("\n/* ") && support.ends_with("#endif\n"), "{support}");
    let folder = Folder::new();
    run(command("compile --target c", &file).arg("-o").arg(folder.path("lu.c"))).exits(0);
    assert_eq!(fs::read(folder.path("lu.c")).unwrap(), output.bytes);
}

fn output_builds_without_warnings() {
    let folder = Folder::new();
    let file = folder.write("out.c", scopc("compile --strict", path("examples/matmul.c")).exits(0).bytes);
    cc("-c -std=c99 -O2 -fopenmp -Wall -Wextra -Wshadow -Wpedantic -Werror", &file, &folder.path("out.o"))
        .exits(0);
}

fn output_never_replaces_the_input() {
    let folder = Folder::new();
    let file = folder.write("scale.c", SCALE);
    std::os::unix::fs::symlink(&file, folder.path("link.c")).unwrap();
    for name in ["scale.c", "./scale.c", "link.c"] {
        run(command("compile", &file).arg("-o").arg(folder.path(name))).exits(1).says("is an input file");
    }
    assert_eq!(fs::read_to_string(&file).unwrap(), SCALE);
    run(command("compile", &file).arg("-o").arg(folder.path("absent/out.c"))).exits(1).says("cannot write");
}

fn other_definitions_stop_the_build() {
    let folder = Folder::new();
    let file = folder
        .write("out.c", scopc("compile --strict --insist", folder.write("scale.c", SCALE)).exits(0).bytes);
    let build = |flags| cc(&format!("-fopenmp {flags}"), &file, &folder.path("out"));
    build("-DN=40 -DUNRELATED").exits(0);
    for (flags, name) in [("-DN=41", "N"), ("-DREAL=float", "a"), ("-DROW=50", "a"), ("-DTWICE", "TWICE")] {
        build(flags).exits(1).says(&format!("{name} has changed since scopc generated this code"));
    }
}

fn files_as_people_save_them() {
    let folder = Folder::new();
    let expected = reference("", &folder.write("clean.c", SCALE));
    let latin1 = SCALE.split("note").map(str::as_bytes).collect::<Vec<_>>().join(&b"caf\xe9"[..]);
    let variants = [
        ("crlf.c", SCALE.replace('\n', "\r\n").into_bytes()),
        ("mark.c", format!("\u{feff}{SCALE}").into_bytes()),
        ("latin1.c", latin1),
        (
            "operator.c",
            SCALE
                .replace("#pragma scop", "_Pragma(\"scop\")")
                .replace("#pragma endscop", "_Pragma(\"endscop\")")
                .into(),
        ),
        ("no final newline.c", SCALE.trim_end().into()),
        ("my \"best\" files; $(x)/é.c", SCALE.into()),
    ];
    for (name, text) in variants {
        let file = folder.write(name, text);
        assert_eq!(scopc("run --strict --tile-size 4", &file).exits(0).stdout, expected, "{name}");
        scopc("verify --strict", &file).exits(0).says(":14: with 5 threads, 4096 values are identical");
    }
}

fn autodetect_takes_the_loops_that_it_can_model() {
    let source = r#"#include <stdio.h>
#define EACH(v) for (int v = 0; v < 90; v++)
#define THEN_COUNT(x) x; count++;
double a[90][90], b[90][90];
int main(void) {
  int count = 0, i;
  for (i = 0; i < 90; i++) EACH(j) a[i][j] = i + 0.5 * j; EACH(k) b[k][k] = 1;
  for (int t = 0; t < 3; t++) {
    if (t != 1)
      EACH(i) EACH(j) b[i][j] += a[j][i];
    else
      EACH(i) a[i][0] = b[7][i];
    printf("%d %a %d\n", i, b[80][t], __LINE__);
  }
  EACH(k) THEN_COUNT(a[k][1] = 2)
  printf("%d %a\n", count, a[3][1]);
}
"#;
    let folder = Folder::new();
    let file = folder.write("plain.c", source);
    assert_eq!(scopc("run --strict --autodetect --tile-size 8", &file).exits(0).stdout, reference("", &file));
    let report = scopc("verify --autodetect --threads 3 --tile-size 8", &file).exits(0).stdout;
    let lines: Vec<_> = report.lines().map(|line| line.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["7", "10", "12"]);
}

fn a_helper_pins_its_macros() {
    let folder = Folder::new();
    let source = path("tests/programs/helpers.c");
    let file = folder.write("out.c", scopc("compile --strict", &source).exits(0).bytes);
    let build = |flag| {
        run(Command::new("cc")
            .args(["-fsyntax-only", flag, "-iquote"])
            .arg(source.parent().unwrap())
            .arg(&file))
    };
    build("-DGAIN=3").exits(0);
    build("-DGAIN=4").exits(1).says("GAIN has changed");
}

fn a_failed_run_keeps_the_old_output() {
    let folder = Folder::new();
    let old = folder.write("out.c", "old");
    let link = folder.path("link.c");
    std::os::unix::fs::symlink(&old, &link).unwrap();
    run(command("compile --strict", path("tests/refused/goto.c")).arg("-o").arg(&old)).exits(1);
    // The limit on file sizes kills it while it writes.
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -f 1; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_scopc"), "compile"]);
    assert_ne!(run(limited.arg(path("examples/matmul.c")).arg("-o").arg(&link)).status, Some(0));
    assert_eq!(fs::read_to_string(&old).unwrap(), "old");
    run(command("compile", path("examples/matmul.c")).arg("-o").arg(&link)).exits(0);
    assert!(link.is_symlink() && fs::read_to_string(&old).unwrap().contains("omp"));
}

fn compiler_flags_apply_in_order() {
    let folder = Folder::new();
    let file = folder.write("scale.c", SCALE);
    folder.write("headers/size.h", "#define N 50\n");
    let with = |flags: &str| {
        run(command(&format!("run --strict {flags}"), &file).current_dir(folder.path(""))).exits(0).stdout
    };
    assert_eq!(with("-D N=50 -UN"), reference("", &file));
    assert_eq!(with("-UN -DN=50 -std=c11"), reference("-DN=50", &file));
    assert_eq!(with("-Iheaders -include size.h"), reference("-DN=50", &file));
    assert_eq!(
        run(command("run", &file).env("CC", "cc -DTWICE")).exits(0).stdout,
        reference("-DTWICE", &file)
    );
    scopc("verify -Dsize=9 -Dline=9", &file).exits(0);
    run(command("compile", &file).env("CC", "no-such-compiler")).exits(1).says("no-such-compiler");
}

fn bad_usage_and_missing_files() {
    scopc("compile", "no such file.c").exits(1).says("no such file.c");
    scopc("bench", "no such folder").exits(1).says("no such folder");
    scopc("compile --target abacus", "a.c").exits(2);
    scopc("compile --tile-size 0", "a.c").exits(2);
    let folder = Folder::new();
    let file = folder.write("plain.c", "int x;\n");
    assert_eq!(scopc("compile", &file).exits(0).says("this file has no region").stdout, "int x;\n");
    scopc("verify", &file).exits(1).says("no new code");
}

fn run_passes_on_arguments_and_status() {
    let folder = Folder::new();
    let main = "#include <stdio.h>\nvoid prefix(int, float *);
        int main(int argc, char **argv) { float a[] = {1, 2, 3}; prefix(3, a); puts(argv[argc - 1]); return a[2]; }";
    let with = |words| {
        run(command(words, path("examples/prefix.c"))
            .arg(folder.write("main.c", main))
            .args(["--", "-std=x y"]))
    };
    assert_eq!(with("run").exits(6).stdout, "-std=x y\n");
    with("verify").exits(0).says("3 values are identical; the new code ran 1 time");
}

fn verify_catches_a_false_promise_about_overlap() {
    let source = "void f(double *a, double *b) {\n#pragma scop
        for (int i = 0; i < 99; i++) a[i] += b[0] * 1e-15;\n#pragma endscop\n}
        int main(void) { static double x[99] = {3e14}; double *volatile p = x; f(p, p); }\n";
    let folder = Folder::new();
    // The difference is in the sixteenth digit.
    scopc("verify --assume-no-alias", folder.write("f.c", source))
        .exits(1)
        .says("f.c:2: with 1 thread, `a` differs first at element 1");
}

fn verify_fails_if_the_new_code_never_runs() {
    let source = "void f(double *a, double *b) {\n#pragma scop\nfor (int i = 0; i < 9; i++) a[i] = b[i] + 1;
        #pragma endscop\n}\nint main(void) { static double x[10]; f(x + 1, x); }\n";
    let folder = Folder::new();
    scopc("verify", folder.write("f.c", source))
        .exits(1)
        .says("the fallback 1 time")
        .says("the new code never ran");
}

fn dumps_of_a_running_sum() {
    let file = path("examples/prefix.c");
    let data = |stage| {
        assert!(!scopc(&format!("dump {stage}"), &file).exits(0).stdout.is_empty());
        let regions: Value =
            serde_json::from_str(&scopc(&format!("dump {stage} --format json"), &file).exits(0).stdout)
                .unwrap();
        regions[0].clone()
    };
    let equals = |found: &Value, expected| assert_equal(found.as_str().unwrap(), expected);
    let scop = data("scop");
    assert_eq!(scop, serde_yaml_ng::from_str::<Value>(&scopc("dump scop", &file).stdout).unwrap());
    assert_eq!(scop["statements"][0]["line"], 5);
    assert_eq!(scop["statements"][0]["body"]["expr"]["operation"], "+=");
    assert_eq!(scop["arrays"][0]["element_type"], "float");

    let read = &data("typed")[0]["children"][0]["children"][1];
    assert_eq!((&read["type"], &read["column"]), (&"float".into(), &13.into()));
    equals(&read["may_read"], "[n] -> { S_0[i] -> a[i - 1] : 0 < i < n }");

    let deps = data("deps");
    equals(&deps["flow"], "[n] -> { S_0[i] -> S_0[i + 1] : 0 < i < n - 1 }");
    equals(&deps["anti"], "{}");
    equals(&deps["output"], "{}");
    equals(&deps["live_in"], "[n] -> { S_0[i] -> a[i] : 0 < i < n; S_0[1] -> a[0] : n > 1 }");
    equals(&deps["live_out"], "[n] -> { S_0[i] -> a[i] : 0 < i < n }");

    assert_eq!(data("schedule")["run"], "sequential");
    scopc("dump schedule", &file).stdout.parse::<scopc_isl::Schedule>().unwrap();
    // The first node asks for huge pages.
    let carried = &data("ast")[1]["body"][0]["then"][1];
    assert_eq!(carried["body"][0]["body"][1]["body"][0]["text"], "a_0_1 += a_0_0", "{carried}");
}

/// The peers are scripts here: one miscompiles, one refuses, and one passes the kernel through.
fn bench_times_limits_and_draws_a_chart() {
    let folder = Folder::new();
    let flags = "-DPOLYBENCH_USE_SCALAR_LB -I";
    let has_library =
        cc("-lopenblas -shared -x c", "/dev/null".as_ref(), &folder.path("probe")).status == Some(0);
    for (kernel, size, limit) in
        [("symm", "SMALL", "symm"), ("lu", "MEDIUM", "getrf"), ("trisolv", "LARGE", "memory")]
    {
        let file = folder.write("a<&b.c", fs::read(path(&format!("polybench/{kernel}.c"))).unwrap());
        let mut bench = command(&format!("bench --runs 1 -D{size}_DATASET {flags}"), path("polybench"));
        let table = run(bench.arg(file).arg("--chart").arg(folder.path("chart.svg"))).exits(0).stdout;
        assert_eq!(table.contains(&format!("% of {limit}\n")), has_library || limit == "memory", "{table}");
        assert!(fs::read_to_string(folder.path("chart.svg")).unwrap().contains(">a&lt;&amp;b</text>"));
    }
}

fn bench_calls_main_again_for_a_limit_and_survives_a_refusal() {
    let folder = Folder::new();
    let text = "#include <stdio.h>
#include <stdlib.h>
double a[1000][1000], x[1000], y[1000];
int main(void) {
  static int calls;
  if (++calls == 2) {
    fclose(fopen(getenv(\"AGAIN\"), \"w\"));
    abort();
  }
#pragma scop
  for (int i = 0; i < 1000; i++)
    for (int j = 0; j < 1000; j++)
      y[i] += a[i][j] * x[j];
#pragma endscop
}
";
    let mut bench = command("bench --runs 1", folder.write("once.c", text));
    let table = run(bench.env("AGAIN", folder.path("again"))).exits(0).stdout;
    assert!(folder.path("again").exists() && table.contains("% of memory"), "{table}");
}

fn bench_times_checks_and_averages() {
    let folder = Folder::new();
    folder.write("suite/one.c", SCALE);
    folder.write(
        "suite/deep/two.c",
        SCALE.replace("#include <stdio.h>", "#include <say.h>").replace("printf", "say"),
    );
    let broken = folder.write("suite/broken.c", SCALE.replace("main(void)", "main(void"));
    let both = [broken, folder.path("suite/one.c")];
    run(command("bench --no-peers --runs", "1").args(both)).exits(1).says("broken.c could not be timed");
    folder.write("suite/common/say.h", "void say(const char *, ...);\n");
    folder.write("suite/common/say.c", "void say(const char *format, ...) { (void)format; }\n");
    let scripts = [
        ("polycc", r#"sed 's/0\.1/0.2/' "$1" > "$5""#),
        ("clang-19", "exit 1"),
        ("ppcg", r#"shift $(($# - 3)); cp "$1" "$3""#),
    ];
    for (name, script) in scripts {
        let file = folder.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());
    let mut bench = command("bench --runs 2 --threads 2", folder.path("suite"));
    run(bench.arg("--json").arg(folder.path("out.json")).env("PATH", path)).exits(0).says("geometric mean");

    let results: Value = serde_json::from_slice(&fs::read(folder.path("out.json")).unwrap()).unwrap();
    let kernels = results["kernels"].as_array().unwrap();
    assert_eq!(kernels.iter().map(|kernel| &kernel["name"]).collect::<Vec<_>>(), ["two", "one"]);
    for tools in kernels.iter().map(|kernel| &kernel["tools"]) {
        assert_eq!(
            ["Polly", "Pluto", "PPCG"].map(|tool| &tools[tool]["result"]),
            ["failed", "wrong", "identical"]
        );
        assert!(tools["scopc"]["result"].as_str().unwrap().starts_with("identical"));
        assert_eq!(tools["scopc"]["seconds"].as_array().unwrap().len(), 2);
    }
    let product: f64 =
        kernels.iter().map(|kernel| kernel["tools"]["scopc"]["ratio"].as_f64().unwrap()).product();
    assert!((results["geometric_mean"]["scopc"].as_f64().unwrap() / product.sqrt() - 1.0).abs() < 1e-9);
    assert_eq!(results["geometric_mean"]["Pluto"], 1.0);
    assert!(results["left_out"][0].as_str().unwrap().ends_with("broken.c"));
}

fn the_library_compiles_like_the_command() {
    let file = path("tests/refused/goto.c");
    let mut options = scopc::Options::default();
    assert_eq!(scopc::compile(&file, &options).unwrap().warnings.concat(), scopc("compile", &file).stderr);
    options.strict = true;
    assert!(scopc::compile(&file, &options).unwrap_err().to_string().contains("goto.c:7:7"));
    let file = path("examples/matmul.c");
    assert_eq!(scopc::compile(&file, &options).unwrap().text, scopc("compile", &file).bytes);
}
