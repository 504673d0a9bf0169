//! How steps name the loops of a statement, and the functions of its counters.

use scopc_isl::{Dim, Id, PwAff, Space};
use scopc_scop::{Scop, StmtId};

use super::apply::{Level, State};
use crate::{Illegal, Row, Step};

/// The words of isl's notation, and those of steps.
const RESERVED: &str = "and by ceil ceild exists false floor floord implies infinity infty inside max min mod nan not or outermost \
    rat the tiles true";

/// The names of the counters of statement `id`. One that is taken gets a prime.
pub fn counters(scop: &Scop, id: StmtId) -> Vec<String> {
    let mut all = Vec::new();
    for mut name in scop.statement(id).iterators.iter().cloned() {
        while all.contains(&name)
            || scop.region.parameter(&name).is_some()
            || RESERVED.split_whitespace().any(|word| name.eq_ignore_ascii_case(word))
        {
            name.push('\'');
        }
        all.push(name);
    }
    all
}

pub(super) fn fault<T>(message: impl Into<String>) -> Result<T, Illegal> {
    Err(Illegal::Step(message.into()))
}

/// One statement, and its loops.
#[derive(Clone, Copy)]
pub(super) struct Naming<'a> {
    pub scop: &'a Scop,
    pub state: &'a State,
    pub id: StmtId,
}

impl Naming<'_> {
    pub fn levels(&self) -> &[Level] {
        &self.state.0[&self.id].levels
    }

    pub fn statement(&self) -> &str {
        &self.scop.statement(self.id).name
    }

    /// The statement's function in `row`, as an expression. One with cases is in isl's notation.
    pub fn formula(&self, row: &Row) -> scopc_isl::Result<String> {
        let names = counters(self.scop, self.id);
        let function = row.function(self.id);
        let Some(only) = function.only_piece()? else { return Ok(function.to_string()) };
        let is_plain = function.dim(Dim::Param)? == 0 && !only.involves_locals()?;
        let Some(constant) = only.constant()?.to_i64()?.filter(|_| is_plain) else {
            let mut named = PwAff::from_aff(&only)?;
            for (at, name) in names.iter().enumerate() {
                named = named.set_dim_id(Dim::In, at, &Id::new(name)?)?;
            }
            let text = named.to_string();
            let inner = text.rsplit_once("[(").and_then(|split| split.1.strip_suffix(")] }"));
            return Ok(inner.unwrap_or(&text).into());
        };
        let terms = row.slope(self.id).iter().copied().zip(names.iter().map(String::as_str));
        let mut text = String::new();
        for (factor, name) in terms.chain([(constant, "")]).filter(|term| term.0 != 0) {
            text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(factor < 0)];
            text.extend((factor.abs() != 1 || name.is_empty()).then(|| factor.abs().to_string()));
            text += name;
        }
        Ok(if text.is_empty() { "0".into() } else { text })
    }

    /// The row that [`Naming::formula`] would give this `text` for.
    pub fn row(&self, text: &str) -> Result<Row, Illegal> {
        let names = counters(self.scop, self.id);
        let sizes =
            self.scop.region.variables.iter().filter(|one| one.is_parameter).map(|one| &one.tuple[..]);
        let words = Vec::from_iter(text.split(|next: char| !next.is_alphanumeric() && next != '_'));
        let is_used =
            |size: &&str| words.iter().any(|word| word.trim_start_matches(char::is_numeric) == *size);
        let sizes = Vec::from_iter(sizes.filter(is_used));
        let whole = format!("[{}] -> {{ [{}] -> [({text})] }}", sizes.join(", "), names.join(", "));
        let read = || -> scopc_isl::Result<_> {
            let function: PwAff = if text.contains('{') { text } else { &whole }.parse()?;
            let space = function.domain_space()?;
            let mut is_fit = space.dim(Dim::Set)? == names.len() && function.floor()?.is_equal(&function)?;
            for at in 0..space.dim(Dim::Param)? {
                is_fit &= space
                    .dim_name(Dim::Param, at)?
                    .is_some_and(|name| self.scop.region.parameter(&name).is_some());
            }
            let own = function.set_tuple_id(Dim::In, &Id::new(self.statement())?)?;
            let space: Space = self.scop.statement(self.id).domain.space()?.drop_all_params()?;
            is_fit.then(|| own.pullback(&scopc_isl::MultiAff::prefix(&space, &space)?)).transpose()
        };
        match read() {
            Ok(Some(function)) => Ok(Row::of_functions([(self.id, function)])?.0),
            Err(budget @ scopc_isl::Error::Budget) => Err(budget.into()),
            _ => {
                // isl has rejected the user's text, and no call of ours.
                scopc_isl::take_misuse();
                fault(format!(
                    "has `{text}`, which is no affine function of the counters of {} ({})",
                    self.statement(),
                    names.join(", ")
                ))
            }
        }
    }

    fn plain_name(&self, level: &Level) -> scopc_isl::Result<String> {
        Ok(match level {
            Level::Loop(Step::Point(row), ..) => self.formula(row)?,
            Level::Loop(Step::Tile(row, _), ..) => format!("tiles of {}", self.formula(row)?),
            Level::Loop(Step::Wavefront, ..) => "the wavefront".into(),
            Level::Boundary => "the tile".into(),
        })
    }

    /// The name of each level. The second with one name ends in `@2`.
    pub fn names(&self) -> scopc_isl::Result<Vec<String>> {
        let plain = self
            .levels()
            .iter()
            .map(|level| self.plain_name(level))
            .collect::<scopc_isl::Result<Vec<_>>>()?;
        let numbered =
            |(at, name): (usize, &String)| match plain[..at].iter().filter(|other| *other == name).count() {
                0 => name.clone(),
                earlier => format!("{name} @{}", earlier + 1),
            };
        Ok(plain.iter().enumerate().map(numbered).collect())
    }

    /// The depth of the level with this name. A loop that counts down also goes by its counter.
    pub fn depth(&self, text: &str) -> Result<usize, Illegal> {
        let names = self.names()?;
        let packed = |text: &str| text.replace(' ', "");
        let find = |text: &str| names.iter().position(|name| packed(name) == packed(text));
        if let Some(depth) = find(text) {
            return Ok(depth);
        }
        let (prefix, formula) = text.strip_prefix("tiles of ").map_or(("", text), |rest| ("tiles of ", rest));
        if let Ok(row) = self.row(formula) {
            for row in [&row, &row.reversed()?] {
                if let Some(depth) = find(&format!("{prefix}{}", self.formula(row)?)) {
                    return Ok(depth);
                }
            }
        }
        match names.is_empty() {
            true => fault(format!("names the loop `{text}`, and {} is in no loop", self.statement())),
            false => fault(format!(
                "names the loop `{text}`, and those of {} are: {}",
                self.statement(),
                names.join(", ")
            )),
        }
    }

    /// The row of the loop at this depth.
    pub fn row_at(&self, depth: usize) -> Result<&Row, Illegal> {
        match self.levels().get(depth) {
            Some(Level::Loop(Step::Point(row) | Step::Tile(row, _), ..)) => Ok(row),
            _ => fault(format!("needs a loop over a function of the counters of {}", self.statement())),
        }
    }

    /// The depth that `outermost`, `inside LOOP` or `LOOP` stands for.
    pub fn place(&self, text: &str) -> Result<usize, Illegal> {
        match text.strip_prefix("inside ") {
            Some(outer) => Ok(self.depth(outer.trim())? + 1),
            None if text == "outermost" => Ok(0),
            None => self.depth(text),
        }
    }

    /// The function of each of `statements` in tiles along `text`: that of the loop which it shares with this statement, or else
    /// the same formula.
    pub fn along(&self, text: &str, statements: &[StmtId]) -> Result<Row, Illegal> {
        let depth = self.depth(text).ok();
        let mates = depth.map(|depth| self.state.sharing(self.id, depth + 1)).unwrap_or_default();
        let mut all = Row::default();
        for id in statements.iter().copied() {
            let other = Naming { id, ..*self };
            match depth.filter(|_| mates.contains(&id)).or_else(|| other.depth(text).ok()) {
                Some(depth) => all.extend(other.row_at(depth)?),
                None => all.extend(&other.row(text)?),
            }
        }
        Ok(all)
    }
}
