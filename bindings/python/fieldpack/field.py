"""Lazy arrays, and the grids that they are on."""

import itertools
import json
import math
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native, plotting
from ._convert import Array, Order, as_ids, as_points, as_starts, order_text
from ._indexing import is_basic, read_advanced
from ._seeds import Kind, seed_rows
from .device import DeviceArray, borrow_output, is_on_device

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .dataset import Dataset

Interpolation: TypeAlias = Literal["nearest", "linear"]
Resampling: TypeAlias = Literal["conservative", "trilinear"]
# How an object was made, which is how it is made again after pickling.
Recipe: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]
# Reading a field calls through all that it is computed from, and so needs a stack that deep.
_MAX_DEPTH = 200
# Times that differ by less than this share of the shortest step are the same.
_SAME_TIME = 0.1


@dataclass(frozen=True)
class _Times:
    numbers: Array
    units: str | None
    calendar: str | None


@dataclass(frozen=True)
class Grid:
    """A box cut into `shape` equal cells. `extent` is (xmin, ymin, zmin, xmax, ymax, zmax)."""

    shape: Sequence[int]
    extent: Sequence[float]
    periodic: Sequence[bool] = (False, False, False)

    def __post_init__(self) -> None:
        # Tuples make grids comparable and hashable, whatever sequences they were given.
        object.__setattr__(self, "shape", tuple(map(operator.index, self.shape)))
        object.__setattr__(self, "extent", tuple(map(float, self.extent)))
        object.__setattr__(self, "periodic", tuple(map(bool, self.periodic)))

    @property
    def spacing(self) -> Array:
        """The size of a cell along each axis."""
        return np.divide(np.subtract(self.extent[3:], self.extent[:3]), self.shape)

    def centres(self, axis: int) -> Array:
        """The cells' centres along one axis."""
        in_cells = np.arange(self.shape[axis]) + 0.5
        return np.asarray(self.extent[axis] + in_cells * self.spacing[axis])


def _as_tuple(region: Any) -> tuple[Any, ...]:
    return region if isinstance(region, tuple) else (region,)


def _basic_key(key: Any) -> "_native._Key":
    if key is Ellipsis or isinstance(key, slice):
        return key
    return operator.index(key)


class Field:
    """A named array that is read only when it is indexed, as a NumPy array would be.

    VLSV data is indexed `[x, y, z]`, and then by component. A series has time before those.

    Arithmetic with numbers and other fields gives a lazy field of physical values in float64.
    NumPy's functions and arrays read all of its `physical()` values, and give an array.
    """

    # This is above NumPy's scalars, which so leave their operators to us, and below its arrays.
    __array_priority__ = -1.0

    def __init__(
        self, native: _native.Field, recipe: Recipe, dataset: "Dataset | None" = None
    ) -> None:
        self._native = native
        self._recipe = recipe
        # It has the coordinates, the times and the triangles that the field's axes refer to.
        self._dataset = dataset
        self._depth: int = 1 + max((getattr(part, "_depth", 0) for part in recipe[1]), default=0)
        self.name: str = native.name()
        self.dtype: np.dtype[Any] = np.dtype(native.dtype())
        self.shape: tuple[int, ...] = tuple(native.shape())
        self.dims: tuple[str, ...] = tuple(native.dims())
        self.attrs: dict[str, Any] = json.loads(native.attrs_as_json())
        self.units: str | None = self.attrs.get("units")
        #: In a store, its bound and largest error, as `fieldpack info --json` has them.
        self.packed: dict[str, Any] | None = json.loads(native.record_as_json())
        #: The name of the mesh that it is on.
        self.mesh: str | None = native.mesh()
        #: The boxes that its source fetches whole.
        self.chunks: tuple[int, ...] = tuple(native.chunks())

    def __repr__(self) -> str:
        axes = ", ".join(f"{dim}: {n}" for dim, n in zip(self.dims, self.shape, strict=True))
        units = f" {self.units}" if self.units else ""
        return f"<fieldpack.Field {self.name!r} {self.dtype} ({axes}){units}>"

    def __reduce__(self) -> Recipe:
        return self._recipe

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def grid(self) -> Grid:
        """The grid that its x, y and z refer to."""
        return Grid(**self._native.grid(zoom=1.0))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a field without axes has no length")
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a field cannot be read without making an array")
        return np.asarray(self.physical().read(), dtype)

    def __getitem__(self, region: Any) -> Any:
        keys = _as_tuple(region)
        if not all(map(is_basic, keys)):
            return read_advanced(self, keys)
        values = self.read(keys)
        # NumPy gives a scalar for integers alone, but an array if there is an ellipsis too.
        is_scalar = values.ndim == 0 and not any(key is Ellipsis for key in keys)
        return values[()] if is_scalar else values

    def read(
        self,
        region: Any = (),
        *,
        order: Order | None = None,
        out: Any = None,
        threads: int | None = None,
        device: str | None = None,
        stream: Any = None,
    ) -> Any:
        """Reads a region of integers and slices, or all of the field.

        `order` is "C", "F", or the axes from slowest to fastest. By default it is the source's own,
        which is the fastest to read. `out` is filled instead of a new array, whatever its strides.

        With `device="cuda"` the result is a `DeviceArray`, and `out` may be on a GPU too. ZFP
        chunks are then decoded there, on `stream` or else the default one.
        """
        part = self._selected(region)
        order = None if order is None else order_text(order)
        if out is None:
            if device is None:
                return np.asarray(part.read(order, threads))
            out = DeviceArray(device, self.dtype, part.shape(), part.axes(order))
        if is_on_device(out):
            part.read_to_device(borrow_output(out, stream), threads)
        elif device is None:
            part.read_into(out, threads)
        else:
            raise ValueError(f"out is not on {device}")
        return out

    def read_many(
        self,
        starts: ArrayLike,
        shape: Sequence[int],
        out: Array | None = None,
        *,
        dtype: DTypeLike | None = None,
        threads: int | None = None,
    ) -> Array:
        """Reads patches of one `shape` into an array whose first axis counts them.

        `starts` has a row for each patch, with its first index along each axis of `shape`. Any
        further axes of the field, such as components, are read whole.

        The result is `out`, whatever its strides, or else a new array in C order. Its type is that
        of `out` or `dtype`, which may be any float type, or else the field's. The values are as
        they are stored: read the patches of `physical()` to apply a scale and an offset.
        """
        shape = [operator.index(length) for length in shape]
        if min(shape, default=0) < 0:
            raise ValueError(f"a patch cannot have the shape {tuple(shape)}")
        starts = as_starts(starts, len(shape))
        if out is None:
            dtype = np.dtype(self.dtype if dtype is None else dtype)
            return np.asarray(self._native.read_many(starts, shape, dtype.str, threads))
        if not isinstance(out, np.ndarray):
            raise TypeError("out must be a NumPy array: for a tensor, pass its numpy()")
        if dtype is not None and np.dtype(dtype) != out.dtype:
            raise ValueError(f"dtype is {np.dtype(dtype)}, but out holds {out.dtype}")
        self._native.read_many_into(starts, shape, out, threads)
        return out

    def _selected(self, region: Any) -> _native.Field:
        return self._native.select([_basic_key(key) for key in _as_tuple(region)])

    def select(self, region: Any) -> Self:
        """A region of integers and slices, as a field. Nothing is read yet."""
        native = self._selected(region)
        dataset = self._dataset if self._keeps_coordinates(_as_tuple(region)) else None
        return type(self)(native, (Field.select, (self, region)), dataset)

    def _keeps_coordinates(self, keys: tuple[Any, ...]) -> bool:
        """Whether a selection leaves every axis whole, apart from choosing one time."""
        if self.mesh is not None:
            return False
        if not all(key is Ellipsis or key == slice(None) for key in keys[1:]):
            return False
        if not keys or keys[0] is Ellipsis:
            return True
        if isinstance(keys[0], slice):
            return keys[0] == slice(None)
        return self._has_time_axis

    def _derived(self, method: str, *arguments: Any) -> Self:
        """The field that a method of the native one gives."""
        native = getattr(self._native, method)(*arguments)
        return type(self)(native, (Field._derived, (self, method, *arguments)), self._dataset)

    @property
    def _native_dataset(self) -> _native.Dataset | None:
        return None if self._dataset is None else self._dataset._native

    def _coordinate(self, dim: str) -> "Field | None":
        if self._dataset is None or dim not in self._dataset.variables:
            return None
        return self._dataset[dim]

    def _is_time(self, dim: str) -> bool:
        return self._native.is_time(dim, self._native_dataset)

    def _times(self, dim: str) -> _Times | None:
        """The times along a time axis, if they are known."""
        if self._dataset is not None and self._dataset.times is not None:
            description = self._dataset.description
            return _Times(self._dataset.times, description["time_units"], description["calendar"])
        coordinate = self._coordinate(dim)
        if coordinate is None or coordinate.ndim != 1 or coordinate.dtype.kind not in "fiu":
            return None
        times = np.asarray(coordinate, float)
        return _Times(times, coordinate.units, coordinate.attrs.get("calendar"))

    @property
    def _has_time_axis(self) -> bool:
        return bool(self.dims) and self._is_time(self.dims[0])

    @property
    def _is_of_series(self) -> bool:
        return self._dataset is not None and self._dataset.times is not None

    def _shaped(self, rows: _native.Buffer, shape: tuple[int, ...]) -> Array:
        """`rows` has one for each point or cell. This gives them the shape that those came in."""
        values = np.asarray(rows)
        row_axis = 1 if self.dims[0] == "time" else 0
        return values.reshape(values.shape[:row_axis] + shape + values.shape[row_axis + 1 :])

    def cells(self, ids: ArrayLike) -> Array:
        """The values of a refined variable in the cells with these IDs."""
        flat, shape = as_ids(ids)
        return self._shaped(self._native.cells(flat), shape)

    def at(self, points: ArrayLike, method: Interpolation = "nearest") -> Array:
        """The values at points whose last axis is (x, y, z). A point outside the box is an error.

        "nearest" gives the cell that holds the point, and "linear" is trilinear between samples.
        Coordinates are in metres, or text such as "10RE". For a variable of the ionosphere, take
        the points from `Dataset.ionosphere_points`.
        """
        flat, shape = as_points(points)
        return self._shaped(self._native.at(flat, method, self._native_dataset), shape)

    def along(self, track: Any, method: Interpolation = "nearest") -> Array:
        """The values along a track: rows of (t, x, y, z), or the path of a text file of those.

        "linear" is so in time too. Points outside the box or the series give NaN.
        """
        rows = seed_rows(track, Kind.FIELD_LINES)
        return np.asarray(self._native.along(rows, method, self._native_dataset))

    def at_level(self, level: int) -> Self:
        """A refined variable on the grid of `level`: coarser cells repeat, finer are averaged."""
        return self._derived("at_level", level)

    def at_step(self, step: int) -> Self:
        """One step of a series, still on its mesh, or of an array whose first axis is time."""
        if self.mesh is None and self._has_time_axis and not self._is_of_series:
            return self.select(step)
        native = self._native.at_step(step)
        dataset = None if self._dataset is None else self._dataset.step(step)
        return type(self)(native, (Field.at_step, (self, step)), dataset)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> plotting.Drawn:
        """Draws a map or a graph into matplotlib, as `fieldpack plot` would draw it.

        An axis's name slices it, as in `y=0` or `x=("-30RE", "20RE")`. The other keywords are those
        of `fieldpack.plotting.PlotOptions`.
        """
        return plotting.plot(self, ax, options)

    def plot_frames(self, ax: "Axes | None" = None, **options: Any) -> Iterator[plotting.Drawn]:
        """As `plot`, for each step of a series in turn, all on one scale."""
        return plotting.plot_frames(self, ax, options)

    def leaves(self) -> Self:
        """A refined variable's own cells, in the order of `Dataset.cell_ids`."""
        return self._derived("leaves")

    def with_values(self, values: Any, attrs: Mapping[str, Any] | None = None) -> Self:
        """A result of your own at this field's places, for `Dataset.assign` or `pack`.

        On a refined mesh, `values` has a row for each of `leaves()`. On a grid it has the grid's
        shape, and is staggered as this field is if it also has its components. It may have any
        type and components. Of attributes, such as `units`, it gets only `attrs`.
        """
        from ._sources import own_values  # That module imports this one.

        native = self._native.with_values(own_values(values, attrs))
        return type(self)(native, (Field.with_values, (self, values, attrs)), self._dataset)

    def component(self, index: int) -> Self:
        """One component of a vector."""
        return self._derived("component", index)

    def physical(self) -> Self:
        """The values in their units: with `scale_factor`, `add_offset` and `_Unsigned` applied.

        Scaled values are float64, with NaN for fill values. Other fields are unchanged.
        """
        return self._derived("physical")

    def magnitude(self) -> Self:
        """The length of each vector, in float64."""
        return self._derived("magnitude")

    def cell_centred(self) -> Self:
        """A staggered field at the centres of its cells, in float64. Others are unchanged."""
        return self._derived("cell_centred")

    def resampled(self, target: Grid | float, method: Resampling = "conservative") -> Self:
        """The field on another grid, or on its own zoomed by a factor."""
        return self._derived("resampled", self._target_grid(target), method)

    def _target_grid(self, target: Grid | float) -> Grid:
        if isinstance(target, Grid):
            return target
        return Grid(**self._native.grid(zoom=target))

    def __add__(self, other: "Field | float") -> "Field":
        return _operate("+", self, other)

    def __radd__(self, other: float) -> "Field":
        return _operate("+", other, self)

    def __sub__(self, other: "Field | float") -> "Field":
        return _operate("-", self, other)

    def __rsub__(self, other: float) -> "Field":
        return _operate("-", other, self)

    def __mul__(self, other: "Field | float") -> "Field":
        return _operate("*", self, other)

    def __rmul__(self, other: float) -> "Field":
        return _operate("*", other, self)

    def __truediv__(self, other: "Field | float") -> "Field":
        return _operate("/", self, other)

    def __rtruediv__(self, other: float) -> "Field":
        return _operate("/", other, self)

    def __pow__(self, other: "Field | float") -> "Field":
        return _operate("**", self, other)

    def __rpow__(self, other: float) -> "Field":
        return _operate("**", other, self)

    def __neg__(self) -> "Field":
        return _compute("neg", self)

    def __abs__(self) -> "Field":
        return _compute("abs", self)

    def dot(self, other: "Field") -> "Field":
        """The scalar product with another vector."""
        return _compute("dot", self, other)

    def cross(self, other: "Field") -> "Field":
        """The vector product with another vector."""
        return _compute("cross", self, other)

    def grad(self) -> "Field":
        """The gradient of a scalar along x, y and z, or on the Earth east, north and up."""
        return _compute("grad", self)

    def div(self) -> "Field":
        """The divergence of a vector. That of one on faces, such as `fg_b`, is exact."""
        return _compute("div", self)

    def curl(self) -> "Field":
        """The curl of a vector. That of one on faces is on the edges, and the other way round."""
        return _compute("curl", self)


def vector(*components: Field) -> Field:
    """A lazy field of vectors, from the scalars that are their components."""
    return _compute("vector", *components)


def _first_dataset(operands: Sequence[Any]) -> "Dataset | None":
    """A series goes before a single step, since the result has its times."""
    series = [operand for operand in operands if getattr(operand, "dims", ())[:1] == ("time",)]
    datasets = (getattr(operand, "_dataset", None) for operand in [*series, *operands])
    return next((dataset for dataset in datasets if dataset is not None), None)


def _check_operands(fields: Sequence[Field]) -> None:
    """Refuses what the native fields cannot see: other coordinates, and too long a chain."""
    if any(field._depth >= _MAX_DEPTH for field in fields):
        raise ValueError(
            f"a lazy field can be {_MAX_DEPTH} operations deep: read the values, and add those"
        )
    for first, second in itertools.pairwise(fields):
        if first._dataset is second._dataset:
            continue
        for dim in set(first.dims) & set(second.dims):
            if first._is_time(dim):
                if _times_differ(first._times(dim), second._times(dim)):
                    raise ValueError(
                        f"{first.name} and {second.name} have other times: "
                        "to pair their steps even so, take each with at_step"
                    )
            elif first.mesh is None and _differ(first._coordinate(dim), second._coordinate(dim)):
                raise ValueError(f"{first.name} and {second.name} have other coordinates for {dim}")


def _times_differ(ours: _Times | None, theirs: _Times | None) -> bool:
    """Whether both have several steps, and those are not at the same times."""
    if ours is None or theirs is None or min(len(ours.numbers), len(theirs.numbers)) < 2:
        return False
    conversion = _native.time_conversion(theirs.units, ours.units, ours.calendar)
    if conversion is None or len(ours.numbers) != len(theirs.numbers):
        return True
    scale, offset = conversion
    # Two runs seldom write at exactly the same time, since their own steps differ.
    tolerance = _SAME_TIME * np.abs(np.diff(ours.numbers)).min()
    return not np.allclose(ours.numbers, theirs.numbers * scale + offset, rtol=0, atol=tolerance)


def _differ(ours: Field | None, theirs: Field | None) -> bool:
    """Whether two coordinates both exist, and have other numbers."""
    if ours is None or theirs is None or ours.dtype.kind not in "fiu":
        return False
    return ours.shape != theirs.shape or not np.allclose(ours[...], theirs[...], rtol=1e-6, atol=0)


def _operate(symbol: str, left: Any, right: Any) -> Field:
    operands = (left, right)
    if not all(isinstance(operand, Field | numbers.Real) for operand in operands):
        return NotImplemented  # type: ignore[no-any-return]
    natives = [
        operand._native if isinstance(operand, Field) else float(operand) for operand in operands
    ]
    _check_operands([operand for operand in operands if isinstance(operand, Field)])
    native = _native.operate(symbol, *natives)
    return Field(native, (_operate, (symbol, left, right)), _first_dataset(operands))


def _compute(function: str, *fields: Field) -> Field:
    if not all(isinstance(field, Field) for field in fields):
        raise TypeError(f"{function} takes fields")
    _check_operands(fields)
    dataset = _first_dataset(fields)
    natives = [field._native for field in fields]
    native = _native.compute(function, natives, None if dataset is None else dataset._native)
    return Field(native, (_compute, (function, *fields)), dataset)
