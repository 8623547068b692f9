"""What only `interface: rtde` has: a program on the controller, which stops the arm when nothing of ours can."""

import signal

import pytest

from rlsearch_hosts.ur5.controller import library
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import NotReady, Paused
from tests.robot.rig import guard_and_streamer, slow, until


def drive(env, count):
    return [env.step([1, 0]) for _ in range(count)]


def test_each_program_has_its_watchdog_armed_before_it_moves_the_arm(emulate, arm):
    rig = emulate()
    env = arm(rig)
    env.reset()
    rig.stage("close", after=0.2)
    rig.stage("stall", after=0.6)
    drive(env, 30)
    env.reset()
    armed, moved = False, 0
    for event in rig.events:
        if event.kind == "program":
            armed = event.text == "armed the watchdog at 0.25 s"
        elif event.kind == "script" and not event.text.startswith("stopj"):
            assert armed
            moved += 1
    assert moved > 100
    assert sum(event.text.startswith("uploaded") for event in rig.of("program")) == 3
    assert not rig.watchdog_ran_out


@pytest.mark.parametrize("rate", [slow(125), 500])
def test_the_arm_stops_when_every_process_freezes_and_stays_so_when_they_thaw(emulate, arm, rate):
    """This process is the learner, which does nothing meanwhile."""
    rig = emulate(speed=0.5, rate=rate)
    env = arm(rig)
    env.reset()
    drive(env, 7)
    guard, _ = guard_and_streamer()
    ours, start = [guard, *guard.children(recursive=True)], len(rig.events) - 1
    try:
        for process in ours:
            process.suspend()
        assert rig.seconds_to_rest(start) < 0.5
        assert rig.watchdog_ran_out
        stopped = len(rig.events)
    finally:
        for process in ours[::-1]:
            process.resume()
    with pytest.raises(Paused, match="PROTECTIVE_STOP"):
        drive(env, 5)
    rig.happen("release")
    rig.happen("reduced")  # only to let the emulator's clock run
    assert not rig.of("tick", stopped)
    assert not rig.motions(stopped)
    assert set(rig.dashboard_orders()) == {"stop"}


def test_the_arm_stops_when_the_cable_is_pulled_and_what_was_on_its_way_moves_nothing(emulate, arm):
    rig = emulate(speed=0.5)
    env = arm(rig)
    env.reset()
    drive(env, 7)
    rig.happen("unplug")
    assert rig.seconds_to_rest(rig.index_of("unplug")) < 0.5
    assert rig.watchdog_ran_out
    rig.happen("plug")
    with pytest.raises(Paused, match="PROTECTIVE_STOP"):
        drive(env, 5)
    rig.happen("release")
    rig.happen("reduced")
    assert not rig.of("tick", rig.index_of("plug"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_library_that_dies_or_hangs_is_an_outage(emulate, arm, number):
    rig = emulate()
    env = arm(rig)
    env.reset()
    drive(env, 10)
    start = len(rig.events) - 1
    (process,) = guard_and_streamer()[1].children()
    process.send_signal(number)
    assert drive(env, 12)[-1][0][2] == pytest.approx(1)
    assert rig.seconds_to_rest(start) < 0.5
    assert not process.is_running()
    assert not rig.watchdog_ran_out


@pytest.mark.parametrize("resting", [False, True])
def test_stop_at_the_pendant_pauses_the_arm_and_the_program_is_not_started_again(emulate, arm, resting):
    rig = emulate()
    env = arm(rig)
    env.reset()
    rig.stage("pendant-stop", after=0 if resting else 0.3)
    if resting:
        until(pause.reason)
    with pytest.raises(Paused, match="at the pendant"):
        drive(env, 20)
    assert not rig.motions(rig.index_of("pendant-stop"))
    assert [event.text for event in rig.of("program")].count("uploaded rtde_control") == 1


def test_registers_that_something_else_holds_are_named_and_nothing_moves(emulate, arm):
    rig = emulate()
    rig.happen("fieldbus")
    with pytest.raises(NotReady, match=r"already in use.*EtherNet/IP"):
        arm(rig).reset()
    assert not rig.motions()
    assert pause.reason() is None


@pytest.mark.parametrize(("rate", "size"), [(125, 1044), (500, 1108)])
def test_software_that_is_too_old_is_refused_with_no_fallback(emulate, arm, rate, size):
    rig = emulate(rate=rate, packet_size=size)
    with pytest.raises(NotReady, match=r"needs software 3\.4 or 5\.4.*interface: realtime"):
        arm(rig).reset()
    assert not rig.of("script")


def test_a_workstation_without_the_library_is_told_so(emulate, arm, monkeypatch):
    monkeypatch.setattr(library, "installed_version", lambda: None)
    with pytest.raises(NotReady, match="pip install 'ur_rtde"):
        arm(emulate()).reset()
