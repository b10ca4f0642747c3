"""Every type, layout and codec, both ways with zarr-python, tensorstore and zarrs."""

import itertools
import json
import subprocess
from pathlib import Path

import fieldpack as fp
import ml_dtypes
import numpy as np
import pytest
import tensorstore
import zarr
from support import assert_same_bits, assert_within, built, program, random_bits, refusal, wave
from vlsv_writer import Writer, refine

SHAPE, CHUNKS, PART = (11, 7, 14), (4, 3, 9), np.s_[3:10, 2, 1:12]
TYPES = ["bool", "float16", "float32", "float64", "complex64", "complex128"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]
ORDERS = list(itertools.permutations(range(3)))
SUB_BYTE = ["int2", "uint2", "int4", "uint4", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"]


def codec(name, **configuration):
    return {"name": name, "configuration": configuration}


BLOSC = {"clevel": 3, "typesize": 4, "blocksize": 0}
COMPRESSORS = [
    [],
    [codec("zstd", level=1, checksum=True)],
    [codec("gzip", level=1), codec("crc32c")],
    [codec("blosc", cname="lz4", shuffle="bitshuffle", **BLOSC)],
    [codec("crc32c"), codec("blosc", cname="zstd", shuffle="shuffle", **BLOSC)],
]


def describe(dtype, codecs, shard_index=None, keys=("default", "/"), shape=SHAPE, fill=None):
    """Makes an array at in.zarr that has metadata and no chunks."""
    chunks = CHUNKS[: len(shape)]
    if shard_index:
        index = [codec("bytes", endian="little"), codec("crc32c")]
        inner = {"codecs": codecs, "index_codecs": index, "index_location": shard_index}
        codecs = [codec("sharding_indexed", chunk_shape=chunks, **inner)]
        chunks = [2 * length for length in chunks]
    zero = False if dtype == "bool" else [0, 0] if "complex" in dtype else 0
    path = Path(f"in{len(list(Path().glob('in*.zarr')))}.zarr")
    path.mkdir()
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": dtype,
        "chunk_grid": codec("regular", chunk_shape=chunks),
        "chunk_key_encoding": codec(keys[0], separator=keys[1]),
        "fill_value": zero if fill is None else fill,
        "codecs": codecs,
    }
    (path / "zarr.json").write_text(json.dumps(metadata))
    return path


class ZarrPython:
    def read(self, path, like):
        array = zarr.open_array(path)
        part = PART[: array.ndim]
        assert_same_bits(array[part], array[...][part])
        return array[...]

    def write(self, path, values):
        zarr.open_array(path)[...] = values


class TensorStore:
    def open(self, path):
        return tensorstore.open(
            {"driver": "zarr3", "kvstore": f"file://{Path(path).resolve()}"}
        ).result()

    def read(self, path, like):
        return self.open(path).read().result()

    def write(self, path, values):
        self.open(path).write(values).result()


class Zarrs:
    def __init__(self, process):
        self.process = process

    def ask(self, verb, path):
        print(
            verb,
            Path(path).resolve(),
            Path("raw").resolve(),
            sep="\t",
            file=self.process.stdin,
            flush=True,
        )
        assert self.process.stdout.readline() == "ok\n"

    def read(self, path, like):
        self.ask("read", path)
        return np.fromfile("raw", like.dtype).reshape(like.shape)

    def write(self, path, values):
        values.tofile("raw")
        self.ask("write", path)


@pytest.fixture(scope="session")
def zarrs():
    program("cmake")
    program("c++")
    try:
        binary = built("zarrs-peer")
    except AssertionError as failure:
        cause = "libclang is not installed" if "libclang" in str(failure) else str(failure)[-300:]
        pytest.skip(f"zarrs cannot be built: {cause}")
    with subprocess.Popen(binary, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        yield Zarrs(peer)


@pytest.fixture(params=["zarr-python", "tensorstore", "zarrs"])
def peer(request):
    others = {"zarr-python": ZarrPython(), "tensorstore": TensorStore()}
    return others.get(request.param) or request.getfixturevalue("zarrs")


def assert_we_read(path, values):
    field = fp.open(path)["data"]
    assert_same_bits(field.read(order="F"), values)
    assert_same_bits(field[PART[: values.ndim]], values[PART[: values.ndim]])


@pytest.mark.parametrize("dtype", TYPES)
def test_peers_read_what_we_write(peer, dtype):
    values, codecs = random_bits(SHAPE, dtype), itertools.cycle(["none", "zstd", "blosc"])
    for case, (endian, order) in enumerate(itertools.product(["little", "big"], ORDERS)):
        layout = {"order": order, "endian": endian, "shards": case % 4 < 2, "chunks": CHUNKS}
        fp.pack(values, "out.zarr", codec=next(codecs), overwrite=True, **layout)
        assert_same_bits(peer.read("out.zarr/data", values), values)
        assert_we_read("out.zarr", values)


@pytest.mark.parametrize("dtype", TYPES)
def test_we_read_what_peers_write(peer, dtype):
    values, compressors = random_bits(SHAPE, dtype), itertools.cycle(COMPRESSORS)
    keys = itertools.cycle(itertools.product(["default", "v2"], "/."))
    for order, endian in itertools.product(ORDERS, ["little", "big"]):
        codecs = [
            codec("transpose", order=order),
            codec("bytes", endian=endian),
            *next(compressors),
        ]
        path = describe(dtype, codecs, [None, "start", "end"][order[0]], next(keys))
        peer.write(path, values)
        assert_we_read(path, values)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_scalars_and_empty_arrays_from_peers(peer, shape):
    values = random_bits(shape, "int16")
    path = describe("int16", [codec("bytes", endian="big")], shape=shape)
    peer.write(path, values)
    assert_same_bits(fp.open(path)["data"][...], values)


@pytest.mark.parametrize("endian", ["little", "big"])
@pytest.mark.parametrize("order", [*ORDERS, "C", "F"])
def test_a_raw_chunk_is_numpys_tobytes(order, endian):
    values = random_bits(SHAPE, "complex64")
    fp.pack(
        values, "out.zarr", codec="none", chunks=CHUNKS, order=order, endian=endian, shards=False
    )
    chunk = values[4:8, 3:6, 0:9].astype(values.dtype.newbyteorder(endian))
    expected = chunk.tobytes(order) if order in ("C", "F") else chunk.transpose(order).tobytes()
    assert Path("out.zarr/data/c.1.1.0").read_bytes()[:-4] == expected


def test_transposes_in_a_row_and_around_a_shard(zarrs):
    values, turn = random_bits(SHAPE, "int32"), codec("transpose", order=[1, 2, 0])
    path = describe("int32", [turn, turn, codec("bytes", endian="big")], "end")
    metadata = json.loads((path / "zarr.json").read_text())
    metadata["codecs"][0]["configuration"]["chunk_shape"] = [CHUNKS[1], CHUNKS[2], CHUNKS[0]]
    metadata["codecs"].insert(0, turn)
    (path / "zarr.json").write_text(json.dumps(metadata))
    zarrs.write(path, values)
    assert_we_read(path, values)


def test_the_older_spelling_of_f_order():
    values = random_bits(SHAPE, "int32")
    path = describe("int32", [codec("transpose", order="F"), codec("bytes", endian="little")])
    TensorStore().write(path, values)
    assert '"F"' in (path / "zarr.json").read_text()
    assert_we_read(path, values)


@pytest.mark.parametrize("serializer", ["bytes", "packbits"])
@pytest.mark.parametrize("dtype", SUB_BYTE)
def test_sub_byte_types(zarrs, dtype, serializer):
    mask = 2 ** int(next(letter for letter in dtype if letter.isdigit())) - 1
    codes = random_bits(SHAPE, "uint8") & mask
    wide = "f2" if "float" in dtype else "u1" if "uint" in dtype else "i1"
    values = codes.view(getattr(ml_dtypes, dtype)).astype(wide)
    path = describe(
        dtype,
        [codec("transpose", order=[2, 0, 1]), codec(serializer)],
        fill=0 if "int" in dtype else "0x00",
    )
    zarrs.write(path, values if "int" in dtype else codes)
    assert_we_read(path, values)

    ours = "none" if serializer == "bytes" else serializer
    fp.pack(values, "out.zarr", codec=ours, store_as=dtype, chunks=CHUNKS, order="F")
    assert_we_read("out.zarr", values)
    assert_same_bits(zarrs.read("out.zarr/data", codes) & mask, codes)
    if (dtype, serializer) == ("int4", "bytes"):
        assert_same_bits(TensorStore().read("out.zarr/data", values).astype(wide), values)


def test_a_value_that_a_sub_byte_type_lacks_is_refused():
    np.save("in.npy", np.int8([7, 8]))
    assert "int4 cannot hold the value 8" in refusal(
        "pack", "in.npy", "out.zarr", "--store-as", "int4"
    )


@pytest.mark.parametrize("padding", ["none", "first_byte", "last_byte"])
def test_packed_booleans_and_bit_ranges(zarrs, padding):
    flags, numbers = random_bits(SHAPE, bool), random_bits(SHAPE, "uint16") & 0x1FF8
    for values, bits in (flags, {}), (numbers, {"first_bit": 3, "last_bit": 12}):
        path = describe(values.dtype.name, [codec("packbits", padding_encoding=padding, **bits)])
        zarrs.write(path, values)
        assert_we_read(path, values)
    fp.pack(flags, "out.zarr", codec="packbits", chunks=CHUNKS)
    assert_same_bits(zarrs.read("out.zarr/data", flags), flags)


ZFP_MODES = [
    {"mode": "reversible"},
    {"mode": "fixed_accuracy", "tolerance": 0.3},
    {"mode": "fixed_rate", "rate": 9.5},
    {"mode": "fixed_precision", "precision": 17},
    {"mode": "expert", "minbits": 70, "maxbits": 600, "maxprec": 20, "minexp": -3},
]


@pytest.mark.parametrize(
    "dtype",
    [
        "float32",
        "float64",
        "int32",
        "int64",
        "int8",
        "uint8",
        "int16",
        "uint16",
        "uint32",
        "uint64",
    ],
)
def test_we_read_the_registered_zfp_as_zarrs_does(zarrs, dtype):
    values = np.abs(wave(SHAPE)).astype(dtype)
    for mode in ZFP_MODES:
        if "int" not in dtype or mode["mode"] not in ("fixed_accuracy", "expert"):
            path = describe(dtype, [codec("zfp", **mode)])
            zarrs.write(path, values)
            assert_we_read(path, zarrs.read(path, values))
    # zarrs writes transposed chunks, but cannot read them back.
    path = describe(dtype, [codec("transpose", order=[2, 0, 1]), codec("zfp", mode="reversible")])
    zarrs.write(path, values)
    assert_we_read(path, values)


@pytest.mark.parametrize(
    "bound", [{}, {"abs": 0.3}, {"rel_range": 1e-4}, {"rate": 9.5}, {"precision": 17}]
)
@pytest.mark.parametrize("name", ["zfp", "zfpy"])
def test_zarrs_and_zarr_python_read_our_zfp(zarrs, name, bound):
    values = wave(SHAPE)
    fp.pack(values, "out.zarr", codec=name, chunks=CHUNKS, **bound)
    found = fp.open("out.zarr")["data"][...]
    assert_within(found, values, *next(iter(bound.items()), ("abs", 0)))
    assert_same_bits(zarrs.read("out.zarr/data", values), found)
    assert_same_bits(ZarrPython().read("out.zarr/data", values), found)


@pytest.mark.parametrize("mode", ZFP_MODES)
def test_our_zfp_codec_in_zarr_python_writes_as_zarrs_does(zarrs, mode):
    values, paths = wave(SHAPE), [describe("float32", [codec("zfp", **mode)]) for _ in range(2)]
    ZarrPython().write(paths[0], values)
    zarrs.write(paths[1], values)
    assert_same_bits(zarrs.read(paths[0], values), zarrs.read(paths[1], values))


@pytest.mark.parametrize("spoiler", [np.nan, 1e20, 1e7])
def test_the_registered_zfp_refuses_what_it_cannot_keep(spoiler):
    values = wave(SHAPE)
    values[5, 5, 5] = spoiler
    np.save("in.npy", values)
    assert "use --codec zfpy" in refusal(
        "pack", "in.npy", "out.zarr", "--codec", "zfp", "--abs", "1e-4"
    )
    assert [path.name for path in Path().iterdir()] == ["in.npy"]


def test_peers_read_shards_whose_steps_share_a_chunk(peer):
    steps = np.stack([wave((40, 40))] * 5)
    steps[3, 0, 0] += 1
    for number, step in enumerate(steps):
        np.save(f"{number}.npy", step)
    fp.pack(sorted(Path().glob("*.npy")), "out.zarr", codec="none")
    assert Path("out.zarr/data/c.0.0.0").stat().st_size < 2.1 * steps[0].nbytes
    assert_same_bits(peer.read("out.zarr/data", steps), steps)
    assert_same_bits(fp.open("out.zarr")["data"][...], steps)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize("count", [5, 1003, 70_000, 1_100_001])
def test_peers_read_our_blosc_frames(peer, dtype, count):
    fp.pack(wave((count,), dtype), "out.zarr", rel_value=1e-2, codec="blosc", chunks=[count])
    ours = fp.open("out.zarr")["data"][...]
    assert_same_bits(peer.read("out.zarr/data", ours), ours)


@pytest.mark.parametrize("cname", ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"])
@pytest.mark.parametrize("shuffle", ["noshuffle", "shuffle", "bitshuffle"])
def test_we_read_every_compressor_of_blosc(cname, shuffle):
    rng = np.random.default_rng(0)
    for number in range(12):
        # Repeats from far back need the longest kind of match.
        period = wave((int(rng.integers(1, 12_000)),), seed=number).round()
        values = np.resize(period, rng.integers(1, 90_000))
        settings = {
            "cname": cname,
            "shuffle": shuffle,
            "clevel": int(rng.integers(0, 10)),
            "typesize": int(rng.choice([1, 2, 3, 4, 4, 4, 8, 16, 40])),
            "blocksize": int(rng.choice([0, 0, 300, 20_000])),
        }
        metadata = {
            "shape": list(values.shape),
            "data_type": "float32",
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [len(values)]}},
            "codecs": [codec("bytes", endian="little"), codec("blosc", **settings)],
        }
        spec = {"driver": "zarr3", "kvstore": f"file://{Path.cwd()}/{number}", "metadata": metadata}
        tensorstore.open(spec, create=True).result().write(values).result()
        assert_same_bits(fp.open(str(number))["data"][...], values)


def test_zarrs_reads_leaves_that_zfp_sees_as_cubes(zarrs):
    ids, _, centres = refine((4, 4, 4), 1, lambda centres, _: centres[:, 0] < 0.7)
    writer = Writer().spatial_grid((4, 4, 4), [0, 0, 0, 1, 1, 1], ids, 1)
    writer.variable("vg_rho", centres.sum(axis=1).astype("f4")).save("in.vlsv")
    fp.pack("in.vlsv", "out.zarr", abs=1e-3, codec="zfpy")
    expected = zarr.open_array("out.zarr/vg/cells/vg_rho")[...]
    assert_same_bits(zarrs.read("out.zarr/vg/cells/vg_rho", expected), expected)
