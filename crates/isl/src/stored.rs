//! Reads schedule trees in isl's YAML. isl's own reader crashes or never ends on some malformed text.

use std::marker::PhantomData;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::Visitor;

use crate::{Dim, Error, Id, MultiUnionPwAff, Result, Schedule, ScheduleNode, Set, UnionMap, UnionSet, Val};

/// A value in isl's notation. It is parsed while the YAML is read, so that a fault has its key and its line.
struct Parsed<T>(T);

struct Text<T>(PhantomData<T>);

impl<T: FromStr> Visitor<'_> for Text<T> {
    type Value = Parsed<T>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string in isl's notation")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> std::result::Result<Parsed<T>, E> {
        text.parse().map(Parsed).map_err(|_| E::custom("isl cannot read this value"))
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> std::result::Result<Parsed<T>, D::Error> {
        input.deserialize_str(Text(PhantomData))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Root {
    domain: Parsed<UnionSet>,
    child: Option<Node>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Branch {
    filter: Parsed<UnionSet>,
    child: Option<Node>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Node {
    schedule: Option<Parsed<MultiUnionPwAff>>,
    #[serde(default)]
    permutable: u8,
    #[serde(default)]
    coincident: Vec<u8>,
    options: Option<Parsed<UnionSet>>,
    sequence: Option<Vec<Branch>>,
    set: Option<Vec<Branch>>,
    filter: Option<Parsed<UnionSet>>,
    context: Option<Parsed<Set>>,
    mark: Option<String>,
    expansion: Option<Parsed<UnionMap>>,
    contraction: Option<Parsed<UnionMap>>,
    extension: Option<Parsed<UnionMap>>,
    guard: Option<Parsed<Set>>,
    child: Option<Box<Node>>,
}

/// The expansions at and below `node`, each before those below it and with its contraction. They are applied to all nodes above
/// them, so that the tree has none.
fn expansions(node: Option<&Node>) -> Vec<(&UnionMap, &UnionMap)> {
    let Some(node) = node else { return Vec::new() };
    let branches = node.sequence.iter().chain(&node.set).flatten().map(|branch| branch.child.as_ref());
    let below = branches.chain([node.child.as_deref()]).flat_map(expansions);
    node.expansion
        .iter()
        .zip(&node.contraction)
        .map(|(forth, back)| (&forth.0, &back.0))
        .chain(below)
        .collect()
}

fn expanded(set: &UnionSet, below: Option<&Node>) -> Result<UnionSet> {
    let expand = |set: UnionSet, (map, _): (&UnionMap, _)| {
        set.subtract(&map.domain()?.universe()?)?.union(&set.apply(map)?)
    };
    expansions(below).into_iter().try_fold(set.clone(), expand)
}

fn expanded_band(rows: &MultiUnionPwAff, below: Option<&Node>) -> Result<MultiUnionPwAff> {
    let all = expansions(below);
    if all.is_empty() {
        return Ok(rows.clone());
    }
    let expand = |rows: UnionMap, (_, back): (_, &UnionMap)| {
        rows.subtract_domain(&back.range()?.universe()?)?.union(&back.apply_range(&rows)?)
    };
    MultiUnionPwAff::from_union_map(
        &all.into_iter().try_fold(UnionMap::from_multi_union_pw_aff(rows)?, expand)?,
    )
}

impl Schedule {
    /// One band for `times`, a function to tuples of any lengths, which are filled up with zeros.
    pub fn from_flat(times: &UnionMap) -> Result<Schedule> {
        let maps = times.maps()?;
        let longest =
            maps.iter().try_fold(0, |longest, map| map.dim(Dim::Out).map(|own| own.max(longest)))?;
        let mut all = UnionMap::empty()?;
        for map in maps {
            let own = map.dim(Dim::Out)?;
            let wider = map.reset_tuple_id(Dim::Out)?.add_dims(Dim::Out, longest - own)?;
            all = all.add_map(
                &(own..longest).try_fold(wider, |map, at| map.fix_val(Dim::Out, at, &Val::int(0)?))?,
            )?;
        }
        if !all.maps()?.iter().all(|map| map.is_single_valued() == Ok(true)) {
            return Err(Error::Failed("it gives an iteration several times".into()));
        }
        let domain = Schedule::from_domain(&all.domain()?)?;
        if longest == 0 {
            Ok(domain)
        } else {
            domain.insert_partial_schedule(&MultiUnionPwAff::from_union_map(&all)?)
        }
    }
}

impl Root {
    fn schedule(&self) -> Result<Schedule> {
        let child = self.child.as_ref();
        grow(&Schedule::from_domain(&expanded(&self.domain.0, child)?)?.root()?, child)?.schedule()
    }
}

impl<'de> Deserialize<'de> for Schedule {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> std::result::Result<Schedule, D::Error> {
        Root::deserialize(input)?.schedule().map_err(serde::de::Error::custom)
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Schedule> {
        let root: Root = serde_yaml_ng::from_str(text).map_err(|fault| Error::Failed(fault.to_string()))?;
        root.schedule()
    }
}

/// `parent` with `child` in the place of its leaf.
fn grow(parent: &ScheduleNode, child: Option<&Node>) -> Result<ScheduleNode> {
    let Some(node) = child else { return Ok(parent.clone()) };
    let leaf = parent.child(0)?;
    let below = node.child.as_deref();
    let grown = match (&node.schedule, &node.sequence, &node.set, &node.filter, &node.context, &node.mark) {
        (Some(rows), None, None, None, None, None) => {
            let mut band = leaf
                .insert_partial_schedule(&expanded_band(&rows.0, below)?)?
                .band_set_permutable(node.permutable != 0)?;
            for (member, value) in node.coincident.iter().enumerate() {
                band = band.band_set_coincident(member, *value != 0)?;
            }
            node.options.iter().try_fold(band, |band, options| band.band_set_ast_build_options(&options.0))?
        }
        (None, Some(all), None, None, None, None) | (None, None, Some(all), None, None, None)
            if node.child.is_none() && !all.is_empty() =>
        {
            let filters = all
                .iter()
                .map(|one| expanded(&one.filter.0, one.child.as_ref()))
                .collect::<Result<Vec<_>>>()?;
            let start = leaf.insert_children(&filters, node.sequence.is_some())?;
            (0..)
                .zip(all)
                .try_fold(start, |all, (at, one)| grow(&all.child(at)?, one.child.as_ref())?.parent())?
        }
        (None, None, None, Some(filter), None, None) => leaf.insert_filter(&expanded(&filter.0, below)?)?,
        (None, None, None, None, Some(context), None) => leaf.insert_context(&context.0)?,
        (None, None, None, None, None, Some(mark)) => leaf.insert_mark(&Id::new(mark)?)?,
        // Its statements are none of the source's.
        (None, None, None, None, None, None) if node.extension.is_some() => {
            leaf.insert_mark(&Id::new("extension")?)?
        }
        (None, None, None, None, None, None)
            if node.expansion.is_some() && node.contraction.is_some() || node.guard.is_some() =>
        {
            return grow(parent, below);
        }
        _ => return Err(Error::Failed("a node of the schedule is not of one kind".into())),
    };
    grow(&grown, below)?.parent()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_is_read_as_it_is_printed() {
        let text = r#"{ domain: "{ A[i]; B[i] }", child: { schedule: "[{ A[i] -> [(i)]; B[i] -> [(i)] }]", permutable: 1, coincident: [ 1 ], child: { mark: "m", child: { set: [ { filter: "{ A[i] }" }, { filter: "{ B[i] }" } ] } } } }"#;
        let schedule: Schedule = text.parse().unwrap();
        assert_eq!(schedule.to_yaml().parse::<Schedule>().unwrap().to_string(), schedule.to_string());
        assert!(
            schedule
                .to_string()
                .contains(r#"permutable: 1, coincident: [ 1 ], child: { mark: "m", child: { set: ["#)
        );
    }

    #[test]
    fn malformed_trees_are_errors() {
        for text in ["{ 1: 2 }", "{ domain: 1 }", r#"{ domain: "{ A[] }", child: { sequence: [ " } ] } }"#] {
            assert!(text.parse::<Schedule>().is_err());
        }
    }
}
