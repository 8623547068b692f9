"""Your own algorithm: Stable-Baselines3's PPO. It needs `python -m pip install stable-baselines3`."""

from ray import tune
from stable_baselines3 import PPO

from rlsearch import Search, horizon, pow2


def train(params, env, seed, report):
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", **params)
    model.learn(report.steps)  # `env` records every episode.
    report(value_loss=model.logger.name_to_value["train/value_loss"])
    report.policy(model.policy.mlp_extractor.policy_net, model.policy.action_net)


search = Search(
    algorithm=train,
    host="gym:CartPole-v1",
    params={"learning_rate": tune.loguniform(1e-4, 1e-2), "gamma": horizon(10, 1000), "n_steps": pow2(128, 1024)},
    samples=8,
    seeds=3,
    steps=10_000,
)
