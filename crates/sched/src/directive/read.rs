//! Reads a step, which is `VERB STATEMENTS: OBJECT`. `docs/scripts.md` has the language.

use scopc_scop::{Scop, StmtId};

use super::editor::lead;
use super::names::fault;
use super::{Action, Editor};
use crate::{Illegal, Row, Run};

pub(super) const RUNS: [(&str, Run); 8] = [
    ("serialise", Run::InOrder),
    ("vectorise", Run::Simd),
    ("vectorise-reduction", Run::SimdReduction),
    ("thread", Run::Threads),
    ("thread-dynamically", Run::UnevenThreads),
    ("grid", Run::Grid),
    ("grid-reduction", Run::GridReduction),
    ("pipeline", Run::Band),
];

const OTHER_VERBS: &str =
    "interchange reverse skew fuse split tile wavefront enclose unroll unroll-and-jam promote";

const LARGEST_NUMBER: i64 = 1 << 20;

type Outcome<T = ()> = Result<T, Illegal>;

/// The parts of `text` between the `separator`s that are in no brackets.
fn items(text: &str, separator: char) -> Vec<&str> {
    let mut open = 0;
    let is_end = |next: char| {
        open += i32::from("([{".contains(next)) - i32::from(")]}".contains(next));
        open == 0 && next == separator
    };
    text.split(is_end).map(str::trim).filter(|item| !item.is_empty()).collect()
}

fn number(text: &str) -> Outcome<i64> {
    match text.trim().parse() {
        Ok(number @ 1..=LARGEST_NUMBER) => Ok(number),
        _ => fault(format!("has `{}` in the place of a number from 1 to {LARGEST_NUMBER}", text.trim())),
    }
}

/// The parts of `WHAT by NUMBER`.
fn sized(text: &str) -> Outcome<(&str, i64)> {
    let Some((what, size)) = text.rsplit_once(" by ") else {
        return fault(format!("needs `by` and a number after `{text}`"));
    };
    Ok((what.trim(), number(size)?))
}

fn statements(scop: &Scop, names: &str) -> Outcome<Vec<StmtId>> {
    let known = || Vec::from_iter(scop.statements.iter().map(|one| &one.name[..])).join(" ");
    let find = |name| match scop.statement_named(name) {
        Some(id) => Ok(id),
        None => fault(format!("names the statement `{name}`, and the region has: {}", known())),
    };
    names.split_whitespace().map(find).collect()
}

impl Editor {
    /// Takes one step. After an error it is in no defined state.
    pub fn step(&mut self, scop: &Scop, text: &str) -> Outcome {
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let (head, object) =
            text.split_once(':').map_or((&text[..], ""), |(head, object)| (head, object.trim()));
        let (verb, subject) = head.split_once(' ').unwrap_or((head, ""));
        if RUNS.iter().all(|one| one.0 != verb) && !OTHER_VERBS.split(' ').any(|other| other == verb) {
            return fault(format!("starts with none of: {OTHER_VERBS} {}", RUNS.map(|one| one.0).join(" ")));
        }
        let groups = subject.split('|').map(|names| statements(scop, names)).collect::<Outcome<Vec<_>>>()?;
        let named = groups.concat();
        if let Some(twice) = (0..named.len()).find(|at| named[..*at].contains(&named[*at])) {
            return fault(format!("names {} twice", scop.statement(named[twice]).name));
        }
        match verb {
            "split" if groups.len() > 1 && groups.iter().all(|group| !group.is_empty()) => {
                let depth = if object.is_empty() {
                    0
                } else {
                    self.naming(scop, lead(scop, &named)).place(object)?
                };
                self.apply(&named, Action::Split(depth, groups.iter().map(Vec::len).collect()))
            }
            "split" => fault("needs groups of statements with `|` between them"),
            _ if groups.len() > 1 => fault("has a `|` between statements, which only `split` takes"),
            "fuse" => self.fuse(scop, &named, object),
            "serialise" if object.is_empty() => {
                self.is_serialised = true;
                Ok(())
            }
            _ if object.is_empty() && !["promote", "skew"].contains(&verb) => {
                fault("needs a `:` and the loops that it is for")
            }
            _ => self.each(scop, verb, &named, object),
        }
    }

    fn fuse(&mut self, scop: &Scop, named: &[StmtId], object: &str) -> Outcome {
        if named.len() < 2 {
            return fault("needs two statements or more");
        }
        let naming = self.naming(scop, lead(scop, named));
        let mut depths =
            items(object, ',').into_iter().map(|item| naming.place(item)).collect::<Outcome<Vec<_>>>()?;
        if depths.is_empty() {
            let is_apart =
                |depth: &usize| !named.iter().all(|id| self.state.sharing(naming.id, depth + 1).contains(id));
            depths.extend((0..naming.levels().len()).find(is_apart));
        }
        depths.into_iter().try_for_each(|depth| self.apply(named, Action::Fuse(depth)))
    }

    /// Takes the step for each of the `named` statements. With none, it is for all that have its loops.
    fn each(&mut self, scop: &Scop, verb: &str, named: &[StmtId], object: &str) -> Outcome {
        let mut left = if named.is_empty() { Vec::from_iter(scop.statement_ids()) } else { named.into() };
        let mut first_fault = None;
        let mut has_acted = false;
        while !left.is_empty() {
            let id = lead(scop, &left);
            let mut trial = self.clone();
            match trial.one(scop, verb, id, named, object) {
                Ok(done) => {
                    left.retain(|other| !done.contains(other));
                    (*self, has_acted) = (trial, true);
                }
                Err(why @ Illegal::Step(_)) if named.is_empty() => _ = first_fault.get_or_insert(why),
                Err(why) => return Err(why),
            }
            left.retain(|other| *other != id);
        }
        first_fault.filter(|_| !has_acted).map_or(Ok(()), Err)
    }

    /// Takes the step for statement `id`, and returns the others that it has thereby been taken for.
    fn one(
        &mut self,
        scop: &Scop,
        verb: &str,
        id: StmtId,
        named: &[StmtId],
        object: &str,
    ) -> Outcome<Vec<StmtId>> {
        let naming = self.naming(scop, id);
        let all = items(object, ',');
        let depths = || all.iter().map(|item| naming.depth(item)).collect::<Outcome<Vec<_>>>();
        let mut actions = Vec::new();
        match verb {
            "interchange" => {
                let wanted = depths()?;
                let mut places = wanted.clone();
                places.sort();
                if places.len() < 2 || places.windows(2).any(|pair| pair[0] == pair[1]) {
                    return fault("needs two different loops or more");
                }
                let mut order = Vec::from_iter(0..naming.levels().len());
                places.into_iter().zip(wanted).for_each(|(place, depth)| order[place] = depth);
                actions.push(Action::Interchange(order));
            }
            "reverse" => {
                for depth in depths()? {
                    actions.push(Action::Replace(depth, naming.row_at(depth)?.reversed()?));
                }
            }
            "skew" if object.contains("=>") => {
                for item in &all {
                    let Some((old, new)) = item.split_once("=>") else {
                        return fault(format!("needs a `=>` in `{item}`"));
                    };
                    let depth = naming.depth(old.trim())?;
                    naming.row_at(depth)?;
                    actions.push(Action::Replace(depth, naming.row(new.trim())?));
                }
            }
            "skew" => {
                actions.push(Action::Skew(all.iter().map(|item| naming.row(item)).collect::<Outcome<_>>()?))
            }
            "unroll-and-jam" => {
                let mut factors = Vec::new();
                for item in &all {
                    let (name, factor) = sized(item)?;
                    let Some(at) = naming.levels().len().checked_sub(naming.depth(name)? + 2) else {
                        return fault(format!(
                            "names the innermost loop of {}, which is for `unroll`",
                            naming.statement()
                        ));
                    };
                    factors.resize(factors.len().max(at + 1), 1);
                    factors[at] = factor;
                }
                actions.push(Action::Jam(factors));
            }
            "promote" => {
                let block = (!object.is_empty())
                    .then(|| sized(object).and_then(|(rows, columns)| Ok([number(rows)?, columns])));
                return self.promote(scop, id, block.transpose()?).map(|()| Vec::new());
            }
            "tile" => return self.tile(scop, id, named, object),
            _ => return self.mark(scop, verb, id, &all),
        }
        self.skewed.extend((verb == "skew").then_some(id));
        actions.into_iter().try_for_each(|action| self.apply(&[id], action)).map(|()| Vec::new())
    }

    /// A step that is for whole loops, with all statements in them. It returns those in the innermost.
    fn mark(&mut self, scop: &Scop, verb: &str, id: StmtId, all: &[&str]) -> Outcome<Vec<StmtId>> {
        let mut statements = Vec::new();
        for item in all {
            let naming = self.naming(scop, id);
            let (name, factor) = match verb == "unroll" && item.contains(" by ") {
                true => sized(item).map(|(name, factor)| (name, Some(factor)))?,
                false => (*item, None),
            };
            let is_added = ["wavefront", "enclose"].contains(&verb);
            let depth = if is_added { naming.place(name)? } else { naming.depth(name)? };
            statements = self.state.sharing(id, depth + 1);
            match RUNS.iter().find(|one| one.0 == verb) {
                Some((_, run)) => self.apply(&statements, Action::Run(depth, *run))?,
                None if verb == "unroll" => self.unroll(scop, id, depth, factor)?,
                None if verb == "enclose" => self.apply(&statements, Action::Enclose(depth))?,
                None => self.apply(&statements, Action::Wavefront(depth))?,
            }
            self.is_serialised |= verb == "serialise";
        }
        Ok(statements)
    }

    fn tile(&mut self, scop: &Scop, id: StmtId, named: &[StmtId], object: &str) -> Outcome<Vec<StmtId>> {
        let naming = self.naming(scop, id);
        let end = object.find(" inside ").or(object.rfind(" outermost")).unwrap_or(object.len());
        let all = items(&object[..end], ',').into_iter().map(sized).collect::<Outcome<Vec<_>>>()?;
        let depth = match object[end..].trim() {
            "" => all
                .iter()
                .map(|one| naming.depth(one.0))
                .collect::<Outcome<Vec<_>>>()?
                .into_iter()
                .min()
                .unwrap_or(0),
            place => naming.place(place)?,
        };
        let statements = self.state.sharing(id, depth + 1);
        let row = |text: &str| {
            if !text.contains('|') {
                return naming.along(text, &statements).map_err(|why| match why {
                    Illegal::Step(why) if statements.len() > 1 => {
                        Illegal::Step(format!("{why}; `split` takes a statement out of the loop"))
                    }
                    other => other,
                });
            }
            let formulas = items(text, '|');
            if formulas.len() != named.len() || !statements.iter().all(|id| named.contains(id)) {
                return fault("needs to name each statement of the loop, and a formula for each");
            }
            named.iter().zip(formulas).try_fold(Row::default(), |mut all, (id, formula)| {
                all.extend(&self.naming(scop, *id).row(formula)?);
                Ok(all)
            })
        };
        let actions =
            all.iter().zip(depth..).map(|((text, size), depth)| Ok(Action::Tile(depth, row(text)?, *size)));
        for action in actions.collect::<Outcome<Vec<_>>>()? {
            self.apply(&statements, action)?;
        }
        Ok(statements)
    }
}
