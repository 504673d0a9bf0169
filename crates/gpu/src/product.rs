//! Recognises offloads whose work is that of some matrix products, so that a benchmark can time a library on the
//! same sizes.

use scopc_codegen::{Int, Node, Value, condition, value};
use scopc_frontend::{Access, BinaryOp, Body, ExprKind, Scalar, Subscript};
use scopc_isl::Dim;
use scopc_scop::offload::{interval, product, subscript};
use scopc_scop::{Bounds, Result, Scop, Statement, StmtId};

pub struct Product {
    /// The call that reports its sizes.
    pub nodes: Vec<Node>,
}

/// The iterators that the subscripts of `access` depend on.
fn iterators(access: &Access, depth: usize) -> Result<Vec<bool>> {
    let is_used = |at| {
        access.subscripts.iter().try_fold(false, |found, subscript| match subscript {
            Subscript::Affine(function) => {
                Ok(found || function.gist(&function.domain()?)?.involves_dims(Dim::In, at, 1)?)
            }
            Subscript::Dynamic(_) => Ok(true),
        })
    };
    (0..depth).map(is_used).collect()
}

/// `c += a * b` over a box, where each of up to three iterators is missing from one of them.
fn of(scop: &Scop, statement: &Statement) -> Result<Option<Product>> {
    let Body::Expr(expr) = &statement.body else { return Ok(None) };
    let mut arrays = Vec::<&Access>::new();
    let mut sums = 0;
    let mut is_plain = true;
    expr.walk(&mut |part| match &part.kind {
        ExprKind::Access(access) if !access.subscripts.is_empty() => arrays.extend(
            arrays.iter().all(|other| other.is_same_element(access) != Ok(true)).then_some(&**access),
        ),
        ExprKind::Binary(BinaryOp::Add, ..) | ExprKind::Assign(Some(BinaryOp::Add), ..) => sums += 1,
        ExprKind::Access(_)
        | ExprKind::Binary(BinaryOp::Mul, ..)
        | ExprKind::Assign(None, ..)
        | ExprKind::Convert(_) => {}
        _ => is_plain = false,
    });
    let depth = statement.iterators.len();
    let mut sizes = [None, None, None];
    let mut sides = Vec::new();
    let Some(ty @ (Scalar::Float | Scalar::Double)) = expr.ty.scalar() else { return Ok(None) };
    if !is_plain
        || sums != 1
        || arrays.len() != 3
        || arrays[1..].iter().any(|access| access.variable == arrays[0].variable)
    {
        return Ok(None);
    }
    let used = arrays.iter().map(|access| iterators(access, depth)).collect::<Result<Vec<_>>>()?;
    for at in 0..depth {
        let lacking = used.iter().enumerate().filter_map(|(array, has)| (!has[at]).then_some(array));
        let [without] = Vec::from_iter(lacking)[..] else { return Ok(None) };
        let Bounds { first, last, .. } = Bounds::of(&subscript(&statement.domain, at)?, &scop.context)?;
        let length = value(&scop.region, &last.sub(&first)?, &scop.context)? + 1;
        sides.push(interval(&first, &last)?);
        if sizes[2 - without].replace(length).is_some() {
            return Ok(None);
        }
    }
    if sizes[2].is_none()
        || !product(sides, &statement.domain)?
            .intersect_params(&scop.context)?
            .is_subset(&statement.domain)?
    {
        return Ok(None);
    }
    let arguments = sizes
        .into_iter()
        .chain([Some(Int::from(i128::from(ty.size())))])
        .map(|size| Value::Int(size.unwrap_or(1.into())));
    let call = Node::Do(Value::Call("SCOPC_PRODUCT".into(), arguments.collect()));
    Ok(Some(Product {
        nodes: Node::guarded(
            condition(&scop.region, &statement.domain.params()?, &scop.context)?,
            vec![call],
            Vec::new(),
        ),
    }))
}

/// The products among `statements`, if all the deepest are products.
pub fn all(scop: &Scop, statements: &[StmtId]) -> Result<Vec<Product>> {
    let all = || statements.iter().map(|id| scop.statement(*id));
    let deepest = all().map(|statement| statement.iterators.len()).max().unwrap_or(0).max(2);
    let found =
        all().filter(|statement| statement.iterators.len() == deepest).map(|statement| of(scop, statement));
    Ok(found.collect::<Result<Option<_>>>()?.unwrap_or_default())
}
