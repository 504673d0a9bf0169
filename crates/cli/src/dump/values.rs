//! The value analysis and the passes as data.

use scopc_scop::passes::Step;
use scopc_scop::zones::{Ends, Zones};
use scopc_scop::{Result, Scop, Statement};
use serde_json::{Map, Value, json};

pub fn zones(scop: &Scop) -> Result<Value> {
    let zones = Zones::new(scop)?;
    let left_out = zones.left_out().into_iter().map(|(name, why)| (name.to_owned(), why.to_string().into()));
    Ok(json!({
        "statements": statements(scop, &scop.statements)?,
        "left_out": Map::from_iter(left_out),
        "constants": zones.constants(),
        "timepoints": zones.timepoints()?.to_string(),
        "reaching_definitions": zones.reaching_definitions(Ends::ZONE)?.to_string(),
        "definitions_of_uses": zones.definitions_of_uses()?.to_string(),
        "lifetimes": zones.lifetimes()?.to_string(),
        "unused": zones.unused()?.to_string(),
        "written_values": zones.written_values()?.to_string(),
        "known_from_writes": zones.known_from_writes()?.to_string(),
        "known_from_loads": zones.known_from_loads()?.to_string(),
    }))
}

pub fn passes(scop: &Scop, steps: &[Step]) -> Result<Value> {
    let step = |step: &Step| {
        Ok(
            json!({ "pass": step.pass.name(), "changes": step.notes, "statements": statements(scop, &step.statements)? }),
        )
    };
    steps.iter().map(step).collect()
}

fn statements(scop: &Scop, statements: &[Statement]) -> Result<Value> {
    let statement = |statement: &Statement| {
        Ok(
            json!({ "domain": statement.domain.to_string(), "code": scopc_codegen::statement_text(&scop.region, statement)?.1 }),
        )
    };
    statements.iter().map(statement).collect()
}
