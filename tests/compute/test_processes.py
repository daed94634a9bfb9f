"""What only a separate process can show: the cache, forking, Ctrl-C, and other processors' tiles."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import glassnet

TESTS = Path(__file__).parent.parent
TANH = "import glassnet as gn; print(round(gn.Network([gn.Tanh()], gn.Huber()).predict([[0.5]]).item(), 3))"
OTHER_WORK = """
import glassnet as gn, numpy as np
net = gn.Network([gn.Dense(5), gn.GELU(), gn.LayerNorm(), gn.Dropout(0.1), gn.Dense(2)], gn.BinaryCrossEntropy())
net.fit(np.ones((3, 9), int).T, np.ones((9, 2)), gn.RMSProp(0.1), 2)
import sys; print("numba" in sys.modules)
"""
BIG = """
import glassnet as gn, numpy as np, os
x, y = np.ones((2000, 300)), np.zeros(2000)
net = gn.Network([gn.Dense(300), gn.ReLU(), gn.Dense(2)], gn.SoftmaxCrossEntropy())
net.fit(x, y, epochs=1, batch_size=200, threads=2)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def start(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finish(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, out + err
    return out.strip(), err


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with an empty cache."""
    shutil.copytree(Path(glassnet.__file__).parent, tmp_path / "glassnet", ignore=shutil.ignore_patterns("__pycache__"))
    return {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}


def test_the_cache_is_shared_complete_and_never_stale(install, tmp_path):
    racers = [finish(process) for process in [start(TANH, **install) for _ in range(2)]]
    assert [out for out, _ in racers] == ["0.462"] * 2
    assert any("compiling" in err for _, err in racers)
    assert finish(start(OTHER_WORK, **install)) == ("False", "")

    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(cached.read_bytes()[:-9] + bytes(9))
    out, err = finish(start(TANH, **install))
    assert out == "0.462" and "compiling" in err

    source = tmp_path / "glassnet/compute/compiler/functions.py"
    source.write_text(source.read_text().replace("np.exp(-2 * np.abs(x))", "np.exp(-4 * np.abs(x))"))
    assert finish(start(TANH, **install))[0] == "0.762"


@posix_only
def test_it_runs_where_nothing_can_be_written(install, tmp_path):
    # A file in the way stops even root from making the folder.
    for blocked in ["cache", "glassnet/compute/__pycache__"]:
        (tmp_path / blocked).touch()
    home, install = str(tmp_path / "cache"), install | {"NUMBA_CACHE_DIR": ""}
    assert finish(start(TANH, **install, HOME=home, XDG_CACHE_HOME=home))[0] == "0.462"


@posix_only
def test_training_goes_on_after_a_fork():
    code = (
        "pid = os.fork()\nnet.fit(x, y, epochs=1, batch_size=200, threads=2)\nprint(os.wait()[1] if pid else 'child')"
    )
    assert finish(start(BIG + code))[0].split() == ["child", "0"]


@posix_only
def test_ctrl_c_stops_a_long_run_and_leaves_the_network_usable():
    code = """
import threading, time
# Not active_count(), which goes on counting a thread that was interrupted before it ever began.
alive = lambda: sum(thread.is_alive() for thread in threading.enumerate())
try:
    net.fit(x, y, epochs=10**8, batch_size=200, threads=2, progress=lambda _: print(flush=True))
except KeyboardInterrupt:
    deadline = time.monotonic() + 10  # A thread whose start was interrupted ends by itself.
    while alive() > 1 and time.monotonic() < deadline:
        time.sleep(0.01)
    print(net.predict(x).shape, alive())
"""
    process = start(BIG + code)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == "(2000, 2) 1"


@pytest.mark.parametrize(("features", "tile"), [("+avx2,+fma", "32 6"), ("+avx,+avx512f", "64 8")])
def test_the_tile_follows_the_features_that_numba_is_told_of(features, tile):
    code = "from glassnet.compute.processor import *; print(VECTOR_BYTES, TILE_ROWS)"
    assert finish(start(code, NUMBA_CPU_FEATURES=features))[0] == tile


def test_the_kernels_compile_to_neon_for_64_bit_arm():
    code = """
from glassnet.compute import processor
processor.IS_X86, processor.TILE_ROWS, processor.TILE_VECTORS = False, 8, 3
import llvmlite.binding as llvm
from glassnet.compute.compiler.assembling import optimised
from glassnet.nn.engine.compiling import engine_writers
llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
module = optimised(engine_writers(), 32, arm)
module.triple = arm.triple
print(arm.emit_assembly(module).count("fmla"))
"""
    assert int(finish(start(code, GLASSNET_VECTOR_BITS="128"))[0]) > 100


@pytest.mark.parametrize("bits", ["128", "256", "512"])
def test_the_battery_passes_on_every_processors_tiles_with_bounds_checked(bits):
    tests = [str(TESTS / "nn" / name) for name in ("test_battery.py", "test_blocks.py", "test_shortcuts.py")]
    code = f"import pytest; raise SystemExit(pytest.main(['-q', '-k', 'not threads', *{tests!r}]))"
    assert "passed" in finish(start(code, GLASSNET_VECTOR_BITS=bits, NUMBA_BOUNDSCHECK="1"))[0]
