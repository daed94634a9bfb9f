"""The shape of this processor's vector registers, which sets the size of every tile."""

import os
import platform

import llvmlite.binding as llvm

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten())

_flags = FEATURES.split(",")
_native_bits = 512 if "+avx512f" in _flags else 256 if {"+avx", "+avx2"} & set(_flags) else 128

# Any width runs anywhere, only slower, so one machine can test the tiles of all the others.
VECTOR_BYTES = int(os.environ.get("GLASSNET_VECTOR_BITS", _native_bits)) // 8

# A tile is two vectors wide, and must leave registers for its operands: AVX2 has 16, AVX-512 and NEON 32.
TILE_ROWS = 6 if VECTOR_BYTES == 32 or (IS_X86 and VECTOR_BYTES == 16) else 8
