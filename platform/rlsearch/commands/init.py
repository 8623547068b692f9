"""`platform init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    algorithm: Annotated[str, Argument(help="A name from platform list, rllib:NAME or your own module:function.")],
    host: Annotated[str | None, Argument(help="Likewise, or gym:ID. By default the simulator or grid world.")] = None,
    out: Annotated[Path | None, Option(help="The file to write, .yaml or .py. By default ALGORITHM-HOST.yaml.")] = None,
) -> None:
    """Write a commented search file to start from."""
    from rlsearch.starter import write_starter

    file = write_starter(algorithm, host, out)
    print(f"Wrote {file}. Edit it, then run: platform search {shlex.quote(str(file))}")
