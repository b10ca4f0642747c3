"""Regions follow NumPy's rules, from any source into any layout."""

import fieldpack as fp
import numpy as np
import pytest
import zarr
from support import assert_same_bits, counting_reads, random_bits, refusal, run

VALUES = random_bits((23, 70, 9, 37), np.float32)


def random_key(rng, length):
    if rng.random() < 0.25:
        return int(rng.integers(-length, length))
    ends = [None, *map(int, rng.integers(-length - 3, length + 3, 2))]
    return slice(rng.choice(ends), rng.choice(ends), rng.choice([None, None, 1, -1, 2, -3, 40]))


@pytest.fixture(params=["C.npy", "F.npy", "zfpy", "zfpy transposed", "blosc transposed"])
def field(request):
    if request.param.endswith(".npy"):
        np.save("in.npy", np.asarray(VALUES.astype(">f4"), order=request.param[0]))
        return fp.open("in.npy")["data"]
    codec, *transposed = request.param.split()
    fp.pack(
        VALUES,
        "in.zarr",
        codec=codec,
        chunks=(5, 16, 1, 11),
        order=(2, 3, 0, 1) if transposed else "C",
    )
    return fp.open("in.zarr")["data"]


def test_random_slices_into_random_layouts(field):
    rng = np.random.default_rng(0)
    for _ in range(150):
        key = tuple(random_key(rng, length) for length in VALUES.shape[: rng.integers(5)])
        expected = np.asarray(VALUES[key])
        assert_same_bits(np.asarray(field[key]), expected)
        order = rng.permutation(expected.ndim)
        if expected.ndim:
            found = field.read(key, order=order)
            assert found.transpose(order).flags.c_contiguous
            assert_same_bits(found, expected)
        spread = np.zeros([2 * length for length in expected.shape], np.float32)
        out = spread[(*[slice(None, None, -2)] * expected.ndim, ...)]
        assert_same_bits(field.read(key, out=out), expected)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[..., 3],
        np.s_[None, 2, ..., None],
        np.s_[[3, -1, 3]],
        np.s_[[1, 2], :, [0, 8]],
        np.s_[4, ::-2, [[1], [2]], [5, 6, 7]],
        np.s_[:, np.arange(70) % 3 == 0, 2],
        np.s_[np.ones((23, 70), bool), ..., -1],
        np.s_[[]],
    ],
)
def test_advanced_indexing(key):
    np.save("in.npy", VALUES)
    assert_same_bits(fp.open("in.npy")["data"][key], VALUES[key])


def random_advanced_key(rng):
    """Arrays that broadcast together, among slices, integers, masks, new axes and an ellipsis."""
    shape = tuple(rng.integers(0, 6, rng.integers(1, 3)))
    parts = []
    for length in VALUES.shape[: rng.integers(1, 5)]:
        choices = [
            random_key(rng, length),
            rng.integers(-length, length, shape),
            rng.integers(-length, length, shape[-1:]).tolist(),
            np.isin(np.arange(length), rng.choice(length, shape[-1], replace=False)),
        ]
        parts.append(choices[rng.integers(len(choices))])
    for extra in None, Ellipsis:
        if rng.random() < 0.2:
            parts.insert(len(parts) if extra is Ellipsis else rng.integers(len(parts) + 1), extra)
    return tuple(parts)


def test_random_advanced_indexing(field):
    rng = np.random.default_rng(1)
    for _ in range(200):
        key = random_advanced_key(rng)
        assert_same_bits(np.asarray(field[key]), np.asarray(VALUES[key]))


@pytest.mark.parametrize("source", ["in.npy", "in.zarr"])
def test_a_list_of_rows_reads_only_those(source):
    values = random_bits((200, 128, 128), np.float32)
    np.save("in.npy", values)
    fp.pack(values, "in.zarr", chunks=(1, 128, 128))
    field = fp.open(source)["data"]
    with counting_reads() as reads:
        found = field[[3, 140]]
    assert_same_bits(found, values[[3, 140]])
    assert 2 * values[0].nbytes <= reads.bytes < 2.5 * values[0].nbytes


@pytest.mark.parametrize("order", ["C", "F"])
def test_threads_share_a_read_whose_chunks_lie_side_by_side(order):
    values = random_bits((8, 700, 8, 31), np.float32)
    fp.pack(values, "in.zarr", chunks=(8, 16, 4, 31))
    assert_same_bits(fp.open("in.zarr")["data"].read(order=order, threads=3), values)
    larger = np.tile(values, (1, 5, 1, 1))
    fp.pack(larger, "larger.zarr", chunks=(8, 16, 4, 31))
    assert_same_bits(fp.open("larger.zarr")["data"].read(order=order, threads=3), larger)


def test_an_open_field_sees_what_another_program_writes_to_its_shards():
    values = random_bits((64, 64), np.int32)
    array = zarr.create_array("in.zarr", shape=(64, 64), dtype="i4", chunks=(8, 8), shards=(64, 64))
    field = fp.open("in.zarr")["data"]
    expected = np.zeros_like(values)
    for rows in np.s_[40:], np.s_[:8], np.s_[:]:
        array[rows] = expected[rows] = values[rows] // (1 + np.count_nonzero(expected))
        assert_same_bits(field[40:], expected[40:])
        assert_same_bits(field[...], expected)


@pytest.mark.parametrize("key", [23, -24, (0, 0, 0, 0, 0), [23], 1.5, ([1, 2], [1, 2, 3]), [True]])
def test_a_bad_index_is_an_index_error(key):
    np.save("in.npy", VALUES)
    with pytest.raises(IndexError):
        fp.open("in.npy")["data"][key]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("region", [":", "0:64,:,8", "-3:,::-2", "...,5", "1,2,3,4", "5:2"])
def test_unpack(region, order):
    fp.pack(VALUES, "in.zarr")
    run("unpack", "in.zarr", "out.npy", "--region", region, "--order", order)
    found = np.load("out.npy")
    assert found.flags[f"{order}_CONTIGUOUS"]
    assert_same_bits(found, np.asarray(eval(f"VALUES[{region}]")))


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_of_several_shards_and_tiles(order):
    values = np.arange(130 * 260 * 300).reshape(130, 260, 300) % 1009
    np.save("in.npy", np.asarray(values, order=order))
    fp.pack("in.npy", "in.zarr", codec="none")
    assert fp.open("in.zarr").description["variables"][0]["raw_bytes"] > 64 << 20
    run("unpack", "in.zarr", "out.npy", "--order", order)
    assert_same_bits(np.load("out.npy"), values)
    assert_same_bits(fp.open("in.zarr")["data"].read(threads=3), values)
    assert_same_bits(fp.open("in.npy")["data"].read(order=(1, 2, 0)), values)


def test_unpack_names_what_is_wrong():
    fp.pack({"density": VALUES, "speed": VALUES}, "in.zarr")
    call = "unpack", "in.zarr", "out.npy"
    assert "--var density" in refusal(*call, status=2)
    assert 'did you mean "density"' in refusal(*call, "--var", "densty")
    assert "outside axis 1" in refusal(*call, "--var", "speed", "--region", "0,70")
    assert "not an index" in refusal(*call, "--var", "speed", "--region", "a:b", status=2)
    assert "not on a refined mesh" in refusal(*call, "--var", "speed", "--level", "1", status=2)
