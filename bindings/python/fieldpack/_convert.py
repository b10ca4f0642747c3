"""Arguments in the forms that the native module takes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import OutOfRangeError

Array: TypeAlias = NDArray[Any]
Order: TypeAlias = str | Sequence[int]


def native(values: ArrayLike) -> Array:
    """The same array, copied only if its byte order or alignment is unusual."""
    array = np.asarray(values)
    whole_steps = all(stride % max(array.itemsize, 1) == 0 for stride in array.strides)
    if array.dtype.isnative and array.flags.aligned and whole_steps:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def as_points(points: ArrayLike) -> tuple[Array, tuple[int, ...]]:
    """Contiguous coordinates, and the shape that the points came in."""
    array = np.ascontiguousarray(points, np.float64)
    if array.shape[-1] != 3:
        raise ValueError(f"a point has three coordinates, but the shape is {array.shape}")
    return array, array.shape[:-1]


def as_ids(ids: ArrayLike) -> tuple[Array, tuple[int, ...]]:
    """Contiguous cell IDs, and the shape that they came in."""
    array = np.asarray(ids)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0):
        raise ValueError("cell IDs are positive integers")
    return np.ascontiguousarray(array, np.uint64), array.shape


def as_starts(starts: ArrayLike, rank: int) -> Array:
    """The contiguous first indices of patches that have `rank` axes."""
    array = np.asarray(starts)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"starts are integers, not {array.dtype}")
    is_flat_list = array.ndim == 1 and (rank == 1 or not array.size)
    if array.shape[1:] != (rank,) and not is_flat_list:
        raise ValueError(f"starts need the shape (patches, {rank}), but have {array.shape}")
    if array.size and array.min() < 0:
        raise OutOfRangeError(f"a patch cannot start at {array.min()}")
    return np.ascontiguousarray(array, np.uintp)


def order_text(order: Order) -> str:
    return order if isinstance(order, str) else ",".join(map(str, order))
