"""Keeps compiled code on disk, and loads it. Loading needs only LLVM's linker, not Numba."""

import ctypes
import hashlib
import os
import platform
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from glassnet.compute import processor

Entry = Callable[[bytes], int]

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.POINTER(ctypes.c_int64)] * 2, ctypes.c_char_p)


def target_machine() -> Any:
    """This processor, with the settings that Numba gives its own code."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        processor.NAME, processor.FEATURES, 3, "static" if processor.IS_X86 else "default", "jitdefault", jit=True
    )


class MachineCode:
    """The object file of this name from the cache, or else the one that `build` makes."""

    def __init__(self, name: str, build: Callable[[], bytes]) -> None:
        file = f"{name}-{_digest()}.code"
        code = _read(file) or _write(file, build())
        self._linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._linker.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._linker.finalize_object()
        self.address = cache(self._address)

    def _address(self, kernel: str) -> int:
        if not (address := int(self._linker.get_function_address(kernel))):
            raise LookupError(f'No kernel "{kernel}" was compiled.')
        return address

    def entry(self, name: str) -> Entry:
        """A function from `compiler.entries`, which takes its arguments packed. It releases the GIL while it runs."""
        function = _ENTRY(self.address(name))

        def call(arguments: bytes) -> int:
            result = ctypes.c_int64()
            if function(result, ctypes.c_int64(), arguments):
                raise IndexError(f"{name} reached outside an array.")
            return result.value

        return call


@cache
def _digest() -> str:
    """Of all that shapes the code, so a file in the cache cannot go stale."""
    package = Path(__file__).parent.parent
    sources = sorted([*package.glob("compute/**/*.py"), *package.glob("nn/**/*.py")])
    machine = sys.platform, platform.machine(), sys.implementation.cache_tag, object.__basicsize__, llvmlite.__version__
    build = *machine, processor.NAME, processor.FEATURES, processor.VECTOR_BYTES, processor.CHECKS_BOUNDS
    return hashlib.sha256(repr(build).encode() + b"".join(path.read_bytes() for path in sources)).hexdigest()[:20]


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield Path(__file__).parent / "__pycache__"
    import platformdirs

    yield platformdirs.user_cache_path("glassnet")


def _read(file: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError, zlib.error):  # zlib's checksum finds a damaged file.
            return zlib.decompress((folder / file).read_bytes())
    return None


def _write(file: str, code: bytes) -> bytes:
    """With nowhere to write, each process compiles for itself."""
    for folder in _folders():
        draft = folder / f"{file}.{os.getpid()}"
        with suppress(OSError):
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(zlib.compress(code, 1))
                draft.replace(folder / file)
                break
            finally:
                draft.unlink(missing_ok=True)
    return code
