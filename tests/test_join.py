"""Files with a time axis of their own are joined along it, as xarray would join them."""

import json
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from growing import assert_close, concatenated, month, months
from numpy.testing import assert_array_equal
from support import EXAMPLE, netcdf, refusal, run, wave, write_series
from vlsv_writer import Writer

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")


@pytest.mark.parametrize("engine", ["zarr", "fieldpack"])
def test_months_in_any_order_give_what_xarray_gives(engine):
    paths = months(4)
    run("pack", *paths[::-1], "out.zarr")
    # Stock xarray also shows fieldpack's own attributes.
    assert_same = xr.testing.assert_equal if engine == "zarr" else xr.testing.assert_identical
    assert_same(xr.load_dataset("out.zarr", engine=engine), concatenated(paths))
    assert fp.open("out.zarr")["orography"].shape == (40, 48)
    fp.verify("out.zarr", paths)


def test_a_folder_is_an_input():
    Path("run").mkdir()
    paths = [Path(path).rename(Path("run", path)) for path in months(3)]
    Path("run/notes.txt").write_text("no input")
    run("pack", "run", "out.zarr", "--abs", 0.01)
    assert_close(xr.open_zarr("out.zarr"), concatenated(paths), 0.01)
    run("verify", "out.zarr", "--against", "run")


def test_the_axis_may_have_any_name_type_epoch_and_place():
    values = wave((5, 7))
    days = {"units": "days since 2001-01-01", "bounds": "edges"}
    hours = {"units": "hours since 2001-01-03 12:00", "bounds": "limits"}
    netcdf(
        "a.nc",
        day=("day", np.int32([0, 1]), days),
        edges=("day ends", np.int32([[0, 1], [1, 2]]), {}),
        v=("station day", values[:, :2], {}),
    )
    starts = np.arange(5.0)
    netcdf(
        "b.nc",
        valid_time=("valid_time", starts, hours),
        limits=("valid_time ends", np.stack([starts, starts + 1], 1), {}),
        v=("station valid_time", values[:, 2:], {}),
    )
    fp.pack(["b.nc", "a.nc"], "out.zarr")
    found = xr.open_zarr("out.zarr")
    later = xr.load_dataset("b.nc").rename(valid_time="day", limits="edges")
    for name in "day", "edges", "v":
        expected = xr.concat([xr.load_dataset("a.nc")[name], later[name]], "day")
        assert_array_equal(found[name], expected)
    assert found["v"].dims == ("station", "day")
    fp.verify("out.zarr", "b.nc")


def test_files_without_times_go_by_their_names():
    for number in 2, 10:
        netcdf(f"out{number}.nc", v=("Time x", np.full((2, 3), number), {}))
    assert fp.open(["out10.nc", "out2.nc"])["v"][:, 0].tolist() == [2, 2, 10, 10]


def test_members_that_all_have_the_same_times_are_stacked():
    for member in range(2):
        netcdf(f"{member}.nc", t=("t", [0.0, 1.0], {}), v=("t", [member, member], {}))
    assert fp.open(["0.nc", "1.nc"])["v"][...].tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda later: later.assign_coords(time=later.time - np.timedelta64(2, "D")), "overlap"),
        (lambda later: later.assign(orography=later.orography + 1), "orography has no time axis"),
        (lambda later: later.assign_coords(lat=later.lat + 1), "lat has no time axis"),
        (lambda later: later.isel(lon=slice(9)), "but int16 [time, 40, 48]"),
        (lambda later: later.assign(tas=later.tas.assign_attrs(units="C")), 'units "C"'),
        (lambda later: later.convert_calendar("360_day", align_on="date"), "calendar"),
        (lambda later: later.isel(time=0).drop_encoding(), "time axis of its own"),
    ],
)
def test_overlaps_and_conflicts_name_both_files(change, cause):
    month(0).to_netcdf("a.nc")
    change(month(1)).to_netcdf("b.nc")
    message = refusal("pack", "a.nc", "b.nc", "out.zarr")
    assert cause in message
    assert "a.nc" in message
    assert "b.nc" in message


@pytest.mark.parametrize("lacking", [0, 1, 2])
@pytest.mark.parametrize("name", ["tas", "count", "flag"])
def test_a_variable_that_a_file_lacks_is_missing_there(name, lacking):
    paths = months(3)
    month(lacking).drop_vars(name).to_netcdf(paths[lacking])
    fp.pack(paths, "out.zarr")
    assert_array_equal(xr.open_zarr("out.zarr")[name], concatenated(paths)[name])
    for source in paths, *paths:
        fp.verify("out.zarr", source)


def test_a_variable_that_a_step_of_a_run_lacks_is_missing_there():
    paths = write_series(2)
    Writer.copy_of(paths[0]).drop("VARIABLE", name="proton/vg_rho").save(paths[0])
    fp.pack(paths, "out.zarr")
    first, second = (fp.open("out.zarr").step(step)["proton/vg_rho"][...] for step in (0, 1))
    assert np.isnan(first).all()
    assert_array_equal(second, fp.open(EXAMPLE)["proton/vg_rho"][...])
    for source in paths, *paths:
        fp.verify("out.zarr", source)


def test_each_files_own_attributes_are_kept_and_verified():
    paths = months(3)
    fp.pack(paths, "out.zarr")
    sources = json.loads(run("info", "out.zarr", "--json").stdout)["sources"]
    assert [source["steps"] for source in sources] == [31, 28, 31]
    assert sources[2]["attributes"]["@history"] == "month 2"

    month(1).assign_attrs(history="edited").to_netcdf(paths[1])
    for against in paths, paths[1:2]:
        assert "@history" in refusal("verify", "out.zarr", "--against", *against)


def test_a_bound_from_the_range_holds_for_each_file():
    paths = months(3)
    quiet = month(1)
    quiet["tas"] /= 1000
    quiet.to_netcdf(paths[1])
    fp.pack(paths, "out.zarr", bounds={"tas": "rel-range:1e-3"})
    found = xr.open_zarr("out.zarr")["tas"]
    for path in paths:
        original = xr.load_dataset(path)["tas"]
        error = abs(found.sel(time=original.time) - original).max()
        assert 0 < error <= 1e-3 * np.ptp(original.values)
        fp.verify("out.zarr", path)


def test_no_value_crosses_the_valid_range_of_its_file():
    paths = months(2)
    for number, path in enumerate(paths):
        data = month(number)
        data["tas"].attrs["valid_max"] = data["tas"].max().item()
        data.to_netcdf(path)
    assert "valid range differs" in run("pack", *paths, "out.zarr", "--abs", 0.01).stderr
    found = xr.open_zarr("out.zarr")["tas"]
    assert "valid_max" not in found.attrs
    assert_array_equal(found, concatenated(paths)["tas"])


@pytest.mark.filterwarnings("ignore:v. its valid range differs")
@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("append", [False, True])
def test_what_is_invalid_in_its_file_stays_missing(dtype, append):
    paths = [
        netcdf(
            f"{number}.nc",
            time=("time", np.arange(3.0) + 3 * number, {"units": "days since 2001-01-01"}),
            v=("time", np.array([50, 150, 5000], dtype), {"valid_max": np.array(limit, dtype)}),
        )
        for number, limit in enumerate([100, 200, 100])
    ]
    for source in paths if append else [paths]:
        fp.pack(source, "out.zarr", append=append)
    expected = [50, np.nan, np.nan, 50, 150, np.nan, 50, np.nan, np.nan]
    assert_array_equal(xr.open_zarr("out.zarr")["v"], expected)
    for source in paths, *paths:
        fp.verify("out.zarr", source)


def test_one_source_is_found_among_the_steps_and_only_those_are_read():
    paths = months(3)
    fp.pack(paths, "out.zarr", abs=0.01)
    assert "steps 31 to 58 of its 90" in run("verify", "out.zarr", "--against", paths[1]).stdout

    month(3).to_netcdf("later.nc")
    assert "lacks the time" in refusal("verify", "out.zarr", "--against", "later.nc")
    changed = month(1)
    changed["tas"][27, 5, 5] += 0.03
    changed.to_netcdf("changed.nc")
    assert "outside its bound" in refusal("verify", "out.zarr", "--against", "changed.nc")
    month(1).assign(extra=month(1).tas).to_netcdf("more.nc")
    assert "it lacks extra" in refusal("verify", "out.zarr", "--against", "more.nc")
