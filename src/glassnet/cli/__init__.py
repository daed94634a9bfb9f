"""The command line. Each command imports its heavy libraries inside its function, so `--help` is instant."""

import atexit
import gc
import threading
from collections.abc import Sequence

_SHORT_SECONDS = 4


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Without `arguments`, it is the process's own."""
    if arguments is None:
        _spare_short_commands_the_collector()
    from glassnet.cli.app import run

    run(arguments)


def _spare_short_commands_the_collector() -> None:
    """Imports make many objects and no garbage. Searching them, as they come and at exit, is a fifth of `predict`."""
    gc.disable()
    atexit.register(gc.freeze)
    timer = threading.Timer(_SHORT_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
