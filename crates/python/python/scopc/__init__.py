"""scopc, a polyhedral compiler for C. Start at `load` or `loads`."""

from ._errors import Diagnostic, Error, Place
from ._function import Function
from ._model import Access, Dependences, Node, Statement
from ._program import Output, Program, load, loads
from ._region import Region

__all__ = [
    "Access",
    "Dependences",
    "Diagnostic",
    "Error",
    "Function",
    "Node",
    "Output",
    "Place",
    "Program",
    "Region",
    "Statement",
    "load",
    "loads",
]
