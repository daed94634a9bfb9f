"""The loops of `look_up` and `sum_by_code`."""

from typing import Any

from glassnet.compute.compiler.loops import LoopWriter
from glassnet.compute.compiler.vectors import INT
from glassnet.compute.symbols import Symbol


class CodeLoopWriter(LoopWriter):
    def write(self, results: dict[str, Symbol], first: Any, last: Any) -> None:
        v, builder = self.v, self.builder
        ((name, symbol),) = results.items()
        result = self.matrices[name]
        table, codes, *values = [self.matrices[argument.arguments[0]] for argument in symbol.arguments]
        self.width = table.columns
        if values:
            with v.loop(INT(0), table.rows) as code, v.loop(INT(0), self.width, v.lanes) as column:
                v.store(column, [(v.constant(0), result, code)], self.width)
        with v.loop(first, last) as row, v.loop(INT(0), codes.columns) as place:
            code = self._code(builder.load(v.pointer(codes, row, place)), table.rows)
            piece = v.corner(values[0] if values else result, INT(0), builder.mul(place, self.width))
            with v.loop(INT(0), self.width, v.lanes) as column:
                if values:
                    total = v.apply("add", v.load(result, code, column), v.load(piece, row, column))
                    v.store(column, [(total, result, code)], self.width)
                else:
                    v.store(column, [(v.load(table, code, column), piece, row)], self.width)

    def _code(self, value: Any, count: Any) -> Any:
        """Codes are checked beforehand, but the caller's array may change. None may reach outside the table."""
        builder = self.builder
        above = builder.fcmp_ordered(">=", value, value.type(0))
        below = builder.fcmp_ordered("<", value, builder.sitofp(count, value.type))
        return builder.fptosi(builder.select(builder.and_(above, below), value, value.type(0)), INT)
