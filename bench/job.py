"""The main job beside `zstd -1`: whole commands on one core, with files in the cache"""

import json
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import fieldpack as fp
import numpy as np

from . import magnetosphere
from .magnetosphere import Run
from .support import DATA, ROOT, heading, one_core, race, row, tiled
from .vlsv_files import Writer

ROUNDS = 5
RUNS = [
    Run("noisy", base=(51, 40, 40), reach=(7.4, 3.55), ranks=(8, 4, 8), noise=0.05),
    Run("smooth", base=(102, 80, 80), reach=(2.0,), ranks=(16, 8, 8), noise=0.0002),
    Run("deep", base=(26, 20, 20), reach=(14, 6, 2.3), ranks=(2, 2, 3), noise=0.1, turbulent=True),
    Run("one rank", base=(60, 30, 50), reach=(12, 1.7), ranks=(1, 1, 1), noise=0.3),
]


@dataclass(frozen=True)
class Seconds:
    """The time that a command takes."""

    cpu: float
    wall: float


@dataclass(frozen=True)
class Command:
    line: str
    #: What it writes, which is removed before each run.
    output: str | None = None

    def measure(self) -> Seconds:
        if self.output:
            shutil.rmtree(self.output, ignore_errors=True)
            Path(self.output).unlink(missing_ok=True)
        # No command is to wait for what another has left for the disk.
        subprocess.run(["sync"], check=True)
        cpu_before = cpu_time_of_children()
        wall_before = time.perf_counter()
        subprocess.run(self.line.split(), check=True, capture_output=True)
        return Seconds(
            cpu=cpu_time_of_children() - cpu_before, wall=time.perf_counter() - wall_before
        )


def cpu_time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race_commands(*commands: Command) -> list[Seconds]:
    """The best times of each command. They take turns."""
    rounds = [[command.measure() for command in commands] for _ in range(ROUNDS)]
    return [
        Seconds(cpu=min(run.cpu for run in runs), wall=min(run.wall for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def build_program() -> str:
    """The path of the program itself, since the one that pip installs starts Python first."""
    build = ["cargo", "build", "--locked", "--release", "--message-format", "json"]
    messages = subprocess.check_output(build, cwd=ROOT, text=True).splitlines()
    *_, last_artifact, _build_finished = messages
    return str(json.loads(last_artifact)["executable"])


def megabytes(path: str) -> float:
    return Path(path).stat().st_size / 1e6


def speed_row(program: str, name: str, path: str) -> list[object]:
    zstd, pack, verify = race_commands(
        Command(f"zstd -1 -q {path} -o out.zst", output="out.zst"),
        Command(f"{program} pack {path} out.zarr --rel-value 1e-3", output="out.zarr"),
        Command(f"{program} verify out.zarr --against {path}"),
    )
    return [
        name,
        megabytes(path),
        megabytes(path) / pack.cpu,
        zstd.cpu / pack.cpu,
        zstd.wall / pack.wall,
        pack.cpu / verify.cpu,
    ]


def size_row(name: str, whole_path: str, refined_path: str) -> list[object]:
    lossy = fp.pack(whole_path, "out.zarr", rel_value=1e-3, overwrite=True)
    refined = [variable for key, variable in lossy.variables.items() if "vg_" in key]
    raw_bytes = sum(variable.raw_bytes for variable in refined)
    stored_bytes = sum(variable.stored_bytes for variable in refined)
    zstd_bytes = len(subprocess.check_output(["zstd", "-1", "-c", refined_path]))
    lossless = fp.pack(refined_path, "out.zarr", overwrite=True)
    zstd_ratio = lossless.source_bytes / zstd_bytes
    return [name, lossy.ratio, raw_bytes / stored_bytes, lossless.ratio, zstd_ratio]


def all_cells_row(name: str, path: str, variable: str) -> list[object]:
    """Times the reading of all cells of a variable, in the order of their IDs.

    Opening is included for fieldpack. NumPy starts with the file's rows in memory.
    """
    fp.pack(path, "out.zarr", rel_value=1e-3, overwrite=True)
    tables = Writer.copy_of(path)
    _, ids, _ = tables.find("VARIABLE", name="CellID")
    _, rows, _ = tables.find("VARIABLE", name=variable)
    ids = ids.ravel()
    rows = rows.squeeze()
    if not np.array_equal(fp.open(path)[variable].leaves()[...], rows[np.argsort(ids)]):
        sys.exit(f"fieldpack and NumPy disagree on {variable}")
    by_numpy, from_store, from_file = race(
        lambda: rows[np.argsort(ids)],
        lambda: fp.open("out.zarr")[variable].leaves().read(threads=1),
        lambda: fp.open(path)[variable].leaves().read(threads=1),
        rounds=9,
    )
    return [f"{name}, {variable}", 1e3 * by_numpy, from_store / by_numpy, from_file / by_numpy]


def table(columns: list[str], rows: list[list[object]]) -> None:
    heading(*columns)
    for cells in rows:
        row(*cells)


def pack_vlsv_files(program: str) -> None:
    speed_rows = []
    size_rows = []
    cell_rows = []
    for run in RUNS:
        if run.turbulent and not DATA.exists():
            continue
        cell_count = magnetosphere.write(run, "whole.vlsv", "refined.vlsv")
        description = f"{run.name}: {cell_count:,} cells on {run.deepest_level + 1} levels"
        with one_core():
            speed_rows.append(speed_row(program, description, "whole.vlsv"))
            speed_rows.append(speed_row(program, f"{run.name}, without fsgrid", "refined.vlsv"))
            for variable in ["proton/vg_rho", "proton/vg_v"]:
                cell_rows.append(all_cells_row(run.name, "refined.vlsv", variable))
        size_rows.append(size_row(run.name, "whole.vlsv", "refined.vlsv"))
    against_zstd = ["Times zstd -1", "The same by the clock"]
    table(["--rel-value 1e-3", "MB", "MB/s", *against_zstd, "verify over pack"], speed_rows)
    table(["Ratio", "Whole file", "Refined variables", "Those, lossless", "zstd -1"], size_rows)
    table(["All cells by ID", "NumPy's sort, ms", "Store, of that", "File, of that"], cell_rows)


def speed_and_ratio(program: str, values: np.ndarray, bound: str) -> str:
    """A cell of the table, for packing the file in.npy that holds `values`."""
    command = Command(f"{program} pack in.npy out.zarr {bound}", output="out.zarr")
    with one_core():
        (seconds,) = race_commands(command)
    stored_bytes = sum(path.stat().st_size for path in Path("out.zarr/data").iterdir())
    return f"{megabytes('in.npy') / seconds.cpu:.0f} ({values.nbytes / stored_bytes:.2f})"


def pack_plain_arrays(program: str) -> None:
    shape = (256, 256, 256)
    turbulence = tiled("turb_vorticity_f32", shape)
    masked = tiled("climate_trefht_f32", shape)
    masked[tiled("seaice_f32", shape) > 0] = np.nan
    arrays = {
        "float32": turbulence,
        "float64": tiled("atm_uvel_f64", shape),
        "float16": (turbulence / turbulence.std()).astype("f2"),
        "float32 with NaN": masked,
        "float32 with 1e20": np.nan_to_num(masked, nan=1e20),
    }
    heading("256³, MB/s (ratio)", "--abs", "--rel-range 1e-3", "--rel-value 1e-3", "Lossless")
    for name, values in arrays.items():
        np.save("in.npy", values)
        # This leaves out NaN and the marker. A float16 could not hold the limit.
        ordinary = values[np.abs(values.astype("f4")) < 1e19]
        tolerance = 1e-3 * float(np.ptp(ordinary))
        bounds = [f"--abs {tolerance}", "--rel-range 1e-3", "--rel-value 1e-3", ""]
        row(name, *[speed_and_ratio(program, values, bound) for bound in bounds])


def run() -> None:
    if not shutil.which("zstd"):
        sys.exit("this benchmark needs the zstd program")
    program = build_program()
    pack_vlsv_files(program)
    if DATA.exists():
        pack_plain_arrays(program)
