"""A VLSV file of production shape beside pyvlasiator: one core, CPU time, files in the cache"""

import sys

import fieldpack as fp
import numpy as np
from pyvlasiator.vlsv import Vlsv

from .support import ROOT, heading, one_core, peak_megabytes, row, tiled, versus

sys.path.append(str(ROOT / "tests"))
from vlsv_writer import Writer, refine

BASE, DEEPEST, RANKS = (51, 40, 40), 3, (8, 4, 8)
EXTENT = np.array([-7e8, -3.2e8, -3.2e8, 1.16e8, 3.2e8, 3.2e8])
FINEST = tuple(length << DEEPEST for length in BASE)
POINT = np.array([-1.01e8, 1e6, 1e6])
FILES = [f"bulk.{step}.vlsv" for step in range(20)]


def near_the_tail(centres: np.ndarray, level: int) -> np.ndarray:
    reach = [0.36, 0.21, 0.125, 0][level] * np.array([1.3, 1, 0.8])
    return (((centres - [0.7, 0.5, 0.5]) / reach) ** 2).sum(axis=1) < 1


def write_files() -> int:
    """Only the first has fsgrid's values, which neither reader touches in the others."""
    ids, _, centres = refine(BASE, DEEPEST, near_the_tail)
    # Each rank has a box of cells, in no order.
    ranks = np.ravel_multi_index((centres * RANKS).astype(int).T, RANKS)
    order = np.lexsort([np.random.default_rng(0).random(len(ids)), ranks])
    cells = tuple((centres[order] * FINEST).astype(int).T)
    density = tiled("turb_wmag_f32", FINEST)
    names = "turb_vorticity_f32", "atm_temperature_f32", "climate_trefht_f32"
    vector = np.stack([tiled(name, FINEST) for name in names], axis=-1)
    for step, path in enumerate(FILES):
        writer = Writer().spatial_grid(BASE, EXTENT, ids[order], DEEPEST, list(np.bincount(ranks)))
        writer.parameters(time=float(step)).variable("proton/vg_rho", density[cells]).variable(
            "vg_b_vol", vector[cells]
        )
        (
            writer.fsgrid(EXTENT, RANKS, fg_b=vector)
            if step == 0
            else writer.mesh("fsgrid", FINEST, EXTENT).parameters(numWritingRanks=np.int32(256))
        )
        writer.save(path)
    return len(ids)


def their_slice() -> np.ndarray:
    file = Vlsv(FILES[0])
    ids, rows = file.getslicecell(POINT[1] - EXTENT[1], 1, EXTENT[1], EXTENT[4])
    return file.refineslice(ids, file.read_variable("proton/vg_rho")[rows], 1)


def their_point(path: str) -> np.ndarray:
    file = Vlsv(path)
    return file.read_variable("proton/vg_rho", int(file.getcell(POINT)))


def run() -> None:
    cells = write_files()
    tasks = {
        "a whole fsgrid vector": (
            lambda: fp.open(FILES[0])["fg_b"].read(threads=1),
            lambda: Vlsv(FILES[0]).read_variable("fg_b"),
        ),
        "a refined slice": (
            lambda: fp.open(FILES[0])["proton/vg_rho"].read(np.s_[:, FINEST[1] // 2], threads=1),
            lambda: their_slice().T,
        ),
        "a point through 20 files": (
            lambda: fp.open(FILES)["proton/vg_rho"].at(POINT),
            lambda: np.ravel([their_point(path) for path in FILES]),
        ),
    }
    heading(f"{cells} cells, opening included", "fieldpack, ms", "pyvlasiator, ms", "Times faster")
    with one_core():
        for name, (ours, theirs) in tasks.items():
            if np.array_equal(ours(), theirs()):
                versus(name, ours, theirs, rounds=3)
            else:
                sys.exit(f"the readers disagree on {name}")

    heading("Peak resident memory, all cores", "MB")
    result = 4 * 3 * float(np.prod(FINEST)) / 1e6
    row("the vector itself", result)
    row("reading it", peak_megabytes(f"fp.open('{FILES[0]}')['fg_b'].read()") - peak_megabytes(""))
    row(
        "packing the file, Python included",
        peak_megabytes(f"fp.pack('{FILES[0]}', 'out.zarr', rel_value=1e-3)"),
    )
