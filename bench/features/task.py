"""A task, the ways to do it, and their timing."""

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..support import race
from .programs import LANGUAGES, Programs

INTERFACES = ["Command", "Python", "xarray", *LANGUAGES]
#: Where tasks write. It is emptied before each run.
OUTPUT = Path("out")
#: A quick task is repeated until it has had about so many seconds.
PATIENCE = 0.4
MIN_ROUNDS, MAX_ROUNDS = 2, 9

Call = Callable[[], object]


@dataclass(frozen=True)
class Task:
    """One thing that users do. An interface that cannot do it is left out."""

    name: str
    peer_name: str
    peer: Call
    python: Call | None = None
    xarray: Call | None = None
    #: What `xarray` is compared with, where `peer` does without xarray.
    peer_of_xarray: Call | None = None
    #: The arguments of the command.
    command: str | None = None
    #: The arguments of `timed.c` and its twins.
    native: str | None = None
    languages: tuple[str, ...] = LANGUAGES
    #: Arrays that the calls return must agree with the peer's to within this.
    tolerance: float = 0


def empty_output() -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir()


def check(task: Task, interface: str, found: object, expected: np.ndarray) -> None:
    if not np.allclose(found, expected, rtol=0, atol=task.tolerance, equal_nan=True):
        sys.exit(f"{interface} and {task.peer_name} disagree on: {task.name}")


@dataclass(frozen=True)
class Outcome:
    peer_seconds: float
    #: How many times faster than the peer each interface is.
    leads: dict[str, float]


def measure(task: Task, programs: Programs) -> Outcome:
    calls = {"Python": task.python, "xarray": task.xarray}
    calls = {interface: call for interface, call in calls.items() if call}

    empty_output()
    start = time.perf_counter()
    expected = task.peer()
    rounds = int(np.clip(PATIENCE / (time.perf_counter() - start), MIN_ROUNDS, MAX_ROUNDS))
    has_values = isinstance(expected, np.ndarray)
    if has_values:
        for interface, call in calls.items():
            check(task, interface, call(), expected)

    if task.command:
        calls["Command"] = partial(programs.run_command, task.command)
    if task.peer_of_xarray:
        calls["peer of xarray"] = task.peer_of_xarray
    peer_seconds, *times = race(
        task.peer, *calls.values(), rounds=rounds, clock=time.perf_counter, prepare=empty_output
    )
    seconds = dict(zip(calls, times, strict=True))

    for language in task.languages if task.native else ():
        empty_output()
        timing = programs.run_timed(language, rounds, task.native)
        seconds[language] = timing.seconds
        if has_values:
            check(task, language, timing.last_value, expected.flat[-1])

    peers = {"xarray": seconds.pop("peer of xarray", peer_seconds)}
    leads = {name: peers.get(name, peer_seconds) / ours for name, ours in seconds.items()}
    return Outcome(peer_seconds, leads)
