"""Gathers kernels and Numba's functions into one object file."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from glassnet.compute import products
from glassnet.compute.compiler import dots, nonzeros, tiles
from glassnet.compute.compiler.by_code import CodeLoopWriter
from glassnet.compute.compiler.downward import DownwardLoopWriter, suits_downward_loops
from glassnet.compute.compiler.loops import LoopWriter
from glassnet.compute.compiler.narrow import NarrowLoopWriter, suits_narrow_loops
from glassnet.compute.compiler.vectors import INT, Operands, Vectors
from glassnet.compute.formulas import Formula
from glassnet.compute.machine_code import target_machine

Writer = Callable[[Vectors, Operands, Any, Any], None]


def kernel_writers(formulas: Mapping[str, Formula], updates: Mapping[str, Formula]) -> dict[str, Writer]:
    """Each kernel by name: the products, the formulas, and a product that ends in each of the `updates`."""
    writers: dict[str, Writer] = {"dots": dots.write_dots, "turn": dots.write_turn, "nonzeros": nonzeros.write_nonzeros}
    writers |= {f"tiles of {vectors}": partial(tiles.write_product, vectors) for vectors in products.WIDTHS}
    writers |= {name: partial(_write_formula, formula) for name, formula in formulas.items() if not formula.product}
    for name, formula in updates.items():
        writers |= {f"{name} of {vectors}": partial(tiles.write_update, vectors, formula) for vectors in (2, 3)}
    return writers


def _write_formula(formula: Formula, v: Vectors, read: Operands, first: Any, last: Any) -> None:
    matrices = {name: read.matrix() for name in formula.operands}
    height, width = v.builder.sub(last, first), matrices[formula.operands[0]].columns
    if suits_narrow_loops(formula.results):
        with v.builder.if_then(v.builder.icmp_signed("<=", width, INT(v.lanes))):
            NarrowLoopWriter(v, matrices, height, width).write(formula.results, first, last)
            v.builder.ret(INT(1))
    writer = DownwardLoopWriter if suits_downward_loops(formula.results) else LoopWriter
    (CodeLoopWriter if formula.by_code else writer)(v, matrices, height, width).write(formula.results, first, last)


def optimised(writers: Mapping[str, Writer], bits: int, machine: Any) -> Any:
    """The kernels for one precision, as a module of LLVM code."""
    module = ir.Module()
    module.triple, module.data_layout = llvm.get_process_triple(), str(machine.target_data)
    for name, write in writers.items():
        function = ir.Function(module, ir.FunctionType(INT, [INT.as_pointer(), INT, INT]), name)
        function.attributes.add("nounwind")
        builder, (step, first, last) = ir.IRBuilder(function.append_basic_block()), function.args
        write(Vectors(builder, bits), Operands(builder, step), first, last)
        builder.ret(INT(1))
    parsed, tuning = llvm.parse_assembly(str(module)), llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False  # They are vectors already.
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(parsed, passes)
    return parsed


def object_file(writers: Mapping[str, Writer], entries: Iterable[Any], bits: int) -> bytes:
    machine = target_machine()
    module = optimised(writers, bits, machine)
    for entry in entries:
        module.link_in(entry)
    return bytes(machine.emit_object(module))
