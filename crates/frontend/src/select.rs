//! Chooses the regions of a file that get a model.

use crate::{Diagnostic, Models, Region, Span, detect, split, text};

pub type Judge<'a> = &'a dyn Fn(&Region) -> Result<(), Diagnostic>;

/// What a file has beside its regions.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LeftOut {
    /// The function and the line of each region that the user has opted out.
    pub skipped: Vec<(String, usize)>,
    /// Each loop or function in which no region was detected, with the reason.
    pub passed_over: Vec<(Span, Diagnostic)>,
}

/// The regions of a file that are wanted.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// Only those in this function.
    pub function: Option<&'a str>,
    /// Not those in these functions, or that start on these lines.
    pub skipped: &'a [String],
    /// The loops that can be modelled, whatever the pragmas.
    pub autodetect: bool,
    /// With `(k, n)`, loops are detected only in every `n`th function, from number `k` on.
    pub lane: Option<(usize, usize)>,
    /// Says why a detected region would lead nowhere, so that those inside it are tried.
    pub judge: Option<Judge<'a>>,
    /// Whether statements and loops have to stay those of the source, since a stored schedule or tuning names them.
    pub keeps_loops: bool,
    /// Whether the whole normal form is wanted even where the model would gain nothing by it.
    pub insists: bool,
    /// Whether the data has to be copied, which takes dense arrays.
    pub is_for_device: bool,
    /// Whether the program is built without OpenMP.
    pub is_serial: bool,
}

pub fn regions<'a>(
    outline: &'a text::Outline<'a>,
    wanted: Selection,
    LeftOut { skipped, passed_over }: &mut LeftOut,
) -> Models<Region> {
    let unit = outline.unit;
    unit.check_directives(!wanted.autodetect)?;
    let is_off = |token| unit.directives(token).is_ok_and(|all| all.is_off);
    let mut is_taken = |function: &str, line: usize, is_off: bool| {
        let is_skipped =
            is_off || wanted.skipped.iter().any(|text| text == function || text.parse() == Ok(line));
        skipped.extend(is_skipped.then(|| (function.to_owned(), line)));
        !is_skipped
    };
    if wanted.autodetect {
        let mut all = Vec::new();
        let in_teams = if wanted.is_serial || wanted.is_for_device || wanted.keeps_loops {
            Default::default()
        } else {
            outline.called_by_teams()
        };
        let (first, step) = wanted.lane.unwrap_or((0, 1));
        for body in outline.body_sites(wanted.function).into_iter().skip(first).step_by(step) {
            let body = match body {
                Ok(body) => &body.with_openmp(!wanted.is_serial),
                Err(reason) => {
                    passed_over.push((reason.span, reason));
                    continue;
                }
            };
            let is_off = unit.pragmas_before(body.body()).iter().any(|pragma| is_off(pragma.before));
            all.extend(
                detect::regions(body, wanted, in_teams.contains(&body.function), passed_over)
                    .into_iter()
                    .filter(|region| is_taken(body.function_name(), region.place.line, is_off)),
            );
        }
        return Ok(all.into_iter().map(Ok).collect());
    }
    let sites = outline.sites(|name, start| {
        wanted.function.is_none_or(|only| name == Some(only))
            && is_taken(name.unwrap_or_default(), start.origin.line, is_off(start.before))
    });
    let models =
        |site: Result<text::Site<'a>, _>| split::regions(&site?.with_openmp(!wanted.is_serial), wanted);
    let each = sites?.map(models).flat_map(|found| match found {
        Ok(all) => all.into_iter().map(Ok).collect(),
        Err(reason) => vec![Err(reason)],
    });
    Ok(each.collect())
}
