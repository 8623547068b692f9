"""A study on disk: the record of its runs. `reader` opens one, and `writer` adds to one."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlsearch.study.reader import Study

__all__ = ["Study"]


def __getattr__(name: str) -> Any:
    """The reader needs pandas, which a process that reads no study should not wait for."""
    if name != "Study":
        raise AttributeError(f"module 'rlsearch.study' has no attribute '{name}'")
    from rlsearch.study.reader import Study

    return Study
