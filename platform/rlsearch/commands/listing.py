"""`platform list`."""

from typing import Annotated

from typer import Argument


def command(
    name: Annotated[str | None, Argument(help="One algorithm or host, such as ppo or rllib:SAC.")] = None,
) -> None:
    """Show the algorithms and hosts, with their parameters and defaults."""
    from rich.console import Console

    from rlsearch.listing import show_catalog

    show_catalog(Console(highlight=False), name)
