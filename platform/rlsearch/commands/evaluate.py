"""`platform evaluate`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import rlsearch
from rlsearch.commands.search import parse_settings

if TYPE_CHECKING:
    import pandas as pd


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The study's folder.")],
    config: Annotated[str | None, Argument(help="The configuration's name. By default, the one that leads.")] = None,
    host: Annotated[str | None, Option(metavar="NAME", help="Where. By default, the host of the search.")] = None,
    set: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A parameter of the host, such as delay=0.08 or address.")
    ] = None,
    episodes: Annotated[int, Option(help="Episodes of each policy.")] = 10,
    top: Annotated[int | None, Option(help="Only this many of the best runs. By default all, or 1 on a robot.")] = None,
    seed: Annotated[int | None, Option(help="Only the run with this seed, as `export` shows it.")] = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Where to draw an arm's paths. By default, in DIR/evaluations/.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Write every episode as CSV, in place of the summary.")] = False,
    address: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="The Ray cluster that holds the arm, if this is not its workstation."),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Move the arm without asking.")] = False,
) -> None:
    """Try a configuration's stored policies on fresh episodes, without training."""
    from rlsearch.policies.stored import leader
    from rlsearch.study import Study
    from rlsearch_analysis.spreadsheet import write_csv

    host_params = {key.removeprefix("host_params."): value for key, value in parse_settings(set or []).items()}
    if picture is None:
        with Study(folder) as study:
            config = config or leader(study)
            name = f"{config}-on-{host or study.settings.get('host')}"
            picture = study.folder / "evaluations" / (re.sub(r"[^\w.,=-]", "_", name)[-120:] + ".png")
    table = rlsearch.evaluate(
        folder,
        config,
        host=host,
        host_params=host_params,
        episodes=episodes,
        seed=seed,
        top=top,
        picture=picture,
        address=address,
        yes=yes,
    )
    if csv:
        write_csv(table, sys.stdout)
    else:
        print(summary(table))
    if "picture" in table.attrs:
        print(f"The paths: {table.attrs['picture']}", file=sys.stderr if csv else sys.stdout)


def summary(table: "pd.DataFrame") -> str:
    """A line for each policy, and then their mean."""
    import numpy as np

    from rlsearch.standings import figure
    from rlsearch_analysis.estimates import mean_interval

    runs = table.groupby(["seed", "stage", "trained_on"], sort=False)
    rows = runs["return"].agg(["mean", "min", "max"]).map(figure)
    rows.columns = ["mean return", "lowest", "highest"]
    if "distance" in table:
        rows["median miss (mm)"] = (1000 * runs["distance"].median()).map("{:.1f}".format)
    # One policy's episodes share its luck in training, so with several policies the policy is the unit.
    sample, unit = (runs["return"].mean(), "policies") if len(rows) > 1 else (table["return"], "episodes")
    low, high = mean_interval(sample)
    interval = "" if np.isnan(low) else f", 95% interval {figure(low)} to {figure(high)} over {len(sample):,} {unit}"
    episodes = len(table) // len(rows)
    return "\n".join(
        [
            f"{table['config'].iloc[0]} on {table.attrs['where']}: {episodes:,} fresh "
            f"episode{'s' * (episodes != 1)} of each policy, without exploration",
            rows.reset_index().rename(columns={"trained_on": "trained on"}).to_string(index=False, col_space=8),
            f"Mean return {figure(float(sample.mean()))}{interval}.",
        ]
    )
