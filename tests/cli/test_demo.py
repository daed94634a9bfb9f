import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits

import glassnet as gn
from glassnet.cli import main
from glassnet.lessons import gradient, iris

GRADIENT = [[0.02200944, 0.49774727, -0.51975671], [0.03301416, 0.7466209, -0.77963507]]


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["demo", *arguments])
    return ended.value.code, capsys.readouterr().out


def test_the_gradient_lesson_gives_the_textbooks_numbers(capsys):
    result = json.loads(run(capsys, "gradient", "--json")[1])
    np.testing.assert_allclose(result["scores"], [-0.46581799, 2.6528029, 0.82777357], atol=1e-8)
    np.testing.assert_allclose(result["probabilities"], [0.0366824, 0.82957878, 0.13373881], atol=1e-8)
    assert result["loss"] == pytest.approx(2.011867, abs=1e-6)
    np.testing.assert_allclose([result["numerical"], result["backprop"]], [GRADIENT] * 2, atol=1e-8)
    assert (np.diff([result["loss"], *[loss for loss, _ in result["descent"]]]) < 0).all()


def test_the_gradient_lesson_reads_the_gradient_aloud(capsys):
    _, text = run(capsys, "gradient")
    assert all(words in text for words in ["0.50 h, so w12 should go down", "w23 should go up", "w23 most"])


def test_the_textbooks_other_gradient():
    w = np.array([[-1.38193647, -1.52520493, -3.02213858], [0, 0, 0]])
    numerical = gn.numerical_gradient(lambda _: gn.cross_entropy(gn.softmax(gradient.X[0] @ w), [0, 0, 1]), w)
    expected = [[0.26184894, 0.24028043, -0.50212937], [0.39277341, 0.36042064, -0.75319405]]
    np.testing.assert_allclose(numerical, expected, atol=1e-8)


def test_the_iris_lesson_lands_where_plain_numpy_does():
    lessons = [iris.run(seed=seed) for seed in range(7)]
    right = [round(75 * lesson.test_accuracy) for lesson in lessons]
    assert min(right) >= 71
    assert np.median(right) == 73
    assert 0.065 <= np.median([lesson.history.validation_loss[-1] for lesson in lessons]) <= 0.080
    for lesson in lessons:
        assert round(75 * lesson.train_accuracy) >= 74
        assert lesson.probabilities.argmax(axis=1)[:3].tolist() == [0, 1, 2]
    assert lessons[0].net.predict(iris.load()[0][:4]).argmax(axis=1).tolist() == [0] * 4


def test_the_iris_command(capsys, tmp_path):
    result = json.loads(run(capsys, "iris", "--optimizer", "sgd", "--json", "--plot", str(tmp_path / "loss.png"))[1])
    assert len(result["train_loss"]) == len(result["test_loss"]) == 1600
    assert result["samples"][:3] == ["setosa", "versicolor", "virginica"]
    assert result["test_accuracy"] > 0.9
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert "1600" in run(capsys, "iris")[1]
    assert run(capsys, "iris", "--plot", str(tmp_path / "loss.doc"))[0] == 2


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numba", "sklearn", "polars", "numpy"}), (["demo", "iris"], {"sklearn", "polars", "matplotlib"})],
)
def test_commands_import_only_what_they_use(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "glassnet", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert (done.returncode, imported & unwanted) == (0, set())


def test_the_digits_command(capsys, tmp_path):
    result = json.loads(run(capsys, "digits", "--json", "--plot", str(tmp_path / "wrong.png"))[1])
    truth = load_digits().target[3::4]
    assert result["test_accuracy"] == pytest.approx(1 - len(result["mistakes"]) / len(truth))
    assert result["test_accuracy"] > 0.96
    assert all(truth[each["row"]] == each["digit"] != each["said"] for each in result["mistakes"])
    assert (tmp_path / "wrong.png").read_bytes().startswith(b"\x89PNG")
    text = run(capsys, "digits")[1]
    assert f"{len(truth) - len(result['mistakes'])} of the {len(truth)}" in text
    assert "Alpaydin" in text
