"""What the benchmarks share: real data, timing, and Markdown tables."""

import contextlib
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("FIELDPACK_DATA", ROOT.parent / "shared" / "data"))
#: The real fields that have three dimensions.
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

#: A program that prints the seconds that its code takes, and its peak resident memory in KiB.
MEASURING_PROGRAM = """
import time
import fieldpack as fp

start = time.time()
{code}
print(time.time() - start)
for line in open("/proc/self/status"):
    if line.startswith("VmHWM"):
        print(line.split()[1])
"""


def field(name: str) -> np.ndarray:
    """A real field."""
    return np.load(DATA / "fields" / f"{name}.npy")


def tiled(name: str, shape: Sequence[int]) -> np.ndarray:
    """A real field cut or extended to `shape`."""
    return extended(field(name), shape)


def extended(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """An array cut or extended to `shape`. It is mirrored at its ends, so it has no seams."""
    values = values[tuple(slice(length) for length in shape)]
    padding = [(0, wanted - length) for wanted, length in zip(shape, values.shape, strict=True)]
    return np.pad(values, padding, "symmetric")


def save_slabs(path: str, slab: np.ndarray, count: int) -> None:
    """Writes an .npy file of `count` copies along the first axis, which need not fit in memory."""
    shape = (count * len(slab), *slab.shape[1:])
    with open(path, "wb") as file:
        header = {"descr": slab.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count):
            slab.tofile(file)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keeps this thread, and the threads and processes that it starts, on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def race(
    *rivals: Callable[[], object],
    rounds: int = 5,
    clock: Callable[[], float] = time.process_time,
    prepare: Callable[[], None] = lambda: None,
) -> list[float]:
    """The best time of each rival in seconds, by default of the CPU.

    They take turns, so that a slow spell of the machine falls on all alike. `prepare` is called
    before each turn, and is not timed.
    """
    best = [math.inf] * len(rivals)
    for _ in range(rounds):
        for index, rival in enumerate(rivals):
            prepare()
            start = clock()
            rival()
            best[index] = min(best[index], clock() - start)
    return best


@dataclass(frozen=True)
class Cost:
    """What a piece of code takes."""

    #: By the clock on the wall.
    seconds: float
    #: The peak resident memory of the whole process.
    megabytes: float


def cost_of(code: str) -> Cost:
    """Runs `code` in a new interpreter, which has imported fieldpack as `fp`."""
    program = MEASURING_PROGRAM.format(code=code)
    output = subprocess.check_output([sys.executable, "-Wignore", "-c", program])
    seconds, kibibytes = output.split()
    return Cost(seconds=float(seconds), megabytes=int(kibibytes) * 1024 / 1e6)


def megabytes_per_second(values: np.ndarray, seconds: float) -> float:
    return values.nbytes / 1e6 / seconds


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def heading(*columns: str) -> None:
    """Starts a table."""
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    """Prints a row of a table."""
    print("|", " | ".join(map(cell_text, cells)), "|", flush=True)


def cell_text(cell: object) -> str:
    """A float gets three significant digits, as in 1230 rather than 1.23e+03."""
    if not isinstance(cell, float):
        return str(cell)
    rounded = float(f"{cell:.3g}")
    return f"{rounded:g}"


def versus(
    task: str, ours: Callable[[], object], theirs: Callable[[], object], rounds: int = 5
) -> None:
    """Prints a row of both CPU times in milliseconds, and how many times faster ours is."""
    our_seconds, their_seconds = race(ours, theirs, rounds=rounds)
    row(task, 1e3 * our_seconds, 1e3 * their_seconds, their_seconds / our_seconds)
