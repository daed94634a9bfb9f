"""Uploaded files. Each is kept under a name of our own, for as long as anything can lead back to it."""

import os
import tempfile
import weakref
from pathlib import Path

from glassnet.errors import InputError
from glassnet.playground.tables import TableFile


class Uploads:
    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._removals: list[weakref.finalize] = []

    def keep(self, name: str, contents: bytes) -> TableFile:
        """The name is only ever shown."""
        if len(contents) > self.most_bytes:
            raise InputError(f"{name} is past the playground's limit of {self.most_bytes >> 20} MB.")
        handle, path = tempfile.mkstemp(prefix="glassnet-play-")
        file = TableFile(Path(path), name, repr(name))
        self._removals.append(weakref.finalize(file, Path(path).unlink, missing_ok=True))
        with os.fdopen(handle, "wb") as stream:
            stream.write(contents)
        return file

    def close(self) -> None:
        for remove in self._removals:
            remove()
