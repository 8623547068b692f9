"""A user's learner, with a package and a data file beside it. It drives the simulator with a fixed, noisy policy."""

import os
import time
from pathlib import Path

import numpy as np
from gains import scale


def train(params, env, seed, report):
    with open(Path.home() / "ledger", "a") as ledger:
        print(params["gain"], seed, file=ledger)
    # A test keeps a run going on some machine for as long as it needs, with a file in that machine's home.
    while (Path.home() / "hold").exists():
        (Path.home() / "holding").touch()
        time.sleep(0.1)
    time.sleep(params.get("sleep", 0))
    if params.get("fault") == "raise":
        raise KeyError(f"no such gain, says {(Path.home() / '.ray' / 'auth_token').read_text()}")
    if params.get("fault") == "exit":
        os._exit(3)
    random, total = np.random.default_rng(seed), 0.0
    observation, _ = env.reset(seed=seed)
    for _ in range(100):
        action = params["gain"] * scale() * observation[:2] + random.normal(0, 0.1, 2)
        observation, reward, *_ = env.step(action.astype(env.action_space.dtype))
        total += reward
    return total
