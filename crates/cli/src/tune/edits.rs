//! The ways to vary one step of a script. What is illegal is refused later, like any script.

/// Each with its rank.
const TILE_FACTORS: [(f64, f64); 6] =
    [(1.0, 2.0), (1.0, 0.5), (0.2, 4.0), (0.2, 0.25), (0.1, 1.4), (0.1, 0.7)];
const JAM_FACTORS: [(f64, f64); 2] = [(0.5, 2.0), (0.5, 0.5)];

#[derive(Clone, PartialEq)]
pub struct Edit {
    pub old: String,
    /// It is empty if the step goes.
    pub new: String,
}

/// The edits of `step`, with the higher rank for the more promising. If it is for a product, `block` has the counters along the
/// rows and the columns of its block, and how many those are.
pub fn edits(step: &str, block: Option<[(&str, i64); 2]>) -> Vec<(f64, Edit)> {
    let Some((verb, rest)) = step.split_once(' ') else { return Vec::new() };
    let words = Vec::from_iter(step.split(' '));
    let with = |at: usize, word: String| [&words[..at], &[&word], &words[at + 1..]].concat().join(" ");
    let mut all = Vec::new();
    for at in (2..words.len()).filter(|at| words[at - 1] == "by") {
        let digits = words[at].trim_end_matches(',');
        let Ok(size) = digits.parse::<i64>() else { continue };
        let along = block.iter().flatten().find(|one| one.0 == words[at - 2]).map(|one| one.1);
        let (factors, unit) = match verb {
            "tile" => (&TILE_FACTORS[..], along.unwrap_or(if size >= 32 { 8 } else { 1 })),
            "unroll-and-jam" => (&JAM_FACTORS[..], 1),
            _ => continue,
        };
        for (rank, factor) in factors {
            let new = (size as f64 * factor / unit as f64).round().max(1.0) as i64 * unit;
            all.push((*rank, with(at, format!("{new}{}", &words[at][digits.len()..]))));
        }
    }
    match (verb, block) {
        ("thread", _) => all.push((0.3, format!("thread-dynamically {rest}"))),
        ("thread-dynamically", _) => all.push((0.3, format!("thread {rest}"))),
        ("vectorise", None) => all.push((0.1, String::new())),
        ("unroll-and-jam", _) => all.push((0.3, String::new())),
        ("promote", Some([(_, rows), _])) => all.extend(
            [rows - 2, rows + 2]
                .into_iter()
                .filter(|rows| *rows > 0)
                .map(|rows| (0.15, with(words.len() - 3, rows.to_string()))),
        ),
        _ => {}
    }
    all.into_iter()
        .filter(|one| one.1 != step)
        .map(|(rank, new)| (rank, Edit { old: step.into(), new }))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(step: &str, block: Option<[(&str, i64); 2]>) -> Vec<String> {
        edits(step, block).into_iter().map(|one| one.1.new).collect()
    }

    #[test]
    fn tiles_of_a_product_hold_whole_blocks() {
        let block = Some([("i", 6), ("j", 24)]);
        assert_eq!(
            texts("tile S_1: j by 168 outermost", block)[..2],
            ["tile S_1: j by 336 outermost", "tile S_1: j by 96 outermost"]
        );
        assert_eq!(texts("promote S_1: 6 by 24", block), ["promote S_1: 4 by 24", "promote S_1: 8 by 24"]);
    }

    #[test]
    fn each_factor_of_a_step_varies() {
        let all = texts("unroll-and-jam S_1: i by 2, t by 1", None);
        let objects = Vec::from_iter(all.iter().map(|step| step.trim_start_matches("unroll-and-jam S_1: ")));
        assert_eq!(objects, ["i by 4, t by 1", "i by 1, t by 1", "i by 2, t by 2", ""]);
    }
}
