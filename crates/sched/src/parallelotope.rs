//! Estimates a statement's instances within some loops as a slanted box.

use crate::row::Slope;

/// A step in a statement's iterators.
pub type Direction = Vec<f64>;

const EPSILON: f64 = 1e-9;

pub fn is_zero(value: f64) -> bool {
    value.abs() < EPSILON
}

/// How far the function with `slope` moves in one step along `direction`.
pub fn along(slope: &[i64], direction: &[f64]) -> f64 {
    slope.iter().zip(direction).map(|(a, b)| *a as f64 * b).sum()
}

pub fn unit(dims: usize, at: usize) -> Slope {
    (0..dims).map(|dim| i64::from(dim == at)).collect()
}

/// For each of `slopes` that is independent of those before it, the direction in which it grows by
/// one while the others stand still. Iterators that no slope fixes stand still too.
pub fn directions<'a>(dims: usize, slopes: impl IntoIterator<Item = &'a [i64]>) -> Vec<Option<Direction>> {
    let mut free: Vec<Direction> =
        (0..dims).map(|at| unit(dims, at).into_iter().map(|one| one as f64).collect()).collect();
    let mut found: Vec<Option<Direction>> = Vec::new();
    for slope in slopes {
        let pivot = free.iter().rposition(|direction| !is_zero(along(slope, direction))).map(|at| {
            let pivot = free.remove(at);
            let speed = along(slope, &pivot);
            pivot.into_iter().map(|part| part / speed).collect::<Direction>()
        });
        if let Some(pivot) = &pivot {
            for other in free.iter_mut().chain(found.iter_mut().flatten()) {
                let drift = along(slope, other);
                other.iter_mut().zip(pivot).for_each(|(part, step)| *part -= drift * step);
            }
        }
        found.push(pivot);
    }
    found
}

/// The edges of the box: a direction, and the number of points along it.
pub struct Parallelotope {
    edges: Vec<(Direction, f64)>,
    spans: Vec<f64>,
}

impl Parallelotope {
    /// The box in which each iterator takes its number in `spans` of values, and each function in
    /// `limits` takes its number.
    pub fn new(spans: &[f64], mut limits: Vec<(Slope, f64)>) -> Parallelotope {
        limits.extend(spans.iter().enumerate().map(|(at, span)| (unit(spans.len(), at), *span)));
        limits.sort_by(|a, b| a.1.total_cmp(&b.1));
        let found = directions(spans.len(), limits.iter().map(|(slope, _)| &slope[..]));
        let edges =
            found.into_iter().zip(&limits).filter_map(|(edge, limit)| Some((edge?, limit.1))).collect();
        Parallelotope { edges, spans: spans.to_vec() }
    }

    pub fn volume(&self) -> f64 {
        self.edges.iter().map(|(_, points)| points).product()
    }

    /// The number of values that the function with `slope` takes.
    pub fn span(&self, slope: &[i64]) -> f64 {
        let boxed: f64 =
            self.edges.iter().map(|(edge, points)| along(slope, edge).abs() * (points - 1.0)).sum();
        let whole: f64 = slope.iter().zip(&self.spans).map(|(a, span)| a.abs() as f64 * (span - 1.0)).sum();
        1.0 + boxed.min(whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skewed_tile_reaches_further_than_its_size() {
        let tile = Parallelotope::new(&[500.0, 1000.0], vec![(vec![1, 0], 8.0), (vec![2, 1], 32.0)]);
        assert_eq!((tile.volume(), tile.span(&[0, 1])), (256.0, 46.0));
    }

    #[test]
    fn a_dependent_row_has_no_direction() {
        let found = directions(2, [&[1, 0][..], &[2, 0], &[1, 1]]);
        assert_eq!(found, [Some(vec![1.0, -1.0]), None, Some(vec![0.0, 1.0])]);
    }
}
