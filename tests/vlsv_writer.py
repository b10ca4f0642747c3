"""Writes VLSV files from docs/internals/vlsv-format.md, for what no real file shows."""

import itertools
import struct
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np


class Table(NamedTuple):
    """One array of a file, with its entry in the footer."""

    tag: str
    values: np.ndarray
    attrs: dict

    def matches(self, tag, attrs):
        return self.tag == tag and attrs.items() <= self.attrs.items()


class Writer:
    def __init__(self, endian="<"):
        self.endian = endian
        self.tables = []

    @classmethod
    def copy_of(cls, path):
        """The tables of a file, to be changed."""
        content = Path(path).read_bytes()
        (footer_offset,) = struct.unpack("<Q", content[8:16])
        writer = cls()
        for element in ElementTree.fromstring(content[footer_offset:]):
            attrs = dict(element.attrib)
            dtype = attrs.pop("datatype")[0] + attrs.pop("datasize")
            shape = int(attrs.pop("arraysize")), int(attrs.pop("vectorsize"))
            values = np.frombuffer(content, dtype, np.prod(shape), int(element.text))
            writer.add(element.tag, values.reshape(shape).copy(), **attrs)
        return writer

    def add(self, tag, values, **attrs):
        if isinstance(values, bytes):
            values = np.frombuffer(values, np.uint8)
        self.tables.append(Table(tag, np.atleast_1d(values), attrs))
        return self

    def find(self, tag, **attrs):
        return next(table for table in self.tables if table.matches(tag, attrs))

    def drop(self, tag, **attrs):
        self.tables = [table for table in self.tables if not table.matches(tag, attrs)]
        return self

    def parameters(self, **values):
        for name, value in values.items():
            self.add("PARAMETER", value, name=name)
        return self

    def mesh(self, name, shape, extent, block_width=1):
        self.add("MESH_BBOX", np.uint64([*shape, *[block_width] * 3]), mesh=name)
        for axis, letter in enumerate("XYZ"):
            edges = np.linspace(extent[axis], extent[axis + 3], shape[axis] * block_width + 1)
            self.add(f"MESH_NODE_CRDS_{letter}", edges, mesh=name)
        return self

    def spatial_grid(self, shape, extent, ids, deepest=0, rank_sizes=None, periodic="no"):
        flags = {f"{axis}periodic": periodic for axis in "xyz"}
        sizes = rank_sizes or [len(ids)]
        self.mesh("SpatialGrid", shape, extent)
        self.add(
            "MESH", np.uint64(ids) - 1, name="SpatialGrid", max_refinement_level=deepest, **flags
        )
        self.add("MESH_DOMAIN_SIZES", np.uint32([[size, 0] for size in sizes]), mesh="SpatialGrid")
        for axis, cells in zip("xyz", shape, strict=True):
            self.add("PARAMETER", np.uint32(cells), name=f"{axis}cells_ini")
        limits = ["xmin", "ymin", "zmin", "xmax", "ymax", "zmax"]
        for name, limit in zip(limits, extent, strict=True):
            self.add("PARAMETER", float(limit), name=name)
        return self.variable("CellID", np.uint64(ids))

    def variable(self, name, values, mesh="SpatialGrid", **attrs):
        return self.add("VARIABLE", values, name=name, mesh=mesh, **attrs)

    def fsgrid(self, extent, parts, evidence="stored", **fields):
        """`fields` are indexed [x, y, z, component]."""
        shape = next(iter(fields.values())).shape[:3]
        cuts = [
            [slice(part[0], part[-1] + 1) for part in np.array_split(range(length), count)]
            for length, count in zip(shape, parts, strict=True)
        ]
        boxes = list(itertools.product(*cuts))

        def rows(values):
            pieces = [values[box].swapaxes(0, 2).reshape(-1, *values.shape[3:]) for box in boxes]
            return np.concatenate(pieces), [[len(piece), 0] for piece in pieces]

        self.mesh("fsgrid", shape, extent).parameters(numWritingRanks=np.int32(len(boxes)))
        for name, values in fields.items():
            ordered, sizes = rows(values)
            self.variable(name, ordered, "fsgrid")
        self.add("MESH_DOMAIN_SIZES", np.uint64(sizes), mesh="fsgrid")
        if evidence == "stored":
            self.add("MESH_DECOMPOSITION", np.int32(parts), mesh="fsgrid")
        if evidence == "list":
            indices = np.arange(np.prod(shape)).reshape(shape, order="F")
            self.add("MESH", rows(indices)[0], name="fsgrid")
        return self

    def save(self, path):
        lines = []
        with open(path, "wb") as file:
            file.write(bytes([self.endian == ">"]).ljust(16, b"\0"))
            for tag, values, attrs in self.tables:
                described = {
                    "arraysize": len(values),
                    "datasize": values.itemsize,
                    "datatype": {"i": "int", "u": "uint", "f": "float"}[values.dtype.kind],
                    "vectorsize": int(np.prod(values.shape[1:])),
                }
                text = " ".join(f'{key}="{value}"' for key, value in (described | attrs).items())
                lines.append(f"   <{tag} {text}>{file.tell()}</{tag}>\n")
                values.astype(values.dtype.newbyteorder(self.endian), copy=False).tofile(file)
            footer_offset = file.tell()
            lines.sort(key=lambda line: line.split()[0])
            file.write("".join(["<VLSV>\n", *lines, "</VLSV>\n"]).encode())
            file.seek(8)
            file.write(struct.pack(self.endian + "Q", footer_offset))
        return path


def refine(shape, deepest, wants_refining):
    """The IDs, levels and centres (as fractions of the box) of a mesh's cells."""
    cells = np.indices(shape).reshape(3, -1).T
    first_id = 1
    found = []
    for level in range(deepest + 1):
        size = np.array(shape) << level
        centres = (cells + 0.5) / size
        split = wants_refining(centres, level) & (level < deepest)
        ids = first_id + cells @ [1, size[0], size[0] * size[1]]
        found.append((ids[~split], np.full((~split).sum(), level), centres[~split]))
        cells = (2 * cells[split, None] + np.indices((2, 2, 2)).reshape(3, -1).T).reshape(-1, 3)
        first_id += size.prod()
    return map(np.concatenate, zip(*found, strict=True))
