"""Particles, guiding centres and field lines, in SI units.

A field is a dataset, the path of one, or `dipole()` or `uniform()`. Seeds are a text file's path,
or rows of (t, x, y, z, vx, vy, vz), of that without the time, or for field lines of (x, y, z).

Each tracer returns a dictionary of arrays. `x`, `y`, `z` and the like are indexed `[frame, path]`,
with NaN where a path is not under way. `reason` says why each ended, and `end_x` and the like
where. With `output`, which ends in .zarr, .csv or .ptr, it writes them there instead.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

from . import _native, _sources
from ._convert import Array
from .dataset import Dataset, Path

#: Vlasiator's values, in m, kg and C.
EARTH_RADIUS, PROTON_MASS, ELEMENTARY_CHARGE = _native.constants()


class _Kind(IntEnum):
    """What is traced, as the native module numbers it."""

    PARTICLES = 0
    GUIDING_CENTRES = 1
    FIELD_LINES = 2


#: The columns of (t, x, y, z, vx, vy, vz) that rows of each width give.
_COLUMNS_BY_WIDTH = {7: slice(0, 7), 6: slice(1, 7), 3: slice(1, 4)}


class Analytic(NamedTuple):
    """A uniform E in V/m and B in T, and perhaps the Earth's dipole."""

    e: Sequence[float]
    b: Sequence[float]
    dipole: bool


def uniform(*, b: Sequence[float] = (0, 0, 0), e: Sequence[float] = (0, 0, 0)) -> Analytic:
    """The same B in T and E in V/m everywhere."""
    return Analytic(e=list(e), b=list(b), dipole=False)


def dipole(*, b: Sequence[float] = (0, 0, 0), e: Sequence[float] = (0, 0, 0)) -> Analytic:
    """The Earth's dipole along z, with uniform fields added."""
    return Analytic(e=list(e), b=list(b), dipole=True)


class Options(TypedDict, total=False):
    """The options of `fieldpack trace`, with `mass` in kg and `charge` in coulombs."""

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


def _native_dataset(source: Any) -> _native.Dataset:
    dataset = _sources.opened(source)
    if dataset is None:
        raise TypeError(f"{type(source).__name__} is neither a dataset nor a path")
    return dataset._native


def _seed_rows(seeds: Any, kind: _Kind) -> Array:
    """Rows of (t, x, y, z, vx, vy, vz), with NaN for no time and zeros for no velocity."""
    if _sources.is_path(seeds):
        return np.asarray(_native.read_seeds(seeds, kind))
    given = np.atleast_2d(np.asarray(seeds, np.float64))
    width = given.shape[1]
    allowed_widths = (3, 6, 7) if kind == _Kind.FIELD_LINES else (6, 7)
    if given.ndim != 2 or width not in allowed_widths:
        raise ValueError(f"seeds cannot have the shape {given.shape}")
    rows = np.zeros((len(given), 7))
    rows[:, 0] = np.nan
    rows[:, _COLUMNS_BY_WIDTH[width]] = given
    return rows


def _with_every_option(options: Options) -> dict[str, Any]:
    """The native module needs every key, and takes None for its own default."""
    defaults = dict.fromkeys(Options.__annotations__) | {"backward": False, "overwrite": False}
    unknown = options.keys() - defaults.keys()
    if unknown:
        raise TypeError(f"there is no option {unknown.pop()!r}")
    return {**defaults, **options}


def _trace(kind: _Kind, field: Any, seeds: Any, options: Options) -> dict[str, Array]:
    all_options = _with_every_option(options)
    source = tuple(field) if isinstance(field, Analytic) else _native_dataset(field)
    native = _native.run_trace(kind, source, _seed_rows(seeds, kind), all_options)
    if native is None:
        return {}
    paths = Dataset(native, (_trace, (kind, field, seeds, options)))
    arrays = {name: variable.read(order="C") for name, variable in paths.items()}
    reason_names = np.array(paths["reason"].attrs["flag_meanings"].split())
    arrays["reason"] = reason_names[arrays["reason"]]
    return arrays


def particles(field: Any, seeds: Any, **options: Unpack[Options]) -> dict[str, Array]:
    """Full orbits by the Boris scheme, from `start` to `end`, which is earlier to go backward."""
    return _trace(_Kind.PARTICLES, field, seeds, options)


def guiding_centres(field: Any, seeds: Any, **options: Unpack[Options]) -> dict[str, Array]:
    """Drifts in the plane z = 0. A seed's vz is its parallel speed."""
    return _trace(_Kind.GUIDING_CENTRES, field, seeds, options)


def field_lines(field: Any, seeds: Any, **options: Unpack[Options]) -> dict[str, Array]:
    """Lines of B at the time `start`. `end`, `every` and `step` are lengths."""
    return _trace(_Kind.FIELD_LINES, field, seeds, options | {"e": "none"})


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
    dataset = _native_dataset(source)
    options = {
        "population": population,
        "count": count,
        "cells": list(cells),
        "within": within,
        "stride": stride,
        "threshold": threshold,
        "min_speed": min_speed,
        "max_speed": max_speed,
        "subtract_bulk": subtract_bulk,
        "seed": seed,
    }
    return np.asarray(_native.sample_seeds(dataset, options))
