"""Tasks whose best `x` and whose scale are known, and training functions that climb them."""

import gymnasium
import numpy as np

from rlsearch import Search


class Hill(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, top=0.0, scale=1.0):
        self.top, self.scale = top, scale

    def reset(self, *, seed=None, options=None):
        return 0, {}


def climb(params, env, seed, report):
    hill = env.unwrapped
    if params.get("fails_on") == hill.top:
        raise KeyError("no such gain")
    x, lift = params.get("x", 0), params.get("lift", 0)
    noise = np.random.default_rng([seed, abs(hash((x, lift, hill.top, params.get("salt", 0))))]).normal()
    score = hill.scale * (lift - (x - hill.top) ** 2 + params.get("noise", 0.0) * noise)
    report(1, height=score)
    return score


CLIMB = "tests.search.hills:climb"


def hill(name, top, scale=1.0, **fields):
    return {"name": name, "host": "tests.search.hills:Hill", "host_params": {"top": top, "scale": scale}, **fields}


# Unscaled, the second would decide alone. Scaled, the middle is best for both together.
TWO = [hill("near", 0.0), hill("far", 1.0, scale=1000.0)]


def hills(**fields):
    algorithm = {} if "algorithms" in fields else {"algorithm": CLIMB}
    place = {} if "host" in fields else {"tasks": TWO}
    return Search(**{**algorithm, **place, "steps": 1, "seeds": 2, **fields})


def climbers(**params):
    return {name: {"algorithm": CLIMB, "params": own} for name, own in params.items()}
