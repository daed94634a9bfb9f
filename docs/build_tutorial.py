"""Makes the notebook and the pictures of tutorial.md. After each change, run: python docs/build_tutorial.py"""

import contextlib
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

DOCS = Path(__file__).parent

_BLOCK = re.compile(
    r"```python\n(?P<code>.*?)\n```\n"
    r"(?:\n```text\n(?P<printed>.*?\n)```\n)?"
    r"(?:\n!\[[^]]*]\((?P<picture>[^)]+)\)\n)?",
    re.DOTALL,
)


class Step(NamedTuple):
    """Some prose, and then a block of code with what the page says that it prints and draws."""

    prose: str
    code: str = ""
    printed: str = ""
    picture: str = ""


def steps() -> Iterator[Step]:
    text, start = (DOCS / "tutorial.md").read_text(encoding="utf-8"), 0
    for block in _BLOCK.finditer(text):
        yield Step(text[start : block.start()].strip(), **block.groupdict(""))
        start = block.end()
    yield Step(text[start:].strip())


def notebook() -> str:
    """The tutorial without its outputs, for a class to run."""
    cells: list[dict[str, Any]] = []
    for step in steps():
        if step.prose:
            prose = step.prose.replace(", or open\n[the notebook](tutorial.ipynb)", "")
            cells.append({"cell_type": "markdown", "source": prose.splitlines(keepends=True)})
        if step.code:
            code = step.code + ";" * step.code.startswith("gn.plot")  # or the Axes would be printed too
            source = code.splitlines(keepends=True)
            cells.append({"cell_type": "code", "source": source, "execution_count": None, "outputs": []})
    cells = [cell | {"id": f"cell-{number}", "metadata": {}} for number, cell in enumerate(cells)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    contents = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(contents, indent=1, sort_keys=True) + "\n"


def run(folder: Path) -> Iterator[tuple[Step, str]]:
    """Run each block and save its picture under `folder`. Yields each step with what it printed."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    names: dict[str, Any] = {"__name__": "tutorial"}
    for step in steps():
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(step.code, names)
        if step.picture:
            (figure,) = pyplot.get_fignums()
            (folder / step.picture).parent.mkdir(exist_ok=True)
            pyplot.figure(figure).savefig(folder / step.picture, dpi=110, metadata={"Software": None})
        pyplot.close("all")
        yield step, printed.getvalue()


if __name__ == "__main__":
    (DOCS / "tutorial.ipynb").write_text(notebook(), encoding="utf-8")
    for step, printed in run(DOCS):
        if printed != step.printed:
            print(f"The page says:\n{step.printed}but the code prints:\n{printed}")
