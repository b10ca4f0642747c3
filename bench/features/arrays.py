"""What a user of NetCDF and Zarr does, on a field on which nothing was tuned.

The peer's store is *plain*: what xarray writes by default, which is lossless with zstd.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import fieldpack as fp
import h5py
import hdf5plugin
import iris_sample_data
import netCDF4
import numpy as np
import xarray as xr
import zarr
import zfpy
from matplotlib.figure import Figure

from ..support import extended
from .programs import WRITER_STEPS, save_boxes
from .task import Task

SOURCE = Path(iris_sample_data.path, "A1B_north_america.nc")
LARGE_SHAPE = (730, 145, 192)
#: In kelvins. It is about a thousandth of the field's range.
BOUND = 0.05
PATCH = (8, 16, 16)
PATCH_COUNT = 64


def write(values: np.ndarray) -> str:
    """Writes in.nc, our store of it, and the plain one. Returns a title."""
    steps, rows, columns = values.shape
    coords = {
        "time": ("time", np.arange(steps, dtype=float), {"units": "days since 2000-01-01"}),
        "y": ("y", 1e5 * np.arange(rows), {"units": "m"}),
        "x": ("x", 1e5 * np.arange(columns), {"units": "m"}),
    }
    dataset = xr.Dataset({"air": (list(coords), values, {"units": "K"})}, coords)
    dataset.to_netcdf("in.nc")
    shutil.rmtree("plain.zarr", ignore_errors=True)
    dataset.to_zarr("plain.zarr")
    fp.pack("in.nc", "ours.zarr", abs=BOUND, overwrite=True)
    return f"NetCDF of {values.nbytes / 1e6:.3g} MB"


def air_temperature() -> np.ndarray:
    with netCDF4.Dataset(SOURCE) as file:
        return np.asarray(file["air_temperature"][...])


def write_small() -> str:
    return write(air_temperature())


def write_large() -> str:
    return write(extended(air_temperature(), LARGE_SHAPE))


def ours() -> fp.Field:
    return fp.open("ours.zarr")["air"]


def ours_in_xarray() -> xr.DataArray:
    return xr.open_dataset("ours.zarr", engine="fieldpack")["air"]


def plain() -> zarr.Array:
    return zarr.open_array("plain.zarr/air")


def plain_in_xarray(**options: object) -> xr.DataArray:
    return xr.open_dataset("plain.zarr", engine="zarr", **options)["air"]


def source_in_xarray(**options: object) -> xr.Dataset:
    return xr.open_dataset("in.nc", **options)


def save_with_h5z(values: np.ndarray, steps: int) -> None:
    with h5py.File("out/zfp.h5", "w") as file:
        chunks = (1, *np.minimum(values.shape, 32))
        options = hdf5plugin.Zfp(accuracy=BOUND)
        array = file.create_dataset("u", (steps, *values.shape), "f4", chunks=chunks, **options)
        for step in range(steps):
            array[step] = values


def writing() -> Iterator[Task]:
    values = source_in_xarray()["air"].values
    bound = f"abs={BOUND}"
    yield Task(
        "Pack",
        "h5py, H5Z-ZFP",
        lambda: save_with_h5z(source_in_xarray()["air"].values, steps=1),
        python=lambda: fp.pack("in.nc", "out/a.zarr", abs=BOUND),
        xarray=lambda: fp.pack(source_in_xarray(), "out/a.zarr", abs=BOUND),
        command=f"pack in.nc out/a.zarr --{bound}",
        native=f"pack in.nc out/a.zarr {bound}",
    )

    def computed() -> xr.Dataset:
        return np.exp(source_in_xarray(chunks={"time": 60}) / 300)

    yield Task(
        "Pack a result of Dask",
        "to_zarr",
        lambda: computed().to_zarr("out/a.zarr"),
        xarray=lambda: fp.pack(computed(), "out/a.zarr", rel_range=1e-3),
    )

    def write_steps() -> None:
        with fp.create("out/a.zarr", {"u": fp.Variable(values.shape, "f4")}, abs=BOUND) as writer:
            for step in range(WRITER_STEPS):
                writer.put(step, "u", values)
                writer.finish_step(step, time=step)

    yield Task(
        "Write from a solver",
        "h5py, H5Z-ZFP",
        lambda: save_with_h5z(values, WRITER_STEPS),
        python=write_steps,
        native=f"write in.nc air out/a.zarr {bound}",
        languages=("C", "Fortran"),
    )
    fp.pack(source_in_xarray(), "from-xarray.zarr", abs=BOUND, overwrite=True)
    yield Task(
        "Verify",
        "xarray",
        lambda: float(abs(plain_in_xarray() - source_in_xarray()["air"]).max()),
        python=lambda: fp.verify("ours.zarr", "in.nc"),
        xarray=lambda: fp.verify("from-xarray.zarr", source_in_xarray()),
        command="verify ours.zarr --against in.nc",
        native="verify in.nc ours.zarr",
    )
    yield Task(
        "Export NetCDF",
        "xarray",
        lambda: plain_in_xarray().to_netcdf("out/a.nc"),
        python=lambda: fp.unpack("ours.zarr", "out/a.nc"),
        xarray=lambda: ours_in_xarray().to_netcdf("out/a.nc"),
        command="unpack ours.zarr out/a.nc",
        native="unpack ours.zarr out/a.nc var=air",
    )
    yield Task(
        "ZFP, there and back",
        "zfpy",
        lambda: zfpy.decompress_numpy(zfpy.compress_numpy(values, tolerance=BOUND)),
        python=lambda: fp.zfp.decompress_numpy(fp.zfp.compress_numpy(values, tolerance=BOUND)),
        native=f"zfp in.nc air {BOUND}",
        tolerance=BOUND,
    )


def box_task(name: str, start: tuple[int, ...], shape: tuple[int, ...]) -> Task:
    save_boxes(np.array([start]), shape)
    box = tuple(slice(first, first + length) for first, length in zip(start, shape, strict=True))
    region = ",".join(f"{part.start}:{part.stop}" for part in box)
    return Task(
        name,
        "zarr-python",
        lambda: plain()[box],
        python=lambda: ours()[box],
        xarray=lambda: ours_in_xarray()[box].values,
        peer_of_xarray=lambda: plain_in_xarray()[box].values,
        command=f"unpack ours.zarr out/a.npy --var air --region {region}",
        native="read ours.zarr air",
        tolerance=BOUND,
    )


def reading() -> Iterator[Task]:
    steps, rows, columns = shape = plain().shape
    yield Task(
        "Open",
        "xarray",
        plain_in_xarray,
        python=ours,
        xarray=ours_in_xarray,
        command="info ours.zarr",
        native="open ours.zarr",
    )
    yield box_task("Read all", (0, 0, 0), shape)
    yield box_task("Read a map", (steps // 2, 0, 0), (1, rows, columns))
    yield box_task("Read a point's history", (0, rows // 2, columns // 2), (steps, 1, 1))

    days = np.arange(0, steps, steps // 3)
    yield Task(
        "Read a list of days",
        "xarray",
        lambda: plain_in_xarray().isel(time=days).values,
        python=lambda: ours()[days],
        xarray=lambda: ours_in_xarray().isel(time=days).values,
        tolerance=BOUND,
    )

    starts = np.random.default_rng(0).integers(np.subtract(shape, PATCH), size=(PATCH_COUNT, 3))
    save_boxes(starts, PATCH)

    def patches_by_zarr() -> np.ndarray:
        array = plain()
        return np.stack([array[tuple(map(slice, start, start + PATCH))] for start in starts])

    yield Task(
        f"Read {PATCH_COUNT} patches",
        "zarr-python",
        patches_by_zarr,
        python=lambda: ours().read_many(starts, PATCH),
        native="read ours.zarr air",
        tolerance=BOUND,
    )


def computing() -> Iterator[Task]:
    yield Task(
        "Mean over time",
        "xarray",
        lambda: plain_in_xarray().mean("time").values,
        python=lambda: ours()[...].mean(axis=0),
        xarray=lambda: ours_in_xarray().mean("time").values,
        tolerance=BOUND,
    )

    def mean_by_dask(path: str, engine: str) -> np.ndarray:
        return xr.open_dataset(path, engine=engine, chunks={})["air"].mean("time").values

    yield Task(
        "The same with Dask",
        "xarray",
        lambda: mean_by_dask("plain.zarr", "zarr"),
        xarray=lambda: mean_by_dask("ours.zarr", "fieldpack"),
        tolerance=BOUND,
    )

    def gradient_by_numpy() -> np.ndarray:
        values = plain()[...].astype("f8")
        along_y, along_x = np.gradient(values, 1e5, axis=(1, 2))
        return np.hypot(along_x, along_y)

    yield Task(
        "A gradient's magnitude",
        "NumPy",
        gradient_by_numpy,
        python=lambda: ours().grad().magnitude()[...],
        tolerance=4 * BOUND / 1e5,
    )
    yield Task(
        "Arithmetic",
        "NumPy",
        lambda: (plain()[...].astype("f8") - 273.15) * 1.8 + 32,
        python=lambda: ((ours() - 273.15) * 1.8 + 32)[...],
        tolerance=2 * BOUND,
    )

    def draw(plot) -> None:
        figure = Figure(figsize=(6, 4))
        plot(figure.subplots())
        figure.savefig("out/a.png", dpi=150)

    yield Task(
        "Plot a map",
        "xarray",
        lambda: draw(lambda ax: plain_in_xarray()[3].plot(ax=ax)),
        python=lambda: draw(ours().at_step(3).plot),
        xarray=lambda: draw(lambda ax: ours_in_xarray()[3].plot(ax=ax)),
        command="plot ours.zarr out/a.png --var air --slice time=3 --size 900,600",
    )

    def texels_by_numpy() -> None:
        values = plain()[...]
        low, high = values.min(), values.max()
        np.save("out/a.npy", np.rint((values - low) * (255 / (high - low))).astype("u1"))

    yield Task(
        "Make a texture",
        "NumPy",
        texels_by_numpy,
        python=lambda: fp.texture(ours(), "u8").save("out/a.dds"),
        command="texture ours.zarr out/a.dds --var air --format u8",
    )


def tasks() -> Iterator[Task]:
    """Each task leaves the files that its programs read, so it must run before the next is made."""
    yield from writing()
    yield from reading()
    yield from computing()
