"""Statements, accesses and dependences. Sets and maps are strings in isl's notation."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Node:
    """A node of an expression tree, as in `scopc dump typed`. The `facts` of an access are its relations."""

    kind: str
    text: str
    type: str | None
    line: int | None
    column: int | None
    facts: Mapping[str, str]
    children: tuple["Node", ...]

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Access:
    """`is_certain` says whether each instance touches all that `relation` gives it."""

    array: str
    reads: bool
    writes: bool
    is_certain: bool
    relation: str


@dataclass(frozen=True)
class Statement:
    """`counters` are those of the source, and `loops` the names of its loops after the steps so far."""

    name: str
    line: int
    code: str
    counters: tuple[str, ...]
    loops: tuple[str, ...]
    domain: str
    accesses: tuple[Access, ...] = field(repr=False)
    tree: Node = field(repr=False)


@dataclass(frozen=True)
class Dependences:
    """Each maps an instance to the later ones that have to wait for it."""

    flow: str
    anti: str
    output: str


def _node(record: dict[str, Any]) -> Node:
    own = {name: record.pop(name, None) for name in ("kind", "text", "type", "line", "column")}
    children = tuple(map(_node, record.pop("children")))
    return Node(**own, facts=record, children=children)


def statements(records: str) -> tuple[Statement, ...]:
    return tuple(
        Statement(
            one["name"],
            one["line"],
            one["code"],
            tuple(one["counters"]),
            tuple(one["loops"]),
            one["domain"],
            tuple(Access(**access) for access in one["accesses"]),
            _node(json.loads(one["tree"])),
        )
        for one in json.loads(records)
    )
