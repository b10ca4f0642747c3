"""Small files that claim too much are refused within 1 GB of memory."""

import json
import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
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
