"""What people write instead of each glassnet command. Each runs as a process of its own:

python -m benchmarks.scripts JOB ARGUMENT...
"""

import sys


def iris(picture):
    """The iris lesson in plain NumPy."""
    import matplotlib.pyplot as plt
    import numpy as np
    from sklearn.datasets import load_iris

    x, y = load_iris(return_X_y=True)
    x = (x - x[::2].mean(axis=0)) / x[::2].std(axis=0)
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.1, shape) for shape in [(4, 25), (25, 25), (25, 3)]]
    biases = [rng.normal(0, 0.1, width) for width in (25, 25, 3)]
    squares = [np.full_like(array, 1e-8) for array in weights + biases]

    def outputs(rows, masks):
        values = [x[rows]]
        for weight, bias, mask in zip(weights, biases, masks, strict=False):
            values.append(np.maximum(values[-1] @ weight + bias, 0) * mask)
        powers = np.exp(values[-1] @ weights[2] + biases[2])
        return values, powers / powers.sum(axis=1, keepdims=True)

    curves, one_hot, every = [], np.eye(3)[y], np.arange(150)
    for _ in range(1600):
        order = 2 * rng.permutation(75)
        for start in range(0, 75, 8):
            rows = order[start : start + 8]
            values, chances = outputs(rows, 2.0 * (rng.random((2, len(rows), 25)) < 0.5))
            slopes = [(chances - one_hot[rows]) / len(rows)]
            for place in (2, 1):
                slopes.insert(0, slopes[0] @ weights[place].T * (values[place] > 0) * 2)
            gradients = [value.T @ slope for value, slope in zip(values, slopes, strict=True)]
            for array, square, g in zip(weights + biases, squares, gradients + [s.sum(0) for s in slopes], strict=True):
                square += g * g
                array -= 0.01 * g / np.sqrt(square)
        curves.append(-np.log(outputs(every, (1, 1))[1][every, y]).reshape(75, 2).mean(axis=0))
    plt.plot(curves)
    plt.savefig(picture)


def train(table, target, model):
    import pickle
    from pathlib import Path

    import pandas as pd
    from sklearn.model_selection import train_test_split

    from benchmarks.pipeline import peer_pipeline

    x = pd.read_csv(table)
    y = x.pop(target)
    x_train, x_test, y_train, y_test = train_test_split(x, y, random_state=0)
    pipeline = peer_pipeline().fit(x_train, y_train)
    print(pipeline.score(x_test, y_test))
    Path(model).write_bytes(pickle.dumps(pipeline))


def _open(model, table):
    import pickle
    from pathlib import Path

    import pandas as pd

    return pickle.loads(Path(model).read_bytes()), pd.read_csv(table)


def evaluate(model, table, target):
    pipeline, x = _open(model, table)
    print(pipeline.score(x, x[target]))


def predict(model, table, out):
    pipeline, x = _open(model, table)
    chances = pipeline.predict_proba(x)
    x.assign(
        prediction=pipeline.classes_[chances.argmax(1)], **dict(zip(pipeline.classes_, chances.T, strict=True))
    ).to_csv(out)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
