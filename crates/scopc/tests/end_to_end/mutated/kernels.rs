//! Products, factorisations and stencils, each with random changes. Their sizes are `n`, `m` and `p`.

use fastrand::Rng;

/// A matrix that has no element beyond those of its rows and columns.
struct Matrix {
    name: char,
    rows: String,
    columns: String,
    spelling: u8,
}

impl Matrix {
    fn new(rng: &mut Rng, name: char, rows: &str, columns: &str) -> Matrix {
        Matrix { name, rows: rows.into(), columns: columns.into(), spelling: rng.u8(..4) }
    }

    fn pitch(&self) -> String {
        format!("({}{})", self.columns, if self.spelling == 1 { " + 3" } else { "" })
    }

    fn parameter(&self) -> String {
        match (self.spelling, self.name) {
            (0, name) => format!("T *{name}"),
            (1, name) => format!("T *{name}, int ld{name}"),
            (2, name) => format!("T (*{name})[{}]", self.pitch()),
            (_, name) => format!("T **{name}"),
        }
    }

    fn argument(&self) -> String {
        let rows = &self.rows;
        let pitch = self.pitch();
        let data = format!("matrix({rows}, {}, {pitch})", self.columns);
        match self.spelling {
            1 => format!("{data}, {pitch}"),
            3 => format!("table({data}, {rows}, {pitch})"),
            _ => data,
        }
    }

    fn at(&self, row: &str, column: &str) -> String {
        match (self.spelling, self.name) {
            (0, name) => format!("{name}[({row}) * {} + {column}]", self.pitch()),
            (1, name) => format!("{name}[({row}) * ld{name} + {column}]"),
            (_, name) => format!("{name}[{row}][{column}]"),
        }
    }
}

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    all[rng.usize(..all.len())]
}

fn each(counter: &str, first: &str, end: &str) -> String {
    format!("for (int {counter} = {first}; {counter} < {end}; {counter}++)\n")
}

fn product(rng: &mut Rng) -> (Vec<Matrix>, String) {
    let mut operand = |name, [(row, rows), (column, columns)]: [(&str, &str); 2]| {
        let is_turned = rng.u8(..3) == 0;
        let matrix = if is_turned {
            Matrix::new(rng, name, columns, rows)
        } else {
            Matrix::new(rng, name, rows, columns)
        };
        (if is_turned { matrix.at(column, row) } else { matrix.at(row, column) }, matrix)
    };
    let (x, a) = operand('a', [("i", "n"), ("k", "p")]);
    let (y, b) = operand('b', [("k", "p"), ("j", "m")]);
    let c = Matrix::new(rng, 'c', "n", "m");
    let term = pick(rng, &["X * Y", "3 * X * Y", "(X - Y) * (X - Y)", "X < Y ? X : Y"]);
    let z = c.at("i", "j");
    let term = term.replace('X', &x).replace('Y', &y);
    let columns = each("j", "0", pick(rng, &["m", "m", "m && j <= i"]));
    let [rows, depth] = [
        each("i", "0", "n"),
        each("k", pick(rng, &["0", "0", "1"]), pick(rng, &["p", "p", "p && k < i + 9"])),
    ];
    let region = match rng.u8(..4) {
        0 => format!(
            "{rows}{columns}{{ T sum = {}; {depth}sum += {term}; {z} = sum; }}",
            pick(rng, &["0", "1"])
        ),
        1 => format!("{rows}{{ {columns}{z} *= 2; {depth}{columns}{z} += {term}; }}"),
        2 => format!("{}{rows}{columns}{z} -= {term};", each("k", "0", "p")),
        _ => format!("{rows}{columns}{depth}{z} += {term};"),
    };
    (vec![a, b, c], region)
}

fn factorisation(rng: &mut Rng) -> (Vec<Matrix>, String) {
    let a = Matrix::new(rng, 'a', "n", "n");
    let b = Matrix::new(rng, 'b', "n", "m");
    let [ij, ik, kj, jk, jj, kk, ii] =
        ["ij", "ik", "kj", "jk", "jj", "kk", "ii"].map(|pair| a.at(&pair[..1], &pair[1..]));
    let all = |counter| each(counter, "0", "n");
    let later = |counter| each(counter, "k + 1", "n");
    let lower = |other: &str| {
        format!("{}{{ {}{ij} -= {ik} * {other}; {ij} /= {jj}; }}", each("j", "0", "i"), each("k", "0", "j"))
    };
    let own = b.at("i", "j");
    let solved = b.at("k", "j");
    let across = each("j", "0", "m");
    let region = match rng.u8(..6) {
        0 => format!("{}{}{{ {ik} /= {kk}; {}{ij} -= {ik} * {kj}; }}", all("k"), later("i"), later("j")),
        1 => format!(
            "{}{{ {} {}{}{ij} -= {ik} * {kj}; }}",
            all("i"),
            lower(&kj),
            each("j", "i", "n"),
            each("k", "0", "i")
        ),
        2 => format!("{}{{ {} {}{ii} -= {ik} * {ik}; }}", all("i"), lower(&jk), each("k", "0", "i")),
        3 => format!(
            "{}{across}{{ {}{own} -= {ik} * {solved}; {own} /= {ii}; }}",
            all("i"),
            each("k", "0", "i")
        ),
        4 => format!(
            "for (int i = n - 1; i >= 0; i--)\n{}{across}{own} -= {ik} * {solved} / 1024;",
            each("k", "i + 1", "n")
        ),
        _ => format!("{}{}{}if ({ik} + {kj} < {ij}) {ij} = {ik} + {kj};", all("k"), all("i"), all("j")),
    };
    (vec![a, b], region)
}

fn stencil(rng: &mut Rng) -> (Vec<Matrix>, String) {
    let a = Matrix::new(rng, 'a', "n", "m");
    let mut b = Matrix::new(rng, 'b', "n", "m");
    let reach = rng.i32(1..=2);
    let offsets =
        Vec::from_iter((0..rng.u8(2..6)).map(|_| [rng.i32(-reach..=reach), rng.i32(-reach..=reach)]));
    let loops = each("i", &reach.to_string(), &format!("n - {reach}"))
        + &each("j", &reach.to_string(), &format!("m - {reach}"));
    let sweep = |to: &Matrix, from: &Matrix| {
        let terms =
            offsets.iter().map(|[down, along]| from.at(&format!("i {down:+}"), &format!("j {along:+}")));
        format!("{loops}{} = (T)0.2 * ({});\n", to.at("i", "j"), Vec::from_iter(terms).join(" + "))
    };
    let window = |counter| each(counter, &(-reach).to_string(), &(reach + 1).to_string());
    let [own, new] = [&a, &b].map(|matrix| matrix.at("i", "j"));
    let step = match rng.u8(..8) {
        4 => {
            let (down, along, near) = (window("u"), window("v"), a.at("i + u", "j + v"));
            format!(
                "{loops}{{ T sum = 0; {down}{along}sum += {near}; {new} = sum * (T)0.04; }}\n{loops}{own} = {new};"
            )
        }
        5 => {
            let sides = [("i - 1", "j"), ("i + 1", "j"), ("i", "j - 1"), ("i", "j + 1")]
                .map(|(y, x)| a.at(y, x))
                .join(" + ");
            format!("{}{loops}if ((i + j) % 2 == c) {own} = (T)0.2 * ({sides} + {new});", each("c", "0", "2"))
        }
        6 => {
            let [left, right] = [b.at("i", "j - 1"), b.at("i", "j + 1")];
            format!(
                "{loops}{{ T slope = {right} - {left}; {own} = (T)0.3 * ({own} + slope * slope); }}\n{}",
                sweep(&b, &a)
            )
        }
        7 => format!(
            "{loops}{own} = (T)1 / (3 + {} * {});\n{}",
            a.at("i", "j - 1"),
            a.at("i", "j - 1"),
            sweep(&b, &a)
        ),
        0 => sweep(&a, &a),
        1 => format!("{}{loops}{} = {};", sweep(&b, &a), a.at("i", "j"), b.at("i", "j")),
        2 if a.spelling != 1 => {
            b.spelling = a.spelling;
            let ty = if a.parameter().contains("(*") { "void *" } else { "__typeof__(a) " };
            format!("{}{ty}old = a; a = b; b = old;", sweep(&b, &a))
        }
        _ => sweep(&b, &a) + &sweep(&a, &b),
    };
    (vec![a, b], format!("{}{{\n{step}\n}}", each("t", "0", "p")))
}

/// The definition of `kernel`, and a call of it.
pub fn kernel(rng: &mut Rng, family: usize) -> (String, String) {
    let (matrices, region) = [product, factorisation, stencil][family](rng);
    let list = |text: fn(&Matrix) -> String| Vec::from_iter(matrices.iter().map(text)).join(", ");
    let header = format!("static void kernel(int n, int m, int p, {})", list(Matrix::parameter));
    (
        format!("{header} {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n"),
        format!("kernel(n, m, p, {});", list(Matrix::argument)),
    )
}
