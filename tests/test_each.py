"""`pack --each`, on trees as users have them."""

import os
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import (
    COMMAND,
    EXAMPLE,
    assert_same_bits,
    build,
    compiled,
    files,
    netcdf,
    refusal,
    run,
    stock,
    wave,
)

VALUES = wave((40, 50)) + 300


def climate(path, name="air", values=VALUES):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return netcdf(path, **{name: ("lat lon", values, {})})


@pytest.fixture
def tree():
    climate("in/2001/air.nc")
    climate("in/2001/deep/rain.nc", "rain", VALUES * 1e-8)
    climate("in/wrfout.2001")
    np.save("in/field.npy", VALUES)
    shutil.copy(EXAMPLE, "in/bulk.0000001.vlsv")
    fp.pack(VALUES, "in/old.zarr")
    Path("in/README").write_text("mine")
    return {
        "in/2001/air.nc": "out/2001/air.zarr",
        "in/2001/deep/rain.nc": "out/2001/deep/rain.zarr",
        "in/bulk.0000001.vlsv": "out/bulk.0000001.zarr",
        "in/field.npy": "out/field.zarr",
        "in/old.zarr": "out/old.zarr",
        "in/wrfout.2001": "out/wrfout.2001.zarr",
    }


def each(*options, status=0):
    return run("pack", "--each", "in", "out", *options, status=status)


def summary(done):
    return done.stdout.splitlines()[-1].split(": ")[1]


def names_in(folder):
    return sorted(os.listdir(folder))


@pytest.mark.parametrize(("options", "suffix"), [([], ""), (["--zip"], ".zip")])
def test_each_file_gets_a_store_once(tree, options, suffix):
    with zipfile.ZipFile("in/scripts.zip", "w") as archive:
        archive.writestr("run.sh", "true")
    Path("in/._field.npy").write_bytes(b"of macOS")
    Path("in/loop").symlink_to(".")
    os.mkfifo("in/pipe")
    first = each("--rel-value", "1e-3", *options)
    assert summary(first) == "6 packed, 0 done before, 5 passed over, 0 failed"
    for name in "README", "scripts.zip", "._field.npy", "loop", "pipe":
        assert f"passed over: in/{name}: " in first.stdout
    for source, store in tree.items():
        assert max(fp.verify(store + suffix, source).values()) > 0

    before = {path: path.stat().st_ino for path in Path("out").rglob("*")}
    climate("in/2002/air.nc")
    again = each("--rel-value", "1e-3", "--overwrite", "--threads", "1", *options)
    assert summary(again) == "1 packed, 6 done before, 5 passed over, 0 failed"
    assert {path: path.stat().st_ino for path in before} == before


def test_a_bad_file_does_not_stop_the_others(tree):
    Path("in/2001/a_cut.vlsv").write_bytes(EXAMPLE.read_bytes()[:5000])
    Path("in/empty.nc").touch()
    Path("in/gone.h5").symlink_to("nowhere")
    done = each(status=1)
    assert summary(done) == "6 packed, 0 done before, 1 passed over, 3 failed"
    *failures, last = done.stderr.splitlines()
    assert [line.split(": ")[1] for line in failures] == [
        "in/2001/a_cut.vlsv",
        "in/empty.nc",
        "in/gone.h5",
    ]
    assert last.startswith("fieldpack: 3 of 9 files failed")
    assert names_in("out/2001") == ["air.zarr", "deep"]

    with pytest.raises(fp.IncompleteError, match="3 of 9 files failed") as raised:
        fp.pack_each("in", "out")
    result = raised.value.tree
    assert result.done == {
        Path(key).absolute(): Path(value).absolute() for key, value in tree.items()
    }
    assert "empty" in result.failed[Path("in/empty.nc").absolute()]


def test_a_store_that_is_out_of_date_never_passes_for_done():
    path = Path(climate("in/a.nc"))
    each("--abs", "0.1")
    before = files("out")
    assert "other options" in each("--abs", "0.2", status=1).stderr

    # The size and the time of modification stay as they were.
    status = path.stat()
    climate(path, values=VALUES + 1)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    assert "as it is now: add --overwrite" in each("--abs", "0.1", status=1).stderr
    assert files("out") == before
    assert summary(each("--abs", "0.1", "--overwrite")).startswith("1 packed")
    fp.verify("out/a.zarr", path)

    shutil.move("in", "moved")
    shutil.copytree("moved", "in", copy_function=shutil.copy)
    assert summary(each("--abs", "0.1")).startswith("0 packed, 1 done")

    run("pack", path, "out/a.zarr", "--overwrite")
    assert "without --each" in each(status=1).stderr


def test_no_store_is_given_to_another_file():
    climate("in/a.nc")
    climate("in/b.nc")
    np.save("in/b.npy", VALUES + 1)
    np.save("in/b.nc.npy", VALUES + 2)
    climate("in/c.zarr/d.nc")
    climate("in/c.nc")
    each()
    names = ["a.zarr", "b.nc.npy.zarr", "b.nc.zarr", "b.npy.zarr", "c.nc.zarr", "c.zarr"]
    assert names_in("out") == names

    # Originals are deleted, and others come.
    for name in "a.nc", "b.nc", "b.nc.npy":
        Path("in", name).unlink()
    np.save("in/a.npy", VALUES + 3)
    assert summary(each("--overwrite")).startswith("1 packed, 3 done")
    assert names_in("out") == ["a.npy.zarr", *names]
    assert_same_bits(stock("out/a.zarr", "air"), VALUES)
    assert_same_bits(stock("out/a.npy.zarr"), VALUES + 3)

    climate("in/a")
    assert "the store of a.nc, so it is never replaced" in each("--overwrite", status=1).stderr


@pytest.mark.usefixtures("tree")
def test_a_name_need_be_in_only_one_file():
    options = ["--var", "air", "--var", "fg_*", "--skip", "fg_e", "--region", "lat=:8,x=4:8"]
    done = each(*options, "--bound", "air=abs:0.5", "--bound", "rain=abs:1")
    assert summary(done) == "3 packed, 0 done before, 4 passed over, 0 failed"
    air = fp.open("out/2001/air.zarr")["air"]
    assert (air.shape, air.packed["bound"]) == ((8, 50), "abs:5e-1")
    bulk = fp.open("out/bulk.0000001.zarr")
    assert (bulk.variables, bulk.grid("fsgrid").shape[0]) == (
        ["fg_b", "fg_boundarytype", "fg_rhom"],
        4,
    )
    # The bound of another file's variable leaves these stores as they would be.
    assert summary(each(*options, "--bound", "air=abs:0.5")).startswith("0 packed, 3 done")


@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bound", "rian=lossless"], 'did you mean "rain"'),
        (["--skip", "z*"], "no variable matches"),
        (["--region", "lats=:8"], 'did you mean "lat"'),
        (["--chunks", "0,1"], "length 0"),
    ],
)
def test_a_mistake_is_refused_before_any_work(options, message):
    assert message in refusal("pack", "--each", "in", "out", *options, status=None)
    assert not Path("out").exists()


@pytest.mark.usefixtures("tree")
@pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
def test_a_bound_for_all_files_erases_no_variable():
    fp.pack_each("in", "out", abs=0.01, files=["air.nc", "*/deep/*"])
    assert names_in("out") == ["2001"]
    assert np.allclose(stock("out/2001/deep/rain.zarr", "rain"), VALUES * 1e-8, rtol=0.2, atol=0)
    assert fp.open("out/2001/air.zarr")["air"].packed["abs_bound"] == 0.01


def test_the_folders_may_be_inside_each_other():
    climate("in/a.nc")
    for expected in "1 packed, 0 done", "0 packed, 1 done":
        assert summary(run("pack", "--each", "in", "in/out")).startswith(expected)
    assert "of their own" in refusal("pack", "--each", "in", "in/", status=2)
    assert "one input" in refusal("pack", "--each", "in/a.nc", "out", status=2)
    assert "--each" in refusal("pack", "in/a.nc", "out", "--zip", status=2)
    assert "nothing to pack" in each("--files", "*.vlsv", status=1).stderr
    climate("in/in/b.nc")
    assert "among the inputs" in run("pack", "--each", "in", ".", status=1).stderr
    assert Path("a.zarr").exists()


def test_bare_numbers_and_a_large_file():
    Path("in").mkdir()
    values = np.zeros((9, 1024, 1024), "f4")
    values[:, :40, :50] = VALUES
    values.tofile("in/u.bin")
    fp.pack_each("in", "out", input_dtype="float32", input_shape=values.shape, codec="lz4")
    assert_same_bits(fp.open("out/u.bin.zarr")["data"][...], values)


def test_an_interrupted_run_leaves_whole_stores_and_goes_on():
    Path("in").mkdir()
    for number in range(200):
        np.save(f"in/{number}.npy", VALUES[:4] + number)
    call = [*COMMAND, "pack", "--each", "in", "out", "--zip"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.communicate()
    count = len(names_in("out"))
    assert summary(each("--zip")).startswith(f"{200 - count} packed, {count} done")


@pytest.mark.usefixtures("tree")
def test_a_cluster_packs_as_one_process_does():
    fp.pack_each("in", "alone", rel_value=1e-3)
    Path("in/empty.nc").touch()
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, **addresses) as cluster,
        Client(cluster) as client,
        pytest.raises(fp.IncompleteError) as raised,
    ):
        fp.pack_each("in", "out", rel_value=1e-3, client=client)
    assert "6 packed, 0 done before, 1 passed over, 1 failed" in repr(raised.value.tree)
    assert files("out") == files("alone")


PROGRAMS = {
    "each.c": """
        #include <fieldpack.h>
        #include <stdio.h>
        int main(void) {
          fp_packed_tree tree;
          fp_status status = fp_pack_each("in", "out", (const char *[]){"zip", NULL}, &tree);
          printf("%d %zu %zu %zu %zu\\n%s", status == FP_DAMAGED, tree.packed, tree.done,
                 tree.passed_over, tree.failed, tree.report);
        }""",
    "each.f90": """
        program each
           use fieldpack
           type(fp_packed_tree) :: tree
           integer :: stat
           call fp_pack_each('in', 'out', tree, stat, options=['zip'])
           print '(*(i0, :, 1x))', merge(1, 0, stat == fp_damaged), tree%packed, tree%done, &
              tree%passed_over, tree%failed
           print '(a)', tree%report
        end program""",
    "Each.java": """
        import fieldpack.*;
        public class Each {
          public static void main(String[] arguments) {
            try {
              PackedTree.packEach("in", "out", "zip");
            } catch (PackedTree.Incomplete failure) {
              PackedTree tree = failure.tree();
              System.out.printf("%d %d %d %d %d%n%s",
                  failure.kind() == FieldpackException.Kind.DAMAGED ? 1 : 0, tree.packed(),
                  tree.done(), tree.passedOver(), tree.failed(), tree.report());
            }
          }
        }""",
}


@pytest.mark.xdist_group("install")
@pytest.mark.parametrize("source", PROGRAMS)
def test_other_languages(source, tree, request):
    Path("in/empty.nc").touch()
    fp.pack_each("in", "out", zip=True, files="2001/*")
    Path(source).write_text(PROGRAMS[source])
    counts, *report = build(*compiled(source, request), cwd=".").splitlines()
    assert counts == "1 4 2 1 1"
    assert "failed: in/empty.nc: the file is empty" in report
    fp.verify(tree["in/field.npy"] + ".zip", "in/field.npy")
