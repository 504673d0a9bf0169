"""The native program, which belongs to one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native
from ._errors import Error, translated


class Handle:
    """`keep` lives as long as the program does."""

    def __init__(self, native: _native.Program, keep: object) -> None:
        self._native = native
        self._keep = keep
        self._thread = threading.get_ident()

    @contextmanager
    def used(self) -> Iterator[_native.Program]:
        if threading.get_ident() != self._thread:
            raise Error("a program belongs to the thread that loaded it; load it again on this one")
        with translated():
            yield self._native
