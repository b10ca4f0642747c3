"""Our HDF5 filter against H5Z-ZFP, in h5py, in netCDF4 and in HDF5's tools."""

import contextlib
import ctypes
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import fieldpack as fp
import h5py
import hdf5plugin
import numpy as np
import pytest
from hdf5plugin import Zfp
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, assert_same_bits, build, netcdf, program, random_bits, wave

ZFP = 32013
NETCDF_FILL = 9.969209968386869e36

# This ties hdf5plugin's library to h5py's copy of HDF5.
hdf5plugin.register(force=True)
THEIRS = ctypes.CDLL(hdf5plugin.get_config().registered_filters["zfp"])
OURS = ctypes.CDLL(next(Path(fp.hdf5_plugin_path()).iterdir()))


def register(plugin):
    plugin.H5PLget_plugin_info.restype = ctypes.c_void_p
    h5py.h5z.register_filter(plugin.H5PLget_plugin_info())


@contextlib.contextmanager
def opened(plugin, mode="r", path="file.h5", **options):
    """A file whose ZFP goes through `plugin`."""
    register(plugin)
    try:
        with h5py.File(path, mode, **options) as file:
            yield file
    finally:
        register(THEIRS)


def write(plugin, values, options, **more):
    with opened(plugin, "w") as file:
        file.create_dataset("data", data=values, **options, **more)


def read(plugin):
    with opened(plugin) as file:
        return file["data"][...]


def stored():
    """The filter's parameters, and each chunk's mask of skipped filters and its bytes."""
    with h5py.File("file.h5") as file:
        dataset = file["data"]
        _, words, _ = dataset.id.get_create_plist().get_filter_by_id(ZFP)
        corners = ([axis.start for axis in chunk] for chunk in dataset.iter_chunks())
        return words, [dataset.id.read_direct_chunk(corner) for corner in corners]


def unfiltered_chunks():
    return [index for index, (skipped, _) in enumerate(stored()[1]) if skipped]


def read_by_all():
    """The values, on which both plugins and `fp.open` must agree."""
    values = read(OURS)
    assert_same_bits(read(THEIRS), values)
    assert_same_bits(fp.open("file.h5")["data"][...], values)
    return values


def plugin_settings():
    return os.environ | {"HDF5_PLUGIN_PATH": fp.hdf5_plugin_path()}


def with_plugin(*command):
    return build(*command, cwd=".", env=plugin_settings())


MODES = {
    "default": Zfp(),
    "rate": Zfp(rate=9.3),
    "low rate": Zfp(rate=0.3),
    "high rate": Zfp(rate=40),
    "precision": Zfp(precision=17),
    "accuracy": Zfp(accuracy=100),
    "fine accuracy": Zfp(accuracy=1e-2),
    "reversible": Zfp(reversible=True),
    "expert": Zfp(minbits=30, maxbits=700, maxprec=20, minexp=-6),
    "expert beyond a header": Zfp(minbits=0, maxbits=100_000, maxprec=20, minexp=-5),
    "with a checksum": {**Zfp(precision=12), "fletcher32": True},
}
#: The shapes of datasets and of their chunks.
LAYOUTS = [
    [(1001,), (300,)],
    [(30, 41), (16, 10)],
    [(30, 41), (7, 1)],
    [(9, 20, 21), (8, 12, 13)],
    [(3, 20, 21), (1, 20, 8)],
    [(5, 6, 7, 9), (4, 5, 6, 7)],
    [(2, 5, 2, 6, 4, 7), (1, 3, 1, 5, 2, 6)],
]


@pytest.mark.parametrize(
    ("mode", "dtype"),
    [
        (mode, dtype)
        for mode in MODES
        for dtype in ["f4", "f8", "i4", "i8"]
        # ZFP cannot keep integers within this, so here we differ.
        if not (mode == "fine accuracy" and dtype[0] == "i")
    ],
)
def test_parameters_and_chunks_are_those_of_h5z_zfp(mode, dtype):
    for shape, chunks in LAYOUTS:
        values = wave(shape, dtype)
        write(THEIRS, values, MODES[mode], chunks=chunks)
        words, expected = stored()
        if mode != "reversible":
            # A lossy stream of ours never has the size of an unfiltered chunk.
            size = values.itemsize * int(np.prod(chunks))
            expected = [(0, stream + b"\0" * (len(stream) == size)) for _, stream in expected]
        write(OURS, values, MODES[mode], chunks=chunks)
        assert stored() == (words, expected)
        assert not unfiltered_chunks()
        read_by_all()


@pytest.mark.parametrize("dtype", ["u4", "u8", ">f4", ">f8", ">i4", "f4"])
def test_reversible_mode_takes_any_bits(dtype):
    values = random_bits((20, 21), dtype)
    write(THEIRS, values, Zfp(reversible=True), chunks=(8, 21))
    expected = stored()
    write(OURS, values, Zfp(reversible=True), chunks=(8, 21))
    assert stored() == expected
    assert_same_bits(read_by_all(), values)


@pytest.mark.parametrize("dtype", [">f4", ">f8"])
def test_big_endian_values_are_compressed_as_what_they_are(dtype):
    values = wave((20, 21), dtype)
    values[0, 0] = np.nan
    write(OURS, values, Zfp(accuracy=1e-2), chunks=(8, 21))
    assert unfiltered_chunks() == [0]
    assert_allclose(read_by_all(), values, rtol=0, atol=1e-2)


@pytest.mark.parametrize(
    ("values", "chunks"),
    [
        (wave((4, 5)), (1, 1)),
        (wave((2, 2, 2, 2, 3)), (2, 2, 2, 2, 2)),
        (wave((4097, 2, 2, 2)), (4097, 2, 2, 2)),
        (wave((4, 5), "c8"), (4, 5)),
    ],
    ids=["one value", "five axes", "too long for a header", "complex"],
)
def test_what_zfp_cannot_take_is_stored_unfiltered(values, chunks):
    write(THEIRS, values, Zfp(rate=8), chunks=chunks)
    expected = stored()
    write(OURS, values, Zfp(rate=8), chunks=chunks)
    assert stored() == expected
    assert_same_bits(read_by_all(), values)


@pytest.mark.parametrize("mode", ["rate", "precision", "fine accuracy"])
@pytest.mark.parametrize("fill", [np.nan, -np.inf, NETCDF_FILL])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_chunk_that_its_padding_would_spoil_is_kept_whole(mode, fill, dtype):
    values = wave((22, 16), dtype)
    write(OURS, values, MODES[mode], chunks=(8, 16), fillvalue=fill)
    assert unfiltered_chunks() == [2]
    found = read_by_all()
    assert_array_equal(found[16:], values[16:])
    assert_allclose(found, values, rtol=0, atol=2)


@pytest.mark.parametrize(
    ("dtype", "outlier", "options"),
    [
        ("f4", 1e20, Zfp(accuracy=1e-3)),
        ("f8", 1e20, Zfp(accuracy=1e-3)),
        ("i4", 2**31 - 1, Zfp(precision=32)),
        ("i8", 2**63 - 1, Zfp(rate=60)),
    ],
)
def test_so_is_one_that_h5z_zfp_gets_wrong(dtype, outlier, options):
    values = wave((8, 16), dtype)
    values[0, :4] = outlier, -outlier, outlier, 0
    write(THEIRS, values, options, chunks=(4, 16))
    assert np.abs(read(THEIRS) - values.astype("f8")).max() > 50
    write(OURS, values, options, chunks=(4, 16))
    assert unfiltered_chunks() == [0]
    assert_array_equal(read_by_all()[:4], values[:4])


def test_a_tolerance_holds_for_integers():
    values = wave((8, 16), "i4")
    write(OURS, values, Zfp(accuracy=0.5), chunks=(4, 16))
    assert_array_equal(read_by_all(), values)


@pytest.mark.parametrize("rate", [16, 32])
@pytest.mark.parametrize("rows", [8, 16])
@pytest.mark.parametrize("format", ["earliest", "latest"])
def test_a_chunk_can_gain_and_lose_nan(rate, rows, format):
    """At 32 bits a value, a stream is as long as its chunk."""
    with opened(OURS, "w", libver=format) as file:
        file.create_dataset("data", (rows, 8), "f4", chunks=(8, 8), **Zfp(rate=rate))
    for value in [np.nan, 1, np.nan, 2]:
        with opened(OURS, "a", libver=format) as file:
            file["data"][...] = value
        assert_array_equal(read_by_all(), np.full((rows, 8), value))


def test_a_copy_with_other_chunks_keeps_the_mode():
    values = wave((12, 16, 20))
    write(THEIRS, values, Zfp(rate=12), chunks=(12, 8, 10))
    expected = stored()
    write(THEIRS, values, Zfp(rate=12), chunks=(1, 16, 20))
    copied = {"compression": ZFP, "compression_opts": stored()[0]}
    write(OURS, values, copied, chunks=(12, 8, 10))
    assert stored() == expected


def test_the_mode_may_come_from_h5pset_zfp():
    values = wave((16, 20))
    write(THEIRS, values, Zfp(accuracy=1e-2), chunks=(8, 20))
    expected = stored()
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    assert THEIRS.H5Pset_zfp_accuracy(ctypes.c_int64(properties.id), ctypes.c_double(1e-2)) >= 0
    write(OURS, values, {"dcpl": properties}, chunks=(8, 20))
    assert stored() == expected


@pytest.mark.parametrize(
    ("dtype", "options", "cause"),
    [
        ("i2", Zfp(reversible=True), "4 or 8 bytes, not 2"),
        ("u4", Zfp(precision=20), "unsigned"),
        ("f4", {**Zfp(rate=8), "shuffle": True}, "first filter"),
        ("f4", Zfp(accuracy=-1), "negative"),
        ("f4", Zfp(minbits=100, maxbits=50, maxprec=64, minexp=0), "above max_bits"),
        ("f4", {"compression": ZFP, "compression_opts": (7, 0, 0)}, "mode from 1 to 5"),
        ("f4", {"compression": ZFP, "compression_opts": (3, 0, 0)}, "with its amounts"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(dtype, options, cause):
    with pytest.raises(ValueError, match=cause):
        write(OURS, np.ones((8, 8), dtype), options)


def test_a_truncated_chunk_is_an_error():
    write(OURS, wave((16, 16)), Zfp(accuracy=1e-2), chunks=(16, 16))
    ((_, stream),) = stored()[1]
    with h5py.File("file.h5", "a") as file:
        file["data"].id.write_direct_chunk((0, 0), stream[:-1])
    with pytest.raises(OSError, match=r"filter returned failure|truncated"):
        read(OURS)
    with pytest.raises(AssertionError, match="the ZFP stream is truncated"):
        with_plugin(program("h5dump"), "--enable-error-stack", "file.h5")


def test_nan_is_an_error_where_h5z_zfp_made_the_filter_mandatory(capfd):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_filter(ZFP, h5py.h5z.FLAG_MANDATORY, Zfp(rate=8).filter_options)
    write(THEIRS, wave((8, 8)), {"dcpl": properties}, chunks=(8, 8))
    before = read(THEIRS)
    with opened(OURS, "a", rdcc_nbytes=0) as file, pytest.raises(OSError, match="write"):
        file["data"][...] = np.nan
    assert "cannot store NaN" in capfd.readouterr().err
    assert_array_equal(read(OURS), before)


# netCDF4 has no argument for other filters than its own, so its C library is asked.
BOTH_LIBRARIES = """
import ctypes, h5py, netCDF4, numpy as np

values = np.load("values.npy")
words = (3, 0, *np.array([1e-2]).view("u4").tolist())
netcdf = ctypes.CDLL(netCDF4._netCDF4.__file__)
with h5py.File("file.h5", "w") as first, netCDF4.Dataset("file.nc", "w") as second:
    second.createDimension("y", 22)
    second.createDimension("x", 16)
    for name in "data", "more":
        first.create_dataset(name, data=values, compression=32013, compression_opts=words)
        variable = second.createVariable(name, "f4", ("y", "x"), chunksizes=(8, 16))
        c_words = ctypes.c_size_t(4), (ctypes.c_uint * 4)(*words)
        assert netcdf.nc_def_var_filter(variable._grpid, variable._varid, 32013, *c_words) == 0
        variable[...] = values
with netCDF4.Dataset("file.h5") as first, h5py.File("file.nc") as second:
    np.save("read.npy", [first["more"][...], second["more"][...]])
"""


def test_h5py_and_netcdf4_in_one_process():
    values = wave((22, 16))
    np.save("values.npy", values)
    with_plugin(sys.executable, "-c", BOTH_LIBRARIES)
    assert_allclose(np.load("read.npy"), [values, values], rtol=0, atol=1e-2)
    assert not unfiltered_chunks()
    # NetCDF's filter is mandatory, and its fill value pads the last chunk.
    os.replace("file.nc", "file.h5")
    assert unfiltered_chunks() == [2]
    assert_allclose(read_by_all(), values, rtol=0, atol=1e-2)


def test_a_collective_write_keeps_nan_or_fails():
    """One of two ranks has NaN. HDF5 1.10 would forget that its chunk skipped the filter."""
    build(program("h5pcc"), "-shlib", "-Wall", "-Werror", ROOT / "tests/hdf5_ranks.c", cwd=".")
    options = "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "2"
    launch = program("mpirun"), *options, "./a.out"
    with_plugin(*launch, "1.5")
    assert_array_equal(read_by_all()[::8, 0], [1, 1.5])

    done = subprocess.run([*launch, "nan"], capture_output=True, text=True, env=plugin_settings())
    if done.returncode == 0:
        assert_array_equal(read_by_all()[::8, 0], [1, np.nan])
    else:
        assert "lossy ZFP cannot store NaN" in done.stderr


def test_the_commands_in_the_docs():
    values = wave((32, 48, 64))
    netcdf("plain.nc", air=("z y x", values, {}))
    with h5py.File("plain.h5", "w") as file:
        file["air"] = values
    page = (ROOT / "docs/guides/use-it-as-your-zfp.md").read_text()
    for name, output, error in ("h5repack", "small.h5", 0.5), ("nccopy", "small.nc", 0.01):
        arguments = re.search(f"^{name} (.*)", page, re.M)[1].split()
        with_plugin(program(name), *arguments)
        assert 0 < np.abs(fp.open(output)["air"][...] - values).max() <= error


def test_h5repack_and_h5dump():
    values = wave((30, 41))
    write(THEIRS, values, Zfp(accuracy=1e-2), chunks=(16, 10))
    expected = stored()
    decoded = read(THEIRS)

    with h5py.File("plain.h5", "w") as file:
        file["data"] = values
    low, high = struct.unpack("II", struct.pack("d", 1e-2))
    request = f"UD={ZFP},0,4,3,0,{low},{high}"
    with_plugin(program("h5repack"), "-l", "CHUNK=16x10", "-f", request, "plain.h5", "file.h5")
    assert stored() == expected
    assert "fieldpack" in with_plugin("h5dump", "-p", "-H", "file.h5")
    with_plugin("h5dump", "-d", "data", "-b", "LE", "-o", "dumped", "file.h5")
    assert Path("dumped").read_bytes() == decoded.tobytes()
