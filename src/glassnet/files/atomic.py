"""Writing a file so that a failure leaves the older one, and every input, as it was."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from glassnet.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that becomes `path` only if the block ends without an error.

    with atomic_write("report.html") as file:
        file.write(page.encode())
    """
    check_output(path)
    given = Path(path).expanduser()
    if given.exists() and not given.is_file():  # a device or a pipe is written to, never replaced
        with _explained(path), given.open("wb") as device:
            yield device
        return

    target = given.resolve()  # through a link, so that the link stays one
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        with _explained(path):
            with draft.open("xb") as file:
                if target.exists():
                    with suppress(OSError):  # some file systems have no permissions
                        shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def check_output(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse an output path that is one of the inputs or cannot be written. Call it before the long work."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not target.exists():
        if not os.access(target.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: the folder {target.parent} is read-only.")
        return
    for source in (Path(name).expanduser() for name in inputs if name is not None):
        if source.exists() and target.samefile(source):
            raise InputError(f"Writing {path} would replace the input {source}. Choose another name.")
    if not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if isinstance(error, PermissionError):
            cause = "it is locked or not yours to change. If it is open in Excel or another program, close it"
        elif error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause = "the disk is full"
        else:
            cause = error.strerror or str(error)
        raise InputError(f"Cannot write {path}: {cause}. Nothing was changed.") from error
