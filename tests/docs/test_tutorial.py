import json
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
tutorial = runpy.run_path(str(DOCS / "build_tutorial.py"))


def test_the_code_prints_and_draws_what_the_page_shows(tmp_path):
    ran = list(tutorial["run"](tmp_path))
    assert sum(bool(step.code) for step, _ in ran) == (DOCS / "tutorial.md").read_text("utf-8").count("```python")
    for step, printed in ran:
        assert printed == step.printed, step.code
        if step.picture:
            assert (tmp_path / step.picture).stat().st_size > 10_000
            assert (DOCS / step.picture).is_file()


def test_the_notebook_is_in_step_with_the_page():
    saved = json.loads((DOCS / "tutorial.ipynb").read_text("utf-8"))
    assert saved == json.loads(tutorial["notebook"]()), "Run: python docs/build_tutorial.py"
