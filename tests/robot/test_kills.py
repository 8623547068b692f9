"""Whichever process dies or falls silent, the arm stops within half a second of controller time."""

import os
import signal
import subprocess
import sys

import pytest

from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import ArmError, Paused
from rlsearch_hosts.ur5.workstation.files import arm_is_free
from tests.conftest import ROOT
from tests.robot.rig import guard_and_streamer, until


def is_free():
    with arm_is_free() as free:
        return free


def at_full_speed(env):
    env.reset()
    for _ in range(10):
        env.step([1, 0])


def test_a_silent_learner_has_the_arm_stopped_and_its_late_action_dropped(emulate, arm):
    rig = emulate()
    env = arm(rig)
    at_full_speed(env)
    start = len(rig.events) - 1
    assert rig.seconds_to_rest(start) < 0.5
    assert env.step([1, 1])[0][2:4].tolist() == [0, 0]
    assert not rig.motions_after_stop(start)
    assert env.details["timing"]["learner_silences"] == 1
    env.step([1, 1])
    assert rig.motions_after_stop(start)


@pytest.mark.parametrize(
    ("victims", "number"),
    [
        ("streamer", signal.SIGKILL),
        ("streamer", signal.SIGSTOP),
        ("guard", signal.SIGKILL),
        ("guard streamer", signal.SIGTERM),
    ],
)
def test_the_survivor_stops_the_arm(emulate, arm, victims, number):
    """In slow motion, not lock step, so that the emulator's clock waits for nobody."""
    rig = emulate(speed=0.5)
    env = arm(rig)
    at_full_speed(env)
    processes = dict(zip(("guard", "streamer"), guard_and_streamer(), strict=True))
    start = len(rig.events) - 1
    for victim in victims.split():
        processes[victim].send_signal(number)
    assert rig.seconds_to_rest(start) < 0.5  # while the learner does nothing
    with pytest.raises(ArmError, match="ended unexpectedly"):
        env.step([1, 0])
    assert not rig.motions_after_stop(start)
    assert pause.reason() is None
    assert is_free()


def test_the_learner_stops_the_arm_if_both_are_killed(emulate, arm):
    rig = emulate()
    env = arm(rig)
    at_full_speed(env)
    start = len(rig.events) - 1
    kill_at_once(guard_and_streamer())
    with pytest.raises(ArmError):
        env.step([1, 0])
    assert rig.seconds_to_rest(start) < 0.5
    assert pause.reason() is None


def kill_at_once(processes):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            process.send_signal(number)


@pytest.fixture
def learner(emulate):
    rig = emulate(speed=0.5)
    command = [sys.executable, "-m", "tests.robot.learner", rig.address]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: rig.events and abs(rig.events[-1].speeds[1]) == 0.3)
            yield rig, process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_killing_the_learners_process_group_stops_and_frees_the_arm(learner, number):
    rig, process = learner
    start = len(rig.events) - 1
    os.killpg(process.pid, number)
    assert rig.seconds_to_rest(start) < 0.5
    until(is_free)
    assert not rig.motions_after_stop(start)
    assert pause.reason() is None


def test_a_run_that_vanishes_leaves_the_arm_paused_until_a_person_resumes(learner, arm):
    """As when the workstation loses power."""
    rig, process = learner
    assert pause.reason() is None
    kill_at_once([process, *guard_and_streamer(process.pid)])
    assert "without a confirmed stop" in until(pause.reason)
    with pytest.raises(Paused, match="robot resume"):
        arm(rig).reset()
    assert "without a confirmed stop" in pause.resume()
    assert pause.reason() is None
