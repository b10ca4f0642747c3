"""Whatever `pack` is given, as a native dataset."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._convert import native
from .dataset import Dataset, open
from .device import borrow, is_on_device
from .field import Field


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def opened(source: Any) -> Dataset | None:
    """The dataset, if `source` is one or names one."""
    if is_path(source) or (isinstance(source, list | tuple) and all(map(is_path, source))):
        return open(source)
    return source if isinstance(source, Dataset) else None


def to_native(source: Any) -> _native.Dataset:
    if (dataset := opened(source)) is not None:
        return dataset._native
    if _is_xarray(source, "DataTree"):
        nodes = {node.path.strip("/"): node.to_dataset(inherit=False) for node in source.subtree}
    elif _is_xarray(source, "Dataset"):
        nodes = {"": source}
    elif _is_xarray(source, "DataArray"):
        nodes = {"": source.to_dataset(name="data" if source.name is None else source.name)}
    else:
        arrays = source if isinstance(source, Mapping) else {"data": source}
        variables = [_variable(*named) for named in arrays.items()]
        return _native.from_arrays(variables, [], _inputs(arrays.values()))
    variables, groups = [], []
    for path, node in nodes.items():
        own, attrs = _encode(node)
        variables += [_variable(f"{path}/{name}".lstrip("/"), own[name]) for name in own]
        groups.append((path, _json(attrs)))
    parts = [source, *(own for node in nodes.values() for own in node.variables.values())]
    return _native.from_arrays(variables, groups, _inputs(parts))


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
        elif hasattr(array, "store_path"):
            found.add(str(array.store).removeprefix("file://"))
        elif hasattr(array, "encoding"):
            found.add(str(array.encoding.get("source", "")))
            unvisited.append(getattr(getattr(array, "variable", array), "_data", None))
        elif hasattr(array, "dask"):
            layers = array.dask.layers
            unvisited += [layers[key][key] for key in layers if key.startswith("original-")]
        else:
            wrapped = (getattr(array, name, None) for name in ("array", "_array", "field", "value"))
            unvisited += [inner for inner in wrapped if inner is not None]
    return sorted(found - {""})


def as_field(source: Any) -> _native.Field:
    """A field, an array, or an input that has one variable."""
    return source._native if isinstance(source, Field) else to_native(source).field(None)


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
        packed = variable.encoding.get("fieldpack_packed") or {}
        variable.attrs = variable.attrs | {f"fieldpack_{key}": packed[key] for key in packed}
        if variable.dtype.kind in "mMO":
            variables[name] = conventions.encode_cf_variable(variable, name=name)
        elif variable.dtype.kind == "f" and np.dtype(variable.encoding.get("dtype")).kind in "iu":
            variable.attrs["fieldpack_role"] = "decoded"
    return variables, attrs


def _variable(name: str, values: Any) -> tuple[str, Any, list[str], str]:
    dims, attrs = (
        [str(dim) for dim in getattr(values, "dims", ())],
        dict(getattr(values, "attrs", {})),
    )
    if isinstance(values, Field):
        return name, values._native, dims, _json(attrs)
    if is_on_device(inner := getattr(values, "_data", None) if dims else values):
        return name, borrow(inner), dims, _json(attrs)
    if isinstance(values, np.ma.MaskedArray):
        attrs["_FillValue"] = np.asarray(values.fill_value).astype(values.dtype)
        values = values.filled(attrs["_FillValue"])
    if isinstance(values, np.ndarray) or not hasattr(values, "shape") or not values.shape:
        return name, native(values), dims, _json(attrs)
    # Dask and xarray list the chunks along each axis, where Zarr and HDF5 give one shape.
    chunks = getattr(values, "chunks", None) or [1] * len(values.shape)
    granule = [max(int(np.max(along)), 1) for along in chunks]
    code = np.dtype(values.dtype).newbyteorder("=").str
    return (
        name,
        (lambda region: native(values[region]), code, values.shape, granule),
        dims,
        _json(attrs),
    )


def _json(attrs: Mapping[Any, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        # JSON lacks NaN and the infinities, so they become the words that Zarr has for them.
        return json.dumps(value) if isinstance(value, float) and not np.isfinite(value) else value

    return json.dumps(plain(attrs))
