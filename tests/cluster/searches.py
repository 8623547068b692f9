"""The user's project on a machine of the lab, and what a search of it must leave behind."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import pytest

import rlsearch
from tests.cluster.lab import HEAD, until
from tests.inline import search_inline

PROJECT = Path(__file__).with_name("project")
_KEY = ["config", "stage", "seed", "repeat", "task"]


def search(machine, name, out, *flags, **variables):
    """Start `platform search` there. The study is `machine.home / out`."""
    if not (machine.home / "project").exists():
        shutil.copytree(PROJECT, machine.home / "project")
    return machine.start(
        "platform", "search", f"project/{name}.yaml", "--out", out, "--address", HEAD, *flags, **variables
    )


def attempts(study):
    """The status of every attempt that is stored, earlier ones included."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{study}/study.sqlite?mode=ro", uri=True)) as db:
        return [status for (status,) in db.execute("SELECT status FROM runs ORDER BY id")]
    return []


def check(study, name, **fields):
    """Every run is stored once, with the score that it has on one machine. Returns the nodes that made them."""
    runs, expected = rlsearch.export(study), _on_one_machine(name, **fields)
    assert attempts(study) == ["ok"] * len(expected)
    assert runs[[*_KEY, "score"]].equals(expected[[*_KEY, "score"]])
    assert runs["score"].nunique() > len(runs) / 4
    assert set(runs["cpu"]) == set(expected["cpu"])
    return set(runs["node"])


@cache
def _on_one_machine(name, **fields):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", scratch)
        search_inline(PROJECT / f"{name}.yaml", Path(scratch, "study"), **fields)
        return rlsearch.export(Path(scratch, "study"))


def hold(*machines):
    """The user's runs on these machines wait until they are released."""
    for machine in machines:
        (machine.home / "holding").unlink(missing_ok=True)
        (machine.home / "hold").touch()


def wait_until_held(driver, *machines):
    wait_for(driver, lambda: all((machine.home / "holding").exists() for machine in machines))


def release(*machines):
    for machine in machines:
        (machine.home / "hold").unlink(missing_ok=True)


def wait_for(driver, condition):
    """Fails at once if the search ends first."""
    until(lambda: condition() or driver.poll() is not None)
    assert driver.poll() is None, driver.output()


def starts(lab):
    """How often the user's function has been called, on all machines."""
    ledgers = [machine.home / "ledger" for machine in lab.machines.values()]
    return sum(len(ledger.read_text().splitlines()) for ledger in ledgers if ledger.exists())


def files_with(text, folder):
    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]
