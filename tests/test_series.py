"""Files that make a series keep their own meaning, attributes and times."""

import json
from pathlib import Path

import cftime
import fieldpack as fp
import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from support import files, netcdf, refusal, run, unpacked, wave

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
COUNTS = np.arange(-6, 6, dtype="i2").reshape(3, 4)


def stacked(paths, name, **options):
    return np.stack([xr.load_dataset(path, **options)[name].values for path in paths])


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"scale_factor": 0.5}, {"scale_factor": 4.0}),
        ({}, {"add_offset": 100.0}),
        ({"_FillValue": 3}, {"_FillValue": -2}),
        ({"missing_value": np.int8(1)}, {}),
        ({"scale_factor": 0.5, "_FillValue": 3}, {"scale_factor": 0.5, "_FillValue": 4}),
    ],
)
def test_each_file_is_decoded_by_its_own_attributes(first, second, dtype):
    values = COUNTS.astype(dtype)
    paths = [netcdf("a.nc", v=("y x", values, first)), netcdf("b.nc", v=("y x", values, second))]
    assert "physical values" in run("pack", *paths, "out.zarr").stderr
    assert_allclose(xr.open_zarr("out.zarr")["v"], stacked(paths, "v"))
    assert_allclose(fp.open(paths)["v"][...], stacked(paths, "v"))
    fp.verify("out.zarr", paths)


def test_files_that_agree_stay_packed():
    paths = [netcdf(path, v=("y x", COUNTS, {"scale_factor": 0.5})) for path in ("a.nc", "b.nc")]
    assert not run("pack", *paths, "out.zarr").stderr
    assert fp.open("out.zarr")["v"].dtype == np.int16
    assert_array_equal(unpacked("out.zarr"), stacked(paths, "v"))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"units": "m"}, {"units": "km"}, 'units "km", but "m" in a.nc'),
        ({"units": "months since 2001-1"}, {"units": "months since 2002-1"}, "units"),
        ({"units": "days since 2001-1-1"}, {"calendar": "360_day"}, 'calendar "360_day"'),
    ],
)
def test_what_cannot_be_made_to_agree_is_refused(first, second, cause):
    for path, attrs in ("a.nc", first), ("b.nc", second):
        netcdf(path, v=("y x", COUNTS, attrs), other=("y x", COUNTS, {}))
    message = refusal("pack", "a.nc", "b.nc", "out.zarr")
    assert cause in message
    assert "--skip v" in message


@pytest.mark.parametrize(
    "calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
)
def test_times_from_any_dates_are_ordered_and_kept(calendar):
    rng, paths = np.random.default_rng(0), []
    for number in range(12):
        unit = rng.choice(["days", "hours", "minutes"])
        date = "{}-{}-{} {}:30".format(*rng.integers([1400, 1, 16, 0], [2200, 13, 29, 24]))
        about = {"units": f"{unit} since {date}", "calendar": calendar, "bounds": "edges"}
        time = np.int32(rng.integers(5000))
        variables = {"time": ("", time, about), "edges": ("ends", [time - 1, time + 1], {})}
        paths.append(netcdf(f"{number}.nc", v=("y x", COUNTS + number, {}), **variables))
    fp.pack(paths, "out.zarr", abs=10)

    decoding = {"decode_times": xr.coders.CFDatetimeCoder(use_cftime=True)}
    paths.sort(key=lambda path: xr.load_dataset(path, **decoding)["time"].item())
    found = xr.open_zarr("out.zarr", **decoding)
    assert isinstance(found["v"]["time"].values[0], cftime.datetime)
    for name in "time", "edges", "v":
        assert_array_equal(found[name], stacked(paths, name, **decoding))
    fp.verify("out.zarr", paths)


@pytest.mark.parametrize(
    "write",
    [
        lambda file, time: file.attrs.update(time=time),
        lambda file, time: file.attrs.update(Time=[time]),
        lambda file, time: file.update(t=time),
        lambda file, time: file.update({"header/Time": [time]}),
    ],
)
@pytest.mark.parametrize("engine", ["zarr", "fieldpack"])
def test_the_time_of_hdf5_files_orders_them_and_is_a_coordinate(write, engine):
    for path, time in ("a.h5", 2.5), ("b.h5", 0.5):
        with h5py.File(path, "w") as file:
            file["run/v"] = np.full(3, time)
            write(file, time)
    fp.pack(["a.h5", "b.h5"], "out.zarr")
    found = xr.open_dataset("out.zarr", engine=engine, group="run")["v"]
    assert found["time"].values.tolist() == found.values[:, 0].tolist() == [0.5, 2.5]
    assert fp.open("out.zarr").variables == fp.open("a.h5").variables


def test_a_date_that_all_files_share_does_not_order_them():
    for path, hours in ("a.nc", 12.0), ("b.nc", 6.0):
        since = {"units": "hours since 2001-01-01"}
        netcdf(path, time=("", 0.0, since), valid_time=("", hours, since))
    assert fp.open(["a.nc", "b.nc"]).times.tolist() == [6, 12]


def test_files_without_times_go_by_their_numbers_and_their_names_are_kept():
    names = [f"step{number}.npy" for number in range(12)]
    for number, name in enumerate(names):
        np.save(name, [number])
    run("pack", *sorted(names), "out.zarr")
    run("pack", "out.zarr", "again.zarr")
    assert unpacked("again.zarr")[:, 0].tolist() == list(range(12))
    sources = json.loads(run("info", "again.zarr", "--json").stdout)["sources"]
    assert sources == [{"name": name, "bytes": Path(name).stat().st_size} for name in names]

    assert "order that they were given" in run("pack", *names[::-1], "back.zarr").stderr
    assert unpacked("back.zarr")[:, 0].tolist() == list(range(12))[::-1]


def test_attributes_that_change_come_back_with_their_steps():
    def attrs(step):
        some = {"note": "only now"} if step == 1 else {}
        return {
            "times": ["dawn", "noon", "noon"][step],
            "changes": step,
            "valid_max": step + 9,
        } | some

    paths = [f"{step}.h5" for step in range(3)]
    for step, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            file["run/v"] = COUNTS
            for owner in "/", "run", "run/v":
                file[owner].attrs.update(attrs(step))
    fp.pack(paths, "first.zarr")
    fp.pack("first.zarr", "out.zarr")
    for index in range(3):
        step = fp.open("out.zarr").step(index)
        (group,) = step.description["groups"]
        assert step.attrs == group["attributes"] == step["run/v"].attrs == attrs(index)
    # Other programs would mask every step by it.
    assert "valid_max" not in zarr.open_array("out.zarr/run/v").attrs
    fp.verify("out.zarr", paths)


def test_the_loss_of_any_member_is_recorded():
    values = wave((3, 40, 40))
    for step, bound in enumerate([{}, {"abs": 0.5}, {"rel_value": 0.01}]):
        fp.pack(values[step], f"{step}.zarr", **bound)
    paths = [f"{step}.zarr" for step in range(3)]
    fp.pack(paths, "out.zarr")
    for source in paths, "out.zarr":
        packed = fp.open(source)["data"].packed
        assert (packed["abs_bound"], packed["rel_bound"]) == (0.5, 0.01)


def test_a_cluster_agrees_on_what_its_tasks_decode():
    paths = [
        netcdf(f"{step}.nc", v=("y x", COUNTS, {"scale_factor": 1.0 + step // 2}))
        for step in range(4)
    ]
    fp.pack(paths, "alone.zarr", shards=False)
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **addresses) as cluster, Client(cluster) as client:
        fp.pack(paths, "out.zarr", shards=False, client=client)
    assert files("out.zarr") == files("alone.zarr")
