"""NumPy's advanced indexing, which reads only the neighbourhoods of the points that it names."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ._convert import Array

if TYPE_CHECKING:
    from .field import Field

# Reading this many values costs about as much as another call.
_VALUES_IN_A_READ = 16384


def is_basic(key: Any) -> bool:
    """Whether a key is an integer, a slice or an ellipsis."""
    return key is Ellipsis or (isinstance(key, slice | int | np.integer) and type(key) is not bool)


@dataclass
class _Keys:
    """An index, with each key assigned to its axes."""

    #: The slice of each axis. Those that have an array are whole.
    slices: list[slice] = field(default_factory=list)
    #: The indices along each axis that has an array of them.
    arrays: dict[int, Array] = field(default_factory=dict)
    #: The keys as given, with a whole slice for each slice and its axis for each array.
    pattern: list[Any] = field(default_factory=list)

    def add_slice(self, key: slice) -> None:
        self.slices.append(key)
        self.pattern.append(slice(None))

    def add_array(self, key: Array, shape: tuple[int, ...]) -> None:
        axis = len(self.slices)
        length = shape[axis]
        if key.size and key.dtype.kind not in "iu":
            raise IndexError("only integers, slices and arrays of integers or booleans index")
        if np.any((key < -length) | (key >= length)):
            raise IndexError(f"an index is outside axis {axis} of length {length}")
        self.slices.append(slice(None))
        self.arrays[axis] = key.astype(np.int64) % max(length, 1)
        self.pattern.append(axis)

    def add_mask(self, mask: Array, shape: tuple[int, ...]) -> None:
        covered = shape[len(self.slices) :][: mask.ndim]
        if mask.shape != covered:
            raise IndexError(f"a mask of shape {mask.shape} does not fit axes of {covered}")
        for indices in np.nonzero(mask):
            self.add_array(indices, shape)


def _is_mask(key: Any) -> bool:
    return isinstance(key, np.ndarray) and key.dtype == bool


def _axis_count(key: Any) -> int:
    if key is None or key is Ellipsis:
        return 0
    return int(key.ndim) if _is_mask(key) else 1


def _assign_axes(given: tuple[Any, ...], shape: tuple[int, ...]) -> _Keys:
    def is_plain(key: Any) -> bool:
        return key is None or key is Ellipsis or isinstance(key, slice)

    given = tuple(key if is_plain(key) else np.asarray(key) for key in given)
    left_over = len(shape) - sum(map(_axis_count, given))
    if left_over < 0:
        raise IndexError(f"there are too many indices for shape {shape}")
    if sum(key is Ellipsis for key in given) > 1:
        raise IndexError("an index can have only one ellipsis")

    keys = _Keys()
    for key in given:
        if key is Ellipsis:
            keys.slices += [slice(None)] * left_over
            keys.pattern.append(key)
        elif _axis_count(key) == 0:
            keys.pattern.append(key)
        elif isinstance(key, slice):
            keys.add_slice(key)
        elif _is_mask(key):
            keys.add_mask(key, shape)
        else:
            keys.add_array(key, shape)
    keys.slices += [slice(None)] * (len(shape) - len(keys.slices))
    return keys


def _neighbourhoods(points: Array, chunk: list[int], values_a_point: int) -> Iterator[Array]:
    """Groups of points to read together. `points` has the indices of one in each column."""
    wanted_volume = _VALUES_IN_A_READ / max(values_a_point, 1)
    growth = math.ceil((wanted_volume / math.prod(chunk)) ** (1 / len(chunk)))
    tiles = points // (growth * np.array(chunk)[:, None])
    order = np.lexsort(tiles)
    starts = np.flatnonzero(np.diff(tiles[:, order]).any(axis=0)) + 1
    yield from np.split(order, starts) if order.size else ()


def read_advanced(source: "Field", given: tuple[Any, ...]) -> Any:
    """What `source[...][given]` would be."""
    keys = _assign_axes(given, source.shape)
    if not keys.arrays:
        return source.read(tuple(keys.slices))[tuple(keys.pattern)]
    try:
        broadcast = np.broadcast_arrays(*keys.arrays.values())
    except ValueError as mismatch:
        raise IndexError(f"the arrays of indices do not fit each other: {mismatch}") from None
    axes = list(keys.arrays)
    points = np.stack([indices.ravel() for indices in broadcast])

    # A row for each point, with the axes that are sliced after that.
    row_shape = [
        len(range(length)[key])
        for axis, (length, key) in enumerate(zip(source.shape, keys.slices, strict=True))
        if axis not in keys.arrays
    ]
    rows = np.empty((points.shape[1], *row_shape), source.dtype)
    chunk = [source.chunks[axis] for axis in axes]
    for group in _neighbourhoods(points, chunk, math.prod(row_shape)):
        low = points[:, group].min(axis=1)
        high = points[:, group].max(axis=1)
        box = list(keys.slices)
        for axis, first, last in zip(axes, low, high, strict=True):
            box[axis] = slice(first, last + 1)
        values = np.moveaxis(source.read(tuple(box)), axes, range(len(axes)))
        rows[group] = values[tuple(points[:, group] - low[:, None])]

    # NumPy's own rules then say where the points' axes go. The first axis that had an array now
    # counts the points, and the others have length 1.
    compact = np.moveaxis(np.expand_dims(rows, tuple(range(1, len(axes)))), range(len(axes)), axes)
    numbers = np.arange(len(rows)).reshape(broadcast[0].shape)
    indices = dict.fromkeys(axes, np.zeros_like(numbers)) | {axes[0]: numbers}
    return compact[tuple(indices[key] if isinstance(key, int) else key for key in keys.pattern)]
