"""VLSV files of production shape: a mesh refined along a bow shock and a tail, and its fields."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .support import tiled
from .vlsv_files import Writer, file_order, refine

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
    def deepest_level(self) -> int:
        return len(self.reach)

    @property
    def finest(self) -> tuple[int, ...]:
        """The cells of the deepest level, and of fsgrid."""
        return tuple(length << self.deepest_level for length in self.base)


def in_earth_radii(fractions: np.ndarray) -> np.ndarray:
    """Converts points that are given as fractions of the box."""
    return LOW + fractions * (HIGH - LOW)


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


def magnetic_field(points: np.ndarray, sheath: np.ndarray) -> np.ndarray:
    """The Earth's dipole, the lobes of the tail, and the wind's field, which the shock raises."""
    x, _, z = points.T
    radius = np.maximum(np.linalg.norm(points, axis=1), 4)[:, None]
    dipole = 3.1e-5 * ([0, 0, 1] - 3 * points * z[:, None] / radius**2) / radius**3
    lobes = 2e-8 * np.tanh(z / 2) * sheath / (1 + np.exp(np.minimum(x / 5, 50)))
    wind = np.outer(1 + 3 * sheath, [2e-9, 1e-9, -5e-9])
    return dipole + np.outer(lobes, [1, 0, 0]) + wind


def bulk_velocity(points: np.ndarray, sheath: np.ndarray) -> np.ndarray:
    """The solar wind, which the shock slows and turns aside."""
    along = np.outer(1 - 0.7 * sheath, [-7.5e5, 0, 0])
    aside = 4e3 * sheath[:, None] * points * [0, 1, 1]
    return along + aside


def plasma(points: np.ndarray, fluctuation: Callable[[], np.ndarray]) -> dict[str, np.ndarray]:
    """A sketch of the magnetosphere, as VLSV variables in SI units. Points are in Earth radii.

    Each call of `fluctuation` gives a new relative deviation at each point.
    """
    # These rise from 0 to 1 behind the shock, and in the current sheet.
    sheath = 0.5 + 0.5 * np.tanh(behind_shock(points))
    sheet = np.exp(-((from_tail(points) / 3) ** 2))

    magnetic = magnetic_field(points, sheath)
    velocity = bulk_velocity(points, sheath)
    density = 1e6 * (1 + 3 * sheath) * (1 - 0.8 * sheet)
    pressure = 7e-12 * (1 + 80 * sheath + 30 * sheet)

    def fluctuating(vectors: np.ndarray) -> np.ndarray:
        length = np.linalg.norm(vectors, axis=1)
        return np.stack([mean + length * fluctuation() for mean in vectors.T], axis=1)

    def three_of(component: Callable[[], np.ndarray]) -> np.ndarray:
        return np.stack([component() for _ in range(3)], axis=1)

    return {
        "proton/vg_rho": density * np.exp(fluctuation()),
        "proton/vg_v": fluctuating(velocity),
        "proton/vg_ptensor_diagonal": three_of(lambda: pressure * np.exp(fluctuation())),
        "proton/vg_ptensor_offdiagonal": three_of(lambda: pressure * fluctuation()),
        "vg_b_vol": fluctuating(magnetic),
        "vg_e_vol": fluctuating(np.cross(magnetic, velocity)),
    }


def sample(run: Run, fractions: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The variables at points that are given as fractions of the box."""
    rng = np.random.default_rng(seed)
    cells = (fractions * run.finest).astype(int)

    def white_noise() -> np.ndarray:
        return run.noise * rng.standard_normal(len(cells), np.float32)

    def turbulence() -> np.ndarray:
        volume = tiled(rng.choice(TURBULENT_FIELDS), run.finest)
        shifted = (cells + rng.integers(run.finest)) % run.finest
        return run.noise * (volume[tuple(shifted.T)] - volume.mean()) / volume.std()

    fluctuation = turbulence if run.turbulent else white_noise
    variables = plasma(in_earth_radii(fractions), fluctuation)
    return {name: values.astype(np.float32) for name, values in variables.items()}


def write(run: Run, whole_path: str, refined_path: str) -> int:
    """Writes a whole file, and one with only the refined mesh. Returns that mesh's cell count."""

    def wants_refining(fractions: np.ndarray, level: int) -> np.ndarray:
        points = in_earth_radii(fractions)
        distance = np.minimum(np.abs(behind_shock(points)), from_tail(points))
        reach = run.reach[level] if level < run.deepest_level else 0
        return distance < reach

    ids, _, centres = refine(run.base, run.deepest_level, wants_refining)
    order = file_order(centres, run.ranks)
    extent = EARTH_RADIUS * np.concatenate([LOW, HIGH])
    writer = Writer()
    writer.parameters(time=1000.0)
    writer.spatial_grid(run.base, extent, ids[order.rows], run.deepest_level, order.rank_sizes)
    for name, values in sample(run, centres[order.rows], seed=1).items():
        writer.variable(name, values)
    writer.save(refined_path)

    fsgrid_centres = (np.indices(run.finest).reshape(3, -1).T + 0.5) / run.finest
    variables = sample(run, fsgrid_centres, seed=2)
    magnetic = variables["vg_b_vol"].reshape(*run.finest, 3)
    electric = variables["vg_e_vol"].reshape(*run.finest, 3)
    writer.fsgrid(extent, run.ranks, fg_b=magnetic, fg_e=electric)
    writer.save(whole_path)
    return len(ids)
