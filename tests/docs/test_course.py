import base64
import io
import re
import runpy
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image

from glassnet.lessons.marking import NOT_YET, RIGHT

DOCS = Path(__file__).parents[2] / "docs"
course = runpy.run_path(str(DOCS / "build_course.py"))
each_lesson = pytest.mark.parametrize("lesson", course["LESSONS"], ids=lambda lesson: lesson.stem)


def pictures(cell):
    shown = [output.data["image/png"] for output in cell.outputs if "image/png" in output.get("data", ())]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(png))).convert("L")) for png in shown]


def code_cells(book):
    return [cell for cell in book.cells if cell.cell_type == "code"]


@each_lesson
def test_a_real_kernel_shows_every_picture_and_marks_every_exercise(lesson):
    cells = code_cells(course["run"](course["notebook"](lesson, solutions=True)))
    marks = []
    for cell in cells:
        assert len(pictures(cell)) == ("gn.plot." in cell.source), cell.source
        assert all(np.mean(picture < 200) > 0.01 for picture in pictures(cell)), cell.source
        said = "".join(output.get("text", "") for output in cell.outputs)
        assert "Warning" not in said and "<Axes" not in str(cell.outputs), cell.source
        if re.search(r"^mark\(", cell.source, re.MULTILINE):
            verdicts = {
                RIGHT if line == RIGHT else NOT_YET for line in said.splitlines() if line.startswith((RIGHT, NOT_YET))
            }
            assert verdicts == {RIGHT} if cell.metadata.get("solution") else NOT_YET in verdicts, (cell.source, said)
            marks.append(bool(cell.metadata.get("solution")))
    assert len(marks) >= 4 and marks == [False, True] * (len(marks) // 2)
    assert sum(len(pictures(cell)) for cell in cells) >= 2


@each_lesson
def test_the_saved_notebook_is_its_source_with_its_results(lesson):
    saved = nbformat.read(DOCS / "course" / f"{lesson.stem}.ipynb", as_version=4)
    nbformat.validate(saved)
    sources = [[cell.source for cell in book.cells] for book in (saved, course["notebook"](lesson))]
    assert sources[0] == sources[1], "Run: python docs/build_course.py"
    assert "pip install" in saved.cells[0].source
    assert all(len(pictures(cell)) == ("gn.plot." in cell.source) for cell in code_cells(saved))
    assert f"course/{lesson.stem}.ipynb" in (DOCS / "tutorial.md").read_text("utf-8")


def test_the_code_in_the_page_on_networks_runs():
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "networks.md").read_text("utf-8"), re.DOTALL)
    names = {"__name__": "networks"}
    exec("\n".join(blocks), names)
    assert names["history"].validation_accuracy[-1] > 0.8
