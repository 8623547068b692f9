"""One run of an algorithm of Stable-Baselines3."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from rlsearch.algorithms.sb3.building import build, wrapped
from rlsearch.algorithms.sb3.parameters import SB3Parameters
from rlsearch.algorithms.sb3.policy import ModelPolicy, policy_of
from rlsearch.errors import Diverged
from rlsearch.runs.episodes import play
from rlsearch.runs.policy import Policy
from rlsearch.runs.recording import Recorded
from rlsearch.runs.run import Run
from rlsearch.runs.time_limit import episode_limit, note_cut

MOST_POINTS = 200
"""Of each diagnostic."""
_DIAGNOSTICS = {
    **dict.fromkeys(["loss", "critic_loss", "value_loss"], "value_loss"),
    **dict.fromkeys(["actor_loss", "policy_gradient_loss", "policy_loss"], "policy_loss"),
    **dict.fromkeys(["approx_kl", "kl_divergence_loss"], "kl"),
    "entropy_loss": "entropy",
    "clip_fraction": "clip_fraction",
    "explained_variance": "explained_variance",
}
"""By Stable-Baselines3's names. Of several that it logs for one of ours, the last counts."""


def train(params: SB3Parameters, run: Run) -> None:
    made = [run.make_env() for _ in range(params.n_envs)]
    first, seed = made[0]
    limit = episode_limit(first, params.max_episode_steps)
    envs = [_as_learnt_on(params, env, limit, its_seed, run) for env, its_seed in made]
    spaces = deepcopy((envs[0].observation_space, envs[0].action_space))
    # The model seeds its environments from this one seed, so a plain script that is given it makes the same run.
    model = build(params, envs, seed)
    run.details["sb3_seed"] = seed
    _learn(model, run)
    if not params.max_episode_steps and params.n_envs == 1 and limit in np.diff(run.episodes.steps, prepend=0):
        note_cut(run, first, limit)

    model.save(run.folder / "model.zip")
    if normalizer := model.get_vec_normalize_env():
        normalizer.save(run.folder / "vecnormalize.pkl")
    policy, masked = policy_of(model, params, *spaces), type(model).__name__ == "MaskablePPO"
    if masked and isinstance(policy, ModelPolicy):
        policy = replace(policy, masks=envs[0].get_wrapper_attr("action_masks"))
    run.scores["eval_return"] = _evaluate(policy, params, first, limit, run.seeds.integer("evaluation"))
    if not masked and not params.env_wrapper:  # Such a model can't act on the host's observations alone.
        run.policy = policy.to_arrays()


def _as_learnt_on(params: SB3Parameters, env: gymnasium.Env, limit: int, seed: int, run: Run) -> gymnasium.Env:
    return wrapped(params, Recorded(_FiniteActions(gymnasium.wrappers.TimeLimit(env, limit)), seed, run))


def _learn(model: Any, run: Run) -> None:
    try:
        with suppress(_OutOfSteps):
            model.learn(run.steps, _Watch(run), log_interval=None)
    except (ValueError, RuntimeError):  # How torch's distributions refuse a NaN.
        _require_finite(model, run)
        raise
    _require_finite(model, run)
    _add_diagnostics(model, run)


def _evaluate(policy: Policy, params: SB3Parameters, env: gymnasium.Env, limit: int, seed: int) -> float:
    """The episodes are those inside `env_wrapper`, which may clip rewards or end an episode with each life."""
    tally = Run(0, seed, lambda: env)
    outer = _as_learnt_on(params, env, limit, seed, tally)
    while len(tally.episodes.values) < params.eval_episodes:
        play(policy, outer, None, limit)
    return float(tally.episodes.values[: params.eval_episodes].mean())


def _require_finite(model: Any, run: Run) -> None:
    if not all(weights.detach().square().isfinite().all() for weights in model.policy.parameters()):
        raise Diverged(f"the networks' weights have overflowed after {run.step:,} steps")


def _add_diagnostics(model: Any, run: Run) -> None:
    logged = model.logger.name_to_value
    found = {ours: logged[f"train/{theirs}"] for theirs, ours in _DIAGNOSTICS.items() if f"train/{theirs}" in logged}
    for name, value in found.items():
        if np.isfinite(value):
            run.add_points(name, min(run.step, model.num_timesteps), -value if name == "entropy" else value)
    logged.clear()


class _FiniteActions(gymnasium.ActionWrapper):
    def action(self, action: Any) -> Any:
        if not np.isfinite(action).all():
            raise Diverged("an action is not finite")
        return action


class _OutOfSteps(Exception):
    """Ends the training within a batch. ARS would ignore a callback that only asked it to."""


class _Watch(BaseCallback):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run, self._next_point = run, 0

    def _on_rollout_start(self) -> None:
        if self._run.step >= self._next_point:
            self._next_point = self._run.step + self._run.steps // MOST_POINTS
            _add_diagnostics(self.model, self._run)

    def _on_step(self) -> bool:
        if not self._run.counts(self.model.num_timesteps):
            raise _OutOfSteps
        return True

    def _on_rollout_end(self) -> None:
        if rest := getattr(self._run.envs[0].unwrapped, "rest", None):
            rest()
