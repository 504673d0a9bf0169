//! Seeded regions, each written in several of the ways that real programs have. Every spelling keeps its own results, in its
//! normal form and in its new code, and gets the kind of code that the plain one gets.

pub mod nest;

use std::process::Command;

use fastrand::Rng;
use libtest_mimic::Trial;
use nest::{Nest, Spelling};

use crate::support::{Folder, cc, reference, run, scopc, seeds, trial};

const SPELLINGS: usize = 4;

const MAIN: &str = r#"
int main(void) {
  static const int sizes[][3] = {{0, 3, 2}, {1, 1, 1}, {3, 0, 4}, {5, 2, 0}, {8, 16, 12}, {21, 19, 23}};
  static double data[3][W * W], *rows[3][W];
  for (unsigned at = 0; at < sizeof sizes / sizeof *sizes * COUNT; at++) {
    for (int x = 0; x < 3 * W * W; x++)
      data[x % 3][x / 3] = (x * 37 % 101) / 64.0 - 0.7, rows[x % 3][x / 3 / W] = &data[x % 3][x / 3 / W * W];
    const int *n = sizes[at / COUNT];
    unsigned long hash = all[at % COUNT](n[0], n[1], n[2], W, data[0], data[1], data[2], rows[0], rows[1], rows[2], at / COUNT % 2);
    for (unsigned x = 0; x < sizeof data; x++)
      hash = hash * 1000003 + ((unsigned char *)data)[x];
    printf("f%u %lx\n", at % COUNT, hash);
  }
}
"#;

pub fn trials() -> Vec<Trial> {
    seeds([5, 110]).map(|seed| trial(format!("respelled::seed_{seed}"), move || check(seed))).collect()
}

fn check(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let nest = Nest::new(&mut rng);
    let mut text = nest::HEAD.to_owned();
    for at in 0..=SPELLINGS {
        let spelling = if at == 0 { Spelling::plain(&nest) } else { Spelling::new(&nest, &mut rng) };
        text += &nest.function(&format!("f{at}"), &spelling);
    }
    let names = Vec::from_iter((0..=SPELLINGS).map(|at| format!("f{at}"))).join(", ");
    text += &format!(
        "#define W 26\n#define COUNT {}\nstatic __typeof__(f0) *const all[] = {{{names}}};\n{MAIN}",
        SPELLINGS + 1
    );
    let folder = Folder::new();
    let file = folder.write("spelled.c", &text);
    let expected = reference("", &file);
    let keep = || {
        let kept = std::env::temp_dir().join(format!("scopc-respelled-{seed}.c"));
        std::fs::write(&kept, &text).map(|()| kept.display().to_string()).unwrap()
    };
    for words in ["dump normal --strict", "compile --strict --tile-size 4 --cpu sse2"] {
        let new = scopc(words, &file);
        assert_eq!(new.status, Some(0), "{words} {}\n{}", keep(), new.stderr);
        let flags = "-fopenmp -ffp-contract=off -fsanitize=address,undefined -fno-sanitize-recover=all";
        let built = cc(flags, &folder.write("new.c", new.bytes), &folder.path("new"));
        assert_eq!(built.status, Some(0), "{words} {}\n{}", keep(), built.stderr);
        let ran = run(Command::new(folder.path("new")).env("OMP_NUM_THREADS", "3"));
        assert_eq!(ran.stdout, expected, "{words} {}\n{}", keep(), ran.stderr);
    }
    // The verdicts on the nests of each function come in the order of the functions.
    let starts =
        Vec::from_iter(text.lines().enumerate().filter(|line| line.1 == "#pragma scop").map(|line| line.0));
    let mut kinds = vec![[false; 3]; starts.len()];
    for line in scopc("explain --cpu avx2", &file).exits(0).stdout.lines().take_while(|line| !line.is_empty())
    {
        let [_, number, verdict, ..] = Vec::from_iter(line.split(':'))[..] else { panic!("{line}") };
        let own = &mut kinds[starts.partition_point(|start| *start < number.parse().unwrap()) - 1];
        for (has, word) in own.iter_mut().zip([" threads", " vectors", " register blocks"]) {
            *has |= verdict.replace("no threads", "").contains(word);
        }
    }
    let lacks = |kind: &[bool; 3]| kinds[0].iter().zip(kind).any(|(plain, own)| plain > own);
    assert!(!kinds.iter().any(lacks), "threads, vectors and blocks of {}: {kinds:?}", keep());
}
