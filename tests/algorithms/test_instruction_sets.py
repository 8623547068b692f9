import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.codegen import get_host_cpu_features

from rlsearch.nn import vectors


@pytest.mark.skipif(vectors.LANES == 16, reason="this CPU has no AVX-512, so every test runs without it")
def test_arithmetic_and_learning_with_avx512_switched_off(tmp_path):
    features = get_host_cpu_features().replace("+avx512", "-avx512").replace("+avx10", "-avx10")
    env = {**os.environ, "NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    names = "test_derivatives.py", "test_pieces.py", "test_updates.py", "test_learning.py::test_the_simulated_arm"
    code = f"import sys, pytest, {vectors.__name__} as v; assert v.LANES == 16; sys.exit(pytest.main())"
    tests = [Path(__file__).parent / name for name in names]
    assert subprocess.run([sys.executable, "-c", code, "-q", *tests], env=env).returncode == 0
