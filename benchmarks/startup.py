"""From the command to the first run starting, beside a bare `ray.init()` and one Tune trial.

    python -m benchmarks.startup [ROUNDS]

Each is a new process with the kernels cached, timed until its first run, or its trial's function, begins. They take
turns, and the medians are compared.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from rlsearch.study import Study

BARE = """
import os, sys, time
import ray
from ray import tune

ray.init(address="local", num_cpus=len(os.sched_getaffinity(0)), include_dashboard=False, _node_ip_address="127.0.0.1")
settings = tune.RunConfig(storage_path=sys.argv[1], verbose=0)
tuner = tune.Tuner(lambda config: {"began": time.time()}, run_config=settings)
began = tuner.fit()[0].metrics["began"]
open(sys.argv[1] + "/began", "w").write(repr(began))
"""
SEARCH = ["search", "ppo", "--samples", "2", "--seeds", "2", "--steps", "1000", "--set", "confirm=false"]


def ours(scratch: Path) -> float:
    began = time.time()
    subprocess.run([sys.executable, "-m", "rlsearch", *SEARCH, "--out", scratch], check=True, capture_output=True)
    with Study(scratch) as study:
        return (
            min(json.loads(details)["started"] for (details,) in study.db.execute("SELECT details FROM runs")) - began
        )


def bare(scratch: Path) -> float:
    # As for our own Ray, this file and these variables keep it from looking for a cloud.
    (scratch / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    local = {"HOME": str(scratch), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    began = time.time()
    subprocess.run([sys.executable, "-c", BARE, scratch], check=True, capture_output=True, env={**os.environ, **local})
    return float((scratch / "began").read_text()) - began


def measure(rounds: int = 3) -> tuple[float, float]:
    """The median seconds of `platform search`, and of bare Ray."""
    seconds: dict[object, list[float]] = {ours: [], bare: []}
    for _ in range(rounds):
        for timed in (ours, bare):
            with tempfile.TemporaryDirectory() as scratch:
                seconds[timed].append(timed(Path(scratch)))
    return median(seconds[ours]), median(seconds[bare])


if __name__ == "__main__":
    search, peer = measure(*map(int, sys.argv[1:]))
    print(f"platform search {search:.2f} s, bare Ray Tune {peer:.2f} s: {search / peer:.2f} times")
