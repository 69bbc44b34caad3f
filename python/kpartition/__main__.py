"""The `kpartition` command."""

import signal
import sys

from kpartition._kpartition import run


def main() -> int:
    # Python's own handler would hold Ctrl-C back until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run(["kpartition", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
