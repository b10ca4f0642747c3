"""The way back to each format, beside .npy, and HDF5's filters beside h5py: files in the cache"""

from functools import partial
from pathlib import Path

import fieldpack as fp
import h5py
import hdf5plugin
import numpy as np

from . import magnetosphere
from .job import RUNS
from .support import cost_of, extended, field, heading, one_core, race, row, versus

CHUNKS = (32, 64, 64)
FILTERS = {
    "contiguous": {},
    "shuffle and deflate": {"chunks": CHUNKS, "shuffle": True, "compression": "gzip"},
    "szip": {"chunks": CHUNKS, "compression": "szip"},
    "zstd": {"chunks": CHUNKS, **hdf5plugin.Zstd()},
    "blosc": {"chunks": CHUNKS, **hdf5plugin.Blosc()},
    "ZFP": {"chunks": CHUNKS, **hdf5plugin.Zfp(accuracy=1e-7)},
}


def compare_formats(name: str, store: str, variable: str, extensions: list[str]) -> None:
    """Speeds count the bytes that are written, since the formats hold different things."""
    outputs = [f"out.{extension}" for extension in ["npy", *extensions]]
    calls = [
        partial(fp.unpack, store, path, variables=variable, overwrite=True) for path in outputs
    ]
    with one_core():
        seconds = race(*calls, rounds=3)
    sizes = [Path(path).stat().st_size / 1e6 for path in outputs]
    speeds = np.divide(sizes, seconds).tolist()
    for path, size, speed in zip(outputs, sizes, speeds, strict=True):
        cost = cost_of(f"fp.unpack({store!r}, {path!r}, variables={variable!r}, overwrite=True)")
        row(name, Path(path).suffix, size, speed, speed / speeds[0], cost.megabytes)
        Path(path).unlink()


def compare_filters(values: np.ndarray) -> None:
    heading("Reading 256³ values of HDF5", "fieldpack, ms", "h5py, ms", "Times faster")
    for name, options in FILTERS.items():
        with h5py.File("in.h5", "w") as file:
            file.create_dataset("v", data=values, **options)
        with one_core(), h5py.File("in.h5") as file:
            versus(name, lambda: fp.open("in.h5")["v"][...], partial(file["v"].__getitem__, ...), 3)


def run() -> None:
    values = extended(field("turb_vorticity_f32"), (256, 256, 256))
    fp.pack(values, "array.zarr", rel_range=1e-3)
    magnetosphere.write(RUNS[0], "whole.vlsv", "refined.vlsv")
    fp.pack("whole.vlsv", "run.zarr", rel_value=1e-3)

    heading("From a store of", "To", "MB", "MB/s", "Of that of .npy", "Peak MB")
    compare_formats("256³ values", "array.zarr", "data", ["raw", "nc", "vti"])
    compare_formats("A vector of fsgrid", "run.zarr", "fg_b", ["nc", "vlsv", "vti"])
    compare_formats("A refined vector", "run.zarr", "proton/vg_v", ["nc", "vlsv", "vtu"])
    compare_filters(values)
