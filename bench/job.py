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
from .magnetosphere import Run, Writer
from .support import DATA, ROOT, heading, one_core, race, row, tiled

ROUNDS = 5
RUNS = [
    Run("noisy", base=(51, 40, 40), reach=(7.4, 3.55), ranks=(8, 4, 8), noise=0.05),
    Run("smooth", base=(102, 80, 80), reach=(2.0,), ranks=(16, 8, 8), noise=0.0002),
    Run("deep", base=(26, 20, 20), reach=(14, 6, 2.3), ranks=(2, 2, 3), noise=0.1, turbulent=True),
    Run("one rank", base=(60, 30, 50), reach=(12, 1.7), ranks=(1, 1, 1), noise=0.3),
]


@dataclass(frozen=True)
class Seconds:
    processor: float
    clock: float


def built_command() -> str:
    """The program itself, since the one that pip installs starts Python first."""
    call = ["cargo", "build", "--locked", "--release", "--message-format", "json"]
    messages = subprocess.check_output(call, cwd=ROOT, text=True).splitlines()
    return str(json.loads(messages[-2])["executable"])


def remove(path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    Path(path).unlink(missing_ok=True)


def race_commands(*commands: tuple[str, str | None]) -> list[Seconds]:
    """The best times of each command line, whose output is removed first. They take turns."""

    def children_time() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times: list[list[Seconds]] = [[] for _ in commands]
    for _ in range(ROUNDS):
        for (line, output), rounds in zip(commands, times, strict=True):
            if output:
                remove(output)
            # Neither side is to wait for what the other has left for the disk.
            subprocess.run(["sync"], check=True)
            processor, clock = children_time(), time.perf_counter()
            subprocess.run(line.split(), check=True, capture_output=True)
            rounds.append(Seconds(children_time() - processor, time.perf_counter() - clock))
    return [
        Seconds(min(each.processor for each in rounds), min(each.clock for each in rounds))
        for rounds in times
    ]


def megabytes(path: str) -> float:
    return Path(path).stat().st_size / 1e6


def speeds(command: str, name: str, path: str) -> list[object]:
    zstd, pack, verify = race_commands(
        (f"zstd -1 -q {path} -o out.zst", "out.zst"),
        (f"{command} pack {path} out.zarr --rel-value 1e-3", "out.zarr"),
        (f"{command} verify out.zarr --against {path}", None),
    )
    return [
        name,
        megabytes(path),
        megabytes(path) / pack.processor,
        zstd.processor / pack.processor,
        zstd.clock / pack.clock,
        pack.processor / verify.processor,
    ]


def sizes(name: str, whole: str, refined: str) -> list[object]:
    lossy = fp.pack(whole, "out.zarr", rel_value=1e-3, overwrite=True)
    on_cells = [variable for key, variable in lossy.variables.items() if "vg_" in key]
    raw_bytes = sum(variable.raw_bytes for variable in on_cells)
    stored_bytes = sum(variable.stored_bytes for variable in on_cells)
    zstd_bytes = len(subprocess.check_output(["zstd", "-1", "-c", refined]))
    lossless = fp.pack(refined, "out.zarr", overwrite=True)
    zstd_ratio = lossless.source_bytes / zstd_bytes
    return [name, lossy.ratio, raw_bytes / stored_bytes, lossless.ratio, zstd_ratio]


def all_cells(name: str, path: str, variable: str) -> list[object]:
    """Opening is included for fieldpack. NumPy starts with the file's rows in memory."""
    fp.pack(path, "out.zarr", rel_value=1e-3, overwrite=True)
    tables = Writer.copy_of(path)
    ids = tables.find("VARIABLE", name="CellID")[1].ravel()
    rows = tables.find("VARIABLE", name=variable)[1].squeeze()
    if not np.array_equal(fp.open(path)[variable].leaves()[...], rows[np.argsort(ids)]):
        sys.exit(f"fieldpack and NumPy disagree on {variable}")
    numpy, store, file = race(
        lambda: rows[np.argsort(ids)],
        lambda: fp.open("out.zarr")[variable].leaves().read(threads=1),
        lambda: fp.open(path)[variable].leaves().read(threads=1),
        rounds=9,
    )
    return [f"{name}, {variable}", 1e3 * numpy, store / numpy, file / numpy]


def table(columns: list[str], rows: list[list[object]]) -> None:
    heading(*columns)
    for cells in rows:
        row(*cells)


def vlsv_files(command: str) -> None:
    speed_rows, size_rows, cell_rows = [], [], []
    for run in RUNS:
        if run.turbulent and not DATA.exists():
            continue
        cells = magnetosphere.write(run, "whole.vlsv", "refined.vlsv")
        levels = len(run.reach) + 1
        with one_core():
            described = f"{run.name}: {cells:,} cells on {levels} levels"
            speed_rows.append(speeds(command, described, "whole.vlsv"))
            speed_rows.append(speeds(command, f"{run.name}, without fsgrid", "refined.vlsv"))
            for variable in "proton/vg_rho", "proton/vg_v":
                cell_rows.append(all_cells(run.name, "refined.vlsv", variable))
        size_rows.append(sizes(run.name, "whole.vlsv", "refined.vlsv"))
    against_zstd = ["Times zstd -1", "The same by the clock"]
    table(["--rel-value 1e-3", "MB", "MB/s", *against_zstd, "verify over pack"], speed_rows)
    table(["Ratio", "Whole file", "Refined variables", "Those, lossless", "zstd -1"], size_rows)
    table(["All cells by ID", "NumPy's sort, ms", "Store, of that", "File, of that"], cell_rows)


def plain_arrays(command: str) -> None:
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
        tolerance = 1e-3 * float(np.ptp(values[np.abs(values.astype("f4")) < 1e19]))
        cells = []
        for bound in f"--abs {tolerance}", "--rel-range 1e-3", "--rel-value 1e-3", "":
            with one_core():
                (pack,) = race_commands((f"{command} pack in.npy out.zarr {bound}", "out.zarr"))
            stored = sum(path.stat().st_size for path in Path("out.zarr/data").iterdir())
            cells.append(
                f"{megabytes('in.npy') / pack.processor:.0f} ({values.nbytes / stored:.2f})"
            )
        row(name, *cells)


def run() -> None:
    if not shutil.which("zstd"):
        sys.exit("this benchmark needs the zstd program")
    command = built_command()
    vlsv_files(command)
    if DATA.exists():
        plain_arrays(command)
