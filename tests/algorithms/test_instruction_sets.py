import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.codegen import get_host_cpu_features

from rlsearch.algorithms.onpolicy.vectors import LANES


@pytest.mark.skipif(LANES == 16, reason="this CPU has no AVX-512, so every test runs without it")
def test_the_arithmetic_with_avx512_switched_off(tmp_path):
    features = get_host_cpu_features().replace("+avx512", "-avx512").replace("+avx10", "-avx10")
    env = {**os.environ, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    files = [Path(__file__).with_name(name) for name in ("test_derivatives.py", "test_pieces.py")]
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", *files], env=env).returncode == 0
