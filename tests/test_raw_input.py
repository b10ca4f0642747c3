"""Bare numbers with an offset or in Fortran's records, names for them, and .npz of many arrays."""

import resource
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
from support import assert_same_bits, build, program, refusal, run, stock

SHAPE = (50, 41, 30)
VALUES = np.arange(1.0, np.prod(SHAPE) + 1).reshape(SHAPE, order="F") / 8
LAYOUT = "--input-dtype", "float64", "--input-shape", "50,41,30"
WRITER = """
program writer
  real(8) :: a(50, 41, 30)
  a = reshape([(i / 8d0, i = 1, size(a))], shape(a))
  open(1, file='whole', form='unformatted')
  write(1) a
  open(2, file='headed', form='unformatted')
  write(2) 'run'
  write(2)
  write(2) shape(a), a
  write(2) -a
  open(3, file='rows', form='unformatted')
  do k = 1, 30
    do j = 1, 41
      write(3) a(:, j, k)
    end do
  end do
end program
"""


def write_with_gfortran(*flags):
    Path("writer.f90").write_text(WRITER)
    build(program("gfortran"), "writer.f90", "-o", "writer", *flags, cwd=".")
    build("./writer", cwd=".")


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-fconvert=big-endian",
        "-frecord-marker=8",
        # As in records above 2 GiB, these subrecords end in the middle of a number.
        "-fmax-subrecord-length=300007",
        "-fmax-subrecord-length=13 -fconvert=big-endian",
    ],
)
def test_records_as_gfortran_writes_them(flags):
    write_with_gfortran(*flags.split())
    dtype = ">f8" if "big" in flags else "<f8"
    cases = [("whole", 0, 0, 1), ("rows", 0, 0, 1), ("headed", 2, 12, 1), ("headed", 3, 0, -1)]
    rng = np.random.default_rng(0)
    for name, record, offset, sign in cases:
        field = fp.open(name, dtype=dtype, shape=SHAPE, record=record, offset=offset)["data"]
        assert_same_bits(field[...], sign * VALUES)
        for _ in range(20):
            box = tuple(slice(*sorted(rng.integers(0, length + 1, 2))) for length in SHAPE)
            assert_same_bits(field[box], sign * VALUES[box])


def test_records_are_packed_and_a_wrong_layout_is_named():
    write_with_gfortran()
    assert not run("pack", "whole", "out.zarr", *LAYOUT, "--input-record", 0).stderr
    assert_same_bits(stock("out.zarr"), VALUES)
    done = run("pack", "headed", "one.zarr", *LAYOUT, "--input-record", 3)
    assert "its other records are not read" in done.stderr
    transposed = fp.open("whole", dtype="f8", shape=SHAPE[::-1], order="C", record=0)
    assert_same_bits(transposed["data"][...], VALUES.T)

    def cause(name, *options):
        return refusal("info", name, *LAYOUT, *options, status=None)

    assert "give --input-record" in cause("whole")
    assert "no record 1, since it has 1" in cause("whole", "--input-record", 1)
    assert "have 3, 0, 492012, 492000 bytes" in cause("headed", "--input-record", 2)
    assert "have 1230 \N{MULTIPLICATION SIGN} 400 bytes" in cause("rows", "--input-record", 1)
    assert "--input-endian little" in cause("whole", "--input-record", 0, "--input-endian", "big")
    content = Path("rows").read_bytes()
    Path("cut").write_bytes(content[:-1])
    assert "record 1229 goes past its end" in cause("cut", "--input-record", 0)
    Path("changed").write_bytes(content[:812] + b"\1" + content[813:])
    assert "the markers of record 1 disagree" in cause("changed", "--input-record", 0)


def test_an_offset_skips_a_header_and_the_size_must_still_match():
    Path("in.bin").write_bytes(b"HEAD:" + VALUES.tobytes())
    run("pack", "in.bin", "out.zarr", *LAYOUT, "--input-offset", 5)
    assert_same_bits(stock("out.zarr"), VALUES)
    for offset in 4, 6, 2**64 - 1:
        message = refusal("info", "in.bin", *LAYOUT, "--input-offset", offset)
        assert "it has 492005 bytes" in message
        assert f"takes 492000, after {offset}" in message


def test_an_array_without_a_name_is_given_one():
    VALUES.tofile("in.bin")
    for step in range(2):
        np.save(f"in.{step}.npy", VALUES + step)
    run("pack", "in.bin", "raw.zarr", *LAYOUT, "--input-name", "rho")
    assert_same_bits(stock("raw.zarr", "rho"), VALUES)
    fp.pack(fp.open(["in.0.npy", "in.1.npy"], name="rho"), "series.zarr")
    assert_same_bits(stock("series.zarr", "rho")[1], VALUES + 1)
    run("verify", "series.zarr", "--against", "in.0.npy", "in.1.npy", "--input-name", "rho")
    assert list(fp.open("in.0.npy", name="ion/rho")) == ["ion/rho"]

    np.savez("in.npz", data=VALUES)
    assert "names its own" in refusal("info", "in.npz", "--input-name", "rho", status=2)
    assert "a name" in refusal("info", "in.0.npy", "--input-name", "", status=2)


def test_an_archive_may_have_more_compressed_members_than_there_are_descriptors():
    arrays = {f"array_{index}": np.arange(index, 2 * index + 1) for index in range(300)}
    np.savez_compressed("in.npz", **arrays)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    run("pack", "in.npz", "out.zarr", "--threads", 2, preexec_fn=limit)
    store = fp.open("out.zarr")
    for name, values in arrays.items():
        assert_same_bits(store[name][...], values)
