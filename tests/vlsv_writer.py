"""Writes VLSV files from docs/vlsv-format.md, for what no real file shows."""

import itertools
import struct
from pathlib import Path

import numpy as np


class Writer:
    def __init__(self, endian="<"):
        self.endian, self.tables = endian, []

    @classmethod
    def copy_of(cls, path):
        """The tables of a file, to be changed."""
        from xml.etree import ElementTree

        content, writer = Path(path).read_bytes(), cls()
        for element in ElementTree.fromstring(content[struct.unpack("<Q", content[8:16])[0] :]):
            attrs = dict(element.attrib)
            dtype = attrs.pop("datatype")[0] + attrs.pop("datasize")
            shape = int(attrs.pop("arraysize")), int(attrs.pop("vectorsize"))
            values = np.frombuffer(content, dtype, np.prod(shape), int(element.text))
            writer.add(element.tag, values.reshape(shape).copy(), **attrs)
        return writer

    def add(self, tag, values, **attrs):
        values = (
            np.frombuffer(values, np.uint8) if isinstance(values, bytes) else np.atleast_1d(values)
        )
        self.tables.append((tag, values, attrs))
        return self

    def find(self, tag, **attrs):
        return next(own for own in self.tables if own[0] == tag and attrs.items() <= own[2].items())

    def drop(self, tag, **attrs):
        self.tables = [
            own for own in self.tables if not (own[0] == tag and attrs.items() <= own[2].items())
        ]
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
        self.parameters(
            **{f"{axis}cells_ini": np.uint32(n) for axis, n in zip("xyz", shape, strict=True)}
        )
        self.parameters(
            **dict(
                zip(
                    ["xmin", "ymin", "zmin", "xmax", "ymax", "zmax"],
                    map(float, extent),
                    strict=True,
                )
            )
        )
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
            footer = file.tell()
            file.write(
                "".join(
                    ["<VLSV>\n", *sorted(lines, key=lambda line: line.split()[0]), "</VLSV>\n"]
                ).encode()
            )
            file.seek(8)
            file.write(struct.pack(self.endian + "Q", footer))
        return path


def refine(shape, deepest, wants_refining):
    """The IDs, levels and centres (as fractions of the box) of a mesh's cells."""
    cells = np.indices(shape).reshape(3, -1).T
    first, found = 1, []
    for level in range(deepest + 1):
        size = np.array(shape) << level
        centres = (cells + 0.5) / size
        split = wants_refining(centres, level) & (level < deepest)
        ids = first + cells @ [1, size[0], size[0] * size[1]]
        found.append((ids[~split], np.full((~split).sum(), level), centres[~split]))
        cells = (2 * cells[split, None] + np.indices((2, 2, 2)).reshape(3, -1).T).reshape(-1, 3)
        first += size.prod()
    return map(np.concatenate, zip(*found, strict=True))
