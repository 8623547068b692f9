"""Two clients that we didn't write, against the emulator."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from pydantic import ValidationError

from rlsearch_hosts.senseact.env import SenseActEnv
from rlsearch_hosts.ur5.kinematics import HOME, planar
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import NotReady, Paused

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


@pytest.mark.skipif(not find_spec("dashboard_client"), reason="ur_rtde is not installed")
def test_ur_rtdes_dashboard_client_understands_the_emulator(emulate):
    """The client raises at any reply but the documented one. It would block the emulator's thread, so it runs apart."""
    rig = emulate(rate=500)
    said = subprocess.check_output([sys.executable, "-c", UR_RTDE_SESSION, rig.address], text=True, timeout=30)
    assert said.splitlines() == [
        "5.11.1.0|True|Safetymode: NORMAL|Robotmode: RUNNING",
        "Robotmode: POWER_OFF",
        "Robotmode: RUNNING",
    ]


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
