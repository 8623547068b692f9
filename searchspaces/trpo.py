"""TRPO on the simulated UR5: the random search behind Table 3 of Lynnerup et al. (2019)."""

from ray import tune

from rlsearch import Search, by, horizon, pow2

search = Search(
    algorithm="trpo",
    host="ur5-sim",
    params={
        "hidden_layers": tune.randint(1, 5),  # 1 to 4: the upper end is left out
        "hidden_size": by("hidden_layers", {1: pow2(8, 2048), "else": pow2(8, 128)}),
        "batch_size": pow2(256, 8192),
        "step_size": tune.loguniform(1e-5, 1e-2),  # of the value network
        "gamma": horizon(10, 3162),  # 1 - 1/h, with h log-uniform
        "lam": horizon(10, 3162),
        "max_kl": tune.loguniform(10**-2.5, 10**-0.5),
        # As in the authors' experiment files, which made their results. Their Table 5 says 0.01 and 3.
        "cg_damping": 0.1,
        "vf_iters": 5,
        "bootstrap_time_limit": False,  # as in OpenAI Baselines, which the paper ran
    },
    samples=30,  # configurations to draw
    seeds=10,  # runs of each
    steps=150_000,  # steps of each run
    confirm={"top": 5},  # then the best five again, on seeds that the search never saw
)
