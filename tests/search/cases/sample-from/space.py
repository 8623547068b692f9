import functools

from ray import tune

from rlsearch import Search


def ratio(config, top):
    return top / config["b"]


def train(params, env, seed, report):
    print(params)
    return 0.0


search = Search(
    algorithm=train,
    host="gym:CartPole-v1",
    params={"b": tune.uniform(1, 10), "a": tune.sample_from(functools.partial(ratio, top=3))},
    seeds=1,
    steps=10,
    samples=6,
)
