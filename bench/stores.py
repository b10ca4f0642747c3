"""Whole stores beside zarr-python and tensorstore: one core, CPU time, files in the cache"""

import itertools
import shutil
import sys
from pathlib import Path

import fieldpack as fp
import numpy as np
import tensorstore
import zarr
from fieldpack import _native

from .support import heading, one_core, peak_megabytes, row, save_slabs, tiled, versus

FIELD = "turb_vorticity_f32"


def command(line: str) -> None:
    assert _native.main(["fieldpack", *line.split(), "--threads", "1", "--overwrite"]) == 0


def write_zfpy(values: np.ndarray, store: str) -> None:
    zfpy = {
        "name": "numcodecs.zfpy",
        "configuration": {"mode": 4, "tolerance": 1e-3 * float(np.ptp(values))},
    }
    zarr.create_array(
        store, data=values, chunks=(64, 64, 64), serializer=zfpy, compressors=None, overwrite=True
    )


def unpack_with_fieldpack() -> None:
    Path("out.npy").unlink(missing_ok=True)
    command("unpack ours.zarr out.npy")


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


def reads() -> None:
    values = tiled(FIELD, (256, 256, 256))
    write_zfpy(values, "theirs.zarr")
    zarr.create_array("zstd.zarr", data=values, chunks=(64, 64, 64))
    fp.pack(values, "ours.zarr", rel_range=1e-3, overwrite=True)
    foreign, own = fp.open("theirs.zarr")["data"], fp.open("ours.zarr")["data"]
    theirs = zarr.open_array("theirs.zarr")
    zstd = tensorstore.open(
        {"driver": "zarr3", "kvstore": f"file://{Path.cwd()}/zstd.zarr"}
    ).result()
    regions = {
        "whole": np.s_[...],
        "slice": np.s_[100],
        "slice across rows": np.s_[:, :, 100],
        "point": np.s_[100, 100, 100],
    }
    heading("256³ f32", "fieldpack, ms", "Peer, ms", "Times faster")
    for (name, ours, peer), (part, region) in itertools.product(
        [
            ("zfpy store, zarr-python", foreign, theirs.__getitem__),
            ("our store, tensorstore with zstd", own, lambda region: zstd[region].read().result()),
        ],
        regions.items(),
    ):
        versus(
            f"{name}: {part}",
            lambda a=ours, r=region: a.read(r, threads=1),
            lambda b=peer, r=region: b(r),
            rounds=9,
        )


def memory() -> None:
    save_slabs("large.npy", tiled(FIELD, (64, 1024, 1024)), 16)
    heading("4 GiB file, all cores, Python included", "Peak resident memory, MB")
    row("pack", peak_megabytes("fp.pack('large.npy', 'large.zarr', rel_range=1e-3)"))
    shutil.rmtree("large.zarr")


def run() -> None:
    if sys.version_info < (3, 12):
        sys.exit("zarr-python writes zfpy only on Python 3.12 and later: set PYTHON and VENV")
    with one_core():
        files_to_stores_and_back()
        reads()
    memory()
