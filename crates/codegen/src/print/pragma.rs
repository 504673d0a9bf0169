//! Prints the pragmas of loops.

use super::Printer;
use crate::{Operator, Pragma, Reduction, Value};

fn clause(start: &str, operands: impl IntoIterator<Item = String>) -> String {
    let operands = Vec::from_iter(operands);
    if operands.is_empty() { String::new() } else { format!(" {start}{})", operands.join(", ")) }
}

impl Printer<'_> {
    /// Without `#pragma`.
    pub(super) fn pragma(&self, pragma: &Pragma) -> String {
        match pragma {
            Pragma::Unroll(None) => "unroll".into(),
            Pragma::Unroll(Some(count)) => format!("unroll {count}"),
            Pragma::Simd { lanes, reductions } => {
                format!(
                    "omp simd{}{}",
                    clause("simdlen(", lanes.map(|lanes| lanes.to_string())),
                    self.reductions(reductions)
                )
            }
            Pragma::Threads { is_dynamic, only_if, team, copied, reductions } => format!(
                "omp parallel for schedule({}){}{}{}{}",
                if *is_dynamic { "dynamic" } else { "static" },
                clause("if(", only_if.iter().map(|test| self.condition(test))),
                clause("num_threads(", team.map(|team| self.value(&Value::Temporary(team)))),
                clause("firstprivate(", copied.iter().map(|id| self.variable(*id).to_owned())),
                self.reductions(reductions),
            ),
        }
    }

    fn reductions(&self, reductions: &[Reduction]) -> String {
        let each = reductions.iter().map(|Reduction { operator, accumulators }| {
            let operator = match operator {
                Operator::Builtin(symbol) => (*symbol).into(),
                Operator::Declared(shared) => self.shared(shared),
            };
            clause(&format!("reduction({operator}: "), accumulators.iter().map(|place| self.value(place)))
        });
        each.collect()
    }
}
