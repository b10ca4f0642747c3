"""The tests' writer of VLSV files, and the order in which a simulation writes its cells."""

import sys
from dataclasses import dataclass

import numpy as np

from .support import ROOT

sys.path.append(str(ROOT / "tests"))
from vlsv_writer import Writer, refine

__all__ = ["FileOrder", "Writer", "file_order", "refine"]


@dataclass(frozen=True)
class FileOrder:
    #: The index of the cell in each row of the file.
    rows: np.ndarray
    #: The number of cells that each rank has.
    rank_sizes: list[int]


def file_order(centres: np.ndarray, ranks: tuple[int, int, int]) -> FileOrder:
    """Gives each rank a box of cells, in no order within it.

    `centres` are in fractions of the whole box, and `ranks` counts the boxes along each axis.
    """
    rank_of_cell = np.ravel_multi_index((centres * ranks).astype(int).T, ranks)
    shuffle = np.random.default_rng(0).random(len(centres))
    return FileOrder(
        rows=np.lexsort([shuffle, rank_of_cell]), rank_sizes=list(np.bincount(rank_of_cell))
    )
