"""Builds a C function, and calls it on NumPy arrays."""

import ctypes
import functools
import itertools
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Parameter, addresses
from ._errors import Error
from ._handle import Handle

# What the function does not reach is dropped, so that a `main` needs none of its own libraries.
_SHARED = ("-shared", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-Wl,--gc-sections")


def _entries(name: str, parameters: list[Parameter], result: Parameter | None) -> str:
    """Two C functions, which take the addresses of the arguments. One gives the declared lengths."""
    passed = [
        f"scopc_in[{at}]" if one.lengths else f"*({one.scalar} *)scopc_in[{at}]"
        for at, one in enumerate(parameters)
    ]
    variables = "".join(
        f"{one.scalar} {'*' * bool(one.lengths)}{one.name} = {value}; (void){one.name};\n"
        for one, value in zip(parameters, passed, strict=True)
    )
    lengths = "".join(f"*scopc_out++ = {length or 0};\n" for one in parameters for length in one.lengths)
    target = f"*({result.scalar} *)scopc_out = " if result else ""
    head = '__attribute__((visibility("default"))) void'
    return (
        f"\n{head} scopc_lengths(void **scopc_in, long *scopc_out) {{\n{variables}{lengths}}}\n"
        f"{head} scopc_call(void **scopc_in, void *scopc_out) {{ {target}{name}({', '.join(passed)}); }}\n"
    )


def _library(text: str, command: Sequence[str], flags: Sequence[str]) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="scopc") as folder:
        source, library = Path(folder, "output.c"), Path(folder, "output.so")
        source.write_bytes(text.encode(errors="surrogateescape"))
        try:
            words = [*command, *_SHARED, str(source), *flags, "-lm", "-o", str(library)]
            built = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
            if built.returncode != 0:
                raise Error(f"the C compiler failed:\n{built.stderr}")
            return ctypes.CDLL(str(library))
        except OSError as fault:
            raise Error(f"the function cannot be built and loaded: {fault}") from None


class Function:
    """A C function that takes numbers and NumPy arrays, by position or by name. It changes arrays in place.

    Arguments of the wrong type raise `TypeError`, and those of the wrong shape or strides `ValueError`.
    """

    def __init__(
        self,
        name: str,
        text: str,
        command: Sequence[str],
        flags: Sequence[str],
        handle: Handle,
        regions: Sequence[int],
    ) -> None:
        with handle.used() as native:
            signature = json.loads(native.signature(regions[0]))
        if signature is None:
            raise Error(f"the header of `{name}` cannot be read")
        self._parameters = [Parameter(**one) for one in signature["parameters"]]
        self._result = signature["result"] and Parameter(**signature["result"])
        for one in [*self._parameters, self._result]:
            if one and (not one.scalar or (one is self._result and one.lengths)):
                raise Error(f"`{name}` takes or returns `{one.type}`; only numbers and their arrays can pass")
        self.__name__ = name
        self._names = [one.name for one in self._parameters]
        self._library = _library(text + _entries(name, self._parameters, self._result), command, flags)

        @functools.lru_cache
        def reaches(sizes: tuple[tuple[str, int], ...]) -> list[tuple[str, int, int]]:
            with handle.used() as native:
                return [found for at in regions for found in native.reaches(at, list(sizes))]

        self._reaches = reaches

    def _check_arrays(self, values: list[NDArray[Any]]) -> None:
        pairs = list(zip(self._parameters, values, strict=True))
        arrays = {one.name: (one, value) for one, value in pairs if one.lengths}
        lengths = (ctypes.c_long * sum(len(one.lengths) for one in self._parameters))()
        self._library.scopc_lengths(addresses(values), lengths)
        computed = iter(lengths)
        for one, value in arrays.values():
            known = zip(one.lengths, computed, strict=False)
            one.check_shape(value, [None if text is None else length for text, length in known])

        integers = [
            (one.name, value.item()) for one, value in pairs if not one.lengths and one.dtype.kind in "iu"
        ]
        for name, least, greatest in self._reaches(tuple(one for one in integers if one[1] < 2**63)):
            one, value = arrays[name]
            if least < 0 or greatest >= one.shape(value)[0]:
                raise ValueError(
                    f"`{name}` has the shape {value.shape}, and at these sizes C uses "
                    f"{name}[{least if least < 0 else greatest}]"
                )
        for (a, first), (b, second) in itertools.combinations(arrays.values(), 2):
            is_promised = (a.is_restrict or b.is_restrict) and not (a.is_const and b.is_const)
            if is_promised and np.may_share_memory(first, second):
                raise ValueError(f"`{a.name}` and `{b.name}` overlap, against a `restrict`")

    def __call__(self, *arguments: object, **named: object) -> Any:
        given = dict(zip(self._names, arguments, strict=False))
        if len(arguments) + len(named) != len(self._names) or {*given, *named} != set(self._names):
            raise TypeError(f"`{self.__name__}` takes {', '.join(self._names) or 'nothing'}")
        given.update(named)
        values = [(one.array if one.lengths else one.number)(given[one.name]) for one in self._parameters]
        self._check_arrays(values)
        result = np.zeros(1, self._result.dtype if self._result else bool)
        self._library.scopc_call(addresses(values), ctypes.c_void_p(result.ctypes.data))
        return result.item() if self._result else None
