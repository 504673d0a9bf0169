//! Blocks that read their operands where they are: those of a small product, and those of a window.
//!
//! Where a window slides, each row of the block is one step behind the one above it, so that all use the same vectors. The last
//! block along a side moves back into the tile. It then goes through a small array, from which only its new elements are copied.

use scopc_codegen::{
    Condition, CounterId, Definition, Direction, For, Ids, Int, Node, Pace, Pragma, Relation, TileOf, Ty,
    Value,
};
use scopc_frontend::{BinaryOp, Scalar, UnaryOp};
use scopc_sched::product::{Product, Side, Slide};
use scopc_scop::{Result, Scop};

use super::domain::{Domain, Range};
use super::vector::{NARROWEST, VECTOR_BYTES, Vectors};
use super::{Workspace, padded};

struct Block<'a> {
    scop: &'a Scop,
    ids: &'a Ids,
    product: &'a Product,
    domain: &'a Domain,
    vectors: Vectors,
    /// Its rows and its columns. Where those are no whole vectors, the last one overlaps the one before.
    sides: [i128; 2],
    /// Its first row and column.
    corner: [CounterId; 2],
    /// The first lane of this pass, in a build with narrower vectors.
    lane: CounterId,
    /// The statement's element, and the value of each operand.
    element: &'a Value,
    operands: &'a [Value],
    /// By rows.
    sums: Vec<Vec<Value>>,
}

/// The code for a tile whose instances fill its `domain`. It ends in the `plain` loops if no block may fit.
pub fn code(workspace: &Workspace, tile: &TileOf, domain: &Domain) -> Result<Option<Vec<Node>>> {
    let (scop, product) = (workspace.scop, tile.product);
    let values = product.formula.operands.iter().map(|operand| domain.value(scop, &operand.expr));
    let mut operands = values.collect::<Result<Vec<_>>>()?;
    let copies = match product.window.as_ref().filter(|window| !window.copied.is_empty()) {
        Some(window) => padded::copies(workspace, product, window, domain, &mut operands),
        None => Some((Condition::Always(true), Vec::new())),
    };
    let Some((has_room, copies)) = copies else { return Ok(None) };
    let element = domain.value(scop, &product.formula.accumulator)?;
    let (mut versions, last) = versions(workspace, product, domain, &element, &operands);
    // The copies are made only if some version runs, and the plain loops stand once.
    let any = versions.iter().map(|one| one.0.clone()).reduce(|a, b| Value::binary(BinaryOp::Or, a, b));
    let mut tests = Vec::from_iter(any.filter(|_| last.is_none()));
    tests.extend((has_room != Condition::Always(true)).then_some(Value::Test(has_room)));
    let Some(last) = last.or_else(|| Some(versions.pop()?.1)) else { return Ok(None) };
    let blocks = versions.into_iter().rfold(last, |otherwise, (condition, then)| Node::If {
        condition,
        then: vec![then],
        otherwise: vec![otherwise],
    });
    let then = [vec![Node::Origin(product.statement)], copies, vec![blocks]].concat();
    let code = match tests.into_iter().reduce(|a, b| Value::binary(BinaryOp::And, a, b)) {
        Some(condition) => Node::If { condition, then, otherwise: (tile.plain)()? },
        None => Node::Block(then),
    };
    Ok(Some(Node::guarded(domain.exists.clone(), vec![code], Vec::new())))
}

/// The code for ever smaller blocks, each after its test, and for the first that needs none. They serve thin tiles and low windows.
fn versions(
    Workspace { scop, ids, .. }: &Workspace,
    product: &Product,
    domain: &Domain,
    element: &Value,
    operands: &[Value],
) -> (Vec<(Value, Node)>, Option<Node>) {
    let mut versions = Vec::new();
    let fewest = product.lanes.min(NARROWEST as i64 / product.formula.widest());
    let Product { rows, vectors, lanes, .. } = *product;
    let mut shapes = vec![[rows, vectors, lanes], [rows, 1, lanes], [rows, 1, fewest]];
    shapes.splice(1..1, product.window.as_ref().map(|_| [1, vectors, lanes]));
    let width = domain.ranges[1].0.length().as_constant();
    for (_, shape) in shapes.iter().enumerate().filter(|(at, shape)| !shapes[..*at].contains(shape)) {
        let product = &product.with_block(*shape);
        let columns = i128::from(product.columns());
        let ends_in_last_vector =
            |width: &i128| product.vectors > 1 && (1..product.lanes.into()).contains(&(columns - width));
        let row = || Vec::from_iter((0..product.vectors).map(|_| Value::Temporary(ids.temporary())));
        let block = Block {
            scop,
            ids,
            product,
            domain,
            vectors: Vectors::new(product, ids, false),
            sides: [product.rows.into(), width.filter(ends_in_last_vector).unwrap_or(columns)],
            corner: [(); 2].map(|()| ids.counter()),
            lane: ids.counter(),
            element,
            operands,
            sums: (0..product.rows).map(|_| row()).collect(),
        };
        // In several passes, vectors that overlap would load what others have stored.
        let bytes = Value::int(i128::from(product.lanes * product.formula.widest()));
        let is_one_pass = (block.sides[1] < columns)
            .then(|| Value::binary(BinaryOp::Ge, Value::Shared(&VECTOR_BYTES), bytes));
        let fits = Some(block.fits()).filter(|fits| *fits != Condition::Always(true));
        if fits == Some(Condition::Always(false)) {
            continue;
        }
        let tests = fits.map(Value::Test).into_iter().chain(is_one_pass);
        let Some(condition) = tests.reduce(|a, b| Value::binary(BinaryOp::And, a, b)) else {
            return (versions, Some(block.tile()));
        };
        versions.push((condition, block.tile()));
    }
    (versions, None)
}

impl Block<'_> {
    fn range(&self, axis: usize) -> &Range {
        &self.domain.ranges[axis].0
    }

    fn ty(&self) -> Scalar {
        self.product.formula.value.ty
    }

    /// Whether the tile holds a block, and the window is tall enough to reach from its first row to its last.
    fn fits(&self) -> Condition {
        let mut needs = vec![(0, self.sides[0]), (1, self.sides[1])];
        if let Some(Slide { depth, .. }) = self.product.slide() {
            needs.push((2 + depth, self.sides[0] - 1));
        }
        needs.into_iter().fold(Condition::Always(true), |all, (axis, least)| {
            match self.domain.ranges[axis].1 {
                Some(most) if i128::from(most) < least => Condition::Always(false),
                _ => all.and(Condition::compare(self.range(axis).length(), Relation::AtLeast, least.into())),
            }
        })
    }

    /// The first column of that vector.
    fn offset(&self, vector: usize) -> i128 {
        let lanes = i128::from(self.product.lanes);
        (vector as i128 * lanes).min(self.sides[1] - lanes)
    }

    /// `value` at this row of the block, and at the first lane of this vector.
    fn placed(&self, value: &Value, row: usize, vector: usize) -> Value {
        let column = self.corner[1].int() + self.lane.int() + self.offset(vector);
        value
            .clone()
            .at(self.range(0).counter, &(self.corner[0].int() + row as i128))
            .at(self.range(1).counter, &column)
    }

    /// Updates these rows once. `further` moves an operand to a row's own point of the depth.
    fn step(&self, rows: &[usize], further: &dyn Fn(Value, usize) -> Value) -> Vec<Node> {
        let formula = &self.product.formula;
        let (mut nodes, mut loaded) = (Vec::new(), Vec::<(Value, Value)>::new());
        for (row, (vector, sum)) in
            rows.iter().flat_map(|row| self.sums[*row].iter().enumerate().map(move |one| (*row, one)))
        {
            let mut operands = Vec::new();
            for (operand, value) in formula.operands.iter().zip(self.operands) {
                let place = further(self.placed(value, row, vector), row);
                operands.push(match operand.side {
                    Side::Rows | Side::Fixed => self.vectors.spread(operand.ty, place.cast(operand.ty)),
                    _ if let Some((_, known)) = loaded.iter().find(|one| one.0 == place) => known.clone(),
                    _ => {
                        let (id, load) = (self.ids.temporary(), self.vectors.at(operand.ty, place.clone()));
                        let load = self.vectors.held(operand.ty, load);
                        let stem = format!("column_{}", loaded.len());
                        nodes.push(
                            Definition::temporary(id, stem, self.vectors.ty(operand.ty), Some(load)).node(),
                        );
                        loaded.push((place, Value::Temporary(id)));
                        Value::Temporary(id)
                    }
                });
            }
            let value =
                self.vectors.value(&formula.value, &|leaf| leaf.map_or(sum, |at| &operands[at]).clone());
            nodes.push(Node::assign(sum.clone(), value));
        }
        nodes
    }

    fn around(&self, ranges: &[(Range, Option<i64>)], body: Vec<Node>) -> Vec<Node> {
        // gcc would load all the weights of a constant window first, and have no registers for them.
        let pragma = self.product.window.as_ref().map(|_| Pragma::Rolled.into());
        ranges.iter().rfold(body, |body, (range, _)| {
            vec![Node::For(For {
                pragma: pragma.clone(),
                ..self.domain.each(self.scop, self.product, range, body)
            })]
        })
    }

    /// All updates of the block's vectors.
    fn updates(&self) -> Vec<Node> {
        let depths = &self.domain.ranges[2..];
        let mut rows = Vec::from_iter(0..self.sums.len());
        let Some(Slide { depth, is_forward }) = self.product.slide() else {
            return self.around(depths, self.step(&rows, &|value, _| value));
        };
        if !is_forward {
            rows.reverse();
        }
        // The first of `rows` leads, and the others join it one by one and leave it in the same order.
        let (sliding, last) = (&depths[depth].0, rows.len() - 1);
        let part = |taking: &[usize], lead: Int| {
            let lag = |row| if is_forward { row } else { last - row } as i128;
            let step = self.step(taking, &|value, row| value.at(sliding.counter, &(lead.clone() - lag(row))));
            Node::Block(self.around(&depths[depth + 1..], step))
        };
        let joining = (0..last).map(|count| part(&rows[..=count], sliding.first.clone() + count as i128));
        let together = Range { first: sliding.first.clone() + last as i128, ..sliding.clone() };
        let together = self.around(&[(together, None)], vec![part(&rows, sliding.counter.int())]);
        let leaving = (1..=last).map(|count| part(&rows[count..], sliding.last.clone() + count as i128));
        self.around(&depths[..depth], joining.chain(together).chain(leaving).collect())
    }

    /// Loads the block's vectors, updates them, and stores each row at the place that `home` gives for its first element.
    fn passes(&self, home: &dyn Fn(usize) -> Value) -> Node {
        let (mut loads, mut stores) = (vec![Node::Comment("Update one block in registers.")], Vec::new());
        for (row, sums) in self.sums.iter().enumerate() {
            let (start, ty) = (self.ids.temporary(), Ty::Pointer(Ty::from(self.ty()).into()));
            stores.push(Definition::temporary(start, format!("row_{row}"), ty, Some(home(row))).node());
            for (vector, sum) in sums.iter().enumerate() {
                let Value::Temporary(id) = *sum else { continue };
                let old = self.vectors.at(self.ty(), self.placed(self.element, row, vector));
                loads.push(
                    Definition::temporary(
                        id,
                        format!("sum_{row}_{vector}"),
                        self.vectors.ty(self.ty()),
                        Some(old),
                    )
                    .node(),
                );
                let place = Value::Temporary(start).index(self.offset(vector).into());
                stores.push(Node::assign(self.vectors.at(self.ty(), place), sum.clone()));
            }
        }
        let body = [loads, self.updates(), stores].concat();
        let each = For::new(self.lane, "at", 0.into(), i128::from(self.product.lanes - 1).into(), body);
        Node::For(For { pace: Pace::Lanes(self.vectors.lanes), ..each })
    }

    /// The block whose new elements start at `first`, which may be inside it.
    fn moved_back(&self, first: [CounterId; 2]) -> Vec<Node> {
        let [edge, is_new] = [(); 2].map(|()| self.ids.temporary());
        let small =
            |row: Int, column: Int| Value::Address(Value::Temporary(edge).index(row).index(column).into());
        let [skipped_rows, skipped_columns] = [0, 1].map(|axis| first[axis].int() - self.corner[axis].int());
        let is_whole =
            Condition::compare(skipped_rows.clone() + skipped_columns.clone(), Relation::Equal, 0.into());
        let home = |row: usize| {
            let own = Value::Address(self.placed(self.element, row, 0).into());
            Value::Conditional(
                Value::Temporary(is_new).into(),
                own.into(),
                small((row as i128).into(), self.lane.int()).into(),
            )
        };
        let rows = Range {
            first: first[0].int(),
            last: self.corner[0].int() + self.sides[0] - 1,
            ..self.range(0).clone()
        };
        let to = Value::Address(self.element.clone().at(self.range(1).counter, &first[1].int()).into());
        let from = small(rows.counter.int() - self.corner[0].int(), skipped_columns.clone());
        let copy = super::copy_elements(to, from, Int::from(self.sides[1]) - skipped_columns, self.ty());
        let copies = Node::copy(
            Direction::Out,
            vec![Value::Temporary(edge)],
            self.around(&[(rows, None)], vec![copy]),
        );
        vec![
            Definition {
                is_aligned: true,
                ..Definition::temporary(edge, "edge", Ty::from(self.ty()).array(self.sides), None)
            }
            .node(),
            Node::Filled(edge),
            Definition::temporary(is_new, "is_new", Scalar::Int, Some(Value::Test(is_whole))).node(),
            self.passes(&home),
            Node::If {
                condition: Value::Unary(UnaryOp::Not, Value::Temporary(is_new).into()),
                then: copies,
                otherwise: Vec::new(),
            },
        ]
    }

    fn tile(&self) -> Node {
        let divides = [0, 1].map(|axis| self.range(axis).is_multiple_of(self.sides[axis]));
        let first = [0, 1].map(|axis| if divides[axis] { self.corner[axis] } else { self.ids.counter() });
        let mut body = match divides {
            [true, true] => {
                vec![self.passes(&|row| Value::Address(self.placed(self.element, row, 0).into()))]
            }
            _ => self.moved_back(first),
        };
        for (axis, stem, new) in [(1, "left", "new_left"), (0, "top", "new_top")] {
            let Range { first: low, last, .. } = self.range(axis).clone();
            if !divides[axis] {
                let value = Int::least([first[axis].int(), last.clone() - (self.sides[axis] - 1)]);
                body.insert(0, Node::Bind { counter: self.corner[axis], stem: stem.into(), value });
            }
            let stem = if divides[axis] { stem } else { new };
            body = vec![Node::For(For {
                step: self.sides[axis],
                ..For::new(first[axis], stem, low, last, body)
            })];
        }
        let body =
            self.domain.stack.iter().rfold(body, |body, range| self.around(&[(range.clone(), None)], body));
        let types = self.vectors.definitions(Value::Shared(&VECTOR_BYTES));
        Node::Block([types, body].concat())
    }
}
