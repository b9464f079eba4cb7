from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, get_ident

import numpy as np
import pytest

from gazelens.saliency.cache import Cache, Compressed, size_of
from gazelens.saliency.metrics.likeness import PerText
from gazelens.saliency.offloading import SerialThread


@pytest.mark.parametrize("thread", [None, SerialThread()], ids=["in place", "on one thread"])
def test_a_value_is_computed_once_for_many_callers(thread):
    cache, together, calls = Cache(2**20), Barrier(16), []

    def compute():
        calls.append(get_ident())
        np.sort(np.random.default_rng(0).random(10**6))  # lets the others in
        return cache.get("inner", object, thread)

    def ask(_):
        together.wait()
        return cache.get("outer", compute, thread)

    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(ask, range(16)))) == len(calls) == 1


@pytest.mark.parametrize("thread", [None, SerialThread()], ids=["in place", "on one thread"])
def test_a_failure_reaches_its_caller_and_is_not_kept(thread):
    cache = Cache(2**20)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0, thread)
    assert cache.get("key", lambda: 1, thread) == 1


def test_the_least_recently_used_goes_when_the_bytes_are_spent():
    cache = Cache(20_000)
    for key in "abac":
        cache.get(key, lambda: np.zeros(1000))
    assert [cache.get(key, lambda: None) is None for key in "acb"] == [False, False, True]


def test_a_value_larger_than_the_cache_is_kept_alone_until_the_next():
    cache = Cache(20_000)
    cache.get("small", lambda: 1)
    large = cache.get("large", lambda: np.zeros(10_000))
    assert cache.get("large", lambda: None) is large
    assert cache.get("small", lambda: 2) == 2
    assert cache.get("large", lambda: None) is None


def test_a_size_counts_what_a_value_keeps_alive():
    whole = np.zeros(10_000)
    assert 80_000 < size_of({"rows": [PerText(whole[:1], whole[1:2])]}) < 82_000
    keys = [f"item {number}" for number in range(10_000)]
    assert 10_000 < size_of(Compressed(keys)) < size_of(keys) / 10
    assert Compressed(keys).open() == keys
