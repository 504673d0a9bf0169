//! Tells `runtime/pages.c` of the large arrays that a region fills and of its own blocks, so that fresh ones get their pages at once.

use std::collections::BTreeMap;

use scopc_codegen::host::Memory;
use scopc_codegen::{
    Condition, Definition, Element, Ids, Int, Node, Shared, TempId, Ty, Value, check_ranges, declared,
    open_condition, open_ends,
};
use scopc_frontend::{BinaryOp, Layout, Scalar, Storage, VarId};
use scopc_isl::{Dim, Set};
use scopc_sched::CROWD;
use scopc_scop::{Result, Scop};

use crate::fetch::address;

pub const SUPPORT: &str = include_str!("../runtime/pages.c");

declared!(EXPECT, "scopc_will_fill", "void", "scopc_provide_pages", "(long, unsigned long (*)[4], int)");
declared!(PREPARE, "scopc_will_use", "void", "scopc_provide_block", "(void *, long, int)");
declared!(RELEASE, "scopc_has_used", "void", "scopc_release_block", "(void *, long, int)");

/// The fewest bytes of all arrays that always hold a whole huge page, and the fewest of one that is worth a mention.
const LEAST: i128 = 4 << 20;
const LEAST_OF_ONE: i128 = LEAST / 8;

/// The fewest bytes of a block of our own for which huge pages pay, or threads to free it.
const LARGE_BLOCK: i128 = 8 << 20;

/// The fewest bytes for each thread that `runtime/keep.c` does not keep for the next run.
const NOT_KEPT: i128 = 2 << 20;

/// A region that fills more arrays is unlikely to find them fresh.
const MOST_ARRAYS: usize = 8;

/// A box of elements that are all written.
struct Fill {
    /// The first, a middle and the last.
    elements: [Element; 3],
    size: i128,
    lengths: Vec<Int>,
    exists: Condition,
}

impl Fill {
    fn of(scop: &Scop, variable: VarId, written: &Set) -> Result<Option<Fill>> {
        let context = &scop.context.context_of(written)?;
        let written = written.intersect_params(context)?.reset_tuple_id()?.coalesce()?;
        let rank = written.dim(Dim::Set)?;
        let Some(size) = scop.region.variable(variable).element.size() else { return Ok(None) };
        let exists = written.params()?.remove_divs()?.coalesce()?;
        let mut whole = exists.from_params()?;
        let mut ends = Vec::new();
        for dim in 0..rank {
            let values =
                written.project_out(Dim::Set, dim + 1, rank - dim - 1)?.project_out(Dim::Set, 0, dim)?;
            let values = values.remove_divs()?.coalesce()?;
            if values.n_basic_set()? != 1 || !values.is_bounded()? {
                return Ok(None);
            }
            whole = whole.flat_product(&values)?;
            ends.push(open_ends(&scop.region, &values, &context.intersect(&exists)?)?);
        }
        if !whole.is_subset(&written)? {
            return Ok(None);
        }
        // The rows of a table need not lie in order.
        let is_table = scop.region.variable(variable).layout == Layout::Table;
        let element = |halves: i128| {
            let between =
                |(first, last): &(Int, Int)| (first.clone() * (2 - halves) + last.clone() * halves).over(2);
            Element { variable, subscripts: ends.iter().map(between).map(Value::Int).collect() }
        };
        Ok(Some(Fill {
            elements: if is_table { [1; 3] } else { [0, 1, 2] }.map(element),
            size: size.into(),
            lengths: ends.into_iter().map(|(first, last)| last - first + 1).collect(),
            exists: open_condition(&scop.region, &exists, context)?,
        }))
    }

    fn constant_bytes(&self) -> Option<i128> {
        Int::constant_product(self.size, &self.lengths)
    }

    /// In `double`, which cannot overflow.
    fn bytes(&self) -> Value {
        let times = |all, length: &Int| Value::binary(BinaryOp::Mul, all, Value::Int(length.clone()));
        self.lengths.iter().fold(Value::Literal(format!("{}.0", self.size)), times)
    }

    fn row(&self) -> Value {
        Value::List(
            self.elements.iter().map(address).chain([self.bytes().cast(Scalar::UnsignedLong)]).collect(),
        )
    }
}

/// The elements that the region is certain to write, of each array that it finds in place.
fn written(scop: &Scop) -> Result<BTreeMap<VarId, Set>> {
    let mut all = BTreeMap::<VarId, Set>::new();
    for statement in &scop.statements {
        for (access, _) in statement.body.accesses() {
            let variable = scop.region.variable(access.variable);
            let is_there = !matches!(variable.storage, Storage::Region | Storage::Statement | Storage::Added);
            if let Some(relation) = access.must_write().filter(|_| is_there && variable.rank > 0) {
                let own = statement.domain.apply(relation)?;
                let known = all.entry(access.variable).or_insert(Set::empty(&own.space()?)?);
                *known = known.union(&own)?;
            }
        }
    }
    Ok(all)
}

/// The code for the region's arrays, if it may fill enough of them.
pub fn for_arrays(scop: &Scop, ids: &Ids, team: Option<TempId>) -> Result<Option<Node>> {
    let written = written(scop)?;
    if written.len() > 2 * MOST_ARRAYS || scop.is_last_resort {
        return Ok(None);
    }
    let mut fills = Vec::new();
    for (variable, elements) in &written {
        fills.extend(Fill::of(scop, *variable, elements)?);
    }
    // Beside a matrix, a vector is nothing.
    let free = |fill: &Fill| fill.lengths.iter().filter(|length| length.as_constant().is_none()).count();
    let most_free = fills.iter().map(free).max().unwrap_or(0);
    fills.retain(|fill| {
        fill.constant_bytes().map_or(free(fill) >= most_free.min(2), |bytes| bytes >= LEAST_OF_ONE)
    });
    fills.truncate(MOST_ARRAYS);

    let exist = fills.iter().fold(Condition::Always(true), |all, fill| all.and(fill.exists.clone()));
    let mut tests = Vec::from_iter((exist != Condition::Always(true)).then_some(Value::Test(exist)));
    match fills.iter().map(Fill::constant_bytes).sum::<Option<i128>>() {
        Some(bytes) if bytes < LEAST => return Ok(None),
        Some(_) => {}
        None => {
            let bytes = fills.iter().map(Fill::bytes).reduce(|a, b| Value::binary(BinaryOp::Add, a, b));
            tests.extend(bytes.map(|bytes| Value::binary(BinaryOp::Ge, bytes, Value::int(LEAST))));
        }
    }
    let (table, count) = (ids.temporary(), fills.len() as i128);
    let rows = Value::List(fills.iter().map(Fill::row).collect());
    let then = vec![
        Node::Comment("These arrays are about to be filled."),
        Definition::temporary(table, "fills", Ty::from(Scalar::UnsignedLong).array([count, 4]), Some(rows))
            .node(),
        Node::Do(Value::Apply(
            Value::Shared(&EXPECT).into(),
            vec![Value::int(count), Value::Temporary(table), team.map_or(Value::int(1), Value::Temporary)],
        )),
    ];
    let node = match tests.into_iter().reduce(|a, b| Value::binary(BinaryOp::And, a, b)) {
        Some(condition) => Node::If { condition, then, otherwise: Vec::new() },
        None => Node::Block(then),
    };
    Ok(check_ranges(&scop.region, std::slice::from_ref(&node), &[]).is_ok().then_some(node))
}

/// The code for the region's large blocks, before its loops and after them. A large `team` frees them together. In a wavefront it
/// would also wait for one page fault after another, so it maps them together if there is a `relay`, with this scratch.
pub fn for_blocks(memory: &Memory, team: Option<TempId>, relay: Option<TempId>) -> [Vec<Node>; 2] {
    let at_least = |value: &Value, least, then: Vec<Node>, otherwise| match then.is_empty() {
        true => otherwise,
        false => vec![Node::If {
            condition: Value::binary(BinaryOp::Ge, value.clone(), Value::int(least)),
            then,
            otherwise,
        }],
    };
    let call = |function, block, bytes: &Value, shares: &Value| {
        let arguments = vec![Value::Temporary(block), bytes.clone(), shares.clone()];
        vec![Node::Do(Value::Apply(Value::Shared(function).into(), arguments))]
    };
    let shared = |function, shares: &Value, least| {
        let each = memory.shared_blocks(least).into_iter().flat_map(|[block, bytes]| {
            let bytes = &Value::Temporary(bytes);
            at_least(bytes, least, call(function, block, bytes, shares), Vec::new())
        });
        Vec::from_iter(each)
    };
    let alone = shared(&PREPARE, &Value::int(1), LARGE_BLOCK);
    let Some(team) = &team.map(Value::Temporary) else { return [alone, Vec::new()] };
    let all = |each| Value::binary(BinaryOp::Mul, team.clone(), Value::Temporary(each));
    let mut together = relay.map_or_else(Vec::new, |_| shared(&PREPARE, team, LEAST_OF_ONE));
    if let Some([block, each]) = relay.and_then(|scratch| memory.scratch_block(scratch)) {
        together.extend(at_least(
            &all(each),
            LEAST_OF_ONE,
            call(&PREPARE, block, &all(each), team),
            Vec::new(),
        ));
    }
    let mut release = shared(&RELEASE, team, LARGE_BLOCK);
    for [block, each] in memory.private_blocks(NOT_KEPT) {
        release.extend(at_least(
            &Value::Temporary(each),
            NOT_KEPT,
            call(&RELEASE, block, &all(each), team),
            Vec::new(),
        ));
    }
    [(together, alone), (release, Vec::new())]
        .map(|(then, otherwise)| at_least(team, CROWD.into(), then, otherwise))
}
