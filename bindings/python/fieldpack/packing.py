"""Writing stores, and checking them."""

import json
import logging
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _native, _sources
from ._convert import Order, order_text
from .dataset import Dataset, Path
from .errors import PackWarning
from .field import Recipe

if TYPE_CHECKING:
    from distributed import Client

_TASKS_A_THREAD = 4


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

    @property
    def ratio(self) -> float:
        return self.source_bytes / self.stored_bytes


def _bound(setting: str | Mapping[str, float | None]) -> str:
    if isinstance(setting, str):
        return setting
    given = [f"{kind}:{amount}" for kind, amount in setting.items() if amount is not None]
    if len(given) > 1:
        raise ValueError(f"give one bound, not {' and '.join(given)}")
    return given[0] if given else "lossless"


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def pack(
    source: Any,
    store: Path,
    *,
    abs: float | None = None,
    rel_range: float | None = None,
    rel_value: float | None = None,
    rate: float | None = None,
    precision: int | None = None,
    bounds: Mapping[str, str | Mapping[str, float]] | None = None,
    variables: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    fill_value: float | Iterable[float] = (),
    codec: str = "auto",
    chunks: Sequence[int] | None = None,
    order: Order = "C",
    endian: Literal["little", "big"] | None = None,
    store_as: str | None = None,
    shards: bool = True,
    overwrite: bool = False,
    resume: bool = False,
    threads: int | None = None,
    client: "Client | None" = None,
    rel: None = None,
) -> Packed:
    """Stores `source` as Zarr v3, losslessly or within one bound that is checked for every value.

    `source` is a path, a list of paths (a series), a `Dataset`, a NumPy or Dask array, a dictionary
    of arrays, or an xarray object. A lone array is stored under the name "data".

    - `abs=E`: |error| ≤ E.
    - `rel_range=E`: |error| ≤ E × (max − min), for each component and input file.
    - `rel_value=E`: |error| ≤ E × |value|. There is no `rel`, since either meaning can ruin data.
    - `rate` and `precision` are ZFP's own modes, which promise no bound.
    - `bounds` gives variables their own, as in `{"fg_b": "abs:1e-11", "vg_v": {"abs": 10}}`.

    NaN, infinities, fill markers, integers and categories are always exact. The other options are
    those of `fieldpack pack`. `client` spreads a series of files over a Dask cluster whose workers
    share the file system.
    """
    modes = {"abs": abs, "rel_range": rel_range, "rel_value": rel_value, "rel": rel}
    options = {
        "bound": _bound(modes | {"rate": rate, "precision": precision}),
        "bounds": [(name, _bound(own)) for name, own in (bounds or {}).items()],
        "variables": _names(variables),
        "skip": _names(skip),
        "fill_values": list(fill_value) if isinstance(fill_value, Iterable) else [fill_value],
        "chunks": None if chunks is None else list(chunks),
        "codec": codec,
        "order": order_text(order),
        "endian": endian,
        "store_as": store_as,
        "shards": shards,
        "overwrite": overwrite,
        "resume": resume,
        "threads": threads,
    }
    if client is None:
        report = json.loads(_native.pack(_sources.to_native(source), store, options))
    else:
        report = json.loads(_pack_on_cluster(_sources.opened(source), store, options, client))
    for warning in report["warnings"]:
        warnings.warn(warning, PackWarning, stacklevel=2)
    packed = {
        own["name"]: PackedVariable(
            own["record"]["bound"],
            own["record"]["max_error"],
            tuple(own["codecs"]),
            own["raw_bytes"],
            own["record"]["stored_bytes"],
        )
        for own in report["variables"]
    }
    return Packed(packed, report["source_bytes"], report["stored_bytes"], tuple(report["left_out"]))


def _pack_steps(
    start: int, stop: int, recipe: Recipe, options: dict[str, Any], share: tuple[Any, str]
) -> str:
    reopen, arguments = recipe
    return _native.pack_steps(reopen(*arguments)._native, options, share, start, stop)


def _pack_on_cluster(
    dataset: Dataset | None, store: Path, options: dict[str, Any], client: "Client"
) -> str:
    """Each task writes the shards of some steps. The store is completed here, after them all."""
    from distributed import as_completed

    if dataset is None:
        raise ValueError("a cluster packs files: for a Dask array, leave `client` out")
    shared = _native.SharedPack(dataset._native, store, options)
    tasks = []
    try:
        share = shared.share()
        # Dask gives a task one core.
        task_options = options | {"threads": options["threads"] or 1}
        threads = max(sum(client.nthreads().values()), 1)
        for start, stop in shared.tasks(_TASKS_A_THREAD * threads):
            recipe = dataset._recipe_for_steps(start, stop)
            task = client.submit(_pack_steps, start, stop, recipe, task_options, share, pure=False)
            tasks.append(task)
        for task in as_completed(tasks):
            shared.adopt(task.result())
        return shared.finish()
    finally:
        client.cancel(tasks)
        # A traceback would keep it, and with it its hold on the output.
        del shared


def verify(
    store: Path,
    against: Any = None,
    *,
    variables: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    threads: int | None = None,
) -> dict[str, float]:
    """Checks that every byte of a store is as it was written. The first fault is a `DamagedError`.

    With `against`, which is anything that `pack` takes, it also checks that nothing of that is
    missing and that every value is within its bound. It then returns each variable's largest error.
    A store that was packed with `variables` or `skip` needs the same here.

    What cannot be checked, in another program's store or one of format 1, is logged as a warning.
    """
    source = None if against is None else _sources.to_native(against)
    errors, unchecked = _native.verify(store, source, _names(variables), _names(skip), threads)
    for warning in unchecked:
        logging.getLogger("fieldpack").warning("%s: %s", store, warning)
    return dict(errors)
