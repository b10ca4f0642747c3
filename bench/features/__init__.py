"""Each feature through each interface, beside the peer that a user would pick

All have every core, and are timed by the clock on the wall, opening included. The command's time
includes its start. A peer's does not include Python's start, or its imports.
"""

from collections.abc import Iterable

from ..support import heading, row
from . import arrays, simulation
from .programs import Programs
from .task import INTERFACES, Task, measure


def table(title: str, tasks: Iterable[Task], programs: Programs) -> None:
    """Prints how many times faster than its peer each interface does each task."""
    heading(title, "Peer", "Peer, ms", *INTERFACES)
    for task in tasks:
        outcome = measure(task, programs)
        leads = [outcome.leads.get(name, "") for name in INTERFACES]
        row(task.name, task.peer_name, 1e3 * outcome.peer_seconds, *leads)


def run() -> None:
    programs = Programs.build()
    for subject in arrays, simulation:
        for write_input in subject.write_small, subject.write_large:
            title = write_input()
            table(title, subject.tasks(), programs)
