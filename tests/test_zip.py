"""Stores in one zip file: ours in other programs, and other programs' in fieldpack."""

import os
import resource
import signal
import subprocess
import zipfile
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
import zarr
from distributed import Client, LocalCluster
from support import (
    EXAMPLE,
    assert_same_bits,
    assert_within,
    counting_reads,
    files,
    program,
    refusal,
    run,
    wave,
    write_series,
)
from zarr.storage import ZipStore

VALUES = wave((70, 64, 64))


def entries(path):
    """Python checks each entry's headers and checksum."""
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in sorted(archive.namelist())}


@pytest.mark.parametrize("options", [[], ["--no-shards"], ["--resume"]])
def test_a_zip_holds_what_a_folder_does_whatever_the_threads(options):
    paths = write_series(3)
    call = ["--rel-value", "1e-3", *options, *paths]
    run("pack", *call, "out.zarr")
    run("pack", *call, "one.zarr.zip", "--threads", "1")
    run("pack", *call, "five.zarr.zip", "--threads", "5")
    assert entries("one.zarr.zip") == files("out.zarr")
    assert Path("one.zarr.zip").read_bytes() == Path("five.zarr.zip").read_bytes()
    with zipfile.ZipFile("one.zarr.zip") as archive:
        kinds = {(entry.date_time, entry.compress_type) for entry in archive.infolist()}
    assert kinds == {((1980, 1, 1, 0, 0, 0), zipfile.ZIP_STORED)}
    run("verify", "one.zarr.zip", "--against", *paths)
    assert len(os.listdir()) == 6


def test_zarr_python_and_xarray_open_it():
    packed = fp.pack({"wave": xr.DataArray(VALUES, dims=["z", "y", "x"])}, "out.zarr.zip", abs=0.1)
    assert packed.stored_bytes == Path("out.zarr.zip").stat().st_size
    with ZipStore("out.zarr.zip", mode="r") as store:
        assert_within(zarr.open_group(store, mode="r")["wave"][...], VALUES, "abs", 0.1)
        assert_within(xr.open_zarr(store)["wave"].values, VALUES, "abs", 0.1)
    subprocess.run([program("unzip"), "-q", "out.zarr.zip", "-d", "out.zarr"], check=True)
    fp.verify("out.zarr", {"wave": xr.DataArray(VALUES, dims=["z", "y", "x"])})


def test_every_verb_reads_it():
    run("pack", EXAMPLE, "out.zarr.zip")
    run("pack", EXAMPLE, "out.zarr")
    point = ["--var", "vg_b_vol", "--from", "5e7,0,0", "--to", "2e8,0,0", "--points", "5"]
    assert run("probe", "out.zarr.zip", *point).stdout == run("probe", EXAMPLE, *point).stdout
    run("pack", "out.zarr.zip", "again.zarr")
    run("verify", "again.zarr", "--against", EXAMPLE)
    run("plot", "out.zarr.zip", "rho.png", "--var", "proton/vg_rho")
    os.rename("out.zarr.zip", "nameless")
    assert fp.open("nameless").variables == fp.open("out.zarr").variables


def test_a_small_read_takes_little_of_the_file():
    values = wave((128, 128, 128))
    fp.pack(values, "out.zarr.zip")
    field = fp.open("out.zarr.zip")["data"]
    with counting_reads() as reads:
        assert_same_bits(field[70:80, 3, :8], values[70:80, 3, :8])
    assert reads.bytes < 32**3 * 4 * 1.1


def test_more_entries_than_a_plain_zip_holds():
    values = np.arange(66_000, dtype="i4")
    fp.pack(values, "out.zarr.zip", chunks=[1], shards=False, codec="none")
    with zipfile.ZipFile("out.zarr.zip") as archive:
        assert len(archive.namelist()) > 2**16
        assert archive.read("data/c.65999")[:4] == values[-1].tobytes()
    assert_same_bits(fp.open("out.zarr.zip")["data"][-5:], values[-5:])


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize(("zarr_format", "shards"), [(2, None), (3, None), (3, (40, 64, 64))])
def test_the_zips_of_zarr_python_are_read(zarr_format, shards, compression):
    with ZipStore("in.zip", mode="w", compression=compression) as store:
        root = zarr.create_group(store, zarr_format=zarr_format)
        array = root.create_array("ä/b", data=VALUES * 0 + 1, chunks=(20, 32, 32), shards=shards)
        array[...] = VALUES
        array.attrs["units"] = "K"
    with zipfile.ZipFile("in.zip") as archive:
        assert len(set(archive.namelist())) < len(archive.namelist())
    field = fp.open("in.zip")["ä/b"]
    assert field.units == "K"
    assert_same_bits(field[...], VALUES)
    assert_same_bits(field[33:47, 5], VALUES[33:47, 5])
    run("verify", "in.zip")


@pytest.mark.parametrize(
    "command",
    [
        "zip -qr in.zip runs/in.zarr",
        "zip -qr0 in.zip runs",
        "zip -qr -fz in.zip runs",
        "zip -qr - runs | cat > in.zip",
        "cd runs/in.zarr && zip -qr ../../in.zip .",
    ],
)
def test_a_zipped_folder_is_read(command):
    program("zip")
    Path("runs").mkdir()
    Path("runs/README").write_text("mine")
    run("pack", EXAMPLE, "runs/in.zarr", "--codec", "none")
    subprocess.run(command, shell=True, check=True)
    run("verify", "in.zip", "--against", EXAMPLE)


def test_a_zip_that_cannot_be_read_says_why():
    for name in "a.zarr", "b.zarr":
        fp.pack(VALUES, name)
    subprocess.run([program("zip"), "-qr", "two.zip", "a.zarr", "b.zarr"], check=True)
    assert "several stores" in refusal("info", "two.zip")
    subprocess.run(["zip", "-qr", "-P", "word", "locked.zip", "a.zarr"], check=True)
    assert "assword" in refusal("info", "locked.zip")
    fp.pack(VALUES, "cut.zarr.zip")
    os.truncate("cut.zarr.zip", 100_000)
    assert "cut.zarr.zip: the zip file is damaged or not whole" in refusal("info", "cut.zarr.zip")
    np.savez("arrays.npz", wave=VALUES)
    os.rename("arrays.npz", "arrays.zip")
    assert fp.open("arrays.zip").variables == ["wave"]
    assert "not a Zarr store" in refusal("verify", "arrays.zip")


def test_no_damage_that_stops_another_reader_passes_verify():
    fp.pack(np.arange(5.0), "good.zip")
    good = Path("good.zip").read_bytes()
    expected = entries("good.zip")
    passed = 0
    for offset in range(len(good)):
        damaged = bytearray(good)
        damaged[offset] ^= 1 << offset % 8
        Path("bad.zip").write_bytes(damaged)
        try:
            fp.verify("bad.zip")
        except (OSError, ValueError):
            continue
        passed += 1
        assert entries("bad.zip") == expected, offset
    # Those are in the comment, and in the versions and flags of the entries' first headers.
    assert passed <= 30 + 4 * len(expected)


def test_only_a_zipped_store_is_replaced_and_only_when_asked():
    fp.pack({"old": VALUES}, "out.zarr.zip")
    with zipfile.ZipFile("out.zarr.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes/todo.txt", "keep")
    os.chmod("out.zarr.zip", 0o640)
    Path("link.zip").symlink_to("out.zarr.zip")
    with zipfile.ZipFile("photos.zip", "w") as archive:
        archive.writestr("cat.jpg", "keep")
    Path("folder.zip").mkdir()
    before = files(".")
    old = fp.open("out.zarr.zip")["old"]
    np.save("in.npy", VALUES + 1)

    for mode in [], ["--resume"]:
        assert "--overwrite" in refusal("pack", "in.npy", "out.zarr.zip", *mode)
        mode += ["--overwrite"]
        assert "not a Zarr store" in refusal("pack", "in.npy", "photos.zip", *mode)
        assert "is a folder" in refusal("pack", "in.npy", "folder.zip", *mode)
        assert "input" in refusal("pack", "link.zip", "out.zarr.zip", *mode)
        refusal("pack", "in.npy", "out.zarr.zip", "--store-as", "int4", *mode, status=None)
    with pytest.raises(FileExistsError, match="input"):
        fp.pack(old, "out.zarr.zip", overwrite=True)
    assert files(".") == before | {"in.npy": Path("in.npy").read_bytes()}

    run("pack", "in.npy", "link.zip", "--overwrite")
    assert Path("link.zip").is_symlink()
    assert Path("out.zarr.zip").stat().st_mode & 0o777 == 0o640
    assert fp.open("out.zarr.zip").variables == ["data"]
    assert entries("out.zarr.zip")["notes/todo.txt"] == b"keep"
    assert_same_bits(old[...], VALUES)


def test_a_zip_that_is_written_to_is_no_longer_read():
    fp.pack(VALUES, "out.zip")
    fp.pack(VALUES[::-1] * 3, "other.zip")
    field = fp.open("out.zip")["data"]
    Path("out.zip").write_bytes(Path("other.zip").read_bytes())
    with pytest.raises(OSError, match="changed since it was opened"):
        field[...]


def test_a_full_disk_leaves_the_old_zip_and_nothing_else():
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    np.save("in.npy", VALUES)
    fp.pack(VALUES[0], "out.zarr.zip")
    before = files(".")
    line = refusal("pack", "in.npy", "out.zarr.zip", "--overwrite", preexec_fn=small_disk)
    assert "out.zarr.zip: File too large" in line
    assert files(".") == before


def test_a_cluster_writes_a_zip():
    paths = write_series(3)
    fp.pack(paths, "alone.zarr", shards=False)
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, **addresses) as cluster,
        Client(cluster) as client,
    ):
        fp.pack(paths, "out.zarr.zip", shards=False, client=client)
    assert entries("out.zarr.zip") == files("alone.zarr")
    assert not Path("out.zarr.zip.partial").exists()


def test_a_zip_is_read_from_s3_and_from_a_web_server(bucket, moto):
    run("pack", EXAMPLE, "out.zarr.zip", "--rel-value", "1e-3")
    body = Path("out.zarr.zip").read_bytes()
    for key in "out.zarr.zip", "deep/out.zarr.zip":
        bucket.put_object(Key=key, Body=body, ACL="public-read")
    expected = fp.open("out.zarr.zip")["fg_b"][...]
    assert_same_bits(fp.open(f"{moto}/runs/deep/out.zarr.zip")["fg_b"][...], expected)
    field = fp.open("s3://runs/out.zarr.zip")["fg_b"]
    assert_same_bits(field[...], expected)

    fp.pack(VALUES, "small.zarr.zip")
    bucket.put_object(Key="out.zarr.zip", Body=Path("small.zarr.zip").read_bytes())
    with pytest.raises(OSError, match=r"out\.zarr\.zip"):
        field[...]
    fp.verify("s3://runs/out.zarr.zip", VALUES)
    assert "none.zarr.zip" in refusal("info", "s3://runs/none.zarr.zip")
    assert "upload it" in refusal("pack", EXAMPLE, "s3://runs/new.zarr.zip", status=2)


def test_a_nameless_folder_is_no_member():
    group = zarr.create_group("in.zarr", zarr_format=2).create_group("inner")
    group.create_array("a", data=np.arange(3))
    with zipfile.ZipFile("in.zip", "w") as archive:
        for path in filter(Path.is_file, Path("in.zarr").rglob("*")):
            archive.write(path, path.relative_to("in.zarr"))
        for name in "/stray", "inner//stray", "inner/../stray":
            archive.writestr(zipfile.ZipInfo(name), "")
    assert fp.open("in.zip").variables == ["inner/a"]
