"""The way back to NetCDF, as netCDF4-python, xarray and ncdump see it."""

import subprocess

import fieldpack as fp
import netCDF4
import numpy as np
import pytest
import xarray as xr
from growing import concatenated, months
from numpy.testing import assert_allclose, assert_array_equal
from support import EXAMPLE, program, refusal, run, wave, write_series

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")


def write_everything(path, format="NETCDF4"):
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.setncatts(
            {"title": "Åbo", "empty": "", "small": np.int16(3), "pair": np.float32([0.1, 2])}
        )
        for dim, length in [("time", None), ("y", 5), ("x", 7), ("letter", 4), ("unused", 9)]:
            file.createDimension(dim, length)
        time = file.createVariable("time", "f8", "time")
        time.units, time[:] = "days since 2001-01-01", [0, 1, 2]
        file.createVariable("x", "f4", "x")[:] = np.arange(7)
        air = file.createVariable("air", "f4", ("time", "y", "x"), fill_value=np.nan)
        air.valid_range, air[:] = np.float32([-500, 500]), wave((3, 5, 7))
        packed = file.createVariable("packed", "i2", ("y", "x"), fill_value=-1)
        packed.scale_factor, packed.add_offset = np.float32(0.01), np.float32(3)
        packed[:4] = wave((4, 7))
        file.createVariable("label", "S1", ("y", "letter"))[0] = list("ab  ")
        file.createVariable("pole", "S1").latitude = 40.0
        file.createVariable("count", "i4")[...] = 7
        if format != "NETCDF4":
            return
        file.setncatts({"huge": np.uint64(2**64 - 1), "long": np.int64(1), "words": ["a", "b"]})
        file.setncattr_string("word", "one")
        file.createVariable("y", "u1", ("x", "y"))[:] = 2
        file.createVariable("short", "f4", "time", fill_value=-9)[:2] = [1, 2]
        file.createVariable("names", str, "time")[:] = np.array(["a", "", "北極"], object)
        file.createVariable("one_name", str)[...] = np.array("Kemi", object)
        sky = file.createEnumType("u1", "sky_t", {"clear": 0, "light fog": 5})
        for name in ["sky", "other_sky"]:
            file.createVariable(name, sky, "y", fill_value=0)[:] = np.uint8([0, 5, 5, 0, 5])
        inner = file.createGroup("outer").createGroup("inner")
        inner.note = np.int8(-3)
        inner.createDimension("x", 2)
        inner.createDimension("empty", None)
        inner.createVariable("x", "i8", ("x", "y"))[:] = 2**62 + 1
        inner.createVariable("nothing", "f8", ("empty", "x"))


def dump(path):
    """All that ncdump shows, in any order."""
    text = subprocess.check_output([program("ncdump"), "-n", "file", path], text=True)
    return sorted(line.strip() for line in text.splitlines())


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"])
def test_a_lossless_store_gives_back_its_source(format):
    write_everything("in.nc", format)
    run("pack", "in.nc", "out.zarr")
    assert run("unpack", "out.zarr", "back.nc").stderr == ""
    run("verify", "out.zarr", "--against", "back.nc")
    originals = xr.open_groups("in.nc")
    copies = xr.open_groups("back.nc")
    assert copies.keys() == originals.keys()
    for path, original in originals.items():
        xr.testing.assert_identical(copies[path], original)
    for copy in copies.values():
        copy.close()
    assert dump("back.nc") == dump("in.nc")

    with netCDF4.Dataset("back.nc", "a") as file:
        file["air"][4] = 1
        assert file["air"][3].mask.all()


def test_a_part_has_its_coordinates():
    paths = months(3)
    run("pack", *paths, "out.zarr")
    whole = concatenated(paths)
    for options, expected in [
        ([], whole),
        (
            ["--var", "tas", "--region", "lat=3:9,time=30:"],
            whole[["tas"]].isel(lat=slice(3, 9), time=slice(30, None)),
        ),
        (["--skip", "count", "--step", -1], whole.drop_vars("count").isel(time=[-1])),
    ]:
        run("unpack", "out.zarr", "back.nc", "--overwrite", *options)
        xr.testing.assert_equal(xr.load_dataset("back.nc"), expected)
    assert "exists" in refusal("unpack", "out.zarr", "back.nc")


@pytest.mark.parametrize("fills", [[], [-9e9], [-9e9, 9e9]])
def test_packing_an_export_again_adds_the_bounds(fills):
    values = wave((40, 50)).astype("f4")
    fp.pack(values, "first.zarr", abs=0.5, fill_value=fills)
    fp.unpack("first.zarr", "back.nc")
    fp.pack("back.nc", "second.zarr", abs=0.25)
    second = fp.open("second.zarr")["data"]
    assert second.packed["abs_bound"] == 0.75
    assert_allclose(second, values, rtol=0, atol=0.75)


@pytest.mark.parametrize("is_unlimited", [False, True])
def test_an_array_of_many_tiles(is_unlimited):
    source = xr.Dataset({"v": (("time", "y", "x"), wave((3, 701, 1003)).astype("f4"))})
    source.to_netcdf("in.nc", unlimited_dims=["time"] * is_unlimited)
    fp.pack("in.nc", "out.zarr")
    fp.unpack("out.zarr", "back.nc")
    xr.testing.assert_identical(xr.load_dataset("back.nc"), source)


def test_types_and_attributes_that_netcdf_lacks():
    arrays = {
        "truth": np.array([True, False]),
        "half": np.float16([1.5, 2, 3]),
        "wave": np.array([1 + 2j]),
    }
    source = xr.Dataset({name: (f"along_{name}", values) for name, values in arrays.items()})
    source.attrs["nested"] = {"a": [1]}
    with pytest.warns(fp.PackWarning, match="nested.*JSON"):
        fp.unpack(source, "back.nc")
    found = xr.load_dataset("back.nc", auto_complex=True)
    xr.testing.assert_equal(found, source)
    assert (found.truth.dtype, found.nested) == (bool, '{"a":[1]}')

    fp.unpack({"a": np.ones((2, 3)), "b": np.ones(4)}, "plain.nc")
    assert xr.load_dataset("plain.nc").sizes == {"dim_0": 2, "dim_1": 3, "dim_0_4": 4}


def test_meshes_become_groups_with_coordinates():
    paths = write_series(2)
    names = ["fg_b", "proton/vg_rho", "vg_beta", "vdf/proton"]
    with pytest.warns(fp.PackWarning, match="vdf/proton is left out"):
        fp.unpack(paths, "back.nc", variables=names, level=0)
    source, tree = fp.open(paths), xr.open_datatree("back.nc", decode_timedelta=False)
    assert_array_equal(tree["time"], source.times)
    assert_array_equal(tree["fsgrid/fg_b"], source["fg_b"])
    assert_array_equal(tree["vg/vg_beta"], source["vg_beta"].at_level(0))
    rho = source["proton/vg_rho"].at_level(0)
    assert_array_equal(tree["vg/proton__vg_rho"], rho)
    assert_allclose(tree["vg/z"], rho.grid.centres(2))
    run("unpack", EXAMPLE, "all.nc")
    assert "fg_e" in xr.open_dataset("all.nc", group="fsgrid")


def test_large_variables_come_back_with_their_fill_values():
    """Above 2 MiB, numbers are not filled before they are written."""
    names = np.array([f"station {number}" for number in range(44_000)])
    depths = np.ma.masked_equal(np.arange(600_000, dtype="f4"), 7)
    fp.unpack({"names": names, "depths": depths}, "out.nc")
    with netCDF4.Dataset("out.nc") as file:
        assert list(file["names"][...]) == list(names)
        assert file["depths"][...].tolist() == depths.tolist()


def test_bytes_that_a_string_cannot_hold_get_a_warning():
    fp.unpack({"town": np.array(["Jyväskylä".encode()])}, "unicode.nc")
    with pytest.warns(fp.PackWarning, match="town: its bytes that are not UTF-8"):
        fp.unpack({"town": np.array(["Jyväskylä".encode("latin-1")])}, "latin.nc")
