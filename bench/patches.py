"""Batches of patches, beside tensorstore on its store of blosc with lz4: files in the cache"""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fieldpack as fp
import numpy as np
import tensorstore

from .samples import unseen_fields
from .support import extended, field, geometric_mean, heading, one_core, row

#: A batch has about so many values, and at most so many patches.
BATCH_VALUES = 1 << 23
MAX_BATCH = 256
ROUNDS = 7
LZ4 = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 5, "shuffle": "shuffle"}}


@dataclass(frozen=True)
class Kind:
    """Arrays of 512 MiB, with fieldpack's usual chunks, and the patches that are read from them."""

    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    patches: list[tuple[int, ...]]


VOLUME = Kind((512, 512, 512), (32, 32, 32), [(n, n, n) for n in (16, 32, 64, 128)])
PLANES = Kind((128, 1024, 1024), (1, 128, 128), [(1, n, n) for n in (32, 64, 128, 256)])


def real_fields() -> dict[str, np.ndarray]:
    """`read_many` was tuned on the first two. Nothing was tuned on the others."""
    unseen = {sample.name: sample.filled for sample in unseen_fields()}
    return {
        "Vorticity, 3D": field("turb_vorticity_f32"),
        "Vorticity, 2D": field("slice_vorticity_f32"),
        "Unseen air temperature, 3D": unseen["A1B_north_america"],
        "Unseen brightness, 2D": unseen["toa_brightness_stereographic"],
    }


def large_array(values: np.ndarray, kind: Kind) -> np.ndarray:
    """Mirror images of `values`. No two chunks are alike, or they would be stored only once."""
    is_plane = values.ndim < len(kind.shape)
    array = extended(values[np.newaxis] if is_plane else values, kind.shape)
    for axis, length in enumerate(kind.shape):
        drift = np.linspace(1, 1.01 + 0.003 * axis, length, dtype=array.dtype)
        array *= drift.reshape(-1, *[1] * (array.ndim - 1 - axis))
    return array


def their_spec(threads: int) -> dict:
    context = {
        "data_copy_concurrency": {"limit": threads},
        "file_io_concurrency": {"limit": threads},
        "file_io_sync": False,
    }
    return {"driver": "zarr3", "kvstore": f"file://{Path.cwd()}/theirs.zarr", "context": context}


def write_stores(values: np.ndarray, kind: Kind) -> None:
    """Ours has the default codec, at 1e-3 of the range. Theirs is lossless."""
    fp.pack(values, "ours.zarr", rel_range=1e-3, chunks=kind.chunks, overwrite=True)
    metadata = {
        "shape": values.shape,
        "data_type": values.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": kind.chunks}},
        "codecs": [{"name": "bytes"}, LZ4],
    }
    spec = their_spec(threads=2) | {"metadata": metadata}
    tensorstore.open(spec, create=True, delete_existing=True).result().write(values).result()


def megabytes_of(store: str) -> float:
    return sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file()) / 1e6


def views(array: tensorstore.TensorStore, starts: np.ndarray, shape: tuple[int, ...]) -> list:
    """Tensorstore's handle on each patch."""
    boxes = zip(starts.tolist(), (starts + shape).tolist(), strict=True)
    return [array[tuple(map(slice, start, stop))] for start, stop in boxes]


def copy_each(array: tensorstore.TensorStore, starts: np.ndarray, out: np.ndarray) -> None:
    """Tensorstore's best for large patches: all are under way together, straight into `out`."""
    copies = []
    for view, patch in zip(views(array, starts, out.shape[1:]), out, strict=True):
        target = tensorstore.array(patch, copy=False, write=True)
        copies.append(target.write(view.translate_to[0]))
    for copy in copies:
        copy.result()


def read_as_batch(array: tensorstore.TensorStore, starts: np.ndarray, out: np.ndarray) -> None:
    """Its best for small ones."""
    with tensorstore.Batch() as batch:
        reads = [view.read(batch=batch) for view in views(array, starts, out.shape[1:])]
    for patch, read in zip(out, reads, strict=True):
        patch[...] = read.result()


def field_after_an_epoch(kind: Kind) -> fp.Field:
    """Our array, once a patch has come from each of its chunks."""
    ours = fp.open("ours.zarr")["data"]
    grid = np.floor_divide(kind.shape, kind.chunks)
    ours.read_many(np.argwhere(np.ones(grid)) * kind.chunks, (1,) * ours.ndim)
    return ours


@dataclass(frozen=True)
class Times:
    """The best of some rounds, in seconds for a patch."""

    theirs: float
    #: From a store that has just been opened.
    first_batch: float
    later_epochs: float


def time_batches(kind: Kind, shape: tuple[int, ...], is_aligned: bool, threads: int) -> Times:
    """One thread is timed by the processor on one core, and two by the clock on the wall."""
    clock = time.process_time if threads == 1 else time.perf_counter
    out = np.ones((min(MAX_BATCH, BATCH_VALUES // math.prod(shape)), *shape), np.float32)
    random = np.random.default_rng(0)
    theirs = tensorstore.open(their_spec(threads)).result()
    used = field_after_an_epoch(kind)

    def seconds_for_a_patch(read: Callable[[], object]) -> float:
        start = clock()
        read()
        return (clock() - start) / len(out)

    rounds = []
    for _ in range(ROUNDS):
        starts = random.integers(np.subtract(kind.shape, shape) + 1, size=(len(out), len(shape)))
        if is_aligned:
            starts -= starts % shape
        fresh = fp.open("ours.zarr")["data"]
        reads = [
            partial(copy_each, theirs, starts, out),
            partial(read_as_batch, theirs, starts, out),
            partial(fresh.read_many, starts, shape, out, threads=threads),
            partial(used.read_many, starts, shape, out, threads=threads),
        ]
        rounds.append([seconds_for_a_patch(read) for read in reads])
    copied, batched, first_batch, later_epochs = np.min(rounds, axis=0).tolist()
    return Times(min(copied, batched), first_batch, later_epochs)


def compare(name: str, kind: Kind, threads: int) -> dict[bool, list[Times]]:
    """Prints a table, and returns the times of the patches that are aligned and of the others."""
    heading(
        f"{name}, threads: {threads}",
        "tensorstore, µs",
        "First batch, µs",
        "Times faster",
        "Later epochs, µs",
        "Times faster",
    )
    all_times = {False: [], True: []}
    for is_aligned, listed in all_times.items():
        for shape in kind.patches:
            times = time_batches(kind, shape, is_aligned, threads)
            listed.append(times)
            row(
                "×".join(map(str, shape)) + (", aligned" if is_aligned else ", anywhere"),
                1e6 * times.theirs,
                1e6 * times.first_batch,
                times.theirs / times.first_batch,
                1e6 * times.later_epochs,
                times.theirs / times.later_epochs,
            )
    return all_times


def run() -> None:
    summary = []
    for name, values in real_fields().items():
        kind = VOLUME if values.ndim == 3 else PLANES
        write_stores(large_array(values, kind), kind)
        smaller = megabytes_of("theirs.zarr") / megabytes_of("ours.zarr")
        for threads in 1, 2:
            with one_core() if threads == 1 else contextlib.nullcontext():
                all_times = compare(name, kind, threads)
            cells = [name, smaller, threads]
            for listed in all_times.values():
                cells.append(geometric_mean([each.theirs / each.first_batch for each in listed]))
                cells.append(geometric_mean([each.theirs / each.later_epochs for each in listed]))
            summary.append(cells)
    heading(
        "Times faster, as a geometric mean",
        "Our store is smaller by",
        "Threads",
        "Anywhere, first batch",
        "Anywhere, later",
        "Aligned, first batch",
        "Aligned, later",
    )
    for cells in summary:
        row(*cells)
