"""Particles, guiding centres and field lines, in SI units.

A field is a dataset, the path of one, or `dipole()` or `uniform()`. Seeds are a text file's path,
or rows of (t, x, y, z, vx, vy, vz), of that without the time, or for field lines of (x, y, z).

Each tracer returns a dictionary of arrays. `x`, `y`, `z` and the like are indexed `[frame, path]`,
with NaN where a path is not under way. `reason` says why each ended, and `end_x` and the like
where. With `output`, which ends in .zarr, .csv or .ptr, it writes them there instead.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

from . import _native, _sources
from ._convert import Array
from .dataset import Dataset, Path

#: Vlasiator's own values.
EARTH_RADIUS, PROTON_MASS, ELEMENTARY_CHARGE = _native.constants()
_PARTICLES, _GUIDING_CENTRES, _FIELD_LINES = range(3)


class Analytic(NamedTuple):
    """A uniform E and B, and perhaps the Earth's dipole."""

    e: Sequence[float]
    b: Sequence[float]
    dipole: bool


def uniform(*, b: Sequence[float] = (0, 0, 0), e: Sequence[float] = (0, 0, 0)) -> Analytic:
    """The same field everywhere."""
    return Analytic(list(e), list(b), False)


def dipole(*, b: Sequence[float] = (0, 0, 0), e: Sequence[float] = (0, 0, 0)) -> Analytic:
    """The Earth's dipole along z, with uniform fields added."""
    return Analytic(list(e), list(b), True)


class Options(TypedDict, total=False):
    """Those of `fieldpack trace`, with `mass` in kg and `charge` in coulombs."""

    b: str
    e: str
    periodic: str
    inner_radius: float
    start: float
    end: float
    backward: bool
    every: float
    step: float
    tolerance: float
    max_steps: int
    mass: float
    charge: float
    output: Path
    overwrite: bool
    threads: int


def _dataset(source: Any) -> _native.Dataset:
    if (dataset := _sources.opened(source)) is None:
        raise TypeError(f"{type(source).__name__} is neither a dataset nor a path")
    return dataset._native


def _rows(seeds: Any, kind: int) -> Array:
    if _sources.is_path(seeds):
        return np.asarray(_native.read_seeds(seeds, kind))
    rows = np.atleast_2d(np.asarray(seeds, np.float64))
    width = rows.shape[1]
    if rows.ndim != 2 or width not in ((3, 6, 7) if kind == _FIELD_LINES else (6, 7)):
        raise ValueError(f"seeds cannot have the shape {rows.shape}")
    rows = np.pad(rows, [(0, 0), (int(width < 7), 0)], constant_values=np.nan)
    return np.ascontiguousarray(np.pad(rows, [(0, 0), (0, 7 - rows.shape[1])]))


def _trace(kind: int, field: Any, seeds: Any, options: Options) -> dict[str, Array]:
    names = dict.fromkeys(Options.__annotations__)
    if unknown := options.keys() - names.keys():
        raise TypeError(f"there is no option {unknown.pop()!r}")
    source = tuple(field) if isinstance(field, Analytic) else _dataset(field)
    given = names | {"backward": False, "overwrite": False} | options
    if (native := _native.run_trace(kind, source, _rows(seeds, kind), given)) is None:
        return {}
    paths = Dataset(native, (_trace, (kind, field, seeds, options)))
    arrays = {name: own.read(order="C") for name, own in paths.items()}
    reasons = np.array(paths["reason"].attrs["flag_meanings"].split())
    return arrays | {"reason": reasons[arrays["reason"]]}


def particles(field: Any, seeds: Any, **options: Unpack[Options]) -> dict[str, Array]:
    """Full orbits by the Boris scheme, from `start` to `end`, which is earlier to go backward."""
    return _trace(_PARTICLES, field, seeds, options)


def guiding_centres(field: Any, seeds: Any, **options: Unpack[Options]) -> dict[str, Array]:
    """Drifts in the plane z = 0. A seed's vz is its parallel speed."""
    return _trace(_GUIDING_CENTRES, field, seeds, options)


def field_lines(field: Any, seeds: Any, **options: Unpack[Options]) -> dict[str, Array]:
    """Lines of B at the time `start`. `end`, `every` and `step` are lengths."""
    return _trace(_FIELD_LINES, field, seeds, options | {"e": "none"})


def shell(
    l_shell: float,
    energy: float = 0,
    *,
    count: int = 16,
    pitch: float = 45,
    mass: float = PROTON_MASS,
    seed: int = 0,
) -> Array:
    """Seeds on a ring of `l_shell` Earth radii, with `energy` in keV and `pitch` in degrees."""
    return np.asarray(_native.shell_seeds((l_shell, energy, pitch, count, seed), mass))


def sample(
    source: Any,
    count: int,
    *,
    population: str | None = None,
    cells: Sequence[int] = (),
    within: Sequence[float] | None = None,
    stride: int | None = None,
    threshold: float = 0,
    min_speed: float = 0,
    max_speed: float | None = None,
    subtract_bulk: bool = False,
    seed: int = 0,
) -> Array:
    """`count` seeds from each cell's distribution, as `fieldpack trace sample` draws them."""
    return np.asarray(_native.sample_seeds(_dataset(source), locals() | {"cells": list(cells)}))
