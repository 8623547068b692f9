"""Made-up studies whose truth is known."""

import numpy as np
import pandas as pd

from rlsearch_analysis.results import Results


def runs_of(scores, **columns):
    """A table of runs from {config: scores}, the seeds counting from 0."""
    rows = [(config, seed, score) for config, own in scores.items() for seed, score in enumerate(own)]
    return pd.DataFrame(rows, columns=["config", "seed", "score"]).assign(**columns)


def study_of(scores, **fields):
    return Results(runs_of(scores), **fields)


def random_search(configs=30, seeds=10, points=146, seed=0):
    """Like a search on the simulator, in which only the step size and, less, gamma matter."""
    random = np.random.default_rng(seed)
    params = {
        f"c{number + 1}": {
            "step_size": float(10 ** random.uniform(-5, -2)),
            "gamma": float(1 - 10 ** random.uniform(-3.5, -1)),
            "lam": float(1 - 10 ** random.uniform(-3.5, -1)),
            "batch_size": int(2 ** random.integers(8, 14)),
            "hidden_layers": int(random.integers(1, 5)),
            "hidden_size": int(2 ** random.integers(3, 9)),
            "activation": str(random.choice(["tanh", "relu"])),
            "clip": 0.2,
        }
        for number in range(configs)
    }
    truth = [140 * np.exp(-((np.log10(p["step_size"]) + 3.5) ** 2)) + 200 * (1 - p["gamma"]) for p in params.values()]
    scores = {name: mean + random.normal(0, 15, seeds) for name, mean in zip(params, truth, strict=True)}
    runs = runs_of(scores, stage="search", repeat=0, status="ok", host="ur5-sim")
    steps = np.linspace(5000, 150_000, points)
    values = 1.5 * runs["score"].to_numpy()[:, None] * (1 - np.exp(-steps / 50_000))
    curves = runs.loc[runs.index.repeat(points), ["config", "stage", "seed", "repeat"]].assign(
        metric="return", step=np.tile(steps, len(runs)), value=values.ravel() + random.normal(0, 5, values.size)
    )
    launch = {"started": "2026-01-01T00:00:00+00:00", "command": "platform search ppo", "versions": {"numpy": "2.0"}}
    return Results(
        runs,
        curves.reset_index(drop=True),
        params,
        title="ppo",
        objective="average_return",
        settings={"algorithm": "ppo", "host": "ur5-sim", "seed": 0, "steps": 150_000},
        provenance=[launch],
    )


def grid_search(shape, seeds=10, seed=0):
    """Two scores over a grid. The first peaks in the last cell, the second in the first."""
    random = np.random.default_rng(seed)
    axes = [f"p{axis}" for axis in range(len(shape))]
    configs = {f"c{n}": dict(zip(axes, cell, strict=True)) for n, cell in enumerate(np.ndindex(*shape))}
    runs = runs_of({name: sum(cell.values()) + random.normal(0, 0.5, seeds) for name, cell in configs.items()})
    runs = runs.assign(up=runs["score"], down=-runs["score"])
    return Results(runs, configs=configs, objective="up", scores=["up", "down"], grid=axes)
