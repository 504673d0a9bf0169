//! The choices that the user makes for the search.

use std::str::FromStr;

/// Which nests share a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Neighbours that write the same array.
    Fused,
    Each,
    One,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Unroll(String, i64),
    Order(Vec<String>),
    /// The outermost loop in the pipeline.
    Pipeline(String),
    Tile(Option<(String, i64)>),
    Burst(i64),
    Tasks(Grouping),
    /// The most ports of one array.
    Ports(i64),
}

/// One choice that the search must keep, such as `S_1.unroll.j=16`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub(crate) text: String,
    /// A statement or an array.
    pub(crate) subject: String,
    pub(crate) choice: Choice,
}

const FORMS: &str = "expected STATEMENT.unroll.LOOP=N, STATEMENT.order=LOOP,..., STATEMENT.pipeline=LOOP, \
    STATEMENT.tile.LOOP=N, STATEMENT.tile=none, ARRAY.burst=N, ports=1|2|4, or tasks=fused|each|one";

impl FromStr for Pin {
    type Err = String;

    fn from_str(text: &str) -> Result<Pin, String> {
        let (key, value) = text.split_once('=').ok_or(FORMS)?;
        let number = || {
            value
                .parse::<std::num::NonZeroU16>()
                .map(|one| one.get().into())
                .map_err(|_| format!("`{value}` is not a number from 1 to 65535"))
        };
        let (subject, choice) = match (&Vec::from_iter(key.split('.'))[..], value) {
            (["tasks"], "fused") => ("", Choice::Tasks(Grouping::Fused)),
            (["tasks"], "each") => ("", Choice::Tasks(Grouping::Each)),
            (["tasks"], "one") => ("", Choice::Tasks(Grouping::One)),
            (["ports"], "1" | "2" | "4") => ("", Choice::Ports(number()?)),
            ([.., "burst"], _) if !matches!(number()?, 1 | 2 | 4 | 8 | 16 | 32 | 64) => {
                return Err("a burst is a power of two, up to 64 elements".into());
            }
            ([_, .., "burst"], _) => (&key[..key.len() - ".burst".len()], Choice::Burst(number()?)),
            ([subject, "unroll", name], _) => (*subject, Choice::Unroll((*name).into(), number()?)),
            ([subject, "order"], _) => {
                (*subject, Choice::Order(value.split(',').map(str::to_owned).collect()))
            }
            ([subject, "pipeline"], _) => (*subject, Choice::Pipeline(value.into())),
            ([subject, "tile", name], _) => (*subject, Choice::Tile(Some(((*name).into(), number()?)))),
            ([subject, "tile"], "none") => (*subject, Choice::Tile(None)),
            _ => return Err(FORMS.into()),
        };
        Ok(Pin { text: text.into(), subject: subject.into(), choice })
    }
}

impl std::fmt::Display for Pin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
