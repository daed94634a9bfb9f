"""The shape of this processor's vector registers, which sets the size of every tile."""

import os
import platform

import llvmlite.binding as llvm

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
NAME = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten())
CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"

_flags = FEATURES.split(",")
_native_bits = 512 if "+avx512f" in _flags else 256 if {"+avx", "+avx2"} & set(_flags) else 128

# Any width runs anywhere, only slower, so one machine can test the tiles of all the others.
VECTOR_BYTES = int(os.environ.get("GLASSNET_VECTOR_BITS", _native_bits)) // 8

# A tile's totals take three quarters of the registers: AVX2 has 16, AVX-512 and NEON 32.
TILE_ROWS, TILE_VECTORS = (6, 2) if VECTOR_BYTES == 32 or (IS_X86 and VECTOR_BYTES == 16) else (8, 3)
