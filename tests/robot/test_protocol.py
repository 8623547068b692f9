import math
import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rlsearch_hosts.ur5.controller import dashboard
from rlsearch_hosts.ur5.controller.protocol import PACKET_SIZES, Framer, State, movej, speedj, stopj
from rlsearch_hosts.ur5.driver.envelope import flange_and_tool
from rlsearch_hosts.ur5.driver.health import examine
from rlsearch_hosts.ur5.emulator.script import parse
from rlsearch_hosts.ur5.kinematics import HOME
from rlsearch_hosts.ur5.models import UR5, UR5E
from tests.robot.rig import Rig, until


def packet(size, time=1.5, safety=1.0, angle=0.25):
    """Built from the byte offsets in Universal Robots' table, with noise between the fields."""
    data = bytearray(np.random.default_rng(size).bytes(size))
    struct.pack_into(">id", data, 0, size, time)
    struct.pack_into(">6d", data, 252, *[angle + i for i in range(6)])
    struct.pack_into(">6d", data, 300, *[-i / 8 for i in range(6)])
    struct.pack_into(">3d", data, 444, 0.1, -0.2, 0.7)
    struct.pack_into(">d", data, 756, 7)
    struct.pack_into(">d", data, 812, safety)
    struct.pack_into(">d", data, 940, 0.75)
    if size > 1052:
        struct.pack_into(">d", data, 1052, 4)
    return bytes(data)


STREAM = b"".join(packet(size, time) for time, size in enumerate(PACKET_SIZES))
ANGLES, SPEEDS = tuple(0.25 + i for i in range(6)), tuple(-i / 8 for i in range(6))
STATES = [
    State(time, ANGLES, SPEEDS, "RUNNING", "NORMAL", size, (-0.1, 0.2, 0.7), 0.75, "PAUSED" if time else "STOPPED")
    for time, size in enumerate(PACKET_SIZES)
]


def test_a_stream_split_at_any_byte_parses_the_same():
    for cut in range(len(STREAM) + 1):
        framer = Framer()
        assert framer.feed(STREAM[:cut]) + framer.feed(STREAM[cut:]) == STATES


@given(st.integers(1, 3000))
def test_pieces_of_any_length_parse_the_same(length):
    framer = Framer()
    assert [s for i in range(0, len(STREAM), length) for s in framer.feed(STREAM[i : i + length])] == STATES


def test_a_longer_packet_from_later_software_is_read():
    assert Framer().feed(packet(1452, 1)) == [STATES[1]._replace(size=1452)]


@pytest.mark.parametrize("data", [b"HTTP/1.1", packet(1060)[3:], b"\0\0\0\0", packet(1060, angle=math.nan)])
def test_other_bytes_are_refused(data):
    with pytest.raises(ConnectionError):
        Framer().feed(data)


@pytest.mark.parametrize("mode", [0, 10, 1.5, math.nan])
def test_an_unlisted_safety_mode_is_not_normal(mode):
    assert Framer().feed(packet(1060, safety=mode))[0].safety_mode.startswith("UNKNOWN")


def test_script_lines():
    assert speedj([0, 1e-9, -0.3, 0, 0, 0], 1.4).startswith(b"speedj([0.00000000, 0.00000000, -0.30000000, ")
    assert speedj([0] * 6, 1.4).endswith(b"], 1.4000, 0.008)\n")
    assert stopj(2) == b"stopj(a=2.0000)\n"
    assert movej(HOME, 1.4, 0.5).endswith(b"1.00910473], a=1.4000, v=0.5000)\n")


@pytest.mark.parametrize("line", ["speedj([nan,0,0,0,0,0],1,1)", "speedj([0,0],1,1)", "stopj()", "popup('hi')", ""])
def test_the_emulator_ignores_lines_that_would_not_compile(line):
    assert parse(line) is None


@pytest.mark.parametrize(("size", "rate"), list(zip(PACKET_SIZES, [125, 125, 500, 125, 500, 500], strict=True)))
def test_the_emulator_sends_each_size_and_rate(emulate, size, rate):
    health = examine(emulate(packet_size=size, rate=rate).address, "realtime", 0.1)
    assert (health.packets.last.size, round(health.packets.rate)) == (size, rate)
    assert health.status.remote is (True if size >= 1140 else None)
    assert health.pace.emulated
    assert not health.problems


@pytest.mark.parametrize(
    ("model", "rate", "d", "a"),
    [  # From Universal Robots' table of Denavit-Hartenberg parameters.
        (UR5, 125, (0.089159, 0, 0, 0.10915, 0.09465, 0.0823), (0, -0.425, -0.39225, 0, 0, 0)),
        (UR5E, 500, (0.1625, 0, 0, 0.1333, 0.0997, 0.0996), (0, -0.425, -0.3922, 0, 0, 0)),
    ],
)
def test_poses_agree_with_a_product_of_link_transforms(emulate, model, rate, d, a):
    angles, tool = (0.3, -1.1, 0.7, 2.0, -0.9, 1.3), (0.02, -0.05, 0.13)
    frame = np.eye(4)
    lengths = zip(d, a, strict=True)
    for angle, (d, a), twist in zip(angles, lengths, (90, 0, 0, 90, -90, 0), strict=True):
        link = np.eye(4)
        link[:3, :3] = Rotation.from_euler("ZX", [angle, math.radians(twist)]).as_matrix()
        link[:3, 3] = a * math.cos(angle), a * math.sin(angle), d
        frame = frame @ link
    expected = np.array([frame[:3, 3], (frame @ [*tool, 1])[:3]]) * [-1, -1, 1]
    np.testing.assert_allclose(flange_and_tool(model, angles, tool), expected, atol=1e-12)
    with socket.create_connection((emulate(angles=angles, rate=rate).address, 30003)) as port:
        pose = struct.unpack_from(">6d", port.recv(1060, socket.MSG_WAITALL), 444)
    np.testing.assert_allclose(pose, [*frame[:3, 3], *Rotation.from_matrix(frame[:3, :3]).as_rotvec()], atol=1e-12)


def test_the_emulated_arm_assumes_the_worst(emulate):
    """It keeps its speed when its commander goes, and a stale command moves it after an emergency stop."""
    rig = emulate()
    with socket.create_connection((rig.address, 30003)) as port:
        port.sendall(b"speedj([0, 0.1, 0, 0, 0, 0], 1.4, 0.008)\n")
        until(lambda: len(rig.of("tick")) > 100)
    assert rig.events[-1].speeds[1] == 0.1
    rig.happen("emergency-stop")
    until(lambda: not rig.moving)
    rig.happen("release")
    until(lambda: rig.moving)


def test_a_broken_stream_causes_a_protective_stop(emulate):
    rig = emulate()
    rig.happen("broken-stream")
    with socket.create_connection((rig.address, 30003)) as port:
        port.sendall(speedj([0, 0.1, 0, 0, 0, 0], 1.4))
        until(lambda: len(rig.of("fault")) > 1)
    assert dashboard.status(rig.address).safety_mode == "PROTECTIVE_STOP"


def test_without_a_restart_the_fourth_run_hangs(emulate):
    rig = emulate()
    rig.happen("hang-fourth-run")
    modes = []
    for run in range(1, 5):
        with socket.create_connection((rig.address, 30003)) as port:
            port.sendall(speedj([0] * 6, 1.4))
            until(lambda run=run: len(rig.motions()) == run)
        modes.append(dashboard.status(rig.address).robot_mode)
    assert modes == ["RUNNING"] * 3 + ["NO_CONTROLLER"]


def test_a_duration_overrides_the_speed_of_movej(emulate):
    rig = emulate()
    goal = HOME + np.array([0, 1.2, 0, 0, 0, 0])
    with socket.create_connection((rig.address, 30003)) as port:
        port.sendall(f"movej({goal.tolist()}, a=1.4, v=0.1, t=2.0, r=0)\n".encode())
        ticks = until(lambda: rig.of("tick") and not rig.moving and rig.of("tick"))
    assert ticks[-1].time - ticks[0].time == pytest.approx(2, abs=0.017)
    assert ticks[-1].angles == tuple(goal)


def test_a_connection_opened_in_local_mode_stays_ignored(emulate):
    rig = emulate(rate=500)
    rig.happen("local")
    with socket.create_connection((rig.address, 30003)) as port, port.makefile("rb") as packets:
        packets.read(1220)
        rig.happen("remote")
        port.sendall(b"speedj([0, 0.1, 0, 0, 0, 0], 1.4, 0.008)\n")
        received = until(rig.motions)[0].time
        while struct.unpack_from(">d", packets.read(1220), 4)[0] < received + 0.2:
            pass
    assert not rig.of("tick")


def test_a_protective_stop_cannot_be_unlocked_at_once(emulate):
    replies = dashboard.ask(emulate(speed=1).address, "stage protective-stop", "unlock protective stop", "safetymode")
    assert replies[1].startswith("Cannot unlock protective stop until 5s after occurrence")
    assert replies[2] == "Safetymode: PROTECTIVE_STOP"


def test_the_emulator_listens_only_on_loopback():
    with pytest.raises(ValueError, match="only on loopback"):
        Rig(address="0.0.0.0")
