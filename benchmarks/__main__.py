"""Times glassnet beside its fastest peer through every interface, and prints the ratios, worst first.

python -m benchmarks                      everything (about half an hour)
python -m benchmarks standard --cores 1   some parts, on one core
python -m benchmarks random --avx2        with glassnet and the peers all held to AVX2
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import commands
from benchmarks.parts import measure
from benchmarks.timing import Result, geometric_mean, in_new_process, show

PARTS = ["standard", "random", "predict", "check", "layers", "estimators", "features", "commands", "growth"]

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(PARTS)}")
    parser.add_argument("--cores", type=int, help="hold everyone to this many cores (Linux)")
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--shapes", type=int, default=30)
    parser.add_argument("--seed", type=int, default=2027, help="draws the random shapes")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    os.environ.update(AVX2 if options.avx2 else {})

    everything: list[Result] = []
    parts = options.parts or PARTS
    with tempfile.TemporaryDirectory() as folder:
        for part in (part for part in parts if part != "growth"):
            results = in_new_process(measure, part, Path(folder), options.shapes, options.seed)
            print(f"{part}: geometric mean {geometric_mean(result.ratio for result in results):.2f}x", flush=True)
            show(results)
            everything += results
        if len(set(parts) - {"growth"}) > 1:
            print("\nThe worst of all parts")
            show(sorted(everything, key=lambda result: result.ratio)[:10])
        if "growth" in parts:
            commands.growth(Path(folder))


if __name__ == "__main__":
    main()
