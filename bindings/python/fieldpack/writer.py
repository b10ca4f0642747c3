"""A store that the processes of a running solver write together."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _keywords, _native
from ._convert import native
from ._settings import document, to_settings
from ._sources import to_json
from .dataset import Path
from .packing import Packed, packed_from

#: A writer has no input to take a part of, or to go on with.
_NOT_FOR_WRITERS = {"variables", "skip", "region", "resume"}
_KEYWORDS = [keyword for keyword in _keywords.PACK if keyword.name not in _NOT_FOR_WRITERS]


@dataclass(frozen=True)
class Variable:
    """A variable that `create` is to define."""

    #: The shape of one step, over all processes.
    shape: Sequence[int]
    dtype: DTypeLike = "float64"
    dims: Sequence[str] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    #: A constant has no time axis. It is put with the first step, and only checked if put later.
    constant: bool = False


@dataclass(frozen=True)
class _Defined:
    """A variable as `_native.Writer.create` takes it."""

    name: str
    type_code: str
    shape: Sequence[int]
    dims: Sequence[str]
    attrs_as_json: str
    is_constant: bool

    @classmethod
    def of(cls, name: str, variable: Variable) -> Self:
        return cls(
            name=name,
            type_code=np.dtype(variable.dtype).newbyteorder("=").str,
            shape=variable.shape,
            dims=[variable.dims] if isinstance(variable.dims, str) else variable.dims,
            attrs_as_json=to_json(variable.attrs),
            is_constant=variable.constant,
        )


class Writer:
    """One process's handle on a store that many write, from `create` or `open_writer`.

    Each process `put`s its blocks of a step. When all have, one calls `finish_step`, and the others
    need not wait for that. They see to that order themselves, as with a barrier. A writer that is
    pickled opens again as `open_writer` does.
    """

    def __init__(self, handle: _native.Writer, store: str) -> None:
        self._native = handle
        self._store = store

    @property
    def step_count(self) -> int:
        """How many steps are finished, which is also the index of the next."""
        return self._native.step_count()

    @property
    def last_time(self) -> float:
        """The time of the last finished step, or minus infinity. Only later ones can be added."""
        time = self._native.last_time()
        return -math.inf if time is None else time

    def put(
        self, step: int, name: str, values: ArrayLike, start: Sequence[int] | None = None
    ) -> None:
        """Puts the block of a variable whose first index is `start`, in any unfinished step.

        `values` may have any strides, so a slice leaves out ghost cells without a copy. Floats of
        another type are rounded to the variable's.
        """
        if isinstance(values, np.ma.MaskedArray):
            raise TypeError("a mask cannot be put: fill it with NaN or the variable's _FillValue")
        block = native(values)
        self._native.put(step, name, [0] * block.ndim if start is None else start, block)

    def finish_step(self, step: int, time: float) -> Packed:
        """Adds the next step to the store, where it can be read at once and outlasts any crash.

        If a block is missing or two overlap, the store stays as it was and the step stays open.
        """
        return packed_from(self._native.finish_step(step, time))

    def close(self) -> None:
        """In the process that created the run, ends it. No step with blocks may be unfinished."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # After a failure, an unfinished step is to be expected.
        if error is None:
            self.close()

    def __reduce__(self) -> tuple[Callable[[Path], "Writer"], tuple[str]]:
        return open_writer, (self._store,)

    def __repr__(self) -> str:
        return f"<fieldpack.Writer {self._store!r}>"


def create(
    store: Path,
    arrays: Mapping[str, Variable],
    *,
    coords: Mapping[str, ArrayLike] | None = None,
    attrs: Mapping[str, Any] | None = None,
    time_attrs: Mapping[str, Any] | None = None,
    **options: Unpack[_keywords.PackOptions],
) -> Writer:
    """Begins a run that writes `store` step by step. Other processes then call `open_writer`.

    Each of `arrays` gets a leading `time` axis, whose coordinate has `time_attrs`. `coords` has the
    positions along other dimensions, as arrays or with attributes as `DataArray`s.

    If the store exists, `append=True` continues it, and with `overwrite=True` the first step
    replaces it. What an earlier run left unfinished is dropped.
    """
    positions = {dim: native(values) for dim, values in (coords or {}).items()}
    defined = [_Defined.of(name, variable) for name, variable in arrays.items()]
    for dim, given in (coords or {}).items():
        values = positions[dim]
        coordinate = Variable(values.shape, values.dtype, [dim], getattr(given, "attrs", {}), True)
        defined.append(_Defined.of(dim, coordinate))

    settings = to_settings(_KEYWORDS, options)
    handle = _native.Writer.create(
        os.fspath(store), defined, to_json(attrs or {}), to_json(time_attrs or {}), settings
    )
    writer = Writer(handle, os.path.abspath(store))
    for dim, values in positions.items():
        writer.put(writer.step_count, dim, values)
    return writer


def open_writer(store: Path) -> Writer:
    """Joins the run that another process has begun with `create`, through their file system."""
    return Writer(_native.Writer.open(os.fspath(store)), os.path.abspath(store))


document(create, _KEYWORDS)
