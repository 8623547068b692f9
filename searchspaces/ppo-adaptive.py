"""PPO on the simulated UR5: the space of ppo.py, with a fifth of its runs, each chosen by the results so far."""

from ray import tune

from rlsearch import Search, by, horizon, pow2

search = Search(
    algorithm="ppo",
    host="ur5-sim",
    params={
        "hidden_layers": tune.randint(1, 5),  # 1 to 4: the upper end is left out
        "hidden_size": by("hidden_layers", {1: pow2(8, 2048), "else": pow2(8, 128)}),
        "batch_size": pow2(256, 8192),
        "minibatch_size": pow2(8, "batch_size"),  # a bound may name another parameter
        "step_size": tune.loguniform(1e-5, 1e-2),
        "gamma": horizon(10, 3162),  # 1 - 1/h, with h log-uniform
        "lam": horizon(10, 3162),
        "bootstrap_time_limit": False,  # as in OpenAI Baselines, which the paper ran
    },
    searcher="adaptive",
    budget=60,  # runs in all; a larger one extends the study
    seeds=10,  # the most for one configuration
    steps=150_000,  # steps of each run
    confirm={"top": 3},  # then the best three again, on seeds that the search never saw
)
