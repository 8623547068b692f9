"""The arm's driver in real time, judged from the emulator's own record. Nothing here touches a real arm.

    python -m benchmarks.arm latency [--episodes N]   packet to command, beside a simulator search
    python -m benchmarks.arm stops                    how soon each failure brings the arm to rest

Both run `platform search` as a user would. The emulator runs in this process, on the same cores.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from rlsearch.study import Study
from rlsearch_hosts.ur5.emulator import Emulator, Event
from rlsearch_hosts.ur5.task import EPISODE_STEPS, MAX_SPEED

ADDRESS = "127.0.0.77"
TO_AND_FRO = """
def train(params, env, seed, report):
    while True:
        env.reset()
        for step in range(100):
            env.step([1, 0] if step % 50 < 25 else [-1, 0])
"""


@contextmanager
def searching(folder: Path, name: str, **fields: Any) -> Iterator[subprocess.Popen]:
    file = folder / f"{name}.yaml"
    file.write_text(yaml.safe_dump(fields))
    command = [sys.executable, "-m", "rlsearch", "search", file, "--out", folder / name, "--yes"]
    settings = {**os.environ, "RLSEARCH_ROBOT_DIR": str(folder / "workstation"), "RAY_ADDRESS": "local"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=settings, start_new_session=True, **quiet) as driver:
        try:
            yield driver
        finally:
            driver.send_signal(signal.SIGINT)


def until(condition: Callable[[], Any], driver: subprocess.Popen | None = None) -> Any:
    deadline = time.monotonic() + 180
    while not (result := condition()):
        if time.monotonic() > deadline or (driver and driver.poll() is not None):
            sys.exit("The search ended or hung before it could be measured.")
        time.sleep(0.01)
    return result


def processes(driver: subprocess.Popen) -> dict[str, psutil.Process]:
    """The three that a run on the arm has, while it moves."""
    for child in psutil.Process(driver.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "driver.guard" in " ".join(child.cmdline()) and child.children():
                return {"actor": child.parent(), "guard": child, "streamer": child.children()[0]}
    sys.exit("No run holds the arm.")


def delays_and_gaps(events: list[Event]) -> tuple[np.ndarray, np.ndarray]:
    """From a stream's first speedj to its stop: seconds from each packet to the next command, and between commands.

    At 125 Hz each packet is due a command. One that went unanswered counts until the next command came.
    """
    delays: list[float] = []
    gaps: list[float] = []
    due: list[float] = []
    last: Event | None = None
    for event in events:
        if event.kind == "script":
            if last:
                delays += [event.wall - sent for sent in due]
                gaps.append(event.wall - last.wall)
            last, due = event if event.text.startswith("speedj") else None, []
        elif event.kind == "tick":
            due.append(event.wall)
    return np.array(delays), np.array(gaps)


def latency(folder: Path, episodes: int) -> None:
    events: list[Event] = []
    beside = {"algorithm": "ppo", "host": "ur5-sim", "seeds": 1000, "steps": 50_000}
    # Two updates fall in the run, each in mid-episode.
    params = {"batch_size": episodes * EPISODE_STEPS // 2 + 10, "minibatch_size": 32, "eval_episodes": 1}
    on_arm = {"algorithm": "ppo", "host": "ur5", "host_params": {"address": ADDRESS}, "params": params}
    with (
        Emulator(events.append, address=ADDRESS),
        searching(folder, "simulator", **beside),
        searching(folder, "arm", **on_arm, seeds=1, steps=episodes * EPISODE_STEPS) as driver,
    ):
        until(lambda: events and events[-1].kind == "tick", driver)
        began, streamer = time.time(), processes(driver)["streamer"]
        priority = "real-time" if os.sched_getscheduler(streamer.pid) == os.SCHED_FIFO else f"nice {streamer.nice()}"
        psutil.cpu_percent()
        streamer.wait()
        ended, busy = time.time(), psutil.cpu_percent()
        driver.wait()
    with Study(folder / "simulator") as study:
        runs = [study.record(key) for config in study.configs() for key in study.keys(config)]
    with Study(folder / "arm") as study:
        (run,) = [study.record(key) for config in study.configs() for key in study.keys(config)]
    meanwhile = sum(began < each.details["started"] + each.seconds < ended for each in runs if each.status == "ok")
    delays, gaps = (1000 * values for values in delays_and_gaps(events))
    print(f"{len(delays):,} packets in {ended - began:.0f} s; the streaming process at {priority} priority.")
    print(f"Meanwhile {meanwhile} simulator runs finished, and {os.cpu_count()} cores were {busy:.0f}% busy.")
    median, p99, worst = np.quantile(delays, [0.5, 0.99, 1])
    print(f"Packet to command: median {median:.2f} ms, 99% {p99:.2f} ms, worst {worst:.2f} ms.")
    print(f"Under 2 ms: {np.mean(delays < 2):.2%} (the aim is 99%). Worst gap between commands: {gaps.max():.1f} ms.")
    print(f"The run was {run.status}, and stored: {run.details.get('timing')}")


def stops(folder: Path) -> None:
    events: list[Event] = []
    (folder / "to_and_fro.py").write_text(TO_AND_FRO)
    fields = {"algorithm": "to_and_fro:train", "host": "ur5", "host_params": {"address": ADDRESS}, "seeds": 1}
    failures: dict[str, Callable[[dict[str, psutil.Process]], object]] = {
        "packets stall for 700 ms": lambda _: emulator.stage("stall"),
        "the socket closes": lambda _: emulator.stage("close"),
        "the learner falls silent": lambda of: of["actor"].suspend(),
        "the streaming process is killed": lambda of: of["streamer"].kill(),
        "the streaming process freezes": lambda of: of["streamer"].suspend(),
        "Ctrl-C": lambda _: os.killpg(driver.pid, signal.SIGINT),
        "the guard is killed": lambda of: of["guard"].kill(),
        "the robot actor is killed": lambda of: of["actor"].kill(),
        "the search is killed": lambda _: driver.kill(),
    }

    def at_full_speed(start: int) -> bool:
        recent = events[start:][-4:]
        return any(e.text.startswith("speedj") for e in recent) and abs(recent[-1].speeds[1]) == MAX_SPEED

    def measure(failure: str) -> None:
        seen = len(events)
        until(lambda: at_full_speed(seen), driver)
        victims, seen = processes(driver), len(events)
        until(lambda: at_full_speed(seen), driver)
        start = len(events) - 1
        failures[failure](victims)
        stop = until(lambda: next((i for i in range(start, len(events)) if events[i].text.startswith("stop")), 0))
        rest = until(lambda: next((e for e in events[stop:] if not any(e.speeds)), None))
        print(f"{failure:<34}{events[stop].time - events[start].time:>8.3f}{rest.time - events[start].time:>9.3f}")
        with suppress(psutil.Error):
            victims["actor"].resume()

    print(f"{'Seconds of controller time':<34}{'to stop':>8}{'to rest':>9}   (the aim is 0.5)")
    with Emulator(events.append, address=ADDRESS) as emulator:
        # A search gives up after three interrupted runs in a row, so it takes two.
        for name, some in (("first", list(failures)[:6]), ("second", list(failures)[6:])):
            with searching(folder, name, **fields) as driver:
                for failure in some:
                    measure(failure)
                driver.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["latency", "stops"])
    parser.add_argument("--episodes", type=int, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rlsearch-arm-") as folder:
        if arguments.what == "latency":
            latency(Path(folder), arguments.episodes)
        else:
            stops(Path(folder))


if __name__ == "__main__":
    main()
