"""Speed, acceleration, joint and box limits, and the way home."""

import math
from contextlib import closing

import numpy as np
import pytest

from rlsearch_hosts.ur5.driver.envelope import flange_and_tool
from rlsearch_hosts.ur5.driver.homing import HOME, check_start, way_home
from rlsearch_hosts.ur5.driver.preparation import prepare
from rlsearch_hosts.ur5.driver.session import Session
from rlsearch_hosts.ur5.driver.settings import ArmSettings
from rlsearch_hosts.ur5.driver.streamer import Drive, Move, Streaming
from rlsearch_hosts.ur5.kinematics import planar
from rlsearch_hosts.ur5.models import UR5, UR5E
from rlsearch_hosts.ur5.task import BOX_HIGH, BOX_LOW
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import NotReady, Paused
from rlsearch_hosts.ur5.workstation.queue import hold_arm

TIGHT = {"envelope_low": BOX_LOW, "envelope_high": BOX_HIGH}


def pose(shoulder, elbow):
    return (HOME[0], shoulder, elbow, *HOME[3:])


def test_the_streamer_keeps_to_the_limits_whatever_it_is_told(emulate, interface):
    """Orders go straight to the streaming process, past the task's own clipping and push-back."""
    rig = emulate(delay=0.08)  # the simulator's fit to the paper's arm, which is the slowest estimate that we have
    settings = ArmSettings(address=rig.address, tool_offset=(0, 0.03, 0.1), **TIGHT)
    wishes = [(-9, -9, 1e9), (math.nan, 1, 1), (9, 9, 1e-9), (1, math.inf, 1), (-9, 9, 2), (1, 1, math.nan), (9, -9, 2)]
    wishes += np.random.default_rng(0).normal(0, 2, (8, 3)).tolist()
    with hold_arm(print) as hold:
        job = Streaming(prepare(settings, rig.address, interface)[0], settings.envelope(UR5))
        with closing(Session(job, hold)) as session:
            for wish in wishes:
                session.ask(Drive(*wish, seconds=4))
            assert pause.reason() is None
            with pytest.raises(Paused, match="would leave the envelope"):
                session.ask(Move(pose(0, 0), 0.5))
    commands = rig.commands("speedj")
    assert len(commands) == len(rig.motions())
    assert len(rig.of("script")) > 7000
    assert np.abs([command.values for command in commands]).max(axis=0).tolist() == [0, 0.3, 0.3, 0, 0, 0]
    assert max(command.acceleration for command in commands) == 5
    points = np.array([flange_and_tool(UR5, tick.angles, settings.tool_offset) for tick in rig.of("tick")])
    room = np.minimum(points - BOX_LOW, BOX_HIGH - points).min(axis=(0, 2))
    assert 0 < room[1] < 0.03  # the tip went up to a wall, and never through
    assert room[0] > 0
    angles = np.degrees([tick.angles[1:3] for tick in rig.of("tick")])
    assert (angles.min(axis=0) > (-191.5, -131.5)).all()
    assert (angles.max(axis=0) < (-48.5, 141.5)).all()


def test_the_joint_limits_hold_in_a_roomy_envelope(emulate):
    rig = emulate(delay=0.08)
    settings = ArmSettings(address=rig.address, envelope_low=(-2, -2, -2), envelope_high=(2, 2, 2))
    with hold_arm(print) as hold:
        job = Streaming(prepare(settings, rig.address, "rtde")[0], settings.envelope(UR5))
        with closing(Session(job, hold)) as session:
            session.ask(Drive(0, 0.3, 1.4, seconds=5))
            session.ask(Drive(-0.3, 0, 1.4, seconds=5))
    angles = np.degrees([tick.angles for tick in rig.of("tick")])
    assert 130 < angles[:, 2].max() < 141.5
    assert -191.5 < angles[:, 1].min() < -180


def test_a_non_finite_action_stops_the_arm(emulate, arm, interface):
    rig = emulate()
    env = arm(rig, max_speed=0.1)
    env.reset()
    for _ in range(10):
        env.step([1e30, -1e30])
    assert rig.events[-1].speeds[1:3] == (0.1, -0.1)
    with pytest.raises(ValueError, match="finite"):
        env.step([math.nan, 0])
    assert not rig.moving
    assert all(rig.commands("speedj"))


@pytest.mark.parametrize(
    ("angles", "message"),
    [((0, *HOME[1:]), "the base is at 0.0°"), (pose(-0.5, 0), "the shoulder is at"), (pose(-3.1, 0), "the flange is")],
)
def test_a_pose_that_the_task_cannot_reach_is_refused(emulate, arm, angles, message):
    rig = emulate(angles=angles)
    with pytest.raises(NotReady, match=message):
        arm(rig).reset()
    assert not rig.of("script")
    assert pause.reason() is None


def test_an_arm_or_tool_that_the_envelope_does_not_know_is_refused(emulate, interface):
    settings = ArmSettings(address=emulate().address)
    state = prepare(settings, settings.address, interface).state
    assert state.tool == pytest.approx((-0.10405, 0.01940, 0.76998), abs=1e-5)
    check_start(settings.envelope(UR5), state)
    with pytest.raises(NotReady, match=r"0\.094 m from where a UR5e's would be"):
        check_start(settings.envelope(UR5E), state)
    tool = ArmSettings(address=settings.address, tool_offset=(0, 0, 0.02)).envelope(UR5)
    state = state._replace(tool=flange_and_tool(UR5, HOME, tool.tool)[1])
    check_start(tool, state)
    with pytest.raises(NotReady, match=r"0\.020 m from where a UR5's would be"):
        check_start(settings.envelope(UR5), state)


def test_a_ur5es_own_flange_stays_in_the_envelope(emulate, arm):
    """By the tool pose that the controller reports. At home it is at 0.86 m, where a UR5's is at 0.77."""
    rig = emulate(rate=500)
    with pytest.raises(NotReady, match="too small for a UR5e"):
        arm(rig, box_high=(0.2, 0.4, 0.82), envelope_high=(0.2, 0.4, 0.82)).reset()
    assert not rig.of("script")
    env = arm(rig, box_high=(0.2, 0.4, 0.9), envelope_high=(0.2, 0.4, 0.9))
    env.reset()
    for _ in range(40):
        env.step([1, -1])
    env.close()
    assert 0.87 < prepare(env.settings, rig.address, "rtde").state.tool[2] < 0.9


@pytest.mark.parametrize("model", [UR5, UR5E])
def test_there_is_a_way_home_from_anywhere_in_the_box(model):
    envelope = ArmSettings(address="127.0.0.1").envelope(model)
    draws = np.random.default_rng(0).uniform(np.radians([-180, -120]), np.radians([-60, 130]), (1500, 2))
    starts = [
        pose(*two) for two in draws.tolist() if np.array_equal(np.clip(planar(*two), BOX_LOW, BOX_HIGH), planar(*two))
    ]
    assert len(starts) > 200
    assert all(way_home(envelope, start)[-1] == HOME for start in starts)


def test_the_way_home_goes_round_where_the_straight_one_leaves_the_envelope(emulate, arm, interface):
    start, low, high = pose(-1.28, -1.11), BOX_LOW, BOX_HIGH
    straight = np.array([planar(*angles[1:3]) for angles in np.linspace(start, HOME)])
    assert ((straight < low) | (straight > high)).any()
    rig = emulate(angles=start)
    arm(rig, envelope_low=low, envelope_high=high, home_speed=0.4).reset()
    path = np.array([planar(*tick.angles[1:3]) for tick in rig.of("tick")])
    assert ((path >= low) & (path <= high)).all()
    assert rig.events[-1].angles == pytest.approx(HOME, abs=1e-4)
    assert np.abs([tick.speeds for tick in rig.of("tick")]).max() == pytest.approx(0.4)
