//! The sizes that the user gives kernels, in PPCG's notation.

use scopc_isl::{Dim, Set, Space, UnionMap, UnionSet, Val};

/// `{ kernel[k] -> tile[...]; kernel[k] -> block[...]; kernel[k] -> grid[...] }`, outermost dimension first. It is
/// kept as text, since isl's objects stay on their thread.
#[derive(Clone, Debug, Default)]
pub struct Sizes(Option<String>);

/// Those of one kernel. Each list may be empty.
#[derive(Default)]
pub struct Given {
    pub tile: Vec<i64>,
    pub block: Vec<i64>,
    pub grid: Vec<i64>,
}

/// The sizes of this many kernels are checked before any file is read, and those of others when they are built.
const CHECKED_AT_ONCE: usize = 100;

pub const LONGEST_TILE: i64 = 4096;

const FORM: &str = "expected sizes such as `{ kernel[0] -> tile[32,32]; kernel[k] -> block[8,32] }`";

impl std::str::FromStr for Sizes {
    type Err = String;

    fn from_str(text: &str) -> Result<Sizes, String> {
        let is_known = |all: UnionMap| {
            all.maps()?.iter().try_fold(true, |is_known, map| {
                let space = map.space()?;
                let kinds = ["tile", "block", "grid"].map(|kind| Some(kind.to_owned()));
                Ok(is_known
                    && space.tuple_name(Dim::In)?.as_deref() == Some("kernel")
                    && kinds.contains(&space.tuple_name(Dim::Out)?)
                    && (map.dim(Dim::In)?, map.dim(Dim::Param)?) == (1, 0)
                    && map.is_single_valued()?)
            })
        };
        match text.parse().and_then(is_known) {
            Ok(true) => {
                let sizes = Sizes(Some(text.to_owned()));
                (0..CHECKED_AT_ONCE).try_for_each(|kernel| sizes.of(kernel).map(drop))?;
                Ok(sizes)
            }
            _ => Err(FORM.into()),
        }
    }
}

impl Sizes {
    pub(crate) fn is_given(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn of(&self, kernel: usize) -> Result<Given, String> {
        let given = self.read(kernel).map_err(|error| error.to_string())?;
        let threads = given.block.iter().fold(1_i64, |all, one| all.saturating_mul(*one));
        let fault = match &given {
            Given { tile, block, grid } if tile.iter().chain(block).chain(grid).any(|size| *size < 1) => {
                "sizes start at 1"
            }
            Given { tile, .. } if tile.iter().any(|size| *size > LONGEST_TILE) => {
                "a tile has at most 4096 points along each loop"
            }
            Given { block, grid, .. } if block.len().max(grid.len()) > 3 => {
                "blocks and grids have at most three dimensions"
            }
            _ if threads > 1024 => "a block has at most 1024 threads",
            Given { block, .. } if block.len() == 3 && block[0] > 64 => {
                "a block has at most 64 threads along z"
            }
            _ => return Ok(given),
        };
        Err(format!("kernel[{kernel}]: {fault}"))
    }

    fn read(&self, kernel: usize) -> scopc_isl::Result<Given> {
        let mut given = Given::default();
        let Some(text) = &self.0 else { return Ok(given) };
        let one = Set::universe(&Space::named_set("kernel", 1)?)?.fix_val(
            Dim::Set,
            0,
            &Val::int(kernel as u64)?,
        )?;
        for set in UnionSet::from_set(&one)?.apply(&text.parse()?)?.sets()? {
            let values =
                (0..set.dim(Dim::Set)?).map(|at| Ok(set.dim_max_val(at)?.to_i64()?.unwrap_or(i64::MAX)));
            let values = values.collect::<scopc_isl::Result<_>>()?;
            match set.tuple_name()?.as_deref() {
                _ if set.is_empty()? => {}
                Some("tile") => given.tile = values,
                Some("block") => given.block = values,
                _ => given.grid = values,
            }
        }
        Ok(given)
    }
}
