"""Small files that claim too much are refused within 1 GB of memory."""

import json
import os
import resource
import struct
from pathlib import Path

import fieldpack as fp
import h5py
import numpy as np
import pytest
import zarr
import zfpy
from support import refusal
from vlsv_writer import Writer

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def array(shape, chunks, codecs=(BYTES,), chunk=b"", dtype="float32"):
    def write():
        Path("in").mkdir()
        metadata = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": shape,
            "data_type": dtype,
            "fill_value": False if dtype == "bool" else 0,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
            "chunk_key_encoding": {"name": "v2"},
            "codecs": codecs,
        }
        Path("in/zarr.json").write_text(json.dumps(metadata))
        Path("in", ".".join("0" * len(shape))).write_bytes(chunk)

    return write


def sharding(chunks):
    settings = {"chunk_shape": chunks, "codecs": [BYTES], "index_codecs": [BYTES]}
    return [{"name": "sharding_indexed", "configuration": settings}]


def metadata(text, size=None):
    def write():
        Path("in").mkdir()
        Path("in/zarr.json").write_text(text)
        os.truncate("in/zarr.json", size or len(text))

    return write


def long_footer():
    Path("in").write_bytes(bytes(8) + struct.pack("<Q", 16) + b"<VLSV>")
    os.truncate("in", 2 << 30)


def mesh(deepest, shape=(1, 1, 1)):
    return lambda: Writer().spatial_grid(shape, [0, 0, 0, 1, 1, 1], [1], deepest).save("in")


def npy(shape):
    def write():
        with open("in", "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.write(bytes(4))

    return write


# Its header claims 2^29 values.
STREAM = bytearray(zfpy.compress_numpy(np.ones(1, "f4")))
STREAM[4:8] = struct.pack("<I", STREAM[4] | 0xFFFFFFF0)
STREAM[8] |= 1
CLAIMS = {
    "limit of 16 MiB": long_footer,
    "limit of 12": mesh(13),
    "limit of 2^52": mesh(12, (64, 64, 64)),
    "limit of 32": npy((1,) * 33),
    "limit of 2^60": npy((2**31, 2**31)),
    "truncated": npy((2**40,)),
    "limit of 2 GiB": array([2**30], [2**30]),
    "limit of 2^24": array([2**28], [2**28], sharding([1])),
    "it has 0 bytes, and needs": array([2**24], [2**24], sharding([1])),
    "bytes instead of 2147483648": array([2**29], [2**29]),
    "bytes instead of 268435456": array([2**31], [2**31], [{"name": "packbits"}], dtype="bool"),
    "stream is truncated": array(
        [2**29], [2**29], [{"name": "numcodecs.zfpy", "configuration": {}}], STREAM
    ),
    "limit of 268435456": metadata("{}", 2 << 30),
    "recursion limit": metadata("[" * 200_000),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


@pytest.mark.parametrize("cause", CLAIMS)
def test_a_claim_is_refused(cause):
    CLAIMS[cause]()
    # NumPy's own threads would take much of the cap.
    settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    call = "unpack", "in", "out.npy", "--region", "-1:", "--threads", 1
    assert cause in refusal(*call, status=None, preexec_fn=cap_memory, env=settings)


def test_a_short_zfp_stream_cannot_claim_a_huge_array():
    Path("in.zfp").write_bytes(STREAM)
    call = "zfp", "-h", "-z", "in.zfp", "-o", "out.raw"
    assert "stream is truncated" in refusal(
        *call, preexec_fn=cap_memory, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )


def test_work_on_all_of_a_huge_claim_is_refused():
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("v", (2**18,) * 3, "f4", chunks=(32, 32, 32))
    zarr.create_array("huge.zarr", shape=(2**18,) * 3, dtype="f4", chunks=(32, 32, 32))
    zarr.create_array("large.zarr", shape=(2**15,) * 3, dtype="f4", chunks=(32, 32, 32))
    for call, cause in [
        ("pack huge.h5 out.zarr", "limit of 256 TiB"),
        ("pack huge.h5 out.zarr --rel-range 1e-3", "limit of 256 TiB"),
        ("verify huge.zarr", "limit of 256 TiB"),
        ("unpack huge.zarr out.npy", "limit of 256 TiB"),
        ("unpack large.zarr out.npy", "free"),
        ("pack large.zarr out.zarr --no-shards", "limit of 2^22"),
    ]:
        assert cause in refusal(*call.split(), timeout=60)
    assert sorted(os.listdir()) == ["huge.h5", "huge.zarr", "large.zarr"]


def test_hdf5_groups_with_two_names_are_read_under_both_up_to_a_limit():
    for depth in 2, 28:
        with h5py.File(f"{depth}.h5", "w") as file:
            group = file
            for _ in range(depth):
                group["b"] = group.create_group("a")
                group = group["a"]
            group["v"] = [1]
    assert fp.open("2.h5").variables == ["a/a/v", "a/b/v", "b/a/v", "b/b/v"]
    assert "limit of 4096" in refusal("info", "28.h5", timeout=60)


def test_a_chunk_far_larger_than_its_array_is_cut_to_it():
    fp.pack(np.zeros((8, 8, 8), "f4"), "out.zarr", chunks=(800, 800, 80000))
    assert fp.open("out.zarr")["data"].chunks == (8, 8, 8)


def test_a_system_that_refuses_threads_gets_one_line():
    np.save("in.npy", np.ones((128, 128, 128), "f4"))
    no_room_for_a_stack = os.environ | {"RUST_MIN_STACK": str(2**60)}
    message = refusal("pack", "in.npy", "out.zarr", "--threads", 2, env=no_room_for_a_stack)
    assert "starting a thread" in message
