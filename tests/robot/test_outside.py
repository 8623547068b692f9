"""Clients that we didn't write, against the emulator."""

import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from pydantic import ValidationError

from rlsearch_hosts.senseact.env import SenseActEnv
from rlsearch_hosts.ur5.kinematics import HOME, planar
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import ArmError, NotReady, Paused
from rlsearch_hosts.ur5.workstation.queue import Claim, Ticket
from tests.robot.rig import until

needs_senseact = pytest.mark.skipif(
    not find_spec("senseact"), reason="SenseAct is not installed (github.com/kindredresearch/SenseAct)"
)


UR_RTDE_SESSION = """
import sys
from dashboard_client import DashboardClient

client = DashboardClient(sys.argv[1])
client.connect()
print(client.polyscopeVersion(), client.isInRemoteControl(), client.safetymode(), client.robotmode(), sep="|")
client.stop()
client.closeSafetyPopup()
client.restartSafety()
print(client.robotmode())
client.powerOn()
client.brakeRelease()
client.unlockProtectiveStop()
print(client.robotmode())
"""


def test_ur_rtdes_dashboard_client_understands_the_emulator(emulate):
    """The client raises at any reply but the documented one. It would block the emulator's thread, so it runs apart."""
    rig = emulate(rate=500)
    said = subprocess.check_output([sys.executable, "-c", UR_RTDE_SESSION, rig.address], text=True, timeout=30)
    assert said.splitlines() == [
        "5.11.1.0|True|Safetymode: NORMAL|Robotmode: RUNNING",
        "Robotmode: POWER_OFF",
        "Robotmode: RUNNING",
    ]


UR_RTDE_MOTION = """
import json, os, sys, time
from rtde_control import RTDEControlInterface
from rtde_io import RTDEIOInterface
from rtde_receive import RTDEReceiveInterface

def until(condition):
    while not condition():
        time.sleep(0.002)

control, state, io = (kind(sys.argv[1]) for kind in (RTDEControlInterface, RTDEReceiveInterface, RTDEIOInterface))
goal, seen = [angle + 0.02 for angle in state.getActualQ()], {}
seen["moved"] = control.moveJ(goal, 0.5, 3.0)
until(lambda: state.getActualQ() == goal)
io.setSpeedSlider(0.5)
until(lambda: state.getTargetSpeedFraction() == 0.5)
control.speedJ([0, 0.2, 0, 0, 0, 0], 3.0, 0.008)
until(lambda: state.getActualQd()[1] == 0.1)
seen["stopped"] = control.speedStop(3.0)
try:
    RTDEControlInterface(sys.argv[1])
except RuntimeError as error:
    seen["second commander"] = "already in use" in str(error)
control.setWatchdog(10)
until(lambda: state.isProtectiveStopped() and not control.isProgramRunning())
print(json.dumps(seen), flush=True)
os._exit(0)  # Each of the three would take half a second to disconnect.
"""


@pytest.mark.parametrize("rate", [125, 500])
def test_ur_rtde_with_its_own_defaults_drives_the_emulator_until_its_watchdog_runs_out(emulate, rate):
    rig = emulate(rate=rate, speed=1)
    said = subprocess.check_output([sys.executable, "-c", UR_RTDE_MOTION, rig.address], text=True, timeout=60)
    assert json.loads(said) == {"moved": True, "stopped": True, "second commander": True}
    armed, ended = rig.of("program")[-2:]
    assert (armed.text, ended.text) == ("armed the watchdog at 0.1 s", "ended: the watchdog ran out")
    assert not rig.moving


@pytest.mark.skipif(not find_spec("rtde"), reason="Universal Robots' RTDE_Python_Client_Library is not installed")
@pytest.mark.parametrize(("rate", "version"), [(125, (3, 4, 5, 0)), (500, (5, 11, 1, 0))])
def test_universal_robots_own_client_reads_and_writes(emulate, rate, version):
    from rtde.rtde import RTDE

    rig = emulate(rate=rate, speed=1)
    client = RTDE(rig.address)
    client.connect()
    assert client.get_controller_version() == version
    names = ["timestamp", "actual_q", "safety_status", "input_double_register_3"]
    assert client.send_output_setup(names, ["DOUBLE", "VECTOR6D", "INT32", "DOUBLE"], rate)
    inputs = client.send_input_setup(names[3:], ["DOUBLE"])
    assert client.send_start()
    inputs.input_double_register_3 = 2.5
    client.send(inputs)
    states = [until(client.receive_buffered) for _ in range(40)]
    assert np.diff([state.timestamp for state in states]) == pytest.approx(1 / rate)
    assert (states[-1].actual_q, states[-1].safety_status) == (HOME.tolist(), 1)
    until(lambda: client.receive().input_double_register_3 == 2.5)
    assert client.send_pause()
    client.disconnect()


def test_senseacts_default_address_is_never_used():
    with pytest.raises(ValidationError, match="address: is required"):
        SenseActEnv()
    with pytest.raises(ValidationError, match="host is set for you"):
        SenseActEnv(address="127.0.0.1", options={"host": "127.0.0.2"})


def test_without_senseact_the_message_says_where_to_get_it(monkeypatch):
    for name in ("senseact", "senseact.rtrl_base_env"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ValueError, match=r"github\.com/kindredresearch/SenseAct"):
        SenseActEnv(address="127.0.0.1")


@needs_senseact
def test_senseact_drives_the_emulator_and_its_protective_stop_stays(emulate):
    rig = emulate(speed=1)
    with SenseActEnv(address=rig.address, options={"episode_length_time": 1.0, "movej_t": 1.0}) as env:
        assert (env.observation_space.shape, env.action_space.shape) == ((8,), (2,))
        assert not rig.events
        assert env.reset(seed=0)[0][:2] == pytest.approx(HOME[1:3])
        steps = [env.step([1, -0.5]) for _ in range(25)]
        assert [step[3] for step in steps] == [False] * 24 + [True]
        first, (last, reward) = steps[1][0], steps[-1][:2]
        assert last[2:4] == pytest.approx([1, -0.5], abs=1e-3)
        # SenseAct's own kinematics and reward agree with ours.
        moved = np.subtract(planar(*map(float, last[:2])), planar(*map(float, first[:2])))[1:]
        assert last[4:6] - first[4:6] == pytest.approx(moved, abs=1e-4)
        distance = np.hypot(*last[4:6])
        assert reward == pytest.approx(5 * (np.exp(-100 * distance**2) - distance), abs=1e-4)
        assert env.reset()[0][:2] == pytest.approx(HOME[1:3])
        assert env.emulated
        rig.stage("protective-stop", after=0.3)
        with pytest.raises(Paused, match="PROTECTIVE_STOP"):
            [env.step([1, 0]) for _ in range(24)]
    assert set(rig.dashboard_orders()) == {"stop"}
    assert rig.of("script")[-1].text.startswith("stopj")


@needs_senseact
def test_a_silent_learner_or_closing_stops_senseacts_arm(emulate):
    rig = emulate(speed=1)
    with SenseActEnv(address=rig.address, options={"movej_t": 1.0}) as env:
        env.reset()
        for _ in range(10):
            env.step([1, 0])
        assert rig.seconds_to_rest(len(rig.events) - 1) < 0.5
        for _ in range(10):
            env.step([1, 0])
        start = len(rig.events) - 1
    assert rig.seconds_to_rest(start) < 0.5
    assert not rig.motions_after_stop(start)
    assert pause.reason() is None


@needs_senseact
@pytest.mark.parametrize("cause", ["suspension", "slider"])
def test_senseacts_run_ends_at_a_suspension_on_its_way_home_or_at_a_lowered_slider(emulate, cause):
    rig = emulate(speed=1)
    going_home = lambda: cause == "suspension" and rig.moving and rig.motions()[-1].text.startswith("movej")  # noqa: E731
    with Ticket(Claim(), suspended=going_home) as ticket:
        ticket.grant()
        with SenseActEnv(address=rig.address, options={"movej_t": 1.5}) as env:
            env.reset()
            if cause == "slider":
                rig.stage("slider-down", after=0.3)
            with pytest.raises(ArmError, match="was stopped"):
                [*(env.step([1, 0]) for _ in range(30)), env.reset()]
    assert not rig.moving
    assert abs(rig.events[-1].angles[1] - HOME[1]) > 0.05
    assert pause.reason() is None


@needs_senseact
def test_senseacts_options_are_checked():
    SenseActEnv(address="127.0.0.1", options={"episode_length_step": 50})
    with pytest.raises(ValueError, match="Did you mean 'speed_max'"):
        SenseActEnv(address="127.0.0.1", options={"speedmax": 0.1})


@needs_senseact
def test_senseact_is_kept_from_packets_that_it_would_misread(emulate):
    rig = emulate(speed=1, packet_size=1108)
    with pytest.raises(NotReady, match="1060 bytes"):
        SenseActEnv(address=rig.address).reset()
    assert not rig.of("script")
