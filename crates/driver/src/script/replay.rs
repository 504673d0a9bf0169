//! Takes a region through the user's steps, and finds the one to blame if the result is illegal.

use std::rc::Rc;

use scopc_frontend::{Diagnostic, Region, Span, Transformation};
use scopc_sched::{Checked, Editor, Illegal, Names, Order, check};
use scopc_scop::passes::{Draft, Licence, Pass, Step};
use scopc_scop::{Result, Scop, Witness};

use crate::fallback::LARGEST_PART;
use crate::illegal;
use crate::model::Model;
use crate::options::Options;
use crate::report::Note;
use crate::steps::{ADAPT, Line, Origin};
use crate::unit::Unit;

/// A result, or why the user's steps give none.
pub(crate) type Verdict<T> = std::result::Result<T, Note>;

#[derive(Clone)]
enum Entry {
    Line(Line),
    Directive(Transformation),
}

impl Entry {
    fn take(&self, scop: &Scop, editor: &mut Editor) -> std::result::Result<(), Illegal> {
        match self {
            Entry::Line(line) => editor.step(scop, &line.text),
            Entry::Directive(directive) => editor.transform(scop, directive),
        }
    }

    /// Its name in a message, and its pragma.
    fn subject(&self) -> (String, Option<Span>) {
        match self {
            Entry::Line(Line { text, origin: Origin::Elsewhere(place) }) if place.is_empty() => {
                (format!("`{text}`"), None)
            }
            Entry::Line(Line { text, origin: Origin::Elsewhere(place) }) => {
                (format!("`{text}` ({place})"), None)
            }
            Entry::Line(Line { origin: Origin::Pragma(span), .. }) => ("this step".into(), Some(*span)),
            Entry::Directive(directive) => ("this directive".into(), Some(directive.span)),
        }
    }

    fn refusal(&self, region: &Region, why: &str) -> Note {
        let (subject, pragma) = self.subject();
        Note::new(pragma.unwrap_or(region.place.pragma), format!("{subject} {why}"))
    }
}

/// The model that some steps ask for, and those that are left, which are on passes and loops.
fn model<'a>(first: &'a Region, lines: &[Line]) -> Verdict<(Model<'a>, Vec<Line>)> {
    let mut model = Model { region: first, largest_part: LARGEST_PART };
    let mut rest = Vec::new();
    for line in lines.iter().filter(|line| line.text != ADAPT) {
        let Some(("model", kind)) = line.text.split_once(':').map(|(verb, kind)| (verb.trim(), kind.trim()))
        else {
            rest.push(line.clone());
            continue;
        };
        let other = match kind {
            "coarse" => model.region.coarse.as_deref(),
            "plainer" => model.region.plainer.as_deref(),
            "apart" => {
                model.largest_part = 1;
                continue;
            }
            _ => None,
        };
        model.region = other
            .ok_or_else(|| Entry::Line(line.clone()).refusal(first, "names no model that this region has"))?;
    }
    Ok((model, rest))
}

/// A region after some steps. A copy costs little.
#[derive(Clone)]
pub struct Replay {
    options: Options,
    /// The bytes of the file.
    text: Rc<[u8]>,
    plain: Rc<Scop>,
    /// Present after a pass.
    draft: Option<Rc<Draft>>,
    /// The model after the passes, and the same without the false dependences on its temporaries, once that was needed.
    scop: Rc<Scop>,
    privatised: Rc<std::cell::OnceCell<Option<Rc<Scop>>>>,
    entries: Vec<Entry>,
    editor: Editor,
}

impl Replay {
    /// With no step yet.
    fn new(plain: Scop, options: &Options, text: &[u8]) -> Result<Replay> {
        let plain = Rc::new(plain);
        Ok(Replay {
            editor: Editor::new(&plain, options.scheduling())?,
            options: options.clone(),
            text: text.into(),
            scop: plain.clone(),
            plain,
            draft: None,
            privatised: Rc::default(),
            entries: Vec::new(),
        })
    }

    /// The region `first` after the steps in `lines`. `analyse` gets the model that those ask for.
    pub fn start(
        first: &Region,
        lines: &[Line],
        options: &Options,
        text: &[u8],
        analyse: impl FnOnce(Model) -> Result<Scop>,
    ) -> Result<Verdict<Replay>> {
        match model(first, lines) {
            Ok((model, rest)) => Replay::new(analyse(model)?, options, text)?.after(&rest),
            Err(note) => Ok(Err(note)),
        }
    }

    pub fn scop(&self) -> &Scop {
        &self.scop
    }

    pub fn editor(&self) -> &Editor {
        &self.editor
    }

    fn steps(&self) -> &[Step] {
        self.draft.as_ref().map_or(&[], |draft| &draft.steps)
    }

    /// Says why not, if it cannot run the pass that `rest` names, after its statements.
    fn pass(&mut self, rest: &str) -> Result<Option<String>> {
        let (heads, name) = rest.split_once(':').unwrap_or(("", rest));
        let Some(pass) = Pass::ALL.iter().find(|pass| pass.name() == name.trim()) else {
            return Ok(Some(format!(
                "names none of: {}",
                Vec::from_iter(Pass::ALL.iter().map(|pass| pass.name())).join(" ")
            )));
        };
        if !self.entries.is_empty() {
            return Ok(Some("has to come before the steps on loops".into()));
        }
        if !self.options.backend.rounds().iter().any(|round| round.contains(pass)) {
            return Ok(Some("is not for this target".into()));
        }
        if !matches!(self.plain.parts, scopc_scop::Part::Free(_)) {
            return Ok(Some("is for a region that is too large for passes".into()));
        }
        let draft = self.draft.clone().map_or_else(|| Draft::new(&self.plain).map(Rc::new), Ok)?;
        let nests: Option<Vec<_>> = heads.split_whitespace().map(|head| draft.nest(head)).collect();
        let Some(mut nests) = nests else {
            return Ok(Some("names a statement that is in no nest of the region".into()));
        };
        if nests.is_empty() {
            nests = draft.nests();
        }
        let licence = Licence {
            disabled: &self.options.disabled_passes,
            reassociate: self.options.reassociate,
            nests: &nests,
        };
        let Some(after) = draft.after(&[*pass], licence)? else {
            return Ok(Some("finds nothing to do".into()));
        };
        self.scop = after.scop(&self.plain)?.into();
        self.editor = Editor::new(&self.scop, self.options.scheduling())?;
        (self.draft, self.privatised) = (Some(after.into()), Rc::default());
        Ok(None)
    }

    fn enter(&mut self, entry: Entry) -> Result<Verdict<()>> {
        let why = match &entry {
            Entry::Line(line) if line.text == ADAPT => None,
            Entry::Line(line)
                if let Some(rest) =
                    line.text.strip_prefix("pass").filter(|rest| rest.starts_with([' ', ':'])) =>
            {
                self.pass(rest)?
            }
            _ => {
                self.entries.push(entry.clone());
                entry.take(&self.scop, &mut self.editor).err().map(words).transpose()?
            }
        };
        Ok(why.map_or(Ok(()), |why| Err(entry.refusal(&self.scop.region, &why))))
    }

    fn after_all(mut self, entries: impl Iterator<Item = Entry>) -> Result<Verdict<Replay>> {
        for entry in entries {
            if let Err(note) = self.enter(entry)? {
                return Ok(Err(note));
            }
        }
        Ok(Ok(self))
    }

    /// Takes more steps, which may lead to an illegal schedule. None of them may choose the model.
    pub fn after(self, lines: &[Line]) -> Result<Verdict<Replay>> {
        self.after_all(lines.iter().cloned().map(Entry::Line))
    }

    /// The editor after each number of entries on `scop`, up to the first that fails.
    fn editors(&self, scop: &Scop) -> Result<Vec<Editor>> {
        let mut editor = Editor::new(scop, self.options.scheduling())?;
        let mut all = vec![editor.clone()];
        all.extend(
            self.entries
                .iter()
                .map_while(|entry| entry.take(scop, &mut editor).ok().map(|()| editor.clone())),
        );
        Ok(all)
    }

    /// The message for the entry after which the schedule on `scop` is never legal again.
    fn blame(&self, scop: &Scop, editors: &[Editor], fault: Illegal) -> Result<Note> {
        let is_legal = |editor: &Editor| editor.tree(scop).and_then(|tree| check(scop, tree)).is_ok();
        let at = editors[..editors.len() - 1].iter().rposition(is_legal).unwrap_or(0);
        let Some(entry) = self.entries.get(at) else { return Err(fault.into()) };
        if let Illegal::Order { fault, pairs, .. } = &fault
            && let Some(pair) = Witness::of(scop, &scopc_isl::UnionMap::from_map(pairs)?)?
        {
            let (subject, pragma) = entry.subject();
            let message = |early: &str, late: &str| {
                format!("{subject} {fault} {early} and {late}, which depends on it")
            };
            let mut note = illegal::note(&self.text, scop, &Names::own(scop), &pair, message);
            note.marks.splice(..0, pragma.map(|span| (span, String::new())));
            return Ok(note);
        }
        Ok(entry.refusal(&scop.region, &words(fault)?))
    }

    /// The result of `last` on the checked schedule, and on whether it says how loops run.
    pub fn with_checked<T>(&self, last: impl FnOnce(Checked, bool) -> Result<T>) -> Result<Verdict<T>> {
        let judge = |scop, editor: &Editor| check(scop, editor.tree(scop)?);
        let mut scop = &*self.scop;
        let mut editors = None;
        let mut found = judge(scop, &self.editor);
        // The dependence that it breaks may be a false one, on a temporary.
        if matches!(found, Err(Illegal::Order { .. }))
            && self.draft.is_none()
            && matches!(scop.parts, scopc_scop::Part::Free(_))
        {
            if self.privatised.get().is_none() {
                _ = self.privatised.set(Draft::privatised(scop, &self.options.disabled_passes)?.map(Rc::new));
            }
            if let Some(Some(other)) = self.privatised.get()
                && let all = self.editors(other)?
                && let Some(editor) = all.get(self.entries.len())
            {
                (scop, found) = (other, judge(other, editor));
                editors = Some(all);
            }
        }
        match found {
            Ok(checked) => {
                let has_marks = self.editor.is_serialised || checked.tree().has_marks();
                match has_marks.then(|| self.options.backend.misfit(&checked)).transpose()?.flatten() {
                    Some(why) => Ok(Err(Note::new(scop.region.place.pragma, format!("the script {why}")))),
                    None => last(checked, has_marks).map(Ok),
                }
            }
            Err(fault) => self.blame(scop, &editors.map_or_else(|| self.editors(scop), Ok)?, fault).map(Err),
        }
    }

    /// The result of `last` on the schedule for the target. That decides how loops run, unless a step has said so.
    pub fn with_schedule<T>(&self, last: impl FnOnce(&Checked) -> Result<T>) -> Result<Verdict<T>> {
        self.with_checked(|checked, has_marks| {
            if has_marks {
                return last(&checked);
            }
            let (scop, order) = (checked.scop(), Order::of_loops(checked.tree())?);
            last(&self.options.backend.follow(scop, self.options.scheduling(), &order)?.check(scop)?)
        })
    }
}

/// What a step has done wrong, in words that follow its name.
fn words(fault: Illegal) -> Result<String> {
    match fault {
        Illegal::Isl(error) => Err(error.into()),
        Illegal::Step(why) => Ok(why),
        Illegal::Directive(why) => Ok(why.into()),
        other => Ok(format!("is refused: {other}")),
    }
}

/// The middle stages for a region with steps of the user's. OpenMP's directives count only if it has no others.
pub(crate) fn stages<T>(
    unit: &Unit,
    first: &Region,
    options: &Options,
    last: impl Fn(&Checked, &[Step]) -> Result<T>,
) -> Result<Verdict<T>> {
    let lines = &options.steering.steps;
    let directives =
        first.transformations.iter().rev().filter(|_| lines.is_empty()).cloned().map(Entry::Directive);
    let started =
        Replay::start(first, lines, options, &unit.file.text, |model| unit.analyse(model, options))?;
    let replay = match started.map_or_else(|note| Ok(Err(note)), |replay| replay.after_all(directives))? {
        Ok(replay) => replay,
        Err(note) => return Ok(Err(note)),
    };
    if options.device().is_some() && replay.editor.tree(&replay.scop).is_ok_and(|tree| tree.is_unrolled()) {
        unit.remark(Diagnostic::new(first.place.pragma, illegal::NO_UNROLLING));
    }
    replay.with_schedule(|checked| last(checked, replay.steps()))
}
