//! The limit of a stencil: its own statements, again and again on a few rows that stay in one core's cache.

use scopc_codegen::statement_text;
use scopc_frontend::Storage;
use scopc_isl::{Dim, Set, Val};
use scopc_sched::{Checked, Loop, Run, Step};
use scopc_scop::{Result, Scop, StmtId};

/// The values of the innermost loop, from a multiple of [`ALIGNED`], and those of each other loop but that over time.
const ROW: i64 = 256;
const ALIGNED: i64 = 16;
const ROWS: i64 = 3;

/// One in so many instances is run.
pub const SAMPLE: i64 = 16;

/// The loops that run a sample of the statement's instances, if those are a box.
fn sample(scop: &Scop, id: StmtId) -> Result<Option<Vec<String>>> {
    let statement = scop.statement(id);
    let domain = statement.domain.project_out_all_params()?;
    let mut loops = Vec::new();
    let (mut all, mut part) = (1, 1);
    let mut hull = Set::universe(&domain.space()?)?;
    for (at, name) in statement.iterators.iter().enumerate() {
        let Some((first, last)) = domain.dim_min_val(at)?.to_i64()?.zip(domain.dim_max_val(at)?.to_i64()?)
        else {
            return Ok(None);
        };
        all *= last - first + 1;
        hull = hull.lower_bound_val(Dim::Set, at, &Val::int(first)?)?.upper_bound_val(
            Dim::Set,
            at,
            &Val::int(last)?,
        )?;
        let aligned = (first + ALIGNED - 1).div_euclid(ALIGNED) * ALIGNED;
        let (first, count) = match at {
            0 => (first, 1),
            _ if at + 1 < statement.iterators.len() => (first, ROWS.min(last - first + 1)),
            _ => (aligned, ROW.min((last - aligned + 1) / ALIGNED * ALIGNED)),
        };
        part *= count;
        loops.push(format!("for (long {name} = {first}; {name} < {}; {name}++)", first + count));
    }
    if part <= 0 || !hull.is_subset(&domain)? {
        return Ok(None);
    }
    loops.insert(loops.len() - 1, "#pragma omp simd".into());
    let rounds =
        format!("for (long scopc_round = 0; scopc_round < {}; scopc_round++) {{", all / part / SAMPLE);
    let body = format!("{{ {} }}", statement_text(&scop.region, statement)?.1);
    Ok(Some(
        [vec![rounds], loops, vec![body, "__asm__ volatile(\"\" ::: \"memory\");".into(), "}".into()]]
            .concat(),
    ))
}

/// The code to time in place of the region, if its deepest statements are tiled in time and have vectors.
pub fn lines(checked: &Checked) -> Result<Option<Vec<String>>> {
    let scop = checked.scop();
    let deepest = scop.statements.iter().map(|statement| statement.iterators.len()).max();
    let mut lines = Vec::new();
    for (leaf, loops) in checked.tree().leaves() {
        let statement = scop.statement(leaf.statement);
        if Some(statement.iterators.len()) != deepest {
            continue;
        }
        let is_sweep = loops.first().is_some_and(|outer| matches!(outer.step, Step::Wavefront))
            && loops.last().is_some_and(|inner| inner.run == Run::Simd)
            // Vectors along diagonals have no counterpart in the source's loops.
            && Loop::point_rows(&loops).last().and_then(|row| row.source_loop(leaf.statement)) == Some(statement.iterators.len() - 1)
            && leaf.product.is_none()
            && statement
                .body
                .accesses()
                .iter()
                .all(|(access, _)| scop.region.variable(access.variable).storage != Storage::Added);
        match sample(scop, leaf.statement)?.filter(|_| is_sweep) {
            Some(own) => lines.extend(own),
            None => return Ok(None),
        }
    }
    Ok(Some(lines))
}
