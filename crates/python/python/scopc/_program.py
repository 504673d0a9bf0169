"""A C file: loading it, and generating its code."""

import json
import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from . import _native
from ._errors import Diagnostic, Error, diagnostics, translated
from ._function import Function
from ._handle import Handle
from ._region import Region

PathLike = str | os.PathLike[str]

# These keep every rounding of the source.
BUILD_FLAGS = ("-O3", "-march=native", "-fopenmp", "-ffp-contract=off")


class Options(TypedDict, total=False):
    """Each means what the command's flag does. `flags` are the C compiler's, such as `-I` and `-D`."""

    flags: Sequence[str]
    compiler: str
    function: str
    autodetect: bool
    strict: bool
    assume_no_alias: bool
    reassociate: bool
    cpu: str
    cores: int
    script: PathLike
    tuning: PathLike


@dataclass(frozen=True)
class Output:
    """The file with its regions rewritten, the files that go with it, and the warnings."""

    text: str
    files: Mapping[str, str]
    diagnostics: tuple[Diagnostic, ...]


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class Program:
    """`regions` are those that have a model, and `diagnostics` has a warning for each that has none."""

    def __init__(self, path: Path, options: Options, keep: object = None) -> None:
        self.path = path
        self._options = options
        with translated():
            native = _native.Program(path, self._settings())
        self._handle = Handle(native, keep)
        self.regions = tuple(Region(self._handle, at, *own) for at, own in enumerate(native.regions()))
        self.diagnostics = diagnostics(native.diagnostics())

    def _settings(self, **more: Any) -> str:
        return json.dumps({**self._options, **more}, default=os.fspath)

    @property
    def script(self) -> str:
        """The steps of all regions, as a file for `--script`."""
        with self._handle.used() as native:
            return native.script()

    def schedules(self, notation: Literal["isl", "openscop"] = "isl") -> str:
        """What `--save-schedule` writes."""
        as_openscop = {"isl": False, "openscop": True}[notation]
        with self._handle.used() as native:
            return native.schedules(self._settings(), as_openscop)

    def generate(
        self,
        target: Literal["c", "cuda", "opencl", "hls"] = "c",
        *,
        schedule: PathLike | None = None,
        device: str | None = None,
        sizes: Mapping[str, int | str] | None = None,
    ) -> Output:
        """The code after the regions' steps. A region with none gets scopc's own.

        `schedule` is as `--load-schedule`. For HLS, `device` and `sizes` are as `--device` and `--param`.
        """
        bounds = [f"{name}={value}" for name, value in (sizes or {}).items()]
        settings = self._settings(target=target, schedule=schedule, device=device, sizes=bounds)
        with self._handle.used() as native:
            text, files, warnings = native.compile(settings)
        return Output(_text(text), {name: _text(data) for name, data in files}, diagnostics(warnings))

    def build(
        self,
        function: str | None = None,
        *,
        schedule: PathLike | None = None,
        flags: Sequence[str] = (),
    ) -> Function:
        """Builds the C output, and returns a function that has a region. With several, name one.

        `flags` follow the default ones, and may name other files and libraries.
        """
        names = list(dict.fromkeys(region.function for region in self.regions))
        name = function or (names[0] if len(names) == 1 else None)
        if name is None or name not in names:
            raise Error(
                f"name one of the functions that have a region: {', '.join(names) or 'there is none'}"
            )
        own = [at for at, region in enumerate(self.regions) if region.function == name]
        compiler = shlex.split(self._options.get("compiler") or os.environ.get("CC") or "cc")
        command = [*compiler, *BUILD_FLAGS, "-iquote", str(self.path.parent), *self._options.get("flags", ())]
        return Function(name, self.generate(schedule=schedule).text, command, flags, self._handle, own)

    def _repr_html_(self) -> str:
        return "".join(f"<h4>{one.function}, line {one.line}</h4>{one._repr_html_()}" for one in self.regions)


def load(path: PathLike, **options: Unpack[Options]) -> Program:
    """Reads a C file."""
    return Program(Path(path).absolute(), options)


def loads(text: str, name: str = "kernel.c", **options: Unpack[Options]) -> Program:
    """Reads C from a string. Messages and generated files go by `name`."""
    folder = tempfile.TemporaryDirectory(prefix="scopc")
    path = Path(folder.name, Path(name).name)
    path.write_bytes(text.encode(errors="surrogateescape"))
    return Program(path, options, folder)
