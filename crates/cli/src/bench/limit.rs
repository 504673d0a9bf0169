//! What bounds the speed of a kernel with constant sizes: OpenBLAS on products of the same shapes, one pass over its data, or
//! its own statements on data in the cache.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use scopc_driver::Options;
use scopc_frontend::{BinaryOp, Compiler, Scalar};
use scopc_isl::{Dim, Set};
use scopc_sched::product::{Kind, Product, Term};
use scopc_sched::{Checked, extent};
use scopc_scop::{Scop, Statement};

use super::cached;
use super::tools::Builder;
use crate::toolchain::FAST;

const RUNTIME: &str = include_str!("../../runtime/limit.c");

/// Memory bounds a kernel that has at least this many bytes, and at most this many instances for each element.
const LEAST_BYTES: i64 = 4 << 20;
const MOST_USES: i64 = 4;

/// A routine, the bytes of an element, and the rows, columns and depth.
type Call = (&'static str, u64, [i64; 3]);

pub enum Limit {
    Library(Vec<Call>),
    /// Those of the arrays that it only reads, and of the others.
    Bytes([i64; 2]),
    /// The code for a [`cached::SAMPLE`] of the work.
    Cache(Vec<String>),
}

/// The number of products that `term` adds up, if that is all it does.
fn products(term: &Term) -> Option<usize> {
    let is_operand = |term: &Term| matches!(term.kind, Kind::Operand(_));
    match &term.kind {
        Kind::Accumulator => Some(0),
        Kind::Binary(BinaryOp::Mul, a, b) if is_operand(a) && is_operand(b) => Some(1),
        Kind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => Some(products(a)? + products(b)?),
        _ => None,
    }
}

fn call(scop: &Scop, product: &Product) -> scopc_isl::Result<Option<Call>> {
    let domain = scop.statement(product.statement).domain.project_out_all_params()?;
    let value = &product.formula.value;
    let dims = domain.dim(Dim::Set)?;
    let mut sizes = [1; 3];
    for at in 0..dims {
        let role =
            if product.depth.iter().any(|one| one.0 == at) { 2 } else { usize::from(at == product.column) };
        sizes[role] *= extent(&domain, at)?.unwrap_or(1);
    }
    let shadow = |kept: &[usize]| {
        (0..dims)
            .filter(|at| !kept.contains(at))
            .try_fold(domain.clone(), |set: Set, at| set.eliminate(Dim::Set, at, 1))
    };
    let is_cut =
        |a, b| shadow(&[a])?.intersect(&shadow(&[b])?)?.is_subset(&shadow(&[a, b])?).map(|is_box| !is_box);
    let row = product.row;
    let column = product.column;
    let depth = product.depth[0].0;
    let [m, n, k] = sizes;
    let (routine, sizes) =
        match (products(value), is_cut(row, column)?, is_cut(row, depth)?, is_cut(column, depth)?) {
            (Some(1), false, false, false) => ("gemm", sizes),
            (Some(1), true, false, false) => ("syrk", [m, m, k]),
            (Some(2), true, false, false) => ("syr2k", [m, m, k]),
            (Some(1), false, true, false) => ("trmm", [m, n, m]),
            (Some(1), false, false, true) => ("trmm", [n, m, n]),
            (Some(1), true, true, true) => ("potrf", [m.max(n); 3]),
            _ => return Ok(None),
        };
    let fits = product.window.is_none() && sizes.iter().all(|size| i32::try_from(*size).is_ok());
    Ok((fits && matches!(value.ty, Scalar::Float | Scalar::Double)).then_some((
        routine,
        value.ty.size(),
        sizes,
    )))
}

/// Two triangles of about one size make a symmetric product, or an LU factorisation.
fn paired(calls: Vec<Call>) -> Vec<Call> {
    match calls[..] {
        [(first, bytes, a), (second, _, b)]
            if first == second && a.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= 2) =>
        {
            let both = [("trmm", "symm"), ("potrf", "getrf")].into_iter().find(|pair| pair.0 == first);
            both.map_or(calls, |pair| vec![(pair.1, bytes, a)])
        }
        _ => calls,
    }
}

fn bytes(scop: &Scop) -> scopc_isl::Result<Option<[i64; 2]>> {
    let (mut touched, mut written, mut instances) = (BTreeMap::<_, Set>::new(), Vec::new(), 0);
    for statement in &scop.statements {
        instances += statement.domain.project_out_all_params()?.count()?.to_i64()?.unwrap_or(0);
        for (access, _) in statement.body.accesses() {
            let own = access.relation.range()?.project_out_all_params()?;
            if !own.is_bounded()? {
                return Ok(None);
            }
            written.extend(access.kind.writes().then_some(access.variable));
            touched.insert(
                access.variable,
                touched.get(&access.variable).map_or(Ok(own.clone()), |all| all.union(&own))?,
            );
        }
    }
    let mut elements = 0;
    let mut bytes = [0; 2];
    for (id, all) in touched {
        let count = all.count()?.to_i64()?.unwrap_or(0);
        elements += count;
        bytes[usize::from(written.contains(&id))] +=
            count * scop.region.variable(id).element.size().unwrap_or(0) as i64;
    }
    Ok((bytes[0] + bytes[1] >= LEAST_BYTES && instances <= MOST_USES * elements).then_some(bytes))
}

impl Limit {
    pub fn of(checked: &Checked) -> scopc_scop::Result<Option<Limit>> {
        let scop = checked.scop();
        let mut calls = Vec::new();
        let is_constant =
            |statement: &Statement| statement.domain.project_out_all_params()?.is_subset(&statement.domain);
        if scop.statements.iter().any(|statement| is_constant(statement) != Ok(true)) {
            return Ok(None);
        }
        if let Some(lines) = cached::lines(checked)? {
            return Ok(Some(Limit::Cache(lines)));
        }
        for (leaf, _) in checked.tree().leaves() {
            if scop
                .statement(leaf.statement)
                .domain
                .free_dims()?
                .into_iter()
                .filter(|is_free| *is_free)
                .count()
                > 2
            {
                calls.push(leaf.product.as_ref().map(|product| call(scop, product)).transpose()?.flatten());
            }
        }
        Ok(match calls.is_empty() {
            true => bytes(scop)?.map(Limit::Bytes),
            false => calls.into_iter().collect::<Option<_>>().map(|calls| Limit::Library(paired(calls))),
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Limit::Library(calls) if calls.iter().all(|call| call.0 == calls[0].0) => calls[0].0,
            Limit::Library(_) => "BLAS",
            Limit::Bytes(_) => "memory",
            Limit::Cache(_) => "cache",
        }
    }

    /// The limit for so many `threads`, from the `seconds` of its program.
    pub fn seconds(&self, seconds: f64, threads: usize) -> f64 {
        if let Limit::Cache(_) = self { seconds * cached::SAMPLE as f64 / threads as f64 } else { seconds }
    }

    /// The program that times it, and its arguments. The build fails if OpenBLAS is needed and not installed.
    pub fn build(&self, builder: &Builder) -> Result<(PathBuf, Vec<String>)> {
        let words = |(routine, bytes, [m, n, k]): &Call| {
            [routine.to_string(), bytes.to_string(), m.to_string(), n.to_string(), k.to_string()]
        };
        // OpenMP would bind the threads of OpenBLAS to one core.
        let (flags, library, arguments) = match self {
            Limit::Library(calls) => {
                (&["-DBLAS"][..], Some("-lopenblas"), calls.iter().flat_map(words).collect())
            }
            Limit::Bytes(bytes) => (&FAST[..], None, bytes.map(|count| count.to_string()).to_vec()),
            Limit::Cache(lines) => return Ok((builder.build_with(lines)?, Vec::new())),
        };
        let (workshop, compiler): (_, Compiler) =
            (builder.workshop, Options { flags: Vec::new(), ..builder.options.clone() }.c_compiler());
        let mut command =
            workshop.build(&compiler, flags, &[workshop.write("limit.c", RUNTIME)?], "limit")?;
        workshop.finish(command.args(library), Some(builder.limit))?.success()?;
        Ok((workshop.path("limit"), arguments))
    }
}
