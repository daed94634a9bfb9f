"""The command line. Each command imports its heavy libraries inside its function, so `--help` is instant."""

import atexit
import gc
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Without `arguments`, it is the process's own."""
    if arguments is None:
        # Imports make many objects and no garbage. Searching them, as they come and again at the end, would take a
        # quarter of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    from glassnet.cli.app import run

    run(arguments)
