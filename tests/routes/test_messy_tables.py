"""On messy tables, the command, Python and ONNX give the same predictions or the same refusal, and the same score."""

import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import glassnet as gn

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")

FIRMS = ["Acme Inc", "NA", "École", "서울", "a", "A", "02134", "7"]
RESPELLED = [
    str,
    str.upper,
    str.lower,
    " {} ".format,
    "{}.".format,
    lambda text: text.replace(" ", "\xa0"),
    "0{}".format,
]
STYLES = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t"),
        "decimal": st.sampled_from(".,"),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]),
        "unit": st.sampled_from(["", " kg"]),
        "gap": st.sampled_from(["", "?", "-999"]),
    }
)


def meant(random, rows):
    """What the cells mean, with None for a gap."""
    days = [datetime(2022, 1, 1, tzinfo=UTC) + timedelta(int(day)) for day in random.integers(0, 700, rows)]
    columns = {
        "size": random.normal(60, 9, rows).round(2).tolist(),
        "day": days,
        "firm": random.choice(FIRMS, rows).tolist(),
    }
    return {name: [None if random.random() < 0.1 else cell for cell in cells] for name, cells in columns.items()}


def typed(columns, style, labels):
    forms = {
        "size": lambda size: f"{size:.2f}{style['unit']}".replace(".", style["decimal"]),
        "day": lambda day: day.strftime(style["date"]),
        "firm": str,
    }
    cells = {name: [style["gap"] if cell is None else forms[name](cell) for cell in columns[name]] for name in columns}
    return cells | {"y": labels}


def save(path, cells, style):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=style["delimiter"]).writerows([cells, *zip(*cells.values(), strict=True)])
    return path


def attempt(job):
    try:
        return job()
    except gn.InputError as error:
        return error.note.text


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), STYLES, st.sampled_from(["", " kg", " lb"]), st.booleans(), st.integers(1, 12))
def test_every_route_agrees(glassnet, in_onnx, tmp_path, seed, style, new_unit, classify, count):
    random = np.random.default_rng(seed)

    def labels(rows):
        return (
            random.choice(["yes", "no"], rows).tolist()
            if classify
            else random.integers(100, 900, rows).astype(str).tolist()
        )

    old = save(tmp_path / "old.csv", typed(meant(random, 90), style, labels(90)), style)
    options = ["--missing", "-999"] if style["gap"] == "-999" else []
    assert glassnet("train", old, "--target", "y", "--hidden", 4, "--epochs", 2, "--out", "m", *options).status == 0
    model, truth = gn.load("m"), meant(random, count)
    truth["firm"] = [firm and RESPELLED[random.integers(len(RESPELLED))](firm) for firm in truth["firm"]]
    cells = typed(truth, style | {"unit": new_unit}, labels(count))
    new = save(tmp_path / "new.csv", cells, style)

    outputs = model.predict_proba if classify else model.predict
    command = glassnet("predict", "m", new)
    in_python = [attempt(lambda: outputs(cells)), attempt(lambda: outputs(gn.read_table(new, like=model)))]
    if command.status:
        assert new_unit != style["unit"] and in_python[1] in command.err
        assert in_python[0] == in_python[1].replace(str(new), "the table")
        return

    raw = {
        "size": [np.nan if size is None else size for size in truth["size"]],
        "day": [np.nan if day is None else day.timestamp() for day in truth["day"]],
        "firm": cells["firm"],
    }
    expected = in_onnx(model, raw)  # from what the cells mean, not from any reader
    printed = command.table.select("^probability_.*$" if classify else "prediction").cast(float).to_numpy()
    for got in (printed.reshape(expected.shape), *in_python):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)
    scored = glassnet("evaluate", "m", new, "--json").json["metrics"]["accuracy" if classify else "r2"]
    assert scored is None or model.score(cells, cells["y"]) == pytest.approx(scored)
