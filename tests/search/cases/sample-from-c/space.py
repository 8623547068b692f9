from ray import tune

from rlsearch import Search


def train(params, env, seed, report):
    print(params)
    return 0.0


search = Search(
    algorithm=train,
    host="gym:CartPole-v1",
    params={
        "model": {"width": tune.choice([32, 64])},
        "head": tune.sample_from(lambda spec: 2 * spec.config.model.width),
    },
    seeds=1,
    steps=10,
    samples=6,
)
