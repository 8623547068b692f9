import sys
from contextlib import ExitStack

import pytest

from rlsearch_hosts.ur5.controller import library
from rlsearch_hosts.ur5.driver.env import UR5Arm
from tests.robot.rig import Rig


@pytest.fixture(autouse=True)
def workstation(tmp_path, monkeypatch):
    """No test touches the real queue or pause."""
    monkeypatch.setenv("RLSEARCH_ROBOT_DIR", str(tmp_path / "workstation"))
    return tmp_path / "workstation"


@pytest.fixture(params=["rtde", "realtime"])
def interface(request):
    """A test that names it is run over both. Any other is run over the default."""
    return request.param


@pytest.fixture
def emulate(workstation, request):
    if sys.platform != "linux":
        pytest.skip("each emulator takes a loopback address of its own, and only Linux has them all")
    over_rtde = "interface" not in request.fixturenames or request.getfixturevalue("interface") == "rtde"
    if over_rtde and not library.installed_version():
        pytest.skip("ur_rtde is not installed")
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Rig(**settings))


@pytest.fixture
def arm(emulate, request):
    """Makes environments, which are closed before their emulators."""
    chosen = {"interface": request.getfixturevalue("interface")} if "interface" in request.fixturenames else {}
    with ExitStack() as stack:
        yield lambda rig, **settings: stack.enter_context(UR5Arm(address=rig.address, **chosen, **settings))
