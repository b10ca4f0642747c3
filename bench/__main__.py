"""Runs the benchmarks that are named, or all that need no GPU or emulator, each in an empty folder.

A benchmark is a module with a function `run`. The first line of its docstring heads its output.
"""

import contextlib
import importlib
import sys
import tempfile
import warnings

DEFAULT_BENCHMARKS = [
    "end_to_end",
    "job",
    "features",
    "codec",
    "hdf5_filter",
    "rivals",
    "tradeoffs",
    "sizes",
    "stores",
    "patches",
    "growth",
    "exports",
    "vlsv",
    "analysis",
    "textures",
    "trace",
    "scale",
]
OTHER_BENCHMARKS = ["gpu", "gpu_counts", "on_arm"]


def main(names: list[str]) -> None:
    for name in names:
        if name not in DEFAULT_BENCHMARKS and name not in OTHER_BENCHMARKS:
            sys.exit(f"there is no benchmark {', '.join(DEFAULT_BENCHMARKS + OTHER_BENCHMARKS)}")
    warnings.simplefilter("ignore")
    for name in names or DEFAULT_BENCHMARKS:
        benchmark = importlib.import_module(f"bench.{name}")
        print(f"\n## {benchmark.__doc__.splitlines()[0]}")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            benchmark.run()


if __name__ == "__main__":
    main(sys.argv[1:])
