import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet.model.splits import Splitter


def test_folds_share_out_each_class_evenly():
    classes = np.repeat([0, 1, 2], [80, 15, 5])
    folds = Splitter(100, classes).folds(5, seed=0)
    assert [np.bincount(classes[folds == fold]).tolist() for fold in range(5)] == [[16, 3, 1]] * 5
    assert np.array_equal(folds, Splitter(100, 2 - classes).folds(5, seed=0))
    assert not np.array_equal(folds, Splitter(100, classes).folds(5, seed=1))


def test_groups_of_a_rare_class_are_shared_out():
    groups = np.arange(400) // 4
    classes = (groups < 5).astype(int)
    folds = Splitter(400, classes, groups).folds(5, seed=0)
    assert np.bincount(folds).tolist() == [80] * 5
    assert np.bincount(folds, classes).tolist() == [4] * 5


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(0, 9)), min_size=2, max_size=60),
    st.booleans(),
)
def test_no_split_divides_a_group_or_trains_on_the_future(rows, timed):
    classes, groups, times = np.array(rows).T
    splitter = Splitter(len(rows), classes, groups, times if timed else None)
    splits = splitter.cross_validation(3, seed=0)
    for train, held_out in [*splits, splitter.hold_out(0.2, seed=0)]:
        assert not set(groups[train]) & set(groups[held_out])
        if timed and len(train) and len(held_out):
            assert times[train].max() < times[held_out].min()
    if not timed and len(set(groups)) > 1:
        assert sorted(np.concatenate([split.held_out for split in splits])) == list(range(len(rows)))


def test_the_latest_fifth_is_held_out():
    times = np.random.default_rng(0).permutation(100)
    assert sorted(times[Splitter(100, times=times).hold_out(0.2, seed=0).held_out]) == list(range(80, 100))


def test_a_panel_keeps_rows_on_both_sides():
    train, held_out = Splitter(600, groups=np.arange(600) % 30, times=np.arange(600) // 30).hold_out(0.2, seed=0)
    assert (len(train), len(held_out)) == (20 * 16, 10 * 4)
