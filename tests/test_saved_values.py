"""Other libraries' objects come back the same from plain values, and parts migrate themselves."""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from reservoirpy import mat_gen
from saved_models import foreign_names
from scipy import sparse
from sktime.forecasting.base import ForecastingHorizon

from sktime_snp._models.base import Model
from sktime_snp._utils.rollback import unchanged_on_failure
from sktime_snp._utils.saving import PART_KEY, saved_as
from sktime_snp.nodes import ModelSpace, NSNPReservoir

TRADING = pd.offsets.CustomBusinessDay(weekmask="Mon Tue Sat", holidays=["2024-01-02"])
INDEXES = [
    pd.RangeIndex(2, 9, 3, name="t"),
    pd.Index(["a", None], name=("x", 1)),
    pd.Index(["a", None], dtype="string"),
    pd.Index(["a", "b"], dtype=object),
    pd.Index([1, "a", (2, 3), pd.NaT, pd.NA]),
    pd.Index([1, None], dtype="Int64"),
    pd.CategoricalIndex(["b", None], ["b", "a"], ordered=True),
    pd.interval_range(0, 3),
    pd.period_range("2024", periods=3, freq="2Q-NOV"),
    pd.timedelta_range(0, periods=3, freq="90min"),
    pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Paris", unit="s"),
    pd.date_range("2024-01-01", periods=3, tz="+05:30"),
    pd.date_range("2024-01-01", periods=5, freq=TRADING),
    pd.MultiIndex.from_product([["a"], pd.date_range("2024", periods=2)], names=["k", None]),
]
SCALARS = [
    TRADING,
    pd.offsets.CustomBusinessHour(start="08:00", holidays=["2024-01-02"]),
    pd.DateOffset(months=2),
    *map(pd.tseries.frequencies.to_offset, ["15min", "2D", "W-WED", "SMS", "B", "bh", "YE-MAR"]),
    pd.Timestamp("2024-01-01 00:00:00.000000001", tz="Asia/Tokyo"),
    pd.Timedelta("1h"),
    {("shop", pd.Period("2024-01")): 1, PART_KEY: 2},
    *(index.dtype for index in INDEXES),
]


def reopened(value):
    holder = ModelSpace()
    holder.value = value
    assert foreign_names(holder) == set()
    return pickle.loads(pickle.dumps(holder)).value


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_indexes_series_and_frames(index):
    pd.testing.assert_index_equal(reopened(index), index, exact=True)
    assert getattr(reopened(index), "freq", None) == getattr(index, "freq", None)
    frame = index.to_frame()
    pd.testing.assert_frame_equal(reopened(frame), frame)
    pd.testing.assert_series_equal(reopened(frame.iloc[:, 0]), frame.iloc[:, 0])


@pytest.mark.parametrize("value", SCALARS, ids=str)
def test_offsets_times_and_dtypes(value):
    again = reopened(value)
    assert again == value
    assert type(again) is type(value)


@pytest.mark.parametrize("freq", [None, "M", TRADING], ids=str)
def test_horizons(freq):
    again = reopened(ForecastingHorizon([1, 3], freq=freq))
    assert list(again) == [1, 3]
    again.freq = freq  # which refuses any other than its own
    dates = reopened(ForecastingHorizon(INDEXES[-2], is_relative=False))
    pd.testing.assert_index_equal(dates.to_pandas(), INDEXES[-2])
    assert again.is_relative and not dates.is_relative


@pytest.mark.parametrize("W", [None, mat_gen.uniform(low=-2), sparse.eye(9, format="coo") / 2])
def test_a_node_that_has_not_run_draws_the_same_weights(W):
    node, x = NSNPReservoir(9, W=W, rc_connectivity=0.9, seed=0), np.ones((4, 2))
    np.testing.assert_array_equal(reopened(node).run(x), node.run(x))


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState])
def test_a_generator_goes_on_where_it_was(kind):
    rng = kind(0)
    rng.normal()
    assert reopened(rng).normal() == rng.normal()


@saved_as("test-pair")
class Pair(NamedTuple):
    low: int
    high: int


@saved_as("test-range")
@dataclass(frozen=True)
class Range:
    ends: Pair

    @classmethod
    def _migrate(cls, state, version):
        return {"ends": Pair(0, state["size"])}


class Owner(Model):
    @classmethod
    def _migrate(cls, state, version):
        return super()._migrate(state | {"gone": state["gone"]["size"]}, version)


def test_each_part_migrates_its_own_state_once():
    parts = {name: {PART_KEY: f"test-{name}", "state": {"size": 3}} for name in ("range", "gone")}
    owner = object.__new__(Owner)
    owner.__setstate__({"format": 1, "attributes": parts})
    assert vars(pickle.loads(pickle.dumps(owner))) == {"range": Range(Pair(0, 3)), "gone": 3}


def test_an_interrupted_call_is_undone():
    owner = object.__new__(Owner)
    owner.store, owner.kept = {"name": "y"}, 1
    with pytest.raises(KeyboardInterrupt), unchanged_on_failure(owner):
        owner.store["name"], owner.new = "z", 2
        del owner.kept
        raise KeyboardInterrupt
    assert vars(owner) == {"store": {"name": "y"}, "kept": 1}
