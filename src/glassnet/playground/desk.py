"""What one tab has set up, and the commands that change, restore or undo it. `Session` adds those of the run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from glassnet.errors import InputError
from glassnet.nn.component import require_count
from glassnet.playground import address as addresses
from glassnet.playground import advice, limits, pins
from glassnet.playground.choices import Choices
from glassnet.playground.pins import Pin
from glassnet.playground.presets import PRESETS
from glassnet.playground.run import Replay, Run
from glassnet.playground.state import Given, State, Timeline
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stepper import Stepper
from glassnet.playground.tables import TableFile, questions, sources
from glassnet.playground.tables.dataset import Dataset
from glassnet.playground.tables.plane import Plane
from glassnet.playground.tables.sources import Selection
from glassnet.playground.uploads import Uploads

Message = dict[str, Any]
Files = Mapping[str, TableFile]


class Desk:
    def __init__(
        self, send: Callable[[Message], None], given: Given | None = None, most_upload_bytes: int | None = None
    ) -> None:
        self._send, self._uploads = send, Uploads(most_upload_bytes or limits.MOST_UPLOAD_BYTES)
        self.playing, self.speed = False, "medium"
        self.stepper: Stepper | None = None
        self.weight: Weight | None = None
        self.replay: Replay | None = None
        self._place_to_step: Sequence[int] | None = None
        self._blown_up: advice.Lesson | None = None
        self._chosen: dict[str, Selection] = {}  # How each file was last used.
        self._refused: tuple[Selection, Files] | None = None  # A table that awaits an answer.
        self._awaited: tuple[str, Message] | None = None  # A file's name, and what to open once it is back.

        files = sources.EXAMPLE_FILES | ({"given": given.file} if given else {})
        source = given.source if given else Selection()
        data = given.data if given else source.load(files)
        self._timeline = Timeline(_begin(files, source, data, Choices().suited_to(data)))
        self._send_scene()

    @property
    def state(self) -> State:
        return self._timeline.present

    @property
    def run(self) -> Run:
        return self.state.run

    def close(self) -> None:
        self._uploads.close()

    # The set-up, and the way back to it.

    def do_open(self, address: str = "", memory: Message | None = None) -> None:
        """Take up the set-up of an address. A page that has been here before also brings its `memory`."""
        if not address:
            return self._send_scene()
        try:
            self._open(address, memory, self.state.files)
        except InputError as error:
            raise InputError(f"This link cannot be used. {error.note.text}") from None

    def _open(self, address: str, memory: Message | None, files: Files) -> None:
        setup = addresses.read(address)
        source = setup.source
        if setup.file:
            keys = [key for key in ("upload", "given") if key in files and files[key].name == setup.file]
            if not keys:
                self._awaited = setup.file, {"address": address, "memory": memory}
                return
            source = replace(source, key=keys[0])
        data = source.load(files)
        memory = memory if memory and memory["digest"] == data.digest else None
        first, *changes = pins.restore_changes(memory["changes"] if memory else [(0, asdict(setup.choices))])
        state = replace(_begin(files, source, data, first.choices.suited_to(data)), preset=setup.preset)
        if setup.across:
            state = replace(state, plane=Plane(data, setup.across, setup.up, source.on_fixed_map))
        if memory:
            state = replace(state, pins=tuple(map(Pin.restore, memory["pins"][: limits.MOST_PINS])))
        untouched = not self._timeline.past and not self.run.batches
        self.playing, self.stepper, self.speed = False, None, setup.speed
        self._become(state, undoable=not untouched)
        if memory:
            most = limits.MOST_EPOCHS * self.run.training.batches_per_epoch
            self.replay = Replay(self.run, changes, require_count("The batch", memory["batches"], 0, most))
            self._place_to_step = memory["step"]

    def memory(self) -> Message:
        """What the page keeps for `do_open`. It adds the number of batches, which every frame tells it."""
        state, plane, stepper = self.state, self.state.plane, self.stepper
        assert plane.across is not None
        setup = addresses.Setup(
            state.source, self.run.choices, state.own_file.name if state.own_file else None,
            plane.across.name, plane.up.name if plane.up else None, self.speed, state.preset,
        )  # fmt: skip
        return {
            "address": addresses.write(setup),
            "digest": self.run.data.digest,
            "changes": pins.describe_changes(self.run.changes),
            "pins": [pin.describe() for pin in state.pins],
            "step": stepper and [self.run.data.row_number(stepper.walk.row), stepper.stage],
        }

    def do_undo(self) -> None:
        self._travel(self._timeline.undo)

    def do_redo(self) -> None:
        self._travel(self._timeline.redo)

    def do_lesson(self, name: str) -> None:
        preset, files = PRESETS[name], self.state.files
        source = replace(preset.source, points=self.state.source.points)
        self.playing, self.stepper = False, None
        self._become(replace(self._on(files, source, preset.choices), preset=name))
        if name == "gradient":
            self.stepper = Stepper(self.run)

    # The data.

    def do_data(self, continuing: bool = False, **changes: Any) -> None:
        """Another source, or the same one with other settings. A drag is `continuing`, and is undone as a whole."""
        source = self.state.source
        if "key" in changes:
            earlier = self._chosen.get(changes["key"], Selection())
            source = replace(source, target=earlier.target, task=earlier.task, options=earlier.options)
        elif "target" in changes:
            source = replace(source, task=None)
        self._become(self._on(self.state.files, replace(source, **changes)), undoable=not continuing)

    def do_draw(self, x: float, y: float, pen: int, continuing: bool = False) -> None:
        self.do_data(continuing, points=(*self.state.source.points, (round(x, 3), round(y, 3), pen)))

    def do_clear(self) -> None:
        self.playing, self.stepper = False, None
        self.do_data(points=())

    def do_upload(self, name: str, contents: bytes) -> None:
        files = {**self.state.files, "upload": self._uploads.keep(name, contents)}
        if self._awaited and self._awaited[0] == name:
            opening, self._awaited = self._awaited[1], None
            self._open(**opening, files=files)
        else:
            self._become(self._on(files, replace(self.state.source, key="upload", target=None, task=None, options={})))

    def do_forget_file(self) -> None:
        self._awaited = None

    def do_answer(self, option: str, value: Any, refused: bool = False) -> None:
        """Settle how a table is read: the one on show, or the one that was just `refused`."""
        source, files = self._refused if refused and self._refused else (self.state.source, self.state.files)
        if option == "task":
            source = replace(source, task=value)
        elif option in questions.LISTS or option in ("decimal", "date_order"):
            source = replace(source, options=questions.answered(source.options, option, value))
        else:  # The columns may now have other names.
            options = {name: each for name, each in source.options.items() if name not in questions.COLUMN_LISTS}
            source = replace(source, target=None, task=None, options=questions.answered(options, option, value))
        self._become(self._on(files, source))

    def do_column(self, name: str, used: bool) -> None:
        self.do_data(options=questions.with_column(self.state.source.options, name, used))

    def do_view(self, across: str, up: str | None) -> None:
        plane = Plane(self.run.data, across, up, self.state.source.on_fixed_map)
        self._timeline.present = replace(self.state, plane=plane)
        self._send_scene()

    # From one state to the next.

    def _send_scene(self) -> None:
        self._send(self.state.scene(self._uploads.most_bytes))

    def _on(self, files: Files, source: Selection, choices: Choices | None = None) -> State:
        """A new run on this data. Pins stay only if the rows are the same: other losses cannot be compared."""
        self._refused = source, files
        data = source.load(files)
        self._refused = None
        state = _begin(files, source, data, choices or self.run.choices.suited_to(data, self.run.data))
        return replace(state, pins=self.state.pins) if data.digest == self.run.data.digest else state

    def _restart(self, choices: Choices, undoable: bool = True) -> None:
        self._become(replace(self.state, run=Run(self.run.data, choices)), undoable)

    def _become(self, state: State, undoable: bool = True) -> None:
        before = self.state
        if undoable:
            self._timeline.add(state)
        else:
            self._timeline.present = state
        self._follow(before)

    def _travel(self, move: Callable[[], None]) -> None:
        before, self.playing = self.state, False
        move()
        self._follow(before)

    def _follow(self, before: State) -> None:
        """Bring all else in line with a new state."""
        self._chosen |= {each.source.key: each.source for each in (before, self.state)}
        self._awaited = self._blown_up = self.replay = None
        if self.run.data is not before.run.data:
            self.weight, self.stepper = None, self.stepper and Stepper(self.run)
        elif self.run is not before.run:
            self.weight = self.weight if self.weight and self.weight.exists(self.run) else None
            self._keep_place()
        if self.state.plane is not before.plane:
            self._send_scene()

    def _keep_place(self) -> None:
        """Work the same stage out again, after a setting has changed."""
        if old := self.stepper:
            self.stepper = old.on(self.run)
            if self.weight:
                self.stepper.look_along(self.weight)


def _begin(files: Files, source: Selection, data: Dataset, choices: Choices) -> State:
    if source.key in files:  # A guessed target must not be guessed anew when a column is left out.
        source = replace(source, target=data.target.name)
    return State(files, source, Run(data, choices), Plane.telling(data, source.on_fixed_map))
