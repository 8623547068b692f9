"""`platform replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import rlsearch


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The study's folder.")],
    config: Annotated[str, Argument(help="The configuration's name.")],
    seed: Annotated[int, Argument(help="The run's seed, as `export` shows it.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Move the arm without asking.")] = False,
) -> None:
    """Make one run again, and say whether it is identical. The exit status is 1 if it is not."""
    table = rlsearch.replay(folder, config, seed, yes=yes)
    print(
        table.assign(identical=table["identical"].map({True: "yes", False: "NO"})).to_string(
            index=False, header=["", "stored", "replayed", "same"]
        )
    )
    if table.attrs["error"]:
        print(table.attrs["error"])
    if table["identical"].all():
        print("The run is identical, bit for bit.")
        return
    then, now = table.attrs["cpus"]
    print(
        "The run differs."
        + (f" It was made on another kind of CPU: {then}, not {now}." if then and then != now else "")
    )
    raise Exit(1)
