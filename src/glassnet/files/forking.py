"""Polars' threads do not survive a fork, and a child process that waits for them waits for ever."""

import os

from glassnet.errors import InputError

_first_user: int | None = None


def require_polars(job: str) -> None:
    """Call this before any work in Polars. It refuses in the forked child of a process that did some."""
    global _first_user
    _first_user = _first_user or os.getpid()
    if _first_user != os.getpid():
        raise InputError(
            f"{job} needs Polars, which cannot work in a forked process. Start processes with joblib or with "
            'multiprocessing.get_context("spawn"), or pass a table whose numbers and dates are not text.'
        )
