"""Whatever `pack` is given, as a native dataset."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _native
from ._convert import Array, native
from .dataset import Dataset, open
from .device import Loan, borrow, is_on_device
from .field import Field
from .text import as_strings, codes_of, is_text


@dataclass(frozen=True)
class LazyArray:
    """An array of Dask, Zarr, HDF5 or the like, which the library reads a region at a time."""

    read: Callable[[tuple[slice, ...]], Array]
    #: NumPy's type string.
    type_code: str
    shape: Sequence[int]
    chunks: Sequence[int]
    #: Whether each read runs tasks of Dask, which may compute anything.
    is_costly: bool


@dataclass(frozen=True)
class Variable:
    """One array of a dataset, as `_native.from_arrays` takes it."""

    name: str
    values: "_native.Field | LazyArray | Loan | Array"
    dims: list[str]
    attrs_as_json: str
    #: The size in bytes of each string, if `values` are the codes of text.
    string_size: int | None = None


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def opened(source: Any) -> Dataset | None:
    """The dataset, if `source` is one or names one."""
    if isinstance(source, Dataset):
        return source
    is_series = isinstance(source, list | tuple) and all(map(is_path, source))
    return open(source) if is_path(source) or is_series else None


def to_native(source: Any) -> _native.Dataset:
    """The dataset of anything that `pack` takes."""
    dataset = opened(source)
    if dataset is not None:
        return dataset._native
    groups = _xarray_groups(source)
    if groups is not None:
        return _from_xarray(source, groups)
    arrays = source if isinstance(source, Mapping) else {"data": source}
    variables = [_variable(name, values) for name, values in arrays.items()]
    return _native.from_arrays(variables, {}, _inputs(arrays.values()))


def _xarray_groups(source: Any) -> dict[str, Any] | None:
    """An `xarray.Dataset` for each group by its path, if `source` is an object of xarray."""
    if _is_xarray(source, "DataTree"):
        return {node.path.strip("/"): node.to_dataset(inherit=False) for node in source.subtree}
    if _is_xarray(source, "Dataset"):
        return {"": source}
    if _is_xarray(source, "DataArray"):
        return {"": source.to_dataset(name="data" if source.name is None else source.name)}
    return None


def _from_xarray(source: Any, groups: dict[str, Any]) -> _native.Dataset:
    variables = []
    group_attrs = {}
    arrays = [source]
    for path, group in groups.items():
        encoded, attrs = _encode(group)
        for name, values in encoded.items():
            variables.append(_variable(f"{path}/{name}".lstrip("/"), values))
        group_attrs[path] = to_json(attrs)
        arrays.extend(group.variables.values())
    return _native.from_arrays(variables, group_attrs, _inputs(arrays))


def _inputs(arrays: Iterable[Any]) -> list[str]:
    """The files and stores that xarray, Dask or zarr-python show `arrays` to be read from.

    A lazy array is a chain of wrappers, or a graph of tasks, with the array of a file at its end.
    """
    found: set[str] = set()
    unvisited = list(arrays)
    while unvisited:
        array = unvisited.pop()
        if isinstance(array, np.ndarray):
            continue
        if isinstance(array, Field):
            found.update(map(str, array._native.inputs()))
        elif hasattr(array, "store_path"):  # zarr-python
            found.add(str(array.store).removeprefix("file://"))
        elif hasattr(array, "encoding"):  # xarray
            found.add(str(array.encoding.get("source", "")))
            unvisited.append(getattr(getattr(array, "variable", array), "_data", None))
        elif hasattr(array, "dask"):  # Dask
            layers = array.dask.layers
            unvisited += [layers[key][key] for key in layers if key.startswith("original-")]
        else:  # One of xarray's wrappers, or ours.
            wrapped = (getattr(array, name, None) for name in ("array", "_array", "field", "value"))
            unvisited += [inner for inner in wrapped if inner is not None]
    return sorted(found - {""})


def as_field(source: Any) -> _native.Field:
    """A field, an array, or an input that has one variable."""
    return source._native if isinstance(source, Field) else to_native(source).field(None)


def own_values(values: Any, attrs: Mapping[str, Any] | None = None) -> _native.Field:
    """A field, an array, or xarray's `(dims, array)` or `(dims, array, attrs)`, as a field."""
    dims = None
    if isinstance(values, tuple):
        dims, values, *more = values
        attrs = more[0] if more else attrs
    variable = _variable("", values)
    if dims is not None:
        dims = [dims] if isinstance(dims, str) else list(dims)
        if len(dims) != np.ndim(values):
            raise ValueError(f"{dims} cannot be the dimensions of shape {np.shape(values)}")
        variable = replace(variable, dims=dims)
    if attrs:
        variable = replace(
            variable, attrs_as_json=to_json(json.loads(variable.attrs_as_json) | dict(attrs))
        )
    return _native.from_array(variable, _inputs([values]))


def _is_xarray(source: Any, name: str) -> bool:
    # Whoever has an xarray object has imported xarray, and nobody else should wait for that.
    return isinstance(source, getattr(sys.modules.get("xarray"), name, ()))


def _encode(dataset: Any) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """Times as numbers, and coordinates named in attributes, by the CF conventions.

    Other encodings are dropped: packing into a file's integers again would lose edits. Floats that
    were decoded from integers are marked instead, so that they stay exact.
    """
    from xarray import conventions

    variables, attrs = conventions.encode_dataset_coordinates(dataset)
    for name, variable in variables.items():
        # The earlier loss travels in attributes, which the library takes out again.
        packed = variable.encoding.get("fieldpack_packed") or {}
        variable.attrs = variable.attrs | {f"fieldpack_{key}": packed[key] for key in packed}
        if variable.dtype.kind in "mMO":
            variables[name] = conventions.encode_cf_variable(variable, name=name)
        elif variable.dtype.kind == "f" and np.dtype(variable.encoding.get("dtype")).kind in "iu":
            variable.attrs["fieldpack_role"] = "decoded"
    return variables, attrs


def _variable(name: str, array: Any) -> Variable:
    dims = [str(dim) for dim in getattr(array, "dims", ())]
    attrs = dict(getattr(array, "attrs", {}))
    if isinstance(array, Field):
        return Variable(name, array._native, dims, to_json(attrs))

    # xarray keeps a device array inside its variable.
    unwrapped = getattr(array, "_data", None) if dims else array
    if is_on_device(unwrapped):
        return Variable(name, borrow(unwrapped), dims, to_json(attrs))

    if is_text(array):
        strings = as_strings(array)
        return Variable(name, codes_of(strings), dims, to_json(attrs), strings.itemsize)
    if isinstance(array, np.ma.MaskedArray):
        attrs["_FillValue"] = np.asarray(array.fill_value).astype(array.dtype)
        array = array.filled(attrs["_FillValue"])
    is_lazy = not isinstance(array, np.ndarray) and bool(getattr(array, "shape", ()))
    values = _lazy_array(array) if is_lazy else native(array)
    return Variable(name, values, dims, to_json(attrs))


def _lazy_array(array: Any) -> LazyArray:
    # Dask and xarray list the chunks along each axis, where Zarr and HDF5 give one shape.
    chunks = getattr(array, "chunks", None) or [1] * len(array.shape)
    return LazyArray(
        read=lambda region: native(array[region]),
        type_code=np.dtype(array.dtype).newbyteorder("=").str,
        shape=array.shape,
        chunks=[max(int(np.max(along_axis)), 1) for along_axis in chunks],
        is_costly=_has_tasks(array),
    )


def _has_tasks(array: Any) -> bool:
    # xarray's variables have this method even without Dask, and then give no graph.
    return hasattr(array, "__dask_graph__") and array.__dask_graph__() is not None


def to_json(attrs: Mapping[Any, Any]) -> str:
    return json.dumps(_plain(attrs))


def _plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        # JSON lacks NaN and the infinities, so they become the words that Zarr has for them.
        return json.dumps(value)
    return value
