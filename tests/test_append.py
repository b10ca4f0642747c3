"""A store that has grown is what packing all its inputs at once would have given."""

import itertools
import json
import shutil
import threading
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
import zarr
from growing import assert_close, concatenated, month, months
from numpy.testing import assert_array_equal
from support import (
    ROOT,
    assert_within,
    counting_reads,
    files,
    netcdf,
    real,
    refusal,
    run,
    stock,
    wave,
    write_series,
)
from test_pack import write_mesh
from vlsv_writer import Writer

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
CODECS = ["auto", "smallest", "predictive", "zfpy", "blosc", "zstd", "pcodec", "delta", "none"]


def size(store):
    return sum(map(len, files(store).values()))


def assert_same_steps(store, other):
    found, expected = fp.open(store), fp.open(other)
    assert_array_equal(found.times, expected.times)
    assert found.description["sources"] == expected.description["sources"]
    for index in range(len(expected.times)):
        step, expected_step = found.step(index), expected.step(index)
        assert step.attrs == expected_step.attrs
        assert sorted(step.variables) == sorted(expected_step.variables)
        for name in expected_step.variables:
            assert_array_equal(step[name][...], expected_step[name][...])


@pytest.mark.parametrize("first", [["--append"], []])
@pytest.mark.parametrize("layout", [[], ["--no-shards"]])
def test_a_run_grows_step_by_step(first, layout):
    paths = write_series(4)
    options = ["--rel-value", 1e-3, "--bound", "fg_b=abs:1e-12", "--skip", "vg_rank", *layout]
    run("pack", *paths, "whole.zarr", *options)
    run("pack", paths[0], "out.zarr", *options, *first)
    run("pack", paths[1], "out.zarr", "--append")
    assert "added 2 steps" in run("pack", *paths[2:], "out.zarr", "--append", *options).stdout

    assert_same_steps("out.zarr", "whole.zarr")
    for against in paths, paths[2:3]:
        run("verify", "out.zarr", "--against", *against, "--skip", "vg_rank")
    found = xr.open_zarr("out.zarr", group="fsgrid")
    xr.testing.assert_equal(found, xr.open_zarr("whole.zarr", group="fsgrid"))
    assert fp.open("out.zarr")["fg_b"].packed["bound"] == "abs:1e-12"
    assert not Path("out.zarr.partial").exists()


def test_real_steps_with_changing_meshes_and_distributions():
    paths = [real(f"vlsv/amr2_series.000000{step}.vlsv") for step in range(3)]
    for path in paths:
        fp.pack(path, "out.zarr", append=True, rel_value=1e-3)
    for source in paths, *paths:
        fp.verify("out.zarr", source)


def test_a_mesh_may_grow_and_shrink():
    paths = [f"{step}.vlsv" for step in range(4)]
    for step, thickness in enumerate([0.03, 0.3, 0.01, 0.12]):
        write_mesh(paths[step], thickness, float(step))
        fp.pack(paths[step], "out.zarr", append=step > 0)
    fp.verify("out.zarr", paths)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("append_first", [True, False])
def test_months_grow_within_their_bound_and_old_values_never_change(codec, append_first):
    paths = months(4)
    fp.pack(paths[0], "out.zarr", abs=0.05, codec=codec, append=append_first)
    for count in 2, 3, 4:
        before = stock("out.zarr", "tas")
        fp.pack(paths[count - 1], "out.zarr", append=True)
        assert_array_equal(stock("out.zarr", "tas")[: len(before)], before)
        assert_close(xr.open_zarr("out.zarr"), concatenated(paths[:count]), 0.05)
    for source in paths, *paths:
        fp.verify("out.zarr", source)
    if codec != "none":
        fp.pack(paths, "lossless.zarr", codec=codec)
        assert size("out.zarr") < 0.8 * size("lossless.zarr")


@pytest.mark.parametrize("codec", [*CODECS, "zfp"])
def test_an_array_gets_a_time_axis_and_keeps_its_chunks(codec):
    steps = [wave((30, 40, 50), seed=seed) for seed in range(3)]
    fp.pack(steps[0], "out.zarr", abs=0.5, codec=codec)
    first, first_size = fp.open("out.zarr")["data"][...], size("out.zarr")
    for values in steps[1:]:
        assert fp.pack(values, "out.zarr", append=True).added_steps == 1
    found = fp.open("out.zarr")["data"][...]
    assert_array_equal(found[0], first)
    assert_within(found, np.stack(steps), "abs", 0.5)
    assert_array_equal(zarr.open_array("out.zarr/data")[...], found)
    fp.verify("out.zarr")
    # The registered codec has the number of axes in its streams.
    if codec != "zfp":
        assert size("out.zarr") < 3.3 * first_size + 20_000


@pytest.mark.parametrize("seed", range(12))
def test_any_pieces_in_any_chunks_add_up(seed):
    rng = np.random.default_rng(seed)
    values = wave((9, 60, 11), seed=seed)
    whole = xr.Dataset({"v": (("x", "time", "y"), values)}, {"time": np.arange(60.0)})
    kind, amount = [("abs", 0.3), ("rel_value", 0.01), ("rel_range", 1e-3)][seed % 3]
    options = {
        kind: amount,
        "chunks": {"time": int(rng.integers(1, 20)), "x": 4},
        "shards": bool(seed % 4),
        "codec": str(rng.choice(CODECS)),
    }
    cuts = [0, *sorted(rng.choice(np.arange(1, 60), 5, replace=False)), 60]
    for start, stop in itertools.pairwise(cuts):
        piece = whole.isel(time=slice(start, stop))
        fp.pack(piece, "out.zarr", append=bool(start or seed % 2), **options)
        fp.verify("out.zarr", piece)
    assert_within(stock("out.zarr", "v"), values, kind, amount)
    fp.verify("out.zarr", whole)
    shards = [path for path in Path("out.zarr/v").iterdir() if path.name != "zarr.json"]
    recorded = fp.open("out.zarr")["v"].packed["stored_bytes"]
    assert recorded == sum(path.stat().st_size for path in shards)


def numbered_arrays(count):
    paths = [f"step{step}.npy" for step in range(count)]
    for step, path in enumerate(paths):
        np.save(path, wave((64, 64), seed=step))
    return paths


@pytest.mark.parametrize("make", [write_series, months, numbered_arrays])
def test_appending_a_file_twice_changes_nothing(make):
    paths = make(3)
    run("pack", paths[0], "out.zarr", "--rel-value", 1e-3)
    for given in paths[:1], paths[:2], paths:
        run("pack", *given, "out.zarr", "--append")
        before = files("out.zarr")
        assert "added 0 steps" in run("pack", given[-1], "out.zarr", "--append").stdout
        assert files("out.zarr") == before
    fp.verify("out.zarr", paths)
    fp.verify("out.zarr", paths[1])


def test_a_name_without_a_time_may_be_used_again_for_other_values():
    for step in range(3):
        np.save("latest.npy", np.full(5, step))
        run("pack", "latest.npy", "out.zarr", "--append")
    assert stock("out.zarr")[:, 0].tolist() == [0, 1, 2]


def test_a_file_that_has_grown_adds_its_new_steps():
    for days in 10, 25, 31:
        month(0).isel(time=slice(days)).to_netcdf("running.nc")
        run("pack", "running.nc", "out.zarr", "--append", "--rel-range", 1e-3)
    assert fp.open("out.zarr")["tas"].shape[0] == 31
    fp.verify("out.zarr", "running.nc")


def test_what_does_not_continue_the_store_is_refused_and_changes_nothing():
    paths = months(4)
    fp.pack([paths[0], paths[2]], "out.zarr", abs=0.01)
    before = files("out.zarr")
    month(2).assign(tas=month(2).tas + 1).to_netcdf("rerun.nc")
    month(3).assign(orography=month(3).orography + 1).to_netcdf("moved.nc")
    np.save("array.npy", np.zeros(3))
    for arguments, causes in [
        (["rerun.nc"], ["rerun.nc", "month2.nc", "outside its bound"]),
        ([paths[1]], ["month1.nc", "month2.nc", "at its end"]),
        (["moved.nc"], ["moved.nc", "orography"]),
        (["array.npy"], ["array.npy", "time axis"]),
        ([paths[3], "--abs", 1], ["packed with --abs 1e-2"]),
        ([paths[3], "--overwrite"], ["--overwrite"]),
    ]:
        arguments.insert(1, "out.zarr")
        message = refusal("pack", *arguments, "--append", status=None)
        assert all(cause in message for cause in causes), message
        assert files("out.zarr") == before
        assert not Path("out.zarr.partial").exists()


@pytest.mark.parametrize("lacking", [[0], [0, 1], [2]])
@pytest.mark.parametrize("name", ["tas", "count", "flag"])
def test_variables_may_come_and_go(name, lacking):
    paths = months(3)
    for number, path in enumerate(paths):
        if number in lacking:
            month(number).drop_vars(name).to_netcdf(path)
        fp.pack(path, "out.zarr", append=True)
    assert_array_equal(xr.open_zarr("out.zarr")[name], concatenated(paths)[name])
    for source in paths, *paths:
        fp.verify("out.zarr", source)


def test_a_variable_may_join_a_run():
    paths = write_series(3)
    for path in paths[:2]:
        Writer.copy_of(path).drop("VARIABLE", name="proton/vg_rho").save(path)
    for path in paths:
        fp.pack(path, "out.zarr", append=True)
    fp.pack(paths, "whole.zarr")
    assert_same_steps("out.zarr", "whole.zarr")
    fp.verify("out.zarr", paths)


@pytest.mark.parametrize("dims", ["time x", "y x"])
def test_files_with_scales_and_dates_of_their_own(dims):
    paths = []
    for step, unit in enumerate(["days", "days", "hours", "days"]):
        since = {"units": f"{unit} since 2001-01-0{step + 1}"}
        time = ("time", [np.int32(1)], since) if "time" in dims else ("", np.int32(0), since)
        if step == 2 and "time" in dims:
            time = ("time", [np.int32(7)], since)
        values = (dims, np.int16([[1, 2, -9]]), {"scale_factor": 1 + step / 4, "_FillValue": -9})
        paths.append(netcdf(f"{step}.nc", time=time, v=values))
        fp.pack(paths[-1], "out.zarr", append=True)
    fp.pack(paths, "whole.zarr")
    xr.testing.assert_equal(xr.open_zarr("out.zarr"), xr.open_zarr("whole.zarr"))
    for source in paths, *paths:
        fp.verify("out.zarr", source)


def test_a_fill_value_that_was_given_holds_for_later_steps():
    for step in range(3):
        values = wave((40, 40), seed=step)
        values[0] = -77.7
        np.save(f"{step}.npy", values)
        options = ["--abs", 1, "--fill-value", -77.7] if step == 0 else ["--append"]
        run("pack", f"{step}.npy", "out.zarr", *options)
    assert xr.open_zarr("out.zarr")["data"][:, 0].isnull().all()
    fp.verify("out.zarr", "2.npy")


def test_attributes_that_change_come_back_with_their_steps():
    paths = [
        netcdf(f"{step}.nc", {"cycle": step // 2}, v=("x", [1.0], {"valid_max": 5 + step // 3}))
        for step in range(5)
    ]
    for path in paths:
        fp.pack(path, "out.zarr", append=True)
    assert "valid_max" not in zarr.open_array("out.zarr/v").attrs
    fp.verify("out.zarr", paths)


def test_the_cost_follows_the_new_steps_and_files_stay_few():
    values = wave((256, 1024))
    reads = []
    for step in range(40):
        before = {path: path.stat().st_ino for path in Path("out.zarr").glob("data/c*")}
        with counting_reads() as counted:
            fp.pack(values + step, "out.zarr", append=True, abs=0.01)
        reads.append(counted.bytes)
        assert sum(path.stat().st_ino != inode for path, inode in before.items()) <= 1
    assert max(reads[-8:]) < 1.2 * max(reads[4:12])
    assert len(files("out.zarr")) < 16


@pytest.mark.parametrize("joined", [False, True])
def test_a_reader_sees_whole_steps_while_the_store_grows(joined):
    def step(number):
        values = np.full((1, 40, 40) if joined else (40, 40), float(number))
        return xr.DataArray(values, {"time": [number]}, ("time", "y", "x")) if joined else values

    def grow():
        for number in range(1, 40):
            fp.pack(step(number), "out.zarr", append=True)

    fp.pack(step(0), "out.zarr", append=True)
    first = fp.open("out.zarr")["data"]
    writer = threading.Thread(target=grow)
    writer.start()
    count = 0
    while writer.is_alive() or count < 40:
        found = fp.open("out.zarr")["data"][...]
        assert count <= len(found)
        count = len(found)
        assert (found == np.arange(count)[:, None, None]).all()
        assert first[...].tolist() == [np.zeros((40, 40)).tolist()]
    writer.join()


@pytest.mark.parametrize("codec", ["auto", "predictive", "smallest"])
def test_stores_pack_as_one_with_their_chunks_copied(codec):
    paths = write_series(5)
    options = {"rel_value": 1e-2, "codec": codec}
    fp.pack(paths[:2], "a.zarr", **options)
    fp.pack(paths[2], "b.zarr", **options)
    fp.pack(paths[3:], "c.zarr", **options)
    parts = ["c.zarr", "a.zarr", "b.zarr"]
    packed = fp.pack(parts, "out.zarr")

    assert fp.open(parts).times.tolist() == [0, 1, 2, 3, 4]
    assert_array_equal(fp.open("out.zarr")["fg_b"][3:], fp.open("c.zarr")["fg_b"][...])
    assert packed.stored_bytes < sum(map(size, parts))
    record = fp.open("out.zarr")["proton/vg_rho"].packed
    assert (record["bound"], record["rel_bound"]) == ("rel-value:1e-2", 1e-2)
    fp.verify("out.zarr", paths)

    fp.pack(parts[::2], "a.zarr", append=True)
    assert_same_steps("a.zarr", "out.zarr")
    fp.verify("a.zarr", paths)


def test_joined_stores_pack_as_one():
    paths = months(4)
    fp.pack(paths[:2], "a.zarr", abs=0.1, append=True)
    fp.pack(paths[2:], "b.zarr", abs=0.1, append=True)
    fp.pack(["b.zarr", "a.zarr"], "out.zarr")
    assert_array_equal(stock("out.zarr", "tas")[59:], stock("b.zarr", "tas"))
    assert size("out.zarr") < size("a.zarr") + size("b.zarr")
    for source in paths, *paths:
        fp.verify("out.zarr", source)


@pytest.mark.parametrize("name", ["plain", "markers", "series"])
def test_a_store_of_format_1_says_how_it_can_grow_and_then_does(name):
    shutil.unpack_archive(ROOT / "tests/frozen/format-1.zip")
    old = f"{name}.zarr"
    source = json.loads(Path("expected.json").read_text())[name]["source"]
    if name == "series":
        last = max(Path(source).iterdir())
        later = Writer.copy_of(last).drop("PARAMETER", name="time").parameters(time=1e9)
        later = later.save("later.vlsv")
    else:
        later = shutil.copy(source, f"later{Path(source).suffix}")
    before = files(old)
    assert f"fieldpack pack {old} NEW.zarr" in refusal("pack", later, old, "--append")
    assert files(old) == before

    run("pack", old, "new.zarr")
    packed = fp.pack(later, "new.zarr", append=True)
    assert any(variable.bound != "lossless" for variable in packed.variables.values())
    fp.verify("new.zarr", later)
    if name == "series":
        fp.verify("new.zarr", source)
    else:
        assert_array_equal(fp.open("new.zarr")["data"][0], fp.open(old)["data"][...])


def test_an_edit_by_another_program_is_not_sealed_as_ours():
    for step in range(2):
        fp.pack(wave((40, 40), seed=step), "out.zarr", append=True)
    zarr.open_array("out.zarr/data", mode="r+")[0, 0, 0] = 1
    with pytest.raises(ValueError, match="another program"):
        fp.pack(wave((40, 40)), "out.zarr", append=True)
    assert json.loads(Path("out.zarr/data/zarr.json").read_text())["shape"][0] == 2


def test_a_cropped_store_grows_only_by_the_same_part():
    paths = months(3)
    run("pack", paths[0], "out.zarr", "--append", "--region", "lat=0:10,time=5:")
    for other in [[], ["--region", "lat=10:20"]]:
        assert "lat=0:10 of 40" in refusal(
            "pack", paths[1], "out.zarr", "--append", *other, status=2
        )
    run("pack", *paths[1:], "out.zarr", "--append", "--region", "lat=:10")
    expected = concatenated(paths).isel(lat=slice(10), time=slice(5, None))
    assert_close(xr.open_zarr("out.zarr"), expected, 0)
    run("verify", "out.zarr", "--against", paths[2], "--region", "lat=:10")


def test_a_crop_of_joined_files_knows_which_steps_each_gave():
    paths = months(4)
    run("pack", *paths[:3], "out.zarr", "--rel-range", 1e-3, "--region", "time=40::2")
    sources = fp.open("out.zarr").description["sources"]
    assert [(file["name"], file["steps"]) for file in sources] == [(paths[1], 10), (paths[2], 15)]
    run("verify", "out.zarr", "--against", *paths[:3], "--region", "time=40::2")
    run("pack", paths[3], "out.zarr", "--append")
    run("verify", "out.zarr", "--against", paths[3])


def test_zipped_stores_join_but_do_not_grow():
    paths = months(2)
    assert "cannot grow" in refusal("pack", paths[0], "new.zarr.zip", "--append", status=2)
    Path("in").mkdir()
    for path in paths:
        shutil.copy(path, "in")
    assert "--append" in refusal("pack", "--each", "in", "stores", "--append", status=2)
    run("pack", "--each", "in", "stores", "--zip", "--bound", "tas=abs:0.01")
    assert "can grow" in refusal("pack", paths[1], "stores/month0.zarr.zip", "--append", status=2)
    run("pack", "stores", "out.zarr")
    assert_close(xr.open_zarr("out.zarr"), concatenated(paths), 0.01)
