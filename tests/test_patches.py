"""`read_many`, against NumPy's slices of what zarr-python or xarray reads."""

import shutil
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
import zarr
from servers import web_server
from support import (
    EXAMPLE,
    assert_same_bits,
    counting_reads,
    netcdf,
    stock,
    wave,
    write_series,
)

VALUES = wave((70, 90, 100))


def random_starts(values, shape, count, seed=0):
    room = np.subtract(values.shape[: len(shape)], shape)
    return np.random.default_rng(seed).integers(room + 1, size=(count, len(shape)))


def sliced(values, starts, shape):
    boxes = [tuple(map(slice, start, start + shape)) for start in np.asarray(starts)]
    return np.stack([values[box] for box in boxes])


def check_random_batches(field, values):
    """Small and large patches, alone in their chunks and crowded, on one thread and on several."""
    rng = np.random.default_rng(1)
    for seed, count in enumerate([1, 3, 40, 2, 7, 40]):
        longest = np.maximum(np.array(values.shape) // rng.choice([1, 3, 10]), 1)
        shape = rng.integers(1, longest + 1)[: rng.integers(1, values.ndim + 1)]
        starts = random_starts(values, shape, count, seed)
        batch = field.read_many(starts, shape, threads=1 + seed % 3)
        assert batch.flags.c_contiguous
        assert_same_bits(batch, sliced(values, starts, shape))


@pytest.mark.parametrize(
    "options",
    [
        {"codec": "zfpy", "abs": 0.1},
        {"codec": "zfpy", "abs": 0.1, "order": "F", "chunks": (1, 50, 30)},
        {"codec": "zfpy", "shards": False},
        {"codec": "zfp", "abs": 0.1},
        {"codec": "predictive", "abs": 0.1},
        {"codec": "blosc", "chunks": (9, 20, 33)},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_patches_of_our_stores(options, dtype):
    fp.pack(VALUES.astype(dtype), "out.zarr", **options)
    check_random_batches(fp.open("out.zarr")["data"], stock("out.zarr"))


@pytest.mark.parametrize("shards", [None, (40, 40, 60)])
def test_patches_of_another_programs_store_with_missing_chunks(shards):
    values = VALUES.astype(np.int16)
    values[:45, 20:] = 7
    zarr.create_array("in.zarr", data=values, chunks=(20, 20, 30), shards=shards, fill_value=7)
    check_random_batches(fp.open("in.zarr")["data"], values)


def test_patches_of_files_and_of_a_series_and_its_store():
    np.save("in.npy", np.asfortranarray(VALUES))
    check_random_batches(fp.open("in.npy")["data"], VALUES)
    paths = write_series(5)
    fp.pack(paths, "series.zarr")
    for name in "fg_b", "proton/vg_rho":
        values = np.stack([fp.open(path)[name][...] for path in paths])
        for source in paths, "series.zarr":
            field = fp.open(source)[name]
            check_random_batches(field, values)
            check_random_batches(field.select(np.s_[1:, 5:, 0]), values[1:, 5:, 0])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("stored", [np.int16, np.float32, np.float64])
def test_the_type_is_that_of_out_or_dtype(stored, dtype):
    values = VALUES.astype(stored)
    fp.pack(values, "out.zarr")
    field = fp.open("out.zarr")["data"]
    shape = (20, 33, 40)
    starts = random_starts(values, shape, 9)
    expected = sliced(values, starts, shape).astype(dtype)
    assert_same_bits(field.read_many(starts, shape, dtype=dtype), expected)
    # One channel of several, and an array in which the patches interleave.
    for out in np.zeros((9, 2, *shape), dtype)[:, 1], np.zeros((9, *shape), dtype, order="F"):
        assert field.read_many(starts, shape, out, threads=3) is out
        assert_same_bits(out, expected)


def test_a_scale_and_fill_values_apply_only_to_the_physical_field():
    codes = VALUES.astype(np.int16)
    codes[::3, 5] = -999
    attrs = {"scale_factor": 0.01, "add_offset": 280.0, "_FillValue": np.int16(-999)}
    fp.pack(netcdf("in.nc", t=("z y x", codes, attrs)), "out.zarr")
    field = fp.open("out.zarr")["t"]
    starts, shape = [[0, 0, 0], [30, 2, 50]], (8, 8, 8)
    as_stored = field.read_many(starts, shape, dtype="float32")
    assert_same_bits(as_stored, sliced(codes, starts, shape).astype(np.float32))
    with xr.open_dataset("in.nc") as dataset:
        expected = sliced(dataset["t"].values, starts, shape).astype(np.float32)
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(field.physical().read_many(starts, shape, dtype="f4"), expected)


def test_a_wrong_call_names_its_fault():
    field = fp.open(EXAMPLE)["fg_b"]
    shape = (4, 1, 4)
    origin = [[0, 0, 0]]
    out = np.zeros((1, *shape, 3))
    assert field.read_many([], shape).shape == (0, *shape, 3)
    assert field.read_many([5, 9], (2,)).shape == (2, 2, *field.shape[1:])
    for error, message, call in [
        (IndexError, "patch 1: .* outside", lambda: field.read_many([*origin, [0, 1, 0]], shape)),
        (IndexError, "start at -1", lambda: field.read_many([[0, 0, -1]], shape)),
        (TypeError, "integers", lambda: field.read_many([[0.5, 0, 0]], shape)),
        (ValueError, r"\(patches, 3\)", lambda: field.read_many([0, 0, 0], shape)),
        (ValueError, "do not suit", lambda: field.read_many([[0] * 5], (1,) * 5)),
        (ValueError, "cannot have the shape", lambda: field.read_many(origin, (4, -1, 4))),
        (ValueError, "read as int32", lambda: field.read_many(origin, shape, dtype="int32")),
        (ValueError, "output has shape", lambda: field.read_many(origin * 2, shape, out)),
        (ValueError, "out holds", lambda: field.read_many(origin, shape, out, dtype="f4")),
        (TypeError, "NumPy array", lambda: field.read_many(origin, shape, out.tolist())),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_chunk_is_read_once_for_all_patches():
    fp.pack(VALUES, "out.zarr", abs=0.1)
    field = fp.open("out.zarr")["data"]
    with counting_reads() as reads:
        field.read_many(random_starts(VALUES, (30, 30, 30), 100), (30, 30, 30))
    assert reads.bytes < 1.1 * Path("out.zarr/data/c.0.0.0").stat().st_size


def test_damage_is_found_in_a_chunk_whose_blocks_are_known():
    fp.pack(VALUES, "out.zarr", codec="zfpy", abs=0.1)
    field = fp.open("out.zarr")["data"]
    field.read_many([[0, 0, 0]], (4, 4, 4))
    with open("out.zarr/data/c.0.0.0", "r+b") as shard:
        shard.seek(2000)
        shard.write(b"damage")
    with pytest.raises(fp.DamagedError, match="checksum"):
        field.read_many([[0, 0, 0]], (4, 4, 4))


def test_a_rewritten_chunk_is_not_read_by_its_old_blocks():
    for store, values in ("first.zarr", VALUES), ("second.zarr", VALUES[::-1] * 3):
        fp.pack(values, store, codec="zfpy", abs=0.1, shards=False)
    field = fp.open("first.zarr/data")["data"]
    check_random_batches(field, stock("first.zarr"))
    for chunk in Path("second.zarr/data").glob("c.*"):
        shutil.copy(chunk, "first.zarr/data")
    check_random_batches(field, stock("second.zarr"))


def test_a_batch_from_a_series_on_a_server_takes_one_request_for_each_shard():
    for step in range(8):
        np.save(f"step{step}.npy", VALUES[step])
    fp.pack(sorted(Path().glob("step*.npy")), "out.zarr", abs=0.1, chunks=(32, 32))
    values = stock("out.zarr")
    shard_count = len(list(Path("out.zarr/data").glob("c.*")))
    assert shard_count < len(values)
    with web_server() as server:
        field = fp.open(f"{server.url}/out.zarr")["data"]
        # The first batch also asks for the indexes.
        for seed, requests_per_shard in enumerate([2, 1]):
            server.requests.clear()
            starts = random_starts(values, (2, 20, 20), 50, seed)
            batch = field.read_many(starts, (2, 20, 20), threads=2)
            assert_same_bits(batch, sliced(values, starts, (2, 20, 20)))
            assert len(server.requests) == requests_per_shard * shard_count
