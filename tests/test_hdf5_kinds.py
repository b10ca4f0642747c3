"""The kinds of NetCDF and HDF5 files that are less common give what their own libraries give."""

import os
import struct
from pathlib import Path

import fieldpack as fp
import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from support import refusal, run, wave

# netCDF4 brings filters that are built for its own copy of HDF5, and not for that of h5py.
hdf5plugin.register(force=True)
FILTERS = {
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "bzip2": hdf5plugin.BZip2(),
    "blosc2": hdf5plugin.Blosc2(),
    "lzf": {"compression": "lzf", "shuffle": True},
    "szip": {"compression": "szip"},
    "scale and offset": {"scaleoffset": 2},
    "zfp by accuracy": hdf5plugin.Zfp(accuracy=1e-2),
    "zfp by rate": hdf5plugin.Zfp(rate=9.5),
    "zfp with a checksum": {**hdf5plugin.Zfp(precision=12), "fletcher32": True},
    "reversible zfp": hdf5plugin.Zfp(reversible=True),
    **{
        f"bitshuffle with {name}": hdf5plugin.Bitshuffle(cname=name)
        for name in ["lz4", "zstd", "none"]
    },
    **{
        f"blosc with {name}": hdf5plugin.Blosc(name, shuffle=2)
        for name in ["blosclz", "lz4", "snappy", "zlib", "zstd"]
    },
}


@pytest.mark.parametrize("name", FILTERS)
def test_filters(name):
    with h5py.File("in.h5", "w") as file:
        for dtype in ["f4", "f8", "i4"]:
            dataset = file.create_dataset(
                dtype, (3, 50, 70), dtype, chunks=(1, 32, 24), **FILTERS[name]
            )
            dataset[:2] = wave((2, 50, 70)).round(1)
    with h5py.File("in.h5") as file:
        for dtype, dataset in file.items():
            assert_array_equal(fp.open("in.h5")[dtype][...], dataset[...])
            assert_array_equal(fp.open("in.h5")[dtype][1, 30:40, ::3], dataset[1, 30:40, ::3])


@pytest.mark.parametrize("libver", ["earliest", "v108", "v110", "latest"])
@pytest.mark.parametrize("track_order", [False, True])
def test_every_index_of_chunks_and_every_kind_of_group(libver, track_order):
    values = wave((9, 11)).astype(">f4")
    limits = [None, (20, 30), (None, 11), (9, None), (30, None), (None, None)]
    with h5py.File(
        "in.h5", "w", libver=libver, track_order=track_order, userblock_size=512
    ) as file:
        file["x"] = np.arange(11.0)
        file["x"].make_scale()
        for index in range(300):
            options = {
                "maxshape": limits[index % 6],
                "compression": "gzip" if index % 12 < 6 else None,
            }
            dataset = file.create_dataset(
                f"v{index}", data=values + index, chunks=(2, 3), **options
            )
            dataset.dims[1].attach_scale(file["x"])
        order = list(file)
    source = fp.open("in.h5")
    assert source.variables == order
    for index in range(300):
        assert source[f"v{index}"].dims == ("dim_0", "x")
        assert_array_equal(source[f"v{index}"], values + index)


def test_a_layout_of_version_1():
    with h5py.File("in.h5", "w", libver="earliest") as file:
        file["v"] = np.arange(5, dtype="f4")
        address = file["v"].id.get_offset()
    version_3 = struct.pack("<BBQQ6x", 3, 1, address, 20)
    version_1 = struct.pack("<BBB5xQII", 1, 2, 1, address, 5, 4)
    content = Path("in.h5").read_bytes()
    assert content.count(version_3) == 1
    Path("in.h5").write_bytes(content.replace(version_3, version_1))
    with h5py.File("in.h5") as file:
        assert_array_equal(fp.open("in.h5")["v"], file["v"])


def test_info_lists_what_cannot_be_read_and_no_other_file_is_opened():
    os.mkfifo("pipe")
    with h5py.File("in.h5", "w") as file:
        file["good"] = [1.0]
        file["link"] = h5py.ExternalLink("pipe", "v")
        file["records"] = np.zeros(2, "f4,i4")
        file.create_dataset("outside", (2,), "f4", external=[("pipe", 0, 8)])
        file.create_dataset("sz", data=wave((20, 20)), **hdf5plugin.SZ3(absolute=0.1))
        layout = h5py.VirtualLayout((2,), "f4")
        layout[:] = h5py.VirtualSource("pipe", "v", (2,))
        file.create_virtual_dataset("virtual", layout)
    listed = run("info", "in.h5", timeout=20).stdout
    assert all(word in listed for word in ["pipe", "records", "outside", "32024", "virtual"])
    run("pack", "in.h5", "out.zarr", "--var", "good", timeout=20)


def test_hdf4_is_refused_by_name():
    Path("old.hdf").write_bytes(b"\x0e\x03\x13\x01" + bytes(100))
    assert "HDF4" in refusal("pack", "old.hdf", "out.zarr")


def test_an_enum_keeps_its_names():
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", 3)
        sky = file.createEnumType("i2", "sky_t", {"clear": 0, "light fog": -5})
        file.createVariable("sky", sky, "x")[:] = np.int16([0, -5, 0])
    run("pack", "in.nc", "out.zarr")
    found = xr.open_zarr("out.zarr")["sky"]
    assert_array_equal(found, [0, -5, 0])
    assert dict(zip(found.flag_meanings.split(), found.flag_values, strict=True)) == {
        "clear": 0,
        "light_fog": -5,
    }


@pytest.mark.parametrize("change", ["long header", "no last padding", "streamed"])
def test_classic_files(change):
    with netCDF4.Dataset("whole.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.history = "h" * (200_000 if change == "long header" else 1)
        file.createDimension("step", None)
        file.createDimension("x", 3)
        file.createVariable("u", "f4", "step")[:] = [0.5, 1.5]
        file.createVariable("v", "i1", ("step", "x"))[:] = [[1, 2, 3], [4, 5, 6]]
    content = Path("whole.nc").read_bytes()
    changed = {"no last padding": content[:-1], "streamed": content[:4] + b"\xff" * 4 + content[8:]}
    Path("in.nc").write_bytes(changed.get(change, content))
    xr.testing.assert_identical(
        xr.open_dataset("in.nc", engine="fieldpack"), xr.load_dataset("whole.nc")
    )


def test_what_was_never_written_or_filled_is_zero():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", (4, 8), "f4", chunks=(2, 8), fill_time="never")[:2] = 5
    out = np.ones((4, 8), "f4")
    fp.open("in.h5")["v"].read(out=out)
    assert out[:, 0].tolist() == [5, 5, 0, 0]


def test_a_damaged_structure_is_an_error_and_no_panic():
    xr.Dataset(
        {f"v{index}": (("y", "x"), np.ones((2, 3))) for index in range(12)}, {"x": ["a", "b", "c"]}
    ).to_netcdf("new.h5")
    with h5py.File("old.h5", "w", libver="earliest") as file:
        for index in range(12):
            file[f"group/v{index}"] = np.arange(3)
    random = np.random.default_rng(0)
    refused = 0
    for path in ["new.h5", "old.h5"] * 150:
        content = np.fromfile(path, "u1")
        content[random.integers(len(content), size=4)] = random.integers(256, size=4)
        content.tofile("in.h5")
        try:
            source = fp.open("in.h5")
            for name in source.variables:
                source[name][tuple(slice(4) for _ in source[name].shape)]
        except (ValueError, OSError):
            refused += 1
    assert 0 < refused < 300
