"""VLSV files of production shape: a mesh refined along a bow shock and a tail, and its fields."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .support import ROOT, tiled

sys.path.append(str(ROOT / "tests"))
from vlsv_writer import Writer, refine

EARTH_RADIUS = 6.371e6
#: The box, in Earth radii.
LOW = np.array([-102.0, -48.0, -48.0])
HIGH = np.array([20.4, 48.0, 48.0])
TURBULENT_FIELDS = ["turb_vorticity_f32", "turb_wmag_f32", "atm_temperature_f32"]


@dataclass(frozen=True)
class Run:
    """What a file is made from."""

    name: str
    #: The cells of level 0.
    base: tuple[int, int, int]
    #: How near the shock and the tail a cell must be to be split, for each level, in Earth radii.
    reach: tuple[float, ...]
    #: The boxes of cells that ranks hold, along each axis.
    ranks: tuple[int, int, int]
    #: The size of the fluctuations, as a fraction of each quantity.
    noise: float
    #: Whether the fluctuations are real turbulence instead of white noise.
    turbulent: bool = False

    @property
    def finest(self) -> tuple[int, ...]:
        return tuple(length << len(self.reach) for length in self.base)


def behind_shock(points: np.ndarray) -> np.ndarray:
    """The distance behind a parabolic bow shock, which is negative in the solar wind."""
    x, y, z = points.T
    radius = np.hypot(y, z)
    return (14 - radius**2 / 45 - x) / np.hypot(1, 2 * radius / 45)


def from_tail(points: np.ndarray) -> np.ndarray:
    """The distance from the current sheet of the tail."""
    x, y, z = points.T
    beyond_ends = np.maximum(np.abs(x + 45) - 38, 0)
    beyond_flanks = np.maximum(np.abs(y) - 18, 0)
    return np.sqrt(beyond_ends**2 + beyond_flanks**2 + z**2)


def plasma(points: np.ndarray, fluctuation: Callable[[], np.ndarray]) -> dict[str, np.ndarray]:
    """A sketch of the magnetosphere. `fluctuation` gives a new relative deviation at each point."""
    x, _, z = points.T
    sheath = 0.5 + 0.5 * np.tanh(behind_shock(points))
    sheet = np.exp(-((from_tail(points) / 3) ** 2))
    radius = np.maximum(np.linalg.norm(points, axis=1), 4)[:, None]

    def vector(means: np.ndarray) -> np.ndarray:
        length = np.linalg.norm(means, axis=1)
        return np.stack([mean + length * fluctuation() for mean in means.T], axis=1)

    dipole = 3.1e-5 * ([0, 0, 1] - 3 * points * z[:, None] / radius**2) / radius**3
    lobes = 2e-8 * np.tanh(z / 2) * sheath / (1 + np.exp(np.minimum(x / 5, 50)))
    magnetic = dipole + np.outer(lobes, [1, 0, 0]) + np.outer(1 + 3 * sheath, [2e-9, 1e-9, -5e-9])
    velocity = np.outer(1 - 0.7 * sheath, [-7.5e5, 0, 0]) + 4e3 * sheath[:, None] * points * [
        0,
        1,
        1,
    ]
    density = 1e6 * (1 + 3 * sheath) * (1 - 0.8 * sheet)
    pressure = 7e-12 * (1 + 80 * sheath + 30 * sheet)
    return {
        "rho": density * np.exp(fluctuation()),
        "v": vector(velocity),
        "ptensor_diagonal": np.stack([pressure * np.exp(fluctuation()) for _ in range(3)], axis=1),
        "ptensor_offdiagonal": np.stack([pressure * fluctuation() for _ in range(3)], axis=1),
        "b": vector(magnetic),
        "e": vector(np.cross(magnetic, velocity)),
    }


def sample(run: Run, fractions: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The quantities at points that are given as fractions of the box."""
    random = np.random.default_rng(seed)
    cells = (fractions * run.finest).astype(int)

    def white_noise() -> np.ndarray:
        return run.noise * random.standard_normal(len(cells), np.float32)

    def turbulence() -> np.ndarray:
        volume = tiled(random.choice(TURBULENT_FIELDS), run.finest)
        shifted = (cells + random.integers(run.finest)) % run.finest
        return run.noise * (volume[tuple(shifted.T)] - volume.mean()) / volume.std()

    quantities = plasma(
        LOW + fractions * (HIGH - LOW), turbulence if run.turbulent else white_noise
    )
    return {name: values.astype(np.float32) for name, values in quantities.items()}


def write(run: Run, whole: str, refined: str) -> int:
    """Writes a file, and one without fsgrid. Returns the number of cells."""

    def wants_refining(fractions: np.ndarray, level: int) -> np.ndarray:
        points = LOW + fractions * (HIGH - LOW)
        distance = np.minimum(np.abs(behind_shock(points)), from_tail(points))
        return distance < (*run.reach, 0)[level]

    ids, _, centres = refine(run.base, len(run.reach), wants_refining)
    # Each rank has a box of cells, in no order.
    ranks = np.ravel_multi_index((centres * run.ranks).astype(int).T, run.ranks)
    rows = np.lexsort([np.random.default_rng(0).random(len(ids)), ranks])
    extent = EARTH_RADIUS * np.concatenate([LOW, HIGH])
    writer = Writer().parameters(time=1000.0)
    writer.spatial_grid(run.base, extent, ids[rows], len(run.reach), list(np.bincount(ranks)))
    for name, values in sample(run, centres[rows], seed=1).items():
        writer.variable(f"vg_{name}_vol" if name in ("b", "e") else f"proton/vg_{name}", values)
    writer.save(refined)

    centres = (np.indices(run.finest).reshape(3, -1).T + 0.5) / run.finest
    fields = sample(run, centres, seed=2)
    magnetic = fields["b"].reshape(*run.finest, 3)
    electric = fields["e"].reshape(*run.finest, 3)
    writer.fsgrid(extent, run.ranks, fg_b=magnetic, fg_e=electric).save(whole)
    return len(ids)
