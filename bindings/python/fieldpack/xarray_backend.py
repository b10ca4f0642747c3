"""`xarray.open_dataset(path, engine="fieldpack")` and `open_datatree`, with lazy variables."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ._convert import Array
from .dataset import Dataset, open
from .field import Field

_MESH_GROUPS = {"SpatialGrid": "vg"}


class _LazyField(BackendArray):
    def __init__(self, field: Field) -> None:
        self.field, self.shape, self.dtype = field, field.shape, field.dtype

    def _read(self, region: tuple[Any, ...]) -> Array:
        return np.asarray(self.field.read(region))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        basic = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, basic, self._read)


def _assemble(source: Dataset, fields: dict[str, Field], attrs: dict[str, Any]) -> xr.Dataset:
    """Fields on different grids get their mesh's name after x, y and z, the first grid aside."""
    variables: dict[str, Any] = {}
    shapes: list[tuple[int, ...]] = []
    for name, field in fields.items():
        dims = list(field.dims)
        if field.mesh and "x" in dims:
            grid = field.grid
            shapes.append(tuple(grid.shape))
            for axis, dim in enumerate("xyz"):
                own = dim if shapes[-1] == shapes[0] else f"{dim}_{field.mesh}"
                dims[dims.index(dim)] = own
                variables[own] = own, grid.centres(axis), {"units": "m"}
        elif field.mesh and "nodes" not in variables:
            nodes, corners = source.triangles(field.mesh)
            variables["nodes"] = ("node", "component_3"), nodes, {"units": "m"}
            variables["corners"] = ("triangle", "component_3"), corners
        chunks = {
            dim: n for dim, n in zip(dims, field.chunks, strict=True) if max(field.chunks) > 1
        }
        own_attrs = field.attrs | {
            key: float(field.attrs[key])
            for key in ("_FillValue", "missing_value")
            if field.attrs.get(key) in ("NaN", "Infinity", "-Infinity")
        }
        encoding = {"preferred_chunks": chunks, "fieldpack_packed": field.packed}
        values = indexing.LazilyIndexedArray(_LazyField(field))
        variables[name] = xr.Variable(dims, values, own_attrs, encoding)
    if source.times is not None and fields and "time" not in variables:
        about = {
            "units": source.description["time_units"],
            "calendar": source.description["calendar"],
        }
        variables["time"] = "time", source.times, {key: own for key, own in about.items() if own}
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
        return isinstance(filename_or_obj, str | os.PathLike) and str(filename_or_obj).endswith(
            ".vlsv"
        )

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
    source = path if isinstance(path, Dataset) else open(path)
    dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())
    for entry in source.description["unreadable"]:
        if entry["name"] not in dropped:
            raise ValueError(f"{entry['cause']}: name it in drop_variables to open the rest")
    attrs = {"": source.attrs} | {
        own["name"]: own["attributes"] for own in source.description["groups"]
    }
    refined = [own["name"] for own in source.description["meshes"] if own["kind"] == "refined"]
    groups: dict[str, dict[str, Field]] = {group: {} for group in attrs}
    wanted = [*source.variables, *([derived] if isinstance(derived, str) else derived)]
    for name in (name for name in wanted if name not in dropped):
        field = source[name]
        if field.mesh is None:
            group, _, name = name.rpartition("/")
        elif flat:
            group = ""
        else:
            group, name = _MESH_GROUPS.get(field.mesh, field.mesh), name.replace("/", "__")
        shown = field.at_level(level) if level is not None and field.mesh in refined else field
        groups.setdefault(group, {})[name] = shown
    decoding = {"decode_timedelta": False} | {
        key: own for key, own in decoding.items() if own is not None
    }
    return {
        f"/{group}": xr.decode_cf(_assemble(source, fields, attrs.get(group, {})), **decoding)
        for group, fields in groups.items()
    }
