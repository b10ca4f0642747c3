"""Stores that grow, are joined and are reshaped, at their usual size and at ten times that"""

import itertools
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import fieldpack as fp
import numpy as np
import xarray as xr

from .support import cost_of, extended, field, heading, one_core, race, row

#: Where the blocks of four ranks meet, along each of the first two axes of 256³ values.
CUTS = {"aligned": 128, "not aligned": 100}


def writing_step(values: np.ndarray, cut: int, options: dict) -> Callable[[], None]:
    """A call that writes the next step, as four ranks would in turn."""
    arrays = {"u": fp.Variable(values.shape, values.dtype)}
    writer = fp.create("run.zarr", arrays, overwrite=True, **options)
    halves = [slice(0, cut), slice(cut, None)]

    def write_step() -> None:
        step = writer.step_count
        for rows, columns in itertools.product(halves, halves):
            writer.put(step, "u", values[rows, columns], (rows.start, columns.start, 0))
        writer.finish_step(step, step)

    return write_step


def compare_writer_with_pack() -> None:
    values = extended(field("turb_vorticity_f32"), (256, 256, 256))
    bound = 1e-3 * float(np.ptp(values))
    cases = {
        "`abs`": {"abs": bound},
        "`abs`, `predictive`": {"abs": bound, "codec": "predictive"},
        "`rel_value`": {"rel_value": 1e-3},
        "Lossless": {},
        "`rel_range`": {"rel_range": 1e-3},
    }
    heading("A step of 256³, over `pack`", "`pack`, ms", "First step", *CUTS, "Fortran's order")
    for name, options in cases.items():
        ratios = []
        for order, cut in [*itertools.product("C", CUTS.values()), ("F", CUTS["not aligned"])]:
            ordered = np.asarray(values, order=order)

            def pack(ordered=ordered, options=options) -> None:
                fp.pack(ordered, "packed.zarr", overwrite=True, **options)

            write_step = writing_step(ordered, cut, options)
            with one_core():
                (first,) = race(write_step, rounds=1)
                packing, writing = race(pack, write_step)
            ratios.append(writing / packing)
            if len(ratios) == 1:
                of_first_case = [1e3 * packing, first / packing]
        row(name, *of_first_case, *ratios)


def write_months(count: int) -> None:
    """Files of 30 daily maps of 192 × 288, each with its own epoch."""
    maps = extended(field("climate_trefht_f32"), (30, 192, 288))
    shutil.rmtree("months", ignore_errors=True)
    Path("months").mkdir()
    for month in range(count):
        times = np.datetime64("2001-01-01") + np.arange(30 * month, 30 * (month + 1))
        coords = {"time": times, "lat": np.linspace(-90, 90, 192), "lon": np.arange(288) * 1.25}
        values = maps + np.float32(0.037 * month)
        data = xr.Dataset({"tas": (("time", "lat", "lon"), values)}, coords)
        data.to_netcdf(f"months/{month:04}.nc")


def inodes(path: str) -> int:
    return 1 + sum(1 for _ in Path(path).rglob("*"))


#: Each task has its code, and the output whose inodes are counted.
TASKS = {
    "join them": ("fp.pack('months', 'joined.zarr', abs=0.01)", "joined.zarr"),
    "the same with xarray, lossless": (
        "import xarray; xarray.open_mfdataset('months/*.nc').to_zarr('xarray.zarr')",
        "xarray.zarr",
    ),
    "join them in a zip file": ("fp.pack('months', 'one.zarr.zip', abs=0.01)", "one.zarr.zip"),
    "chunk them along all of time": (
        "fp.pack('months', 'points.zarr', abs=0.01, chunks='time=-1,lat=8,lon=8')",
        "points.zarr",
    ),
    "crop them to a quarter": (
        "fp.pack('months', 'part.zarr', abs=0.01, region='lat=:96,lon=:144')",
        "part.zarr",
    ),
    "pack each": ("fp.pack_each('months', 'stores', abs=0.01, zip=True)", "stores"),
    "find that each is done": ("fp.pack_each('months', 'stores', abs=0.01, zip=True)", "stores"),
    "join those stores": ("fp.pack('stores', 'copied.zarr')", "copied.zarr"),
    "begin a growing store": (
        "fp.pack('months', 'grown.zarr', abs=0.01, append=True)",
        "grown.zarr",
    ),
    "append one more": ("fp.pack('last.nc', 'grown.zarr', append=True)", "grown.zarr"),
    "verify against that one": ("fp.verify('grown.zarr', 'last.nc')", "grown.zarr"),
}


def costs_of_tasks(month_count: int) -> dict[str, list[float]]:
    write_months(month_count + 1)
    Path(f"months/{month_count:04}.nc").replace("last.nc")
    costs = {}
    for name, (code, output) in TASKS.items():
        cost = cost_of(code)
        costs[name] = [cost.seconds, cost.megabytes, inodes(output)]
    for output in {output for _, output in TASKS.values()}:
        shutil.rmtree(output, ignore_errors=True)
        Path(output).unlink(missing_ok=True)
    return costs


def compare_sizes() -> None:
    usual = costs_of_tasks(12)
    tenfold = costs_of_tasks(120)
    heading("12 files of 6.6 MB", "s", "Tenfold", "MB", "Tenfold", "Inodes", "Tenfold")
    for name in TASKS:
        row(name, *itertools.chain(*zip(usual[name], tenfold[name], strict=True)))


def time_long_run() -> None:
    """What a step costs once a store has many."""
    values = extended(field("turb_vorticity_f32"), (64, 64, 64))
    arrays = {name: fp.Variable(values.shape, values.dtype) for name in "uvwp"}
    bounds = {name: f"abs:{1e-3 * np.ptp(values)}" for name in arrays}
    heading("Four variables of 64³, after so many steps", "ms for a step", "Inodes")
    with fp.create("long.zarr", arrays, bounds=bounds) as writer:
        for step_count in [100, 1000]:
            seconds = []
            for step in range(writer.step_count, step_count):
                changed = values * (1 + 1e-4 * step)
                start = time.perf_counter()
                for name in arrays:
                    writer.put(step, name, changed)
                writer.finish_step(step, step)
                seconds.append(time.perf_counter() - start)
            row(step_count, 1e3 * float(np.mean(seconds[-64:])), inodes("long.zarr"))
    step = dict.fromkeys(arrays, values)
    (packing,) = race(
        lambda: fp.pack(step, "one.zarr", bounds=bounds, overwrite=True), clock=time.perf_counter
    )
    row("`pack` of one step", 1e3 * packing, inodes("one.zarr"))


def run() -> None:
    compare_writer_with_pack()
    time_long_run()
    compare_sizes()
