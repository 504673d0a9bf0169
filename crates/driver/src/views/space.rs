//! Draws a corner of the deepest statement's iteration space along two of its loops, with dependences and tiles.

use std::collections::BTreeSet;

use html_escape::encode_text;
use scopc_isl::{Dim, Map, MultiAff, PwAff, Result, Set, Space, Val};
use scopc_sched::{Checked, Step, among};
use scopc_scop::{Scop, StmtId};

use super::tree::formula;

/// The iterations along each side, and along each side of a tile as it is drawn.
const SIDE: i64 = 12;
const TILE: i64 = 4;

/// Longer dependences are drawn for one iteration only.
const SHORT: i64 = 1;

/// In pixels.
const CELL: i64 = 30;
const MARGIN: i64 = 44;

const COLOURS: [&str; 4] = ["#cfe6f5", "#fbe7bd", "#cdeee2", "#f2dbe8"];

/// `{ Stmt[] -> [down, across] }`
fn projection(scop: &Scop, id: StmtId, axes: [Option<usize>; 2]) -> Result<Map> {
    let space = scop.statement(id).domain.space()?;
    let mut map = Map::from_multi_aff(&MultiAff::picking(&space, &Space::set(0)?, [])?)?;
    for axis in axes {
        map = map.flat_range_product(&Map::from_pw_aff(
            &axis.map_or_else(|| PwAff::constant(&space, 0), |at| PwAff::variable(&space, at))?,
        )?)?;
    }
    Ok(map)
}

struct Plane {
    axes: [Option<usize>; 2],
    points: Vec<Vec<i64>>,
    /// From one point to another.
    arrows: BTreeSet<Vec<i64>>,
}

/// `statements` have the same loops as the first, at least up to `axes`.
fn plane(scop: &Scop, statements: &[StmtId], axes: [Option<usize>; 2], sizes: &Set) -> Result<Plane> {
    let all = scop.statement(statements[0]).domain.apply(&projection(scop, statements[0], axes)?)?;
    let mut window = all.intersect_params(sizes)?.project_out_all_params()?;
    for at in 0..2 {
        let first = window.dim_min_val(at)?.to_i64()?.unwrap_or(0);
        window = window.upper_bound_val(Dim::Set, at, &Val::int(first + SIDE - 1)?)?;
    }
    let mut arrows = BTreeSet::new();
    for map in among(scop, &scop.dependences.flow, statements)?.maps()? {
        let space = map.space()?;
        let end = |dim| {
            projection(
                scop,
                scop.statement_named(&space.tuple_name(dim)?.unwrap_or_default()).unwrap_or(statements[0]),
                axes,
            )
        };
        let pairs =
            map.intersect_params(sizes)?.apply_domain(&end(Dim::In)?)?.apply_range(&end(Dim::Out)?)?;
        let pairs = pairs.intersect_domain(&window)?.intersect_range(&window)?.move_dims(
            Dim::Out,
            0,
            Dim::In,
            0,
            2,
        )?;
        let pairs = pairs.range()?.project_out_all_params()?;
        let space = pairs.space()?;
        let mut short = pairs.clone();
        let mut central = pairs.clone();
        for at in 0..2 {
            let distance = PwAff::variable(&space, at + 2)?.sub(&PwAff::variable(&space, at)?)?;
            short = short
                .intersect(&distance.max(&distance.neg()?)?.le_set(&PwAff::constant(&space, SHORT)?)?)?;
            let middle = window.dim_min_val(at)?.to_i64()?.unwrap_or(0) + SIDE * (2 - at as i64) / 3;
            central = central.fix_val(Dim::Set, at + 2, &Val::int(middle)?)?;
        }
        arrows.extend(
            [short.points()?, central.points()?].concat().into_iter().filter(|pair| pair[..2] != pair[2..]),
        );
    }
    Ok(Plane { axes, points: window.points()?, arrows })
}

/// The SVG and its caption, if the region has a loop.
pub fn picture(checked: &Checked) -> Result<Option<(String, String)>> {
    let scop = checked.scop();
    let unit = Space::unit()?;
    let leaves = checked.tree().leaves();
    let depth = |id: StmtId| scop.statement(id).iterators.len();
    let deepest = leaves.iter().rev().max_by_key(|one| (depth(one.0.statement), one.1.len()));
    let Some((lead, loops)) = deepest.map(|one| (one.0.statement, &one.1)).filter(|one| depth(one.0) > 0)
    else {
        return Ok(None);
    };
    let mut sizes = Set::universe(&unit)?;
    let values = scop.sample_parameters(SIDE + 2)?;
    for (name, value) in &values {
        sizes = sizes.intersect(&PwAff::parameter(&unit, name)?.eq_set(&PwAff::constant(&unit, *value)?)?)?;
    }
    let names = &scop.statement(lead).iterators;
    let outer = loops.first();
    let others =
        leaves.iter().filter(|one| one.1.first().zip(outer).is_some_and(|(a, b)| std::ptr::eq(*a, *b)));
    let mut statements = vec![lead];
    statements.extend(
        others.map(|one| one.0.statement).filter(|id| *id != lead && scop.statement(*id).iterators == *names),
    );

    // The outermost pair of loops along which some value passes.
    let pairs = (1..depth(lead)).flat_map(|second| (0..second).map(move |first| [Some(first), Some(second)]));
    let mut best = None::<Plane>;
    for axes in pairs.chain((depth(lead) == 1).then_some([None, Some(0)])) {
        if best.as_ref().is_none_or(|best| best.arrows.is_empty()) {
            let next = plane(scop, &statements, axes, &sizes)?;
            best = if next.arrows.is_empty() { best.or(Some(next)) } else { Some(next) };
        }
    }
    let Some(Plane { axes, points, arrows }) = best.filter(|plane| !plane.points.is_empty()) else {
        return Ok(None);
    };
    let tiles = Vec::from_iter(loops.iter().filter_map(|inner| match &inner.step {
        Step::Tile(row, size @ 2..) if row.source_loop(lead).is_some_and(|at| axes.contains(&Some(at))) => {
            Some((row, *size))
        }
        _ => None,
    }));

    let ends = [0, 1].map(|at| {
        points.iter().fold((i64::MAX, i64::MIN), |(low, high), one| (low.min(one[at]), high.max(one[at])))
    });
    let place = |point: &[i64]| [1, 0].map(|at| MARGIN + CELL / 2 + (point[at] - ends[at].0) * CELL);
    let [width, height] = place(&[ends[0].1, ends[1].1]).map(|last| last + CELL);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="The iteration space" width="{width}" height="{height}" font-size="11" text-anchor="middle"><marker id="head{0}" viewBox="0 0 6 6" refX="10" refY="3" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L6 3L0 6z" fill="#b3401e"/></marker>"##,
        scop.region.place.line
    );
    for point in points.iter().filter(|_| !tiles.is_empty()) {
        let value = |slope: &[i64]| {
            axes.iter().zip(point).map(|(axis, value)| axis.map_or(0, |at| slope[at] * value)).sum::<i64>()
        };
        let colour = tiles
            .iter()
            .take(2)
            .fold(0, |all, (row, _)| 2 * all + value(row.slope(lead)).div_euclid(TILE).rem_euclid(2));
        let [x, y] = place(point).map(|middle| middle - CELL / 2);
        svg += &format!(
            r#"<rect x="{x}" y="{y}" width="{CELL}" height="{CELL}" fill="{}"/>"#,
            COLOURS[colour as usize]
        );
    }
    for pair in &arrows {
        let [x1, y1] = place(&pair[..2]);
        let [x2, y2] = place(&pair[2..]);
        svg += &format!(
            r##"<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="#b3401e" marker-end="url(#head{})"/>"##,
            scop.region.place.line
        );
    }
    svg.extend(
        points.iter().map(|point| place(point)).map(|[x, y]| format!(r#"<circle cx="{x}" cy="{y}" r="3"/>"#)),
    );
    for (at, axis) in axes.iter().enumerate().filter_map(|(at, axis)| Some((at, (*axis)?))) {
        let label = |along: i64, away: i64, text: &str| {
            let (x, y) = if at == 0 { (away, along + 4) } else { (along, away) };
            format!(r#"<text x="{x}" y="{y}">{}</text>"#, encode_text(text))
        };
        svg.extend((ends[at].0..=ends[at].1).map(|value| {
            label(MARGIN + CELL / 2 + (value - ends[at].0) * CELL, MARGIN - 12, &value.to_string())
        }));
        svg += &label((MARGIN + [height, width][at]) / 2, 12, &names[axis]);
    }

    let shown = Vec::from_iter(axes.iter().flatten().map(|at| &names[*at][..])).join(" and ");
    let sizes: String = values.iter().map(|(name, value)| format!(", {name} = {value}")).collect();
    let mut caption = format!("The first iterations of {} along {shown}{sizes}.", scop.statement(lead).name);
    caption += if arrows.is_empty() {
        " No value passes between them."
    } else {
        " Arrows pass values; long ones are drawn for one iteration."
    };
    if !tiles.is_empty() {
        let real = Vec::from_iter(
            tiles.iter().map(|(row, size)| format!("{size} along {}", formula(scop, row, lead))),
        );
        caption += &format!(" Tiles are drawn {TILE} wide, and are {}.", real.join(" and "));
    }
    Ok(Some((svg + "</svg>", caption)))
}
