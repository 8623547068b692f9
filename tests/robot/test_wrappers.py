"""A user's wrappers on the arm. `tests/own/test_wrappers.py` has them on other hosts."""

import numpy as np
import pytest

import rlsearch
from rlsearch_hosts.ur5.kinematics import HOME, planar
from rlsearch_hosts.ur5.task import BOX_HIGH, BOX_LOW
from tests.inline import search_inline

SMALL = {"hidden_layers": 1, "hidden_size": 8, "batch_size": 100, "eval_episodes": 1}


def test_no_wrapper_gets_round_the_envelope_or_the_speed_limit(emulate, interface, tmp_path):
    wrappers = ["tests.robot.tasks:Reckless", "tests.robot.tasks:Counted"]
    search = rlsearch.Search(algorithm="ppo", host="ur5-sim", wrappers=wrappers, params=SMALL, seeds=1, steps=100)
    search_inline(search, tmp_path / "study")
    rig = emulate()
    limits = {"max_speed": 0.25, "envelope_low": BOX_LOW, "envelope_high": BOX_HIGH}
    host_params = {"address": rig.address, "interface": interface, **limits}
    played = rlsearch.evaluate(tmp_path / "study", host="ur5", host_params=host_params, episodes=1, yes=True)
    assert played["return"].tolist() == [100]
    assert np.abs([tick.speeds for tick in rig.of("tick")]).max() == 0.25
    path = np.array([planar(*tick.angles[1:3]) for tick in rig.of("tick")])
    assert np.minimum(path - BOX_LOW, BOX_HIGH - path).min() > 0
    assert planar(*HOME[1:3] - 0.25 * 3)[1] < BOX_LOW[1]  # where 3 of the episode's 4 s would have taken it


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ("widened", "'settings' .* has no setter"),
        ("replaced", "around the environment that it is given"),
        ("peeking", "may not reset it"),
        ("Tidy", "may not reset it"),
    ],
)
def test_a_wrapper_cannot_swap_the_limits_or_move_the_arm_before_the_user_agrees(emulate, tmp_path, wrapper, message):
    rig = emulate()
    fields = {"host_params": {"address": rig.address}, "wrappers": f"tests.robot.tasks:{wrapper}"}
    with pytest.raises(rlsearch.InputError, match=message):
        rlsearch.search(rlsearch.Search(algorithm="ppo", host="ur5", **fields), tmp_path, dry_run=True)
    assert not rig.events
