"""Threads, forks and broken text. The slow cases are in benchmarks/hard_use.py."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glassnet as gn
from glassnet.examples import PENGUINS

TABLE = gn.read_table(PENGUINS)
X, Y = TABLE.drop("species"), TABLE["species"]


def fitted(seed, x=X):
    return gn.Classifier(members=2, epochs=2, random_state=seed).fit(x, Y).predict_proba(x)


def test_eight_fits_at_once_are_as_they_are_alone():
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(fitted, range(8))), [fitted(seed) for seed in range(8)])


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_or_says_why_not_and_never_hangs():
    before = fitted(0)

    def child():
        np.testing.assert_array_equal(fitted(0), before)
        for needs_polars in (lambda: gn.read_table(PENGUINS), lambda: fitted(0, {"price": ["$1", "$2"] * 172})):
            with pytest.raises(gn.InputError, match="spawn"):
                needs_polars()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(20)
    process.kill()
    assert process.exitcode == 0


def test_half_a_character_is_refused():
    with pytest.raises(gn.InputError, match=r"broken character, near 'caf\\udce9"):
        fitted(0, {"shop": ["caf\udce9", "bar"] * 172})
