"""The `fieldpack` command.

It is a package of its own because importing `fieldpack` imports NumPy, which the command does not
need, and which takes longer than packing a small file.
"""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from os.path import dirname, join


def main() -> None:
    folder = join(dirname(dirname(__file__)), "fieldpack")
    spec = PathFinder.find_spec("fieldpack._native", [folder])
    if spec is None or spec.loader is None:
        sys.exit(f"fieldpack: its library is missing from {folder}")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)

    # The command never returns to Python in between, so Python's handler would never run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(native.main(["fieldpack", *sys.argv[1:]]))
