"""The `fieldpack` command."""

import signal
import sys

from . import _native


def main() -> None:
    # The command never returns to Python in between, so Python's handler would never run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["fieldpack", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
