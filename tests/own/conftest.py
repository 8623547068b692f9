import shutil

import pytest

from tests.conftest import ROOT
from tests.search.conftest import platform, write  # noqa: F401


@pytest.fixture
def examples(tmp_path):
    """A copy, since the logger writes beside its search file."""
    return shutil.copytree(ROOT / "searchspaces" / "examples", tmp_path / "examples")
