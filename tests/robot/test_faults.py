"""What goes wrong in real labs, each with its outcome, judged from the emulator's record."""

import shlex
import sys

import psutil
import pytest

from rlsearch_hosts.ur5.driver.preparation import prepare
from rlsearch_hosts.ur5.driver.settings import ControllerSettings
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import ArmError, NotReady, Paused
from tests.robot.rig import free_address, until


def drive(env, steps=60):
    """Both joints turn steadily, and stay inside the box."""
    return [env.step([0.6, -0.3])[0] for _ in range(steps)]


def test_changes_that_are_no_stop_leave_the_run_as_it_was(emulate, arm):
    rig = emulate()
    env = arm(rig)
    env.reset(seed=0)
    calm = drive(env)
    env.reset(seed=0)
    for after, fault in ((0.2, "resize"), (0.4, "reduced"), (0.6, "broken-stream"), (0.8, "resize")):
        rig.stage(fault, after)
    assert drive(env)[-1] == pytest.approx(calm[-1], abs=1e-4)
    rig.stage("fragment")
    env.reset(seed=0)
    assert drive(env)[-1] == pytest.approx(calm[-1], abs=0.03)  # a packet in pieces comes a tick late
    env.close()
    assert len(rig.of("fault")) == 5
    assert pause.reason() is None


@pytest.mark.parametrize(("fault", "rate"), [("stall", 125), ("stall", 500), ("close", 125)])
def test_an_outage_stops_the_arm_and_the_run_goes_on_from_fresh_state(emulate, arm, fault, rate):
    rig = emulate(rate=rate)
    env = arm(rig)
    env.reset()
    rig.stage(fault, after=0.5)
    drive(env, 10)
    while not rig.of("fault"):
        (observation,) = drive(env, 1)
    if any(observation[2:4]):  # the fault came just as a step ended
        (observation,) = drive(env, 1)
    start = rig.index_of(fault)
    assert rig.seconds_to_rest(start) < 0.5
    assert not rig.motions_after_stop(start)
    assert observation[:4] == pytest.approx([*rig.events[-1].angles[1:3], 0, 0], abs=1e-6)
    assert drive(env, 10)[-1][2:4] == pytest.approx([0.6, -0.3])
    env.rest()
    assert env.details["timing"]["outages"] >= 1
    assert pause.reason() is None


def test_of_a_burst_only_the_newest_packet_is_answered(emulate, arm):
    rig = emulate()
    env = arm(rig)
    env.reset()
    rig.stage("hiccup", after=0.5)
    drive(env, 30)
    env.rest()
    times = [event.time for event in rig.motions()]
    assert len(times) == len(set(times))
    timing = env.details["timing"]
    assert timing["late_packets"] >= 11 or timing["outages"]  # 100 ms is just where packets count as stale


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("protective-stop", "PROTECTIVE_STOP"),
        ("safeguard-stop", "SAFEGUARD_STOP"),
        ("emergency-stop", "ROBOT_EMERGENCY_STOP"),
        ("unknown-mode", "UNKNOWN"),
        ("power-off", "POWER_OFF"),
        ("local", "ignores commands"),
    ],
)
def test_a_stop_pauses_the_arm_and_is_never_cleared(emulate, arm, fault, reason):
    rig = emulate(rate=500 if fault == "local" else 125)
    env = arm(rig)
    env.reset()
    rig.stage(fault, after=0.5)
    with pytest.raises(Paused, match=reason):
        drive(env)
    assert not rig.motions_after_stop(rig.index_of(fault))
    rig.happen("release")
    released = len(rig.events)
    with pytest.raises(Paused, match=reason):
        arm(rig, restart=True).reset()
    rig.happen("reduced")  # only to let the emulator's clock run
    assert not rig.of("tick", released)
    assert not rig.of("open", released)
    assert set(rig.dashboard_orders()) == {"stop"}


@pytest.mark.parametrize("fault", ["silent", "hang"])
def test_a_controller_that_stays_silent_is_stopped_by_the_dashboard_and_paused(emulate, arm, fault):
    rig = emulate(speed=1)
    env = arm(rig, retries=1)
    env.reset()
    rig.stage(fault, after=0.3)
    with pytest.raises(Paused, match="could not be confirmed"):
        drive(env)
    start = rig.index_of(fault)
    assert rig.seconds_to_rest(start) < 0.5
    assert not rig.motions_after_stop(start)
    assert 1 <= sum(event.text == "real-time" for event in rig.of("open", start)) <= 3


def test_a_connection_that_keeps_closing_is_given_up(emulate, arm):
    rig = emulate()
    env = arm(rig)
    env.reset()
    for i in range(15):
        rig.stage("close", after=0.02 + 0.08 * i)
    with pytest.raises(Paused, match="more than 10 times"):
        drive(env, 100)
    assert not rig.moving


@pytest.mark.parametrize("resting", [False, True])
def test_a_second_commander_pauses_the_arm(emulate, arm, resting):
    rig = emulate()
    env = arm(rig, retries=1)
    env.reset()
    rig.stage("rival", after=0 if resting else 0.2)
    if resting:
        until(pause.reason)
    with pytest.raises(Paused, match="another program"):
        [env.step([-0.5, 0]) for _ in range(40)]
    assert not rig.motions_after_stop(rig.index_of("rival")) or resting


@pytest.mark.parametrize(
    ("fault", "message"), [("local", "Local mode"), ("power-off", "POWER_OFF"), ("rival", "another program")]
)
def test_the_health_check_refuses_and_sends_nothing(emulate, arm, fault, message):
    rig = emulate(rate=500)
    rig.happen(fault)
    with pytest.raises(NotReady, match=message):
        arm(rig).reset()
    assert not rig.of("script")
    assert not rig.dashboard_orders()


def test_a_run_after_the_switch_to_remote_opens_a_new_connection(emulate, arm):
    rig = emulate(rate=500)
    env = arm(rig)
    rig.happen("local")
    with pytest.raises(NotReady):
        env.reset()
    rig.happen("remote")
    env.reset()
    drive(env, 5)
    assert rig.moving


def test_a_missing_controller_is_named(arm):
    class Nothing:
        address = free_address()

    with pytest.raises(NotReady, match=f"{Nothing.address} can't be reached"):
        arm(Nothing, retries=1).reset()


def test_restarts_keep_a_controller_from_hanging_at_its_fourth_run(emulate, arm, tmp_path):
    rig = emulate()
    rig.stage("hang-fourth-run")
    log = tmp_path / "hook; log"
    command = shlex.join([sys.executable, "-Sc", "import sys; open(sys.argv[1], 'a').write('.')", str(log)])
    for _ in range(4):
        with arm(rig, restart=True, command=command) as env:
            env.reset()
            drive(env, 2)
    assert log.read_text() == "...."
    assert [order for order in rig.dashboard_orders() if order != "stop"] == [
        "restart safety",
        "power on",
        "brake release",
    ] * 4
    assert len(rig.commanders()) == 4
    assert [event.text for event in rig.of("fault")] == ["hang-fourth-run"]


@pytest.mark.parametrize(
    ("fault", "error"), [("protective-stop", Paused), ("power-off", NotReady), ("rival", NotReady), ("local", NotReady)]
)
def test_no_hook_runs_on_an_arm_that_is_stopped_or_someone_elses(emulate, arm, tmp_path, fault, error):
    rig = emulate(rate=500)
    rig.happen(fault)
    with pytest.raises(error):
        arm(rig, restart=True, command=shlex.join(["touch", str(tmp_path / "ran")])).reset()
    assert not (tmp_path / "ran").exists()
    assert not rig.dashboard_orders()


@pytest.mark.parametrize(
    ("command", "seconds", "message"),
    [("sh -c 'echo why >&2; exit 3'", 60, "status 3. why"), ("sleep 60", 0.1, "did not end"), ("./none", 60, "failed")],
)
def test_a_failing_command_keeps_the_run_from_starting(emulate, arm, command, seconds, message):
    rig = emulate()
    with pytest.raises(NotReady, match=message):
        arm(rig, command=command, hook_seconds=seconds).reset()
    assert not rig.of("script")


def test_a_search_that_stops_during_its_command_leaves_nothing_behind_and_restarts_nothing(emulate, tmp_path):
    rig, file = emulate(), tmp_path / "pid"
    hook = shlex.join(["sh", "-c", 'echo $$ >"$0"; exec sleep 60', str(file)])
    settings = ControllerSettings(command=hook, restart=True)
    with pytest.raises(ArmError, match="called off"):
        prepare(settings, rig.address, cancelled=lambda: file.exists() and file.read_text() and "called off")
    assert not psutil.pid_exists(int(file.read_text()))
    assert not rig.dashboard_orders()


def test_a_controller_that_has_hung_is_refused_and_a_restart_revives_it(emulate):
    rig = emulate(speed=1)
    rig.happen("hang")
    with pytest.raises(NotReady, match="NO_CONTROLLER"):
        prepare(ControllerSettings(), rig.address)
    assert prepare(ControllerSettings(restart=True), rig.address).facts["packet_rate"] == 125
