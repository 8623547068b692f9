"""A grid-world run of 3,000 steps with both measures, beside plain NumPy: `python -m benchmarks.gridworld`.

The peer is the tests' oracle, which does the same work: the same sweeps, and each policy's value by one linear solve.
The two take turns on the same seeds, so a busy machine slows both alike.
"""

import argparse
import time
from statistics import geometric_mean

from threadpoolctl import threadpool_limits

from rlsearch.seeds import Seeds
from rlsearch_hosts.gridworld import LopesGridWorld
from tests.gridworld import plain
from tests.gridworld.support import AGENTS, train

STEPS = 3000
REPEATS = 20


def seconds(agent: str, seeds: int) -> tuple[float, float]:
    """The mean CPU time of one of our runs, with its environment and set-up, and of one of the peer's."""
    ours = theirs = 0.0
    for seed in range(seeds):
        started = time.process_time()
        for _ in range(REPEATS):
            train(agent, steps=STEPS, seed=seed)
        turn = time.process_time()
        plain.run(agent, AGENTS[agent].params(), LopesGridWorld(), STEPS, Seeds(seed))
        ours, theirs = ours + (turn - started) / REPEATS, theirs + time.process_time() - turn
    return ours / seeds, theirs / seeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = parser.parse_args().seeds
    AGENTS["beb"].compile(LopesGridWorld())
    print(f"{'agent':<16}{'ours, ms':>10}{'NumPy, ms':>11}{'ratio':>8}")
    ratios = []
    with threadpool_limits(1):
        for agent in AGENTS:
            ours, theirs = seconds(agent, seeds)
            ratios.append(theirs / ours)
            print(f"{agent:<16}{1000 * ours:>10.1f}{1000 * theirs:>11.0f}{ratios[-1]:>8.0f}")
    print(f"{'geometric mean':<37}{geometric_mean(ratios):>8.0f}")


if __name__ == "__main__":
    main()
