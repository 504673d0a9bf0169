//! A note for each loop of the source.

use scopc_frontend::{ExprKind, Role, SourceLoop};
use scopc_hls::Pipeline;
use scopc_isl::{Dim, Result, UnionMap};
use scopc_sched::{Checked, Leaf, Loop, Run, Step, among};
use scopc_scop::{Scop, StmtId, Witness};

use crate::Target;
use crate::pipeline::Unit;
use crate::report::{Note, line_of};

pub struct Loops<'a> {
    unit: &'a Unit<'a>,
    scop: &'a Scop,
    leaves: Vec<(&'a Leaf, Vec<&'a Loop>)>,
    dependences: UnionMap,
    pipelines: Vec<Pipeline<'a>>,
}

/// What became of the loop at `depth` for one statement, which is now in `loops`.
fn treatment(leaf: &Leaf, loops: &[&Loop], depth: usize) -> Vec<String> {
    let (id, mut words) = (leaf.statement, Vec::<String>::new());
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
    pub fn new(unit: &'a Unit, checked: &'a Checked, pipelines: Vec<Pipeline<'a>>) -> Result<Loops<'a>> {
        let scop = checked.scop();
        Ok(Loops {
            unit,
            scop,
            leaves: checked.tree().leaves(),
            dependences: scop.dependences.all()?,
            pipelines,
        })
    }

    /// The same for a design.
    fn pipelined(&self, id: StmtId, depth: usize) -> Vec<String> {
        let (statement, mut words) = (self.scop.statement(id), Vec::new());
        for nest in self.pipelines.iter().filter(|nest| nest.statements.contains(&statement.name)) {
            for (_, unroll, is_pipelined) in
                nest.loops.iter().filter(|one| one.0 == statement.iterators[depth])
            {
                let limit = nest.ii.1.map(|limit| format!(" (limited by {limit})")).unwrap_or_default();
                words.extend(
                    is_pipelined.then(|| format!("pipelined with an estimated II of {}{limit}", nest.ii.0)),
                );
                words.extend((*unroll > 1).then(|| format!("unrolled {unroll} times")));
            }
        }
        words
    }

    fn verdict(&self, leaf: &Leaf, loops: &[&Loop], depth: usize) -> String {
        let mut words = [self.pipelined(leaf.statement, depth), treatment(leaf, loops, depth)].concat();
        let is_at_once = |word: &String| {
            ["parallel", "vectorised", "pipelined"].iter().any(|start| word.starts_with(start))
        };
        if !words.iter().any(is_at_once)
            && (self.pipelines.is_empty() || !words.iter().any(|word| word.starts_with("unrolled")))
        {
            words.insert(0, "sequential".into());
        }
        words.sort_by_key(|word| !is_at_once(word));
        Vec::from_iter(
            words.iter().enumerate().filter(|(at, word)| !words[..*at].contains(word)).map(|one| &one.1[..]),
        )
        .join(", ")
    }

    /// A dependence between two iterations of the loop at `depth` around `statements`. One that passes a value comes first.
    fn carried(&self, statements: &[StmtId], depth: usize) -> Result<Option<Witness>> {
        for dependences in [&self.scop.dependences.flow, &self.dependences] {
            let mut carried = UnionMap::empty()?;
            for map in among(self.scop, dependences, statements)?.maps()? {
                let tied = (0..depth).try_fold(map, |map, at| map.equate(Dim::In, at, Dim::Out, at))?;
                carried =
                    carried.add_map(&tied.subtract(&tied.equate(Dim::In, depth, Dim::Out, depth)?)?)?;
            }
            if let Some(witness) = Witness::of(self.scop, &carried)? {
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }

    fn add_dependence(&self, note: &mut Note, pair: &Witness) {
        let scop = self.scop;
        let Some(meeting) = &pair.meeting else {
            let barrier = pair.instances.iter().map(|one| one.0).find(|id| scop.statement(*id).is_barrier);
            note.marks.extend(
                barrier.map(|id| {
                    (scop.source(id).span, "this may touch any memory, so it keeps its place".into())
                }),
            );
            return;
        };
        let (array, verb) =
            (&scop.region.variable(meeting.variable).name, |writes| if writes { "writes" } else { "reads" });
        let [(first, writes), (second, overwrites)] = meeting.accesses;
        let place = |span, end: usize| {
            if span == Default::default() { scop.source(pair.instances[end].0).span } else { span }
        };
        let (early, late) = (
            format!("{} {} it", pair.iteration(scop, 0), verb(writes)),
            format!("{} then {} it", pair.iteration(scop, 1), verb(overwrites)),
        );
        match first == second {
            true => note.marks.push((place(first, 0), format!("{early}; {late}"))),
            false => note.marks.extend([(place(first, 0), early), (place(second, 1), late)]),
        }
        note.details.push(format!("the loop carries a dependence through `{array}`"));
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
        match self.unit.options.target {
            Target::Hls(_) => None,
            _ if has_threads => Some("its iterations are independent, and the threads share another loop"),
            _ if !is_allowed => Some("its iterations are independent, and threads are switched off"),
            _ => Some("its iterations are independent, and too little work for threads"),
        }
    }

    fn note(&self, source: &SourceLoop) -> Result<Option<Note>> {
        let (scop, depth) = (self.scop, source.depth);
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
        let (name, verdict) =
            (&scop.statement(lead.statement).iterators[depth], self.verdict(lead, around, depth));
        let (mut note, mut lines) =
            (Note::new(source.header, format!("loop `{name}`: {verdict}")), Vec::new());
        for (leaf, loops) in &inside {
            let (line, own) = (
                line_of(&self.unit.file.text, scop.source(leaf.statement).span),
                self.verdict(leaf, loops, depth),
            );
            note.details.extend(
                (own != verdict && !lines.contains(&line)).then(|| format!("around line {line}: {own}")),
            );
            lines.push(line);
        }
        let statements = Vec::from_iter(scop.statement_ids().filter(|id| is_inside(*id)));
        if !scop.parts.free().iter().any(|part| statements.iter().all(|id| part.contains(id))) {
            return Ok(Some(
                note.with("it holds too many statements to analyse at once, so it keeps its order"),
            ));
        }
        match self.carried(&statements, depth)? {
            Some(pair) => self.add_dependence(&mut note, &pair),
            None if verdict.starts_with("sequential") => {
                note.details.extend(self.unused_freedom(around).map(String::from))
            }
            None => {}
        }
        Ok(Some(note))
    }

    /// In the order of the source.
    pub fn notes(&self) -> Result<Vec<Note>> {
        let region = &self.scop.region;
        let mut notes: Vec<_> =
            region.loops.iter().filter_map(|one| self.note(one).transpose()).collect::<Result<_>>()?;
        notes.extend(region.statements.iter().filter(|one| one.body.has_loop()).map(|one| {
            let start = scopc_frontend::Span { end: one.span.start + 1, ..one.span };
            Note::new(start, "loop: sequential")
                .with("its iterations are not an affine set, so it runs as written")
        }));
        notes.sort_by_key(|note| note.marks[0].0.start);
        Ok(notes)
    }
}
