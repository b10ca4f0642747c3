"""The usual size and ten times it: seconds and peak resident memory, all cores, Python included

Each workload writes its inputs at `scale` times the usual size. It returns the code of its tasks by
name, and they are run in that order, since one may read what another wrote."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .support import ROOT, Cost, cost_of, heading, row, save_slabs, tiled
from .vlsv_files import Writer

FIELD = "turb_vorticity_f32"
EXAMPLE = ROOT / "examples/bulk.vlsv"

Tasks = dict[str, str]

READ_AND_CHECK_A_BOX = """
import numpy as np
found = np.float32(fp.open('out.zarr')['data'][-9:, 5:70])
exact = fp.open('in.npy')['data'][-9:, 5:70]
assert abs(found - exact).max() <= 0.01
"""


def zfp_array(scale: int) -> Tasks:
    save_slabs("in.npy", tiled(FIELD, (64, 1024, 1024)), 2 * scale)
    return {
        "pack 512 MiB as ZFP": "fp.pack('in.npy', 'out.zarr', rel_range=1e-3)",
        "read a slice along its growing axis": "fp.open('out.zarr')['data'][:, 500]",
    }


def large_array(scale: int) -> Tasks:
    """At ten times the size it has 4.7e9 values, which is above 2^32."""
    slab = tiled(FIELD, (64, 1024, 1024))
    save_slabs("in.npy", (slab / np.abs(slab).max()).astype("f2"), 7 * scale)
    return {
        "pack 470 million values": "fp.pack('in.npy', 'out.zarr', abs=0.01, codec='zstd')",
        "verify them": "fp.verify('out.zarr', 'in.npy')",
        "read a box at their end": READ_AND_CHECK_A_BOX,
    }


def many_variables(scale: int) -> Tasks:
    writer = Writer.copy_of(EXAMPLE)
    _, density, _ = writer.find("VARIABLE", name="proton/vg_rho")
    for number in range(100 * scale):
        writer.variable(f"vg_{number}", density * (1 + number))
    writer.save("in.vlsv")
    return {
        "pack 100 variables": "fp.pack('in.vlsv', 'out.zarr', rel_value=1e-3)",
        "verify them": "fp.verify('out.zarr', 'in.vlsv')",
        "open their store, and read one": "fp.open('out.zarr')['vg_7'][...]",
    }


def many_files(scale: int) -> Tasks:
    writer = Writer.copy_of(EXAMPLE)
    Path("run").mkdir()
    for step in range(100 * scale):
        writer.drop("PARAMETER", name="time")
        writer.parameters(time=step / 100)
        writer.save(f"run/{step}.vlsv")
    seeds = "[[1e8, 0, 0, 1e5, 0, 0]] * 100"
    return {
        "pack 100 files": "fp.pack('run', 'out.zarr', rel_value=1e-3)",
        "probe through them": "fp.open('run')['proton/vg_rho'].at([1e8, 0, 0])",
        "probe through their store": "fp.open('out.zarr')['proton/vg_rho'].at([1e8, 0, 0])",
        "trace through them": f"fp.trace.particles('run', {seeds})",
        "trace through their store": f"fp.trace.particles('out.zarr', {seeds})",
    }


def many_paths(scale: int) -> Tasks:
    seeds = f"fp.trace.shell(6, 100, count={10_000 * scale})"
    push = f"fp.trace.particles(fp.trace.dipole(), {seeds}, end=5, output='out.zarr')"
    return {"trace 10,000 particles to a store": push}


def costs(workload: Callable[[int], Tasks], scale: int) -> dict[str, Cost]:
    """Runs the tasks of a workload, and leaves this folder empty for the next."""
    by_task = {name: cost_of(code) for name, code in workload(scale).items()}
    for path in Path().iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    return by_task


def run() -> None:
    heading("Task", "s", "Tenfold, s", "MB", "Tenfold, MB")
    for workload in [zfp_array, large_array, many_variables, many_files, many_paths]:
        usual_costs = costs(workload, scale=1)
        tenfold_costs = costs(workload, scale=10)
        for name, usual in usual_costs.items():
            tenfold = tenfold_costs[name]
            row(name, usual.seconds, tenfold.seconds, usual.megabytes, tenfold.megabytes)
