"""The diagnostics reach the export and TensorBoard, and say what they claim to."""

import math

import numpy as np
import pytest
from gymnasium import spaces
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlsearch
from rlsearch import Search, catalog
from rlsearch.algorithms.ppo import PPO
from rlsearch.runs.run import Run
from tests.algorithms.probes import Probe, train

ON_POLICY = {"value_loss", "policy_loss", "entropy", "kl", "explained_variance"}
CURVES = {
    "ppo": {*ON_POLICY, "clip_fraction"},
    "trpo": ON_POLICY,
    "sac": {"value_loss", "policy_loss", "entropy", "q_value"},
    "td3": {"value_loss", "policy_loss", "q_value"},
    "dqn": {"value_loss", "q_value"},
}


@pytest.mark.parametrize("name", CURVES)
def test_they_are_exported_and_in_tensorboard(name, tmp_path, without_ray):
    params = {"hidden_size": 8, **({"batch_size": 100} if "kl" in CURVES[name] else {"minibatch_size": 8})}
    host = "gym:CartPole-v1" if name == "dqn" else "gym:Pendulum-v1"
    search = Search(algorithm=name, host=host, params=params, steps=450, seeds=2)
    rlsearch.search(search, tmp_path, report=False, quiet=True)
    curves = rlsearch.export(tmp_path, "curves")
    assert set(curves["metric"]) == {"return", *CURVES[name]}
    assert np.isfinite(curves["value"]).all()
    assert curves.query("metric == 'value_loss'")["step"].max() == (400 if "kl" in CURVES[name] else 450)
    tags = EventAccumulator(str(tmp_path / "tensorboard" / "default")).Reload().Tags()["scalars"]
    assert {f"{metric}/mean" for metric in CURVES[name]} <= set(tags)


@pytest.mark.parametrize(
    ("space", "entropy"), [(spaces.Discrete(5), math.log(5)), (spaces.Box(-1, 1, (2,)), math.log(2 * math.pi * math.e))]
)
def test_entropy_and_explained_variance(space, entropy):
    env = Probe(action_space=space)
    env.reward = lambda action: env.cue
    curves = train(PPO, env, 2560, step_size=0.003).curves
    assert curves["entropy"].values[0] == pytest.approx(entropy, abs=0.15)
    assert curves["explained_variance"].values[0] < 0.9 < 0.99 < curves["explained_variance"].values[-1] <= 1


@pytest.mark.parametrize("name", ["sac", "td3", "dqn"])
def test_q_value_nears_the_return(name):
    env = Probe(reward=lambda action: 3, **{"action_space": spaces.Discrete(2)} if name == "dqn" else {})
    curve = train(catalog.algorithm(name, str), env, 1500, step_size=0.01).curves["q_value"]
    assert curve.values[-1] == pytest.approx(3, abs=0.05)
    assert len(curve.steps) <= 50


@pytest.mark.parametrize("name", CURVES)
def test_a_run_reports_at_least_every_twentieth(name):
    algorithm, steps = catalog.algorithm(name, str), [0]
    run = Run(
        400,
        0,
        lambda: Probe(**{"action_space": spaces.Discrete(2)} if name == "dqn" else {}),
        lambda run: steps.append(run.step),
    )
    algorithm.train(algorithm.params(hidden_size=4), run)
    assert np.diff(steps).max() <= 20
    assert steps[-1] == 400
