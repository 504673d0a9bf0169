//! A nest over three matrices, and the ways to write it.

use fastrand::Rng;

pub const HEAD: &str = "#include <stdio.h>\n#include <stddef.h>\n#define MIN(a, b) ((a) < (b) ? (a) : (b))\n\
    struct sizes { int n0, n1, n2; };\n\
    static double put(double value, int mode) { switch (mode) { case 7: return -value; } return value; }\n";

const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// A matrix, and for its row and its column a loop and an offset.
#[derive(Clone, Copy)]
struct Access(usize, [(usize, i32); 2]);

pub struct Nest {
    /// The first value of each loop, from the outside in.
    firsts: Vec<i32>,
    /// The first is written.
    accesses: Vec<Access>,
    /// Whether it adds to what it writes.
    updates: bool,
    /// Whether it runs for some steps, in each of which it reads what the last one wrote.
    alternates: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Loop {
    For,
    Outside,
    While,
    Do,
    Comma,
    Countdown,
    Unsigned,
    Step,
    /// Decoded from one counter, together with the next.
    Flat,
    Tiled,
    TiledByNumber,
    Unrolled,
}

#[derive(Clone, Copy, PartialEq)]
enum Matrix {
    Flat,
    Rows,
    Table,
    RowPointer,
    Clamped,
    Walking,
    SecondCounter,
}

pub struct Spelling {
    loops: Vec<Loop>,
    matrices: [Matrix; 3],
    /// The text of a size, with `#` for its number.
    size: &'static str,
    /// The text around the statement, with `@` for that.
    around: &'static str,
    /// The text around the value.
    value: &'static str,
    swaps: bool,
    has_openmp: bool,
    /// Whether later code reads the counters and pointers.
    is_live: bool,
}

impl Spelling {
    pub fn plain(nest: &Nest) -> Spelling {
        let loops = vec![Loop::For; nest.firsts.len()];
        Spelling {
            loops,
            matrices: [Matrix::Flat; 3],
            size: "n#",
            around: "@",
            value: "@",
            swaps: false,
            has_openmp: false,
            is_live: false,
        }
    }

    pub fn new(nest: &Nest, rng: &mut Rng) -> Spelling {
        use Loop::*;
        let depth = nest.firsts.len();
        let is_tiled = rng.u8(..5) == 0;
        let mut loops = Vec::new();
        for at in 0..depth {
            let usual = [For, Outside, While, Do, Comma, Countdown, Unsigned, Step];
            loops.push(match rng.u8(..6) {
                _ if is_tiled => [For, Tiled, Tiled, TiledByNumber][rng.usize(..4)],
                _ if at > 0 && loops[at - 1] == Flat => For,
                0 if at + 1 == depth => Unrolled,
                0 if nest.firsts[at..at + 2] == [0, 0] => Flat,
                _ => usual[rng.usize(..usual.len())],
            });
        }
        let can_walk = !is_tiled && loops[depth - 1] != Unrolled && loops[depth - 2] != Flat;
        let all = [
            Matrix::Flat,
            Matrix::Rows,
            Matrix::Table,
            Matrix::RowPointer,
            Matrix::Clamped,
            Matrix::Walking,
            Matrix::SecondCounter,
        ];
        let swaps = nest.alternates && rng.bool();
        let mut matrices = [(); 3].map(|()| all[rng.usize(..if can_walk { 7 } else { 5 })]);
        if nest.alternates {
            matrices = [if swaps && matrices[0] == Matrix::Rows { Matrix::Flat } else { matrices[0] }; 3];
        }
        let arounds = [
            "@",
            "@",
            "if (b != NULL) { @ }",
            "if (mode < 0) continue; @",
            "if (mode > 5) goto skip#; @ skip#: ;",
        ];
        let is_plain = loops[depth - 1] == For
            && !matrices.iter().any(|one| matches!(one, Matrix::Walking | Matrix::SecondCounter));
        let is_parallel = nest.accesses.iter().all(|one| one.0 != 2 || one.1.contains(&(0, 0)));
        Spelling {
            has_openmp: loops.iter().all(|one| *one == For)
                && is_parallel
                && matrices.iter().all(|one| (*one as u8) < Matrix::RowPointer as u8),
            around: if is_tiled { "@" } else { arounds[rng.usize(..if is_plain { 5 } else { 3 })] },
            value: ["@", "@", "put(@, 0)"][rng.usize(..3)],
            size: ["n#", "dims[#]", "sizes->n#", "(n# * one)"][rng.usize(..4)],
            is_live: !is_tiled && rng.bool(),
            loops,
            matrices,
            swaps,
        }
    }
}

impl Nest {
    pub fn new(rng: &mut Rng) -> Nest {
        let mut order = [0, 1, 2];
        rng.shuffle(&mut order);
        let mut near = |matrix| Access(matrix, [(0, rng.i32(-1..=1)), (1, rng.i32(-1..=1))]);
        let here = |matrix| Access(matrix, [(0, 0), (1, 0)]);
        let stencil = [near(0), near(0), near(0)];
        let [row, column, depth] = order.map(|at| (at, 0));
        let (firsts, accesses) = match rng.u8(..6) {
            0..=2 => {
                let mut operand =
                    |matrix, a, b| Access(matrix, if rng.u8(..4) == 0 { [b, a] } else { [a, b] });
                (
                    vec![0; 3],
                    vec![Access(2, [row, column]), operand(0, row, depth), operand(1, depth, column)],
                )
            }
            3 => (vec![1; 2], vec![here(2), Access(2, [(0, -1), (1, 0)]), here(0)]),
            _ => (vec![1; 2], [&[here(2)], &stencil[..]].concat()),
        };
        let is_stencil = accesses.len() == 4;
        Nest { firsts, accesses, updates: !is_stencil, alternates: is_stencil && rng.bool() }
    }

    /// The statement for these `counters`, on the matrices with these `names`.
    fn statement(&self, spelling: &Spelling, names: [&str; 3], counters: &[String], label: &str) -> String {
        let inner = self.firsts.len() - 1;
        let mut before = String::new();
        let mut after = String::new();
        let mut texts = Vec::new();
        for (at, Access(matrix, subscripts)) in self.accesses.iter().enumerate() {
            let [row, column] = subscripts.map(|(depth, by)| {
                if by == 0 { counters[depth].clone() } else { format!("({} {by:+})", counters[depth]) }
            });
            let name = names[*matrix];
            let [down, along] = subscripts.map(|one| one.0 == inner);
            texts.push(match spelling.matrices[*matrix] {
                Matrix::Rows => format!("v{name}[{row}][{column}]"),
                Matrix::Table => format!("t{name}[{row}][{column}]"),
                Matrix::RowPointer => {
                    before += &format!("p{at} = {name} + {row} * w; ");
                    format!("p{at}[{column}]")
                }
                Matrix::Clamped if at > 0 && !self.updates => {
                    format!("{name}[{row} < 0 ? {column} : {row} * w + {column}]")
                }
                Matrix::Walking if along => format!("*p{at}++"),
                Matrix::Walking => {
                    after += &if down { format!(" p{at} += w;") } else { String::new() };
                    format!("*p{at}")
                }
                Matrix::SecondCounter => {
                    after += &format!(
                        " x{at} += {};",
                        if along {
                            "1"
                        } else if down {
                            "w"
                        } else {
                            "0"
                        }
                    );
                    format!("{name}[x{at}]")
                }
                Matrix::Flat | Matrix::Clamped => format!("{name}[{row} * w + {column}]"),
            });
        }
        let value = if self.updates {
            format!("{} * {}", texts[1], texts[2])
        } else {
            format!("0.25 * ({})", texts[1..].join(" + "))
        };
        let value = if value.contains("++") { value } else { spelling.value.replace('@', &value) };
        let whole = format!("{} {} {value};", texts[0], if self.updates { "+=" } else { "=" });
        let around =
            if (before.len() + after.len() > 0 || whole.contains("++")) && spelling.around.contains("NULL") {
                "@"
            } else {
                spelling.around
            };
        format!("{before}{}{after}\n", around.replace('#', label).replace('@', &whole))
    }

    /// What gives the pointers and indices that walk their values before the innermost loop.
    fn starts(&self, spelling: &Spelling, names: [&str; 3]) -> String {
        let inner = self.firsts.len() - 1;
        let each = self.accesses.iter().enumerate().map(|(at, Access(matrix, subscripts))| {
            let [row, column] = subscripts.map(|(depth, by)| {
                if depth == inner {
                    (self.firsts[inner] + by).to_string()
                } else {
                    format!("({} {by:+})", COUNTERS[depth])
                }
            });
            match spelling.matrices[*matrix] {
                Matrix::Walking => format!("p{at} = &{}[{row} * w + {column}];\n", names[*matrix]),
                Matrix::SecondCounter => format!("x{at} = {row} * w + {column};\n"),
                _ => String::new(),
            }
        });
        each.collect()
    }

    fn loops(&self, spelling: &Spelling, names: [&str; 3]) -> String {
        let inner = self.firsts.len() - 1;
        let body = |by: i32| {
            let mut counters = COUNTERS.map(String::from);
            counters[inner] =
                if by == 0 { COUNTERS[inner].into() } else { format!("({} + {by})", COUNTERS[inner]) };
            self.statement(spelling, names, &counters, names[0])
        };
        let mut text = body(0);
        let mut tiles = String::new();
        for (at, first) in self.firsts.iter().enumerate().rev() {
            let c = COUNTERS[at];
            let size = |at: usize| spelling.size.replace('#', &at.to_string());
            let n = size(at);
            text = match spelling.loops[at] {
                _ if at > 0 && spelling.loops[at - 1] == Loop::Flat => text,
                Loop::For => format!("for (int {c} = {first}; {c} < {n}; {c}++) {{\n{text}}}\n"),
                Loop::Outside => format!("for ({c} = {first}; {c} <= {n} - 1; {c} = {c} + 1) {{\n{text}}}\n"),
                Loop::While => format!("{c} = {first};\nwhile ({c} < {n}) {{\n{text}{c}++;\n}}\n"),
                Loop::Do => {
                    format!("{c} = {first};\nif ({n} > {first}) do {{\n{text}}} while (++{c} < {n});\n")
                }
                Loop::Comma => format!(
                    "for (left{at} = {n} - {first}, {c} = {first}; left{at} > 0; {c}++, left{at}--) {{\n{text}}}\n"
                ),
                Loop::Countdown => format!(
                    "{c} = {first};\nleft{at} = {n} - {first};\nwhile (left{at}-- > 0) {{\n{text}++{c};\n}}\n"
                ),
                Loop::Unsigned => {
                    format!("for (size_t {c} = {first}; {c} < (size_t){n}; ++{c}) {{\n{text}}}\n")
                }
                Loop::Step => format!("for (int {c} = {first}; {c} < {n}; {c} += unit) {{\n{text}}}\n"),
                Loop::Flat => {
                    let m = size(at + 1);
                    let next = COUNTERS[at + 1];
                    format!(
                        "for (int flat = 0; flat < {n} * {m}; flat++) {{\nint {c} = flat / {m}, {next} = flat % {m};\n{text}}}\n"
                    )
                }
                Loop::Tiled => {
                    tiles.insert_str(
                        0,
                        &format!("for (int {c}{c} = {first}; {c}{c} < {n}; {c}{c} += side)\n"),
                    );
                    format!("for (int {c} = {c}{c}; {c} < MIN({c}{c} + side, {n}); {c}++) {{\n{text}}}\n")
                }
                Loop::TiledByNumber => {
                    tiles.insert_str(0, &format!("for (int {c}{c} = 0; {c}{c} < ({n} + 3) / 4; {c}{c}++)\n"));
                    format!(
                        "for (int {c} = {first} + 4 * {c}{c}; {c} < {first} + 4 * ({c}{c} + 1) && {c} < {n}; {c}++) {{\n{text}}}\n"
                    )
                }
                Loop::Unrolled => {
                    let copies = String::from_iter((0..3).map(body));
                    format!(
                        "for ({c} = {first}; {c} + 2 < {n}; {c} += 3) {{\n{copies}}}\nfor (; {c} < {n}; {c}++) {{\n{text}}}\n"
                    )
                }
            };
            if at == inner {
                text = self.starts(spelling, names) + &text;
            }
        }
        format!("{}{tiles}{text}", if spelling.has_openmp { "#pragma omp parallel for\n" } else { "" })
    }

    pub fn function(&self, name: &str, spelling: &Spelling) -> String {
        let once = self.loops(spelling, ["a", "b", "c"]);
        let region = match (self.alternates, spelling.swaps) {
            (false, _) => once,
            (true, false) => format!(
                "for (int t = 0; t < n2; t++) {{\n{once}{}}}\n",
                self.loops(spelling, ["c", "b", "a"])
            ),
            (true, true) if spelling.matrices[0] == Matrix::Table => {
                format!("for (int t = 0; t < n2; t++) {{\n{once}tb = ta, ta = tc, tc = tb;\n}}\n")
            }
            (true, true) => {
                format!("for (int t = 0; t < n2; t++) {{\n{once}double *old = a;\na = c;\nc = old;\n}}\n")
            }
        };
        let live = "i + 3 * j + 5 * k + 7 * left0 + 11 * left1 + 13 * x1 + (a - first) + (p1 - first) + (ta[0] - first)";
        format!(
            "static long {name}(int n0, int n1, int n2, int w, double *a, double *b, double *c, double **ta, double **tb, double **tc, int mode) {{\n\
             const int dims[] = {{n0, n1, n2}}, unit = 1;\nstruct sizes all = {{n0, n1, n2}}, *sizes = &all;\n\
             int one = w / w, side = w / 5, i = -1, j = -2, k = -3, left0 = 0, left1 = 0, left2 = 0, x0, x1 = 0, x2, x3;\n\
             double (*va)[w] = (void *)a, (*vb)[w] = (void *)b, (*vc)[w] = (void *)c, *first = a, *p0, *p1 = a, *p2, *p3;\n\
             #pragma scop\n{region}#pragma endscop\nreturn {};\n}}\n",
            if spelling.is_live { live } else { "0" }
        )
    }
}
