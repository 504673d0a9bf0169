//! One block of a product's elements, in registers.
//!
//! A block that lacks some of its elements goes through a small array. The updates that only some of a block's elements have
//! are made in memory, before and after those that all have.
//!
//! Built for narrower vectors than it was tuned for, a block takes several passes, each with a part of every vector.

use scopc_codegen::{
    Atom, Condition, Definition, Direction, For, Int, Node, Pace, Relation, Ty, Value, VectorOp,
};
use scopc_frontend::{BinaryOp, Scalar, UnaryOp};
use scopc_sched::Run;
use scopc_sched::product::{Side, mask_type};
use scopc_scop::Result;

use super::domain::Range;
use super::{Index, Kernel};

impl Kernel<'_> {
    fn ty(&self) -> Scalar {
        self.product.formula.value.ty
    }

    fn edge(&self, row: Int, column: Int) -> Value {
        Value::Temporary(self.edge).index(row).index(column)
    }

    pub fn sum(&self, number: usize) -> Value {
        Value::Temporary(self.sums[number])
    }

    /// Defines that one of the block's vectors which is at this row and first column.
    fn define_sum(&self, number: usize, (row, column): (i128, i128), value: Option<Value>) -> Node {
        let stem = format!("sum_{row}_{}", column / i128::from(self.product.lanes));
        Definition::temporary(self.sums[number], stem, self.vectors.ty(self.ty()), value).node()
    }

    /// An operand's vector at this distance from the block's corner.
    fn operand(&self, at: usize, row: Int, column: Int) -> Value {
        let operand = &self.product.formula.operands[at];
        let place = match operand.side {
            Side::Columns => self.copy(at, column),
            Side::Elements => self.copy(at, row * self.product.columns().into() + column),
            Side::Rows | Side::Fixed => self.copy(at, row),
        };
        match operand.side {
            Side::Columns | Side::Elements => self.vectors.at(operand.ty, place),
            Side::Rows | Side::Fixed => self.vectors.spread(operand.ty, place),
        }
    }

    /// `value` at this distance from the block's corner.
    fn in_block(&self, value: &Value, row: &Int, column: &Int) -> Value {
        let block = [(self.rows(), row), (self.columns(), column)];
        value.clone().substituted(&|atom| {
            let (range, offset) = block.iter().find(|one| *atom == Atom::Counter(one.0.counter))?;
            Some(range.first.clone() + (*offset).clone())
        })
    }

    /// Runs `body` for each row of the block that may have instances. It gets the columns that have.
    fn each_row(&self, body: impl FnOnce(Range) -> Vec<Node>) -> Vec<Node> {
        let elements = &self.domain.elements;
        let (rows, columns) = (self.rows(), self.columns());
        let others = elements.only(|int| !int.mentions(columns.counter));
        let each = self.each(&others.clip(&rows), Run::InOrder, body(elements.clip(&columns)));
        Node::guarded(others.only(|int| !int.mentions(rows.counter)).condition(), vec![each], Vec::new())
    }

    /// Runs `node` for each element of the block that has instances.
    pub fn each_element(&self, node: Node) -> Vec<Node> {
        self.each_row(|columns| vec![self.each(&columns, Run::Simd, vec![node])])
    }

    /// Runs `body` for each vector in so many `columns`, with [`Index::Vector`] at its first.
    fn each_vector(&self, columns: i64, body: Vec<Node>) -> Node {
        self.each_vector_up_to(i128::from(columns - 1).into(), body)
    }

    fn each_vector_up_to(&self, last: Int, body: Vec<Node>) -> Node {
        let plain = For::new(self.counter(Index::Vector), "at", 0.into(), last, body);
        Node::For(For { pace: Pace::Lanes(self.vectors.lanes), ..plain })
    }

    /// The row and the first column of each vector of the block, if each row has so many `vectors`.
    fn places(&self, vectors: i64) -> impl Iterator<Item = (i128, i128)> {
        let product = self.product;
        (0..product.rows)
            .flat_map(move |row| (0..vectors).map(move |at| (row.into(), (at * product.lanes).into())))
    }

    /// Updates so many `vectors` of each row at one point of the depth.
    pub fn step(&self, vectors: i64) -> Vec<Node> {
        let formula = &self.product.formula;
        let mut nodes = Vec::new();
        let mut loaded = std::collections::BTreeMap::new();
        for (at, operand) in formula.side(Side::Columns) {
            for (number, (_, column)) in self.places(vectors).take(vectors as usize).enumerate() {
                let value = self.operand(at, 0.into(), self.at(Index::Vector) + column);
                let value = self.vectors.held(operand.ty, value);
                let id = self.workspace.ids.temporary();
                loaded.insert((at, column), id);
                nodes.push(
                    Definition::temporary(
                        id,
                        format!("column_{number}"),
                        self.vectors.ty(operand.ty),
                        Some(value),
                    )
                    .node(),
                );
            }
        }
        for (number, (row, column)) in self.places(vectors).enumerate() {
            let value = self.vectors.value(&formula.value, &|leaf| match leaf {
                None => self.sum(number),
                Some(at) if formula.operands[at].side == Side::Columns => {
                    Value::Temporary(loaded[&(at, column)])
                }
                Some(at) => self.operand(at, row.into(), self.at(Index::Vector) + column),
            });
            nodes.push(Node::assign(self.sum(number), value));
        }
        nodes
    }

    /// Updates the elements that have an instance, over this part of the outermost depth and a row at a time. `home` gives the
    /// address of a row.
    fn fringe(&self, first: Int, last: Int, home: &dyn Fn(Int) -> Value) -> Vec<Node> {
        let instances = &self.domain.instances;
        let lanes = i128::from(self.product.lanes);
        let whole = mask_type(self.ty());
        let (columns, depths) = (self.columns(), self.depths());
        let row = self.at(Index::Row) - self.at(Index::Top);
        let own = instances.clip(&columns);
        let has_masks = !instances.only(|int| int.mentions(columns.counter)).is_empty();
        let table = self.workspace.ids.temporary();
        let mask = |start: &Int| {
            let test = |op, end: &Int| {
                let lane = Int::greatest([
                    Int::least([end.clone() - self.at(Index::Left) - start.clone(), lanes.into()]),
                    (-1).into(),
                ]);
                let numbers = self.vectors.at(whole, Value::Temporary(table).index(0.into()));
                self.vectors.op(
                    whole,
                    VectorOp::Bits(Value::binary(op, numbers, Value::Int(lane).cast(whole)).into()),
                )
            };
            Value::binary(BinaryOp::BitAnd, test(BinaryOp::Ge, &own.first), test(BinaryOp::Le, &own.last))
        };
        let [mut loads, mut updates, mut stores] = [const { Vec::new() }; 3];
        for (number, (_, column)) in
            self.places(self.product.vectors).take(self.product.vectors as usize).enumerate()
        {
            let start = self.at(Index::Vector) + column;
            let place = self.vectors.at(self.ty(), home(row.clone()).index(start.clone()));
            let value = self.vectors.value(&self.product.formula.value, &|leaf| {
                leaf.map_or(self.sum(number), |at| self.operand(at, row.clone(), start.clone()))
            });
            let value = if has_masks {
                self.vectors.select(self.ty(), mask(&start), value, self.sum(number))
            } else {
                value
            };
            loads.push(self.define_sum(number, (0, column), Some(place.clone())));
            updates.push(Node::assign(self.sum(number), value));
            stores.push(Node::assign(place, self.sum(number)));
        }
        let others = instances.only(|int| !int.mentions(columns.counter));
        let is_outer = |int: &Int| {
            int.mentions(depths[0].counter) && !depths[1..].iter().any(|inner| int.mentions(inner.counter))
        };
        let outermost = others.only(is_outer).clip(&Range { first, last, ..depths[0].clone() });
        let updates = Node::guarded(others.only(|int| !is_outer(int)).condition(), updates, Vec::new());
        let steps = self.nest(&[&[&outermost], &depths[1..]].concat(), Run::InOrder, updates);
        let pass = self.each_vector(self.product.lanes, [loads, steps, stores].concat());
        let numbers = Value::List((0..lanes).map(|lane| Value::Int(lane.into())).collect());
        let numbers = Definition::temporary(table, "numbers", Ty::from(whole).array([lanes]), Some(numbers));
        let before = has_masks.then(|| Definition { is_static: true, ..numbers }.node());
        vec![Node::Block(
            before.into_iter().chain([self.each(&self.rows(), Run::InOrder, vec![pass])]).collect(),
        )]
    }

    /// Copies the elements that have instances between their array and the small one.
    fn transfer(&self, element: &Value, is_store: bool) -> Vec<Node> {
        let small = self
            .edge(self.at(Index::Row) - self.at(Index::Top), self.at(Index::Column) - self.at(Index::Left));
        let rows = self.each_row(|Range { counter, first, last }| {
            let places = if is_store { [element.clone(), small] } else { [small, element.clone()] };
            let [to, from] = places.map(|place| Value::Address(place.at(counter, &first).into()));
            let copy = super::copy_elements(to, from, last.clone() - first.clone() + 1, self.ty());
            Node::guarded(Condition::compare(first, Relation::AtMost, last), vec![copy], Vec::new())
        });
        Node::copy(
            if is_store { Direction::Out } else { Direction::In },
            vec![Value::Temporary(self.edge)],
            rows,
        )
    }

    /// Whether the tile has at most half of the block's columns, and all blocks may be like that.
    fn is_narrow(&self) -> Condition {
        let columns = self.columns();
        let product = self.product;
        if self.divides[1] || product.is_wide || product.vectors < 2 || !self.has_open_sizes {
            return Condition::Always(false);
        }
        let most = i128::from(product.vectors / 2 * product.lanes);
        Condition::compare(columns.last - columns.first, Relation::Less, most.into())
    }

    /// Updates the small array all through `depths`, one vector of each row at a time, as far as the tile has columns.
    fn narrow(&self, depths: &[&Range]) -> Node {
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        for (number, (row, _)) in self.places(1).enumerate() {
            let place = self.vectors.at(self.ty(), self.edge(row.into(), self.at(Index::Vector)));
            loads.push(self.define_sum(number, (row, 0), Some(place.clone())));
            stores.push(Node::assign(place, self.sum(number)));
        }
        let columns = self.columns();
        let body = [loads, self.nest(depths, Run::InOrder, self.step(1)), stores].concat();
        self.each_vector_up_to(columns.last - columns.first, body)
    }

    /// The pointers to the first element of each row of the block, wherever that is.
    pub fn define_rows(&self, start: &dyn Fn(i128) -> Option<Value>) -> impl Iterator<Item = Definition> {
        let ty = Ty::Pointer(Ty::from(self.ty()).into());
        (0..)
            .zip(&self.starts)
            .map(move |(row, id)| Definition::temporary(*id, format!("row_{row}"), ty.clone(), start(row)))
    }

    /// `steps`, between the loads and the stores of the block's vectors.
    pub fn pass(&self, steps: Vec<Node>) -> Node {
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        for (number, (row, column)) in self.places(self.product.vectors).enumerate() {
            let first = Value::Temporary(self.starts[row as usize]).index(self.at(Index::Vector) + column);
            let place = self.vectors.at(self.ty(), first);
            loads.push(self.define_sum(number, (row, column), Some(place.clone())));
            stores.push(Node::assign(place, self.sum(number)));
        }
        self.each_vector(self.product.lanes, [loads, steps, stores].concat())
    }

    pub fn block(&self) -> Result<Vec<Node>> {
        let product = self.product;
        let ty = self.ty();
        let rows = self.rows();
        let columns = self.columns();
        let depths = self.depths();
        let block = [&rows, &columns];
        let outermost = depths[0];
        let is_of = |int: &Int, ranges: &[&Range]| ranges.iter().any(|range| int.mentions(range.counter));
        let cuts = self.domain.instances.only(|one| is_of(one, &depths));
        let outer = cuts.only(|one| !is_of(one, &depths[1..]));
        let inner = cuts.only(|one| is_of(one, &depths[1..]));
        let any = outer.somewhere(&block).clip(outermost);
        let all = outer.throughout(&block).clip(outermost);
        let is_plain =
            self.is_full(0).and(self.is_full(1)).and(self.domain.elements.throughout(&block).condition());

        let plain = self.workspace.ids.temporary();
        let element = self.value(&product.formula.accumulator)?;
        let home = |row: Int| {
            let places = [self.in_block(&element, &row, &0.into()), self.edge(row, 0.into())];
            let [own, small] = places.map(|place| Value::Address(place.into()));
            match is_plain {
                Condition::Always(true) => own,
                Condition::Always(false) => small,
                _ => Value::Conditional(Value::Temporary(plain).into(), own.into(), small.into()),
            }
        };

        let mut nodes = Vec::new();
        let mut common = outermost.clone();
        let mut fringes = [Vec::new(), Vec::new()];
        if !cuts.is_empty() {
            let past = any.last.clone() + 1;
            let has_all = inner.throughout(&[&block[..], &depths].concat()).condition();
            let needs = [all.first != any.first || !inner.is_empty(), all.last != any.last];
            let mut start = if needs[0] { Int::least([all.first, past.clone()]) } else { all.first };
            if has_all != Condition::Always(true) {
                start = Atom::Select(has_all.into(), start, past).into();
            }
            (common.first, common.last) = (self.at(Index::Start), self.at(Index::End));
            nodes.push(self.bind(Index::Start, "start", start));
            nodes.push(self.bind(Index::End, "end", Int::greatest([all.last, common.first.clone() - 1])));
            let parts = [(any.first, common.first.clone() - 1), (common.last.clone() + 1, any.last)];
            for (at, (first, last)) in parts.into_iter().enumerate().filter(|(at, _)| needs[*at]) {
                fringes[at] = self.fringe(first, last, &home);
            }
        }
        let is_known = matches!(is_plain, Condition::Always(_));
        if is_plain != Condition::Always(true) {
            let rows = Ty::from(ty).array([product.rows, product.columns()].map(i128::from));
            nodes.push(
                Definition { is_aligned: true, ..Definition::temporary(self.edge, "edge", rows, None) }
                    .node(),
            );
            // It is read only where it has been filled.
            nodes.push(Node::Filled(self.edge));
        }
        if !is_known {
            nodes.push(
                Definition::temporary(plain, "is_plain", Scalar::Int, Some(Value::Test(is_plain.clone())))
                    .node(),
            );
        }

        let edge = || Value::Temporary(self.edge);
        let clear = Value::Call(
            "__builtin_memset".into(),
            vec![edge(), Value::Int(0.into()), Value::SizeOf(edge().into())],
        );
        let [before, after] = fringes;
        let otherwise = |nodes: Vec<Node>| match is_known {
            true => Node::guarded(is_plain.clone(), Vec::new(), nodes),
            false => {
                let condition = Value::Unary(UnaryOp::Not, Value::Temporary(plain).into());
                vec![Node::If { condition, then: nodes, otherwise: Vec::new() }]
            }
        };
        nodes.extend(otherwise([vec![Node::Do(clear)], self.transfer(&element, false)].concat()));
        nodes.extend(before);
        let step = [self.fetch_next_rows()?, self.step(product.vectors)].concat();
        let shared = [&[&common], &depths[1..]].concat();
        let steps = self.nest(&shared, Run::InOrder, step);
        nodes.push(Node::Comment("Update one block in registers."));
        let whole = [
            self.define_rows(&|row| Some(home(row.into()))).map(Definition::node).collect(),
            self.widened(self.pass(steps), &shared),
        ]
        .concat();
        nodes.extend(Node::guarded(self.is_narrow(), vec![self.narrow(&shared)], whole));
        nodes.extend(after);
        nodes.extend(otherwise(self.transfer(&element, true)));
        Ok(Node::guarded(self.domain.elements.somewhere(&block).condition(), nodes, Vec::new()))
    }
}
