"""What `--overwrite` keeps and refuses, and what two runs at one output do."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
import zarr
from support import COMMAND, EXAMPLE, assert_same_bits, files, refusal, run, wave, write_series

VALUES = wave((20, 30, 40))


def mode(path):
    return Path(path).stat().st_mode & 0o777


def test_overwrite_keeps_who_may_read():
    np.save("in.npy", VALUES)
    run("pack", "in.npy", "out.zarr")
    run("unpack", "in.npy", "out.npy")
    subprocess.run(["chmod", "-R", "g+w,o=", "out.zarr", "out.npy"], check=True)
    run("pack", "in.npy", "out.zarr", "--overwrite", umask=0o022)
    run("unpack", "in.npy", "out.npy", "--overwrite", umask=0o022)
    for path in Path("out.npy"), Path("out.zarr"), *Path("out.zarr").rglob("*"):
        assert mode(path) & 0o077 == (0o070 if path.is_dir() else 0o060), path


def test_overwrite_keeps_the_users_files_in_a_store():
    fp.pack({"old": VALUES, "both": VALUES}, "out.zarr")
    mine = {"NOTES.txt": b"1", "plots/a.png": b"2", "old/why.md": b"3", "both/why.md": b"4"}
    for name, content in mine.items():
        Path("out.zarr", name).parent.mkdir(exist_ok=True)
        Path("out.zarr", name).write_bytes(content)
    Path("out.zarr/run").symlink_to("../elsewhere")
    fp.pack({"both": VALUES + 1}, "out.zarr", overwrite=True)
    fp.pack({"both": VALUES + 1}, "clean.zarr")
    assert files("out.zarr") == files("clean.zarr") | mine
    assert Path("out.zarr/run").readlink() == Path("../elsewhere")
    fp.verify("out.zarr", {"both": VALUES + 1})


def test_a_users_file_in_the_way_of_the_new_store_stops_the_pack():
    fp.pack(VALUES, "out.zarr")
    Path("out.zarr/notes").write_text("mine")
    before = files(".")
    with pytest.raises(FileExistsError, match="notes: it is no part of the old store"):
        fp.pack({"notes": VALUES}, "out.zarr", overwrite=True)
    assert files(".") == before


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("names", [["step1", "step2", "step10"], ["april", "june", "may"]])
def test_a_forgotten_output_destroys_no_input(names, count):
    names = names[:count]
    for step, name in enumerate(names):
        zarr.create_group(f"{name}.zarr").create_array("a", data=VALUES + step)
    before = files(".")
    message = refusal("pack", *(f"{name}.zarr" for name in names), "--overwrite")
    assert "looks like one of the inputs" in message
    assert files(".") == before


def test_no_verb_takes_the_last_input_for_its_output():
    steps = write_series(3)
    for step, path in enumerate(steps):
        run("pack", path, f"step{step}.zarr")
        np.save(f"step{step}.npy", VALUES)
    before = files(".")
    for call in [
        ["pack", "step0.zarr", "step1.zarr", "step2.zarr"],
        ["unpack", "step0.npy", "step1.npy", "step2.npy"],
        ["unpack", *steps, "--var", "fg_b"],
        ["texture", *steps[:2], "--var", "fg_b"],
        ["trace", "field-lines", "step0.zarr", "step1.zarr", "--at", "0,0,0"],
    ]:
        assert "looks like one of the inputs" in refusal(*call, "--overwrite"), call
    assert files(".") == before


def test_the_same_command_may_be_run_again():
    for step in range(2):
        fp.pack(VALUES + step, f"step{step}.zarr")
    for call in ["step0.zarr", "step1.zarr", "all.zarr"], ["step0.zarr", "smaller.zarr"]:
        run("pack", *call, "--overwrite")
        run("pack", *call, "--overwrite", "--abs", "1")


def test_unpack_does_not_write_npy_under_the_name_of_another_format():
    assert "must end in one of" in refusal("unpack", EXAMPLE, "b.h5", "--var", "fg_b", status=2)


def test_no_part_of_a_store_is_packed_over_it():
    fp.pack(write_series(2), "out.zarr")
    before = files("out.zarr")
    dataset = fp.open("out.zarr")
    for part in [
        dataset.step(1),
        dataset["fg_b"],
        {"b": dataset["fg_b"]},
        {"b": dataset.step(0)["fg_b"]},
        xr.open_dataset("out.zarr", engine="fieldpack")[["fg_b"]],
        xr.open_zarr("out.zarr", group="fsgrid")[["fg_b"]],
        xr.open_zarr("out.zarr", group="fsgrid")["fg_b"].isel(time=0),
        zarr.open_group("out.zarr")["fsgrid/fg_b"],
    ]:
        with pytest.raises(FileExistsError, match="the input"):
            fp.pack(part, "out.zarr", overwrite=True)
    assert files("out.zarr") == before


@pytest.mark.parametrize("output", ["out.zarr", "s3://runs/out.zarr"])
def test_packs_that_race_for_one_output_leave_one_of_their_stores(output, request):
    if output.startswith("s3"):
        request.getfixturevalue("bucket")
    for racer in range(3):
        np.savez(f"{racer}.npz", a=VALUES + racer, b=VALUES + racer)
    for _ in range(5):
        calls = [[*COMMAND, "pack", f"{racer}.npz", output, "--overwrite"] for racer in range(3)]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        racers = [subprocess.Popen(call, **pipes) for call in calls]
        messages = [racer.communicate()[1] for racer in racers]
        assert all("another run" in message for message in messages if message), messages
        winner = round(float(fp.open(output)["a"][0, 0, 0] - VALUES[0, 0, 0]))
        assert racers[winner].returncode == 0
        fp.verify(output, f"{winner}.npz")


def large_store(path):
    """A source that takes long to read, and little room."""
    array = zarr.create_array(path, shape=(5 * 64, 512, 512), chunks=(64, 64, 64), dtype="f4")
    array[::64] = wave((5, 512, 512))
    return array


def started(*arguments, until):
    call = [*COMMAND, *arguments, "--threads", "1"]
    process = subprocess.Popen(call, stderr=subprocess.PIPE, text=True)
    while not until(process):
        assert process.poll() is None
        time.sleep(0.001)
    return process


def has_a_shard(_):
    return Path("out.zarr.partial/store/data/c.0.0.0").exists()


def test_a_run_on_another_host_that_was_taken_for_dead_can_do_no_harm():
    large_store("in.zarr")
    first = started("pack", "in.zarr", "out.zarr", "--overwrite", until=has_a_shard)
    first.send_signal(signal.SIGSTOP)
    (folder,) = Path("out.zarr.partial").glob("run-*")
    silent = folder.rename(folder.with_name(re.sub("^run-[^-]*", "run-far", folder.name)))
    os.utime(silent, (0, 0))
    fp.pack(VALUES, "out.zarr")
    first.send_signal(signal.SIGCONT)
    assert "another run has taken it over" in first.communicate()[1]
    fp.verify("out.zarr", VALUES)
    assert sorted(os.listdir()) == ["in.zarr", "out.zarr"]


def test_resume_notices_a_changed_chunk_of_its_source():
    source = large_store("in.zarr")
    process = started("pack", "in.zarr", "out.zarr", until=has_a_shard)
    process.terminate()
    assert "--resume goes on" in process.communicate()[1]
    source[0, 0, 0] = 7
    assert "inputs have changed" in refusal("pack", "in.zarr", "out.zarr", "--resume")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="this system has no /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_unpack_leaves_nothing(number):
    def is_writing(process):
        return int(Path(f"/proc/{process.pid}/io").read_text().split()[3]) > 1 << 20

    large_store("in.zarr")
    process = started("unpack", "in.zarr", "out.npy", until=is_writing)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == -number
    assert os.listdir() == ["in.zarr"]


def test_a_store_in_s3_that_is_replaced_while_open_is_an_error(bucket):
    fp.pack(VALUES, "s3://runs/out.zarr", chunks=(5, 30, 40))
    field = fp.open("s3://runs/out.zarr")["data"]
    assert_same_bits(field[0], VALUES[0])
    fp.pack(-VALUES, "s3://runs/out.zarr", chunks=(5, 30, 40), overwrite=True)
    with pytest.raises(OSError, match="changed since it was opened"):
        field[...]
    assert sum(1 for _ in bucket.objects.all()) == 3


def test_a_link_to_a_store_stays_a_link():
    fp.pack(VALUES, "real.zarr")
    Path("link.zarr").symlink_to("real.zarr")
    fp.pack(-VALUES, "link.zarr", overwrite=True)
    fp.verify("real.zarr", -VALUES)
    shutil.rmtree("real.zarr")
    assert Path("link.zarr").is_symlink()
