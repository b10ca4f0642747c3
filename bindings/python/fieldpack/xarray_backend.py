"""`xarray.open_dataset(path, engine="fieldpack")` and `open_datatree`, with lazy variables."""

import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ._convert import Array
from ._indexing import is_basic
from .dataset import Dataset, open
from .field import Field

# The node of a mesh has the mesh's name, apart from these.
_MESH_GROUPS = {"SpatialGrid": "vg"}
# A task of Dask costs as much as decoding about a megabyte, which is many of our chunks.
_TASK_BYTES = 16 << 20


class _LazyField(BackendArray):
    def __init__(self, field: Field) -> None:
        self.field = field
        self.shape = field.shape
        self.dtype = field.dtype

    def _read(self, keys: tuple[Any, ...]) -> Array:
        """One key may be a list. It keeps its axis in place, which NumPy's rules would not do."""
        if all(map(is_basic, keys)):
            return np.asarray(self.field.read(keys))
        # Indices and slices go first, and leave the list's axis whole.
        whole = slice(None)
        basic_keys = tuple(key if is_basic(key) else whole for key in keys)
        part = self.field.select(basic_keys)
        # Then the list goes alone, on the axes that no index has removed.
        kept_keys = [key for key in keys if not isinstance(key, int | np.integer)]
        list_keys = tuple(whole if is_basic(key) else key for key in kept_keys)
        return np.asarray(part[list_keys])

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)


def _task_chunks(field: Field, dims: list[str], chosen: dict[str, int]) -> dict[str, int]:
    """Boxes of the field's chunks that are each worth a task of Dask, whole along the last axes.

    `chosen` has the lengths that other variables of the dataset took, and gains the new ones.
    xarray wants one length for each dimension, so those are kept wherever they fit.
    """
    if all(side == 1 for side in field.chunks):
        return {}
    sides = [max(min(pair), 1) for pair in zip(field.chunks, field.shape, strict=True)]
    free_axes = []
    for axis, dim in enumerate(dims):
        if dim in chosen and (chosen[dim] % sides[axis] == 0 or chosen[dim] == field.shape[axis]):
            sides[axis] = chosen[dim]
        else:
            free_axes.append(axis)
    for axis in reversed(free_axes):
        count = max(_TASK_BYTES // (math.prod(sides) * field.dtype.itemsize), 1)
        sides[axis] = max(min(count * sides[axis], field.shape[axis]), 1)
        chosen.setdefault(dims[axis], sides[axis])
    return dict(zip(dims, sides, strict=True))


def _lazy_variable(field: Field, dims: list[str]) -> xr.Variable:
    attrs = dict(field.attrs)
    for key in "_FillValue", "missing_value":
        # Attributes are JSON, in which these are words.
        if attrs.get(key) in ("NaN", "Infinity", "-Infinity"):
            attrs[key] = float(attrs[key])
    encoding = {"fieldpack_packed": field.packed}
    return xr.Variable(dims, indexing.LazilyIndexedArray(_LazyField(field)), attrs, encoding)


def _triangle_variables(source: Dataset, mesh: str) -> dict[str, xr.Variable]:
    nodes, corners = source.triangles(mesh)
    return {
        "nodes": xr.Variable(("node", "component_3"), nodes, {"units": "m"}),
        "corners": xr.Variable(("triangle", "component_3"), corners),
    }


def _time_variable(source: Dataset) -> xr.Variable:
    attrs = {}
    if units := source.description["time_units"]:
        attrs["units"] = units
    if calendar := source.description["calendar"]:
        attrs["calendar"] = calendar
    return xr.Variable("time", source.times, attrs)


def _assemble(source: Dataset, fields: dict[str, Field], attrs: dict[str, Any]) -> xr.Dataset:
    """Fields on different grids get their mesh's name after x, y and z, the first grid aside."""
    variables: dict[str, xr.Variable] = {}
    first_shape = None
    for name, field in fields.items():
        dims = list(field.dims)
        if field.mesh and "x" in dims:
            grid = field.grid
            first_shape = first_shape or grid.shape
            suffix = "" if grid.shape == first_shape else f"_{field.mesh}"
            for axis, letter in enumerate("xyz"):
                dim = letter + suffix
                dims[dims.index(letter)] = dim
                variables[dim] = xr.Variable(dim, grid.centres(axis), {"units": "m"})
        elif field.mesh and "nodes" not in variables:
            variables |= _triangle_variables(source, field.mesh)
        variables[name] = _lazy_variable(field, dims)
    chosen: dict[str, int] = {}
    for name in sorted(fields, key=lambda name: fields[name].size, reverse=True):
        dims = list(map(str, variables[name].dims))
        variables[name].encoding["preferred_chunks"] = _task_chunks(fields[name], dims, chosen)
    if source.times is not None and fields and "time" not in variables:
        variables["time"] = _time_variable(source)
    return xr.Dataset(variables, attrs=attrs)


class Backend(BackendEntrypoint):
    """VLSV files, series of them, and whatever else fieldpack opens.

    `level` is the level on whose grid refined variables are shown, by default the finest. A data
    set has all of a VLSV file's variables under their own names. A data tree has a node for each
    mesh (`fsgrid`, `vg`, `ionosphere`), and `__` for the `/` in a name. `group` picks one node.
    `derived` names quantities to add to the stored ones, such as "vg_beta".
    """

    description = "VLSV files and fieldpack stores"
    supports_groups = True
    open_dataset_parameters = (
        "filename_or_obj",
        "drop_variables",
        "group",
        "level",
        "derived",
        "mask_and_scale",
        "decode_times",
        "decode_timedelta",
        "decode_coords",
    )

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and str(filename_or_obj).endswith(".vlsv")

    def open_dataset(
        self, filename_or_obj: Any, *, group: str | None = None, **options: Any
    ) -> xr.Dataset:
        nodes = _nodes(filename_or_obj, flat=group is None, **options)
        path = "/" + (group or "").strip("/")
        if path not in nodes:
            raise KeyError(f"there is no group {group!r}: use one of {', '.join(nodes)}")
        return nodes[path]

    def open_groups_as_dict(self, filename_or_obj: Any, **options: Any) -> dict[str, xr.Dataset]:
        return _nodes(filename_or_obj, flat=False, **options)

    def open_datatree(self, filename_or_obj: Any, **options: Any) -> xr.DataTree:
        return xr.DataTree.from_dict(self.open_groups_as_dict(filename_or_obj, **options))


def _nodes(
    path: Any,
    *,
    flat: bool,
    level: int | None = None,
    derived: str | Iterable[str] = (),
    drop_variables: str | Iterable[str] | None = None,
    **decoding: Any,
) -> dict[str, xr.Dataset]:
    """An `xarray.Dataset` for each node, by its path. If `flat`, meshes get no nodes."""
    source = path if isinstance(path, Dataset) else open(path)
    description = source.description
    dropped = set(_as_list(drop_variables or ()))
    for variable in description["unreadable"]:
        if variable["name"] not in dropped:
            raise ValueError(f"{variable['cause']}: name it in drop_variables to open the rest")

    group_attrs = {"": source.attrs}
    for group in description["groups"]:
        group_attrs[group["name"]] = group["attributes"]
    refined_meshes = [mesh["name"] for mesh in description["meshes"] if mesh["kind"] == "refined"]

    group_fields: dict[str, dict[str, Field]] = {group: {} for group in group_attrs}
    for name in source.variables + _as_list(derived):
        if name in dropped:
            continue
        field = source[name]
        group, name_in_group = _place(name, field.mesh, flat=flat)
        if level is not None and field.mesh in refined_meshes:
            field = field.at_level(level)
        group_fields.setdefault(group, {})[name_in_group] = field

    # xarray passes None for the options that the user has left out.
    decoding = {option: value for option, value in decoding.items() if value is not None}
    decoding.setdefault("decode_timedelta", False)
    nodes = {}
    for group, fields in group_fields.items():
        encoded = _assemble(source, fields, group_attrs.get(group, {}))
        nodes[f"/{group}"] = xr.decode_cf(encoded, **decoding)
    return nodes


def _place(name: str, mesh: str | None, *, flat: bool) -> tuple[str, str]:
    """The group that a variable goes in, and its name there."""
    if mesh is None:
        group, _, name_in_group = name.rpartition("/")
        return group, name_in_group
    if flat:
        return "", name
    return _MESH_GROUPS.get(mesh, mesh), name.replace("/", "__")


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
