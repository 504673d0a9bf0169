//! Prints the pragmas of loops and of teams.

use scopc_frontend::VarId;

use super::Printer;
use crate::{Operator, Pragma, Reduction, Value};

fn clause(start: &str, operands: impl IntoIterator<Item = String>) -> String {
    let operands = Vec::from_iter(operands);
    if operands.is_empty() { String::new() } else { format!(" {start}{})", operands.join(", ")) }
}

/// Only gcc makes vectors of a scan. clang warns that it cannot.
const HAS_SCANS: &str =
    "#if __GNUC__ >= 11 && !defined __clang__ && !defined __INTEL_COMPILER && !defined __NVCOMPILER";

impl Printer<'_> {
    /// Prints a pragma of a scan, without `#pragma`, for the compilers that know it.
    pub(super) fn scan_pragma(&mut self, text: String) {
        [HAS_SCANS.into(), format!("#pragma {text}"), "#endif".into()]
            .into_iter()
            .for_each(|line| self.line(line));
    }

    /// Without `#pragma`.
    pub fn pragma(&self, pragma: &Pragma) -> String {
        match pragma {
            Pragma::Unroll(None) => "unroll".into(),
            Pragma::Unroll(Some(count)) => format!("unroll {count}"),
            Pragma::Rolled => "GCC unroll 1".into(),
            Pragma::Simd { lanes, reductions } => {
                format!(
                    "omp simd{}{}",
                    clause("simdlen(", lanes.map(|lanes| lanes.to_string())),
                    self.reductions(reductions)
                )
            }
            Pragma::Scan(total) => {
                format!("omp simd reduction(inscan, +: {})", self.value(&Value::Temporary(*total)))
            }
            Pragma::Team { only_if, size, copied } => format!(
                "omp parallel{} num_threads({}){}",
                clause("if(", only_if.iter().map(|test| self.value(test))),
                self.value(&Value::Temporary(*size)),
                self.copies(copied)
            ),
            Pragma::Wait => "omp barrier".into(),
            Pragma::Threads { is_in_team, is_dynamic, only_if, team, copied, reductions } => format!(
                "omp {}for schedule({}){}{}{}{}",
                if *is_in_team { "" } else { "parallel " },
                if *is_dynamic { "dynamic" } else { "static" },
                clause("if(", only_if.iter().map(|test| self.condition(test))),
                clause("num_threads(", team.map(|team| self.value(&Value::Temporary(team)))),
                self.copies(copied),
                self.reductions(reductions),
            ),
        }
    }

    fn copies(&self, copied: &[VarId]) -> String {
        clause("firstprivate(", copied.iter().map(|id| self.variable(*id).to_owned()))
    }

    fn reductions(&self, reductions: &[Reduction]) -> String {
        let each = reductions.iter().map(|Reduction { operator, accumulators, length }| {
            let operator = match operator {
                Operator::Builtin(symbol) => (*symbol).into(),
                Operator::Declared(shared) => self.shared(shared),
            };
            let section =
                length.as_ref().map(|length| format!("[:{}]", self.int(length))).unwrap_or_default();
            let places = accumulators.iter().map(|place| self.value(place) + &section);
            clause(&format!("reduction({operator}: "), places)
        });
        each.collect()
    }
}
