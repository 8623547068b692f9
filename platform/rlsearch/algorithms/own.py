"""The user's own algorithm: a function `train(params, env, seed, report)`."""

import inspect
import math
import random
import sys
from collections.abc import Mapping
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rlsearch.contracts import Algorithm, AnyParameters
from rlsearch.errors import InputError
from rlsearch.policies.plain import Filter, PlainPolicy
from rlsearch.run import Run

_SEED_MODULUS = 2**32 - 5  # Most libraries take 32 bits. A prime keeps the seeds of different roots apart.


class Report:
    """`report(step, loss=0.3)` adds a point to the curve `loss`, whose last value is the score `loss`."""

    def __init__(self, run: Run, env: gymnasium.Env) -> None:
        self._run, self._env = run, env
        self.steps = run.steps
        """How many steps the run is to take."""

    def __call__(self, step: int | None = None, **metrics: SupportsFloat) -> None:
        step = self._run.step if step is None else step
        for name, value in metrics.items():
            self._run.add_points(name, step, float(value))
            self._run.scores[name] = float(value)
        self._run.progress(max(step, self._run.step))

    def policy(self, *modules: Any, mean: ArrayLike = 0, std: ArrayLike = 1, clip: float = math.inf) -> None:
        """Store torch `modules`, applied in turn, as the run's policy.

        They take the flattened observation, less `mean`, over `std` and cut off at `clip`. They give the action, which
        is kept within its bounds, or a number for each discrete action, of which the largest counts.
        """
        from rlsearch.policies.torch_form import layers_of

        if not (layers := layers_of(*modules)):
            raise TypeError("report.policy needs at least one Linear layer")
        space: Any = self._env.action_space
        ones, outputs = np.ones(len(layers[0].weights)), len(layers[-1].biases)
        if not isinstance(space, spaces.Box | spaces.Discrete) or outputs != spaces.flatdim(space):
            raise ValueError(f"the policy gives {outputs} numbers, which don't make an action of {space}")
        policy = PlainPolicy(Filter(ones * np.ravel(mean), ones * np.ravel(std), clip), layers, space)
        self._run.policy = policy.fitted_to(self._env.observation_space, space).to_arrays()


class Recorded(gymnasium.Wrapper):
    """Tells the run of every step and episode, and seeds the first reset if the learner doesn't."""

    def __init__(self, env: gymnasium.Env, run: Run) -> None:
        super().__init__(env)
        self._run = run
        self._first_seed: int | None = run.seeds.integer("environment")
        self._steps = 0
        self._return = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seed, self._first_seed, self._return = self._first_seed if seed is None else seed, None, 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, _ = outcome = self.env.step(action)
        self._steps += 1
        self._return += np.asarray(reward, float).item()
        if terminated or truncated:
            self._run.add_episodes(self._steps, self._return)
        self._run.progress(max(self._steps, self._run.step))
        return outcome


def own_algorithm(function: Any) -> Algorithm:
    try:
        signature = inspect.signature(function)
        takes_steps = "steps" in signature.parameters
        signature.bind(*range(4), **({"steps": 0} if takes_steps else {}))
    except (TypeError, ValueError):
        raise InputError("should name a function train(params, env, seed, report)") from None

    def train(params: Any, env: gymnasium.Env, run: Run) -> None:
        seed = run.seeds.seed % _SEED_MODULUS
        # A worker makes many runs, and none may depend on those before it.
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
        env.action_space.seed(run.seeds.integer("actions"))
        steps = {"steps": run.steps} if takes_steps else {}
        result = function(params.model_dump(), Recorded(env, run), seed, Report(run, env), **steps)
        if isinstance(result, SupportsFloat):
            run.scores["score"] = float(result)
        elif isinstance(result, Mapping):
            run.scores.update({str(name): float(value) for name, value in result.items()})
        elif result is not None:
            raise TypeError(f"train should return a number, a mapping of scores or None, got {result!r:.80}")

    return Algorithm(params=AnyParameters, train=train, scores=None)
