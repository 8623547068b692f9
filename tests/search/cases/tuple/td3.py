from ray import tune
from stable_baselines3 import TD3

from rlsearch import Search


def train(params, env, seed, report):
    TD3("MlpPolicy", env, seed=seed, device="cpu", learning_starts=1000, **params).learn(report.steps)


search = Search(
    algorithm=train,
    host="gym:Pendulum-v1",
    seeds=1,
    steps=200,
    params={"train_freq": tune.grid_search([(1, "episode"), (8, "step")])},
)
