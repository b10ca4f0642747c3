"""Velocity distributions (VDFs)."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._convert import Array
from .field import Field, Grid, Recipe, Resampling


class Moments(NamedTuple):
    """The integrals of a distribution, in SI units."""

    density: float
    velocity: Array
    #: The 3 × 3 tensor, or None if the file does not give the particles' mass.
    pressure: Array | None
    pressure_per_mass: Array


class Vdf:
    """The phase-space density in one cell, in s³/m⁶. It is zero outside its stored blocks."""

    def __init__(self, native: _native.Vdf, population: "Population", cell: int) -> None:
        self._native = native
        self.population = population
        self.cell = cell
        self.grid = population.grid

    def __repr__(self) -> str:
        return f"<fieldpack.Vdf of {self.population.name} in cell {self.cell}>"

    def __reduce__(self) -> Recipe:
        return Population.vdf, (self.population, self.cell)

    def field(self) -> Field:
        """The whole velocity mesh as `[vx, vy, vz]`, made dense only where it is read."""
        return Field(self._native.field(), (Vdf.field, (self,)))

    def dense(self) -> Array:
        """All values, indexed `[vx, vy, vz]`."""
        return np.asarray(self.field())

    def sparse(self) -> tuple[Array, Array]:
        """The IDs of the stored velocity cells, ascending, and their values."""
        ids, values = self._native.sparse()
        return np.asarray(ids), np.asarray(values).ravel()

    def resampled(self, target: Grid | float, method: Resampling = "conservative") -> Array:
        """The values on another grid, or on its own zoomed by a factor."""
        resampled = self._native.resampled(self.field()._target_grid(target), method)
        return np.asarray(resampled.read(order=None, threads=None))

    def moments(self) -> Moments:
        """Sums over every stored value, in float64."""
        sums = self._native.moments()
        return Moments(
            density=sums.density,
            velocity=np.array(sums.velocity),
            pressure=None if sums.pressure is None else np.array(sums.pressure),
            pressure_per_mass=np.array(sums.pressure_per_mass),
        )


class Population:
    """A species of particles, with its distributions."""

    def __init__(self, native: _native.Population, recipe: Recipe) -> None:
        self._native = native
        self._recipe = recipe
        self.name = native.name()
        #: The number of velocity cells along the edge of a block.
        self.block_width = native.block_width()
        #: The velocity cells.
        self.grid = Grid(**native.grid())
        #: "mass" (kg), "charge" (C) and "sparsity_threshold", where they are known.
        self.attrs: dict[str, Any] = json.loads(native.attrs_as_json())

    def __repr__(self) -> str:
        return f"<fieldpack.Population {self.name!r} on {self.grid.shape} velocity cells>"

    def __reduce__(self) -> Recipe:
        return self._recipe

    @property
    def cells(self) -> Array:
        """The IDs of the cells that have a distribution, ascending."""
        return np.asarray(self._native.cells())

    @property
    def block_counts(self) -> Array:
        """The number of blocks in each of those."""
        return np.asarray(self._native.block_counts())

    def nearest_cell(self, point: Sequence[float]) -> int:
        """The cell nearest to a point, of those whose distribution is not empty."""
        return self._native.nearest_cell(list(point))

    def vdf(self, cell: int) -> Vdf:
        """The distribution of a cell."""
        return Vdf(self._native.vdf(cell), self, cell)

    def coefficients(self, cell: int) -> Array:
        """A compressed record's own array: the box of OCTREE, or the coefficients of HERMITE."""
        return np.asarray(self._native.coefficients(cell))
