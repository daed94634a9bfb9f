"""One tab's playground: its run and what it is looking at. Each `do_` method is a command of the page."""

import tempfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.model.file import save_model
from glassnet.playground import address as addresses
from glassnet.playground import advice, limits, pins, takeaway, views
from glassnet.playground.choices import LIVE
from glassnet.playground.desk import Desk, Message
from glassnet.playground.pins import Pin
from glassnet.playground.steps import probe
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stepper import Stepper


class Session(Desk):
    # The run.

    def do_choose(self, **changes: Any) -> None:
        """A live setting changes the run as it goes, unless it has just been pinned. Any other starts it again."""
        choices = replace(self.run.choices, **changes).suited_to(self.run.data)
        changed = choices.differences(self.run.choices)
        pinned = any(pin.shows(self.run) for pin in self.state.pins)
        if changed <= LIVE and self.run.batches and not (pinned and changed - {"stop_at"}):
            self.run.retune(choices)
            self._keep_place()
        elif changed:
            self._restart(choices)

    def do_fix(self, choices: Message, rows: int | None = None, leave_out: str | None = None) -> None:
        """Apply a finding's advice, and play."""
        if leave_out:
            self.do_column(leave_out, used=False)
        elif rows:
            self.do_data(rows=rows)
        elif choices:
            self._restart(replace(self.run.choices, **choices))
        self.do_play()

    def do_speed(self, speed: str) -> None:
        if speed not in addresses.SPEEDS:
            raise InputError(f"There is no speed called {speed!r}.")
        self.speed = speed

    def do_play(self) -> None:
        self.playing, self.stepper = not self.state.source.blank, None

    def do_pause(self) -> None:
        self.playing = False

    def do_batch(self) -> None:
        self._train_by_hand(1)

    def do_epoch(self) -> None:
        self._train_by_hand(self.run.training.batches_to_epoch_end)

    def do_reset(self) -> None:
        self.playing = False
        self._restart(self.run.choices, undoable=self.run.batches > 0)

    def do_pin(self) -> None:
        self.playing, kept = False, self.state.pins
        if not self.run.batches:
            raise InputError("There is no curve to pin yet. Press Play first.")
        if any(pin.shows(self.run) for pin in kept):
            return
        if len(kept) >= limits.MOST_PINS:
            raise InputError(f"{limits.MOST_PINS} runs are pinned already. Unpin one to make room.")
        colour = min({*range(limits.MOST_PINS)} - {pin.colour for pin in kept})
        self._become(replace(self.state, pins=(*kept, Pin.of(self.run, colour))))

    def do_unpin(self, colour: int) -> None:
        self._become(replace(self.state, pins=tuple(pin for pin in self.state.pins if pin.colour != colour)))

    def train_briefly(self, most: int) -> None:
        """Train for a few milliseconds, and pause on reaching the epoch to pause at."""
        run, stop_at = self.run, self.run.choices.stop_at
        if run.epochs >= limits.MOST_EPOCHS:
            raise InputError(f"A run in the playground ends after {limits.MOST_EPOCHS:,} epochs. Reset to start again.")
        goal = (stop_at if stop_at and run.epochs < stop_at else limits.MOST_EPOCHS) * run.training.batches_per_epoch
        run.advance_briefly(min(most, goal - run.batches))
        self.playing = run.batches < goal

    def replay_briefly(self) -> None:
        assert self.replay is not None
        self.replay.advance_briefly()
        if self.replay.done:
            self.replay = None
            if self._place_to_step:
                self.do_step(row=self._place_to_step[0], to=self._place_to_step[1])

    def give_up(self) -> None:
        """Start again after the numbers have overflowed, and keep the reason on show."""
        lesson, self.playing = advice.blown_up(self.run), False
        self._restart(self.run.choices, undoable=False)
        self._blown_up = lesson

    # Looking inside.

    def do_step(self, row: int | None = None, by: int = 0, to: int | None = None) -> None:
        """Open the step-through, or go to another row or stage of it."""
        self.playing = False
        if row is not None:
            self.stepper = Stepper.at_row_number(self.run, row, self.stepper.stage if self.stepper else 0)
        self.stepper = self.stepper or Stepper(self.run)
        if self.weight:
            self.stepper.look_along(self.weight)
        self.stepper.move(by if to is None else to - self.stepper.stage)

    def do_apply(self, batches: int) -> None:
        """Make the update that was on show after this many batches. Asking twice makes it once."""
        if self.stepper and batches == self.run.batches:
            self.stepper = self.stepper.applied()

    def do_next_batch(self) -> None:
        self.stepper = self.stepper and Stepper(self.run)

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

    # What the page is sent.

    def do_script(self) -> None:
        self.playing = False
        self._send({"kind": "script", "name": f"train_{self._stem}.py", "text": takeaway.as_script(self.run)})

    def do_model(self) -> None:
        with tempfile.TemporaryDirectory(prefix="glassnet-play-") as folder:
            save_model(takeaway.scored_model(self.run), path := Path(folder, "model.glassnet"))
            self._send({"kind": "model", "name": f"{self._stem}.glassnet", "bytes": np.fromfile(path, np.uint8)})

    def frame(self, exact: bool) -> Message:
        """All that changes as the run goes on. An `exact` one measures every row, at this very batch."""
        state, run, training = self.state, self.run, self.run.training
        frame = {
            "kind": "frame",
            "playing": self.playing,
            "speed": self.speed,
            "replaying": self.replay is not None,
            "awaited": self._awaited and self._awaited[0],
            "undo": bool(self._timeline.past),
            "redo": bool(self._timeline.future),
            "preset": state.preset,
            "choices": asdict(run.choices),
            "legend": pins.legend(state.pins, run),
            "pinned": any(pin.shows(run) for pin in state.pins),
            "widths": run.widths,
            "biased": f"{run.dense[-1]}.bias" in run.net.parameters,
            "epoch": training.epochs_done,
            "batch": run.batches % training.batches_per_epoch,
            "batches": training.batches_per_epoch,
            "network": views.network(run, state.plane),
            "regions": views.regions(run, state.plane, fine=exact and not self.playing),
            "curves": views.curves(run, exact),
            "scores": views.scores(run, state.plane, exact),
        }
        if self.stepper:
            frame["step"], frame["probe"] = self.stepper.describe(self.weight)
        return frame

    def asides(self) -> Message:
        """What costs too much for every frame: the findings, and the probe of a weight while watching."""
        if self.stepper or self.replay:
            return {}
        lessons = advice.lessons(self.run, self.state.source)
        if lessons is None and self._blown_up:
            lessons = [self._blown_up]
        probed = self.weight and probe.on_training_rows(self.run, self.weight)
        return {"findings": lessons and [*map(asdict, lessons)], "probe": probed}

    @property
    def _stem(self) -> str:
        file = self.state.own_file
        return (file.name.partition(".")[0] if file else self.state.source.key) or "model"

    def _train_by_hand(self, batches: int) -> None:
        self.playing = False
        self.run.training.advance(batches)
        self.do_next_batch()
