//! A note for each loop of the source.

use std::collections::BTreeMap;

use scopc_codegen::DeviceCode;
use scopc_driver::Unit;
use scopc_driver::report::{Note, line_of};
use scopc_frontend::{Diagnostic, ExprKind, Role, SourceLoop, Span};
use scopc_isl::{Result, UnionMap};
use scopc_sched::{Checked, Leaf, Loop, Run, Step};
use scopc_scop::{Meeting, Scop, StmtId, Witness};

use super::cause::{self, Cause};
use super::summary::Verdict;

const TEMPORARIES: &str = "only temporaries tie its iterations together, and copies of those would not pay";

pub struct Loops<'a> {
    unit: &'a Unit<'a>,
    scop: &'a Scop,
    leaves: Vec<(&'a Leaf, Vec<&'a Loop>)>,
    dependences: UnionMap,
    /// The depths of the loops around each statement that the code may cut into shares for threads.
    cuts: BTreeMap<StmtId, Vec<usize>>,
    device: Option<&'a dyn DeviceCode>,
}

/// What became of the loop at `depth` for one statement, which is now in `loops`.
fn treatment(leaf: &Leaf, loops: &[&Loop], depth: usize) -> Vec<String> {
    let id = leaf.statement;
    let mut words = Vec::<String>::new();
    for (at, inner) in loops.iter().enumerate() {
        let (Step::Point(row) | Step::Tile(row, _)) = &inner.step else { continue };
        if row.source_loop(id) != Some(depth) {
            continue;
        }
        let is_front = at > 0 && matches!(loops[at - 1].step, Step::Wavefront);
        words.extend(match inner.run {
            Run::Threads | Run::UnevenThreads if is_front => {
                Some("parallel along a wavefront of tiles".into())
            }
            Run::Threads | Run::UnevenThreads => Some("parallel".into()),
            Run::Grid => Some("parallel on the GPU".into()),
            Run::GridReduction => Some("parallel on the GPU, as a reduction".into()),
            Run::Simd => Some("vectorised".into()),
            Run::SimdReduction => Some("vectorised as a reduction".into()),
            Run::InOrder | Run::Band => None,
        });
        words.extend(
            (row.slope(id).iter().filter(|factor| **factor != 0).count() > 1).then(|| "skewed".into()),
        );
        if let Step::Tile(_, size @ 2..) = inner.step {
            words.push(format!("tiled by {size}"));
        }
        let jam = (loops.len() - 1 - at)
            .checked_sub(1)
            .and_then(|at| leaf.jam.get(at))
            .filter(|_| leaf.product.is_none());
        words.extend(
            jam.filter(|factor| **factor > 1)
                .map(|factor| format!("unrolled {factor} times into the innermost loop")),
        );
    }
    match &leaf.product {
        Some(product) if depth == product.row => {
            words.push(format!("with {} rows of a product in registers", product.rows))
        }
        Some(product) if depth == product.column => {
            words.retain(|word| word != "vectorised");
            words.insert(0, "vectorised".into());
            words.push(format!("with {} columns of a product in registers", product.columns()));
        }
        _ => {}
    }
    words
}

impl<'a> Loops<'a> {
    pub fn new(
        unit: &'a Unit,
        checked: &'a Checked,
        device: Option<&'a dyn DeviceCode>,
    ) -> Result<Loops<'a>> {
        let scop = checked.scop();
        let cuts = |id| {
            let rows = if unit.options.tile_size.is_none() {
                scopc_sched::cut_rows(checked, id)?
            } else {
                Vec::new()
            };
            Ok((id, rows.iter().filter_map(|row| row.source_loop(id)).collect()))
        };
        Ok(Loops {
            cuts: scop.statement_ids().map(cuts).collect::<Result<_>>()?,
            unit,
            scop,
            leaves: checked.tree().leaves(),
            dependences: scop.dependences.all()?,
            device,
        })
    }

    /// What the device does with all nests, if it does not follow the schedule's marks.
    fn benefit(&self) -> Option<&'static str> {
        self.device.and_then(DeviceCode::benefit)
    }

    fn verdict(&self, leaf: &Leaf, loops: &[&Loop], depth: usize) -> String {
        let statement = self.scop.statement(leaf.statement);
        let on_device = self.device.map(|code| code.treatment(&statement.name, &statement.iterators[depth]));
        let mut words = [on_device.unwrap_or_default(), treatment(leaf, loops, depth)].concat();
        if self.cuts[&leaf.statement].contains(&depth) {
            words.insert(0, "parallel".into());
        }
        let is_at_once = |word: &String| {
            ["parallel", "vectorised", "pipelined"].iter().any(|start| word.starts_with(start))
        };
        if !words.iter().any(is_at_once)
            && (self.benefit().is_none() || !words.iter().any(|word| word.starts_with("unrolled")))
        {
            words.insert(0, "sequential".into());
        }
        words.sort_by_key(|word| !is_at_once(word));
        Vec::from_iter(
            words.iter().enumerate().filter(|(at, word)| !words[..*at].contains(word)).map(|one| &one.1[..]),
        )
        .join(", ")
    }

    /// What to say about `cause` in a few words.
    fn obstacle(&self, cause: &Cause) -> Option<Diagnostic> {
        match cause {
            Cause::Opaque(why) => Some(why.clone()),
            Cause::Temporaries => None,
            Cause::Dependence(pair, is_certain) => {
                let Meeting { variable, accesses: [_, (span, _)], .. } = pair.meeting.as_ref()?;
                let span = if *span == Default::default() {
                    self.scop.source(pair.instances[1].0).span
                } else {
                    *span
                };
                let verb = if *is_certain { "carries" } else { "may carry" };
                Some(Diagnostic::new(
                    span,
                    format!(
                        "the loop {verb} a dependence through `{}`",
                        self.scop.region.variable(*variable).name
                    ),
                ))
            }
        }
    }

    fn add_cause(&self, note: &mut Note, cause: &Cause) {
        let scop = self.scop;
        let obstacle = self.obstacle(cause);
        let Cause::Dependence(pair @ Witness { meeting: Some(meeting), .. }, is_certain) = cause else {
            match obstacle {
                Some(why) => {
                    note.marks.push((why.span, format!("{}, so the statement keeps its place", why.message)))
                }
                None if note.message.contains("sequential") => note.details.push(TEMPORARIES.into()),
                None => {}
            }
            return;
        };
        let verb = |writes: bool| {
            [["may read", "may write"], ["reads", "writes"]][usize::from(*is_certain)][usize::from(writes)]
        };
        let [(first, writes), (second, overwrites)] = meeting.accesses;
        let place = |span, end: usize| {
            if span == Default::default() { scop.source(pair.instances[end].0).span } else { span }
        };
        let early = format!("{} {} it", pair.iteration(scop, 0), verb(writes));
        let late = format!("{} then {} it", pair.iteration(scop, 1), verb(overwrites));
        match first == second {
            true => note.marks.push((place(first, 0), format!("{early}; {late}"))),
            false => note.marks.extend([(place(first, 0), early), (place(second, 1), late)]),
        }
        note.details.extend(obstacle.map(|why| why.message));
        let mut is_sum = false;
        scop.statement(pair.instances[0].0).body.walk(&mut |expr| {
            is_sum |= matches!(&expr.kind, ExprKind::Assign(Some(_), target, _) if target.span == first && first == second)
                && expr.ty.scalar().is_some_and(|ty| !ty.is_integer());
        });
        if is_sum && !self.unit.options.reassociate && note.message.contains("sequential") {
            note.details.push(
                "hint: --reassociate allows the terms in another order, which changes the rounding".into(),
            );
        }
    }

    /// Why a loop with independent iterations has no threads. The busiest statement in it is now in `loops`.
    fn unused_freedom(&self, loops: &[&Loop]) -> Option<&'static str> {
        let has_threads = loops.iter().any(|inner| inner.run.has_threads() || inner.run.is_grid());
        let is_allowed = !self.unit.options.steering.choices.without.contains(&scopc_sched::Feature::Threads);
        match self.benefit() {
            Some(_) => None,
            _ if has_threads => Some("its iterations are independent, and the threads share another loop"),
            _ if !is_allowed => Some("its iterations are independent, and threads are switched off"),
            _ => Some("its iterations are independent, and too little work for threads"),
        }
    }

    /// The note on a loop, and what keeps it sequential.
    fn note(&self, source: &SourceLoop) -> Result<Option<(Note, Option<Diagnostic>)>> {
        let scop = self.scop;
        let depth = source.depth;
        let is_inside = |id: StmtId| {
            source.statements.contains(&scop.statement(id).origin)
                && scop.statement(id).iterators.len() > depth
        };
        let mut inside = Vec::from_iter(self.leaves.iter().filter(|one| {
            is_inside(one.0.statement) && scop.source(one.0.statement).role == Role::Computation
        }));
        inside.sort_by_key(|one| {
            std::cmp::Reverse((scop.statement(one.0.statement).iterators.len(), one.1.len()))
        });
        let Some((lead, around)) = inside.first() else { return Ok(None) };
        let name = &scop.statement(lead.statement).iterators[depth];
        let verdict = self.verdict(lead, around, depth);
        let mut note = Note::new(source.header, format!("loop `{name}`: {verdict}"));
        let mut lines = Vec::new();
        for (leaf, loops) in &inside {
            let line = line_of(&self.unit.file.text, scop.source(leaf.statement).span);
            let own = self.verdict(leaf, loops, depth);
            note.details.extend(
                (own != verdict && !lines.contains(&line)).then(|| format!("around line {line}: {own}")),
            );
            lines.push(line);
        }
        let statements = Vec::from_iter(scop.statement_ids().filter(|id| is_inside(*id)));
        if !scop.parts.free().iter().any(|part| statements.iter().all(|id| part.contains(id))) {
            let why = "it holds too many statements to analyse at once, so it keeps its order";
            return Ok(Some((note.with(why), Some(Diagnostic::new(source.header, why)))));
        }
        let obstacle = match cause::carried(scop, &self.dependences, &statements, depth)? {
            Some(cause) => {
                self.add_cause(&mut note, &cause);
                self.obstacle(&cause).or(Some(Diagnostic::new(source.header, TEMPORARIES)))
            }
            None => {
                let why = self.unused_freedom(around);
                note.details.extend(why.filter(|_| verdict.starts_with("sequential")).map(String::from));
                why.map(|why| Diagnostic::new(source.header, why))
            }
        };
        Ok(Some((note, obstacle)))
    }

    /// What the statements of the nest around `source` get, in a few words. It is empty if that is nothing.
    fn gains(&self, source: &SourceLoop) -> Vec<&'static str> {
        let leaves = Vec::from_iter(
            self.leaves
                .iter()
                .filter(|one| source.statements.contains(&self.scop.statement(one.0.statement).origin)),
        );
        let has =
            |test: &dyn Fn(&Loop) -> bool| leaves.iter().flat_map(|one| &one.1).any(|inner| test(inner));
        let has_product = leaves.iter().any(|one| one.0.product.is_some());
        let all = [
            ("a GPU kernel", has(&|inner| inner.run.is_grid())),
            (self.benefit().unwrap_or_default(), self.benefit().is_some()),
            ("threads", has(&|inner| inner.run.has_threads())),
            ("vectors", has_product || has(&|inner| matches!(inner.run, Run::Simd | Run::SimdReduction))),
            ("register blocks", has_product),
            ("tiles", has(&|inner| matches!(inner.step, Step::Tile(_, 2..)) && !inner.run.has_threads())),
        ];
        all.into_iter().filter(|one| one.1).map(|one| one.0).collect()
    }

    /// The notes in the order of the source, and the verdict on each nest.
    pub fn notes(&self) -> Result<(Vec<Note>, Vec<Verdict>)> {
        let region = &self.scop.region;
        let mut notes = Vec::new();
        let mut verdicts = Vec::<Verdict>::new();
        for source in &region.loops {
            let Some((note, obstacle)) = self.note(source)? else { continue };
            notes.push(note);
            if source.depth == 0 {
                let gains = self.gains(source);
                let is_parallel = gains.first().is_some_and(|first| {
                    ["a GPU kernel", "threads"].contains(first) || self.benefit() == Some(first)
                });
                let words = if gains.is_empty() {
                    "sequential".into()
                } else {
                    gains.join(", ") + if is_parallel { "" } else { "; no threads" }
                };
                verdicts.push(Verdict {
                    span: source.header,
                    words,
                    obstacle: obstacle.filter(|_| !is_parallel),
                });
            }
        }
        for (one, why) in region
            .statements
            .iter()
            .filter(|statement| statement.body.has_loop())
            .filter_map(|one| Some((one, one.obstacle.as_ref()?)))
        {
            let mut note = Note::new(Span { end: one.span.start + 1, ..one.span }, "loop: sequential");
            note.marks.push((why.span, why.message.clone()));
            notes.push(note.with("its iterations are not an affine set, so it runs as written"));
            verdicts.extend(one.iterators.is_empty().then(|| Verdict {
                span: one.span,
                words: "sequential".into(),
                obstacle: Some(why.clone()),
            }));
        }
        notes.sort_by_key(|note| note.marks[0].0.start);
        Ok((notes, verdicts))
    }
}
