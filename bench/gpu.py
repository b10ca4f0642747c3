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


def output(*command: object) -> str:
    return subprocess.check_output([str(part) for part in command], text=True)


def build_cuzfp(architecture: str = "native") -> None:
    """From the source that the zfp-sys crate carries, with the nvcc of PyPI."""
    crates = json.loads(
        output("cargo", "metadata", "--format-version", 1, "--manifest-path", ROOT / "Cargo.toml")
    )
    manifest = next(own["manifest_path"] for own in crates["packages"] if own["name"] == "zfp-sys")
    source = next(Path(manifest).parent.rglob("cuda_zfp")).parent
    cuda = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
    options = (
        "-O3",
        "-w",
        f"-arch={architecture}",
        "-DZFP_WITH_CUDA",
        f"-I{source}/../include",
        f"-L{cuda}/lib",
    )
    files = ROOT / "bench/cuzfp.cu", source / "cuda_zfp/cuZFP.cu", *source.glob("*.c")
    output(cuda / "bin/nvcc", *options, *files, "-o", "cuzfp")


def run() -> None:
    import torch

    build_cuzfp()
    values = tiled(FIELD, [SIDE] * 3)
    values.tofile("cube.raw")
    check = "gpu-check", "--side", SIDE, "--field", DATA / "fields" / f"{FIELD}.npy"
    print(report := output(sys.executable, "-m", "fieldpack", *check))
    heading("Rate 8", "fieldpack, GB/s", "cuZFP, GB/s", "Times faster")
    for verb, theirs in zip(
        ["encode", "decode"], output("./cuzfp", "cube.raw", SIDE).split(), strict=True
    ):
        ours = float(report.partition(f"rate 8, {verb}")[2].split()[0])
        row(verb, ours, float(theirs), ours / float(theirs))

    write_zfpy(values, "theirs.zarr")
    fp.pack(values, "ours.zarr", rel_range=1e-3)
    times = race(
        lambda: torch.from_dlpack(fp.open("ours.zarr")["data"].read(device="cuda")),
        lambda: (
            torch.from_numpy(zarr.open_array("theirs.zarr")[...]).cuda(),
            torch.cuda.synchronize(),
        ),
        clock=time.perf_counter,
    )
    heading("A cached store", "fieldpack, ms", "zarr-python + zfpy, ms", "Times faster")
    row("into a PyTorch tensor", *1e3 * np.array(times), times[1] / times[0])
