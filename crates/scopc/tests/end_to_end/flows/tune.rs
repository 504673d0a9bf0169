//! `scopc tune` and its files. A program's time here comes from a clock of its own, so no result depends on speed.

use libtest_mimic::Trial;

use super::{PRODUCT, product, sh, text};
use crate::support::{Folder, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        the_fastest_candidate_is_saved,
        an_edited_step_is_saved_and_the_losers_are_cached,
        the_best_so_far_survives_an_interruption,
        a_wrong_candidate_is_not_kept,
        a_file_of_version_1_applies,
        a_file_is_refused_once_the_region_has_changed,
        a_wrong_file_is_refused,
        a_program_without_main_is_refused,
    ]
}

const VERSION_1: &str = "version: 1
regions:
- function: product
  text: fnv-926d7f791934a818
  types: fnv-abf3884d9d284285
  without:
  - threads
  tiles:
    S_1:
    - 0
    - 0
    - 20
";

/// By its clock the region takes two seconds with threads, and one without.
const TIMED: &str = "#include <sys/single_threaded.h>
#include <time.h>
static double a[4000000];
int clock_gettime(clockid_t clock, struct timespec *time) {
  static long seconds;
  *time = (struct timespec){seconds += __libc_single_threaded ? 1 : 2, 0};
  return 0;
}
int main(void) {
#pragma scop
  for (int i = 0; i < 4000000; i++)
    a[i] = 1.0 / (i + 1) / (i + 2) / (i + 3);
#pragma endscop
  return a[0] == 0;
}
";

fn timed() -> Folder {
    let folder = Folder::new();
    folder.write("t.c", TIMED);
    folder
}

const TUNE: &str = "scopc tune t.c --threads 2 --cpu sse2 --budget 600";

fn the_fastest_candidate_is_saved() {
    let folder = timed();
    sh(&folder, TUNE).exits(0).says("t.tuning: 2.00 times as fast as the default");
    let has_threads = |flags| {
        sh(&folder, &format!("scopc compile t.c --cpu sse2 {flags}")).exits(0).stdout.contains("omp parallel")
    };
    assert!(has_threads("") && !has_threads("--tuning t.tuning"));
}

/// The C compiler slows the clock of every build that does not share its iterations dynamically.
fn an_edited_step_is_saved_and_the_losers_are_cached() {
    let folder = timed();
    let slow = r#"by=9; for word; do case $word in /*.c) grep -q 'dynamic' "$word" && by=1;; esac; done; exec cc -DBY=$by "$@""#;
    folder.write("slow", slow);
    folder.write("t.c", TIMED.replace("__libc_single_threaded ? 1 : 2", "BY"));
    let tune = format!("CC=\"sh $PWD/slow\" {TUNE}");
    assert!(!sh(&folder, &tune).exits(0).says("9.00 times").stdout.contains("cache"));
    assert!(text(&folder, "t.tuning").contains("thread-dynamically"));
    sh(&folder, "scopc compile t.c -DBY=1 --cpu sse2 --tuning t.tuning").exits(0).says("dynamic");
    sh(&folder, &tune).exits(0).says("9.00 times").says("candidates tried: 1, and");
}

/// The program interrupts its parent once there is a file.
fn the_best_so_far_survives_an_interruption() {
    let folder = timed();
    let signal = "if (!access(\"t.tuning\", F_OK)) kill(getppid(), SIGINT), usleep(300000);\n#pragma scop";
    folder.write(
        "t.c",
        format!("#include <signal.h>\n#include <unistd.h>\n{}", TIMED.replace("#pragma scop", signal)),
    );
    sh(&folder, TUNE).exits(0).says("the best so far");
    assert!(text(&folder, "t.tuning").contains("original: true"));
}

/// The C compiler spoils every build that has no threads, except the original.
fn a_wrong_candidate_is_not_kept() {
    let folder = timed();
    let spoil = r#"for word; do case $word in /*.c)
  grep -q 'omp simd' "$word" && ! grep -q 'omp parallel' "$word" && sed -i 's/= 1\.0 /= 2.0 /' "$word";;
esac; done; exec cc "$@""#;
    folder.write("spoil", spoil);
    sh(&folder, &format!("CC=\"sh $PWD/spoil\" {TUNE} --insist"))
        .exits(0)
        .says("gives wrong results")
        .says("the default, since");
    assert!(!text(&folder, "t.tuning").contains("threads"));
}

fn a_file_of_version_1_applies() {
    let folder = product();
    folder.write("p.tuning", format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")));
    folder.write("p.c", PRODUCT.replace("c[i][j] = 0;", "c[i][j]\t= 0; /* a comment is no change */"));
    sh(&folder, "scopc verify --strict p.c --tuning p.tuning; scopc explain p.c --tuning p.tuning")
        .exits(0)
        .says("loop `k`: sequential, tiled by 20");
    folder.write("p.tuning", VERSION_1.replace("  tiles:", "  original: true\n  tiles:"));
    let kept = sh(&folder, "scopc compile --strict p.c --tuning p.tuning").exits(0);
    assert_eq!(kept.stdout, text(&folder, "p.c"));
}

fn a_file_is_refused_once_the_region_has_changed() {
    let folder = product();
    folder.write("p.tuning", VERSION_1);
    for (old, new, why) in [
        ("c[i][j] = 0", "c[i][j] = 1", "statements or macros have changed"),
        ("N 70", "N 71", "arrays have changed"),
        ("product", "other", "a region in `product`"),
    ] {
        folder.write("p.c", PRODUCT.replace(old, new));
        sh(&folder, "scopc compile p.c --tuning p.tuning").exits(1).says(why);
    }
}

fn a_wrong_file_is_refused() {
    let folder = product();
    for (text, why) in [
        (VERSION_1.replace("version: 1", "version: 2"), "version 2"),
        (VERSION_1.replace("threads", "thread"), "`without`"),
        (PRODUCT.into(), "not a tuning file"),
    ] {
        folder.write("p.tuning", text);
        sh(&folder, "scopc compile p.c --tuning p.tuning").exits(1).says(why);
    }
}

fn a_program_without_main_is_refused() {
    let folder = Folder::new();
    folder.write("p.c", PRODUCT.replace("main", "other"));
    sh(&folder, "scopc tune p.c").exits(1).says("has no `main`");
}
