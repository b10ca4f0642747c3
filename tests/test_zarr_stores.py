"""Stores that others wrote, and the choice of the smallest codec."""

import json
from pathlib import Path

import fieldpack as fp
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from support import assert_same_bits, assert_within, random_bits, real, refusal, run, stock, wave

VALUES = wave((21, 10, 33))
V2_CODECS = {
    "none": {"compressors": None},
    "blosc": {"compressors": numcodecs.Blosc()},
    "zstd": {"compressors": numcodecs.Zstd()},
    "lz4": {"compressors": numcodecs.LZ4()},
    "gzip": {"compressors": numcodecs.GZip()},
    "shuffle and zlib": {"compressors": numcodecs.Zlib(), "filters": [numcodecs.Shuffle(4)]},
    "zfpy": {"compressors": numcodecs.ZFPY(tolerance=0.1)},
}


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("name", V2_CODECS)
def test_version_2(name, order):
    array = zarr.create_array(
        "in.zarr",
        shape=VALUES.shape,
        chunks=(8, 5, 12),
        dtype="<f4" if name == "zfpy" else ">f4",
        order=order,
        fill_value=-7,
        zarr_format=2,
        chunk_key_encoding={"name": "v2", "separator": "/" if order == "C" else "."},
        **V2_CODECS[name],
    )
    if (name, order) == ("zfpy", "F"):
        # zarr-python writes no such store today, but reads the chunk's elements in F order.
        for x, y, z in np.ndindex(2, 2, 2):
            chunk = VALUES[8 * x :, 5 * y :, 12 * z :][:8, :5, :12]
            Path(f"in.zarr/{x}.{y}.{z}").write_bytes(array.compressors[0].encode(chunk.T.copy()))
    else:
        array[:15] = VALUES[:15]
    field = fp.open("in.zarr")["data"]
    assert (field[16:] == -7).all()
    np.testing.assert_allclose(field[:15, :, :24], VALUES[:15, :, :24], rtol=0, atol=0.1)
    assert_same_bits(field[...], array[...])
    assert_same_bits(field[3:17, 4, ::5], array[3:17, 4, ::5])


@pytest.mark.parametrize("shards", [None, (8, 10, 24)])
def test_missing_chunks_of_a_foreign_store_are_fill(shards):
    array = zarr.create_array(
        "in.zarr",
        shape=VALUES.shape,
        chunks=(4, 5, 12),
        shards=shards,
        dtype="f4",
        fill_value=np.nan,
    )
    array[2:6, :3] = VALUES[2:6, :3]
    assert_same_bits(fp.open("in.zarr")["data"][...], array[...])
    run("pack", "in.zarr", "out.zarr", "--chunks", "7,3,16", "--order", "F")
    assert_same_bits(stock("out.zarr"), array[...])


@pytest.mark.parametrize("consolidated", [False, True])
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_tree_from_xarray_repacks_to_the_same_tree(zarr_format, consolidated):
    times = np.arange("2020-01-01", "2020-01-22", dtype="M8[D]").astype("M8[ns]")
    air = ("time", "y", "x"), np.where(VALUES > 90, np.nan, VALUES), {"units": "K"}
    coords = {"time": times, "x": np.linspace(0, 1, 33), "height": ("y", wave((10,)))}
    nodes = {
        "/": xr.Dataset(attrs={"title": "naïve"}),
        "/a/b": xr.Dataset({"air": air}, coords, {"n": [1, 2]}),
    }
    encoding = {"/a/b": {"air": {"_FillValue": -999.0}}}
    xr.DataTree.from_dict(nodes).to_zarr(
        "in.zarr", zarr_format=zarr_format, consolidated=consolidated, encoding=encoding
    )
    source = xr.open_datatree("in.zarr", engine="zarr", consolidated=consolidated)
    xr.testing.assert_identical(xr.open_datatree("in.zarr", engine="fieldpack"), source)
    run("pack", "in.zarr", "out.zarr", "--abs", "0.1")
    store = xr.open_datatree("out.zarr", engine="zarr")
    assert store.attrs["title"] == "naïve"
    xr.testing.assert_equal(store["a/b"].coords.to_dataset(), source["a/b"].coords.to_dataset())
    np.testing.assert_allclose(store["a/b/air"], source["a/b/air"], rtol=0, atol=0.1)


def test_what_cannot_be_read_is_named():
    group = zarr.create_group("in.zarr")
    group.create_array("good", data=VALUES)
    group.create_array("odd", data=VALUES)
    group.create_array("names", shape=(2,), dtype=str, fill_value="none")
    metadata = json.loads(Path("in.zarr/odd/zarr.json").read_text())
    metadata["codecs"].append({"name": "lzham"})
    Path("in.zarr/odd/zarr.json").write_text(json.dumps(metadata))
    assert 'the codec "lzham" is not supported' in refusal(
        "unpack", "in.zarr", "out.npy", "--var", "odd"
    )
    assert "--skip names --skip odd" in refusal("pack", "in.zarr", "out.zarr")
    assert (
        "left out: names, odd"
        in run("pack", "in.zarr", "out.zarr", "--skip", "odd", "--skip", "names").stdout
    )


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i2", "u4", "i8", "c8", "?"])
@pytest.mark.parametrize("name", ["smallest", "pcodec", "lz4"])
def test_zarr_python_reads_the_other_codecs(name, dtype):
    for values in random_bits(VALUES.shape, dtype), np.abs(VALUES).astype(dtype):
        fp.pack(values, "out.zarr", codec=name, overwrite=True)
        assert_same_bits(stock("out.zarr"), values)
        assert_same_bits(fp.open("out.zarr")["data"][...], values)


@pytest.mark.parametrize("shards", [None, (8, 10, 24)])
def test_lz4_in_version_3(shards):
    lz4 = {"name": "numcodecs.lz4", "configuration": {"acceleration": 5}}
    zarr.create_array("in.zarr", data=VALUES, chunks=(4, 5, 12), shards=shards, compressors=lz4)
    assert_same_bits(fp.open("in.zarr")["data"][...], VALUES)
    run("pack", "in.zarr", "out.zarr", "--codec", "lz4", "--abs", "0.1")
    assert "numcodecs.lz4" in Path("out.zarr/data/zarr.json").read_text()
    assert_within(stock("out.zarr"), VALUES, "abs", 0.1)


@pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
@pytest.mark.parametrize("name", ["seaice_f32", "atm_uvel_f64", "ocean_pop_nan_f32"])
def test_smallest_is_about_the_smallest(name):
    values, sizes = np.load(real(f"fields/{name}.npy")), {}
    for codec in "zfpy", "blosc", "pcodec", "smallest":
        sizes[codec] = fp.pack(values, f"{codec}.zarr", rel_range=1e-3, codec=codec).stored_bytes
        assert_within(stock(f"{codec}.zarr"), values, "rel_range", 1e-3)
    assert sizes["smallest"] <= 1.05 * min(sizes.values())


def test_one_setting_gives_zarr_python_our_zfpy():
    fp.pack(VALUES, "out.zarr", abs=0.1, chunks=(8, 10, 11))
    expected = stock("out.zarr")
    with zarr.config.set({"codecs": {"numcodecs.zfpy": "fieldpack.zarr_codecs.Zfpy"}}):
        array = zarr.open_array("out.zarr/data")
        assert type(array.serializer).__module__ == "fieldpack.zarr_codecs"
        assert_same_bits(array[...], expected)
        array[3] = expected[3] = np.nan
    assert_same_bits(stock("out.zarr"), expected)
