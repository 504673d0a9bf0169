//! Writes random regions for `template.c`.

use fastrand::Rng;

use super::program::{Node, Program};

struct Writer {
    rng: Rng,
    counters: Vec<&'static str>,
    /// The arrays of two dimensions that this program uses.
    grids: Vec<&'static str>,
    /// Whether to write jumps, loops on data and unknown calls.
    is_dynamic: bool,
    /// How many in 20 operands are scalars.
    scalars: usize,
}

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let all = ["a", "a", "b", "b", "c", "c", "d", "d", "flat", "flat", "rows", "box->cells"];
    let grids = (0..3).map(|_| all[rng.usize(..all.len())]).collect();
    let is_dynamic = rng.usize(..4) == 0;
    let scalars = [0, 1, 3, 6][rng.usize(..4)];
    // Faults show as well in small programs, and a large one takes ten times as long.
    let mut writer = Writer { rng, counters: Vec::new(), grids, is_dynamic, scalars };
    let most = if seed.is_multiple_of(16) { 40 } else { 9 };
    let mut candidates = std::iter::repeat_with(|| Program(writer.block(3)));
    candidates.find(|one| one.region().lines().count() <= most).unwrap()
}

fn line(text: String) -> Node {
    Node { text, body: None }
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn counter(&mut self) -> &'static str {
        self.rng.choice(self.counters.clone()).unwrap_or("1")
    }

    fn block(&mut self, most: usize) -> Vec<Node> {
        (0..self.rng.usize(1..=most)).flat_map(|_| self.statements()).collect()
    }

    fn statements(&mut self) -> Vec<Node> {
        let depth = self.counters.len();
        if self.rng.usize(..20) >= self.scalars {
            return vec![if depth < 3 && self.rng.usize(..8) < [8, 6, 4][depth] {
                self.for_loop()
            } else {
                self.statement()
            }];
        }
        if depth < 3 && self.rng.usize(..3) == 0 {
            return self.pattern();
        }
        // A temporary gets a value, perhaps grows in a loop, and is used.
        let name = self.pick(&["t", "u", "w[1]", "s"]);
        let first = self.element();
        let target = self.element();
        let start = self.pick(&["0", &first, &target]);
        let mut all = vec![line(format!("{name} = {start};"))];
        if depth < 3 && self.rng.bool() {
            all.push(self.around(|this| {
                let term = this.element();
                let other = this.element();
                let largest = format!("= {term} > {name} ? {term} : {name}");
                let how = this.pick(&[
                    format!("+= {term} * {other}"),
                    format!("^= {term}"),
                    largest,
                    format!("= {name} * 3 + {term}"),
                ]);
                vec![line(format!("{name} {how};"))]
            }));
        }
        all.push(line(format!("{target} {} {name};", self.pick(&["=", "=", "+=", "= 3 *"]))));
        if name == "u" && self.rng.bool() {
            all[0].text = format!("unsigned {}", all[0].text.replace("= u;", "= 9;"));
            return vec![Node { text: "if (1)".into(), body: Some(all) }];
        }
        all
    }

    /// A delay line, a temporary row, a value that is used twice, or a reduction.
    fn pattern(&mut self) -> Vec<Node> {
        let name = self.pick(&["t", "u", "s"]);
        let row = self.pick(&["y", "v"]);
        let start = self.element();
        let kind = self.rng.usize(..4);
        let first = self.around(|this| {
            let a = this.element();
            let b = this.element();
            let at = this.counters[this.counters.len() - 1];
            let lines = match kind {
                0 => vec![format!("{a} = {b} + 3 * {name};"), format!("{name} = {};", this.pick(&[&a, &b]))],
                1 => vec![format!("{row}[25 + {at}] = {a} * 3 + {b};")],
                2 => vec![
                    format!("{name} = {a} + 1;"),
                    format!("{b} += {name};"),
                    format!("{a} = {name} * 3;"),
                ],
                _ => vec![this.pick(&[
                    format!("{name} -= {a};"),
                    format!("{start} = {a} + {start};"),
                    format!("if ({a} < {name}) {name} = {a};"),
                    format!("if ({a} & 1) {name}++;"),
                ])],
            };
            lines.into_iter().map(line).collect()
        });
        match kind {
            0 => vec![line(format!("{name} = {};", self.pick(&["7", &start]))), first],
            1 => {
                let at = ["i", "j", "k"][self.counters.len()];
                self.counters.push(at);
                let body = Some(vec![line(format!("{} += {row}[25 + {at}];", self.element()))]);
                self.counters.pop();
                vec![first.clone(), Node { body, ..first }]
            }
            _ => vec![first],
        }
    }

    fn statement(&mut self) -> Node {
        let target = self.element();
        let first = self.element();
        let second = self.element();
        let i = self.counter();
        let j = self.counter();
        if self.is_dynamic && !self.counters.is_empty() && self.rng.bool() {
            return line(match self.rng.usize(..7) {
                0 => format!("if ({first} % 5 == 1) break;"),
                1 => format!("if ({i} == {j} + 1) continue;"),
                2 => format!("if ({first} & 2) {{ {target} += 7; continue; }}"),
                3 => format!("for (int r = 0; r < 3 && {target} % 4; r++) {target} += 1;"),
                4 => return Node { text: format!("if ({first} & 8)"), body: Some(self.block(2)) },
                5 => format!("x[{first} % SIZE] += {second};"),
                _ => format!("mix(&{target});"),
            });
        }
        line(match self.rng.usize(..18) {
            0 => format!("if ({i} + 2 < m) {target} = {first} + 1;"),
            1 => format!("if ({i} == {j} || {i} % 3 == 1) {target} ^= {first};"),
            2 => format!("if ({first} & 4) {target} = {second} * 3;"),
            3 => format!("{target} = blend({first}, {second});"),
            4 => format!("add_to(3, &{}, &{});", self.grid(), self.grid()),
            5 => format!("{{ at = {}; y[at] += {first}; }}", self.subscript()),
            6 => format!("{target} += {first};"),
            7..11 => format!("{target} = {first} * 3 + {second} + {i};"),
            _ => format!("{target} = {target} * 5 + {first} * {second};"),
        })
    }

    fn for_loop(&mut self) -> Node {
        self.around(|this| this.block(2))
    }

    fn around(&mut self, body: impl FnOnce(&mut Writer) -> Vec<Node>) -> Node {
        let name = ["i", "j", "k"][self.counters.len()];
        let outer = self.counter();
        let low = self.pick(&["0", "0", "1", "-2", outer]);
        let high = self.pick(&["n", "n", "m", "m", "17", outer]);
        let step = self.pick(&[1, 1, 1, 1, 1, 2, 3]);
        let declared = self.pick(&["int ", "int ", "long ", ""]);
        let text = match self.rng.usize(..6) {
            0 => format!("for ({declared}{name} = {high}; {name} > {low}; {name} -= {step})"),
            _ => format!("for ({declared}{name} = {low}; {name} < {high}; {name} += {step})"),
        };
        self.counters.push(name);
        let body = Some(body(self));
        self.counters.pop();
        Node { text, body }
    }

    fn subscript(&mut self) -> String {
        let i = self.counter();
        let j = self.counter();
        let offset = self.pick(&[24, 25, 25, 25, 26]);
        match self.rng.usize(..40) {
            0 | 1 => format!("{offset} + {i} + {j}"),
            2 | 3 => format!("{offset} - {i}"),
            4 => format!("{offset} + {i} / 2"),
            5 => format!("{offset} + {i} % 2"),
            6 => format!("25 + clamp({i} - 1, 0, m)"),
            7 => format!("25 + (n > 0 ? ({i} + 1) % n : 0)"),
            _ => format!("{offset} + {i}"),
        }
    }

    fn grid(&mut self) -> String {
        let row = self.subscript();
        let column = self.subscript();
        match self.rng.choice(self.grids.clone()).unwrap() {
            "flat" => format!("flat[({row}) * pitch + {column}]"),
            name => format!("{name}[{row}][{column}]"),
        }
    }

    fn element(&mut self) -> String {
        match self.rng.usize(..20) {
            some if some < self.scalars / 2 => self.pick(&["s", "t", "u", "w[1]"]).into(),
            14.. => format!("{}[{}]", self.pick(&["x", "y"]), self.subscript()),
            _ => self.grid(),
        }
    }
}
