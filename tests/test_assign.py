"""A user's own results, packed on the meshes that they were computed for."""

import pickle

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from support import EXAMPLE, assert_same_bits, assert_within, files, real, run, wave, write_series
from vlsv_writer import Writer, refine

SHAPE = (6, 4, 4)
EXTENT = (0, 0, 0, 12, 8, 8)


def write_refined(path="in.vlsv", edge=0.5, time=0.0):
    ids, _, _ = refine(SHAPE, 2, lambda centres, level: centres[:, 0] < edge / (1 + level))
    ids = np.random.default_rng(0).permutation(ids)
    writer = Writer().spatial_grid(SHAPE, EXTENT, ids, deepest=2).parameters(time=time)
    writer.variable("vg_rho", ids + time, unit="kg")
    writer.fsgrid(EXTENT, (1, 1, 1), fg_b=wave((24, 16, 16, 3))).save(path)
    return fp.open(path)


def test_values_for_the_leaves_open_as_a_refined_variable():
    source = write_refined()
    centres = source.cell_centres(source.cell_ids)
    x = source["vg_rho"].with_values(centres[:, 0].astype("f4"), {"units": "m"})
    result = source.assign({"my/where": centres}, x=x, is_near=centres[:, 0] < 3)
    fp.pack(result, "out.zarr", variables=["my/*", "x", "is_near", "vg_rho"])
    fp.verify("out.zarr", result, skip=["CellID", "fg_b"])

    stored = fp.open("out.zarr")
    assert stored.variables == ["vg_rho", "my/where", "x", "is_near"]
    assert (stored["x"].units, stored["x"].mesh, stored["x"].dtype) == ("m", "SpatialGrid", "f4")
    points = np.random.default_rng(1).uniform(0, 8, (50, 3))
    for dataset in result, stored:
        assert_same_bits(dataset["my/where"].leaves()[...], centres)
        assert_array_equal(
            dataset["my/where"].at(points), source.cell_centres(source.cells_at(points))
        )
        # The mean position of a cell's leaves is its centre.
        assert_allclose(dataset["x"].at_level(0)[:, 1, 2], np.arange(1, 12, 2))
        assert_array_equal(dataset["is_near"].leaves()[...], centres[:, 0] < 3)
    run("plot", "out.zarr", "x.png", "--var", "x")
    assert "x" not in source


def test_values_on_fsgrid_keep_their_places():
    source = write_refined()
    b = source["fg_b"]
    result = source.assign(
        doubled=b.with_values(2 * b[...]),
        energy=b.with_values((b[...] ** 2).sum(axis=-1)),
        bare=2 * b[...],
        size=b.magnitude(),
        coarse=source["vg_rho"].at_level(1),
    )
    fp.pack(result, "out.zarr", bounds={"energy": "rel-value:1e-2"})
    fp.verify("out.zarr", result)
    stored = fp.open("out.zarr")
    points = np.random.default_rng(1).uniform(1, 7, (50, 3))
    assert_allclose(stored["doubled"].at(points, "linear"), 2 * b.at(points, "linear"))
    assert [stored[name].attrs.get("staggering") for name in ("doubled", "bare")] == ["face", None]
    assert {stored[name].mesh for name in ("doubled", "energy", "bare", "size")} == {"fsgrid"}
    assert_within(stored["energy"][...], (b[...] ** 2).sum(axis=-1), "rel_value", 1e-2)
    assert_array_equal(
        stored["coarse"].at(points), source["vg_rho"].at_level(1)[*points.T.astype(int)]
    )
    assert "coarse" in xr.open_dataset("out.zarr", engine="fieldpack")


def test_a_dictionary_of_fields_keeps_their_meshes():
    source = write_refined()
    other = write_refined("other.vlsv", edge=0.9)
    rho = source["vg_rho"]
    fields = {
        "x": rho.with_values(np.sqrt(rho.leaves()[...])),
        "b": source["fg_b"],
        "plane": rho.select(np.s_[:, 0]),
        "on_another": other["vg_rho"],
    }
    fp.pack(fields, "out.zarr")
    fp.verify("out.zarr", fields)
    stored = fp.open("out.zarr")
    assert [stored[name].mesh for name in fields] == ["SpatialGrid", "fsgrid", None, None]
    assert_array_equal(stored.cell_ids, source.cell_ids)
    for name, field in fields.items():
        assert_same_bits(stored[name][...], field[...])


def test_a_mesh_without_refinement_takes_a_whole_grid():
    source = fp.open(EXAMPLE)
    rho = source["proton/vg_rho"]
    result = source.assign({"proton/vg_rho": rho.with_values(4 * rho[...])})
    assert result.variables == source.variables
    fp.pack(result, "out.zarr")
    for dataset in result, fp.open("out.zarr"):
        assert dataset["proton/vg_rho"].mesh == "SpatialGrid"
        assert_same_bits(dataset["proton/vg_rho"][...], 4 * rho[...])
        assert_allclose(
            dataset["proton/vg_temperature"][...], source["proton/vg_temperature"][...] / 4
        )
    assert fp.open("out.zarr").populations == ["proton"]


def test_values_for_the_nodes_of_the_ionosphere():
    source = fp.open(real("vlsv/ionosphere_amr1.vlsv"))
    nodes, corners = source.triangles()
    result = source.assign(height=nodes[:, 2], middle=nodes[corners].mean(axis=1))
    fp.pack(result, "out.zarr", variables=["height", "middle"])
    assert {field.mesh for field in fp.open("out.zarr").values()} == {"ionosphere"}
    run("plot", "out.zarr", "height.png", "--var", "height")


def test_a_function_is_applied_to_each_step_on_its_own_mesh():
    steps = [write_refined(f"{step}.vlsv", 0.3 * (1 + step), float(step)) for step in range(3)]
    series = fp.open([f"{step}.vlsv" for step in range(3)])
    result = series.assign(root=lambda step: np.sqrt(step["vg_rho"].leaves()[...]))
    fp.pack(result, "out.zarr.zip", variables="root")
    fp.verify("out.zarr.zip", result, variables="root")
    stored = fp.open("out.zarr.zip")
    assert list(stored.times) == [0, 1, 2]
    for index, step in enumerate(steps):
        expected = np.sqrt(step["vg_rho"].leaves()[...])
        assert_same_bits(stored.step(index)["root"].leaves()[...], expected)

    changing = series.assign(
        x=lambda step: step.cell_ids.astype("f4" if step.attrs["time"] else "f8")
    )
    with pytest.raises(ValueError, match=r"x is float32 .* in step 1, but float64"):
        fp.pack(changing, "no.zarr")
    with pytest.raises(ZeroDivisionError):
        fp.pack(
            series.assign(x=lambda step: step.cell_ids + 1 // int(2 - step.attrs["time"])),
            "no.zarr",
        )


def test_arrays_for_a_series_have_time_or_hold_for_all_steps():
    series = fp.open(write_series(3))
    b = series["fg_b"]
    mask = np.arange(len(series.step(0).cell_ids)) % 3
    result = series.assign(twice=b.with_values(2 * b[...]), bx=b[..., 0], mask=mask)
    fp.pack(pickle.loads(pickle.dumps(result)), "out.zarr", variables=["twice", "bx", "mask"])
    stored = fp.open("out.zarr")
    assert_same_bits(stored["twice"][...], 2 * b[...])
    assert_same_bits(stored["bx"][...], b[..., 0])
    assert_array_equal(stored.step(2)["mask"].leaves()[...], mask)


def test_arrays_without_a_mesh_are_assigned_as_in_xarray():
    air = wave((4, 5, 6))
    climate = xr.Dataset({"air": (["time", "lat", "lon"], air)}, {"lat": np.arange(5.0)})
    climate.to_netcdf("in.nc")
    new = {
        "mean": (["lat", "lon"], air.mean(axis=0), {"units": "K"}),
        "zonal": climate.air.mean("lon"),
    }
    fp.pack(fp.open("in.nc").assign(new, twice=2 * air), "out.zarr")
    xr.testing.assert_equal(
        xr.open_zarr("out.zarr"), climate.assign(new | {"twice": 2 * climate.air})
    )
    assert xr.open_zarr("out.zarr")["mean"].units == "K"
    with pytest.raises(ValueError, match="its lat has length 3"):
        fp.open("in.nc").assign(short=("lat", np.zeros(3)))


def test_values_that_fit_no_mesh_are_refused():
    source = write_refined()
    rho = source["vg_rho"]
    with pytest.raises(ValueError, match=rf"SpatialGrid has {len(source.cell_ids)} leaves"):
        source.assign(x=np.zeros(7))
    with pytest.raises(ValueError, match=r"compute with \.leaves\(\)"):
        rho.with_values(rho[...])
    with pytest.raises(ValueError, match="other cells"):
        source.assign(x=write_refined("other.vlsv", edge=0.9)["vg_rho"])
    with pytest.raises(ValueError, match="cell_centred"):
        source.assign(x=source["fg_b"].component(1))
    assert source.assign(x=("energy", np.zeros(7)))["x"].mesh is None


def test_the_source_is_never_replaced_and_the_pack_never_resumed():
    fp.pack(write_refined(), "in.zarr", variables="vg_rho")
    before = files("in.zarr")
    source = fp.open("in.zarr")
    result = source.assign(vg_rho=np.zeros(len(source.cell_ids)))
    with pytest.raises(FileExistsError, match="input"):
        fp.pack(result, "in.zarr", overwrite=True)
    with pytest.raises(ValueError, match="resumed"):
        fp.pack(result, "out.zarr", resume=True)
    assert files("in.zarr") == before
