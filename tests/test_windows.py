"""On Windows, `platform` points to WSL, and the analysis works. Elsewhere, what Windows lacks is taken away first."""

import os
import subprocess
import sys

import pytest

# SIGKILL stays, since `subprocess` uses it here. The libraries load first,
# since they would believe it and look for Windows' own modules.
PRETEND = """
import os, signal, sys
if "fit_worker" not in sys.orig_argv[-2]:
    import psutil, rich.console, typer
if sys.platform != "win32":
    sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
    del os.fork, os.getuid, os.killpg, os.setsid, signal.SIGPROF, signal.SIGSTOP, signal.setitimer
"""
WINDOWS = "import sys; sys.platform = 'win32'; "


@pytest.fixture
def python(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PRETEND)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    variables = {**os.environ, "PYTHONPATH": path}
    return lambda code: subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True)


def test_the_command_says_in_one_line_to_use_wsl(python):
    result = python(WINDOWS + "from rlsearch.cli import main; main()")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout, "WSL" in line) == (1, "", True)


def test_the_python_interface_says_so_too(python):
    assert "WSL" in python(WINDOWS + "import rlsearch; rlsearch.search('ppo')").stderr.splitlines()[-1]


def test_the_analysis_imports_and_keeps_to_a_fits_time_limit(python):
    result = python(
        "from rlsearch_analysis import *; "
        "fits = fit_distributions([x**1.5 for x in range(99)], ['studentized_range', 'norm'], time_limit=1); "
        "print(*fits['distribution'], fits['error'][1])"
    )
    assert result.stdout.strip() == "norm studentized_range took over 1 s", result.stderr
