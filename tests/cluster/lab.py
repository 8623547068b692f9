"""Machines made of Linux namespaces, on a network that leads nowhere else.

Each has its own network, process ids, host name and disk. The disk has the same path on all of them, so none sees
another's. They share the rest of the file system, and with it the installed software.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.conftest import ROOT

NODE = str(ROOT / "deploy" / "rlsearch-node")
# Ray's flags for small machines.
SMALL = ["--", "--object-store-memory", str(100 * 2**20)]
HEAD = "192.0.2.1"
_SWITCH = "ip link add name switch type bridge && ip link set switch up && echo up && exec cat"
_BOOT = """
mount --bind {disk} {root} && hostname {name} && ip link set lo up &&
mount --bind {root}/hosts /etc/hosts && mount --bind /dev/null /etc/resolv.conf && echo up && cat; true
"""


def why_not():
    """Why this computer can't have a lab, if it can't."""
    if missing := [tool for tool in ("ip", "unshare", "nsenter") if not shutil.which(tool)]:
        return f"a cluster in namespaces needs {', '.join(missing)}"
    trial = ["unshare", "--net", "--mount", "--pid", "--fork", "ip", "link", "add", "name", "a", "type", "veth"]
    return "a cluster in namespaces needs root" if subprocess.run(trial, capture_output=True).returncode else None


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result


def _held_open(command):
    """A process that lasts until its input closes, so that a lab doesn't outlive its test."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "up\n"
    return process


class Lab:
    def __init__(self, **variables):
        self.root = Path(tempfile.mkdtemp(prefix="lab", dir="/tmp"))  # Short, since Ray's sockets lie in it.
        self.variables, self.machines = variables, {}
        self._switch = _held_open(["unshare", "--net", "sh", "-c", _SWITCH])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for machine in self.machines.values():
            machine.kill()
        self._switch.communicate()
        shutil.rmtree(self.root)

    def __getitem__(self, name):
        """The machine of that name, switched on. The first has the address HEAD."""
        if name not in self.machines:
            self.machines[name] = Machine(self, name, f"192.0.2.{len(self.machines) + 1}")
            self.machines[name].boot()
        return self.machines[name]

    def at_switch(self, *commands):
        batch = ["nsenter", "--target", str(self._switch.pid), "--net", "ip", "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, check=True)


class Machine:
    def __init__(self, lab, name, ip):
        self.lab, self.name, self.ip = lab, name, ip
        self.disk = lab.root / name
        """Its disk, as the test sees it. The machine sees it at `lab.root`."""
        self.home, self.variables = self.disk / "home", {}
        self._power, self._started = None, []
        self.home.mkdir(parents=True)
        (self.disk / "hosts").write_text(f"127.0.0.1 localhost\n{ip} {name}\n")

    def boot(self):
        if self._power:
            return
        script = _BOOT.format(disk=self.disk, root=self.lab.root, name=self.name)
        namespaces = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._power = _held_open(["unshare", *namespaces, "bash", "-c", script])
        (self._init,) = psutil.Process(self._power.pid).children()
        self._port = f"p{secrets.token_hex(4)}"
        self.lab.at_switch(
            f"link add name {self._port} type veth peer name eth0 netns {self._init.pid}",
            f"link set {self._port} master switch up",
        )
        mac = f"02:00:00:00:00:{int(self.ip.rpartition('.')[2]):02x}"
        self.sh(f"ip link set eth0 address {mac} up && ip address add {self.ip}/24 dev eth0")

    def kill(self):
        """Pull the plug: every process dies, and no connection is closed."""
        if self._power:
            self.lab.at_switch(f"link delete {self._port}")
            self._power.communicate()  # Its first process ends, so the kernel kills all the others.
            for process in self._started:
                process.wait()
            self._power, self._started = None, []

    def kill_workers(self):
        """Returns how many there were."""
        killed = 0
        for process in psutil.Process(self.node.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("ray::Trial"):
                    process.kill()
                    killed += 1
        return killed

    def switch_off(self):
        """As a system shuts down: its workers end at once, and the rest shortly after."""
        self.kill_workers()
        time.sleep(1)
        send(self.node, signal.SIGTERM)
        self.node.wait(120)
        self.kill()

    def processes(self):
        namespace = os.readlink(f"/proc/{self._init.pid}/ns/pid")
        for process in psutil.process_iter():
            with suppress(OSError):
                if os.readlink(f"/proc/{process.pid}/ns/pid") == namespace:
                    yield process

    def plug(self, connected):
        self.lab.at_switch(f"link set {self._port} {'master switch' if connected else 'nomaster'}")

    def start(self, *command, **variables):
        """The process has `output()`, which gives all that it has printed."""
        env = {
            "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/bin",
            "HOME": f"{self.lab.root}/home",
            "TMPDIR": str(self.lab.root),
            "RLSEARCH_ROBOT_DIR": f"{self.lab.root}/arm",
            "RAY_worker_niceness": "0",
            "LANG": "C.UTF-8",
            **{
                name: value
                for name, value in os.environ.items()
                if name.startswith(("OPENBLAS_", "NUMBA_", "PYTHONPATH"))
            },
            **self.lab.variables,
            **self.variables,
            **variables,
        }
        inside = ["nsenter", "--target", str(self._init.pid), "--net", "--mount", "--uts", "--pid"]
        log = self.disk / f"{secrets.token_hex(4)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*inside, "env", "-C", env["HOME"], *map(str, command)],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=0,
            )
        process.output = log.read_text
        self._started.append(process)
        return process

    def run(self, *command, status=0, **variables):
        return finish(self.start(*command, **variables), status)

    def sh(self, script):
        return self.run("sh", "-c", script)

    def start_head(self, *flags):
        (self.disk / "ray" / "ray_current_cluster").unlink(missing_ok=True)
        self.node = self.start(NODE, "head", "--listen", self.ip, "--cpus", 0, *SMALL, *flags)
        self.wait_for_node()

    def join(self, role="worker", cpus=1, flags=()):
        self.take_token()
        (self.disk / "ray" / "ray_current_cluster").unlink(missing_ok=True)
        self.node = self.start(NODE, role, "--head", HEAD, "--listen", self.ip, "--cpus", cpus, *SMALL, *flags)

    def wait_for_node(self):
        until(lambda: (self.disk / "ray" / "ray_current_cluster").exists() or self.node.poll() is not None)
        assert self.node.poll() is None, self.node.output()

    def take_token(self):
        shutil.copytree(self.lab["head"].home / ".ray", self.home / ".ray", dirs_exist_ok=True)


def finish(process, status=0):
    """Wait for a process of a machine, and return what it printed."""
    assert process.wait(900) == status, process.output()
    return process.output()


def as_from_a_terminal(process, number):
    """To the command's whole process group, as Ctrl-C and Ctrl-Z are sent. `kill` sends to the command alone."""
    if number in (signal.SIGTERM, signal.SIGKILL):
        return send(process, number)
    for each in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if os.getpgid(each.pid) == process.pid:
                each.send_signal(number)
    if number == signal.SIGCONT:  # `nsenter` stops itself when its child does.
        process.send_signal(number)


def send(process, number):
    """To the command itself, and not to the `nsenter` that waits for it."""
    with suppress(psutil.NoSuchProcess):
        for command in psutil.Process(process.pid).children():
            command.send_signal(number)
