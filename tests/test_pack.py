"""The stored form of docs/internals/format.md, and what a pack reads, writes and reports."""

import os
from pathlib import Path

import fieldpack as fp
import h5py
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from fieldpack import _native
from support import (
    EXAMPLE,
    assert_same_bits,
    assert_within,
    counting_reads,
    files,
    refusal,
    run,
    wave,
    write_series,
)
from vlsv_writer import Writer, refine

BASE = (21, 14, 10)
EXTENT = [0, 0, 0, 3, 2, 1]


def write_mesh(path, thickness=0.12, time=0.0, base=BASE, deepest=2):
    """A mesh that is refined along a shell, with noisy variables. Returns IDs and variables."""

    def near_the_shell(centres, level):
        distance = np.abs(np.linalg.norm(centres - 0.4, axis=1) - 0.35)
        return distance < thickness / (1 + level)

    ids, _, centres = refine(base, deepest, near_the_shell)
    rng = np.random.default_rng(int(time))
    rows = rng.permutation(len(ids))
    vector = (np.sin(7 * centres) + 0.05 * rng.normal(size=centres.shape)).astype("f4")[rows]
    variables = {"vg_v": vector, "vg_rho": np.exp(vector[:, 0]).astype("f8")}
    writer = Writer().spatial_grid(base, EXTENT, ids[rows], deepest).parameters(time=time)
    for name, values in variables.items():
        writer.variable(name, values)
    writer.save(path)
    return ids[rows], variables


def size_of(store):
    return sum(map(len, files(store).values()))


def inodes(store):
    return len(list(Path(store).rglob("*")))


def bricks_by_the_manual(ids, deepest):
    """The table of bricks, and the IDs in the order of their places."""
    bricks, first = {}, 1
    for level in range(deepest + 1):
        nx, ny, nz = (length << level for length in BASE)
        for cell_id in sorted(ids[(ids >= first) & (ids < first + nx * ny * nz)]):
            z, y, x = np.unravel_index(cell_id - first, (nz, ny, nx))
            corner = cell_id - x % 4 - nx * (y % 4 + ny * (z % 4))
            digits = zip(*(f"{index // 4:08b}" for index in (z, y, x)), strict=True)
            morton = "".join(map("".join, digits))
            brick = bricks.setdefault(corner, {"key": (level, morton), "ids": [], "mask": 0})
            brick["ids"].append(cell_id)
            brick["mask"] |= 1 << int(x % 4 + 4 * (y % 4) + 16 * (z % 4))
        first += nx * ny * nz

    def order(brick):
        return brick["key"][0] == 0, len(brick["ids"]) < 64, brick["key"]

    by_place = []
    for brick in sorted(bricks.values(), key=order):
        brick["start"] = len(by_place)
        by_place += brick["ids"]
    table = [(corner, brick["mask"], brick["start"]) for corner, brick in sorted(bricks.items())]
    return np.array(table, np.uint64), np.array(by_place)


def test_each_leaf_is_stored_once_in_the_specified_order():
    ids, variables = write_mesh("in.vlsv")
    fp.pack("in.vlsv", "out.zarr")
    tree = xr.open_datatree("out.zarr", engine="zarr", chunks=None)
    table, by_place = bricks_by_the_manual(ids, 2)
    assert_same_bits(tree["vg/bricks"].values, table)

    finer = by_place[by_place > np.prod(BASE)]
    assert np.array_equal(tree["vg/cells/cell_id"], finer)
    rows = np.argsort(ids)[np.searchsorted(np.sort(ids), finer)]
    for name, values in variables.items():
        assert_same_bits(tree[f"vg/cells/{name}"].values, values[rows])
    assert set(tree["vg"].children) == {"level0", "cells"}


def test_a_small_box_reads_a_small_part_of_a_refined_variable():
    write_mesh("in.vlsv", base=(42, 40, 40))
    stored_bytes = fp.pack("in.vlsv", "out.zarr").variables["vg_v"].stored_bytes
    field = fp.open("out.zarr")["vg_v"]
    box = np.s_[120:130, 60:70, 60:70]
    with counting_reads() as reads:
        found = field[box]
    assert_same_bits(found, fp.open("in.vlsv")["vg_v"][box])
    assert len(np.unique(found)) > 2000
    assert reads.bytes < stored_bytes / 5


@pytest.mark.parametrize(
    "options",
    [
        {"rel_value": 1e-3},
        {"rel_range": 1e-4},
        {"abs": 1e-3, "codec": "zfpy"},
        {"abs": 1e-3, "codec": "pcodec", "shards": False},
        {"rel_value": 1e-3, "codec": "smallest", "chunks": (8, 8, 8), "order": "F"},
    ],
)
def test_a_mesh_that_starts_unrefined_and_then_grows_and_shrinks(options):
    thicknesses = [0, 0.02, 0.3, 0.3, 0, 0.1]
    paths = [f"{step}.vlsv" for step in range(len(thicknesses))]
    steps = [write_mesh(path, thicknesses[step], float(step)) for step, path in enumerate(paths)]
    fp.pack(paths, "out.zarr", **options, threads=3)
    fp.pack(paths, "alone.zarr", **options, threads=1)
    assert files("out.zarr") == files("alone.zarr")
    fp.verify("out.zarr", paths)
    assert "shards" in options or inodes("out.zarr") < 60

    kind, amount = next(iter(options.items()))
    stock = xr.open_zarr("out.zarr", group="vg/cells", chunks=None)
    for step, (ids, variables) in enumerate(steps):
        stored = fp.open("out.zarr").step(step)["vg_rho"]
        assert_within(stored.cells(ids), variables["vg_rho"], kind, amount)
        assert_same_bits(stored.leaves()[...], stored.cells(ids)[np.argsort(ids)])
        listed = stock["cell_id"][step].values
        assert np.count_nonzero(listed) == np.count_nonzero(ids > np.prod(BASE))
        assert_same_bits(stock["vg_rho"][step].values[listed > 0], stored.cells(listed[listed > 0]))


def test_markers_on_a_refined_mesh_stay_exact_beside_their_means():
    ids, variables = write_mesh("in.vlsv")
    values = variables["vg_v"][:, 0].copy()
    values[::7] = 9.96921e36
    Writer.copy_of("in.vlsv").variable("vg_marked", values).save("marked.vlsv")
    fp.pack("marked.vlsv", "out.zarr", rel_value=1e-3)
    found = fp.open("out.zarr")["vg_marked"].cells(ids)
    assert_within(found, values, "rel_value", 1e-3, [9.96921e36])


def test_a_series_has_the_inodes_of_one_file_and_stores_what_does_not_change_once():
    series = write_series(100)
    fp.pack(series[:2], "two.zarr", rel_value=1e-3)
    fp.pack(series, "all.zarr", rel_value=1e-3)
    assert inodes("all.zarr") == inodes("two.zarr")
    # Only the index grows, by an offset and a length for each of 128 steps.
    static = "vg/level0/proton__vg_rho/c.0.0.0.0"
    growth = Path("all.zarr", static).stat().st_size - Path("two.zarr", static).stat().st_size
    assert growth == 20 * (128 - 2)
    fp.verify("all.zarr", series)


def write_input(kind):
    if kind == "vlsv":
        write_mesh("mesh.vlsv", base=(42, 40, 40))
        writer = Writer.copy_of("mesh.vlsv").drop("MESH", name="SpatialGrid")
        writer.add("MESH", np.uint64([0]), name="SpatialGrid", max_refinement_level=2)
        writer.fsgrid(EXTENT, (4, 2, 3), fg_b=wave((168, 160, 160, 3))).save("in")
    elif kind == "npy":
        np.save("in.npy", wave((200, 200, 200)))
        os.rename("in.npy", "in")
    elif kind == "maps":
        with h5py.File("in", "w") as file:
            values = wave((40, 721, 1440))
            file.create_dataset("v", data=values, chunks=(1, 721, 1440), shuffle=True)
    else:
        with h5py.File("in", "w") as file:
            values = wave((128, 128, 128))
            file.create_dataset("v", data=values, chunks=values.shape, compression="gzip")


@pytest.mark.parametrize(
    ("kind", "bound"),
    [
        ("vlsv", {"rel_value": 1e-3}),
        ("npy", {}),
        ("npy", {"abs": 0.1}),
        ("npy", {"rel_value": 1e-3}),
        ("maps", {"rel_value": 1e-3}),
        ("one chunk", {"rel_range": 1e-3}),
    ],
)
def test_pack_and_verify_read_each_byte_about_once(kind, bound):
    write_input(kind)
    size = Path("in").stat().st_size
    with counting_reads() as reads:
        packed = fp.pack("in", "out.zarr", **bound)
    assert 0.95 * size < reads.bytes < 1.25 * size
    with counting_reads() as reads:
        fp.verify("out.zarr", "in")
    assert reads.bytes < 1.2 * (size + packed.stored_bytes)


def test_a_task_needs_only_its_own_files(monkeypatch):
    series = [str(path.resolve()) for path in write_series(6)]
    fp.pack(series, "alone.zarr", rel_value=1e-3, shards=False)

    def pack_in_turns(dataset, store, options, _):
        shared = _native.SharedPack(dataset._native, store, options)
        share = shared.share()
        assert shared.tasks(3) == [(1, 3), (3, 5), (5, 6)]
        for start, stop in reversed(shared.tasks(3)):
            others = series[:start] + series[stop:]
            for path in others:
                os.rename(path, f"{path}.hidden")
            recipe = dataset._recipe_for_steps(start, stop)
            shared.adopt(fp.packing._pack_steps(start, stop, recipe, options, share))
            for path in others:
                os.rename(f"{path}.hidden", path)
        return shared.finish()

    monkeypatch.setattr(fp.packing, "_pack_on_cluster", pack_in_turns)
    fp.pack(series[::-1], "shared.zarr", rel_value=1e-3, shards=False, client=object())
    assert files("shared.zarr") == files("alone.zarr")


def test_the_ratio_is_that_of_the_sizes_on_disk():
    values = np.zeros((64, 64, 64), "f4")
    np.savez_compressed("in.npz", zeros=values)
    for source in Path("in.npz"), EXAMPLE:
        packed = fp.pack(source, "out.zarr", overwrite=True)
        assert (packed.source_bytes, packed.stored_bytes) == (
            source.stat().st_size,
            size_of("out.zarr"),
        )
        last_line = run("pack", source, "out.zarr", "--overwrite").stdout.splitlines()[-1]
        assert last_line.endswith(f"ratio {packed.ratio:.2f}")
        assert (packed.ratio < 1) == (source.name == "in.npz")
    assert fp.pack("out.zarr", "again.zarr").source_bytes == size_of("out.zarr")
    assert fp.pack(values, "array.zarr").source_bytes == values.nbytes
    assert "with 1 left out" in run("pack", EXAMPLE, "part.zarr", "--skip", "fg_b").stdout


def test_a_lossless_refined_file_is_no_larger_than_zstd_makes_it():
    write_mesh("in.vlsv")
    compressed = numcodecs.Zstd(level=1).encode(Path("in.vlsv").read_bytes())
    assert fp.pack("in.vlsv", "out.zarr").stored_bytes < len(compressed)


@pytest.mark.parametrize("column", [0, 1, 2])
def test_a_wrong_table_of_bricks_is_damage(column):
    write_mesh("in.vlsv")
    fp.pack("in.vlsv", "out.zarr")
    zarr.open_array("out.zarr/vg/bricks", mode="r+")[100, column] ^= 4
    assert "do not make a mesh" in refusal("verify", "out.zarr")
