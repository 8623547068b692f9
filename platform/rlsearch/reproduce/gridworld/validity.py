"""The share of random worlds that are valid, beside the paper's."""

import numpy as np
import pandas as pd
from scipy import stats

from rlsearch_hosts.gridworld.generation import count_valid

WORLDS = 5000
PUBLISHED_SHARES = {-0.1: 0.017, -1.0: 0.247}


def valid_shares() -> pd.DataFrame:
    """The paper's shares are of 5,000 worlds too, so Fisher's test allows for the sampling error of both."""
    rows = []
    for penalty, published in PUBLISHED_SHARES.items():
        ours, theirs = count_valid(WORLDS, penalty, np.random.default_rng(0)), round(published * WORLDS)
        p = stats.fisher_exact([[ours, WORLDS - ours], [theirs, WORLDS - theirs]]).pvalue
        interval = stats.binomtest(ours, WORLDS).proportion_ci()
        rows.append((penalty, ours, ours / WORLDS, *interval, published, p, "agrees" if p >= 0.05 else "differs"))
    return pd.DataFrame(rows, columns=["penalty", "valid", "share", "low", "high", "published", "p", "verdict"])
