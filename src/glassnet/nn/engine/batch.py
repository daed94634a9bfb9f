"""What the training loop is told, and the scratch arrays through which it talks to the steps."""

from typing import NamedTuple

from glassnet.compute.memory import Array

SCHEDULE, UPDATES = 0, 1


class Batch(NamedTuple):
    """One thread's, or a whole team's."""

    inputs: Array
    targets: Array
    shares: Array  # Each row's part in the batch's mean.
    losses: Array
    keys: Array  # Each row's seed for dropout.
    clock: Array  # The SCHEDULE's factor, and the count of UPDATES.


class Position(NamedTuple):
    """Where the run stands, and which of its threads this is."""

    row: int  # Within the epoch.
    step: int  # Batches that the network has ever trained on.
    updates: int  # Batches that this optimiser has seen.
    seed: int
    shuffles: int
    rows: int  # In a batch. An epoch's last has all that are left, if the scratch memory holds them.
    parts: int  # Into how many a batch is cut.
    member: int
    members: int


class Work(NamedTuple):
    """What one thread does with every batch."""

    batch: Batch
    passes: Array  # One table for every part of the batch, or a table for each.
    updates: Array
