"""Runs the parts that are named, or all, each in an empty folder."""

import contextlib
import importlib
import sys
import tempfile
import warnings

PARTS = ["job", "codec", "sizes", "stores", "vlsv", "textures", "trace", "scale"]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*PARTS, "gpu"}:
        sys.exit(f"there is no benchmark {unknown.pop()}: use {', '.join(PARTS)} or gpu")
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or PARTS:
        part = importlib.import_module(f"bench.{name}")
        print(f"\n## {part.__doc__.splitlines()[0]}")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            part.run()
