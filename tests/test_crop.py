"""`pack --region`: arrays against NumPy and xarray, and meshes against the files' own tables."""

import pickle
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    EXAMPLE,
    assert_same_bits,
    counting_reads,
    each_real,
    files,
    real,
    refusal,
    run,
    stock,
    wave,
    write_series,
)
from vlsv_writer import Writer, refine

VALUES = wave((20, 30, 40))
SHAPE = (7, 5, 6)
EXTENT = (-7e3, 0, -3e3, 7e3, 5e3, 3e3)


@pytest.mark.parametrize("region", ["2:9,:,10", "...,-5:", "::-3,4", "-1", "5:100:7,3::-1", ":"])
def test_slices_are_those_of_numpy(region):
    np.save("in.npy", VALUES)
    run("pack", "in.npy", "out.zarr", "--region", region)
    assert_same_bits(stock("out.zarr"), eval(f"VALUES[{region}]"))
    run("verify", "out.zarr", "--against", "in.npy", "--region", region)
    key = eval(f"np.s_[{region}]")
    fp.pack("in.npy", "python.zarr", region=key)
    assert files("python.zarr") == files("out.zarr")
    fp.verify("out.zarr", VALUES[key])


@pytest.fixture
def climate():
    lat = np.linspace(-80, 80, 30)
    dataset = xr.Dataset(
        {
            "air": (["time", "lat", "lon"], VALUES, {"units": "K"}),
            "height": (["lon", "lat"], VALUES[0].T),
            "lat_bounds": (["lat", "side"], np.c_[lat - 1, lat + 1]),
            "count": ("station", np.arange(5)),
        },
        coords={"time": np.arange(20.0), "lat": lat, "lon": np.arange(40) * 9.0},
    )
    dataset.to_netcdf("in.nc")
    return dataset


@pytest.mark.parametrize(
    "region",
    [
        {"lat": slice(10, 20), "time": slice(None, 100)},
        {"lat": 3, "lon": slice(-8, None, 2)},
        {"time": -1, "lat": slice(None, None, -1)},
    ],
)
def test_names_cut_as_xarray_does(climate, region):
    fp.pack("in.nc", "out.zarr", region=region)
    xr.testing.assert_equal(xr.open_zarr("out.zarr"), climate.isel(region))
    fp.verify("out.zarr", "in.nc", region=region)


def test_slices_without_names_are_for_the_chosen_variable(climate):
    run("pack", "in.nc", "all.zarr", "--region", "2:4,5:9")
    expected = climate.isel(time=slice(2, 4), lat=slice(5, 9))
    xr.testing.assert_equal(xr.open_zarr("all.zarr"), expected)
    run("pack", "in.nc", "one.zarr", "--region", "2:4,5:9", "--var", "height")
    xr.testing.assert_equal(xr.open_zarr("one.zarr").height, climate.height[2:4, 5:9])

    np.savez("in.npz", a=VALUES, b=VALUES + 1, x=np.arange(40))
    run("pack", "in.npz", "npz.zarr", "--region", "2:4")
    shapes = {name: field.shape for name, field in fp.open("npz.zarr").items()}
    assert shapes == {"a": (2, 30, 40), "b": (2, 30, 40), "x": (40,)}
    np.savez("mixed.npz", a=VALUES, b=VALUES.T)
    assert "a and b have different axes" in refusal(
        "pack", "mixed.npz", "no.zarr", "--region", "2:4", status=2
    )


@pytest.mark.usefixtures("climate")
def test_a_crop_says_so_and_is_not_taken_for_the_whole():
    line = run("pack", "in.nc", "out.zarr", "--region", "lat=10:20,time=:100").stdout
    assert "of values" in line
    run("pack", "out.zarr", "again.zarr", "--region", "lat=-2:,lon=3")
    description = fp.open("again.zarr").description
    expected = "lat=10:20 of 30; then lat=8:10 of 10, lon=3 of 40"
    assert description["attributes"]["cropped"] == expected
    assert [source["name"] for source in description["sources"]] == ["in.nc"]
    verify = ["verify", "out.zarr", "--against", "in.nc"]
    assert "say so with --region" in refusal(*verify)
    assert "lat=11:21" in refusal(*verify, "--region", "lat=11:21")


@pytest.mark.usefixtures("climate")
@pytest.mark.parametrize(
    ("source", "region", "message"),
    [
        ("in.nc", "lats=1:2", 'did you mean "lat"'),
        ("in.nc", "lat=30", "outside lat"),
        ("in.nc", "lat=40:50", "nothing of lat"),
        ("in.nc", "lat=10.5:20.5", "by its indices"),
        ("in.nc", "1,2,3,4", "more indices than the axes (time, lat, lon)"),
        (EXAMPLE, "x=::2", "cannot have a step"),
        (EXAMPLE, "x=0:100000000", "for metres, write 100000000m"),
        (EXAMPLE, "x=1e12:2e12", "outside the mesh"),
        (EXAMPLE, "x=0:5RE,z=2:4", "mixes lengths and cells"),
        (EXAMPLE, "time=0", 'no dimension "time"'),
    ],
)
def test_a_wrong_region_is_named(source, region, message):
    assert message in refusal("pack", source, "out.zarr", "--region", region, status=None)
    assert not list(Path().glob("out*"))


def test_only_the_region_is_read():
    values = wave((64, 256, 256))
    np.save("in.npy", values)
    with counting_reads() as reads:
        fp.pack("in.npy", "out.zarr", region=np.s_[8:12], codec="zstd")
    assert reads.bytes < values.nbytes / 4


@pytest.mark.parametrize("seed", range(6))
def test_a_box_of_a_refined_mesh_is_the_mesh_of_that_box(seed):
    """The expected mesh is refined anew from the same rule, so its IDs owe nothing to the crop."""
    rng = np.random.default_rng(seed)
    splits = [rng.random(np.array(SHAPE) << level) < 0.4 for level in range(3)]
    ends = np.array([np.sort(rng.choice(length + 1, 2, replace=False)) for length in SHAPE])
    if seed < 2:
        # Most of a mesh is read in another way than a small part.
        ends = np.array([[seed, 6], [0, 5], [1, 6]])
    start, stop = ends.T

    def mesh(corner, shape):
        def wants_refining(fractions, level):
            cells = ((corner + fractions * shape) * 2**level).astype(int)
            return splits[level][tuple(cells.T)]

        ids, _, fractions = refine(tuple(shape), 2, wants_refining)
        return ids, corner + fractions * shape

    ids, centres = mesh(0, np.array(SHAPE))
    order = rng.permutation(len(ids))
    field = rng.random((*np.multiply(SHAPE, 4), 3))
    writer = Writer().spatial_grid(SHAPE, EXTENT, ids[order], deepest=2, periodic="yes")
    writer.variable("vg_v", centres[order]).fsgrid(EXTENT, (2, 1, 2), fg_b=field).save("in.vlsv")
    region = {axis: slice(*pair) for axis, pair in zip("xyz", ends, strict=True)}
    fp.pack("in.vlsv", "out.zarr", region=region)
    fp.verify("out.zarr", "in.vlsv", region=region)

    stored = fp.open("out.zarr")
    ids, centres = mesh(start, stop - start)
    assert_array_equal(stored.cell_ids, np.sort(ids))
    assert_array_equal(stored["CellID"].cells(ids), ids)
    assert_allclose(stored["vg_v"].cells(ids), centres)
    assert_same_bits(stored["fg_b"][...], field[tuple(slice(*pair) for pair in 4 * ends)])
    spacing = np.subtract(EXTENT[3:], EXTENT[:3]) / SHAPE
    extent = np.r_[EXTENT[:3] + start * spacing, EXTENT[:3] + stop * spacing]
    for name in "SpatialGrid", "fsgrid":
        assert_allclose(stored.grid(name).extent, extent)
    assert stored.grid().periodic == tuple(stop - start == SHAPE)
    assert [stored.attrs[f"{axis}cells_ini"] for axis in "xyz"] == list(stop - start)
    assert [stored.attrs[axis + end] for end in ("min", "max") for axis in "xyz"] == list(extent)


def assert_is_part(part, whole):
    """Compares by position, which is all that the two have in common."""
    centres = part.cell_centres(part.cell_ids)
    same_cells = whole.cells_at(centres)
    low, high = np.reshape(part.grid().extent, (2, 3))
    all_centres = whole.cell_centres(whole.cell_ids)
    is_inside = ((all_centres > low) & (all_centres < high)).all(axis=1)
    assert_array_equal(same_cells, whole.cell_ids[is_inside])
    for name in set(part) - {"CellID"}:
        if part[name].mesh == "SpatialGrid":
            assert_same_bits(part[name].leaves()[...], whole[name].cells(same_cells))
        elif part[name].mesh == "fsgrid":
            corner = np.subtract(low, whole[name].grid.extent[:3]) / whole[name].grid.spacing
            box = zip(np.rint(corner).astype(int), part[name].shape, strict=False)
            assert_same_bits(part[name][...], whole[name][*(slice(i, i + n) for i, n in box)])
        else:
            assert_same_bits(part[name][...], whole[name][...])
    for name in whole.populations:
        cells = part.population(name).cells
        originals = whole.cells_at(part.cell_centres(cells))
        assert_array_equal(originals, np.intersect1d(whole.population(name).cells, same_cells))
        for cell, original in list(zip(cells, originals, strict=True))[::7]:
            pairs = zip(
                part.vdf(cell, name).sparse(), whole.vdf(original, name).sparse(), strict=True
            )
            for found, expected in pairs:
                assert_same_bits(found, expected)


@pytest.mark.parametrize("name", each_real("vlsv*/*.vlsv"))
def test_a_box_of_a_real_file(name):
    whole = fp.open(real(name))
    if whole.description["unreadable"]:
        whole = fp.open(real(name), sparsity=1e-15)
    shape = whole.grid().shape
    region = tuple(slice(length // 3, length - length // 4) for length in shape)
    # The files with hundreds of variables take long, and show no more.
    chosen = [*whole.variables[:6], *whole.variables[-6:], *(f"vdf/{p}" for p in whole.populations)]
    fp.pack(whole, "out.zarr.zip", region=region, variables=chosen, codec="lz4")
    assert_is_part(fp.open("out.zarr.zip"), whole)


def test_a_box_in_lengths_has_the_cells_that_it_touches():
    region = "x=-5RE:1e5km,y=0,z=:0"
    run("pack", EXAMPLE, "whole.zarr")
    for source in EXAMPLE, "whole.zarr":
        run("pack", source, "out.zarr", "--region", region, "--overwrite")
        run("verify", "out.zarr", "--against", EXAMPLE, "--region", region)
    part, whole = fp.open("out.zarr"), fp.open(EXAMPLE)
    assert_is_part(part, whole)
    xmin, _, zmin, xmax, _, zmax = part.grid().extent
    dx, _, dz = part.grid().spacing
    assert xmin <= -5 * 6.3712e6 < xmin + dx
    assert xmax - dx < 1e8 <= xmax
    assert zmin == whole.grid().extent[2]
    assert zmax - dz < 0 <= zmax + 1e-3 * dz
    assert set(part.derived) == set(whole.derived)
    run("plot", "out.zarr", "rho.png", "--var", "proton/vg_rho")


def test_a_box_may_have_no_distribution():
    whole = fp.open(EXAMPLE)
    cell = np.setdiff1d(whole.cell_ids, whole.population().cells)[0]
    region = dict(zip("xyz", (f"{x}m" for x in whole.cell_centres(cell)), strict=True))
    fp.pack(whole, "out.zarr", region=region, rel_range=1e-3)
    fp.verify("out.zarr", whole, region=region)
    assert len(fp.open("out.zarr").population().cells) == 0


@pytest.mark.parametrize(("time", "steps"), [(":", [0, 1, 2, 3]), ("1::2", [1, 3]), ("-1:", [3])])
def test_a_series_is_cut_in_time_and_space(time, steps):
    paths = write_series(4)
    region = f"time={time},x=10:30"
    fp.pack(paths, "out.zarr", region=region)
    fp.verify("out.zarr", paths, region=f"{time},10:30")
    stored = fp.open("out.zarr")
    assert list(stored.times) == steps
    names = [source["name"] for source in stored.description["sources"]]
    assert names == [f"bulk.{step}.vlsv" for step in steps]
    assert_is_part(stored.step(-1), fp.open(paths[3]))

    one = pickle.loads(pickle.dumps(stored.crop({"time": -1, "x": slice(2, 5)})))
    assert one.times is None
    assert_same_bits(one["fg_b"][...], fp.open(paths[3])["fg_b"][12:15])


def test_a_cluster_crops_as_one_process_does():
    paths = write_series(4)
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **addresses) as cluster, Client(cluster) as client:
        for region in "x=10:30", "time=1:,x=10:30", ":,10:30":
            options = {"region": region, "shards": False, "overwrite": True, "variables": "fg_b"}
            fp.pack(paths, "alone.zarr", **options)
            fp.pack(paths, "out.zarr", client=client, **options)
            assert files("out.zarr") == files("alone.zarr")
