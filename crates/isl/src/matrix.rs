//! Relations as matrices of constraints, which is how tools other than isl exchange them.

use crate::wrap::Take;
use crate::{Dim, Error, Map, Result, Val};

/// A convex piece of a relation.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    pub outputs: usize,
    pub inputs: usize,
    /// The variables of which some value has to exist.
    pub locals: usize,
    /// Each has 0 if the sum is zero or 1 if it is not negative, the factors of the outputs, inputs, locals and parameters, and
    /// a constant.
    pub rows: Vec<Vec<i64>>,
}

impl Matrix {
    /// It has no tuple names.
    pub fn map(&self, parameters: &[String]) -> Result<Map> {
        let names = |stem, count| Vec::from_iter((0..count).map(|at| format!("{stem}{at}")));
        let all = [("o", self.outputs), ("i", self.inputs), ("e", self.locals), ("p", parameters.len())];
        let all = all.map(|(stem, count)| names(stem, count));
        let constraint = |row: &Vec<i64>| {
            let terms =
                row[1..].iter().zip(all.iter().flatten()).map(|(factor, name)| format!("{factor}*{name} + "));
            let relation = if row[0] == 0 { "=" } else { ">=" };
            format!("{}{} {relation} 0 and ", String::from_iter(terms), row[row.len() - 1])
        };
        let mut body = String::from_iter(self.rows.iter().map(constraint)) + "true";
        let [outputs, inputs, locals, sizes] = all.each_ref().map(|names| names.join(", "));
        if self.locals > 0 {
            body = format!("exists ({locals} : {body})");
        }
        let mut set =
            format!("[{sizes}] -> {{ [{inputs}] -> [{outputs}] : {body} }}").parse::<Map>()?.wrap()?;
        for (at, name) in parameters.iter().enumerate() {
            set = set.set_dim_id(Dim::Param, at, &crate::Id::new(name)?)?;
        }
        set.unwrap()
    }
}

impl Map {
    /// Its pieces. An equality that defines an output has a negative factor for it, and they come in the order of the outputs.
    pub fn matrices(&self) -> Result<Vec<Matrix>> {
        let pieces = self.raw().get_basic_map_list()?;
        let (outputs, inputs) = (self.dim(Dim::Out)?, self.dim(Dim::In)?);
        let mut all = Vec::new();
        for at in 0..pieces.size()? {
            let piece = pieces.get_at(at)?;
            let kinds = [
                piece.equalities_matrix(Dim::Out, Dim::In, Dim::Div, Dim::Param, Dim::Cst)?,
                piece.inequalities_matrix(Dim::Out, Dim::In, Dim::Div, Dim::Param, Dim::Cst)?,
            ];
            let mut rows = Vec::new();
            for (kind, matrix) in (0..).zip(&kinds) {
                for at in 0..matrix.rows()? {
                    let mut row = vec![kind];
                    for column in 0..matrix.cols()? {
                        let value = Val::take(matrix.get_element_val(at, column)?)?.to_i64()?;
                        row.push(
                            value
                                .ok_or_else(|| Error::Failed("a constraint has more than 64 bits".into()))?,
                        );
                    }
                    if kind == 0 && row[1..=outputs].iter().rfind(|factor| **factor != 0) > Some(&0) {
                        row.iter_mut().for_each(|factor| *factor = -*factor);
                    }
                    rows.push(row);
                }
            }
            rows.sort_by_key(|row| {
                (row[0], row[1..=outputs].iter().rposition(|factor| *factor != 0).unwrap_or(outputs))
            });
            all.push(Matrix { outputs, inputs, locals: piece.dim(Dim::Div)? as usize, rows });
        }
        Ok(all)
    }
}
