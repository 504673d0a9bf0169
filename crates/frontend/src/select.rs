//! Chooses the regions of a file that get a model.

use crate::{Models, Region, detect, extract, text};

/// The regions of a file that are wanted.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// Only those in this function.
    pub function: Option<&'a str>,
    /// Not those in these functions, or that start on these lines.
    pub skipped: &'a [String],
    /// The loops that can be modelled, whatever the pragmas.
    pub autodetect: bool,
}

/// Those that the user has opted out go to `skipped`.
pub fn regions<'a>(
    outline: &'a text::Outline<'a>,
    wanted: Selection,
    skipped: &mut Vec<(String, usize)>,
) -> Models<Region> {
    let unit = outline.unit;
    unit.check_directives(!wanted.autodetect)?;
    let is_off = |token| unit.directives(token).is_ok_and(|all| all.is_off);
    let mut is_taken = |function: &str, line: usize, is_off: bool| {
        let is_skipped =
            is_off || wanted.skipped.iter().any(|one| one == function || one.parse() == Ok(line));
        skipped.extend(is_skipped.then(|| (function.to_owned(), line)));
        !is_skipped
    };
    if wanted.autodetect {
        let mut all = Vec::new();
        for body in outline.body_sites(wanted.function).iter().flatten() {
            let is_off = unit.pragmas_before(body.body()).iter().any(|one| is_off(one.before));
            all.extend(
                detect::regions(body)
                    .into_iter()
                    .filter(|one| is_taken(body.function_name(), one.place.line, is_off)),
            );
        }
        return Ok(all.into_iter().map(Ok).collect());
    }
    let sites = outline.sites(|name, start| {
        wanted.function.is_none_or(|only| name == Some(only))
            && is_taken(name.unwrap_or_default(), start.origin.line, is_off(start.before))
    });
    Ok(sites?.map(|site| extract::region(unit, &site?)).collect())
}
