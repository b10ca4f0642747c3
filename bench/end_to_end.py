"""From a file to a compressed one and back to memory, beside SZ3 and ZFP: one core, by the clock

Every value keeps within 1e-3 of its component's range. SZ3 and ZFP read no files, so a script gives
them each component from fieldpack's reader, and writes their streams to one file. It syncs that as
`pack` does, but checks no bound, and stores neither meshes nor attributes.
"""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fieldpack as fp
import numpy as np
import xarray as xr
import zfpy
from pysz import sz, szConfig, szErrorBoundMode

from . import magnetosphere
from .job import RUNS
from .samples import unseen_fields, volumes
from .support import heading, one_core, race, row

FRACTION = 1e-3
ROUNDS = 3


@dataclass(frozen=True)
class Rival:
    name: str
    #: Takes the input's path, and returns the size of what it wrote.
    pack: Callable[[str], int]
    #: Reads all values back.
    read: Callable[[], object]


def float_fields(path: str) -> Iterator[fp.Field]:
    """Those of a refined mesh as lists of its cells."""
    dataset = fp.open(path)
    for name in dataset.variables:
        field = dataset[name]
        if field.dtype.kind == "f":
            yield field.leaves() if field.mesh == "SpatialGrid" else field


def components(path: str) -> Iterator[np.ndarray]:
    for field in float_fields(path):
        values = field[...]
        is_vector = field.dims[-1].startswith("component")
        for component in np.moveaxis(values, -1, 0) if is_vector else [values]:
            yield np.ascontiguousarray(component)


def with_fieldpack(codec: str) -> Rival:
    store = f"{codec}.zarr"

    def pack(path: str) -> int:
        # By name, since a bound that variables share would be tightened for some.
        bounds = {field.name: f"rel-range:{FRACTION}" for field in float_fields(path)}
        return fp.pack(path, store, bounds=bounds, codec=codec, overwrite=True).stored_bytes

    return Rival(f"`{codec}`", pack, lambda: [field[...] for field in float_fields(store)])


def with_script(name: str, encode: Callable, decode: Callable) -> Rival:
    output = Path(f"{name}.streams")

    def pack(path: str) -> int:
        streams = []
        for values in components(path):
            stream = encode(values, FRACTION * float(np.ptp(values)))
            streams.append((stream, values.dtype, values.shape))
        with output.open("wb") as file:
            pickle.dump(streams, file)
            file.flush()
            os.fsync(file.fileno())
        return output.stat().st_size

    return Rival(name, pack, lambda: [decode(*each) for each in pickle.loads(output.read_bytes())])


def sz3_encode(values: np.ndarray, absolute: float) -> np.ndarray:
    config = szConfig(values.shape)
    config.errorBoundMode = szErrorBoundMode.ABS
    config.absErrorBound = absolute
    return sz.compress(values, config)[0]


def rivals() -> list[Rival]:
    return [
        *map(with_fieldpack, ["predictive", "smallest", "auto"]),
        with_script("SZ3", sz3_encode, sz.decompress),
        with_script(
            "ZFP",
            lambda values, absolute: zfpy.compress_numpy(values, tolerance=absolute),
            lambda stream, *_: zfpy.decompress_numpy(stream),
        ),
    ]


def compare(title: str, path: str) -> None:
    size = Path(path).stat().st_size
    heading(f"{title}, {size / 1e6:.3g} MB", "Ratio", "Pack, MB/s", "Read, MB/s")
    contestants = rivals()
    timed = partial(race, rounds=ROUNDS, clock=time.perf_counter)
    with one_core():
        stored_sizes = [rival.pack(path) for rival in contestants]
        packing = timed(*(partial(rival.pack, path) for rival in contestants))
        reading = timed(*(rival.read for rival in contestants))
    for rival, stored, pack, read in zip(contestants, stored_sizes, packing, reading, strict=True):
        row(rival.name, size / stored, size / 1e6 / pack, size / 1e6 / read)


def save_netcdf(path: str, arrays: dict[str, np.ndarray]) -> None:
    variables = {
        name: ([f"{name}_{axis}" for axis in range(values.ndim)], values)
        for name, values in arrays.items()
    }
    xr.Dataset(variables).to_netcdf(path)


def run() -> None:
    save_netcdf("volumes.nc", {sample.name: sample.values for sample in volumes()})
    compare("Eight real volumes in NetCDF", "volumes.nc")
    # The peers have no masks.
    save_netcdf("unseen.nc", {sample.name: sample.filled for sample in unseen_fields()})
    compare("Seven unseen fields in NetCDF", "unseen.nc")
    (turbulent,) = (run for run in RUNS if run.turbulent)
    magnetosphere.write(turbulent, "whole.vlsv", "refined.vlsv")
    compare("A generated VLSV file", "whole.vlsv")
