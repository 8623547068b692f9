"""One of ARLBench's tables (Becktepe et al., 2024), as a searcher meets it in one repetition of the replay."""

import functools
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

CHECKPOINTS, SEEN = 10, 5
"""Of each run, and the seeds that a searcher may see. Its pick is judged on the other five."""


@functools.cache
def _read(folder: Path, name: str) -> tuple[dict[str, Any], list[dict[str, Any]], np.ndarray]:
    about = json.loads((folder / "spaces.json").read_text())
    space = about["spaces"][about["tables"][name]["space"]]
    rows = pd.read_csv(folder / f"{name}.csv").drop(columns="config").to_dict("records")
    rows = [{key: value for key, value in row.items() if pd.notna(value)} for row in rows]
    return space, rows, np.load(folder / f"{name}.npz")["returns"].astype(float)


class Table:
    def __init__(self, folder: Path, name: str, repetition: int) -> None:
        self.space, rows, returns = _read(folder, name)
        rng = np.random.default_rng([repetition, zlib.crc32(name.encode())])
        order = rng.permutation(len(rows))
        self.rows = [rows[index] for index in order]
        self.seed = int(rng.integers(2**31))
        """For the searcher's own draws."""
        self._returns = returns[order][:, rng.permutation(returns.shape[1])]
        self._paid = np.zeros((len(rows), SEEN), int)
        self._uses = np.zeros(len(rows), int)

    @property
    def spent(self) -> float:
        """In whole runs."""
        return self._paid.sum() / CHECKPOINTS

    def run(self, row: int, seed: int, until: int = CHECKPOINTS) -> np.ndarray:
        """The returns at the first `until` checkpoints. Only those that weren't paid for before are charged."""
        self._paid[row, seed] = max(self._paid[row, seed], until)
        return self._returns[row, seed, :until]

    def nearest(self, params: dict[str, Any]) -> tuple[int, int]:
        """For a peer's suggestion: the nearest of the rows used least, and how often that was used before."""
        distances = ((self._points - self._point(params)) ** 2).sum(axis=1)
        row = int(np.lexsort((distances, self._uses))[0])
        self._uses[row] += 1
        return row, int(self._uses[row]) - 1

    def score(self, row: int) -> float:
        """On the unseen seeds. The mean configuration has 0, and the best ten-seed mean 1."""
        finals = self._returns[:, :, -1]
        return (finals[row, SEEN:].mean() - finals.mean()) / (finals.mean(axis=1).max() - finals.mean())

    @functools.cached_property
    def _points(self) -> np.ndarray:
        return np.array([self._point(row) for row in self.rows])

    def _point(self, params: dict[str, Any]) -> list[float]:
        return [_share(about, params[name]) if name in params else 0.5 for name, about in self.space.items()]


def _share(about: dict[str, Any], value: Any) -> float:
    if about["type"] == "categorical":
        return (about["choices"].index(value) + 0.5) / len(about["choices"])
    low, high, value = (np.log if about["log"] else np.array)([about["low"], about["high"], value])
    return (value - low) / (high - low)
