//! `scopc cc` in projects that know nothing of it.

use libtest_mimic::Trial;

use super::{PRODUCT, printed, product, sh, text};
use crate::support::{Folder, trial, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        a_make_project,
        several_files_at_once,
        regions_in_headers,
        cpp_is_named_or_passed_on,
        other_work_passes_straight_through,
        messages_are_those_of_the_usual_build,
        real_command_lines_do_what_the_compiler_does,
        fast_math_regroups_sums,
        a_failure_leaves_no_object,
        the_debugger_gets_the_lines_of_the_source,
        our_flags_have_a_prefix,
        a_missing_compiler_or_runtime_is_named,
    ];
    for (tool, name, test) in
        [("cmake", "a_cmake_project", a_cmake_project as fn()), ("ccache", "with_ccache", with_ccache)]
    {
        let is_absent = std::process::Command::new(tool).arg("--version").output().is_err();
        let note = if is_absent { format!(" (skipped: {tool} is absent)") } else { String::new() };
        all.push(trial(format!("builds::{name}{note}"), test).with_ignored_flag(is_absent));
    }
    all
}

const KERNEL: &str = "#include \"local.h\"
#include <shape.h>
void scale(int n, double a[n][n], double b[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = b[j][i] * FACTOR + OFFSET;
#pragma endscop
}
";

const MAIN: &str = r#"#include <stdio.h>
#include <shape.h>
static double a[900][900], b[900][900];
int main(void) {
  b[7][800] = 5;
  scale(900, a, b);
  printf("%g\n", a[800][7]);
  return 0;
}
"#;

/// A project in `my project`, whose program prints 5 * 3 + 1.
fn project() -> Folder {
    let folder = Folder::new();
    folder.write("my project/src/kernel.c", KERNEL);
    folder.write("my project/src/main.c", MAIN);
    folder.write("my project/src/local.h", "#define FACTOR 3\n");
    folder.write("my project/include/shape.h", "void scale(int n, double a[n][n], double b[n][n]);\n");
    folder
}

/// Changes a header, and makes it newer than everything else.
const EDIT: &str = "find . -type f -exec touch -d '1 minute ago' {} +; echo '#define FACTOR 4' > src/local.h";

fn a_make_project() {
    let folder = project();
    let makefile = "CFLAGS = -O2 -Wall -Werror -Wno-unknown-pragmas -MMD -MP -Iinclude -DOFFSET=1
app: src/main.o src/kernel.o\n\t$(CC) -o $@ $^\n-include src/*.d\n";
    folder.write("my project/Makefile", makefile);
    let make =
        |before| sh(&folder, &format!("cd 'my project'; {before}; make -s CC='scopc cc'; ./app")).exits(0);
    let first = make("true");
    assert_eq!((&first.stdout[..], &first.stderr[..]), ("16\n", ""));
    sh(&folder, "nm 'my project/src/kernel.o'").says("GOMP_parallel");
    assert!(
        text(&folder, "my project/src/kernel.d")
            .starts_with("src/kernel.o: src/kernel.c src/local.h include/shape.h")
    );
    assert_eq!(make(EDIT).stdout, "21\n");
}

fn a_cmake_project() {
    let folder = project();
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_library(kernel src/kernel.c)
target_include_directories(kernel PUBLIC include)\ntarget_compile_definitions(kernel PRIVATE OFFSET=1)
add_executable(app src/main.c)\ntarget_link_libraries(app kernel)\n";
    folder.write("my project/CMakeLists.txt", lists);
    let build = |before: &str| {
        sh(&folder, &format!("cd 'my project'; {before}; cmake --build out -j 4 >&2; out/app")).exits(0)
    };
    let first = build("cmake -B out '-DCMAKE_C_COMPILER_LAUNCHER=scopc;cc' >&2").says("add -fopenmp");
    assert_eq!(first.stdout, "16\n");
    assert_eq!(build(EDIT).stdout, "21\n");
    assert_eq!(build("cmake -B out -DCMAKE_C_FLAGS=-fopenmp >&2").stdout, "21\n");
    sh(&folder, "nm 'my project/out/libkernel.a'").says("GOMP_parallel");
}

fn several_files_at_once() {
    let folder = project();
    let build = |script: &str| {
        let script = script.replace("FILES", "-I'my project/include' -D OFFSET=1 'my project'/src/*.c");
        assert_eq!(sh(&folder, &script).exits(0).says("GOMP_parallel").stdout.lines().next(), Some("16"));
    };
    build("scopc cc FILES -lm -o app; ./app; nm app");
    build("scopc cc -c FILES; scopc cc main.o kernel.o; ./a.out; nm a.out");
}

fn regions_in_headers() {
    let folder = Folder::new();
    let template = "static void NAME(int n, TYPE a[n][n]) {\n#pragma scop\n  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)\n      a[j][i] += sqrt(i) * FACTOR;\n#pragma endscop\n}\n#undef NAME\n#undef TYPE\n";
    folder.write("lib/template.h", template);
    folder.write("lib/once.h", "#pragma once\n#include <math.h>\nenum { FACTOR = 3 };\n");
    folder.write(
        "lib/all.h",
        "#include \"once.h\"\n#define NAME wide\n#define TYPE double\n#include \"template.h\"\n#define NAME narrow
#define TYPE float\n#include \"template.h\"\nstatic const char *file = __FILE__;\nstatic int line = __LINE__;",
    );
    folder.write(
        "p.c",
        "#include <stdio.h>\n#include <all.h>\n#include \"lib/once.h\"\ndouble a[900][900];\nfloat b[900][900];
int main(void) {\n  wide(900, a), narrow(900, b);
  printf(\"%g %g %s:%d %s:%d\\n\", a[7][4], b[1][9], file, line, __FILE__, __LINE__);\n}\n",
    );
    for flags in ["", "--scopc-autodetect"] {
        let script = format!("scopc cc --scopc-strict {flags} -I lib p.c -lm; ./a.out; nm a.out");
        let built = sh(&folder, &script).exits(0).says("wide._omp_fn").says("narrow._omp_fn");
        assert_eq!((built.stdout.lines().next(), &built.stderr[..]), (Some("6 9 lib/all.h:9 p.c:8"), ""));
    }
    sh(&folder, "scopc compile --strict -I lib p.c").exits(1).says("build with `scopc cc`");
    folder.write("lib/once.h", "#pragma once\n#include <math.h>\nenum { FACTOR = 3 * __INCLUDE_LEVEL__ };\n");
    let built =
        sh(&folder, "scopc cc -I lib p.c -lm; ./a.out").exits(0).says("their regions stay as written");
    assert_eq!(built.stdout, "12 18 lib/all.h:9 p.c:8\n");
}

fn cpp_is_named_or_passed_on() {
    let folder = Folder::new();
    folder.write("p.cpp", "void f(int &x) {\n#pragma scop\n  x = 1;\n#pragma endscop\n}\n");
    for command in ["compile", "explain", "pet", "verify", "run", "dump ast"] {
        sh(&folder, &format!("scopc {command} p.cpp")).exits(1).says("p.cpp: this file is C++");
    }
    let [ours, theirs] =
        ["scopc cc --scopc-autodetect", "cc"].map(|one| sh(&folder, &format!("{one} -S p.cpp -o -")));
    assert_eq!((ours.status, ours.stdout, ours.stderr), (theirs.status, theirs.stdout, theirs.stderr));
}

fn other_work_passes_straight_through() {
    let folder = product();
    folder.write("plain.c", "int f(int x) { return x + 1; }\n");
    for words in
        ["--version", "-E p.c", "-MM p.c", "-S -g plain.c -o -", "-c absent.c", "-c p.c plain.c -o both.o"]
    {
        let [ours, theirs] = ["scopc cc", "cc"].map(|compiler| sh(&folder, &format!("{compiler} {words}")));
        assert_eq!((ours.status, ours.stdout, ours.stderr), (theirs.status, theirs.stdout, theirs.stderr));
    }
}

fn messages_are_those_of_the_usual_build() {
    let folder = Folder::new();
    for fault in ["int unused;", "undeclared = 1;"] {
        folder.write("p.c", PRODUCT.replace("double sum", &format!("{fault} double sum")));
        let [ours, theirs] =
            ["scopc cc", "cc"].map(|compiler| sh(&folder, &format!("{compiler} -Wunused -c p.c")));
        assert_eq!((ours.status, &ours.stderr), (theirs.status, &theirs.stderr));
        ours.says("p.c:19:");
    }
}

/// Only an optimising compiler finds the fault in `last`.
const WARNS: &str = "int four[4];\nint last(void) { int at = 4; return four[at]; }\n";

/// Each builds `kernel.c`, and names the file that has the new code, unless it fails.
const LINES: [(&str, &str); 18] = [
    ("-O2 -Wall -c kernel.c", "kernel.o"),
    ("-O2 -Wall -Wno-unknown-pragmas -Werror -c kernel.c", ""),
    ("-O2 -Wall -Wno-unknown-pragmas -Werror=array-bounds main.c kernel.c", ""),
    ("-O2 -Wall main.c kernel.c -o app -lm", "app"),
    ("-w -c kernel.c -o out/k.o", "out/k.o"),
    ("-MD -MP -MT k -MF out/k.d -c kernel.c -oout/k.o", "out/k.o"),
    ("-MMD main.c kernel.c -o out/app", "out/app"),
    ("--coverage main.c kernel.c -o app", "app"),
    ("-g -gsplit-dwarf main.c kernel.c -o app", "app"),
    ("-save-temps -fstack-usage -c main.c kernel.c", "kernel.o"),
    ("-r main.c kernel.c -o both.o", "both.o"),
    ("-shared -fPIC kernel.c -o libk.so -Wl,-Map=k.map", "libk.so"),
    ("--compile --std gnu11 --include stddef.h --define-macro X=1 --output out/k.o kernel.c", "out/k.o"),
    ("-specs none.specs -c kernel.c --output=k.o", "k.o"),
    ("@words", "k k.o"),
    ("-S -x c kernel.c", "kernel.s"),
    ("kernel.c -o app", ""),
    ("-c kernel.c -o absent/k.o", ""),
];

fn sources() -> Folder {
    let folder = Folder::new();
    let head = "#define FACTOR 3\n#define OFFSET 1\nvoid scale(int n, double a[n][n], double b[n][n]);\n";
    folder.write("local.h", head);
    folder.write("kernel.c", KERNEL.replace("#include <shape.h>", WARNS));
    folder.write("main.c", MAIN.replace("<shape.h>", "\"local.h\""));
    for (name, text) in [("words", "-c kernel.c\r\n-o 'k k.o'\r\n"), ("none.specs", "\n"), ("out/here", "")] {
        folder.write(name, text);
    }
    folder
}

fn real_command_lines_do_what_the_compiler_does() {
    for (words, output) in LINES {
        let folders = [sources(), sources()];
        let [ours, theirs] = [("scopc cc", &folders[0]), ("cc", &folders[1])].map(|(compiler, folder)| {
            let ran = sh(folder, &format!("{compiler} {words}"));
            let files = sh(folder, "find . | sort; find . -name '*.d' -exec cat {} +");
            (ran.status, ran.stdout, ran.stderr, files.stdout)
        });
        assert_eq!(ours, theirs, "{words}");
        assert_eq!(ours.0 == Some(0), !output.is_empty(), "{words}");
        if !output.is_empty() {
            sh(&folders[0], &format!("nm '{output}' 2>&1 | grep 'T GOMP'")).exits(1);
            assert!(
                String::from_utf8_lossy(&std::fs::read(folders[0].path(output)).unwrap())
                    .contains("GOMP_parallel"),
                "{words}"
            );
        }
    }
}

fn with_ccache() {
    let folder = sources();
    for compiler in ["scopc cc ccache cc", "scopc cc env LANG=C cc", "ccache scopc cc"] {
        let [ours, theirs] = [compiler, "env LANG=C cc"].map(|compiler| {
            let build =
                format!("export LC_ALL=C CCACHE_DIR=$PWD/cache; {compiler} -O2 -Wall -fopenmp -c kernel.c");
            (
                sh(&folder, &build).exits(0).stderr,
                sh(&folder, &format!("rm kernel.o; {build}; nm kernel.o")).exits(0),
            )
        });
        assert_eq!((&ours.0, &ours.1.stderr), (&theirs.0, &theirs.0), "{compiler}");
        ours.1.says("GOMP_parallel");
    }
}

fn fast_math_regroups_sums() {
    let folder = Folder::new();
    let sum = "for (int i = 0; i < n; i++) sum += a[i] * a[i];";
    folder.write("p.c", format!("double f(int n, double *a) {{\ndouble sum = 0;\n#pragma scop\n{sum}\n#pragma endscop\nreturn sum;\n}}\n"));
    let has_threads =
        |flags| sh(&folder, &format!("scopc cc -S p.c -o - {flags}")).exits(0).stdout.contains("GOMP");
    assert_eq!(
        ["-O3", "-Ofast", "-O2 -ffast-math", "-Ofast -fno-fast-math"].map(has_threads),
        [false, true, true, false]
    );
}

fn a_failure_leaves_no_object() {
    let folder = Folder::new();
    folder.write("p.c", "void f(void) {\n#pragma scop\n__asm__(\"\");\n#pragma endscop\n}\n");
    sh(&folder, "scopc cc --scopc-strict -c p.c").exits(1).says("p.c:3");
    assert!(!folder.path("p.o").exists());
}

fn the_debugger_gets_the_lines_of_the_source() {
    let folder = product();
    let assembly = sh(&folder, "scopc cc -g -S p.c -o -").exits(0).stdout;
    let lines =
        assembly.lines().filter_map(|line| line.strip_prefix("\t.loc 1 ")?.split(' ').next()?.parse().ok());
    let lines = std::collections::BTreeSet::<usize>::from_iter(lines);
    assert!([10, 12, 25].iter().all(|line| lines.contains(line)) && lines.last() == Some(&27), "{lines:?}");
    assert!(assembly.contains(".file 1 \"p.c\"") && !assembly.contains(".file 2 \"/tmp"), "{assembly}");
}

fn our_flags_have_a_prefix() {
    let folder = product();
    let has_threads = |flags| {
        sh(&folder, &format!("scopc cc -DN=900 -S p.c -o - {flags}")).exits(0).stdout.contains("GOMP")
    };
    assert!(has_threads(""));
    assert!(
        !has_threads("--scopc-no-threads")
            && !has_threads("--scopc-skip=product")
            && !has_threads("-fno-openmp")
    );
    assert_eq!(
        sh(&folder, "scopc cc --scopc-tile-sizes=8,8,8 p.c; ./a.out").exits(0).stdout,
        printed(&folder, "p.c")
    );
    sh(&folder, "scopc cc --scopc-nonsense p.c").exits(2).says("nonsense");
}

fn a_missing_compiler_or_runtime_is_named() {
    let folder = product();
    sh(&folder, "SCOPC_CC=absent scopc cc p.c").exits(1).says("install gcc");
    sh(&folder, "CC=absent scopc run p.c").exits(1).says("install gcc");
    folder.write("bare", "case \" $* \" in *' -E '*|*' -fsyntax-only '*|*' -c '*) ;; *' -fopenmp '*) exit 1;; esac\nexec cc \"$@\"\n");
    sh(&folder, "CC=\"sh $PWD/bare\" scopc run p.c").exits(1).says("install libgomp");
    let built = sh(&folder, "SCOPC_CC='sh bare' scopc cc p.c; ./a.out").exits(0).says("install libgomp");
    assert_eq!(built.stdout, printed(&folder, "p.c"));
}
