"""Runs each lesson in course/source, and saves it as a notebook with its results. After a change, run this file.

A lesson is Markdown, and each block of Python is a cell. A block marked `solution` is left out of the notebook.
"""

import base64
import io
import re
import sys
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from PIL import Image

COURSE = Path(__file__).with_name("course")
LESSONS = sorted((COURSE / "source").glob("[0-9]*.md"))

_BLOCK = re.compile(r"^```python( solution)?\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebook(lesson: Path, solutions: bool = False) -> nbformat.NotebookNode:
    """With `solutions`, each follows the cell that marks its exercise, and that cell then comes again."""
    title, _, body = lesson.read_text(encoding="utf-8").partition("\n")
    install = (COURSE / "source" / "install.md").read_text(encoding="utf-8")
    first, *rest = _BLOCK.split(body)
    cells = [nbformat.v4.new_markdown_cell(text.strip()) for text in (f"{title}\n\n{install}", first)]
    for solution, code, prose in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if not solution:
            cells.append(nbformat.v4.new_code_cell(code))
        elif solutions:
            again = [code, cells[-1].source]
            cells += [nbformat.v4.new_code_cell(source, metadata={"solution": True}) for source in again]
        if prose.strip():
            cells.append(nbformat.v4.new_markdown_cell(prose.strip()))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def run(book: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Run every cell in a fresh kernel."""
    return NotebookClient(book, timeout=300, record_timing=False, coalesce_streams=True).execute()


def _smaller(png: str) -> str:
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    palette, packed = np.reshape(picture.getpalette(), (-1, 3)), io.BytesIO()
    palette[palette.min(axis=1) > 245] = 255  # The paper stays white.
    picture.putpalette(palette.ravel().tolist())
    picture.save(packed, "png", optimize=True)
    return base64.b64encode(packed.getvalue()).decode()


def build(lesson: Path) -> None:
    book = run(notebook(lesson))
    book.metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    for cell in book.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if "is compiling its" not in output.get("text", "")]
            for data in (output.data for output in cell.outputs if "image/png" in output.get("data", ())):
                data["image/png"] = _smaller(data["image/png"])
    nbformat.write(book, COURSE / f"{lesson.stem}.ipynb")


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:] or LESSONS):
        build(each)
