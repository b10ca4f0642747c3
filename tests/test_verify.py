"""Status 0 of `verify` means that every byte is as it was written, and nothing is missing."""

import json
import shutil
from pathlib import Path

import fieldpack as fp
import h5py
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal
from support import EXAMPLE, ROOT, counting_reads, netcdf, refusal, run, wave, write_series

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
MAP = wave((40, 50))


def pack_two_shards(store, shift, **options):
    """Each shard has 65,536 chunks."""
    values = np.arange(2 * 65536, dtype="f4") + shift
    fp.pack(values, store, chunks=[1], codec="none", **options)
    return sorted(Path(store, "data").glob("c.*"))


def test_a_stale_or_swapped_shard_is_never_read():
    first, second = pack_two_shards("out.zarr", 0)
    _, stale = pack_two_shards("old.zarr", 500)
    for source in stale, first:
        shutil.copy(source, second)
        assert "c.1: it is stale" in refusal("verify", "out.zarr")
        with pytest.raises(fp.DamagedError, match="stale"):
            fp.open("out.zarr")["data"][-1]
        assert fp.open("out.zarr")["data"][5] == 5


def test_a_stale_stretch_of_a_shard_is_never_read_though_its_chunks_are_sound():
    new, _ = pack_two_shards("out.zarr", 0)
    old, _ = pack_two_shards("old.zarr", 500)
    new.write_bytes(old.read_bytes()[:800] + new.read_bytes()[800:])
    assert "stale" in refusal("verify", "out.zarr")
    assert "stale" in refusal("unpack", "out.zarr", "out.npy")


def test_swapped_chunks_without_shards_are_seen():
    fp.pack(MAP, "out.zarr", chunks=(20, 50), shards=False)
    run("verify", "out.zarr")
    for old, new in ("0.0", "x"), ("1.0", "0.0"), ("x", "1.0"):
        Path(f"out.zarr/data/c.{old}").rename(f"out.zarr/data/c.{new}")
    assert "wrong place" in refusal("verify", "out.zarr")


def test_every_flipped_bit_of_any_file_is_seen():
    netcdf("a.nc", {"time": 1.5}, v=("x", np.int16([1, 2]), {"add_offset": 273.15}))
    netcdf("b.nc", {"time": 2.5}, v=("x", np.int16([3, 4]), {"add_offset": 273.15}))
    fp.pack(["a.nc", "b.nc"], "out.zarr")
    for path in filter(Path.is_file, Path("out.zarr").rglob("*")):
        content = path.read_bytes()
        for place, byte in enumerate(content):
            for bit in range(8) if place < 100 or place > len(content) - 9 else [place % 8]:
                path.write_bytes(content[:place] + bytes([byte ^ 1 << bit]) + content[place + 1 :])
                with pytest.raises((ValueError, OSError)):
                    print(path, place, bit, fp.verify("out.zarr"))
        path.unlink()
        with pytest.raises(OSError, match=r"missing|no zarr\.json"):
            fp.verify("out.zarr")
        path.write_bytes(content)
    fp.verify("out.zarr")


def write_a_region():
    xr.Dataset({"v": (("y", "x"), MAP[:3] + 1)}).to_zarr("out.zarr", region={"y": slice(3)})
    return "v/c.0.0"


def add_a_variable():
    xr.Dataset({"new": ("x", MAP[0])}).to_zarr("out.zarr", mode="a")
    return "new/zarr.json"


def append_without_consolidating():
    zarr.open_array("out.zarr/v", mode="r+").append(MAP)
    return "v/zarr.json"


def change_an_attribute():
    zarr.open_array("out.zarr/v", mode="r+").attrs["comment"] = "checked"
    return "v/zarr.json"


def copy_by_xarray():
    """It leaves out the chunks that hold only fill."""
    xr.load_dataset("out.zarr", engine="zarr").drop_encoding().to_zarr("out.zarr", mode="w")
    return "mask/zarr.json"


@pytest.mark.parametrize(
    "edit",
    [
        write_a_region,
        add_a_variable,
        append_without_consolidating,
        change_an_attribute,
        copy_by_xarray,
    ],
)
def test_an_edit_by_another_program_reads_and_is_named_by_verify(edit):
    netcdf("in.nc", v=("y x", MAP, {}), mask=("y x", np.zeros(MAP.shape, "i4"), {}))
    fp.pack("in.nc", "out.zarr")
    edited = edit()
    ours = fp.open("out.zarr")
    arrays = dict(zarr.open_group("out.zarr", use_consolidated=False).arrays())
    assert sorted(ours) == sorted(arrays)
    for name, array in arrays.items():
        assert_array_equal(ours[name][...], array[...])
        assert ours[name].attrs.get("comment") == array.attrs.get("comment")
    message = refusal("verify", "out.zarr")
    assert "another program" in message
    assert edited in message


def test_a_copy_of_a_vlsv_store_keeps_its_meshes_unless_it_is_cropped():
    fp.pack(write_series(2), "out.zarr")
    tree = xr.open_datatree("out.zarr", engine="zarr").load()
    for node in tree.subtree:
        node.dataset = node.to_dataset(inherit=False).drop_encoding()
    tree["fsgrid/doubled"] = tree["fsgrid/fg_b"].copy(data=2 * tree["fsgrid/fg_b"].values)
    tree.to_zarr("copy.zarr")
    for name in "proton/vg_rho", "fg_b":
        assert_array_equal(fp.open("copy.zarr")[name][...], fp.open("out.zarr")[name][...])
    assert_array_equal(fp.open("copy.zarr")["fsgrid/doubled"][...], tree["fsgrid/doubled"])

    for cut in {"x": slice(10)}, {"time": slice(1)}:
        tree.isel(cut).to_zarr("cropped.zarr", mode="w")
        found = fp.open("cropped.zarr")["fsgrid/fg_b"][...]
        assert_array_equal(found, tree["fsgrid/fg_b"].isel(cut))


def test_what_was_left_out_must_be_said():
    fp.pack(EXAMPLE, "out.zarr", skip=["fg_e", "vdf/proton"])
    against = "verify", "out.zarr", "--against", EXAMPLE
    assert "lacks fg_e, vdf/proton" in refusal(*against)
    assert "lacks vdf/proton" in refusal(*against, "--skip", "fg_e")
    assert "lacks fg_e" in refusal(*against, "--var", "fg_e")
    assert "did you mean" in refusal(*against, "--skip", "fg_E")
    done = run(*against, "--skip", "fg_e", "--skip", "vdf/proton")
    assert "not compared: fg_e, vdf/proton" in done.stdout
    assert list(fp.verify("out.zarr", EXAMPLE, variables="fg_b")) == ["fg_b"]


def test_what_cannot_be_read_must_be_said_too():
    with h5py.File("in.h5", "w") as file:
        file["v"], file["records"] = MAP, np.zeros(3, "i4,f4")
        file["v"].attrs["origin"] = file["v"].ref
        file["alias"] = h5py.SoftLink("/v")
    assert "origin" in run("pack", "in.h5", "out.zarr", "--skip", "records").stderr
    against = "verify", "out.zarr", "--against", "in.h5"
    assert "lacks records, alias, v@origin," in refusal(*against)
    run(*against, "--skip", "records", "--skip", "alias", "--skip", "v@origin")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file["g/v"].attrs.update(scale_factor=4.0), "scale_factor of g/v is 0.5"),
        (lambda file: file["g/v"].attrs.update(units="K"), "lacks the attribute units"),
        (lambda file: file["g/v"].attrs.pop("scale_factor"), "has one scale_factor for g/v"),
        (lambda file: file["g"].attrs.update(run=8), "run of the group g"),
        (lambda file: file.attrs.update(title="other"), "title of the root"),
        (lambda file: file.create_group("more").attrs.update(a=1), "group more"),
        (lambda file: file.update(more=[1]), "lacks more"),
    ],
)
def test_a_source_that_is_described_otherwise_fails(change, cause):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("g/v", data=MAP).attrs["scale_factor"] = 0.5
        file["g"].attrs["run"], file.attrs["title"] = 7, "first"
    fp.pack("in.h5", "out.zarr", abs=0.1)
    run("verify", "out.zarr", "--against", "in.h5")
    with h5py.File("in.h5", "r+") as file:
        change(file)
    assert cause in refusal("verify", "out.zarr", "--against", "in.h5")


def test_other_dimensions_and_later_steps_count_too():
    netcdf("a.nc", v=("y x", MAP, {"note": "a"}))
    netcdf("b.nc", v=("y x", MAP, {"note": "b"}))
    netcdf("c.nc", v=("lat x", MAP, {"note": "b"}))
    fp.pack(["a.nc", "b.nc"], "out.zarr")
    assert "note" in refusal("verify", "out.zarr", "--against", "a.nc", "a.nc")
    fp.pack("b.nc", "one.zarr")
    assert "dimensions" in refusal("verify", "one.zarr", "--against", "c.nc")


def test_a_store_is_not_compared_with_itself():
    fp.pack(MAP, "out.zarr")
    Path("link.zarr").symlink_to("out.zarr")
    assert "own source" in refusal("verify", "out.zarr", "--against", "link.zarr/", status=2)
    for source in {"data": fp.open("out.zarr")["data"]}, xr.open_zarr("out.zarr"):
        with pytest.raises(ValueError, match="own source"):
            fp.verify("out.zarr", source)


def test_new_negative_values_fail():
    rain = np.maximum(MAP, 0)
    fp.pack(rain - np.float32(0.01), "out.zarr", abs=1, codec="zfpy")
    with pytest.raises(fp.DamagedError, match="negative"):
        fp.verify("out.zarr", rain)


def test_format_1_says_what_it_cannot_check():
    shutil.unpack_archive(ROOT / "tests/frozen/format-1.zip")
    assert "format 1" in run("verify", "plain.zarr").stderr
    assert not run("verify", "plain.zarr", "--against", "plain.npy").stderr


def test_markers_of_one_step_or_of_a_few_raise_no_false_alarm():
    np.save("many.npy", np.resize([1, 2, 3, 1e30, 1e40, 1e50, 1e60, 1e70, 1e80], (40, 40)))
    np.save("0.npy", np.where(MAP > 99, 999, MAP))
    np.save("1.npy", np.where(MAP > 99, 999, 9.9 * MAP))
    for source in ["many.npy"], ["0.npy", "1.npy"]:
        fp.pack(source, "out.zarr", rel_range=1e-3, overwrite=True)
        fp.verify("out.zarr", source)


def test_a_huge_chunk_of_the_source_is_read_once():
    with h5py.File("in.h5", "w") as file:
        values = np.broadcast_to(wave((300, 400)), (450, 300, 400))
        file.create_dataset("v", data=values, chunks=values.shape, shuffle=True)
    size = Path("in.h5").stat().st_size
    with counting_reads() as reads:
        packed = fp.pack("in.h5", "out.zarr", abs=1)
        fp.verify("out.zarr", "in.h5")
    assert reads.bytes < 2.1 * (size + packed.stored_bytes)


@pytest.mark.parametrize("shards", [None, (20, 50)])
def test_the_missing_chunks_of_a_foreign_store_are_counted(shards):
    array = zarr.create_array(
        "in.zarr", shape=MAP.shape, dtype="f4", chunks=(10, 25), shards=shards
    )
    array[:10] = MAP[:10]
    assert "with 6 missing chunks" in run("verify", "in.zarr").stdout


@pytest.mark.parametrize("version", [2, 3])
def test_stale_consolidated_metadata_hides_nothing(version):
    group = zarr.create_group("in.zarr", zarr_format=version)
    for name in "grown", "deleted":
        group.create_array(name, data=MAP)
    zarr.consolidate_metadata("in.zarr")
    stale = {path: path.read_bytes() for path in Path("in.zarr").iterdir() if path.is_file()}
    group["grown"].append(MAP + 1)
    group.create_array("later/added", data=MAP)
    del group["deleted"]
    for path, content in stale.items():
        path.write_bytes(content)
    ours = fp.open("in.zarr")
    assert ours.variables == ["grown", "later/added"]
    assert_array_equal(ours["grown"][...], np.concatenate([MAP, MAP + 1]))


@pytest.mark.parametrize(("written", "declared"), [("/", "."), (".", "/"), ("/", None)])
def test_chunks_under_the_other_separator_are_read(written, declared):
    keys = {"name": "v2", "separator": written}
    zarr.create_array("in.zarr", data=MAP, chunks=(8, 8), zarr_format=2, chunk_key_encoding=keys)
    node = json.loads(Path("in.zarr/.zarray").read_text()) | {"dimension_separator": declared}
    Path("in.zarr/.zarray").write_text(json.dumps(node))
    assert_array_equal(fp.open("in.zarr")["data"][...], MAP)


def test_a_shuffle_of_element_size_0_is_that_of_the_type():
    values = MAP.astype("f8")
    zarr.create_array("in.zarr", data=values, zarr_format=2, filters=[numcodecs.Shuffle(8)])
    node = json.loads(Path("in.zarr/.zarray").read_text())
    node["filters"][0]["elementsize"] = 0
    Path("in.zarr/.zarray").write_text(json.dumps(node))
    assert_array_equal(fp.open("in.zarr")["data"][...], values)


def test_no_bound_is_claimed_where_none_was_promised():
    np.savez("in.npz", rough=wave((40, 40)), fine=wave((40, 40)))
    run("pack", "in.npz", "out.zarr", "--bound", "rough=rate:2", "--bound", "fine=abs:0.01")
    report = run("verify", "out.zarr", "--against", "in.npz").stdout
    assert report.rstrip().endswith("but no bound was promised for rough")
