"""Predicting rows that are later than all the training rows."""

import numpy as np
import pytest

import glassnet as gn
from glassnet.model.problem import pose

START = np.datetime64("2015-01-01")


def forecast(y, ahead, **options):
    model = gn.Regressor(members=2, random_state=0).fit({"day": START + np.arange(len(y))}, y, **options)
    return model, {"day": START + len(y) + np.arange(ahead)}


def noise(count, size=1.0):
    return size * np.random.default_rng(0).normal(size=count)


@pytest.mark.parametrize("options", [{}, {"times": "day"}])
def test_the_model_has_learned_the_newest_rows(options):
    model, later = forecast(np.where(np.arange(1000) < 850, 100, 150) + noise(1000, 3), 30, **options)
    assert model.predict(later).mean() == pytest.approx(150, abs=5)


def test_one_year_is_enough_for_a_season():
    season = 90 + 50 * np.cos(2 * np.pi * (np.arange(440) - 40) / 365.25)
    model, later = forecast(season[:350] + noise(350, 8), 90)
    assert np.abs(model.predict(later) - season[350:]).mean() < 6


def test_one_year_of_growth_is_no_season():
    model, later = forecast(100 + np.arange(360) / 4 + noise(360, 2), 40)
    np.testing.assert_allclose(model.predict(later), 100 + np.arange(360, 400) / 4, atol=6)


def test_a_trend_fades_beyond_what_later_rows_supported():
    model, _ = forecast(100 + np.arange(1000) / 10 + noise(1000), 1)
    soon, distant = model.predict({"day": START + np.array([1100, 9000])})
    assert soon == pytest.approx(210, abs=3) and distant < 240


def test_weekdays_and_days_that_recur_are_learned_without_being_told():
    days = START + np.arange(9 * 365)
    month, day = days.astype("M8[M]").astype(int) % 12 + 1, (days - days.astype("M8[M]")).astype(int) + 1
    weekday = days.astype(int) % 7
    feasts = ((month == 3) & (day == 17)) | ((month == 10) & (weekday == 4) & (day > 7) & (day <= 14))
    truth = 100 - 20 * (weekday == 3) - 40 * feasts
    model, later = forecast(truth[:-365] + noise(8 * 365, 2), 365)
    errors = np.abs(model.predict(later) - truth[-365:])
    assert errors[feasts[-365:]].max() < 10 and errors.mean() < 1.2


@pytest.mark.parametrize(
    ("name", "years", "in_order", "found"),
    [("sold", 3, False, True), ("sold", 30, True, True), ("date_of_birth", 3, True, False), ("d", 60, False, False)],
)
def test_a_record_has_a_time_and_a_birth_date_is_none(name, years, in_order, found):
    days = START + np.random.default_rng(0).integers(0, 365 * years, 300)
    assert (pose({name: np.sort(days) if in_order else days}, noise(300), "regress").time_name == name) == found


def test_a_mistyped_year_is_not_the_newest_row():
    days, walk = START + np.arange(900), noise(900).cumsum()
    model = gn.Regressor(members=2, random_state=0).fit({"day": np.where(days == days[7], START + 70_000, days)}, walk)
    widths = np.ptp(model.predict_interval({"day": START + np.arange(930)}), axis=1)
    assert widths[900:].mean() > 1.5 * widths[:900].mean()
    assert model.model_.encoding.columns["day"].trend.horizon < 150 * 86_400


@pytest.mark.parametrize("start", [START, 0.0])
def test_a_mistyped_time_does_not_bend_the_trend(start):
    steps = np.where(np.arange(900) == 7, 70_000, np.arange(900))
    model = gn.Regressor(members=2, random_state=0).fit(
        {"t": start + steps}, np.arange(900) / 10 + noise(900), times="t"
    )
    np.testing.assert_allclose(model.predict({"t": start + np.array([930, 1000])}), [93, 100], atol=4)


def test_partial_fit_learns_rows_that_are_later_than_the_first_fit():
    days, y = START + np.arange(700), np.arange(700) / 10 + noise(700)
    model, _ = forecast(y[:400], 1)
    for _ in range(20):
        model.partial_fit({"day": days}, y)
    np.testing.assert_allclose(model.predict({"day": days[[300, 550, 690]]}), [30, 55, 69], atol=2)
