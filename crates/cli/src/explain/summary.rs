//! The lines that `explain` opens with: one for each nest, with its verdict and what is in the way.

use scopc_driver::Unit;
use scopc_driver::report::line_of;
use scopc_frontend::{Diagnostic, Span};

pub struct Verdict {
    /// Where the nest starts.
    pub span: Span,
    pub words: String,
    pub obstacle: Option<Diagnostic>,
}

/// `modelled` has the verdicts on the nests that get new code.
pub fn lines(unit: &Unit, mut modelled: Vec<Verdict>) -> Vec<String> {
    let text = &unit.file.text;
    let path = unit.file.path.display();
    let kept = |words: &str, (span, why): &(Span, Diagnostic)| Verdict {
        span: *span,
        words: words.into(),
        obstacle: Some(why.clone()),
    };
    modelled.extend(unit.left_alone.borrow().iter().map(|one| kept("stays as written", one)));
    modelled.extend(unit.refused.borrow().iter().map(|one| kept("stays as written", one)));
    modelled.extend(unit.file.passed_over.iter().map(|one| kept("no region", one)));
    modelled.sort_by_key(|verdict| verdict.span.start);
    let line = |Verdict { span, words, obstacle }: Verdict| {
        let cause = obstacle.map(|Diagnostic { span: at, message, .. }| {
            let column = text[..at.start].iter().rev().take_while(|byte| **byte != b'\n').count() + 1;
            if at.start == span.start {
                format!(": {message}")
            } else {
                format!(": {message} (at {}:{column})", line_of(text, at))
            }
        });
        format!("{path}:{}: {words}{}", line_of(text, span), cause.unwrap_or_default())
    };
    modelled.into_iter().map(line).collect()
}
