"""A study on disk: the record of its runs. `reader` opens one, and `writer` adds to one."""

from rlsearch.study.reader import Study

__all__ = ["Study"]
