"""An emulator with its record, and ways to judge a driver from that record alone."""

import gc
import itertools
import os
import time

import psutil
import pytest

from rlsearch_hosts.ur5.emulator import Emulator
from rlsearch_hosts.ur5.emulator.script import parse

_addresses = itertools.count()


def slow(*values):
    """A case that waits in real time, and that another case of the same test stands for in a quick run."""
    return pytest.param(*values, marks=pytest.mark.slow)


def free_address():
    """The ports are fixed, so each emulator gets a loopback address of its own."""
    return f"127.{1 + os.getpid() // 250 % 250}.{os.getpid() % 250}.{1 + next(_addresses) % 250}"


def until(condition, unless=lambda: False):
    """Only pytest's timeout limits the wait, or `unless`, as when the search that was to bring it about has ended."""
    while not (result := condition()):
        assert not unless(), "it can no longer happen"
        time.sleep(0.01)
    return result


def guard_and_streamer(parent=None):
    """The two processes that the environment in process `parent` started."""
    for child in psutil.Process(parent).children():
        if "driver.guard" in " ".join(child.cmdline()):
            return child, child.children()[0]
    raise AssertionError("no guard is running")


def is_stop(event):
    """Over RTDE, a stop begins with speeds of zero."""
    return event.text.startswith(("stop", "speedj([0.0, 0.0, 0.0, 0.0, 0.0, 0.0], a=3.0)"))


class Rig(Emulator):
    def __init__(self, **settings):
        self.events = []
        self.address = settings.pop("address", None) or free_address()
        super().__init__(self.events.append, **{"address": self.address, "speed": 1000, **settings})

    def __enter__(self):
        """Collecting all that the tests have imported stalls the emulator's thread for as long as an outage."""
        gc.freeze()
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        gc.unfreeze()

    def of(self, kind, start=0):
        return [event for event in self.events[start:] if event.kind == kind]

    def motions(self, start=0):
        """The lines received that would move the arm."""
        return [event for event in self.of("script", start) if not is_stop(event)]

    def commands(self, name):
        return [parse(event.text) for event in self.motions() if event.text.startswith(name)]

    def dashboard_orders(self):
        questions = (
            "PolyscopeVersion",
            "robotmode",
            "safetymode",
            "programState",
            "is in remote control",
            "get serial number",
        )
        return [event.text for event in self.of("dashboard") if event.text not in questions]

    @property
    def moving(self):
        return bool(self.events) and any(self.events[-1].speeds)

    @property
    def watchdog_ran_out(self):
        return any("watchdog ran out" in event.text for event in self.of("program"))

    def at_speed(self, speed, unless=lambda: False):
        """Wait until a joint turns that fast, and return the number of the event."""

        def count():
            events = len(self.events)
            return events and max(map(abs, self.events[events - 1].speeds)) >= speed and events

        return until(count, unless) - 1

    def happen(self, fault):
        count = len(self.of("fault"))
        self.stage(fault)
        until(lambda: len(self.of("fault")) > count)

    def index_of(self, fault):
        return next(i for i, event in enumerate(self.events) if event.kind == "fault" and event.text == fault)

    def seconds_to_rest(self, start):
        """Controller time from event number `start`, when the arm was moving, until it was at rest."""
        assert any(self.events[start].speeds)
        rest = until(lambda: next((e for e in self.of("tick", start) if not any(e.speeds)), None))
        return rest.time - self.events[start].time

    def motions_after_stop(self, start):
        stop = next(i for i, e in enumerate(self.events) if i >= start and is_stop(e))
        return self.motions(stop)

    def commanders(self):
        """Each connection that moved the arm, in order. Fails if two ever took turns."""
        turns = [client for client, _ in itertools.groupby(event.client for event in self.motions())]
        assert len(turns) == len(set(turns))
        place = {(event.kind, event.client): i for i, event in enumerate(self.events) if event.kind != "script"}
        assert all(place["close", one] < place["open", other] for one, other in itertools.pairwise(turns))
        return turns
