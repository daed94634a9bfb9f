"""One tab's playground: its data, its run and what it is looking at. Each `do_` method is a command of the page."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.model.file import save_model
from glassnet.playground import choices as choosing
from glassnet.playground import limits, takeaway, views
from glassnet.playground.choices import LESSONS, LIVE, Choices
from glassnet.playground.run import Run
from glassnet.playground.steps import probe
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stepper import Stepper
from glassnet.playground.tables import TableFile, sources
from glassnet.playground.tables.dataset import Dataset
from glassnet.playground.tables.plane import Plane
from glassnet.playground.tables.sources import Selection

Message = dict[str, Any]


@dataclass(frozen=True)
class Given:
    """The file that was named on the command line, as it was read at the start."""

    file: TableFile
    data: Dataset


class Session:
    run: Run
    plane: Plane
    _source: Selection

    def __init__(self, send: Callable[[Message], None], given: Given | None = None) -> None:
        self._send = send
        self._files = sources.EXAMPLE_FILES | ({"given": given.file} if given else {})
        self._folder: Path | None = None
        self._uploads = self._edition = 0
        self.playing = False
        self.stepper: Stepper | None = None
        self.weight: Weight | None = None
        source = Selection("given") if given else Selection()
        data = given.data if given else source.load(self._files)
        self._use(source, data, Choices().suited_to(data))

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def do_data(self, **changes: Any) -> None:
        """Another source, or the same one with other settings. A new source or target forgets what was chosen in it."""
        forgotten: Message = (
            {"target": None, "task": None} if "key" in changes else {"task": None} if "target" in changes else {}
        )
        source = replace(self._source, **forgotten | changes)
        data = source.load(self._files)
        self._use(source, data, self.run.choices.suited_to(data, self.run.data))

    def do_upload(self, name: str, contents: bytes) -> None:
        """The name is only ever shown. The bytes are kept under a name of our own, until the next upload."""
        if len(contents) > limits.MOST_UPLOAD_BYTES:
            raise InputError(f"{name} is past the playground's limit of {limits.MOST_UPLOAD_BYTES >> 20} MB.")
        self._uploads += 1
        file = TableFile(self._scratch(f"upload-{self._uploads}"), name, repr(name))
        try:
            file.path.write_bytes(contents)
            data = file.open()
        except Exception:
            file.path.unlink(missing_ok=True)
            raise
        if older := self._files.get("upload"):
            older.path.unlink()
        self._files["upload"] = file
        source = replace(self._source, key="upload", target=None, task=None)
        self._use(source, data, self.run.choices.suited_to(data, self.run.data))

    def do_lesson(self, name: str) -> None:
        source, self.playing, self.stepper = replace(self._source, key=name), False, None
        self._use(source, source.load(self._files), LESSONS[name])
        if name == "gradient":
            self.do_step()

    def do_view(self, across: str, up: str | None) -> None:
        self.plane = Plane(self.run.data, across, up, self._source.on_fixed_map)
        self._send_scene()

    def do_choose(self, afresh: bool = False, **changes: Any) -> None:
        """A live setting changes the run as it goes, unless `afresh`. Any other starts it again."""
        choices = replace(self.run.choices, **changes).suited_to(self.run.data)
        changed = choices.differences(self.run.choices)
        if changed <= LIVE and self.run.batches and not (afresh and changed - {"stop_at"}):
            self.run.retune(choices)
            self._keep_place()
        else:
            self._restart(choices)

    def do_play(self) -> None:
        self.playing, self.stepper = True, None

    def do_pause(self) -> None:
        self.playing = False

    def do_batch(self) -> None:
        self._train_by_hand(1)

    def do_epoch(self) -> None:
        self._train_by_hand(self.run.training.batches_to_epoch_end)

    def do_reset(self) -> None:
        self.playing = False
        self._restart(self.run.choices)

    def do_step(self, row: int | None = None, by: int = 0, to: int | None = None) -> None:
        """Open the step-through, or go to another row or stage of it."""
        self.playing = False
        if row is not None:
            self.stepper = Stepper.at_row_number(self.run, row, self.stepper.stage if self.stepper else 0)
        self.stepper = self.stepper or Stepper(self.run)
        if self.weight:
            self.stepper.look_along(self.weight)
        self.stepper.move(by if to is None else to - self.stepper.stage)

    def do_watch(self) -> None:
        self.stepper = None

    def do_unit(self, column: int, unit: int) -> None:
        if self.stepper:
            self.stepper.look_at(column, unit)
            self.weight = None

    def do_probe(self, weight: Mapping[str, int] | None) -> None:
        chosen = Weight(**weight) if weight else None
        if chosen and not chosen.exists(self.run):
            raise InputError("The network has no such weight.")
        self.weight = chosen
        if chosen and self.stepper:
            self.stepper.look_along(chosen)

    def do_script(self) -> None:
        self.playing = False
        self._send({"kind": "script", "text": takeaway.as_script(self.run)})

    def do_model(self) -> None:
        path = self._scratch("model.glassnet")
        save_model(takeaway.scored_model(self.run), path)
        stem = self.run.data.name.partition(".")[0] if self._source.key in ("given", "upload") else self._source.key
        self._send({"kind": "model", "name": f"{stem or 'model'}.glassnet", "bytes": np.fromfile(path, np.uint8)})

    def train_briefly(self, most: int) -> None:
        """Train for a few milliseconds, and pause on reaching the epoch to pause at."""
        run, stop_at = self.run, self.run.choices.stop_at
        if run.epochs >= limits.MOST_EPOCHS:
            raise InputError(f"A run in the playground ends after {limits.MOST_EPOCHS:,} epochs. Reset to start again.")
        goal = (stop_at if stop_at and run.epochs < stop_at else limits.MOST_EPOCHS) * run.training.batches_per_epoch
        run.advance_briefly(min(most, goal - run.batches))
        self.playing = run.batches < goal

    def frame(self, exact: bool) -> Message:
        """All that changes as the run goes on. An `exact` one measures every row, at this very batch."""
        run, training = self.run, self.run.training
        frame = {
            "kind": "frame",
            "playing": self.playing,
            "choices": asdict(run.choices),
            "changed": any(change.choices.differences(run.choices) - {"stop_at"} for change in run.changes),
            "widths": run.widths,
            "biased": f"{run.dense[-1]}.bias" in run.net.parameters,
            "epoch": training.epochs_done,
            "batch": run.batches % training.batches_per_epoch,
            "batches": training.batches_per_epoch,
            "network": views.network(run, self.plane),
            "regions": views.regions(run, self.plane, fine=exact and not self.playing),
            "curves": views.curves(run, exact),
            "scores": views.scores(run, self.plane, exact),
        }
        if self.stepper:
            frame["step"], frame["probe"] = self.stepper.describe(self.weight)
        return frame

    def asides(self) -> Message:
        """What costs too much for every frame: the findings, and the probe of a weight while watching."""
        if self.stepper:
            return {}
        probed = self.weight and probe.on_training_rows(self.run, self.weight)
        return {"findings": views.findings(self.run), "probe": probed}

    def _train_by_hand(self, batches: int) -> None:
        self.playing = False
        self.run.training.advance(batches)
        self.stepper = self.stepper and Stepper(self.run)

    def _use(self, source: Selection, data: Dataset, choices: Choices) -> None:
        self.plane, self.run = Plane.telling(data, source.on_fixed_map), Run(data, choices)
        self._source, self.weight = source, None
        self._edition += 1
        self.stepper = self.stepper and Stepper(self.run)
        self._send_scene()

    def _restart(self, choices: Choices) -> None:
        self.run = Run(self.run.data, choices)
        if self.weight and not self.weight.exists(self.run):
            self.weight = None
        self._keep_place()

    def _keep_place(self) -> None:
        """Work the same stage out again, after a setting has changed."""
        if old := self.stepper:
            self.stepper = Stepper(
                self.run, None if old.walk.in_batch and old.walk.run is not self.run else old.walk.row
            )
            here = old.stages[old.stage]
            self.stepper.move(self.stepper.stages.index(here) if here in self.stepper.stages else 0)
            self.do_step()

    def _scratch(self, name: str) -> Path:
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="glassnet-play-"))
        return self._folder / name

    def _send_scene(self) -> None:
        data, source = self.run.data, self._source
        file = self._files.get(source.key)
        self._send({
            "kind": "scene",
            "sources": sources.menu(self._files),
            "source": {
                "key": source.key, "rows": source.rows, "noise": source.noise, "shape": source.key in sources.SHAPES
            },
            "options": choosing.options(),
            "losses": choosing.losses(data),
            "limits": {
                "layers": limits.MOST_LAYERS, "units": limits.MOST_UNITS, "shown": limits.SHOWN_UNITS,
                "upload": limits.MOST_UPLOAD_BYTES, "points": limits.MOST_DRAWN_POINTS,
            },
            "edition": self._edition,
            "name": data.name,
            "notes": data.notes,
            "targets": file.columns if file else [],
            "target": data.target.name,
            "classes": data.classes,
            "pens": sources.PENS,
            "inputs": data.input_names,
            "outputs": data.output_names,
            "train": len(data.split.train),
            "test": len(data.split.held_out),
            "plane": self.plane.describe(),
        })  # fmt: skip
