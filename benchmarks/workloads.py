"""What is timed: four standard networks, and random ones that cycle through every activation, loss and optimiser."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

ACTIVATIONS = ["ReLU", "Tanh", "GELU", "Sigmoid", "LeakyReLU", "SiLU", "PReLU"]
LOSSES = ["SoftmaxCrossEntropy", "MeanSquaredError", "BinaryCrossEntropy", "Huber"]
OPTIMIZERS = ["Adam", "SGD", "AdaGrad", "RMSProp", "Adam"]


class Work(NamedTuple):
    rows: int
    batch: int
    epochs: int
    widths: tuple[int, ...]
    activation: str = "ReLU"
    loss: str = "SoftmaxCrossEntropy"
    optimizer: str = "Adam"
    rate: float = 0.001
    dropout: float = 0.0

    @property
    def weights(self) -> int:
        return sum(a * b for a, b in pairwise(self.widths))

    @property
    def training_flops(self) -> int:
        """Three products a layer, but the first layer needs no gradient of its input."""
        return 2 * self.rows * self.epochs * (3 * self.weights - self.widths[0] * self.widths[1])

    def __str__(self) -> str:
        return (
            f"{'-'.join(map(str, self.widths))} {self.activation} {self.loss[:7]} {self.optimizer} batch {self.batch}"
        )

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Normal inputs, with answers from a random network of eight tanh units."""
        rng = np.random.default_rng(0)
        x = rng.standard_normal((self.rows, self.widths[0]), dtype=np.float32)
        hidden = np.tanh(x @ rng.standard_normal((self.widths[0], 8)) / np.sqrt(self.widths[0]))
        scores = hidden @ rng.standard_normal((8, self.widths[-1]))
        if self.loss == "SoftmaxCrossEntropy":
            return x, scores.argmax(axis=1)
        return x, (scores > 0 if self.loss == "BinaryCrossEntropy" else scores / 2).astype(np.float32)


STANDARD = {
    "tiny": Work(72, 8, 1600, (4, 25, 25, 3), optimizer="AdaGrad", rate=0.01, dropout=0.5),
    "small": Work(5000, 200, 100, (30, 100, 2)),
    "medium": Work(20000, 32, 10, (64, 128, 128, 10)),
    "large": Work(102400, 256, 3, (54, 256, 256, 256, 7)),
}


def random_work(count: int, seed: int) -> list[Work]:
    """Sizes are uniform on a log scale. The number of steps makes each run last about a fifth of a second."""
    rng = np.random.default_rng(seed)

    def size(least: int, most: int) -> int:
        return round(np.exp(rng.uniform(np.log(least), np.log(most))))

    works = []
    for index in range(count):
        loss, batch = LOSSES[index % len(LOSSES)], size(1, 1024)
        outputs = size(2 if loss == "SoftmaxCrossEntropy" else 1, 100)
        widths = (size(2, 2000), *[size(3, 1024) for _ in range(rng.integers(1, 4))], outputs)
        work = Work(
            0, batch, 2, widths, ACTIVATIONS[index % len(ACTIVATIONS)], loss, OPTIMIZERS[index % len(OPTIMIZERS)]
        )
        steps = int(np.clip(1.5e9 / ((work.weights + 1000) * (batch + 8)), 4, 2000))
        works.append(work._replace(rows=steps * batch))
    return works
