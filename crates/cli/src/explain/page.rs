//! The explanations as one page of HTML, with no scripts and no links to other files.

use html_escape::encode_text;
use scopc_driver::Compiled;
use scopc_driver::report::{Severity, line_of};
use scopc_frontend::SourceFile;

use super::region::Explanation;

const STYLE: &str = "\
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff; margin: 1.5em auto; padding: 0 1em; max-width: 110em }
h1 { font-size: 1.5em } h2 { font-size: 1.2em; border-top: 1px solid #ccd; padding-top: .8em } h3 { font-size: 1em }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(30em, 100%), 1fr)); gap: 0 1.5em }
.pair > * { min-width: 0 } figure { margin: 0; overflow: auto }
pre { font: 12.5px/1.4 ui-monospace, monospace; background: #f6f7f9; padding: .7em; overflow: auto; max-height: 44em; tab-size: 8 }
pre i { font-style: normal; color: #667; user-select: none } pre b { font: 600 12px system-ui, sans-serif; color: #005a8c; margin-left: 1.5em }
.warning { background: #fff4dc }";

/// `text` with line numbers, and `remark` after each line.
fn listing(text: &[u8], remark: impl Fn(usize) -> String) -> String {
    let text = String::from_utf8_lossy(text);
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let lines: String = lines
        .map(|(number, line)| format!("<i>{number:4}</i>  {}{}\n", encode_text(line), remark(number)))
        .collect();
    format!("<pre tabindex=\"0\">{lines}</pre>")
}

pub fn html(file: &SourceFile, compiled: &Compiled, summary: &[String], regions: &[Explanation]) -> String {
    let title = file.path.display().to_string();
    let title = encode_text(&title);
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}: scopc explain</title>\n<style>\n{STYLE}\n</style>\n<h1>{title}</h1>\n"
    );
    page += &format!("<pre>{}</pre>\n", encode_text(&summary.join("\n")));
    page.extend(
        compiled.warnings.iter().map(|text| {
            format!("<pre class=\"warning\">{}</pre>\n", encode_text(text.to_string().trim_end()))
        }),
    );
    let verdicts =
        regions.iter().flat_map(|region| &region.notes).filter(|note| note.message.starts_with("loop"));
    let verdicts = Vec::from_iter(verdicts.map(|note| (line_of(&file.text, note.marks[0].0), &note.message)));
    let source = listing(&file.text, |line| {
        verdicts
            .iter()
            .filter(|one| one.0 == line)
            .map(|one| format!("<b>{}</b>", encode_text(one.1)))
            .collect()
    });
    let (name, output) =
        compiled.files.first().map_or(("Output", &compiled.text), |(name, text)| (name, text));
    page += &format!(
        "<div class=\"pair\"><section><h3>Source</h3>{source}</section><section><h3>{}</h3>{}</section></div>\n",
        encode_text(name),
        listing(output, |_| String::new())
    );
    for Explanation { title, notes, schedule, picture, .. } in regions {
        let notes: String = notes
            .iter()
            .map(|note| note.render(Severity::Note, &file.path, &file.text).to_string())
            .collect();
        let figure = picture.as_ref().map(|(svg, caption)| {
            format!(
                "<h3>Iterations</h3><figure>{svg}<figcaption>{}</figcaption></figure>",
                encode_text(caption)
            )
        });
        page += &format!(
            "<h2>T{}</h2>\n<div class=\"pair\"><section><h3>Notes</h3><pre tabindex=\"0\">{}</pre></section><section><h3>Schedule</h3><pre>{}</pre>{}</section></div>\n",
            encode_text(&title[1..].replace('`', "")),
            encode_text(notes.trim_end()),
            encode_text(schedule),
            figure.unwrap_or_default()
        );
    }
    page + "</html>\n"
}
