import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlsearch_hosts.ur5.simulator import UR5Reacher2D

EXACT = {"angle_noise": 0, "speed_noise": 0}


def episode(env, actions, seed=0):
    env.reset(seed=seed)
    return [env.step(action) for action in actions]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parameters", [{}, {"delay": 0.4, "angle_noise": 0.05, "speed_noise": 0.2}])
def test_check_env(parameters):
    check_env(gymnasium.make("UR5Reacher2D-v0", **parameters).unwrapped)


def test_an_episode_starts_at_home_and_is_cut_after_100_steps():
    env = UR5Reacher2D(**EXACT)
    steps = episode(env, np.ones((100, 2)))
    assert [step[2:4] for step in steps] == [(False, False)] * 99 + [(False, True)]
    observation, info = env.reset()
    assert observation[:4] == pytest.approx([-2.4, 1.5, 0, 0])
    assert observation[4:6] == pytest.approx((info["flange"] - info["target"])[1:])
    assert env.step(np.zeros(2))[0][:4] == pytest.approx([-2.4, 1.5, 0, 0])  # no command outlives its episode


@pytest.mark.parametrize("delay", [0, 0.016, 0.04, 0.0713, 0.12, 0.4])
def test_motion_agrees_with_small_time_steps(delay):
    actions, dt = np.random.default_rng(0).uniform(-1.5, 1.5, (20, 2)), 1e-4
    angles, speeds, expected = np.array([-2.4, 1.5]), np.zeros(2), []
    for tick in range(8000):
        sent = (tick - round(delay / dt)) // 400
        gap = (0.3 * actions[sent].clip(-1, 1) if sent >= 0 else 0) - speeds
        speeds = speeds + gap * 1.4 * dt / max(abs(gap).max(), 1.4 * dt)
        angles = angles + speeds * dt
        if tick % 400 == 399:
            expected.append([*angles, *speeds / 0.3])
    observations = np.array([step[0] for step in episode(UR5Reacher2D(delay=delay, **EXACT), actions)])
    np.testing.assert_allclose(observations[:, :4], expected, atol=3e-5)


@pytest.mark.parametrize("action", [(1, 1), (1, -1), (-1, 1), (-1, -1), (0, 1), (1, 0)])
def test_the_flange_stays_near_a_box_that_it_is_pushed_out_of(action):
    low, high = np.array([-0.2, -0.05, 0.7]), np.array([0.2, 0.1, 0.8])
    steps = episode(UR5Reacher2D(box_low=low.tolist(), box_high=high.tolist(), delay=0.04), [action] * 100)
    flanges, target = np.array([step[4]["flange"] for step in steps]), steps[0][4]["target"]
    assert 0 < np.maximum(low - flanges, flanges - high).max() < 0.06
    assert ((low < target) & (target < high)).all()


def test_noise_has_its_size_and_leaves_the_targets_alone():
    noisy, exact = UR5Reacher2D(angle_noise=0.01, speed_noise=0.06), UR5Reacher2D(**EXACT)
    observations = np.array([step[0] for step in episode(noisy, np.zeros((2000, 2)))])
    assert observations[:, :4].std(axis=0) == pytest.approx([0.01, 0.01, 0.2, 0.2], rel=0.06)
    episode(exact, [])
    assert np.array_equal(noisy.reset()[1]["target"], exact.reset()[1]["target"])


@pytest.mark.parametrize("action", [(np.nan, 0), (0, np.inf), (1, 2, 3), 0.5])
def test_a_bad_action_is_refused(action):
    with pytest.raises(ValueError, match="two finite numbers"):
        episode(UR5Reacher2D(), [action])


@pytest.mark.parametrize("parameters", [{"delay": 40}, {"dealy": 0}, {"box_low": (0, 0, 0)}, {"angle_noise": -1}])
def test_a_bad_parameter_is_refused(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        UR5Reacher2D(**parameters)
