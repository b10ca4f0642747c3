"""The manners of the Python package, and its ties to xarray and Dask."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_array_equal
from support import (
    EXAMPLE,
    assert_same_bits,
    assert_within,
    counting_reads,
    each_real,
    files,
    real,
    stock,
    wave,
    write_series,
)
from vlsv_writer import Writer

VALUES = wave((40, 50, 60))


def test_only_numpy_is_imported():
    code = "import sys, fieldpack; print(*{name.split('.')[0] for name in sys.modules})"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "fieldpack"} <= set(imported)
    assert not {"xarray", "zarr", "dask", "distributed", "pandas"} & set(imported)


@pytest.mark.parametrize(
    ("exception", "call"),
    [
        (FileNotFoundError, lambda _: fp.open("none.vlsv")),
        (FileNotFoundError, lambda file: fp.pack(file, "none/out.zarr")),
        (FileExistsError, lambda file: fp.pack(file, ".." + os.sep + Path.cwd().name)),
        (KeyError, lambda file: file["rho"]),
        (KeyError, lambda file: file.vdf(2, "helium")),
        (KeyError, lambda file: file["proton/vg_rho"].cells([10**9])),
        (ValueError, lambda file: file["proton/vg_rho"].cells([-1])),
        (ValueError, lambda file: file["fg_b"].at([1e30, 0, 0])),
        (ValueError, lambda file: file["fg_b"].at([0, 0])),
        (ValueError, lambda file: file["fg_b"].at([0, 0, 0], method="cubic")),
        (ValueError, lambda file: file["fg_b"].read(out=np.zeros(3, "f4"))),
        (
            ValueError,
            lambda file: file["fg_b"].read((0, 0, 0), out=np.broadcast_to(np.float32(0), 3)),
        ),
        (ValueError, lambda file: fp.pack(file, "out.zarr", rel=1e-3)),
        (ValueError, lambda file: fp.pack(file, "out.zarr", abs=1, rate=8)),
        (ValueError, lambda _: fp.open(__file__)),
        (TypeError, lambda _: fp.pack(np.zeros(2, "f4,i4"), "out.zarr")),
        (MemoryError, lambda file: file["fg_b"].resampled(1e6).read()),
    ],
)
def test_each_failure_is_a_fitting_exception(exception, call):
    with pytest.raises(exception):
        call(fp.open(EXAMPLE))


def test_reprs_say_what_a_thing_is():
    file = fp.open(EXAMPLE)
    assert "fg_b: float32 (62, 1, 49, 3) T" in repr(file)
    assert "'fg_b' float32 (x: 62, y: 1, z: 49, component_3: 3) T" in repr(file["fg_b"])


def test_all_that_is_lazy_pickles(monkeypatch):
    monkeypatch.chdir(EXAMPLE.parent)
    file = fp.open(EXAMPLE.name)
    vdf = file.vdf(file.population().cells[3])
    things = file, file["fg_b"].magnitude().resampled(0.5).select(np.s_[::2]), vdf
    pickled = pickle.dumps(things)
    monkeypatch.chdir("/")
    copies = pickle.loads(pickled)
    assert copies[0].variables == file.variables
    assert_same_bits(copies[1][...], things[1][...])
    assert_same_bits(copies[2].dense(), vdf.dense())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_before_and_after_a_fork():
    values = wave((128, 128, 128))
    fp.pack(values, "out.zarr", threads=2)
    field = fp.open("out.zarr")["data"]
    field.read(threads=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: (
            assert_same_bits(field.read(threads=2), values),
            fp.pack(values, "child.zarr", threads=2),
        )
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_ctrl_c_stops_a_pack_and_other_threads_run_meanwhile():
    def interrupt():
        while not Path("out.zarr.partial").exists():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    # dask-jobqueue replaces it when it is imported.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    endless = np.broadcast_to(VALUES, (10**7, *VALUES.shape))
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        fp.pack(endless, "out.zarr", abs=0.1)
    assert not list(Path().iterdir())


def test_a_dask_array_is_computed_piece_by_piece():
    lazy = da.from_array(VALUES, (15, 50, 25)) * 2
    fp.pack(lazy, "out.zarr", abs=0.1)
    assert_within(stock("out.zarr"), VALUES * 2, "abs", 0.1)
    with pytest.raises(ZeroDivisionError):
        fp.pack(lazy.map_blocks(lambda _: 1 // 0, meta=VALUES[:0]), "broken.zarr")


@pytest.mark.parametrize("steps", [10, 70], ids=["in memory", "through a file"])
@pytest.mark.parametrize("wrap", [da.asarray, lambda lazy: xr.DataArray(lazy, name="data")])
def test_each_task_of_a_dask_array_runs_once(steps, wrap):
    runs = []

    def compute(block_id):
        runs.append(block_id)
        return np.full((10, 512, 512), block_id[0], "f4")

    chunks = (10,) * (steps // 10), (512,), (512,)
    lazy = da.map_blocks(compute, chunks=chunks, meta=np.empty((0, 0, 0), "f4"))
    fp.pack(wrap(lazy), "out.zarr", rel_range=1e-3, codec="lz4")
    assert sorted(runs) == [(index, 0, 0) for index in range(steps // 10)]
    assert_array_equal(fp.open("out.zarr")["data"][:, 500, 3].round(), np.arange(steps) // 10)
    assert [path.name for path in Path().iterdir()] == ["out.zarr"]


@pytest.mark.parametrize("chunked", [False, True])
def test_xarray_objects(chunked):
    times = np.arange(40).astype("M8[h]").astype("M8[ns]")
    coords = {"time": times, "x": wave((60,), "f8"), "height": ("y", wave((50,)))}
    air = xr.DataArray(VALUES, coords, ["time", "y", "x"], "air", {"units": "K", "n": np.int8(2)})
    air = air.chunk(time=7) if chunked else air
    for source, group in (
        (air, None),
        (air.to_dataset(), None),
        (xr.DataTree.from_dict({"a": air.to_dataset()}), "a"),
    ):
        fp.pack(source, "out.zarr", abs=0.1, overwrite=True)
        found = xr.open_zarr("out.zarr", group=group)["air"]
        xr.testing.assert_equal(found.coords.to_dataset(), air.coords.to_dataset())
        xr.testing.assert_allclose(found, air, rtol=0, atol=0.1)
        assert air.attrs.items() <= found.attrs.items()


def test_xarray_reads_lists_alone_and_gives_dask_large_tasks():
    values = np.broadcast_to(wave((400, 1, 1)), (400, 200, 100))
    fp.pack(xr.DataArray(values, dims=["t", "y", "x"]), "out.zarr", codec="none")
    lazy = xr.open_dataset("out.zarr", engine="fieldpack")["data"]
    with counting_reads() as reads:
        ends = lazy.isel(t=[399, 0, 399]).values
    assert_array_equal(ends, values[[399, 0, 399]])
    assert reads.bytes < values.nbytes / 4

    eager = xr.DataArray(wave((9, 8, 7)), dims=["t", "y", "x"])
    fp.pack(eager, "small.zarr")
    small = xr.open_dataset("small.zarr", engine="fieldpack", cache=False)["data"]
    for keys in (
        {"t": 2, "x": [5, 1]},
        {"t": [3, 4], "y": slice(6, 1, -2), "x": [6, 0, 0]},
        {"y": []},
    ):
        assert_array_equal(small.isel(keys), eager.isel(keys))

    chunked = xr.open_dataset("out.zarr", engine="fieldpack", chunks={})["data"]
    assert chunked.chunks == ((192, 192, 16), (200,), (100,))

    dims = ["t", "y", "x"]
    mixed = {"a": (dims, values), "b": (dims, values.astype("f8")), "c": (dims[1:], values[0])}
    fp.pack(xr.Dataset(mixed), "mixed.zarr", codec="lz4")
    assert xr.open_dataset("mixed.zarr", engine="fieldpack", chunks={}).chunks["t"][0] == 192


def test_a_masked_array_stays_masked():
    masked = np.ma.masked_greater(VALUES, 50)
    fp.pack(masked, "out.zarr", abs=0.1)
    assert (xr.open_zarr("out.zarr")["data"].isnull().values == masked.mask).all()


@pytest.mark.parametrize("form", ["file", "store"])
def test_the_xarray_backend(form):
    path = real("vlsv/ionosphere_amr1.vlsv")
    expected = np.load(path.with_suffix(".expected.npz"))
    if form == "store":
        fp.pack(path, path := "out.zarr")
    flat = xr.open_dataset(path, engine="fieldpack")
    assert not flat["fg_b"].variable._in_memory
    assert (flat["fg_b"].units, flat["x"].units, flat.attrs["time"]) == ("T", "m", expected["time"])
    assert_same_bits(
        flat["proton/vg_rho"][3:, [5, 2], ::-3].values,
        expected["grid/proton/vg_rho"][3:, [5, 2], ::-3],
    )
    edges = np.linspace(*expected["fg_extent"][2::3], 35)
    np.testing.assert_allclose(flat["z"], (edges[1:] + edges[:-1]) / 2)
    tree = xr.open_datatree(path, engine="fieldpack", level=0, chunks={})
    assert tree["vg/proton__vg_rho"].shape == (21, 18, 17)
    assert_same_bits(pickle.loads(pickle.dumps(tree))["fsgrid/fg_b"].values, expected["fg/fg_b"])
    assert_same_bits(tree["ionosphere/nodes"].values, expected["ig_nodes"])


@pytest.mark.parametrize("name", each_real("vlsv*/*.vlsv"))
def test_xarray_opens_every_file_by_its_name(name):
    assert set(fp.open(real(name)).variables) <= set(xr.open_dataset(real(name)).load().variables)
    assert xr.open_datatree(real(name)).children


class DieOnce(WorkerPlugin):
    """Kills the first worker to start a second task, a moment into that."""

    def __init__(self, mark):
        self.mark, self.started = mark, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if self.started == 2 and not self.mark.exists():
            self.mark.touch()
            threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGKILL]).start()


def test_a_cluster_that_loses_a_worker_writes_the_same_store():
    series, mark = write_series(12), Path("killed").resolve()
    # With a last file this much larger, a shard spans two steps, so that there are several tasks.
    padding = np.zeros(200 << 20, "u1")
    Writer.copy_of(series[-1]).add("MESH_GHOST_LOCALIDS", padding, mesh="unused").save(series[-1])
    alone = fp.pack(series, "alone.zarr", rel_value=1e-3)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        client.register_plugin(DieOnce(mark))
        assert fp.pack(series, "shared.zarr", rel_value=1e-3, client=client) == alone
    assert mark.exists()
    assert files("shared.zarr") == files("alone.zarr")
    assert xr.open_dataset(series, engine="fieldpack")["time"].values.tolist() == list(range(12))


def test_threads_may_fill_interleaved_parts_of_one_array():
    values = wave((4, 40, 50, 60))
    fp.pack(values, "out.zarr")
    field, out = fp.open("out.zarr")["data"], np.zeros((40, 50, 60, 4), np.float32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: field.read(part, out=out[..., part]), range(4)))
    assert_same_bits(out, np.moveaxis(values, 0, -1))


def test_threads_that_fill_one_array_take_turns():
    streams = [fp.zfp.compress_numpy(np.full((128,) * 3, value, np.float32)) for value in range(4)]
    out = np.zeros((128,) * 3, np.float32)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            list(pool.map(lambda stream: fp.zfp.decompress_numpy(stream, out=out), streams))
            assert out.min() == out.max()


def test_an_output_may_not_overlap_its_input():
    stream = fp.zfp.compress_numpy(np.ones(1000, np.float32))
    memory = np.frombuffer(bytearray(stream.ljust(4000, b"\0")), np.uint8)
    with pytest.raises(ValueError, match="overlaps the input"):
        fp.zfp.decompress_numpy(memory, out=memory.view(np.float32))


def test_each_thread_gets_its_own_exception():
    together = threading.Barrier(4)

    class Failing:
        shape, dtype, ndim = (50, 50), np.dtype("f4"), 2

        def __init__(self, number):
            self.error = KeyError(number)

        def __getitem__(self, _):
            together.wait(30)
            raise self.error

    def pack(number):
        source = Failing(number)
        with pytest.raises(KeyError) as raised:
            fp.pack(source, f"{number}.zarr", threads=1)
        return raised.value is source.error

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(pack, range(40)))
