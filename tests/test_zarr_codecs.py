"""The codecs and types of other people's stores, which must come back as zarr-python reads them."""

import itertools
import json
import lzma
from pathlib import Path

import fieldpack as fp
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from cast_value_rs import cast_array
from fieldpack.zarr_codecs import Predictive, Zfp, Zfpy
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_bits, random_bits, refusal, run, wave

VALUES = wave((22, 30))
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
LZMA2 = {"id": lzma.FILTER_LZMA2, "preset": 1}

CHECKSUMS = [
    numcodecs.Adler32(),
    numcodecs.Adler32("end"),
    numcodecs.CRC32(),
    numcodecs.CRC32("end"),
    numcodecs.CRC32C(),
    numcodecs.CRC32C("start"),
    numcodecs.Fletcher32(),
]
COMPRESSORS = [
    numcodecs.BZ2(),
    numcodecs.LZ4(),
    numcodecs.LZMA(preset=1),
    numcodecs.LZMA(check=lzma.CHECK_SHA256, preset=1),
    numcodecs.LZMA(lzma.FORMAT_ALONE, preset=1),
    numcodecs.LZMA(lzma.FORMAT_RAW, filters=[LZMA2]),
    numcodecs.LZMA(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_DELTA, "dist": 4}, LZMA2]),
]
FILTERS = [
    numcodecs.BitRound(6),
    numcodecs.Quantize(1, "<f4"),
    numcodecs.Delta("<f4"),
    numcodecs.FixedScaleOffset(3, 64, "<f4", "<i2"),
]


def write(values, version, *, filters=(), compressors=(), **options):
    """Has zarr-python write with numcodecs' codecs, as that version of Zarr spells them."""

    def spelled(codec):
        if version == 2:
            return codec
        configuration = codec.get_config()
        return {"name": f"numcodecs.{configuration.pop('id')}", "configuration": configuration}

    return zarr.create_array(
        "in.zarr",
        data=values,
        chunks=(16, 16),
        zarr_format=version,
        filters=list(map(spelled, filters)),
        compressors=list(map(spelled, compressors)) or None,
        **options,
    )


def read():
    return fp.open("in.zarr")["data"][...]


def write_chunk(encoded, dtype, codec):
    """An array of one chunk, whose `codec` makes `encoded`."""
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": encoded.shape,
        "data_type": np.dtype(dtype).name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": encoded.shape}},
        "chunk_key_encoding": {"name": "v2"},
        "fill_value": 0,
        "codecs": [*codec, {"name": "bytes", "configuration": {"endian": "little"}}],
    }
    Path("in.zarr").mkdir(exist_ok=True)
    Path("in.zarr/zarr.json").write_text(json.dumps(metadata))
    Path("in.zarr/0").write_bytes(encoded.tobytes())


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("codec", CHECKSUMS + COMPRESSORS, ids=str)
def test_a_codec_of_bytes_is_read_and_notices_a_cut(codec, version):
    write(VALUES, version, compressors=[codec])
    assert_same_bits(read(), VALUES)

    chunk = Path("in.zarr", "0.0" if version == 2 else "c/0/0")
    chunk.write_bytes(chunk.read_bytes()[:-30])
    with pytest.raises(fp.DamagedError):
        read()


@pytest.mark.parametrize("codec", CHECKSUMS, ids=str)
def test_a_checksum_notices_one_changed_bit(codec):
    write(VALUES, 2, filters=[codec])
    content = bytearray(Path("in.zarr/0.0").read_bytes())
    content[100] ^= 1
    Path("in.zarr/0.0").write_bytes(content)
    with pytest.raises(fp.DamagedError, match="the checksum does not match"):
        read()


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("codec", FILTERS, ids=str)
def test_a_filter_is_read(codec, version):
    array = write(VALUES, version, filters=[codec], compressors=[numcodecs.Zstd()])
    assert_same_bits(read(), array[...])


@pytest.mark.parametrize(
    "codec", [numcodecs.Quantize(1, "<f4", "<f2"), numcodecs.Base64()], ids=str
)
def test_a_filter_that_only_version_2_has_is_read(codec):
    array = write(VALUES, 2, filters=[codec], compressors=[numcodecs.BZ2()])
    assert_same_bits(read(), array[...])


@pytest.mark.parametrize("version", [2, 3])
def test_numpys_packed_bits_are_read(version):
    write(VALUES > 0, version, filters=[numcodecs.PackBits()], compressors=[numcodecs.Zlib()])
    assert_same_bits(read(), VALUES > 0)


@pytest.mark.parametrize(("version", "name"), [(2, ".zarray"), (3, "zarr.json")])
def test_metadata_that_an_editor_has_given_a_byte_order_mark_is_read(version, name):
    write(VALUES, version)
    Path("in.zarr", name).write_text(Path("in.zarr", name).read_text(), "utf-8-sig")
    assert_same_bits(read(), zarr.open_array("in.zarr")[...])


def test_a_codec_that_is_not_read_is_named():
    write(VALUES, 2, filters=[numcodecs.JenkinsLookup3()])
    assert '"numcodecs.jenkins_lookup3" is not supported' in refusal("pack", "in.zarr", "out.zarr")


@pytest.mark.parametrize(
    ("rounding", "out_of_range"),
    [
        ("nearest-even", "clamp"),
        ("nearest-away", "wrap"),
        ("towards-zero", "clamp"),
        ("towards-positive", "clamp"),
        ("towards-negative", "wrap"),
    ],
)
def test_cast_value_between_every_pair_of_types(rounding, out_of_range):
    for stored_type, dtype in itertools.product(map(np.dtype, NUMBERS), repeat=2):
        stored = random_bits(1500, stored_type)
        stored = stored[np.isfinite(stored)]
        beyond = "clamp" if dtype.kind == "f" else out_of_range
        settings = {"data_type": stored_type.name, "rounding": rounding, "out_of_range": beyond}
        write_chunk(stored, dtype, [{"name": "cast_value", "configuration": settings}])
        expected = cast_array(
            stored, target_dtype=dtype, rounding_mode=rounding, out_of_range_mode=beyond
        )
        assert read().tobytes() == expected.tobytes(), (stored_type, dtype)


@pytest.mark.parametrize("shards", [None, (16, 32)])
def test_cast_value_maps_a_stored_number_to_nan(shards):
    values = np.where(VALUES > 90, np.nan, VALUES)
    scalar_map = {"encode": [["NaN", -128]], "decode": [[-128, "NaN"]]}
    settings = {"data_type": "int8", "scalar_map": scalar_map}
    filters = [{"name": "cast_value", "configuration": settings}]
    zarr.create_array(
        "in.zarr", data=values, chunks=(8, 16), shards=shards, filters=filters, fill_value=np.nan
    )
    assert_array_equal(read(), np.round(values))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_scale_offset_computes_in_the_arrays_type(dtype):
    stored = np.arange(-1000, 1000, dtype="i2")
    codecs = [
        {"name": "scale_offset", "configuration": {"offset": 27.3, "scale": 0.7}},
        {"name": "cast_value", "configuration": {"data_type": "int16"}},
    ]
    write_chunk(stored, dtype, codecs)
    offset, scale = np.array([27.3, 0.7], dtype)
    assert_same_bits(read(), stored.astype(dtype) / scale + offset)


def test_scale_offset_of_integers_is_exact():
    codec = {"name": "scale_offset", "configuration": {"offset": 2**63 + 1, "scale": 3}}
    write_chunk(np.uint64([0, 3, 2**63 + 1]), "u8", [codec])
    assert read().tolist() == [2**63 + 1, 2**63 + 2, (2**63 + 1) * 4 // 3]


@pytest.mark.parametrize(
    ("stored", "codec", "settings", "cause"),
    [
        (np.int8([4]), "scale_offset", {"scale": 3}, "4 / 3 + 0 is no int8"),
        (np.int8([100]), "scale_offset", {"offset": 100}, "100 / 1 + 100 is no int8"),
        (np.int8([4]), "scale_offset", {"scale": 0}, "a scale of 0"),
        (np.int16([300]), "cast_value", {"data_type": "int16"}, "out of range"),
        (np.float32([np.nan]), "cast_value", {"data_type": "float32"}, "Cannot cast NaN"),
        (np.int16([1]), "cast_value", {"data_type": "bfloat16"}, 'with the type "bfloat16"'),
    ],
)
def test_a_number_that_has_no_value_in_the_arrays_type_is_refused(stored, codec, settings, cause):
    write_chunk(stored, "i1", [{"name": codec, "configuration": settings}])
    assert cause in refusal("unpack", "in.zarr", "out.npy")


def times_of(dtype):
    """Times on both sides of 1970, with NaT among them."""
    times = np.arange(-200, 200, 7).astype(dtype)
    times[[0, 20]] = "NaT"
    return times


def write_times(times, version, **options):
    """The last chunk is never written, and so is the fill value."""
    group = zarr.open_group("in.zarr", mode="w", zarr_format=version)
    shape = (len(times) + 20,)
    array = group.create_array("when", shape=shape, dtype=times.dtype, chunks=(10,), **options)
    array[: len(times)] = times
    return array[...]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "dtype",
    [
        *(f"M8[{unit}]" for unit in ["Y", "M", "3M", "W", "D", "h", "15m", "s", "ms", "us", "ns"]),
        *(f"m8[{unit}]" for unit in ["W", "D", "6h", "m", "s", "ms", "us", "100ns"]),
    ],
)
def test_xarray_decodes_times_to_the_same_instants(dtype, version):
    expected = write_times(times_of(dtype), version)
    fp.pack("in.zarr", "out.zarr")
    found = xr.open_zarr("out.zarr", chunks=None)["when"].values
    assert found.dtype.kind == expected.dtype.kind
    assert_array_equal(found, expected)
    assert np.isnat(found).sum() == 22


@pytest.mark.parametrize(
    ("version", "order", "options"), [(2, ">", {"order": "F"}), (3, "<", {"shards": (20,)})]
)
def test_months_become_days_in_any_layout(version, order, options):
    months = times_of("M8[M]").astype(f"{order}M8[M]")
    fill = np.datetime64("2001-03")
    expected = write_times(months, version, fill_value=fill, attributes={"units": "UTC"}, **options)
    field = fp.open("in.zarr")["when"]
    assert_array_equal(field[...], expected.astype("M8[D]").view("i8"))
    assert (field.units, field.attrs["original_units"]) == ("days since 1970-01-01", "UTC")
    run("pack", "in.zarr", "out.zarr")
    run("verify", "out.zarr", "--against", "in.zarr")


@pytest.mark.parametrize(
    ("dtype", "units"),
    [("m8[M]", "months"), ("m8[Y]", "years"), ("M8[ps]", "picoseconds after 1970-01-01")],
)
def test_times_that_xarray_lacks_stay_counts(dtype, units):
    expected = write_times(times_of(dtype), 3)
    fp.pack("in.zarr", "out.zarr")
    found = xr.open_zarr("out.zarr", chunks=None)["when"]
    assert found.units == units
    assert_array_equal(found, np.where(np.isnat(expected), np.nan, expected.view("i8")))


def test_a_time_that_overflows_in_days_is_refused():
    write_times(np.array([2**62], "M8[W]"), 3)
    assert "is too large for int64" in refusal("pack", "in.zarr", "out.zarr")


LOSSY = [
    Zfp(mode="fixed_accuracy", tolerance=0.01),
    Zfpy(mode=4, tolerance=0.01),
    Predictive(absolute=0.01),
]


def write_lossy(values, codec, **options):
    return zarr.create_array(
        f"{codec.name}.zarr",
        data=values,
        chunks=(16, 16),
        fill_value=np.nan,
        serializer=codec,
        compressors=None,
        **options,
    )


@pytest.mark.parametrize(
    ("codec", "shards"),
    [*itertools.product(LOSSY, [None]), *itertools.product(LOSSY[1:], [(32, 16)])],
)
def test_our_codecs_take_edge_chunks_that_are_padded_with_nan(codec, shards):
    array = write_lossy(VALUES, codec, shards=shards)
    assert_allclose(array[...], VALUES, rtol=0, atol=0.01)
    assert_same_bits(fp.open(f"{codec.name}.zarr")["data"][...], array[...])


@pytest.mark.parametrize(
    "gap", [np.s_[3, 4], np.s_[21:], np.s_[:, 13:16], np.s_[len(VALUES) % 16 : 16]], ids=str
)
def test_nan_within_the_array_is_kept_or_refused(gap):
    values = VALUES.copy()
    values[gap] = np.nan
    with pytest.raises(ValueError, match="lossy ZFP cannot store NaN"):
        write_lossy(values, LOSSY[0])
    with zarr.config.set({"codecs": {"numcodecs.zfpy": "fieldpack.zarr_codecs.Zfpy"}}):
        assert_allclose(write_lossy(values, LOSSY[1])[...], values, 0, 0.01)


def test_zfp_takes_any_selection_and_follows_a_new_edge():
    array = write_lossy(VALUES, LOSSY[0])
    expected = VALUES.copy()
    array[3:20, 5] = expected[3:20, 5] = 7
    array.oindex[[1, 18], 2] = expected[[1, 18], 2] = [8, 9]
    array.vindex[[0, 17], [20, 3]] = expected[[0, 17], [20, 3]] = [1, 2]
    assert_allclose(array[...], expected, rtol=0, atol=0.05)

    array.resize((32, VALUES.shape[1]))
    rows = np.full((16, VALUES.shape[1]), np.nan)
    rows[: len(VALUES) - 16] = 1
    with pytest.raises(ValueError, match="lossy ZFP cannot store NaN"):
        array[16:] = rows
