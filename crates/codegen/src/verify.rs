//! Checks the invariants of the IR. Back ends run it after each of their passes, so a fault is a bug with that pass's name.
//!
//! - Each counter, temporary and vector type is declared where it is used, and no loop hides the counter of another.
//! - No statement's iterator is left.
//! - Only arrays and pointers are indexed, and only places are assigned to.
//! - The vectors of one operation have one element type, and no vector is a condition or goes into a scalar.
//! - A pragma agrees with how the checked schedule lets its loop run.
//! - A jump is inside a loop of its own statement.
//! - A copy runs no statement, and writes only the side that its direction says.
//! - All threads of a block reach each barrier, the same number of times.

use scopc_frontend::Scalar;
use scopc_sched::Run;
use scopc_scop::{Error, Result};

use crate::{Atom, Copy, CounterId, Direction, For, Name, Node, Pace, Pragma, TempId, Ty, Value, VectorOp};

/// What is declared around some code.
#[derive(Clone, Default)]
pub struct Scope {
    pub counters: Vec<CounterId>,
    /// Those of them that differ between the threads of a GPU's block.
    pub varying: Vec<CounterId>,
    pub temporaries: Vec<(TempId, Ty)>,
}

/// Fails with [`Error::Bug`] if `nodes`, which `pass` has just made, break an invariant.
pub fn verify(pass: &str, nodes: &[Node], scope: &Scope) -> Result<()> {
    let mut verifier = Verifier { scope: scope.clone(), vectors: Vec::new() };
    verifier.list(nodes, Control::default()).map_err(|fault| Error::Bug(format!("after `{pass}`, {fault}")))
}

type Verdict<T = ()> = std::result::Result<T, &'static str>;

fn require(holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

/// What is around a node.
#[derive(Clone, Copy, Default)]
struct Control<'a> {
    /// Whether threads may take different ways to it.
    diverges: bool,
    is_in_while: bool,
    copy: Option<&'a Copy>,
}

/// As much of a value's type as the IR decides. The source's own expressions were typed by the frontend.
#[derive(Clone, PartialEq)]
enum Kind {
    Scalar,
    Vector(Scalar),
    /// With the type of its elements.
    Indexable(Ty),
    Unknown,
}

impl From<&Ty> for Kind {
    fn from(ty: &Ty) -> Kind {
        match ty {
            Ty::Vector(element) => Kind::Vector(*element),
            Ty::Pointer(element) | Ty::Restricted(element) | Ty::Array(element, _) => {
                Kind::Indexable((**element).clone())
            }
            Ty::Source(ty) if ty.scalar().is_none() => Kind::Unknown,
            Ty::Source(_) | Ty::Inferred | Ty::Constant => Kind::Scalar,
        }
    }
}

struct Verifier {
    scope: Scope,
    vectors: Vec<Scalar>,
}

impl Verifier {
    fn list<'a>(&mut self, nodes: &'a [Node], control: Control<'a>) -> Verdict {
        let counters = self.scope.counters.len();
        let varying = self.scope.varying.len();
        let temporaries = self.scope.temporaries.len();
        let vectors = self.vectors.len();
        nodes.iter().try_for_each(|node| self.node(node, control))?;
        self.scope.counters.truncate(counters);
        self.scope.varying.truncate(varying);
        self.scope.temporaries.truncate(temporaries);
        self.vectors.truncate(vectors);
        Ok(())
    }

    fn node<'a>(&mut self, node: &'a Node, control: Control<'a>) -> Verdict {
        let varies = self.varies(node)?;
        let kinds = node.parts().0.into_iter().map(|value| self.kind(value)).collect::<Verdict<Vec<_>>>()?;
        let inside = Control { diverges: control.diverges || varies, ..control };
        match node {
            Node::For(inner) => {
                self.header(inner)?;
                self.scope.counters.push(inner.counter);
                self.list(&inner.body, Control { is_in_while: false, ..inside })?;
                self.scope.counters.pop();
            }
            Node::If { then, otherwise, .. } => {
                require(!matches!(kinds[0], Kind::Vector(_)), "a vector is a condition")?;
                self.list(then, inside)?;
                self.list(otherwise, inside)?;
            }
            Node::While(inner) => {
                self.list(&inner.body, Control { diverges: true, is_in_while: true, ..control })?
            }
            Node::Instance(instance) => {
                require(control.copy.is_none(), "a copy runs a statement")?;
                self.list(&instance.body, control)?;
            }
            Node::Copy(copy) => self.list(&copy.body, Control { copy: Some(copy), ..control })?,
            Node::Block(body) => self.list(body, control)?,
            Node::Bind { counter, .. } => {
                self.scope.counters.push(*counter);
                self.scope.varying.extend(varies.then_some(*counter));
            }
            Node::Define(definition) => {
                if let Ty::Vector(element) = definition.ty {
                    self.vector(element)?;
                }
                kinds.iter().try_for_each(|value| fits(&Kind::from(&definition.ty), value))?;
                if let Name::Temporary(id, _) = definition.name {
                    self.scope.temporaries.push((id, definition.ty.clone()));
                }
            }
            Node::Vectors(types) => {
                require(
                    *self.temporary(types.lanes)? == Ty::Constant,
                    "the lanes of a vector are no constant",
                )?;
                self.vectors.extend(&types.elements);
            }
            Node::Do(value) => {
                control.copy.zip(value.target()).map_or(Ok(()), |(copy, place)| goes_its_way(copy, place))?
            }
            Node::Jump(_) => require(control.is_in_while, "a jump would leave a loop of the schedule")?,
            Node::Barrier => require(!control.diverges, "some threads may not reach a barrier")?,
            Node::Filled(id) | Node::Hidden(id) | Node::Scan { total: id, .. } => drop(self.temporary(*id)?),
            Node::Declare(..) | Node::Origin(_) | Node::Pragma(_) | Node::Fence | Node::Comment(_) => {}
        }
        Ok(())
    }

    /// Whether the node's own expressions may differ between threads. Their counters must be declared.
    fn varies(&self, node: &Node) -> Verdict<bool> {
        let mut varies = false;
        let mut verdict = Ok(());
        node.own_atoms(&mut |atom| match atom {
            Atom::Counter(id) if self.scope.counters.contains(id) => {
                varies |= self.scope.varying.contains(id)
            }
            Atom::Counter(_) => verdict = Err("a counter is not declared"),
            Atom::Iterator(_) => verdict = Err("an iterator of a statement is left"),
            _ => {}
        });
        let is_from_data = |value: &&Value| !matches!(value, Value::Int(_) | Value::Test(_));
        verdict.map(|()| varies || node.parts().0.iter().any(is_from_data))
    }

    fn header(&self, inner: &For) -> Verdict {
        require(inner.step > 0, "a loop does not count up")?;
        require(!self.scope.counters.contains(&inner.counter), "a loop hides a counter")?;
        if let Pace::Lanes(lanes) = inner.pace {
            self.temporary(lanes)?;
        }
        let reductions = match inner.pragma.as_deref() {
            Some(Pragma::Simd { reductions, .. }) => {
                require(
                    matches!(inner.run, Run::Simd | Run::SimdReduction),
                    "a loop asks for vectors that it may not have",
                )?;
                &reductions[..]
            }
            Some(Pragma::Threads { reductions, team, .. }) => {
                require(inner.run.has_threads(), "a loop asks for threads that it may not have")?;
                team.map(|team| self.temporary(team)).transpose()?;
                reductions
            }
            Some(Pragma::Team { .. } | Pragma::Wait) => return Err("a loop has the pragma of a block"),
            Some(Pragma::Unroll(_) | Pragma::Rolled | Pragma::Scan(_)) | None => &[],
        };
        reductions
            .iter()
            .flat_map(|reduction| &reduction.accumulators)
            .try_for_each(|place| self.kind(place).map(drop))
    }

    fn temporary(&self, id: TempId) -> Verdict<&Ty> {
        let found = self.scope.temporaries.iter().rfind(|(known, _)| *known == id);
        found.map(|(_, ty)| ty).ok_or("a temporary is not declared")
    }

    fn vector(&self, element: Scalar) -> Verdict<Kind> {
        require(self.vectors.contains(&element), "a vector type is not declared")?;
        Ok(Kind::Vector(element))
    }

    fn kind(&self, value: &Value) -> Verdict<Kind> {
        let operands =
            value.operands().into_iter().map(|operand| self.kind(operand)).collect::<Verdict<Vec<_>>>()?;
        require(value.target().is_none_or(is_place), "something is assigned to that is no place")?;
        match (value, &operands[..]) {
            (Value::Temporary(id), _) => self.temporary(*id).map(Kind::from),
            (Value::Int(_) | Value::Test(_) | Value::SizeOf(_), _) => Ok(Kind::Scalar),
            (Value::Vector(element, VectorOp::Bits(_) | VectorOp::Convert(_)), [operand]) => {
                require(matches!(operand, Kind::Vector(_)), "a scalar is taken for a vector")?;
                self.vector(*element)
            }
            (Value::Address(_), [Kind::Vector(_)]) => Ok(Kind::Unknown),
            (Value::Vector(element, _), _) => self.vector(*element),
            (Value::Index(..), [Kind::Indexable(element), _]) => Ok(element.into()),
            (Value::Index(..), [Kind::Vector(_), _]) => Ok(Kind::Scalar),
            (Value::Index(..), [Kind::Scalar, _]) => Err("something is indexed that is no array"),
            (Value::Assign(..), [place, new]) => fits(place, new).map(|()| place.clone()),
            (Value::Binary(..), [Kind::Vector(a), Kind::Vector(b)]) if a != b => {
                Err("two kinds of vector meet")
            }
            (Value::Binary(..), [vector @ Kind::Vector(_), _] | [_, vector @ Kind::Vector(_)])
            | (Value::Unary(..), [vector @ Kind::Vector(_)]) => Ok(vector.clone()),
            _ if operands.iter().any(|kind| matches!(kind, Kind::Vector(_))) => {
                Err("a vector stands for a scalar")
            }
            _ => Ok(Kind::Unknown),
        }
    }
}

fn fits(place: &Kind, value: &Kind) -> Verdict {
    let has_vector = [place, value].iter().any(|kind| matches!(kind, Kind::Vector(_)));
    require(!has_vector || place == value, "a vector and another type are assigned to each other")
}

fn is_place(value: &Value) -> bool {
    match value {
        Value::Int(int) => int.as_counter().is_some(),
        Value::Vector(_, op) => matches!(op, VectorOp::At(_)),
        Value::Element(_) | Value::Variable(_) | Value::Temporary(_) | Value::Symbol(_) => true,
        Value::Member(..) | Value::Index(..) => true,
        _ => false,
    }
}

fn goes_its_way(copy: &Copy, mut place: &Value) -> Verdict {
    while let Value::Index(whole, _) = place {
        place = whole;
    }
    let whole = place.owner().map_or(place.clone(), Value::Variable);
    require(copy.locals.contains(&whole) == (copy.direction == Direction::In), "a copy goes the wrong way")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Condition, Definition, Ids, Int, Jump, Relation, VectorTypes};

    #[test]
    fn each_broken_invariant_is_named() {
        let ids = Ids::default();
        let [thread, outer, stray] = [(); 3].map(|()| ids.counter());
        let [lanes, row, sum] = [(); 3].map(|()| ids.temporary());
        let scope = Scope { counters: vec![thread], varying: vec![thread], temporaries: Vec::new() };
        let start = [
            Definition::temporary(lanes, "lanes", Ty::Constant, Some(Value::int(4))).node(),
            Node::Vectors(VectorTypes { lanes, elements: vec![Scalar::Float, Scalar::Int] }),
            Definition::temporary(row, "row", Ty::from(Scalar::Float).array([4]), None).node(),
            Definition::temporary(sum, "sum", Ty::Vector(Scalar::Float), None).node(),
        ];
        let verdict = |nodes: Vec<Node>| verify("test", &[&start[..], &nodes].concat(), &scope);
        let up_to = |last: Int, body| For::new(outer, "i", 0.into(), last, body);
        let zero = |element| Value::Vector(element, VectorOp::Zero);
        let first = || Value::Temporary(row).index(0.into());
        let fill = || vec![Node::assign(first(), Value::int(0))];
        let is_first = Condition::compare(thread.int(), Relation::Equal, 0.into());

        verdict(vec![
            Node::For(up_to(9.into(), vec![Node::Barrier])),
            Node::assign(Value::Temporary(sum), zero(Scalar::Float)),
        ])
        .unwrap();
        verdict(Node::copy(Direction::In, vec![Value::Temporary(row)], fill())).unwrap();
        let simd = Some(Pragma::Simd { lanes: None, reductions: Vec::new() }.into());
        let broken = [
            (vec![Node::Do(Value::Int(stray.int()))], "counter is not declared"),
            (
                vec![Node::For(up_to(9.into(), Vec::new())), Node::Do(Value::Int(outer.int()))],
                "counter is not declared",
            ),
            (vec![Node::Do(Value::int(Atom::Iterator(0)))], "iterator"),
            (vec![Node::For(up_to(9.into(), vec![Node::For(up_to(9.into(), Vec::new()))]))], "hides"),
            (vec![Node::Do(Value::Temporary(ids.temporary()))], "temporary is not declared"),
            (vec![Node::Do(zero(Scalar::Double))], "vector type"),
            (vec![Node::assign(Value::Temporary(sum), zero(Scalar::Int))], "assigned to each other"),
            (vec![Node::assign(first(), zero(Scalar::Float))], "assigned to each other"),
            (vec![Node::Do(first().index(0.into()))], "no array"),
            (vec![Node::assign(Value::int(1), Value::int(2))], "no place"),
            (vec![Node::For(For { pragma: simd, ..up_to(9.into(), Vec::new()) })], "asks for vectors"),
            (vec![Node::For(up_to(9.into(), vec![Node::Jump(Jump::Break)]))], "jump"),
            (Node::copy(Direction::Out, vec![Value::Temporary(row)], fill()), "wrong way"),
            (Node::guarded(is_first, vec![Node::Barrier], Vec::new()), "barrier"),
            (vec![Node::For(up_to(thread.int(), vec![Node::Barrier]))], "barrier"),
        ];
        for (nodes, fault) in broken {
            let found = verdict(nodes).unwrap_err().to_string();
            assert!(found.contains(fault) && found.contains("`test`"), "{found} lacks {fault}");
        }
    }
}
