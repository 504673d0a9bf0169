//! The library's `script` module, for the package in `python/`. Records cross as JSON, and that package gives them types.

mod settings;

use std::path::PathBuf;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use scopc::script::{Region, Statement};
use scopc::{Diagnostic, Notation};
use serde_json::{Value, json};
use settings::Settings;

pyo3::create_exception!(_native, Failure, PyException, "Its argument is a list of diagnostics, as JSON.");

fn diagnostics(all: &[Diagnostic]) -> String {
    let record = |one: &Diagnostic| {
        let places = one.places.iter().map(|place| {
            json!({ "path": place.path.to_string_lossy(), "line": place.line, "column": place.column, "label": place.label })
        });
        json!({
            "is_error": one.is_error,
            "summary": one.summary,
            "places": Value::from_iter(places),
            "details": one.details,
            "text": one.to_string(),
        })
    };
    Value::from_iter(all.iter().map(record)).to_string()
}

fn failure(error: scopc::Error) -> PyErr {
    Failure::new_err(diagnostics(error.diagnostics()))
}

fn statement(own: &Statement) -> Value {
    let accesses = own.accesses.iter().map(|one| {
        json!({
            "array": one.array,
            "reads": one.reads,
            "writes": one.writes,
            "is_certain": one.is_certain,
            "relation": one.relation.to_string(),
        })
    });
    json!({
        "name": own.name,
        "line": own.line,
        "code": own.code,
        "counters": own.counters,
        "loops": own.loops,
        "domain": own.domain.to_string(),
        "accesses": Value::from_iter(accesses),
        "tree": own.tree,
    })
}

fn options(settings: &str) -> PyResult<scopc::Options> {
    let settings: Settings =
        serde_json::from_str(settings).map_err(|fault| PyValueError::new_err(fault.to_string()))?;
    settings.options().map_err(PyValueError::new_err)
}

/// The name and the bytes of each file.
type Files = Vec<(String, Vec<u8>)>;

/// Methods for one region take its position.
#[pyclass(unsendable, module = "scopc._native")]
struct Program(scopc::script::Program);

impl Program {
    fn region(&self, at: usize) -> &Region {
        &self.0.regions[at]
    }
}

#[pymethods]
impl Program {
    #[new]
    fn new(path: PathBuf, settings: &str) -> PyResult<Program> {
        scopc::script::Program::open(&path, &options(settings)?).map(Program).map_err(failure)
    }

    /// The function, the number and the line of each.
    fn regions(&self) -> Vec<(String, usize, usize)> {
        self.0.regions.iter().map(|one| (one.function().into(), one.number(), one.line())).collect()
    }

    fn diagnostics(&self) -> String {
        diagnostics(&self.0.diagnostics)
    }

    fn script(&self) -> String {
        self.0.script()
    }

    fn compile(&self, settings: &str) -> PyResult<(Vec<u8>, Files, String)> {
        let compiled = self.0.compile(&options(settings)?).map_err(failure)?;
        Ok((compiled.text, compiled.files, diagnostics(&compiled.diagnostics)))
    }

    fn schedules(&self, settings: &str, as_openscop: bool) -> PyResult<String> {
        let notation = if as_openscop { Notation::OpenScop } else { Notation::Isl };
        Ok(scopc::schedules(&self.0.path, &options(settings)?, notation).map_err(failure)?.0)
    }

    fn parameters(&self, at: usize) -> Vec<String> {
        self.region(at).parameters()
    }

    fn statements(&self, at: usize) -> PyResult<String> {
        Ok(Value::from_iter(self.region(at).statements().map_err(failure)?.iter().map(statement)).to_string())
    }

    fn dependences(&self, at: usize) -> [String; 3] {
        let all = self.region(at).dependences();
        [all.flow, all.anti, all.output].map(|one| one.to_string())
    }

    fn steps(&self, at: usize) -> Vec<String> {
        self.region(at).steps()
    }

    fn apply(&mut self, at: usize, steps: &str) -> PyResult<()> {
        self.0.regions[at].apply(steps).map_err(failure)
    }

    fn check(&self, at: usize, steps: &str) -> PyResult<()> {
        self.region(at).check(steps).map_err(failure)
    }

    fn undo(&mut self, at: usize) -> Option<Vec<String>> {
        self.0.regions[at].undo()
    }

    fn suggestion(&self, at: usize) -> PyResult<Vec<String>> {
        self.region(at).suggestion().map_err(failure)
    }

    fn schedule(&self, at: usize) -> PyResult<String> {
        Ok(self.region(at).schedule().map_err(failure)?.to_yaml())
    }

    fn outline(&self, at: usize) -> PyResult<String> {
        self.region(at).outline().map_err(failure)
    }

    fn picture(&self, at: usize) -> PyResult<Option<(String, String)>> {
        self.region(at).picture().map_err(failure)
    }

    fn signature(&self, at: usize) -> String {
        self.region(at).signature()
    }

    fn reaches(&self, at: usize, sizes: Vec<(String, i64)>) -> PyResult<Vec<(String, i64, i64)>> {
        self.region(at).reaches(&sizes).map_err(failure)
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Failure, Program};
}
