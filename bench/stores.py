"""Whole stores beside zarr-python and tensorstore: one core, CPU time, files in the cache"""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fieldpack as fp
import numpy as np
import tensorstore
import zarr
from fieldpack import _native

from .support import cost_of, heading, one_core, row, save_slabs, tiled, versus

FIELD = "turb_vorticity_f32"
CHUNKS = (64, 64, 64)
#: libzfp's number for its mode of fixed accuracy.
FIXED_ACCURACY = 4
REGIONS = {
    "whole": np.s_[...],
    "slice": np.s_[100],
    "slice across rows": np.s_[:, :, 100],
    "point": np.s_[100, 100, 100],
}


def write_zfpy(values: np.ndarray, store: str) -> None:
    """Writes a store with zarr-python and zfpy, at 1e-3 of the range."""
    zfpy = {
        "name": "numcodecs.zfpy",
        "configuration": {"mode": FIXED_ACCURACY, "tolerance": 1e-3 * float(np.ptp(values))},
    }
    zarr.create_array(
        store, data=values, chunks=CHUNKS, serializer=zfpy, compressors=None, overwrite=True
    )


def unpack_with_fieldpack() -> None:
    """Runs the command in this process, whose CPU time is what is measured."""
    Path("out.npy").unlink(missing_ok=True)
    command = ["fieldpack", "unpack", "ours.zarr", "out.npy", "--threads", "1", "--overwrite"]
    status = _native.main(command)
    assert status == 0


def unpack_with_zarr() -> None:
    """Unlike fieldpack, this does not sync its file."""
    Path("out.npy").unlink(missing_ok=True)
    np.save("out.npy", zarr.open_array("theirs.zarr")[...])


def files_to_stores_and_back() -> None:
    np.save("in.npy", tiled(FIELD, (256, 512, 512)))
    heading("256 MiB", "fieldpack, ms", "zarr-python + zfpy, ms", "Times faster")
    versus(
        "pack",
        lambda: fp.pack("in.npy", "ours.zarr", rel_range=1e-3, threads=1, overwrite=True),
        lambda: write_zfpy(np.load("in.npy"), "theirs.zarr"),
    )
    versus("unpack", unpack_with_fieldpack, unpack_with_zarr)


def compare_reads(title: str, ours: fp.Field, read_with_peer: Callable[[object], object]) -> None:
    """Prints a row for each region."""
    for name, region in REGIONS.items():
        read_ours = partial(ours.read, region, threads=1)
        versus(f"{title}: {name}", read_ours, partial(read_with_peer, region), rounds=9)


def reads() -> None:
    values = tiled(FIELD, (256, 256, 256))
    write_zfpy(values, "theirs.zarr")
    zarr.create_array("zstd.zarr", data=values, chunks=CHUNKS)
    fp.pack(values, "ours.zarr", rel_range=1e-3, overwrite=True)
    heading("256³ f32", "fieldpack, ms", "Peer, ms", "Times faster")

    zarr_array = zarr.open_array("theirs.zarr")
    compare_reads(
        "zfpy store, zarr-python",
        fp.open("theirs.zarr")["data"],
        lambda region: zarr_array[region],
    )

    spec = {"driver": "zarr3", "kvstore": f"file://{Path.cwd()}/zstd.zarr"}
    tensorstore_array = tensorstore.open(spec).result()
    compare_reads(
        "our store, tensorstore with zstd",
        fp.open("ours.zarr")["data"],
        lambda region: tensorstore_array[region].read().result(),
    )


def memory() -> None:
    save_slabs("large.npy", tiled(FIELD, (64, 1024, 1024)), 16)
    heading("4 GiB file, all cores, Python included", "Peak resident memory, MB")
    row("pack", cost_of("fp.pack('large.npy', 'large.zarr', rel_range=1e-3)").megabytes)
    shutil.rmtree("large.zarr")


def run() -> None:
    if sys.version_info < (3, 12):
        sys.exit("zarr-python writes zfpy only on Python 3.12 and later: set PYTHON and VENV")
    with one_core():
        files_to_stores_and_back()
        reads()
    memory()
