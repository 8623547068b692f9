"""`platform robot emulate`."""

import errno
import json
import math
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from rlsearch.errors import InputError, suggest
from rlsearch.runs.validation import validate
from rlsearch_hosts.ur5.emulator import FAULTS, Emulator, EmulatorSettings, Event
from rlsearch_hosts.ur5.emulator.server import PORTS


def serve(given: dict[str, Any], faults: list[str], record: str | None, show: Callable[[str], None]) -> None:
    if "list" in faults:
        show("\n".join(f"{name:<17}{meaning}" for name, meaning in FAULTS.items()))
        return
    settings, staged = validate(EmulatorSettings, given), [_parse(fault) for fault in faults]
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(record, "a", buffering=1, encoding="utf-8")) if record else None
        except OSError as error:
            raise InputError(f"{record}: {error.strerror}") from None

        def note(event: Event) -> None:
            if file:
                file.write(json.dumps(event._asdict()) + "\n")
            if event.kind == "fault" or event.text == "ended: the watchdog ran out":
                show(f"{event.time:.3f} s: {event.text}")

        try:
            emulator = Emulator(note, **settings.model_dump())
        except OSError as error:
            advice = "Try another --address, such as 127.0.0.2"
            if error.errno == errno.EADDRNOTAVAIL:
                advice = f"macOS has it only after `sudo ifconfig lo0 alias {settings.address}`"
            raise InputError(f"can't listen on {settings.address}: {error.strerror}. {advice}") from None
        for fault, after in staged:
            emulator.stage(fault, after)
        pace = "in real time" if settings.speed == 1 else f"at up to {settings.speed:g} times real time"
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            show(
                f"Emulating a {emulator.model} at {settings.address}, ports {', '.join(map(str, PORTS))}, "
                f"{settings.rate} Hz, {pace}. Ctrl-C ends it."
            )
            emulator.serve()


def _parse(fault: str) -> tuple[str, float]:
    name, _, seconds = fault.partition("@")
    if (name := name.strip().lower().replace("_", "-")) not in FAULTS:
        raise InputError(f"--fault: unknown fault '{name}'. {suggest(name, FAULTS)}")
    with suppress(ValueError):
        if 0 <= (after := float(seconds or 0)) < math.inf:
            return name, after
    raise InputError(f"--fault {fault}: after @ should come 0 or more seconds")
