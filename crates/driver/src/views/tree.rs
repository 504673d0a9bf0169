//! The schedule tree, for people.

use scopc_sched::{Row, Run, Step, Tree};
use scopc_scop::{Scop, StmtId};

use crate::report::line_of;

/// `row` in the counters of statement `id`, without its constant.
pub fn formula(scop: &Scop, row: &Row, id: StmtId) -> String {
    let terms = row.slope(id).iter().zip(&scop.statement(id).iterators).filter(|one| *one.0 != 0).map(
        |(factor, name)| {
            format!(
                "{} {}{name}",
                if *factor < 0 { " -" } else { " +" },
                if factor.abs() == 1 { String::new() } else { factor.abs().to_string() }
            )
        },
    );
    match String::from_iter(terms) {
        sum if sum.is_empty() => row.function(id).to_string(),
        sum => sum.strip_prefix(" - ").map_or_else(|| sum[" + ".len()..].into(), |rest| format!("-{rest}")),
    }
}

fn add(scop: &Scop, tree: &Tree, source: &[u8], level: usize, text: &mut String) {
    let indent = "  ".repeat(level);
    match tree {
        Tree::Leaf(leaf) => {
            let name = &scop.statement(leaf.statement).name;
            let line = line_of(source, scop.source(leaf.statement).span);
            let block =
                leaf.product.as_ref().map(|one| format!(", in blocks of {} by {}", one.rows, one.columns()));
            *text += &format!("{indent}{name}, line {line}{}\n", block.unwrap_or_default());
        }
        Tree::Sequence(parts) => parts.iter().for_each(|part| add(scop, part, source, level, text)),
        Tree::Tile(body) => add(scop, body, source, level, text),
        Tree::Loop(inner) => {
            let all = inner.body.statements();
            let lead = all
                .into_iter()
                .rev()
                .max_by_key(|id| scop.statement(*id).iterators.len())
                .expect("a loop has a statement");
            let what = match &inner.step {
                Step::Point(row) => formula(scop, row, lead),
                Step::Tile(row, size) => format!("tile of {size} along {}", formula(scop, row, lead)),
                Step::Wavefront => "wavefront".into(),
            };
            let how = match inner.run {
                Run::InOrder | Run::Band => "",
                Run::Simd | Run::SimdReduction => ", with vectors",
                _ => ", in parallel",
            };
            *text += &format!("{indent}for each {what}{how}\n");
            add(scop, &inner.body, source, level + 1, text);
        }
    }
}

pub fn text(scop: &Scop, tree: &Tree, source: &[u8]) -> String {
    let mut text = String::new();
    add(scop, tree, source, 0, &mut text);
    text
}
