"""The shipped examples, and the mistakes that one makes when writing the like."""

import json

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from torch import nn

import rlsearch
from rlsearch import Search
from tests.inline import search_inline


def test_the_examples_by_name_on_ray(platform, examples, ray_cluster):
    budget = ["--samples", 2, "--seeds", 1, "--steps", 256, "--workers", 1, "--set", "n_epochs=2"]
    result = platform("search", examples / "by_name.yaml", *budget)
    assert result.exit_code == 0, result.output
    runs = rlsearch.export("studies/by_name")
    logged = [json.loads(line) for line in (examples / "runs.jsonl").read_text().splitlines()]
    assert {run["config"]: run["score"] for run in logged} == dict(zip(runs["config"], runs["score"], strict=True))
    assert list(runs["status"]) == ["ok", "ok"]
    assert (runs["value_loss"] > 0).all()
    assert list(rlsearch.export("studies/by_name", "episodes")["step"]) == [50, 100, 150, 200, 250] * 2
    assert rlsearch.replay("studies/by_name", "c001", 0)["identical"].all()
    assert "c001 on custom_env:make_env" in platform("evaluate", "studies/by_name", "c001", "--set=friction=2").stdout


def test_the_policy_of_stable_baselines_acts_as_its_model(examples, tmp_path, monkeypatch):
    models, learn = [], PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda model, steps: models.append(learn(model, steps)))
    search_inline(examples / "sb3_ppo.py", tmp_path / "out", params={"n_steps": 128}, samples=None, seeds=1, steps=128)
    observations = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    expected = models[0].predict(observations, deterministic=True)[0]
    assert set(expected) == {0, 1}
    assert list(map(rlsearch.load_policy(tmp_path / "out"), observations)) == list(expected)


def test_ppo_learns_the_custom_environment(examples, tmp_path):
    params = {"step_size": 0.003, "batch_size": 500}
    search_inline(examples / "custom_env.py", tmp_path / "out", params=params, samples=None, seeds=1)
    # A puck that is left alone scores -25 on average.
    assert rlsearch.evaluate(tmp_path / "out", episodes=30)["return"].mean() > -12


@pytest.mark.parametrize(
    "field", ["algorithm: mine:train", "host: mine:make", "host: gym:mine:Mine-v0", "loggers: [mine:log]"]
)
@pytest.mark.parametrize("line", ["import numpy_typo", "from math import tua", "x = = 1"])
def test_an_error_on_import_shows_the_users_line(platform, write, field, line):
    write("lab/mine.py", "import math\nimport helper\n")
    write("lab/helper.py", f"import os\n\n{line}\n")
    fields = {"algorithm": "ppo", "host": "ur5-sim", "steps": 9} | dict([field.split(": ")])
    result = platform("search", write("lab/s.yaml", "".join(f"{name}: {value}\n" for name, value in fields.items())))
    assert result.exit_code == 2
    assert f"helper.py, line 3: {line}" in result.stderr
    assert "Traceback" not in result.output


def test_an_error_in_a_registered_environment_shows_the_users_line(platform, write):
    source = """
        import gymnasium

        class Broken(gymnasium.Env):
            def __init__(self):
                len(5)

        gymnasium.register("Broken-v0", Broken)
    """
    write("broken.py", source)
    result = platform("search", write("s.yaml", "algorithm: ppo\nhost: gym:broken:Broken-v0\nsteps: 9"))
    del gymnasium.registry["Broken-v0"]
    assert (result.exit_code, "broken.py, line 6: len(5)" in result.stderr) == (2, True)


@pytest.mark.parametrize(("resources", "named"), [("{GPU: 64}", "64 GPU"), ("{cpu: 1, camera: 1}", "1 camera")])
def test_resources_that_no_node_has_are_refused_by_name(platform, write, tmp_path, resources, named):
    result = platform("search", write("s.yaml", f"algorithm: rllib:PPO\nhost: ur5-sim\nresources: {resources}"))
    assert (result.exit_code, f"a run asks for {named}, and the most on one node is" in result.stderr) == (2, True)
    assert not (tmp_path / "studies").exists()


def outcome(train, folder):
    search_inline(Search(algorithm=train, host="gym:Pendulum-v1", seeds=1, steps=1), folder)
    return rlsearch.export(folder).iloc[0]


def test_a_score_may_be_any_kind_of_number(tmp_path):
    assert outcome(lambda params, env, seed, report: torch.tensor(1.5), tmp_path)["score"] == 1.5


def test_a_reported_policy_keeps_its_filter(tmp_path):
    network = nn.Sequential(nn.Linear(3, 8), nn.SiLU(), nn.Sequential(nn.Linear(8, 1, bias=False), nn.Tanh()))

    def train(params, env, seed, report):
        report.policy(network, mean=[1, 2, 3], std=0.5, clip=2)
        return 0

    outcome(train, tmp_path)
    expected = network(torch.tensor([-1.0, 1.0, 2.0])).item()
    assert rlsearch.load_policy(tmp_path)([0.5, 2.5, 9]) == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([nn.Linear(3, 1), nn.LayerNorm(1)], "made of Linear layers"),
        ([nn.Linear(3, 1), nn.ELU(alpha=2)], "made of Linear layers"),
        ([nn.Linear(3, 8), nn.Linear(9, 1)], "gives 8 numbers to one that takes 9"),
        ([nn.Linear(3, 2)], "gives 2 numbers"),
        ([nn.Linear(4, 1)], "maps 4 numbers"),
    ],
)
def test_a_policy_that_would_act_otherwise_is_not_stored(tmp_path, modules, message):
    assert message in outcome(lambda params, env, seed, report: report.policy(*modules), tmp_path)["error"]
