"""All that a learner could lose by a slip, and the way back to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from glassnet.playground import choices, limits
from glassnet.playground.pins import Pin
from glassnet.playground.presets import PRESETS
from glassnet.playground.run import Run
from glassnet.playground.tables import TableFile, is_path, questions, sources
from glassnet.playground.tables.dataset import Dataset
from glassnet.playground.tables.plane import Plane
from glassnet.playground.tables.sources import Selection


@dataclass(frozen=True)
class Given:
    """The table that the playground was started on, as it was read then."""

    file: TableFile
    source: Selection
    data: Dataset

    @classmethod
    def opened(cls, file: TableFile, target: str | None, options: Mapping[str, Any]) -> Self:
        data = file.open(target, None, options)
        return cls(file, Selection("given", target=data.target.name, options=options), data)


@dataclass(frozen=True)
class State:
    """A change makes a new one. Only the run goes on inside it."""

    files: Mapping[str, TableFile]
    source: Selection
    run: Run
    plane: Plane
    pins: tuple[Pin, ...] = ()
    preset: str | None = None

    @property
    def own_file(self) -> TableFile | None:
        return self.files[self.source.key] if self.source.key in ("given", "upload") else None

    def scene(self, most_upload_bytes: int) -> dict[str, Any]:
        """What the page needs of it that stays the same from frame to frame."""
        data, source, file = self.run.data, self.source, self.files.get(self.source.key)
        drawn = source.key == "drawn"
        return {
            "kind": "scene",
            "sources": sources.menu(self.files),
            "source": {
                "key": source.key, "rows": source.rows, "noise": source.noise,
                "shape": source.key in sources.SHAPES, "blank": source.blank,
            },
            "options": choices.options(),
            "losses": choices.losses(data),
            "presets": {key: {"name": preset.name, "watch": preset.watch} for key, preset in PRESETS.items()},
            "limits": {
                "layers": limits.MOST_LAYERS, "units": limits.MOST_UNITS, "shown": limits.SHOWN_UNITS,
                "upload": most_upload_bytes,
            },
            "name": data.name,
            "notes": [*map(questions.question, data.notes)],
            "reading": questions.form(source.options) if file and is_path(file.contents) else [],
            "marks": source.options.get("missing", []),
            "targets": data.columns,
            "used": [*data.encoding.columns],
            "target": data.target.name,
            "classes": data.classes,
            "colours": [*map(sources.PENS.index, data.classes)] if drawn else [],
            "pens": sources.PENS,
            "picture": data.picture_side,
            "inputs": data.input_names,
            "outputs": data.output_names,
            "train": len(data.split.train),
            "test": len(data.split.held_out),
            "plane": self.plane.describe(),
        }  # fmt: skip


class Timeline:
    """The present state, with those that Undo and Redo lead to."""

    def __init__(self, present: State) -> None:
        self.present = present
        self.past: list[State] = []
        self.future: list[State] = []

    def add(self, state: State) -> None:
        self.past, self.present, self.future = [*self.past, self.present][-limits.MOST_UNDOS :], state, []
        # Each run holds a copy of its rows, so a large table is given fewer steps back.
        while len(self.past) > 1 and sum(each.run.data.x.size for each in self.past) > limits.MOST_CELLS:
            del self.past[0]

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present = self.future.pop()
