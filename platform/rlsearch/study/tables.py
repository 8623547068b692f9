"""A study's runs, curves and episodes as data frames."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rlsearch.study.schema import unpack_series
from rlsearch_analysis.results import RUN_KEY

_FACTS = [*RUN_KEY, "host", "emulated", "status", "seconds"]
_LAST = ["error", "excluded", "node", "cpu"]
_RESERVED = {*_FACTS, "score", *_LAST}
# The order of the keys, so that a table doesn't depend on which run ended first.
_ORDER = "ORDER BY stage = 'confirm', config, seed, repeat"


def runs(db: sqlite3.Connection, objective: str) -> tuple[pd.DataFrame, list[str]]:
    """Each run's last attempt, and the names of the columns that are scores."""
    query = f"""SELECT {", ".join(_FACTS)}, error, reason, scores
                FROM runs LEFT JOIN exclusions USING (config, stage, seed, repeat) WHERE latest {_ORDER}"""
    table = pd.DataFrame(db.execute(query).fetchall(), columns=[*_FACTS, "error", "excluded", "scores"])
    scores = pd.DataFrame(json.loads(f"[{','.join(table.pop('scores').tolist())}]"), index=table.index, dtype=float)
    table = table.astype({"seed": "int64", "repeat": "int64", "emulated": bool, "seconds": float})
    table.insert(_FACTS.index("seconds"), "score", scores.get(objective, np.nan))
    if objective == "score":
        scores = scores.drop(columns="score", errors="ignore")
    scores = scores.rename(columns=lambda name: f"scores.{name}" if name in _RESERVED else name)
    columns = [table.drop(columns=["error", "excluded"]), scores, table[["error", "excluded"]]]
    return pd.concat(columns, axis=1), list(scores)


def runs_with_params(db: sqlite3.Connection, objective: str) -> pd.DataFrame:
    """`runs`, with each parameter by name after the scores, and last where it ran."""
    table, _ = runs(db, objective)
    query = f"""SELECT params, json_extract(details, '$.node'), json_extract(details, '$.cpu')
                FROM runs WHERE latest {_ORDER}"""
    origins = pd.DataFrame(db.execute(query).fetchall(), columns=["params", "node", "cpu"])
    table[["node", "cpu"]] = origins[["node", "cpu"]]
    configs = {number: json.loads(params) for number, params in db.execute("SELECT id, params FROM configs")}
    params = pd.DataFrame(list(configs.values()), index=list(configs), dtype=object).map(_cell).infer_objects()
    params = params.loc[origins["params"].tolist()]
    params = params.reset_index(drop=True).rename(columns=lambda name: f"params.{name}" if name in table else name)
    return pd.concat([table.drop(columns=_LAST), params, table[_LAST]], axis=1)


def curves(db: sqlite3.Connection, configs: Iterable[str] | None = None) -> pd.DataFrame:
    chosen = [] if configs is None else [json.dumps(list(configs))]
    among = "AND config IN (SELECT value FROM json_each(?))" * len(chosen)
    query = f"""SELECT config, stage, seed, repeat, metric, steps, points
                FROM runs JOIN curves ON run = id WHERE latest {among} {_ORDER}, metric"""
    return _long(db.execute(query, chosen), [*RUN_KEY, "metric"], "value")


def episodes(db: sqlite3.Connection) -> pd.DataFrame:
    query = (
        f"SELECT config, stage, seed, repeat, steps, returns FROM runs JOIN episodes ON run = id WHERE latest {_ORDER}"
    )
    table = _long(db.execute(query), RUN_KEY, "return")
    table.insert(len(RUN_KEY), "episode", table.groupby(RUN_KEY, observed=True).cumcount())
    return table


def _long(rows: Iterable[tuple[Any, ...]], labels: list[str], value: str) -> pd.DataFrame:
    """A row for each point of each series. Text is categorical, since there may be millions of rows."""
    packed = pd.DataFrame(list(rows), columns=[*labels, "steps", "values"], dtype=object)
    series = unpack_series(b"".join(packed["steps"]), b"".join(packed["values"]))
    heads = packed[labels].astype({name: "int64" if name in ("seed", "repeat") else "category" for name in labels})
    lengths = np.array([len(blob) // 8 for blob in packed["steps"]], int)
    table = heads.take(np.repeat(np.arange(len(heads)), lengths)).reset_index(drop=True)
    return table.assign(**{"step": series.steps.copy(), value: series.values.copy()})


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value
