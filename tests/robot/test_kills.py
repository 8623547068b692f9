"""Whichever process dies or falls silent, the arm stops within half a second of controller time."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from rlsearch_hosts.ur5.kinematics import HOME
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import ArmError, Paused
from rlsearch_hosts.ur5.workstation.files import arm_is_free
from tests.conftest import ROOT
from tests.robot.rig import guard_and_streamer, slow, until


def is_free():
    with arm_is_free() as free:
        return free


def at_full_speed(env):
    env.reset()
    for _ in range(7):
        env.step([1, 0])


def test_a_silent_learner_has_the_arm_stopped_and_its_late_action_dropped(emulate, arm, interface):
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
    ("victims", "number", "interface"),
    [
        ("streamer", signal.SIGKILL, "rtde"),
        slow("streamer", signal.SIGKILL, "realtime"),
        ("streamer", signal.SIGSTOP, "rtde"),
        ("streamer", signal.SIGSTOP, "realtime"),
        ("guard", signal.SIGKILL, "rtde"),
        slow("guard", signal.SIGKILL, "realtime"),
        slow("streamer guard", signal.SIGTERM, "rtde"),
        ("streamer guard", signal.SIGTERM, "realtime"),
    ],
)
def test_the_survivor_stops_the_arm(emulate, arm, interface, victims, number):
    """In slow motion, not lock step, so that the emulator's clock waits for nobody."""
    rig = emulate(speed=0.5)
    env = arm(rig)
    at_full_speed(env)
    processes = dict(zip(("guard", "streamer"), guard_and_streamer(), strict=True))
    start = len(rig.events) - 1
    for victim in victims.split():
        processes[victim].send_signal(number)
    assert rig.seconds_to_rest(start) < 0.5  # while the learner does nothing
    with pytest.raises(ArmError, match=r"ended unexpectedly|PROTECTIVE_STOP"):
        env.step([1, 0])
    assert not rig.motions_after_stop(start)
    assert is_free()
    # On a slow machine the watchdog may come before the guard, and its protective stop pauses the arm.
    assert (pause.reason() is not None) == rig.watchdog_ran_out


def test_the_learner_stops_the_arm_if_both_are_killed(emulate, arm, interface):
    rig = emulate()
    env = arm(rig)
    at_full_speed(env)
    start = len(rig.events) - 1
    kill_at_once(guard_and_streamer())
    with pytest.raises(ArmError):
        env.step([1, 0])
    assert rig.seconds_to_rest(start) < 0.5
    assert pause.reason() is None


def test_a_suspended_guard_ends_the_run(emulate, arm):
    rig = emulate()
    env = arm(rig)
    at_full_speed(env)
    guard, _ = guard_and_streamer()
    guard.suspend()
    until(lambda: guard.status() == "stopped")
    with pytest.raises(ArmError, match="guards the arm was suspended"):
        env.step([1, 0])
    assert not rig.moving
    assert pause.reason() is None


def test_the_guard_needs_no_waitid(emulate, arm, tmp_path, monkeypatch):
    """macOS has none before Python 3.13."""
    (tmp_path / "sitecustomize.py").write_text("import os\ndel os.waitid\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    rig = emulate()
    at_full_speed(arm(rig, interface="realtime"))
    start = len(rig.events) - 1
    guard, streamer = guard_and_streamer()
    streamer.kill()
    until(lambda: guard.status() == "zombie")
    assert rig.seconds_to_rest(start) < 0.5


def kill_at_once(processes):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            process.send_signal(number)


@pytest.fixture
def learner(emulate, interface):
    rig = emulate(speed=0.5)
    command = [sys.executable, "-m", "tests.robot.learner", rig.address, interface]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        try:
            rig.at_speed(0.3, unless=process.poll)
            yield rig, process
        finally:
            process.kill()


@pytest.mark.parametrize("interface", ["rtde", slow("realtime")])
def test_a_suspended_learners_arm_rests_even_on_its_way_home_and_goes_on_afterwards(learner):
    rig, process = learner
    start = rig.at_speed(0.33)
    process.send_signal(signal.SIGSTOP)
    assert rig.seconds_to_rest(start) < 0.5
    assert abs(rig.events[-1].angles[1] - HOME[1]) > 0.02
    assert not rig.motions_after_stop(start)
    process.send_signal(signal.SIGCONT)
    until(lambda: len(rig.commands("movej")) == 2, unless=process.poll)
    assert not rig.watchdog_ran_out


@pytest.mark.parametrize(("interface", "number"), [("rtde", signal.SIGKILL), ("realtime", signal.SIGINT)])
def test_killing_the_learners_process_group_stops_and_frees_the_arm(learner, number):
    rig, process = learner
    start = len(rig.events) - 1
    os.killpg(process.pid, number)
    assert rig.seconds_to_rest(start) < 0.5
    until(is_free)
    assert not rig.motions_after_stop(start)
    assert pause.reason() is None


@pytest.mark.parametrize("interface", ["rtde"])
def test_a_run_that_vanishes_leaves_the_arm_paused_until_a_person_resumes(learner, arm):
    """As when the workstation loses power."""
    rig, process = learner
    assert pause.reason() is None
    start = len(rig.events) - 1
    kill_at_once([process, *psutil.Process(process.pid).children(recursive=True)])
    assert rig.seconds_to_rest(start) < 0.5
    assert rig.watchdog_ran_out
    assert "without a confirmed stop" in until(pause.reason)
    with pytest.raises(Paused, match="robot resume"):
        arm(rig).reset()
    assert "without a confirmed stop" in pause.resume()
    assert pause.reason() is None
