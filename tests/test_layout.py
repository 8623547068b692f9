"""What `lint-imports` can't check of the layout."""

import re
import subprocess
import sys
from pathlib import Path

import rlsearch

PACKAGE = Path(rlsearch.__file__).parent


def test_few_files_lie_loose_and_none_hides_a_public_function():
    assert len([file for file in PACKAGE.iterdir() if file.is_file()]) <= 6
    assert not {entry.stem for entry in PACKAGE.iterdir()} & set(rlsearch.__all__)


def test_the_command_line_loads_no_heavy_library_before_it_needs_one():
    code = "import sys, rlsearch.cli; print(*{'ray', 'numba', 'pandas', 'scipy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_no_module_passes_on_a_name_that_it_does_not_use():
    """That is how a re-export is spelt, and ruff lets it pass."""
    files = [file.name for file in PACKAGE.rglob("*.py") if re.search(r"(?m)import (\w+) as \1$", file.read_text())]
    assert files == []
