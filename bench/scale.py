"""The usual size and ten times it: seconds and peak resident memory, all cores, Python included"""

import shutil
import sys
from pathlib import Path

import numpy as np

from .support import ROOT, heading, measured, row, save_slabs, tiled

sys.path.append(str(ROOT / "tests"))
from vlsv_writer import Writer

FIELD = "turb_vorticity_f32"


def large_array(times: int) -> dict[str, str]:
    """The larger has 4.7e9 values, which is above 2^32."""
    slab = tiled(FIELD, (64, 1024, 1024))
    save_slabs("in.npy", (slab / np.abs(slab).max()).astype("f2"), 7 * times)
    same = (
        "assert abs(np.float32(a[-9:, 5:70]) - fp.open('in.npy')['data'][-9:, 5:70]).max() <= 0.01"
    )
    return {
        "pack 470 million values": "fp.pack('in.npy', 'out.zarr', abs=0.01, codec='zstd')",
        "verify them": "fp.verify('out.zarr', 'in.npy')",
        "read a box at their end": f"import numpy as np; a = fp.open('out.zarr')['data']; {same}",
    }


def zfp_array(times: int) -> dict[str, str]:
    save_slabs("in.npy", tiled(FIELD, (64, 1024, 1024)), 2 * times)
    return {
        "pack 512 MiB as ZFP": "fp.pack('in.npy', 'out.zarr', rel_range=1e-3)",
        "read a slice along its growing axis": "fp.open('out.zarr')['data'][:, 500]",
    }


def many_variables(times: int) -> dict[str, str]:
    writer = Writer.copy_of(ROOT / "examples/bulk.vlsv")
    _, values, _ = writer.find("VARIABLE", name="proton/vg_rho")
    for number in range(100 * times):
        writer.variable(f"vg_{number}", values * (1 + number))
    writer.save("in.vlsv")
    return {
        "pack 100 variables": "fp.pack('in.vlsv', 'out.zarr', rel_value=1e-3)",
        "verify them": "fp.verify('out.zarr', 'in.vlsv')",
        "open their store, and read one": "fp.open('out.zarr')['vg_7'][...]",
    }


def many_files(times: int) -> dict[str, str]:
    writer = Writer.copy_of(ROOT / "examples/bulk.vlsv")
    Path("run").mkdir()
    for step in range(100 * times):
        writer.drop("PARAMETER", name="time").parameters(time=step / 100).save(f"run/{step}.vlsv")
    push = "fp.trace.particles('{}', [[1e8, 0, 0, 1e5, 0, 0]] * 100)"
    return {
        "pack 100 files": "fp.pack('run', 'out.zarr', rel_value=1e-3)",
        "probe through them": "fp.open('run')['proton/vg_rho'].at([1e8, 0, 0])",
        "probe through their store": "fp.open('out.zarr')['proton/vg_rho'].at([1e8, 0, 0])",
        "trace through them": push.format("run"),
        "trace through their store": push.format("out.zarr"),
    }


def many_paths(times: int) -> dict[str, str]:
    seeds = f"fp.trace.shell(6, 100, count={10_000 * times})"
    push = f"fp.trace.particles(fp.trace.dipole(), {seeds}, end=5, output='out.zarr')"
    return {"trace 10,000 particles to a store": push}


def run() -> None:
    heading("Task", "s", "Tenfold, s", "MB", "Tenfold, MB")
    for prepare in zfp_array, large_array, many_variables, many_files, many_paths:
        results = []
        for times in 1, 10:
            tasks = prepare(times)
            results.append([measured(code) for code in tasks.values()])
            for path in Path().iterdir():
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        for name, usual, tenfold in zip(tasks, *results, strict=True):
            row(name, usual[0], tenfold[0], usual[1], tenfold[1])
