//! Pads the rows of a tile in shared memory against bank conflicts.

use std::collections::BTreeSet;

use super::shape::Shape;

/// Shared memory serves one word from each of this many banks at a time.
const BANKS: i64 = 32;
const WORD: i64 = 4;

/// For each row that threads share, how far each subscript of a reference moves in a step.
pub type Steps = Vec<Option<Vec<f64>>>;

/// The turns that the first threads of a block need for one reference to a tile with these `lengths`.
fn turns(shape: &Shape, steps: &Steps, lengths: &[i64], size: i64) -> usize {
    let mut words = BTreeSet::new();
    // Wide elements are served for half a warp at a time.
    for mut lane in 0..shape.threads().min(BANKS * WORD / size.max(WORD)) {
        let mut offset = 0;
        for (at, step) in steps.iter().enumerate().rev() {
            let points = lane % shape.block[at] * if at + 1 == steps.len() { 1 } else { shape.outputs(at) };
            let moves =
                step.iter().flatten().zip(lengths).fold(0, |all, (step, length)| all * length + *step as i64);
            (offset, lane) = (offset + points * moves, lane / shape.block[at]);
        }
        words.insert((offset * size).div_euclid(WORD));
    }
    (0..BANKS)
        .map(|bank| words.iter().filter(|word| word.rem_euclid(BANKS) == bank).count())
        .max()
        .unwrap_or(0)
}

/// `lengths` with the shortest last one at which the `references` take the fewest turns.
pub fn padded(shape: &Shape, references: &[Steps], lengths: &[i64], size: i64) -> Vec<i64> {
    let longer = |extra| {
        let mut lengths = lengths.to_vec();
        lengths.last_mut().into_iter().for_each(|last| *last += extra);
        lengths
    };
    let cost =
        |lengths: &Vec<i64>| references.iter().map(|steps| turns(shape, steps, lengths, size)).sum::<usize>();
    (0..=WORD).map(longer).min_by_key(cost).expect("there are candidates")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_walk_down_a_column_needs_padding() {
        let shape = Shape {
            tile: vec![32],
            block: vec![32],
            grid: vec![],
            chunk: 32,
            may_shrink: false,
            shared_bytes: 0,
            reduction: crate::kernel::reduction::Kind::None,
        };
        let last = |step: [f64; 2], length, size| {
            padded(&shape, &[vec![Some(step.to_vec())]], &[32, length], size)[1]
        };
        assert_eq!(last([0.0, 1.0], 32, 8), 32);
        assert_eq!(last([1.0, 0.0], 32, 8), 33);
        assert_eq!(last([1.0, 0.0], 33, 4), 33);
        assert_eq!(last([1.0, 1.0], 31, 4), 32);
        assert_eq!(last([1.0, 0.0], 64, 2), 66);
    }
}
