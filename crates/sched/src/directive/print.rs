//! Directives as text, one to a line.

use scopc_scop::{Scop, StmtId};

use super::apply::{Level, State};
use super::{Action, Directive, Nest, Plan};
use crate::{Illegal, Run, Step};

impl Plan {
    /// The lines for one of its nests. Each names loops as they are after those before it.
    pub fn lines(&self, scop: &Scop, nest: &Nest) -> Result<Vec<String>, Illegal> {
        let mut state = State::new(&self.source, &nest.statements);
        let mut lines = Vec::new();
        for directive in &nest.directives {
            state.apply(directive)?;
            lines.extend(Line { scop, state: &state, directive }.text()?);
        }
        Ok(lines)
    }
}

/// A directive that has just been applied.
struct Line<'a> {
    scop: &'a Scop,
    state: &'a State,
    directive: &'a Directive,
}

impl Line<'_> {
    fn names(&self, statements: &[StmtId]) -> String {
        Vec::from_iter(statements.iter().map(|id| &self.scop.statement(*id).name[..])).join(" ")
    }

    /// The first of the deepest statements, in whose counters loops are named.
    fn lead(&self) -> StmtId {
        let deepest =
            self.directive.statements.iter().rev().max_by_key(|id| self.scop.statement(**id).iterators.len());
        *deepest.expect("a directive has a statement")
    }

    fn levels(&self) -> &[Level] {
        &self.state.0[&self.lead()].levels
    }

    fn level(&self, depth: usize) -> scopc_isl::Result<String> {
        Ok(match &self.levels()[depth] {
            Level::Loop(Step::Point(row), _) => row.text(self.scop, self.lead())?,
            Level::Loop(Step::Tile(row, _), _) => format!("tiles of {}", row.text(self.scop, self.lead())?),
            Level::Loop(Step::Wavefront, _) => "the wavefront".into(),
            Level::Boundary => "the tile".into(),
        })
    }

    /// Where the level at `depth` stands.
    fn place(&self, depth: usize) -> scopc_isl::Result<String> {
        match (0..depth).rfind(|outer| matches!(self.levels()[*outer], Level::Loop(..))) {
            Some(outer) => Ok(format!("inside {}", self.level(outer)?)),
            None => Ok("outermost".into()),
        }
    }

    /// There is none for a directive that changes nothing.
    fn text(&self) -> scopc_isl::Result<Option<String>> {
        let mut subject = self.names(&self.directive.statements);
        let loops =
            || (0..self.levels().len()).map(|depth| self.level(depth)).collect::<scopc_isl::Result<Vec<_>>>();
        let (verb, object) = match &self.directive.action {
            Action::Interchange(_) => ("interchange", loops()?.join(", ")),
            Action::Skew(_) => ("skew", loops()?.join(", ")),
            Action::Fuse(depth) => ("fuse", self.place(*depth)?),
            Action::Split(depth, sizes) => {
                let mut rest = &self.directive.statements[..];
                let groups =
                    sizes.iter().filter_map(|size| rest.split_off(..*size)).map(|group| self.names(group));
                subject = Vec::from_iter(groups).join(" | ");
                ("split", self.place(*depth)?)
            }
            Action::Tile(_, row, size) => {
                ("tile", format!("{} by {size}", row.text(self.scop, self.lead())?))
            }
            Action::Wavefront(depth) => ("wavefront", self.place(*depth)?),
            Action::Enclose(depth) => ("enclose", self.place(*depth)?),
            Action::Run(depth, run) => (verb(*run), self.level(*depth)?),
            Action::Jam(factors) => {
                let depths = (0..self.levels().len()).rev().skip(1);
                let jammed = depths.zip(factors).filter(|(_, factor)| **factor > 1);
                let each = jammed.map(|(depth, factor)| Ok(format!("{} by {factor}", self.level(depth)?)));
                match each.collect::<scopc_isl::Result<Vec<_>>>()?.join(", ") {
                    none if none.is_empty() => return Ok(None),
                    some => ("unroll-and-jam", some),
                }
            }
            Action::Promote(product) => {
                let iterators = &self.scop.statement(product.statement).iterators;
                let row = &iterators[product.row];
                let column = &iterators[product.column];
                (
                    "promote",
                    format!(
                        "operands, and blocks of {} along {row} by {} along {column}",
                        product.rows,
                        product.columns()
                    ),
                )
            }
        };
        Ok(Some(format!("{verb} {subject}: {object}")))
    }
}

fn verb(run: Run) -> &'static str {
    match run {
        Run::InOrder => "serialise",
        Run::Simd => "vectorise",
        Run::SimdReduction => "vectorise-reduction",
        Run::Threads => "thread",
        Run::UnevenThreads => "thread-dynamically",
        Run::Grid => "grid",
        Run::GridReduction => "grid-reduction",
        Run::Band => "pipeline",
    }
}
