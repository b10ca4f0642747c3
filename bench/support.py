"""Real data, timing, and tables."""

import contextlib
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("FIELDPACK_DATA", ROOT.parent / "shared" / "data"))
VOLUMES = [
    "turb_wmag_f32",
    "turb_vorticity_f32",
    "climate_trefht_f32",
    "atm_temperature_f32",
    "convection_temp_f32",
    "seaice_f32",
    "atm_theta_f64",
    "atm_uvel_f64",
]


def field(name: str) -> np.ndarray:
    return np.load(DATA / "fields" / f"{name}.npy")


def tiled(name: str, shape: Sequence[int]) -> np.ndarray:
    """A real field, mirrored again and again so that it has no seams."""
    values = field(name)[tuple(map(slice, shape))]
    return np.pad(
        values, [(0, n - own) for n, own in zip(shape, values.shape, strict=True)], "symmetric"
    )


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Threads and processes that start from here stay on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def race(
    *rivals: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """The best CPU time of each, in seconds. They take turns."""
    best = [math.inf] * len(rivals)
    for _ in range(rounds):
        for place, rival in enumerate(rivals):
            start = clock()
            rival()
            best[place] = min(best[place], clock() - start)
    return best


def save_slabs(path: str, slab: np.ndarray, count: int) -> None:
    """An .npy file of so many copies along the first axis."""
    shape = (count * len(slab), *slab.shape[1:])
    with open(path, "wb") as file:
        header = {"descr": slab.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count):
            slab.tofile(file)


def measured(code: str) -> tuple[float, float]:
    """The seconds that `code` takes in a new interpreter with fieldpack, and its peak in MB."""
    peak = "*[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line]"
    program = (
        f"import time, fieldpack as fp\nt = time.time()\n{code}\nprint(time.time() - t, {peak})"
    )
    seconds, size = subprocess.check_output([sys.executable, "-Wignore", "-c", program]).split()
    return float(seconds), int(size) * 1024 / 1e6


def peak_megabytes(code: str) -> float:
    return measured(code)[1]


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    shown = [
        f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells
    ]
    print("|", " | ".join(shown), "|", flush=True)


def versus(
    what: str, ours: Callable[[], object], theirs: Callable[[], object], rounds: int = 5
) -> None:
    """A row of both times in milliseconds, and how many times faster we are."""
    own, other = race(ours, theirs, rounds=rounds)
    row(what, 1e3 * own, 1e3 * other, other / own)
