"""The installed command, and the programs that time tasks in C, Fortran and Java.

Those three take a count of rounds, a task and its arguments:

| Task | Arguments |
|---|---|
| open | INPUT |
| pack, unpack | INPUT OUTPUT OPTION |
| verify | INPUT STORE |
| read | INPUT VARIABLE, for the boxes of `save_boxes` |
| probe | INPUT VARIABLE, at the points of `save_points` |
| zfp | INPUT VARIABLE TOLERANCE, which compresses and decompresses |
| write | INPUT VARIABLE OUTPUT OPTION, as a solver's `WRITER_STEPS` steps |

They print their best time in seconds, and the last value that they got.
"""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..support import ROOT

LANGUAGES = ("C", "Fortran", "Java")
WRITER_STEPS = 3
SOURCES = Path(__file__).parent
JNA = os.environ.get("JNA", "/usr/share/java/jna.jar")


@dataclass(frozen=True)
class Timing:
    seconds: float
    last_value: float


def save_boxes(starts: np.ndarray, shape: Sequence[int]) -> None:
    """The count of boxes, their rank, their shape and their starts, as 64-bit integers."""
    header = [len(starts), len(shape), *shape]
    np.concatenate([header, np.ravel(starts)]).astype("<i8").tofile("boxes.raw")


def save_points(points: np.ndarray) -> None:
    points.astype("<f8").tofile("points.raw")


def run(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.PIPE)


@dataclass(frozen=True)
class Programs:
    """What `make install` makes, and a program in each language that uses it."""

    prefix: Path

    @classmethod
    def build(cls) -> "Programs":
        """Installs into the current folder, unless FIELDPACK_PREFIX names an installation."""
        prefix = Path(os.environ.get("FIELDPACK_PREFIX", "prefix")).resolve()
        if not prefix.exists():
            run("make", "-C", ROOT, "install", "install-java", f"PREFIX={prefix}")
        include = prefix / "include"
        link = f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfieldpack"
        modules = include / "fieldpack_c.f90", include / "fieldpack.f90"
        run("cc", "-O2", f"-I{include}", SOURCES / "timed.c", "-o", "timed-C", *link)
        run("gfortran", "-O2", *modules, SOURCES / "timed.f90", "-o", "timed-Fortran", *link)
        programs = cls(prefix)
        run("javac", "-cp", programs.class_path, "-d", ".", SOURCES / "Timed.java")
        return programs

    @property
    def class_path(self) -> str:
        return f".:{self.prefix}/share/java/fieldpack.jar:{JNA}"

    def run_command(self, arguments: str) -> None:
        run(self.prefix / "bin/fieldpack", *arguments.split())

    def run_timed(self, language: str, rounds: int, arguments: str) -> Timing:
        program = [f"./timed-{language}"]
        if language == "Java":
            library = f"-Djna.library.path={self.prefix}/lib"
            program = ["java", "-cp", self.class_path, library, "Timed"]
        seconds, last_value = run(*program, rounds, *arguments.split()).split()
        return Timing(float(seconds), float(last_value))
