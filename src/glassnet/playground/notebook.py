"""The playground in a notebook's cell. The same page and worker talk through the notebook's own channel."""

import base64
import copy
import json
import re
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from glassnet.data.table import as_table
from glassnet.errors import InputError
from glassnet.files.atomic import PathLike
from glassnet.model.file import save_model
from glassnet.nn.history import History
from glassnet.nn.network import Network
from glassnet.playground import limits, takeaway
from glassnet.playground.state import Given
from glassnet.playground.tables import TableFile, is_path
from glassnet.playground.tables.dataset import Dataset
from glassnet.playground.worker import Worker

_STATIC = Path(__file__).with_name("static")


def play(table: Any = None, target: str | None = None) -> "Playground":
    """The playground, in a notebook's cell. `table` is a data frame or a file's path; without it, the spiral.

    Keep the result, to take the trained network back: `playground = gn.play(); playground`, then `playground.network`.
    """
    if table is None:
        if target is not None:
            raise InputError("A target is a column of a table, so give the table too: gn.play(table, target).")
        return Playground(None)
    if not isinstance(target, str | None):
        raise InputError("The target must be the name of one of the table's columns.")
    if is_path(table):
        return Playground(Given.opened(TableFile(table, Path(table).name, repr(str(table))), target, {}))
    # A copy, so that later edits to the frame do not change the data under a run.
    return Playground(Given.opened(TableFile(as_table(copy.deepcopy(table)), "Your table", "table"), target, {}))


class Playground(anywidget.AnyWidget):
    """What `gn.play` gives. Each property is a copy, taken at the moment that it is read."""

    _esm = (_STATIC / "widget.js").read_text(encoding="utf-8")
    _page = traitlets.Unicode().tag(sync=True)

    def __init__(self, given: Given | None) -> None:
        self._worker = Worker(lambda packed: self.send({}, [packed]), given, limits.MOST_NOTEBOOK_UPLOAD_BYTES)
        super().__init__(_page=_in_one_piece())
        self.on_msg(self._take)
        self._worker.start()

    def _take(self, _: Any, command: dict[str, Any], buffers: list[memoryview]) -> None:
        self._worker.submit(command | {"contents": bytes(buffers[0])} if buffers else command)

    @property
    def network(self) -> Network:
        """The network on show. It takes rows as `data.x` holds them."""
        return self._worker.ask(lambda session: takeaway.as_network(session.run))

    @property
    def history(self) -> History:
        return self._worker.ask(lambda session: takeaway.as_model(session.run).histories[0])

    @property
    def data(self) -> Dataset:
        """`x`, `y`, and for each row whether it is a `test` row."""
        return self._worker.ask(lambda session: copy.deepcopy(session.run.data))

    def save(self, path: PathLike) -> None:
        """Save the network with its column handling, for `gn.load` and `glassnet predict`."""
        save_model(self._worker.ask(lambda session: takeaway.scored_model(session.run)), path)

    def close(self) -> None:
        self._worker.close()
        super().close()

    def __repr__(self) -> str:
        return "<The glassnet playground. It shows in a running notebook; elsewhere, run `glassnet play`.>"


def _in_one_piece() -> str:
    """The page with its styles and modules inside it, since there is no server to fetch them from."""

    def text(name: str) -> str:
        return (_STATIC / name).read_text(encoding="utf-8")

    def inline(kind: str, contents: str) -> str:
        return f"data:{kind};base64,{base64.b64encode(contents.encode()).decode()}"

    # A module in a data address has no folder, so each "./name.js" becomes a name that the import map knows.
    modules = {
        file.name: inline("text/javascript", text(file.name).replace('from "./', 'from "'))
        for file in _STATIC.glob("*.js")
    }
    scripts = f'<script type="importmap">{json.dumps({"imports": modules})}</script>'
    scripts += '<script type="module">import "main.js";</script>'
    page = re.sub(
        r'<link rel="stylesheet" href="(.+?)">', lambda link: f"<style>{text(link[1])}</style>", text("index.html")
    )
    page = page.replace("icon.svg", inline("image/svg+xml", text("icon.svg")))
    return page.replace('<script type="module" src="main.js"></script>', scripts)
