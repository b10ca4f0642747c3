"""Real Vlasiator output against its expected values, from each file and from its store."""

import csv
import io
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from support import assert_same_bits, assert_within, each_real, files, real, run
from vlsv_writer import Writer

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
CORPUS = each_real("vlsv/*.vlsv")
FLT_MAX = np.finfo(np.float32).max


def opened(name, form):
    if form == "store":
        fp.pack(real(name), "out.zarr")
    return fp.open("out.zarr" if form == "store" else real(name))


def found_for(dataset, key):
    """What fieldpack gives for a key of an .expected.npz."""
    kind, _, rest = key.partition("/")
    if kind == "vg":
        return dataset[rest].cells(dataset.cell_ids)
    if kind in ("grid", "fg", "ig"):
        return dataset[rest][...]
    if kind == "vmesh":
        name, part = rest.split("/")
        population = dataset.population(name)
        return {
            "blocks": np.array(population.grid.shape) // population.block_width,
            "block_width": population.block_width,
            "extent": population.grid.extent,
            "cells": population.cells,
            "blocks_per_cell": population.block_counts,
            "zfp_tolerance": population.attrs["sparsity_threshold"],
        }[part]
    if kind == "vdf":
        name, cell, part = rest.split("/")
        return dataset.vdf(int(cell), name).sparse()[part != "ids"]
    if kind in ("ig_nodes", "ig_elements"):
        return dataset.triangles()[kind == "ig_elements"]
    return {
        "vg_shape": dataset.grid().shape,
        "vg_extent": dataset.grid().extent,
        "fg_shape": dataset.grid("fsgrid").shape,
        "fg_extent": dataset.grid("fsgrid").extent,
        "fg_decomposition": dataset.attrs["fsgrid_decomposition"],
        "cellid": dataset.cell_ids,
        "level": dataset.cell_levels(dataset.cell_ids),
    }.get(key, dataset.attrs.get(key))


def check_octree(dataset, cell, expected):
    """The box is put on the mesh, less the blocks that did not exist."""
    vdf, box = dataset.vdf(cell), expected["dense"]
    close = {"rtol": 0, "atol": 1e-6 * box.max()}
    if dataset.description["format"] == "VLSV":
        np.testing.assert_allclose(dataset.population().coefficients(cell), box, **close)
    corners = (expected["dense_limits"].reshape(2, 3) - vdf.grid.extent[:3]) // vdf.grid.spacing
    found = vdf.dense()[tuple(slice(int(low), int(high) + 1) for low, high in corners.T)]
    np.testing.assert_allclose(found[found != 0], np.pad(box, (0, 1), "edge")[found != 0], **close)
    ids, values = vdf.sparse()
    original = dict(zip(expected["ids"], expected["original_values"], strict=True))
    assert set(ids) == set(original)
    assert np.abs(values - [original[id] for id in ids]).max() < 0.05 * box.max()


@pytest.mark.parametrize("form", ["file", "store"])
@pytest.mark.parametrize("name", CORPUS)
def test_every_expected_key(name, form):
    dataset, expected = opened(name, form), dict(np.load(real(name).with_suffix(".expected.npz")))
    if "octree" in name:
        for cell in {key.split("/")[2] for key in expected if key.startswith("vdf/")}:
            parts = "dense", "dense_limits", "ids", "original_values"
            check_octree(
                dataset,
                int(cell),
                {part: expected.pop(f"vdf/proton/{cell}/{part}") for part in parts},
            )
        counts = dataset.population().block_counts
        assert (counts == expected.pop("vmesh/proton/blocks_per_cell")).all()
    for key, values in expected.items():
        found = np.asarray(found_for(dataset, key))
        if key.endswith("original_values"):
            tolerance = expected[f"vmesh/{key.split('/')[1]}/zfp_tolerance"]
            assert np.abs(found - values).max() <= tolerance, key
        elif key.startswith(("vg/", "grid/", "fg/", "ig/")) or key.endswith("values"):
            assert_same_bits(found[..., None] if found.ndim < values.ndim else found, values)
        else:
            np.testing.assert_allclose(found, values, rtol=1e-15, err_msg=key)


@pytest.mark.parametrize("name", CORPUS + each_real("vlsv-2021/*.vlsv"))
def test_stock_xarray_sees_each_level_within_the_bound(name):
    source = fp.open(real(name))
    fp.pack(source, "out.zarr", rel_value=1e-3)
    fp.verify("out.zarr", source)
    tree = xr.open_datatree("out.zarr", engine="zarr", chunks=None, mask_and_scale=False)
    ids, seen = source.cell_ids, set()
    levels, centres = source.cell_levels(ids), source.cell_centres(ids)
    for node in tree.subtree:
        for array in node.data_vars.values():
            values, source_name = array.values, array.attrs.get("fieldpack_name")
            if source_name is None:
                continue
            seen.add(source_name)
            if node.name == "level0":
                here = levels == 0
                cells = tuple(
                    np.abs(node[dim].values - centres[here, axis, None]).argmin(1)
                    for axis, dim in enumerate("xyz")
                )
                assert (node["cell_state"].values[cells] == 1).all()
                assert (node["cell_state"].values == 1).sum() == here.sum()
                values, original = values[cells], source[source_name].cells(ids[here])
            elif node.name == "cells":
                assert np.array_equal(np.sort(array["cell_id"]), ids[levels > 0])
                original = source[source_name].cells(array["cell_id"].values)
            else:
                original = source[source_name][...]
            if values.dtype.kind == "f" and "categorical" not in array.attrs:
                assert_within(values, original, "rel_value", 1e-3, [FLT_MAX])
            else:
                assert_same_bits(values, original)
    assert seen == set(source.variables)
    assert (tree["vg/level0/cell_state"] > 0).all()


@pytest.mark.parametrize("name", CORPUS)
def test_a_lossless_store_is_smaller_than_a_large_file(name):
    fp.pack(real(name), "out.zarr")
    assert fp.verify("out.zarr", real(name))["CellID"] == 0
    size = real(name).stat().st_size
    assert size < 1e6 or sum(map(len, files("out.zarr").values())) < size


@pytest.mark.parametrize("form", ["file", "store"])
@pytest.mark.parametrize("name", each_real("vlsv-2021/*.vlsv"))
def test_files_of_2021_agree_with_themselves(name, form):
    dataset, tables = opened(name, form), Writer.copy_of(real(name))
    assert sorted(tables.find("MESH", name="SpatialGrid").values.ravel() + 1) == list(
        dataset.cell_ids
    )
    indices = tables.find("MESH", name="fsgrid").values.ravel()
    for variable in (candidate for candidate in dataset.variables if candidate.startswith("fg_")):
        rows = tables.find("VARIABLE", name=variable).values
        values = dataset[variable][...].swapaxes(0, 2).reshape(len(rows), -1)
        assert_same_bits(values[indices], rows)
    for cell in dataset.population().cells:
        check_moments(dataset, "proton", cell, order=[(1, 2), (0, 2), (0, 1)])


def check_moments(dataset, population, cell, order):
    moments = dataset.vdf(cell, population).moments()
    stored = {
        moment: dataset[f"{population}/vg_{moment}"].cells(cell)
        for moment in ("rho", "v", "ptensor_diagonal", "ptensor_offdiagonal")
    }
    assert moments.density == pytest.approx(stored["rho"], rel=1e-4)
    # The stored moments are of a slightly different stage of the step.
    speed = np.hypot(
        np.sqrt(np.trace(moments.pressure_per_mass) / moments.density), np.linalg.norm(stored["v"])
    )
    np.testing.assert_allclose(moments.velocity, stored["v"], rtol=0, atol=2e-3 * speed)
    tensor = [*np.diag(moments.pressure), *(moments.pressure[pair] for pair in order)]
    expected = [*stored["ptensor_diagonal"], *stored["ptensor_offdiagonal"]]
    np.testing.assert_allclose(tensor, expected, rtol=0, atol=3e-3 * max(expected))


@pytest.mark.parametrize("name", ["multipop_2d", "multipop_2d_zfp", "wid8_f64vdf", "polar_f32"])
def test_moments_match_the_stored_ones(name):
    dataset = fp.open(real(f"vlsv/{name}.vlsv"))
    for population in dataset.populations:
        cells = dataset.population(population).cells
        ordinary = cells[dataset["vg_boundarytype"].cells(cells) == 1]
        assert len(ordinary)
        for cell in ordinary[: 1 if "zfp" in name else None]:
            if "zfp" in name:
                density = dataset[f"{population}/vg_rho"].cells(cell)
                assert dataset.vdf(cell, population).moments().density == pytest.approx(
                    density, 1e-3
                )
            else:
                check_moments(dataset, population, cell, order=[(0, 1), (0, 2), (1, 2)])


@pytest.mark.parametrize("name", CORPUS)
def test_the_decomposition_is_recovered_from_the_cell_list(name):
    Writer.copy_of(real(name)).drop("MESH_DECOMPOSITION").save("old.vlsv")
    old, new = fp.open("old.vlsv"), fp.open(real(name))
    assert old.attrs["fsgrid_decomposition"] == new.attrs["fsgrid_decomposition"]


@pytest.mark.parametrize("form", ["file", "store"])
def test_any_region_on_any_level(form):
    dataset, rng = opened("vlsv/amr3.vlsv", form), np.random.default_rng(0)
    finest = np.load(real("vlsv/amr3.expected.npz"))["grid/proton/vg_v"]
    for level in range(4):
        factor = 8 >> level
        split = [n for length in finest.shape[:3] for n in (length // factor, factor)]
        expected = finest.astype(float).reshape(*split, 3).mean((1, 3, 5))
        for _ in range(10):
            key = tuple(slice(*sorted(rng.integers(0, length + 1, 2))) for length in expected.shape)
            found = dataset["proton/vg_v"].at_level(level)[key]
            np.testing.assert_allclose(found, expected[key], rtol=1e-6, atol=1e-3)
    if form == "store":
        coarsest = xr.open_zarr("out.zarr", group="vg/level0", chunks=None)["proton__vg_v"]
        assert_same_bits(coarsest.values, dataset["proton/vg_v"].at_level(0)[...])


@pytest.mark.parametrize("form", ["file", "store"])
def test_a_series(form):
    paths = [real(f"vlsv/amr2_series.000000{step}.vlsv") for step in (2, 0, 1)]
    expected = [np.load(path.with_suffix(".expected.npz")) for path in sorted(paths)]
    if form == "store":
        run("pack", *paths, "out.zarr")
        run("verify", "out.zarr", "--against", *paths)
        tree = xr.open_datatree("out.zarr", engine="zarr", chunks=None)
        assert list(tree["fsgrid/time"].values) == [reference["time"] for reference in expected]
        paths = ["out.zarr"]
    series = fp.open(paths)
    assert list(series.times) == [reference["time"] for reference in expected]
    for step, reference in enumerate(expected):
        assert_same_bits(series["fg_b"][step], reference["fg/fg_b"])
        for key in reference:
            np.testing.assert_array_equal(
                np.squeeze(found_for(series.step(step), key)), reference[key].squeeze(), key
            )

    grid, cell = series["fg_b"].grid, (17, 9, 11)
    point = ",".join(str(grid.centres(axis)[at]) for axis, at in enumerate(cell))
    output = run("probe", *paths, "--var", "proton/vg_rho", "--var", "fg_b", "--at", point).stdout
    for row, reference in zip(csv.DictReader(io.StringIO(output)), expected, strict=True):
        assert float(row["time"]) == reference["time"]
        assert float(row["proton/vg_rho"]) == reference["grid/proton/vg_rho"][cell]
        assert float(row["fg_b[2]"]) == reference["fg/fg_b"][cell][2]


def test_resolved_distributions_reach_a_ratio_of_15():
    blocks = np.load(real("vlsv/vdf_blocks_resolved.npy"))
    writer = Writer().spatial_grid((1, 1, 1), [0, 0, 0, 1, 1, 1], [1])
    writer.mesh("proton", (26, 26, 26), [-1, -1, -1, 1, 1, 1], 4)
    attrs = {"name": "proton", "mesh": "SpatialGrid"}
    writer.add("CELLSWITHBLOCKS", np.uint64(1), **attrs).add(
        "BLOCKSPERCELL", np.uint32(len(blocks)), **attrs
    )
    writer.add("BLOCKIDS", np.arange(len(blocks), dtype="u4"), **attrs).add(
        "BLOCKVARIABLE", blocks, **attrs
    )
    packed = fp.pack(writer.save("in.vlsv"), "out.zarr", bounds={"vdf/proton": "abs:1e-15"})
    assert packed.variables["vdf/proton"].ratio >= 15
    stored = xr.open_zarr("out.zarr", group="vdf/proton", chunks=None)["values"].values
    assert_within(stored, blocks, "abs", 1e-15)
    assert stored[blocks >= 0].min() == 0
    assert stored.sum(dtype=float) == pytest.approx(blocks.sum(dtype=float), rel=1e-4)
    assert b"zfp\x05" in Path("out.zarr/vdf/proton/values/c.0.0.0.0").read_bytes()[:4]


@pytest.mark.parametrize("wrong", [1e-30, 1e-12, 1])
def test_octree_distributions_do_not_depend_on_the_threshold(wrong):
    path = real("vlsv/amr2_vdf_octree.vlsv")
    cell = fp.open(path).population().cells[0]
    assert_same_bits(
        fp.open(path, sparsity=wrong).vdf(cell).dense(), fp.open(path).vdf(cell).dense()
    )
