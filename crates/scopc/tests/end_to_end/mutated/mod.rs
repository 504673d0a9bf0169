//! Seeded kernels reach the code that the cost model picks for large sizes. Each runs at many sizes from 0 to 400, on arrays
//! that end at a guard page. `SCOPC_SEEDS` tries others.

mod kernels;

use fastrand::Rng;
use libtest_mimic::Trial;

use crate::respelled::nest::{HEAD, Nest, Spelling};
use crate::support::{Folder, command, path, reference, run, scopc, seeds, trial};

const SHAPES: usize = 40;

/// The most iterations of one call, but for a cube.
const MOST_WORK: u32 = 4_000_000;

const MODES: [&str; 5] = ["", "--cpu avx2", "--autodetect --function kernel", "--cpu sse2", "--cpu neon"];

pub fn trials() -> Vec<Trial> {
    seeds([10, 100]).map(|seed| trial(format!("mutated::seed_{seed}"), move || check(seed))).collect()
}

/// Sizes that are mostly near the edge of a vector, a block or a tile.
fn shape(rng: &mut Rng, is_cubic: bool) -> [u32; 3] {
    let size = |rng: &mut Rng| match rng.u8(..4) {
        0 => rng.u32(..10),
        1 => (8 << rng.u32(..6)) + rng.u32(..3) - 1,
        2 => rng.u32(..100),
        _ => rng.u32(..=400),
    };
    loop {
        let [n, m, p] = [(); 3].map(|()| size(rng));
        if if is_cubic { n * n * n.max(m) <= 4 * MOST_WORK } else { n * m * p <= MOST_WORK } {
            return [n, m, p];
        }
    }
}

/// A nest in one of the spellings of the normal form, and a call of it.
fn idiom(rng: &mut Rng) -> (String, String) {
    let nest = Nest::new(rng);
    let call = "int w = 5 + (n > m ? n : m);\nif (p > w) w = p;\nT *a = matrix(w, w, w), *b = matrix(w, w, w), *c = matrix(w, w, w);\n\
        kernel(n, m, p, w, a, b, c, table(a, w, w), table(b, w, w), table(c, w, w), 0);";
    (HEAD.to_owned() + &nest.function("kernel", &Spelling::new(&nest, rng)), call.into())
}

fn program(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let family = seed as usize % 4;
    let ((kernel, call), ty) = match family {
        3 => (idiom(rng), "double"),
        _ => (kernels::kernel(rng, family), ["float", "double"][rng.usize(..2)]),
    };
    let large = if family == 1 { [400, 50, 0] } else { [398, 400, 50] };
    let shapes = (1..SHAPES).map(|_| shape(rng, family == 1)).chain([large]);
    let shapes = String::from_iter(shapes.map(|[n, m, p]| format!("{{{n}, {m}, {p}}}, ")));
    format!(
        "typedef {ty} T;\n#include \"{}\"\n{kernel}int main(void) {{\nstatic const int shapes[][3] = {{{shapes}}};\n\
         for (int at = {SHAPES} - 1; at >= 0; at--) {{\nint n = shapes[at][0], m = shapes[at][1], p = shapes[at][2];\n\
         {call}\nfinish();\n}}\n}}\n",
        path("tests/guarded.h").display()
    )
}

fn check(seed: u64) {
    let folder = Folder::new();
    let text = program(seed);
    let mode = MODES[seed as usize % MODES.len()];
    let file = folder.write("mutated.c", &text);
    let kept = format!("{}/mutated_{seed}.c", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&kept, &text).unwrap();
    // gcc 12 miscompiles some of the originals with these passes.
    let mut verify = command(
        &format!("verify --threads 1,2,3,7 -fno-loop-unroll-and-jam -fno-loop-interchange {mode}"),
        &file,
    );
    let ran = run(&mut verify);
    assert_eq!(ran.status, Some(0), "{mode} {kept}\n{}{}", ran.stdout, ran.stderr);
    let runs = |line: &str| line.rsplit_once(" ran ")?.1.split(' ').next()?.parse::<usize>().ok();
    assert!(
        ran.stdout.lines().filter_map(runs).any(|count| count >= SHAPES / 4),
        "{mode} {kept}\n{}",
        ran.stdout
    );
    // Without `verify`, the sizes choose between the new code and the original.
    if seed.is_multiple_of(7) {
        assert_eq!(
            scopc(&format!("run {mode}"), &file).exits(0).stdout,
            reference("-O1", &file),
            "{mode} {kept}"
        );
    }
    std::fs::remove_file(kept).unwrap();
}
