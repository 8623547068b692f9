"""Stable-Baselines3 and SBX on Gymnasium's tasks, with the settings that our parameters stand for."""

import time
from typing import Any

import numpy as np
import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize


def model(name: str, task: str, p: Any, seed: int = 0, library: Any = stable_baselines3) -> Any:
    torch.set_num_threads(1)
    env: Any = make_vec_env(task, getattr(p, "envs", 1), seed=1000 * seed, env_kwargs={"render_mode": None})
    network = {"net_arch": p.widths}
    if library is stable_baselines3:  # SBX has ReLU.
        network["activation_fn"] = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[p.activation]
    settings = {"learning_rate": _scheduled(p.step_size, p.schedule), "gamma": p.gamma, "batch_size": p.minibatch_size}
    if name == "ppo":
        if p.normalize_observations or p.normalize_rewards:
            env = VecNormalize(env, norm_obs=p.normalize_observations, norm_reward=p.normalize_rewards, gamma=p.gamma)
        network |= {"ortho_init": p.init == "orthogonal", "log_std_init": p.log_std_init}
        settings |= {"n_steps": p.batch_size // p.envs, "n_epochs": p.epochs, "gae_lambda": p.lam}
        settings |= {"clip_range": _scheduled(p.clip, p.clip_schedule), "max_grad_norm": p.max_grad_norm}
        settings |= {"ent_coef": p.entropy_coef, "vf_coef": p.value_coef}
    else:
        settings |= {"buffer_size": p.buffer_size, "learning_starts": p.learning_starts, "tau": p.tau}
        settings |= {"train_freq": p.train_every, "gradient_steps": p.gradient_steps}
    if name == "td3":
        ones = np.ones(env.action_space.shape)
        settings |= {"action_noise": NormalActionNoise(0 * ones, p.action_noise * ones), "policy_delay": p.policy_delay}
    if name == "dqn":
        settings |= {"target_update_interval": p.target_every, "exploration_fraction": p.exploration_fraction}
        settings |= {"exploration_final_eps": p.final_epsilon}
    return getattr(library, name.upper())("MlpPolicy", env, policy_kwargs=network, seed=1000 * seed, **settings)


def _scheduled(value: float, schedule: str) -> Any:
    return (lambda left: max(left, 0) * value) if schedule == "linear" else value


def episodes(name: str, task: str, p: Any, steps: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The step at which each training episode ended, and its return."""
    agent, ends, returns = model(name, task, p, seed), [], []

    def note(local: dict[str, Any], _: Any) -> bool:
        for info in local["infos"]:
            if "episode" in info:
                ends.append(agent.num_timesteps)
                returns.append(info["episode"]["r"])
        return agent.num_timesteps < steps

    agent.learn(steps, callback=note)
    return np.array(ends), np.array(returns)


def seconds_per_step(name: str, task: str, p: Any, steps: int, library: Any = stable_baselines3) -> float:
    """After a start that holds the first updates, any compiling, and DQN's fall in ε."""
    agent = model(name, task, p, library=library)
    agent.learn(getattr(p, "learning_starts", 0) + 20)
    agent.exploration_schedule = lambda left: p.final_epsilon
    before, start = agent.num_timesteps, time.process_time()
    agent.learn(steps, reset_num_timesteps=False)
    return (time.process_time() - start) / (agent.num_timesteps - before)
