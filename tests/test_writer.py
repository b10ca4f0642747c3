"""A store that many processes write has what one array of all their blocks would give."""

import itertools
import multiprocessing
import os
import signal
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_within, wave

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
SHAPE = (70, 45, 80)
VOLUME = {"u": fp.Variable(SHAPE, "f4", ("x", "y", "z"), {"units": "m/s"})}
HALVES = [np.s_[0:37, 0:45, 0:80], np.s_[37:70, 0:45, 0:80]]


def volume(step):
    return wave(SHAPE, seed=step).astype("f4")


def put(writer, step, values, boxes=HALVES, name="u"):
    for box in boxes:
        writer.put(step, name, values[box], [side.start for side in box])


def write_steps(writer, steps):
    for step in steps:
        put(writer, step, volume(step))
        writer.finish_step(step, 10.0 * step)


def random_boxes(box, random, depth=3):
    """Cuts `box` again and again, so that the cuts of one part do not go on through the others."""
    axis = random.integers(len(box))
    side = box[axis]
    if depth == 0 or side.stop - side.start < 2:
        return [box]
    cut = int(random.integers(side.start + 1, side.stop))
    halves = slice(side.start, cut), slice(cut, side.stop)
    parts = [(*box[:axis], half, *box[axis + 1 :]) for half in halves]
    return [leaf for part in parts for leaf in random_boxes(part, random, depth - 1)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"abs": 1e-3},
        {"abs": 1e-3, "codec": "predictive", "chunks": (16, 16, 16)},
        {"abs": 1e-3, "codec": "smallest"},
        {"abs": 1e-3, "codec": "zfp"},
        {"abs": 1e-3, "shards": False, "order": "F"},
        {"abs": 1e-3, "chunks": {"time": 2}},
        {"rel_value": 1e-3},
        {"rel_range": 1e-3},
    ],
    ids=str,
)
def test_any_decomposition_from_buffers_with_ghost_cells(options):
    random = np.random.default_rng(len(str(options)))
    steps = np.stack([volume(step) for step in range(3)])
    with fp.create("out.zarr", VOLUME, **options) as writer:
        for step, values in enumerate(steps):
            for box in random_boxes(tuple(slice(0, side) for side in SHAPE), random):
                buffer = np.pad(values[box], 2, constant_values=np.nan)
                buffer = np.asarray(
                    buffer, random.choice(["f4", "f8"]), order=random.choice(["C", "F"])
                )
                start = [side.start for side in box]
                fp.open_writer("out.zarr").put(step, "u", buffer[2:-2, 2:-2, 2:-2], start)
            writer.finish_step(step, step)
    assert os.listdir() == ["out.zarr"]

    stored = xr.open_zarr("out.zarr")["u"]
    assert (stored.dims, stored.units) == (("time", "x", "y", "z"), "m/s")
    kind = next(iter(options), None)
    for found, values in zip(stored.values, steps, strict=True):
        if kind is None:
            assert_array_equal(found, values)
        else:
            assert_within(found, values, kind.replace("_", "-"), 1e-3)
    fp.verify("out.zarr")
    assert fp.open("out.zarr")["u"].packed["max_error"] >= abs(stored.values - steps).max() * 0.999


def test_ranks_encode_their_own_chunks_and_get_the_bytes_of_one_block():
    whole = [tuple(slice(0, side) for side in SHAPE)]
    quarters = list(
        itertools.product([np.s_[0:32], np.s_[32:70]], [np.s_[0:45]], [np.s_[0:64], np.s_[64:80]])
    )
    for store, boxes in [("one.zarr", whole), ("four.zarr", quarters)]:
        with fp.create(store, VOLUME, abs=1e-2, chunks=(32, 32, 32)) as writer:
            write_steps(writer, [0])
            put(writer, 1, volume(1), boxes)
            left = sum(path.stat().st_size for path in Path(f"{store}.open").glob("*/1/*"))
            assert 0 < left < volume(1).nbytes / 2
            writer.finish_step(1, 10)
    fp.pack(
        {"u": np.stack([volume(0), volume(1)])}, "packed.zarr", abs=1e-2, chunks=(1, 32, 32, 32)
    )
    for store in ["one.zarr", "four.zarr"]:
        assert_array_equal(fp.open(store)["u"][...], fp.open("packed.zarr")["u"][...])


def test_coordinates_constants_vectors_integers_and_scalars():
    arrays = {
        "b": fp.Variable((40, 50, 3), "f4", ("y", "x", "component_3")),
        "kind": fp.Variable((40, 50), "i2", ("y", "x")),
        "energy": fp.Variable((), attrs={"units": "J"}),
        "ground": fp.Variable((40, 50), "f4", ("y", "x"), constant=True),
    }
    x = xr.DataArray(np.arange(50) / 7, attrs={"units": "km"})
    time_attrs = {"units": "days since 2001-01-01"}
    b, ground = wave((4, 40, 50, 3)).astype("f4"), wave((40, 50)).astype("f4")
    with fp.create(
        "out.zarr", arrays, coords={"x": x}, attrs={"run": 7}, time_attrs=time_attrs, abs=1e-4
    ) as writer:
        writer.put(0, "ground", ground)
        for step in range(4):
            for component in range(3):
                writer.put(step, "b", b[step, ..., component, None], (0, 0, component))
            writer.put(step, "kind", np.full((40, 50), step, "i2"))
            writer.put(step, "kind", np.empty((0, 50), "i2"), (40, 0))
            writer.put(step, "energy", step / 3)
            writer.finish_step(step, step)

    run = xr.load_dataset("out.zarr", engine="zarr")
    assert_allclose(run["b"], b, rtol=0, atol=1e-4)
    assert_allclose(run["ground"], ground, rtol=0, atol=1e-4)
    assert_array_equal(run["kind"][:, 5, 5], range(4))
    assert_array_equal(run["energy"], np.arange(4) / 3)
    assert_array_equal(run["x"], x)
    assert (run.x.units, run.run, run.time[3]) == ("km", 7, np.datetime64("2001-01-04"))


def test_a_shared_bound_erases_no_variable_in_any_step():
    arrays = VOLUME | {"ground": fp.Variable(SHAPE, "f4", constant=True)}
    steps = [volume(0) + 500, (volume(1) + 500) * 1e-9, volume(2) + 500]
    steps[2][37:] *= 1e-9
    with fp.create("out.zarr", arrays, abs=1e-3) as writer:
        writer.put(0, "ground", volume(9))
        for step, values in enumerate(steps):
            put(writer, step, values)
            writer.finish_step(step, step)
    stored = fp.open("out.zarr")["u"]
    assert_allclose(stored[...], steps, rtol=0.2)
    assert abs(stored[...] - steps).max() <= stored.packed["abs_bound"] <= 1e-3


def test_fill_values_and_zeros_stay_exact():
    values = np.maximum(volume(0), 0)
    values[:20, :20], values[50, 3] = 9.96921e36, np.nan
    with fp.create("out.zarr", VOLUME, abs=1e-2) as writer:
        write_steps(writer, [0])
        put(writer, 1, values)
        writer.finish_step(1, 10)
    stored = fp.open("out.zarr")["u"]
    is_special = ~(values > 0) | (values > 1e30)
    assert_array_equal(stored[1][is_special], values[is_special])
    assert stored.packed["markers"] == [np.float32(9.96921e36)]


def test_ranks_may_run_ahead_of_the_one_that_finishes():
    with fp.create("out.zarr", VOLUME, abs=1e-3) as writer:
        put(writer, 1, volume(1), HALVES[:1])
        put(writer, 2, volume(2))
        write_steps(writer, [0])
        put(writer, 1, volume(1), HALVES[1:])
        with pytest.raises(ValueError, match="in order"):
            writer.finish_step(2, 20)
        writer.finish_step(1, 10)
        writer.finish_step(2, 20)
    assert_allclose(
        fp.open("out.zarr")["u"][...], [volume(step) for step in range(3)], rtol=0, atol=1e-3
    )


@pytest.mark.parametrize("step", [0, 1])
def test_a_block_that_is_missing_or_put_twice_is_refused(step):
    writer = fp.create("out.zarr", VOLUME)
    write_steps(writer, range(step))
    with pytest.raises(ValueError, match="u: no block of it"):
        writer.finish_step(step, 100)
    put(writer, step, volume(step), HALVES[:1])
    with pytest.raises(ValueError, match=r"u: no block .* index \[37, 0, 0\]"):
        writer.finish_step(step, 100)
    with pytest.raises(ValueError, match="already"):
        put(fp.open_writer("out.zarr"), step, volume(7), HALVES[:1])
    with pytest.raises(ValueError, match="never finished"):
        writer.close()

    put(writer, step, volume(step), HALVES[1:])
    writer.finish_step(step, 100)
    assert_array_equal(fp.open("out.zarr")["u"][step], volume(step))
    with pytest.raises(ValueError, match="finished already"):
        put(writer, step, volume(step))

    put(writer, step + 1, volume(0), [HALVES[0], np.s_[36:70, 0:45, 0:80]])
    with pytest.raises(ValueError, match=r"\[0:37, 0:45, 0:80\] and \[36:70, 0:45, 0:80\] overlap"):
        writer.finish_step(step + 1, 200)
    assert fp.open("out.zarr")["u"].shape[0] == writer.step_count == step + 1


def test_a_block_that_the_file_system_has_damaged_is_refused():
    writer = fp.create("out.zarr", VOLUME, abs=1e-3)
    write_steps(writer, [0])
    put(writer, 1, volume(1))
    with min(Path("out.zarr.open").glob("*/1/*")).open("r+b") as block:
        block.seek(100)
        block.write(bytes(8))
    with pytest.raises(fp.DamagedError, match="not as it was written"):
        writer.finish_step(1, 10)
    fp.verify("out.zarr")


def test_wrong_calls_name_their_cause():
    for arrays, options, cause in [
        ({}, {}, "no variable"),
        ({"time": fp.Variable(())}, {}, "adds the dimension"),
        ({"u": fp.Variable((3, 0))}, {}, "is empty"),
        ({"u": fp.Variable((3, 4), dims="x")}, {}, "names for 1"),
        (VOLUME | {"v": fp.Variable((3,), dims="x")}, {}, "length 70 in u, and 3 in v"),
        (VOLUME, {"bounds": {"w": "abs:1"}}, '"w"'),
        (VOLUME, {"append": True, "overwrite": True}, "neither"),
    ]:
        with pytest.raises((ValueError, KeyError), match=cause):
            fp.create("out.zarr", arrays, **options)
    with pytest.raises(FileNotFoundError, match="no run"):
        fp.open_writer("out.zarr")
    assert os.listdir() == []

    writer = fp.create("out.zarr", VOLUME)
    for name, values, start, cause in [
        ("w", volume(0), None, '"w"'),
        ("u", volume(0)[0], None, "3 axes"),
        ("u", volume(0), (1, 0, 0), "does not fit"),
        ("u", volume(0), (2**64 - 1, 0, 0), "does not fit"),
        ("u", np.zeros(SHAPE, "i4"), None, "cannot take int32"),
    ]:
        with pytest.raises((ValueError, KeyError), match=cause):
            writer.put(0, name, values, start)
    write_steps(writer, [0])
    for time in [0, -1, np.nan]:
        with pytest.raises(ValueError, match="time"):
            writer.finish_step(1, time)


def test_an_old_store_stays_until_the_first_step_replaces_it():
    fp.pack(np.arange(4), "out.zarr")
    with pytest.raises(FileExistsError):
        fp.create("out.zarr", VOLUME)
    with fp.create("out.zarr", VOLUME, overwrite=True) as writer:
        assert fp.open("out.zarr").variables == ["data"]
        write_steps(writer, [0, 1])
    assert fp.open("out.zarr")["u"].shape == (2, *SHAPE)


def run_and_die():
    writer = fp.create("out.zarr", VOLUME, abs=1e-3, append=True)
    write_steps(writer, [0, 1])
    put(writer, 2, volume(99))
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_restart_loses_only_the_open_step():
    process = multiprocessing.get_context("fork").Process(target=run_and_die)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    fp.verify("out.zarr")
    survivor = fp.open_writer("out.zarr")

    for arrays, options, cause in [
        ({"u": fp.Variable(SHAPE, "f8", ("x", "y", "z"))}, {}, "now defined as float64"),
        (VOLUME, {"abs": 1e-2}, "grows only so"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fp.create("out.zarr", arrays, append=True, **options)
    with fp.create("out.zarr", VOLUME | {"v": VOLUME["u"]}, abs=1e-3, append=True) as writer:
        assert (writer.step_count, writer.last_time) == (2, 10)
        with pytest.raises(ValueError, match="run is over"):
            put(survivor, 2, volume(99))
        for step in [2, 3]:
            put(writer, step, volume(-step % 9), name="v")
            write_steps(writer, [step])

    run = xr.load_dataset("out.zarr", engine="zarr")
    assert_allclose(run["u"], [volume(step) for step in range(4)], rtol=0, atol=1e-3)
    assert run["v"][:2].isnull().all()
    assert_allclose(run["v"][2:], [volume(7), volume(6)], rtol=0, atol=1e-3)
    assert os.listdir() == ["out.zarr"]


def test_a_restart_on_another_grid_is_refused():
    with fp.create("out.zarr", VOLUME, coords={"x": np.arange(70.0)}) as writer:
        write_steps(writer, [0])
    writer = fp.create("out.zarr", VOLUME, coords={"x": np.arange(70.0) + 1}, append=True)
    with pytest.raises(fp.DamagedError, match="x"):
        write_steps(writer, [1])


def put_half(writer, step, half):
    put(writer, step, volume(step), [HALVES[half]])


def test_a_pool_of_processes_writes_while_the_store_is_read():
    with (
        fp.create("out.zarr", VOLUME) as writer,
        multiprocessing.get_context("fork").Pool(2) as pool,
    ):
        for step in range(3):
            pool.starmap(put_half, [(writer, step, half) for half in range(2)])
            writer.finish_step(step, step)
            assert_array_equal(xr.open_zarr("out.zarr")["u"][-1], volume(step))


@pytest.mark.parametrize("codec", ["auto", "smallest"])
def test_a_run_that_begins_at_rest_is_stored_as_well_as_any(codec):
    x, y, z = np.ogrid[:70, :45, :80]
    smooth = np.float32(np.sin(x / 9 + y / 7) * np.cos(z / 11 + x / 20))
    sizes = []
    for first in [0 * abs(smooth), smooth]:
        with fp.create("out.zarr", VOLUME, abs=1e-4, codec=codec, overwrite=True) as writer:
            for step, values in enumerate([first, -smooth]):
                writer.put(step, "u", values)
                packed = writer.finish_step(step, step)
        sizes.append(packed.variables["u"].stored_bytes)
        assert_allclose(xr.open_zarr("out.zarr")["u"][1], -smooth, rtol=0, atol=1e-4)
    assert sizes[0] <= 1.1 * sizes[1]
