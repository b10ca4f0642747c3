"""Tracers in the fields of a real file: one core, CPU time, reading included"""

import fieldpack as fp
import numpy as np
from fieldpack import trace

from .support import DATA, heading, one_core, race, row

PARTICLES = 1000
#: The standard deviation of each component of their velocities, in m/s.
THERMAL_SPEED = 3e5
FILES = {"3D": "ionosphere_amr1.vlsv", "2D": "polar_f32.vlsv"}


def random_seeds(dataset: fp.Dataset, rng: np.random.Generator) -> np.ndarray:
    """A position anywhere in the box and a velocity, for each particle."""
    low, high = np.reshape(dataset.grid().extent, (2, 3))
    positions = rng.uniform(low, high, (PARTICLES, 3))
    velocities = rng.normal(0, THERMAL_SPEED, (PARTICLES, 3))
    return np.hstack([positions, velocities])


def million_steps_per_second(dataset: fp.Dataset, seeds: np.ndarray, **options: float) -> float:
    def push() -> int:
        return trace.particles(dataset, seeds, end=30, threads=1, **options)["steps"].sum()

    step_count = push()
    (seconds,) = race(push, rounds=3)
    return step_count / 1e6 / seconds


def run() -> None:
    rng = np.random.default_rng(0)
    heading(f"{PARTICLES:,} particles", "Million steps a second")
    with one_core():
        for space, name in FILES.items():
            dataset = fp.open(DATA / "vlsv" / name)
            seeds = random_seeds(dataset, rng)
            fixed = million_steps_per_second(dataset, seeds, step=1e-3)
            row(f"fixed Boris steps in {space}", fixed)
            adaptive = million_steps_per_second(dataset, seeds, tolerance=1e-9)
            row(f"adaptive steps in {space}", adaptive)
