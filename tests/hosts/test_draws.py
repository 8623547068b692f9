from collections import Counter

import numpy as np
from scipy import stats

from rlsearch_hosts.draws import new_stream, normal_pair, shuffle, uniform


def test_uniform_is_splitmix64():
    stream = np.array([1234567], np.uint64)
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [uniform(stream, 0.0, 1.0) for _ in published] == [(z >> 11) / 2**53 for z in published]


def test_normal_pairs_are_normal_and_uncorrelated():
    stream = new_stream(np.random.default_rng(0))
    pairs = np.array([normal_pair(stream, 2.0) for _ in range(5000)])
    assert stats.kstest(pairs.ravel(), stats.norm(0, 2).cdf).pvalue > 1e-3
    assert stats.pearsonr(*pairs.T).pvalue > 1e-3


def test_every_permutation_is_equally_likely():
    stream, order, counts = new_stream(np.random.default_rng(0)), np.empty(4, np.uint32), Counter()
    for _ in range(4800):
        shuffle(stream, order)
        counts[tuple(order.tolist())] += 1
    assert len(counts) == 24
    assert all(sorted(permutation) == [0, 1, 2, 3] for permutation in counts)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3
