"""The `wary` command of a wheel that holds the binary."""

import os
import signal
import subprocess
import sys

from ._process import BUNDLED


def main() -> None:
    if not BUNDLED.exists():
        sys.exit("this package was installed without the binary")
    command = [str(BUNDLED), *sys.argv[1:]]
    os.environ.setdefault("WARY_PYTHON", sys.executable)
    if os.name != "nt":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it
        os.execv(BUNDLED, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # wary has it too, and stops in order
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
