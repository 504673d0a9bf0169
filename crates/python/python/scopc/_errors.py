"""Errors and warnings, with their places in the source."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Place:
    """Lines and columns count from 1. `label` is what the message says about the place."""

    path: str
    line: int
    column: int
    label: str


@dataclass(frozen=True)
class Diagnostic:
    """`text` is what the command would print. The place that it is about comes first."""

    is_error: bool
    summary: str
    places: tuple[Place, ...]
    details: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """A file, a step or a build is refused. `diagnostics` has the parts of the message."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


def diagnostics(records: str) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            one["is_error"],
            one["summary"],
            tuple(Place(**place) for place in one["places"]),
            tuple(one["details"]),
            one["text"],
        )
        for one in json.loads(records)
    )


@contextmanager
def translated() -> Iterator[None]:
    """Turns the failures of the native module into `Error`."""
    try:
        yield
    except _native.Failure as failure:
        found = diagnostics(failure.args[0])
        raise Error("".join(map(str, found)).rstrip(), found) from None
