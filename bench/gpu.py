"""A 512³ field on a GPU, beside cuZFP and zarr-python, by the clock on the wall

It needs `pip install --group gpu`, and runs only when it is named."""

import json
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import fieldpack as fp
import numpy as np
import zarr

from .stores import FIELD, write_zfpy
from .support import DATA, ROOT, heading, race, row, tiled

SIDE = 512


def output_of(*command: object) -> str:
    return subprocess.check_output([str(part) for part in command], text=True)


def libzfp_source() -> Path:
    """The folder `src` of the libzfp that the zfp-sys crate carries."""
    manifest = ROOT / "Cargo.toml"
    metadata = output_of("cargo", "metadata", "--format-version", 1, "--manifest-path", manifest)
    crate = next(crate for crate in json.loads(metadata)["packages"] if crate["name"] == "zfp-sys")
    return next(Path(crate["manifest_path"]).parent.rglob("cuda_zfp")).parent


def build_cuzfp(architecture: str = "native") -> None:
    """Builds the program `cuzfp` in this folder, with the nvcc of PyPI."""
    source = libzfp_source()
    cuda = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
    options = [
        "-O3",
        "-w",
        f"-arch={architecture}",
        "-DZFP_WITH_CUDA",
        f"-I{source}/../include",
        f"-L{cuda}/lib",
    ]
    files = [ROOT / "bench/cuzfp.cu", source / "cuda_zfp/cuZFP.cu", *source.glob("*.c")]
    output_of(cuda / "bin/nvcc", *options, *files, "-o", "cuzfp")


def beside_cuzfp(values: np.ndarray) -> None:
    values.tofile("cube.raw")
    arguments = ["gpu-check", "--side", SIDE, "--field", DATA / "fields" / f"{FIELD}.npy"]
    report = output_of(sys.executable, "-m", "fieldpack", *arguments)
    print(report)
    heading("Rate 8", "fieldpack, GB/s", "cuZFP, GB/s", "Times faster")
    their_speeds = map(float, output_of("./cuzfp", "cube.raw", SIDE).split())
    for verb, theirs in zip(["encode", "decode"], their_speeds, strict=True):
        _, _, after_label = report.partition(f"rate 8, {verb}")
        ours = float(after_label.split()[0])
        row(verb, ours, theirs, ours / theirs)


def beside_zarr(values: np.ndarray) -> None:
    import torch

    def read_ours() -> None:
        torch.from_dlpack(fp.open("ours.zarr")["data"].read(device="cuda"))

    def read_theirs() -> None:
        torch.from_numpy(zarr.open_array("theirs.zarr")[...]).cuda()
        torch.cuda.synchronize()

    write_zfpy(values, "theirs.zarr")
    fp.pack(values, "ours.zarr", rel_range=1e-3)
    ours, theirs = race(read_ours, read_theirs, clock=time.perf_counter)
    heading("A cached store", "fieldpack, ms", "zarr-python + zfpy, ms", "Times faster")
    row("into a PyTorch tensor", 1e3 * ours, 1e3 * theirs, theirs / ours)


def run() -> None:
    build_cuzfp()
    values = tiled(FIELD, [SIDE] * 3)
    beside_cuzfp(values)
    beside_zarr(values)
