"""Writing stores, checking them, and the way back."""

import logging
import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from . import _keywords, _native, _sources
from ._settings import document, to_settings
from .dataset import Dataset, Path
from .errors import PackWarning
from .field import Recipe

if TYPE_CHECKING:
    from distributed import Client

# More tasks than threads even out steps that take different times.
_TASKS_PER_THREAD = 4


@dataclass(frozen=True)
class PackedVariable:
    """One variable of a new store."""

    bound: str
    max_error: float
    codecs: tuple[str, ...]
    raw_bytes: int
    stored_bytes: int

    @property
    def ratio(self) -> float:
        return self.raw_bytes / self.stored_bytes if self.stored_bytes else math.nan


@dataclass(frozen=True)
class Packed:
    """What `pack` did."""

    variables: dict[str, PackedVariable]
    #: The size of the input files or stores or, where they have none, of the values.
    source_bytes: int
    #: The size of the whole store, with its meshes, indexes and metadata.
    stored_bytes: int
    left_out: tuple[str, ...]
    #: About what `codec="predictive"` would take, if no codec was named and that is much less.
    predictive_bytes: int | None
    #: How many steps `append` added to a store that was there. The sizes are then theirs alone.
    added_steps: int | None

    @property
    def ratio(self) -> float:
        return self.source_bytes / self.stored_bytes if self.stored_bytes else math.nan


@dataclass(frozen=True)
class ErrorStats:
    """The errors of a variable's ordinary values. A gradient is a difference between neighbours."""

    max_error: float
    rms_error: float
    #: The mean error.
    bias: float
    #: The RMS error of the gradient over the RMS gradient.
    gradient_rms: float
    #: The median of the gradient's error over the gradient at the same place. It is at most 1.
    gradient_median: float
    #: The 90th percentile of the same.
    gradient_p90: float


def pack(
    source: Any,
    store: Path,
    *,
    client: "Client | None" = None,
    **options: Unpack[_keywords.PackOptions],
) -> Packed:
    """Stores `source` as Zarr v3, losslessly or within one bound that is checked for every value.

    `source` is a path, a list of paths in any order of time, a `Dataset`, a NumPy or Dask array,
    a dictionary of arrays, or an xarray object. A lone array is stored under the name "data".

    NaN, infinities, fill markers, integers and categories are always exact. There is no `rel`,
    since either meaning can ruin data. `bounds` gives variables their own, as in
    `{"fg_b": "abs:1e-11", "vg_*": {"rel_value": 1e-3}}`, or is the path of a file of them.
    `chunks` may go by dimension and by variable, as in `{"time": -1, "tas": {"lat": 8}}`.
    `client` spreads a series of files over a Dask cluster whose workers share the file system.
    """
    settings = to_settings(_keywords.PACK, options)
    if client is None:
        report = _native.pack(_sources.to_native(source), store, settings)
    else:
        report = _pack_on_cluster(_sources.opened(source), store, settings, client)
    return packed_from(report)


def packed_from(report: _native.Packed) -> Packed:
    """Also gives the report's warnings, as if from the code that called its caller."""
    for warning in report.warnings:
        warnings.warn(warning, PackWarning, stacklevel=3)
    variables = {
        variable.name: PackedVariable(
            bound=variable.bound,
            max_error=variable.max_error,
            codecs=tuple(variable.codecs),
            raw_bytes=variable.raw_bytes,
            stored_bytes=variable.stored_bytes,
        )
        for variable in report.variables
    }
    return Packed(
        variables=variables,
        source_bytes=report.source_bytes,
        stored_bytes=report.stored_bytes,
        left_out=tuple(report.left_out),
        predictive_bytes=report.predictive_bytes,
        added_steps=report.added_steps,
    )


def _pack_steps(
    start: int, stop: int, recipe: Recipe, settings: list[str], share: dict[str, Any]
) -> str:
    """One task of a cluster. It returns the journal of what it has written."""
    reopen, arguments = recipe
    dataset = reopen(*arguments)
    return _native.pack_steps(dataset._native, settings, share, start, stop)


def _task_settings(settings: list[str]) -> list[str]:
    """Dask gives a task one core."""
    has_threads = any(setting.startswith("threads=") for setting in settings)
    return settings if has_threads else [*settings, "threads=1"]


def _cluster_task_count(client: "Client") -> int:
    return _TASKS_PER_THREAD * max(int(sum(client.nthreads().values())), 1)


def _pack_on_cluster(
    dataset: Dataset | None, store: Path, settings: list[str], client: "Client"
) -> _native.Packed:
    """Each task writes the shards of some steps. The store is completed here, after them all."""
    from distributed import as_completed

    if dataset is None:
        raise ValueError("a cluster packs files: for a Dask array, leave `client` out")
    task_settings = _task_settings(settings)
    shared = _native.SharedPack(dataset._native, store, settings)
    tasks = []
    try:
        share = shared.share()
        for start, stop in shared.tasks(_cluster_task_count(client)):
            recipe = dataset._recipe
            if shared.suits_any_steps():
                recipe = dataset._recipe_for_steps(start, stop)
            task = client.submit(_pack_steps, start, stop, recipe, task_settings, share, pure=False)
            tasks.append(task)
        for task in as_completed(tasks):
            shared.adopt(task.result())
        return shared.finish()
    finally:
        client.cancel(tasks)
        # A traceback would keep it, and with it its hold on the output.
        del shared


def verify(
    store: Path, against: Any = None, **options: Unpack[_keywords.VerifyOptions]
) -> dict[str, Any]:
    """Checks that every byte of a store is as it was written. The first fault is a `DamagedError`.

    With `against`, which is anything that `pack` takes, it also checks that nothing of that is
    missing and that every value is within its bound. It then returns each variable's largest error.
    With `stats=True` it returns their `ErrorStats` instead.
    If `against` has only some of the store's steps, only those are read.
    A store that was packed with `variables`, `skip` or `region` needs the same here.

    What cannot be checked, in another program's store or one of format 1, is logged as a warning.
    """
    settings = to_settings(_keywords.VERIFY, options)
    source = None if against is None else _sources.to_native(against)
    report = _native.verify(store, source, settings)
    log = logging.getLogger("fieldpack")
    for warning in report.warnings:
        log.warning("%s: %s", store, warning)
    if report.missing_chunks:
        log.warning("%s: missing chunks, which read as fill: %d", store, report.missing_chunks)
    if report.stats:
        return {name: ErrorStats(**figures) for name, figures in report.stats}
    return dict(report.errors)


def unpack(source: Any, output: Path, **options: Unpack[_keywords.UnpackOptions]) -> None:
    """Writes `source`, which is anything that `pack` takes, as a file for other programs.

    The extension of `output` chooses the format: .nc, .vlsv, .vtu, .vti, .vtr, .pvd, .npy or .raw.
    What that has no place for gives a `PackWarning`.
    """
    settings = to_settings(_keywords.UNPACK, options)
    for warning in _native.unpack(_sources.to_native(source), output, settings):
        warnings.warn(warning, PackWarning, stacklevel=2)


document(pack, _keywords.PACK)
document(unpack, _keywords.UNPACK)
document(verify, _keywords.VERIFY)
