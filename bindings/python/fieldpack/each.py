"""A store for each file of a tree."""

import os
import pathlib
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from . import _keywords, _native
from ._settings import document, to_settings
from .dataset import Path, _absolute
from .errors import PackWarning
from .packing import _cluster_task_count, _task_settings

if TYPE_CHECKING:
    from distributed import Client

_KEYWORDS = [*_keywords.TREE, *_keywords.PACK, *_keywords.OPEN]


class _Options(_keywords.TreeOptions, _keywords.PackOptions, _keywords.OpenOptions, total=False):
    pass


@dataclass(frozen=True, repr=False)
class PackedTree:
    """What `pack_each` did. Each dictionary has the whole paths of files as its keys."""

    #: The new store of each file.
    packed: dict[pathlib.Path, pathlib.Path]
    #: The stores that were up to date.
    done: dict[pathlib.Path, pathlib.Path]
    #: Why each of these is not to be packed.
    passed_over: dict[pathlib.Path, str]
    #: Why each of these has no store that is up to date.
    failed: dict[pathlib.Path, str]
    #: The size of the files that were packed now, and that of their stores.
    source_bytes: int
    stored_bytes: int

    def __repr__(self) -> str:
        return (
            f"<fieldpack.PackedTree: {len(self.packed)} packed, {len(self.done)} done before, "
            f"{len(self.passed_over)} passed over, {len(self.failed)} failed>"
        )


class IncompleteError(OSError):
    """Some files of a tree failed. The others have been packed."""

    #: What became of all files.
    tree: PackedTree


def pack_each(
    folder: Path, out_folder: Path, *, client: "Client | None" = None, **options: Unpack[_Options]
) -> PackedTree:
    """Makes a store in `out_folder` for each file in `folder` and below it.

    A file whose store is up to date is skipped, and `overwrite` replaces only the others. A name in
    the options need be in only one file. It goes on after a bad file, and then raises an
    `IncompleteError`, whose `tree` says what became of all.
    `client` spreads the files over a Dask cluster whose workers share the file system.
    """
    settings = to_settings(_KEYWORDS, options)
    task_count = 1 if client is None else _cluster_task_count(client)
    reports, tasks = _native.list_tree(
        _absolute(folder), _absolute(out_folder), settings, task_count
    )
    if client is None:
        reports += _native.pack_files([file for task in tasks for file in task], settings)
    else:
        reports += _pack_on_cluster(tasks, _task_settings(settings), client)

    reports.sort(key=lambda report: report["input"])
    for report in reports:
        for warning in report["warnings"]:
            warnings.warn(f"{report['input']}: {warning}", PackWarning, stacklevel=2)
    tree = _tree_of(reports)
    input_count = len(tree.packed) + len(tree.done) + len(tree.failed)
    if input_count == 0:
        raise FileNotFoundError(f"{os.fspath(folder)}: there was nothing to pack")
    if tree.failed:
        first = next(iter(tree.failed.values()))
        error = IncompleteError(f"{len(tree.failed)} of {input_count} files failed, first {first}")
        error.tree = tree
        raise error
    return tree


def _tree_of(reports: list[dict[str, Any]]) -> PackedTree:
    def by_input(outcome: str, key: str) -> dict[pathlib.Path, Any]:
        return {report["input"]: report[key] for report in reports if report["outcome"] == outcome}

    return PackedTree(
        packed=by_input("packed", "store"),
        done=by_input("done", "store"),
        passed_over=by_input("passed_over", "reason"),
        failed=by_input("failed", "reason"),
        source_bytes=sum(report["source_bytes"] for report in reports),
        stored_bytes=sum(report["stored_bytes"] for report in reports),
    )


@dataclass(frozen=True)
class _Task:
    """Some files. Dask would search a bare list for the names of other tasks."""

    files: list[dict[str, Any]]

    def run(self, settings: list[str]) -> list[dict[str, Any]]:
        return _native.pack_files(self.files, settings)


def _pack_on_cluster(
    tasks: list[list[dict[str, Any]]], settings: list[str], client: "Client"
) -> list[dict[str, Any]]:
    from distributed import KilledWorker, as_completed

    pending = {client.submit(_Task(files).run, settings, pure=False): files for files in tasks}
    reports = []
    try:
        completed = as_completed(pending)
        for future in completed:
            files = pending.pop(future)
            try:
                reports += future.result()
            except KilledWorker as cause:
                # One file may need more memory than a worker has. The others are tried alone.
                if len(files) == 1:
                    reports.append(_failure(files[0]["input"], cause))
                    continue
                for file in files:
                    alone = client.submit(_Task([file]).run, settings, pure=False)
                    pending[alone] = [file]
                    completed.add(alone)
    finally:
        client.cancel(list(pending))
    return reports


def _failure(path: pathlib.Path, cause: Exception) -> dict[str, Any]:
    nothing = {"source_bytes": 0, "stored_bytes": 0, "warnings": []}
    return {"input": path, "outcome": "failed", "reason": f"{path}: {cause}"} | nothing


document(pack_each, _KEYWORDS)
