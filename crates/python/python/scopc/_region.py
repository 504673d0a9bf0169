"""A region, and the steps that it takes."""

from html import escape

from . import _model
from ._errors import Error
from ._handle import Handle


class Region:
    """Its schedule starts as the order of the source, and is always legal.

    `number` counts the regions of `function`, from 1.
    """

    def __init__(self, handle: Handle, at: int, function: str, number: int, line: int) -> None:
        self._handle = handle
        self._at = at
        self.function = function
        self.number = number
        self.line = line

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the sizes in its sets."""
        with self._handle.used() as native:
            return tuple(native.parameters(self._at))

    @property
    def statements(self) -> tuple[_model.Statement, ...]:
        with self._handle.used() as native:
            return _model.statements(native.statements(self._at))

    @property
    def dependences(self) -> _model.Dependences:
        with self._handle.used() as native:
            return _model.Dependences(*native.dependences(self._at))

    @property
    def steps(self) -> tuple[str, ...]:
        """The steps so far."""
        with self._handle.used() as native:
            return tuple(native.steps(self._at))

    @property
    def schedule(self) -> str:
        """The schedule tree after those, in isl's YAML."""
        with self._handle.used() as native:
            return native.schedule(self._at)

    def apply(self, *steps: str) -> None:
        """Takes `steps`. Only the schedule after the last has to be legal. An `Error` changes nothing."""
        with self._handle.used() as native:
            native.apply(self._at, "\n".join(steps))

    def check(self, *steps: str) -> None:
        """Raises the `Error` that `apply` would."""
        with self._handle.used() as native:
            native.check(self._at, "\n".join(steps))

    def is_legal(self, *steps: str) -> bool:
        """Whether `apply` would take `steps`."""
        with self._handle.used():
            try:
                self.check(*steps)
            except Error:
                return False
        return True

    def undo(self) -> tuple[str, ...]:
        """Takes back the last `apply`, and returns its steps."""
        with self._handle.used() as native:
            steps = native.undo(self._at)
        if steps is None:
            raise Error("there is no step to undo")
        return tuple(steps)

    def suggest(self) -> tuple[str, ...]:
        """The steps that scopc would take from the loops of the source, for C output."""
        with self._handle.used() as native:
            return tuple(native.suggestion(self._at))

    def __repr__(self) -> str:
        return f"<region {self.number} of {self.function}, line {self.line}>"

    def __str__(self) -> str:
        """The schedule tree, indented."""
        with self._handle.used() as native:
            return native.outline(self._at)

    def _repr_html_(self) -> str:
        """What a notebook shows: the schedule tree beside the iterations."""
        with self._handle.used() as native:
            picture = native.picture(self._at)
        figure = ""
        if picture:
            svg, caption = picture
            figure = (
                '<figure style="margin: 0; max-width: 32em; background: #fff; color: #000">'
                f"{svg}<figcaption>{escape(caption)}</figcaption></figure>"
            )
        tree = f"<pre>{escape(str(self))}</pre>"
        return f'<div style="display: flex; flex-wrap: wrap; gap: 2em">{tree}{figure}</div>'
