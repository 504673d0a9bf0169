//! Equality of models. Sets and relations are compared by their elements, and lists in order.

use scopc_isl::{Dim, NodeKind, Result, ScheduleNode, UnionMap};

use super::{Access, Array, Expr, ExprKind, Relation, Scop, Statement, Tree};

/// What differs first, if anything does.
type Difference = Result<Option<String>>;

/// Returns a difference unless `$equal` holds.
macro_rules! require {
    ($equal:expr, $what:expr, $a:expr, $b:expr) => {
        if !$equal {
            return Ok(Some(format!("{}: {:?} against {:?}", $what, $a, $b)));
        }
    };
}

/// Compares fields with `==`.
macro_rules! fields {
    ($a:ident, $b:ident: $($field:ident),*) => {
        $(require!($a.$field == $b.$field, stringify!($field), $a.$field, $b.$field);)*
    };
}

/// Compares fields that are isl objects.
macro_rules! objects {
    ($a:ident, $b:ident: $($field:ident),*) => {$(
        let is_comparable = $a.$field.space()?.has_equal_tuples(&$b.$field.space()?)?;
        require!(is_comparable && $a.$field.is_equal(&$b.$field)?, stringify!($field), $a.$field, $b.$field);
    )*};
}

/// Returns the difference if there is one.
macro_rules! same {
    ($difference:expr) => {
        if let Some(found) = $difference? {
            return Ok(Some(found));
        }
    };
}

fn lists<T>(what: &str, a: &[T], b: &[T], compare: impl Fn(&T, &T) -> Difference) -> Difference {
    for (at, (a, b)) in a.iter().zip(b).enumerate() {
        same!(compare(a, b).map(|found| found.map(|inner| format!("{what}[{at}]: {inner}"))));
    }
    require!(a.len() == b.len(), format!("the number of {what}"), a.len(), b.len());
    Ok(None)
}

fn access(a: &Access, b: &Access) -> Difference {
    fields!(a, b: reference, read, write, kill, depth);
    objects!(a, b: index);
    for &relation in Relation::ALL {
        if a.stated[relation as usize].is_some() || b.stated[relation as usize].is_some() {
            let a = a.dependent_relation(relation)?;
            let b = b.dependent_relation(relation)?;
            require!(a.is_equal(&b)?, relation.name(), a, b);
        }
    }
    Ok(None)
}

fn expr(a: &Expr, b: &Expr) -> Difference {
    let label = |expr: &Expr| match &expr.kind {
        ExprKind::Access(_) => "an access".to_owned(),
        ExprKind::Op(op, _) => op.to_string(),
        ExprKind::Call(name, _) => format!("{name}()"),
        ExprKind::Cast(name, _) => format!("({name})"),
        ExprKind::Int(value) => value.to_string(),
        ExprKind::Double(_, spelling) => spelling.clone(),
    };
    require!(label(a) == label(b), "expression", label(a), label(b));
    if let Some((a, b)) = a.as_access().zip(b.as_access()) {
        same!(access(a, b));
    }
    lists("arguments", a.arguments(), b.arguments(), expr)
}

fn tree(a: &Tree, b: &Tree) -> Difference {
    let label = |tree: &Tree| match tree {
        Tree::Block(_, false) => "block without a scope",
        Tree::For(inner) if inner.declared => "for with a declaration",
        _ => tree.type_name(),
    };
    require!(label(a) == label(b), "tree", label(a), label(b));
    let a = a.parts();
    let b = b.parts();
    same!(lists("expressions", &a.0, &b.0, |a, b| expr(a, b)));
    lists("children", &a.1, &b.1, |a, b| tree(a, b))
}

fn statement(a: &Statement, b: &Statement) -> Difference {
    fields!(a, b: line);
    objects!(a, b: domain);
    same!(lists("arguments", &a.arguments, &b.arguments, expr));
    tree(&a.body, &b.body)
}

fn array(a: &Array, b: &Array) -> Difference {
    objects!(a, b: extent, context);
    fields!(a, b: element_type, element_size, element_is_record);
    fields!(a, b: live_out, uniquely_defined, declared, exposed, outer);
    lists("value_bounds", a.value_bounds.as_slice(), b.value_bounds.as_slice(), |a, b| {
        require!(a.is_equal(b)?, "values", a, b);
        Ok(None)
    })
}

fn node(a: &ScheduleNode, b: &ScheduleNode) -> Difference {
    require!(a.kind()? == b.kind()?, "node", a.kind()?, b.kind()?);
    match a.kind()? {
        NodeKind::Filter => require!(a.filter()?.is_equal(&b.filter()?)?, "filter", a.filter()?, b.filter()?),
        NodeKind::Band => {
            let a = a.band_partial_schedule()?;
            let b = b.band_partial_schedule()?;
            let is_named_alike = a.space()?.tuple_name(Dim::Set)? == b.space()?.tuple_name(Dim::Set)?;
            let times = UnionMap::from_multi_union_pw_aff;
            require!(is_named_alike && times(&a)?.is_equal(&times(&b)?)?, "band", a, b);
        }
        _ => {}
    }
    let children =
        |node: &ScheduleNode| (0..node.n_children()?).map(|at| node.child(at)).collect::<Result<Vec<_>>>();
    lists("children", &children(a)?, &children(b)?, node)
}

impl Expr {
    /// Whether the trees have the same operators, constants and accesses, reference ids included.
    pub fn is_equal(&self, other: &Expr) -> Result<bool> {
        Ok(expr(self, other)?.is_none())
    }
}

impl Scop {
    /// Describes the first difference from `other`. The function, the bytes and the indent do not count.
    pub fn difference(&self, other: &Scop) -> Result<Option<String>> {
        let a = self;
        let b = other;
        objects!(a, b: context, context_value);
        fields!(a, b: types);
        same!(lists("arrays", &a.arrays, &b.arrays, array));
        same!(lists("statements", &a.statements, &b.statements, statement));
        let domains = (a.schedule.domain()?, b.schedule.domain()?);
        require!(domains.0.is_equal(&domains.1)?, "schedule: domain", domains.0, domains.1);
        same!(
            node(&a.schedule.root()?, &b.schedule.root()?)
                .map(|found| found.map(|inner| format!("schedule: {inner}")))
        );
        same!(lists("implications", &a.implications, &b.implications, |a, b| {
            fields!(a, b: satisfied);
            objects!(a, b: extension);
            Ok(None)
        }));
        lists("independences", &a.independences, &b.independences, |a, b| {
            objects!(a, b: filter, local);
            Ok(None)
        })
    }
}
