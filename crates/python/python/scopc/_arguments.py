"""The types of a C function's parameters, and the checks on what is passed for them."""

import ctypes
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DTYPES = {
    "_Bool": "?",
    "char": "b",
    "signed char": "b",
    "unsigned char": "B",
    "short": "h",
    "unsigned short": "H",
    "int": "i",
    "unsigned int": "I",
    "long": "l",
    "unsigned long": "L",
    "long long": "q",
    "unsigned long long": "Q",
    "float": "f",
    "double": "d",
    "long double": "g",
    "float _Complex": "F",
    "double _Complex": "D",
    "long double _Complex": "G",
}


@dataclass(frozen=True)
class Parameter:
    """`lengths` has a C expression for each axis of an array, or `None` where the declaration has none."""

    name: str
    type: str
    scalar: str
    lengths: list[str | None]
    is_const: bool
    is_restrict: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_DTYPES[self.scalar])

    def number(self, value: object) -> NDArray[Any]:
        """`value` as the only element of an array of this type, if no more than a rounding is lost."""
        kinds = {"f": numbers.Real, "c": numbers.Complex}
        if not isinstance(value, (kinds.get(self.dtype.kind, numbers.Integral), np.bool_)):
            raise TypeError(f"`{self.name}` is `{self.type}` in C, and this is a {type(value).__name__}")
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            if not limits.min <= np.array(value).item() <= limits.max:
                raise ValueError(f"`{self.name}` is `{self.type}` in C, which cannot hold {value}")
        return np.array([value], self.dtype)

    def array(self, value: object) -> NDArray[Any]:
        """`value`, if C can work on it in place. One pointer takes an array with any number of axes."""
        if not isinstance(value, np.ndarray) or value.dtype != self.dtype:
            found = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
            raise TypeError(f"`{self.name}` needs an array of {self.dtype}, not {found}")
        if len(self.lengths) not in (1, value.ndim):
            raise ValueError(f"`{self.name}` needs {len(self.lengths)} axes, not {value.ndim}")
        if not (value.flags.c_contiguous and value.flags.aligned):
            raise ValueError(
                f"`{self.name}` has the strides {value.strides}, and C needs aligned rows with no gaps; "
                "pass a copy from numpy.ascontiguousarray"
            )
        if not (self.is_const or value.flags.writeable):
            raise ValueError(f"`{self.name}` is read-only, and C does not declare it `const`")
        return value

    def shape(self, value: NDArray[Any]) -> tuple[int, ...]:
        """The shape of `value` as C sees it."""
        return (value.size,) if len(self.lengths) == 1 else value.shape

    def check_shape(self, value: NDArray[Any], declared: list[int | None]) -> None:
        """As in C, the first axis may be longer than it is declared."""
        shape = self.shape(value)
        if shape[0] < (declared[0] or 0) or list(shape[1:]) != declared[1:]:
            wanted = "".join(f"[{'' if length is None else length}]" for length in declared)
            raise ValueError(f"`{self.name}` has the shape {value.shape}, and C declares it as {wanted}")


def addresses(arrays: list[NDArray[Any]]) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
