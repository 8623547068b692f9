from ray import tune

from rlsearch import Search


def train(params, env, seed, report):
    print(params)
    return 0.0


search = Search(
    algorithm=train,
    host="gym:CartPole-v1",
    params={
        "k": tune.grid_search([1, 2]),
        "z": tune.sample_from(lambda c: tune.sample_from(lambda inner: inner["k"] * 3)),
    },
    seeds=1,
    steps=10,
    samples=1,
)
