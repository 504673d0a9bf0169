//! Seeded random regions must verify. `SCOPC_SEEDS=FIRST..END` tries others.

use fastrand::Rng;
use libtest_mimic::Trial;

use crate::support::{Folder, scopc, trial};

pub fn trials() -> Vec<Trial> {
    let range = std::env::var("SCOPC_SEEDS").unwrap_or("0..40".into());
    let (first, end) = range.split_once("..").expect("SCOPC_SEEDS is FIRST..END");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let each = |seed| {
        [("seed", false), ("dynamic", true)].map(|(name, is_dynamic)| {
            trial(format!("random::{name}_{seed}"), move || check(seed, is_dynamic))
        })
    };
    seeds.flat_map(each).collect()
}

fn check(seed: u64, is_dynamic: bool) {
    let (mut writer, folder) =
        (Writer { rng: Rng::with_seed(seed), counters: Vec::new(), is_dynamic }, Folder::new());
    let region = writer.block(3);
    let source = format!(
        "unsigned s, x[500], y[500], a[500][500], b[500][500];
        unsigned mix(unsigned *p) {{ return *p = *p * 3 + (s += x[101] + a[102][101]); }}
        void kernel(int n, int m) {{\nint i = 0, j = 0, k = 0;\n#pragma scop\n{region}#pragma endscop\ns += i + j + k;\n}}
        int main(void) {{
          for (unsigned at = 0; at < 250000; at++)
            x[at % 500] += at, y[at % 500] ^= at * 77, a[at / 500][at % 500] = at * 2654435761u, b[at % 500][at / 500] = at * 31;
          kernel(0, 3), kernel(5, 1), kernel(19, 33), kernel(90, 70);
        }}\n"
    );
    let mode = ["", "--tile-size 3", "--tile-size 8"][seed as usize % 3];
    let ran = scopc(&format!("verify --strict --threads 3 {mode}"), folder.write("random.c", &source));
    assert!(
        ran.status == Some(0) && ran.stdout.contains("ran 4 times"),
        "{mode}\n{source}{}{}",
        ran.stdout,
        ran.stderr
    );
}

/// Writes regions of unsigned arithmetic, in which any change of order shows and nothing overflows.
struct Writer {
    rng: Rng,
    counters: Vec<&'static str>,
    /// Whether to write jumps, loops on data and calls.
    is_dynamic: bool,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn counter(&mut self) -> &'static str {
        self.rng.choice(self.counters.clone()).unwrap_or("1")
    }

    fn block(&mut self, most: usize) -> String {
        (0..self.rng.usize(1..=most)).map(|_| self.statement()).collect()
    }

    fn statement(&mut self) -> String {
        let depth = self.counters.len();
        if depth < 3 && self.rng.usize(..8) < [8, 6, 4][depth] {
            return self.for_loop();
        }
        let (target, first, second) = (self.element(), self.element(), self.element());
        let (i, j) = (self.counter(), self.counter());
        if self.is_dynamic && depth > 0 && self.rng.bool() {
            return match self.rng.usize(..7) {
                0 => format!("if ({first} % 5 == 1) break;\n"),
                1 => format!("if ({i} == {j} + 1) continue;\n"),
                2 => format!("if ({first} & 2) {{ {target} += 7; continue; }}\n"),
                3 => format!("while ({target} % 4) {target} += 1;\n"),
                4 => format!("if ({first} & 8) {{\n{}}}\n", self.block(2)),
                5 => format!("for (int t = 0; t < ({first} & 3) && t < 2; t++) {target} += {second};\n"),
                _ => format!("mix(&{target});\n"),
            };
        }
        match self.rng.usize(..12) {
            0 => format!("if ({i} + 2 < m) {target} = {first} + 1;\n"),
            1 => format!("if ({i} == {j} || {i} % 3 == 1) {target} ^= {first};\n"),
            2 => format!("if ({first} & 4) {target} = {second} * 3;\n"),
            3..6 => format!("{target} = {first} * 3 + {second} + {i};\n"),
            _ => format!("{target} = {target} * 5 + {first} * {second};\n"),
        }
    }

    fn for_loop(&mut self) -> String {
        let (name, outer) = (["i", "j", "k"][self.counters.len()], self.counter());
        let (low, high) =
            (self.pick(&["0", "0", "1", "-2", outer]), self.pick(&["n", "n", "m", "m", "17", outer]));
        let (step, declared) = (self.pick(&[1, 1, 1, 1, 1, 2, 3]), self.pick(&["int ", "int ", ""]));
        let header = match self.rng.usize(..6) {
            0 => format!("for ({declared}{name} = {high}; {name} > {low}; {name} -= {step})"),
            _ => format!("for ({declared}{name} = {low}; {name} < {high}; {name} += {step})"),
        };
        self.counters.push(name);
        let body = self.block(2);
        self.counters.pop();
        format!("{header} {{\n{body}}}\n")
    }

    fn subscript(&mut self) -> String {
        let (i, j, offset) = (self.counter(), self.counter(), self.pick(&[99, 100, 100, 100, 101]));
        match self.rng.usize(..20) {
            0 => format!("{offset} + {i} + {j}"),
            1 => format!("{offset} - {i}"),
            2 => format!("{offset} + {i} / 2"),
            _ => format!("{offset} + {i}"),
        }
    }

    fn element(&mut self) -> String {
        match self.rng.usize(..20) {
            0 => "s".into(),
            1..7 => format!("{}[{}]", self.pick(&["x", "y"]), self.subscript()),
            _ => format!("{}[{}][{}]", self.pick(&["a", "b"]), self.subscript(), self.subscript()),
        }
    }
}
