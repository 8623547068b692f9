"""Random search and grid search: each random draw, crossed with each cell of the grid."""

import json
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from rlsearch.errors import InputError
from rlsearch.planning.searchers.base import Configs, Searcher, sample_name
from rlsearch.runs.validation import within
from rlsearch.spec.search import MAX_CONFIGS, Search
from rlsearch.spec.space import Space
from rlsearch.study.names import identity, versions
from rlsearch_analysis.phrases import count


class RandomSearch(Searcher):
    def __init__(self, search: Search, space: Space, load: Callable[[str], Any]) -> None:
        super().__init__(search, space, load)
        if search.optuna:
            raise InputError(f"optuna: does nothing with searcher '{search.searcher}'. Set searcher to 'optuna'")
        if space.random and search.searcher == "grid":
            raise InputError(f"searcher: 'grid' can't draw {space.random[0]}. Use 'random', which crosses any grids")
        if space.random and search.samples is None:
            raise InputError(f"samples: is required, to say how many times to draw {', '.join(space.random)}")
        # Fixed values alone are one configuration, unless they are only the ground for named ones.
        self._samples = (search.samples or 0) if space.random else int(bool(space.grid) or not self.named)
        self.count = len(self.named) + self._samples * space.cell_count
        if not self.count:
            raise InputError("samples: is 0 and there are no named configs, so there is nothing to run")
        if self.count > MAX_CONFIGS:
            raise InputError(f"params: that is {self.count:,} configurations, and the limit is {MAX_CONFIGS:,}")
        self._known, seen = dict(self.named), set(map(identity, self.named.values()))
        for name, params in self._draw_all().items():
            (self.repeats if (values := identity(params)) in seen else self._known)[name] = params
            seen.add(values)
        self.count = len(self._known)

    def known(self) -> Configs:
        return self._known

    def remarks(self) -> list[str]:
        different = self.count - len(self.named)
        draws = count(different + len(self.repeats), "draw")
        text = f"The {draws} hold only {count(different, 'different configuration')}, each run once."
        return [text] if self.repeats else []

    def _draw_all(self) -> Configs:
        stored = {entry.get("name"): entry for entry in self.search.drawn}
        without_function = [name for name, computed in self.space.computed.items() if computed.domain is None]
        configs = {}
        for index in range(self._samples):
            for cell in self.space.cells():
                parts = [sample_name(index)] * bool(self.space.random) + [_label(*item) for item in cell.items()]
                name = self._unused(",".join(parts) or "default")
                newest = [{}, *(stored[each] for each in takewhile(stored.__contains__, versions(name)))][-1]
                given = {key: newest[key] for key in without_function if key in newest}
                with within(f"params (configuration {name})" if parts else "params"):
                    configs[name] = self.space.sample({**cell, **given}, [self.search.seed, index])
        if len(configs) + len(self.named) < self.count:
            raise InputError("params: a grid holds two values that read the same, such as 1 and '1'")
        return configs


def _label(name: str, value: Any) -> str:
    if isinstance(value, float):
        value = f"{value:.12g}"  # So 2 and 2.0 are one cell, and 0.1 + 0.2 reads 0.3.
    return f"{name}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
