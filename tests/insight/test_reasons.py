import itertools
import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.examples import PENGUINS
from glassnet.files import textfile
from glassnet.insight import racing
from glassnet.insight.reference import even_shares, reference_rows

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"
QUICK = {"members": 4, "epochs": 15, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")


def parts(reason):
    name, cell, push = re.fullmatch(r"(.+?) = (.+) \(([-+][\d,.e+-]+)\)", reason).groups()
    return name, cell, float(push.replace(",", ""))


def pushes(row):
    return {name: push for name, _, push in map(parts, filter(None, row))}


@pytest.fixture(scope="module")
def loans():
    """Debt and a shop raise the risk, and so does an angry note. Few loans go bad."""
    random, rows = np.random.default_rng(0), 1500
    debt, shop, angry = random.normal(size=rows), random.choice(["=north", "south", "west"], rows), random.random(rows)
    filler = [*map("".join, itertools.product("bdkmst", "aeiou", "lnr"))]
    notes = [" ".join([*random.choice(filler, 7), "furious" if each < 0.3 else "glad"]) for each in angry]
    x = pl.DataFrame({
        "debt": debt.round(2),
        "=shop": shop,
        "age": pl.Series(random.integers(18, 80, rows)).scatter(range(0, rows, 7), None),
        "opened": np.datetime64("2024-01-01") + random.integers(700, size=rows),
        "note": notes,
    })  # fmt: skip
    risk = 2 * debt + 2 * (shop == "=north") + 2.5 * (angry < 0.3) + random.logistic(size=rows)
    return gn.Classifier(text="note", **QUICK).fit(x, np.where(risk > 4, "bad", "good")), x


@pytest.fixture(scope="module")
def prices():
    random = np.random.default_rng(1)
    x = pl.DataFrame({"area": random.lognormal(4, 0.8, 600).round(), "rooms": random.integers(1, 6, 600)})
    x = x.with_columns(noise=random.normal(size=600).round(2))
    return gn.Regressor(**QUICK).fit(x, 900 * x["area"] * x["rooms"].sqrt() * random.lognormal(0, 0.1, 600)), x


@pytest.fixture(scope="module")
def penguins():
    table = gn.read_table(PENGUINS)
    x = table.drop("species")
    return gn.Classifier(ignore=["year", "sex"], **QUICK).fit(x, table["species"]), x


def exact_shapley(model, row, output):
    """By the definition: over every set of columns, and every reference row."""
    places, start = model.encoding.places, reference_rows(model.encoding)
    own, count, worth = model.encoding.encode(row)[0], len(places), {}
    for size in range(count + 1):
        for names in itertools.combinations(places, size):
            mixed = start.copy()
            for name in names:
                mixed[:, places[name]] = own[places[name]]
            worth[frozenset(names)] = model.outputs_encoded(mixed)[:, output].mean()
    return {
        name: sum(
            (worth[others | {name}] - worth[others]) / count / math.comb(count - 1, len(others))
            for others in worth
            if name not in others
        )
        for name in places
    }


@pytest.mark.parametrize("table", ["loans", "prices", "penguins"])
def test_reasons_and_explanations_are_near_the_exact_shapley_values(table, request):
    model, x = request.getfixturevalue(table)
    x = x.gather_every(len(x) // 10)[:10]
    errors, agreed = [], []
    for at, row in enumerate(model.reasons(x, 5).rows()):
        output = model.predict_proba(x[at]).argmax() if table == "penguins" else 0
        exact, quick, slow = exact_shapley(model.model_, x[at], output), pushes(row), model.explain(x, at)
        top = max(exact, key=lambda name: abs(exact[name]))
        assert {name: slow.contributions[name] for name in exact} == pytest.approx(exact, abs=0.1 * abs(exact[top]))
        assert sum(quick.values()) == pytest.approx(sum(exact.values()), abs=0.03 * abs(exact[top]))
        errors.append(max(abs(quick[name] - exact[name]) for name in exact) / abs(exact[top]))
        agreed.append(parts(row[0])[0] == top)
    assert np.median(errors) < 0.1 and np.mean(agreed) >= 0.9


def test_a_rows_reasons_are_the_same_in_any_company(loans, monkeypatch):
    model, x = loans
    whole = model.reasons(x[:600])
    chosen = np.random.default_rng(0).permutation(600)[:70]
    assert model.reasons(x[chosen].select(x.columns[::-1])).equals(whole[chosen])
    assert model.reasons(x[599], 1).row(0) == whole.row(599)[:1]
    assert model.reasons(x[:0]).schema == whole.schema
    monkeypatch.setattr(racing, "_CELLS_AT_ONCE", 3000)
    assert model.reasons(x[:20]).equals(whole[:20])


def test_a_risky_loan_reads_as_risky_among_the_riskiest(loans):
    model, x = loans
    risks = model.predict_proba(x)[:, 0]
    top = np.argsort(-risks)[:50]
    found = model.explain(x, top[-1])
    assert found == model.explain(x[top], 49) == gn.explain(model, x[top[-1:]])
    assert found.value > found.average == pytest.approx(risks.mean(), abs=0.04)
    assert sum(found.contributions.values()) == pytest.approx(found.value - found.average)
    among = model.explain(x, top[-1], background=x[top])
    assert among.average == pytest.approx(risks[top].mean()) and among.average_of == "50 rows"


def test_of_two_classes_the_positive_one_is_explained(loans):
    model, x = loans
    safe = x[[int(x["debt"].arg_min())]]
    found = model.explain(safe)
    assert (found.prediction, found.explained) == ("good", 'probability of "bad"')
    name, _, push = parts(model.reasons(safe)[0, 0])
    assert name == "debt" and push < 0
    assert parts(model.reasons(safe, label="good")[0, 0])[2] == -push


def test_a_reason_shows_the_rows_own_cell(loans):
    model, x = loans
    row = x[0].with_columns(pl.lit("moon").alias("=shop"), note=pl.lit("furious\n" + "怒" * 99), debt=0.25)
    *reasons, spare = model.reasons(row, 6).row(0)
    assert spare is None
    assert {name: cell for name, cell, _ in map(parts, reasons)} == {
        "debt": "0.25",
        "=shop": "moon",
        "age": "(empty)",
        "opened": str(x[0, "opened"]),
        "note": f"furious {'怒' * 49}...",
    }


@pytest.mark.parametrize("out", ["out.csv", "out.tsv", "out.csv.gz", "out.xlsx", "out.parquet"])
def test_the_command_streams_the_reasons_that_python_gives(loans, glassnet, monkeypatch, out):
    model, x = loans
    model.save("m.glassnet")
    x[:120].write_csv("new.csv")
    for size in ("BLOCK_BYTES", "SMALL_BLOCK_BYTES"):
        monkeypatch.setattr(textfile, size, 2000)
    ended = glassnet("predict", "m.glassnet", "new.csv", "--reasons", 2, "--threshold", 0.2, "--out", out)
    assert ended.status == 0 and 'probability of "bad"' in ended.err
    written, expected = gn.read_table(out), model.reasons(x[:120], 2)
    assert written.columns[5:] == ["prediction", "probability_bad", "probability_good", "reason_1", "reason_2"]
    assert expected["reason_1"].str.starts_with("=shop = =north (+").any()
    if out.endswith((".csv", ".tsv", ".gz")):  # A spreadsheet would run these as formulas.
        expected = expected.select(pl.all().str.replace("^=", "'="))
    assert written[expected.columns].rows() == expected.rows()


def test_reasons_follow_a_range(prices, glassnet):
    model, x = prices
    model.save("m.glassnet")
    x.sort("area").tail(5).write_csv("new.csv")
    table = glassnet("predict", "m.glassnet", "new.csv", "--reasons", 1, "--interval", 0.9).table
    assert table.columns[3:] == ["prediction", "low", "high", "reason_1"]
    assert all(name == "area" and push > 0 for name, _, push in map(parts, table["reason_1"]))
    for count in (0, -1, 10**9):
        ended = glassnet("predict", "m.glassnet", "new.csv", "--reasons", count)
        assert ended.status == 2 and "number of reasons" in ended.err


def test_one_of_several_targets_can_be_chosen():
    x = np.random.default_rng(0).normal(size=(300, 2))
    model = gn.Regressor(**QUICK).fit(x, x * [1, -100])
    first, second = (parts(model.reasons([[1.5, 1.5]], label=label)[0, 0]) for label in (None, 1))
    assert first[0] != second[0] and (first[2], second[2]) == pytest.approx((1.5, -150), rel=0.2)


@pytest.mark.parametrize("name", ["classifier.glassnet", "regressor.glassnet"])
def test_a_released_model_gives_reasons(name, glassnet):
    table = glassnet("predict", RELEASE / name, RELEASE / "shops.csv", "--reasons", 1).table
    model, rows = gn.load(RELEASE / name), gn.read_table(RELEASE / "shops.csv")
    tops = [next(iter(model.explain(rows, at).contributions)) for at in range(10)]
    assert sum(parts(reason)[0] == top for reason, top in zip(table["reason_1"][:10], tops, strict=True)) >= 9


@pytest.mark.parametrize("rows", [8, 64, 1024])
def test_the_first_reference_rows_cover_each_column_evenly(rows):
    slots = np.sort((even_shares(5, 0)[:rows] * rows).astype(int), axis=0)
    assert (slots == np.arange(rows)[:, None]).all()
