"""What happens before each run, with the arm locked and not paused: the hooks, then the health check."""

import shlex
import socket
import subprocess
import time
from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

from rlsearch_hosts.ur5.controller import dashboard
from rlsearch_hosts.ur5.controller.pace import Pace
from rlsearch_hosts.ur5.controller.protocol import SAFE_MODES, Vector
from rlsearch_hosts.ur5.driver.health import Health, Packets, examine
from rlsearch_hosts.ur5.driver.settings import ControllerSettings
from rlsearch_hosts.ur5.driver.stopping import Controller
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import NotReady, Paused

T = TypeVar("T")

_LISTEN = 0.1
_BETWEEN_TRIES = 0.5
_GLANCE = 0.1
# A hung controller is worth restarting. An arm in any other mode was left so by a person, and stays so.
_RESTARTABLE = ("RUNNING", "NO_CONTROLLER", "DISCONNECTED")


class Ready(NamedTuple):
    controller: Controller
    angles: Vector
    emulated: bool
    facts: dict[str, str | int]
    """For the run's record."""


def prepare(settings: ControllerSettings, address: str, must_be_emulated: bool | None = None) -> Ready:
    """Return a controller that is fit for a run, or raise NotReady or Paused."""
    try:
        # Looked up once, so that a stop never waits for a name server.
        address = socket.gethostbyname(address)
        status = _retry(lambda: dashboard.status(address), settings.retries)
        emulated = settings.ursim or Pace.of(status.version).emulated
        if must_be_emulated not in (None, emulated):
            was, now = ("a real arm", "an emulator") if emulated else ("an emulator", "a real arm")
            raise NotReady(f"The earlier runs were made on {was}, and {address} is {now}. Use another study for it.")
        if settings.command or settings.restart:
            _run_hooks(settings, address)
        health = _retry(lambda: _examine(address), settings.retries)
    except OSError as error:
        raise NotReady(f"The controller at {address} can't be reached: {error}.") from None
    if health.problems or not isinstance(health.packets, Packets):
        raise NotReady(f"The arm at {address} is not ready: {'; '.join(health.problems)}.")
    last, rate = health.packets.last, round(health.packets.rate)
    facts: dict[str, str | int] = {"version": health.status.version, "packet_bytes": last.size, "packet_rate": rate}
    return Ready(Controller(address, health.pace, settings.retries), last.angles, emulated, facts)


def _examine(address: str) -> Health:
    health = examine(address, _LISTEN)
    if health.unsafe_mode:
        _pause(address, health.unsafe_mode)
    if isinstance(health.packets, OSError) and health.status.robot_mode == "RUNNING":
        raise health.packets
    return health


def _run_hooks(settings: ControllerSettings, address: str) -> None:
    """A restart would clear a safety stop, so hooks run only when the controller says that there is none."""
    if (mode := _retry(lambda: _mode(address), settings.retries)) not in _RESTARTABLE:
        raise NotReady(f"The arm at {address} is not ready: the robot's mode is {mode}, not RUNNING.")
    if settings.command:
        _run_command(settings.command, settings.hook_seconds)
        _await_mode(address, (*_RESTARTABLE, "POWER_OFF") if settings.restart else ("RUNNING",), settings.hook_seconds)
    if settings.restart:
        for order, mode in (("restart safety", "POWER_OFF"), ("power on", "IDLE"), ("brake release", "RUNNING")):
            dashboard.ask(address, order)
            _await_mode(address, (mode,), settings.hook_seconds)


def _run_command(command: str, seconds: float) -> None:
    try:
        done = subprocess.run(
            shlex.split(command), stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NotReady(f"The command before the run failed: {error}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-500:]
        raise NotReady(f"The command before the run, `{command}`, ended with status {done.returncode}. {said}".strip())


def _await_mode(address: str, modes: tuple[str, ...], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if _mode(address) in modes:
                return
        except OSError:
            pass  # it is still booting
        time.sleep(_GLANCE)
    raise NotReady(f"The robot at {address} did not reach mode {modes[0]} in {seconds:g} s.")


def _mode(address: str) -> str:
    """The robot's mode. Pauses the arm if there is a safety stop."""
    status = dashboard.status(address)
    if status.safety_mode not in SAFE_MODES:
        _pause(address, status.safety_mode)
    return status.robot_mode


def _pause(address: str, safety_mode: str) -> NoReturn:
    pause.latch(f"at {address}, the controller's safety mode was {safety_mode} before a run")
    raise Paused(pause.reason_for_holder())


def _retry(attempt: Callable[[], T], retries: int) -> T:
    for _ in range(retries):
        try:
            return attempt()
        except OSError:
            time.sleep(_BETWEEN_TRIES)
    return attempt()
