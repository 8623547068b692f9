"""PPO and TRPO beside Stable-Baselines3 and sb3-contrib, on one core: `python -m benchmarks.learners`.

Both train the ten configurations of Tables 3 and 4 on the simulator, with the same networks, batch sizes and passes.
Ours is timed on a whole run. The peer is timed on `--peer-steps`, or one batch if that is more, and scaled up.
The bound is the time that a run's multiply-adds would take at the float32 rate of NumPy's BLAS, measured around it.
"""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd
import sb3_contrib
import stable_baselines3
import torch
from scipy.stats import gmean
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from threadpoolctl import threadpool_limits

from benchmarks.tables import Configuration, configurations
from rlsearch.run import Run
from rlsearch_hosts.ur5.simulator import UR5Reacher2D

STEPS = 150_000


def time_ours(config: Configuration) -> float:
    """Seconds for each step, the final evaluation included."""
    run, start = Run(STEPS, seed=0), time.perf_counter()
    config.algorithm.train(config.params, UR5Reacher2D(), run)
    return (time.perf_counter() - start) / run.step


def peer(config: Configuration) -> Any:
    p = config.params
    env = VecNormalize(DummyVecEnv([UR5Reacher2D]), norm_reward=False, clip_obs=5)
    sizes = [p.hidden_size] * p.hidden_layers
    shared = {"n_steps": p.batch_size, "learning_rate": p.step_size, "gamma": p.gamma, "gae_lambda": p.lam, "seed": 0}
    shared |= {"policy_kwargs": {"net_arch": {"pi": sizes, "vf": sizes}}, "device": "cpu"}
    if config.name.startswith("ppo"):
        return stable_baselines3.PPO("MlpPolicy", env, batch_size=p.minibatch_size, n_epochs=p.epochs, **shared)
    # Its sub-sampling also thins the gradient and the line search, so it does less arithmetic than ours.
    trust_region = {"target_kl": p.max_kl, "cg_max_steps": p.cg_iters, "cg_damping": p.cg_damping}
    return sb3_contrib.TRPO(
        "MlpPolicy", env, batch_size=64, n_critic_updates=p.vf_iters, sub_sampling_factor=5, **trust_region, **shared
    )


def time_peer(config: Configuration, steps: int) -> float:
    """Seconds for each step, leaving out the building of the model."""
    model = peer(config)
    start = time.perf_counter()
    model.learn(steps)
    return (time.perf_counter() - start) / model.num_timesteps


def multiply_adds(config: Configuration) -> float:
    """The fewest that the algorithm needs for each step, with a line search that succeeds at once."""
    p = config.params
    first = 8 * p.hidden_size
    policy, value = (first + ((p.hidden_layers - 1) * p.hidden_size + outputs) * p.hidden_size for outputs in (2, 1))
    policy_back, value_back = 2 * policy - first, 2 * value - first  # the input needs no derivative
    before_update = 2 * policy + value  # acting, the old policy's outputs, the values
    if config.name.startswith("ppo"):
        return before_update + p.epochs * (policy + policy_back + value + value_back)
    fisher = (p.cg_iters + 1) * 2 * policy_back / 5
    return before_update + policy_back + fisher + policy + p.vf_iters * (value + value_back)


def matrix_rate(seconds: float = 0.25) -> float:
    """Multiply-adds a second, sustained."""
    a, b, c = np.ones((3, 512, 512), np.float32)
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        np.matmul(a, b, out=c)
        count += 512**3
    return count / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-steps", type=int, default=4096)
    peer_steps = parser.parse_args().peer_steps
    torch.set_num_threads(1)
    threadpool_limits(1)
    configs = configurations()
    for config in (configs[1], configs[6]):  # neither side is timed on its first call
        config.algorithm.compile(UR5Reacher2D())
        time_peer(config, 1)

    rows = {}
    for config in configs:
        before, ours, after = matrix_rate(), time_ours(config), matrix_rate()
        theirs, rate, work = time_peer(config, peer_steps), (before + after) / 2, multiply_adds(config)
        rows[config.name] = {
            "ours, s": ours * STEPS,
            "peer, s": theirs * STEPS,
            "times faster": theirs / ours,
            "G multiply-adds": work * STEPS / 1e9,
            "BLAS, G/s": rate / 1e9,
            "times the bound": ours / (work / rate),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"Runs of {STEPS:,} steps; the peer's are scaled up from {peer_steps:,} steps or one batch.")
    print(table.round(2).to_string())
    speed, heaviest = table["times faster"], table.nlargest(3, "G multiply-adds")["times the bound"]
    print(f"Geometric mean {gmean(speed):.0f} times faster; least {speed.min():.0f} times, on {speed.idxmin()}.")
    print("Most arithmetic:", ", ".join(f"{name} at {ratio:.1f} times the bound" for name, ratio in heaviest.items()))


if __name__ == "__main__":
    main()
